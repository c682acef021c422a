"""A health plan's claims, from the files to the list."""

import polars as pl
import pytest

import claimsift
from claimsift.findings.table import LISTED, STRONG

_STRENGTH = pl.col("strength")


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return claimsift.demo(tmp_path_factory.mktemp("plan"))


@pytest.fixture(scope="module")
def truth(results):
    return pl.read_parquet(results.folder / "simulated" / ".truth.parquet")


def test_every_planted_scheme_is_listed_and_named(results, truth):
    found = results.findings.filter(_STRENGTH >= LISTED)
    for scheme in truth.filter("is_scheme").iter_rows(named=True):
        own = found.filter(pl.col("kind").is_in(scheme["kinds"]), provider_id=scheme["provider_id"])
        assert any((scheme["code"] or "") in detail for detail in own["detail"]), scheme
        assert scheme["provider_id"] in results.leads["provider_id"], scheme


def test_no_honest_oddity_has_a_strong_finding(results, truth):
    strong = results.findings.filter(_STRENGTH >= STRONG)
    assert strong.join(truth.filter("is_scheme"), on="provider_id", how="anti").is_empty()


def test_the_excluded_come_first_and_then_strong_findings(results):
    tier = pl.when(kind="billed_after_exclusion").then(0).when(_STRENGTH >= STRONG).then(1).otherwise(2)
    tiers = results.findings.group_by("provider_id").agg(tier=tier.min())
    leads = results.leads.join(tiers, on="provider_id", how="left", maintain_order="left")
    assert leads["tier"].fill_null(2).is_sorted()
    assert set(leads.filter(tier=0)["role"]) == {"biller", "referrer", "prescriber"}


def test_a_findings_amount_its_sentence_and_its_lines_agree_to_the_cent(results):
    lines = pl.read_csv(
        results.folder / "evidence.csv", schema_overrides={"provider_id": str}, infer_schema_length=None
    )
    cents = lines.group_by("provider_id", "kind").agg(cents=(pl.col("amount") * 100).round().sum())
    findings = results.findings.filter(pl.col("amount") > 0).join(
        cents, on=["provider_id", "kind"], how="left"
    )
    assert len(findings) > 20
    for amount, detail, total in findings["amount", "detail", "cents"].rows():
        assert round(amount * 100) == total
        assert detail.endswith(f"${amount:,.2f} in question.")
    assert lines.filter(pl.col("amount") > pl.col("paid")).is_empty()


def test_the_outside_plans_schemes_are_named_and_its_oddities_spared(outside, tmp_path):
    folder = outside / "health_plan"
    results = claimsift.run(folder / "data", tmp_path, mapping=folder / "mapping.toml")
    top, found = results.leads["provider_id"].to_list(), results.findings.filter(_STRENGTH >= LISTED)
    planted = []
    for what, is_scheme, ids, kinds, code in pl.read_csv(folder / "truth.csv", infer_schema=False).rows():
        if is_scheme == "0":
            assert not {*ids.split()} & {*top[:15]}, what
            continue
        own = found.filter(pl.col("provider_id").is_in(ids.split()), pl.col("kind").is_in(kinds.split()))
        assert {*ids.split()} & {*top[:25]}, what
        assert any((code or "") in detail for detail in own["detail"]), what
        planted += ids.split()
    assert set(found.filter(_STRENGTH >= STRONG)["provider_id"]) <= {*planted}
