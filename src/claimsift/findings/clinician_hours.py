"""Add up each clinician's timed work by day, across all billers, and find the days that cannot hold it."""

from dataclasses import dataclass
from functools import partial

import polars as pl

from claimsift.findings.batch import IS_ACCEPTED, Batch, has_modifier, hashed
from claimsift.findings.coding.modifiers import BY_OTHERS, IN_A_GROUP
from claimsift.findings.coding.payment import IS_DATED, IS_PROFESSIONAL
from claimsift.findings.coding.timed_codes import TIMED_CODES, least_minutes
from claimsift.findings.rule import Scan, Scope, Search
from claimsift.findings.statistics.claim_counts import main_codes
from claimsift.findings.statistics.counts import STRONGEST_SLIP, count_strengths
from claimsift.findings.table import NEARLY_STRONG, NO_RESULTS, Row, cite, counted, with_details

_DAY = ["clinician", "service_date"]
_WHO = ["provider_id", "clinician"]
_WORK = ["provider_id", "biller_id", *_DAY]
_PEERS = ["code", "is_biller"]
_HOURS, _CLINICIAN = pl.col("hours"), pl.col("clinician")
_OWN_NUMBER = pl.coalesce("provider_npi", "biller_id")
_NAMED = pl.col("physician")
#: With no clinician named, the work is the biller's own.
_IS_OWN_WORK = _NAMED.is_null() | (_OWN_NUMBER == _NAMED) | (pl.col("biller_id") == _NAMED)
_WHOLE_DAY = 24
#: An id that works for more billers than this on one day is a placeholder.
_MOST_BILLERS = 20
#: Where this many billers of a code, and this share of them, often pass the limit, it is the payer's custom
#: to bill a team's time under one number, or to count its units otherwise.
_FEWEST_BILLERS, _CUSTOMARY, _OFTEN = 3, 1 / 3, 3
_FEWEST_TO_QUOTE = 5


