"""What a reader of the leads must know about the files that they came from."""

from collections.abc import Iterator

from claimsift.features.public.table import WITHOUT_DRUGS
from claimsift.sources import Dataset


def cautions(dataset: Dataset) -> Iterator[str]:
    """Sentences for the report."""
    for program in dataset.programs():
        title, latest = program.title, dataset.periods[-1]
        last = max(y or 0 for y in dataset.periods if program in dataset.programs(y))
        if last != latest:
            yield (
                f"The leads are for {latest}, but the {title} files end in {last}, so no {title} billing is "
                f"behind them. For leads that use it, leave out the files after {last}."
            )
        given = dataset.columns(program.totals, latest)
        if program.is_own_services and "services" in given and not given >= WITHOUT_DRUGS:
            yield (
                f"This {title} file does not tell units of a drug from other services, as CMS's full file "
                "does. No count of services is given as a reason, but payments a patient may include drugs."
            )
