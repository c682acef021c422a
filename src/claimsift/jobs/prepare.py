"""The labelled table and the profile: jobs that write one file and train nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, Unpack

import polars as pl

from claimsift.core.errors import InputError
from claimsift.core.norms import Norms
from claimsift.core.privacy import make_private, scratch_folder
from claimsift.core.settings import Options, Settings
from claimsift.core.spark import Cluster, on_spark
from claimsift.core.spreadsheets import write_csv
from claimsift.features.paper import write_paper_tables
from claimsift.features.peers import Peers
from claimsift.features.table import feature_tables, with_gaps
from claimsift.jobs.inputs import AnyPath, Paths, read_billing, read_labels
from claimsift.labels import Labels
from claimsift.sources import Dataset


def prepare(
    paths: Paths,
    out: AnyPath,
    features: Literal["default", "paper"] = "default",
    cache: AnyPath | None = None,
    *,
    spark: Cluster = None,
    **options: Unpack[Options],
) -> list[Path]:
    """Write `provider_id, period, label` and features to the Parquet file `out`. Returns the files written.

    With a `cache` folder, a second call does not read the input again.
    """
    settings, out = Settings.of(**options), Path(out)
    if features not in ("default", "paper"):
        raise InputError(f"There are no features called {features!r}. Choose default or paper.")
    with _scratch_beside(out, ".parquet") as scratch, on_spark(spark):
        dataset = _read(paths, out, Path(cache or scratch), settings)
        labels = read_labels(dataset, settings)
        if features == "paper":
            written = write_paper_tables(dataset, labels, out)
        else:
            written = [make_private(_write_features(dataset, labels, scratch)).replace(out)]
        return written + _write_rejected(dataset, out, scratch)


def explore(
    paths: Paths, out: AnyPath, cache: AnyPath | None = None, **options: Unpack[Options]
) -> list[Path]:
    """Write a profile of the data as one self-contained page. Returns the files written."""
    from claimsift.report.explore import write_profile

    settings, out = Settings.of(**options), Path(out)
    with _scratch_beside(out, ".html", ".htm") as scratch:
        dataset = _read(paths, out, Path(cache or scratch), settings)
        write_profile(dataset, read_labels(dataset, settings), scratch / out.name)
        return [make_private(scratch / out.name).replace(out), *_write_rejected(dataset, out, scratch)]


@contextmanager
def _scratch_beside(out: Path, *suffixes: str) -> Iterator[Path]:
    """A folder on the output's own disk, so that a finished file can take its place in one step."""
    if out.suffix.lower() not in suffixes or out.is_dir():
        raise InputError(f"The output must be a file whose name ends in {suffixes[0]}, not {out}.")
    out.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(out.parent) as scratch:
        yield scratch


def _read(paths: Paths, out: Path, cache: Path, settings: Settings) -> Dataset:
    dataset = read_billing(paths, cache, settings)
    if out.exists() and any(out.samefile(file.path) for file in dataset.files):
        raise InputError(f"{out} is one of the input files. Choose another name for the output.")
    return dataset


def _write_features(dataset: Dataset, labels: Labels, scratch: Path) -> Path:
    norms, periods = Norms(), []
    for period, table in feature_tables(dataset, norms, labels.excluded_addresses):
        path = scratch / f"{period}.arrow"
        labels.attach(with_gaps(table, Peers(norms, period, table))).write_ipc(path, compression="lz4")
        periods.append(pl.scan_ipc(path, glob=False))
    first = ["provider_id", "period", "label"]
    pl.concat(periods, how="diagonal").select(*first, pl.exclude(first)).sink_parquet(
        scratch / "table.parquet"
    )
    return scratch / "table.parquet"


def _write_rejected(dataset: Dataset, out: Path, scratch: Path) -> list[Path]:
    if (rejected := dataset.rejected).is_empty():
        return []
    write_csv(rejected, path := scratch / "rejected.csv")
    return [make_private(path).replace(out.with_suffix(".rejected.csv"))]
