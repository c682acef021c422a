"""The claims paper's 285 aggregates in pandas, to compare with claimsift's in benchmarks and tests."""

from pathlib import Path

import pandas as pd

MEASURES = [
    *("InscClaimAmtReimbursed", "DeductibleAmtPaid", "IPAnnualReimbursementAmt", "IPAnnualDeductibleAmt"),
    *(
        "OPAnnualReimbursementAmt",
        "OPAnnualDeductibleAmt",
        "age",
        "hospital_days",
        "claim_days",
        "conditions",
    ),
]
KEYS = [
    *("Provider", "BeneID", "AttendingPhysician", "OperatingPhysician", "OtherPhysician"),
    *("DiagnosisGroupCode", "ClmAdmitDiagnosisCode"),
    *(f"ClmProcedureCode_{number}" for number in range(1, 7)),
    *(f"ClmDiagnosisCode_{number}" for number in range(1, 11)),
]
DATES = ["DOB", "ClaimStartDt", "ClaimEndDt", "AdmissionDt", "DischargeDt"]


def read(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The claims of both settings, and the patients."""

    def table(name: str) -> pd.DataFrame:
        [path] = folder.glob(f"*{name}*.csv")
        text = dict.fromkeys([*KEYS, "RenalDiseaseIndicator"], "string[pyarrow]")
        rows = pd.read_csv(path, dtype=text)
        return rows.assign(**{day: pd.to_datetime(rows[day]) for day in DATES if day in rows})

    claims = pd.concat([table("Inpatient").assign(inpatient=1), table("Outpatient").assign(inpatient=0)])
    return claims, table("Beneficiary")


def aggregate(claims: pd.DataFrame, patients: pd.DataFrame, age_on: str) -> pd.DataFrame:
    """Widen each claim to 285 columns, then sum by provider."""
    rows = claims.merge(patients, on="BeneID")
    conditions = rows.filter(like="ChronicCond_").eq(1).assign(renal=rows["RenalDiseaseIndicator"].eq("Y"))
    rows["age"] = ((pd.Timestamp(age_on) - rows["DOB"]).dt.days / 365).round()
    rows["alive"] = rows["DOD"].isna()
    rows["claim_days"] = (rows["ClaimEndDt"] - rows["ClaimStartDt"]).dt.days
    rows["hospital_days"] = (rows["DischargeDt"] - rows["AdmissionDt"]).dt.days
    rows["beyond"] = (rows["claim_days"] - rows["hospital_days"]).clip(lower=0)
    rows["conditions"] = conditions.sum(axis=1)
    plain = [*MEASURES, "inpatient", "alive", "beyond", "NoOfMonths_PartACov", "NoOfMonths_PartBCov"]
    rows[plain] = rows[plain].fillna(0)
    rows[KEYS] = rows[KEYS].fillna("0").astype("category")

    columns = [rows[plain], conditions]
    columns += [rows["Gender"].eq(code) for code in (1, 2)] + [rows["Race"].eq(code) for code in (1, 2, 3, 5)]
    columns += [rows.groupby(key)[MEASURES].transform("mean") for key in KEYS]
    columns += [
        rows.groupby(list({"Provider", key}))["age"].transform("size")
        for key in KEYS
        if key != "ClmProcedureCode_6"
    ]
    return pd.concat(columns, axis=1, ignore_index=True).groupby(rows["Provider"]).sum().astype(float)
