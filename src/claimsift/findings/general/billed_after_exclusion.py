"""Billing during an exclusion from the federal programs, in claims and in the public files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial

import polars as pl

from claimsift.core.programs import MONTHLY
from claimsift.findings.batch import CLAIM, Batch
from claimsift.findings.rule import NotApplicableError, Rule, Scan, Scope, Search, Test
from claimsift.findings.statistics.claim_counts import main_codes
from claimsift.findings.table import (
    STRONGEST,
    Results,
    Row,
    cite,
    combined,
    counted,
    whole_program,
    with_details,
)
from claimsift.labels.rules import GROUNDS

#: One claim during an exclusion is already a lead, and each further one adds to it.
_BASE_STRENGTH = 10
#: With the sections of the Social Security Act that make no label, but bar payment all the same.
_GROUNDS = GROUNDS | {
    "1128b1": "misdemeanour conviction for fraud",
    "1128b2": "conviction for obstructing an investigation",
    "1128b3": "misdemeanour conviction for controlled substances",
    "1128b5": "exclusion from a federal or state program",
    "1128b6": "excessive charges or unnecessary services",
    "1128b8": "controlled by a sanctioned person",
    **dict.fromkeys(("1128b9", "1128b10", "1128b11"), "failure to supply information"),
    "1128b12": "failure to grant access",
    "1128b13": "failure to take corrective action",
    "1128b14": "default on a health education loan",
    "1128b15": "control of a sanctioned business",
    "1128b16": "false statements",
    "1128aa": "civil monetary penalty",
    "1156": "failure to meet standards of care",
    "brch cia": "breach of an integrity agreement",
    "brch sa": "breach of a settlement",
}
#: Care in these settings that began before an exclusion may be finished and paid, so its first day decides.
_CONTINUING = ("inpatient", "nursing", "home_health", "hospice")
_BILLER = pl.coalesce("provider_npi", "biller_id")
#: `main_codes` answers for each provider_id, and here each NPI needs its own.
_WHO = pl.concat_str("provider_id", "npi", separator="/")
_SPAN = ["npi", "start", "end", "rule"]


@dataclass(frozen=True)
class _Part:
    """One way in which an excluded NPI has a part in a line or a fill."""

    npi: pl.Expr
    #: Who gets the finding, and in which role.
    subject: pl.Expr
    role: str
    #: Leads up to the word "excluded" in a sentence.
    wording: str


_PROVIDER, _CLINICIAN, _REFERRER = pl.col("provider_id"), pl.col("physician"), pl.col("referring_physician")
#: A line counts once for each subject, under the first of these that fits.
_IN_CLAIMS = (
    _Part(_BILLER, _PROVIDER, "biller", "billed{under} while"),
    _Part(_CLINICIAN, _PROVIDER, "biller", "for the work of clinician {npi},"),
    _Part(pl.col("operating_physician"), _PROVIDER, "biller", "for the work of surgeon {npi},"),
    _Part(_REFERRER, _REFERRER, "referrer", "ordered or referred while"),
)
_IN_FILLS = (
    _Part(pl.col("biller_id"), pl.col("biller_id"), "pharmacy", "dispensed while"),
    _Part(_CLINICIAN, _CLINICIAN, "prescriber", "on its prescriptions while"),
)


@dataclass(frozen=True)
class BilledAfterExclusion(Rule):
    """Lines and fills that name an NPI during its exclusion, and public years that lie wholly inside one."""

    kind = "billed_after_exclusion"
    title = "Billed while excluded"
    is_fact = True
    allegation = (
        "Services were paid for while this provider, or someone who gave, ordered or prescribed them, was "
        "listed as excluded."
    )
    standard = (
        "Federal health programs do not pay for what an excluded person or business furnishes, orders or "
        "prescribes. Other plans apply that rule only if their own terms say so."
    )
    innocent = (
        "A reinstatement or waiver is missing from the lists given, someone else used the NPI, or an order "
        "or prescription was written before the exclusion."
    )
    proof = ("provider_npi", "physician", "referring_physician", "provider_state", "paid")

    def tests(self) -> Iterator[Test]:
        yield Test(_search_claims)
        yield Test(_search_year, table=None)


def _search_claims(scope: Scope) -> Search:
    exclusions = _exclusions(scope)
    picks = [partial(pick, exclusions) for pick in (_excluded_lines, _excluded_fills)]
    lines, fills, npis = yield Scan([*picks, _has_npis], by="patient_id")
    if lines.is_empty() and fills.is_empty() and not npis.to_series().any():
        raise NotApplicableError("needs NPIs in the claims")
    return combined(
        *(
            _results(rows.filter(part=number), part, noun)
            for rows, parts, noun in ((lines, _IN_CLAIMS, "claim"), (fills, _IN_FILLS, "fill"))
            for number, part in enumerate(parts)
        )
    )


def _results(lines: pl.DataFrame, part: _Part, noun: str) -> Results:
    """A sentence for each provider and excluded NPI, with the strength of all the provider's claims."""
    day, claims = pl.col("service_date"), pl.col("claims")
    codes = main_codes(lines.with_columns(provider_id=_WHO))
    rows = (
        lines.sort("service_date", "start", "rule")
        .group_by("provider_id", "npi")
        .agg(
            pl.col("start", "end", "rule").first(),
            first_day=day.min(),
            last_day=day.max(),
            claims=pl.struct("biller_id", "claim_id").n_unique(),
        )
        .with_columns(who=_WHO, strength=_BASE_STRENGTH + claims.sum().over("provider_id"))
        .join(codes, left_on="who", right_on="provider_id", how="left")
    )
    return with_details(rows, partial(_describe_claims, part.wording, noun), lines, part.role)


