"""An audit folder: its plan, the state of its review, and its appraisal.

Reviews may be saved here, or typed into `sample.csv` or `sample.xlsx`. Those sheets are read and never
written, so a sheet that is open in Excel and a review that is saved meanwhile cannot overwrite each other.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Self

import polars as pl

from claimsift.audit.appraisal import Appraisal, appraisal_of
from claimsift.audit.plan import DRAWN, LINES, RECORDS, SAMPLE, Plan
from claimsift.audit.record import record_of
from claimsift.audit.review import store
from claimsift.audit.review.cells import correct_amount, readings
from claimsift.audit.review.reviews import Answer, Answers, Fault, Key, Review, ReviewError, Saved, reconcile
from claimsift.audit.review.sheets import by_key, name_of, read_sheet, write_sheet
from claimsift.core.addresses import local_path
from claimsift.core.errors import InputError
from claimsift.core.files import atomic_write
from claimsift.core.privacy import match_folder

_SHEETS = (SAMPLE, "sample.xlsx")
_APPRAISAL, _PAGE = "appraisal.json", "appraisal.html"


@dataclass(frozen=True)
class Progress:
    """Where the review stands."""

    #: `Audit.drawn`, with each claim's `correct_paid` (null until reviewed), `reason` and `revision`.
    rows: pl.DataFrame
    #: How many claims are reviewed, and how many must be. Spares are in neither.
    reviewed: int
    size: int
    #: What else stops an appraisal: a sheet in the folder that cannot be used, or answers that disagree.
    problems: tuple[InputError, ...]

    @property
    def is_complete(self) -> bool:
        """Whether the sample can be appraised."""
        return self.reviewed == self.size and not self.problems


@dataclass(frozen=True)
class Audit:
    """A drawn sample. It needs nothing outside its folder, and threads or programs may share it."""

    folder: Path
    plan: Plan

    @classmethod
    def open(cls, folder: str | Path) -> Self:
        """The audit that `draw` left in `folder`. Raise InputError if its plan or frame was edited."""
        folder = local_path(folder, "The audit's folder")
        return cls(folder, Plan.open(folder))

    @cached_property
    def drawn(self) -> pl.DataFrame:
        """The drawn claims in the order drawn, with the columns of `sample.csv` and `records.csv`."""
        return pl.read_parquet(self.folder / DRAWN, glob=False)

    @cached_property
    def lines(self) -> pl.DataFrame:
        """The drawn claims' lines as they were billed, by `stratum` and `item`. Not all are `in_scope`."""
        return pl.read_parquet(self.folder / LINES, glob=False)

    @property
    def records(self) -> Path:
        """The list of records to request."""
        return self.folder / RECORDS

    @property
    def report(self) -> Path:
        """The page that `appraise` writes."""
        return self.folder / _PAGE

    def progress(self) -> Progress:
        """Read the saved reviews and the folder's sheets. A fault in those is reported, and not raised."""
        sheets, problems = self._sheets()
        with store.opened(self.folder, self.plan.fingerprint) as reviews:
            answers, faults = reconcile(reviews.latest(), sheets, self._names)
        if faults:
            problems.append(
                ReviewError("Reviews disagree. Correct the sheet, or save the row again.", faults)
            )
        schema = {"correct_paid": pl.Float64, "reason": pl.String, "revision": pl.String}
        given = pl.DataFrame([(*each, each.revision) for each in answers.values()], schema, orient="row")
        rows = self.drawn.hstack(given)
        amounts = rows.filter(~pl.col("spare"))["correct_paid"]
        return Progress(rows, amounts.count(), len(amounts), tuple(problems))

    def save(self, reviews: Review | Iterable[Review], reviewer: str = "") -> None:
        """Save one review or several: all of them, or none if it raises ReviewError.

        Parameters
        ----------
        reviews
            One that changes an answer must carry the `revision` that `progress` gave for its row.
        reviewer
            Who made them, for `history`.
        """
        reviews = [reviews] if isinstance(reviews, Review) else list(reviews)
        typed = pl.Series([_as_text(review.correct_paid) for review in reviews], dtype=pl.String)
        answers: Answers = {}
        faults = []
        for review, cell, read in zip(reviews, typed, readings(typed), strict=True):
            key = Key(review.stratum, review.item)
            if key not in self._names:
                faults.append(Fault(None, f"stratum {key.stratum}, item {key.item} is not in this sample"))
            elif key in answers:
                faults.append(Fault(key, f"{self._names[key]} is given twice"))
            else:
                try:
                    answers[key] = Answer(correct_amount(cell, read, False), _tidy(review.reason))
                except ValueError as error:
                    faults.append(Fault(key, f"{self._names[key]}: {error}"))
        if faults:
            raise ReviewError("Nothing was saved. Correct these reviews.", faults)
        self._save(answers, {Key(each.stratum, each.item): each.revision for each in reviews}, reviewer)

    def take_in(self, sheet: str | Path, reviewer: str = "", *, replace: bool = False) -> int:
        """Save the reviews in a sheet that came back, all or none, and return how many claims it changed.

        Parameters
        ----------
        sheet
            A CSV or xlsx file with every drawn row, reviewed or not. A blank cell erases nothing.
        reviewer
            Who filled it in, for `history`.
        replace
            Let it replace amounts that differ. By default those rows are refused by name.
        """
        return self._save(read_sheet(local_path(sheet, "The sheet"), self.drawn), None, reviewer, replace)

    def write_sheet(self, target: Path | IO[bytes]) -> None:
        """Write `sample.csv` with the reviews so far, to a file or a stream, for a reviewer to go on with."""
        write_sheet(self.progress().rows.with_columns(pl.col("reason").replace("", None)), target)

    def history(self) -> pl.DataFrame:
        """Every saved review, the oldest first: stratum, item, correct_paid, reason, reviewer and at."""
        with store.opened(self.folder, self.plan.fingerprint) as reviews:
            return reviews.history()

    def appraise(self) -> Appraisal:
        """Project the overpayment, and write `appraisal.json` and `appraisal.html`."""
        plan, progress = Plan.open(self.folder), self.progress()
        if progress.problems:
            raise progress.problems[0]
        appraisal = appraisal_of(plan, progress.rows)
        page = record_of(appraisal, self.drawn["patient_id"])
        for name, text in ((_PAGE, page), (_APPRAISAL, appraisal.model_dump_json(indent=1) + "\n")):
            with atomic_write(self.folder / name) as draft:
                draft.write_text(text, encoding="utf-8")
                match_folder(draft, self.folder)
        return appraisal

    def current_appraisal(self) -> Appraisal | None:
        """The last appraisal, or None if there is none or it no longer follows from the reviews."""
        with suppress(FileNotFoundError, ValueError):
            last, progress = (
                Appraisal.model_validate_json((self.folder / _APPRAISAL).read_bytes()),
                self.progress(),
            )
            now = appraisal_of(self.plan, progress.rows).model_copy(update={"created": last.created})
            return last if now == last and not progress.problems else None
        return None

    @cached_property
    def _names(self) -> dict[Key, str]:
        return {key: name_of(row) for key, row in by_key(self.drawn).items()}

    def _sheets(self) -> tuple[dict[str, Answers], list[InputError]]:
        sheets, problems = {}, []
        for path in (self.folder / name for name in _SHEETS):
            try:
                sheets[path.name] = read_sheet(path, self.drawn) if path.exists() else {}
            except InputError as error:
                problems.append(error)
        return sheets, problems

    def _save(
        self, answers: Answers, seen: Mapping[Key, str] | None, reviewer: str, replace: bool = False
    ) -> int:
        """Save what changes a review. The revisions that were `seen` are None for a sheet, which has none."""
        sheets, _ = self._sheets()
        with store.opened(self.folder, self.plan.fingerprint, to_write=True) as reviews:
            current, disputes = reconcile(reviews.latest(), sheets, self._names)
            if seen is None:
                answers = {key: answer.filled_from(current[key]) for key, answer in answers.items()}
                clashes = [key for key in answers if not replace and answers[key].contradicts(current[key])]
            else:
                clashes = [
                    key for key in answers if current[key].revision not in (seen[key], answers[key].revision)
                ]
            if clashes:
                raise ReviewError(
                    "Nothing was saved, since it would overwrite other reviews.",
                    [
                        Fault(key, f"{self._names[key]} has {current[key]}, not {answers[key]}")
                        for key in clashes
                    ],
                    is_conflict=True,
                )
            disputed = {fault.key for fault in disputes}
            changed = [key for key in answers if answers[key] != current[key] or key in disputed]
            outdated = {
                key: frozenset(sheet[key].revision for sheet in sheets.values() if key in sheet)
                for key in changed
            }
            reviews.add(((key, Saved(answers[key], outdated[key])) for key in changed), reviewer)
        return len(changed)


def _as_text(amount: float | str | None) -> str:
    return "" if amount is None else amount if isinstance(amount, str) else f"{amount:.2f}"


def _tidy(reason: str) -> str:
    """A reason as a sheet would give it back."""
    return "\n".join(reason.strip().splitlines())
