"""Parse names, identifiers, codes and yes-or-no answers, undoing any spreadsheet formatting."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

import polars as pl

from claimsift.sources.values.digits import WRAPPED, as_digits
from claimsift.sources.values.kind import MISSING, Kind, by_expression

#: Joins the codes of a list until it is stored as one.
JOINER = "|"

_EMPTY = frozenset({""})  # NA and NULL are real surnames
_NPI = r"^[1-9][0-9]{9}$"
#: What systems write where they know no provider, clinician or patient.
_FILLER = r"(?i)^(0{9,}|9{9,}|-1|unk|unknown|missing|not available)$"

#: An id that ends in a digit does not mean "missing", and one without a point was not formatted as a float.
_TIDY_ID = r"^[0-9A-Za-z_-]*[0-9]$"
#: If it also has something other than zeros or nines in it, it is not a placeholder either.
_TIDY_PARTY = r"^[09]*([1-8]|90|09|([1-8A-Za-z]|90|09)[0-9A-Za-z_-]*[0-9])$"
_BETWEEN_WORDS = r"\b[\s_-]+\b|_"
_LEADING_ZEROS = r"^0+(\d+)$"

_unwrapped = pl.first().str.replace(WRAPPED, "${1}${2}")
_ungrouped = pl.first().str.replace(r"^(\d{1,2})[.\s](\d{3})$", "${1}${2}")  # 99.213 in a number's format
#: An id that lost a letter to a wrong encoding would split one provider in two, or join two.
_intact = pl.when(~pl.first().str.contains("\N{REPLACEMENT CHARACTER}", literal=True)).then(pl.first())
_upper = pl.first().str.to_uppercase().str.strip_chars_end(".")


def _by_digits(expression: pl.Expr) -> Callable[[pl.Series, bool], pl.Series]:
    """Make a `read` function that undoes number formatting and then applies an expression."""
    return lambda text, _: by_expression(expression)(as_digits(text), False)


def _by_grouped_digits(expression: pl.Expr) -> Callable[[pl.Series, bool], pl.Series]:
    """The same for codes of four or five digits, in which 25.000 is 25000 and not 25."""
    return lambda text, _: _by_digits(expression)(by_expression(_ungrouped)(text, False), False)


def _if_all_match(pattern: str) -> Callable[[pl.Series], pl.Series | None]:
    """Make a Kind's `quick` function, which keeps a column as it is if every cell matches the pattern."""
    return lambda cells: cells if cells.dtype == pl.String and cells.str.contains(pattern).all() else None


def _npis(text: pl.Series, _: bool) -> pl.Series:
    return as_digits(text).str.replace_all(r"[\s,.-]", "").str.extract(f"{_NPI}|^0+$", 0)


def _tidy_npis(cells: pl.Series) -> pl.Series | None:
    distinct = cells.cast(pl.String).unique()
    is_tidy = cells.dtype == pl.String and (distinct.str.contains(_NPI) & (distinct != "9" * 10)).all()
    return cells if is_tidy else None


def _is_filler(ids: pl.Series) -> pl.Series:
    """Mark placeholder ids. A lone 0 is one only among NPIs, where a spreadsheet shortened ten zeros."""
    others = ids.filter(ids != "0")
    is_among_npis = len(others) > 0 and others.str.contains(r"^\d{10}$").all()
    return ids.str.contains(_FILLER) | ((ids == "0") & is_among_npis)


def _is_filler_or_zeros(ids: pl.Series) -> pl.Series:
    return ids.str.contains(f"{_FILLER}|^0[0 .-]*$")


def _zero_filled(code: pl.Expr, width: int) -> pl.Expr:
    return pl.when(code.str.contains(r"^\d+$")).then(code.str.zfill(width)).otherwise(code)


def _padded(width: int) -> Kind:
    """A code of fixed width, with the leading zeros that it loses when it is taken for a number."""
    return Kind(
        "a code",
        (_by_grouped_digits if width == 5 else _by_digits)(_zero_filled(_upper, width)),
        tidy=rf"^[0-9A-Z]{{{width - 1}}}[0-9]$",
    )


def _listed(codes: pl.Expr) -> pl.Expr:
    return codes.str.replace_all(r"[\s,;:|]+", JOINER).str.strip_chars(JOINER)


