"""Count the providers that the rules flag in outside files in which nothing was planted.

python -m benchmarks.untouched SAMPLES
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.measure import print_table
from claimsift import labels, sources
from claimsift.core.norms import Norms
from claimsift.findings import find
from claimsift.findings.table import LISTED, STRONG

FOLDERS = {
    "Kaggle's labelled half, inpatient only": "kaggle/train",
    "Kaggle's unlabelled half": "kaggle/test",
    "CMS's synthetic DE-SynPUF sample": "desynpuf",
    "CMS's synthetic RIF claims of 2022": "rif_2022",
    "Tuva's synthetic claims of 2022": "tuva_2022",
    "Tuva's synthetic claims of 2026": "tuva_2026",
    "The top of CMS's 2012 Part B line file": "partb_lines/head_2012",
    "Every national row for five skin-surgery codes, 2021": "partb_lines/mohs",
}


def counts(folder: Path) -> list[str]:
    """The number of providers, of those with a finding that stands out, and of those with a strong one."""
    with TemporaryDirectory() as cache:
        dataset = sources.load([folder], Path(cache))
        dataset = dataset.only(dataset.periods[-1:])
        findings = find(dataset, labels.resolve(dataset).exclusions, Norms()).table
        billing = dataset.scan("claims" if dataset.is_claims else "part_b_lines").select("provider_id")
        flagged = (findings.filter(pl.col("strength") >= least) for least in (LISTED, STRONG))
        return [f"{rows['provider_id'].n_unique():,}" for rows in (billing.collect(), *flagged)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=Path, help="the folder of outside samples")
    samples = parser.parse_args().samples
    header = ("Data", "Providers", f"With a finding of strength {LISTED}", "With a strong one")
    print_table(header, ((title, *counts(samples / name)) for title, name in FOLDERS.items()))


if __name__ == "__main__":
    main()
