"""One piece of care paid twice, as a repeated line or as a copy or near copy of a claim."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import polars as pl

from claimsift.findings.batch import CLAIM, IS_INPATIENT, PATIENT_DAY, VISIT, Batch, has_modifier, hashed
from claimsift.findings.coding.modifiers import ANATOMIC, DISTINCT, WITHOUT_PAPERWORK, caveat
from claimsift.findings.coding.payment import IS_PROFESSIONAL
from claimsift.findings.rule import Rule, Scan, Scope, Search, Summed, Test
from claimsift.findings.statistics.claim_counts import context, count_against_peers, hits
from claimsift.sources.claims.columns import is_repeated

_EXACT = [*VISIT, "end_date", "setting", "paid", "coding", "attending_physician"]
#: Two lines are one service if they agree in all of these.
_SERVICE = [
    *PATIENT_DAY,
    *("days", "setting", "code", "place_of_service", "revenue_code"),
    pl.col("units").fill_null(1),
    pl.coalesce("physician", "biller_id"),
    WITHOUT_PAPERWORK,
    # A facility's line is paid for all that its encounter packaged, so another amount is another encounter.
    pl.when(~IS_PROFESSIONAL).then("paid"),
]
_BILLED = ["provider_id", "setting", "code"]
_HABIT = ["setting", "code", "is_across_claims"]
#: A biller has a habit of repeating a code if it does so at least twice, and on this share of its lines.
_HABITUAL = 0.05
_FEWEST_LINES, _FEWEST_BILLERS = 5, 3
#: A line with dollars of its own. A stay is paid as a whole.
_IS_PRICED = pl.col("paid").is_not_null() & ~IS_INPATIENT
_BOTH_SIDES = "50"
#: How many lines of a service a day explains. What goes with a procedure bears no modifier of its own, yet
#: comes with each site, and a drug or supply also comes with each repeat. A visit covers them all.
_OCCASIONS = (
    pl.when(has_modifier(f"{ANATOMIC}|{_BOTH_SIDES}") | pl.col("code").str.starts_with("99"))
    .then(1)
    .when(pl.col("code").str.contains("^[ACJQ]"))
    .then(pl.col("sites") + pl.col("repeats"))
    .otherwise("sites")
    .fill_null(1)
)
_ID, _PAID = pl.col("claim_id"), pl.col("paid")


@dataclass(frozen=True)
class DuplicateClaim(Rule):
    """Paid lines that repeat a service and, where lines cannot show that, claims that repeat a claim."""

    kind = "duplicate_claim"
    title = "Duplicate claims"
    is_fact = True
    allegation = "What appears to be the same care for the same patient was paid for more than once."
    standard = "A service is paid once. A true repeat must be documented, and marked as one on the claim."
    innocent = "A corrected claim whose reversal is not in the extract, or a service really given twice."
    proof = ("code", "modifiers", "units", "physician", "attending_physician", "diagnoses", "procedures")

    #: A near copy is at most this many days later, and differs in its amount by at most this share.
    near_days: int = 3
    near_amount: float = 0.1
    #: A code that this share of its billers habitually repeat is one that takes a line for each item.
    routine_share: float = 1 / 3

    def tests(self) -> Iterator[Test]:
        yield Test(self._search_lines, ["claim_lines.code"])
        yield Test(self._search_exact)
        yield Test(self._search_near, ["diagnoses or procedures or claim_lines.code"])

    def _search_lines(self, scope: Scope) -> Search:
        lines, repeats = yield Scan([Summed(_count_lines, ("lines",)), _count_repeats], by="patient_id")
        routine = scope.norms.get(
            "findings_repeated_codes", None, lambda: self._routine(_habits(lines, repeats))
        )
        pick = partial(_duplicate_lines, routine)
        phrase = "paid twice for one patient, day and clinician" + caveat(scope.dataset)
        return (yield from count_against_peers(scope, "duplicate_lines", pick, phrase, is_decisive=True))

    def _routine(self, habits: pl.DataFrame) -> pl.DataFrame:
        """The codes that peers bill on several lines of a claim, or on several claims, as a rule."""
        habitual = pl.col("habitual")
        is_routine = (habitual >= _FEWEST_BILLERS) & (habitual >= self.routine_share * pl.col("billers"))
        return habits.filter(is_routine).sort(_HABIT)

    def _search_exact(self, scope: Scope) -> Search:
        pick, phrase = partial(_cited, self.exact_copies), "exactly repeating another"
        return count_against_peers(scope, "exact_duplicates", pick, phrase, is_decisive=True)

    def _search_near(self, scope: Scope) -> Search:
        phrase = f"repeating another's codes and about its amount within {self.near_days} days"
        return count_against_peers(scope, "near_duplicates", partial(_cited, self.near_copies), phrase)

    def exact_copies(self, batch: Batch) -> pl.DataFrame:
        """Claims with another's patient, dates, amount, physician and codes, and with no priced lines."""
        left_to_lines = batch.lines.filter(has_modifier(DISTINCT) & ~IS_INPATIENT)
        return (
            batch.same_day.join(left_to_lines.select(CLAIM), on=CLAIM, how="anti", maintain_order="left")
            .with_columns(original=_ID.first().over(_EXACT))
            .filter(pl.col("original") != _ID)
        )

    def near_copies(self, batch: Batch) -> pl.DataFrame:
        """Stays, and claims without coded lines, that have another's codes and nearly its amount and day.

        Dialysis, therapy and hospital rounds repeat a claim for days on end, so a later day counts only
        where the patient has just the two.
        """
        alike = ["provider_id", "patient_id", "setting", "coding"]
        start = pl.col("start_date")
        days = (start - start.shift()).dt.total_days()
        is_near = (
            (pl.col("series") == pl.col("series").shift())
            & ((_PAID - _PAID.shift()).abs() <= self.near_amount * _PAID)
            & ((days == 0) | ((days <= self.near_days) & (pl.len().over("series") == 2)))
        )
        return (
            batch.paid_claims.filter(pl.col("line_count").is_null() | IS_INPATIENT)
            .select(*alike, "claim_id", "start_date", "paid", series=pl.struct(alike).hash())
            .drop_nulls("coding")
            .filter(pl.col("series").is_duplicated())
            .join(self.exact_copies(batch), on=CLAIM, how="anti")
            .sort("series", "start_date", "claim_id")
            .with_columns(original=_ID.shift())
            .filter(is_near)
        )


