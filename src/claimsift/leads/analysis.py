"""Measure every provider and run every rule: all that a model is trained on, or scores."""

from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from claimsift.core.norms import Norms
from claimsift.core.settings import RankedBy
from claimsift.features.peers.gaps import LENGTH
from claimsift.features.peers.groups import assign_peer_groups
from claimsift.features.table import WHO, feature_tables
from claimsift.findings import Findings, find
from claimsift.findings.table import LISTED, merge_results
from claimsift.findings.user_rules import BUILT_IN, RuleBook
from claimsift.labels import Labels
from claimsift.leads.providers import KEYS, SCORED_FINDINGS, ProviderTables, strength_column
from claimsift.leads.training.selection_bias import mark_past_leads
from claimsift.sources import Dataset


@dataclass(frozen=True)
class Analysis:
    """The input, and what was made of it without a model."""

    dataset: Dataset
    labels: Labels
    providers: ProviderTables
    findings: Findings
    rules: RuleBook = BUILT_IN


def analyse(
    dataset: Dataset,
    labels: Labels,
    norms: Norms,
    folder: Path,
    by: RankedBy | None = None,
    rules: RuleBook = BUILT_IN,
) -> Analysis:
    """Write the providers' tables into `folder`, and mark the labels if they prove to be no fair sample."""
    groups, role = assign_peer_groups(dataset, norms), by or "biller"
    findings = find(dataset, labels.exclusions, norms, rules.rules, groups)
    findings = replace(findings, off=findings.off | rules.off)
    findings = replace(findings, table=findings.table.with_columns(pl.col("role").replace("biller", role)))
    providers = ProviderTables(folder, dataset.periods, norms)
    for period, table in feature_tables(dataset, norms, labels.excluded_addresses, groups):
        table = _with_other_roles(table.with_columns(role=pl.lit(role)), findings, dataset)
        providers.write(period, _with_findings(table, findings, period))
    return Analysis(dataset, mark_past_leads(labels, providers), providers, findings, rules)


def analyse_user_table(dataset: Dataset, labels: Labels, rows: pl.DataFrame, folder: Path) -> Analysis:
    """The same for a finished table, which has no measures or findings. `rows` have distinct `KEYS`."""
    kinds = dict.fromkeys((*WHO[2:], "role"), pl.String()) | dict.fromkeys(("paid", "exposure"), pl.Float64())
    about = (
        pl.coalesce(pl.col(f"^{name}$"), None).cast(kind, strict=False).alias(name)
        for name, kind in kinds.items()
    )
    rows = rows.fill_nan(None).sort("period", "provider_id")
    providers = ProviderTables(folder, rows["period"].unique(maintain_order=True).to_list(), Norms())
    for (period,), own in rows.select(*KEYS, *about).group_by("period"):
        providers.write(period, own)
    positives = rows.filter(pl.col("period").eq_missing(providers.periods[-1]), label=1)["provider_id"]
    labels = replace(
        labels,
        kind="sample" if rows["label"].count() else "none",
        stated=rows.select(*KEYS, "label"),
        already_known=pl.concat([labels.already_known, positives]),
    )
    return Analysis(dataset, labels, providers, merge_results([], {}))


def _with_other_roles(table: pl.DataFrame, findings: Findings, dataset: Dataset) -> pl.DataFrame:
    """Add a row, with no measures, for each referrer, prescriber or pharmacy whose finding stands out."""
    standing_out = findings.table.filter(pl.col("strength") >= LISTED, pl.col("period").is_null())
    others = standing_out.join(table, on="provider_id", how="anti").unique("provider_id", keep="first")
    if others.is_empty():
        return table
    fills = dataset.scan("prescriptions").filter(pl.col("pharmacy_id").is_in(others["provider_id"].implode()))
    paid = fills.group_by(provider_id="pharmacy_id").agg(pl.sum("paid").round(2)).collect()
    others = others.select("provider_id", "role").join(paid, on="provider_id", how="left")
    rows = pl.concat([table, others], how="diagonal").with_columns(pl.col(LENGTH).first())
    return rows.sort("provider_id")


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
    exposure = pl.max_horizontal("excess", "amount").clip(
        0, pl.col("paid").clip(lower_bound=0).fill_null(float("inf"))
    )
    return (
        table.hstack(found.drop("provider_id").fill_null(0))
        .with_columns(exposure=exposure)
        .drop("excess", "amount")
    )
