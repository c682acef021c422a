"""Tell a whole line file from a random sample of its rows, which shows no provider's mix of codes."""

import polars as pl

from claimsift.findings.rule import NotApplicableError, Scope

#: Whole files have about nine lines a provider.
_FEWEST_LINES_A_PROVIDER = 1.5


def require_whole_file(scope: Scope, table: str) -> None:
    """Raise NotApplicableError if the year's lines are a sample. One share of the providers shows that."""
    lines = scope.dataset.scan(table, scope.dataset.parts(scope.period)[0])
    rows, providers = lines.select(pl.len(), pl.col("provider_id").n_unique()).collect().row(0)
    if rows < _FEWEST_LINES_A_PROVIDER * providers:
        raise NotApplicableError(
            "the line files hold about one row a provider, so they are a sample and show no one's "
            "whole billing"
        )
