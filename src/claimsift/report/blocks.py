"""What a page is built from. The macros in templates/blocks.html draw these."""

from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup


@dataclass(frozen=True)
class Bar:
    """A table cell with a number and a bar. Lengths are shares of the cell's width."""

    text: str
    length: float
    tone: int = 0  # a position in charts.COLOURS
    interval: tuple[float, float] | None = None


type Rows = list[list[str | Bar]]


@dataclass(frozen=True)
class Table:
    """Formatted cells. The first `text_columns` are words and the rest are numbers."""

    head: Sequence[str]
    rows: Sequence[Sequence[str | Bar]]
    text_columns: int = 1


@dataclass(frozen=True)
class Panel:
    """A titled chart or table. Charts and `narrow` tables take a third of the page, `wide` ones all."""

    title: str
    body: Markup | Table
    note: str = ""
    narrow: bool = False
    wide: bool = False


@dataclass(frozen=True)
class Tile:
    """A headline number."""

    title: str
    value: str
    note: str = ""


@dataclass(frozen=True)
class Section:
    """A heading, a few sentences, and panels."""

    title: str
    text: Sequence[str] = ()
    panels: Sequence[Panel] = ()
