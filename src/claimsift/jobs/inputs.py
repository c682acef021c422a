"""From a user's paths and settings to a dataset and its labels."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Unpack

import polars as pl

from claimsift import labels, sources
from claimsift.core.addresses import local_path, readable_path
from claimsift.core.errors import InputError
from claimsift.core.openmp import require_openmp
from claimsift.core.settings import Options, Settings
from claimsift.sources.preview import has_labels
from claimsift.sources.user_table import read_files

AnyPath = str | PathLike[str]
#: A file or a folder, or several in any mix. None is needed if the mapping has a database.
Paths = AnyPath | Iterable[AnyPath] | None


def inspect(paths: Paths = None, **options: Unpack[Options]) -> list[sources.SourceFile]:
    """Say what each file is and holds. A damaged or unknown file is reported, not refused.

    Parameters
    ----------
    paths
        Files or folders in any mix.
    **options
        Those of `run` that affect reading, such as `mapping` or `year`.

    Examples
    --------
    >>> import claimsift
    >>> files = claimsift.simulate.claims("data", providers=60)
    >>> "claims" in {file.kind for file in claimsift.inspect(files)}
    True
    """
    return sources.inspect(as_paths(paths), _read_options(Settings.of(**options)))


def as_paths(paths: Paths) -> list[Path]:
    """A list, also where one path was given."""
    given = [paths] if isinstance(paths, str | PathLike) else paths or ()
    return [readable_path(path, "Input") for path in given]


def needed(name: str, path: AnyPath | None) -> Path:
    """A local path that has a default only because it follows `paths`, which a database makes optional."""
    if path is None:
        raise TypeError(f"The argument {name!r} is missing.")
    return local_path(path, f"--{name}")


def check_openmp(paths: Sequence[Path], settings: Settings, reviewed: pl.DataFrame | None) -> None:
    """Raise InputError now if a run will have labels, and the machine lacks what learning from them needs."""
    try:
        require_openmp()
    except InputError:
        if (reviewed is not None and len(reviewed)) or has_labels(paths, _read_options(settings)):
            raise


def read_billing(paths: Paths, cache: Path, settings: Settings) -> sources.Dataset:
    """Read the files, which must hold some billing."""
    dataset = sources.load(as_paths(paths), cache, _read_options(settings))
    if not dataset.periods:
        if any(file.kind == "claims" and file.rows for file in dataset.files):
            raise InputError(
                "No claim is left once denials, reversals and rows without a provider are taken out. "
                "`claimsift inspect` shows where each dollar went."
            )
        found = ", ".join(sorted({file.layout or file.kind for file in dataset.files}))
        raise InputError(
            f"The files hold no billing rows, only: {found}. Add claims or public Medicare files."
        )
    return dataset


def read_user_table(
    paths: Paths, cache: Path, settings: Settings, text: Sequence[str]
) -> tuple[pl.DataFrame, sources.Dataset]:
    """Read a finished table of the user's own. The columns in `text` keep their leading zeros."""
    if not (files := as_paths(paths)):
        raise InputError("No table was given. Name at least one file or folder.")
    if given := settings.model_dump(exclude_defaults=True, exclude={"top", "seed", "labels"}):
        raise InputError(f"{', '.join(given)} is for billing files, not a finished table. Leave it out.")
    return read_files(files, text, cache)


def read_labels(
    dataset: sources.Dataset,
    settings: Settings,
    *,
    known_by: date | None = None,
    reviewed: pl.DataFrame | None = None,
) -> labels.Labels:
    """The labels that the files and settings give."""
    return labels.resolve(
        dataset,
        rules=settings.labels,
        revocations=settings.revocations,
        drug_felonies=settings.drug_felonies,
        known_by=known_by,
        reviewed=reviewed,
    )


def _read_options(settings: Settings) -> sources.ReadOptions:
    return sources.ReadOptions(
        **{field.name: getattr(settings, field.name) for field in fields(sources.ReadOptions)}
    )
