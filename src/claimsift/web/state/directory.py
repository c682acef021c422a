"""Everyone whom the claims name in any role, with what it billed and through whom."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import polars as pl

from claimsift.sources import Dataset, Part
from claimsift.sources.cache.store import divide
from claimsift.web.state.lines import CLAIM_ROLES, FILL_ROLES, batch_of, claim_lines, fills

ROLES = pl.Enum([*CLAIM_ROLES, *FILL_ROLES])
#: Far smaller than a run's parts, since pages are served meanwhile.
_PART_ROWS = 500_000
_MOST_CODES = 8
_KEYS = {"roles": ["id", "role"], "links": ["id", "role", "biller_id"], "codes": ["id", "role", "code"]}
_SUMS = {"lines": pl.Int64, "patients": pl.Int64, "paid": pl.Float64}
_PAID = pl.when(pl.col("paid").count() > 0).then(pl.sum("paid").round(2))


@dataclass(frozen=True)
class Directory:
    """Each table has the `lines`, `patients` and `paid` of its rows, and the most paid first."""

    #: One row for each `id` and `role`, in the order of `ROLES`.
    roles: pl.DataFrame
    #: One row for each of those and each `biller_id` on its lines. A fill's biller is its pharmacy.
    links: pl.DataFrame
    #: One row for each of those and each of its top codes or drugs, as `code`.
    codes: pl.DataFrame
    #: Each `id` and `role` with each `provider_id` under which its claims are stored.
    holders: pl.DataFrame

    @classmethod
    def of(cls, dataset: Dataset | None) -> Self:
        """Add up a share of the patients at a time. No patient is in two, so their counts add up too."""
        schema = pl.Schema(dict.fromkeys(("id", "biller_id", "code"), pl.String) | _SUMS | {"role": ROLES})
        tables = {name: pl.DataFrame(schema=schema).select(*keys, *_SUMS) for name, keys in _KEYS.items()}
        holders = pl.DataFrame(schema={"id": pl.String, "role": ROLES, "provider_id": pl.String})
        for lines in _lines_by_role(dataset) if dataset and dataset.is_claims else ():
            holders = pl.concat([holders, lines.select(holders.columns).unique()]).unique()
            for name, keys in _KEYS.items():
                patients = pl.col("patient_id").drop_nulls().n_unique()
                sums = (
                    lines.drop_nulls(keys).group_by(keys).agg(lines=pl.len(), patients=patients, paid=_PAID)
                )
                both = pl.concat([tables[name], sums], how="vertical_relaxed")
                tables[name] = both.group_by(keys).agg(pl.sum("lines", "patients"), _PAID)
        roles, links, codes = (
            tables[name].sort(
                "paid", "lines", *keys, descending=[True, True, *[False] * len(keys)], nulls_last=True
            )
            for name, keys in _KEYS.items()
        )
        top_codes = codes.filter(pl.int_range(pl.len()).over("id", "role") < _MOST_CODES)
        return cls(roles.sort("role", maintain_order=True), links, top_codes, holders.drop_nulls())


def _lines_by_role(dataset: Dataset) -> Iterator[pl.DataFrame]:
    """The lines of each part and role, with the `id` of whoever has that role on each."""

    def parts(*tables: str) -> list[Part]:
        rows = max((found.rows for found in dataset.stored if found.table in tables), default=0)
        return divide(None, rows, _PART_ROWS, "patient_id")

    def by_role(lines: pl.DataFrame, roles: dict[str, str]) -> Iterator[pl.DataFrame]:
        code = pl.coalesce("drug_name", "code").alias("code")
        for role, column in roles.items():
            named = lines.select("provider_id", "biller_id", "patient_id", "paid", code, id=column)
            yield named.drop_nulls("id").with_columns(role=pl.lit(role, ROLES))

    for part in parts("claims", "claim_lines"):
        yield from by_role(claim_lines(batch_of(dataset, part)), CLAIM_ROLES)
    for part in parts("prescriptions"):
        yield from by_role(fills(dataset, part).collect(), FILL_ROLES)
