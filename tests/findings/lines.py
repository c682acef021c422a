"""A payer's lines, written one by one, for the tests of the rules that find facts."""

from datetime import date, timedelta

import polars as pl

from claimsift import labels
from claimsift.core.norms import Norms
from claimsift.core.tables import CLAIM_LINES, CLAIMS
from claimsift.findings import RULES, find
from tests.frames import dataset_of


def day(number):
    return date(2023, 1, 1) + timedelta(number)


def line(claim, code="99213", modifiers="", on=0, **more):
    """One line with its claim's columns. Unless told, it is A's care of the patient P."""
    usual = {"provider_id": "A", "patient_id": "P", "physician": "D", "setting": "professional", "paid": 50.0}
    coded = {"claim_id": claim, "code": code, "modifiers": modifiers.split(), "service_date": day(on)}
    return usual | coded | more


def peers(providers=8, claims=50, **more):
    """Honest billers, whose every claim is for another patient and day."""
    return [
        line(f"H{one}-{n}", on=n, provider_id=f"H{one}", patient_id=f"H{one}-{n}", physician=f"E{one}") | more
        for one in range(providers)
        for n in range(claims)
    ]


def findings_of(kind, folder, rows, **tables):
    """What one rule finds in these lines. A claim's dates and dollars are its lines', unless they say."""
    rows = pl.DataFrame(rows, infer_schema_length=None)
    of_claim = {name: pl.max(name) for name in rows.columns if name in CLAIMS}
    usual = {"start_date": pl.min("service_date"), "end_date": pl.max("service_date")}
    for name, value in usual.items():
        of_claim[name] = pl.coalesce(of_claim.get(name, value), value)
    key = ["provider_id", "claim_id"]
    of_claim = {name: value for name, value in of_claim.items() if name not in key} | {"paid": pl.sum("paid")}
    lines = rows.select(name for name in rows.columns if name in CLAIM_LINES)
    dataset = dataset_of(folder, claims=rows.group_by(key).agg(**of_claim), claim_lines=lines, **tables)
    return find(dataset, labels.resolve(dataset).exclusions, Norms(), [RULES[kind]])


def questioned(findings):
    """The claim of each line in question."""
    return sorted(findings.evidence.drop_nulls("amount")["claim_id"])


def strength(findings, provider="A"):
    return findings.table.filter(provider_id=provider)["strength"].max() or 0
