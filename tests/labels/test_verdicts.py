import polars as pl
import pytest

from claimsift.labels import resolve
from claimsift.sources import load
from tests.labels.builders import NPI, by_provider, by_year, claim, exclusion, verdict

CLAIMS = [claim(provider, f"900000000{number}") for number, provider in enumerate("ABCD", start=1)]


@pytest.mark.parametrize(
    ("rows", "kind", "expected"),
    [
        ([verdict("A", True), verdict("B", False), verdict("C", None)], "sample", [1, 0, None]),
        ([verdict("A", True, "2019-01-01")], "cases", [1, None, None]),
        ([verdict("A", None)], "none", [None, None, None]),
        ([verdict("A", True), verdict("A", False), verdict("B", False)], "sample", [1, 0, None]),
        ([verdict("A", True, "2020-01-01"), verdict("A", False, "2021-01-01")], "sample", [0, None, None]),
        ([verdict("A", True, "2022-01-01"), verdict("A", False, "2021-01-01")], "cases", [1, None, None]),
    ],
)
def test_label_files_on_claims(labels_of, rows, kind, expected):
    labels = labels_of({"claims": CLAIMS, "labels": rows})
    assert (labels.kind, by_provider(labels, "ABC")) == (kind, expected)
    assert labels.already_known.to_list() == (["A"] if expected[0] else [])


def test_a_dated_case_says_nothing_of_later_years(labels_of):
    labels = labels_of({"labels": [verdict(NPI, True, "2020-05-01"), verdict("B", True)]})
    assert by_year(labels, [2019, 2020, 2021]) == [1, 1, None]
    assert by_year(labels, [2019, 2030], "B") == [1, 1]


def test_label_files_with_exclusions(labels_of):
    rows = [verdict("A", False), verdict("B", True), verdict("C", False)]
    tables = {"exclusions": [exclusion("2021-01-20")], "labels": rows}
    on_claims, on_public = labels_of({"claims": CLAIMS, **tables}), labels_of(tables)
    assert (on_claims.kind, by_provider(on_claims, "ABCD")) == ("sample", [1, 1, 0, None])
    assert (on_public.kind, by_provider(on_public, [NPI, *"BCD"], 2020)) == ("exclusions", [1, 1, 0, 0])


def test_cases_from_a_file_never_join_the_exclusions_in_a_measure(labels_of):
    labels = labels_of({"exclusions": [exclusion("2021-01-20")], "labels": [verdict("B", True)]})
    rows = pl.DataFrame({"provider_id": [NPI, "B", "C"], "period": 2020})
    assert labels.attach(rows)["label"].to_list() == [1, 1, 0]
    assert labels.outcomes_to_measure(rows).to_list() == [1, 0, 0]


def test_reviewed_cases_are_no_fair_sample_and_overrule_files(labels_of):
    reviewed = pl.DataFrame([verdict("A", True, "2024-01-01"), verdict("B", False, "2024-01-01")])
    alone = labels_of({"claims": CLAIMS}, reviewed=reviewed)
    assert (alone.kind, by_provider(alone, "ABC")) == ("cases", [1, 0, None])
    both = labels_of(
        {"claims": CLAIMS, "labels": [verdict("B", True), verdict("C", False)]}, reviewed=reviewed
    )
    assert (both.kind, by_provider(both, "ABC")) == ("sample", [1, 0, 0])
    assert sorted([*both.already_known, *both.cleared]) == ["A", "B"]


def test_the_description_counts_what_was_left_out(labels_of):
    rows = [
        verdict("A", True),
        verdict("Y", True),
        verdict("Z", False),
    ]
    labels = labels_of({"claims": CLAIMS, "labels": rows})
    assert labels.describe(pl.DataFrame({"provider_id": list("ABCD"), "period": None})) == [
        "Positive providers: 1 (yes in a label file, 1).",
        "Labelled providers left out because they have no billing: 2.",
        "Rows of neither class, which are still scored: 3.",
    ]


def test_label_files_that_disagree(tmp_path):
    (tmp_path / "first.csv").write_text("provider_id,is_fraud\nA,no\nB,no\n")
    (tmp_path / "second.csv").write_text("provider_id,is_fraud\nA,yes\n")
    (tmp_path / "totals_2020.csv").write_text(
        "Rndrng_NPI,Rndrng_Prvdr_Type,Tot_Benes,Tot_Srvcs,Tot_Mdcr_Pymt_Amt\n9000000001,Urology,11,12,13\n"
    )
    dataset = load(sorted(tmp_path.glob("*.csv")), tmp_path / "cache")
    assert by_provider(resolve(dataset), "ABC", 2020) == [1, 0, None]
    assert any("both yes and no" in note for note in dataset.notes)


def test_known_counts_on_the_kaggle_claims(outside, tmp_path):
    dataset = load([outside / "kaggle" / "train"], tmp_path)
    rows = dataset.scan("claims").select("provider_id", period=None).unique().collect()
    labels = resolve(dataset)
    assert labels.attach(rows)["label"].value_counts().sort("label").rows() == [(0, 1652), (1, 440)]
    assert "no billing: 3,318." in labels.describe(rows)[1]
