"""Interpret the words in a status or setting column. An unknown word stops the run."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from claimsift.core.tables import SETTINGS
from claimsift.sources.layouts.layout import text_of
from claimsift.sources.layouts.settings import setting_of_bill, status_of_bill
from claimsift.sources.values.kind import Kind
from claimsift.sources.values.words import as_word, looked_up

type Words = Mapping[str, Sequence[str]]

#: The words for each meaning, besides its own name. If two columns disagree, the meaning listed first wins.
STATUSES: Words = {
    "denied": ("deny", "denial", "rejected", "reject"),
    "pended": ("pend", "pending", "suspended"),
    "superseded": (),
    "reversal": ("reversed", "reverse"),
    "void": ("voided", "cancel", "cancelled", "canceled", "cancellation"),
    "replacement": ("corrected", "correction"),
    "original": ("orig", "new", "paid", "partially paid", "approved", "allowed", "accepted"),
}
_FREQUENCY_CODES = {"1": "original", "7": "replacement", "8": "void"}
_SETTINGS: Words = dict.fromkeys(SETTINGS, ()) | {
    "inpatient": ("IP", "inp", "in patient"),
    "outpatient": ("OP", "O", "outp", "out patient"),
    "professional": ("P", "prof", "carrier", "physician"),
    "nursing": ("SNF", "skilled nursing", "skilled nursing facility"),
    "home_health": ("HHA", "HH"),
    "equipment": ("DME", "DMEPOS"),
}
#: The meanings that each column of words can have.
MEANINGS: dict[str, Words] = {"status": STATUSES, "payment_status": STATUSES, "setting": _SETTINGS}

_VALUES_NAMED = 20


def kind_of(key: str, own: Words, *, has_bill_type: bool = False) -> Kind:
    """Return the Kind that reads this column. The user's `own` words extend or override the usual ones."""
    stated = {as_word(word): meaning for meaning in MEANINGS[key] for word in own.get(meaning, ())}
    usual = {as_word(word): meaning for meaning, words in MEANINGS[key].items() for word in (meaning, *words)}
    # CMS's ACO feed numbers originals 0, cancellations 1 and adjustments 2, so its 1 is no original.
    is_own_numbering = stated.get("0") == "original" or any(
        stated.get(digit, meaning).replace("reversal", "void") != meaning
        for digit, meaning in _FREQUENCY_CODES.items()
    )
    if key == "status" and not is_own_numbering:
        usual |= _FREQUENCY_CODES
    if key == "setting" and has_bill_type:
        usual |= dict.fromkeys(("I", "INST", "INSTITUTIONAL", "FACILITY"), "other")
    words = looked_up(usual | stated)

    def read(text: pl.Series, _: bool) -> pl.Series:
        found, letters = words.read(text, False), text.str.to_uppercase()
        # Beside O for outpatient, I is inpatient. Beside P alone it is as likely to be institutional.
        if key == "setting" and "I" not in stated and "O" in letters:
            return found.set((letters == "I").fill_null(False), "inpatient")
        return found

    def advice(cells: Sequence[str]) -> str:
        quoted = [json.dumps(cell.strip()[:60], ensure_ascii=False) for cell in cells[:_VALUES_NAMED]]
        others = f"Its unknown values are {', '.join(quoted)}. " * (len(cells) > 1)
        likely = ("outpatient", "other") if key == "setting" else ("original", "reversal")
        example = " or ".join(f"{meaning} = [{quoted[0]}]" for meaning in likely)
        return (
            f"{others}Say what each means under [values] in the mapping, with a line such as {example}. "
            f"The meanings are {', '.join(MEANINGS[key])}"
        )

    expected = f"a {key.replace('_', ' ')} that claimsift knows"
    return replace(words, expected=expected, read=read, advice=advice, is_all_or_nothing=True)


def with_status_and_setting(rows: pl.DataFrame) -> pl.DataFrame:
    """Give mapped rows one status and one setting, from whichever columns have them."""
    if "bill_type" in rows:
        bill = pl.col("bill_type")
        rows = rows.with_columns(
            setting=pl.when(text_of(rows, "setting") == "professional")
            .then(pl.lit("professional"))
            .otherwise(pl.coalesce(setting_of_bill(bill), text_of(rows, "setting"))),
            bill_status=status_of_bill(bill),
        )
    if given := [name for name in ("status", "payment_status", "bill_status") if name in rows]:
        ranked = pl.col(given).cast(pl.Enum(list(STATUSES)))
        status = pl.min_horizontal(ranked).cast(pl.String)
        # Netting treats a pended row as denied, since neither is paid. The void of a denial is no denial.
        is_denial = (status == "denied") & ~pl.any_horizontal(
            pl.col(given).is_in(["reversal", "void"]).fill_null(False)
        )
        rows = rows.with_columns(status=status.replace("pended", "denied"), is_denial=is_denial)
    return rows
