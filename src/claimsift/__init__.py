"""Find the healthcare providers worth investigating.

    import claimsift

    results = claimsift.run("data", out="results")
    print(results.leads)

The command line mirrors the names here. Each is imported when first used, for a quick start.
"""

lazy from claimsift import audit, simulate, study
lazy from claimsift.core.errors import InputError
lazy from claimsift.jobs.backtest import backtest
lazy from claimsift.jobs.caseload import caseload
lazy from claimsift.jobs.inputs import inspect
lazy from claimsift.jobs.outcome import record
lazy from claimsift.jobs.prepare import explore, prepare
lazy from claimsift.jobs.results import Results
lazy from claimsift.jobs.run import demo, run
lazy from claimsift.jobs.runs import delete_run, runs
lazy from claimsift.jobs.score import score
lazy from claimsift.referral import refer
lazy from claimsift.sources.fetch import fetch
lazy from claimsift.web import serve

__all__ = [
    "InputError",
    "Results",
    "audit",
    "backtest",
    "caseload",
    "delete_run",
    "demo",
    "explore",
    "fetch",
    "inspect",
    "prepare",
    "record",
    "refer",
    "run",
    "runs",
    "score",
    "serve",
    "simulate",
    "study",
]
