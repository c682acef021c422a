from dataclasses import replace
from datetime import date, timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from benchmarks import findings_schemes as schemes
from claimsift import labels
from claimsift.core.norms import Norms
from claimsift.findings import RULES, find
from claimsift.findings.statistics import averages, case_averages, counts
from tests.frames import dataset_of

GUILTY = ["P3", "P14"]


def day(number):
    return date(2023, 1, 1) + timedelta(number - 1)


def claims_of(columns, *rows, **constants):
    """Claims from tuples. Dates are days of 2023."""
    constants = {"provider_id": "A", "patient_id": "B", "paid": 100.0} | constants
    named = [constants | dict(zip(columns.split(), row, strict=True)) for row in rows]
    return pl.DataFrame([{k: day(v) if k.endswith("_date") else v for k, v in row.items()} for row in named])


def ids(findings, kind):
    return sorted(findings.table.filter(kind=kind)["claim_ids"].explode().drop_nulls())


def test_honest_providers_are_left_alone(found, honest):
    table = found(**honest).table
    assert table["strength"].max() < 4
    assert table.filter(~pl.col("kind").is_in([kind for kind in RULES if RULES[kind].is_fact])).height <= 2


@pytest.mark.parametrize("scheme", schemes.SCHEMES, ids=lambda scheme: scheme[0].__name__)
def test_each_planted_scheme_is_strong_in_its_providers_alone(found, honest, scheme):
    plant, kind, *_, doses = scheme
    strong = found(**honest | plant(honest, GUILTY, doses[-1])).table.filter(
        pl.col("strength") > 4, kind=kind
    )
    assert set(strong["provider_id"]) == set(GUILTY)
    assert strong["amount"].min() > 0
    assert strong["detail"].str.len_chars().max() <= 220


def test_only_a_later_month_is_after_a_death_known_by_month(found):
    claims = claims_of("claim_id start_date", ("same", 31), ("later", 32))
    patients = {"patient_id": ["B"], "death_date": [day(1)], "alive_until": [day(31)]}
    findings = found(claims=claims, patients=patients)
    assert ids(findings, "after_death") == ["later"]
    assert "died 2023-01." in findings.table["detail"][0]


def test_stays_overlap_but_transfers_and_interim_bills_do_not(found):
    claims = claims_of(
        "claim_id provider_id setting start_date end_date admission_date discharge_date",
        ("long", "A", "inpatient", 1, 20, 1, 20),
        ("inside", "C", "inpatient", 3, 5, 3, 5),
        ("inside too", "D", "inpatient", 10, 12, 10, 12),
        ("transfer", "E", "inpatient", 20, 25, 20, 30),
        ("interim", "E", "inpatient", 26, 30, 20, 30),
        ("beyond", "F", "inpatient", 40, 46, 40, 44),
        ("admission day", "G", "outpatient", 1, 1, 1, 1),
        ("during", "G", "outpatient", 14, 14, 14, 14),
        ("rounds", "H", "professional", 14, 14, 14, 14),
        ("discharge day", "G", "outpatient", 30, 30, 30, 30),
    )
    findings = found(claims=claims)
    assert ids(findings, "overlapping_stays") == ["inside", "inside too", "long"]
    assert ids(findings, "outpatient_during_stay") == ["during"]
    assert ids(findings, "billed_beyond_stay") == ["beyond"]


def test_copies_are_duplicates_but_a_course_of_care_is_not(found):
    claims = claims_of(
        "claim_id start_date paid diagnoses",
        ("a", 1, 100.0, ["I10", "E11"]),
        ("a exact", 1, 100.0, ["I10", "E11"]),
        ("b", 50, 200.0, ["J45"]),
        ("b near", 52, 205.0, ["J45"]),
        *((f"dialysis {number}", number, 300.0, ["N18"]) for number in (100, 102, 104)),
        ("denied", 150, 0.0, ["R51"]),
        ("denied again", 150, 0.0, ["R51"]),
    )
    findings = found(claims=claims)
    assert ids(findings, "duplicate_claim") == ["a exact", "b near"]
    assert findings.table["amount"].to_list() == [305]


def test_claims_with_other_services_or_sides_are_not_duplicates(found):
    claims = claims_of("claim_id start_date", ("a", 1), ("b", 1), ("c", 1), ("d", 1))
    lines = claims.select("claim_id", "provider_id", "patient_id").with_columns(
        code=pl.Series(["73030", "73030", "73060", "73030"]),
        modifiers=pl.Series([["LT"], ["RT"], [], ["LT"]]),
    )
    assert ids(found(claims=claims, claim_lines=lines), "duplicate_claim") == ["d"]


