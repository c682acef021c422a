"""Choose what a new model reads, from the providers that it is trained on."""

from datetime import date

import polars as pl

from claimsift.features.catalog import BILLING_FAMILIES, measures_among
from claimsift.features.measure import Measure, Topic
from claimsift.leads.model.inputs import CATEGORIES, Vocabulary
from claimsift.leads.model.prior import NEEDS, Prior
from claimsift.leads.model.ranker import FEWEST_TO_LEARN_FROM
from claimsift.leads.providers import SCORED_FINDINGS


def choose_vocabulary(pool: pl.DataFrame, known_by: date | None) -> Vocabulary:
    """The families, measures and categories that enough labelled rows have."""
    positives = pool.filter(label=1)
    if len(positives):  # a year without positives is never drawn from
        pool = pool.join(positives, on="period", how="semi", nulls_equal=True)
    enough = min(FEWEST_TO_LEARN_FROM, len(pool))
    common = {column.name for column in pool.iter_columns() if column.count() >= enough}
    usual = {column.name for column in positives.iter_columns() if column.count() > len(positives) / 2}
    learned = {
        "measures": [measure.name for measure in measures_among(common)],
        "relies_on": [measure.name for measure in measures_among(common & usual)],
        "families": [family.name for family in BILLING_FAMILIES if family.volume_column in common],
        "categories": {name: pool[name].drop_nulls().unique().sort().to_list() for name in CATEGORIES},
    }
    return unlabelled_vocabulary(pool, known_by).model_copy(update=learned)


def unlabelled_vocabulary(providers: pl.DataFrame, known_by: date | None = None) -> Vocabulary:
    """What ranks these providers without labels: the prior where it applies, and the gaps that count."""

    def most_have(columns: str) -> bool:
        counts = providers.select(pl.col(f"^{columns}$").count())
        return any(column.item() > len(providers) / 2 for column in counts)

    prior = Prior.shipped() if providers.get_column(NEEDS, default=pl.Series()).count() else None
    if prior and known_by and known_by < prior.known_by:
        prior = None
    has_codes = most_have("billing_distinct_services") or most_have(".*_price_within_codes")

    def counts(measure: Measure) -> bool:
        if prior and measure.name.removesuffix("_for_their_health") in prior.measures:
            return False
        # Size is a rough sign of fraud only where nothing better is known. A stay's lines do not explain it.
        if measure.family == "inpatient" or not (prior or has_codes):
            return True
        return measure.is_conduct and measure.topic is not Topic.EXTREMES

    unweighted = [each.name for each in measures_among(providers.columns) if not counts(each)]
    return Vocabulary(findings=list(SCORED_FINDINGS), unweighted=unweighted, prior=prior)
