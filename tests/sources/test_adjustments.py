"""Single claims whose right answer can be seen at a glance, and those that have none."""

import pytest

from claimsift.core.errors import InputError
from claimsift.sources import reconcile
from tests.sources.samples import extracts, mapped

FEB, MAR, APR = "2020-02-01", "2020-03-01", "2020-04-01"

#: The columns, each file's rows, and what each remaining claim paid.
NETTED = {
    "reversed": ("id,usd", ["A,100 A,-100 B,5"], [5]),
    "reversed in a later file": ("id,usd", ["A,100 B,5", "A,(100.00)"], [5]),
    "adjusted": ("id,usd", ["A,100", "A,-20"], [80]),
    "credited in two parts": ("id,usd", ["A,100 A,-60 A,-40 B,5"], [5]),
    "paid again": ("id,usd", ["A,100 A,-100 A,100"], [100]),
    "paid again in a later file": ("id,usd", ["A,100 B,5", "A,-100 A,100"], [5, 100]),
    "reversed in an overlapping file": ("id,usd", ["A,100 B,5", "A,100 B,5 A,-100 C,7"], [5, 7]),
    "reversed under another id": ("id,usd", ["A,100 B,100 R,-100"], [100]),
    "a credit with nothing to change": ("id,usd", ["A,-30 B,5"], [-30, 5]),
    "repeated": ("id,usd", ["A,100 A,100", "A,100 B,5"], [5, 100]),
    "billed twice": ("id,usd", ["A,100 B,100"], [100, 100]),
    "lines that differ in an unread column": ("id,tooth,usd", ["A,1,50 A,2,50", "A,1,50"], [100]),
    "lines in two files": ("id,n,usd", ["A,1,50", "A,02,30"], [80]),
    "an extract that starts inside a claim": ("id,n,usd", ["B,1,5 A,1,50 A,2,30", "A,2,30 B,1,5"], [5, 80]),
    "no id, billed twice": ("usd", ["100 100"], [100, 100]),
    "no id, overlapping": ("usd", ["100 100 5", "100 100 5 7"], [5, 7, 100, 100]),
    "no id, billed again later": ("usd", ["100 1 2", "100 3 4"], [1, 2, 3, 4, 100, 100]),
    "no id, reversed": ("usd", ["100 100 5", "-100"], [5, 100]),
    "no id, paid again in a later file": ("usd", ["100", "-100 100"], [100]),
    "no id, adjusted": ("usd", ["100 -20"], [80]),
    "voided": ("id,status,usd", ["A,paid,100 A,VOID,100 B,paid,5"], [5]),
    "voided with no amount": ("id,status,usd", ["A,1,70 A,8,0 B,1,5"], [5]),
    "voided with another amount": ("id,status,usd", ["A,1,70 A,8,-20 B,1,5"], [5]),
    "reversed in part": ("id,status,usd", ["A,paid,70 A,reversal,20"], [50]),
    "voided by link": ("id,was,status,usd", ["A,,1,100 V,A,8,100 B,,1,5"], [5]),
    "only voided": ("id,status,usd", ["A,void,100 B,paid,5"], [5]),
    "one line marked void": ("id,n,status,usd", ["A,1,void,50 A,2,paid,50"], [50]),
    "payment and reversal both marked": ("id,status,usd", ["A,reversed,90 A,reversed,-90 A,paid,90"], [90]),
    "replaced twice": ("id,was,status,usd", ["Z,,1,100", "Y,Z,7,80 X,Y,7,70"], [70]),
    "replaced twice by date": ("id,status,on,usd", [f"A,7,{APR},70 A,1,{FEB},90 A,7,{MAR},80"], [70]),
    "replaced, then voided": ("id,status,usd", ["A,1,90 A,7,80 A,8,-80 B,1,5"], [5]),
    "reversal sorts last": ("id,was,status,on,usd", [f"M,,1,{FEB},90 Z,M,8,{MAR},-90 A,M,7,{MAR},60"], [60]),
    "the original came before the files": ("id,was,status,usd", ["R,A,8,-90 S,A,7,90"], [90]),
    "both halves marked as replacements": ("id,status,usd", ["A,1,90 A,7,-90 A,7,60"], [60]),
    "replaced without a link": ("id,status,usd", ["A,1,90 B,7,60"], [60]),
    "one line replaced": ("id,n,status,usd", ["A,1,1,50 A,2,1,30 A,2,8,-30 A,2,7,20"], [70]),
    "zeros for no original": ("id,was,status,usd", ["A,0,1,10 B,000,1,20 C,0,1,30 D,C,7,25"], [10, 20, 25]),
    "a link that lost its zeros": ("id,was,status,usd", ["007,,1,90 008,7,7,60"], [60]),
    "line reversed": ("id,cpt,usd", ["A,99213,50 A,80053,10 A,80053,-10 B,1,5 B,2,0 B,1,-5"], [50]),
    "denied with an amount": ("id,status,usd", ["A,Denied,100 B,PENDED,60 C,PAID,5"], [5]),
    "denied, then paid": ("id,outcome,usd", ["A,denied,100", "A,paid,90"], [90]),
    "a denied replacement": ("id,status,outcome,usd", ["A,1,paid,90 A,7,denied,60"], [90]),
    "a denial reversed": ("id,status,outcome,usd", ["A,1,denied,90 A,8,reversed,-90 A,7,paid,90"], [90]),
    "a denial reprocessed": (
        "id,status,on,usd",
        [f"A,denied,{FEB},0 A,reversal,{MAR},0 A,paid,{MAR},80"],
        [80],
    ),
    "a denial reprocessed by link": (
        "id,was,status,usd",
        ["A,,denied,90 R,A,reversal,-90 B,A,paid,90"],
        [90],
    ),
    "voided later under its own id": ("id,status,on,usd", [f"A,1,{FEB},90 V,8,{MAR},90 B,1,{FEB},5"], [5]),
    "voided, then billed again": ("id,status,on,usd", [f"A,void,{FEB},90 B,paid,{MAR},90"], [90]),
    "a denied duplicate voided": ("id,status,usd", ["A,paid,90 B,denied,90 B,void,90"], [90]),
    "a replacement beside other care": ("id,cpt,status,usd", ["A,99213,1,90 B,71046,7,60"], [60, 90]),
    "a replacement with another level": ("id,cpt,status,usd", ["A,99214,1,90 B,99213,7,60"], [60]),
    "a replacement adds a line": ("id,cpt,status,usd", ["A,1,1,90 A,1,8,-90 A,1,7,60 A,2,7,20"], [80]),
    "a link outranks a date": ("id,was,status,on,usd", [f"A,,1,{MAR},90 B,A,7,{FEB},60"], [60]),
    "paid again on the first paid date": ("id,on,usd", [f"A,{FEB},90", f"A,{FEB},-90 A,{FEB},90"], [90]),
    "adjusted by the payer": ("id,bill,usd", ["A,111,90 A,11I,60"], [60]),
    "voided by its type of bill": ("id,bill,usd", ["A,0131,90 A,0138,90 B,0131,5"], [5]),
    "never paid": ("id,usd", ["A,NULL B,5"], [0, 5]),
}


