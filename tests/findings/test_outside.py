"""Known values on data that this project did not make."""

import polars as pl
import pytest

from claimsift import labels, sources
from claimsift.core.norms import Norms
from claimsift.findings import RULES, find

PATTERNS = [kind for kind, rule in RULES.items() if not rule.is_fact]


@pytest.fixture
def findings_in(outside, tmp_path):
    def run(folder):
        dataset = sources.load([outside / folder], tmp_path)
        return find(dataset, labels.resolve(dataset).exclusions, Norms())

    return run


def assert_quiet(findings, providers):
    for year in findings.table.partition_by("period"):
        for kind in PATTERNS:
            assert year.filter(kind=kind).height <= 0.01 * providers
        assert year.filter(pl.col("strength") > 4).height <= 0.003 * providers


def test_kaggle_train_agrees_with_the_published_analysis(findings_in):
    findings = findings_in("kaggle/train")
    assert findings.table.filter(kind="billed_beyond_stay")["claim_ids"].list.len().sum() == 17
    assert "after_death" not in {*findings.off, *findings.table["kind"]}
    assert_quiet(findings, 2092)


def test_kaggle_test_has_no_claim_after_death_and_no_ring(findings_in):
    findings = findings_in("kaggle/test")
    assert not {"after_death", "shared_patients"} & {*findings.off, *findings.table["kind"]}
    assert_quiet(findings, 1353)


@pytest.mark.parametrize(("folder", "providers"), [("head_2012", 2151), ("mohs", 2826)])
def test_few_providers_stand_out_in_real_lines(findings_in, folder, providers):
    findings = findings_in(f"partb_lines/{folder}")
    assert not {"visit_mix", "rare_codes"} & findings.off.keys()
    assert_quiet(findings, providers)


def test_a_sample_of_rows_is_not_mistaken_for_whole_practices(findings_in):
    findings = findings_in("partb_lines/random_rows")
    assert "sample" in findings.off["visit_mix"]
    assert "sample" in findings.off["rare_codes"]
    assert_quiet(findings, 9878)
