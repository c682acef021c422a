"""From a user's files to the tables that a study's cells name."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from claimsift.core import object_storage
from claimsift.core.errors import InputError
from claimsift.core.files import atomic_write
from claimsift.core.norms import Norms
from claimsift.core.settings import Settings
from claimsift.features import user_table
from claimsift.features.paper import main_table, paper_tables
from claimsift.features.paper.table import KEYS
from claimsift.features.table import columns_read
from claimsift.findings.user_rules import read_rules
from claimsift.jobs.folder import Draft
from claimsift.jobs.inputs import read_billing, read_labels, read_user_table
from claimsift.labels import Labels
from claimsift.leads.analysis import analyse
from claimsift.leads.lead_list import score_table
from claimsift.leads.model import storage
from claimsift.leads.training.ranker import train
from claimsift.sources import Dataset
from claimsift.study.data.tables import TABLES, StudyTable, digest_of, store
from claimsift.study.spec.cells import Study
from claimsift.study.spec.learners import PAID, RANKER

#: The name of a table that was given as it is.
GIVEN = "table"
#: With fewer providers than this in either class, a table is left out.
FEWEST = 10

_PAID_COLUMN = "paid"
_COLUMNS_NAMED = 60


@dataclass
class Inputs:
    """The stored tables, the first being the main one, and what a saved model needs besides."""

    dataset: Dataset
    tables: dict[str, StudyTable] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    #: Why each table that is absent is so.
    absent: dict[str, str] = field(default_factory=dict)
    #: For a table that was given as it is.
    roles: user_table.Roles | None = None
    #: For billing files: the default ranker's saved model, and the means that the claims table used.
    ranker: Path | None = None
    norms: Norms = field(default_factory=Norms)


def from_table(study: Study, paths: Sequence[Path], draft: Draft, settings: Settings) -> Inputs:
    """The one table in these files."""
    assert study.target
    rows, dataset = read_user_table(paths, draft.cache, settings, [study.group or "provider_id"])
    roles, notes = user_table.assign_roles(rows, study.target, study.group, study.ignore)
    if roles.group and rows[roles.group].dtype != pl.String:
        # `score` reads the provider as text, and must find the same folds from it.
        rows, _ = read_user_table(paths, draft.cache, settings, [roles.group])
    keys = user_table.keys_of(rows, roles)
    if _PAID_COLUMN in roles.numbers:
        keys = keys.with_columns(rows[_PAID_COLUMN].alias(PAID))
    inputs = Inputs(dataset, notes=notes, roles=roles)
    if unlabelled := keys["label"].null_count():
        notes.append(f"Rows left out because they have no label: {unlabelled:,}.")
    names = [*roles.numbers, *roles.categories]
    notes.append(
        f"Learned from: {', '.join(names[:_COLUMNS_NAMED])}{', ...' * (len(names) > _COLUMNS_NAMED)}."
    )
    notes.append("The default ranker is not shown: it reads billing files, not a finished table.")
    _add(inputs, draft, GIVEN, keys, user_table.inputs_of(rows, roles), is_grouped=bool(roles.group))
    return inputs


def from_billing(study: Study, paths: Sequence[Path], draft: Draft, settings: Settings) -> Inputs:
    """The papers' tables that the study names and these files allow, with the default ranker's scores."""
    try:
        dataset = read_billing(paths, draft.cache, settings)
    except InputError as error:
        if (
            len(paths) != 1
            or isinstance(error, object_storage.StorageError)
            or not object_storage.is_file(paths[0])
        ):
            raise
        raise InputError(f"{error} If it is a table of your own, name its label with --target.") from None
    labels = read_labels(dataset, settings)
    if labels.kind == "none":
        raise InputError("A study needs labels. Add the OIG exclusion list or a label file to the input.")
    inputs = Inputs(dataset, notes=list(dataset.notes))
    possible = paper_tables(dataset, inputs.norms)
    main = main_table(possible)
    wanted = dict.fromkeys(
        cell.table or main for cell in sorted(study.cells, key=lambda cell: bool(cell.table))
    )
    inputs.absent = {name: "the input has no files for it" for name in wanted if name not in possible}
    if len(inputs.absent) == len(wanted):
        raise InputError(
            f"This study runs on {', '.join(wanted)}, and these files make only {', '.join(possible)}. Add "
            "the files, or `prepare` a table and study that with --target label."
        )
    ranker, labels = _ranker(dataset, labels, settings, draft.folder / TABLES)
    inputs.ranker, scores = ranker / "model", pl.read_parquet(ranker / "scores.parquet", glob=False)
    for table in (possible[name] for name in wanted if name in possible):
        rows = table.collect()
        keys = labels.attach(rows.select(KEYS))
        if not inputs.tables:
            inputs.notes += labels.describe(keys.drop("label"))
        if labels.kind == "cases":
            keys = keys.with_columns(pl.col("label").fill_null(0))
        keys = keys.join(scores, on=KEYS, how="left", nulls_equal=True, maintain_order="left")
        facts = {"notes": list(table.notes), "is_as_published": table.is_as_published}
        _add(inputs, draft, table.name, keys, rows.select(*table.numbers, *table.categories), **facts)
    return inputs


def _add(
    inputs: Inputs, draft: Draft, name: str, keys: pl.DataFrame, columns: pl.DataFrame, **facts: object
) -> None:
    if keys["label"].has_nulls():
        keys, columns = keys.drop_nulls("label"), columns.filter(keys["label"].is_not_null())
    worst = keys.group_by("provider_id").agg(pl.max("label"))["label"]
    positive, negative = (worst == 1).sum(), (worst == 0).sum()
    if min(positive, negative) < FEWEST:
        inputs.absent[name] = (
            f"it has {positive:,} positive and {negative:,} negative providers, and needs {FEWEST} of each"
        )
    else:
        inputs.tables[name] = store(draft.folder / TABLES, name, keys, columns, **facts)


def _ranker(dataset: Dataset, labels: Labels, settings: Settings, kept: Path) -> tuple[Path, Labels]:
    """A folder with the model and scores that `run` would give, and the labels as `run` would read them.

    Like a fit, this is done only once.
    """
    files = sorted((file.sha256, str(file.member), str(file.year)) for file in dataset.files)
    mapping = settings.mapping and object_storage.read_bytes(settings.mapping)
    rules = read_rules(settings.rules)
    digest = digest_of(files, settings.model_dump(), mapping, rules.text, storage.FORMAT_VERSION)
    folder = kept / f"ranker-{digest}"
    if not folder.is_dir():
        with atomic_write(folder) as draft:
            analysis = analyse(dataset, labels, Norms(), draft.with_name("providers"), settings.by, rules)
            model = train(
                analysis.providers, analysis.labels, columns_read(dataset), settings.seed, settings.by
            )
            storage.save(replace(model, rules=rules.text), draft / "model")
            scores = score_table(model, analysis.providers, analysis.labels, None)
            scores.select(*KEYS, **{PAID: "paid", RANKER: "score"}).write_parquet(draft / "scores.parquet")
            (draft / "labels.txt").write_text(analysis.labels.kind, encoding="utf-8")
    are_past_leads = (folder / "labels.txt").read_text(encoding="utf-8") != labels.kind
    return folder, labels.as_past_leads() if are_past_leads else labels


def prune(inputs: Inputs, kept: Path) -> None:
    """Remove the tables of other data or settings, which are large and can be made again."""
    used = {table.digest for table in inputs.tables.values()} | {inputs.ranker and inputs.ranker.parent.name}
    for path in kept.iterdir():
        if path.stem not in used:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
