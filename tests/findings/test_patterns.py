"""Each pattern in a payer's lines, beside the honest billing that looks like it."""

import numpy as np
import polars as pl
import pytest

from claimsift.findings.table import LISTED, STRONG
from tests.findings.lines import findings_of, line, strength

PEERS = [f"H{number}" for number in range(12)]


def practice(provider, visit, patients=60, **more):
    """One claim a patient, spread over a year. `visit(n)` gives its lines as (code, modifiers, units)."""
    return [
        line(f"{provider}-{n}", code, modifiers, on=n * 360 // patients, units=float(units))
        | {"provider_id": provider, "physician": provider, "patient_id": f"{provider}-{n}", "specialty": "S"}
        | more
        for n in range(patients)
        for code, modifiers, units in visit(n)
    ]


def among_peers(own, usual):
    return [*own, *(row for peer in PEERS for row in practice(peer, usual))]


def only(findings):
    (row,) = findings.table.filter(pl.col("strength") >= LISTED).iter_rows(named=True)
    assert row["provider_id"] == "A"
    assert row["amount"] == pytest.approx(findings.evidence["amount"].sum(), abs=0.001)
    assert f"${row['amount']:,.2f} in question" in row["detail"]
    return row


@pytest.mark.parametrize(
    ("low", "high", "name"),
    [("99213", "99215", "office visits"), ("99283", "99285", "emergency visits"), ("G0480", "G0483", "drug")],
)
def test_a_high_mix_in_any_family_of_levels_is_upcoding(tmp_path, low, high, name):
    own = practice("A", lambda n: [(high if n % 10 else low, "", 1)])
    rows = among_peers(own, lambda n: [(low if n % 10 else high, "", 1)])
    findings = findings_of("upcoding", tmp_path, rows)
    detail = only(findings)["detail"]
    assert f"{high} on 90% of 60" in detail
    assert name in detail
    assert "the median of 13 S providers is 10%" in detail
    assert set(findings.evidence["code"]) == {high}


def test_modifier_25_is_counted_against_the_procedures_beside_it(tmp_path):
    def injections(every):
        return lambda n: [("20610", "", 1), *[("99213", "25", 1)] * (n % every == 0)]

    findings = findings_of(
        "modifier_misuse", tmp_path, among_peers(practice("A", injections(1)), injections(4))
    )
    row = only(findings)
    assert "100% of 60 procedures (20610); the median of 13 S providers is 25%" in row["detail"]
    assert row["amount"] == 60 * 50 * 0.75
    assert set(findings.evidence.filter(pl.col("amount").is_null())["code"]) == {"20610"}


@pytest.mark.parametrize("modifier", ["59", "XU", "22"])
def test_other_modifiers_are_found_on_any_code(tmp_path, modifier):
    def visits(every):
        return lambda n: [("11042", "", 1), ("11721", modifier * (n % every == 0), 1)]

    rows = among_peers(practice("A", visits(1)), visits(10))
    detail = only(findings_of("modifier_misuse", tmp_path, rows))["detail"]
    assert detail.startswith(f"Modifier {modifier} on 100% of ")
    assert "11721" in detail


def test_units_are_compared_within_the_code(tmp_path):
    rows = among_peers(practice("A", lambda _: [("J1100", "", 12)]), lambda _: [("J1100", "", 4)])
    rows += [row for peer in PEERS for row in practice(f"M{peer}", lambda _: [("A0425", "", 90)])]
    row = only(findings_of("excess_units", tmp_path, rows))
    assert "12.0 units of J1100 a day" in row["detail"]
    assert row["amount"] == pytest.approx(60 * 50 * 2 / 3, abs=0.3)


@pytest.mark.parametrize(
    "visit",
    [
        [("20610", "LT", 1), ("J1100", "", 4), ("20610", "RT", 1), ("J1100", "", 4)],
        [("20610", "50", 1), ("J1100", "", 8)],
        [("20610", "", 1), ("20610", "76", 1), ("20610", "77", 1)],
        [("20610", "", 1), ("20610", "AS", 1)],
    ],
)
def test_two_sides_or_marked_repeats_are_no_excess_of_units(tmp_path, visit):
    rows = among_peers(practice("A", lambda _: visit, 200), lambda _: [("20610", "", 1), ("J1100", "", 4)])
    assert not strength(findings_of("excess_units", tmp_path, rows))


@pytest.mark.parametrize(("back", "is_found"), [("JR", False), ("RJ", True)])
def test_the_legs_of_a_round_trip_are_two_trips(tmp_path, back, is_found):
    own = practice("A", lambda _: [("A0428", "RJ", 1), ("A0428", back, 1)])
    rows = among_peers(own, lambda _: [("A0428", "HR", 1)])
    assert bool(strength(findings_of("excess_units", tmp_path, rows))) == is_found


def test_units_over_a_limit_are_found_even_where_every_peer_exceeds_it(tmp_path):
    limits = {"code": ["17003"], "most_units": [13.0], "is_per_day": [True], "applies_to": ["practitioner"]}
    rows = [
        line("C1", "17003", units=10.0),
        line("C2", "17003", units=10.0),
        line("C3", "17003", on=1, units=13.0),
    ]
    findings = findings_of("excess_units", tmp_path, rows, unit_limits=limits)
    assert findings.evidence["claim_id"].to_list() == ["C1", "C2"]
    assert findings.table["amount"].item() == 100 * 7 / 20
    by_line = findings_of("excess_units", tmp_path, rows, unit_limits=limits | {"is_per_day": [False]})
    assert by_line.table.is_empty()


def _scans(every):
    return lambda n: [("99213", "", 1), *[("93306", "", 1)] * (n % every == 0)]


def test_a_service_for_nearly_every_patient_is_excessive(tmp_path):
    row = only(findings_of("excessive_services", tmp_path, among_peers(practice("A", _scans(1)), _scans(10))))
    assert row["strength"] >= STRONG
    assert "93306" in row["detail"]


def test_repeats_are_compared_with_the_peers_who_give_the_service(tmp_path):
    own = practice("A", lambda _: [("11721", "", 1)], 120)
    own = [row | {"patient_id": f"A{number % 20}"} for number, row in enumerate(own)]
    rows = among_peers(own, lambda _: [("11721", "", 1)])
    assert "11721 on 6.0 days a patient" in only(findings_of("excessive_services", tmp_path, rows))["detail"]


def test_a_subspecialist_is_not_held_to_the_generalists_rates(tmp_path):
    own = practice("A", lambda n: [*_scans(1)(n), ("93458", "", 1)])
    assert not strength(findings_of("excessive_services", tmp_path, among_peers(own, _scans(10))))


def test_a_laboratory_that_is_sent_one_kind_of_patient_is_no_strong_finding(tmp_path):
    def tests(every):
        return lambda n: [("84443" if n % every == 0 else "80053", "", 1)]

    findings = findings_of("excessive_services", tmp_path, among_peers(practice("A", tests(1)), tests(10)))
    assert LISTED <= strength(findings) < STRONG


@pytest.mark.parametrize(
    ("dear", "cheap", "is_strong"), [("97110", "97010", True), ("80053", "85025", False)]
)
def test_two_services_that_always_go_together_are_questioned_once(tmp_path, dear, cheap, is_strong):
    def usual(n):
        return [(code, "", 1) for code in ([dear, cheap], *[[dear], [cheap]] * 2)[n % 5]]

    own = practice("A", lambda _: [(dear, "", 1), (cheap, "", 1)], 120)
    rows = [row | {"paid": 20.0 if row["code"] == cheap else 50.0} for row in among_peers(own, usual)]
    row = only(findings_of("excessive_services", tmp_path, rows))
    assert row["amount"] == pytest.approx(120 * 20 * 2 / 3, abs=0.5)
    assert (row["strength"] >= STRONG) == is_strong


def test_visits_for_more_of_the_patients_are_no_strong_finding(tmp_path):
    def care(every):
        return lambda n: [("47562", "", 1), *[("99213", "", 1)] * (n % every == 0)]

    findings = findings_of("excessive_services", tmp_path, among_peers(practice("A", care(1)), care(10)))
    assert LISTED <= strength(findings) < STRONG


@pytest.mark.parametrize(("billers", "expected"), [("A", True), ("ABC", False)])
def test_a_rare_code_is_a_finding_unless_several_peers_live_on_it(tmp_path, billers, expected):
    own = [row for name in billers for row in practice(name, lambda _: [("Q4186", "", 1)], paid=900.0)]
    findings = findings_of("rare_codes", tmp_path, among_peers(own, _scans(10)))
    assert findings.table["amount"].to_list() == [54_000] * expected


def _newcomer(patients, first, code="A4353", **more):
    rows = practice("A", lambda _: [(code, "", 1)], patients, **more)
    return [row | {"service_date": line("", on=first + n % 28)["service_date"]} for n, row in enumerate(rows)]


@pytest.mark.parametrize("specialty", ["S", None])
def test_a_new_biller_with_a_flood_of_patients_is_a_spike(tmp_path, specialty):
    rows = among_peers(_newcomer(150, 200, specialty=specialty), lambda _: [("E0601", "", 1)])
    row = only(findings_of("billing_spike", tmp_path, rows))
    assert "A4353 for 150 patients in 6 weeks" in row["detail"]
    assert row["amount"] == 150 * 50


@pytest.mark.parametrize(("patients", "first"), [(10, 200), (150, 0)])
def test_a_new_practice_of_the_usual_size_or_the_extracts_start_is_no_spike(tmp_path, patients, first):
    rows = among_peers(_newcomer(patients, first), lambda _: [("E0601", "", 1)])
    assert findings_of("billing_spike", tmp_path, rows).table.is_empty()


def _laboratories(**of_the_referrer):
    """Laboratories whose referrers saw their patients, and A, whose one referrer R saw other people."""
    rows = practice("A", lambda _: [("81408", "", 1)], referring_physician="R", tax_id="TA")
    rows += practice("R", lambda _: [("99213", "", 1)], specialty="G", **of_the_referrer)
    for peer in PEERS:
        orders = practice(peer, lambda _: [("80053", "", 1)], referring_physician=f"D{peer}")
        seen = {"provider_id": f"D{peer}", "physician": f"D{peer}", "code": "99213", "specialty": "G"}
        rows += [*orders, *(row | seen | {"referring_physician": None} for row in orders)]
    return rows


def test_a_laboratory_fed_by_a_referrer_who_saw_nobody_names_both(tmp_path):
    table = findings_of("referral_concentration", tmp_path, _laboratories()).table
    assert dict(table["provider_id", "role"].rows()) == {"A": "biller", "R": "referrer"}
    assert table["amount"].to_list() == [60 * 50] * 2
    assert all("81408" in detail for detail in table["detail"])


def test_an_in_house_laboratory_is_spared(tmp_path):
    assert findings_of("referral_concentration", tmp_path, _laboratories(tax_id="TA")).table.is_empty()


def test_few_honest_providers_stand_out_however_many_codes_they_bill(tmp_path):
    random, rows = np.random.default_rng(0), []
    for number in range(150):
        chances = random.beta(3, 9, 12)
        given = random.random((60, 12)) < chances
        visits = [
            [("99213", "", 1), *((f"930{code:02}", "", 1) for code in np.flatnonzero(own))] for own in given
        ]
        rows += practice(f"H{number}", visits.__getitem__)
    table = findings_of("excessive_services", tmp_path, rows).table
    assert len(table) <= 2
    assert (table["strength"] < STRONG).all()


@pytest.mark.parametrize(("employer", "is_found"), [("G", False), ("elsewhere", True)])
def test_clinicians_of_one_biller_may_share_their_patients(tmp_path, employer, is_found):
    def visit(_):
        return [("99213", "", 1)]

    own = practice("A", visit, biller_id="G")
    other = [row | {"provider_id": "B", "physician": "B", "biller_id": employer} for row in own]
    rows = own + other + [row for number in range(40) for row in practice(f"H{number}", visit, 15)]
    patients = {"patient_id": sorted({row["patient_id"] for row in rows}), "county": "C"}
    assert bool(strength(findings_of("shared_patients", tmp_path, rows, patients=patients))) == is_found