@dataclass(frozen=True)
class ClinicianHours:
    """The test of hours in `ImpossibleDay`, with that rule's limits."""

    most_hours: float
    most_shift_hours: float

    def search(self, scope: Scope) -> Search:
        """Give each biller the impossible days that it was paid a part of."""
        work, staffing = yield Scan([self._by_day, _staffing], by="patient_id")
        work = _merged(work).join(_organisations(scope, staffing), on="clinician", how="anti")
        days = (
            work.group_by(_DAY)
            .agg(pl.sum("hours", "load", "patients"), billers=pl.col("biller_id").n_unique())
            .filter(pl.col("billers").max().over("clinician") <= _MOST_BILLERS)
            # Rounding keeps a day that is exactly at the limit inside it, in whatever order it was added up.
            .with_columns(_HOURS.round(6), is_over=pl.col("load").round(6) > 1)
        )
        clinicians = _clinicians(work, days)
        usual = scope.norms.get("findings_clinician_hours", None, partial(_fit, clinicians))
        clinicians = clinicians.join(usual, on=_PEERS, how="left").filter(
            ~pl.col("is_custom").fill_null(False)
        )
        days = days.join(clinicians, on="clinician", how="semi")
        own = work.group_by("provider_id", *_DAY).agg(own_hours=_HOURS.sum()).join(days, on=_DAY)
        over = own.filter("is_over")
        # A day of more than 24 hours counts twice.
        found = (
            over.sort("hours", "service_date")
            .group_by(_WHO)
            .agg(
                pl.col("service_date", "hours", "own_hours", "patients", "billers").last(),
                days=pl.len(),
                count=pl.len() + (_HOURS > _WHOLE_DAY).sum(),
            )
        )
        tallies = own.group_by(_WHO).len("size").join(found, on=_WHO, how="left")
        tallies = tallies.with_columns(pl.col("count").fill_null(0), group=pl.lit("clinicians"))
        rows = count_strengths(tallies, scope.norms, "findings_impossible_hours", decisive=True)
        del work, days, own  # They are large, and the other rules have passes still to make.
        if over.is_empty():
            return NO_RESULTS
        providers = over["provider_id"].unique().to_list()
        (lines,) = yield Scan(
            [partial(_lines_of_days, over.select(_DAY).unique())], by="patient_id", providers=providers
        )
        evidence = _evidence(lines, over)
        who = pl.concat_str(_WHO, separator="/")
        rows = (
            rows.filter(pl.col("count") > 0)
            .join(clinicians.select("clinician", "biller_id", *_PEERS, "peers", "usual"), on="clinician")
            .with_columns(who=who, may_be_staff=_may_be_staff(scope))
            .with_columns(pl.min_horizontal("strength", pl.when("may_be_staff").then(NEARLY_STRONG)))
            .join(main_codes(evidence.with_columns(provider_id=who)), left_on="who", right_on="provider_id")
        )
        columns = scope.dataset.columns("claims") | scope.dataset.columns("claim_lines")
        if is_nameless := not columns & {"physician", "attending_physician"}:
            # Nothing then tells one clinician from a staff.
            rows = rows.with_columns(pl.col("strength").clip(upper_bound=STRONGEST_SLIP))
        return with_details(rows, partial(self._describe, is_nameless), evidence)

    def _by_day(self, batch: Batch) -> pl.DataFrame:
        """Each clinician's `hours` by biller and day, their `load` on the limit, and the main code."""
        minutes, kind = pl.col("minutes"), pl.col("kind")
        hours = minutes / 60
        # A carer who lives in may be paid for one patient's whole day.
        with_patient = hours.sum().over(hashed("day_key", "biller_id", "clinician", "kind"))
        lives_in = (kind == "shift") & with_patient.is_between(self.most_shift_hours, _WHOLE_DAY)
        load = (
            pl.when(lives_in)
            .then(hours / with_patient)
            .when(kind.is_in(["shift", "visit"]))
            .then(hours / self.most_shift_hours)
            .otherwise(hours / self.most_hours)
        )
        lines = _timed_lines(batch).select(
            *_WORK,
            "code",
            hours=hours,
            load=load,
            longest=(minutes * 1000).round().cast(pl.Int64) * len(TIMED_CODES) + pl.col("code_order"),
            is_biller=_IS_OWN_WORK,
            patients=hashed("day_key", "biller_id", "clinician").is_first_distinct(),
        )
        return _merged(lines.collect())

    def _describe(self, is_nameless: bool, row: Row) -> str:
        here = f", {row['own_hours']:.1f} of the hours here" * (row["own_hours"] < row["hours"] - 0.01)
        shared = f" at {row['billers']} billers{here}"
        who = "The biller (the files name no clinicians)" if is_nameless else f"Clinician {row['clinician']}"
        peers = ""
        if (row["peers"] or 0) >= _FEWEST_TO_QUOTE:
            peers = (
                f" The median of {row['peers']:,} clinicians who bill {row['code']} peaks at "
                f"{row['usual']:.1f} hours."
            )
        staff = " The number is the biller's own, and may stand for a staff of aides." * row["may_be_staff"]
        return (
            f"{who} has over {self.most_hours:g} hours of timed work ({row['codes']}) "
            f"on {counted(row['days'], 'day')}. The worst is {row['service_date']}: at least "
            f"{row['hours']:.1f} hours for {counted(row['patients'], 'patient')}"
            f"{shared * (row['billers'] > 1)}.{peers}{staff}"
        )


def _merged(work: pl.DataFrame) -> pl.DataFrame:
    """Add up the rows of each biller, clinician and day. Its main code is that of its `longest` line."""
    return (
        work.sort("longest")
        .group_by(key=hashed(*_WORK))
        .agg(
            pl.col(_WORK).first(),
            pl.last("code", "longest"),
            pl.sum("hours", "load", "patients"),
            pl.all("is_biller"),
        )
    )


