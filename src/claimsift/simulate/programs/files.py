"""Write the simulated public files, one block of providers at a time."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from claimsift.core.addresses import local_path
from claimsift.core.errors import InputError
from claimsift.simulate import exclusions
from claimsift.simulate.output import Output, blocks, check_request, output_folder
from claimsift.simulate.programs import billing, population, schemes, tables
from claimsift.simulate.programs.entries import PROGRAMS, Program

_BLOCK = 20_000


def public(
    out: Path | str,
    *,
    providers: int,
    years: Iterable[int] = range(2019, 2024),
    programs: Iterable[str] = tuple(PROGRAMS),
    seed: int = 0,
) -> list[Path]:
    """Write simulated public files: a line file and a summary per program and year, and exclusion lists.

    Parameters
    ----------
    out : Path or str
        A folder that is new, empty, or holds an earlier simulation, which is replaced.
    providers : int
        How many providers to simulate, over all the years.
    years : iterable of int, default 2019 to 2023
        The data years, from 2010 to 2060.
    programs : iterable of str, default all
        Any of "part_b", "part_d" and "dmepos".
    seed : int, default 0
        The same arguments and seed give the same files.

    Returns
    -------
    list of Path
        The data files, sorted by name.

    Examples
    --------
    >>> from claimsift import simulate
    >>> paths = simulate.public("part-b", providers=50, years=[2023], programs=["part_b"])
    >>> [path.name for path in paths]
    ['MUP_PHY_R25_P05_V10_D23_Prov.csv', 'MUP_PHY_R25_P05_V10_D23_Prov_Svc.csv', 'UPDATED.csv']
    """
    out, years, programs = local_path(out, "--out"), sorted(set(years)), sorted(set(programs))
    check_request(providers, seed)
    if not years or years[0] < 2010 or years[-1] > 2060:
        raise InputError("Give one or more years from 2010 to 2060, such as 2019-2023.")
    if not programs or not set(programs) <= set(PROGRAMS):
        raise InputError(f"Cannot simulate the programs {programs}. Choose from {', '.join(PROGRAMS)}.")

    chosen, excluded = [PROGRAMS[name] for name in programs], []
    with output_folder(out) as output:
        for numbers in blocks(providers, _BLOCK, "Simulating providers"):
            random = np.random.default_rng([seed, 1, numbers.start])
            block = population.draw(random, numbers, years, chosen, population.planted_share(providers))
            for program in chosen:
                _write_program(output, random, block, program, years)
            excluded.append(block.filter(pl.col("exclusion_date").is_not_null()))
            output.truth.append(
                block.filter("is_planted").select(
                    "provider_id",
                    "scheme",
                    "strength",
                    "since",
                    "exclusion_date",
                    is_labelled=pl.col("exclusion_date").is_not_null() & pl.col("listed_npi").is_not_null(),
                )
            )
        exclusions.write(output, pl.concat(excluded), years[-1], np.random.default_rng([seed, 2]))
    return [out / name for name in sorted(output.names)]


def _write_program(
    output: Output, random: np.random.Generator, block: pl.DataFrame, program: Program, years: Sequence[int]
) -> None:
    plan = schemes.plan(random, program, block)
    for year in years:
        billed = billing.bill(random, program, block, plan, year, year - years[0])
        stamps = {"year": year % 100, "release": (year + 2) % 100}
        lines, totals = tables.lines(billed, block), tables.totals(random, billed, block, year)
        output.append(program.line_file.format(**stamps), lines.select(**program.line_layout))
        output.append(program.summary_file.format(**stamps), totals.select(**program.summary_layout))