def amounts(dataset):
    claims = dataset.scan("claims").collect()
    assert claims.select("patient_id", "claim_id").is_unique().all()
    assert reconcile(dataset.files).balances[0].analysed == claims["paid"].sum()
    return sorted(claims["paid"])


@pytest.mark.parametrize("case", NETTED)
def test_netting(read, case):
    columns, files, expected = NETTED[case]
    assert amounts(read(extracts(columns, *files))) == expected


#: The columns, each file's rows, and what the claims paid as a ledger and as snapshots.
AMBIGUOUS = {
    "restated": ("id,usd", ["A,100 B,5", "A,80 B,5"], [5, 180], [5, 80]),
    "another code on its line": ("id,n,cpt,usd", ["A,1,99214,90", "A,1,99213,90"], [180], [90]),
    "another code among equal claims": (
        "id,cpt,usd",
        ["A,99214,90 B,1,5", "A,99213,60 B,1,5"],
        [5, 150],
        [5, 60],
    ),
    "voided, or voided and billed again": ("id,status,usd", ["A,void,90 B,paid,90"], [], [90]),
    "another level": ("id,cpt,usd", ["A,99214,90", "A,99213,60"], [150], [60]),
    "restated with its adjustments": ("id,usd", ["A,100", "A,90 A,-90 A,80"], [180], [80]),
    "voided in an overlap, or paid again": (
        "id,status,usd",
        ["A,1,90 B,1,5", "A,1,90 A,8,-90"],
        [5, 90],
        [5],
    ),
    "a line dropped": ("id,n,usd", ["A,1,50 A,2,30 B,1,5", "A,1,50 B,1,5"], [5, 80], [5, 50]),
    "paid, then denied": ("id,status,usd", ["A,paid,90 B,paid,5", "A,denied,90"], [5, 90], [5]),
    "paid later in the earlier file": ("id,on,usd", [f"A,{MAR},80", f"A,{FEB},100"], [180], [80]),
    "linked without a status": ("id,was,usd", ["A,,100 B,A,80"], [180], [80]),
    "an unlinked void with no amount": ("id,status,usd", ["A,1,90 V,8,0 V2,denied,1"], [], [90]),
    "no id, restated": ("cpt,usd", ["1,100 2,5 3,7", "1,80 2,5 3,7"], [5, 7, 80, 100], [5, 7, 80]),
}


