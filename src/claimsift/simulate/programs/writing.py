"""Write the public files, one block of providers at a time."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from claimsift.core.errors import InputError
from claimsift.core.programs import PROGRAMS
from claimsift.simulate import exclusions, layouts
from claimsift.simulate.output import Output, blocks, check_request, writing
from claimsift.simulate.programs import billing, population, publishing, schemes

_BLOCK = 20_000


def public(
    out: Path | str,
    *,
    providers: int,
    years: Iterable[int] = range(2019, 2024),
    programs: Iterable[str] = tuple(PROGRAMS),
    seed: int = 0,
) -> list[Path]:
    """Write a line file and a summary for each program and year, and an exclusion list. Returns the files."""
    out, years, programs = Path(out), sorted(set(years)), sorted(set(programs))
    check_request(providers, seed)
    if not years or years[0] < 2010 or years[-1] > 2060:
        raise InputError("Give one or more years from 2010 to 2060, such as 2019-2023.")
    if not programs or not set(programs) <= set(PROGRAMS):
        raise InputError(f"Cannot simulate the programs {programs}. Choose from {', '.join(PROGRAMS)}.")

    excluded = []
    with writing(out) as output:
        for numbers in blocks(providers, _BLOCK, "Simulating providers"):
            random = np.random.default_rng([seed, 1, numbers.start])
            block = population.draw(random, numbers, years, programs, population.planted_share(providers))
            for program in programs:
                _write_program(output, random, block, program, years)
            excluded.append(block.filter(pl.col("exclusion_date").is_not_null()))
            output.truth.append(
                block.filter("is_planted").select(
                    "provider_id",
                    pl.col("habit").alias("scheme"),
                    "strength",
                    "since",
                    "exclusion_date",
                    is_labelled=pl.col("exclusion_date").is_not_null() & pl.col("listed_npi").is_not_null(),
                )
            )
        exclusions.write(output, pl.concat(excluded), years[-1], np.random.default_rng([seed, 2]))
    return [out / name for name in sorted(output.names)]


def _write_program(
    output: Output, random: np.random.Generator, block: pl.DataFrame, program: str, years: Sequence[int]
) -> None:
    plan = schemes.plan(random, program, block)
    (line_file, line_layout), (total_file, total_layout) = layouts.PUBLIC[program]
    for year in years:
        billed = billing.bill(random, program, block, plan, year, year - years[0])
        stamps = {"year": year % 100, "release": (year + 2) % 100}
        lines, totals = line_file.format(**stamps), total_file.format(**stamps)
        output.append(lines, publishing.lines(billed, block).select(**line_layout))
        output.append(totals, publishing.totals(random, billed, block, year).select(**total_layout))
