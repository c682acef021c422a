"""A labelled table as a study uses it: encoded once, in a file named after its content."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
lazy import xgboost

from claimsift.core import workers
from claimsift.core.files import atomic_write
from claimsift.core.hashing import stable_hash
from claimsift.learn.table import Array, Schema, Table

#: Raise this whenever the same fit would give another outcome.
_FIT_VERSION = 1
#: The folder of a study that keeps its tables through an interruption.
TABLES = "tables"
_LIBRARIES = ("claimsift", "numpy", "scipy", "numba", "scikit-learn", "imbalanced-learn", "lightgbm")


class Rows(NamedTuple):
    """What a fit needs of a table."""

    table: Table
    labels: Array
    providers: Array  # each row's provider, by its stable hash
    periods: Array
    references: dict[str, Array]  # each reference ranking's scores


@dataclass(frozen=True)
class StudyTable:
    """A stored table and the facts about it."""

    name: str
    #: The file's name. Any change to the data changes it.
    digest: str
    rows: int
    positives: int
    providers: int
    positive_providers: int
    periods: list[int]
    numbers: list[str]
    categories: list[str]
    references: list[str]
    #: Whether it is built as its paper built it.
    is_as_published: bool = False
    #: Whether its rows name their providers.
    is_grouped: bool = True
    notes: list[str] = field(default_factory=list)


def store(folder: Path, name: str, keys: pl.DataFrame, inputs: pl.DataFrame, **facts: Any) -> StudyTable:
    """Encode and save `inputs`. `keys` has provider_id, period, label, and a column for each reference."""
    table, labels = Table.of(inputs), keys["label"].cast(pl.UInt8).to_numpy()
    references = keys.drop("provider_id", "period", "label").cast(pl.Float64).fill_nan(0).fill_null(0)
    described = json.dumps({"schema": table.schema, "references": references.columns})
    arrays: dict[str, Any] = {
        "index": np.frombuffer(described.encode(), np.uint8),
        "numbers": table.numbers,
        "codes": table.codes,
        "labels": labels,
        "providers": stable_hash(keys["provider_id"]),
        "periods": keys["period"].fill_null(0).cast(pl.Int16).to_numpy(),
        **{f"reference{place}": column.to_numpy() for place, column in enumerate(references)},
    }
    digest = hashlib.sha256()
    for array in arrays.values():
        digest.update(np.ascontiguousarray(array).ravel().view(np.uint8).data)
    path = path_of(folder, digest.hexdigest()[:24])
    # Written even when it exists, which mends a damaged one.
    with atomic_write(path) as draft:
        np.savez(draft, allow_pickle=False, **arrays)
    kinds = dict(zip(inputs.columns, table.schema.levels, strict=True))
    return StudyTable(
        name,
        path.stem,
        rows=len(keys),
        positives=int(labels.sum()),
        providers=keys["provider_id"].n_unique(),
        positive_providers=keys.filter(label=1)["provider_id"].n_unique(),
        periods=keys["period"].drop_nulls().unique().sort().to_list(),
        numbers=[column for column, levels in kinds.items() if levels is None],
        categories=[column for column, levels in kinds.items() if levels is not None],
        references=references.columns,
        **facts,
    )


def path_of(folder: Path, digest: str) -> Path:
    """The file of a stored table."""
    return folder / f"{digest}.npz"


def load(folder: Path, digest: str) -> Rows:
    """Read what `store` wrote."""
    with np.load(workers.readable(path_of(folder, digest)), allow_pickle=False) as arrays:
        index, labels = json.loads(arrays["index"].tobytes()), arrays["labels"]
        every = np.arange(len(labels), dtype=np.int32)
        return Rows(
            Table(Schema(*index["schema"]), arrays["numbers"], arrays["codes"], every),
            labels,
            arrays["providers"],
            arrays["periods"],
            {name: arrays[f"reference{place}"] for place, name in enumerate(index["references"])},
        )


def digest_of(*parts: Any) -> str:
    """A name for these values under today's libraries."""
    text = json.dumps([_FIT_VERSION, _versions(), parts], sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


@cache
def _versions() -> list[str]:
    return [*map(version, _LIBRARIES), xgboost.__version__]
