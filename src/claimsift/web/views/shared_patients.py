"""Who else sees a provider's patients."""

import math
from typing import Any

import polars as pl

from claimsift.web.state import libraries
from claimsift.web.state.cache import cached
from claimsift.web.state.patient_graph import PatientGraph
from claimsift.web.state.run import Run, among

_SHOWN = 8
#: A line is at its thickest from this many patients at the least, so that two do not look like a ring.
_FULL_WEIGHT = 20


@cached
def patient_graph(run: Run) -> PatientGraph:
    """Which providers saw which patients."""
    libraries.load()
    return PatientGraph.of(run.dataset, run.everyone["provider_id"])


def partners(run: Run, provider_id: str, claims: pl.DataFrame) -> list[dict[str, Any]]:
    """The providers with most patients in common, each with its place `x`, `y` on a circle of radius 1."""
    patients = claims["patient_id"].drop_nulls().unique()
    shared = patient_graph(run).shared_with(provider_id)
    shared = shared.sort("shared", "provider_id", descending=[True, False]).head(_SHOWN)
    who = run.everyone.filter(among(shared["provider_id"])).select("provider_id", "name", "score")
    rows = shared.join(who, on="provider_id", maintain_order="left").with_columns(
        share=pl.col("shared") / len(patients),
        weight=pl.col("shared") / pl.col("shared").max().clip(_FULL_WEIGHT),
        is_lead=among(run.leads["provider_id"]),
    )
    angles = (math.tau * place / len(rows) for place in range(len(rows)))
    return [
        row | {"x": math.sin(angle), "y": -math.cos(angle)}
        for row, angle in zip(rows.to_dicts(), angles, strict=True)
    ]
