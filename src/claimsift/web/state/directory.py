"""Everyone whom the claims name in any role, with what it billed and through whom."""

from dataclasses import dataclass
from functools import partial
from threading import Lock

import polars as pl

from claimsift.core import workers
from claimsift.sources import Dataset, Part
from claimsift.sources.cache.store import divide
from claimsift.web.state.lines import CLAIM_ROLES, FILL_ROLES, batch_of, claim_lines, fills

ROLES = pl.Enum([*CLAIM_ROLES, *FILL_ROLES])
#: Far smaller than a run's parts, since pages are served meanwhile.
_PART_ROWS = 500_000
#: A page waits for this many parts at most, which is what small files of claims and of fills make.
_PARTS_TO_WAIT_FOR = 2
_MOST_CODES = 8
_KEYS = {
    "roles": ["id", "role"],
    "links": ["id", "role", "biller_id"],
    "codes": ["id", "role", "code"],
    "holders": ["id", "role", "provider_id"],
}
#: The canonical columns from which the roles on a line are taken, besides its provider.
_ID_COLUMNS = {
    "claims": ("biller_id", "tax_id", "attending_physician", "referring_physician"),
    "claim_lines": ("physician", "referring_physician"),
    "prescriptions": ("pharmacy_id", "prescriber_id"),
}
_SUMS = {"lines": pl.Int64, "patients": pl.Int64, "paid": pl.Float64}
_PAID = pl.when(pl.col("paid").count() > 0).then(pl.sum("paid").round(2))


@dataclass(frozen=True)
class Directory:
    """Each table has the `lines`, `patients` and `paid` of its rows, and the most paid first.

    Ids and codes are categories, which are found several times as fast as text.
    """

    #: One row for each `id` and `role`, in the order of `ROLES`.
    roles: pl.DataFrame
    #: One row for each of those and each `biller_id` on its lines. A fill's biller is its pharmacy.
    links: pl.DataFrame
    #: One row for each of those and each of its top codes or drugs, as `code`.
    codes: pl.DataFrame
    #: One row for each of those and each `provider_id` under which its claims are stored.
    holders: pl.DataFrame


def rows_where(table: pl.DataFrame, **values: str) -> pl.DataFrame:
    """The rows of a directory's table that have these values, with ids and codes as text."""
    return table.filter(True, *(pl.col(name) == value for name, value in values.items())).cast(
        {pl.Categorical: pl.String}
    )


class DirectoryBuilder:
    """Adds up a share of the patients at a time. No patient is in two, so their counts add up too.

    Any thread may take the next step, so the warm-up can stop between two, and a page need not wait for all.
    """

    def __init__(self, dataset: Dataset | None) -> None:
        self._lock = Lock()
        self._left = [(dataset, *each) for each in _parts(dataset)] if dataset and dataset.is_claims else []
        columns = dict.fromkeys(("id", "biller_id", "provider_id", "code"), pl.Categorical) | _SUMS
        empty = pl.DataFrame(schema=columns | {"role": ROLES})
        self._tables = {name: [empty.select(*keys, *_SUMS)] for name, keys in _KEYS.items()}
        self._directory: Directory | None = None

    def step(self) -> Directory | None:
        """Add the next part. Return the directory once there is none left."""
        with self._lock:
            if self._left:
                self._tables = self._with(*self._left[-1])
                self._left.pop()
            elif self._directory is None:
                self._directory, self._tables = self._sorted(), {}
            return self._directory

    @property
    def is_nearly_done(self) -> bool:
        """Whether so little is left that a page can wait for it."""
        return len(self._left) <= _PARTS_TO_WAIT_FOR

    def _with(self, dataset: Dataset, part: Part, are_fills: bool) -> dict[str, list[pl.DataFrame]]:
        lines = fills(dataset, part).collect() if are_fills else claim_lines(batch_of(dataset, part))
        patient = pl.when(pl.col("patient_id").is_not_null()).then(pl.col("patient_id").hash())
        lines = lines.rechunk().with_columns(code=pl.coalesce("drug_name", "code"), patient_id=patient)
        roles = FILL_ROLES if are_fills else CLAIM_ROLES
        lines = lines.cast(dict.fromkeys((*roles.values(), "provider_id", "code"), pl.Categorical))
        by_role = [lines.with_columns(id=column, role=pl.lit(role, ROLES)) for role, column in roles.items()]
        sums = {"lines": pl.len(), "patients": pl.col("patient_id").drop_nulls().n_unique(), "paid": _PAID}
        tables = {}
        for name, keys in _KEYS.items():
            added = [rows.group_by(keys).agg(**sums).drop_nulls(keys) for rows in by_role]
            tables[name] = workers.condensed(self._tables[name] + added, partial(_added_up, keys=keys))
        return tables

    def _sorted(self) -> Directory:
        roles, links, codes, holders = (
            _added_up(self._tables[name], keys).sort(
                -pl.col("paid"), -pl.col("lines"), *keys, nulls_last=True
            )
            for name, keys in _KEYS.items()
        )
        top_codes = codes.filter(pl.int_range(pl.len()).over("id", "role") < _MOST_CODES)
        return Directory(roles.sort("role", maintain_order=True), links, top_codes, holders)


def named_ids(dataset: Dataset) -> pl.Series:
    """Every id that can have a role besides a provider's own. This is far quicker than a directory."""
    scans = [
        dataset.scan(table).select(id=column).unique()
        for table, columns in _ID_COLUMNS.items()
        for column in dataset.columns(table).intersection(columns)
    ]
    return pl.concat([pl.LazyFrame(schema={"id": pl.String}), *scans]).drop_nulls().unique().collect()["id"]


def _added_up(tables: list[pl.DataFrame], keys: list[str]) -> pl.DataFrame:
    return pl.concat(tables, how="vertical_relaxed").group_by(keys).agg(pl.sum("lines", "patients"), _PAID)


def _parts(dataset: Dataset) -> list[tuple[Part, bool]]:
    """The parts of the claims and of the fills, each with whether it is of fills."""
    found = []
    for tables in (("claims", "claim_lines"), ("prescriptions",)):
        rows = max((each.rows for each in dataset.stored if each.table in tables), default=0)
        found += [(part, "claims" not in tables) for part in divide(None, rows, _PART_ROWS, "patient_id")]
    return found
