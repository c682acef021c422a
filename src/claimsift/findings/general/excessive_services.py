"""A service given to more patients, more often, or beside another more often than at peers."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import polars as pl

from claimsift.core.programs import MONTHLY, PROGRAMS, Program
from claimsift.findings.batch import PATIENT_DAY, Batch, first_of_each, hashed
from claimsift.findings.coding.levels import FAMILY
from claimsift.findings.coding.payment import IS_LABORATORY_TEST
from claimsift.findings.rule import Rule, Scan, Scope, Search, Summed, Test
from claimsift.findings.statistics.case_averages import (
    PATIENT,
    average_against_peers,
    comparable_claims,
)
from claimsift.findings.statistics.companion_codes import learn_companions
from claimsift.findings.statistics.line_patterns import add_up, strongest, with_lines
from claimsift.findings.statistics.public_rates import (
    CODE_AND_VARIANT,
    a_patient_a_month,
    place_of,
    public_pattern,
)
from claimsift.findings.statistics.rates import as_averages, compare_averages, compare_shares, peers_median
from claimsift.findings.statistics.sampled_rows import require_whole_file
from claimsift.findings.table import LISTED, NEARLY_STRONG, Row, cite

_CODE, _RATE, _USUAL, _STRENGTH = pl.col("code"), pl.col("rate"), pl.col("usual"), pl.col("strength")
#: The levels of one family are one service here, so that the mix of levels is left to `upcoding`.
_SERVICE = pl.coalesce(FAMILY, _CODE)
_CELL = ["provider_id", "in_facility", "service"]
#: A day with more codes is a stay or a panel. Pairing them would say little, and cost their number squared.
_MOST_TO_PAIR = 12
#: Three comparisons look at the same services, so each must be this much stronger: about log10 of 3.
_FOR_THREE_TRIES = 0.5
#: A service that under a third of a group gives is a subspecialty's. So is a provider with a quarter of its
#: dollars on such services.
_MINORITY, _SUBSPECIALISTS_DOLLARS = 1 / 3, 1 / 4
_IS_A_VISIT = pl.col("service").str.ends_with("visits")


@dataclass(frozen=True)
class ExcessiveServices(Rule):
    """Each code against the peers who also bill it. Claims without coded lines go by visits a patient."""

    kind = "excessive_services"
    title = "More services than peers"
    is_fact = False
    allegation = "Services were billed for more patients, or more often, than at similar providers."
    standard = "A service is payable only if it was given and the patient needed it."
    innocent = "A practice that specialises in this service, or patients whose conditions need it more often."
    proof = ("code", "diagnoses")

    fewest_patients: int = 10
    #: The smallest ratio to peers that is worth an investigator's time.
    least_ratio: float = 1.5
    #: How far a share of patients or of days must also lie above the peers'.
    least_gap: float = 0.2

    def tests(self) -> Iterator[Test]:
        yield Test(self._search_codes, ["claim_lines.code"])
        yield Test(self._search_visits)
        for program in PROGRAMS.values():
            if program.is_own_services:
                needs = ["code", "patients", "specialty"]
                yield Test(
                    partial(self._search_public_repeats, program), [*needs, "patient_days"], program.lines
                )
                yield Test(partial(self._search_public_pairs, program), [*needs, "services"], program.lines)
        for program in MONTHLY:
            yield Test(partial(self._search_monthly, program), table=program.lines)

    def _search_codes(self, scope: Scope) -> Search:
        tallies = [
            Summed(_services, ("paid", "count", "total", "squares")),
            Summed(_panels, ("visitors", "patients")),
            Summed(_pairs, ("hits",)),
            Summed(_codes, ("len",)),
        ]
        services, panels, pairs, codes = yield Scan(tallies, by="patient_id")
        services, panels = add_up(scope, services, "service"), panels.group_by("provider_id").sum()
        days = services.select(*_CELL[:2], beside="service", trials="total", patients="count")
        pairs = add_up(scope, pairs, "service", "beside").join(days, on=[*_CELL[:2], "beside"])
        reach = services.join(panels, on="provider_id").with_columns(hits="count", trials="patients")
        found = {
            "reach": compare_shares(scope, "patients_given", reach, usual_spread=0.25, grows_with_time=True),
            "repeats": compare_averages(
                scope,
                "days_given",
                services,
                usual_spread=0.2,
                grows_with_time=True,
            ),
            "pair": compare_shares(
                scope,
                "given_beside",
                pairs.filter(pl.col("patients") >= self.fewest_patients),
                usual_spread=0.3,
            ),
        }
        rows = pl.concat(
            (rows.with_columns(way=pl.lit(way)) for way, rows in found.items()), how="diagonal_relaxed"
        )
        rows = rows.with_columns(strength=_STRENGTH - _FOR_THREE_TRIES)
        listed = rows.join(_among_like_peers(services, found["repeats"]), on=_CELL).filter(
            _STRENGTH >= LISTED,
            pl.coalesce("hits", "count") >= self.fewest_patients,
            self.least_ratio * _USUAL <= _RATE,
            self.least_gap <= _RATE - _USUAL,
        )
        commonest = codes.group_by(*_CELL, "code").sum().sort("len", "code").group_by(_CELL).agg(_CODE.last())
        listed = strongest(listed.sort("way"), "service").join(commonest, on=_CELL)
        listed = _capped(_one_of_each_pair(listed), panels)
        return (yield from with_lines(listed, _lines, _describe))

    def _search_visits(self, scope: Scope) -> Search:
        return average_against_peers(
            scope,
            "visits_a_patient",
            _visits_a_patient,
            "{average:.1f} visits a patient for {cases}, against {usual:.1f} for like patients",
            least_ratio=self.least_ratio,
            unit="patient",
        )

    def _search_public_repeats(self, program: Program, scope: Scope) -> Search:
        rows = partial(_public_repeats, program)
        is_far = self.least_ratio * _USUAL <= _RATE
        return public_pattern(
            scope, program, "repeats", rows, _describe_public_repeats, usual_spread=0.4, is_far=is_far
        )

    def _search_public_pairs(self, program: Program, scope: Scope) -> Search:
        require_whole_file(scope, program.lines)
        rows = partial(_public_pairs, program, (yield from learn_companions(scope, program)))
        is_far = self.least_ratio * (_USUAL - 1) + self.least_gap <= _RATE - 1
        return (
            yield from public_pattern(
                scope, program, "pairs", rows, _describe_public_pair, usual_spread=0.15, is_far=is_far
            )
        )

    def _search_monthly(self, program: Program, scope: Scope) -> Search:
        rows, is_far = partial(a_patient_a_month, program, "claims"), self.least_ratio * _USUAL <= _RATE
        return public_pattern(
            scope, program, "repeats", rows, _describe_monthly, usual_spread=0.4, is_far=is_far
        )


def _one_of_each_pair(listed: pl.DataFrame) -> pl.DataFrame:
    """Two services that always go together are each too often beside the other. Keep the cheaper one.

    Questioning both would take back the very service that the other is said to be added to.
    """
    pair = pl.concat_list("service", "beside").list.sort().list.join(" ")
    return listed.sort(pl.col("price").round(2), "service").filter(pair.is_first_distinct().over(_CELL[:2]))


def _capped(listed: pl.DataFrame, panels: pl.DataFrame) -> pl.DataFrame:
    """Keep short of strong whatever follows from the kind of practice, and not from its own choices."""
    sent_to = panels.filter(2 * pl.col("visitors") < pl.col("patients"))["provider_id"]
    holds_no_visits = pl.col("provider_id").is_in(sent_to.implode())
    # A provider without visits takes the patients who are sent for its service, and a laboratory runs the
    # tests that were ordered together. Visits for most patients only say that a practice is in an office.
    is_explained = (
        pl.when(way="reach")
        .then(holds_no_visits | _IS_A_VISIT)
        .when(way="pair")
        .then(holds_no_visits & IS_LABORATORY_TEST)
    )
    return listed.with_columns(pl.min_horizontal(_STRENGTH, pl.when(is_explained).then(NEARLY_STRONG)))


def _among_like_peers(services: pl.DataFrame, compared: pl.DataFrame) -> pl.DataFrame:
    """Each provider's services whose other billers are like it, with their `price` a day.

    A retina specialist scans far more eyes than other ophthalmologists do. So a subspecialist is judged only
    on the services of its subspecialty, where its peers are subspecialists too.
    """
    peers = pl.col("peers").fill_null(0)
    is_special = peers < _MINORITY * peers.max().over("peer_group")
    special_dollars = (pl.col("paid") * is_special).sum().over("provider_id")
    is_generalist = special_dollars <= _SUBSPECIALISTS_DOLLARS * pl.sum("paid").over("provider_id")
    cell = [*_CELL, "peer_group"]
    rows = services.join(compared.select(*cell, "peers"), on=cell, how="left")
    return rows.filter(is_special | is_generalist).select(*_CELL, price=pl.col("paid") / pl.col("total"))


def _visits_a_patient(batch: Batch) -> pl.DataFrame:
    # One diagnosis of many would tell the number of visits, so patients are alike by their conditions alone.
    is_new_day = pl.struct(*PATIENT, "start_date").hash().is_first_distinct()
    return (
        comparable_claims(batch, has_lines=False)
        .with_columns(value=is_new_day.cast(float))
        .group_by(PATIENT)
        .agg(pl.col("sickness").max(), pl.col("paid", "value").sum())
        .with_columns(diagnosis=pl.lit(""), has_procedure=False)
    )


def _service_days(batch: Batch) -> pl.DataFrame:
    days = batch.code_days.with_columns(service=_SERVICE)
    return first_of_each(
        days.with_columns(key=hashed("day_key", "in_facility", "service")), paid=pl.sum("paid")
    )


def _services(batch: Batch) -> pl.DataFrame:
    """For each service: the `count` of patients given it, and the `total` and `squares` of their days."""
    patients = _service_days(batch).group_by(hashed(*_CELL, "patient_id").alias("key"))
    days = patients.agg(pl.col(_CELL).first(), pl.sum("paid"), days=pl.len().cast(pl.Float64))
    return days.group_by(_CELL).agg(
        pl.sum("paid"), count=pl.len(), total=pl.sum("days"), squares=(pl.col("days") ** 2).sum()
    )


def _panels(batch: Batch) -> pl.DataFrame:
    days = batch.code_days.select("provider_id", patient=hashed("patient_id"), service=_SERVICE)
    visitors = pl.col("patient").filter(_IS_A_VISIT).n_unique()
    return days.group_by("provider_id").agg(visitors=visitors, patients=pl.n_unique("patient"))


def _codes(batch: Batch) -> pl.DataFrame:
    return batch.code_days.group_by(*_CELL[:2], "code").len().with_columns(service=_SERVICE)


def _pairs(batch: Batch) -> pl.DataFrame:
    """The days on which each service was billed `beside` each other. Visits are `modifier_misuse`'s."""
    days = _service_days(batch).select(*_CELL, day=hashed("day_key", "in_facility"))
    days = days.filter(pl.len().over("day").is_between(2, _MOST_TO_PAIR))
    pairs = days.filter(~_IS_A_VISIT).join(days.select("day", beside="service"), on="day")
    return pairs.filter(pl.col("service") != pl.col("beside")).group_by(*_CELL, "beside").agg(hits=pl.len())