@pytest.mark.parametrize("case", AMBIGUOUS)
def test_what_only_the_kind_of_feed_can_settle(read, case):
    columns, files, *expected = AMBIGUOUS[case]
    with pytest.raises(InputError, match=r'\.csv, line \d .* and \d\.csv, line \d .*feed = "snapshot"'):
        read(extracts(columns, *files))
    for feed, paid in zip(["ledger", "snapshot"], expected, strict=True):
        assert amounts(read(extracts(columns, *files, top=f'feed = "{feed}"'))) == paid


@pytest.mark.parametrize(
    ("columns", "rows"),
    [
        ("id,status,usd", "A,1,90 A,7,80 A,7,70"),
        ("id,status,usd", "A,7,80 A,7,70"),
        ("id,n,status,usd", "A,1,1,90 A,1,7,80 A,1,7,70"),
        ("id,was,status,usd", "A,,1,90 B,A,7,80 C,A,7,70"),
        ("id,status,usd", "A,1,90 A,7,80 A,8,0"),
        ("id,status,on,usd", f"A,1,{FEB},90 A,7,{MAR},80 A,7,{MAR},70"),
    ],
)
def test_versions_in_no_order_are_refused(read, columns, rows):
    with pytest.raises(InputError, match=r"about claim [A-C], and nothing shows which came last.*paid_date"):
        read(extracts(columns, rows))


def test_snapshots_in_one_file_and_a_file_of_reversals(read):
    files = extracts(
        "id,n,on,usd", f"A,1,{FEB},90 A,1,{MAR},80 B,1,{FEB},7", f"B,1,{MAR},-7", top='feed = "snapshot"'
    )
    assert amounts(read(files)) == [80]


LINKED = "claim_id,provider_id,patient_id,start_date,paid,status,original_claim_id"


@pytest.mark.parametrize("none", ["?", "999999", "00000-00"])
def test_an_original_that_unrelated_claims_name_is_none(read, none):
    rows = [f"C{n},P,M,2023-01-0{n},{n}0,1,{none}" for n in (1, 2, 3)]
    assert amounts(read(mapped(LINKED, *rows, "D,P,M,2023-01-03,5,7,C3"))) == [5, 10, 20]


