"""The name under which `study.measures` imports `ScoreHistogram`."""

from claimsift.evaluate.histogram import ScoreHistogram

Tiers = ScoreHistogram
