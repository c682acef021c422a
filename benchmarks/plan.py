"""Speed and memory on a health plan's lines, beside one bare Polars pass from CSV to Parquet.

    python -m benchmarks.plan --data FOLDER --samples FOLDER [--scale SHARE] [SECTION ...]

lines    five million lines with adjustments, and their fills, to leads
month    the same folder again, with one more month's files
tenfold  fifty million lines
daily    one copy of the plan, in one file of lines and in a file for each day of payment

The samples folder holds health_plan, which is copied many times over under new ids.
"""

import argparse
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.measure import (
    command,
    count_rows,
    keep,
    made_once,
    measure,
    print_measurements,
    print_table,
    run_sections,
    timed,
)
from claimsift import Results

COPIES = 25
#: The date by which each file is delivered.
FILES = {"professional": "PAID_DT", "pharmacy": None, "members": None}
NPIS, OTHER_IDS = pl.col("^.*_NPI$"), pl.col("^(.*CLM_NBR|MBR_ID|BILL_PROV_TIN)$")
LAST_MONTH = "2024-12"


def copy_plan(folder: Path, plan: Path, copies: int) -> None:
    """Write `history`, and in `month` the lines that were paid from the last month on."""
    for name in ("history", "month"):
        (folder / name).mkdir()
    shutil.copy(plan / "data" / "exclusions.csv", folder / "history")
    for name, day in FILES.items():
        rows = pl.read_csv(plan / "data" / f"{name}.csv.gz", infer_schema=False)
        is_late = pl.col(day) >= LAST_MONTH if day else pl.lit(False)
        for part, own in (("history", rows.filter(~is_late)), ("month", rows.filter(is_late))):
            for copy in range(copies * bool(len(own))):
                # The first copy keeps its ids, so that the exclusion list applies. NPIs keep ten digits.
                npis = (NPIS.cast(pl.Int64) - 10**9 + copy * 35_999_993) % (9 * 10**9) + 10**9
                renamed = [npis, OTHER_IDS + f"{copy:03}"] if copy else []
                with (folder / part / f"{name}-{part}.csv").open("ab") as file:
                    own.with_columns(renamed).write_csv(file, include_header=not copy)


def bare_pass(folder: Path, out: Path) -> None:
    with timed():
        pl.scan_csv(folder / "*" / "professional*.csv", infer_schema_length=10_000).sink_parquet(out)


def files(options: argparse.Namespace, times: int = 1) -> Path:
    copies = max(round(COPIES * times * options.scale), 1)
    return made_once(options.data / f"plan-{copies}", copy_plan, options.samples / "health_plan", copies)


def report(options: argparse.Namespace, folder: Path, runs: dict[str, list[Path]], out: Path) -> None:
    """Run on each set of inputs in turn, into one folder, and print all but the unnamed runs."""
    mapping = options.samples / "health_plan" / "mapping.toml"
    bare = min(measure(bare_pass, folder, out / "bare.parquet").seconds for _ in range(2))
    done = {
        name: command("run", *paths, "--mapping", mapping, "--out", out / "results")
        for name, paths in runs.items()
    }
    print(f"### {count_rows(*folder.glob('*/professional*.csv')):,} lines; a bare pass takes {bare:.1f} s\n")
    rows = (
        (name, f"{each.seconds:.1f}", f"{each.seconds / bare:.1f}", f"{each.memory:.1f}")
        for name, each in done.items()
        if name
    )
    print_table(("Job", "Seconds", "Passes", "Peak GB"), rows)


def lines(options: argparse.Namespace, times: int = 1) -> None:
    folder = files(options, times)
    with TemporaryDirectory(dir=options.data) as out:
        report(options, folder, {"To leads, with nothing cached": [folder]}, Path(out))
        keep(Path(out, "results"), folder)


def month(options: argparse.Namespace) -> None:
    folder, mapping = files(options), options.samples / "health_plan" / "mapping.toml"
    with TemporaryDirectory(dir=options.data) as out:
        report(options, folder, {"": [folder / "history"], "With one more month": [folder]}, Path(out))
        command("run", folder, "--mapping", mapping, "--out", Path(out, "cold"))
        check_equal(Path(out, "results"), Path(out, "cold"))


def split_by_day(folder: Path, plan: Path) -> None:
    shutil.copytree(plan / "data", folder, ignore=shutil.ignore_patterns("professional*"), dirs_exist_ok=True)
    rows = pl.read_csv(plan / "data" / "professional.csv.gz", infer_schema=False)
    for (day,), own in rows.group_by(FILES["professional"]):
        own.write_csv(folder / f"professional-{day}.csv")


def daily(options: argparse.Namespace) -> None:
    plan = options.samples / "health_plan"
    days = made_once(options.data / "plan-by-day", split_by_day, plan)
    inputs = {"One file of lines": plan / "data", f"{len([*days.glob('professional*')])} files": days}
    with TemporaryDirectory(dir=options.data) as out:
        results = {
            title: command("run", path, "--mapping", plan / "mapping.toml", "--out", Path(out, title))
            for title, path in inputs.items()
        }
        check_equal(*(Path(out, title) for title in inputs))
    print_measurements(f"{count_rows(*days.glob('professional*')):,} lines to leads", results)


def check_equal(*folders: Path) -> None:
    one, other = map(Results.open, folders)
    if not (one.scores.equals(other.scores) and one.findings.equals(other.findings)):
        raise SystemExit(f"The results in {' and '.join(each.name for each in folders)} differ.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--samples", type=Path, required=True, help="the folder of outside samples")
    sections = {"lines": lines, "month": month, "daily": daily}
    run_sections(parser, sections | {"tenfold": lambda options: lines(options, 10)})


if __name__ == "__main__":
    main()
