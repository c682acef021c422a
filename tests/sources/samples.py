"""Small made-up files in the real layouts."""

import csv
import io

import polars as pl

PART_B_HEADER = (
    "Rndrng_NPI,Rndrng_Prvdr_Last_Org_Name,Rndrng_Prvdr_Zip5,Rndrng_Prvdr_Type,HCPCS_Cd,HCPCS_Desc,"
    "Place_Of_Srvc,Tot_Benes,Tot_Srvcs,Avg_Mdcr_Pymt_Amt,Avg_Mdcr_Stdzd_Amt\n"
)
PART_B_ROWS = [
    '9000000001,Müller,02115,Cardiology,99213,"Visit, 15 minutes",O,20,40,50.25,1\n',
    "9000000001,Müller,02115,Cardiology,00100,Anesthesia,F,,2,1234.5,1\n",
    "9000000002,NA,90210,Dermatology,99213,Visit,O,11,11,10,\n",
]
PART_B = PART_B_HEADER + "".join(PART_B_ROWS)
PART_B_PAID = 2010 + 2469 + 110

KAGGLE_HEADER = "BeneID,ClaimID,ClaimStartDt,ClaimEndDt,Provider,InscClaimAmtReimbursed\n"


def kaggle_claims(providers):
    rows = (f"B{number},C{number},2009-01-20,2009-01-21,P{number},10\n" for number in providers)
    return KAGGLE_HEADER + "".join(rows)


def separated(text, separator):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, lineterminator="\n").writerows(csv.reader(io.StringIO(text)))
    return out.getvalue()


def paid(dataset, table="part_b_lines"):
    return dataset.scan(table).collect()["paid"].sum()


MAPPING = '[claims]\nprovider_id = "doc"\npatient_id = "who"\nstart_date = "day"\npaid = "usd"\n'
KEYS = {
    "id": "claim_id",
    "n": "line_number",
    "cpt": "code",
    "status": "status",
    "outcome": "payment_status",
    "was": "original_claim_id",
    "on": "paid_date",
    "setting": "setting",
    "bill": "bill_type",
}


def extracts(columns, *files, top="", values=""):
    """A mapping, and files whose rows give only these columns: all are for one visit."""
    keys = "".join(f'{KEYS[name]} = "{name}"\n' for name in columns.split(",") if name in KEYS)
    texts = (
        f"doc,who,day,{columns}\n" + "".join(f"P,B,2020-01-15,{row}\n" for row in rows.split())
        for rows in files
    )
    mapping = f"{top}\n{MAPPING}{keys}[values]\n{values}"
    return {"mapping.toml": mapping, **{f"{number}.csv": text for number, text in enumerate(texts)}}


def mapped(header, *rows):
    """A mapping, and one file whose columns are named as the keys are."""
    keys = "".join(f'{name} = "{name}"\n' for name in header.split(","))
    return {"mapping.toml": f"[claims]\n{keys}", "claims.csv": "\n".join([header, *rows, ""])}


def table(rows):
    return pl.DataFrame(rows, infer_schema_length=None).write_csv()
