"""The backtest job: what past lists would have caught."""

from datetime import date
from typing import Any, Unpack

import polars as pl

from claimsift.core.errors import InputError
from claimsift.core.openmp import require_openmp
from claimsift.core.privacy import scratch_folder
from claimsift.core.settings import Options, Settings
from claimsift.core.spreadsheets import write_csv
from claimsift.findings.user_rules import read_rules
from claimsift.jobs.folder import replacing
from claimsift.jobs.inputs import AnyPath, Paths, needed, read_billing, read_labels
from claimsift.jobs.outputs import describe_job, write_json
from claimsift.labels import Labels
from claimsift.leads.backtest.catches import count_catches
from claimsift.leads.backtest.replay import replay
from claimsift.report.backtest import write_backtest
from claimsift.sources import Dataset

_LONGEST_MONTHS = 240


def backtest(
    paths: Paths = None,
    out: AnyPath | None = None,
    lag: int | None = None,
    horizon: int = 24,
    **options: Unpack[Options],
) -> dict[str, Any]:
    """Replay each past list, write backtest.html, .json and .parquet into `out`, and return the figures.

    Parameters
    ----------
    paths, out, **options
        As for `run`. The labels must have dates, as the OIG exclusion list does.
    lag
        The months from the end of billing until its files can be had: by default 17, or 0 for claims.
    horizon
        The months after that day in which an outcome counts.

    Examples
    --------
    >>> import claimsift
    >>> claimsift.backtest("data", out="results", horizon=12)["overall"]["cases"]  # doctest: +SKIP
    """
    settings = Settings.of(**options)
    rules = read_rules(settings.rules)
    require_openmp()  # Its absence is reported before any reading.
    if not (1 <= horizon <= _LONGEST_MONTHS and 0 <= (lag or 0) <= _LONGEST_MONTHS):
        raise InputError(f"Give a horizon from 1 to {_LONGEST_MONTHS} months, and a lag from 0 to as many.")

    def labels_on(dataset: Dataset, day: date | None) -> Labels:
        return read_labels(dataset, settings, known_by=day)

    with (
        replacing(needed("out", out)) as draft,
        scratch_folder(draft.folder) as scratch,
    ):
        dataset = read_billing(paths, draft.cache, settings)
        known_until = labels_on(dataset, None).positives["since"].max()
        if not isinstance(known_until, date):
            raise InputError(
                "A backtest needs outcomes with dates. Add the OIG exclusion list, or a label file with "
                "a column for the date on which each case became known."
            )
        replays = list(replay(dataset, lag, horizon, labels_on, scratch, settings.seed, rules))
        figures = count_catches(replays, known_until, settings.seed) | describe_job(
            "backtest", settings, dataset
        )
        figures |= {"horizon_months": horizon, "notes": list(dataset.notes)}

        lists = (
            each.rows.select(pl.lit(each.made.scored_on).alias("scored_on"), pl.all()).with_columns(
                period=pl.lit(each.made.period, pl.Int16)
            )
            for each in replays
        )
        pl.concat(lists, how="diagonal").write_parquet(draft.path / "backtest.parquet")
        write_json(figures, draft.path / "backtest.json")
        write_backtest(draft.path / "backtest.html", figures)
        if not (rejected := dataset.rejected).is_empty():
            write_csv(rejected, draft.path / "rejected.csv")
    return figures
