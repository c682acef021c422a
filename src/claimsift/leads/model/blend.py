"""Trees, a small network and the score that needs no labels, blended in log-odds."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from claimsift import learn
from claimsift.leads.model.inputs import Floats, Inputs
from claimsift.leads.model.model import Arrays, arrays_under
from claimsift.learn.trees.nodes import Nodes, are_sound, leaf_sums
lazy from claimsift.learn import NeuralNetClassifier, Table
lazy from claimsift.learn.table import Schema

SHARE_OF_TREES = 0.6
#: A dataclass looks up its fields' types. An alias is not followed, which spares loading the learners.
type _Network = NeuralNetClassifier


@dataclass(frozen=True)
class Blend:
    """The learners of one fit."""

    #: For each category, the log of each level's positives over those expected.
    rates: list[Floats]
    trees: Nodes
    network: _Network
    #: The learners' share of the blend. A handful of cases may nudge the ranking, not replace it.
    learned_share: float

    def log_odds(self, inputs: Inputs) -> Floats:
        """The blended score, before calibration."""
        trees = leaf_sums(self.trees, for_trees(inputs, self.rates).T)
        network = self.network.predict_proba(for_network(inputs, self.rates))[:, 1]
        learned = SHARE_OF_TREES * trees + (1 - SHARE_OF_TREES) * logit(network.clip(1e-7, 1 - 1e-7))
        blended = self.learned_share * learned + (1 - self.learned_share) * inputs.unlabelled_score
        return np.asarray(blended, dtype=np.float32)

    def to_arrays(self) -> Arrays:
        """The blend as plain arrays."""
        parts: dict[str, Arrays] = {
            "rates": {str(place): rate for place, rate in enumerate(self.rates)},
            "trees": self.trees,
            "network": learn.to_arrays(self.network),
        }
        arrays = {f"{part}:{key}": array for part, own in parts.items() for key, array in own.items()}
        return arrays | {"learned_share": np.array(self.learned_share)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Blend:
        """The blend that `to_arrays` described. Raise ValueError if its parts do not fit together."""
        network, trees = learn.from_arrays(arrays_under("network:", arrays)), arrays_under("trees:", arrays)
        # The trees read all that the network does, and the outlier score.
        if not isinstance(network, learn.NeuralNetClassifier) or not are_sound(
            trees, len(network.schema_.levels) + 1
        ):
            raise ValueError("its trees do not fit its inputs")
        return cls(
            list(arrays_under("rates:", arrays).values()), trees, network, float(arrays["learned_share"])
        )


def look_up(rates: list[Floats], categories: NDArray[np.int32]) -> list[Floats]:
    """Each provider's rate for its level of each category."""
    return [rate[codes] for rate, codes in zip(rates, categories, strict=True)]


def for_trees(inputs: Inputs, rates: list[Floats]) -> Floats:
    """The trees' inputs, with a column for each provider. A category comes as its rate."""
    return np.vstack([inputs.numbers, inputs.outlier_score, *look_up(rates, inputs.categories)])


def for_network(inputs: Inputs, rates: list[Floats]) -> Table:
    """The network's inputs. It learns its own vector for each specialty and state."""
    numbers, codes = (np.ascontiguousarray(each.T) for each in (inputs.numbers, inputs.categories))
    levels: list[list[str | None] | None] = [None] * numbers.shape[1]
    levels += [list(map(str, range(len(rate)))) for rate in rates]
    return Table(Schema(None, levels), numbers, codes, np.arange(len(numbers), dtype=np.int32))