def _search_year(scope: Scope) -> Search:
    picks = (_excluded_programs, _excluded_months)
    billing, months = yield Scan([partial(pick, _exclusions(scope)) for pick in picks])
    rows = (
        billing.sort("item")
        .group_by("provider_id")
        .agg(
            pl.col("start", "end", "rule", "first_day").first(),
            pl.col("title").str.join(", "),
        )
    )
    evidence = whole_program(billing, pl.col("item"), pl.col("paid"))
    return combined(
        with_details(rows.with_columns(strength=STRONGEST), _describe_year, evidence), _by_month(months)
    )


def _by_month(months: pl.DataFrame) -> Results:
    """A sentence for each biller and excluded NPI, and one sum for each biller."""
    codes = main_codes(cite(months.with_columns(provider_id=_WHO), pl.col("paid")))
    rows = (
        months.sort("month", "start", "rule")
        .group_by("provider_id", "npi")
        .agg(
            pl.col("start", "end", "rule", "title").first(),
            first_day=pl.min("month"),
            last_day=pl.max("month"),
        )
        .with_columns(who=_WHO, strength=STRONGEST)
        .join(codes, left_on="who", right_on="provider_id", how="left")
    )
    sums = months.group_by("provider_id", "program").agg(pl.sum("paid"))
    return with_details(rows, _describe_months, whole_program(sums, pl.col("program"), pl.col("paid")))


def _exclusions(scope: Scope) -> pl.DataFrame:
    if scope.exclusions.is_empty():
        raise NotApplicableError("needs an OIG exclusion list")
    return scope.exclusions


def _has_npis(batch: Batch) -> pl.DataFrame:
    """Whether the batch has any id that a list could match."""
    tables = ((batch.claims, [_BILLER]), (batch.lines, [_CLINICIAN, _REFERRER]), (batch.fills, [_CLINICIAN]))
    found = (rows.select(npi.str.contains(r"^\d{10}$").any()).item() for rows, ids in tables for npi in ids)
    return pl.DataFrame({"has_npis": [any(found)]})


