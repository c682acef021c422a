"""One row for each provider in a claims extract."""

import numpy as np
import polars as pl
from polars import col

from claimsift.core.hashing import stable_hash
from claimsift.core.norms import Norms
from claimsift.features import embedding
from claimsift.features.claims.measures import SETTING_FAMILIES, WHOLE_BILLER
from claimsift.features.claims.months import month_facts
from claimsift.features.claims.network import physician_links
from claimsift.features.claims.tallies import KEYS, Tallies, tally
from claimsift.sources import Dataset

#: A diagnosis' usual payment is pulled toward its setting's by this many imagined claims.
_PRIOR_CLAIMS = 20
_PROVIDERS_TO_LEARN_FROM = 3000


def measure_claims(dataset: Dataset, norms: Norms) -> pl.DataFrame:
    """Measures for each setting that the claims hold, and for the provider as a whole."""
    tallies = tally(dataset)
    table = _providers(tallies)
    whole = (
        table.select("provider_id", "claims")
        .join(month_facts(dataset), on="provider_id", how="left")
        .join(physician_links(tallies.by["physician"]), on="provider_id", how="left")
        .join(_code_mix(tallies, norms), on="provider_id", how="left")
        .join(_denials(dataset), on="provider_id", how="left")
    )
    table = table.drop("claims").join(WHOLE_BILLER.measure(whole), on="provider_id")

    facts = tallies.totals
    for name, breakdown in tallies.by.items():
        spread = breakdown.group_by(KEYS).agg(
            pl.len().alias(f"distinct_{name}"), col("claims").max().alias(f"top_{name}")
        )
        facts = facts.join(spread, on=KEYS, how="left")
    for family in SETTING_FAMILIES:
        own = facts.filter(setting=family.name)
        if not own.is_empty():
            prices = _against_diagnoses(tallies.by["diagnosis"], family.name, norms)
            measures = family.measure(own.join(prices, on="provider_id", how="left"))
            table = table.join(measures, on="provider_id", how="left")
    return table


def _providers(tallies: Tallies) -> pl.DataFrame:
    """Each provider as most of its claims describe it."""
    providers = tallies.totals.group_by("provider_id").agg(col("claims").sum(), paid=col("sum_paid").sum())
    for name in ("name", "specialty", "state", "patient_state"):
        commonest = (
            tallies.descriptions.drop_nulls(name)
            .group_by("provider_id", name)
            .agg(col("claims").sum())
            .group_by("provider_id")
            .agg(col(name).filter(col("claims") == col("claims").max()).min())
        )
        providers = providers.join(commonest, on="provider_id", how="left")
    return providers.with_columns(
        state=pl.coalesce("state", "patient_state"),
        city=pl.lit(None, pl.String),
    ).drop("patient_state")


def _denials(dataset: Dataset) -> pl.DataFrame:
    """The share of each provider's lines that were denied. Files that mark no denial give no rows."""
    denied = dataset.scan("denied_lines").group_by("provider_id").len("denied").collect()
    lines = dataset.scan("claim_lines").filter(not denied.is_empty()).group_by("provider_id").len()
    count = col("denied").fill_null(0)
    both = lines.collect().join(denied, on="provider_id", how="left")
    return both.select("provider_id", denied_share=count / (count + col("len")))


def _against_diagnoses(diagnoses: pl.DataFrame, setting: str, norms: Norms) -> pl.DataFrame:
    """Each provider's payments over what its main diagnoses usually pay."""
    diagnoses = diagnoses.filter(setting=setting)
    paid, claims = col("paid"), col("claims")

    def fit() -> pl.DataFrame:
        usual = (paid + _PRIOR_CLAIMS * paid.sum() / claims.sum()) / (claims + _PRIOR_CLAIMS)
        totals = diagnoses.group_by("value").agg(paid.sum(), claims.sum())
        return totals.select("value", usual=usual.cast(pl.Float32))

    return (
        diagnoses.join(norms.get(f"{setting}_diagnosis_prices", None, fit), on="value")
        .group_by("provider_id")
        .agg(paid_against_diagnoses=paid.sum() / (claims * col("usual").cast(pl.Float64)).sum())
    )


def _code_mix(tallies: Tallies, norms: Norms) -> pl.DataFrame:
    """Where each provider's diagnoses and services place it, and how concentrated its services are."""
    diagnoses = tallies.by["diagnosis"].group_by("provider_id", code="diagnosis " + col("value"))
    counts = pl.concat([diagnoses.agg(count=col("claims").sum()), tallies.codes])

    def fit() -> pl.DataFrame:
        ids = counts["provider_id"].unique()
        sample = ids.gather(np.argsort(stable_hash(ids))[:_PROVIDERS_TO_LEARN_FROM])
        chosen = counts.filter(col("provider_id").is_in(sample.implode()))
        return embedding.learn_vectors(chosen.rename({"provider_id": "biller"}))

    count = col("count")
    positions = (
        counts.with_columns(share=count / count.sum().over("provider_id"))
        .join(norms.get("claim_vectors", None, fit), on="code", how="left")
        .group_by("provider_id")
        .agg(embedding.position(col("share")))
    )
    services = tallies.codes.group_by("provider_id").agg(
        codes=pl.len(), top_code_share=count.max() / count.sum()
    )
    return positions.join(services, on="provider_id", how="left")
