"""Wall time of whole commands, start-up included.

    python -m benchmarks.commands --data FOLDER --samples FOLDER [SECTION ...]

samples   each command on the real samples, in a folder that holds partb_providers, leie and kaggle
awkward   the same simulated rows in one file, in 2,000 files, gzipped, and with 10,000 codes
national  a backtest over three simulated years of Part B summaries
"""

import argparse
import gzip
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import polars as pl

from benchmarks.measure import command, count_rows, made_once, print_measurements, run_sections, to_leads
from benchmarks.public_files import PART_B_PROVIDERS, YEARS, simulated
from claimsift import simulate


def samples(options: argparse.Namespace) -> None:
    part_b = [options.samples / name for name in ("partb_providers", "leie")]
    train, test = (options.samples / "kaggle" / name for name in ("train", "test"))
    with TemporaryDirectory(dir=options.data) as scratch:
        out = Path(scratch)
        # The first command compiles the kernels into this empty cache, as on a new machine.
        with patch.dict(os.environ, NUMBA_CACHE_DIR=str(out / "compiled")):
            commands = {
                "`run`, Part B sample, the first on a machine": ["run", *part_b, "--out", out / "first"],
                "`demo`": ["demo", "--out", out / "demo"],
                "`--help`": ["--help"],
                "`run`, Part B sample and exclusions": ["run", *part_b, "--out", out / "public"],
                "`run`, Kaggle with labels": ["run", train, "--out", out / "train"],
                "`run`, Kaggle without labels": ["run", test, "--out", out / "test"],
                "`score`, Kaggle": ["score", test, "--model", out / "train/model", "--out", out / "scored"],
                "`inspect`, Kaggle": ["inspect", test],
                "`prepare`, Kaggle": ["prepare", test, "--out", out / "table.parquet"],
                "`explore`, Kaggle": ["explore", train, "--out", out / "profile.html"],
                "`backtest`, Part B sample": ["backtest", *part_b, "--out", out / "backtest"],
            }
            print_measurements("Commands", {title: command(*words) for title, words in commands.items()})


def rewrite(folder: Path, lines: Path) -> None:
    rows = pl.read_csv(lines, infer_schema=False)
    for name in ("split", "gzip", "codes"):
        (folder / name).mkdir()
    for number, piece in enumerate(rows.iter_slices(-(-len(rows) // 2000))):
        piece.write_csv(folder / "split" / f"{lines.stem}_piece{number:05}.csv")
    with lines.open("rb") as plain, gzip.open(folder / "gzip" / f"{lines.name}.gz", "wb", 1) as packed:
        shutil.copyfileobj(plain, packed)
    codes = (pl.int_range(pl.len()) % 10_000 + 10_000).cast(pl.String)
    rows.with_columns(HCPCS_Cd=codes).write_csv(folder / "codes" / lines.name)


def awkward(options: argparse.Namespace) -> None:
    providers = round(120_000 * options.scale)
    [lines], _ = simulated(options.data, "part_b", providers, YEARS[-1:])
    folder = made_once(options.data / f"awkward-{providers}", rewrite, lines)
    inputs = {
        "One file": lines,
        "2,000 files": folder / "split",
        "gzip": folder / "gzip",
        "10,000 codes": folder / "codes",
    }
    results = {title: to_leads(options.data, path) for title, path in inputs.items()}
    print_measurements(f"{count_rows(lines):,} simulated Part B rows to leads, without labels", results)


def simulate_summaries(folder: Path, providers: int) -> None:
    for path in simulate.public(folder, providers=providers, years=YEARS[:3], programs=["part_b"]):
        if path.stem.endswith("_Svc"):  # the line files
            path.unlink()


def national(options: argparse.Namespace) -> None:
    providers = round(PART_B_PROVIDERS * options.scale)
    folder = made_once(options.data / f"summaries-{providers}", simulate_summaries, providers)
    with TemporaryDirectory(dir=options.data) as out:
        results = {"`backtest`": command("backtest", folder, "--out", out, "--lag", "5", "--horizon", "12")}
    print_measurements(f"Three simulated years of summaries for {providers:,} providers", results)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--samples", type=Path, required=True, help="the folder of real samples")
    run_sections(parser, {"samples": samples, "awkward": awkward, "national": national})
