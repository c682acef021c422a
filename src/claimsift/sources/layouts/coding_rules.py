"""CMS's tables of coding rules: NCCI's code pairs, unit limits and add-on codes, and the fee schedule."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import partial

import polars as pl

from claimsift.sources.layouts.layout import Ignored, Layout, first_of, optional, required
from claimsift.sources.values.dates import DATE, ORDINAL_DATE
from claimsift.sources.values.numbers import COUNT
from claimsift.sources.values.words import CODE, HCPCS, TEXT, choice

#: How the names and notices of CMS's files say whose claims a table is for.
_AUDIENCES = {
    "practitioner": r"ccipra|practitioner|(?<![a-z])prac?(?![a-z])",
    "hospital": r"ccioph|hospital|(?<![a-z])oph(?![a-z])",
    "equipment": r"(?<![a-z])dme(?![a-z])",
}
_LIMIT_HEADERS = {
    "practitioner": "Practitioner_Services_MUE_Values",
    "hospital": "Outpatient_Hospital_Services_MUE_Values",
    "equipment": "DME_Supplier_Services_MUE_Values",
}
_SERVICE = choice({"practitioner": (), "hospital": ("outpatient hospital",), "equipment": ("DME supplier",)})
#: CMS follows the digit with its meaning, as in "3 Date of Service Edit: Clinical".
_ADJUDICATION = replace(
    TEXT,
    expected="an adjudication indicator that starts with 1, 2 or 3",
    read=lambda text, _: text.str.extract(r"^([123])(\D|$)"),
    tidy=None,
)
#: These mark maternity codes, add-on codes, and codes whose period is the contractor's or does not apply.
_NO_PERIOD = ("MMM", "XXX", "YYY", "ZZZ")
_DELETIONS = {
    "code_deleted": "AOC_DelDT",
    "primary_deleted": "Primary_Code_DelDT",
    "edit_deleted": "AOC_Edit_DelDT",
}


def _audience(names: Sequence[str], notice: str) -> dict[str, str | date]:
    for text in (*names, notice):
        found = [who for who, pattern in _AUDIENCES.items() if re.search(pattern, text.lower())]
        if len(found) == 1:
            return {"applies_to": found[0]}
    return {}


def _effective_date(names: Sequence[str], _: str) -> dict[str, str | date]:
    """Read the day from a name such as Eff_07-01-2026, or else the quarter from one such as 2026-q3."""
    for name in names:
        if found := re.search(r"(?i)eff[a-z]*[ _-]*(\d\d?)[ _.-]?(\d\d?)[ _.-]?(20\d\d)", name):
            with suppress(ValueError):
                return {"start_date": date(int(found[3]), int(found[1]), int(found[2]))}
        if found := re.search(r"(?i)(20\d\d)[ _-]?q([1-4])", name):
            return {"start_date": date(int(found[1]), 3 * int(found[2]) - 2, 1)}
    return {}


def _code_pairs(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(modifier_allowed=pl.col("indicator") == "1")


def _unit_limits(rows: pl.DataFrame, applies_to: pl.Expr) -> pl.DataFrame:
    return rows.with_columns(is_per_day=pl.col("indicator") != "1", applies_to=applies_to)


def _add_on_codes(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(
        pl.col("primary_code").replace("CCCCC", None),
        pl.col("edit_type").cast(pl.Int8),
        end_date=pl.min_horizontal(first_of(rows, name).cast(pl.Date) for name in _DELETIONS),
    )


def _global_periods(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(pl.col("days").cast(pl.Int16, strict=False))


LAYOUTS = (
    Layout(
        "NCCI procedure-to-procedure edits",
        "code_pairs",
        {
            "code": required(HCPCS, "Column_1 Col_1 Column_1_Code"),
            "component_code": required(HCPCS, "Column_2 Col_2 Column_2_Code"),
            "start_date": optional(DATE, "Effective_Date Effective EffDt"),
            "end_date": optional(DATE, "Deletion_Date Deletion Deletion_Date_*=no_data DelDt"),
            "indicator": required(
                choice({"0": (), "1": (), "9": ()}),
                "Modifier Modifier_Indicator Modifier_0=not_allowed_1=allowed_9=not_applicable",
            ),
        },
        _code_pairs,
        not_data=r"prior to 1996|=\s*(not allowed|allowed|not applicable|no data)",  # the rest of the header
        allows_short_rows=True,
        ignored=Ignored(
            pl.col("indicator") == "9", "with indicator 9, which marks an edit that never applied"
        ),
        from_title=_audience,
    ),
    *(
        Layout(
            f"NCCI {who} unit limits",
            "unit_limits",
            {
                "code": required(HCPCS, "HCPCS/CPT_Code"),
                "most_units": required(COUNT, header),
                "indicator": required(_ADJUDICATION, "MUE_Adjudication_Indicator"),
            },
            partial(_unit_limits, applies_to=pl.lit(who)),
            from_title=_effective_date,
        )
        for who, header in _LIMIT_HEADERS.items()
    ),
    Layout(
        "NCCI unit limits",
        "unit_limits",
        {
            "code": required(HCPCS, "hcpcs_code"),
            "most_units": required(COUNT, "mue_units"),
            "indicator": required(_ADJUDICATION, "mue_mai"),
            "service": required(_SERVICE, "mue_service"),
        },
        partial(_unit_limits, applies_to=pl.col("service")),
        from_title=_effective_date,
    ),
    Layout(
        "NCCI add-on codes",
        "add_on_codes",
        {
            "code": required(HCPCS, "Add-On_Code"),
            "primary_code": required(HCPCS, "Primary_Code"),
            "edit_type": required(choice({"1": ("I",), "2": ("II",), "3": ("III",)}), "AOC_Edit_Type"),
            "start_date": optional(ORDINAL_DATE, "AOC_Edit_EffDT AOC_Edit_EffDT_Julian"),
            **{
                name: optional(ORDINAL_DATE, header, f"{header}_Julian")
                for name, header in _DELETIONS.items()
            },
        },
        _add_on_codes,
        allows_short_rows=True,
    ),
    Layout(
        "the physician fee schedule",
        "global_periods",
        {
            # CMS spreads each header over several rows, and these are the words on the last.
            "code": required(HCPCS, "HCPCS"),
            "modifier": required(CODE, "MOD", needs_value=False),
            "days": required(choice(dict.fromkeys(("000", "010", "090", *_NO_PERIOD), ())), "DAYS GLOB_DAYS"),
            # This is not used. It tells the file from claims that have a code, a modifier and days.
            "factor": required(TEXT, "FACTOR CONV_FACTOR", needs_value=False),
        },
        _global_periods,
        ignored=Ignored(
            pl.col("days").is_null() | pl.col("modifier").is_not_null(),
            "with a modifier or with no global period of 0, 10 or 90 days",
        ),
    ),
)
