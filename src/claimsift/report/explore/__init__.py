"""Write a profile of the data as one self-contained HTML page.

`claims` and `public` each count their kind of input and draw its sections. They share `tallies` (counts that
add up across parts of the data), `panels` (tables and charts of tallies) and `maps` (PCA and t-SNE).
"""

from pathlib import Path

from claimsift.core import progress
from claimsift.core.errors import InputError
from claimsift.labels import Labels
from claimsift.report.explore.claims.counts import count_claims
from claimsift.report.explore.claims.page import draw_claims
from claimsift.report.explore.public.counts import count_public
from claimsift.report.explore.public.page import draw_public
from claimsift.report.page import write_page
from claimsift.sources import Dataset

__all__ = ["write_profile"]


def write_profile(dataset: Dataset, labels: Labels, path: Path, *, seed: int = 0) -> None:
    """Write the profile of claims or of public files. `seed` draws the sample of providers for the maps."""
    if dataset.is_claims:
        if dataset.scan("claims").head(1).collect().is_empty():
            raise InputError("No claim starts within the dates given. Widen --since and --until.")
        profile = count_claims(dataset, labels, seed)
        progress.report("Drawing the profile")
        tiles, sections = draw_claims(profile)
        notes = profile.notes
    elif dataset.periods:
        programs = count_public(dataset, labels, seed)
        progress.report("Drawing the profile")
        tiles, sections = draw_public(programs)
        notes = programs.notes
    else:
        raise InputError("These files hold no billing to profile. Add claims or a CMS provider file.")
    write_page(
        path,
        "profile.html",
        simulated=dataset.is_simulated,
        tiles=tiles,
        sections=[section for section in sections if section.panels or section.text],
        inputs=[*dataset.files, *dataset.passed_over],
        notes=[*dataset.notes, *notes],
    )
