"""Combine exclusions, label files and reviewed cases into one set of labels."""

from dataclasses import replace
from datetime import date

import polars as pl

from claimsift.core.errors import InputError
from claimsift.labels import exclusions
from claimsift.labels.rules import (
    EVERY_YEAR,
    GROUNDS,
    RULE_SETS,
    RuleSet,
    counted,
    last_positive_year,
    positive_in_extract,
)
from claimsift.labels.table import Kind, Labels
from claimsift.labels.verdicts import latest_verdicts
from claimsift.sources import Dataset

#: The `reason` of a positive that an investigator confirmed.
ON_REVIEW = "confirmed on review"
_SPAN = ["npi", "rule", "start", "end", "waiver_date", "waiver_state"]

_MEANINGS: dict[RuleSet, str] = {
    "default": "Billing is positive when the provider was excluded after its period ended, negative when the "
    "provider was never excluded, and otherwise neither.",
    "neural": "Billing is positive when its year is before the year of the exclusion, rounded at midyear.",
    "rarity": "Billing is positive when its year is before the exclusion's end, rounded at midyear.",
}


def resolve(
    dataset: Dataset,
    *,
    rules: RuleSet = "default",
    revocations: bool = False,
    drug_felonies: bool = False,
    known_by: date | None = None,
    reviewed: pl.DataFrame | None = None,
) -> Labels:
    """Work out the labels that `dataset` supports, from nothing dated after `known_by`.

    Parameters
    ----------
    dataset
        As `claimsift.sources.load` returns it.
    rules
        Which exclusions make a provider's year positive: "default", or a paper's "neural" or "rarity".
    revocations, drug_felonies
        Whether CMS's revocations for cause, and exclusions under 1128(a)(4), count too.
    known_by
        Use only what was known on this day.
    reviewed
        Cases that an investigator confirmed or cleared: provider_id, is_fraud and known_date. They overrule
        label files but, having been picked by their scores, never measure a ranking.

    Examples
    --------
    >>> from pathlib import Path
    >>> from claimsift import simulate, sources
    >>> resolve(sources.load(simulate.claims("data", providers=60), Path("cache"))).kind
    'sample'
    """
    if rules not in RULE_SETS:
        raise InputError(f"There are no label rules called {rules!r}. Choose one of {', '.join(RULE_SETS)}.")
    entries = exclusions.read_entries(dataset, known_by)
    published = exclusions.spans(entries)
    by_name = exclusions.spans_by_name(dataset, entries, known_by)
    revoked = exclusions.revocations_for_cause(dataset, known_by) if revocations else published.clear()
    has_list = revocations or dataset.has("exclusions")
    # Only claims have ids of their own, which `npis` links to the lists.
    npis, last_day = _claim_npis(dataset, has_list) if dataset.is_claims else (None, None)
    official = pl.concat([published, revoked], how="diagonal").with_columns(by_name=False)
    events = _keyed(pl.concat([official, by_name.with_columns(by_name=True)], how="diagonal"), npis)
    counting = events.filter(pl.col("rule").is_in(counted(rules, drug_felonies=drug_felonies)))

    filed = latest_verdicts(dataset.scan("labels").collect(), known_by)
    cases = latest_verdicts(reviewed, known_by)
    sources = {
        "yes in a label file": filed.join(cases, on="provider_id", how="anti"),
        ON_REVIEW: cases,
    }
    verdicts = pl.concat(rows.with_columns(reason=pl.lit(source)) for source, rows in sources.items())
    confirmed = verdicts.filter("is_fraud")
    list_applies = has_list and (npis is None or npis.height > 0)
    # A payer's label file says who was examined, which a list of exclusions cannot improve on.
    kind: Kind = "exclusions" if list_applies and (npis is None or filed.is_empty()) else _kind(filed, cases)

    last_positive = last_positive_year(rules)
    if npis is not None:
        last_positive = pl.when(positive_in_extract(rules, last_day)).then(EVERY_YEAR)
    # Each table says a provider's last positive year, or that its other years are negative, or are not.
    listed = [counting.group_by("provider_id").agg(last_positive=last_positive)]
    judged = [
        confirmed.select("provider_id", last_positive=pl.col("since").dt.year().fill_null(EVERY_YEAR)),
        verdicts.select("provider_id", clean=~pl.col("is_fraud")),
        filed.select("provider_id", in_label_file=pl.lit(True)),
    ]
    if rules == "default":
        listed.append(events.select("provider_id", clean=pl.lit(False)))
    if kind == "exclusions":
        listed.append((events if npis is None else npis).select("provider_id", clean=pl.lit(True)))

    meaning = _MEANINGS[rules] if kind == "exclusions" else "Exclusions add positives to the label file's."
    notes = [f"{meaning} An exclusion is not proof of fraud."] if list_applies else []
    if has_list and not list_applies:
        notes.append("The exclusion list gives no labels, because no provider in the claims has an NPI.")
    if dataset.has("revocations") and not revocations:
        notes.append("The list of revoked providers was not used: it gives labels only on request.")
    if dataset.has("registry"):
        recovered = by_name.join(published, on="npi", how="anti")["npi"].n_unique()
        notes.append(f"NPIs recovered from NPPES by name and place, for training only: {recovered:,}.")

    # The list covers everyone alike. Providers that a file adds to it may have been picked by their scores.
    is_added_to_list = kind == "exclusions" and filed.height > 0
    if is_added_to_list:
        notes.append("The model learns from the label file too, but is measured on the exclusions alone.")
    if cases.height:
        notes.append(
            f"Reviewed cases, which the model learns from but is never measured on: {cases.height:,}."
        )

    in_force = events.filter(~pl.col("by_name"), (pl.col("end") > (known_by or date.today())).fill_null(True))
    known = pl.concat(table["provider_id"] for table in (in_force, confirmed))
    labels = Labels(
        kind=kind,
        positives=_positives(counting, confirmed),
        exclusions=published.select(_SPAN).sort(_SPAN),
        excluded_addresses=exclusions.addresses(entries),
        already_known=known.unique().sort(),
        cleared=cases.filter(~pl.col("is_fraud"))["provider_id"].sort(),
        outcomes=_outcomes(listed + judged),
        unnamed=0 if kind == "exclusions" and npis is None else None,
        notes=tuple(notes),
    )
    if is_added_to_list:
        outcomes = _outcomes([*listed, *(rows.clear() for rows in judged)])
        return replace(labels, unreviewed=replace(labels, outcomes=outcomes))
    if cases.height:
        unreviewed = resolve(
            dataset, rules=rules, revocations=revocations, drug_felonies=drug_felonies, known_by=known_by
        )
        return replace(labels, unreviewed=unreviewed)
    return labels


