"""Read the codes that each specialty bills, prescribes and orders, and draw each provider's own.

An item is a row of a program's file in `data`: a code in one variant, such as a place of service or a
brand. Items belong to groups, and `specialties.csv` lists each specialty's groups as `group:chance`.

A provider bills a group with that chance, and each item in it with the chance `uptake`. A share `reach` of
its patients get the item, `repeats` times a year, in `units` that cost `price` each. For prescriptions, a
unit is a month's supply.
"""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import NDArray

from claimsift.simulate.programs.entries import Program

type Floats = NDArray[np.float64]
type Integers = NDArray[np.int64]

#: These groups get no invented codes, since their real codes are few or no specialty has them.
_NOT_INVENTED = ("visits", "nursing", "chiropractic", "psychotherapy", "ambulance", "vaccines", "rare")


@dataclass(frozen=True)
class ProviderItems:
    """One entry for each provider and item, with the patients expected in an ordinary year."""

    provider: Integers
    item: Integers
    patients: Floats


def _read(name: str) -> pl.DataFrame:
    data = files(__package__).joinpath("data", f"{name}.csv").read_bytes()
    return pl.read_csv(data, infer_schema=False).with_columns(
        pl.selectors.by_name(
            *("share", "patients", "risk", "prescribes", "refers"),
            *("price", "uptake", "reach", "repeats", "units"),
            require_all=False,
        ).cast(pl.Float64)
    )


@cache
def specialties() -> pl.DataFrame:
    return _read("specialties")


@cache
def items(program: Program) -> pl.DataFrame:
    """Return a program's items in the order of its files. A code in two groups has a row in each."""
    listed = _read(program.name)
    minutes = pl.col("description").str.extract(r"(\d+)(?:-\d+)? minutes").cast(pl.Float64)
    return (
        pl.concat([listed, _invented_items(program, listed)], how="diagonal_relaxed")
        .sort("code", "variant", "group")
        .with_columns(
            pl.col("tags").fill_null(""),
            minutes=minutes.fill_null(0),
            line=pl.struct("code", "variant").rle_id(),
        )
        .with_row_index("position")
        .with_columns(first=pl.col("position").min().over("line").cast(pl.Int64))
    )


@cache
def tagged(program: Program, tag: str) -> NDArray[np.bool_]:
    """Return which of the program's items have the tag."""
    return items(program)["tags"].str.split(" ").list.contains(tag).to_numpy()


def column(program: Program, name: str) -> Floats:
    return items(program)[name].to_numpy()


def draw(random: Generator, program: Program, specialty: Integers, panel: Floats) -> ProviderItems:
    """Draw each provider's items, given its specialty and its number of patients (`panel`)."""
    uptake, reach = column(program, "uptake"), column(program, "reach")
    providers, chosen = [], []
    for index, (offered, group, chances) in enumerate(_specialty_items(program)):
        members = np.flatnonzero((specialty == index) & (panel > 0))
        has_group = random.random((len(members), len(chances))) < chances
        has_group[:, :1] |= ~has_group.any(axis=1, keepdims=True)
        has_item = random.random((len(members), len(offered)), dtype=np.float32) < uptake[offered]
        rows, columns = np.nonzero(has_group[:, group] & has_item)
        providers.append(members[rows])
        chosen.append(offered[columns])
    provider, item = np.concatenate(providers), np.concatenate(chosen)
    odds = reach[item] / (1 - reach[item]) * random.lognormal(-0.1, 0.75, len(item))
    return ProviderItems(provider, item, panel[provider] * odds / (1 + odds))


@cache
def _specialty_items(program: Program) -> list[tuple[Integers, Integers, Floats]]:
    """List for each specialty its items, the position of each item's group, and each group's chance."""
    groups = items(program)["group"].to_list()
    found = []
    for text in specialties()["groups"]:
        entries = (entry.partition(":") for entry in text.split())
        chances = {name: float(chance or 1) for name, _, chance in entries if name in groups}
        offered = [item for item, group in enumerate(groups) if group in chances]
        positions = [list(chances).index(groups[item]) for item in offered]
        found.append(
            (np.array(offered, np.int64), np.array(positions, np.int64), np.array([*chances.values()]))
        )
    return found


def _invented_items(program: Program, listed: pl.DataFrame) -> pl.DataFrame:
    """Invent uncommon items like the listed ones. Their codes start with X, which no national code does."""
    random = np.random.default_rng(0)  # The items do not depend on the user's seed.
    each = program.invented_codes
    groups = listed.filter(~pl.col("group").is_in(_NOT_INVENTED)).unique(
        "group", keep="first", maintain_order=True
    )
    tail = groups[np.repeat(np.arange(len(groups)), each)]
    count, rank = len(tail), np.tile(np.arange(each), len(groups))
    number = pl.int_range(count).cast(pl.String).str.zfill(4)
    reach = pl.Series(random.lognormal(program.invented_log_reach, 0.6, count))
    is_imaging = pl.col("group") == "imaging"
    tail = tail.with_columns(
        code="X" + number,
        description=pl.format("Simulated service or supply {} of the {} group", number, "group"),
        price=pl.col("price").clip(20, 150) * pl.Series(random.lognormal(0, 0.8, count)),
        uptake=pl.when(is_imaging).then(0.55).otherwise(pl.Series(0.7 / (1 + rank * 11 / each))),
        reach=pl.when(is_imaging).then(0.5).otherwise(1) * reach,
        repeats=pl.col("repeats").sqrt(),
        units=pl.col("units").clip(upper_bound=2),
    )
    if not program.is_prescriptions:
        return tail
    is_brand = pl.Series(rank % 6 == 5)
    return tail.with_columns(
        code="Simulated Compound " + number,
        variant=pl.when(is_brand).then("Simubrand " + number).otherwise("Simulated Compound " + number),
        tags=pl.when(is_brand).then(pl.lit("brand")),
        price=pl.col("price") * pl.when(is_brand).then(8).otherwise(0.8),
        repeats=pl.col("repeats") ** 2,
    )
