"""What someone does in each of its roles, with whom, and which findings on others name it."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from claimsift.web.state.directory import rows_where
from claimsift.web.state.lines import FILL_ROLES
from claimsift.web.state.run import Run, among

_SHOWN = 10
#: For each role, what the billers on its lines are to it.
_BILLERS = {
    "rendering": "Billers that it works through",
    "referrer": "Billers that it refers to",
    "tax-id": "Billers under this tax id",
    "prescriber": "Pharmacies that fill its prescriptions",
}
#: For those who are paid, the other roles on their lines.
_OTHERS = {
    "biller": {"rendering": "Its clinicians", "referrer": "Its main referrers", "tax-id": "Its tax ids"},
    "pharmacy": {"prescriber": "Its main prescribers"},
}


@dataclass(frozen=True)
class Tally:
    """The top rows of a list of providers or of codes, each with its `lines`, `patients` and `paid`."""

    title: str
    rows: list[dict[str, Any]]
    total: int
    are_fills: bool


def tallies(run: Run, provider_id: str, roles: list[str], *, has_codes: bool) -> list[Tally]:
    """Whom it works with in each role, and its top codes, unless its page `has_codes` for that role."""
    directory, found = run.directory, []
    for role in roles:
        lists = {
            title: rows_where(directory.links, biller_id=provider_id, role=other).rename(
                {"id": "provider_id"}
            )
            for other, title in _OTHERS.get(role, {}).items()
        }
        if role in _BILLERS:
            links = rows_where(directory.links, id=provider_id, role=role)
            lists[_BILLERS[role]] = links.rename({"biller_id": "provider_id"})
        for title, rows in lists.items():
            if (rows["provider_id"] != provider_id).any():
                found.append(Tally(title, _named(run, rows.head(_SHOWN)), len(rows), role in FILL_ROLES))
        codes = rows_where(directory.codes, id=provider_id, role=role)
        # Someone who works alone renders just what it bills.
        is_shown = has_codes and (
            role == roles[0] or (role == "rendering" and _works_alone(run, provider_id))
        )
        if len(codes) and not is_shown:
            title = f"Top {'drugs' if role in FILL_ROLES else 'codes'} as {role.replace('-', ' ')}"
            title += " clinician" * (role == "rendering")
            found.append(Tally(title, codes.to_dicts(), len(codes), role in FILL_ROLES))
    return found


def mentions(run: Run, provider_id: str) -> Tally:
    """The findings on other providers whose evidence names this one, with the lines in question that do."""
    named = run.mentions.filter(id=provider_id).drop("id")
    findings = run.findings.filter(among(named["provider_id"])).select("provider_id", "kind", "strength")
    rows = named.join(findings, on=["provider_id", "kind"]).sort(
        pl.col("strength") > 0, "amount", "provider_id", "kind", descending=[True, True, False, False]
    )
    return Tally("Findings on others that name it", _named(run, rows.head(2 * _SHOWN)), len(rows), False)


def _works_alone(run: Run, provider_id: str) -> bool:
    billers = rows_where(run.directory.links, id=provider_id, role="rendering")["biller_id"]
    return (billers == provider_id).all()


def _named(run: Run, rows: pl.DataFrame) -> list[dict[str, Any]]:
    names = run.everyone.filter(among(rows["provider_id"])).select("provider_id", "name")
    rows = rows.join(names, on="provider_id", how="left", maintain_order="left")
    return rows.with_columns(is_lead=among(run.leads["provider_id"])).to_dicts()
