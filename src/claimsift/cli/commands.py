"""One function a command. Heavy modules are imported only when a command runs, so that help is quick."""

from pathlib import Path
from typing import Annotated, Any, Literal
lazy from importlib.metadata import version

from typer import Argument, Exit, Option, Typer

import claimsift
from claimsift.cli import audit, cases, printing, studies
from claimsift.cli import options as shared
from claimsift.cli.options import (
    BAD_ROWS,
    LABELLING,
    OWN_RULES,
    RANKED,
    READING,
    SEED,
    SPARK,
    TOP,
    WINDOW,
    OutFile,
    OutFolder,
    Paths,
    with_options,
)
from claimsift.core.addresses import local_path
lazy from claimsift.sources import draft_mapping, write_draft

_PLAIN: dict[str, Any] = {
    "no_args_is_help": True,
    "rich_markup_mode": None,
    "pretty_exceptions_enable": False,
}
app = Typer(add_completion=False, **_PLAIN)
simulate = Typer(help="Write made-up files in the real layouts.", **_PLAIN)
app.add_typer(simulate, name="simulate")
audits = Typer(help="Sample a provider's claims, and project the overpayment.", **_PLAIN)
audits.command()(audit.draw)
audits.command()(audit.appraise)
audits.command()(audit.join)
app.add_typer(audits, name="audit")

Providers = Annotated[int, Option(help="How many providers to make up.")]


def _show_version(asked: bool) -> None:
    if asked:
        print("claimsift", version("claimsift"))
        raise Exit