def _claim_npis(dataset: Dataset, has_list: bool) -> tuple[pl.DataFrame, date | None]:
    """Each provider's NPIs, and the day on which the extract's last claim starts."""
    own_id = pl.when(pl.col("provider_id").str.contains(r"^\d{10}$")).then("provider_id")
    claims = dataset.scan("claims") if has_list else dataset.scan("claims").clear()
    found = claims.select("provider_id", "provider_npi").unique().collect(engine="streaming")
    npis = found.select("provider_id", npi=pl.coalesce("provider_npi", own_id)).drop_nulls().unique()
    return npis, dataset.last_day() if has_list else None


def _keyed(spans: pl.DataFrame, npis: pl.DataFrame | None) -> pl.DataFrame:
    return spans.with_columns(provider_id="npi") if npis is None else spans.join(npis, on="npi")


def _kind(filed: pl.DataFrame, cases: pl.DataFrame) -> Kind:
    if not filed["is_fraud"].all():
        return "sample"
    return "cases" if filed.height or cases.height else "none"


def _outcomes(evidence: list[pl.DataFrame]) -> pl.DataFrame:
    clean = pl.col("clean")
    return (
        pl.concat(evidence, how="diagonal_relaxed")
        .group_by("provider_id")
        .agg(
            pl.col("last_positive").max(),
            pl.col("in_label_file").any(),
            otherwise=pl.when(clean.any() & clean.all()).then(0),
        )
        .sort("provider_id")
    )


def _positives(counting: pl.DataFrame, confirmed: pl.DataFrame) -> pl.DataFrame:
    reason = pl.col("rule").replace_strict(GROUNDS, return_dtype=pl.String)
    events = [
        counting.select("provider_id", since="start", reason=reason, by_name="by_name"),
        confirmed.select("provider_id", "since", "reason", by_name=pl.lit(False)),
    ]
    return (
        pl.concat(events)
        .sort("provider_id", "since", "by_name", "reason", nulls_last=True)
        .unique("provider_id", keep="first", maintain_order=True)
    )
