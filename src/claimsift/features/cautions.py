"""What a reader of the leads must know about the files that they came from."""

from collections.abc import Iterator

from claimsift.core.norms import Norms
from claimsift.features.claims.months import length_against_norms
from claimsift.features.public.table import WITHOUT_DRUGS
from claimsift.sources import Dataset

#: Totals compare well enough when claims cover from half to twice as long as the norms' did.
_LONGEST_RATIO = 2


def cautions(dataset: Dataset, norms: Norms) -> Iterator[str]:
    """Sentences for the report."""
    if mismatch := other_length(dataset, norms):
        yield f"{mismatch}. Unless these providers billed only then, their scores and peer figures mislead."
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
                "does. Before acting on a high count of services, check whether the provider gives drugs."
            )


def other_length(dataset: Dataset, norms: Norms) -> str | None:
    """In words, how far these claims differ in length from a saved model's, if they differ much."""
    ratio = length_against_norms(dataset, norms) if dataset.is_claims else 1
    if max(ratio, 1 / ratio) <= _LONGEST_RATIO:
        return None
    length = f"{ratio:.1f} times as long as" if ratio > 1 else f"only {ratio:.1%} as long as"
    return f"The saved model compares totals, and these claims cover {length} its own did"
