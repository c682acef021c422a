"""Replay one claim's rows in order, to find which of its payments remain.

Rows take effect by paid date. Within one date, or where any date is missing, they follow their links.

1. A payment adds a line to the claim. A denied row adds nothing and replaces nothing.
2. A reversal, a void or a negative row takes back the payment with its code and amount, which it "mirrors".
3. One that mirrors none takes back the claim if it carries the claim's total, and the lines that it names
   if it is a void or carries no amount. Otherwise it lowers the claim by its own amount.
4. A replacement takes the place of what stood before it. Where reversals took back only some lines, it
   takes the place of only those.
5. Identical rows that still stand count once.

If what stands would depend on an order that the rows do not show, the history is refused.
"""

from collections.abc import Iterable, Sequence
from itertools import groupby

from claimsift.sources.claims.versions import AmbiguousHistoryError, Row, Version, check_lines_differ
from claimsift.sources.records import LeftOutReason

_UNEXPLAINED = (
    'nothing says whether the second adds to the first or replaces it. Add feed = "ledger" at the top of '
    'the mapping if it adds, or feed = "snapshot" if it replaces'
)


def replay(rows: Sequence[Row]) -> dict[int, LeftOutReason]:
    """Return the reason for leaving out each row, by row number. The other rows are the final claim."""
    history = _History(is_dated=all(row.day is not None or row.status == "denied" for row in rows))
    if not history.is_dated:
        history.apply(rows)
        return history.finish()
    # A link outranks a date: a change cannot take effect before the claim that it names was paid.
    paid = sorted((row.depth, row.day or 0) for row in rows if row.status != "denied")
    first_paid = dict(reversed(paid))

    def day(row: Row) -> int:
        return max([row.day or 0, *(first for depth, first in first_paid.items() if depth < row.depth)])

    for _, same_day in groupby(sorted(rows, key=day), day):
        history.apply(list(same_day))
    return history.finish()