def test_a_replacement_can_correct_the_patient(read):
    rows = [
        "A,P,M1,2023-01-05,90,1,",
        "B,P,M2,2023-01-05,80,7,A",
        "C,Q,M3,2023-02-05,5,1,",
        "D,P,M4,2023-03-05,2,7,C",
    ]
    dataset = read(mapped(LINKED, *rows))
    assert amounts(dataset) == [2, 5, 80]
    assert reconcile(dataset.files).balances[0].less == (("Payments that were reversed or voided", 1, 90),)


def test_a_void_needs_no_provider_or_date_of_its_own(read):
    rows = ["A,P,M,2023-01-05,90,1,", "V,0000000000,M,1900-01-01,0,8,A", "B,P,M,2023-01-06,5,1,"]
    assert amounts(read(mapped(LINKED, *rows))) == [5]


def test_an_id_that_comes_again_for_other_care_is_another_claim(read):
    files = mapped(LINKED, "1,P,M,2022-01-05,90,1,") | {"later.csv": f"{LINKED}\n1,Q,M,2023-01-05,5,1,\n"}
    assert sorted(read(files).scan("claims").collect()["paid"]) == [5, 90]


def test_such_a_claim_can_be_listed_and_left_out(read):
    dataset = read(extracts("id,status,usd", "A,1,90 A,7,80 A,7,70 B,1,5"), skip_bad_rows=True)
    assert (amounts(dataset), dataset.rejected["line"].to_list()) == ([5], [2, 3, 4])


def test_links_in_a_circle_are_refused(read):
    with pytest.raises(InputError, match="each is said to come after the other"):
        read(extracts("id,was,status,usd", "A,B,7,90 B,A,7,80"))


def test_a_history_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr("claimsift.sources.claims.adjustments.MAX_HISTORY_ROWS", 3)
    with pytest.raises(InputError, match="Claim A has over 3 rows"):
        read(extracts("id,usd", "A,1 A,2 A,3 A,-1"))


def test_an_extract_of_final_versions_keeps_a_replacement_beside_another_claim(read):
    rows = [f"C{n},P,M{n},2023-01-05,10,7" for n in range(5)] + ["D,P,M0,2023-01-05,3,1"]
    assert sum(amounts(read(mapped("claim_id,provider_id,patient_id,start_date,paid,status", *rows)))) == 53


def without_ids(*pieces):
    header = "provider_id,patient_id,start_date,paid"
    return mapped(header) | {f"{n}.csv": "\n".join([header, *rows, ""]) for n, rows in enumerate(pieces)}


VISITS = [f"P{n % 7},M{n},2022-{1 + n // 50:02}-{1 + n // 2 % 25:02},{n}" for n in range(600)]


def test_several_extracts_without_ids_that_overlap_a_little(read):
    files = without_ids(VISITS[:211], VISITS[200:420], VISITS[380:], VISITS[590:])
    assert amounts(read(files)) == list(range(600))


def test_many_shared_rows_on_days_that_show_no_overlap_are_refused(read):
    files = without_ids(VISITS[::2] + VISITS[1::20], VISITS[1::2] + [row.replace("M", "N") for row in VISITS])
    with pytest.raises(InputError, match="do not show whether the files overlap"):
        read(files)
    files["mapping.toml"] = 'feed = "snapshot"\n' + files["mapping.toml"]
    assert sum(amounts(read(files))) == 2 * sum(range(600))


def test_a_replacement_can_move_a_total_to_another_provider(read):
    header = "claim_id,provider_id,patient_id,start_date,claim_paid,status"
    dataset = read(mapped(header, "A,P1,M,2023-01-05,90,1", "A,P2,M,2023-01-05,80,7"))
    assert dataset.scan("claims").select("provider_id", "paid").collect().rows() == [("P2", 80)]
