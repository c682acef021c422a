"""Keep each run in its results folder, list the kept runs, and delete old ones."""

import shutil
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import polars as pl

from claimsift.core.errors import InputError
from claimsift.jobs.folder import MANIFEST, RUNS
from claimsift.jobs.results import (
    DETAILS,
    EVIDENCE,
    LAST_CLAIMS,
    LISTINGS,
    OWN_RULES,
    PREVIOUS_LEADS,
    REASONS,
    Results,
)

#: What shows a run's leads, findings and evidence. The model, the measures and the billing are not kept.
_FILES = (
    *("leads.csv", "scores.parquet", "metrics.json", "report.html", "rejected.csv"),
    *(f"{DETAILS}/leads.parquet", f"{DETAILS}/findings.parquet"),
    *(EVIDENCE, REASONS, OWN_RULES, LISTINGS, LAST_CLAIMS, PREVIOUS_LEADS, MANIFEST),
)
_WHO = ("provider_id", "period", "name", "specialty", "state", "role")


@dataclass(frozen=True)
class RunDescription:
    """What a list of runs shows of one."""

    number: int
    created: datetime
    #: The names of its input files, and the dollars in them.
    files: list[str]
    paid: float | None
    leads: int
    new_lines: int
    #: The bytes that deleting it would free.
    size: int | None
    report: Path


def runs(folder: str | Path) -> list[Results]:
    """The runs that a results folder keeps, oldest first. The last is the one that the folder shows.

    Parameters
    ----------
    folder
        The results of `run` or `score`.

    Examples
    --------
    >>> import claimsift
    >>> files = claimsift.simulate.claims("data", providers=60, labels=False)
    >>> _ = claimsift.run(files, out="results", top=5), claimsift.run(files, out="results", top=9)
    >>> [(each.number, len(each.leads)) for each in claimsift.runs("results")]
    [(1, 5), (2, 9)]
    """
    latest = Results.open(folder)
    kept = _kept(latest.folder)
    return [Results(path) for _, path in sorted(({latest.number: latest.folder} | kept).items())]


def delete_run(folder: str | Path, number: int) -> None:
    """Delete an earlier run. No case loses anything, since each holds its own evidence.

    Parameters
    ----------
    folder
        The results of `run` or `score`.
    number
        As `runs` gives it. The latest run cannot be deleted.

    Examples
    --------
    >>> import claimsift
    >>> claimsift.delete_run("results", 1)  # doctest: +SKIP
    """
    latest = Results.open(folder)
    if number == latest.number:
        raise InputError(f"Run {number} is the latest. Only earlier runs can be deleted.")
    if (path := _kept(latest.folder).get(number)) is None:
        raise InputError(f"{folder} keeps no run {number}. `claimsift runs` lists those that it does.")
    (path / MANIFEST).unlink()  # Without this it is no run, should the rest be cut short.
    shutil.rmtree(path)


def describe_run(results: Results) -> RunDescription:
    """The figures by which to tell one of `runs` from the others."""
    inputs, files = results.manifest["inputs"], results.folder.rglob("*")
    dollars = [file["paid"] for file in inputs if file["paid"] is not None]
    return RunDescription(
        results.number,
        datetime.fromisoformat(results.manifest["created"]),
        list(dict.fromkeys(Path(file["path"]).name for file in inputs)),
        sum(dollars) if dollars else None,
        len(results.leads),
        int(results.new_lines()["lines"].sum()),
        sum(path.stat().st_size for path in files if path.is_file()) if results.is_copy else None,
        results.report,
    )


def next_number(folder: Path, previous: Results | None) -> int:
    """The number of the folder's next run. Those of deleted runs are not used again."""
    return max([previous.number if previous else 0, *_kept(folder)]) + 1


def is_kept(results: Results) -> bool:
    """Whether a folder's latest run is among its kept ones. That of an earlier release is not."""
    return results.number in _kept(results.folder)


def keep(results: Results, draft: Path) -> None:
    """Copy a run into a draft's kept runs. They are copies, so that no edit of leads.csv can reach them."""
    source, target = results.folder, draft / RUNS / str(results.number)
    (target / DETAILS).mkdir(parents=True)
    for name in _FILES:
        if (source / name).is_file() and (source / name).stat().st_size:
            shutil.copyfile(source / name, target / name)
    # An earlier release saved no reasons, and its model needs all the measures to give them again.
    has_reasons = (source / REASONS).is_file()
    if not has_reasons and results.model.is_dir():
        shutil.copytree(results.model, target / results.model.name)
    columns = pl.selectors.by_name(_WHO, require_all=False) if has_reasons else pl.all()
    for path in (source / DETAILS).glob("providers.*.parquet"):
        pl.scan_parquet(path, glob=False).select(columns).sink_parquet(target / DETAILS / path.name)


def _kept(folder: Path) -> dict[int, Path]:
    paths = (manifest.parent for manifest in (folder / RUNS).glob(f"*/{MANIFEST}"))
    return {int(path.name): path for path in paths if path.name.isdecimal()}
