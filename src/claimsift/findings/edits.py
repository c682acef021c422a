"""Pick the lines that break CMS's edits: code pairs, add-on codes and global surgical periods."""

import polars as pl

from claimsift.findings.batch import ANY_SETTING, CLAIM, PATIENT_DAY, Batch, has_modifier
from claimsift.findings.coding.modifiers import ANATOMIC, DISTINCT, NO_GLOBAL_PERIOD, SEPARATE_VISIT
from claimsift.findings.coding.payment import IS_ACCEPTED, IS_DATED, IS_PROFESSIONAL
from claimsift.findings.spans import with_furthest_span
from claimsift.findings.statistics.claim_counts import context, hits

_CODE, _DAY = pl.col("code"), pl.col("service_date")
_IS_EXCUSED = has_modifier(f"{DISTINCT}|{ANATOMIC}|{SEPARATE_VISIT}")
_IS_CHARGED = (pl.col("paid") > 0).fill_null(True)
_IN_FORCE = (pl.col("start_date") <= _DAY).fill_null(True) & (pl.col("end_date") >= _DAY).fill_null(True)
#: Whose table of pairs governs a line. Stays, and care that is paid by the day or the month, have none.
_TABLE = (
    pl.when(IS_PROFESSIONAL)
    .then(pl.lit("practitioner"))
    .when(pl.col("setting").is_in(["outpatient", "ancillary", ANY_SETTING]))
    .then(pl.lit("hospital"))
)
#: Specialties that describe a business, and so say nothing of each clinician. 70 is CMS's code for a group.
_MIXED = r"(?i)^(70)?$|multi|group|clinic\b|cent(er|re)|hospital\b|unknown|other"
#: Medicare takes a group's clinicians of one specialty as one. With no specialty, each stands alone.
_TEAM = (
    pl.when(~IS_PROFESSIONAL)
    .then("biller_id")
    .when(~pl.col("specialty").str.contains(_MIXED))
    .then("specialty")
    .otherwise(pl.coalesce("physician", "biller_id"))
)
_SESSION = [*PATIENT_DAY, "table", "team"]
#: Pairing a day's codes with each other is cheapest until there are more than this.
_MOST_TO_PAIR = 30
#: Office, hospital, nursing home, home and eye visits, and consultations. Emergency, critical and preventive
#: care are left out.
_IS_VISIT = _CODE.str.contains(r"^(992(0[1-5]|1[1-9]|[2-5]\d)|993(0[4-9]|1[056]|4[1-9]|50)|9201[24])$")
_MAJOR_DAYS = 90
#: An add-on code of this type may be billed only with the primary codes that CMS lists.
_CLOSED_LIST = 1


def bundled_codes(batch: Batch) -> pl.DataFrame:
    """Lines paid on the day of a code that includes them, with that code's lines as context."""
    lines = (
        batch.lines.filter(IS_ACCEPTED, IS_DATED).with_columns(table=_TABLE, team=_TEAM).drop_nulls("table")
    )
    lines = lines.filter(pl.struct(_SESSION).hash().is_duplicated())
    billed = lines["code"].unique().implode()
    edits = (
        batch.dataset.scan("code_pairs")
        .filter(
            _CODE.is_in(billed), pl.col("component_code").is_in(billed), pl.col("component_code") != _CODE
        )
        .collect()
    )
    codes = lines.group_by(*_SESSION, "code").agg(is_excused=_IS_EXCUSED.any())
    components = codes.rename({"code": "component_code", "is_excused": "component_is_excused"})
    is_few = pl.len().over(_SESSION) <= _MOST_TO_PAIR
    few = codes.filter(is_few).join(components, on=_SESSION).join(edits, on=["code", "component_code"])
    many = codes.filter(~is_few).join(edits, on="code").join(components, on=[*_SESSION, "component_code"])
    broken = (
        pl.concat([few, many], how="diagonal")
        .filter(
            _IN_FORCE,
            (pl.col("applies_to") == pl.col("table")).fill_null(True),
            ~(pl.col("modifier_allowed").fill_null(True) & pl.any_horizontal("^.*is_excused$")),
        )
        .group_by(*_SESSION, "component_code")
        .agg(whole=_CODE.min())
        .rename({"component_code": "code"})
    )
    parts = lines.filter(_IS_CHARGED).join(broken, on=[*_SESSION, "code"])
    wholes = lines.join(parts.select(*_SESSION, code="whole"), on=[*_SESSION, "code"], how="semi")
    example = pl.format("{} with {} on {}", _CODE, "whole", "claim_id")
    day = pl.format("{} {} {} {}", "patient_id", _DAY, "table", "team")
    return pl.concat(
        [
            hits(parts, example, note=pl.format("part of {}", "whole"), together=day),
            context(wholes, "the code that includes it", day),
        ]
    )


