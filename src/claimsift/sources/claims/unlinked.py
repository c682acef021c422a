"""Match a reversal or replacement to its claim when it has a new id and no `original_claim_id`."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from claimsift.sources.claims.versions import AmbiguousHistoryError, Row

_UNLINKED = (
    "the first may change the second, but does not name it. Add original_claim_id to [claims] in the "
    'mapping, or feed = "snapshot" at its top if the files hold only the last version of each claim'
)
_OR_LEDGER = f'{_UNLINKED}, or feed = "ledger" if the first cancels the second'

Lines = Counter[tuple[str | None, int]]


@dataclass
class Claim:
    """The rows under one id on one visit, without denied ones."""

    key: int
    rows: list[Row]
    is_unnamed: bool  # whether the file gave it no id

    def __post_init__(self) -> None:
        paid = Counter((row.code, row.cents) for row in self.rows if not row.takes_back)
        taken = Counter((row.code, abs(row.cents)) for row in self.rows if row.takes_back)
        self.open: Lines = paid - taken
        self.takes: Lines = taken - paid
        self.is_original = any(not row.takes_back and row.status != "replacement" for row in self.rows)
        self.is_reversed = bool(taken)
        self.day = min(row.day or 0 for row in self.rows)

    def could_change(self, other: Claim) -> bool:
        """Whether the other still has payments, and was not paid after this one."""
        if other is self or not other.open:
            return False
        return not (self.day and other.day) or other.day < self.day + other.is_original

    def shares_a_code(self, other: Claim) -> bool:
        """Whether the two have similar codes, such as two levels of a visit, or this one has none."""
        own, others = ({row.code[:4] for row in claim.rows if row.code} for claim in (self, other))
        return not own or not own.isdisjoint(others)


def find_links(visits: Iterable[Sequence[Claim]], feed: str | None) -> dict[int, int]:
    """Map each unlinked adjustment's key to that of its claim. A visit here also has one setting."""
    links: dict[int, int] = {}
    replacements: list[tuple[Claim, list[Claim]]] = []
    for visit in visits:
        claims = sorted(visit, key=lambda claim: (not claim.is_original, claim.day, claim.rows[0].claim))
        loose = [claim for claim in claims if not claim.is_original]
        reversed_by = {one.key: _reversed(one, claims, feed) for one in loose if one.takes}
        links |= {key: target.key for key, target in reversed_by.items() if target}
        for one in (claim for claim in loose if not claim.takes and feed != "snapshot"):
            alike = [claim for claim in claims if claim.is_original and one.shares_a_code(claim)]
            # Where a reversal took back the original, its replacement stands by itself.
            if not any(claim.is_reversed for claim in alike or claims):
                replacements.append((one, [claim for claim in alike if one.could_change(claim)]))
    # In an extract of final versions only, few replacements have an original, and those are coincidences.
    beside = [(one, originals) for one, originals in replacements if originals]
    if feed == "ledger" or 2 * len(beside) >= len(replacements):
        links |= {one.key: _only(one, originals).key for one, originals in beside}
    return links


def _reversed(reversal: Claim, visit: Sequence[Claim], feed: str | None) -> Claim | None:
    """Find the claim that a reversal cancels: one with the same lines, else total, else including them."""
    first = reversal.rows[0]
    is_signed = any(row.cents < 0 for row in reversal.rows)
    if feed == "snapshot" and not is_signed:
        return None  # the row is a claim that was voided
    earlier = [claim for claim in visit if reversal.could_change(claim)]
    cents = _cents(reversal.takes)
    matches = [
        *(claim for claim in earlier if claim.open == reversal.takes),
        *(claim for claim in earlier if cents and _cents(claim.open) == cents),
        *(claim for claim in earlier if cents and reversal.takes <= claim.open),
    ]
    if matches:
        target = matches[0]
        # A claim that was voided and then billed again looks just the same, unless the void is the later.
        if first.status == "void" and not is_signed and feed is None and not reversal.day > target.day > 0:
            raise AmbiguousHistoryError(first, target.rows[0], _OR_LEDGER)
        target.is_reversed = True
        target.open = Counter() if _cents(target.open) == cents else target.open - reversal.takes
        return target
    alike = [claim for claim in earlier if reversal.shares_a_code(claim)]
    if not cents and alike and first.status in ("void", "reversal"):
        if feed is None:
            raise AmbiguousHistoryError(first, alike[0].rows[0], _OR_LEDGER)
        target = _only(reversal, [claim for claim in alike if claim.is_original] or alike)
        target.open, target.is_reversed = Counter(), True
        return target
    if reversal.is_unnamed and is_signed:
        return max(alike or earlier, key=lambda claim: _cents(claim.open), default=None)
    return None


def _only(change: Claim, alike: Sequence[Claim]) -> Claim:
    """Return the matching claim, or raise AmbiguousHistoryError if the candidates differ."""
    if any(claim.open != alike[0].open for claim in alike):
        raise AmbiguousHistoryError(change.rows[0], alike[0].rows[0], _UNLINKED)
    return alike[0]


def _cents(lines: Lines) -> int:
    return sum(cents * count for (_, cents), count in lines.items())
