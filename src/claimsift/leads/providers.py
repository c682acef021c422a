"""All that is known of each provider's billing, on disk a period at a time so that memory stays flat."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from claimsift.core.norms import Norms
from claimsift.features.catalog import BILLING_FAMILIES
from claimsift.features.peers import Peers
from claimsift.features.table import feature_tables
from claimsift.findings import RULES, Findings, find
from claimsift.labels import Labels
from claimsift.sources import Dataset

#: The findings that move a score. Billing while excluded is left out, as it would give the label away.
SCORED_FINDINGS = tuple(kind for kind in RULES if kind != "billed_after_exclusion")


def strength_column(kind: str) -> str:
    """The column that holds a finding's strength."""
    return f"finding_{kind}"


@dataclass(frozen=True)
class Evidence:
    """For each period: the feature table, each finding's strength, and `exposure`. No label is among them."""

    folder: Path
    periods: list[int | None]
    norms: Norms

    def path(self, period: int | None) -> Path:
        """The period's file, sorted by provider."""
        return self.folder / f"providers.{period or 'all'}.parquet"

    def scan(self, period: int | None) -> pl.LazyFrame:
        """The period's table."""
        return pl.scan_parquet(self.path(period), glob=False)

    def peers(self, period: int | None) -> Peers:
        """The norms that the period's providers are compared with."""
        return Peers(self.norms, period, self.scan(period).head(0).collect())

    def families(self, period: int | None) -> list[str]:
        """The programs or settings in which the period has billing."""
        columns = self.scan(period).collect_schema()
        return [family.name for family in BILLING_FAMILIES if family.volume_column in columns]


def gather(dataset: Dataset, labels: Labels, norms: Norms, folder: Path) -> tuple[Evidence, Findings]:
    """Measure every provider and run every rule, writing the tables into `folder`."""
    findings = find(dataset, labels.exclusions, norms)
    evidence = Evidence(folder, dataset.periods, norms)
    folder.mkdir(parents=True, exist_ok=True)
    for period, table in feature_tables(dataset, norms, labels.excluded_addresses):
        # Small row groups let one provider be read without the rest.
        _with_findings(table, findings, period).write_parquet(
            evidence.path(period), compression="lz4", row_group_size=16_384
        )
    return evidence, findings


def _with_findings(table: pl.DataFrame, findings: Findings, period: int | None) -> pl.DataFrame:
    in_period = pl.col("period").eq_missing(period)
    strengths = (
        findings.table.filter(in_period)
        .group_by("provider_id")
        .agg(
            pl.col("strength").filter(kind=kind).max().cast(pl.Float32).alias(strength_column(kind))
            for kind in SCORED_FINDINGS
        )
    )
    dollars = findings.dollars.filter(in_period).select("provider_id", "amount")
    found = table.select("provider_id")
    for other in (strengths, dollars):
        found = found.join(other, on="provider_id", how="left", maintain_order="left")
    # The findings' dollars may be the very ones that lie above the peer norm, so the two are never added.
    exposure = pl.max_horizontal("excess", "amount").clip(0, pl.col("paid").clip(lower_bound=0))
    return (
        table.hstack(found.drop("provider_id").fill_null(0))
        .with_columns(exposure=exposure)
        .drop("excess", "amount")
    )
