"""The schemes planted in the public files. Each changes a provider's billing by a strength from 0 to 1."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.random import Generator

from claimsift.simulate.programs import codes
from claimsift.simulate.programs.codes import Floats, Integers, ProviderItems
from claimsift.simulate.programs.entries import Program

_FULL_YEAR = 2200  # A busy honest provider bills fewer hours of timed services than this.


class Eligibility(NamedTuple):
    """Which providers a scheme can be planted in."""

    suits: pl.Expr
    least_patients: int = 30


_PERSON = pl.col("entity") == "I"
_VISITS = pl.col("groups").str.contains(r"^visits(:0\.9\d)? ")
SCHEMES = {
    "visit_upcoding": Eligibility(_VISITS, least_patients=100),
    "implausible_hours": Eligibility(_VISITS | pl.col("groups").is_in(["therapy", "psychotherapy"])),
    "rare_codes": Eligibility(_PERSON),
    "unlike_specialty": Eligibility(_PERSON),
    "sudden_growth": Eligibility(_PERSON),
    "opioid_prescribing": Eligibility(pl.col("groups").str.contains("pain")),
    "brand_prescribing": Eligibility(_PERSON),
    "equipment_referrals": Eligibility(_PERSON),
    "address_ring": Eligibility(_PERSON),
    "billed_after_exclusion": Eligibility(_PERSON),
}


@dataclass(frozen=True)
class Plan:
    """Each provider's items, sorted, with the patients expected before and after its scheme begins."""

    provider: Integers
    item: Integers
    before: Floats
    after: Floats
    repeats_before: Floats
    repeats_after: Floats
    growth: Floats  # For each provider, the factor by which its scheme raises its patients.


def plan(random: Generator, program: Program, providers: pl.DataFrame) -> Plan:
    """Draw what each provider bills in a program in an ordinary year, with and without its scheme."""
    count = len(providers)
    panel, specialty = providers[program.name].to_numpy(), providers["specialty_index"].to_numpy()
    strength = {
        name: providers["strength"].to_numpy() * (providers["scheme"] == name).to_numpy() for name in SCHEMES
    }
    ordinary = codes.draw(random, program, specialty, panel)
    provider, item, before, after = _merge(program, ordinary, _additions(random, program, panel, strength))

    # Sicker patients come back more often, and every practice has its own style.
    style = random.lognormal(-0.05, 0.35, count) * np.sqrt(providers["risk"].to_numpy() / 1.5)
    style_after = style * (1 + 0.8 * providers["strength"].to_numpy() * providers["is_planted"].to_numpy())
    returns = codes.column(program, "repeats")[item] - 1
    repeats_before, repeats_after = 1 + returns * style[provider], 1 + returns * style_after[provider]
    growth = 1 + 8 * strength["sudden_growth"] + 1.5 * strength["address_ring"]

    if program.has_office_visits:
        leaning = random.normal(0, 0.6, count)
        levels = np.select([codes.tagged(program, f"level_{n}") for n in range(1, 6)], range(1, 6))[item]
        before = _shift_visits(provider, levels, before, leaning)
        after = _shift_visits(provider, levels, after, leaning + 4.5 * strength["visit_upcoding"])

        # Ordinary billing is capped at a plausible year of work. Only `implausible_hours` goes beyond it.
        minutes = (codes.column(program, "minutes") * codes.column(program, "units"))[item]
        is_timed = minutes > 0
        for patients, repeats in ((before, repeats_before), (after, repeats_after)):
            hours = np.bincount(provider, patients * repeats * minutes, count) / 60
            patients /= np.where(is_timed, np.hypot(1, hours / _FULL_YEAR)[provider], 1)
        hours = np.bincount(provider, after * repeats_after * minutes, count) / 60
        claimed = strength["implausible_hours"] * 9000
        stretch = np.sqrt(np.maximum(1, claimed / np.maximum(hours, 20)))
        growth *= stretch
        repeats_after *= np.where(is_timed & (returns > 0), stretch[provider], 1)
    if program.is_prescriptions:
        after *= 1 + 5 * strength["opioid_prescribing"][provider] * codes.tagged(program, "opioid")[item]
        after *= 1 + 6 * strength["brand_prescribing"][provider] * codes.tagged(program, "brand")[item]
    return Plan(provider, item, before, after * growth[provider], repeats_before, repeats_after, growth)


def _additions(
    random: Generator, program: Program, panel: Floats, strength: dict[str, Floats]
) -> list[ProviderItems]:
    """Draw the items that providers bill only because of their scheme."""

    def add(tag: str, scale: Floats, chance: float) -> ProviderItems:
        offered = np.flatnonzero(codes.tagged(program, tag))
        members = np.flatnonzero((scale > 0) & (panel > 0))
        takes = random.random((len(members), len(offered))) < chance
        takes[np.arange(len(members)), random.integers(len(offered), size=len(members))] = True
        rows, columns = np.nonzero(takes)
        provider, item = members[rows], offered[columns]
        patients = codes.column(program, "reach")[item] * np.minimum(panel[provider], 600) + 14
        return ProviderItems(provider, item, scale[provider] * patients)

    additions = [
        add("costly", 2 * strength[program.costly_scheme], 0.3),
        add("costly", 0.7 * strength["address_ring"], 0.8),
    ]
    if "opioid_prescribing" in program.schemes:
        additions.append(add("opioid", 0.4 * strength["opioid_prescribing"], 0.5))
    if "unlike_specialty" in program.schemes:
        other = random.integers(len(codes.specialties()), size=len(panel))
        additions.append(codes.draw(random, program, other, 2 * panel * strength["unlike_specialty"]))
    return additions


def _merge(
    program: Program, ordinary: ProviderItems, additions: list[ProviderItems]
) -> tuple[Integers, Integers, Floats, Floats]:
    """Add up entries for one provider and code. Return providers, items, and patients before and after."""
    first = codes.items(program)["first"].to_numpy()
    parts = [ordinary, *additions]
    keys = np.concatenate([part.provider * len(first) + first[part.item] for part in parts])
    lines, line = np.unique(keys, return_inverse=True)
    before = np.bincount(line[: len(ordinary.item)], ordinary.patients, len(lines))
    after = np.bincount(line, np.concatenate([part.patients for part in parts]), len(lines))
    return lines // len(first), lines % len(first), before.astype(np.float64), after.astype(np.float64)


def _shift_visits(provider: Integers, levels: Integers, patients: Floats, lean: Floats) -> Floats:
    """Move office visits towards higher or lower levels, keeping their number."""
    rows = np.flatnonzero((levels > 0) & (patients > 0))
    owner = provider[rows]
    leaned = patients[rows] * np.exp(lean[owner] * levels[rows])
    shifted = patients.copy()
    shifted[rows] = leaned * np.bincount(owner, patients[rows])[owner] / np.bincount(owner, leaned)[owner]
    return shifted
