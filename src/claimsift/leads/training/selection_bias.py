"""Tell a label file that is a fair sample of providers from one that holds only past leads."""

import numpy as np
import polars as pl

from claimsift.core.hashing import stable_hash
from claimsift.evaluate.metrics import auc
from claimsift.labels import Labels
from claimsift.leads.model import inputs
from claimsift.leads.providers import IS_RANKED, SCORED_FINDINGS, ProviderTables
from claimsift.leads.training.vocabulary import unlabelled_vocabulary

#: How often a labelled provider may stand above an unlabelled one in a fair sample, where 0.5 is chance.
_MOST_AUC = 0.7
_PROVIDERS_COMPARED = 20_000


def mark_past_leads(labels: Labels, providers: ProviderTables) -> Labels:
    """The same labels, marked as no fair sample if the labelled providers were picked for looking suspect.

    A model of such providers alone knows nothing of ordinary ones, and would give them high scores.
    """
    if labels.kind != "sample":
        return labels
    period = providers.periods[-1]
    rows = labels.attach(providers.scan(period).filter(IS_RANKED).select("provider_id", "period").collect())
    label = rows["label"]
    if not 0 < label.count() < len(label) / 2:
        return labels
    if label.sum() <= label.count() / 2 and not _stand_out(rows, providers, period):
        return labels
    return labels.as_past_leads()


def _stand_out(rows: pl.DataFrame, providers: ProviderTables, period: int | None) -> bool:
    rows = rows.select("provider_id", is_labelled=pl.col("label").is_not_null())
    rows = (
        rows[np.argsort(stable_hash(rows["provider_id"]))].group_by("is_labelled").head(_PROVIDERS_COMPARED)
    )
    table = providers.scan(period).join(rows.lazy(), on="provider_id").collect()
    # Past leads may have been picked by size and gaps alone, or by a ranking like today's.
    vocabularies = (inputs.Vocabulary(findings=list(SCORED_FINDINGS)), unlabelled_vocabulary(table))
    scores = (inputs.read(table, providers.peers(period), each).unlabelled_score for each in vocabularies)
    return any(auc(table["is_labelled"].to_numpy(), each) > _MOST_AUC for each in scores)
