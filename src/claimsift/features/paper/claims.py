"""The 285 aggregates of Babar's "Health Care Provider Fraud Detection Analysis".

The paper widens every claim to 285 columns and sums them by provider. The same sums come cheaply from
a sparse matrix that counts each provider's claims in each group.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray
lazy from scipy.sparse import csr_array

from claimsift.core import workers
from claimsift.core.errors import InputError
from claimsift.core.norms import Norms
from claimsift.core.tables import IDENTITY
from claimsift.features.paper.claim_rows import GROUPINGS, MEASURES, PLAIN, claim_rows, new_category
from claimsift.features.paper.table import PaperTable
from claimsift.sources import Dataset, Part

# The paper names procedure 5 twice among its counts, and procedure 6 never.
_COUNTED = tuple(grouping for grouping in GROUPINGS if grouping != "procedure_6")
# The other groupings name people, whom a saved model must not.
_CODES = tuple(grouping for grouping in GROUPINGS if "diagnosis" in grouping or "procedure" in grouping)

NUMBERS = (
    *PLAIN,
    *(f"mean_{measure}_by_{grouping}" for grouping in GROUPINGS for measure in MEASURES),
    *(f"claims_by_{grouping}" for grouping in _COUNTED),
)

#: For each grouping, a table of `group`, `claims` and the sum of each measure.
_Totals = dict[str, pl.DataFrame]
_SUMMED = ("claims", *MEASURES)


def claims_table(dataset: Dataset, *, age_on: date | None = None, norms: Norms | None = None) -> PaperTable:
    """Build the claims paper's table, with one row for each provider.

    Parameters
    ----------
    dataset
        As `claimsift.sources.load` returns it.
    age_on
        The day on which patients' ages are taken. By default it is each claim's first day.
    norms
        Keeps the mean for each code, so that a saved model's are not refitted.

    Examples
    --------
    >>> from pathlib import Path
    >>> from claimsift import simulate, sources
    >>> len(claims_table(sources.load(simulate.claims("data", providers=60), Path("cache"))).numbers)
    285
    """
    if not dataset.is_claims:
        raise InputError("The claims paper's table needs claims, and the input has none. Add a claims file.")
    notes = [f"Patients' ages are taken on {age_on or 'the first day of each claim'}."]
    if not dataset.has("patients"):
        notes.append("No input describes the patients, so their columns are 0.")
    return PaperTable("claims", NUMBERS, (), tuple(notes), partial(_parts, dataset, age_on, norms))


def _parts(dataset: Dataset, age_on: date | None, norms: Norms | None) -> Iterator[pl.DataFrame]:
    parts = dataset.parts(None)
    totals: _Totals = {}
    if len(parts) > 1 or norms:  # groups cross parts, so their means take a pass of their own
        for more in workers.map_parts(
            partial(_part_totals, dataset, age_on), parts, "Averaging claims", dataset.files_of
        ):
            totals = {
                name: _total(pl.concat([totals.get(name, more[name].clear()), more[name]])) for name in more
            }
    if norms:
        for name in _CODES:
            known = norms.get(f"claims_by_{name}", None, partial(totals[name].sort, "group"))
            totals[name] = pl.concat([known, totals[name]]).unique("group", keep="first")
    yield from workers.map_parts(
        partial(_aggregates, dataset, age_on, totals), parts, "Building the claims table", dataset.files_of
    )


def _part_totals(dataset: Dataset, age_on: date | None, part: Part) -> _Totals:
    claims = claim_rows(dataset, part, age_on).with_columns(claims=1.0)
    return {name: _total(claims.select(*_SUMMED, group=name)) for name in GROUPINGS}


def _total(rows: pl.DataFrame) -> pl.DataFrame:
    column = rows["group"]
    column = column.cast(new_category()) if column.dtype == pl.String else column
    groups, codes = column.unique(), _codes(column)
    sums = {name: np.bincount(codes, rows[name].to_numpy())[_codes(groups)] for name in _SUMMED}
    return pl.DataFrame(sums).cast(pl.Float64).with_columns(groups.cast(pl.String))


def _aggregates(dataset: Dataset, age_on: date | None, totals: _Totals, part: Part) -> pl.DataFrame:
    claims = claim_rows(dataset, part, age_on).with_columns(claims=1.0)
    providers = claims["provider"].unique().sort()
    by_provider = _membership(claims["provider"]).T.tocsr()[_codes(providers)]
    measures = claims.select(_SUMMED).to_numpy(order="c")

    def within(grouping: str) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        membership = _membership(claims[grouping])
        sums = _look_up(totals[grouping], claims[grouping].unique()) if totals else membership.T @ measures
        shared = by_provider @ membership
        # Each of a group's n claims carries the count n.
        counts = np.add.reduceat(shared.data**2, shared.indptr[:-1])
        return (shared @ (sums / sums[:, :1].clip(min=1)))[:, 1:], counts

    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        found = dict(zip(GROUPINGS, pool.map(within, GROUPINGS), strict=True))
    values = np.column_stack(
        [
            *(by_provider @ claims[name].to_numpy() for name in PLAIN),
            *(found[grouping][0] for grouping in GROUPINGS),
            *(found[grouping][1] for grouping in _COUNTED),
        ]
    )
    keys = (
        providers.cast(pl.String)
        .to_frame("provider_id")
        .with_columns(period=pl.lit(None, IDENTITY["period"]))
    )
    return keys.hstack(pl.DataFrame(values, schema=NUMBERS, orient="row"))


def _look_up(totals: pl.DataFrame, groups: pl.Series) -> NDArray[np.float64]:
    """The totals of `groups`, each in the row of its number."""
    codes = _codes(groups)
    found = (
        groups.cast(pl.String)
        .to_frame("group")
        .join(totals, on="group", nulls_equal=True, maintain_order="left")
    )
    sums = np.zeros((codes.max(initial=0) + 1, len(_SUMMED)))
    sums[codes] = found.select(_SUMMED).to_numpy()
    return sums


def _membership(groups: pl.Series) -> csr_array:
    """A row for each claim, with a 1 in the column of its group."""
    codes, count = _codes(groups), len(groups)
    return csr_array((np.ones(count), codes, np.arange(count + 1)), shape=(count, codes.max(initial=0) + 1))


def _codes(groups: pl.Series) -> NDArray[np.int64]:
    """Each category's number. Claims that have none form group 0, as in the paper."""
    return (groups.to_physical().cast(pl.Int64) + 1).fill_null(0).to_numpy()
