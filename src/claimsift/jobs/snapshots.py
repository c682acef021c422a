"""Gather what a run says of a provider, for its case to hold and for later runs to be compared with."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import polars as pl

from claimsift.cases.snapshot import Reason, Snapshot, Summary
from claimsift.jobs.results import DETAILS, EVIDENCE, LAST_CLAIMS, LISTINGS, REASONS, Results
from claimsift.leads.providers import ProviderTables
from claimsift.leads.reasons import records
from claimsift.report.reasons import sentences

_WHO = ("name", "specialty", "state", "role")


def evidence_on(results: Results, providers: list[str]) -> Iterator[tuple[str, Snapshot]]:
    """Each provider's findings, their lines and how far its billing reaches: all that comparisons need."""
    if not providers:
        return
    is_theirs = pl.col("provider_id").is_in(providers)
    findings = results.findings.filter(is_theirs).sort(
        pl.col("strength") > 0, "period", "strength", descending=True, maintain_order=True
    )
    own_findings = findings.partition_by("provider_id", as_dict=True)
    evidence = results.scan(EVIDENCE)
    lines = None if evidence is None else evidence.filter(is_theirs).drop("is_new", strict=False).collect()
    own_lines = {} if lines is None else lines.partition_by("provider_id", as_dict=True)
    scores = results.scan_scores().filter(is_theirs).group_by("provider_id").agg(pl.max("period"))
    periods = dict(scores.collect().rows())
    last = results.scan(LAST_CLAIMS)
    last_claims = {} if last is None else dict(last.filter(is_theirs).collect().rows())
    for provider in providers:
        found = own_findings.get((provider,), findings.clear()).to_dicts()
        summary = {
            "period": periods.get(provider),
            "last_claim": last_claims.get(provider),
            "findings": [each | asdict(results.rules[each["kind"]]) for each in found],
        }
        own = None if lines is None else own_lines.get((provider,), lines.clear())
        yield provider, Snapshot(Summary.model_validate(summary), own)


def snapshot_of(
    results: Results, provider_id: str, reasons: list[records.Reason] | None = None
) -> Snapshot | None:
    """All that a run says of a provider, or None if it has no score and no finding there.

    A run holds only its leads' reasons, so give the `reasons` of any other provider.
    """
    ((_, snapshot),) = evidence_on(results, [provider_id])
    period, is_own = snapshot.summary.period, pl.col("provider_id") == provider_id
    scored = _first(results.scan_scores().filter(is_own, pl.col("period").eq_missing(period)))
    if not (scored or snapshot.summary.findings):
        return None
    who = _first(ProviderTables.open(results.folder / DETAILS).scan(period).filter(is_own)) if scored else {}
    lead = _first(results.leads.lazy().filter(is_own))
    more = {name: who.get(name) for name in _WHO}
    more |= {name: scored.get(name) for name in ("score", "paid", "exposure")}
    more |= {
        "rank": lead.get("rank"),
        "reasons": _worded(results, lead, reasons),
        "listings": listings_of(results, provider_id),
    }
    return Snapshot(
        summary_in(results, **snapshot.summary.model_dump(exclude_unset=True), **more), snapshot.lines
    )


def summary_in(results: Results, **fields: object) -> Summary:
    """A summary with these fields, marked as this run's."""
    of_the_run = {name: results.manifest[name] for name in ("created", "simulated")}
    return Summary.model_validate(fields | of_the_run | {"run": results.number})


def listings_of(results: Results, provider_id: str) -> list[str]:
    """What the exclusion lists and label files say of a provider, in sentences."""
    listings = results.scan(LISTINGS)
    return [] if listings is None else listings.filter(provider_id=provider_id).collect()["text"].to_list()


def _worded(results: Results, lead: dict[str, Any], reasons: list[records.Reason] | None) -> list[Reason]:
    if reasons is None and lead and (path := results.folder / REASONS).is_file():
        reasons = records.load_reasons(path)[lead["provider_id"]]
    if reasons is None:
        return [Reason(text=text, anonymous=None) for text in lead.get("reasons", ())]
    wordings = zip(sentences(reasons), sentences(reasons, anonymous=True), strict=True)
    return [Reason(text=text, anonymous=anonymous) for text, anonymous in wordings]


def _first(rows: pl.LazyFrame) -> dict[str, Any]:
    return next(rows.head(1).collect().iter_rows(named=True), {})
