"""Days on which one clinician is billed for more patients, or more hours, than a day holds."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import polars as pl

from claimsift.findings.batch import CLAIM, IS_INPATIENT, Batch
from claimsift.findings.clinician_hours import ClinicianHours
from claimsift.findings.rule import Rule, Scan, Scope, Search, Test
from claimsift.findings.statistics.claim_counts import peers_sentence
from claimsift.findings.statistics.counts import count_strengths
from claimsift.findings.statistics.peer_groups import (
    EVERYONE,
    FEWEST_PEERS,
    count_claims,
    peer_groups,
    with_norm,
)
from claimsift.findings.table import NO_RESULTS, Row, cite, counted, with_details

_DAY = ["provider_id", "clinician", "day"]


@dataclass(frozen=True)
class ImpossibleDay(Rule):
    """Days beyond a number of hours or, in claims with no codes to time, beyond a number of patients."""

    kind = "impossible_day"
    title = "Impossible day"
    is_fact = True
    innocent = (
        "Staff bill under one clinician's number, a vaccination clinic, or many days entered under one date."
    )
    proof = ("code", "modifiers", "units", "physician", "attending_physician", "setting")

    #: Hours are the fewest that the codes allow, so sixteen hour-long sessions just pass this.
    most_hours: float = 14
    #: The limit for care at home, which is worked in shifts, and for visits, whose times were only typical.
    most_shift_hours: float = 16
    most_patients: int = 40
    #: Pathologists and radiologists read for hundreds a day, so the limit rises with peers' busiest days.
    times_busy_peers: float = 2

    def tests(self) -> Iterator[Test]:
        yield Test(ClinicianHours(self.most_hours, self.most_shift_hours).search, ["claim_lines.code"])
        yield Test(self._search_patients, ["attending_physician or claim_lines.physician"])

    def _search_patients(self, scope: Scope) -> Search:
        (counts,) = yield Scan([count_claims], by="patient_id")
        if counts.filter(~pl.col("has_lines"), ~IS_INPATIENT).is_empty():
            return NO_RESULTS
        (days,) = yield Scan([self._long_days])
        if days.is_empty():
            return NO_RESULTS
        sizes = days.drop_nulls("size").select("provider_id", "size", "busiest")
        sizes = sizes.join(peer_groups(counts), on="provider_id")
        limits = with_norm(sizes, scope.norms.get("findings_day_limits", None, partial(self._limits, sizes)))
        load = pl.col("load")
        claims = (
            days.drop_nulls("claim_id")
            .join(limits.select("provider_id", "limit"), on="provider_id")
            .with_columns(load=pl.col("patients") / pl.col("limit"))
            .filter(load > 1)
        )
        # The limit is two full working days, and a day counts as the number that it would take.
        worst = (
            claims.unique(_DAY)
            .sort("load", *_DAY)
            .group_by("provider_id")
            .agg(
                pl.col("clinician", "day", "patients").last(),
                days=pl.len(),
                count=(2 * load).floor().sum(),
            )
        )
        tallies = sizes.join(worst, on="provider_id", how="left").with_columns(pl.col("count").fill_null(0))
        rows = count_strengths(tallies, scope.norms, "findings_impossible_day").filter(pl.col("count") > 0)
        note = pl.format("a day of {} patients", "patients")
        shown = claims.sort(_DAY).unique(CLAIM, keep="first")
        shown = shown.with_columns(service_date="day", physician="clinician")
        return with_details(rows, self._describe, cite(shown, pl.col("paid"), note))

    def _long_days(self, batch: Batch) -> pl.DataFrame:
        """A row for each provider's days worked and busiest day, then the claims of days over the limit."""
        work = _uncoded_work(batch)
        patients = pl.col("patients")
        days = work.group_by(_DAY).agg(patients=pl.col("patient_id").n_unique())
        long = days.filter(patients > self.most_patients)
        sizes = days.group_by("provider_id").agg(size=pl.len(), busiest=patients.max())
        return pl.concat([sizes, work.join(long, on=_DAY).unique()], how="diagonal")

    def _limits(self, sizes: pl.DataFrame) -> pl.DataFrame:
        """The most patients that a day may hold in each peer group."""
        busy = pl.when(pl.len() >= FEWEST_PEERS).then(pl.col("busiest").quantile(0.9, "lower"))
        limit = pl.max_horizontal(self.times_busy_peers * busy, self.most_patients).cast(float)
        large = sizes.filter(pl.len().over("group") >= FEWEST_PEERS).group_by("group").agg(limit=limit)
        return pl.concat([large, sizes.select(group=pl.lit(EVERYONE), limit=limit)]).sort("group")

    def _describe(self, row: Row) -> str:
        peers = peers_sentence(row["expected"] * row["days"] / row["count"], "day")
        return (
            f"{counted(row['days'], 'day')} beyond what one clinician can do: "
            f"{row['clinician']} has {counted(row['patients'], 'patient')} on {row['day']}. {peers}"
        )


def _uncoded_work(batch: Batch) -> pl.DataFrame:
    """The claims without coded lines, by clinician and day. A claim over several days dates nothing."""
    lines = (
        batch.scan("claim_lines").filter(pl.col("code").is_null()).select(*CLAIM, "physician", "service_date")
    )
    start = pl.col("start_date")
    alone = pl.when(pl.col("setting") == "professional").then("provider_id")
    return (
        batch.claims.filter(~IS_INPATIENT, pl.col("line_count").is_null())
        .join(lines.collect(), on=CLAIM, how="left")
        .select(
            *CLAIM,
            *("biller_id", "patient_id", "paid", "source_file", "source_line"),
            clinician=pl.coalesce("physician", "attending_physician", alone),
            day=pl.coalesce("service_date", pl.when(start == pl.col("end_date")).then(start)),
        )
        .drop_nulls(["clinician", "day"])
    )
