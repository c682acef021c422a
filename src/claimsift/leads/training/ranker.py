"""Train the ranker on whatever labels there are, holding providers apart."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date
from itertools import product

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from claimsift.core import progress
from claimsift.core.hashing import fold_of, remix, stable_hash
from claimsift.core.settings import RankedBy
from claimsift.labels import Labels
from claimsift.leads.model import inputs
from claimsift.leads.model.member import Member
from claimsift.leads.model.ranker import FEWEST_TO_LEARN_FROM, Method, Ranker, RankerCard
from claimsift.leads.providers import IS_RANKED, ProviderTables
from claimsift.leads.training.examples import Examples
from claimsift.leads.training.members import fit_member, fit_without_labels
from claimsift.leads.training.vocabulary import choose_vocabulary

FOLDS, REPEATS = 5, 6
#: Negatives beyond about this many a period add time and memory but nothing to learn.
_POOL = 40_000


def train(
    providers: ProviderTables,
    labels: Labels,
    reads: dict[str, list[str]],
    seed: int,
    by: RankedBy | None = None,
    known_by: date | None = None,
) -> Ranker:
    """The model for these labels. With none or too few, it ranks against peers.

    It uses nothing that was learned after `known_by`.
    """
    targets = {period: _targets(providers, labels, period) for period in providers.periods}
    classes = pl.concat(targets.values()).group_by("label").agg(pl.col("provider_id").n_unique())
    positives, negatives = (dict(classes.iter_rows()).get(label, 0) for label in (1, 0))
    method: Method = "confirmed_cases" if labels.kind == "cases" else "labels"
    if min(positives, negatives) < FEWEST_TO_LEARN_FROM:
        method = "peers"
        latest = providers.periods[-1]
        targets = {latest: targets[latest].with_columns(label=pl.lit(0, pl.Int8), cleared=False)}

    pools = {period: _pool(providers, period, labelled, seed) for period, labelled in targets.items()}
    vocabulary = choose_vocabulary(pl.concat(pools.values(), how="diagonal"), known_by)
    read = (inputs.read(pool, providers.peers(period), vocabulary) for period, pool in pools.items())
    rows = pl.concat(
        pool.select("provider", "period", "label", "sampling_weight", "cleared") for pool in pools.values()
    )
    examples = Examples(inputs.Inputs.join(read), rows.with_row_index("row"), method == "confirmed_cases")

    card = RankerCard(
        method=method,
        positives=positives,
        seed=seed,
        vocabulary=vocabulary,
        reads=reads,
        by=by or "biller",
    )
    members = (
        [[fit_without_labels(examples)]] if method == "peers" else _cross_fit(examples, vocabulary, seed)
    )
    return Ranker(card, members, providers.norms)


def _targets(providers: ProviderTables, labels: Labels, period: int | None) -> pl.DataFrame:
    rows = labels.attach(providers.scan(period).filter(IS_RANKED).select("provider_id", "period").collect())
    if labels.kind != "cases":
        return rows.with_columns(cleared=False)
    # Confirmed cases are no fair sample, so they are learned against everyone else as background.
    return rows.with_columns(pl.col("label").fill_null(0), cleared=pl.col("label").eq_missing(0))


def _pool(providers: ProviderTables, period: int | None, targets: pl.DataFrame, seed: int) -> pl.DataFrame:
    """The period's positives, its cleared cases and a sample of its negatives, with their measures."""
    share = min(1.0, _POOL / max(targets["label"].count(), 1))
    hashes = stable_hash(targets["provider_id"])
    sampled = pl.Series(remix(hashes, seed + (period or 1)) / 2.0**64 <= share)
    is_known = (pl.col("label") == 1) | pl.col("cleared")
    chosen = (
        targets.drop("period")
        .with_columns(provider=hashes, sampling_weight=pl.when(is_known).then(1.0).otherwise(1 / share))
        .filter(is_known | ((pl.col("label") == 0) & sampled))
    )
    return providers.scan(period).join(chosen.lazy(), on="provider_id").sort("provider_id").collect()


def _cross_fit(examples: Examples, vocabulary: inputs.Vocabulary, seed: int) -> list[list[Member]]:
    hashes = examples.rows["provider"].to_numpy()

    def fit(place: tuple[int, int]) -> Member:
        repeat, fold = place
        others = examples.where(fold_of(hashes, seed, repeat, FOLDS) != fold)
        own_seed = int(np.random.default_rng([seed, repeat, fold]).integers(2**30))
        # Random split points suit weak, smooth signals and searched ones suit sharp ones, so use both.
        return fit_member(others, vocabulary, own_seed, randomised=repeat % 2 == 0)

    members: list[Member] = []
    # One core a member: the result is then the same on any number of cores.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(pl.thread_pool_size()) as threads:
        progress.report("Training", 0, REPEATS * FOLDS)
        for member in threads.map(fit, product(range(REPEATS), range(FOLDS))):
            members.append(member)
            progress.report("Training", len(members), REPEATS * FOLDS)
    return [members[start : start + FOLDS] for start in range(0, len(members), FOLDS)]
