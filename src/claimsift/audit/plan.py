"""`plan.json`: all that was decided before the review, sealed so that a later edit shows."""

import hashlib
import json
from datetime import date, datetime
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict

from claimsift.audit.statistics.design import Design
from claimsift.cases.audit_step import audit_id
from claimsift.core.errors import InputError
from claimsift.core.integrity import refuse_newer, sha256

#: Raise this, and migrate older folders, whenever the plan, the drawn claims or the saved reviews change.
FORMAT_VERSION = 1
PLAN, FRAME, SAMPLE, RECORDS, DRAWN = "plan.json", "frame.csv", "sample.csv", "records.csv", "drawn.parquet"
LINES = "lines.parquet"
ORDER = "by stratum, then by claim id as text in Unicode order, then by patient id"


class Record(BaseModel):
    """A part of a stored file."""

    model_config = ConfigDict(frozen=True)


class Scope(Record):
    """Which claims the frame holds."""

    provider: str
    name: str | None
    #: What `provider` identifies: a biller, a rendering clinician or a tax id.
    ranked_by: str
    billers: tuple[str, ...]
    finding: str | None
    finding_title: str | None
    codes: tuple[str, ...]
    since: date | None
    until: date | None
    #: The start dates of the frame's first and last claims.
    first_day: date
    last_day: date
    #: How many claims count with only some of their lines.
    partial_claims: int
    #: The claims that were left out because they paid nothing or less, and how much less they paid in all.
    unpaid_claims: int
    refunded: float

    def __str__(self) -> str:
        """Which claims these are, in words."""
        limits = [f"a line in the finding “{self.finding_title}”"] if self.finding else []
        limits += [f"the code {' or '.join(self.codes)}"] if self.codes else []
        which = f"Claims with {' and '.join(limits)}" if limits else "All paid claims"
        return f"{which}, dated {self.first_day} to {self.last_day}"


class Source(Record):
    """A file that the claims were read from."""

    name: str
    sha256: str


class Plan(Record):
    """The scope, the design and the seeds of a sample, and the hashes of its files."""

    format_version: int = FORMAT_VERSION
    created: datetime
    simulated: bool
    scope: Scope
    order: str = ORDER
    design: Design
    seed: float
    #: Each stratum's seed, and how many spares it has.
    seeds: tuple[float, ...]
    spares: tuple[int, ...]
    sources: tuple[Source, ...]
    versions: dict[str, str]
    frame_sha256: str
    drawn_sha256: str
    #: The hash of all the above. Whoever notes it before the review can show that nothing changed since.
    fingerprint: str = ""

    @property
    def id(self) -> str:
        """The start of the fingerprint, by which a case and its pages name the audit."""
        return audit_id(self.fingerprint)

    def save(self, folder: Path) -> None:
        """Write the plan with its fingerprint."""
        content = self.model_dump(mode="json", exclude={"fingerprint"})
        text = json.dumps(content | {"fingerprint": _fingerprint(content)}, indent=1)
        (folder / PLAN).write_text(text + "\n", encoding="utf-8")

    @classmethod
    def open(cls, folder: Path) -> Self:
        """The plan in `folder`. Raise InputError if it, the frame or the drawn claims have changed."""
        if not (folder / PLAN).is_file():
            raise InputError(
                f"{folder} holds no audit: it has no {PLAN}. Make one with `claimsift audit draw`."
            )
        try:
            content = dict(json.loads((folder / PLAN).read_bytes()))
            version, fingerprint = int(content["format_version"]), content.pop("fingerprint")
        except ValueError, TypeError, KeyError:
            raise _changed(folder / PLAN) from None
        refuse_newer(str(folder / PLAN), version, FORMAT_VERSION)
        if fingerprint != _fingerprint(content):
            raise _changed(folder / PLAN)
        plan = cls.model_validate(content | {"fingerprint": fingerprint})
        for path, digest in ((folder / FRAME, plan.frame_sha256), (folder / DRAWN, plan.drawn_sha256)):
            if not path.is_file() or sha256(path) != digest:
                raise _changed(path, f", or draw again with the seed {plan.seed!r} and copy the new one here")
        return plan


def _fingerprint(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _changed(path: Path, remedy: str = "") -> InputError:
    return InputError(f"{path} is missing or has changed since the draw. Put back the original{remedy}.")
