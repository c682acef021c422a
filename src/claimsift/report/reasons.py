"""Put reasons into words, for leads.csv, the report and the workbench."""

from collections.abc import Iterable
from typing import NamedTuple

from claimsift.features.catalog import MEASURES
from claimsift.features.group_names import describe_peers
from claimsift.findings import RULES
from claimsift.leads.reasons.records import FindingReason, InputReason, MeasureReason, Reason
from claimsift.report.formats import count, words

NO_REASON = "Nothing in its conduct stands out from its peers"
#: The highest of seven is not "the 99th percentile".
_FEWEST_FOR_A_PERCENTILE = 20


class Sentence(NamedTuple):
    """A reason in words. Pages show the comparison in a quieter style."""

    statement: str
    comparison: str = ""

    def __str__(self) -> str:
        return "; ".join(filter(None, self))


def sentence(reason: Reason, *, short: bool = False, anonymous: bool = False) -> Sentence:
    """Word a reason. `short` leaves out who the peers are, and `anonymous` all that could name anyone."""
    match reason:
        case FindingReason():
            if anonymous:
                return Sentence(reason.title or RULES[reason.kind].title)
            return Sentence(reason.detail.removesuffix("."))
        case MeasureReason():
            measure = MEASURES[reason.measure]
            said, median = measure.say(reason.value), measure.unit.write(reason.median)
            peers = describe_peers(reason.peers, reason.peer_group)
            comparison = f"median {median}" if short else f"the median of {peers} is {median}"
            if reason.peers >= _FEWEST_FOR_A_PERCENTILE:
                place = f"{_ordinal(reason.percentile)} percentile"
                comparison += f", {place}" if short else f" ({place})"
            return Sentence(
                said[0].upper() + said[1:] + f", most of all {reason.code}" * bool(reason.code), comparison
            )
        case InputReason():
            title, is_number = words(reason.column), isinstance(reason.typical, float)
            if anonymous and reason.may_name_someone:
                return Sentence(title)
            return Sentence(
                f"{title}{', summed over its claims,' * reason.is_sum} is {_shown(reason.value)}",
                f"the {'median' if is_number else 'commonest'} in training was {_shown(reason.typical)}",
            )


def sentences(reasons: Iterable[Reason], *, anonymous: bool = False) -> list[str]:
    """A provider's reasons as plain text."""
    return [str(sentence(reason, anonymous=anonymous)) for reason in reasons] or [NO_REASON]


def _ordinal(number: int) -> str:
    suffix = "th" if number // 10 == 1 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{suffix}"


def _shown(value: float | str | None) -> str:
    if value is None or isinstance(value, str):
        return value or "missing"
    return count(value) if abs(value) >= 100 else f"{value:.3g}"
