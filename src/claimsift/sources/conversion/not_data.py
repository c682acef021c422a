"""Recognise rows that hold no data, such as totals, comments and database footers."""

import re

_DONE = "(affected|selected|returned|fetched|produced|exported|in set)"
_FOOTERS = (
    # SQL Server, PostgreSQL, Oracle, DB2, MySQL, Snowflake, Hive and Teradata each count the rows.
    rf"\(?([\d,]+|no) (row|record)(s|\(s\))?( {_DONE}\b.*|\)|\.)?",
    rf"(total |number of )?(row|record)(s| count)( {_DONE})?\s*[:=]\s*[\d,]+",
    r"(completion time|(total )?elapsed( time)?|time( taken)?|total execution time):.*",
    r"\*\*\* (query completed|total elapsed).*|SQL>.*|warning: null value is eliminated.*",
    r"\(return status = \d+\)|PL/SQL procedure successfully completed\.|COPY \d+",
    r"[*\s-]*(end of (report|file|data)|eof)[*\s-]*",
)
_TOTAL = "(grand |sub)?totals?:?"
TOTAL = f"(?i)^{_TOTAL}$"
#: A footer, or the label of a spreadsheet's sum, as it stands in a row's first cell.
FOOTER = rf"(?i)^\s*({'|'.join(_FOOTERS)}|{_TOTAL}|```.*|[-=+ ]{{3,}})\s*$"

_PADDING = ' \t,;|~^"\x1a\f'
_NO_DATA = re.compile(rf"{FOOTER}|^{_TOTAL}\s*[{_PADDING[1:]}]|^# |^[-=+:{_PADDING}]*$")


def is_blank(text: str) -> bool:
    """Whether a row has only separators."""
    return not text.strip(_PADDING)


def is_not_data(text: str) -> bool:
    """Whether a row that could not be read is blank, a rule of dashes, a comment, a sum or a footer."""
    return bool(_NO_DATA.search(text.strip(_PADDING)))
