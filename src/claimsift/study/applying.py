"""Apply a cell's model to new files, and write the results that `score` promises."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from claimsift import cases
from claimsift.core import progress
from claimsift.core.errors import InputError
from claimsift.core.norms import Norms
from claimsift.core.settings import Settings
from claimsift.evaluate.ranking import assess
from claimsift.features import user_table
from claimsift.features.paper import public_tables
from claimsift.features.paper.table import KEYS
from claimsift.jobs import outputs
from claimsift.jobs.folder import Draft
from claimsift.jobs.inputs import read_billing, read_labels
from claimsift.jobs.outputs import describe_job
from claimsift.jobs.results import DETAILS
from claimsift.leads import lead_list
from claimsift.leads.model import storage
from claimsift.leads.model.ranker import Model
from claimsift.leads.model.requirements import check_columns, check_families
from claimsift.leads.providers import Evidence, gather
from claimsift.report.blocks import PageTable
from claimsift.report.formats import decimal, percent
from claimsift.report.page import write_page
from claimsift.sources import Dataset
from claimsift.study.data.inputs import paper_tables
from claimsift.study.model import NORMS, RANKER, CellModel
from claimsift.study.reasons import reasons

_NOT_IN_THE_TABLE = "Scored by the default ranker: it has no row in the table that the study's model reads."
_REASONS = pl.List(pl.String)


@dataclass(frozen=True)
class _Overruled(Model):
    """The default ranker, with the cell's score for every provider that the cell can judge."""

    by_cell: pl.DataFrame

    def score(self, evidence: Evidence, period: int | None) -> pl.DataFrame:
        rows = evidence.scan(period).select(KEYS).collect().hstack(super().score(evidence, period))
        rows = rows.join(self.by_cell, on=KEYS, how="left", nulls_equal=True, maintain_order="left")
        by_cell = pl.when(~pl.col("unfamiliar")).then("score_right")
        return rows.select(pl.coalesce(by_cell, "score").alias("score"), "unfamiliar")


def score_billing(model: CellModel, paths: Sequence[Path], draft: Draft, settings: Settings) -> None:
    """The default ranker, saved with the cell, adds the findings and takes providers that the cell cannot."""
    ranker, norms = storage.load(model.folder / RANKER)
    dataset = read_billing(paths, draft.cache, settings)
    check_columns(ranker.card, dataset)
    labels = read_labels(dataset, settings, reviewed=cases.reviewed(draft.folder))
    keys, inputs = _paper_rows(model, dataset)
    best = _best_rows(model, keys, inputs)
    evidence, findings = gather(dataset, labels, norms, draft.path / DETAILS)
    check_families(ranker.card, evidence)
    both = _Overruled(ranker.card, ranker.members, best.select(*KEYS, "score"))
    scores = lead_list.score_table(both, evidence, labels, settings.top)

    progress.report("Explaining the leads")
    known = outputs.off_the_list(draft, labels, evidence, findings)
    leads = lead_list.list_leads(ranker, evidence, scores, findings.table, known, settings.top)[0]
    own = best.join(leads.filter(pl.col("note").is_null()), on=KEYS, how="semi", nulls_equal=True)
    why = pl.Series("why", reasons(model, own["provider_id"], inputs[own["row"]]), _REASONS)
    leads = leads.join(own.select("provider_id", why), on="provider_id", how="left", maintain_order="left")
    leads = leads.with_columns(
        reasons=pl.coalesce("why", "reasons"),
        note=pl.coalesce("note", pl.when(pl.col("why").is_null()).then(pl.lit(_NOT_IN_THE_TABLE))),
    ).drop("why")

    metrics = outputs.describe_ranking(ranker, dataset, labels, evidence, findings, scores)
    manifest = _write(model, draft, describe_job("score", settings, dataset), scores, leads, metrics)
    outputs.write_evidence(draft, dataset, findings, leads, metrics, manifest)


