"""The manager's page of cases, for the workbench and for a file."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

import polars as pl

from claimsift.cases.caseload import Caseload
from claimsift.report.blocks import Bar, Panel, Rows, Table, Tile
from claimsift.report.formats import ABSENT, count, exact_money, money, percent, plural, words

#: The first day of each band of age.
_AGES = (0, 31, 91, 181, 366)
_OLDEST = 10
_IS_OPEN = pl.col("closed").is_null()


def tiles(load: Caseload) -> list[Tile]:
    """The headline figures."""
    waiting, closed = load.cases.filter(_IS_OPEN), load.cases.filter(~_IS_OPEN)
    identified, recovered = (float(load.cases[name].sum()) for name in ("identified", "recovered"))
    confirmed, referred = len(closed.filter(status="confirmed")), len(waiting.filter(status="referred"))
    share = f"{percent(recovered / identified, 0)} of those identified" if identified else ""
    verdicts = f"{count(confirmed)} confirmed, {count(len(closed) - confirmed)} cleared"
    return [
        Tile("Open cases", count(len(waiting)), f"{count(referred)} referred{_median(waiting, 'age')}"),
        Tile("Closed cases", count(len(closed)), verdicts + _median(closed, "time")),
        Tile(
            "Dollars identified", money(identified), f"in {plural(load.cases['identified'].count(), 'case')}"
        ),
        Tile("Dollars recovered", money(recovered), share),
    ]


def panels(load: Caseload) -> dict[str, Panel]:
    """The tables that sum the cases up, by name."""
    return {
        "months": _months(load),
        "findings": _findings(load),
        "ages": _ages(load),
        "referrals": _referrals(load),
    }


def context(load: Caseload) -> dict[str, Any]:
    """What templates/caseload/figures.html needs."""
    oldest = load.cases.filter(_IS_OPEN).head(_OLDEST).to_dicts()
    return {"load": load, "tiles": tiles(load), "panels": panels(load), "oldest": oldest}


def _median(cases: pl.DataFrame, noun: str) -> str:
    days = cases.select(pl.median("days")).item()
    return "" if days is None else f"; median {noun} {plural(round(days), 'day')}"


def _dollars(row: dict[str, Any]) -> list[str | Bar]:
    amounts: list[Decimal] = [row["identified"], row["recovered"]]
    return [exact_money(float(each)) if each else ABSENT for each in amounts]


def _cells(row: dict[str, Any], write: Callable[..., str], *names: str) -> list[str | Bar]:
    return [write(row[name]) for name in names]


def _months(load: Caseload) -> Panel:
    counts = ("opened", "reopened", "confirmed", "cleared", "open_at_end")
    rows: Rows = [
        [row["month"], *_cells(row, count, *counts), *_dollars(row)]
        for row in load.months.reverse().to_dicts()
    ]
    note = (
        "A case opens with its first entry, and closes when it is confirmed or cleared. "
        "Dollars count when they were recorded."
    )
    return Panel(
        "By month",
        Table(["Month", *map(words, counts), "Identified", "Recovered"], rows),
        note,
        wide=True,
    )


def _findings(load: Caseload) -> Panel:
    counts = ("cases", "open", "confirmed", "cleared")
    rows: Rows = [
        [
            row["title"],
            *_cells(row, count, *counts),
            Bar(percent(row["confirmed_share"], 0), row["confirmed_share"] or 0, tone=2),
            *_dollars(row),
        ]
        for row in load.findings.to_dicts()
    ]
    head = ["Finding", *map(words, counts), "Confirmed, of the closed", "Identified", "Recovered"]
    note = (
        "A case counts, with all its dollars, under each kind of finding that it had at its verdict. "
        "Investigators chose these cases, so a share is not a rule's accuracy."
    )
    return Panel("By kind of finding", Table(head, rows), note, wide=True)


def _ages(load: Caseload) -> Panel:
    rows: Rows = []
    for first, after in zip(_AGES, [*_AGES[1:], None], strict=True):
        band = load.cases.filter(pl.col("days") >= first, pl.col("days") < after if after else True)
        waiting = len(band.filter(_IS_OPEN))
        bar = Bar(count(waiting), waiting / max(load.cases["closed"].null_count(), 1))
        rows.append(
            [f"{first} to {after - 1}" if after else f"Over {first - 1}", bar, count(len(band) - waiting)]
        )
    return Panel("Age", Table(["Days", "Open this long", "Closed in this time"], rows))


def _referrals(load: Caseload) -> Panel:
    referred = load.cases.drop_nulls("referred_to").group_by("referred_to")
    sums = referred.agg(pl.len(), pl.sum("identified", "recovered")).sort(
        "len", "referred_to", descending=[True, False]
    )
    rows: Rows = [[row["referred_to"], count(row["len"]), *_dollars(row)] for row in sums.to_dicts()]
    table = Table(["Referred to", "Cases", "Identified", "Recovered"], rows)
    return Panel("Referrals", table, "" if rows else "No case says where it was referred.")
