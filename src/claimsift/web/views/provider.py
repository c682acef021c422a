"""All that a run knows of one provider, for its page, its brief and the API."""

from functools import cached_property
from heapq import nlargest
from typing import Any

import polars as pl

from claimsift.features.catalog import MEASURES
from claimsift.features.measure import Measure, Topic
from claimsift.features.peers.groups import FEWEST_IN_A_GROUP
from claimsift.findings import RULES
from claimsift.jobs.snapshots import listings_of
from claimsift.leads.reasons.records import MeasureReason, Reason
from claimsift.report.blocks import Panel
from claimsift.web.state import libraries
from claimsift.web.state.cache import is_cached
from claimsift.web.state.directory import rows_where
from claimsift.web.state.run import Run
from claimsift.web.views import figures, lines, shared_patients
from claimsift.web.views.codes import claim_codes, public_codes, usual_codes
from claimsift.web.views.roles import Tally, mentions, tallies
lazy from claimsift.leads.lead_list import scoring_note
lazy from claimsift.leads.reasons.drivers import Driver, strongest_reasons

#: Less than this leaves the odds as they were, to two digits.
_SMALLEST_EFFECT = 0.005
#: A study's model may have hundreds of inputs.
_MOST_DRIVERS = 20

INNOCENT = {
    Topic.INTENSITY: "Patients who need courses of treatment, or a practice that sees few people often.",
    Topic.PRICE: "Higher contracted or local rates, or costly drugs and devices billed with the service.",
    Topic.EXTREMES: "A few very sick patients, whose records would bear the claims out.",
    Topic.CODES: "A subspecialty that differs from the peer group, or an out-of-date enrolment.",
    Topic.DRUGS: "A pain, cancer or hospice practice, or drugs that have no generic.",
    Topic.NETWORK: "A group practice, a shared building or an ordinary referral relationship.",
    Topic.CHANGE: "A new or merged practice, a return from leave, or a change of billing number.",
    Topic.PLACE: "A regional centre or rural practice with a wide catchment, or a building that many share.",
}


