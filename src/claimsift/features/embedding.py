"""Learned vectors for codes: codes that the same billers use lie close together."""

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from claimsift.features.measure import Measure, Topic, Unit

DIMENSIONS = tuple(f"mix_{number}" for number in range(1, 5))
MEASURES = tuple(Measure(f"learned_{name}", "", Unit.LEVEL, Topic.CODES, pl.col(name)) for name in DIMENSIONS)

_MOST_CODES = 1000


def learn_vectors(counts: pl.DataFrame) -> pl.DataFrame:
    """A vector for each common code, from rows of `biller, code, count`.

    The vectors are the leading directions of the billers' root shares. The very first is left out: it only
    says how common a code is.
    """
    counts = counts.drop_nulls().filter(pl.col("count") > 0).sort("biller", "code")
    common = counts["code"].value_counts().sort("count", "code", descending=True).head(_MOST_CODES)
    codes = common["code"].sort()
    cells = counts.with_columns(
        row=pl.col("biller").rank("dense") - 1,
        root=(pl.col("count") / pl.col("count").sum().over("biller")).sqrt().cast(pl.Float32),
    ).join(codes.to_frame().with_row_index("column"), on="code")
    roots = np.zeros((counts["biller"].n_unique(), len(codes)))
    roots[cells["row"].to_numpy(), cells["column"].to_numpy()] = cells["root"].to_numpy()

    # The matrix is small, and threads that wait for each other on a busy machine take many times as long.
    with threadpool_limits(1, "blas"):
        strengths, directions = np.linalg.eigh(roots.T @ roots)
    leading = directions[:, strengths > 1e-6][:, ::-1][:, 1 : len(DIMENSIONS) + 1]
    vectors = np.zeros((len(codes), len(DIMENSIONS)))
    # A direction's sign is arbitrary, so fix it.
    vectors[:, : leading.shape[1]] = leading * np.sign((leading**3).sum(axis=0))
    return pl.DataFrame({"code": codes, **dict(zip(DIMENSIONS, vectors.round(6).T, strict=True))})


def position(share: pl.Expr) -> list[pl.Expr]:
    """Aggregates that place a provider, over its rows of one code each joined to the vectors."""
    return [(share.sqrt() * pl.col(name)).sum().alias(name) for name in DIMENSIONS]
