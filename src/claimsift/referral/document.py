"""A document as plain blocks of text, which the page and the Word file both lay out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal


@dataclass(frozen=True)
class Heading:
    """The title of a part, or at level 2 of a section within it."""

    form: ClassVar = "heading"
    text: str
    level: int = 1


@dataclass(frozen=True)
class Paragraph:
    """Some text, after a `lead` in bold. A `quote` is the investigator's own words."""

    form: ClassVar = "paragraph"
    text: str
    lead: str = ""
    style: Literal["body", "quote", "caption"] = "body"


@dataclass(frozen=True)
class Facts:
    """Names, each beside its value."""

    form: ClassVar = "facts"
    pairs: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Row:
    """A table's cells, with a remark that runs beneath them."""

    cells: Sequence[str]
    style: Literal["body", "context", "sum"] = "body"
    remark: str = ""


@dataclass(frozen=True)
class Table:
    """Rows under a head. The last `numbers` columns are set to the right."""

    form: ClassVar = "table"
    head: Sequence[str]
    rows: Sequence[Row]
    numbers: int = 0


Block = Heading | Paragraph | Facts | Table


@dataclass(frozen=True)
class Document:
    """A title, the blocks, and what the foot of every page says."""

    title: str
    blocks: Sequence[Block]
    footer: str
