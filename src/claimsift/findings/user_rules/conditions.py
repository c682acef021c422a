"""Turn a user's SQL into a condition on one line, and refuse anything more than that."""

import re
from difflib import get_close_matches

import polars as pl

from claimsift.findings.user_rules.columns import COLUMNS

_TOKEN = re.compile(
    r"""--[^\n]*|'(?:[^']|'')*'|"\w+"|[A-Za-z_]\w*|\d*\.?\d+|[<>=!~]+\*?|::|\|\||[-+*/%(),\[\]]|(?P<stray>\S)""",
    re.ASCII,
)
#: Polars opens what a subquery names while it parses, so these are refused before it sees them.
_QUERY = re.compile(r"\b(?:select|with|values|table|exists|columns|read_\w+)\b|\( from\b")
_ISO_DATE = re.compile(r"'\d{4}-\d\d-\d\d'")
#: Advice for the usual slips, by what Polars says of them.
_HINTS = {
    r"List type|list\[str\]": "Modifiers and diagnoses are lists, as in '25' = ANY(modifiers)",
    r"(?i)string": "Codes and ids are text, as in code = '99213'",
}
_LONGEST, _MOST_OPERATORS = 100_000, 400


def parse_condition(sql: str) -> pl.Expr:
    """The condition as an expression that is never null. Raise ValueError with the cause if it is none."""
    tokens = _tokens(sql)
    outline = " ".join("''" if token.startswith("'") else token for token in tokens)
    if _QUERY.search(outline):
        raise ValueError("it may not hold a query, or read a file or another table")
    # Each operator nests the expression one level deeper, and Polars' stack has an end.
    if len(re.findall(r"\b(?:and|or|when|not|is|in|i?like)\b|[-+*/%|<>=~:\[]", outline)) > _MOST_OPERATORS:
        raise ValueError("it has too many parts. Use IN (...) for a list of codes")
    try:
        condition = pl.sql_expr(" ".join(tokens))
        _check(condition)
    except pl.exceptions.PolarsError as error:
        cause = first_line(error)
        hint = next((f". {hint}" for sign, hint in _HINTS.items() if re.search(sign, cause)), "")
        raise ValueError(f"its SQL is not valid ({cause}){hint}") from None
    return condition.fill_null(False)


def first_line(error: Exception) -> str:
    """The cause in one of Polars' long messages."""
    return str(error).partition("\n")[0]


def _tokens(sql: str) -> list[str]:
    """The SQL in pieces, without comments, with names in lower case and with '2024-01-31' as a date."""
    if len(sql) > _LONGEST:
        raise ValueError(f"it is longer than {_LONGEST:,} characters")
    tokens = [""]
    for found in _TOKEN.finditer(sql):
        token = found[0]
        if found["stray"]:
            raise ValueError(f"its SQL is not valid (a stray {token}). Text goes between single quotes")
        if _ISO_DATE.fullmatch(token) and tokens[-1] != "date":
            tokens.append("date")
        if not token.startswith("--"):
            tokens.append(token if token.startswith("'") else token.lower())
    return tokens[1:]


def _check(condition: pl.Expr) -> None:
    meta = condition.meta
    named = meta.root_names()
    if unknown := sorted(set(named) - COLUMNS.keys()):
        raise ValueError(
            f"a line has no column {' or '.join(with_guess(name, *COLUMNS) for name in unknown)}"
        )
    if named and not (meta.is_row_separable(schema=COLUMNS) and meta.is_length_preserving(schema=COLUMNS)):
        raise ValueError("it must be about one line alone, with no aggregate or window")
    if not named:
        raise ValueError("it names no column of a line")
    # Some faults of type show only when there is a row to work on.
    line = pl.DataFrame(schema=COLUMNS).clear(1).with_columns(pl.col(pl.List(pl.String)).fill_null(["25"]))
    (kind,) = line.select(condition).dtypes
    if kind != pl.Boolean:
        raise ValueError("it must be true or false of a line, as units > 4 is")


def with_guess(name: str, *known: str) -> str:
    """An unknown name, with the known one that may have been meant."""
    close = get_close_matches(name, known, 1)
    return f"{name!r} (did you mean {close[0]}?)" if close else repr(name)
