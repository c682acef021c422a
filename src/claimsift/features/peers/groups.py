"""Choose the peer group of each provider in a payer's claims: like providers, or nobody.

A specialty with enough members is a group. Other providers are grouped by the codes that they mainly bill
or, if they are facilities or bill no codes, by their settings of care.
"""

from functools import partial

import polars as pl

from claimsift.core import workers
from claimsift.core.norms import Norms
from claimsift.features.group_names import billers_of
from claimsift.sources import Dataset, Part

FEWEST_IN_A_GROUP = 5
#: The norms that hold the groups: `peer_group`, and the `weight` of each code `family` in its usual mix.
NORM = "peer_groups"
#: A provider joins a group when the cosine between their mixes of codes is at least this.
_LEAST_LIKENESS = 0.5
#: Nearly every specialty holds office visits, so they count less in choosing a provider's main family.
_OFFICE_VISITS, _WEIGHT_OF_A_VISIT = "9921", 1 / 3
_OWN_SERVICES = ("professional", "equipment", "other")
_COUNT, _CODE = pl.col("count"), pl.col("code")
# Neighbouring codes are one kind of service, so a provider that upcodes stays among its peers.
_FAMILY = (
    pl.when(_CODE.str.starts_with("99"))
    .then(_CODE.str.head(4).replace("9920", _OFFICE_VISITS))
    .otherwise(_CODE.str.head(3))
)


def assign_peer_groups(dataset: Dataset, norms: Norms) -> pl.DataFrame:
    """Each provider's `peer_group`, which is null for a provider that is like too few others.

    In the public files a provider's peers are its specialty, so for those this is empty.
    """
    if not dataset.is_claims:
        return pl.DataFrame(schema=dict.fromkeys(("provider_id", "peer_group"), pl.String))
    parts = list(
        workers.map_parts(partial(_tally, dataset), dataset.parts(None), "Finding peers", dataset.files_of)
    )
    providers, codes = pl.concat(part[0] for part in parts), pl.concat(part[1] for part in parts)
    groups = norms.get(NORM, None, partial(_fit, providers, codes))
    usual = groups.drop_nulls("family")
    known = groups["peer_group"].unique().implode()
    specialty, settings = (
        pl.when(pl.col(name).is_in(known)).then(name) for name in ("specialty", "settings")
    )
    closest = (
        _mixes(codes.join(providers.filter(specialty.is_null()), on="provider_id", how="semi"))
        .join(usual, on="family")
        .group_by("provider_id", "peer_group")
        .agg(likeness=(pl.col("weight") * pl.col("weight_right")).sum().round(6))
        .filter(pl.col("likeness") >= _LEAST_LIKENESS)
        .sort("likeness", "peer_group")
        .unique("provider_id", keep="last")
    )
    by_codes = pl.col("by_codes") & pl.lit(not usual.is_empty())
    group = pl.coalesce(specialty, pl.when(by_codes).then("peer_group").otherwise(settings))
    return providers.join(closest, on="provider_id", how="left").select("provider_id", peer_group=group)


def _tally(dataset: Dataset, part: Part) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Each provider's specialty and settings, and the codes of those that are grouped by them."""
    counts = (
        dataset.scan("claims", part).group_by("provider_id", "specialty", "setting").len("count").collect()
    )
    codes = (
        dataset.scan("claim_lines", part)
        .drop_nulls("code")
        .group_by("provider_id", "code")
        .len("count")
        .collect()
    )
    specialties = counts.drop_nulls("specialty").group_by("provider_id", "specialty").agg(_COUNT.sum())
    commonest = specialties.sort("count", "specialty", descending=[True, False]).unique(
        "provider_id", keep="first"
    )
    is_own = pl.col("setting").is_in(_OWN_SERVICES).fill_null(True)
    providers = counts.group_by("provider_id").agg(
        settings=pl.col("setting").drop_nulls().unique().sort().str.join(" and "),
        by_codes=2 * (_COUNT * is_own).sum() > _COUNT.sum(),
    )
    providers = providers.join(commonest.drop("count"), on="provider_id", how="left").with_columns(
        pl.col("by_codes") & pl.col("provider_id").is_in(codes["provider_id"].implode())
    )
    return providers, codes.join(providers.filter("by_codes"), on="provider_id", how="semi")


def _mixes(codes: pl.DataFrame) -> pl.DataFrame:
    """Each provider's families of codes, weighted by the root of their shares. That is a unit vector."""
    families = codes.group_by("provider_id", family=_FAMILY).agg(_COUNT.sum())
    return families.with_columns(weight=(_COUNT / _COUNT.sum().over("provider_id")).sqrt())


def _fit(providers: pl.DataFrame, codes: pl.DataFrame) -> pl.DataFrame:
    def if_large(group: pl.Expr) -> pl.Expr:
        return pl.when(pl.len().over(group) >= FEWEST_IN_A_GROUP).then(group)

    providers = providers.with_columns(specialty=if_large(pl.col("specialty")))
    mixes = _mixes(codes)
    telling = _COUNT * pl.when(family=_OFFICE_VISITS).then(_WEIGHT_OF_A_VISIT).otherwise(1)
    main = mixes.sort(telling, "family").unique("provider_id", keep="last").select("provider_id", "family")
    commonest = (
        codes.group_by("code").agg(_COUNT.sum()).sort("count", "code").select(family=_FAMILY, code="code")
    )
    names = commonest.unique("family", keep="last").select("family", main=billers_of(_CODE))
    members = (
        providers.join(main.join(names, on="family").drop("family"), on="provider_id", how="left")
        .with_columns(peer_group=pl.coalesce("specialty", "main", "settings"))
        .select("provider_id", peer_group=if_large(pl.col("peer_group")))
        .drop_nulls()
    )
    weight = pl.col("weight")
    return (
        members.join(mixes, on="provider_id", how="left")
        .group_by("peer_group", "family")
        .agg(weight.sum())
        .with_columns((weight / (weight**2).sum().sqrt().over("peer_group")).cast(pl.Float32))
        .sort("peer_group", "family")
    )
