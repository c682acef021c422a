"""Search for single claims, and weigh how many a provider has against its size."""

from collections.abc import Callable
from functools import partial

import polars as pl

from claimsift.findings.batch import Batch
from claimsift.findings.rule import Scan, Scope, Search
from claimsift.findings.statistics.counts import count_strengths
from claimsift.findings.statistics.peer_groups import count_claims, peer_groups
from claimsift.findings.table import LISTED, Row, counted, with_details


def hits(claims: pl.DataFrame, example: pl.Expr, event: pl.Expr | None = None) -> pl.DataFrame:
    """Picked claims, each with the words that cite it. Those with an equal `event` count once."""
    event = pl.col("claim_id") if event is None else event
    return claims.select("provider_id", "claim_id", "paid", example=example, event=event.cast(pl.String))


def count_against_peers(
    scope: Scope,
    name: str,
    pick: Callable[[Batch], pl.DataFrame],
    phrase: str,
    *,
    among: pl.Expr | bool = True,
    unit: str = "claim",
    is_fact: bool = True,
    is_decisive: bool = False,
) -> Search:
    """List every provider with picked claims if they are facts, and otherwise those with far too many.

    Parameters
    ----------
    name
        What a saved model calls this test's norms.
    pick
        Gives the `hits` in a batch of patients.
    phrase
        Completes the sentence "3 claims ($450) ...".
    among
        Which rows of `count_claims` could have been picked. They are the provider's size.
    unit
        What is counted, where one mistake can touch several claims.
    is_decisive
        Whether such a claim is never proper, so that a dozen are a lead at any size.
    """
    picked, counts = yield Scan([pick, count_claims], by="patient_id")
    found = (
        picked.sort("paid", "claim_id", "example", descending=[True, False, False])
        .group_by("provider_id")
        .agg(
            pl.col("example").first(),
            count=pl.col("event").n_unique(),
            items="claim_id",
            amounts=pl.col("paid").clip(lower_bound=0),
        )
    )
    tallies = (
        peer_groups(counts)
        .join(counts.filter(among).group_by("provider_id").agg(size=pl.sum("claims")), on="provider_id")
        .join(found, on="provider_id", how="left")
        .with_columns(pl.col("count").fill_null(0), claims=pl.col("items").list.len())
    )
    rows = count_strengths(tallies, scope.norms, f"findings_{name}", decisive=is_decisive)
    is_listed = pl.col("count") > 0 if is_fact else pl.col("strength") >= LISTED
    return with_details(rows.filter(is_listed), partial(_describe, phrase, unit))


def peers_sentence(expected: float, unit: str) -> str:
    """Say how many events peers of the provider's size have."""
    if expected < 0.05:
        return "Peers of this size have almost none."
    return f"Peers of this size average {expected:,.{0 if expected >= 10 else 1}f} {unit}s."


def _describe(phrase: str, unit: str, row: Row) -> str:
    events = "" if unit == "claim" else f", {counted(row['count'], unit)}"
    example = f"{'e.g. ' if row['claims'] > 1 else ''}{row['example']}"
    return (
        f"{counted(row['claims'], 'claim')} (${row['amount']:,.0f}{events}) {phrase}: {example}. "
        + peers_sentence(row["expected"], unit)
    )
