"""Rank the providers at each past moment, then look up what became of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import polars as pl

from claimsift.core.norms import Norms
from claimsift.labels import Labels
from claimsift.leads.backtest.list_dates import Moment
from claimsift.leads.backtest.paper_methods import published_scores, published_table
from claimsift.leads.model.ranker import Card
from claimsift.leads.providers import Evidence, gather
from claimsift.leads.training.ranker import train
from claimsift.leads.training.selection_bias import as_they_were_chosen
from claimsift.sources import Dataset

#: The labels of a dataset as they stood on a day, or as they stand now.
LabelsOn = Callable[[Dataset, date | None], Labels]


@dataclass(frozen=True)
class Replay:
    """One past list."""

    moment: Moment
    card: Card
    #: provider_id, paid, score, each published method's score, and `outcome_date` within the horizon.
    rows: pl.DataFrame
    already_known: int


def replay(
    dataset: Dataset, moments: list[Moment], labels_on: LabelsOn, scratch: Path, seed: int
) -> Iterator[Replay]:
    """Each moment's list, without the providers who were already known by then."""
    today = labels_on(dataset, None)
    # A match by name may teach a model, but is too unsure to count as a catch.
    outcomes = today.positives.filter(~pl.col("by_name")).select("provider_id", outcome_date="since")
    for moment, evidence, papers, labels in _past(dataset, moments, labels_on, scratch):
        labels = as_they_were_chosen(labels, evidence)
        model = train(evidence, labels, {}, seed)
        everyone = evidence.scan(moment.period).select("provider_id", "paid").collect()
        everyone = everyone.with_columns(model.score(evidence, moment.period)["score"])
        known = pl.concat([labels.already_known, labels.positives.filter(~pl.col("by_name"))["provider_id"]])
        within = pl.col("outcome_date").is_between(moment.scored_on, moment.horizon_ends, closed="right")
        rows = (
            everyone.filter(~pl.col("provider_id").is_in(known.implode()))
            .join(published_scores(papers, labels, moment.period, seed), on="provider_id", how="left")
            .join(outcomes.filter(within), on="provider_id", how="left")
            .sort("provider_id")
        )
        yield Replay(moment, model.card, rows, len(everyone) - len(rows))


def _past(
    dataset: Dataset, moments: list[Moment], labels_on: LabelsOn, scratch: Path
) -> Iterator[tuple[Moment, Evidence, pl.DataFrame, Labels]]:
    """What could be seen at each moment."""
    if dataset.is_claims:
        for moment in moments:
            past = dataset.window(dataset.since, moment.billed_until)
            labels = labels_on(past, moment.scored_on)
            yield moment, gather(past, labels, Norms(), scratch)[0], published_table(past), labels
        return
    # A year's evidence holds nothing from after that year, so one pass serves every moment.
    evidence, _ = gather(dataset, labels_on(dataset, None), Norms(), scratch)
    papers = published_table(dataset)
    for count, moment in enumerate(moments, start=1):
        periods = evidence.periods[:count]
        yield (
            moment,
            replace(evidence, periods=periods),
            papers,
            labels_on(dataset.only(periods), moment.scored_on),
        )
