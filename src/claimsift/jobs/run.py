"""The main job: from files to a trained model and its leads."""

from dataclasses import replace
from typing import Unpack

from claimsift import cases
from claimsift.core.addresses import local_path
from claimsift.core.errors import InputError
from claimsift.core.norms import Norms
from claimsift.core.settings import Options, Settings
from claimsift.core.spark import Cluster, on_spark
from claimsift.features.table import columns_read
from claimsift.findings.user_rules import read_rules
from claimsift.jobs.folder import refuse_study, replacing
from claimsift.jobs.inputs import AnyPath, Paths, as_paths, check_openmp, needed, read_billing, read_labels
from claimsift.jobs.outputs import write_results
from claimsift.jobs.results import DETAILS, Results
from claimsift.leads.analysis import analyse
from claimsift.leads.model import storage
from claimsift.leads.training.ranker import train
lazy from claimsift import simulate
lazy from claimsift.simulate.health_plan.files import MAPPING_FILE

_DEMO_PROVIDERS = 4000


def run(
    paths: Paths = None,
    out: AnyPath | None = None,
    *,
    spark: Cluster = None,
    staging: AnyPath | None = None,
    **options: Unpack[Options],
) -> Results:
    """Rank the providers in some files, and write the leads, the report and the model into a folder.

    Parameters
    ----------
    paths
        Files or folders in any mix: claims or public Medicare files, and any labels or exclusion lists.
        Each can be an address in S3, as s3://bucket/name. None is needed if the mapping has a database.
    out
        The results folder. The cases that were confirmed or cleared in it count as labels.
    spark
        A Spark master's URL or a session. By default the work is done on this machine.
    staging
        A prefix in S3, as s3://bucket/prefix, for the tables that the workers read. They are deleted when the
        job ends. By default they go through Spark.
    **options
        Such as `top`, `seed` or `mapping`. `claimsift.core.settings.Settings` describes them all.

    Examples
    --------
    >>> import claimsift
    >>> files = claimsift.simulate.claims("data", providers=60, labels=False)
    >>> len(claimsift.run(files, out="results", top=5).leads)
    5
    """
    settings, out = Settings.of(**options), needed("out", out)
    paths, rules = as_paths(paths), read_rules(settings.rules)
    refuse_study(out)
    with replacing(out) as draft, on_spark(spark, staging):
        reviewed = cases.reviewed(out)
        check_openmp(paths, settings, reviewed)
        dataset = read_billing(paths, draft.cache, settings)
        analysis = analyse(
            dataset,
            read_labels(dataset, settings, reviewed=reviewed),
            Norms(),
            draft.path / DETAILS,
            settings.by,
            rules,
        )
        model = train(analysis.providers, analysis.labels, columns_read(dataset), settings.seed, settings.by)
        storage.save(replace(model, rules=rules.text), draft.path / "model")
        write_results(draft, "run", settings, analysis, model)
    return Results(out)


def demo(out: AnyPath, seed: int = 0, *, public: bool = False) -> Results:
    """Simulate a year of a health plan's claims in `out/simulated`, and run on them.

    Parameters
    ----------
    out
        The results folder. One that holds results from real data is refused.
    seed
        Equal seeds give equal files and results.
    public
        Simulate three years of the public Medicare files instead.

    Examples
    --------
    >>> import claimsift
    >>> claimsift.demo("demo").report.name  # doctest: +SKIP
    'report.html'
    """
    refuse_study(out := local_path(out, "--out"))
    if (out / "manifest.json").is_file() and not Results.open(out).manifest["simulated"]:
        raise InputError(f"{out} holds results from real data. Choose another folder for the demo.")
    with replacing(out) as draft:
        folder = draft.path / "simulated"
        if public:
            simulate.public(folder, providers=_DEMO_PROVIDERS, years=range(2021, 2024), seed=seed)
        else:
            simulate.plan(folder, seed=seed)
    folder = out / "simulated"
    return run(folder, out, seed=seed, mapping=None if public else folder / MAPPING_FILE)
