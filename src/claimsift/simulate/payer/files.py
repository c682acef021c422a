"""Write a simulated payer's files, one region at a time."""

from pathlib import Path

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import NDArray

from claimsift.core.addresses import local_path
from claimsift.core.errors import InputError
from claimsift.simulate import exclusions, identities, layouts
from claimsift.simulate.output import blocks, check_request, output_folder
from claimsift.simulate.payer import care, codes, formats, region, schemes

_BLOCK = 2_500
_LABELLED = 0.85  # The share of planted providers that the label file marks.
_WRONGLY_LABELLED = 0.01


def claims(
    out: Path | str, *, providers: int, seed: int = 0, layout: str = "kaggle", labels: bool = True
) -> list[Path]:
    """Write a year of simulated claims, with their patients and labels.

    Parameters
    ----------
    out : Path or str
        A folder that is new, empty, or holds an earlier simulation, which is replaced.
    providers : int
        How many providers to simulate. Each has about 105 claims on average.
    seed : int, default 0
        The same arguments and seed give the same files.
    layout : {"kaggle", "tuva"}, default "kaggle"
        "tuva" has NPIs and service lines, and comes with an exclusion list and a table of code pairs.
    labels : bool, default True
        Whether to write a label file.

    Returns
    -------
    list of Path
        The data files, sorted by name.

    Examples
    --------
    >>> from claimsift import simulate
    >>> [path.name for path in simulate.claims("tuva-claims", providers=20, layout="tuva")]
    ['UPDATED.csv', 'code_pairs.csv', 'eligibility.csv', 'labels.csv', 'medical_claim.csv']
    """
    out = local_path(out, "--out")
    check_request(providers, seed)
    if layout not in formats.FORMATS:
        raise InputError(f"There is no layout called {layout!r}. Choose {' or '.join(formats.FORMATS)}.")
    style = formats.FORMATS[layout]
    names = [name for name in schemes.SCHEMES if style.has_npis or name != "billed_after_exclusion"]
    patients_so_far = claims_so_far = 0
    with output_folder(out) as output:
        for numbers in blocks(providers, _BLOCK, "Simulating claims"):
            random = np.random.default_rng([seed, 3, numbers.start])
            place = region.draw(random, numbers)
            rows, billers = schemes.plant(random, place, care.draw(random, place), names)
            chance = pl.when(pl.col("scheme").is_null()).then(_WRONGLY_LABELLED).otherwise(_LABELLED)
            billers = billers.with_columns(
                provider_id=style.provider_ids(billers["number"]),
                is_labelled=(chance > random.random(len(billers))) & labels,
            )
            patients = place.patients.with_columns(
                patient_id=_ids("BENE", patients_so_far + np.arange(len(place.patients)))
            )
            rows = rows.with_columns(
                claim_id=_ids("CLM", claims_so_far + random.permutation(len(rows))),
                patient_id=patients["patient_id"].gather(rows["patient"]),
            )
            patients_so_far += len(patients)
            claims_so_far += len(rows)
            style.write(
                output, formats.format_claims(style, rows, billers), formats.format_patients(style, patients)
            )
            if labels:
                label = pl.when("is_labelled").then(pl.lit("Yes")).otherwise(pl.lit("No"))
                output.append(style.label_file, billers.with_columns(label=label).select(**layouts.LABELS))
            dates = exclusions.effective_dates(style.year + random.uniform(0.1, 0.6, len(billers)))
            date = pl.when(pl.col("scheme") == "billed_after_exclusion").then(dates)
            truth = billers.select("provider_id", "scheme", "strength", "is_labelled", exclusion_date=date)
            output.truth.append(truth.drop_nulls("scheme"))
        if style.has_npis:
            random = np.random.default_rng([seed, 4])
            exclusions.write(output, _excluded(random, pl.concat(output.truth)), style.year, random)
            output.append("code_pairs.csv", codes.CODE_PAIRS.select(**layouts.CODE_PAIRS))
    return [out / name for name in sorted(output.names)]


def _ids(prefix: str, numbers: NDArray[np.int64]) -> pl.Series:
    return prefix + pl.Series(numbers + 1_000_001).cast(pl.String)


def _excluded(random: Generator, truth: pl.DataFrame) -> pl.DataFrame:
    excluded = truth.drop_nulls("exclusion_date").select("exclusion_date", listed_npi="provider_id")
    count = len(excluded)
    people = identities.people(random, count).hstack(identities.addresses(random, count))
    return excluded.hstack(people).with_columns(rule=identities.pick(random, exclusions.CONVICTIONS, count))
