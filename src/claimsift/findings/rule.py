"""The protocol that every rule follows.

A rule's search is a generator. It yields a `Scan` whenever it needs to read the billing, and is sent the
rows that the scan's functions made. That lets all the rules share each pass over the data:

    def _search(self, scope: Scope) -> Search:
        totals, lines = yield Scan([self._add_up, self._pick_lines])
        return with_details(totals.filter(...), self._describe, cite(lines, pl.col("paid")))
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Generator, Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import polars as pl

from claimsift.core.norms import Norms
from claimsift.findings.batch import Batch
from claimsift.findings.table import Results
from claimsift.sources import Dataset
from claimsift.sources.cache.store import By


@dataclass(frozen=True)
class Scope:
    """What a test works on: all the claims, or one year of the public files."""

    dataset: Dataset
    period: int | None
    #: Whatever is fitted on peers must go through these, so that `score` refits nothing.
    norms: Norms
    #: As in `Labels.exclusions`.
    exclusions: pl.DataFrame
    #: For claims, each provider's `peer_group`. It is null for a provider with no peers, who has no pattern.
    groups: pl.DataFrame
    #: How many times as long these claims are as those that the norms were fitted on.
    length: float


@dataclass(frozen=True)
class Summed:
    """A scan's function whose rows may be added up between batches, where all their other columns agree.

    Every batch of patients names most providers again, so their tallies would otherwise outgrow the memory.
    The answer can still hold several rows for one key.
    """

    function: Callable[[Batch], pl.DataFrame]
    columns: tuple[str, ...]

    def __call__(self, batch: Batch) -> pl.DataFrame:
        """One batch's rows."""
        return self.function(batch)

    def add_up(self, tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
        """The rows of several batches, with one for each key."""
        rows = pl.concat(tables)
        sums = rows.group_by(pl.exclude(self.columns)).agg(pl.sum(*self.columns))
        return sums.select(rows.columns).cast(rows.schema)


@dataclass(frozen=True)
class Scan:
    """A request to run each function on every batch. The answer is each function's rows from all batches."""

    #: They may run on another machine, so they must change nothing.
    functions: Sequence[Callable[[Batch], pl.DataFrame]]
    #: A batch holds all the rows of some providers, or of some patients.
    by: By = "provider_id"
    #: If given, the functions need no other providers' rows.
    providers: Collection[str] | None = None


type Search = Generator[Scan, list[pl.DataFrame], Results]


class NotApplicableError(Exception):
    """Raised by a search that cannot run on this input. The report gives the message as the reason."""


@dataclass(frozen=True)
class Test:
    """One way in which a rule looks for its scheme."""

    search: Callable[[Scope], Search]
    #: The columns that it needs. One of another table is written `table.column`, and choices `a or b`.
    needs: Sequence[str] = ()
    #: The table that it reads: claims, a program's lines, or None for whichever public files there are.
    table: str | None = "claims"


class Rule(ABC):
    """A kind of finding. Each subclass is a frozen dataclass whose fields are its settings."""

    #: Its name in findings.csv and in saved models.
    kind: ClassVar[str]
    title: ClassVar[str]
    #: A fact can be checked claim by claim. Anything else is a statistical pattern.
    is_fact: ClassVar[bool]
    #: For a referral: what the billing shows, and the standard that it is held to. Neither may speak of
    #: intent, and both must be true of every test of the rule. A user's own rule has neither.
    allegation: ClassVar[str] = ""
    standard: ClassVar[str] = ""
    #: The usual honest explanations, which an investigator should rule out.
    innocent: ClassVar[str]
    #: The canonical columns that show it: of lines, claims or patients, or of a public file.
    proof: ClassVar[tuple[str, ...]]

    @property
    def variant(self) -> str:
        """The settings that are not the defaults. Norms fitted under others are not reused for these."""
        changed = (item for item in vars(self).items() if item[1] != getattr(type(self), item[0], None))
        return ", ".join(f"{name}={value!r}" for name, value in changed)

    @abstractmethod
    def tests(self) -> Iterable[Test]:
        """Its tests. The rule is off only where none of them can run."""
