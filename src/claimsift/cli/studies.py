"""The `study` command."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from claimsift.cli import printing
from claimsift.cli.options import BAD_ROWS, LABELLING, READING, SEED, SPARK, WINDOW, Paths, with_options
from claimsift.core.errors import InputError
lazy from claimsift import study as studies
lazy from claimsift.study import StudyResults
lazy from claimsift.study.report.overview import differences
lazy from claimsift.study.report.terminal import best_cells
lazy from claimsift.study.report.view import View

_CELLS_SHOWN = 10
_OWN_LABELS = {
    "labels": (
        Annotated[str | None, Option(metavar="default|neural|rarity", help="By default the study's own.")],
        None,
    )
}


@with_options(SEED, LABELLING | _OWN_LABELS, WINDOW, READING, BAD_ROWS, SPARK)
def study(
    name: Annotated[str, Argument(metavar="STUDY", help="neural, rarity, claims, or a TOML file.")],
    paths: Paths = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The folder to write into, or to resume from.")
    ] = None,
    quick: Annotated[bool, Option("--quick", help="Every cell, with few repeats and epochs.")] = False,
    only_list: Annotated[bool, Option("--list", help="Print one line a cell, and stop.")] = False,
    target: Annotated[str | None, Option(metavar="COLUMN", help="The label, in a table of your own.")] = None,
    group: Annotated[str | None, Option(metavar="COLUMN", help="The provider, in such a table.")] = None,
    ignore: Annotated[list[str] | None, Option(metavar="COLUMN", help="Do not learn from it.")] = None,
    save: Annotated[
        str | None, Option(metavar="CELL", help="Keep this cell's model, not the best's.")
    ] = None,
    changes: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Set a key in every cell: repeats=2.")
    ] = None,
    **options: Any,
) -> None:
    """Run a grid of experiments: a published study, or your own."""
    wanted: dict[str, Any] = {"quick": quick, "changes": dict(map(_parse_change, changes or ()))}
    if only_list:
        cells = studies.read_study(name, **wanted).cells
        width = max(len(cell.name) for cell in cells)
        for cell in cells:
            printing.say(f"{cell.name:{width}}  {cell.describe()}".replace("\n", " "))
        return
    if not (out and (paths or options["mapping"])):
        raise InputError("Give the files to study and --out DIR, or --list to see the cells.")
    given = {key: value for key, value in options.items() if value is not None}
    given |= {"target": target, "group": group, "ignore": ignore or (), "save": save}
    try:
        with printing.progress():
            results = studies.run(name, paths, out, **wanted, **given)
    except KeyboardInterrupt:
        printing.say("Stopped. Finished fits are kept, and the same command goes on from them.")
        raise
    _show(results)


def _parse_change(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--set is {text!r}. Write it as KEY=VALUE, such as repeats=2.")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:  # the shell has taken the quotes off a word
        return key.strip(), value.strip()


def _show(results: StudyResults) -> None:
    index = results.index
    if index["simulated"]:
        printing.say("This data is simulated: the figures show only that the study runs.", "bold yellow")
    printing.show_input(index)
    printing.say(index["study"]["title"] + " (a quick run)" * index["study"]["is_quick"], "bold")
    printing.show_table(*best_cells(results, _CELLS_SHOWN))
    if unlike := differences(View.of(results), index["simulated"]):
        printing.say(
            f"This is not the paper's data, so its figures are no yardstick. {' '.join(unlike)}", "yellow"
        )
    for reason in index["left_out"]:
        printing.say(f"Left out: {reason}", "yellow")
    printing.say(f"Fits:   {results.folder / 'results.parquet'}\nReport: {results.report}")
    printing.say(f"Model:  {results.model} ({index['saved']['cell']})")
