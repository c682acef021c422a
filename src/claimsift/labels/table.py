"""The resolved labels, and how they are put on a table of providers."""

from dataclasses import dataclass, replace
from typing import Literal

import polars as pl

Kind = Literal["none", "exclusions", "sample", "cases"]
_PAST_LEADS = (
    "The label file names under half of the providers, and those are mostly cases or stand out far more than "
    "the rest. It is read as past leads rather than a fair sample, and its noes as cleared."
)


@dataclass(frozen=True, eq=False)
class Labels:
    """What is known of each provider's outcome. Made by `resolve`."""

    #: Where negatives come from: nowhere, an exclusion list, a label file's noes, or only cleared cases.
    kind: Kind
    #: provider_id, since, reason, by_name: the earliest event of each positive provider.
    positives: pl.DataFrame
    #: npi, rule, start, end, waiver_date, waiver_state: every span with a published NPI, under any rule and
    #: whether or not it bills. `end` is the first day that is not known to be excluded.
    exclusions: pl.DataFrame
    #: provider_id (null without a published NPI), street, zip_code, start.
    excluded_addresses: pl.DataFrame
    #: Providers who are no news as leads: excluded now, or confirmed.
    already_known: pl.Series
    #: Providers whom an investigator has reviewed and cleared.
    cleared: pl.Series
    #: provider_id, last_positive (a year), otherwise (the label of any other year), in_label_file.
    outcomes: pl.DataFrame
    #: The label of a provider that `outcomes` does not name.
    unnamed: int | None
    notes: tuple[str, ...]
    #: provider_id, period, label: for a finished table, which states the label of each row itself.
    stated: pl.DataFrame | None = None
    #: If any of these labels are the outcomes of leads: what was known without those.
    unreviewed: Labels | None = None

    @property
    def is_fair_sample(self) -> bool:
        """Whether `outcomes_to_measure` has negatives of its own, and not just everyone who is no case."""
        return (self.unreviewed or self).kind != "cases"

    def outcomes_to_measure(self, rows: pl.DataFrame) -> pl.Series:
        """The labels that may judge a ranking. A ranking picked the leads, so their outcomes may not."""
        label = (self.unreviewed or self).attach(rows)["label"]
        return label if self.is_fair_sample else label.fill_null(0)

    def attach(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Add `label` (1, 0 or null) to rows with `provider_id` and `period`, keeping their order."""
        keys = rows.select("provider_id", "period")
        if self.stated is not None:
            stated = keys.join(
                self.stated, on=keys.columns, how="left", nulls_equal=True, maintain_order="left"
            )
            return rows.with_columns(stated["label"])
        outcomes = self.outcomes.with_columns(named=True)
        label = (
            pl.when(pl.col("period").cast(pl.Int32).fill_null(0) <= pl.col("last_positive"))
            .then(1)
            .when("named")
            .then("otherwise")
            .otherwise(self.unnamed)
        )
        joined = keys.join(outcomes, on="provider_id", how="left", maintain_order="left")
        return rows.with_columns(joined.select(label=label.cast(pl.Int8)))

    def describe(self, rows: pl.DataFrame) -> list[str]:
        """Sentences for a report on how `rows` are labelled."""
        rows = self.attach(rows.select("provider_id", "period"))
        positives = self.positives.join(rows.filter(pl.col("label") == 1), on="provider_id", how="semi")
        sentences = []
        if positives.height:
            counts = positives.group_by("reason").len().sort("len", "reason", descending=[True, False])
            reasons = "; ".join(f"{reason}, {count:,}" for reason, count in counts.iter_rows())
            sentences.append(f"Positive providers: {positives.height:,} ({reasons}).")
        if by_name := positives["by_name"].sum():
            sentences.append(f"Positive providers that rest on a match of name and place: {by_name:,}.")
        unbilled = self.outcomes.filter("in_label_file").join(rows, on="provider_id", how="anti")
        if unbilled.height:
            sentences.append(
                f"Labelled providers left out because they have no billing: {unbilled.height:,}."
            )
        if self.kind != "none" and (unlabelled := rows["label"].null_count()):
            sentences.append(f"Rows of neither class, which are still scored: {unlabelled:,}.")
        return [*sentences, *self.notes]

    def as_past_leads(self) -> Labels:
        """The same labels, read as the outcomes of past leads and so as no fair sample."""
        noes = self.outcomes.filter("in_label_file", pl.col("last_positive").is_null())["provider_id"]
        cleared = pl.concat([self.cleared, noes]).unique().sort()
        nothing = replace(self, kind="none", outcomes=self.outcomes.clear(), unnamed=None, unreviewed=None)
        return replace(
            self, kind="cases", cleared=cleared, notes=(*self.notes, _PAST_LEADS), unreviewed=nothing
        )
