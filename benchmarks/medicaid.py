"""Time a simulated Medicaid provider spending file of the published size, from Parquet to leads.

python -m benchmarks.medicaid --data FOLDER [--scale SHARE]
"""

import argparse
from pathlib import Path

import polars as pl

from benchmarks.measure import made_once, print_measurements, run_sections, to_leads
from claimsift import simulate

BILLERS = 655_000


def simulate_file(folder: Path, billers: int) -> None:
    simulate.medicaid(folder, billers, range(2018, 2025))


def leads(options: argparse.Namespace) -> None:
    billers = round(BILLERS * options.scale)
    folder = made_once(options.data / f"medicaid-{billers}", simulate_file, billers)
    rows = pl.scan_parquet(folder / "medicaid-provider-spending.parquet").select(pl.len()).collect().item()
    print_measurements(f"{rows:,} rows of {billers:,} billers", {"run": to_leads(options.data, folder)})


if __name__ == "__main__":
    run_sections(argparse.ArgumentParser(description=__doc__), {"leads": leads})
