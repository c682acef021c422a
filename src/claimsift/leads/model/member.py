"""One fold of the default ranker: a blend of learners, and its calibration."""

from dataclasses import astuple, dataclass

import numpy as np

from claimsift.leads.model.blend import Blend
from claimsift.leads.model.calibration import Calibration
from claimsift.leads.model.inputs import Inputs
from claimsift.leads.model.model import Arrays, Scores


@dataclass(frozen=True)
class Member:
    """Scores providers whose labels it never saw."""

    #: Calibrates the unlabelled score, for providers unlike those that it trained on, or without labels.
    for_peers: Calibration
    blend: Blend | None = None
    for_blend: Calibration | None = None

    def log_odds(self, inputs: Inputs, familiarity: Scores) -> Scores:
        """The final log-odds. `familiarity` is the blend's share of each, beside the other's."""
        by_peers = self.for_peers.log_odds(inputs.unlabelled_score, inputs.boost)
        if self.blend is None or self.for_blend is None:
            return by_peers
        by_blend = self.for_blend.log_odds(self.blend.log_odds(inputs), inputs.boost)
        return familiarity * by_blend + (1 - familiarity) * by_peers

    def to_arrays(self) -> Arrays:
        """The member as plain arrays."""
        lines = np.array([astuple(each) for each in (self.for_peers, self.for_blend) if each])
        return {"calibrations": lines, **(self.blend.to_arrays() if self.blend else {})}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Member:
        """The member that `to_arrays` described."""
        for_peers, *for_blend = (Calibration(*line) for line in arrays["calibrations"].tolist())
        return cls(for_peers, Blend.from_arrays(arrays), *for_blend) if for_blend else cls(for_peers)
