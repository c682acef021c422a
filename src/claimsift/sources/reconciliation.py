"""Account for every file and dollar: what was read, less what was left out, is what was analysed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from claimsift.sources.records import LeftOutReason, SourceFile

STEPS: dict[LeftOutReason, str] = {
    "unreadable": "Unreadable rows, skipped",
    "copy": "Copies",
    "repeated_total": "Claim totals that their lines repeat",
    "denied": "Denied or pended",
    "reversal": "Reversals and voids",
    "reversed": "Payments that were reversed or voided",
    "replaced": "Replaced by a later version",
    "unplaced": "No provider, patient or date",
    "unattributed": "No biller, no real code or no usable sum",
    "outside_window": "Outside --since and --until",
    "unused": "Not used in the ranking",
    "unresolved": "Held up by a problem",
}
_TITLES = {"claims": "Claims", "prescriptions": "Drug fills"}


class Step(NamedTuple):
    """One line of a balance. `rows` is null where rows are kept and only dollars go."""

    title: str
    rows: int | None
    paid: float


@dataclass(frozen=True)
class Balance:
    """The dollars of one kind of file. Kinds are never added up, since two can describe the same payments."""

    title: str
    rows: int
    read: float
    less: tuple[Step, ...]

    @property
    def analysed(self) -> float:
        """The dollars that the ranking rests on."""
        return round(self.read - sum(step.paid for step in self.less), 2) + 0.0


@dataclass(frozen=True)
class Reconciliation:
    """The files that were read and passed over, the balance of each kind of file, and notes."""

    files: tuple[SourceFile, ...]
    passed_over: tuple[SourceFile, ...]
    balances: tuple[Balance, ...]
    notes: tuple[str, ...]


def reconcile(files: Iterable[SourceFile | Mapping[str, Any]]) -> Reconciliation:
    """Account for the rows and dollars that were read, left out and analysed.

    Parameters
    ----------
    files : iterable of SourceFile or dict
        What `inspect` returns, a dataset's `files`, or the same records as a manifest holds them.

    Returns
    -------
    Reconciliation
        Its `balances` have, for each kind of file, the dollars `read`, the steps in `less`, and `analysed`.

    Examples
    --------
    >>> from claimsift import simulate, sources
    >>> files = sources.inspect(simulate.claims("to-reconcile", providers=20))
    >>> [balance] = sources.reconcile(files).balances
    >>> balance.title, balance.analysed == balance.read
    ('Claims', True)
    """
    records = TypeAdapter(list[SourceFile]).validate_python(list(files))
    read = [file for file in records if not file.passed_over]
    by_kind = defaultdict(list)
    for file in read:
        if file.paid is not None:
            by_kind[file.kind].append(file)
    return Reconciliation(
        tuple(read),
        tuple(file for file in records if file.passed_over),
        tuple(_balance(_TITLES.get(kind, own[0].layout), own) for kind, own in sorted(by_kind.items())),
        (*(f"{file.name} {note}" for file in read for note in file.notes), *_empty(read), *_patients(read)),
    )


def _balance(title: str, files: Sequence[SourceFile]) -> Balance:
    steps = {}
    for reason, words in STEPS.items():
        if found := [one for file in files for one in file.left_out if one.reason == reason]:
            rows, paid = sum(one.rows for one in found), round(sum(one.paid for one in found), 2) + 0.0
            steps[reason] = Step(words, rows or None, paid)
    skipped = steps["unreadable"].paid if "unreadable" in steps else 0
    rows = sum(file.rows + file.bad_rows for file in files)
    read = round(skipped + sum(file.paid or 0 for file in files), 2)
    return Balance(title, rows, read, tuple(step for step in steps.values() if step.rows or step.paid))


def _empty(files: Sequence[SourceFile]) -> Iterable[str]:
    """One sentence for each set of empty columns, however many files share it."""
    by_columns = defaultdict(list)
    for file in files:
        if file.empty_columns:
            by_columns[file.empty_columns].append(file.name)
    for columns, (first, *others) in by_columns.items():
        where = first + (f" and {len(others):,} more" if others else "")
        yield f"Wholly empty in {where}: {', '.join(columns)}."


def _patients(files: Sequence[SourceFile]) -> Iterable[str]:
    matched = [file for file in files if file.claims_without_patient is not None]
    if claims := sum(file.claims_analysed or 0 for file in matched):
        absent = sum(file.claims_without_patient or 0 for file in matched)
        share = "under 0.1%" if 0 < absent < claims / 1000 else f"{absent / claims:.1%}"
        yield f"Claims whose patient is not in the patient file: {absent:,} of {claims:,} ({share})."