def _cited(copies: Callable[[Batch], pl.DataFrame], batch: Batch) -> pl.DataFrame:
    claims, original = copies(batch), pl.col("original")
    originals = claims.select("provider_id", claim_id=original).unique()
    example, note = pl.format("{} repeats {}", _ID, original), pl.format("repeats {}", original)
    return pl.concat(
        [
            hits(batch.lines_of(claims), example, note=note, together=original),
            context(batch.lines_of(originals), "the original", _ID),
        ]
    )


def _alike(batch: Batch) -> pl.DataFrame:
    """The paid lines that share a `service` with another, earliest first, each saying how it repeats one.

    `is_across_claims` is null for a line that is no repeat.
    """
    lines = batch.lines.filter(is_repeated(batch.lines.select(hashed("day_key", "code")).to_series()))
    lines = lines.filter(_IS_PRICED, _PAID > 0, ~has_modifier(DISTINCT))
    of_those_days = batch.lines.filter(pl.col("day_key").is_in(lines["day_key"].implode()))
    is_surplus = pl.int_range(pl.len()).over("service") >= _OCCASIONS
    on_claim = pl.int_range(pl.len()).over("service", "claim_id")
    on_other_claim = pl.int_range(pl.len()).over("service", "on_claim") > 0
    # Undated lines of one claim over several days may be the days of a course.
    on_same_claim = (pl.col("on_claim") > 0) & (pl.col("days") == 1)
    return (
        lines.with_columns(service=pl.struct(_SERVICE).hash())
        .filter(pl.col("service").is_duplicated())
        .join(_marked_days(of_those_days), on=PATIENT_DAY, how="left")
        .sort("paid_date", "claim_id", "line_number", nulls_last=True)
        .with_columns(on_claim=on_claim)
        .with_columns(
            is_across_claims=pl.when((on_other_claim | on_same_claim) & is_surplus).then(on_other_claim)
        )
    )


def _marked_days(lines: pl.DataFrame) -> pl.DataFrame:
    """What modifiers say of a patient's day: the `sites` treated, and the most `repeats` of a code."""
    site = pl.col("modifier_text").str.extract(rf"\b({ANATOMIC})\b")
    return (
        lines.filter(has_modifier(f"{ANATOMIC}|{DISTINCT}|{_BOTH_SIDES}"))
        .with_columns(repeats=has_modifier(DISTINCT).sum().over(*PATIENT_DAY, "code"))
        .group_by(PATIENT_DAY)
        .agg(
            pl.max("repeats"),
            sites=pl.max_horizontal(site.drop_nulls().n_unique(), 1 + has_modifier(_BOTH_SIDES).any()),
        )
    )


def _count_lines(batch: Batch) -> pl.DataFrame:
    return batch.lines.lazy().filter(_IS_PRICED, _PAID > 0).group_by(_BILLED).len("lines").collect()


def _count_repeats(batch: Batch) -> pl.DataFrame:
    return _alike(batch).group_by(*_BILLED, "is_across_claims").len("repeats")


def _habits(lines: pl.DataFrame, repeats: pl.DataFrame) -> pl.DataFrame:
    """For each code and way of repeating it, its number of `billers` and how many of them are `habitual`."""
    is_habitual = pl.col("repeats") >= (_HABITUAL * pl.col("lines")).clip(lower_bound=2)
    return (
        lines.group_by(_BILLED)
        .sum()
        .filter(pl.col("lines") >= _FEWEST_LINES)
        .join(pl.DataFrame({"is_across_claims": [False, True]}), how="cross")
        .join(repeats.group_by("provider_id", *_HABIT).sum(), on=["provider_id", *_HABIT], how="left")
        .group_by(_HABIT)
        .agg(billers=pl.len(), habitual=is_habitual.sum())
    )


def _duplicate_lines(routine: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    place = pl.format("{} line {}", _ID, "line_number")
    lines = _alike(batch).with_columns(place=place, original=place.first().over("service"))
    repeats = lines.drop_nulls("is_across_claims").join(routine, on=_HABIT, how="anti")
    original = pl.col("original")
    originals = lines.filter(pl.col("place") == original).join(repeats, on="service", how="semi")
    example = pl.format("{} on {}, {} repeats {}", "code", "service_date", "place", original)
    return pl.concat(
        [
            hits(repeats, example, note=pl.format("repeats {}", original), together=original),
            context(originals, "the original", original),
        ]
    )
