from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from claimsift.core.errors import InputError
from claimsift.labels import resolve
from claimsift.sources import load
from tests.labels.builders import NPI, by_provider, by_year, claim, day, exclusion, verdict


@pytest.mark.parametrize(
    ("rules", "entry", "last_positive", "after"),
    [
        ("default", exclusion("2016-01-01"), 2015, None),
        ("default", exclusion("2015-12-31"), 2014, None),
        ("default", exclusion("2016-02-20", waived="2016-02-20"), 2015, None),
        ("default", exclusion("2016-02-20", "1128b7", reinstated="2018-01-20"), 2015, None),
        ("default", exclusion("2016-02-20", "1128b14"), 0, None),
        ("neural", exclusion("2016-02-20"), 2015, 0),
        ("neural", exclusion("2015-09-20"), 2015, 0),
        ("neural", exclusion("2015-06-30"), 2014, 0),
        ("neural", exclusion("2016-09-20", waived="2015-01-20"), 2014, 0),
        ("neural", exclusion("2016-02-20", "1128a4"), 0, 0),
        ("rarity", exclusion("2015-09-20"), 2020, 0),
        ("rarity", exclusion("2012-02-29", "1128b4"), 2016, 0),
        ("rarity", exclusion("2015-09-20", reinstated="2017-03-01"), 2016, 0),
        ("rarity", exclusion("2015-09-20", waived="2017-07-01"), 2017, 0),
        ("rarity", exclusion("2012-02-20", "1128c3gi"), 2021, 0),
        ("rarity", exclusion("1990-02-20", "1128c3gii"), 2025, 0),
        ("rarity", exclusion("2015-09-20", "1128b7"), 0, 0),
    ],
)
def test_positive_years(labels_of, rules, entry, last_positive, after):
    labels = labels_of({"exclusions": [entry]}, rules=rules)
    years = range(2012, 2026)
    assert by_year(labels, years) == [1 if year <= last_positive else after for year in years]
    assert by_year(labels, [2015], "someone else") == [0]
    assert labels.kind == "exclusions"


def test_lists_are_pooled_and_a_reinstatement_ends_only_earlier_spans(labels_of):
    entries = [
        exclusion("2014-03-20", "1128b4"),
        exclusion("2014-03-20", "1128b4"),
        exclusion("2014-03-20", "1128b4", reinstated="2016-05-01"),
        exclusion("2019-03-20"),
        exclusion("2014-03-20", npi="9000000002", reinstated="2019-04-01"),
    ]
    labels = labels_of({"exclusions": entries})
    assert labels.exclusions.select("npi", "rule", "start", "end").rows() == [
        (NPI, "1128a1", day("2019-03-20"), None),
        (NPI, "1128b4", day("2014-03-20"), day("2016-05-01")),
        ("9000000002", "1128a1", day("2014-03-20"), day("2019-04-01")),
    ]
    assert labels.already_known.to_list() == [NPI]
    assert labels.positives.row(0)[:3] == (NPI, day("2014-03-20"), "licence revoked or suspended")
    assert by_year(labels, [2013, 2014, 2017]) == [1, None, None]


def test_wider_grounds_count_only_on_request(labels_of):
    reasons = {"A": "424.535(A)(9) Reporting; 424.535(A)(3) Felonies", "B": "424.535(a)(1) Noncompliance"}
    revoked = [
        {"provider_id": k, "reason": v, "revocation_date": day("2020-01-05")} for k, v in reasons.items()
    ]
    tables = {"exclusions": [exclusion("2020-01-20", "1128a4", "C")], "revocations": revoked}
    assert by_provider(labels_of(tables), "ABC", 2019) == [0, 0, None]
    assert by_provider(labels_of(tables, drug_felonies=True), "ABC", 2019) == [0, 0, 1]
    widened = labels_of(tables, revocations=True)
    assert by_provider(widened, "ABC", 2019) == [1, 0, None]
    assert widened.exclusions["npi"].to_list() == ["C"]


@pytest.mark.parametrize(
    ("options", "cause"), [({"revocations": True}, "revoked"), ({"rules": "x"}, "rarity")]
)
def test_impossible_options_are_refused(labels_of, options, cause):
    with pytest.raises(InputError, match=cause):
        labels_of({}, **options)


def test_exclusions_reach_claims_through_npis(labels_of):
    claims = [
        claim("A", NPI),
        claim("B", "9000000002"),
        claim("C", "9000000003"),
        claim("D"),
        claim("9000000005"),
    ]
    entries = [
        exclusion("2020-07-01"),
        exclusion("2020-06-30", npi="9000000002"),
        exclusion("2021-01-20", npi="9000000005"),
    ]
    labels = labels_of({"claims": claims, "exclusions": entries})
    assert by_provider(labels, [*"ABCD", "9000000005"]) == [1, None, 0, None, 1]
    assert labels.already_known.to_list() == ["9000000005", "A", "B"]
    assert labels.exclusions["npi"].to_list() == [NPI, "9000000002", "9000000005"]


def test_a_list_does_nothing_to_claims_without_npis(labels_of):
    labels = labels_of({"claims": [claim("A")], "exclusions": [exclusion("2021-01-20")]})
    assert (labels.kind, by_provider(labels, "A"), labels.exclusions.height) == ("none", [None], 1)
    assert "no provider in the claims has an NPI" in labels.notes[0]


@pytest.mark.parametrize("rules", ["default", "neural", "rarity"])
def test_nothing_later_changes_the_labels_known_by_a_day(labels_of, rules):
    place = {"street": "1 Elm St", "zip_code": "00001"}
    then = {
        "exclusions": [exclusion("2017-03-20", **place)],
        "labels": [verdict("A", True, "2018-12-31")],
        "revocations": [{"provider_id": "R", "reason": "(a)(8)", "revocation_date": day("2018-01-01")}],
    }
    now = {
        "exclusions": [
            exclusion("2017-03-20", reinstated="2019-02-01", waived="2019-01-01", waiver_state="TX", **place),
            exclusion("2019-01-01", npi="B", **place),
        ],
        "labels": [
            *then["labels"],
            verdict("A", False, "2019-01-01"),
            verdict("C", True),
            verdict("D", False),
        ],
        "revocations": [
            {**then["revocations"][0], "provider_id": "S", "revocation_date": day("2019-01-01")},
            *then["revocations"],
        ],
    }
    options = {"rules": rules, "revocations": True}
    early, late = (labels_of(tables, known_by=date(2018, 12, 31), **options) for tables in (then, now))
    for name in ("positives", "exclusions", "excluded_addresses", "outcomes"):
        assert_frame_equal(getattr(early, name), getattr(late, name))
    assert late.already_known.to_list() == [NPI, "A", "R"]
    assert late.excluded_addresses.rows() == [(NPI, "1 Elm St", "00001", day("2017-03-20"))]
    assert labels_of(now, **options).already_known.to_list() == ["B", "C", "R", "S"]


def test_known_counts_on_the_part_b_sample(outside, tmp_path):
    dataset = load([outside / "partb_providers", outside / "leie"], tmp_path)
    rows = pl.concat(dataset.scan("part_b_totals", period=year) for year in dataset.periods).collect()
    labels = resolve(dataset)
    label = labels.attach(rows)["label"]
    assert (label.sum(), label.null_count(), len(label)) == (538, 34, 11_748)
    assert labels.exclusions["npi"].n_unique() == 9_875
    assert labels.describe(rows)[0].startswith("Positive providers: 538 (")
