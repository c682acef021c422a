"""Draw tallies as tables and charts. Most functions return one panel, or none if the column is absent."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import polars as pl

from claimsift.report import charts
from claimsift.report.blocks import Bar, Panel, Rows, Section, Table
from claimsift.report.explore.maps import ProviderMap
from claimsift.report.explore.tallies import AMOUNT_BANDS
from claimsift.report.formats import count, decimal, percent, plural, short_money, words

CASES, OTHERS, ALL, PATIENTS = "Known cases", "Others", "All", "Patients"
CLAIMS_OF = {CASES: "Cases' claims", OTHERS: "Others' claims"}
_TONES = {ALL: charts.ACCENT, PATIENTS: charts.ACCENT, CASES: charts.CASES, OTHERS: charts.BASELINE}
_TONES |= {claims: _TONES[whose] for whose, claims in CLAIMS_OF.items()}
TOP = 10

#: Named tallies to set side by side.
type Series = dict[str, pl.DataFrame]


def split(tally: pl.DataFrame) -> Series:
    """Split a tally into known cases and others. Return nothing unless it has both."""
    if tally["is_case"].n_unique() < 2:
        return {}
    return {CASES: tally.filter(is_case=True), OTHERS: tally.filter(is_case=False)}


def tones(names: Iterable[str]) -> dict[str, int]:
    """Return the colour of each series."""
    return {name: _TONES[name] for name in names}


def _sums(tally: pl.DataFrame, column: str) -> dict[Any, float]:
    return dict(tally.drop_nulls("key").group_by("key").agg(pl.col(column).sum()).sort("key").iter_rows())


def _share_table(
    head: tuple[str, str], labels: list[tuple[str, str]], columns: dict[str, list[float | None]]
) -> Table:
    """Make a table with two cells of `labels` on each row, and then a bar for each column of shares."""
    longest = max((share or 0 for column in columns.values() for share in column), default=0) or 1
    bars = (
        [Bar(percent(share, 2), max(share or 0, 0) / longest, _TONES[name]) for share in column]
        for name, column in columns.items()
    )
    rows: Rows = [[*cells, *own] for cells, *own in zip(labels, *bars, strict=True)]
    return Table([*head, *("Share" if name == ALL else name for name in columns)], rows)


def shares(
    title: str,
    head: tuple[str, str],
    whole: pl.DataFrame,
    series: Series | None = None,
    *,
    name: Callable[[Any], str] = str,
    top: int | None = TOP,
    by: str = "count",
) -> list[Panel]:
    """Tabulate each key's share of `whole` and of each series: the `top` largest, or all in order."""
    totals = _sums(whole, by)
    if not totals:
        return []
    keys = sorted(totals, key=lambda key: -totals[key])[:top] if top else list(totals)
    series = split(whole) if series is None else series
    columns: dict[str, list[float | None]] = {}
    for label, tally in ({ALL: whole} | series).items():
        sums = _sums(tally, by)
        total = sum(sums.values())
        columns[label] = [sums.get(key, 0) / total if total > 0 else None for key in keys]
    write = short_money if by == "paid" else count
    table = _share_table(head, [(name(key), write(totals[key])) for key in keys], columns)
    note = f"The top {len(keys)} of {count(len(totals))}." if len(keys) < len(totals) else ""
    return [Panel(title, table, note)]


def rates(
    title: str,
    head: tuple[str, str],
    whole: pl.DataFrame,
    series: Series | None = None,
    *,
    name: Callable[[Any], str] = words,
    ranked: bool = True,
    note: str = "",
) -> list[Panel]:
    """Tabulate each key's `hits` as a share of its `count`, in `whole` and in each series."""
    whole = whole.filter(pl.col("count") > 0)
    found = _sums(whole, "hits")
    if not found:
        return []
    keys = sorted(found, key=lambda key: -found[key]) if ranked else list(found)
    series = split(whole) if series is None else series
    columns: dict[str, list[float | None]] = {}
    for label, tally in ({ALL: whole} | series).items():
        hits, rows = _sums(tally, "hits"), _sums(tally, "count")
        columns[label] = [hits[key] / rows[key] if rows.get(key) else None for key in keys]
    table = _share_table(head, [(name(key), count(found[key])) for key in keys], columns)
    return [Panel(title, table, note)]


