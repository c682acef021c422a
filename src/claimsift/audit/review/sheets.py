"""Write the reviewer's sheet, and read it back from CSV or xlsx with every row checked against the draw."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import polars as pl

from claimsift.audit.review.cells import correct_amount, is_same_claim, readings
from claimsift.audit.review.reviews import BLANK, Answer, Answers, Fault, Key, ReviewError
from claimsift.core.errors import InputError
from claimsift.core.spreadsheets import as_typed, write_csv
from claimsift.sources.conversion.not_data import is_not_data
from claimsift.sources.readers.files import reporting_damage, tables_in
from claimsift.sources.readers.table import LINE, Header, Request, TableReader
from claimsift.sources.readers.truncation import CUT_SHORT

type Row = dict[str, Any]

_WRITTEN = ("item", "stratum", "claim_id", "paid", "spare", "covers", "correct_paid", "reason")
_READ = ("item", "stratum", "claim_id", "paid", "correct_paid", "reason")
_HALF_A_CENT = 0.005


def write_sheet(rows: pl.DataFrame, target: Path | IO[bytes]) -> None:
    """Write drawn rows and their answers as CSV."""
    write_csv(rows.select(_WRITTEN), target, decimals=2)


def name_of(row: Row) -> str:
    """How a message names a drawn claim."""
    return f"claim {row['claim_id']} (stratum {row['stratum']}, item {row['item']})"


def by_key(drawn: pl.DataFrame) -> dict[Key, Row]:
    """The drawn rows, in their order."""
    return {Key(row["stratum"], row["item"]): row for row in drawn.iter_rows(named=True)}


def read_sheet(path: Path, drawn: pl.DataFrame) -> Answers:
    """The answers in a sheet. Raise ReviewError for rows that are missing, altered, repeated or foreign."""
    cells, faults = _cells(path)
    expected, paid = by_key(drawn), readings(cells["paid"])
    # The payments are known, so those with cents show how this sheet writes decimals.
    marks = {next(iter(read)) for read in paid if len(read) == 1}
    decimal_comma = marks.pop() if len(marks) == 1 else None
    answers: Answers = {}
    lines: dict[Key, int] = {}
    columns = cells.iter_rows(named=True), _keys(cells), paid, readings(cells["correct_paid"])
    for row, key, its_paid, its_amount in zip(*columns, strict=True):
        if key is None or key not in expected:
            faults.append(Fault(None, f"line {row[LINE]}: {name_of(row)} is not in this sample"))
            continue
        problem = (
            f"is also on line {lines[key]}" if key in lines else _alteration(row, its_paid, expected[key])
        )
        lines.setdefault(key, row[LINE])
        try:
            amount = correct_amount(row["correct_paid"], its_amount, decimal_comma)
            answers[key] = Answer(amount, as_typed(row["reason"]))
        except ValueError as error:
            problem = problem or f"has a correct_paid that cannot be used: {error}"
        if problem:
            faults.append(Fault(key, f"line {row[LINE]}: {name_of(expected[key])} {problem}"))
    missing = (key for key, row in expected.items() if key not in lines and not row["spare"])
    faults += [Fault(key, f"{name_of(expected[key])} is missing") for key in missing]
    if faults:
        raise ReviewError(
            f"{path.name} does not match the sample that was drawn. Correct these rows.", faults
        )
    return {key: answer for key, answer in answers.items() if answer != BLANK}


def _alteration(row: Row, paid: dict[bool, float], drawn: Row) -> str | None:
    if not is_same_claim(drawn["claim_id"], row["claim_id"]):
        return f"now has the claim id {row['claim_id']!r}"
    if not any(abs(amount - drawn["paid"]) < _HALF_A_CENT for amount in paid.values()):
        return f"was paid {drawn['paid']:.2f}, and now has {row['paid']!r}"
    return None


def _keys(cells: pl.DataFrame) -> Iterator[Key | None]:
    for pair in zip(readings(cells["stratum"]), readings(cells["item"]), strict=True):
        # An item of 1,000 with a thousands separator could also be read as 1.
        numbers = [max(read.values(), default=0) for read in pair]
        yield Key(*map(int, numbers)) if all(number == int(number) for number in numbers) else None


def _cells(path: Path) -> tuple[pl.DataFrame, list[Fault]]:
    """The rows as trimmed text, from every table in the file that has the sheet's columns."""
    frames = []
    faults: list[Fault] = []
    with reporting_damage(path):
        for table in tables_in(path).tables:
            if header := next((one for one in table.headers() if set(_READ) <= set(_names(one))), None):
                frames.append(_rows(table, header, path.name, faults))
    if not frames:
        raise InputError(f"{path.name} has no header with the columns {', '.join(_READ)}. Put it back.")
    cells = pl.concat(frames).with_columns(pl.col(_READ).fill_null("").str.strip_chars())
    # Rows that name no claim are blank, or hold a reviewer's totals or notes.
    names_a_claim = (pl.col("claim_id") != "") | pl.col("item").str.contains(r"^[\d.,]+$")
    return cells.filter(names_a_claim, pl.col("item").str.to_lowercase() != "item"), faults


def _names(header: Header) -> list[str]:
    return [re.sub(r"[\s_-]+", "_", name.strip().lower()) for name in header.names]


def _rows(table: TableReader, header: Header, file: str, faults: list[Fault]) -> pl.DataFrame:
    names = _names(header)
    if twice := [name for name in _READ if names.count(name) > 1]:
        raise InputError(f"{file} has two columns called {twice[0]}. Remove or rename one of them.")
    places = {name: names.index(name) for name in _READ}
    blocks = [pl.DataFrame(schema={**dict.fromkeys(_READ, pl.String), LINE: pl.Int64})]
    # Excel leaves out the separators of empty cells at the end of some rows.
    for block in table.blocks(header, Request(list(places.values()), allows_short_rows=True)):
        last = block.open_line
        if last and block.text_of(last).count(header.separator) in range(1, places["correct_paid"] + 1):
            block = block.rejecting([last], CUT_SHORT)
        broken = (each for each in sorted(block.broken.items()) if not is_not_data(block.text_of(each[0])))
        faults += [Fault(None, f"line {line} {problem}") for line, problem in broken]
        text = (pl.col(str(place)).cast(pl.String).alias(name) for name, place in places.items())
        blocks.append(block.cells.select(*text, LINE))
    return pl.concat(blocks)
