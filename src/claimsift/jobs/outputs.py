"""Score every provider with a model, and write all the results."""

import json
import platform
import shutil
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import polars as pl

from claimsift import cases
from claimsift.core import progress
from claimsift.core.settings import Settings
from claimsift.core.spreadsheets import write_csv
from claimsift.features.cautions import cautions
from claimsift.features.table import measures_off
from claimsift.findings import Findings
from claimsift.jobs.folder import MANIFEST, Draft
from claimsift.jobs.results import DETAILS, MAPPING, Results
from claimsift.labels import Labels
from claimsift.leads import lead_list
from claimsift.leads.metrics import summarise
from claimsift.leads.model.ranker import Model
from claimsift.leads.providers import Evidence
from claimsift.report import write_report
from claimsift.sources import Dataset

Json = dict[str, Any]

FINDING_COLUMNS = ("provider_id", "kind", "claim_ids", "amount", "detail", "period", "strength")
_LIBRARIES = ("claimsift", "polars", "pyarrow", "numpy", "numba", "lightgbm")


def publish(
    draft: Draft,
    command: str,
    settings: Settings,
    dataset: Dataset,
    labels: Labels,
    evidence: Evidence,
    findings: Findings,
    model: Model,
) -> None:
    """Write everything but the model into the draft."""
    scores = lead_list.score_table(model, evidence, labels, settings.top)
    progress.report("Explaining the leads")
    left_out = off_the_list(draft, labels, evidence, findings)
    leads, explanation = lead_list.list_leads(model, evidence, scores, findings.table, left_out, settings.top)
    progress.report("Writing the report")
    metrics = describe_ranking(model, dataset, labels, evidence, findings, scores)
    metrics["features"] = lead_list.strongest_features(explanation)
    manifest = describe_job(command, settings, dataset)
    write_lists(draft, scores, leads, metrics, manifest)
    write_evidence(draft, dataset, findings, leads, metrics, manifest)
    if settings.mapping:
        shutil.copyfile(settings.mapping, draft.path / MAPPING)


def off_the_list(draft: Draft, labels: Labels, evidence: Evidence, findings: Findings) -> pl.Series:
    """The providers who are known already, or were cleared and have no new evidence against them."""
    reopened = cases.reopened(draft.folder, evidence.periods[-1], findings.table)
    return pl.concat([labels.already_known, labels.cleared.filter(~labels.cleared.is_in(reopened.implode()))])


def describe_ranking(
    model: Model,
    dataset: Dataset,
    labels: Labels,
    evidence: Evidence,
    findings: Findings,
    scores: pl.DataFrame,
) -> Json:
    """The content of metrics.json, but for the strongest features."""
    metrics = summarise(model.card, evidence, labels, scores)
    return metrics | {
        "notes": [*cautions(dataset, evidence.norms), *metrics["notes"], *dataset.notes],
        "features": [],
        "features_off": measures_off(evidence.scan(evidence.periods[-1])),
        "rules_off": findings.off,
    }


def write_lists(
    draft: Draft, scores: pl.DataFrame, leads: pl.DataFrame, metrics: Json, manifest: Json
) -> None:
    """The scores and leads, and how they were made."""
    scores.write_parquet(draft.path / "scores.parquet")
    leads.write_parquet(draft.path / DETAILS / "leads.parquet")
    _keep_previous_leads(draft)
    write_csv(leads.with_columns(pl.col("reasons").list.join(" | ")), draft.path / "leads.csv")
    write_json(metrics, draft.path / "metrics.json")
    write_json(manifest, draft.path / MANIFEST)


def write_evidence(
    draft: Draft, dataset: Dataset, findings: Findings, leads: pl.DataFrame, metrics: Json, manifest: Json
) -> None:
    """The findings, the report, and where the billing rows lie."""
    findings.table.write_parquet(draft.path / DETAILS / "findings.parquet")
    flat = findings.table.with_columns(pl.col("claim_ids").list.join(";"))
    write_csv(flat.select(FINDING_COLUMNS), draft.path / "findings.csv")
    write_rejected(dataset, draft.path)
    page = draft.path / "report.html"
    write_report(page, leads=leads, findings=findings.table, metrics=metrics, manifest=manifest)
    dataset.save(draft.path / DETAILS / "dataset.json")


def _keep_previous_leads(draft: Draft) -> None:
    """So that the workbench can show what is new. A missing or damaged list must not stop a fresh run."""
    with suppress(OSError, pl.exceptions.PolarsError):
        previous = Results(draft.folder).leads.select("provider_id")
        previous.write_parquet(draft.path / DETAILS / "previous_leads.parquet")


def describe_job(command: str, settings: Settings, dataset: Dataset) -> Json:
    """The manifest: enough to repeat the job."""
    return {
        "command": command,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "simulated": dataset.is_simulated,
        "inputs": [asdict(file) | {"path": str(file.path)} for file in dataset.files],
        "passed_over": [asdict(file) | {"path": str(file.path)} for file in dataset.passed_over],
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
