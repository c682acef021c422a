"""A provider's place in the graph of providers, physicians and patients."""

import numpy as np
import polars as pl
from polars import col
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components


def physician_links(tally: pl.DataFrame) -> pl.DataFrame:
    """How far each provider's physicians work elsewhere, from rows of `provider_id, value, claims`."""
    claims = col("claims")
    edges = tally.group_by("provider_id", physician="value").agg(claims.sum().cast(pl.Float64))
    edges = edges.with_columns(
        all_claims=claims.sum().over("physician"),
        employers=pl.len().over("physician"),
        ring=_connected_groups(edges),
    )
    links = edges.group_by("provider_id").agg(
        col("ring").first(),
        physician_claims=(claims * col("all_claims")).sum() / claims.sum(),
        physician_claims_elsewhere=1 - (claims**2 / col("all_claims")).sum() / claims.sum(),
        physician_providers=(claims * col("employers")).sum() / claims.sum(),
    )
    return links.with_columns(linked_providers=pl.len().over("ring") - 1).drop("ring")


def _connected_groups(edges: pl.DataFrame) -> pl.Series:
    """For each edge, the group of providers that a chain of shared physicians connects."""
    providers = edges["provider_id"].rank("dense").to_numpy().astype(np.int64)
    physicians = edges["physician"].rank("dense").to_numpy() + providers.max(initial=0)
    nodes = physicians.max(initial=0) + 1
    graph = coo_array((np.ones(len(edges), dtype=bool), (providers, physicians)), shape=(nodes, nodes))
    return pl.Series(connected_components(graph, directed=False)[1][providers])
