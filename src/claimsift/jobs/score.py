"""Rank new files with a saved model of either kind."""

from dataclasses import replace
from typing import Unpack

import polars as pl

from claimsift import cases
from claimsift.core.errors import InputError
from claimsift.core.settings import Options, Settings
from claimsift.features import user_table
from claimsift.findings.user_rules import parse_rules, read_rules
from claimsift.jobs.folder import Draft, refuse_study, replacing
from claimsift.jobs.inputs import AnyPath, Paths, as_paths, needed, read_billing, read_labels, read_user_table
from claimsift.jobs.outputs import write_results
from claimsift.jobs.results import DETAILS, Results
from claimsift.leads.analysis import Analysis, analyse, analyse_user_table
from claimsift.leads.model import requirements, storage
from claimsift.leads.model.cell import CellModel
from claimsift.leads.model.ranker import Ranker
from claimsift.leads.providers import KEYS


def score(
    paths: Paths = None, model: AnyPath | None = None, out: AnyPath | None = None, **options: Unpack[Options]
) -> Results:
    """Rank the providers in some files with a saved model, refitting nothing.

    Parameters
    ----------
    paths
        Files or folders that hold what the model was trained on. Labels are not needed.
    model
        The `model` folder that `run` or `study.run` wrote.
    out
        The results folder.
    **options
        As for `run`.

    Examples
    --------
    >>> import claimsift
    >>> files = claimsift.simulate.claims("data", providers=60, labels=False)
    >>> model = claimsift.run(files, out="results").model
    >>> len(claimsift.score(files, model, out="scored").scores)
    60
    """
    paths, settings, out = as_paths(paths), Settings.of(**options), needed("out", out)
    refuse_study(out)
    saved = storage.load(needed("model", model))
    if settings.rules:
        saved = replace(saved, rules=read_rules(settings.rules).text)
    with replacing(out) as draft:
        if isinstance(saved, CellModel) and saved.card.roles:
            analysis = _analyse_table(saved, saved.card.roles, paths, draft, settings)
        else:
            analysis = _analyse_billing(saved, paths, draft, settings)
            # The manifest must say who was ranked, also when the model alone chose that.
            ranker = saved if isinstance(saved, Ranker) else saved.ranker
            settings = settings.model_copy(update={"by": ranker and ranker.card.by})
        # By now it also holds any norms that it lacked, which the workbench needs to explain these scores.
        storage.save(saved, draft.path / "model")
        write_results(draft, "score", settings, analysis, saved)
    return Results(out)


def _analyse_billing(model: Ranker | CellModel, paths: Paths, draft: Draft, settings: Settings) -> Analysis:
    ranker = model if isinstance(model, Ranker) else model.ranker
    assert ranker
    rules = parse_rules(model.rules, "the model's rules.toml")
    if (settings.by or ranker.card.by) != ranker.card.by:
        raise InputError(f"The model ranks by {ranker.card.by}, not by {settings.by}. Leave --by out.")
    dataset = read_billing(paths, draft.cache, settings.model_copy(update={"by": ranker.card.by}))
    requirements.check_columns(ranker.card, dataset)
    labels = read_labels(dataset, settings, reviewed=cases.reviewed(draft.folder))
    analysis = analyse(dataset, labels, ranker.norms, draft.path / DETAILS, ranker.card.by, rules)
    requirements.check_families(ranker.card, analysis.providers)
    if isinstance(model, CellModel):
        rows = requirements.paper_rows(model, dataset)
        model.add_inputs(analysis.providers, rows, rows[list(model.card.typical)])
    return analysis


def _analyse_table(
    model: CellModel, roles: user_table.Roles, paths: Paths, draft: Draft, settings: Settings
) -> Analysis:
    """For a table with the columns that the study's had. It needs no label."""
    rows, dataset = read_user_table(
        paths, draft.cache, settings, [*filter(None, [roles.group]), *roles.categories]
    )
    keys, inputs = user_table.keys_of(rows, roles), user_table.inputs_of(rows, roles)
    keys = keys.with_columns(pl.max("label").over(KEYS))
    chosen = model.highest_rows(keys, inputs)
    labels = read_labels(dataset, settings, reviewed=cases.reviewed(draft.folder))
    analysis = analyse_user_table(dataset, labels, rows.with_columns(keys)[chosen], draft.path / DETAILS)
    model.add_inputs(analysis.providers, keys[chosen], inputs[chosen])
    return analysis
