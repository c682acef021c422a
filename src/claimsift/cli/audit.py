"""The `audit` commands."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import claimsift
from claimsift.cli import printing
from claimsift.cli.options import WINDOW, with_options
from claimsift.core.addresses import local_path
lazy from claimsift.audit import Plan
lazy from claimsift.audit.request import parse_share
lazy from claimsift.report.formats import count, exact_money, percent, plural


@with_options(WINDOW)
def draw(
    results: Annotated[Path, Argument(metavar="RESULTS", help="The results of `run` or `score` on claims.")],
    provider: Annotated[str, Option(metavar="ID", help="Whose claims to sample.")],
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="A new folder. By default the audit goes into the provider's case."),
    ] = None,
    finding: Annotated[
        str | None, Option(metavar="KIND", help="Only the lines that this finding puts in question.")
    ] = None,
    code: Annotated[
        list[str] | None, Option(metavar="C", help="Only the lines with this code. It may be repeated.")
    ] = None,
    size: Annotated[int | None, Option(metavar="N", help="How many claims to review.")] = None,
    precision: Annotated[
        str | None,
        Option(metavar="P", help="How far below the estimate its limit should lie. By default 10%."),
    ] = None,
    strata: Annotated[
        int | None, Option(metavar="K", help="Dollar strata. By default 1 with --size, else as many as help.")
    ] = None,
    spares: Annotated[int, Option(metavar="N", help="Further claims to draw in each stratum.")] = 0,
    seed: Annotated[
        float | None, Option(metavar="S", help="As in RAT-STATS. By default a random one.")
    ] = None,
    **options: Any,
) -> None:
    """Freeze the frame of a provider's paid claims, and draw a random sample."""
    options |= {
        "finding": finding,
        "codes": code,
        "size": size,
        "strata": strata,
        "spares": spares,
        "seed": seed,
    }
    options["precision"] = None if precision is None else parse_share(precision)
    if out:
        audit = claimsift.audit.draw(results, provider, out, **options)
    else:
        audit = claimsift.audit.CaseAudits.open(results).draw(provider, **options)
    _show_plan(audit.plan)
    where = (
        "Note the plan's fingerprint in the case before the review" if out else "The case has its fingerprint"
    )
    printing.say(f"{where}: {audit.plan.fingerprint}")
    out = out or audit.folder
    printing.say(f"Request the records in {audit.records}, and fill in correct_paid in {out / 'sample.csv'}")
    printing.say(f"Next: {printing.command_on('audit appraise', out)}")


def appraise(folder: Annotated[Path, Argument(metavar="FOLDER", help="A sample that was reviewed.")]) -> None:
    """Project the overpayment from a reviewed sample."""
    appraisal = claimsift.audit.appraise(folder)
    _show_frame(appraisal.plan)
    figures = {
        "Overpaid in the sample": appraisal.found,
        "Estimate": appraisal.estimate,
        "Standard error": appraisal.standard_error,
        "Lower limit, one-sided 90%, as in RAT-STATS": appraisal.lower_limit,
        "Amount to demand": appraisal.demand,
    }
    printing.show_table(
        ["Overpayment", ">Dollars"], [(name, exact_money(each)) for name, each in figures.items()]
    )
    printing.say(
        f"Overpaid: {appraisal.errors:,} of {plural(appraisal.size, 'reviewed claim')}. "
        f"The frame's error rate is {percent(appraisal.error_rate)} "
        f"({percent(appraisal.error_rate_lower)} to {percent(appraisal.error_rate_upper)} at 90%)."
    )
    if appraisal.underpaid:
        printing.say(
            f"Underpaid, which lowers the estimate: {plural(appraisal.underpaid, 'claim')}.", "yellow"
        )
    if any(claim.correct_paid is not None and not claim.counted for claim in appraisal.claims):
        printing.say("The spares are not counted, since only some of them were reviewed.", "yellow")
    printing.say(f"Record: {folder / 'appraisal.html'}")


def join(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="A sample that was drawn with --out.")],
    results: Annotated[Path, Argument(metavar="RESULTS", help="The results folder that holds the cases.")],
) -> None:
    """Copy an audit into its provider's case, with its reviews."""
    folder = local_path(folder, "The audit's folder")
    audit = claimsift.audit.CaseAudits.open(results).join(folder)
    progress = audit.progress()
    printing.say(
        f"Audit {audit.plan.id} is in the case of {audit.plan.scope.provider}, with {progress.reviewed:,} of "
        f"{progress.size:,} claims reviewed."
    )
    printing.say(
        f"Go on in the workbench, or in {audit.folder}. To bring in later work from {folder}, join it again."
    )


def _show_frame(plan: Plan) -> None:
    scope, design = plan.scope, plan.design
    if plan.simulated:
        printing.say(printing.SIMULATED, "bold yellow")
    claims = f"{plural(design.claims, 'claim')} from {scope.first_day} to {scope.last_day}"
    printing.say(f"Frame of {scope.provider}: {claims}, {exact_money(design.paid)} paid", "bold")


def _show_plan(plan: Plan) -> None:
    _show_frame(plan)
    design = plan.design
    if partial := plan.scope.partial_claims:
        printing.say(f"In {plural(partial, 'claim')}, only the lines in scope count.")
    printing.show_table(
        [">Stratum", ">From", ">To", ">Claims", ">Paid", ">Sample", ">Spares", ">Seed"],
        (
            (
                each.stratum,
                *map(exact_money, (each.lowest, each.highest)),
                count(each.claims),
                exact_money(each.paid),
                "all " * each.is_certain + count(each.size),
                spares,
                seed,
            )
            for each, spares, seed in zip(design.strata, plan.spares, plan.seeds, strict=True)
        ),
    )
    printing.say(
        f"Drew {plural(design.size, 'claim')}. If {percent(design.assumed_error_rate, 0)} of claims are "
        f"wholly wrong, the lower limit should lie {percent(design.expected_precision)} below the estimate."
    )
