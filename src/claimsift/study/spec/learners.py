"""The learners that a study file can name, and the settings that a search can draw for them."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict
from scipy import stats
from sklearn.model_selection import ParameterGrid, ParameterSampler

from claimsift import learn
from claimsift.learn.search import SPACES

_CLASSES = {
    "network": "NeuralNetClassifier",
    "logistic": "LogisticClassifier",
    "tree": "TreeClassifier",
    "forest": "ForestClassifier",
    "boosted": "BoostedTreesClassifier",
    "xgboost": "XGBoostClassifier",
}
LEARNERS = (*_CLASSES, "spark_logistic", "spark_forest", "spark_boosted")

#: Rankings that learn nothing from a cell's training rows but are measured on its test rows.
PAID, BEST_COLUMN, RANKER = "Dollars paid", "Best single column", "Default ranker"
REFERENCES = (PAID, BEST_COLUMN, RANKER)

#: The runner's to set.
_RESERVED = {"random_state", "n_jobs"}


class Span(BaseModel):
    """The numbers from `low` to `high`: whole ones if both ends are, unless they are drawn on a log scale."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    low: int | float
    high: int | float
    log: bool = False

    def distribution(self) -> Any:
        """As SciPy has it."""
        if not (0 if self.log else -float("inf")) < self.low < self.high:
            raise ValueError("a span's low must be below its high, and above 0 on a log scale")
        if self.log:
            return stats.loguniform(self.low, self.high)
        if isinstance(self.low, int) and isinstance(self.high, int):
            return stats.randint(self.low, self.high + 1)
        return stats.uniform(self.low, self.high - self.low)


type Space = Mapping[str, list[Any] | Span]


def make(name: str, settings: Mapping[str, Any], seed: int = 0) -> learn.Learner:
    """An unfitted learner on one core, so that its result is the same on any machine."""
    if name in _CLASSES:
        learner: learn.Learner = getattr(learn, _CLASSES[name])()
    else:
        learner = learn.like_spark(name.removeprefix("spark_"))
    if isinstance(weights := settings.get("class_weight"), dict):  # TOML's keys are text
        settings = {**settings, "class_weight": {int(label): weight for label, weight in weights.items()}}
    learner.set_params(**settings, random_state=seed, **({"n_jobs": 1} if hasattr(learner, "n_jobs") else {}))
    return learner


def defaults(name: str) -> dict[str, Any]:
    """The settings that a study may give this learner."""
    return {key: value for key, value in make(name, {}).get_params().items() if key not in _RESERVED}


def check(name: str, settings: Mapping[str, Any]) -> None:
    """Raise ValueError now for settings that a fit would refuse hours from now."""
    if unknown := sorted(settings.keys() - defaults(name).keys()):
        raise ValueError(
            f"{', '.join(unknown)} is no key of a cell, and {name} takes only {', '.join(defaults(name))}"
        )
    make(name, settings)._validate_params()
    if not all(isinstance(width, int) and width > 0 for width in settings.get("hidden_layers", [1]) or [0]):
        raise ValueError("hidden_layers must give each layer's width, as [32, 32]")
    if isinstance(sampler := learn.as_sampler(settings.get("sampling")), learn.sampling.Sampler):
        sampler.sizes(100, 1)
    elif sampler:
        learn.positive_share(sampler.ratio)


def draw(name: str, settings: Mapping[str, Any], space: Space, count: int, seed: int) -> list[dict[str, Any]]:
    """Random settings from `space`, or else from the usual ranges of what `settings` leaves open."""
    ranges = {key: each.distribution() if isinstance(each, Span) else each for key, each in space.items()}
    if not ranges:
        usual = SPACES[type(make(name, {})).__name__]
        ranges = {key: each for key, each in usual.items() if key not in settings}
    if all(isinstance(each, list) for each in ranges.values()):
        count = min(count, len(ParameterGrid(ranges)))
    return [
        {key: value.item() if hasattr(value, "item") else value for key, value in drawn.items()}
        for drawn in ParameterSampler(ranges, count, random_state=seed)
    ]
