"""Migrate a model of format 1, which had one layout for the default ranker and another for a study's cell."""

from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from claimsift.core.norms import Norms
from claimsift.features.group_names import UNDIVIDED
from claimsift.features.peers import groups
from claimsift.leads.model.model import Arrays, arrays_under
from claimsift.learn.trees import nodes

type Index = dict[str, Any]


def migrate(folder: Path, index: Index) -> tuple[Index, Arrays]:
    """The index and the members' arrays, as format 2 has them."""
    is_study = index.get("kind") == "study"
    if is_study:
        index = index | {"card": index | {"method": "study"}}
    else:
        index = index | {"repeats": len(index["members"]), "folds": len(index["members"][0])}
        if not (folder / "norms" / "peers_billing.all.parquet").is_file():
            # These were then found only in claims, so a model of the public files never saw one.
            index["card"]["vocabulary"]["unseen_findings"] = ["upcoding", "excessive_services"]
    if is_study and len(list(folder.glob("member.*.npz"))) != index["repeats"] * index["folds"]:
        raise ValueError("its members are not those that model.json states")
    arrays: dict[str, Any] = {}
    for repeat, fold in product(range(index["repeats"]), range(index["folds"])):
        name = f"{repeat}.{fold}"
        with np.load(
            folder / (f"member.{name}.npz" if is_study else "members.npz"), allow_pickle=False
        ) as file:
            own = (
                file
                if is_study
                else _ranker_member(index["members"][repeat][fold], arrays_under(f"{name}.", file))
            )
            arrays |= {f"{name}/{key}": array for key, array in own.items()}
    return index, arrays


def add_peer_groups(folder: Path, norms: Norms) -> None:
    """Name the groups that a model of claims has distributions for: specialties, or else settings of care."""
    if (path := folder / "norms" / "peers_billing.all.parquet").is_file():
        names = pl.read_parquet(path, glob=False)["peer_group"].drop_nulls().unique().sort().to_list()
        table = pl.DataFrame({"peer_group": names or [UNDIVIDED]})
        norms.get(groups.NORM, None, lambda: table.with_columns(family=pl.lit(None, pl.String), weight=0.0))


def _ranker_member(described: Index, arrays: Arrays) -> Arrays:
    lines = [described[name] for name in ("for_peers", "for_blend") if name in described]
    member = {"calibrations": np.array([[line["slope"], line["intercept"], line["top"]] for line in lines])}
    if "for_blend" not in described:
        return member
    # Each of these arrays had a row for each tree, padded with splits that no provider reaches.
    forest = (arrays[f"forest:{name}"] for name in ("features", "thresholds", "children", "leaves"))
    trees = [
        (np.column_stack([features, children]), np.column_stack([np.full_like(cuts, -np.inf), cuts]), leaves)
        for features, cuts, children, leaves in zip(*forest, strict=True)
    ]
    member |= {f"trees:{name}": array for name, array in nodes.join(trees).items()}
    return {**arrays, **member, "learned_share": np.array(described["trust"])}