@pytest.mark.parametrize("other_codes", [0, 40])
def test_code_pairs_mind_modifiers_and_dates(found, other_codes):
    cases = [
        ("plain", 1, "80048", []),
        ("excused", 2, "80048", ["59"]),
        ("never allowed", 3, "82310", ["59"]),
        ("edit deleted", 200, "80048", []),
    ]
    others = [f"X{number}" for number in range(other_codes)]
    claims = claims_of("claim_id start_date", *(case[:2] for case in cases))
    rows = [(name, code, modifiers) for name, _, code, modifiers in cases]
    rows += [(name, code, []) for name, *_ in cases for code in ["80053", *others]]
    pairs = pl.DataFrame(
        [("80053", "80048", day(100), True), ("80053", "82310", None, False)]
        + [(code, "Y", None, True) for code in others],
        schema=["code", "component_code", "end_date", "modifier_allowed"],
        orient="row",
    )
    lines = claims_of("claim_id code modifiers", *rows, paid=7.0)
    findings = found(claims=claims, claim_lines=lines, code_pairs=pairs)
    assert ids(findings, "unbundling") == ["never allowed", "plain"]
    assert findings.table.filter(kind="unbundling")["amount"].item() == 14


def test_a_day_of_too_many_hours_is_impossible(found):
    rows = [
        (f"{start}-{n}", f"B{n}", start) for start, patients in ((1, 16), (2, 15)) for n in range(patients)
    ]
    claims = claims_of("claim_id patient_id start_date", *rows, setting="professional")
    lines = claims.select("claim_id", "provider_id", "patient_id", code=pl.lit("90837"))
    findings = found(claims=claims, claim_lines=lines)
    assert ids(findings, "impossible_day") == sorted(
        f"1-{n}" for n in range(16)
    )  # 16 x 53 minutes > 14 hours


def test_visit_levels_and_extra_lines_are_found_in_lines(found, honest):
    visits = honest["claims"].filter(setting="outpatient").select("claim_id", "provider_id", "patient_id")
    usual = pl.format("9921{}", pl.int_range(pl.len()) % 3 + 2)
    lines = visits.with_columns(code=pl.when(provider_id="P3").then(pl.lit("99215")).otherwise(usual))
    tests = [visits.filter(provider_id="P14").with_columns(code=pl.lit(code)) for code in ("80053", "85025")]
    table = found(**honest, claim_lines=pl.concat([lines, *tests])).table.filter(pl.col("strength") > 3.5)
    is_strong = table.select("provider_id", "kind", pl.col("strength") >= 4)
    assert set(is_strong.rows()) == {("P3", "upcoding", True), ("P14", "padding", False)}


def test_sicker_patients_explain_more_visits(found, honest):
    clinics = [f"P{number}" for number in range(0, 200, 10)]  # all of one county
    tables = honest | schemes.excessive_services(honest, clinics[:8], 4)
    busy = tables["claims"].filter(pl.col("provider_id").is_in(clinics[:8]))
    own = pl.when(pl.col("provider_id").is_in(clinics[:8])).then(pl.lit("renal ")).otherwise(pl.lit(""))
    claims = tables["claims"].with_columns(patient_id=own + pl.col("patient_id"))
    patients = busy.select(patient_id="renal " + pl.col("patient_id"), renal_failure=True).unique()
    assert found(claims=claims).table.filter(kind="excessive_services").height == 8
    assert found(claims=claims, patients=patients).table.filter(kind="excessive_services").is_empty()


def test_a_flood_of_visits_by_a_few_patients_is_excessive(found, honest):
    few = (
        honest["claims"]
        .filter(provider_id="P3", setting="outpatient")
        .unique("patient_id")
        .sort("claim_id")[:4]
    )
    flood = schemes.excessive_services({"claims": few}, ["P3"], 100)["claims"]
    claims = pl.concat([honest["claims"].join(few, on="claim_id", how="anti"), flood])
    assert found(claims=claims).table.filter(kind="excessive_services")["provider_id"].to_list() == ["P3"]


def test_upcoding_dollars_are_those_above_peers(found, honest):
    honest = {"claims": honest["claims"].filter(setting="outpatient")}
    before = honest["claims"].filter(provider_id="P3")["paid"].sum()
    table = found(**honest | schemes.upcoding(honest, ["P3"], 3)).table.filter(
        kind="upcoding", provider_id="P3"
    )
    assert table["amount"].item() == pytest.approx(2 * before, rel=0.15)


