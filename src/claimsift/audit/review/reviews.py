"""A review of one drawn claim, and how reviews from several places are reconciled."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from claimsift.core.errors import InputError

_FAULTS_SHOWN = 20


class Key(NamedTuple):
    """What identifies a drawn claim. No spreadsheet changes these small numbers, as it may a claim id."""

    stratum: int
    item: int


class Answer(NamedTuple):
    """What a reviewer says of a claim. Without an amount it is unreviewed."""

    correct_paid: float | None = None
    reason: str = ""

    @property
    def revision(self) -> str:
        """A token that changes whenever the answer does. It is empty for no answer."""
        return "" if self == BLANK else hashlib.sha256(repr(tuple(self)).encode()).hexdigest()[:16]

    def contradicts(self, other: Answer) -> bool:
        """Whether both have an amount, and the two differ."""
        return None not in (self.correct_paid, other.correct_paid) and self.correct_paid != other.correct_paid

    def filled_from(self, earlier: Answer) -> Answer:
        """This answer with its blanks taken from an earlier one, but no reason for another amount."""
        amount = earlier.correct_paid if self.correct_paid is None else self.correct_paid
        return Answer(amount, self.reason or ("" if self.contradicts(earlier) else earlier.reason))

    def __str__(self) -> str:
        amount = "no amount" if self.correct_paid is None else f"${self.correct_paid:,.2f}"
        return f"{amount} ({self.reason!r})" if self.reason else amount


BLANK = Answer()
type Answers = dict[Key, Answer]


@dataclass(frozen=True)
class Review:
    """A change to one drawn claim's review."""

    stratum: int
    item: int
    #: What should have been paid, as a number or as typed. None or "" leaves the claim unreviewed.
    correct_paid: float | str | None
    reason: str = ""
    #: The row's `revision` as the reviewer saw it, so that nobody overwrites an answer unseen.
    revision: str = ""


class Fault(NamedTuple):
    """What is wrong with a row. `key` is None if the row is none of the sample's."""

    key: Key | None
    text: str


class ReviewError(InputError):
    """Some rows cannot be used, so nothing was changed. `faults` has them all, and the message the first."""

    def __init__(self, summary: str, faults: Sequence[Fault], *, is_conflict: bool = False) -> None:
        lines = [f"- {fault.text}" for fault in faults[:_FAULTS_SHOWN]]
        more = [f"- and {len(faults) - _FAULTS_SHOWN:,} more"] * (len(faults) > _FAULTS_SHOWN)
        super().__init__("\n".join([summary, *lines, *more]))
        self.summary, self.faults = summary, faults
        #: Whether the rows were sound, and would have overwritten other answers.
        self.is_conflict = is_conflict


class Saved(NamedTuple):
    """A saved answer, and the revisions of the answers that it was knowingly put in place of."""

    answer: Answer
    supersedes: frozenset[str]


def reconcile(
    saved: Mapping[Key, Saved], sheets: Mapping[str, Answers], names: Mapping[Key, str]
) -> tuple[Answers, list[Fault]]:
    """Each claim's answer, and those on which the store and the sheets disagree. A blank says nothing."""
    answers, faults = {}, []
    for key, name in names.items():
        given = {"the saved review": saved[key].answer} if key in saved else {}
        outdated = {"", *saved[key].supersedes} if key in saved else {""}
        for place, sheet in sheets.items():
            if (answer := sheet.get(key, BLANK)).revision not in outdated:
                given[place] = answer
        reviewed = {place: answer for place, answer in given.items() if answer.correct_paid is not None}
        answers[key] = first = next(iter((reviewed or given).values()), BLANK)
        if len({answer.correct_paid for answer in reviewed.values()}) > 1:
            places = " but ".join(f"{answer} in {place}" for place, answer in reviewed.items())
            faults.append(Fault(key, f"{name} has {places}"))
        elif reasons := dict.fromkeys(answer.reason for answer in given.values() if answer.reason):
            answers[key] = first._replace(reason="; ".join(reasons))
    return answers, faults
