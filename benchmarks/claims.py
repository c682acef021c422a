"""Speed and memory on claims.

    python -m benchmarks.claims --data FOLDER [--scale SHARE] [--kaggle FOLDER] [SECTION ...]

aggregates   the claims paper's 285 aggregates, beside the same recipe in pandas
tenfold      one million and ten million simulated claims to leads
giant        claims to leads when one provider has a third of them and one patient a tenth

The simulated files stay in FOLDER, and are reused.
"""

import argparse
import math
from collections.abc import Callable
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import (
    Measurement,
    count_rows,
    made_once,
    measure,
    print_measurements,
    print_ratios,
    run_sections,
    timed,
    to_leads,
)

#: Simulated providers that give a million claims, and as many as Kaggle's test half has.
MILLION = 9_500
KAGGLE_SIZE = 1_300
AGE_ON = date(2009, 12, 1)


def claim_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("*patientdata*.csv"))


def simulate_claims(folder: Path, providers: int) -> None:
    from claimsift import simulate

    simulate.claims(folder, providers=providers)


def simulate_giants(folder: Path, providers: int) -> None:
    import polars as pl

    simulate_claims(folder, providers)
    giant = pl.read_csv(claim_files(folder)[0], n_rows=1, infer_schema=False).row(0, named=True)
    for path in claim_files(folder):
        taken = (
            pl.when(pl.int_range(pl.len()) % every == 0).then(pl.lit(giant[name])).otherwise(name).alias(name)
            for name, every in (("Provider", 3), ("BeneID", 10))
        )
        pl.read_csv(path, infer_schema=False).with_columns(taken).write_csv(draft := folder / ".draft")
        draft.replace(path)


def with_claimsift(folder: Path, cache: Path) -> float:
    import scipy.sparse  # noqa: F401 (imports are not timed, for either tool)

    from claimsift.features.paper import claims_table
    from claimsift.sources import load

    dataset = load([folder], cache)
    with timed():
        table = claims_table(dataset, age_on=AGE_ON)
        rows = table.collect()
    return float(rows.select(table.numbers).to_numpy().sum())


def with_pandas(folder: Path) -> float:
    from benchmarks import pandas_claims

    tables = pandas_claims.read(folder)
    with timed():
        rows = pandas_claims.aggregate(*tables, str(AGE_ON))
    return float(rows.to_numpy().sum())


def aggregates(options: argparse.Namespace) -> None:
    folder = options.kaggle or made_once(options.data / f"claims-{KAGGLE_SIZE}", simulate_claims, KAGGLE_SIZE)
    with TemporaryDirectory(dir=options.data) as cache:
        ours, pandas = measure(with_claimsift, folder, Path(cache)), measure(with_pandas, folder)
    if not math.isclose(ours.result, pandas.result):
        raise SystemExit(f"The tables differ: they add up to {ours.result} and {pandas.result}.")
    claims = f"{count_rows(*claim_files(folder)):,} {'Kaggle' if options.kaggle else 'simulated'} claims"
    print_measurements(f"{claims}, already read, to 285 aggregates", {"claimsift": ours, "pandas": pandas})
    print_ratios({"Speed against pandas": pandas.seconds / ours.seconds})


def tenfold(options: argparse.Namespace) -> None:
    small, large = growth(options.data, "claims", simulate_claims, round(MILLION * options.scale), 10)
    print_ratios({"Time for ten times the claims": large.seconds / small.seconds})


def giant(options: argparse.Namespace) -> None:
    small, large = growth(
        options.data, "claims with giants", simulate_giants, round(MILLION * options.scale / 4), 4
    )
    print_ratios({"Time for four times the claims (quadratic growth is 16x)": large.seconds / small.seconds})


def growth(
    data: Path, what: str, job: Callable[[Path, int], None], providers: int, times: int
) -> list[Measurement]:
    """Run to leads at one size and at a multiple of it."""
    results = {}
    for size in (providers, providers * times):
        folder = made_once(data / f"{what.replace(' ', '-')}-{size}", job, size)
        results[f"{count_rows(*claim_files(folder)):,} claims"] = to_leads(data, folder)
    print_measurements(f"Simulated {what} to leads", results)
    return list(results.values())


def main() -> None:
    sections = {"aggregates": aggregates, "tenfold": tenfold, "giant": giant}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--kaggle", type=Path, help="one half of the Kaggle set, to use for `aggregates`")
    run_sections(parser, sections)


if __name__ == "__main__":
    main()