def test_exclusion_is_to_the_day_and_a_dollar_counts_once(found):
    claims = claims_of(
        "claim_id start_date", *((str(n), n) for n in (9, 10, 19, 20)), provider_npi="9000000001"
    )
    entry = {"provider_id": ["9000000001"], "rule": ["1128a1"], "exclusion_date": [day(10)]}
    findings = found(
        claims=claims,
        exclusions=entry | {"reinstatement_date": [day(20)]},
        patients={"patient_id": ["B"], "death_date": [day(15)]},
    )
    assert ids(findings, "billed_after_exclusion") == ["10", "19"]
    assert ids(findings, "after_death") == ["19", "20"]
    assert findings.dollars.rows() == [("A", None, 300)]


def test_four_columns_are_enough(found, honest):
    claims = schemes.exact_duplicates(honest, ["P3"], 12)["claims"]
    findings = found(claims=claims.select("provider_id", "patient_id", "start_date", "paid"))
    assert findings.table.row(0)[:3] == ("P3", None, "duplicate_claim")
    assert findings.table["strength"][0] > 10
    assert "death_date" in findings.off["after_death"]
    assert "diagnoses" in findings.off["upcoding"]
    assert not {"duplicate_claim", "unbundling", "excessive_services"} & findings.off.keys()


@pytest.fixture
def mixed(honest):
    for plant, dose in ((schemes.upcoding, 3), (schemes.shared_patients, 40)):
        honest = honest | plant(honest, GUILTY, dose)
    return honest


def test_parts_and_row_order_change_nothing(found, mixed, monkeypatch):
    whole = found(**mixed)
    monkeypatch.setattr("claimsift.sources.dataset.PART_CLAIMS", 6000)
    monkeypatch.setattr("claimsift.findings.claims.shared_patients._PAIRS_AT_ONCE", 5000)
    parted = found(**{name: rows.reverse() for name, rows in mixed.items()})
    assert_frame_equal(parted.table, whole.table)
    assert_frame_equal(parted.dollars, whole.dollars)


def test_saved_norms_judge_a_lone_provider_without_refitting(found, mixed, tmp_path, monkeypatch):
    norms = Norms()
    before = found(norms, **mixed).table.filter(provider_id="P3", kind="upcoding")
    norms.save(tmp_path / "norms")
    for module, name in ((counts, "_fit"), (averages, "_fit"), (case_averages, "_fit")):
        monkeypatch.setattr(module, name, lambda *_: pytest.fail("refitted"))
    alone = mixed | {"claims": mixed["claims"].filter(provider_id="P3")}
    assert_frame_equal(found(Norms.load(tmp_path / "norms"), **alone).table.filter(kind="upcoding"), before)


@pytest.mark.parametrize("providers", [1, 20_000])
def test_one_patient_with_very_many_claims_is_not_quadratic(found, providers):
    """Pairing these claims would make billions of rows, so finishing at all is the check."""
    size, number = 100_000, pl.int_range(100_000)
    claims = pl.select(
        provider_id=pl.format("P{}", number % providers),
        patient_id=pl.lit("B"),
        setting=pl.when(number % 2 == 0).then(pl.lit("inpatient")).otherwise(pl.lit("outpatient")),
        start_date=pl.lit(day(1)) + pl.duration(days=number % 2),
        end_date=pl.lit(day(9)),
        paid=100.0,
        attending_physician=pl.lit("D"),
        diagnoses=pl.lit(["I10"]),
    )
    findings = found(claims=claims, patients={"patient_id": ["B"], "county": ["1"]})
    assert len(ids(findings, "duplicate_claim")) == size - max(providers, 2)
    assert len(ids(findings, "outpatient_during_stay")) == size // 2


def test_visits_over_years_are_not_held_against_norms_from_a_month(found, honest, tmp_path):
    norms = Norms()
    found(norms, claims=honest["claims"].filter(pl.col("start_date").is_between(day(1), day(31))))
    norms.save(tmp_path / "norms")
    findings = found(Norms.load(tmp_path / "norms"), **honest)
    assert "excessive_services" not in findings.off
    assert findings.table.filter(kind="excessive_services").is_empty()


def test_a_window_without_claims_finds_nothing(honest, tmp_path):
    dataset = dataset_of(tmp_path, **honest).window(since=date(2030, 1, 1))
    assert find(dataset, labels.resolve(dataset).exclusions, Norms()).table.is_empty()


def test_a_rules_settings_are_its_fields(tmp_path):
    claims = claims_of("claim_id start_date", ("first", 1), ("second", 6), diagnoses=["I10"])
    dataset = dataset_of(tmp_path, claims=claims)
    exclusions = labels.resolve(dataset).exclusions
    for near_days, expected in ((3, []), (5, ["second"])):
        rule = replace(RULES["duplicate_claim"], near_days=near_days)
        assert ids(find(dataset, exclusions, Norms(), [rule]), "duplicate_claim") == expected
