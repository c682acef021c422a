"""Speed and memory on simulated public files of national size.

    python -m benchmarks.public_files --data FOLDER [--scale SHARE] [SECTION ...]

table    CSV to the papers' Part B table, beside PySpark, pandas and a bare, unchecked Polars scan
years    one, two and five years of Part B lines to leads, beside one bare Polars pass
part-d   a year of Part D lines to leads

At full size the files take about 21 GB. They stay in FOLDER, and are reused.
"""

import argparse
import math
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import part_b_jobs
from benchmarks.measure import (
    count_rows,
    made_once,
    measure,
    print_measurements,
    print_ratios,
    run_sections,
    to_leads,
)

# Simulated providers that give 4.5 million Part B rows, 48 million in five years, and 25 million of Part D.
TABLE_PROVIDERS, PART_B_PROVIDERS, PART_D_PROVIDERS = 535_000, 1_240_000, 2_190_000
YEARS = range(2019, 2024)


def simulate_lines(folder: Path, program: str, providers: int, years: range) -> None:
    from claimsift import simulate

    for path in simulate.public(folder, providers=providers, years=years, programs=[program]):
        if path.stem.endswith(("_Prov", "_NPI")):  # the summaries
            path.unlink()


def simulated(data: Path, program: str, providers: int, years: range) -> tuple[list[Path], list[Path]]:
    """The line files by year, and the exclusion lists."""
    folder = made_once(
        data / f"{program}-{providers}-{len(years)}", simulate_lines, program, providers, years
    )
    lines = sorted(folder.glob("MUP_*.csv"))
    return lines, [path for path in folder.glob("*.csv") if path not in lines]


def table(options: argparse.Namespace) -> None:
    data = options.data
    [path], _ = simulated(data, "part_b", round(TABLE_PROVIDERS * options.scale), YEARS[-1:])
    rows = count_rows(path)  # also puts the file in the system's cache, for all tools alike
    with TemporaryDirectory(dir=data) as cache:
        first, again = (measure(part_b_jobs.with_claimsift, path, Path(cache)) for _ in range(2))
    polars, pandas, pyspark = (
        measure(job, path)
        for job in (part_b_jobs.with_polars, part_b_jobs.with_pandas, part_b_jobs.with_pyspark)
    )
    results = {
        "claimsift, first run, every row checked": first,
        "claimsift, from the cache": again,
        "Polars, unchecked": polars,
        "pandas with the PyArrow reader": pandas,
        "PySpark": pyspark,
    }
    for name, each in results.items():
        if not all(map(math.isclose, each.result, first.result, strict=True)):
            raise SystemExit(f"{name} made another table: {each.result} against {first.result}.")
    print_measurements(f"{rows:,} simulated Part B rows to the papers' table, start-up aside", results)
    fastest = min(polars.seconds, pandas.seconds, pyspark.seconds)
    print_ratios(
        {
            "First run, speed against PySpark": pyspark.seconds / first.seconds,
            "First run, speed against pandas": pandas.seconds / first.seconds,
            "First run, time against unchecked Polars": first.seconds / polars.seconds,
            "From the cache, speed against the fastest other": fastest / again.seconds,
        }
    )


def years(options: argparse.Namespace) -> None:
    data = options.data
    lines, lists = simulated(data, "part_b", round(PART_B_PROVIDERS * options.scale), YEARS)
    rows = count_rows(*lines)
    bare = measure(part_b_jobs.with_polars, *lines)
    one, two, five = (to_leads(data, *lines[-count:], *lists, is_kept=count == 5) for count in (1, 2, 5))
    results = {
        "One year to leads": one,
        "Two years": two,
        "Five years": five,
        "Five years, one Polars pass": bare,
    }
    print_measurements(f"{rows:,} simulated Part B rows to leads", results)
    print_ratios(
        {
            "Five years, time against one Polars pass": five.seconds / bare.seconds,
            "Five years, peak memory against two years": five.memory / two.memory,
        }
    )


def part_d(options: argparse.Namespace) -> None:
    data = options.data
    lines, lists = simulated(data, "part_d", round(PART_D_PROVIDERS * options.scale), YEARS[-1:])
    result = to_leads(data, *lines, *lists)
    print_measurements(
        f"{count_rows(*lines):,} simulated Part D rows to leads", {"One year to leads": result}
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    run_sections(parser, {"table": table, "years": years, "part-d": part_d})


if __name__ == "__main__":
    main()
