"""A reason as a record. Only `report/reasons.py` turns one into words."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter


@dataclass(frozen=True)
class MeasureReason:
    """A measure that lies far from the peers' median."""

    measure: str
    value: float
    median: float
    percentile: int
    peers: int
    #: None where the peers are all providers.
    peer_group: str | None
    #: The code that adds most to it.
    code: str | None = None

    may_name_someone = False


@dataclass(frozen=True)
class FindingReason:
    """A finding, with the rule's own account of it. That may cite claims, patients and other providers."""

    kind: str
    detail: str
    #: Its rule's. Reasons that an earlier release saved have none.
    title: str = ""

    may_name_someone = True


@dataclass(frozen=True)
class InputReason:
    """An input of a study's model, beside its median or commonest level in training."""

    column: str
    value: float | str | None
    typical: float | str | None
    #: Whether the value is a sum over the provider's claims.
    is_sum: bool
    #: Any column of a user's own table may identify a provider, whether it holds text or numbers.
    may_name_someone: bool


Reason = MeasureReason | FindingReason | InputReason
type ReasonsByProvider = dict[str, list[Reason]]


def save_reasons(reasons: ReasonsByProvider, path: Path) -> None:
    """Write the records as JSON."""
    path.write_bytes(TypeAdapter(ReasonsByProvider).dump_json(reasons))


def load_reasons(path: Path) -> ReasonsByProvider:
    """Read what `save_reasons` wrote."""
    return TypeAdapter(ReasonsByProvider).validate_json(path.read_bytes())