def _excluded_lines(exclusions: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    npis = exclusions["npi"].implode()
    of_claims = [_BILLER, pl.col("attending_physician"), pl.col("operating_physician"), _REFERRER]
    named = pl.concat(
        rows.filter(pl.any_horizontal(npi.is_in(npis) for npi in ids)).select(CLAIM)
        for rows, ids in ((batch.claims, of_claims), (batch.lines, [_CLINICIAN, _REFERRER]))
    )
    claims = batch.claims.join(named, on=CLAIM, how="semi").select(
        *CLAIM, "start_date", "operating_physician"
    )
    day = pl.when(pl.col("setting").is_in(_CONTINUING)).then("start_date").otherwise("service_date")
    lines = batch.lines_of(claims).with_columns(first_day=day, last_day=day, state="provider_state")
    return _by_part(lines, _IN_CLAIMS, exclusions)


def _excluded_fills(exclusions: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    fills = batch.fills.with_columns(
        first_day="service_date", last_day="service_date", state=pl.lit(None, pl.String)
    )
    return _by_part(fills, _IN_FILLS, exclusions)


def _by_part(lines: pl.DataFrame, parts: Sequence[_Part], exclusions: pl.DataFrame) -> pl.DataFrame:
    """The evidence against each subject, with the number of its `part` and the span of the exclusion."""
    npis, lines = exclusions["npi"].implode(), lines.with_row_index("item")
    named = pl.concat(
        lines.filter(part.npi.is_in(npis)).with_columns(provider_id=part.subject, npi=part.npi, part=number)
        for number, part in enumerate(parts)
    )
    found = _while_excluded(named, exclusions, "part")
    return cite(found, pl.col("paid"), pl.format("{} excluded on {}", "npi", "start"), keep=["part", *_SPAN])


def _excluded_programs(exclusions: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    year = batch.part.period
    assert year
    # Totals come first, since they include the dollars of lines that CMS hides.
    billing = pl.concat(
        batch.scan(table)
        .filter(pl.col("provider_id").is_in(exclusions["npi"].implode()))
        .group_by("provider_id")
        .agg(pl.col("state").min(), pl.col("paid").sum())
        .with_columns(item=pl.lit(program.name), title=pl.lit(program.title))
        for program in batch.dataset.programs(year)
        for table in (program.totals, *[program.lines] * (not program.is_monthly))
    ).unique(["provider_id", "item"], keep="first")
    days = {"first_day": date(year, 1, 1), "last_day": date(year, 12, 31)}
    return _while_excluded(billing.with_columns(npi="provider_id", **days).collect(), exclusions)


def _excluded_months(exclusions: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """A monthly file's paid rows whose biller, or else whose clinician, was excluded for the whole month."""
    npis, parts = exclusions["npi"].implode(), ("provider_id", "clinician")
    rows = pl.concat(
        batch.scan(program.lines)
        .filter(pl.col("paid") > 0, pl.any_horizontal(pl.col(parts).is_in(npis)))
        .select(
            *parts,
            "code",
            "month",
            "paid",
            "state",
            program=pl.lit(program.name),
            title=pl.lit(program.title),
        )
        for program in MONTHLY
    ).collect()
    rows = rows.with_row_index("item").with_columns(
        first_day="month", last_day=pl.col("month").dt.month_end()
    )
    named = pl.concat(rows.with_columns(npi=name, part=number) for number, name in enumerate(parts))
    return _while_excluded(named, exclusions, "part")


def _while_excluded(billing: pl.DataFrame, exclusions: pl.DataFrame, *order: str) -> pl.DataFrame:
    """The billing whose days from `first_day` to `last_day` all lie in one exclusion, with its earliest span.

    `billing` has an `npi` and a `state`. Of a provider's rows for one `item`, the first in `order` is kept. A
    waiver covers the state that it names, and a provider whose state is unknown has the benefit of the doubt.
    """
    waiver_state, waiver_date = pl.col("waiver_state"), pl.col("waiver_date")
    state = pl.col("state").str.to_uppercase().str.extract("^([A-Z]{2})$")  # some layouts number the states
    is_waived = (
        (waiver_state.is_not_null() | waiver_date.is_not_null())
        & (waiver_state == state).fill_null(True)
        & (waiver_date <= pl.col("last_day")).fill_null(True)
    )
    is_inside = (pl.col("start") <= pl.col("first_day")) & (pl.col("end") > pl.col("last_day")).fill_null(
        True
    )
    return (
        billing.join(exclusions, on="npi")
        .filter(is_inside & ~is_waived)
        .sort(*order, "start", "rule", "end")
        .unique(["provider_id", "item"], keep="first")
    )


def _describe_claims(wording: str, noun: str, row: Row) -> str:
    first, last = row["first_day"], row["last_day"]
    days = first if first == last else f"{first} to {last}"
    codes = f" ({row['codes']})" if row["codes"] else ""
    under = "" if row["npi"] == row["provider_id"] else f" under NPI {row['npi']}"
    part = wording.format(npi=row["npi"], under=under)
    return f"{counted(row['claims'], noun)}{codes} dated {days}, {part} {describe_exclusion(row)}."


def _describe_year(row: Row) -> str:
    # Drugs and equipment are paid to the pharmacy or supplier, so the provider was not itself paid for those.
    year = row["first_day"].year
    return f"Named on paid claims in {year} ({row['title']}), while {describe_exclusion(row)}."


def _describe_months(row: Row) -> str:
    months = " to ".join(dict.fromkeys(f"{row[end]:%Y-%m}" for end in ("first_day", "last_day")))
    part = "while" if row["npi"] == row["provider_id"] else f"for the work of clinician {row['npi']},"
    return f"Paid by {row['title']} for {months} ({row['codes']}), {part} {describe_exclusion(row)}."


def describe_exclusion(row: Row) -> str:
    """The dates and ground of an exclusion with a `start`, an `end` and a `rule`."""
    span = f"from {row['start']} to {row['end']}" if row["end"] else f"since {row['start']}"
    rule = f"OIG rule {row['rule']}" if row["rule"] not in (None, "unknown") else None
    why = ", ".join(filter(None, [_GROUNDS.get(row["rule"]), rule]))
    return f"excluded {span}" + (f" ({why})" if why else "")
