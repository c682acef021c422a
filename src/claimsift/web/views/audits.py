"""An audit's claims as a reviewer sees them, and the saving of a page of her answers."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from claimsift.audit import Audit, Progress, Review, ReviewError
from claimsift.audit.review.reviews import Fault, Key

#: A form may have 1,000 fields, and each row has three.
PAGE = 200


class Seen(NamedTuple):
    """A row as its page showed it, which the form sends back."""

    stratum: int
    item: int
    revision: str
    correct_paid: str
    reason: str


@dataclass(frozen=True)
class Refused:
    """What was typed for a row and not saved, and why."""

    review: Review
    why: str


def claims_of(audit: Audit, progress: Progress) -> pl.DataFrame:
    """The drawn claims with their reviews and their `lines`. The spares come last."""
    lines = audit.lines.group_by("stratum", "item").agg(lines=pl.struct(pl.exclude("stratum", "item")))
    rows = progress.rows.join(lines, on=["stratum", "item"], how="left", maintain_order="left")
    return rows.with_columns(pl.col("lines").fill_null([])).sort("spare", maintain_order=True)


def page_of(claims: pl.DataFrame, number: int, refused: dict[Key, Refused]) -> list[dict[str, Any]]:
    """One page of `claims_of`, each row with its `place`, what is `seen` and anything `refused`."""
    rows = claims.with_row_index("place", 1).slice((number - 1) * PAGE, PAGE).to_dicts()
    for row in rows:
        key, amount = Key(row["stratum"], row["item"]), row["correct_paid"]
        row["seen"] = Seen(*key, row["revision"], "" if amount is None else f"{amount:.2f}", row["reason"])
        row["refused"] = refused.get(key)
    return rows


def changed(typed: Iterable[tuple[Seen, str, str]]) -> dict[Key, Review]:
    """The rows whose amount or reason was changed. An old tab's other rows then undo nobody's work."""
    return {
        Key(seen.stratum, seen.item): Review(seen.stratum, seen.item, amount, reason, seen.revision)
        for seen, amount, reason in typed
        if (amount.strip(), reason.splitlines()) != (seen.correct_paid, seen.reason.splitlines())
    }


def save_sound(audit: Audit, reviews: dict[Key, Review], reviewer: str) -> dict[Key, Refused]:
    """Save the reviews that can be saved, and return the others."""
    reviews, refused = dict(reviews), {}
    while reviews:
        try:
            audit.save(reviews.values(), reviewer)
            break
        except ReviewError as error:
            for fault in error.faults:
                if fault.key is None:
                    raise
                refused[fault.key] = Refused(reviews.pop(fault.key), sentence(fault))
    return refused


def sentence(fault: Fault) -> str:
    """A fault, to stand on its own."""
    return f"{fault.text[:1].upper()}{fault.text[1:]}."
