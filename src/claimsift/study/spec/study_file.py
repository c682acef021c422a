"""Read a study file, and expand its grids into checked cells."""

import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import product
from math import prod
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from claimsift.core.addresses import local_path
from claimsift.core.errors import InputError
from claimsift.study.spec import learners
from claimsift.study.spec.cells import Cell, Count, Protocol, Study

PRESETS = {path.stem: path for path in sorted((Path(__file__).parents[1] / "presets").glob("*.toml"))}
#: The most that `quick` allows of each, unless the file's own [quick] says otherwise.
QUICK = {"repeats": 2, "runs": 2, "folds": 3, "validations": 1, "draws": 3, "epochs": 10, "n_estimators": 10}
MOST_CELLS = 10_000

type Keys = dict[str, Any]
_Levels = Annotated[list[Any] | dict[str, Keys], Field(min_length=1)]


class _Grid(BaseModel):
    """Keys for all its cells, and for each factor either values of that key or named sets of keys."""

    model_config = ConfigDict(extra="allow")

    name: str | None = None
    vary: dict[str, _Levels] = {}

    def points(self) -> Iterator[tuple[dict[str, str], Keys]]:
        axes = [
            levels.items() if isinstance(levels, dict) else [(str(each), {factor: each}) for each in levels]
            for factor, levels in self.vary.items()
        ]
        for point in product(*axes):
            factors = {"name": self.name} if self.name else {}
            keys = dict(self.model_extra or {})
            for factor, (level, more) in zip(self.vary, point, strict=True):
                factors[factor] = level
                keys |= more
            yield factors, keys


class _File(BaseModel):
    model_config = ConfigDict(extra="allow")

    grid: list[_Grid] = Field(min_length=1)
    quick: dict[str, Count] = {}


def read_study(
    study: str | PathLike[str], *, quick: bool = False, changes: Mapping[str, Any] | None = None
) -> Study:
    """Read a preset or a TOML file into its cells, without running it.

    Parameters
    ----------
    study, quick, changes
        As for `run`.

    Examples
    --------
    >>> len(read_study("claims").cells)
    12
    """
    path, changes = PRESETS.get(str(study), local_path(study, "The study")), dict(changes or {})
    if not path.is_file():
        raise InputError(f"There is no study {study}. Name one of {', '.join(PRESETS)}, or a TOML file.")
    try:
        file = _File.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        if sum(prod(map(len, grid.vary.values())) for grid in file.grid) > MOST_CELLS:
            raise ValueError(f"it has over {MOST_CELLS:,} cells")
        cells, faults = _expand(file, QUICK | file.quick if quick else {}, changes)
        own = {"title": path.stem, **(file.model_extra or {}), "changes": changes, "is_quick": quick}
        try:
            checked = Study.model_validate(own | {"cells": cells})
        except ValidationError as error:
            faults.insert(0, _explain(error))
        if faults:
            raise ValueError(". ".join(faults))
    except ValueError as error:
        raise InputError(f"Correct {path}: {_explain(error)}.") from None
    return checked


def _expand(file: _File, caps: Mapping[str, int], changes: Keys) -> tuple[list[Cell], list[str]]:
    cells: list[Cell] = []
    faults: dict[str, str] = {}
    for number, grid in enumerate(file.grid, start=1):
        for factors, keys in grid.points():
            try:
                cells.append(_cell(factors, keys, caps, changes))
            except (ValueError, TypeError) as error:
                where = " ".join([f"grid {number}", "/".join(factors.values())]).strip()
                faults.setdefault(_explain(error), where)
    found = [f"In {where}: {fault}" for fault, where in faults.items()]
    if repeated := [name for name, count in Counter(cell.name for cell in cells).items() if count > 1]:
        found.append(f"Several cells are called {repeated[0]}: give each grid a name")
    known = set(Protocol.model_fields).union(*map(learners.defaults, {cell.learner for cell in cells}))
    if not found and (unused := sorted(changes.keys() - known)):
        found.append(f"No cell has {', '.join(unused)} to set")
    return cells, found


def _cell(factors: dict[str, str], keys: Keys, caps: Mapping[str, int], changes: Keys) -> Cell:
    if (learner := keys.pop("learner", None)) not in learners.LEARNERS:
        raise ValueError(f"learner is {learner or 'missing'}; choose from {', '.join(learners.LEARNERS)}")
    usual = learners.defaults(learner) | Protocol().model_dump()
    keys |= {key: value for key, value in changes.items() if key in usual}
    if keys.get("space") and not keys.get("draws"):
        raise ValueError("space needs draws, the number of settings to try")
    searched = _checked(factors, learner, keys)[1]
    for key in (caps.keys() & usual.keys()) - searched - changes.keys():
        if isinstance(value := keys.get(key, usual[key]), int) and value > caps[key]:
            keys[key] = caps[key]
    return _checked(factors, learner, dict(sorted(keys.items())))[0]


def _checked(factors: dict[str, str], learner: str, keys: Keys) -> tuple[Cell, set[str]]:
    """The cell, and the settings that it searches."""
    protocol = {key: value for key, value in keys.items() if key in Protocol.model_fields}
    settings = {key: value for key, value in keys.items() if key not in protocol}
    cell = Cell(factors=factors, learner=learner, settings=settings, **protocol)
    learners.check(learner, settings)
    candidates = learners.draw(learner, settings, cell.space, min(cell.draws, 50), 0) if cell.draws else []
    for drawn in candidates:
        learners.check(learner, settings | drawn)
    return cell, set().union(*candidates)


def _explain(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return str(error).rstrip(".")
    return ". ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
