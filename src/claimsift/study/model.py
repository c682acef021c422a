"""A cell's model, cross-fitted so that `score` never gives a provider to a member that saw its label."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl
from pydantic import BaseModel

from claimsift import learn
from claimsift.core import integrity
from claimsift.core.errors import InputError
from claimsift.core.hashing import stable_hash
from claimsift.features.user_table import Roles
from claimsift.leads.model.ranker import fold_of
from claimsift.leads.model.storage import INDEX
from claimsift.learn.table import Array

#: Raise this, and migrate older models, whenever the same files would score differently.
FORMAT_VERSION = 1
KIND = "study"
#: Beside the members, for a model of billing files: the default ranker, and the claims table's means.
RANKER, NORMS = "ranker", "norms"


class Card(BaseModel):
    """What a cell's model is and what it needs: the content of model.json."""

    kind: Literal["study"] = "study"
    format_version: int = FORMAT_VERSION
    study: str
    cell: str
    table: str
    positives: int
    seed: int
    folds: int
    repeats: int
    #: Each input's median or commonest level in training.
    typical: dict[str, float | str | None]
    #: For a table that was given as it is.
    roles: Roles | None = None
    #: The SHA-256 of each file beside this one.
    files: dict[str, str] = {}


def member_path(folder: Path, repeat: int, fold: int) -> Path:
    """Where a member lies in a model's folder."""
    return folder / f"member.{repeat}.{fold}.npz"


def seal(card: Card, folder: Path) -> None:
    """Write model.json, once all the other files are in place."""
    files = integrity.digests(folder)
    (folder / INDEX).write_text(card.model_copy(update={"files": files}).model_dump_json(indent=1), "utf-8")


def is_from_a_study(folder: Path) -> bool:
    """Whether this is a cell's model. Whatever else it may be, the default ranker's loader will say."""
    try:
        return bool(json.loads((folder / INDEX).read_bytes())["kind"] == KIND)
    except (OSError, ValueError, KeyError, TypeError):
        return False


@dataclass(frozen=True)
class CellModel:
    """Gives each row the mean of the members that held its provider out."""

    folder: Path
    card: Card
    members: list[list[learn.Learner]]

    @classmethod
    def load(cls, folder: Path) -> "CellModel":
        """Read a saved model, refusing one that is damaged or newer than this release."""
        try:
            index = json.loads((folder / INDEX).read_bytes())
            integrity.refuse_newer(f"The model in {folder}", index["format_version"], FORMAT_VERSION)
            card = Card.model_validate(index)
            integrity.check_digests(folder, card.files)
        except InputError:
            raise
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"The model in {folder} is damaged ({error}). Restore it, or run the study again."
            ) from error
        members = [
            [learn.load(member_path(folder, repeat, fold)) for fold in range(card.folds)]
            for repeat in range(card.repeats)
        ]
        return cls(folder, card, members)

    def copy_to(self, folder: Path) -> None:
        """Keep the model with the results that it gave."""
        shutil.copytree(self.folder, folder, copy_function=shutil.copyfile)

    def scores(self, ids: pl.Series, inputs: pl.DataFrame) -> Array:
        """Each row's score."""
        hashes, total = stable_hash(ids), np.zeros(len(ids))
        for repeat, members in enumerate(self.members):
            folds = fold_of(hashes, self.card.seed, repeat, len(members))
            for fold, member in enumerate(members):
                if (held_out := folds == fold).any():
                    rows = inputs[list(member.feature_names_in_)].filter(held_out)
                    total[held_out] += member.predict_proba(rows)[:, 1]
        return total / len(self.members)
