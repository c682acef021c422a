"""The arguments and options that several commands share, each declared once."""

import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from claimsift.core.errors import InputError
from claimsift.core.programs import MEDICARE

Paths = Annotated[
    list[Path] | None,
    Argument(
        metavar="PATH",
        help="Files or folders, in any mix. None is needed if the mapping has a database.",
        show_default=False,
    ),
]
OutFolder = Annotated[Path, Option("--out", metavar="DIR", help="The folder to write into.")]
OutFile = Annotated[Path, Option("--out", metavar="FILE", help="The file to write.")]
Cache = Annotated[Path | None, Option(metavar="DIR", help="Keep the converted input here for the next call.")]
Seed = Annotated[int, Option(help="Equal input and seed give equal results.")]
Years = Annotated[str, Option(metavar="2019-2023", help="Years, as ranges or with commas.")]
Programs = Annotated[str, Option(metavar="NAMES", help="Which public programs, with commas.")]
ALL_PROGRAMS = ",".join(MEDICARE).replace("_", "-")

type Shared = dict[str, tuple[Any, Any]]

READING: Shared = {
    "year": (Annotated[int | None, Option(help="The year of public files, whatever their names say.")], None),
    "mapping": (
        Annotated[
            Path | None,
            Option(metavar="FILE.toml", help="Names the columns of your claims, and any database."),
        ],
        None,
    ),
    "cases": (
        Annotated[
            list[Path] | None, Option(metavar="FILE", help="A list of providers who are confirmed cases.")
        ],
        None,
    ),
    "day_first": (
        Annotated[
            bool | None, Option("--day-first/--month-first", help="How to read a date such as 01/02/2024.")
        ],
        None,
    ),
}
BAD_ROWS: Shared = {
    "skip_bad_rows": (
        Annotated[bool, Option("--skip-bad-rows", help="List unreadable rows and go on.")],
        False,
    ),
}
WINDOW: Shared = {
    "since": (Annotated[str | None, Option(metavar="YYYY-MM-DD", help="Use claims from this day.")], None),
    "until": (Annotated[str | None, Option(metavar="YYYY-MM-DD", help="Use claims up to this day.")], None),
}
RANKED: Shared = {
    "by": (
        Annotated[str | None, Option(metavar="biller|rendering|tax-id", help="Who is ranked in claims.")],
        None,
    ),
}
LABELLING: Shared = {
    "labels": (
        Annotated[str, Option(metavar="default|neural|rarity", help="Which exclusions count.")],
        "default",
    ),
    "revocations": (Annotated[bool, Option("--revocations", help="Count CMS revocations for cause.")], False),
    "drug_felonies": (Annotated[bool, Option("--drug-felonies", help="Count 1128(a)(4) exclusions.")], False),
}
TOP: Shared = {
    "top": (
        Annotated[
            int | None, Option(help="How many providers you can review. By default 1%, from 50 to 1,000.")
        ],
        None,
    ),
}
OWN_RULES: Shared = {
    "rules": (
        Annotated[
            Path | None, Option(metavar="FILE.toml", help="Your own rules, and changes to the built-in ones.")
        ],
        None,
    ),
}
SPARK: Shared = {
    "spark": (Annotated[str | None, Option(metavar="MASTER_URL", help="Work on a Spark cluster.")], None),
    "staging": (
        Annotated[
            str | None,
            Option(metavar="s3://BUCKET/PREFIX", help="Keep the cluster's tables here while it works."),
        ],
        None,
    ),
}
SEED: Shared = {"seed": (Seed, 0)}


def with_options(*groups: Shared) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Show Typer these options in place of a command's `**options`."""

    def declare(command: Callable[..., None]) -> Callable[..., None]:
        signature = inspect.signature(command)
        own = [each for each in signature.parameters.values() if each.kind is not each.VAR_KEYWORD]
        shared = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default)
            for group in groups
            for name, (annotation, default) in group.items()
        ]
        command.__signature__ = signature.replace(parameters=own + shared)  # type: ignore[attr-defined]
        return command

    return declare


def parse_years(text: str) -> list[int]:
    """The years of "2019-2021,2023"."""
    years: set[int] = set()
    for span in text.split(","):
        ends = re.fullmatch(r"(\d{4})(?:-(\d{4}))?", span.strip())
        if not ends or ends[1] > (ends[2] or ends[1]):
            raise InputError(f"--years is {text!r}. Write it as 2021, 2019-2023 or 2019,2021.")
        years.update(range(int(ends[1]), int(ends[2] or ends[1]) + 1))
    return sorted(years)


def parse_programs(text: str) -> list[str]:
    """The programs of "part-b,dmepos", as the Python API names them."""
    return [name.strip().lower().replace("-", "_") for name in text.split(",")]