def score_table(model: CellModel, paths: Sequence[Path], draft: Draft, settings: Settings) -> None:
    """A table with the columns that the study's had. It needs no label."""
    roles = model.card.roles
    assert roles
    user_table.refuse_options(settings)
    rows, dataset = user_table.read_files(
        paths, [*filter(None, [roles.group]), *roles.categories], draft.cache
    )
    keys, inputs = user_table.keys_of(rows, roles), user_table.inputs_of(rows, roles)
    about = {"name": pl.String, "specialty": pl.String, "state": pl.String, "paid": pl.Float64}
    absent = pl.repeat(None, len(rows), eager=True)
    keys = keys.hstack(
        [rows.get_column(n, default=absent).alias(n).cast(t, strict=False) for n, t in about.items()]
    )
    best = _best_rows(model, keys, inputs).sort(
        "period", "score", "provider_id", descending=[False, True, False]
    )
    scores = pl.concat(
        period.with_columns(
            flagged=lead_list.is_flagged(len(period), settings.top), percentile=lead_list.PERCENTILE
        )
        for period in best.partition_by("period")
    )
    latest = scores.filter(pl.col("period").eq_missing(pl.max("period")))
    leads = latest.filter(pl.col("label").ne_missing(1)).head(lead_list.capacity(len(latest), settings.top))
    leads = leads.with_row_index("rank", offset=1).with_columns(
        reasons=pl.Series(reasons(model, leads["provider_id"], inputs[leads["row"]]), dtype=_REASONS),
        exposure=pl.lit(None, pl.Float64),
        note=pl.lit(None, pl.String),
    )
    scores = scores.select(*KEYS, "score", "flagged", "label", "percentile", "paid")
    manifest = describe_job("score", settings, dataset)
    (draft.path / DETAILS).mkdir()
    metrics = {"providers": len(latest), "rows": len(scores), "notes": _quality(model, scores)}
    _write(model, draft, manifest, scores, leads.select(lead_list.LEAD_COLUMNS), metrics)
    (draft.path / "findings.csv").write_text(",".join(outputs.FINDING_COLUMNS) + "\n", encoding="utf-8")
    shown = leads.select("rank", "provider_id", pl.col("reasons").list.join(". "), "score").rows()
    table = PageTable(
        ["#", "Provider", "Why it stands out", "Score"],
        [(str(r), p, w, decimal(s)) for r, p, w, s in shown],
        3,
    )
    page = draft.path / "report.html"
    write_page(page, "leads.html", "claimsift.study", leads=table, metrics=metrics)


def _quality(model: CellModel, scores: pl.DataFrame) -> list[str]:
    """A table may have no dollars to rank by, so the usual verdict against that baseline cannot be given."""
    if not (quality := assess(scores, seed=model.card.seed)):
        return []
    auc, top = quality["auc"], quality["recall_top_10_percent"]
    return [
        f"The top 10% hold {percent(top['value'])} of the known cases (95% interval {percent(top['low'])} to "
        f"{percent(top['high'])}). AUC is {decimal(auc['value'])} ({decimal(auc['low'])} to "
        f"{decimal(auc['high'])}). The study's report has the baseline."
    ]


def _paper_rows(model: CellModel, dataset: Dataset) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The keys and inputs of the table that the cell was trained on, built from these files."""
    card = model.card
    if not (table := paper_tables(dataset, Norms.load(model.folder / NORMS)).get(card.table)):
        raise InputError(f"The model relies on the {card.table} table, which these files cannot make.")
    if not dataset.is_claims and not set(table.numbers) & card.typical.keys():
        # It was trained on summaries, and these files have lines as well.
        table = public_tables(dataset, summaries=True)[card.table]
    if missing := [name for name in card.typical if name not in (*table.numbers, *table.categories)]:
        raise InputError(f"The model relies on what these files lack: {', '.join(missing)}. Add it.")
    rows = table.collect()
    return rows.select(KEYS), rows[list(card.typical)]


def _best_rows(model: CellModel, keys: pl.DataFrame, inputs: pl.DataFrame) -> pl.DataFrame:
    """`keys` with `score` and `row`. A provider with several rows in a period is as high as its highest."""
    progress.report("Scoring providers")
    rows = keys.with_columns(score=model.scores(keys["provider_id"], inputs), row=np.arange(len(keys)))
    if "label" in rows.columns:
        rows = rows.with_columns(pl.col("label").max().over(KEYS))
    return rows.sort("score", descending=True, maintain_order=True).unique(
        KEYS, keep="first", maintain_order=True
    )


def _write(
    model: CellModel,
    draft: Draft,
    manifest: dict[str, Any],
    scores: pl.DataFrame,
    leads: pl.DataFrame,
    metrics: dict[str, Any],
) -> dict[str, Any]:
    """Write what both kinds of input give. Completes `metrics`, and returns the completed manifest."""
    card = model.card
    metrics["method"] = "study"
    metrics["summary"] = (
        f'The model of cell {card.cell} in the study "{card.study}" learned from {card.positives:,} known '
        "cases. No provider was scored by a model that saw its own label."
    )
    manifest = manifest | {"cell": card.cell}
    outputs.write_lists(draft, scores, leads, metrics, manifest)
    return manifest
