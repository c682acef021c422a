"""Place providers on a plane by PCA and by t-SNE, so that those who bill alike lie together."""

from dataclasses import dataclass

import numpy as np
import polars as pl
lazy from sklearn.decomposition import PCA
lazy from sklearn.manifold import TSNE
lazy from threadpoolctl import threadpool_limits

from claimsift.core import progress
from claimsift.core.hashing import remix, stable_hash

# t-SNE is slow and a picture holds only so many points. Cases are rare, so they are sampled separately.
MOST_CASES, MOST_OTHERS = 300, 900
_FEWEST = 10


@dataclass(frozen=True)
class ProviderMap:
    """`points` has is_case, pca_x, pca_y, tsne_x and tsne_y; `loadings` has measure, x and y."""

    points: pl.DataFrame
    loadings: pl.DataFrame
    explained: tuple[float, float]


def sample(providers: pl.DataFrame, seed: int) -> pl.DataFrame:
    """Sample providers by lowest hash, so that sampling the parts' samples equals sampling the whole."""
    ordered = providers[np.argsort(remix(stable_hash(providers["provider_id"]), seed))]
    return pl.concat(
        [ordered.filter(is_case=False).head(MOST_OTHERS), ordered.filter(is_case=True).head(MOST_CASES)]
    )


def place(providers: pl.DataFrame, seed: int) -> ProviderMap | None:
    """Map rows of provider_id, is_case and measures. Return None if they are too few or too alike."""
    progress.report("Mapping providers")
    # Rounding removes floating-point noise, which would be enough to make t-SNE draw another picture.
    logs = providers.drop("provider_id", "is_case").select(pl.all().cast(pl.Float64).arcsinh().round(5))
    known = logs.select(pl.when(pl.all().is_finite()).then(pl.all()))
    varied = known.select(column.name for column in known if column.drop_nulls().n_unique() > 1)
    if varied.height < _FEWEST or varied.width < 2:
        return None
    standard = varied.select(
        ((pl.all() - pl.all().mean()) / pl.all().std()).fill_null(0).clip(-4, 4)
    ).to_numpy()
    # With one thread the picture does not depend on the machine's number of cores.
    with threadpool_limits(1):
        pca = PCA(2, svd_solver="full").fit(standard)
        perplexity = min(30, (len(standard) - 1) / 3)
        tsne = TSNE(perplexity=perplexity, max_iter=500, angle=0.7, random_state=seed % 2**32).fit_transform(
            standard
        )
    points = pl.DataFrame(
        np.hstack([pca.transform(standard), tsne]).round(3),
        schema=["pca_x", "pca_y", "tsne_x", "tsne_y"],
        orient="row",
    )
    loadings = pl.DataFrame({"measure": varied.columns, "x": pca.components_[0], "y": pca.components_[1]})
    return ProviderMap(
        points.with_columns(providers["is_case"]), loadings, tuple(pca.explained_variance_ratio_)
    )
