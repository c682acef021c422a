import polars as pl
import pytest

from claimsift.web.state.search import WORDS, matches

NAMES = {
    "1": "O'Donnell, Mary",
    "2": "O DONNELL, SEAN",
    "3": "Wójcik, Łukasz",
    "4": "Smith-Jones, Ann",
    "5": "Do, Anh",
    "6": "Tran, Anh",
    "7": "St. Mary\N{RIGHT SINGLE QUOTATION MARK}s Clinic",
    "12-345": "Groß, Søren",
}
PROVIDERS = pl.DataFrame({"provider_id": list(NAMES), "name": list(NAMES.values())}).with_columns(words=WORDS)


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("odonnell", ["1", "2"]),
        ("O\N{RIGHT SINGLE QUOTATION MARK}Donnell", ["1", "2"]),
        ("o donnell", ["1", "2"]),
        ("Dr. Mary H. O'Donnell, MD", ["1"]),
        ("Dr.Sean O'Donnell Jr., D.O.", ["2"]),
        ("lukasz wojcik", ["3"]),
        ("Jones-Smith, PA-C", ["4"]),
        ("smithjones", ["4"]),
        ("Anh Do", ["5"]),
        ("Anh Tran, DO", ["6"]),
        ("st marys clinic, LLC", ["7"]),
        ("soren gross", ["12-345"]),
        ("12-345", ["12-345"]),
        ("12345", ["12-345"]),
        ("Dr. Mary Tran", []),
        ("...", []),
    ],
)
def test_a_name_is_found_however_it_is_written(query, found):
    assert PROVIDERS.filter(matches(query))["provider_id"].to_list() == found
