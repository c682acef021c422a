import json

import pytest
from typer.testing import CliRunner

from claimsift.cli import app
from claimsift.core.errors import InputError
from claimsift.sources import draft_mapping
from claimsift.sources.mapping.guesses import guess_sections
from claimsift.sources.mapping.keys import KEYS
from tests.sources.samples import PART_B, paid

FILES = {
    "office.csv": "Provider No,Member ID,Date of Service,Paid Amount\nP1,B1,2020-01-15,10\n",
    "ward.csv": "Facility,Patient,From Date,Amount\nP2,B1,2020-01-16,5\n",
    "members.csv": "Member ID,DOB\nB1,1950-01-01\n",
}


def inspect(*arguments):
    return CliRunner().invoke(app, ["inspect", *map(str, arguments)], catch_exceptions=False).stdout


def test_the_refusal_leads_to_a_draft_that_reads_every_file(read, write):
    with pytest.raises(InputError, match=r"claimsift inspect FILE --draft mapping\.toml"):
        read(FILES)
    folder = write({})
    assert 'paid = "Paid Amount"' in inspect(folder)
    files = json.loads(inspect(folder, "--json", "--draft", folder / "mapping.toml"))
    assert [file["needs_mapping"] for file in files] == [True] * 3
    dataset = read({})
    assert (paid(dataset, "claims"), dataset.has("patients")) == (15, True)


def test_asking_for_a_draft_is_not_answered_with_advice_to_ask_for_one(write):
    folder = write(FILES | {"empty.csv": ""})
    assert "draft a mapping" in inspect(folder)
    shown = inspect(folder, "--draft", folder / "mapping.toml")
    assert "draft a mapping" not in shown
    assert "empty.csv is empty" in shown


def test_a_draft_is_never_written_over_a_file(write):
    folder = write(FILES | {"mapping.toml": "mine"})
    with pytest.raises(InputError, match="already exists"):
        inspect(folder, "--draft", folder / "mapping.toml")
    assert (folder / "mapping.toml").read_text() == "mine"


def test_known_files_need_no_draft(write, tmp_path):
    folder = write({"b_2019.csv": PART_B})
    assert "[claims]" not in inspect(folder)
    with pytest.raises(InputError, match="nothing to draft"):
        inspect(folder, "--draft", tmp_path / "mapping.toml")


def test_the_draft_lists_the_statuses_and_settings_that_it_saw(read, write):
    rows = "".join(
        f"C{n},P1,B1,2020-01-15,10,{status},Medical\n" for n, status in enumerate(["PAID", "PAID", "RVS"])
    )
    folder = write({"a.csv": "Claim No,Provider,Member,Date of Service,Paid,Status,Claim Type\n" + rows})
    draft = draft_mapping(folder / "a.csv")
    for line in ('"PAID" on 2 rows: original', '"RVS" on 1 row: UNKNOWN', '"Medical" on 3 rows: UNKNOWN'):
        assert line in draft
    filled = draft.replace("# reversal = []", 'reversal = ["RVS"]').replace(
        "# other = []", 'other = ["Medical"]'
    )
    assert paid(read({"mapping.toml": filled}), "claims") == 10


