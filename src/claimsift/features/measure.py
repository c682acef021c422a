"""A measure of a provider: its formula, its unit and its words, defined in one place."""

from dataclasses import dataclass, replace
from enum import Enum, StrEnum

import numpy as np
import polars as pl
from numpy.typing import NDArray


class Topic(StrEnum):
    """Measures of one topic tell much the same story, so a lead gets one reason a topic."""

    SIZE = "Size"
    INTENSITY = "Use per patient"
    PRICE = "Price"
    EXTREMES = "Extreme claims"
    CODES = "Mix of codes"
    DRUGS = "Drugs"
    PATIENTS = "Patients"
    NETWORK = "Links to others"
    CHANGE = "Change over time"
    PLACE = "Place"


class Unit(Enum):
    """How a value is written, and on what scale two values are compared."""

    COUNT = "count"
    DOLLARS = "dollars"
    RATIO = "ratio"
    SHARE = "share"
    LEVEL = "level"

    def write(self, value: float) -> str:
        """The value as it reads in a sentence."""
        if self is Unit.SHARE:
            return f"{value:.1%}" if 0 < value < 0.1 else f"{value:.0%}"
        if self is Unit.DOLLARS:
            return f"${value:,.2f}" if 0 < abs(value) < 10 else f"${value:,.0f}"
        if abs(value) >= 100 or (self is Unit.COUNT and value == round(value)):
            return f"{value:,.0f}"
        return f"{value:.2f}" if abs(value) < 2 else f"{value:.1f}"

    def transform(self, values: NDArray[np.float32]) -> NDArray[np.float32]:
        """Values on a scale where peers spread about evenly. Billing is skewed, so mostly a logarithm."""
        if self is Unit.LEVEL:
            return values
        if self is Unit.SHARE:
            evened: NDArray[np.float32] = 2 * np.arcsin(np.sqrt(np.clip(values, 0, 1)))
        else:
            evened = np.log(np.maximum(values, 0) + np.float32(0.05 if self is Unit.RATIO else 1))
        return evened


@dataclass(frozen=True, eq=False)
class Measure:
    """One number about a provider in a period."""

    key: str
    #: A sentence with `{value}` and `{family}`. Empty for a number that means nothing to a reader.
    phrase: str
    unit: Unit
    topic: Topic
    formula: pl.Expr
    #: How much a value above, or below, the peers' counts when there are no labels to learn from.
    high: float = 0
    low: float = 0
    #: A higher value may never lower the trees' score.
    monotone: bool = False
    #: Whether it says more of the provider's line of work than of its conduct, whatever its weights.
    is_context: bool = False
    #: For a measure that compares within codes: the code that adds most to it.
    code: pl.Expr | None = None
    #: What the input must hold for this measure to exist.
    needs: str = ""
    family: str = ""
    family_title: str = ""

    @property
    def name(self) -> str:
        """The measure's column in feature tables and saved models."""
        return f"{self.family}_{self.key}"

    @property
    def code_column(self) -> str:
        """The column that holds its `code`."""
        return f"{self.name}_code"

    @property
    def is_conduct(self) -> bool:
        """Whether a high value can be the grounds for a lead. Size and who the patients are never can."""
        return self.high > 0 and not self.is_context and self.topic not in (Topic.SIZE, Topic.PATIENTS)

    @property
    def title(self) -> str:
        """Its plain-language name."""
        words = self.key.replace("_", " ")
        title = f"{self.family_title}: {words}" if self.family_title else words
        return title[0].upper() + title[1:]

    def say(self, value: float) -> str:
        """The value in words, such as "4.1 Part B services a patient"."""
        return " ".join(self.phrase.format(value=self.unit.write(value), family=self.family_title).split())


@dataclass(frozen=True, eq=False)
class Family:
    """The measures of one public program, one setting of care, or the provider as a whole."""

    name: str
    measures: tuple[Measure, ...]
    #: How many observations the measures rest on. Few make a gap to peers less sure.
    volume: pl.Expr

    @classmethod
    def of(cls, name: str, title: str, volume: pl.Expr, *measures: Measure) -> Family:
        """Bind general measures to this family."""
        return cls(name, tuple(replace(each, family=name, family_title=title) for each in measures), volume)

    @property
    def volume_column(self) -> str:
        """The column that is null exactly when a provider has no billing in this family."""
        return f"{self.name}_volume"

    def measure(self, facts: pl.DataFrame) -> pl.DataFrame:
        """Each provider's measures, from one row of facts a provider."""
        values = (each.formula.cast(pl.Float64).alias(each.name) for each in self.measures)
        table = facts.select("provider_id", self.volume.fill_null(0).alias(self.volume_column), *values)
        numbers = pl.exclude("provider_id")
        # Single precision also hides the last-digit differences of sums taken in another order.
        table = table.with_columns(pl.when(numbers.is_finite()).then(numbers).cast(pl.Float32))
        codes = [each.code.alias(each.code_column) for each in self.measures if each.code is not None]
        return table.hstack(facts.select(codes).get_columns())


def requiring(what: str, *measures: Measure) -> tuple[Measure, ...]:
    """Mark measures that exist only where the input holds `what`."""
    return tuple(replace(each, needs=what) for each in measures)
