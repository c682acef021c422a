"""Altair charts in the house style, as inline SVG that needs no script.

Each helper takes a table with the columns `x`, `y` and, to compare several things, `series`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl
from markupsafe import Markup
lazy import altair as alt
lazy import vl_convert

#: Told apart with any common colour blindness. style.css repeats them as the classes tone-0 to tone-5.
COLOURS = ("#17658c", "#8b97a3", "#c8571b", "#3b8f6f", "#7d5ba6", "#b08a00")
ACCENT, BASELINE, CASES = 0, 1, 2

#: One column of the page's grid, which is also a phone's width, so that text is never scaled far.
WIDTH, HEIGHT, TALL = 340, 230, 330

_INK, _FAINT = "#55626e", "#e6eaee"
THEME: dict[str, Any] = {
    "font": "Helvetica, Arial, sans-serif",
    "background": "transparent",
    "padding": 4,
    "aria": False,
    "view": {"stroke": None},
    "range": {"category": list(COLOURS), "heatmap": ["#eef5f9", COLOURS[ACCENT]]},
    "axis": {
        "domain": False,
        "ticks": False,
        "tickCount": 5,
        "gridColor": _FAINT,
        "labelColor": _INK,
        "labelFontSize": 11,
        "labelPadding": 6,
        "labelSeparation": 6,
        "titleColor": _INK,
        "titleFontSize": 11,
        "titleFontWeight": "normal",
        "titlePadding": 8,
    },
    "legend": {"orient": "top", "title": None, "labelColor": _INK, "labelFontSize": 11},
    "line": {"strokeWidth": 2, "strokeJoin": "round"},
}

type Tones = Mapping[str, int]
type Axis = Mapping[str, Any]
#: A Vega-Lite mark, and its encoding.
type Layer = tuple[Any, dict[str, Any]]


def svg(chart: alt.TopLevelMixin, description: str) -> Markup:
    """Any Altair chart in the theme. `description` is what a screen reader says in its place."""
    # Checking against the schema takes longer than drawing, and Vega-Lite reports the same faults.
    spec = chart.to_dict(validate=False) | {"config": THEME}
    drawing = Markup(vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]))
    return Markup('<div class="chart" role="img" aria-label="{}">{}</div>').format(description, drawing)


def axis(title: str | None, number_format: str | None = None, **scale: Any) -> Axis:
    """An axis: its title, a d3 format such as "%" or "$~s", and any properties of a Vega-Lite scale."""
    return {"axis": {"title": title} | ({"format": number_format} if number_format else {}), "scale": scale}


def lines(
    table: pl.DataFrame, x: Axis, y: Axis, tones: Tones, *, chance: bool = False, height: int = HEIGHT
) -> Markup:
    """A line for each series in `tones`. `chance` adds the diagonal of a random ranking."""
    along = channel("x", x, table)
    layers = [layer("line", x=along, y=channel("y", y, table))]
    if chance:
        dotted = {"type": "line", "strokeWidth": 1, "strokeDash": [2, 3]}
        layers.insert(0, layer(dotted, x=along, y=channel("x", y, table), color={"value": COLOURS[BASELINE]}))
    return draw(table, layers, tones, (y, x), height)


def columns(table: pl.DataFrame, x: Axis, y: Axis, tones: Tones, *, height: int = HEIGHT) -> Markup:
    """Upright bars over categories in the table's order, with the series side by side."""
    categories = {"sort": table["x"].unique(maintain_order=True).to_list(), "type": "ordinal"}
    labels = {"axis": x["axis"] | {"labelAngle": 0, "labelOverlap": True}}
    bars = layer(
        "bar",
        x=channel("x", x, table) | categories | labels,
        y=channel("y", y, table),
        xOffset={"field": "series", "type": "nominal", "sort": list(tones)},
    )
    return draw(table, [bars], tones, (y, x), height)


def points(table: pl.DataFrame, x: Axis, y: Axis, tones: Tones) -> Markup:
    """A scatter plot. Later rows are drawn over earlier ones."""
    mark = {"type": "circle", "size": 20, "opacity": 0.65}
    return draw(table, [layer(mark, x=channel("x", x, table), y=channel("y", y, table))], tones, (y, x), TALL)


def heatmap(table: pl.DataFrame, description: str) -> Markup:
    """A grid of categories in the table's order, shaded and labelled by `value`, a percentage."""
    order = table["x"].unique(maintain_order=True).to_list()
    grid = alt.Chart(_data(table)).encode(
        x=alt.X("x:N", sort=order, title=None, axis=alt.Axis(labelAngle=-50, labelFontSize=10)),
        y=alt.Y("y:N", sort=order, title=None, axis=alt.Axis(labelFontSize=10)),
    )
    shade = alt.Color("value:Q", legend=None, scale=alt.Scale(domain=[0, 100], interpolate="rgb"))
    ink = alt.when("datum.value > 65").then(alt.value("white")).otherwise(alt.value("#16222c"))
    cells = grid.mark_rect(stroke="white").encode(color=shade)
    numbers = grid.mark_text(fontSize=9).encode(text=alt.Text("value:Q", format=".0f"), color=ink)
    return svg((cells + numbers).properties(width=WIDTH, height=TALL, autosize="fit"), description)


def channel(column: str, along: Axis, table: pl.DataFrame) -> dict[str, Any]:
    """The encoding that places a column of numbers or dates along an axis."""
    if table[column].dtype.is_temporal():
        return {"field": column, "type": "temporal", **along, "scale": {"type": "utc"}}
    return {"field": column, "type": "quantitative", **along}


def layer(mark: Any, **encoding: Any) -> Layer:
    """One kind of mark in a chart. Unless it is given a colour, it takes that of each series."""
    return mark, encoding


def draw(
    table: pl.DataFrame, layers: Sequence[Layer], tones: Tones, axes: Sequence[Axis], height: int
) -> Markup:
    """Draw layers over one table, described by the titles of `axes`. The legend is HTML, so it can wrap."""
    scale = {"domain": list(tones), "range": [COLOURS[tone] for tone in tones.values()]}
    colour = {"color": {"field": "series", "type": "nominal", "scale": scale, "legend": None}}
    marks = [alt.Chart(mark=mark).encode(**colour | encoding) for mark, encoding in layers]
    chart = alt.LayerChart(data=_data(table), layer=marks)
    description = " by ".join(filter(None, (along["axis"]["title"] for along in axes)))
    drawing = svg(chart.properties(width=WIDTH, height=height, autosize="fit"), description)
    keys = [Markup('<li class="tone-{}">{}</li>').format(tone, name) for name, tone in tones.items()]
    return Markup('<ul class="legend">{}</ul>{}').format(Markup().join(keys), drawing)


def _data(table: pl.DataFrame) -> alt.InlineData:
    # As one JSON text, the rows skip Altair's slow walk over every value.
    return alt.InlineData(values=table.write_json(), format={"type": "json"})
