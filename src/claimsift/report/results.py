"""report.html: the results of `run` or `score` on one self-contained page."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import polars as pl

from claimsift.findings.descriptions import Descriptions
from claimsift.leads.reasons.records import ReasonsByProvider
from claimsift.report import quality
from claimsift.report.blocks import Tile
from claimsift.report.evidence import FINDING, ROLE_TITLES, LineTable, first_lines, totals_of
from claimsift.report.formats import count, known_sum, plural, short_money, total_exposure
from claimsift.report.page import write_page

_LINES_SHOWN = 3
_FINDINGS_SHOWN = 8
_STANDS_OUT = pl.col("strength") > 0


def write_report(
    path: Path,
    *,
    leads: pl.DataFrame,
    reasons: ReasonsByProvider,
    findings: pl.DataFrame,
    evidence: pl.DataFrame,
    rules: Descriptions,
    metrics: dict[str, Any],
    manifest: dict[str, Any],
) -> None:
    """Write the page. `metrics` and `manifest` are the contents of metrics.json and manifest.json."""
    write_page(
        path,
        "report.html",
        manifest=manifest,
        simulated=manifest["simulated"],
        tiles=_tiles(leads, findings, metrics),
        leads=leads.sort("rank").to_dicts(),
        found=_findings_of(leads, findings, evidence),
        rules=rules,
        role_titles=ROLE_TITLES,
        findings_shown=_FINDINGS_SHOWN,
        kinds=_kinds(findings, leads),
        reasons=reasons,
        **quality.page_context(metrics),
    )


def _tiles(leads: pl.DataFrame, findings: pl.DataFrame, metrics: dict[str, Any]) -> list[Tile]:
    notable = findings.filter(_STANDS_OUT)
    room = f"; room for {count(metrics['flagged'])}" if leads.height < metrics["flagged"] else ""
    dollars = [
        Tile("Paid to the leads", short_money(known_sum(leads["paid"])), _span(leads)),
        Tile(
            "Exposure",
            short_money(total_exposure(leads)),
            "above the peer norm, or in findings; not a loss",
        ),
    ]
    return [
        Tile("Leads", count(leads.height), f"from {plural(metrics['providers'], 'provider')}{room}"),
        *(dollars if leads.height else []),
        Tile(
            "Findings that stand out",
            count(notable.height),
            f"on {plural(notable['provider_id'].n_unique(), 'provider')}, listed or not"
            if notable.height
            else "",
        ),
    ]


def _span(leads: pl.DataFrame) -> str:
    years = leads["period"].drop_nulls().unique().sort().cast(pl.String)
    return f"in {', '.join(years)}" if len(years) else "in the files read"


def _findings_of(
    leads: pl.DataFrame, findings: pl.DataFrame, evidence: pl.DataFrame
) -> dict[str, list[dict[str, Any]]]:
    """Each lead's findings and their first `lines`. Those that stand out come first, then the latest."""
    is_lead = pl.col("provider_id").is_in(leads["provider_id"].implode())
    evidence = evidence.filter(is_lead)
    totals = evidence.group_by(FINDING).agg(totals_of()).rows_by_key(FINDING, named=True, unique=True)
    # Reports get passed on, so they name no patient.
    first = (
        first_lines(evidence, _LINES_SHOWN)
        .drop("patient_id")
        .rows_by_key(FINDING, named=True, include_key=True)
    )
    ordered = findings.filter(is_lead).sort(
        _STANDS_OUT, "period", "strength", "kind", descending=[True, True, True, False]
    )
    by_provider = defaultdict(list)
    for finding in ordered.drop("claim_ids").to_dicts():
        key = finding["provider_id"], finding["kind"]
        lines = LineTable.of(first[key], totals[key]) if key in first else None
        by_provider[finding["provider_id"]].append(finding | {"lines": lines})
    return dict(by_provider)


def _kinds(findings: pl.DataFrame, leads: pl.DataFrame) -> list[dict[str, Any]]:
    provider = pl.col("provider_id")
    is_lead = provider.is_in(leads["provider_id"].implode())
    return (
        findings.group_by("kind")
        .agg(
            providers=provider.n_unique(),
            notable=provider.filter(_STANDS_OUT).n_unique(),
            leads=provider.filter(_STANDS_OUT & is_lead).n_unique(),
            amount=pl.col("amount").filter(_STANDS_OUT).sum(),
        )
        .sort("notable", "providers", "kind", descending=[True, True, False])
        .to_dicts()
    )
