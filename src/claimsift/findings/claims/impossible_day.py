"""Days on which one clinician is billed for more patients, or more hours, than a day holds."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import polars as pl

from claimsift.findings.batch import CLAIM, IS_INPATIENT, Batch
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
from claimsift.findings.table import Row, cite, counted, with_details

# Claims carry no descriptions, so these are the minutes of the common timed codes, on the low side.
_CODES_BY_MINUTES = {
    8: "97110 97112 97116 97140 97530 97535",
    10: "99212 99307",
    15: "99202 99213 99231 99308 99347",
    16: "90832 90833",
    25: "99214 99232 99304 99309 99348",
    30: "99203 99221 99291",
    35: "99233 99305 99310",
    38: "90834 90836",
    40: "99215 99349",
    45: "99204 99306",
    50: "99222",
    53: "90837 90838",
    60: "99205 99350",
    70: "99223",
}
_MINUTES = {code: minutes for minutes, codes in _CODES_BY_MINUTES.items() for code in codes.split()}
_DAY = ["provider_id", "clinician", "day"]


@dataclass(frozen=True)
class ImpossibleDay(Rule):
    """Days beyond a fixed number of hours, or beyond a number of patients that rises with peers'."""

    kind = "impossible_day"
    title = "Impossible day"
    is_fact = True
    innocent = (
        "Staff bill under one clinician's number, a vaccination clinic, or many days entered under one date."
    )
    proof = ("attending_physician", "setting")

    most_hours: float = 16
    most_patients: int = 40
    #: Pathologists and radiologists read for hundreds a day, so the limit rises with peers' busiest days.
    times_busy_peers: float = 2

    def tests(self) -> Iterator[Test]:
        yield Test(self._search, ["attending_physician or claim_lines.physician or claim_lines.code"])

    def _search(self, scope: Scope) -> Search:
        (counts,) = yield Scan([count_claims], by="patient_id")
        (days,) = yield Scan([self._long_days])
        sizes = days.drop_nulls("size").select("provider_id", "size", "busiest")
        sizes = sizes.join(peer_groups(counts), on="provider_id")
        limits = with_norm(sizes, scope.norms.get("findings_day_limits", None, partial(self._limits, sizes)))
        load = pl.col("load")
        claims = (
            days.drop_nulls("claim_id")
            .join(limits.select("provider_id", "limit"), on="provider_id")
            .with_columns(
                load=pl.max_horizontal(
                    pl.col("patients") / pl.col("limit"), pl.col("hours") / self.most_hours
                )
            )
            .filter(load > 1)
        )
        # The limit is two full working days, and a day counts as the number that it would take.
        worst = (
            claims.unique(_DAY)
            .sort("load", *_DAY)
            .group_by("provider_id")
            .agg(
                pl.col("clinician", "day", "patients", "hours").last(),
                days=pl.len(),
                count=(2 * load).floor().sum(),
            )
        )
        items = claims.unique(CLAIM)
        tallies = sizes.join(worst, on="provider_id", how="left").with_columns(pl.col("count").fill_null(0))
        rows = count_strengths(tallies, scope.norms, "findings_impossible_day").join(
            items, on="provider_id", how="semi"
        )
        return with_details(rows, self._describe, cite(items, pl.col("paid")))

    def _long_days(self, batch: Batch) -> pl.DataFrame:
        """A row for each provider's days worked and busiest day, then the claims of days over the limits."""
        work = _work(batch).collect()
        patients = pl.col("patients")
        days = work.group_by(_DAY).agg(
            patients=pl.col("patient_id").n_unique(), hours=pl.col("minutes").sum() / 60
        )
        long = days.filter((patients > self.most_patients) | (pl.col("hours") > self.most_hours))
        sizes = days.group_by("provider_id").agg(size=pl.len(), busiest=patients.max())
        claims = work.join(long, on=_DAY).drop("patient_id", "minutes").unique()
        return pl.concat([sizes, claims], how="diagonal")

    def _limits(self, sizes: pl.DataFrame) -> pl.DataFrame:
        """The most patients that a day may hold in each peer group."""
        busy = pl.when(pl.len() >= FEWEST_PEERS).then(pl.col("busiest").quantile(0.9, "lower"))
        limit = pl.max_horizontal(self.times_busy_peers * busy, self.most_patients).cast(float)
        large = sizes.filter(pl.len().over("group") >= FEWEST_PEERS).group_by("group").agg(limit=limit)
        return pl.concat([large, sizes.select(group=pl.lit(EVERYONE), limit=limit)]).sort("group")

    def _describe(self, row: Row) -> str:
        hours = f" and at least {row['hours']:.0f} hours" if row["hours"] > self.most_hours else ""
        peers = peers_sentence(row["expected"] * row["days"] / row["count"], "day")
        return (
            f"{counted(row['days'], 'day')} beyond what one clinician can do: "
            f"{row['clinician']} has {counted(row['patients'], 'patient')}{hours} on {row['day']}. {peers}"
        )


def _work(batch: Batch) -> pl.LazyFrame:
    """One row for each line, or each claim without lines. A claim over several days dates nothing."""
    units = pl.col("units").fill_null(1)
    lines = batch.scan("claim_lines").select(
        *CLAIM,
        "physician",
        "service_date",
        # Units of a visit code are days of care, and only therapy has several in one day.
        minutes=pl.col("code").replace_strict(_MINUTES, default=0, return_dtype=pl.Float64)
        * pl.when(pl.col("code").str.starts_with("97")).then(units).otherwise(units.clip(0, 1)),
    )
    start = pl.col("start_date")
    alone = pl.when(pl.col("setting") == "professional").then("provider_id")
    return (
        batch.scan("claims")
        .filter(~IS_INPATIENT.fill_null(False))
        .join(lines, on=CLAIM, how="left")
        .select(
            *CLAIM,
            *("patient_id", "paid", "minutes"),
            clinician=pl.coalesce("physician", "attending_physician", alone),
            day=pl.coalesce("service_date", pl.when(start == pl.col("end_date")).then(start)),
        )
        .drop_nulls(["clinician", "day"])
    )
