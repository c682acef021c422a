"""Rank the providers on each past date, then look up what became of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import polars as pl

from claimsift.core.norms import Norms
from claimsift.findings.user_rules import BUILT_IN, RuleBook
from claimsift.labels import Labels
from claimsift.leads.analysis import analyse
from claimsift.leads.backtest.list_dates import ListDate, after_each_quarter, after_each_year
from claimsift.leads.backtest.paper_methods import published_scores, published_table
from claimsift.leads.model.model import Card
from claimsift.leads.providers import ProviderTables
from claimsift.leads.training.ranker import train
from claimsift.leads.training.selection_bias import mark_past_leads
from claimsift.sources import Dataset

#: The labels of a dataset as they stood on a day, or as they stand now.
type LabelsOn = Callable[[Dataset, date | None], Labels]
#: What could be seen on each date: the providers, the papers' table and the labels.
_Past = Iterator[tuple[ListDate, ProviderTables, pl.DataFrame, Labels]]


@dataclass(frozen=True)
class Replay:
    """One past list."""

    made: ListDate
    card: Card
    #: provider_id, paid, score, each published method's score, and `outcome_date` within the horizon.
    rows: pl.DataFrame
    already_known: int


def replay(
    dataset: Dataset,
    lag: int | None,
    horizon: int,
    labels_on: LabelsOn,
    scratch: Path,
    seed: int,
    rules: RuleBook = BUILT_IN,
) -> Iterator[Replay]:
    """Each past list, without the providers who were already known by then."""
    today = labels_on(dataset, None)
    # A match by name may teach a model, but is too unsure to count as a catch.
    outcomes = today.positives.filter(~pl.col("by_name")).select("provider_id", outcome_date="since")
    past = _past_quarters if dataset.is_claims else _past_years
    for made, providers, papers, labels in past(dataset, lag, horizon, labels_on, scratch, rules):
        model = train(providers, labels, {}, seed, known_by=made.scored_on)
        everyone = providers.scan(made.period).select("provider_id", "paid").collect()
        everyone = everyone.with_columns(model.score(providers, made.period)["score"])
        known = pl.concat([labels.already_known, labels.positives.filter(~pl.col("by_name"))["provider_id"]])
        within = pl.col("outcome_date").is_between(made.scored_on, made.horizon_ends, closed="right")
        rows = (
            everyone.filter(~pl.col("provider_id").is_in(known.implode()))
            .join(published_scores(papers, labels, made.period, seed), on="provider_id", how="left")
            .join(outcomes.filter(within), on="provider_id", how="left")
            .sort("provider_id")
        )
        yield Replay(made, model.card, rows, len(everyone) - len(rows))


def _past_quarters(
    dataset: Dataset, lag: int | None, horizon: int, labels_on: LabelsOn, scratch: Path, rules: RuleBook
) -> _Past:
    for made in after_each_quarter(dataset, lag, horizon):
        past = dataset.window(dataset.since, made.billed_until)
        analysis = analyse(past, labels_on(past, made.scored_on), Norms(), scratch, rules=rules)
        yield made, analysis.providers, published_table(past), analysis.labels


def _past_years(
    dataset: Dataset, lag: int | None, horizon: int, labels_on: LabelsOn, scratch: Path, rules: RuleBook
) -> _Past:
    # A year's measures hold nothing from after that year, so one pass serves every list.
    every_year = analyse(dataset, labels_on(dataset, None), Norms(), scratch, rules=rules).providers
    papers = published_table(dataset)
    for count, made in enumerate(after_each_year(dataset, lag, horizon), start=1):
        providers = replace(every_year, periods=every_year.periods[:count])
        labels = labels_on(dataset.only(providers.periods), made.scored_on)
        yield made, providers, papers, mark_past_leads(labels, providers)