def lone_add_ons(batch: Batch) -> pl.DataFrame:
    """Add-on lines with no primary code from the same business on their claim, day or the day before.

    The day before allows for care that runs past midnight. A primary code counts even if it was denied.
    """
    edits = batch.dataset.scan("add_on_codes").collect()
    business = pl.coalesce("tax_id", "biller_id")
    add_ons = batch.lines.filter(
        _CODE.is_in(edits["code"].implode()), IS_PROFESSIONAL, IS_DATED, _IS_CHARGED
    ).with_columns(business=business)
    key = [*CLAIM, "service_date", "code"]
    sought = add_ons.select(*key, "patient_id", "business").unique()
    lines = batch.lines.join(sought, on="patient_id", how="semi").select(
        *CLAIM, "patient_id", "service_date", business=business, primary_code="code"
    )
    denied = batch.scan("denied_lines").select(
        "provider_id", "patient_id", service_date="start_date", primary_code="code"
    )
    visit = ["business", "patient_id", "service_date"]
    sources = (
        (lines, CLAIM),
        (lines, visit),
        (lines.with_columns(_DAY + pl.duration(days=1)), visit),
        (denied.collect(), PATIENT_DAY),
    )
    beside = pl.concat(
        sought.join(rows.select(*on, "primary_code").unique(), on=on).select(*key, "primary_code")
        for rows, on in sources
    ).filter(pl.col("primary_code") != _CODE)
    is_open = (pl.col("edit_type") != _CLOSED_LIST).fill_null(False) | pl.col("primary_code").is_null()
    # The table may be older or newer than the claim, so a primary of any date excuses it.
    with_primary = pl.concat(
        [
            beside.join(edits, on=["code", "primary_code"], how="semi"),
            beside.join(edits.filter(is_open), on="code", how="semi"),
        ]
    )
    periods = edits.select("code", "start_date", "end_date").unique()
    lone = sought.join(with_primary, on=key, how="anti").join(periods, on="code").filter(_IN_FORCE)
    example = pl.format("{} on {}", _CODE, "claim_id")
    return hits(add_ons.join(lone, on=key, how="semi"), example, note="an add-on with no primary code")


def included_visits(batch: Batch) -> pl.DataFrame:
    """Visits inside the global period of the same team's procedure, with the procedure as context."""
    periods = batch.dataset.scan("global_periods").group_by("code").agg(period=pl.min("days")).collect()
    lines = batch.lines.filter(IS_PROFESSIONAL, IS_DATED, IS_ACCEPTED).with_columns(team=_TEAM)
    procedures = lines.filter(~has_modifier(NO_GLOBAL_PERIOD), ~_IS_VISIT).join(periods, on="code")
    procedures = procedures.with_columns(place=pl.format("{} line {}", "claim_id", "line_number"))
    care, period = ["provider_id", "patient_id", "team"], pl.col("period")
    spans = procedures.select(
        *care,
        "place",
        procedure=pl.format("the {}-day period of {} on {}", period, _CODE, _DAY),
        # A major operation's fee also covers the day before it.
        since=_DAY - pl.duration(days=(period >= _MAJOR_DAYS).cast(pl.Int8)),
        until=_DAY + pl.duration(days=period),
    )
    visits = lines.filter(_IS_VISIT, _IS_CHARGED, ~_IS_EXCUSED).join(spans, on=care, how="semi")
    visits = with_furthest_span(visits, _DAY, spans, care).filter(pl.col("until") >= _DAY)
    including = procedures.join(visits, on=["provider_id", "place"], how="semi")
    example, place = pl.format("{} on {}, in {}", _CODE, _DAY, "procedure"), pl.col("place")
    return pl.concat(
        [
            hits(visits, example, note=pl.format("in {}", "procedure"), together=place),
            context(including, "the procedure", place),
        ]
    )
