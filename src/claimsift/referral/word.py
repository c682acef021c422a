"""Lay a document out for Word, in named styles, so that a unit can restyle it all at once."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from io import BytesIO

import docx
from docx.document import Document as WordFile
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement, parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Inches, Pt, RGBColor
from docx.table import Table as WordTable
from docx.table import _Cell, _Row

from claimsift.referral.document import Document, Facts, Heading, Paragraph, Row, Table

_INK, _MUTED, _DEEP = map(RGBColor.from_string, ("16222C", "55626E", "0F2C3D"))
#: Each paragraph style's size, colour, and space before and after, in points.
_STYLES = {
    "Normal": (10, _INK, 0, 6),
    "Title": (20, _DEEP, 0, 10),
    "Heading 1": (13, _DEEP, 16, 5),
    "Heading 2": (10.5, _DEEP, 10, 3),
    "Quote": (10, _INK, 0, 6),
    "Caption": (8.5, _MUTED, 0, 4),
    "Footer": (8, _MUTED, 0, 0),
    "Fact": (9.5, _INK, 2, 2),
    "Cell": (8, _INK, 1.5, 1.5),
    "Remark": (7.5, _MUTED, 0, 1.5),
}
_MARGIN, _WIDTH, _NAME_WIDTH = 0.9, 6.7, 1.35
#: XML cannot hold these.
_UNWRITABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def as_docx(document: Document) -> bytes:
    """The document as a .docx file."""
    word = _blank(document)
    word.add_heading(_text(document.title), 0)
    for block in document.blocks:
        match block:
            case Heading():
                word.add_heading(_text(block.text), block.level)
            case Paragraph():
                paragraph = word.add_paragraph(style={"body": "Normal"}.get(block.style, block.style.title()))
                if block.lead:
                    paragraph.add_run(_text(block.lead) + " ", "Strong")
                paragraph.add_run(_text(block.text))
            case Facts():
                _add_facts(word, block)
            case Table():
                _add_table(word, block)
    word.save(file := BytesIO())
    return file.getvalue()


def _text(text: str) -> str:
    return _UNWRITABLE.sub(" ", text)


def _blank(document: Document) -> WordFile:
    word = docx.Document()
    about = word.core_properties
    about.title, about.author, about.comments = _text(document.title)[:255], "", ""
    about.created = about.modified = datetime.now(UTC)
    for name, (size, colour, before, after) in _STYLES.items():
        style = (
            word.styles[name] if name in word.styles else word.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        )
        # The template's theme fonts would outrank a font that is given by name.
        style.element.get_or_add_rPr()._remove_rFonts()
        style.font.name, style.font.size, style.font.color.rgb = "Arial", Pt(size), colour
        style.font.bold, style.font.italic = name.startswith(("Title", "Heading")), False
        spacing = style.paragraph_format
        spacing.space_before, spacing.space_after, spacing.line_spacing = Pt(before), Pt(after), 1.1
    word.styles["Quote"].paragraph_format.left_indent = Inches(0.3)
    word.styles["Caption"].paragraph_format.keep_with_next = True
    section = word.sections[0]
    section.left_margin = section.right_margin = section.top_margin = section.bottom_margin = Inches(_MARGIN)
    footer = section.footer.paragraphs[0]
    footer.add_run(f"{_text(document.footer)} · Page ")
    footer._p.append(
        parse_xml(f'<w:fldSimple {nsdecls("w")} w:instr="PAGE"><w:r><w:t>1</w:t></w:r></w:fldSimple>')
    )
    return word


def _new_table(word: WordFile, widths: Sequence[float]) -> WordTable:
    table: WordTable = word.add_table(0, len(widths))
    table.autofit = False
    for column, width in zip(table.columns, widths, strict=True):
        column.width = Inches(_WIDTH * width / sum(widths))
    return table


def _new_row(table: WordTable, *, is_ruled: bool = True) -> _Row:
    row: _Row = table.add_row()  # type: ignore[no-untyped-call]
    row._tr.get_or_add_trPr().append(OxmlElement("w:cantSplit"))
    for cell in row.cells if is_ruled else ():
        rule = OxmlElement("w:top", {qn("w:val"): "single", qn("w:sz"): "4", qn("w:color"): "C3CCD4"})
        (borders := OxmlElement("w:tcBorders")).append(rule)
        cell._tc.get_or_add_tcPr().append(borders)
    return row


def _fill(cell: _Cell, text: str, style: str, emphasis: str | None = None, *, keep: bool = False) -> None:
    paragraph = cell.paragraphs[0]
    paragraph.style = style
    paragraph.paragraph_format.keep_with_next = keep
    paragraph.add_run(_text(text), emphasis)


def _add_facts(word: WordFile, facts: Facts) -> None:
    table = _new_table(word, [_NAME_WIDTH, _WIDTH - _NAME_WIDTH])
    for place, (name, value) in enumerate(facts.pairs, 1):
        left, right = _new_row(table).cells
        _fill(left, name, "Fact", "Strong", keep=place < len(facts.pairs))
        _fill(right, value, "Fact", keep=place < len(facts.pairs))


def _add_table(word: WordFile, data: Table) -> None:
    rows = [Row(data.head, "sum"), *data.rows]
    # A column is as wide as its longest cell, with room for the cell's margins.
    widths = [min(max(map(len, column)), 70) + 4 for column in zip(*(row.cells for row in rows), strict=True)]
    table = _new_table(word, widths)
    for number, row in enumerate(rows):
        emphasis = {"sum": "Strong", "context": "Emphasis"}.get(row.style)
        for place, (cell, text) in enumerate(zip(_new_row(table).cells, row.cells, strict=True)):
            _fill(cell, text, "Cell", emphasis, keep=bool(row.remark) or not number)
            if place >= len(widths) - data.numbers:
                cell.paragraphs[0].alignment = WD_ALIGN_PARAGRAPH.RIGHT
        if row.remark:
            cells = _new_row(table, is_ruled=False).cells
            _fill(cells[0].merge(cells[-1]), row.remark, "Remark")
    table.rows[0]._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))
