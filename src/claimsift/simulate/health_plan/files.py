"""Write a simulated health plan's files, one region at a time."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
from numpy.random import Generator

from claimsift.core.addresses import local_path
from claimsift.simulate import exclusions, identities, layouts
from claimsift.simulate.health_plan import care, prescriptions, region
from claimsift.simulate.health_plan.catalog import MAPPING, YEAR
from claimsift.simulate.health_plan.export import Export
from claimsift.simulate.health_plan.oddities import ODDITIES
from claimsift.simulate.health_plan.planting import NoRoomError
from claimsift.simulate.health_plan.schemes import SCHEMES
from claimsift.simulate.output import blocks, check_request, output_folder
from claimsift.simulate.payer.codes import CODE_PAIRS

MAPPING_FILE = "mapping.toml"
_BLOCK = 800  # A plan that is split has regions of over 400 billers, in which every scheme fits.


def plan(out: Path | str, providers: int = 400, seed: int = 0) -> list[Path]:
    """Write a simulated year of a health plan, and the `mapping.toml` that reads it.

    Parameters
    ----------
    out : Path or str
        A folder that is new, empty, or holds an earlier simulation, which is replaced.
    providers : int, default 400
        How many billers to simulate, at about 500 lines each. Their clinicians and pharmacies are extra.
    seed : int, default 0
        The same arguments and seed give the same files.

    Returns
    -------
    list of Path
        The data files, sorted by name. The mapping lies beside them.

    Examples
    --------
    >>> from claimsift import simulate
    >>> [path.name for path in simulate.plan("plan", providers=20)]
    ['UPDATED.csv', 'code_pairs.csv', 'members.csv', 'pharmacy_fills.csv', 'professional_lines.csv']
    """
    out = local_path(out, "--out")
    check_request(providers, seed)
    parties, excluded = 0, []
    with output_folder(out) as output:
        for number, billers in enumerate(blocks(providers, _BLOCK, "Simulating a health plan")):
            place = _simulate(np.random.default_rng([seed, 5, number]), len(billers))
            export = Export(place, number, parties)
            parties += place.parties
            lines, fills = export.lines(), export.fills()
            output.append("professional_lines.csv", lines.select(**layouts.PLAN_LINES), float_precision=2)
            output.append("pharmacy_fills.csv", fills.select(**layouts.PLAN_FILLS), float_precision=2)
            output.append("members.csv", export.members().select(**layouts.PLAN_MEMBERS))
            output.truth.append(export.truth())
            excluded.append(export.excluded())
        random, listed = np.random.default_rng([seed, 6]), pl.concat(excluded)
        listed = listed.hstack(identities.addresses(random, len(listed)))
        rule = identities.pick(random, exclusions.CONVICTIONS, len(listed))
        exclusions.write(output, listed.with_columns(rule=rule), YEAR, random)
        output.append("code_pairs.csv", CODE_PAIRS.select(**layouts.CODE_PAIRS))
        output.write_text(MAPPING_FILE, MAPPING)
    return [out / name for name in sorted(output.names) if name != MAPPING_FILE]


def _simulate(random: Generator, billers: int) -> region.Region:
    place = region.draw(random, billers)
    place.lines = care.draw(place)
    place.courses = prescriptions.draw(place)
    for plant in (*ODDITIES, *SCHEMES):
        with suppress(NoRoomError):
            plant(place)
    place.lines = care.mark_global_periods(place.lines)
    return place