def _timed_lines(batch: Batch) -> pl.LazyFrame:
    """The lines that took one `clinician` some `minutes` on one day."""
    return (
        batch.lines.lazy()
        .join(TIMED_CODES.lazy().sort("code").with_row_index("code_order"), on="code")
        .filter(
            IS_PROFESSIONAL & IS_DATED & IS_ACCEPTED,
            pl.col("service_date") < pl.col("timed_before"),
            pl.col("units").fill_null(1) > 0,
            ~has_modifier(f"{BY_OTHERS}|{IN_A_GROUP}"),
        )
        .with_columns(clinician=pl.when(_IS_OWN_WORK).then(_OWN_NUMBER).otherwise(_NAMED))
        .with_columns(minutes=least_minutes(hashed("day_key", "clinician")))
    )


def _staffing(batch: Batch) -> pl.DataFrame:
    """Each `employer` with each other `clinician` whose work it bills."""
    others = batch.lines.lazy().filter(IS_PROFESSIONAL, ~_IS_OWN_WORK)
    return others.select(employer=_OWN_NUMBER, clinician=_NAMED).unique().collect()


def _organisations(scope: Scope, staffing: pl.DataFrame) -> pl.DataFrame:
    """The numbers that stand for a staff: a business in NPPES, or one that bills for others' work.

    One that also works for another biller is a person.
    """
    employers = staffing.select(clinician="employer").join(staffing, on="clinician", how="anti")
    businesses = scope.dataset.scan("registry").filter(
        pl.col("business_name").is_not_null(), pl.col("last_name").is_null()
    )
    return pl.concat([employers, businesses.select(clinician="provider_id").collect()])


def _may_be_staff(scope: Scope) -> pl.Expr:
    """Aides seldom have numbers, so an agency bills their shifts under its own. NPPES can show a person."""
    people = scope.dataset.scan("registry").drop_nulls("last_name").select("provider_id").collect()
    shifts = TIMED_CODES.filter(kind="shift")["code"]
    # Where clinicians are ranked, an employee's number is the provider's too, but not the biller's.
    biller = pl.col("biller_id")
    is_biller = (biller == _CLINICIAN) | (pl.col("is_biller") & (biller == pl.col("provider_id")))
    return (
        is_biller
        & pl.col("code").is_in(shifts.implode())
        & ~_CLINICIAN.is_in(people["provider_id"].implode())
    )


def _clinicians(work: pl.DataFrame, days: pl.DataFrame) -> pl.DataFrame:
    """Each clinician's main code and biller, `longest` day, and number of days `over` the limit."""
    main = (
        work.group_by("clinician", "biller_id", *_PEERS)
        .agg(_HOURS.sum().round(6))
        .sort("hours", "biller_id", *_PEERS)
        .unique("clinician", keep="last")
        .drop("hours")
    )
    return main.join(
        days.group_by("clinician").agg(longest=_HOURS.max(), over=pl.sum("is_over")), on="clinician"
    )


def _fit(clinicians: pl.DataFrame) -> pl.DataFrame:
    """For each code, the `usual` longest day of its clinicians, and whether passing the limit `is_custom`."""
    biller = pl.col("biller_id")
    passing = biller.filter(pl.col("over") >= _OFTEN).n_unique()
    is_custom = (passing >= _FEWEST_BILLERS) & (passing >= _CUSTOMARY * biller.n_unique())
    usual = {"peers": pl.len(), "usual": pl.median("longest")}
    everyone = clinicians.group_by("code").agg(**usual)
    return clinicians.group_by(_PEERS).agg(is_custom=is_custom).join(everyone, on="code").sort(_PEERS)


def _lines_of_days(days: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    lines = _timed_lines(batch).join(days.lazy(), on=_DAY, how="semi").collect()
    return cite(lines, pl.col("paid"), keep=["clinician"])


def _evidence(lines: pl.DataFrame, over: pl.DataFrame) -> pl.DataFrame:
    """Every line of each day for each of its billers: its own in question, and the others' as context."""
    shown = lines.join(over.select(*_DAY, "hours", shown_to="provider_id"), on=_DAY)
    is_own = pl.col("shown_to") == pl.col("provider_id")
    day = pl.format("a day of {} hours", _HOURS.round(1))
    return shown.with_columns(
        provider_id="shown_to",
        amount=pl.when(is_own).then("amount"),
        note=pl.when(is_own).then(day).otherwise(pl.format("{}, at another biller", day)),
        together=pl.format("{} {}", *_DAY),
    )
