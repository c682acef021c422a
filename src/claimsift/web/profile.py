"""The data profile of a run, drawn from the rows that it kept."""

from typing import TYPE_CHECKING

from claimsift.core.privacy import scratch_folder
from claimsift.core.settings import Settings
from claimsift.jobs.inputs import read_labels
from claimsift.report.explore import write_profile

if TYPE_CHECKING:
    from claimsift.web.state.run import Run


def draw_profile(run: "Run") -> bytes:
    """The page. The input files are not needed."""
    settings = Settings.of(**run.manifest["settings"])
    with scratch_folder() as scratch:
        path = scratch / "profile.html"
        write_profile(run.dataset, read_labels(run.dataset, settings), path, seed=settings.seed)
        return path.read_bytes()