#: Each key's column in three styles: abbreviated, spelt out, and with its words in another order.
NAMES = {
    "claims": """
        provider_id BILL_PROV_ID, Billing Provider Number, ProviderIdBilling
        patient_id MBR_ID, Member ID, PatientKey
        start_date SVC_FROM_DT, Date of Service From, FirstDOS
        paid LN_PD_AMT, Paid Amount, AmtPaid
        claim_paid CLM_PMT_AMT, Claim Total Paid, HeaderPaidAmt
        claim_id CLM_NBR, Claim #, ICN
        line_number CLM_LN_NBR, Line Number, LineSeq
        end_date SVC_THRU_DT, Date of Service To, LastDOS
        service_date LN_SVC_DT, Line Service Date, DateLine
        service_end_date LN_THRU_DT, Line End Date, DateLineTo
        admission_date ADMSN_DT, Admit Date, DateAdmitted
        discharge_date DSCHRG_DT, Discharge Date, DateDischarged
        paid_date PD_DT, Check Date, DatePaid
        setting CLM_TYPE_CD, Care Setting, TypeOfClaim
        bill_type TOB_CD, Type of Bill, BillType
        status CLM_FREQ_CD, Claim Frequency Code, AdjType
        payment_status LN_STAT_CD, Claim Status, StatusLine
        original_claim_id ORIG_CLM_NBR, Parent Claim ID, ClaimIdOriginal
        provider_npi BLG_PRVDR_NPI_NUM, Billing NPI, NpiBilling
        provider_name BILL_PROV_NM, Provider Name, PayToName
        specialty PROV_SPCLTY_DESC, Rendering Provider Specialty, TaxonomyCode
        provider_state PRVDR_STATE_CD, Billing Provider State, ProvSt
        tax_id BILL_PROV_TIN, Provider Tax ID, FEIN
        charged SBMTD_CHRG_AMT, Total Charges, AmtBilled
        allowed ALWD_AMT, Allowed Amount, AmtAllowed
        deductible DDCTBL_AMT, Deductible, AmtDeduct
        code PROC_CD, CPT/HCPCS Code, Cpt4
        codes HCPCS_CD_1, CPT 2, Hcpcs3
        modifiers HCPCS_1ST_MDFR_CD, Procedure Modifier 1, Mod1
        units UNIT_CNT, Units of Service, SvcQty
        place_of_service POS_CD, Place of Service, PlcSrvcCd
        revenue_code REV_CD, Revenue Code, RevCenter
        physician REND_PROV_NPI, Servicing Provider ID, NpiRendering
        attending_physician ATNDG_PRVDR_NPI, Attending Physician, NpiAttending
        operating_physician OPRTG_PRVDR_NPI, Operating Physician, SurgeonNpi
        referring_physician RFRG_PRVDR_NPI, Ordering Provider NPI, RefProvId
        other_physician OTHR_PRVDR_NPI, Other Physician, NpiOther
        diagnoses ICD_DX_1, Principal Diagnosis Code, Icd10Diag01
        procedures ICD_PRCDR_CD_1, Surgical Procedure 1, Icd10Px1
        diagnosis_group MS_DRG_CD, DRG, AprDrg
        admit_diagnosis ADMTG_DGNS_CD, Admitting Diagnosis, DxAdmit""",
    "patients": """
        patient_id MBR_ID, Member Number, PersonKey
        birth_date BRTH_DT, Date of Birth, MemberDOB
        death_date DTH_DT, Date of Death, DeceasedDate
        covered_from ELIG_EFF_DT, Coverage Start Date, EffectiveDate
        covered_until ELIG_TERM_DT, Enrollment End, TermDate
        sex GNDR_CD, Sex, MemberGender
        race RACE_CD, Race, MemberRace
        state STATE_CD, State, MbrSt
        county CNTY_NM, County, MemberCountyCode
        heart_failure CHF_IND, Heart Failure, HasHeartFailure""",
    "prescriptions": """
        patient_id MBR_ID, Member ID, PatientKey
        fill_date FILL_DT, Date of Service, DateDispensed
        paid PD_AMT, Plan Paid Amount, AmtPaid
        claim_id RX_CLM_NBR, Claim Number, RxNumber
        pharmacy_id PHRMCY_NPI, Dispensing Provider NPI, NpiPharmacy
        prescriber_id PRSCRBR_NPI, Prescribing Provider ID, NpiPrescriber
        drug_code NDC_CD, NDC, Ndc11
        drug_name DRUG_NM, Product Name, LabelName
        quantity QTY_DSPNSD_NUM, Quantity Dispensed, MetricQty
        days_supply DAYS_SUPLY_NUM, Day Supply, SupplyDays
        status CLM_STAT_CD, Claim Status, TransactionType
        paid_date PD_DT, Paid Date, DateAdjudicated
        original_claim_id ORIG_CLM_NBR, Original Claim ID, ClaimIdOrig""",
}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("style", range(3))
@pytest.mark.parametrize("table", NAMES)
def test_usual_names_are_recognised_in_any_style_and_order(table, style, order):
    lines = (line.strip().split(" ", 1) for line in NAMES[table].strip().splitlines())
    expected = {key: [names.split(", ")[style]] for key, names in lines}
    header = ["LOAD_DT", "Copay Amount", "PCP Name", *(name for (name,) in expected.values())]
    assert guess_sections(header[::order]) == {table: expected}
    assert table == "patients" or expected.keys() == KEYS[table].keys()


def test_columns_that_are_named_as_the_keys_are_recognised():
    assert guess_sections(list(KEYS["claims"])) == {"claims": {key: [key] for key in KEYS["claims"]}}


def test_a_claims_dates_are_not_taken_for_cover():
    header = ["Provider", "Member", "DOB", "Start Date", "End Date", "Effective Date", "Paid"]
    assert guess_sections(header)["patients"].keys() == {"patient_id", "birth_date"}
