"""The commands that write a case up, record what came of it, and add the cases up."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import claimsift
from claimsift.cli import printing
from claimsift.cli.options import OutFolder
from claimsift.core.errors import InputError
lazy from claimsift.report.blocks import Table
lazy from claimsift.report.caseload import panels, tiles
lazy from claimsift.report.formats import exact_money

_Results = Annotated[Path, Argument(metavar="RESULTS", help="The results folder that holds the cases.")]


def refer(
    results: _Results,
    provider: Annotated[str, Option(metavar="ID", help="Whose case to write up.")],
    out: OutFolder,
    to: Annotated[str | None, Option(metavar="NAME", help="Whom it is addressed to.")] = None,
    sender: Annotated[str | None, Option("--from", metavar="NAME", help="Who sends it.")] = None,
    summary: Annotated[str | None, Option(metavar="TEXT", help="Your own account of the case.")] = None,
    authority: Annotated[
        str | None, Option(metavar="TEXT", help="The contract, policy or regulation that applies.")
    ] = None,
    finding: Annotated[
        list[str] | None, Option(metavar="KIND", help="Only this finding. It may be repeated.")
    ] = None,
    ruled_out: Annotated[
        list[str] | None,
        Option(metavar="KIND=TEXT", help="Which innocent explanations of a finding you ruled out, and how."),
    ] = None,
    patient_ids: Annotated[
        bool | None,
        Option(help="Give the patients' ids and the audit reviewers' reasons, which may name them."),
    ] = None,
    latest: Annotated[bool, Option("--latest", help="Rest it on the latest run's evidence.")] = False,
) -> None:
    """Write a case's referral for Word and for print, with its enclosures."""
    said: dict[str, str] = {}
    for each in ruled_out or ():
        kind, equals, text = map(str.strip, each.partition("="))
        if not equals:
            raise InputError(f"--ruled-out is {each!r}. Write it as KIND=what you ruled out and how.")
        said[kind] = f"{said.get(kind, '')}\n{text}"
    referral = claimsift.refer(
        results,
        provider,
        out,
        to=to,
        sender=sender,
        summary=summary,
        authority=authority,
        findings=finding or None,
        ruled_out=said,
        patient_ids=patient_ids,
        latest=latest,
    )
    file = referral.file
    kinds = dict.fromkeys(each.kind for each in file.findings)
    if unanswered := ", ".join(kind for kind in kinds if kind not in file.statement.ruled_out):
        printing.say(
            f"The innocent explanations of {unanswered} are left open. "
            "Say what you checked with --ruled-out KIND=TEXT.",
            "yellow",
        )
    if file.statement.patient_ids:
        printing.say("It gives the patients' ids, and any audit reviewers' reasons.", "yellow")
    printing.say(
        f"Wrote {out / 'referral.docx'}, the same as a page, and any enclosures. Read it before you send it."
    )
    if not file.case.referred_to:
        command = printing.command_on("record", results)
        printing.say(f"Once it is sent: {command} --provider {provider} --referred-to NAME")


def record(
    results: _Results,
    provider: Annotated[str, Option(metavar="ID", help="Whose case it is.")],
    identified: Annotated[
        str | None, Option(metavar="DOLLARS", help="All that was found to be overpaid, such as 1234.50.")
    ] = None,
    recovered: Annotated[str | None, Option(metavar="DOLLARS", help="All that was paid back so far.")] = None,
    referred_to: Annotated[
        str | None,
        Option(metavar="NAME", help="Where it was sent. A new or reviewing case becomes referred."),
    ] = None,
) -> None:
    """Record a case's dollars, and where it was referred."""
    case = claimsift.record(
        results, provider, identified=identified, recovered=recovered, referred_to=referred_to
    )
    printing.say(f"The case of {case.name or provider} is {case.status}.", "bold")
    for title, dollars in (("Identified", case.identified), ("Recovered", case.recovered)):
        printing.say(f"{title}: {'not recorded' if dollars is None else exact_money(float(dollars))}")
    printing.say(f"Referred to: {case.referred_to or 'not recorded'}")


def caseload(
    results: _Results,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Also write the page and its CSV files here.")
    ] = None,
) -> None:
    """Report the cases opened and closed, their age, their dollars and their findings."""
    load = claimsift.caseload(results, out)
    if load.simulated:
        printing.say(printing.SIMULATED, "bold yellow")
    for tile in tiles(load):
        printing.say(f"{tile.title}: {tile.value}" + f" ({tile.note})" * bool(tile.note))
    for panel in panels(load).values():
        if isinstance(table := panel.body, Table) and table.rows and len(load.cases):
            rows = ([getattr(cell, "text", cell) for cell in row] for row in table.rows)
            printing.show_table([table.head[0], *(f">{each}" for each in table.head[1:])], rows)
    if out:
        printing.say(f"Report: {out / 'caseload.html'}")
