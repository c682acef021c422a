"""Find the months in which a biller's patients for one code surge, in a public file by month."""

from collections.abc import Generator
from dataclasses import replace
from functools import partial

import polars as pl

from claimsift.core.programs import Program
from claimsift.features.peers.groups import FEWEST_IN_A_GROUP
from claimsift.findings.batch import Batch
from claimsift.findings.rule import Scan, Scope

#: A surge is a month with this many times the patients of any month up to three before it.
_SURGE, _RISING_MONTHS = 5, 3
#: A code is in season when its other billers have this many times the patients that it had then.
_IN_SEASON = 2
_CELL = ["provider_id", "code"]
_MONTH, _PATIENTS, _UNTIL = pl.col("month"), pl.col("patients"), pl.col("until")


def find_surges(
    scope: Scope, program: Program, fewest_patients: int, least_ratio: float
) -> Generator[Scan, list[pl.DataFrame], pl.DataFrame]:
    """Each code's busiest `month` of the year where it is a surge, with its `patients` and `paid`.

    `before` is the code's most patients in a month of this year or the last, up to `until`. `busy` is the
    peak of nine in ten of its `peers`, and `ratio` how far beyond `least_ratio` the surge lies.
    """
    peaks, totals = yield Scan([partial(_peaks, program), partial(_totals, program)])

    def fit() -> pl.DataFrame:
        busy = peaks.group_by("code").agg(peers=pl.len(), busy=_PATIENTS.quantile(0.9, "lower"))
        return busy.filter(pl.col("peers") >= FEWEST_IN_A_GROUP).sort("code")

    totals = totals.group_by("code", "month").sum()
    large = (
        peaks.join(scope.norms.get(f"findings_{program.name}_paces", scope.period, fit), on="code")
        .filter(pl.max_horizontal(fewest_patients, least_ratio * pl.col("busy")) <= _PATIENTS)
        .with_columns(until=_MONTH.dt.offset_by(f"-{_RISING_MONTHS}mo"))
        .join(totals.rename({"patients": "all_now"}), on=["code", "month"])
        .join(totals.rename({"patients": "all_then", "month": "until"}), on=["code", "until"], how="left")
        .filter(
            pl.lit(totals["month"].min()) < _UNTIL,
            pl.col("all_now") - _PATIENTS <= _IN_SEASON * pl.col("all_then").fill_null(0),
        )
    )
    (months,) = yield Scan([partial(_months, program)], providers=large["provider_id"].to_list())
    earlier = (
        large.select(*_CELL, "until")
        .join(months, on="provider_id", suffix="_then")
        .filter(_MONTH <= _UNTIL)
        .group_by(_CELL)
        .agg(before=_PATIENTS.filter(pl.col("code") == pl.col("code_then")).max(), own_pace=_PATIENTS.max())
    )
    return (
        large.join(months.drop("patients"), on=[*_CELL, "month"])
        .join(earlier, on=_CELL, how="left")
        .with_columns(
            pl.col("before").fill_null(0),
            ratio=_PATIENTS / pl.max_horizontal("busy", "own_pace") / least_ratio,
        )
        .filter(_SURGE * pl.col("before") <= _PATIENTS, pl.col("ratio") >= 1)
    )


def _peaks(program: Program, batch: Batch) -> pl.DataFrame:
    assert batch.part.period
    # A column for each month is faster than grouping by month too. Of equal months the first counts.
    months = [pl.when(_MONTH.dt.month() == n).then(_PATIENTS).sum().alias(str(n)) for n in range(1, 13)]
    counts = pl.concat_arr(pl.exclude(_CELL)).arr
    cells = batch.scan(program.lines).group_by(_CELL).agg(months)
    month = pl.date(batch.part.period, counts.arg_max() + 1, 1)
    return cells.select(*_CELL, month=month, patients=counts.max()).collect()


def _two_years(program: Program, batch: Batch) -> pl.LazyFrame:
    assert batch.part.period
    earlier = replace(batch, part=replace(batch.part, period=batch.part.period - 1))
    return pl.concat(each.scan(program.lines) for each in (earlier, batch))


def _totals(program: Program, batch: Batch) -> pl.DataFrame:
    return _two_years(program, batch).group_by("code", "month").agg(_PATIENTS.sum()).collect()


def _months(program: Program, batch: Batch) -> pl.DataFrame:
    return (
        _two_years(program, batch)
        .group_by(*_CELL, "month")
        .agg(pl.sum("patients", "paid").round(2))
        .collect()
    )
