"""More hours of timed services in a year than one person can work."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import polars as pl

from claimsift.core.programs import PROGRAMS, Program
from claimsift.findings.batch import Batch
from claimsift.findings.rule import Rule, Scan, Scope, Search, Test
from claimsift.findings.statistics.peer_groups import FEWEST_PEERS
from claimsift.findings.table import LISTED, Row, whole_program, with_details

_WORKING_DAYS = 250
_STRENGTH_A_DOUBLING = 3

# Psychotherapy, testing, one-to-one therapy, visits and counselling: codes whose time is a clinician's own.
_PERSONAL = r"^(908[0-4]|961[0-6]|97[1-8]|99[2-4]|G0[1-4])"
_SOMEONE_ELSES_TIME = (
    r"technician|\btech\b|staff|group|\bgrp\b|calendar month|per month|30 days|monitor|computer|oxygen"
    r"|2 or more|two or more|or less|presence of"
)
# The first number of "30-74 minutes" or "15 to 30 minutes", and of "more than 3 minutes up to 10 minutes".
_MINUTES = r"(\d+)(?:\s*(?:-|to)\s*\d+)?[\s-]*min(?:ute)?s?\b"
_ONE_HOUR = r"\b(?:first|per|each|additional|addl|1|one) (?:hour|hr)\b"


@dataclass(frozen=True)
class ImplausibleHours(Rule):
    """Individuals beyond both a person's limit and their specialty's custom."""

    kind = "implausible_hours"
    title = "Implausible hours"
    is_fact = False
    allegation = "The timed services of one year add up to more hours than one person could plausibly work."
    standard = (
        "A timed code requires the time that it states, spent by someone who may bill under this number."
    )
    innocent = (
        "Assistants bill under the supervisor's NPI, or visits are coded by complexity and not by time."
    )
    proof = ("code", "description", "services")

    #: Twelve hours on every working day, for Medicare's fee-for-service patients alone.
    most_hours: float = 3000
    #: Where a tenth of a specialty bills half of that, assistants are its custom, and the limit rises.
    times_busy_peers: float = 2

    def tests(self) -> Iterator[Test]:
        for program in PROGRAMS.values():
            if program.is_own_services:
                yield Test(partial(self._search, program), ["code", "services", "description"], program.lines)

    def _search(self, program: Program, scope: Scope) -> Search:
        (rows,) = yield Scan([partial(self._tally, program)])
        hours, bar = pl.col("hours"), pl.col("bar")

        def fit() -> pl.DataFrame:
            peers = rows.group_by("group").agg(usual=hours.median(), busy=hours.quantile(0.9), peers=pl.len())
            return peers.filter(pl.col("peers") >= FEWEST_PEERS).sort("group")

        listed = (
            rows.join(scope.norms.get("findings_hours", scope.period, fit), on="group", how="left")
            .with_columns(bar=pl.max_horizontal(self.most_hours, self.times_busy_peers * pl.col("busy")))
            .filter(hours > bar)
            .with_columns(
                strength=LISTED + _STRENGTH_A_DOUBLING * (hours / bar).log(2),
            )
        )
        return with_details(
            listed, _describe, whole_program(listed, program.name, pl.col("paid") * (1 - bar / hours))
        )

    def _tally(self, program: Program, batch: Batch) -> pl.DataFrame:
        """Each individual's timed hours, and the code that takes most of them."""
        code, hours = pl.col("code"), pl.col("hours")
        personal = (
            batch.scan(program.lines)
            .filter(code.str.contains(_PERSONAL) & ~pl.col("is_organization").fill_null(False))
            .select("provider_id", "specialty", "code", "description", "services", "paid")
            .collect()
        )
        timed = (
            personal.select("code", "description")
            .unique()
            .with_columns(minutes=minutes(code, pl.col("description")))
            .drop_nulls("minutes")
        )
        rows = personal.join(timed, on=["code", "description"]).with_columns(
            hours=pl.col("services") * pl.col("minutes") / 60
        )
        totals = rows.group_by("provider_id").agg(
            pl.col("hours", "paid").sum(), group=pl.col("specialty").min()
        )
        main = (
            rows.join(totals.filter(hours > self.most_hours), on="provider_id", how="semi")
            .group_by("provider_id", "code")
            .agg(pl.col("hours", "services").sum(), pl.col("minutes").min())
            .sort("hours", "code")
            .unique("provider_id", keep="last")
            .drop("hours")
        )
        return totals.join(main, on="provider_id", how="left")


def minutes(code: pl.Expr, description: pl.Expr) -> pl.Expr:
    """The least of a clinician's own minutes that a code's description states, or null."""
    words = description.str.to_lowercase()
    is_ceiling = words.str.contains(r"^\D*up to \d+")
    stated = pl.coalesce(
        words.str.extract(_MINUTES).cast(pl.Float64), pl.when(words.str.contains(_ONE_HOUR)).then(60.0)
    )
    is_own = code.str.contains(_PERSONAL) & (code != "99211") & ~words.str.contains(_SOMEONE_ELSES_TIME)
    return pl.when(is_own & ~is_ceiling).then(stated)


def _describe(row: Row) -> str:
    peers = (
        f"; the median of {row['peers']:,} peers in {row['group']} is {row['usual']:,.0f}"
        if row["peers"]
        else ""
    )
    return (
        f"{row['hours']:,.0f} hours of timed services, "
        f"{row['hours'] / _WORKING_DAYS:.0f} each working day, led by {row['code']} "
        f"({row['services']:,.0f} at {row['minutes']:.0f} minutes){peers}."
    )
