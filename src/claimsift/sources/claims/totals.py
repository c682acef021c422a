"""Count a claim's total once, however many of its lines repeat it."""

from collections.abc import Sequence

import polars as pl

from claimsift.core.errors import InputError
from claimsift.core.tables import SETTINGS
from claimsift.sources.cache.entries import ConvertedTable
from claimsift.sources.claims.columns import CLAIM, with_blank

#: A file and a setting. Stays are paid by the claim and visits by the line, so one file may hold both styles.
type FileSetting = tuple[int, str]

_SETTING = pl.col("setting").fill_null("")
_SETTINGS = (*SETTINGS, "")
_IS_FACILITY = ~_SETTING.is_in(["professional", "equipment", ""])
#: How many claims with equal amounts on all lines raise a doubt, and how many claims are enough to decide.
_FEWEST_TO_DOUBT, _FEWEST_TO_DECIDE = 3, 10
_MOST = 0.9
_NONE = {"mixed": 0, "even": 0}


def dollars(rows: pl.DataFrame) -> pl.Expr:
    """Return each row's part of its file's total. A repeated claim total counts on one line only."""
    own = pl.col("paid").fill_null(0) if "paid" in rows else pl.lit(0.0)
    if "claim_paid" not in rows:
        return own
    statement = [name for name in ("file", *CLAIM, "claim_paid", "paid_date") if name in rows]
    status = pl.col("status") if "status" in rows else pl.lit(None, pl.String)
    key = pl.struct(*statement, is_void=status.is_in(["reversal", "void", "superseded"])).hash()
    # A denied line carries the total only where the whole claim was denied.
    is_denied = status.eq_missing("denied")
    is_first = pl.when(is_denied).then(~key.is_in(key.filter(~is_denied).implode())).otherwise(True)
    is_first &= pl.struct(key, is_denied=is_denied).is_first_distinct()
    return (pl.col("claim_paid") * is_first).fill_null(own)


def find_repeated(sample: pl.DataFrame, files: Sequence[ConvertedTable]) -> list[FileSetting]:
    """Find the files, and the settings in each, whose `paid` column repeats the claim's total.

    `sample` has all the rows of some patients. Raise InputError if the evidence is inconclusive.
    """
    rows = sample.filter(pl.col("claim_paid").is_null(), pl.col("claim_id").is_not_null())
    layouts = pl.Series([member.file.layout for member in files])
    kind = {"layout": pl.lit(layouts).gather("file"), "is_facility": _IS_FACILITY}
    paid, charged = pl.col("paid"), pl.col("charged")
    claims = (
        rows.filter(pl.col("status").ne_missing("denied"), paid.fill_null(0) >= 0)
        .group_by("file", *CLAIM, "paid_date", "status", setting=_SETTING)
        .agg(
            pl.col("source_line").min(),
            paid=paid.max(),
            lines=pl.len(),
            is_even=(paid.n_unique() == 1),
            has_codes=pl.coalesce("code", "revenue_code").count() > 0,
            codes=pl.struct("code", "revenue_code").n_unique(),
            numbers=pl.col("line_number").n_unique(),
            is_above_charges=(paid.max() > charged.min()) & (paid.max() <= charged.sum()),
        )
        .with_columns(**kind)
    )
    places = pl.DataFrame(every_setting(len(files)), ["file", "setting"], orient="row").with_columns(**kind)
    # Lines with the same code are paid the same anyway, so they are no evidence.
    is_mixed = (paid > 0) & ((pl.col("codes") > 1) | (~pl.col("has_codes") & (pl.col("numbers") > 1)))
    is_even = is_mixed & pl.col("is_even")
    evidence = {
        "mixed": is_mixed.sum(),
        "even": is_even.sum(),
        "coded": (is_even & (pl.col("codes") > 1)).sum(),
        "amounts": paid.filter(is_even).n_unique(),
        "above_charges": (is_even & pl.col("is_above_charges")).sum(),
        "share": pl.col("lines").filter(is_even).sum() / pl.col("lines").sum(),
        "line": pl.col("source_line").filter(is_even).min(),
    }
    # A setting with few claims is pooled with that setting in other files, or else with similar settings.
    levels = [("file", "setting"), ("layout", "setting"), ("layout", "is_facility")]
    tables = [
        claims.group_by(level).agg(**evidence).rows_by_key(level, named=True, unique=True) for level in levels
    ]
    found = []
    for place in places.to_dicts():
        own, *wider = (
            table.get(tuple(place[name] for name in level), _NONE)
            for level, table in zip(levels, tables, strict=True)
        )
        seen = own if own["mixed"] >= _FEWEST_TO_DECIDE else wider[wider[0]["mixed"] < _FEWEST_TO_DOUBT]
        if (even := seen["even"]) < _FEWEST_TO_DOUBT:
            continue
        # A fee belongs to a code, so an amount that changes with the claim and not with the code is a total.
        varies = seen["amounts"] >= max(_FEWEST_TO_DECIDE, min(even, 200) / 2)
        is_proved = seen["above_charges"] >= _MOST * even or (varies and seen["coded"] >= _MOST * even)
        is_usual = even >= _MOST * seen["mixed"]
        if is_proved and is_usual:
            found.append((place["file"], place["setting"]))
        elif own["even"] and (
            (is_usual and (varies or seen["share"] > 0.5)) or (is_proved and 4 * even > seen["mixed"])
        ):
            member = files[place["file"]]
            raise InputError(
                f"{member.file.name}, line {own['line']}, column {member.paid_header}: every line of this "
                "claim shows the same amount, and so it is with many claims. If that is the claim's total, "
                'put paid_per = "claim" at the top of a mapping. If each line was paid it, put '
                'paid_per = "line".'
            )
    return found


def every_setting(files: int) -> list[FileSetting]:
    """List every pair of a file and a setting."""
    return [(file, setting) for file in range(files) for setting in _SETTINGS]


def as_totals(rows: pl.DataFrame, repeated: Sequence[FileSetting]) -> pl.DataFrame:
    """Move `paid` to `claim_paid` wherever `find_repeated` found it to be the claim's total."""
    if not repeated:
        return rows
    is_total = pl.format("{} {}", "file", _SETTING).is_in([f"{file} {setting}" for file, setting in repeated])
    is_total &= pl.col("claim_paid").is_null() & pl.col("claim_id").is_not_null()
    rows = with_blank(rows, "claim_paid", "setting")
    if "allowed" in rows:
        # An allowed amount that every line repeats is the claim's too, and no line's own.
        is_even = ((pl.col("allowed").n_unique() == 1) & (pl.len() > 1)).over(CLAIM)
        rows = rows.with_columns(pl.when(~(is_total & is_even)).then("allowed"))
    return rows.with_columns(
        claim_paid=pl.when(is_total).then("paid").otherwise("claim_paid"),
        paid=pl.when(~is_total).then("paid"),
    )
