"""Propose a design, and draw its sample into a new audit folder."""

import platform
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Unpack

import polars as pl

from claimsift.audit.folder import Audit
from claimsift.audit.frame import LINE_COLUMNS, Frame, read_frame
from claimsift.audit.plan import DRAWN, FRAME, LINES, RECORDS, SAMPLE, Plan, Scope, Source
from claimsift.audit.request import Options, Request
from claimsift.audit.review.sheets import write_sheet
from claimsift.audit.statistics.design import Design, design
from claimsift.audit.statistics.random_numbers import random_numbers, stratum_seeds
from claimsift.core.addresses import local_path
from claimsift.core.files import new_folder
from claimsift.core.integrity import sha256
from claimsift.core.spreadsheets import write_csv
from claimsift.jobs.results import Results

_FRAME_COLUMNS = ("item", "stratum", "claim_id", "paid")
_RECORD_COLUMNS = ("patient_id", "start_date", "end_date", "codes", "clinician", "biller_id")
_LIBRARIES = ("claimsift", "polars", "numpy", "scipy")


@dataclass(frozen=True)
class Proposal:
    """What `draw` would sample, and how."""

    scope: Scope
    design: Design


def propose(results: Results | str | Path, provider: str, **options: Unpack[Options]) -> Proposal:
    """Work out the frame, the strata, the size and the precision to expect, and write nothing.

    Parameters
    ----------
    results, provider, **options
        As for `draw`.

    Examples
    --------
    >>> import claimsift
    >>> results = claimsift.run(claimsift.simulate.claims("data", providers=60, labels=False), out="results")
    >>> provider = results.scores.sort("paid")["provider_id"][-1]
    >>> claimsift.audit.propose(results, provider, size=20).design.size
    20
    """
    return _proposal(_opened(results), Request.of(provider, **options))[0]


def draw(results: Results | str | Path, provider: str, out: str | Path, **options: Unpack[Options]) -> Audit:
    """Freeze the frame of a provider's paid claims, and draw a random sample of it.

    Parameters
    ----------
    results
        The results of `run` or `score` on claims, or their folder.
    provider
        A `provider_id` in them, or a pharmacy.
    out
        A new or empty folder. It is written whole or not at all.
    **options
        The scope (`finding`, `codes`, `since`, `until`) and the design (`size` or `precision`, `strata`,
        `error_rate`, `spares`, `seed`). `claimsift.audit.request.Request` describes them.

    Examples
    --------
    >>> import claimsift
    >>> results = claimsift.run(claimsift.simulate.claims("data", providers=60, labels=False), out="results")
    >>> provider = results.scores.sort("paid")["provider_id"][-1]
    >>> audit = claimsift.audit.draw(results, provider, "audit", size=20, seed=12345)
    >>> audit.save(claimsift.audit.Review(row["stratum"], row["item"], 0) for row in audit.drawn.to_dicts())
    >>> appraisal = claimsift.audit.appraise("audit")
    >>> appraisal.error_rate, appraisal.demand < audit.plan.design.paid
    (1.0, True)
    """
    request, out = Request.of(provider, **options), local_path(out, "--out")
    with new_folder(out, "an audit") as draft:
        results = _opened(results)
        _write(draft, results, request, *_proposal(results, request))
    return Audit.open(out.resolve() if out == Path() else out)


def _opened(results: Results | str | Path) -> Results:
    return results if isinstance(results, Results) else Results.open(results)


def _proposal(results: Results, request: Request) -> tuple[Proposal, Frame]:
    frame = read_frame(results, request)
    claims = frame.claims
    first_day, last_day = claims["start_date"].sort()[[0, -1]]
    scope = Scope(
        **request.model_dump(include={"provider", "finding", "codes", "since", "until"}),
        name=next(iter(claims["provider_name"].drop_nulls().mode().sort()), None),
        ranked_by=frame.ranked_by,
        billers=tuple(claims["biller_id"].unique().sort()),
        finding_title=results.rules[request.finding].title if request.finding else None,
        first_day=first_day,
        last_day=last_day,
        partial_claims=len(claims.filter(~pl.col("is_whole"))),
        unpaid_claims=frame.unpaid,
        refunded=frame.refunded,
    )
    paid = claims["paid"].to_numpy()
    return Proposal(
        scope, design(paid, request.size, request.precision, request.strata, request.error_rate)
    ), frame


def _write(folder: Path, results: Results, request: Request, proposal: Proposal, frame: Frame) -> None:
    strata = proposal.design.strata
    # RAT-STATS shows a seed with two decimals.
    seed = (100 + secrets.randbelow(9_999_900)) / 100 if request.seed is None else request.seed
    seeds = stratum_seeds(seed, len(strata))
    spares = [min(request.spares, stratum.claims - stratum.size) for stratum in strata]
    numbered = [
        frame.claims.filter(pl.col("paid").is_between(stratum.lowest, stratum.highest)).with_columns(
            item=pl.int_range(1, pl.len() + 1), stratum=pl.lit(stratum.stratum, pl.Int64)
        )
        for stratum in strata
    ]
    chosen = (
        claims[
            [item - 1 for item in random_numbers(own_seed, stratum.size + more, stratum.claims)]
        ].with_columns(spare=pl.int_range(pl.len()) >= stratum.size)
        for claims, stratum, own_seed, more in zip(numbered, strata, seeds, spares, strict=True)
    )
    sample = pl.concat(chosen)
    drawn = frame.described(sample).select(*_FRAME_COLUMNS, "spare", "covers", *_RECORD_COLUMNS)
    lines = frame.lines_of(sample).join(
        sample.select("stratum", "item", "is_whole"), on=["stratum", "item"], maintain_order="left"
    )
    lines.select("stratum", "item", *LINE_COLUMNS, pl.col("in_scope") | pl.col("is_whole")).write_parquet(
        folder / LINES
    )
    write_csv(pl.concat(numbered).select(_FRAME_COLUMNS), folder / FRAME, decimals=2)
    drawn.write_parquet(folder / DRAWN)
    write_sheet(drawn.with_columns(correct_paid=None, reason=None), folder / SAMPLE)
    write_csv(drawn.select("item", "stratum", "claim_id", *_RECORD_COLUMNS, "spare"), folder / RECORDS)
    files = {(Path(file["path"]).name, file["sha256"]) for file in results.manifest["inputs"]}
    Plan(
        created=datetime.now(UTC).replace(microsecond=0),
        simulated=results.manifest["simulated"],
        scope=proposal.scope,
        design=proposal.design,
        seed=seed,
        seeds=tuple(seeds),
        spares=tuple(spares),
        sources=tuple(Source(name=name, sha256=digest) for name, digest in sorted(files)),
        versions={"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES},
        frame_sha256=sha256(folder / FRAME),
        drawn_sha256=sha256(folder / DRAWN),
    ).save(folder)