def as_word(text: str) -> str:
    """Normalise a status or similar word by removing case, punctuation and leading zeros."""
    return re.sub(_LEADING_ZEROS, r"\1", re.sub(_BETWEEN_WORDS, " ", text.strip().upper().rstrip(".")))


def looked_up(meanings: Mapping[str, str], otherwise: str | None = None) -> Kind:
    """Make a Kind that looks up normalised words. An unknown one is an error, or means `otherwise`."""
    word = _upper.str.replace_all(_BETWEEN_WORDS, " ").str.replace(_LEADING_ZEROS, "${1}")
    read = word.replace_strict(meanings, default=otherwise, return_dtype=pl.String)
    expected = "one of " + ", ".join(dict.fromkeys(meanings.values()))
    return Kind(expected, _by_digits(pl.when(pl.first().is_not_null()).then(read)), MISSING - {*meanings})


def choice(meanings: Mapping[str, Iterable[str]], otherwise: str | None = None) -> Kind:
    """Make a Kind with a few meanings, each written as its own name or as one of its words."""
    pairs = ((word, meaning) for meaning, words in meanings.items() for word in (meaning, *words))
    return looked_up({as_word(word): meaning for word, meaning in pairs}, otherwise)


def renamed(codes: Mapping[str, str]) -> Kind:
    """Make a Kind that translates the listed codes and keeps any others."""
    return Kind("a code", _by_digits(_upper.replace(dict(codes))))


def answer(yes: Iterable[str] = (), no: Iterable[str] = ()) -> Kind:
    """Make a Kind for yes or no, which accepts the usual words and these."""
    words = choice({"yes": ("y", "true", "t", "1", "-1", *yes), "no": ("n", "false", "f", "0", *no)})
    return replace(words, expected="yes or no", read=lambda text, _: words.read(text, False) == "yes")


TEXT = Kind("text", by_expression(pl.first()), _EMPTY, tidy="^[!-~]([ -~]*[!-~])?$")
UPPER_TEXT = Kind("text", by_expression(pl.first().str.to_uppercase()), _EMPTY)
CATEGORY = Kind("text", _by_digits(pl.first()))
IDENTIFIER = Kind(
    "an identifier with all its digits and letters", _by_digits(_intact), quick=_if_all_match(_TIDY_ID)
)
#: The id of a provider, clinician or patient.
PARTY_ID = replace(IDENTIFIER, quick=_if_all_match(_TIDY_PARTY), is_placeholder=_is_filler)
#: An id that is often absent, and is then written as zeros of any length.
OPTIONAL_ID = replace(PARTY_ID, is_placeholder=_is_filler_or_zeros)
LINE_NUMBER = Kind(
    "a line number", _by_digits(pl.first().str.replace(_LEADING_ZEROS, "${1}")), tidy=r"^[1-9]\d*$"
)
NPI = Kind("a ten-digit NPI", _npis, quick=_tidy_npis, is_placeholder=_is_filler_or_zeros)
CODE = Kind("a code", _by_digits(_upper), tidy=r"^([A-MO-Z0-9][A-Z0-9]*|N[B-Z0-9]?)$")
#: An ICD-9 procedure, which has no letter and so passes for a number.
PROCEDURE = replace(CODE, read=_by_grouped_digits(_upper))
MODIFIERS = Kind("a code", _by_digits(_listed(_upper)))
HCPCS = _padded(5)
DRG = _padded(3)
REVENUE_CODE = _padded(4)
PLACE_OF_SERVICE = _padded(2)
#: 250.0 is a diagnosis with its point, and 4019.0 one that passed through a float.
_ICD_AS_NUMBER = r"^(\d{4,})\.0+$|^(\d\d?)[, '](\d{3})(?:\.0+)?$"
_icd = _listed(_unwrapped.str.replace(_ICD_AS_NUMBER, "${1}${2}${3}").str.to_uppercase())
ICD = Kind("a code", by_expression(_icd.str.replace_all(".", "", literal=True)), tidy="^[0-9A-Z]*[0-9]$")
_zip_digits = pl.first().str.replace(r"^(\d+?)-?\d{4}$", "${1}")
_zip = pl.when(pl.first().str.len_bytes() > 5).then(_zip_digits).otherwise(pl.first())
ZIP_CODE = Kind("a ZIP code", _by_grouped_digits(_zero_filled(_zip, 5)), tidy="^[0-9]{5}$")
ANSWER = answer()
SEX = choice({"M": ("male", "1"), "F": ("female", "2")}, otherwise="U")
