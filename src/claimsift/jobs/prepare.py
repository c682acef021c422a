"""The labelled table and the profile: jobs that write one file and train nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, Unpack

import polars as pl

from claimsift.core.addresses import local_path
from claimsift.core.errors import InputError
from claimsift.core.files import atomic_write
from claimsift.core.norms import Norms
from claimsift.core.privacy import scratch_folder
from claimsift.core.settings import Options, Settings
from claimsift.core.spark import Cluster, on_spark
from claimsift.core.spreadsheets import write_csv
from claimsift.features.paper import write_paper_tables
from claimsift.features.peers import Peers
from claimsift.features.table import feature_tables, with_gaps
from claimsift.jobs.inputs import AnyPath, Paths, needed, read_billing, read_labels
from claimsift.labels import Labels
from claimsift.sources import Dataset
lazy from claimsift.report.explore import write_profile


def prepare(
    paths: Paths = None,
    out: AnyPath | None = None,
    features: Literal["default", "paper"] = "default",
    cache: AnyPath | None = None,
    *,
    spark: Cluster = None,
    staging: AnyPath | None = None,
    **options: Unpack[Options],
) -> list[Path]:
    """Write a labelled feature table as Parquet, for use in other tools.

    Parameters
    ----------
    paths
        Files or folders in any mix, as for `run`.
    out
        The Parquet file. It has `provider_id`, `period`, `label` and the features.
    features
        claimsift's own measures and their gaps to peers, or the tables of the published methods.
    cache
        A folder in which to keep the converted input, so that a second call does not read it again.
    spark, staging, **options
        As for `run`.

    Returns
    -------
    The files written, with `out` first.

    Examples
    --------
    >>> import claimsift, polars
    >>> files = claimsift.simulate.claims("data", providers=60)
    >>> polars.read_parquet(claimsift.prepare(files, "table.parquet")[0]).columns[:3]
    ['provider_id', 'period', 'label']
    """
    settings, out = Settings.of(**options), needed("out", out)
    if features not in ("default", "paper"):
        raise InputError(f"There are no features called {features!r}. Choose default or paper.")
    with on_spark(spark, staging), _reading(paths, out, [".parquet"], cache, settings) as dataset:
        write = write_paper_tables if features == "paper" else _write_features
        return write(dataset, read_labels(dataset, settings), out) + _write_rejected(dataset, out)


def explore(
    paths: Paths = None, out: AnyPath | None = None, cache: AnyPath | None = None, **options: Unpack[Options]
) -> list[Path]:
    """Write a profile of the data as one self-contained page.

    Parameters
    ----------
    paths, cache, **options
        As for `prepare`.
    out
        The HTML file.

    Returns
    -------
    The files written, with `out` first.

    Examples
    --------
    >>> import claimsift
    >>> claimsift.explore("data", "profile.html")[0].name  # doctest: +SKIP
    'profile.html'
    """
    settings, out = Settings.of(**options), needed("out", out)
    with _reading(paths, out, [".html", ".htm"], cache, settings) as dataset:
        with atomic_write(out, private=True) as draft:
            write_profile(dataset, read_labels(dataset, settings), draft)
        return [out, *_write_rejected(dataset, out)]


@contextmanager
def _reading(
    paths: Paths, out: Path, suffixes: list[str], cache: AnyPath | None, settings: Settings
) -> Iterator[Dataset]:
    """Check the output's name, and read the input. Without a `cache`, a temporary one lies beside `out`."""
    if out.suffix.lower() not in suffixes or out.is_dir():
        raise InputError(f"The output must be a file whose name ends in {suffixes[0]}, not {out}.")
    out.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(out.parent) as scratch:
        dataset = read_billing(paths, local_path(cache or scratch, "--cache"), settings)
        if out.exists() and any(file.path.exists() and out.samefile(file.path) for file in dataset.files):
            raise InputError(f"{out} is one of the input files. Choose another name for the output.")
        yield dataset


def _write_features(dataset: Dataset, labels: Labels, out: Path) -> list[Path]:
    norms, periods, first = Norms(), [], ["provider_id", "period", "label"]
    with atomic_write(out, private=True) as draft:
        for period, table in feature_tables(dataset, norms, labels.excluded_addresses):
            path = draft.with_name(f"{period}.arrow")
            labels.attach(with_gaps(table, Peers(norms, period, table))).write_ipc(path, compression="lz4")
            periods.append(pl.scan_ipc(path, glob=False))
        pl.concat(periods, how="diagonal").select(*first, pl.exclude(first)).sink_parquet(draft)
    return [out]


def _write_rejected(dataset: Dataset, out: Path) -> list[Path]:
    if (rejected := dataset.rejected).is_empty():
        return []
    with atomic_write(path := out.with_suffix(".rejected.csv"), private=True) as draft:
        write_csv(rejected, draft)
    return [path]
