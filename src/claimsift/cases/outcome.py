"""What comes of a case: the dollars identified and recovered, and where it was referred."""

import re
from collections.abc import Mapping

from claimsift.cases.store import Case, Change

LONGEST_RECIPIENT = 200
_TYPED_DOLLARS = re.compile(r"\$?\s*([0-9]{1,3}(,[0-9]{3})+|[0-9]+)(\.[0-9]{1,2})?")


def plain_dollars(typed: str) -> str:
    """Dollars without their sign and commas. Anything else is left for the store to refuse."""
    return re.sub(r"[$,\s]", "", typed) if _TYPED_DOLLARS.fullmatch(typed.strip()) else typed.strip()


def with_status(case: Case, changes: Mapping[str, Change]) -> dict[str, Change]:
    """These changes and the status that follows: a recipient marks a new or reviewing case as referred."""
    recipient = changes.get("referred_to")
    if recipient and recipient.wanted and case.status in ("new", "reviewing"):
        return {**changes, "status": Change(case.status, "referred")}
    return dict(changes)
