"""Say in words what the exclusion lists and label files hold on each provider."""

import polars as pl

from claimsift.findings.general.billed_after_exclusion import describe_exclusion
from claimsift.findings.table import Row
from claimsift.labels import Labels
from claimsift.labels.resolution import ON_REVIEW
from claimsift.sources import Dataset


def list_listings(dataset: Dataset, labels: Labels) -> pl.DataFrame:
    """The `provider_id` and `text` of each exclusion, and of each other ground for being a known case."""
    spans = labels.exclusions.with_columns(provider_id="npi")
    if dataset.is_claims and len(spans):
        npis = dataset.scan("claims").select("provider_id", npi="provider_npi")
        npis = npis.filter(
            pl.col("npi").is_in(spans["npi"].implode()), pl.col("npi") != pl.col("provider_id")
        )
        spans = pl.concat([spans, labels.exclusions.join(npis.unique().collect(), on="npi")])
    # What an investigator decided is in the case's own history.
    others = labels.positives.filter(pl.col("reason") != ON_REVIEW)
    others = others.join(
        spans, left_on=["provider_id", "since"], right_on=["provider_id", "start"], how="anti"
    )
    rows = [(row["provider_id"], _exclusion(row)) for row in spans.sort("start", "rule", "npi").to_dicts()]
    rows += [(row["provider_id"], _known_case(row)) for row in others.to_dicts()]
    table = pl.DataFrame(rows, schema={"provider_id": pl.String, "text": pl.String}, orient="row")
    return table.sort("provider_id", maintain_order=True)


def _exclusion(row: Row) -> str:
    who = (
        "OIG lists it"
        if row["npi"] == row["provider_id"]
        else f"It bills under NPI {row['npi']}, which OIG lists"
    )
    state = f" for {row['waiver_state']}" if row["waiver_state"] else ""
    waiver = f", with a waiver{state}" if state or row["waiver_date"] else ""
    return f"{who} as {describe_exclusion(row)}{waiver}."


def _known_case(row: Row) -> str:
    since = f" since {row['since']}" if row["since"] else ""
    doubt = " That rests on a match of name and place, so it may be someone else." if row["by_name"] else ""
    return f"It is a known case{since} ({row['reason']}).{doubt}"
