"""What investigators decided and on what evidence, kept beside the results and fed back into the next run."""

from claimsift.cases.feedback import reopened, reviewed
from claimsift.cases.snapshot import Snapshot
from claimsift.cases.store import STATUSES, Case, Change, ConflictError, Event, Status, Store

__all__ = [
    "STATUSES",
    "Case",
    "Change",
    "ConflictError",
    "Event",
    "Snapshot",
    "Status",
    "Store",
    "reopened",
    "reviewed",
]
