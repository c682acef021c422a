"""Duplicate lines and CMS's edits."""

from functools import partial

import polars as pl
import pytest

from tests.findings.lines import day, findings_of, line, peers, questioned, strength

PERIODS = {"code": ["27447", "10060", "20610"], "days": [90, 10, 0]}


@pytest.fixture
def duplicates(tmp_path):
    return partial(findings_of, "duplicate_claim", tmp_path)


@pytest.fixture
def unbundled(tmp_path):
    return partial(findings_of, "unbundling", tmp_path)


@pytest.mark.parametrize("claim", ["first", "another"])
def test_a_duplicate_line_is_shown_after_its_original(duplicates, claim):
    rows = [
        line("first", paid_date=day(5)),
        line("first", "36415"),
        line(claim, "99213", "KX", paid_date=day(9)),
    ]
    evidence = duplicates(rows).evidence
    assert evidence.select("claim_id", "code", "amount", "note").rows() == [
        ("first", "99213", None, "the original"),
        (claim, "99213", 50, "repeats first line 1"),
    ]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        *(("", repeat) for repeat in ("76", "77", "91", "59", "XS", "XE", "JW")),
        *(("76", "76"), ("LT", "RT"), ("F1", "F2"), ("TA", "T5"), ("E1", "E3"), ("26", "TC"), ("GP", "GO")),
    ],
)
def test_modifiers_tell_services_apart(duplicates, first, second):
    assert duplicates([line("a", "73030", first), line("b", "73030", second)]).table.is_empty()


@pytest.mark.parametrize("change", [{"physician": "E"}, {"on": 2}, {"paid": 0.0}, {"units": 2}])
def test_another_clinician_day_or_quantity_and_an_unpaid_line_are_no_duplicates(duplicates, change):
    assert duplicates([line("a", "97110"), line("b", "97110", **change)]).table.is_empty()


def test_undated_lines_of_a_course_are_duplicates_only_on_a_second_claim(duplicates):
    course = [line(claim, "97110", service_end_date=day(9)) for claim in "aaabbb"]
    assert questioned(duplicates(course)) == [*"bbb"]


@pytest.mark.parametrize(("second", "expected"), [("RT", []), ("LT 76", []), ("LT", ["b", "b"])])
def test_a_drug_comes_with_each_injection(duplicates, second, expected):
    rows = [line("a", "20610", "LT"), line("a", "J3301"), line("b", "20610", second), line("b", "J3301")]
    assert questioned(duplicates(rows)) == expected


def test_a_facilitys_line_at_another_amount_is_another_encounter(duplicates):
    rows = [
        line(claim, "G0463", setting="outpatient", paid=paid)
        for claim, paid in zip("abc", (9, 70, 70), strict=True)
    ]
    assert questioned(duplicates(rows)) == ["c"]


def test_a_code_that_peers_bill_line_by_line_is_spared(duplicates):
    specimens = peers(4, code="88305")
    repeats = [line(f"{n}", code, on=n) for n in range(12) for code in ("88305", "99214") * 2]
    findings = duplicates(specimens * 2 + repeats)
    assert set(findings.evidence["code"]) == {"99214"}
    assert strength(findings) >= 4


def test_coded_claims_of_one_day_are_no_split_visit(unbundled):
    rows = [line(f"{n}{code}", code, on=n) for n in range(30) for code in ("99213", "36415", "71046")]
    assert unbundled(rows + peers(40)).table.is_empty()


@pytest.mark.parametrize(
    ("applies_to", "expected"),
    [
        ("practitioner", ["professional"]),
        ("hospital", ["outpatient"]),
        (None, ["outpatient", "professional"]),
    ],
)
def test_each_setting_has_its_own_table_of_pairs(unbundled, applies_to, expected):
    settings = ("professional", "outpatient", "inpatient")
    rows = [line(name, code, setting=name) for name in settings for code in ("80053", "80048")]
    pairs = {"code": ["80053"], "component_code": ["80048"], "applies_to": [applies_to]}
    findings = unbundled(rows, code_pairs=pairs)
    assert questioned(findings) == expected
    assert findings.evidence.select("code", "amount").rows() == [("80053", None), ("80048", 50)] * len(
        expected
    )


@pytest.mark.parametrize(
    ("specialties", "is_found"),
    [(("Orthopedics",) * 2, True), (("Orthopedics", "Cardiology"), False), (("Multi-specialty",) * 2, False)],
)
def test_colleagues_are_one_only_within_a_specialty(unbundled, specialties, is_found):
    surgeon, colleague = specialties
    rows = [line("knee", "27447", specialty=surgeon), line("visit", physician="E", specialty=colleague)]
    pairs = {"code": ["27447"], "component_code": ["99213"]}
    for table in ({"code_pairs": pairs}, {"global_periods": PERIODS}):
        assert questioned(unbundled(rows, **table)) == ["visit"] * is_found


def test_an_add_on_needs_a_primary_of_its_list_or_any_where_the_list_is_open(unbundled):
    edits = pl.DataFrame(
        [("11103", "11102", 1, None), ("69990", None, 2, None), ("64727", "64702", 3, None),
         ("99354", "99213", 1, day(-1))],
        schema=["code", "primary_code", "edit_type", "end_date"],
        orient="row",
    )  # fmt: skip
    days = {
        "alone": ["11103"],
        "wrong primary": ["99213", "11103"],
        "right primary": ["11102", "11103"],
        "open and alone": ["69990"],
        "open": ["63030", "69990"],
        "partly listed": ["64721", "64727"],
        "edit deleted": ["99354"],
        "primary denied": ["11103"],
    }
    rows = [line(name, code, patient_id=name) for name, codes in days.items() for code in codes]
    rows += [line("before midnight", "11102"), line("after midnight", "11103", on=1)]
    denied = [{"provider_id": "A", "patient_id": "primary denied", "code": "11102", "start_date": day(0)}]
    findings = unbundled(rows, add_on_codes=edits, denied_lines=denied)
    assert questioned(findings) == ["alone", "open and alone", "wrong primary"]


@pytest.mark.parametrize(
    ("code", "inside"), [("27447", [-1, 0, 10, 11, 90]), ("10060", [0, 10]), ("20610", [0])]
)
def test_a_global_period_covers_its_days(unbundled, code, inside):
    visits = [line(f"visit {on}", on=on) for on in (-2, -1, 0, 10, 11, 90, 91)]
    evidence = unbundled([line("procedure", code), *visits], global_periods=PERIODS).evidence
    assert evidence.select("claim_id", "amount").rows() == [
        ("procedure", None),
        *((f"visit {on}", 50) for on in inside),
    ]


def test_a_later_minor_procedure_does_not_end_a_major_ones_period(unbundled):
    rows = [line("knee", "27447"), line("injection", "20610", "79", 5), line("visit", on=30)]
    findings = unbundled(rows, global_periods=PERIODS)
    assert "99213 on 2023-01-31, in the 90-day period of 27447 on 2023-01-01" in findings.table["detail"][0]


@pytest.mark.parametrize(
    ("procedure", "visit"), [*(("", m) for m in ("24", "25", "57", "58", "78", "79")), ("54", ""), ("80", "")]
)
def test_modifiers_take_a_visit_out_of_a_global_period(unbundled, procedure, visit):
    rows = [line("knee", "27447", procedure), line("visit", "99213", visit, 5)]
    assert unbundled(rows, global_periods=PERIODS).table.is_empty()
