"""What the commands print. Text from users' files is never read as markup or as terminal codes."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import Any

lazy from rich import box
lazy from rich import progress as bars
lazy from rich.console import Console
lazy from rich.table import Table

from claimsift.core.addresses import as_text
from claimsift.core.progress import listening
lazy from claimsift.jobs.results import Results
lazy from claimsift.jobs.runs import describe_run
lazy from claimsift.report.backtest import headline
lazy from claimsift.report.formats import count, decimal, exact_money, file_size, money, plural, short_money
lazy from claimsift.report.verdict import verdict_on
lazy from claimsift.sources import SourceFile, reconcile

_LEADS_SHOWN = 10
_FILES_SHOWN = 25
_SECONDS_BETWEEN_LINES = 10
_WIDTH_OF_A_LOG = 140
SIMULATED = "This data is simulated: every provider and claim is made up."
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


@cache
def _console(*, errors: bool = False) -> Console:
    console = Console(stderr=errors, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = _WIDTH_OF_A_LOG
    return console


def _plain(text: object, *, errors: bool = False) -> str:
    encoding = _console(errors=errors).encoding
    return _CONTROL.sub(" ", str(text)).encode(encoding, "replace").decode(encoding)


def say(text: str, style: str | None = None) -> None:
    """Print a line."""
    _console().print(_plain(text), style=style, soft_wrap=True)


def show_error(error: object) -> None:
    """Print a fault."""
    _console(errors=True).print(_plain(f"Error: {error}", errors=True), style="red", soft_wrap=True)


@contextmanager
def progress() -> Iterator[None]:
    """A bar in a terminal; in a log, a line now and then."""
    console = _console(errors=True)
    columns = bars.SpinnerColumn(), bars.TextColumn("{task.description}", markup=False), bars.BarColumn()
    with bars.Progress(
        *columns, bars.TimeRemainingColumn(), console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        shown, task, printed = "Starting", bar.add_task("Starting", total=None), time.monotonic()

        def listen(stage: str, done: float, total: float | None) -> None:
            nonlocal shown, task, printed
            if stage != shown:
                bar.remove_task(task)
                shown, task = stage, bar.add_task(_plain(stage, errors=True), total=total)
            bar.update(task, completed=done, total=total)
            if not console.is_terminal and time.monotonic() - printed > _SECONDS_BETWEEN_LINES:
                printed = time.monotonic()
                console.print(_plain(f"{stage}: {done / total:.0%}" if total else stage, errors=True))

        with listening(listen):
            yield


def show_table(headings: Sequence[str], rows: Iterable[Sequence[object]], *, lined: bool = False) -> None:
    """Print a table. A heading that starts with ">" marks a column of numbers."""
    table = Table(box=box.SIMPLE_HEAD, leading=lined, pad_edge=False)
    for heading in headings:
        numeric = heading.startswith(">")
        table.add_column(
            heading.lstrip(">"), justify="right" if numeric else "left", overflow="fold", no_wrap=numeric
        )
    for row in rows:
        table.add_row(*("" if cell is None else _plain(cell) for cell in row))
    _console().print(table)


def show_results(results: Results) -> None:
    """The top leads, how good the ranking is, and where the rest lies."""
    if results.manifest["simulated"]:
        say(SIMULATED, "bold yellow")
    show_input(results.manifest)
    leads, metrics = results.leads, results.metrics
    shown = leads.head(_LEADS_SHOWN).to_dicts()
    say(f"Top {len(shown)} of {len(leads):,} leads, from {metrics['providers']:,} providers", "bold")
    show_table(
        [">#", "Provider", ">Score", ">Exposure", "Why it stands out"],
        (
            (lead["rank"], _who(lead), decimal(lead["score"]), short_money(lead["exposure"]), _why(lead))
            for lead in shown
        ),
        lined=True,
    )
    verdict = verdict_on(metrics)
    for line in (metrics["summary"], f"{verdict.headline}. {verdict.text}", *metrics["notes"]):
        _console().print(_plain(line))
    if len(new := results.new_lines()):
        lines, dollars = plural(int(new["lines"].sum()), "line"), short_money(new["amount"].sum())
        say(f"New since the run before: {lines} in question ({dollars}), of {plural(len(new), 'provider')}.")
    say("A lead is a reason to look, not an accusation.\n")
    say(f"Leads:  {results.folder / 'leads.csv'}\nReport: {results.report}")
    say(f"To work through them in a browser: {command_on('serve', results.folder)}")


def command_on(words: str, folder: Path) -> str:
    """A command on a folder, ready to paste into a shell."""
    return f"{_own_command()} {words} {_quoted(folder)}"


def show_runs(runs: Sequence[Results]) -> None:
    """A folder's runs, and where the report of each lies."""
    rows = (
        (
            run.number,
            f"{run.created.astimezone():%Y-%m-%d %H:%M}",
            money(run.paid),
            count(run.leads),
            count(run.new_lines),
            file_size(run.size),
            run.report,
        )
        for run in map(describe_run, runs)
    )
    show_table([">Run", "Made", ">Paid", ">Leads", ">New lines", ">Size", "Report"], rows)


