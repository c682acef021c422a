"""Statuses, settings, totals and ids are read on evidence or as the mapping says, and never guessed."""

import pytest

from claimsift.core.errors import InputError
from claimsift.sources import inspect, reconcile
from tests.sources.samples import extracts, mapped, paid, table


def column(dataset, name, table="claims"):
    return dataset.scan(table).sort("claim_id").collect()[name].to_list()


@pytest.mark.parametrize(("key", "word"), [("status", "RVS"), ("outcome", "P"), ("setting", "Medical")])
def test_an_unknown_word_stops_the_run_even_if_bad_rows_are_skipped(read, key, word):
    with pytest.raises(
        InputError, match=rf'line 3, column {key}: .{word}.*"ZZ".*\[values\].* = \["{word}"\]'
    ):
        read(extracts(f"id,{key},usd", f"A,,10 B,{word},10 C,ZZ,10"), skip_bad_rows=True)


def test_own_words_are_added_to_the_usual_ones(read):
    files = extracts(
        "id,status,usd", "A,1,90 A,rvs,90 B,2,7 C,Paid,5 C,08,5", values='reversal="RVS"\noriginal=[2]'
    )
    assert paid(read(files), "claims") == 7


def test_digits_are_no_frequency_codes_in_a_feed_that_numbers_otherwise(read):
    rows, values = "A,0,90 A,1,90 A,2,60", "original = [0]\nreplacement = [2]\n"
    with pytest.raises(InputError, match="'0' is not a status"):
        read(extracts("id,status,usd", rows))
    with pytest.raises(InputError, match="'1' is not a status"):
        read(extracts("id,status,usd", rows, values=values))
    assert paid(read(extracts("id,status,usd", rows, values=values + "void = [1]")), "claims") == 60


def test_a_column_can_have_words_of_its_own(read):
    values = "[values.payment_status]\ndenied = [1]\noriginal = [0]"
    assert paid(read(extracts("id,status,outcome,usd", "A,1,1,90 B,1,0,5", values=values)), "claims") == 5


def test_the_letter_i_is_inpatient_only_beside_o(read):
    assert column(read(extracts("id,setting,usd", "A,I,1 B,o,1")), "setting") == ["inpatient", "outpatient"]
    with pytest.raises(InputError, match="'I' is not a setting"):
        read(extracts("id,setting,usd", "A,I,1 B,P,1"))


def test_each_type_of_bill_has_its_setting(read):
    settings = {
        "0111": "inpatient", "121": "ancillary", "132": "outpatient", "141": "outpatient", "181": "nursing",
        "212": "nursing", "329": "home_health", "721": "dialysis", "813": "hospice", "851": "outpatient",
    }  # fmt: skip
    rows = " ".join(f"{n},{bill},I,{n}" for n, bill in enumerate(settings))
    assert column(read(extracts("id,bill,setting,usd", rows)), "setting") == list(settings.values())


def tuva(claims, amount, charge=None, kind="institutional"):
    return table(
        [
            {"claim_id": f"{kind}{n}", "claim_line_number": line, "claim_type": kind, "person_id": f"M{n}"}
            | {"claim_start_date": "2023-01-05", "billing_npi": "9000000001", "hcpcs_code": code}
            | {"paid_amount": amount(n, line), "charge_amount": charge}
            for n in range(claims)
            for line, code in enumerate(["80053", "85025", "71046"], 1)
        ]
    )


def test_a_total_on_every_line_counts_once_where_the_file_shows_it(read):
    files = {
        "above_charges.csv": tuva(4, lambda n, line: 500, charge=200),
        "by_line.csv": tuva(20, lambda n, line: line, kind="professional"),
    }
    assert paid(read(files), "claims") == 4 * 500 + 20 * 6
    dataset = read(files | {"above_charges.csv": tuva(20, lambda n, line: 100 + n)})
    (balance,) = reconcile(dataset.files).balances
    assert (balance.read, balance.analysed) == (3 * 2190 + 120, 2190 + 120)
    assert "in paid_amount. Each counts once" in dataset.files[0].notes[0]


def test_each_setting_has_its_own_style(read):
    rows = [f"S{n},P,M{n},2023-01-05,{900 + n},111,{code}" for n in range(20) for code in (120, 250)]
    rows += [f"V{n},P,M{n},2023-02-05,{code},131,{code}" for n in range(8) for code in (300, 450)]
    dataset = read(mapped(f"{PLAIN},bill_type,revenue_code", *rows))
    assert paid(dataset, "claims") == sum(range(900, 920)) + 8 * 750


def test_totals_need_a_claim_id(read):
    with pytest.raises(InputError, match='paid_per = "claim" needs claim_id'):
        read(extracts("cpt,usd", "1,100 2,100", top='paid_per = "claim"'))