def missing(title: str, tally: pl.DataFrame, given: frozenset[str]) -> list[Panel]:
    """Tabulate the columns with blanks, and name those that the files do not have at all."""
    if not given:
        return []
    blanks = _sums(tally, "hits")
    absent = [column for column in blanks if column not in given]
    gappy = [column for column in blanks if column in given and blanks[column]]
    note = f"Complete: {plural(len(blanks) - len(absent) - len(gappy), 'column')}."
    if absent:
        note += f" Not in the files: {', '.join(absent)}."
    table = rates(title, ("Column", "Blank"), tally.filter(pl.col("key").is_in(gappy)), note=note)
    return table or [Panel(title, Table([], []), f"No value is missing. {note}")]


def distribution(
    title: str,
    series: Series,
    x: charts.Axis,
    unit: str,
    *,
    name: Callable[[Any], str] | None = None,
    grid: Sequence[int] = (),
    height: int = charts.HEIGHT,
) -> list[Panel]:
    """Chart each series' shares: as columns if `name` labels the keys, else as lines. `grid` fills gaps."""
    series = {label: tally for label, tally in series.items() if tally["key"].count()}
    sums = {label: _sums(tally, "count") for label, tally in series.items()}
    keys = sorted({key for counts in sums.values() for key in counts})
    if not keys:
        return []
    keys = [key for key in grid if keys[0] <= key <= keys[-1]] or keys
    name = name or (str if len(keys) == 1 else None)
    rows = [
        (name(key) if name else key, counts.get(key, 0) / total, label)
        for label, counts in sums.items()
        for total in [sum(counts.values())]
        for key in keys
    ]
    table = pl.DataFrame(rows, schema=["x", "y", "series"], orient="row")
    draw = charts.columns if name else charts.lines
    along = charts.axis(x["axis"]["title"]) if name else x
    return [
        Panel(title, draw(table, along, charts.axis(f"Share of {unit}", "~%"), tones(series), height=height))
    ]


def compared(tally: pl.DataFrame) -> Series:
    """Split a tally into known cases and others if it has both, and otherwise keep it whole."""
    return split(tally) or {ALL: tally}


def stacked(series: Series, y: str) -> pl.DataFrame:
    """Put each series' keys and its column `y` in one table for a chart."""
    return pl.concat(part.select(x="key", y=y, series=pl.lit(label)) for label, part in series.items())


def banded(title: str, tally: pl.DataFrame, along: str, unit: str, name: Callable[[Any], str]) -> list[Panel]:
    """Chart the distribution of a tally whose keys come from `amount_band`."""
    x = charts.axis(f"{along}, from each figure up to the next")
    return distribution(title, compared(tally), x, unit, name=name, grid=AMOUNT_BANDS)


def provider_maps(placed: ProviderMap | None, whose: str = "") -> Section:
    """Draw the PCA and t-SNE maps, and a table of what the PCA's axes mean."""
    if placed is None:
        return Section("Maps", ["There are too few providers, or they are too alike, to map."])
    cases = int(placed.points["is_case"].sum())
    series = pl.when("is_case").then(pl.lit(CASES)).otherwise(pl.lit(OTHERS if cases else ALL))
    colours = tones([CASES, OTHERS] if cases else [ALL])

    def draw(method: str, x: str, y: str) -> Any:
        table = placed.points.select(x=f"{method}_x", y=f"{method}_y", series=series)
        return charts.points(table, charts.axis(x), charts.axis(y), colours)

    text = [
        f"The points are a random sample of {plural(placed.points.height, f'{whose}provider')},",
        f"placed by {placed.loadings.height} measures so that those who bill alike lie together.",
    ]
    if cases:
        text.append(
            f"Known cases ({count(cases)}) are sampled apart, so their share here is not their real one."
        )
    first, second = (percent(share, 0) for share in placed.explained)
    strongest = placed.loadings.sort(pl.col("x") ** 2 + pl.col("y") ** 2, descending=True).head(6)
    weights = [[measure, decimal(x, 2), decimal(y, 2)] for measure, x, y in strongest.iter_rows()]
    pca = draw("pca", f"First component, {first} of variance", f"Second component, {second}")
    tsne = draw("tsne", "First dimension", "Second dimension")
    table = Table(["Measure", "First", "Second"], weights)
    note = "The largest PCA loadings, on standardised logarithms."
    found = [
        Panel("PCA", pca, "The two directions in which providers differ most."),
        Panel("t-SNE", tsne, "Neighbours are alike. Long distances mean little."),
        Panel("What the components weigh", table, note, narrow=True),
    ]
    return Section("Maps", text, found)
