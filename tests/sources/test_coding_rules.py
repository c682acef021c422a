import io
import zipfile
from datetime import date

import pytest

from claimsift.core.errors import InputError

PAIRS = (
    "Column1/Column2 Edits\n"
    "Column 1\tColumn 2\t*=in existence\tEffective\tDeletion\tModifier\tPTP Edit Rationale\n"
    "\t\tprior to 1996\tDate\tDate\t0=not allowed\n\t\t\t\t*=no data\t1=allowed\n\t\t\t\t\t9=not applicable\n"
    "11111\t22222\t\t20000701\t*\t0\tInvented\n11111\t33333\t\t20000701\t20000701\t9\tInvented\n"
)
LIMITS = (
    '"An invented notice, of several lines.\n\nIt ends, here.",,,\n'
    '"HCPCS/\nCPT Code",{} Services MUE Values,MUE Adjudication Indicator,MUE Rationale\n'
    "00111,0,3 Date of Service Edit: Clinical,Invented\n22222,4,1 Line Edit,Invented\n"
)
ADD_ONS = (
    "111111       22222       2013091\n"
    "111111       33333202036620130912021365\n"
    "20444T       CCCCC       2024001       Contractor Defined Primary Codes\n"
)
EDITS = [
    ("0444T", None, 2, date(2024, 1, 1), None),
    ("11111", "22222", 1, date(2013, 4, 1), None),
    ("11111", "33333", 1, date(2013, 4, 1), date(2020, 12, 31)),
]
FEES = (
    ",,An invented fee schedule,,,\n,,,STATUS,GLOB,CONV\nHCPCS,MOD,DESCRIPTION,CODE,DAYS,FACTOR\n"
    "11111,,One,A,090,33\n11111,53,One,A,000,33\n22222,,Two,A,000,33\n33333,,Three,A,XXX,33\n"
)


def zipped(name, text):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(name, text)
    return packed.getvalue()


def rows(dataset, table):
    return dataset.scan(table).collect().rows()


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"ccipra-v320r0-f1.txt": PAIRS, "ccioph-v320r0-f1.txt": PAIRS}, {"practitioner", "hospital"}),
        ({"edits.zip": zipped("ccioph-v320r0-f1.TXT", PAIRS)}, {"hospital"}),
        ({"2026q1-practitioner-ptp-edits.zip": zipped("f1.txt", PAIRS)}, {"practitioner"}),
        ({"edits.txt": "Outpatient Hospital PTP Edits\n" + PAIRS}, {"hospital"}),
        ({"edits.txt": PAIRS}, {None}),
    ],
)
def test_code_pairs_apply_to_whom_their_file_names(read, files, expected):
    dataset = read(files)
    assert set(rows(dataset, "code_pairs")) == {
        ("11111", "22222", date(2000, 7, 1), None, False, who) for who in expected
    }
    assert dataset.files[0].rows == 2
    assert any("indicator 9" in note for note in dataset.files[0].notes)


@pytest.mark.parametrize(
    ("title", "who", "name", "day"),
    [
        ("Practitioner", "practitioner", "MCR_MUE_PractitionerServices_Eff_07-01-2026", date(2026, 7, 1)),
        ("Outpatient Hospital", "hospital", "medicare-ncci-2026-q4-mue-table", date(2026, 10, 1)),
        ("DME Supplier", "equipment", "limits", None),
    ],
)
def test_unit_limits(read, title, who, name, day):
    assert rows(read({f"{name}.csv": LIMITS.format(title)}), "unit_limits") == [
        ("00111", who, 0, True, day), ("22222", who, 4, False, day),
    ]  # fmt: skip


def test_an_unknown_adjudication_indicator_is_refused(read):
    with pytest.raises(InputError, match=r"line 7.*starts with 1, 2 or 3"):
        read({"limits.csv": LIMITS.format("Practitioner").replace("1 Line", "12 Line")})


@pytest.mark.parametrize("text", [ADD_ONS, f"A notice\n\n{ADD_ONS}\n".replace("\n", "\r\n")])
def test_add_on_codes_of_fixed_width(read, text):
    assert rows(read({"add-ons.zip": zipped("AOC_V2026Q1-MCR.txt", text)}), "add_on_codes") == EDITS


def test_a_shifted_add_on_row_is_refused(read):
    with pytest.raises(InputError, match="line 4 does not have its codes and dates"):
        read({"add-ons.txt": ADD_ONS + "155555      22222       2013091\n"})


def test_add_on_codes_under_the_header_of_the_workbook(read):
    text = (
        "A notice\nAOC_Edit_Type,Add-On_Code,AOC_DelDT,Primary_Code,Primary_Code_DelDT,AOC_Edit_EffDT,"
        "AOC_Edit_DelDT,Special_Instruction_Notes\n"
        "1,11111,,22222,,2013091,,\n1,11111,,33333,2020366,2013091,2021365,\n2,0444T,,CCCCC,,2024001,,Any\n"
    )
    assert rows(read({"add-ons.csv": text}), "add_on_codes") == EDITS


def test_each_code_has_its_shortest_global_period(read):
    assert rows(read({"2025.csv": FEES}), "global_periods") == [("11111", 90), ("22222", 0)]
    dataset = read({"2026.csv": FEES.replace("090", "10")})
    assert rows(dataset, "global_periods") == [("11111", 10), ("22222", 0)]


def test_claims_with_a_code_a_modifier_and_days_are_no_fee_schedule(read):
    with pytest.raises(InputError, match="draft a mapping"):
        read({"claims.csv": "Provider No,Member,DOS,Paid,HCPCS,MOD,DAYS\nP,B,2020-01-15,5,99213,25,1\n"})