def test_equal_amounts_that_could_be_either_are_refused(read):
    with pytest.raises(InputError, match=r'line 2, column paid_amount: .*paid_per = "claim"'):
        read({"a.csv": tuva(5, lambda n, line: 50)})
    assert paid(read({"mapping.toml": 'paid_per = "claim"'}), "claims") == 250
    assert paid(read({"mapping.toml": 'paid_per = "line"'}), "claims") == 750


PLAIN = "claim_id,provider_id,patient_id,start_date,paid"


def two_files(first, second, top=""):
    files = mapped(PLAIN, *first) | {"later.csv": "\n".join([PLAIN, *second, ""])}
    return files | {"mapping.toml": f"{top}\n{files['mapping.toml']}"}


@pytest.mark.parametrize(("usual", "other"), [("AB12", "ab12"), ("000345", "345")])
def test_ids_that_each_file_spells_in_its_own_way_are_one(read, usual, other):
    rows = [f"{{0}}{n},{{0}},{{0}},2023-01-0{n},{n}" for n in (1, 2, 3)]
    files = two_files([row.format(usual) for row in rows[:2]], [row.format(other) for row in rows[1:]])
    dataset = read(files | {"labels.csv": f"provider,fraud\n{other},yes\n"})
    claims = dataset.scan("claims").collect()
    assert (claims["paid"].sum(), {*claims["provider_id"], *claims["patient_id"]}) == (6, {usual})
    assert dataset.scan("labels").collect()["provider_id"].item() == usual
    assert any(f"{other} for {usual}" in note for note in reconcile(dataset.files).notes)


def test_two_spellings_in_one_file_are_for_the_mapping_to_settle(read):
    rows = ["A,007,M,2023-01-05,1", "B,7,M,2023-01-06,2"]
    with pytest.raises(
        InputError, match=r"'007' in claims.csv, line 2, and '7' in .* identifiers = \"loose\""
    ):
        read(two_files(rows, []))
    assert column(read(two_files(rows, [], 'identifiers = "loose"')), "provider_id") == ["007", "007"]
    assert column(read(two_files(rows, [], 'identifiers = "exact"')), "provider_id") == ["007", "7"]


def test_two_spellings_with_different_npis_are_not_joined(read):
    files = mapped(f"{PLAIN},provider_npi", "A,007,M,2023-01-05,1,9000000001")
    with pytest.raises(InputError, match="differ only in letter case or leading zeros"):
        read(files | {"b.csv": files["claims.csv"].replace("007", "7").replace("0001", "0002")})


CLAIMS = [
    {"BENE_ID": f"B{n}", "CLM_ID": f"K{n}", "NCH_CLM_TYPE_CD": 71, "CLM_THRU_DT": "05JAN2023"}
    for n in range(4)
]
CCW = {
    "bcarrier_claims.csv": table(
        [
            row
            | {"CLM_FROM_DT": "05JAN2023", "CLM_PMT_AMT": 70 * (n > 0), "CARR_CLM_PMT_DNL_CD": min(n, 1)}
            | {"CARR_CLM_BLG_NPI_NUM": "9000000001" if n < 3 else None}
            for n, row in enumerate(CLAIMS)
        ]
    ),
    "bcarrier_line.csv": table(
        [
            row
            | {"LINE_NUM": line, "HCPCS_CD": code, "LINE_NCH_PMT_AMT": amount, "LINE_PRCSG_IND_CD": outcome}
            | {"ORG_NPI_NUM": "9000000002"}
            for row in CLAIMS
            for line, code, amount, outcome in [
                (1, "99213", 50, "A"),
                (2, "80053", 20, "A"),
                (3, "80053", 0, "M"),
            ]
        ]
    ),
    "bcarrier_demo_codes.csv": table([row | {"DEMO_ID_SQNC_NUM": 1} for row in CLAIMS]),
}


def test_ccw_claims_and_their_lines_are_joined_and_count_once(read):
    dataset = read(CCW)
    claims = dataset.scan("claims").select("claim_id", "provider_id", "setting", "paid").sort("claim_id")
    assert claims.collect().rows() == [
        (f"K{n}", f"900000000{1 + n // 3}", "professional", 70) for n in (1, 2, 3)
    ]
    assert sorted(column(dataset, "paid", "claim_lines")) == [20] * 3 + [50] * 3
    assert reconcile(dataset.files).balances[0].analysed == 210
    assert [file.name for file in dataset.passed_over] == ["bcarrier_demo_codes.csv"]


def test_lines_without_their_claims_are_refused(read, write):
    with pytest.raises(InputError, match="give the file of those claims with it"):
        read({"lines.csv": CCW["bcarrier_line.csv"]})
    files = inspect([write({})])
    assert (len(files[0].problems), reconcile(files).balances[0].analysed) == (1, 0)
