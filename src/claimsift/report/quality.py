"""The tables and curves that show the result of `evaluate.ranking.assess` and `flag_rates`."""

from typing import Any

import polars as pl

from claimsift.report import charts, verdict
from claimsift.report.blocks import Bar, Panel, Rows, Table
from claimsift.report.formats import count, decimal, percent, plural, words

_TONES = {"Risk score": charts.ACCENT, "Dollars paid": charts.BASELINE}
_MOST_GROUPS = 10


def page_context(metrics: dict[str, Any]) -> dict[str, Any]:
    """What the report and the workbench's model page both show of metrics.json."""
    quality = metrics["quality"]
    return {
        "metrics": metrics,
        "verdict": verdict.verdict_on(metrics),
        "measures": verdict.MEASURES,
        "against_baseline": verdict.against_baseline,
        "curves": curves(quality) if quality else [],
        "ceilings": ceilings(quality) if quality else {},
        "features": strongest_features(metrics["features"]),
        "flag_rates": flag_rates(metrics["flag_rates"]),
    }


def curves(quality: dict[str, Any]) -> list[Panel]:
    """The gain, ROC and precision-recall curves."""

    def draw(name: str, along: str, x: charts.Axis, y: charts.Axis, *, chance: bool) -> Any:
        curve = quality["curves"][name]
        table = pl.DataFrame(
            {"x": curve[along], "Dollars paid": curve["baseline"], "Risk score": curve["value"]}
        )
        table = table.unpivot(index="x", variable_name="series", value_name="y")
        return charts.lines(table, x, y, _TONES, chance=chance)

    found = charts.axis("Known cases found", "%", domain=[0, 1])
    reviewed = charts.axis("Providers reviewed, from the top", "%")
    return [
        Panel(
            "Gain",
            draw("gain", "share_reviewed", reviewed, found, chance=True),
            "What each amount of review finds. The dotted line is a random order.",
        ),
        Panel(
            "ROC",
            draw(
                "roc", "false_positive_rate", charts.axis("Other providers flagged", "%"), found, chance=True
            ),
            "Cases found against false alarms. AUC is the area under the curve.",
        ),
        Panel(
            "Precision and recall",
            draw("precision_recall", "recall", found, charts.axis("Precision", "~%"), chance=False),
            "The share of known cases among those reviewed, as the review goes deeper.",
        ),
    ]


def ceilings(quality: dict[str, Any]) -> dict[str, float]:
    """The best that a perfect ranking could do, for the measures where that is under 100%."""
    periods = quality["periods"]
    cases = sum(period["positives"] for period in periods)
    room = {
        name: sum(min(period["positives"], share * period["rows"]) for period in periods) / cases
        for name, share in (("recall_top_1_percent", 0.01), ("recall_top_10_percent", 0.1))
    }
    return {name: most for name, most in room.items() if most < 1}


def strongest_features(features: list[dict[str, Any]], most: int = 12) -> Table:
    """Each feature's share of the ranking's attention."""
    longest = max((feature["share"] for feature in features), default=0) or 1
    rows: Rows = [
        [words(row["title"]), Bar(percent(row["share"]), row["share"] / longest)] for row in features[:most]
    ]
    return Table(["Feature", "Share of influence"], rows)


def flag_rates(rates: dict[str, list[dict[str, Any]]]) -> list[Panel]:
    """One table for each way of grouping providers, the short ones first so that they pair up on the page."""
    by_length = sorted(rates.items(), key=lambda item: len(item[1]) > _MOST_GROUPS)
    return [_rates(name, groups) for name, groups in by_length if len(groups) > 1]


def _rates(name: str, groups: list[dict[str, Any]]) -> Panel:
    overall = sum(group["flagged"] for group in groups) / sum(group["rows"] for group in groups)
    note = f"{percent(overall)} of all are flagged."
    if len(groups) > _MOST_GROUPS:
        note += f" Of {plural(len(groups), 'group')}, these have the most flags."
        groups = sorted(groups, key=lambda group: (-group["flagged"], -group["rows"]))[:_MOST_GROUPS]
    # A tiny group's wide interval is cut off, so that it cannot flatten every other bar.
    scale = 1.3 * max(group["rate"] for group in groups) or 1
    rows = [
        [
            group["group"],
            count(group["rows"]),
            count(group["flagged"]),
            Bar(
                percent(group["rate"]),
                group["rate"] / scale,
                interval=(group["low"] / scale, min(group["high"] / scale, 1)),
            ),
            f"{decimal(group['rate'] / overall, 1)}\N{MULTIPLICATION SIGN}" if group["flagged"] else "",
        ]
        for group in groups
    ]
    return Panel(
        f"By {words(name).lower()}",
        Table(["Group", "Scored", "Flagged", "Rate", "Against all"], rows),
        note,
    )