class ProviderView:
    """One provider in one period, by default its last. `scored` is None if it has no score there."""

    def __init__(self, run: Run, provider_id: str, period: int | None = None) -> None:
        self.run, self.provider_id = run, provider_id
        self._is_own = pl.col("provider_id") == provider_id
        self.years = run.scores.filter(self._is_own).sort("period").to_dicts()
        chosen = [year for year in self.years if period in (None, year["period"])]
        self.scored = chosen[-1] if chosen else None
        self.period: int | None = self.scored["period"] if self.scored else None

    @cached_property
    def _row(self) -> pl.DataFrame:
        return self.run.providers.scan(self.period).filter(self._is_own).collect()

    @cached_property
    def who(self) -> dict[str, Any]:
        """Its name, specialty, place, peer group and role. Without a score, it has only a role."""
        row = self._row.row(0, named=True) if self.scored else {}
        who = {name: row.get(name) for name in ("name", "specialty", "state", "city", "peer_group", "role")}
        if not self.scored:
            who["role"] = self.run.anyone.filter(self._is_own)["role"].first()
        return who

    @cached_property
    def roles(self) -> list[dict[str, Any]]:
        """Each `role` that it has, with its `lines`, `patients` and `paid`. Its main one is first."""
        own = rows_where(self.run.directory.roles, id=self.provider_id).to_dicts()
        return sorted(own, key=lambda row: row["role"] != (self.who["role"] or "biller"))

    @property
    def uncounted(self) -> set[str]:
        """The sections that are still being counted in the background, which its page does not wait for."""
        if not self.run.is_warming_up or self.run.directory_builder.is_nearly_done:
            return set()
        passes = {"codes": usual_codes, "sharing": shared_patients.patient_graph}
        return {"roles", *(name for name, count in passes.items() if not is_cached(count, self.run))}

    @property
    def is_known(self) -> bool:
        """Whether it has a score in this period or, having none in any, a role."""
        return bool(self.scored or (not self.years and self.roles))

    @property
    def is_measured(self) -> bool:
        """Whether it has claims or totals of its own. The others are scored only for their findings."""
        return bool(self.scored) and self.who["role"] not in ("referrer", "prescriber", "pharmacy")

    @property
    def has_peers(self) -> bool:
        """Whether it is compared with anyone. In the results of earlier releases, everyone was."""
        return self.who["peer_group"] is not None or self.run.evidence is None

    @property
    def peers(self) -> int:
        """The size of its peer group."""
        is_own = pl.col("period").eq_missing(self.period) & (pl.col("peer_group") == self.who["peer_group"])
        return int(self.run.usual_paid.filter(is_own)["peers"].sum())

    @property
    def tallies(self) -> list[Tally]:
        """Whom it works with, and its top codes or drugs, in each role."""
        own = [row["role"] for row in self.roles]
        return tallies(self.run, self.provider_id, own, has_codes=self.is_measured)

    @property
    def mentions(self) -> Tally:
        """The findings on others whose evidence names it."""
        return mentions(self.run, self.provider_id)

    @cached_property
    def lead(self) -> dict[str, Any] | None:
        """Its row among the leads."""
        return next(self.run.leads.filter(self._is_own).iter_rows(named=True), None)

    @cached_property
    def _drivers(self) -> list[Driver]:
        return self.run.drivers(self._row)[0] if self.scored else []

    @property
    def drivers(self) -> list[Driver]:
        """What moved its score, from the most raising to the most lowering."""
        strongest = nlargest(_MOST_DRIVERS, self._drivers, lambda driver: abs(driver.effect))
        return [each for each in self._drivers if each in strongest and abs(each.effect) >= _SMALLEST_EFFECT]

    @cached_property
    def reasons(self) -> list[Reason]:
        """The reasons that the list of leads gives, or would give."""
        return strongest_reasons(self._drivers)

    @cached_property
    def comparisons(self) -> list[tuple[Driver, Measure, figures.Spread]]:
        """Each measure that is a ground, then each that raised the score, with the peers' distribution."""
        grounds = [each for each in self._drivers if not each.is_context]
        context = [each for each in self.drivers if each.is_context and each.effect > 0]
        return [
            (each, measure := MEASURES[each.reason.measure], figures.spread(measure, each.comparison))
            for each in (*grounds, *context)
            if isinstance(each.reason, MeasureReason) and each.comparison and self.has_peers
        ]

    @cached_property
    def findings(self) -> pl.DataFrame:
        """Its findings of every period."""
        return self.run.findings.filter(self._is_own)

    @property
    def innocent(self) -> dict[str, str]:
        """What to rule out, by the title of each finding that stands out and of each reason."""
        rules = [self.run.rules[kind] for kind in self.findings.filter(pl.col("strength") > 0)["kind"]]
        found = {rule.title: rule.innocent for rule in rules}
        for driver, measure, _ in self.comparisons[:3]:
            if not driver.is_context:
                found[driver.title] = INNOCENT[measure.topic]
        return found

    @property
    def exposure_source(self) -> str:
        """What its exposure consists of: its findings' dollars, or those above the norm if they are more."""
        exposure = (self.scored or {}).get("exposure")
        own = self.findings.filter(pl.col("period").eq_missing(self.period), pl.col("strength") > 0)
        largest, total = max(own["amount"], default=0), sum(own["amount"])
        # Findings can share dollars, so theirs lie between the largest and the total.
        if (self.run.has_billing and not self.has_peers) or (exposure and exposure < largest + 1):
            return "in its findings"
        if not total or (exposure and exposure > total + 1):
            return "above the peer norm"
        return "above the peer norm, or in findings"

    @property
    def providers(self) -> int:
        """How many providers the latest period has."""
        return int(self.run.metrics["providers"])

    @property
    def trend(self) -> list[dict[str, Any]]:
        """Each year's row of scores, with the median payment of the provider's present peer group."""
        usual = self.run.usual_paid.filter(
            pl.col("peer_group").eq_missing(self.who["peer_group"]), pl.col("peers") >= FEWEST_IN_A_GROUP
        )
        medians = dict(usual.select("period", "median").rows()) if self.has_peers else {}
        return [year | {"median": medians.get(year["period"])} for year in self.years]

    @cached_property
    def listings(self) -> list[str]:
        """What the exclusion lists and label files say of it."""
        return listings_of(self.run.results, self.provider_id)

    @property
    def note(self) -> str | None:
        """Why the model itself did not give its score, as leads.csv says it."""
        if not self.scored:
            return None
        if self.scored["unfamiliar"] and not self.has_peers:
            return "Most of its billing is of a kind that the model was not trained on."
        libraries.load()
        row = self._row.with_columns(unfamiliar=self.scored["unfamiliar"])
        note: str | None = row.select(scoring_note(row)).item()
        return note

    @cached_property
    def rows_lost(self) -> str | None:
        """Why the billing rows cannot be shown, if so."""
        return self.run.rows_lost

    @cached_property
    def claims(self) -> pl.DataFrame:
        """Its claims in order of date. Public files have none."""
        return self.run.dataset.rows_of("claims", self.provider_id).sort("start_date", "claim_id")

    @property
    def busiest_patients(self) -> list[dict[str, Any]]:
        """The five patients with the most `claims`, and what was `paid` for each."""
        patients = self.claims.drop_nulls("patient_id").group_by("patient_id")
        sums = patients.agg(
            pl.when(pl.count("paid") > 0).then(pl.sum("paid")).alias("paid"), claims=pl.len()
        ).filter(pl.col("claims") > 1)
        return sums.sort("claims", "paid", "patient_id", descending=True, nulls_last=True).head(5).to_dicts()

    def lines_behind(self, kind: str) -> lines.LineList:
        """The evidence of its finding of this kind."""
        return lines.behind(self.run, self.provider_id, kind)

    def role_in(self, kind: str) -> str:
        """The role that its finding of this kind concerns, unless that is the role that it is scored in."""
        role = self.findings.filter(kind=kind)["role"].first()
        return "" if role in (None, self.who["role"]) else str(role)

    def lines_as(self, role: str = "") -> lines.LineList:
        """Its lines or fills in a role, by default its main one."""
        return lines.billed(
            self.run, self.provider_id, role or ("" if self.is_measured else self.who["role"] or "")
        )

    def source_columns(self, kind: str, period: int) -> list[str]:
        """The publisher's headers of the columns that prove a finding in the public files."""
        dataset = self.run.dataset
        tables = [table for each in dataset.programs(period) for table in (each.totals, each.lines)]
        # Only a built-in rule has tests of the public files.
        tested = [test.table for test in RULES[kind].tests() if test.table in tables] or tables
        proof = self.run.rules[kind].proof
        headers = (dataset.source_name(str(table), name, period) for table in tested for name in proof)
        return list(dict.fromkeys(filter(None, headers)))

    @property
    def months(self) -> list[tuple[Any, float]]:
        """Its payments by month, up to the end of its period. Most public files have no months."""
        if self.period is None:
            return figures.months(self.claims)
        dataset = self.run.dataset
        tables = [each.lines for each in dataset.programs() if each.is_monthly]
        rows = [dataset.rows_of(table, self.provider_id, ["month", "paid"]) for table in tables]
        if not rows:
            return []
        billed = pl.concat(rows).filter(pl.col("month").dt.year() <= self.period)
        return figures.months(billed.rename({"month": "start_date"}))

    @property
    def codes(self) -> list[Panel]:
        """Its top codes against its peers'."""
        if self.period is None:
            return list(
                claim_codes(
                    self.run, self.provider_id, self.who["peer_group"], self.claims, has_peers=self.has_peers
                )
            )
        return list(public_codes(self.run, self.provider_id, self.period, has_peers=self.has_peers))

    @property
    def partners(self) -> list[dict[str, Any]]:
        """Who shares its patients."""
        return shared_patients.partners(self.run, self.provider_id, self.claims)

    def sources(self, period: int) -> list[str]:
        """The names of one year's public files. In its own period, only of the programs that it billed."""
        files = [file for file in self.run.dataset.files if file.year == period and file.providers]
        if period == self.period:
            volumes = self._row.select(pl.col("^.*_volume$"))
            billed = tuple(each.name.removesuffix("volume") for each in volumes if each.count())
            files = [file for file in files if file.kind.startswith(billed)]
        return [file.name for file in files]