@app.callback()
def claimsift_itself(
    version: Annotated[bool, Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Find the healthcare providers worth investigating. Start with `claimsift demo`."""


@app.command()
def demo(
    out: OutFolder = Path("out/demo"),
    seed: shared.Seed = 0,
    public: Annotated[bool, Option("--public", help="Simulate the public Medicare files instead.")] = False,
) -> None:
    """Simulate a health plan's claims and rank its providers."""
    with printing.progress():
        results = claimsift.demo(out, seed, public=public)
    printing.show_results(results)


@app.command()
@with_options(TOP, SEED, OWN_RULES, LABELLING, WINDOW, RANKED, READING, BAD_ROWS, SPARK)
def run(out: OutFolder, paths: Paths = None, **options: Any) -> None:
    """Rank providers and explain the leads."""
    with printing.progress():
        results = claimsift.run(paths, out, **options)
    printing.show_results(results)


@app.command()
@with_options(TOP, OWN_RULES, LABELLING, WINDOW, RANKED, READING, BAD_ROWS)
def score(
    model: Annotated[Path, Option(metavar="DIR/model", help="A model that `run` or `study` saved.")],
    out: OutFolder,
    paths: Paths = None,
    **options: Any,
) -> None:
    """Rank the providers in new files with a saved model."""
    with printing.progress():
        results = claimsift.score(paths, model, out, **options)
    printing.show_results(results)


@app.command()
def serve(
    folder: Annotated[Path, Argument(metavar="DIR", help="The results of `run` or `score`.")],
    port: Annotated[int, Option(help="0 takes any free one.")] = 8765,
    user: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Give this person an address of their own. Repeat it for each."),
    ] = None,
) -> None:
    """Open the workbench: read leads, keep cases, score new files."""
    claimsift.serve(
        folder, port, lambda address: printing.say(f"Open {address}\nStop with Ctrl-C."), user or ()
    )


@app.command()
def runs(
    folder: Annotated[Path, Argument(metavar="DIR", help="The results of `run` or `score`.")],
    delete: Annotated[
        list[int] | None, Option(metavar="N", help="Delete this earlier run. Cases keep their evidence.")
    ] = None,
) -> None:
    """List the runs that a results folder keeps, or delete old ones."""
    for number in delete or ():
        claimsift.delete_run(folder, number)
    printing.show_runs(claimsift.runs(folder))


app.command()(cases.refer)
app.command()(cases.record)
app.command()(cases.caseload)


@app.command()
@with_options(SEED, OWN_RULES, LABELLING, WINDOW, RANKED, READING, BAD_ROWS)
def backtest(
    out: OutFolder,
    paths: Paths = None,
    lag: Annotated[
        int | None, Option(help="Months until billing can be had. By default 17, or 0 for claims.")
    ] = None,
    horizon: Annotated[int, Option(help="Months after a list in which a case counts as caught.")] = 24,
    **options: Any,
) -> None:
    """Show what past lists would have caught."""
    with printing.progress():
        figures = claimsift.backtest(paths, out, lag, horizon, **options)
    printing.show_backtest(figures, out)


app.command()(studies.study)


@app.command()
@with_options(WINDOW, RANKED, READING)
def inspect(
    paths: Paths = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    draft: Annotated[
        Path | None, Option(metavar="FILE.toml", help="Save a draft mapping for claims of an unknown layout.")
    ] = None,
    **options: Any,
) -> None:
    """Say what each file is and holds, and draft a mapping for claims of an unknown layout."""
    draft = draft and local_path(draft, "--draft")
    with printing.progress():
        files = claimsift.inspect(paths, **options)
    printing.show_files(files, as_json=as_json, is_drafting=bool(draft))
    unmapped = [file for file in files if file.needs_mapping]
    if draft or (unmapped and not as_json):
        with printing.progress():
            text = draft_mapping(
                *(file.path for file in unmapped if not file.query), mapping=options["mapping"]
            )
        if draft:
            write_draft(text, draft)
        if not as_json:
            printing.show_draft(text, draft)


@app.command()
@with_options(LABELLING, WINDOW, RANKED, READING, BAD_ROWS, SPARK)
def prepare(
    out: OutFile,
    paths: Paths = None,
    features: Annotated[
        Literal["default", "paper"], Option(help="claimsift's own, or the papers'.")
    ] = "default",
    cache: shared.Cache = None,
    **options: Any,
) -> None:
    """Write the labelled feature table as Parquet."""
    with printing.progress():
        written = claimsift.prepare(paths, out, features, cache, **options)
    printing.show_written(written)


@app.command()
@with_options(LABELLING, WINDOW, RANKED, READING, BAD_ROWS)
def explore(out: OutFile, paths: Paths = None, cache: shared.Cache = None, **options: Any) -> None:
    """Write a profile of the data as one page."""
    with printing.progress():
        written = claimsift.explore(paths, out, cache, **options)
    printing.show_written(written)


@app.command()
def fetch(
    years: shared.Years,
    out: OutFolder,
    programs: shared.Programs = shared.ALL_PROGRAMS,
    lines: Annotated[bool, Option("--lines", help="Also the line files: about 8 GB a year.")] = False,
    revocations: Annotated[bool, Option("--revocations", help="Also CMS's revoked providers.")] = False,
    catalog_url: Annotated[str | None, Option(metavar="URL", help="A mirror of CMS's data.json.")] = None,
    oig_url: Annotated[str | None, Option(metavar="URL", help="A mirror of OIG's downloads.")] = None,
) -> None:
    """Download the public CMS files and OIG's exclusion list."""
    with printing.progress():
        claimsift.fetch(
            out,
            years=shared.parse_years(years),
            programs=shared.parse_programs(programs),
            lines=lines,
            revocations=revocations,
            catalog_url=catalog_url,
            oig_url=oig_url,
            announce=printing.say,
        )
    printing.say(f"Next: claimsift run {out} --out results{' --revocations' * revocations}")


@simulate.command("plan")
def simulate_plan(out: OutFolder, providers: Providers = 400, seed: shared.Seed = 0) -> None:
    """A year of a health plan: lines, members, fills and their mapping."""
    with printing.progress():
        written = claimsift.simulate.plan(out, providers=providers, seed=seed)
    printing.say(f"Wrote {len(written)} files of simulated data to {out}")
    printing.say(f"Next: claimsift run {out} --mapping {out / 'mapping.toml'} --out results")


@simulate.command("public")
def simulate_public(
    providers: Providers,
    out: OutFolder,
    years: shared.Years = "2019-2023",
    programs: Annotated[str | None, Option(metavar="NAMES", help="Only these programs, with commas.")] = None,
    seed: shared.Seed = 0,
) -> None:
    """Line files, summaries and an exclusion list."""
    chosen: dict[str, Any] = {"years": shared.parse_years(years)}
    chosen |= {"programs": shared.parse_programs(programs)} if programs is not None else {}
    with printing.progress():
        written = claimsift.simulate.public(out, providers=providers, seed=seed, **chosen)
    printing.say(f"Wrote {len(written)} files of simulated data to {out}")


@simulate.command("medicaid")
def simulate_medicaid(
    out: OutFolder,
    providers: Providers = 2000,
    years: shared.Years = "2023-2024",
    first_release: Annotated[bool, Option("--first-release", help="Its headers, and fewer faults.")] = False,
    csv: Annotated[bool, Option("--csv", help="Write CSV and not Parquet.")] = False,
    seed: shared.Seed = 0,
) -> None:
    """HHS's Medicaid provider spending file, and an exclusion list."""
    with printing.progress():
        written = claimsift.simulate.medicaid(
            out,
            providers,
            shared.parse_years(years),
            1 if first_release else 2,
            "csv" if csv else "parquet",
            seed,
        )
    printing.say(f"Wrote {len(written)} files of simulated data to {out}")


@simulate.command("claims")
def simulate_claims(
    providers: Providers,
    out: OutFolder,
    layout: Annotated[
        Literal["kaggle", "tuva"], Option(help="Tuva's has NPIs and service lines.")
    ] = "kaggle",
    labels: Annotated[bool, Option(help="Whether to write a label file.")] = True,
    seed: shared.Seed = 0,
) -> None:
    """A year of a payer's claims, with patients and labels."""
    with printing.progress():
        written = claimsift.simulate.claims(out, providers=providers, seed=seed, layout=layout, labels=labels)
    printing.say(f"Wrote {len(written)} files of simulated data to {out}")
