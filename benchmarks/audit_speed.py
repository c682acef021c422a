"""Time `audit draw` and `audit appraise` on one provider with very many simulated claims.

python -m benchmarks.audit_speed [--claims N]
"""

import argparse
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import claimsift
from benchmarks.measure import command, print_machine, print_measurements

COLUMNS = ("claim_id", "provider_id", "patient_id", "start_date", "code", "paid")


def ranked(folder, claims):
    """The results of a run on one provider whose claims have two lines each."""
    random, claim = np.random.default_rng(0), np.arange(2 * claims) // 2
    pl.select(
        claim_id=pl.Series(claim + 10**9),
        provider_id=pl.lit("LARGE"),
        patient_id=pl.Series(claim // 5),
        start_date=pl.lit(date(2024, 1, 1)) + pl.duration(days=pl.Series(claim * 31 % 365)),
        code=pl.Series(np.tile(["99213", "80053"], claims)),
        paid=pl.Series(random.lognormal(4, 1.2, 2 * claims).round(2)),
    ).write_csv(folder / "claims.csv")
    (folder / "mapping.toml").write_text("\n".join(["[claims]", *(f'{name} = "{name}"' for name in COLUMNS)]))
    return claimsift.run(folder / "claims.csv", folder / "results", mapping=folder / "mapping.toml").folder


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--claims", type=int, default=500_000)
    claims = parser.parse_args().claims
    print_machine()
    with TemporaryDirectory() as scratch:
        results, out = ranked(Path(scratch), claims), Path(scratch, "audit")
        times = {"draw": command("audit", "draw", results, "--provider", "LARGE", "--out", out)}
        sheet = pl.read_csv(out / "sample.csv")
        sheet.with_columns(correct_paid=pl.col("paid") * (pl.col("item") % 2)).write_csv(out / "sample.csv")
        times["appraise"] = command("audit", "appraise", out)
    print_measurements(f"{claims:,} claims", times)


if __name__ == "__main__":
    main()
