"""The kinds of chart that only studies need. As in report/charts.py, a table has `x`, `y` and `series`."""

import json

import polars as pl
from markupsafe import Markup

from claimsift.report.charts import HEIGHT, TALL, Axis, Tones, channel, draw, layer

_ROW_HEIGHT = 15


def dots(table: pl.DataFrame, x: Axis, tones: Tones) -> Markup:
    """A row for each `y` in the table's order, with a dot at `x` and any line from `low` to `high`."""
    rows = {"field": "y", "type": "nominal", "sort": None, "axis": {"title": None, "grid": True}}
    layers = [layer({"type": "circle", "size": 45, "opacity": 0.9}, x=channel("x", x, table), y=rows)]
    if "low" in table.columns:
        layers.append(
            layer(
                {"type": "rule", "strokeWidth": 2}, x=channel("low", x, table), x2={"field": "high"}, y=rows
            )
        )
    return draw(table, layers, tones, [x], 50 + _ROW_HEIGHT * table["y"].n_unique())


def curves(table: pl.DataFrame, x: Axis, y: Axis, tones: Tones) -> Markup:
    """Lines through marked points."""
    marks = {"type": "line"}, {"type": "circle", "size": 30, "opacity": 1}
    return draw(
        table,
        [layer(mark, x=channel("x", x, table), y=channel("y", y, table)) for mark in marks],
        tones,
        [y],
        TALL,
    )


def fitted(table: pl.DataFrame, x: Axis, y: Axis, tones: Tones) -> Markup:
    """Points, with a line through `line` in a band from `low` to `high`."""
    along = channel("x", x, table)
    layers = [
        layer({"type": "area", "opacity": 0.25}, x=along, y=channel("low", y, table), y2={"field": "high"}),
        layer({"type": "line", "strokeWidth": 1.5}, x=along, y=channel("line", y, table)),
        layer({"type": "circle", "size": 16, "opacity": 0.5}, x=along, y=channel("y", y, table)),
    ]
    return draw(table, layers, tones, [y], TALL)


def notched_boxes(table: pl.DataFrame, x_title: str, y: Axis, tones: Tones) -> Markup:
    """A box of `y` for each series at each `x`. Notches that do not overlap suggest that medians differ."""
    places, step, value = table["x"].unique(maintain_order=True).to_list(), 0.84 / len(tones), pl.col("y")
    quartiles = {name: value.quantile(share, "linear") for name, share in (("q1", 0.25), ("q3", 0.75))}
    spread = quartiles["q3"] - quartiles["q1"]
    within = value.filter(value.is_between(quartiles["q1"] - 1.5 * spread, quartiles["q3"] + 1.5 * spread))
    boxes = table.group_by("x", "series", maintain_order=True).agg(
        **quartiles,
        mid=value.median(),
        notch=1.57 * spread / pl.len().sqrt(),
        low=within.min(),
        high=within.max(),
    )
    outline = []
    for box in boxes.iter_rows(named=True):
        centre = places.index(box["x"]) + step * (list(tones).index(box["series"]) - (len(tones) - 1) / 2)
        below, above = max(box["mid"] - box["notch"], box["q1"]), min(box["mid"] + box["notch"], box["q3"])
        edges = (box["q1"], 0.42), (below, 0.42), (box["mid"], 0.15), (above, 0.42), (box["q3"], 0.42)
        outline += [
            box | {"centre": centre, "y": at, "left": centre - half * step, "right": centre + half * step}
            for at, half in edges
        ]
    table = pl.DataFrame(outline)
    labels = {"values": list(range(len(places))), "labelExpr": f"{json.dumps(places)}[datum.value]"}
    scale = {"domain": [-0.5, len(places) - 0.5], "nice": False}
    x: Axis = {"axis": {"title": x_title, "grid": False, **labels}, "scale": scale}
    shape = {"type": "area", "orient": "horizontal", "opacity": 0.85}
    layers = [
        layer(
            {"type": "rule"}, x=channel("centre", x, table), y=channel("low", y, table), y2={"field": "high"}
        ),
        layer(
            shape,
            x=channel("left", x, table),
            x2={"field": "right"},
            y=channel("y", y, table),
            detail={"field": "x"},
        ),
    ]
    return draw(table, layers, tones, [y], HEIGHT)
