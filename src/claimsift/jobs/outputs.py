"""Score every provider with a model, and write all the results."""

import json
import platform
from dataclasses import asdict, replace
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import polars as pl

from claimsift import cases
from claimsift.core import progress
from claimsift.core.addresses import as_text
from claimsift.core.settings import Settings
from claimsift.core.spreadsheets import write_csv
from claimsift.findings.descriptions import save_descriptions
from claimsift.jobs import runs
from claimsift.jobs.folder import MANIFEST, Draft
from claimsift.jobs.listings import list_listings
from claimsift.jobs.previous import carry_over, mark_new_lines, previous_run
from claimsift.jobs.results import (
    DETAILS,
    EVIDENCE,
    LAST_CLAIMS,
    LISTINGS,
    MAPPING,
    OWN_RULES,
    REASONS,
    Results,
)
from claimsift.jobs.snapshots import evidence_on
from claimsift.leads.analysis import Analysis
from claimsift.leads.lead_list import list_leads, score_table
from claimsift.leads.metrics import describe_ranking
from claimsift.leads.model.model import Model
from claimsift.leads.reasons.records import save_reasons
from claimsift.report import write_report
from claimsift.report.reasons import sentence, sentences
from claimsift.sources import Dataset
from claimsift.sources.claims.by_provider import with_provider_order

type Json = dict[str, Any]

_FINDING_COLUMNS = ("provider_id", "kind", "claim_ids", "amount", "detail", "period", "strength", "role")
_LIBRARIES = ("claimsift", "polars", "pyarrow", "numpy", "numba", "lightgbm")


def write_results(
    draft: Draft, command: str, settings: Settings, analysis: Analysis, model: Model[Any, Any]
) -> None:
    """Write everything but the model into the draft, and keep the run among the folder's runs."""
    folder, dataset, findings = draft.path, analysis.dataset, analysis.findings.table
    scores = score_table(model, analysis.providers, analysis.labels, settings.top)
    scores.write_parquet(folder / "scores.parquet")
    previous = previous_run(draft.folder)
    evidence = mark_new_lines(analysis.findings.evidence, previous)
    _write_evidence(folder, analysis, evidence)

    progress.report("Explaining the leads")
    analysis, decided = _with_cases(draft, analysis)
    leads = list_leads(model, analysis, scores, decided, settings.top)
    progress.report("Writing the report")
    metrics = describe_ranking(model.card, analysis, scores) | {"features": leads.features}
    manifest = {"run": runs.next_number(draft.folder, previous)} | describe_job(command, settings, dataset)
    worded = pl.Series(map(sentences, leads.reasons.values()), dtype=pl.List(pl.String))
    table = leads.table.select(pl.exclude("note", "role"), reasons=worded, note="note", role="role")
    context = (" | ".join(str(sentence(each)) for each in own) or None for own in leads.context.values())
    table = table.with_columns(context=pl.Series(context, dtype=pl.String))

    table.write_parquet(folder / DETAILS / "leads.parquet")
    write_csv(table.with_columns(pl.col("reasons").list.join(" | ")), folder / "leads.csv")
    save_reasons(leads.reasons, folder / REASONS)
    write_json(metrics, folder / "metrics.json")
    write_json(manifest, folder / MANIFEST)
    write_rejected(dataset, folder)
    write_report(
        folder / "report.html",
        leads=table,
        reasons=leads.reasons,
        findings=findings,
        evidence=evidence,
        metrics=metrics,
        manifest=manifest,
        rules=analysis.rules.descriptions,
    )
    with_provider_order(dataset).save(folder / DETAILS / "dataset.json")
    if dataset.mapping:
        (folder / MAPPING).write_text(dataset.mapping, encoding="utf-8")
    if previous:
        carry_over(previous, folder)
    runs.keep(Results(folder), folder)


def _write_evidence(folder: Path, analysis: Analysis, evidence: pl.DataFrame) -> None:
    """Write what holds whatever the cases say, so that they can be compared with it."""
    dataset, findings = analysis.dataset, analysis.findings.table
    findings.write_parquet(folder / DETAILS / "findings.parquet")
    flat = findings.with_columns(pl.col("claim_ids").list.join(";"))
    write_csv(flat.select(_FINDING_COLUMNS), folder / "findings.csv")
    evidence.write_parquet(folder / EVIDENCE, row_group_size=16_384)
    write_csv(evidence.lazy().with_columns(pl.col("modifiers").list.join(" ")), folder / "evidence.csv")
    save_descriptions(analysis.rules.descriptions, folder / OWN_RULES)
    list_listings(dataset, analysis.labels).write_parquet(folder / LISTINGS)
    if dataset.is_claims:
        claims = dataset.scan("claims").filter(pl.col("start_date") <= dataset.last_day())
        last = claims.group_by("provider_id").agg(last_claim=pl.max("start_date")).sort("provider_id")
        last.sink_parquet(folder / LAST_CLAIMS)


def _with_cases(draft: Draft, analysis: Analysis) -> tuple[Analysis, pl.Series]:
    """Put cleared providers with new evidence back among the candidates, and name the other decided ones."""
    reviewed, labels = cases.reviewed(draft.folder), analysis.labels
    if reviewed is None:
        return analysis, labels.cleared.clear()
    reopened = cases.reopened(draft.folder, partial(evidence_on, Results(draft.path))).implode()
    cleared, decided = (ids.filter(~ids.is_in(reopened)) for ids in (labels.cleared, reviewed["provider_id"]))
    return replace(analysis, labels=replace(labels, cleared=cleared)), decided


def describe_job(command: str, settings: Settings, dataset: Dataset) -> Json:
    """The manifest: enough to repeat the job."""
    return {
        "command": command,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "simulated": dataset.is_simulated,
        "inputs": [asdict(file) | {"path": as_text(file.path)} for file in dataset.files],
        "passed_over": [asdict(file) | {"path": as_text(file.path)} for file in dataset.passed_over],
        "settings": settings.model_dump(mode="json"),
        "versions": {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES},
    }


def write_rejected(dataset: Dataset, folder: Path) -> None:
    """List the skipped rows in a draft. With none, the empty file clears an earlier run's list."""
    (folder / "rejected.csv").touch()
    if not (rejected := dataset.rejected).is_empty():
        write_csv(rejected, folder / "rejected.csv")


def write_json(content: Json, path: Path) -> None:
    """Write strict, readable JSON."""
    path.write_text(json.dumps(content, indent=1, allow_nan=False) + "\n", encoding="utf-8")
