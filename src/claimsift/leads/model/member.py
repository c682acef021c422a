"""One fold's model: a blend of learners, calibrated on providers that the learners did not see."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from claimsift.leads.model.blend import Blend
from claimsift.leads.model.calibration import Calibration
from claimsift.leads.model.inputs import Inputs, Vocabulary
from claimsift.leads.training.examples import Examples

#: Fewer providers than this in either class cannot be split in two and still teach anything.
_FEWEST_OF_A_CLASS = 4


@dataclass(frozen=True)
class Member:
    """Scores providers whose labels it never saw."""

    #: For the blend's score, and for the standing among peers of providers unlike those it trained on.
    for_peers: Calibration
    blend: Blend | None = None
    for_blend: Calibration | None = None

    @classmethod
    def without_labels(cls, inputs: Inputs, stands_for: NDArray[np.float64]) -> "Member":
        """Rank against peers alone."""
        return cls(Calibration.to_ranks(inputs.standing, stands_for))

    @classmethod
    def fit(cls, examples: Examples, vocabulary: Vocabulary, seed: int, *, randomised: bool) -> "Member":
        """Everything that uses labels happens here, on the training folds alone."""
        negatives = examples.rows.filter(label=0)["provider"].n_unique()
        if min(examples.positives, negatives) < _FEWEST_OF_A_CLASS:
            return cls.without_labels(examples.read(), examples.rows["stands_for"].to_numpy())
        drawn = examples.draw(seed)
        inputs, labels, weights = drawn.read(), drawn.labels, drawn.rows["stands_for"].to_numpy()

        def fit_blend(chosen: Examples) -> Blend:
            return Blend.fit(chosen, vocabulary, examples.trust(), seed, randomised=randomised)

        first = drawn.halves(seed + 1)
        held_out = np.empty(len(labels), dtype=np.float32)
        for half in (first, ~first):
            held_out[half] = fit_blend(drawn.where(~half)).log_odds(drawn.where(half).read())
        return cls(
            Calibration.to_labels(inputs.standing, labels, weights),
            fit_blend(drawn),
            Calibration.to_labels(held_out, labels, weights),
        )

    def log_odds(self, inputs: Inputs, unfamiliar: NDArray[np.bool_]) -> NDArray[np.float64]:
        """The final log-odds of each provider."""
        by_peers = self.for_peers.log_odds(inputs.standing, inputs.lift)
        if self.blend is None or self.for_blend is None:
            return by_peers
        return np.where(
            unfamiliar, by_peers, self.for_blend.log_odds(self.blend.log_odds(inputs), inputs.lift)
        )
