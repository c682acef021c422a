"""Tell a label file that is a fair sample of providers from one that holds only past leads."""

from dataclasses import replace

import numpy as np
import polars as pl

from claimsift.core.hashing import stable_hash
from claimsift.evaluate.metrics import auc
from claimsift.labels import Labels
from claimsift.leads.model import inputs
from claimsift.leads.providers import SCORED_FINDINGS, Evidence

#: How often a labelled provider may stand above an unlabelled one in a fair sample, where 0.5 is chance.
_MOST_AUC = 0.7
_PROVIDERS_COMPARED = 20_000
_PAST_LEADS = (
    "The label file names under half of the providers, and those are mostly cases or stand out far more than "
    "the rest. It is read as past leads rather than a fair sample, and its noes as cleared."
)


def as_they_were_chosen(labels: Labels, evidence: Evidence) -> Labels:
    """The same labels, marked as no fair sample if the labelled providers were picked for looking suspect.

    A model of such providers alone knows nothing of ordinary ones, and would give them high scores.
    """
    if labels.kind != "sample":
        return labels
    period = evidence.periods[-1]
    rows = labels.attach(evidence.scan(period).select("provider_id", "period").collect())
    label = rows["label"]
    if not 0 < label.count() < len(label) / 2:
        return labels
    if label.sum() <= label.count() / 2 and not _stand_out(rows, evidence, period):
        return labels
    noes = labels.outcomes.filter("in_label_file", pl.col("last_positive").is_null())["provider_id"]
    cleared = pl.concat([labels.cleared, noes]).unique().sort()
    return replace(labels, kind="cases", cleared=cleared, notes=(*labels.notes, _PAST_LEADS))


def _stand_out(rows: pl.DataFrame, evidence: Evidence, period: int | None) -> bool:
    rows = rows.select("provider_id", is_labelled=pl.col("label").is_not_null())
    rows = (
        rows[np.argsort(stable_hash(rows["provider_id"]))].group_by("is_labelled").head(_PROVIDERS_COMPARED)
    )
    table = evidence.scan(period).join(rows.lazy(), on="provider_id").collect()
    nothing = inputs.Vocabulary(findings=list(SCORED_FINDINGS))
    standing = inputs.read(table, evidence.peers(period), nothing).standing
    return auc(table["is_labelled"].to_numpy(), standing) > _MOST_AUC
