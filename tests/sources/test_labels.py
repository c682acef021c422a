from datetime import date

import pytest

from claimsift.core.errors import InputError
from tests.sources.samples import kaggle_claims

CLAIMS = {"claims.csv": kaggle_claims(range(25))}
EVERYONE = "Provider\n" + "".join(f"P{number}\n" for number in range(25))


@pytest.mark.parametrize(
    ("name", "text", "verdict"),
    [
        ("labels.csv", "npi;Is Fraud;colour\nP0;FALSE;red\nP1;1;red\n", False),
        ("labels.csv", "provider,label\nP0,no\nP0,yes\n", True),
        ("Test-1542969243754.csv", "Provider\nP0\n", None),
        ("license_revocations.csv", "npi,is_fraud\nP0,1\n", True),
        ("renamed.csv", EVERYONE, None),
    ],
)
def test_a_verdict_or_kaggles_roster_needs_no_option(read, name, text, verdict):
    assert read(CLAIMS | {name: text}).rows_of("labels", "P0").rows() == [("P0", verdict, None)]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("Provider\nP0\nP1\n", "give the file as --cases"),
        ("provider_id,provider_name\nP0,Elm Clinic\n", "If it is a directory, leave it out"),
        ("provider_id,city,status\nP0,Ames,1\n", 'provider_id = "provider_id" and is_fraud = "status"'),
        ("npi,flag,Scheme Fraud Seen\nP0,Y,N\n", 'is_fraud = "Scheme Fraud Seen"'),
        ("clm,npi,member_id,dos,amt,fraud\nC,P0,M,2009-01-01,500,0\n", "not a file that claimsift knows"),
        ("provider,claim_id,fraud\nP,C,1\n", "not a file that claimsift knows"),
    ],
)
def test_no_other_list_of_providers_gives_labels(read, text, advice):
    with pytest.raises(InputError, match=rf"other\.csv .*{advice}"):
        read(CLAIMS | {"other.csv": text})


def test_a_mapping_names_the_verdict(read):
    mapping = '[labels]\nprovider_id = "Who"\nis_fraud = "Status"\n'
    dataset = read(CLAIMS | {"r.csv": "Who,Status\nP0,Cleared\nP1,Confirmed\n", "mapping.toml": mapping})
    assert dataset.scan("labels").collect()["is_fraud"].to_list() == [False, True]


@pytest.mark.parametrize(
    ("text", "known"),
    [
        ("Provider\nP0\nTotal\n(1 row affected)\n", None),
        ("Provider ID,Date,Remarks,Status\nP0,2020-03-01,x,closed\nP0,2020-01-01\n", date(2020, 1, 1)),
        ("Cases of 2020\n\nNPI,Claim No,Last Name,City\nP0,C1,Doe,Ames\n", None),
    ],
)
def test_a_list_that_is_given_as_cases(read, write, text, known):
    dataset = read(CLAIMS | {"ours.csv": text}, cases=[write({}) / "ours.csv"])
    assert dataset.scan("labels").collect().rows() == [("P0", True, known)]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("provider,outcome\nP0,confirmed\nP1,cleared\n", "line 3 says 'cleared' in column outcome"),
        ("npi,status\nP0,Confirmed\nP1,Dismissed\n", "line 3 says 'Dismissed' in column status"),
        ("npi,decision\nP0,not fraud\n", "line 2 says 'not fraud' in column decision"),
        (CLAIMS["claims.csv"], "holds Kaggle claims"),
    ],
)
def test_cases_that_may_not_all_be_cases_are_refused(read, write, text, fault):
    with pytest.raises(InputError, match=f"was given as --cases, but {fault}"):
        read(CLAIMS | {"ours.csv": text}, cases=[write({}) / "ours.csv"])
