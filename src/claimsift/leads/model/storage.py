"""A model on disk: JSON, plain arrays and Parquet. Loading runs no code from the files."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from claimsift import learn
from claimsift.core import integrity
from claimsift.core.errors import InputError
from claimsift.core.norms import Norms
from claimsift.leads.model.blend import Blend
from claimsift.leads.model.calibration import Calibration
from claimsift.leads.model.forest import Forest
from claimsift.leads.model.member import Member
from claimsift.leads.model.ranker import Card, Model

#: Raise this, and migrate older models, whenever the same files would score differently.
FORMAT_VERSION = 1
INDEX = "model.json"

Arrays = dict[str, NDArray[Any]]


def save(model: Model, norms: Norms, folder: Path) -> None:
    """Write all that scoring needs into a new folder."""
    norms.save(folder / "norms")
    arrays: Arrays = {}
    members = [
        [_describe(member, f"{repeat}.{fold}", arrays) for fold, member in enumerate(folds)]
        for repeat, folds in enumerate(model.members)
    ]
    np.savez_compressed(folder / "members.npz", allow_pickle=False, **arrays)
    index = {
        "format_version": FORMAT_VERSION,
        "card": model.card.model_dump(),
        "members": members,
        "files": integrity.digests(folder),
    }
    (folder / INDEX).write_text(json.dumps(index, indent=1), encoding="utf-8")


def load(folder: Path) -> tuple[Model, Norms]:
    """Read a saved model, refusing one that is damaged or newer than this release."""
    if not (folder / INDEX).is_file():
        raise InputError(f"{folder} holds no {INDEX}. Give the model folder that `claimsift run` wrote.")
    try:
        index = json.loads((folder / INDEX).read_bytes())
        integrity.refuse_newer(f"The model in {folder}", index["format_version"], FORMAT_VERSION)
        integrity.check_digests(folder, index["files"])
        grouped: dict[str, Arrays] = {}
        with np.load(folder / "members.npz", allow_pickle=False) as arrays:
            for key, array in arrays.items():
                owner, _, name = key.rpartition(":")
                grouped.setdefault(owner, {})[name] = array
        members = [
            [_restore(member, f"{repeat}.{fold}", grouped) for fold, member in enumerate(folds)]
            for repeat, folds in enumerate(index["members"])
        ]
        return Model(Card.model_validate(index["card"]), members), Norms.load(folder / "norms")
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"The model in {folder} is damaged ({error}). Restore it, or train it again."
        ) from error


def _describe(member: Member, name: str, arrays: Arrays) -> dict[str, Any]:
    described: dict[str, Any] = {"for_peers": asdict(member.for_peers)}
    if (blend := member.blend) and member.for_blend:
        described |= {"for_blend": asdict(member.for_blend), "trust": blend.trust}
        parts: dict[str, Mapping[Any, NDArray[Any]]] = {
            "rates": dict(enumerate(blend.rates)),
            "forest": vars(blend.forest),
            "network": learn.to_arrays(blend.network),
        }
        arrays |= {f"{name}.{part}:{key}": array for part, own in parts.items() for key, array in own.items()}
    return described


def _restore(described: dict[str, Any], name: str, arrays: dict[str, Arrays]) -> Member:
    for_peers = Calibration(**described["for_peers"])
    if "for_blend" not in described:
        return Member(for_peers)
    network = learn.from_arrays(arrays[f"{name}.network"])
    assert isinstance(network, learn.NeuralNetClassifier)
    rates, forest = list(arrays[f"{name}.rates"].values()), Forest(**arrays[f"{name}.forest"])
    return Member(
        for_peers, Blend(rates, forest, network, described["trust"]), Calibration(**described["for_blend"])
    )