def _lines(listed: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """The service's lines. No line is known to be the needless one, so each bears a share of the excess."""
    lines = batch.accepted.with_columns(service=_SERVICE)
    own = lines.join(listed.select(*_CELL, "beside", share=1 - _USUAL / _RATE), on=_CELL)
    others = lines.drop("service").with_columns(beside=_SERVICE)
    paired = own.join(others, on=[*PATIENT_DAY, "beside"], how="semi")
    context = others.join(paired, on=[*PATIENT_DAY, "beside"], how="semi")
    questioned = pl.concat([own.filter(pl.col("beside").is_null()), paired])
    patient = pl.col("patient_id")
    return pl.concat(
        [
            cite(questioned, pl.col("paid") * pl.col("share"), together=patient),
            cite(context, None, "billed on the same day", patient),
        ]
    )


def _describe(row: Row) -> str:
    service = (
        row["code"]
        if row["service"] == row["code"]
        else f"{row['service'].capitalize()} (mostly {row['code']})"
    )
    if row["way"] == "repeats":
        own, usual = (
            f"on {row['rate']:.1f} days a patient, for {row['count']:,} patients",
            f"{row['usual']:.1f}",
        )
    elif row["way"] == "reach":
        own, usual = f"for {row['rate']:.0%} of its {row['trials']:,.0f} patients", f"{row['usual']:.0%}"
    else:
        own, usual = (
            f"on {row['rate']:.0%} of {row['trials']:,.0f} days with {row['beside']}",
            f"{row['usual']:.0%}",
        )
    return f"{service} {own}; {peers_median(row, usual)}."


def _public_repeats(program: Program, batch: Batch) -> pl.DataFrame:
    rows = batch.public_lines(program).filter(pl.col("patients") > 0, pl.col("patient_days") > 0)
    return as_averages(rows.with_columns(key=CODE_AND_VARIANT, count="patients", total="patient_days"))


def _public_pairs(program: Program, companions: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """The services of a code and its companion together, for each one of the companion.

    For Mohs surgery that is the stages a case. Unlike the bare ratio, its logarithm has no long lower tail.
    """
    lines = batch.public_lines(program).filter(pl.col("services") > 0)
    place = ["provider_id", "variant"]
    others = lines.select(*place, beside="code", count="services")
    rows = lines.join(companions, on="code").join(others, on=[*place, "beside"], nulls_equal=True)
    total = pl.col("services") + pl.col("count")
    paid = pl.col("paid") * total / pl.col("services")
    return as_averages(rows.with_columns(key=CODE_AND_VARIANT, total=total, paid=paid))


def _describe_public_repeats(row: Row) -> str:
    own = f"{row['code']}{place_of(row)} on {row['rate']:.1f} days a patient"
    return f"{own}, for {row['count']:,.0f} patients; " + peers_median(row, f"{row['usual']:.1f}.")


def _describe_public_pair(row: Row) -> str:
    own = f"{row['code']} billed {row['rate'] - 1:.2f} times for each {row['beside']}"
    counts = f"{row['total'] - row['count']:,.0f} to {row['count']:,.0f}"
    return f"{own} ({counts}); " + peers_median(row, f"{row['usual'] - 1:.2f}.")


def _describe_monthly(row: Row) -> str:
    own = f"{row['rate']:.1f} claims of {row['code']} a patient a month, over {row['total']:,.0f} claims"
    return f"{own}; " + peers_median(row, f"{row['usual']:.1f}.")