class _History:
    """The state of one claim as its rows are applied, date by date.

    In the methods, `versions[0]` is what remained from earlier dates, and the others are the present date's.
    """

    def __init__(self, is_dated: bool) -> None:
        self.is_dated = is_dated
        self._reasons: dict[int, LeftOutReason] = {}
        self._standing = Version([], 0, is_earlier=True)
        self._denied = Version([], 0)
        self._has_original = False
        self._was_denied = False  # whether a denial came on an earlier date

    def apply(self, rows: Iterable[Row]) -> None:
        """Apply the rows of one paid date."""
        reversals: dict[tuple[int, str], list[Row]] = {}
        payments: dict[tuple[int, bool, str], list[Row]] = {}
        self._was_denied = bool(self._denied.rows)
        for row in rows:
            if row.status == "denied":
                self._reasons[row.number] = "denied"
                self._denied.rows.append(row)
            elif row.takes_back:
                reversals.setdefault((row.depth, row.claim), []).append(row)
            else:
                payments.setdefault((row.depth, row.status == "replacement", row.claim), []).append(row)
        versions = [self._standing, *(Version(own, key[0], key[1]) for key, own in sorted(payments.items()))]
        self._has_original |= any(not version.is_replacement for version in versions[1:])
        unmatched = [
            (own, [row for row in own if not self._mirror(row, versions)])
            for _, own in sorted(reversals.items())
        ]
        for version in versions:
            self._count_once(version.rows)
            if version.reversed and version.rows and not version.cents:  # unpaid lines go with their claim
                self._take_back(version, version.rows)
        credits = [credit for own, rest in unmatched if rest for credit in self._void(own, rest, versions)]
        if any(version.is_replacement for version in versions):
            # A replacement states the whole claim, so only its own negative lines can lower it.
            self._leave_out(
                [row for row in credits if row.status != "replacement" or not self._has_original], "reversal"
            )
        self._standing = self._latest(versions)
        self._standing.rows += [row for row in credits if row.number not in self._reasons]
        self._has_original |= len(versions) > 1

    def finish(self) -> dict[int, LeftOutReason]:
        """Return the reasons for leaving rows out. Credits that add up to the whole claim cancel it."""
        rows = self._standing.rows
        if any(row.takes_back for row in rows) and not self._standing.cents:
            self._reasons |= {row.number: "reversal" if row.takes_back else "reversed" for row in rows}
        return self._reasons

    def _targets(self, reversal: Row, versions: Sequence[Version]) -> list[Version]:
        """List the versions that a reversal could cancel, the likeliest first: the latest before it."""
        new = versions[1:]
        named = [version for version in reversed(new) if version.depth < reversal.depth]
        beside = [version for version in new if version.depth >= reversal.depth]
        replacements = [version for version in beside if version.is_replacement]
        if not self._has_original and len(replacements) == 1 and (self.is_dated or reversal.depth):
            replacements = []  # the reversal is of an original from before these files
        earlier = [*(version for version in named if version.is_replacement), versions[0]]
        payments = [version for version in (*named, *beside) if not version.is_replacement]
        # Payers reverse a denial in order to reprocess it. That reversal must not cancel the new payment.
        if (
            self._was_denied
            or not reversal.cents
            or any(row.depth < reversal.depth for row in self._denied.rows)
        ):
            own = [version for version in payments if version.depth < reversal.depth]
            return [*earlier, *own, self._denied, *payments[len(own) :], *replacements]
        return [*earlier, *payments, self._denied, *replacements]

    def _mirror(self, reversal: Row, versions: Sequence[Version]) -> bool:
        """Take back the payment that a reversal mirrors, and say whether there was one."""
        for version in self._targets(reversal, versions):
            if self._mirror_in(version, reversal):
                return True
            # A reversal with no amount, or with this version's total, is about this version, so stop here.
            if version.rows and version is not self._denied and abs(reversal.cents) in (0, version.cents):
                return not version.has_line_of(reversal) and self._mirror_in(self._denied, reversal)
        return False

    def _mirror_in(self, version: Version, reversal: Row) -> bool:
        mirrored = [row for row in version.rows if reversal.mirrors(row)]
        if mirrored:
            best = max(mirrored, key=lambda row: (row.service == reversal.service, row.line == reversal.line))
            self._take_back(version, [best])
            self._reasons[reversal.number] = "reversal"
        return bool(mirrored)

    def _void(self, rows: Sequence[Row], unmatched: list[Row], versions: Sequence[Version]) -> list[Row]:
        """Apply those rows of one reversal that mirror nothing, and return any that only lower the claim."""
        self._count_once(unmatched, {row.row_hash for row in rows if row.number in self._reasons})
        if not unmatched:
            return []
        first = unmatched[0]
        targets = [one for one in self._targets(first, versions) if one.rows and one is not self._denied]
        if not targets:
            self._leave_out([row for row in unmatched if row.is_marked or not row.cents], "reversal")
            return [row for row in unmatched if row.number not in self._reasons]
        target = targets[0]
        self._leave_out([row for row in unmatched if target.is_unpaid_line(row)], "reversal")
        unmatched = [row for row in unmatched if row.number not in self._reasons]
        cents = sum(abs(row.cents) for row in unmatched)
        is_alone = len({row.row_hash for row in rows}) == 1
        if not (cents and cents == target.cents) and any(row.cancels for row in unmatched):
            self._check_order(first, target, targets[1:])
        for row in unmatched:
            named = target.named_by(row)
            is_for_claim = row.status == "void" or (row.cancels and row.code is None)
            is_whole = is_alone and is_for_claim and row.line in (None, "1", target.first_line)
            if is_whole or (cents and cents == target.cents):
                self._take_back(target, target.rows)
            elif row.cancels or (
                row.is_marked and named and abs(row.cents) >= sum(one.cents for one in named)
            ):
                self._take_back(target, named)
            elif row.cents and target.rows:
                continue
            self._reasons[row.number] = "reversal"
        return [row for row in unmatched if row.number not in self._reasons]

    def _check_order(self, void: Row, target: Version, others: Sequence[Version]) -> None:
        """Raise AmbiguousHistoryError unless dates or links show which version a void cancels."""
        for other in others:
            # On one date a void comes before the replacement, so only two of a kind are in doubt.
            is_rival = other.is_replacement == target.is_replacement or not self.is_dated
            if is_rival and other.depth == target.depth and not target.is_earlier:
                raise AmbiguousHistoryError(void, other.rows[0])
        if not self.is_dated:
            check_lines_differ(target.rows)

    def _latest(self, versions: Sequence[Version]) -> Version:
        """Return what remains once each replacement has replaced the versions before it."""
        standing: list[Version] = []
        for version in sorted(versions, key=lambda version: version.place):
            earlier = [one for one in standing if one.rows]
            if version.is_replacement:
                self._check_replacement(version, standing)
                for one in earlier:
                    gone = one.replaced_by(version)
                    self._leave_out(gone, "replaced")
                    one.rows = [row for row in one.rows if row.number not in self._reasons]
            elif version.rows and version.rows[0].status == "linked" and earlier and not earlier[-1].reversed:
                raise AmbiguousHistoryError(earlier[-1].rows[0], version.rows[0], _UNEXPLAINED)
            standing.append(version)
        latest = Version([row for one in standing for row in one.rows], standing[-1].depth, is_earlier=True)
        if not any(one.is_replacement for one in versions):
            latest.reversed = sum(one.reversed for one in standing if one.rows)
        return latest

    def _check_replacement(self, version: Version, earlier: Sequence[Version]) -> None:
        """Raise AmbiguousHistoryError if another replacement could as well be the last."""
        if not version.rows:
            return
        check_lines_differ(version.rows, by_number_only=True)
        is_bare = not any(one.reversed for one in earlier if not one.is_replacement)
        for other in earlier:
            is_rival = other.is_replacement and other.depth == version.depth and (other.rows or is_bare)
            if is_rival and other.content != version.content:
                raise AmbiguousHistoryError((other.rows or version.rows)[0], version.rows[-1])
        # Without line numbers, more rows than the original had may be several replacements.
        first, *others = version.rows
        size = sum(one.size for one in earlier if not one.is_replacement)
        if first.line is None and not version.depth and len(others) >= max(size, 1):
            is_repetitive = len({(row.code, row.service) for row in version.rows}) <= len(others)
            is_unordered = not self.is_dated and (is_bare if size else first.code is None)
            if is_unordered or (size and is_repetitive):
                raise AmbiguousHistoryError(first, others[0])

    def _take_back(self, version: Version, rows: Sequence[Row]) -> None:
        numbers = {row.number for row in rows}
        for row in rows:
            self._reasons.setdefault(row.number, "reversal" if row.takes_back else "reversed")
        version.reversed += len(numbers)
        version.rows = [row for row in version.rows if row.number not in numbers]

    def _count_once(self, rows: list[Row], seen: set[int] | None = None) -> None:
        """Remove each row from the list that is identical to one before it, or to one in `seen`."""
        if len(rows) < 2 and not seen:
            return
        seen = seen or set()
        for row in rows:
            if row.row_hash in seen:
                self._reasons[row.number] = "copy"
            seen.add(row.row_hash)
        rows[:] = [row for row in rows if row.number not in self._reasons]

    def _leave_out(self, rows: Iterable[Row], reason: LeftOutReason) -> None:
        self._reasons |= {row.number: reason for row in rows}
