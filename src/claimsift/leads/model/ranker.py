"""The default ranker, as a kind of model."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import polars as pl

from claimsift.core.settings import RankedBy
from claimsift.features.catalog import BILLING_FAMILIES, MEASURES, measures_among
from claimsift.features.peers import Peers
from claimsift.features.peers.gaps import length_of
from claimsift.leads.model import inputs
from claimsift.leads.model.member import Member
from claimsift.leads.model.model import HELD_OUT, Arrays, Card, Model, Scores
from claimsift.leads.providers import strength_column

Method = Literal["labels", "confirmed_cases", "peers"]
#: With fewer providers than this in either class, providers are ranked against their peers.
FEWEST_TO_LEARN_FROM = 10
#: The share of a family's measures that a period must have for the model to score it.
_LEAST_KNOWN = 0.4
_BY_PEERS = (
    "providers are ranked by how far, how surely and for how many dollars they stand apart from their peers, "
    "and by their findings. The risk score is not a probability."
)


class RankerCard(Card):
    """How the ranker was trained, and what it reads."""

    method: Method
    vocabulary: inputs.Vocabulary
    #: For each canonical table, the columns that its measures were made from.
    reads: dict[str, list[str]]
    by: RankedBy = "biller"

    @property
    def has_learned(self) -> bool:
        return self.method != "peers" or self.vocabulary.prior is not None

    def describe(self) -> str:
        if self.method == "labels":
            return (
                f"A model learned from {self.positives:,} known cases. {HELD_OUT} The risk score estimates "
                "how often a provider who bills like this is a known case; strong findings raise it further."
            )
        if self.method == "confirmed_cases":
            return (
                f"A model learned from {self.positives:,} confirmed cases, against the rest as background. "
                f"{HELD_OUT} The risk score says how much a provider bills like those cases, and understates "
                "the true risk, since the background holds cases not yet found."
            )
        if not self.positives:
            why = "There were no known cases to learn from (no labels, or no positive among them)"
        else:
            why = (
                f"The labels are too few to learn from ({self.positives:,} positive; a model needs "
                f"{FEWEST_TO_LEARN_FROM} providers of each class)"
            )
        if prior := self.vocabulary.prior:
            return (
                f"{why}, so providers are ranked by claimsift's prior: how {prior.positives:,} Part B "
                f"providers who were later excluded differed from their peers. {HELD_OUT} The risk score is "
                "not a probability."
            )
        return f"{why}, so {_BY_PEERS}"


@dataclass(frozen=True)
class Ranker(Model[RankerCard, Member]):
    """Scores a provider by its measures, its gaps to peers and its findings."""

    def divide(self, table: pl.DataFrame, peers: Peers) -> Iterator[tuple[Ranker, pl.DataFrame]]:
        yield self, table.with_columns(unfamiliar=self.is_unfamiliar(table, peers))

    def log_odds(self, table: pl.DataFrame, peers: Peers) -> Scores:
        read, length = inputs.read(table, peers, self.card.vocabulary), length_of(table)
        # What the learners know holds best at the length that they trained on. The outlier score is sturdier.
        familiarity = ~table["unfamiliar"].to_numpy() * min(length, 1 / length)
        return self.held_out_mean(
            table["provider_id"], lambda member, rows: member.log_odds(read.take(rows), familiarity[rows])
        )

    def typical(self, table: pl.DataFrame, peers: Peers) -> pl.DataFrame:
        """The peers' median of each measure that the provider has, and no findings."""
        measures = [each.name for each in measures_among(table.columns) if peers.knows(each.name)]
        return table.select(
            *(
                pl.when(pl.col(name).is_not_null()).then(peers.medians(table, name, or_everyone=True))
                for name in measures
            ),
            *(pl.col(strength_column(kind)) * 0 for kind in self.card.vocabulary.findings),
        )

    def member_arrays(self, member: Member) -> Arrays:
        return member.to_arrays()

    def is_unfamiliar(self, table: pl.DataFrame, peers: Peers) -> pl.Series:
        """Whether most of each provider's dollars lie in billing that the model was not trained on.

        That is a program or setting that no label covered, or one whose files for the period lack much of
        what the model relies on, such as a line file where it learned from summaries.
        """
        if self.card.method == "peers":
            return pl.repeat(False, len(table), eager=True)
        vocabulary, families = self.card.vocabulary, []
        for family in vocabulary.families:
            known = [peers.knows(name) for name in vocabulary.relies_on if MEASURES[name].family == family]
            if sum(known) >= _LEAST_KNOWN * len(known):
                families.append(family)
        familiar = inputs.paid_in(table, families)
        everything = inputs.paid_in(table, [family.name for family in BILLING_FAMILIES])
        return table.select(familiar < everything / 2).to_series()
