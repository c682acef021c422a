"""Key netted claim rows by their rendering clinician or tax id, in place of their biller."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from claimsift.core.errors import InputError
from claimsift.core.tables import CLAIMS
from claimsift.sources.cache.entries import SourceRows, scan_sources
from claimsift.sources.claims.columns import with_blank
from claimsift.sources.claims.ledger import Ledger
from claimsift.sources.claims.net_payments import Netted


class Role(NamedTuple):
    """Someone who can be ranked in place of the biller."""

    title: str
    columns: tuple[str, ...]  # The first is the line's own, and the last may be anywhere on its claim.


ROLES = {
    "rendering": Role("rendering clinician", ("physician", "attending_physician")),
    "tax-id": Role("tax id", ("tax_id",)),
}

_CLAIM_AMOUNTS = ("charged", "deductible")
_BILLER, _ROLE = pl.col("provider_id"), pl.col("role")


def check_given(by: str, sources: Sequence[SourceRows], cache: Path) -> None:
    """Raise InputError unless some row names someone in this role."""
    role = ROLES[by]
    rows = scan_sources(cache, sources, dict.fromkeys(role.columns, pl.String))
    if rows.filter(pl.coalesce(role.columns).is_not_null()).head(1).collect(engine="streaming").is_empty():
        raise InputError(
            f"--by {by} needs each claim's {role.title}, and no row of the files has one. Name its column "
            f"as {role.columns[0]} under [claims] in a mapping, or leave out --by."
        )


def keyed_by(by: str, netted: Netted, ledger: Ledger) -> Netted:
    """Make this role each row's `provider_id`, and keep who was paid as `biller_id`."""
    role = ROLES[by]
    paid, denied = (_with_role(rows, role) for rows in netted)
    unnamed = f"has rows with no {role.title}, which are ranked under their biller: {{:,}}."
    paid = _with_totals_shared(_with_credits_beside_payments(paid))
    ledger.note(paid.filter(_ROLE.is_null())["file"], unnamed)
    paid = with_blank(paid, "provider_npi", "provider_name")
    if by == "rendering":
        # The name and NPI on a claim are the biller's, and are a clinician's only if the two are one.
        is_biller = _ROLE.is_null() | (_ROLE == _BILLER) | _ROLE.eq_missing(pl.col("provider_npi"))
        paid = paid.with_columns(pl.when(is_biller).then(pl.col("provider_npi", "provider_name")))
    else:
        paid = paid.with_columns(pl.col("provider_npi").fill_null(_BILLER))
    keys = {"biller_id": _BILLER, "provider_id": _ROLE.fill_null(_BILLER)}
    return Netted(*(rows.with_columns(**keys).drop("role", "claim") for rows in (paid, denied)))


def _with_role(rows: pl.DataFrame, role: Role) -> pl.DataFrame:
    rows = with_blank(rows, "claim_id", "code", *role.columns)
    rows = rows.with_columns(
        claim=rows.select("claim_id", "provider_id", "patient_id").hash_rows(), role=pl.coalesce(role.columns)
    )
    if not rows["role"].has_nulls():
        return rows
    of_claim = pl.when(pl.col("claim_id").is_not_null()).then(pl.col(role.columns[-1]).min().over("claim"))
    return rows.with_columns(_ROLE.fill_null(of_claim))


def _with_credits_beside_payments(rows: pl.DataFrame) -> pl.DataFrame:
    """Give a refund that names nobody to whoever has the largest payment that it could be for."""
    is_loose = pl.col("takes_back") & _ROLE.is_null()
    if not rows.select(is_loose.any()).item():
        return rows
    largest = _ROLE.sort_by("counted", "role").last()
    refunded = pl.coalesce(largest.over("claim", "code"), largest.over("claim"))
    return rows.with_columns(role=pl.when(is_loose).then(refunded).otherwise(_ROLE))


def _with_totals_shared(rows: pl.DataFrame) -> pl.DataFrame:
    """Divide a claim's total among those on its lines, by what their lines paid.

    What is on no line goes to the one who was paid most or, if no line has an amount, to the attending
    physician. So do the claim's charge and deductible.
    """
    if not rows["is_total"].any():
        return rows
    is_shared = rows.select((pl.col("is_total").any() & (_ROLE.n_unique() > 1)).over("claim")).to_series()
    if not is_shared.any():
        return rows
    shared = with_blank(rows.filter(is_shared), "attending_physician", "physician").with_columns(
        own=pl.when("is_total").then(pl.col("paid").fill_null(0)).otherwise("counted")
    )
    is_attending = (pl.col("attending_physician") == _ROLE).fill_null(False).any().over("claim", "role")
    shared = shared.sort(
        -pl.col("own").sum().over("claim", "role"),
        ~is_attending,
        "role",
        "file",
        "source_line",
        nulls_last=True,
    )
    main = _ROLE.first().over("claim")
    # Where claims and lines come in separate files, a claim's own row is no service of anyone's.
    is_heading = pl.col("is_total") & pl.col("code").is_null() & pl.col("physician").is_null()
    shared = shared.with_columns(role=pl.when(is_heading & (pl.col("own") == 0)).then(main).otherwise(_ROLE))
    rest = (pl.col("counted").sum() - pl.col("own").sum()).over("claim")
    amounts = pl.col(name for name in _CLAIM_AMOUNTS if name in rows)
    details = [name for name in CLAIMS if name in rows and CLAIMS[name] != pl.Float64]
    shared = shared.with_columns(
        pl.col(details).fill_null(pl.col(details).first(ignore_nulls=True).over("claim")),
        pl.when(_ROLE.eq_missing(main)).then(amounts),
        counted=pl.col("own") + rest * pl.col("claim").is_first_distinct(),
    )
    return pl.concat([rows.filter(~is_shared), shared.select(rows.columns)])
