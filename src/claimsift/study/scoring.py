"""Score new files with a saved model of either kind: the default ranker, or a study's cell."""

from pathlib import Path
from typing import Unpack

from claimsift.core.settings import Options, Settings
from claimsift.jobs import run
from claimsift.jobs.folder import refuse_study, replacing
from claimsift.jobs.inputs import AnyPath, Paths, as_paths
from claimsift.jobs.results import Results
from claimsift.study.model import CellModel, is_from_a_study


def score(paths: Paths, model: AnyPath, out: AnyPath, **options: Unpack[Options]) -> Results:
    """Rank the providers in these files with a model that `run` or `study` saved, refitting nothing."""
    refuse_study(Path(out))
    if not is_from_a_study(Path(model)):
        return run.score(paths, model, out, **options)

    from claimsift.study.applying import score_billing, score_table

    settings, saved = Settings.of(**options), CellModel.load(Path(model))
    with replacing(Path(out)) as draft:
        saved.copy_to(draft.path / "model")
        (score_table if saved.card.roles else score_billing)(saved, as_paths(paths), draft, settings)
    return Results(Path(out))
