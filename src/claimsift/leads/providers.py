"""Each provider's measures and findings, kept on disk a period at a time so that memory stays flat."""

from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import polars as pl

from claimsift.core.norms import Norms
from claimsift.core.settings import RankedBy
from claimsift.features.catalog import BILLING_FAMILIES
from claimsift.features.peers import Peers
from claimsift.findings import RULES

#: The findings that move a score. Billing while excluded is left out, as it would give the label away.
SCORED_FINDINGS = tuple(kind for kind in RULES if kind != "billed_after_exclusion")
#: The providers that are measured. A referrer, prescriber or pharmacy has a row only for its findings.
IS_RANKED = pl.col("role").is_in(get_args(RankedBy))
KEYS = ("provider_id", "period")


def strength_column(kind: str) -> str:
    """The column that holds a finding's strength."""
    return f"finding_{kind}"


@dataclass(frozen=True)
class ProviderTables:
    """For each period: the feature table, each finding's strength, and `exposure`. No label is among them."""

    folder: Path
    periods: list[int | None]
    norms: Norms

    @classmethod
    def open(cls, folder: Path) -> ProviderTables:
        """The tables that lie in a folder, without their norms."""
        years = sorted(path.suffixes[0].removeprefix(".") for path in folder.glob("providers.*.parquet"))
        return cls(
            folder, sorted((int(year) if year.isdigit() else None for year in years), key=bool), Norms()
        )

    def write(self, period: int | None, table: pl.DataFrame) -> None:
        """Store the period's table, which must be sorted by provider."""
        self.folder.mkdir(parents=True, exist_ok=True)
        # Small row groups let one provider be read without the rest.
        table.write_parquet(self._path(period), compression="lz4", row_group_size=16_384)

    def scan(self, period: int | None) -> pl.LazyFrame:
        """The period's table."""
        return pl.scan_parquet(self._path(period), glob=False)

    def peers(self, period: int | None) -> Peers:
        """The norms that the period's providers are compared with."""
        return Peers(self.norms, period, self.scan(period).head(0).collect())

    def families(self, period: int | None) -> list[str]:
        """The programs or settings in which the period has billing."""
        columns = self.scan(period).collect_schema()
        return [family.name for family in BILLING_FAMILIES if family.volume_column in columns]

    def _path(self, period: int | None) -> Path:
        return self.folder / f"providers.{period or 'all'}.parquet"
