"""The main job, and the same job with a saved model."""

from pathlib import Path
from typing import Unpack

from claimsift import cases, simulate
from claimsift.core.errors import InputError
from claimsift.core.norms import Norms
from claimsift.core.settings import Options, Settings
from claimsift.core.spark import Cluster, on_spark
from claimsift.features.table import columns_read
from claimsift.jobs.folder import refuse_study, replacing
from claimsift.jobs.inputs import AnyPath, Paths, read_billing, read_labels
from claimsift.jobs.outputs import publish
from claimsift.jobs.results import DETAILS, STAND_IN, Results
from claimsift.leads.model import storage
from claimsift.leads.model.requirements import check_columns, check_families, unsuited_because
from claimsift.leads.providers import gather
from claimsift.leads.training.ranker import train
from claimsift.leads.training.selection_bias import as_they_were_chosen

_DEMO_PROVIDERS = 4000


def run(paths: Paths, out: AnyPath, *, spark: Cluster = None, **options: Unpack[Options]) -> Results:
    """Rank the providers in these files, and write the leads, report and model into the folder `out`.

    The cases that were confirmed or cleared in that folder count as labels.
    """
    settings, out = Settings.of(**options), Path(out)
    refuse_study(out)
    with replacing(out) as draft, on_spark(spark):
        reviewed = cases.reviewed(out)
        dataset = read_billing(paths, draft.cache, settings)
        labels = read_labels(dataset, settings, reviewed=reviewed)
        evidence, findings = gather(dataset, labels, Norms(), draft.path / DETAILS)
        labels = as_they_were_chosen(labels, evidence)
        model = train(evidence, labels, columns_read(dataset), settings.seed)
        storage.save(model, evidence.norms, draft.path / "model")
        publish(draft, "run", settings, dataset, labels, evidence, findings, model)
    return Results(out)


def score(paths: Paths, model: AnyPath, out: AnyPath, **options: Unpack[Options]) -> Results:
    """Rank the providers in these files with a saved model, refitting nothing."""
    settings, out = Settings.of(**options), Path(out)
    saved, norms = storage.load(Path(model))
    with replacing(out) as draft:
        dataset = read_billing(paths, draft.cache, settings)
        check_columns(saved.card, dataset)
        labels = read_labels(dataset, settings, reviewed=cases.reviewed(out))
        storage.save(saved, norms, draft.path / "model")
        if reason := unsuited_because(norms, dataset):
            evidence, findings = gather(dataset, labels, Norms(), draft.path / DETAILS)
            saved = train(evidence, labels, columns_read(dataset), saved.card.seed, reason)
            storage.save(saved, evidence.norms, draft.path / STAND_IN)
        else:
            evidence, findings = gather(dataset, labels, norms, draft.path / DETAILS)
            check_families(saved.card, evidence)
        publish(
            draft,
            "score",
            settings,
            dataset,
            as_they_were_chosen(labels, evidence),
            evidence,
            findings,
            saved,
        )
    return Results(out)


def demo(out: AnyPath, seed: int = 0) -> Results:
    """Simulate three years of the public files in `out/simulated`, and run on them."""
    refuse_study(out := Path(out))
    if (out / "manifest.json").is_file() and not Results.open(out).manifest["simulated"]:
        raise InputError(f"{out} holds results from real data. Choose another folder for the demo.")
    with replacing(out) as draft:
        simulate.public(
            draft.path / "simulated", providers=_DEMO_PROVIDERS, years=range(2021, 2024), seed=seed
        )
    return run(out / "simulated", out, seed=seed)
