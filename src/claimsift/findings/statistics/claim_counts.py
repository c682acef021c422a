"""Search for single claims, and weigh how many a provider has against its size."""

from collections.abc import Callable
from functools import partial

import polars as pl

from claimsift.findings.batch import Batch
from claimsift.findings.rule import Scan, Scope, Search
from claimsift.findings.statistics.counts import count_strengths
from claimsift.findings.statistics.peer_groups import count_claims, peer_groups
from claimsift.findings.table import LISTED, Row, cite, counted, with_details

_CODES_NAMED = 3


def hits(
    lines: pl.DataFrame,
    example: pl.Expr,
    event: pl.Expr | None = None,
    *,
    amount: pl.Expr | None = None,
    note: pl.Expr | str | None = None,
    together: pl.Expr | None = None,
) -> pl.DataFrame:
    """Picked lines as evidence, each with the words that cite it as an example.

    Lines with an equal `event` count once, and by default that is their claim. The `amount` in question is
    by default all that was paid.
    """
    lines = lines.with_columns(
        example=example, event=(pl.col("claim_id") if event is None else event).cast(pl.String)
    )
    return cite(lines, pl.col("paid") if amount is None else amount, note, together, ["example", "event"])


def context(lines: pl.DataFrame, note: pl.Expr | str, together: pl.Expr) -> pl.DataFrame:
    """Lines to show beside `hits` without being in question, such as the original of a duplicate."""
    nothing = pl.lit(None, pl.String)
    return cite(lines, None, note, together).with_columns(example=nothing, event=nothing)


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
    of_fills: bool = False,
) -> Search:
    """List every provider with picked claims if they are facts, and otherwise those with far too many.

    Parameters
    ----------
    name
        What a saved model calls this test's norms.
    pick
        Gives the `hits`, and any `context`, in a batch of patients.
    phrase
        Completes the sentence "3 claims (99213) ...".
    among
        Which rows of `count_claims` could have been picked. They are the provider's size.
    unit
        What is counted, where one mistake can touch several claims.
    is_decisive
        Whether such a claim is never proper, so that a dozen are a lead at any size.
    of_fills
        Whether drug fills are picked, which are weighed between pharmacies.
    """
    picked, counts = yield Scan([pick, _count_fills if of_fills else count_claims], by="patient_id")
    questioned = picked.drop_nulls("amount").sort(
        "amount", "claim_id", "example", descending=[True, False, False]
    )
    found = questioned.group_by("provider_id").agg(
        pl.col("example").first(), count=pl.col("event").n_unique(), claims=pl.col("claim_id").n_unique()
    )
    tallies = (
        peer_groups(counts)
        .join(counts.filter(among).group_by("provider_id").agg(size=pl.sum("claims")), on="provider_id")
        .join(found, on="provider_id", how="left")
        .join(main_codes(questioned), on="provider_id", how="left")
        .with_columns(pl.col("count").fill_null(0))
    )
    if not is_fact:
        tallies = tallies.join(scope.groups.drop_nulls(), on="provider_id", how="semi")
    rows = count_strengths(tallies, scope.norms, f"findings_{name}", decisive=is_decisive, pool=is_fact)
    is_listed = pl.col("count") > 0 if is_fact else pl.col("strength") >= LISTED
    noun, role = ("fill", "pharmacy") if of_fills else ("claim", "biller")
    return with_details(rows.filter(is_listed), partial(_describe, noun, phrase, unit), picked, role)


def pharmacy_fills(batch: Batch) -> pl.DataFrame:
    """The fills that name their pharmacy, with it as the provider."""
    return batch.fills.drop_nulls("biller_id").with_columns(provider_id="biller_id")


def main_codes(evidence: pl.DataFrame) -> pl.DataFrame:
    """For each provider, the `codes` with most dollars in question, as text. A drug goes by its name."""
    named = evidence.with_columns(code=pl.coalesce("drug_name", "code")).drop_nulls(["amount", "code"])
    sums = named.group_by("provider_id", "code").agg(pl.sum("amount").round(2))
    ordered = sums.sort("amount", "code", descending=[True, False]).group_by("provider_id")
    more = pl.when(pl.len() > _CODES_NAMED).then(pl.lit(" and others")).otherwise(pl.lit(""))
    return ordered.agg(codes=pl.col("code").head(_CODES_NAMED).str.join(", ") + more)


def peers_sentence(expected: float, unit: str) -> str:
    """Say how many events peers of the provider's size have."""
    if expected < 0.05:
        return "Peers of this size have almost none."
    return f"Peers of this size average {expected:,.{0 if expected >= 10 else 1}f} {unit}s."


def _count_fills(batch: Batch) -> pl.DataFrame:
    """As `count_claims`, for pharmacies."""
    counts = pharmacy_fills(batch).group_by("provider_id").len("claims")
    return counts.with_columns(setting=pl.lit("pharmacy"), specialty=pl.lit(""))


def _describe(noun: str, phrase: str, unit: str, row: Row) -> str:
    about = "; ".join(filter(None, [row["codes"], counted(row["count"], unit) * (unit != noun)]))
    example = f"{'e.g. ' if row['claims'] > 1 else ''}{row['example']}"
    peers = peers_sentence(row["expected"], unit)
    return f"{counted(row['claims'], noun)}{f' ({about})' * bool(about)} {phrase}: {example}. {peers}"
