"""A model of either kind on disk. Loading runs no code from the files.

- `model.json`: the format's version, the card, the numbers of repeats and folds, and each file's SHA-256.
- `members.npz`: each member's arrays, named `repeat.fold/name`.
- `norms/`: a Parquet file for each table of norms.
- `rules.toml`: the user's rules file, if there was one.
- `ranker/`: the default ranker that a study's model of billing files carries, stored in the same way.
"""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from claimsift import learn
from claimsift.core import integrity
from claimsift.core.errors import InputError
from claimsift.core.norms import Norms
from claimsift.leads.model import format_1
from claimsift.leads.model.cell import CellCard, CellModel
from claimsift.leads.model.member import Member
from claimsift.leads.model.model import Arrays, Model, arrays_under
from claimsift.leads.model.ranker import Ranker, RankerCard

#: Raise this, and migrate older models, whenever these files change their shape or meaning.
FORMAT_VERSION = 2
_INDEX = "model.json"
_RULES = "rules.toml"


def save(model: Model[Any, Any], folder: Path) -> None:
    """Write all that scoring needs into a new folder."""
    model.norms.save(folder / "norms")
    if model.rules:
        (folder / _RULES).write_bytes(model.rules.encode())
    if isinstance(model, CellModel) and model.ranker:
        save(model.ranker, folder / "ranker")
    arrays = {
        f"{repeat}.{fold}/{name}": array
        for repeat, members in enumerate(model.members)
        for fold, member in enumerate(members)
        for name, array in model.member_arrays(member).items()
    }
    np.savez_compressed(folder / "members.npz", allow_pickle=False, **arrays)
    index = {
        "format_version": FORMAT_VERSION,
        "card": model.card.model_dump(mode="json"),
        "repeats": len(model.members),
        "folds": len(model.members[0]),
        "files": integrity.digests(folder),
    }
    (folder / _INDEX).write_text(json.dumps(index, indent=1), encoding="utf-8")


def load(folder: Path) -> Ranker | CellModel:
    """Read a saved model. Raise InputError if it is damaged, or newer than this release."""
    if not (folder / _INDEX).is_file():
        raise InputError(f"{folder} holds no {_INDEX}. Give the model folder that `run` or `study` wrote.")
    try:
        index = json.loads((folder / _INDEX).read_bytes())
        integrity.refuse_newer(f"The model in {folder}", index["format_version"], FORMAT_VERSION)
        integrity.check_digests(folder, index["files"])
        if index["format_version"] == 1:
            return _restore(folder, *format_1.migrate(folder, index))
        with np.load(folder / "members.npz", allow_pickle=False) as arrays:
            rules = (folder / _RULES).read_bytes().decode() if _RULES in index["files"] else ""
            return replace(_restore(folder, index, arrays), rules=rules)
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"The model in {folder} is damaged ({error}). Restore it, or train it again."
        ) from error


def load_ranker(folder: Path) -> Ranker:
    """Read a saved model that must be a default ranker."""
    if isinstance(model := load(folder), Ranker):
        return model
    raise InputError(f"The model in {folder} is damaged (it is no default ranker). Train it again.")


def _restore(folder: Path, index: dict[str, Any], arrays: Arrays) -> Ranker | CellModel:
    def members[MemberT](restore: Callable[[Arrays], MemberT]) -> list[list[MemberT]]:
        return [
            [restore(arrays_under(f"{repeat}.{fold}/", arrays)) for fold in range(index["folds"])]
            for repeat in range(index["repeats"])
        ]

    stated = {f"{repeat}.{fold}" for repeat in range(index["repeats"]) for fold in range(index["folds"])}
    if not stated or stated != {name.partition("/")[0] for name in arrays}:
        raise ValueError("its members are not those that model.json states")
    norms = Norms.load(folder / "norms")
    if index["format_version"] == 1:
        format_1.add_peer_groups(folder, norms)
    if index["card"]["method"] != "study":
        return Ranker(RankerCard(**index["card"]), members(Member.from_arrays), norms)
    card = CellCard(**index["card"])
    return CellModel(
        card, members(learn.from_arrays), norms, None if card.roles else load_ranker(folder / "ranker")
    )