def _own_command() -> str:
    """The command as the user can type it again, also from a virtual environment that is not active."""
    if shutil.which("claimsift"):
        return "claimsift"
    return f"{_quoted(sys.executable)} -m claimsift"


def _quoted(path: str | Path) -> str:
    return subprocess.list2cmdline([path]) if os.name == "nt" else shlex.quote(str(path))


def show_backtest(figures: dict[str, Any], folder: Path) -> None:
    """What the top 1% of each past list caught."""
    if figures["simulated"]:
        say(SIMULATED, "bold yellow")
    show_input(figures)
    say("Later cases in the top 1% of each list", "bold")
    rankings = figures["rankings"]

    def row(moment: dict[str, Any]) -> list[object]:
        made = moment["scored_on"] + ("" if moment["horizon_has_run_out"] else " (unfinished)")
        results = (moment["results"].get(name) for name in rankings)
        caught = (result and result["top_1_percent"]["caught"] for result in results)
        return [made, f"{moment['providers']:,}", f"{moment['cases']:,}", *caught]

    headings = [
        "Made on",
        ">Providers",
        ">Later cases",
        *(f">{title.split(' (')[0]}" for title in rankings.values()),
    ]
    show_table(headings, map(row, figures["moments"]))
    _console().print(_plain(headline(figures)))
    say(f"\nReport: {folder / 'backtest.html'}")


def _who(lead: dict[str, Any]) -> str:
    place = ", ".join(filter(None, [lead["specialty"], lead["state"]]))
    return "\n".join(filter(None, [lead["provider_id"], lead["name"], place]))


def _why(lead: dict[str, Any]) -> str:
    return "\n".join(f"- {line}" for line in [*lead["reasons"], lead["note"]] if line)


def show_files(files: list[SourceFile], *, as_json: bool, is_drafting: bool) -> None:
    """What `inspect` found. A user who asked for a draft is not told to draft one for each unknown file."""
    if as_json:
        print(
            json.dumps([asdict(file) | {"path": as_text(file.path)} for file in files], indent=1, default=str)
        )
        return

    show_reconciliation(
        replace(file, problems=()) if is_drafting and file.needs_mapping and not file.layout else file
        for file in files
    )


def show_input(manifest: dict[str, Any]) -> None:
    """The reconciliation of a finished job."""
    show_reconciliation([*manifest["inputs"], *manifest["passed_over"]], _FILES_SHOWN)
    say("")


def show_reconciliation(records: Iterable[SourceFile | dict[str, Any]], most: int | None = None) -> None:
    """Each file, read or passed over, and where the dollars went. No list is longer than `most`."""

    def shortened[Item](lines: Sequence[Item]) -> Iterator[Item]:
        yield from lines[:most]
        if most and len(lines) > most:
            left.append(len(lines) - most)

    def blank_or(write: Callable[[float], str], number: float | None) -> str | None:
        return None if number is None else write(number)

    account, left = reconcile(records), list[int]()
    show_table(
        ["File", "Kind", ">Year", ">Rows", ">Bad rows", ">Providers", ">Paid"],
        (
            (
                *(file.name, file.layout or file.kind, file.year, count(file.rows), count(file.bad_rows)),
                *(blank_or(count, file.providers), blank_or(exact_money, file.paid)),
            )
            for file in shortened(account.files)
        ),
    )
    for file in shortened(account.passed_over):
        say(f"Passed over {file.name}: {file.passed_over}.")
    for dollars in account.balances:
        if not dollars.less:
            say(f"{dollars.title}: {exact_money(dollars.read)} read, and all of it analysed.")
            continue
        steps = (
            (step.title, blank_or(count, step.rows), "+" * (step.paid < 0) + exact_money(-step.paid))
            for step in dollars.less
        )
        read = ("Read", count(dollars.rows), exact_money(dollars.read))
        show_table(
            [dollars.title, ">Rows", ">Paid"],
            [read, *steps, ("Analysed", None, exact_money(dollars.analysed))],
        )
    for note in shortened(account.notes):
        say(note)
    problems = [
        problem if file.path.name in problem else f"{file.name}: {problem}"
        for file in account.files
        for problem in file.problems
    ]
    for problem in shortened(problems):
        say(problem, "yellow")
    if left:
        say(f"The report has {sum(left):,} more files and notes.")


def show_draft(draft: str, saved: Path | None) -> None:
    """A drafted mapping, and what to do with it."""
    say(f"\n{draft}")
    step = f"Check {saved}" if saved else "Save this draft with --draft FILE.toml, check it"
    say(f"# {step}, and give it to `claimsift run` as --mapping.", "bold")


def show_written(paths: Iterable[Path]) -> None:
    """The files that a command wrote."""
    for path in paths:
        say(f"Wrote {path}")
