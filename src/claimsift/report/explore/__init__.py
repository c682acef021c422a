"""A profile of the data on one self-contained page.

`claims` and `public` count, part by part. `maps` places a sample of providers. The `*_page` modules draw.
"""

from pathlib import Path

from claimsift.core import progress
from claimsift.core.errors import InputError
from claimsift.labels import Labels
from claimsift.report.explore import claims, claims_page, public, public_page
from claimsift.report.page import write_page
from claimsift.sources import Dataset

__all__ = ["write_profile"]


def write_profile(dataset: Dataset, labels: Labels, path: Path, *, seed: int = 0) -> None:
    """Write the profile of claims or of public files. `seed` draws the sample of providers for the maps."""
    if dataset.is_claims:
        if dataset.scan("claims").head(1).collect().is_empty():
            raise InputError("No claim starts within the dates given. Widen --since and --until.")
        profile = claims.profile(dataset, labels, seed)
        progress.report("Drawing the profile")
        tiles, sections = claims_page.draw(profile)
        notes = profile.notes
    elif dataset.periods:
        programs = public.profile(dataset, labels, seed)
        progress.report("Drawing the profile")
        tiles, sections = public_page.draw(programs)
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
