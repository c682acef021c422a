"""Modifiers that raise a payment or pass an edit, used far more often than peers use them."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from claimsift.features.group_names import billers_of
from claimsift.findings.batch import IS_INPATIENT, PATIENT_DAY, Batch, has_modifier, hashed
from claimsift.findings.rule import Rule, Scan, Scope, Search, Summed, Test
from claimsift.findings.statistics.line_patterns import PATIENTS, add_up, with_lines
from claimsift.findings.statistics.rates import compare_shares, peers_median
from claimsift.findings.table import LISTED, Row, cite
from claimsift.sources.claims.columns import is_repeated

_CODE, _RATE, _USUAL = pl.col("code"), pl.col("rate"), pl.col("usual")
_IS_VISIT = _CODE.str.contains(r"^(99[2-4]\d\d|920[01][24]|G0463)$")
#: The services beside which a visit needs modifier 25. Drugs, vaccines, tests, images and blood draws do not.
_IS_PROCEDURE = (
    _CODE.str.contains(r"^([1-6]\d{4}|9[0-8]\d{3}|G\d{4})$")
    & ~_IS_VISIT
    & ~_CODE.str.contains(r"^(3641[56]|90[5-7]\d\d)$")
)
#: The code of a row that pools all of a provider's services, for a use that is spread over many codes.
_ANY = "*"
_SEPARATE = "59|X[EPSU]"
#: Payers add about a fifth for modifier 22. Without 25 or 59 they would not pay the line at all.
_ADDED_BY_22 = 1 / 6
_WORDING = {
    "25": "Modifier 25 on a visit beside {rate:.0%} of {trials:,} procedures ({code})",
    "59": "Modifier {used} on {rate:.0%} of {trials:,} services ({code}) billed with another that day",
    "22": "Modifier 22 on {rate:.0%} of {trials:,} procedures ({code})",
}


@dataclass(frozen=True)
class ModifierMisuse(Rule):
    """Modifier 25, 59, X* or 22 on a high share of the services that could carry it."""

    kind = "modifier_misuse"
    title = "Modifiers used far more than peers"
    is_fact = False
    allegation = (
        "A modifier that allows a separate or higher payment was used far more often than at similar "
        "providers."
    )
    standard = (
        "Such a modifier may be used only where the medical record shows the separate or greater service "
        "that it stands for."
    )
    innocent = (
        "Patients who come with several problems at once, or a payer's own instruction to add the modifier."
    )
    proof = ("code", "modifiers", "diagnoses")

    fewest_uses: int = 10
    #: How far the share of services with the modifier must lie above the peers'.
    least_gap: float = 0.2

    def tests(self) -> Iterator[Test]:
        yield Test(self._search, ["claim_lines.code", "claim_lines.modifiers"])

    def _search(self, scope: Scope) -> Search:
        tally = Summed(_tally, ("hits", "trials", "patients"))
        tallies, separate = yield Scan([tally, _separate_services], by="patient_id")
        rows = add_up(scope, tallies, "modifier", "code").filter(pl.col("trials") >= self.fewest_uses)
        same_code = pl.when(_CODE != _ANY).then(billers_of(_CODE))
        rows = compare_shares(scope, "modifiers", rows, usual_spread=0.25, otherwise=same_code)
        listed = rows.filter(
            pl.col("strength") >= LISTED, pl.col("hits") >= self.fewest_uses, self.least_gap <= _RATE - _USUAL
        )
        use = ["provider_id", "modifier"]
        listed = listed.filter((_CODE != _ANY) | (_CODE == _ANY).all().over(use))
        # A pooled row is worded with the code that carries the modifier most.
        by_code = (
            tallies.filter(_CODE != _ANY).group_by(*use, "code").agg(pl.sum("hits")).sort("hits", "code")
        )
        listed = listed.join(by_code.group_by(use).agg(main_code=_CODE.last()), on=use)
        used = separate.group_by("provider_id").agg(pl.col("used").unique().sort().str.join(" or "))
        listed = listed.join(used, on="provider_id", how="left")
        return (yield from with_lines(listed, _modified_lines, _describe))


def _eligible(lines: pl.DataFrame) -> pl.DataFrame:
    """One row for each line that could carry a `modifier`, and whether it `is_used`."""
    lines, day = lines.filter(~IS_INPATIENT).with_columns(is_visit=_IS_VISIT), pl.col("day_key")
    with_25 = lines.select(day.filter("is_visit", has_modifier("25"))).to_series()
    lines = lines.filter(~pl.col("is_visit"))
    procedures = lines.filter(_IS_PROCEDURE)
    uses = (
        ("25", procedures.filter(hashed(day, _CODE).is_first_distinct()), day.is_in(with_25.implode())),
        ("59", lines.filter(is_repeated(lines["day_key"])), has_modifier(_SEPARATE)),
        ("22", procedures, has_modifier("22")),
    )
    return pl.concat(rows.with_columns(modifier=pl.lit(name), is_used=used) for name, rows, used in uses)


def _tally(batch: Batch) -> pl.DataFrame:
    who = ["provider_id", "in_facility"]
    lines = _eligible(
        batch.accepted.select(*who, "setting", "day_key", "code", "modifier_text", "patient_id")
    )
    sums = {"hits": pl.sum("is_used"), "trials": pl.len(), "patients": PATIENTS}
    pooled = lines.group_by(*who, "modifier").agg(**sums).with_columns(code=pl.lit(_ANY))
    return pl.concat([lines.group_by(*who, "modifier", "code").agg(**sums), pooled], how="diagonal")


def _separate_services(batch: Batch) -> pl.DataFrame:
    """Which of 59 and its X forms each provider has `used`."""
    texts = batch.accepted.select("provider_id", "modifier_text").filter(has_modifier(_SEPARATE)).unique()
    used = pl.col("modifier_text").str.extract_all(rf"\b(?:{_SEPARATE})\b")
    return texts.select("provider_id", used=used).explode("used")


def _modified_lines(listed: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """The lines with the modifier, whose excess over peers is in question, and what they stand beside."""
    use = ["provider_id", "in_facility", "modifier"]
    shares = listed.select(*use, listed_code="code", share=1 - _USUAL / _RATE)
    used = (
        _eligible(batch.accepted.join(shares, on="provider_id", how="semi"))
        .filter("is_used")
        .join(shares, on=use)
    )
    used = used.filter(pl.col("listed_code").eq(_ANY) | (pl.col("listed_code") == _CODE))
    is_25, day = pl.col("modifier") == "25", pl.format("{} {}", "patient_id", "service_date")
    days = used.filter(is_25).group_by(PATIENT_DAY).agg(pl.max("share"))
    visits = batch.accepted.filter(_IS_VISIT, has_modifier("25")).join(days, on=PATIENT_DAY)
    amount = pl.col("paid") * pl.col("share")
    beside = batch.accepted.join(used.filter(pl.col("modifier") != "22"), on=PATIENT_DAY, how="semi")
    return pl.concat(
        [
            cite(visits, amount, together=day),
            cite(
                used.filter(~is_25),
                pl.when(modifier="22").then(amount * _ADDED_BY_22).otherwise(amount),
                together=day,
            ),
            cite(beside, None, "billed on the same day", day),
        ]
    )


def _describe(row: Row) -> str:
    code = f"mostly {row['main_code']}" if row["code"] == _ANY else row["code"]
    peers = peers_median(row, f"{row['usual']:.0%}")
    return f"{_WORDING[row['modifier']].format(**row | {'code': code})}; {peers}."
