"""How well the default ranker does on real labels, and what each of its parts adds.

    python -m benchmarks.ranker --data FOLDER --samples FOLDER [SECTION ...]

quality   five seeds on each real sample, with and without labels
ablation  the ranker with one part taken out
rounds    rounds of review on the Kaggle claims, starting with no labels
backtest  the Part B sample's past lists
planted   the signals that the real samples lack, on simulated files

The samples folder holds partb_providers, leie and kaggle/train.
"""

import argparse
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from datetime import date
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score, roc_auc_score

from benchmarks.measure import made_once, print_table, run_sections
from claimsift import backtest, simulate
from claimsift.core.norms import Norms
from claimsift.core.settings import Settings
from claimsift.evaluate.ranking import assess
from claimsift.features.catalog import MEASURES
from claimsift.features.measure import Topic
from claimsift.jobs.inputs import read_billing, read_labels
from claimsift.labels import Labels
from claimsift.leads import lead_list
from claimsift.leads.analysis import analyse
from claimsift.leads.backtest.catches import LENGTHS
from claimsift.leads.model import blend, inputs
from claimsift.leads.providers import ProviderTables
from claimsift.leads.training import ranker
from claimsift.sources import Dataset

SAMPLES = {"Part B sample": ("partb_providers", "leie"), "Kaggle claims": ("kaggle/train",)}
SHOWN = {"auc": "AUC", "average_precision": "Average precision", "recall_top_10_percent": "Cases in top 10%"}


@dataclass(frozen=True)
class Sample:
    dataset: Dataset
    labels: Labels
    providers: ProviderTables

    def rank(self, seed: int = 0, taught: Labels | None = None) -> pl.DataFrame:
        """The scores of a model that learned from `taught`, beside the true labels."""
        model = ranker.train(self.providers, taught or self.labels, {}, seed)
        return lead_list.score_table(model, self.providers, self.labels, None)

    def knowing(self, reviewed: pl.DataFrame | None = None) -> Labels:
        """The labels of someone who has no label files, only these reviewed cases."""
        billing = tuple(each for each in self.dataset.stored if each.table not in ("labels", "exclusions"))
        return read_labels(replace(self.dataset, stored=billing), Settings(), reviewed=reviewed)

    def without(self, *topics: Topic, findings: bool = False) -> Sample:
        """The same sample with these topics' measures unknown and, if asked, no findings."""
        hidden = replace(self.providers, folder=self.providers.folder / "hidden")
        for period in hidden.periods:
            table = self.providers.scan(period).collect()
            names = [name for name in table.columns if name in MEASURES and MEASURES[name].topic in topics]
            table = table.with_columns(pl.lit(None, pl.Float32).alias(name) for name in names)
            hidden.write(period, table.with_columns(pl.col("^finding_.*$") * (not findings)))
        return replace(self, providers=hidden)


@contextmanager
def opened(root: Path, *names: str) -> Iterator[Sample]:
    with TemporaryDirectory() as scratch:
        dataset = read_billing([root / name for name in names], Path(scratch), Settings())
        labels = read_labels(dataset, Settings())
        yield Sample(dataset, labels, analyse(dataset, labels, Norms(), Path(scratch, "providers")).providers)


def mean_interval(measures: list[dict[str, Any]]) -> str:
    value, low, high = (np.mean([each[end] for each in measures]) for end in ("value", "low", "high"))
    return f"{value:.3f} ({low:.3f} to {high:.3f})"


def quality(options: argparse.Namespace) -> None:
    rows, agreements = [], []
    for title, names in SAMPLES.items():
        with opened(options.samples, *names) as sample:
            runs = [sample.rank(seed) for seed in range(5)]
            unlabelled = assess(sample.rank(taught=sample.knowing()))
        assessed = [assess(scores, seed=seed) for seed, scores in enumerate(runs)]
        rankings = {
            "With labels": assessed,
            "Without labels": [unlabelled],
            "Dollars paid": [{name: unlabelled[name]["baseline"] for name in SHOWN}],
        }
        for ranking, results in rankings.items():
            rows.append((title, ranking, *(mean_interval([each[n] for each in results]) for n in SHOWN)))
        latest = (scores.filter(pl.col("period").eq_missing(pl.max("period"))) for scores in runs)
        tops = [set(scores["provider_id"][:100]) for scores in latest]
        shared = [len(one & other) for one, other in combinations(tops, 2)]
        agreements.append((title, f"{np.mean(shared):.0f}", f"{min(shared)}"))
    print_table(("Data", "Ranking", *SHOWN.values()), rows)
    print_table(("Data", "Of the top 100, two seeds share", "Fewest in ten pairs"), agreements)


def paired(scores: list[pl.DataFrame], reference: list[pl.DataFrame], measure: str) -> str:
    """The mean change over seeds. Standing in for dollars, the reference gets the paired interval."""
    changes = []
    for one, other in zip(scores, reference, strict=True):
        rival = other.select("provider_id", "period", paid="score")
        both = one.drop("paid").join(rival, on=["provider_id", "period"], nulls_equal=True)
        changes.append(assess(both)[measure]["difference"])
    value, low, high = (np.mean([each[end] for each in changes]) for end in ("value", "low", "high"))
    return f"{value:+.3f} ({low:+.3f} to {high:+.3f})"


def ablation(options: argparse.Namespace) -> None:
    unconstrained = property(
        lambda vocabulary, own=inputs.Vocabulary.monotone.fget: [0] * len(own(vocabulary))
    )
    settings: dict[str, Callable[[], AbstractContextManager[Any]]] = {
        "The network": lambda: patch.object(blend, "SHARE_OF_TREES", 1),
        "The trees": lambda: patch.object(blend, "SHARE_OF_TREES", 0),
        "Bagging over repeats": lambda: patch.object(ranker, "REPEATS", 1),
        "Monotone constraints": lambda: patch.object(inputs.Vocabulary, "monotone", unconstrained),
    }
    measures: dict[str, Callable[[Sample], Sample]] = {
        "Patient age and sickness": lambda sample: sample.without(Topic.PATIENTS),
        "Largest and longest claims": lambda sample: sample.without(Topic.EXTREMES),
        "Code mix, months, network, findings": lambda sample: sample.without(
            Topic.CODES, Topic.CHANGE, Topic.NETWORK, findings=True
        ),
    }
    for title, names in SAMPLES.items():
        with opened(options.samples, *names) as sample, patch.object(ranker, "REPEATS", 2):
            whole, rows = [sample.rank(seed) for seed in range(3)], []
            for part in (*settings, *measures):
                with settings.get(part, nullcontext)():
                    lesser = measures[part](sample) if part in measures else sample
                    scores = [lesser.rank(seed) for seed in range(3)]
                rows.append((part, *(paired(scores, whole, name) for name in ("auc", "average_precision"))))
        print_table((f"{title}, without", "Change in AUC", "Change in average precision"), rows)


def rounds(options: argparse.Namespace) -> None:
    rows = []
    with opened(options.samples, *SAMPLES["Kaggle claims"]) as sample:
        first = sample.rank(taught=sample.knowing())
        scores, reviewed = first, first.clear()
        for size in (20, 30, 50, 100, 100, 100):
            waiting = scores.join(reviewed, on="provider_id", how="anti", maintain_order="left")
            reviewed = pl.concat([reviewed, waiting.head(size)])
            cases = reviewed.select("provider_id", is_fraud=pl.col("label") == 1, known_date=date(2010, 1, 1))
            scores = sample.rank(taught=sample.knowing(cases))
            before, after = (each.join(reviewed, on="provider_id", how="anti") for each in (first, scores))
            changes = (
                " to ".join(f"{measure(rest['label'], rest['score']):.3f}" for rest in (before, after))
                for measure in (roc_auc_score, average_precision_score)
            )
            rows.append((f"{len(reviewed)}", f"{cases['is_fraud'].sum()}", *changes))
    print_table(("Reviewed", "Confirmed", "AUC on the rest", "Average precision on the rest"), rows)


def replayed(options: argparse.Namespace) -> None:
    with TemporaryDirectory() as out:
        figures = backtest([options.samples / name for name in SAMPLES["Part B sample"]], out)
    rows = []
    for name, title in figures["rankings"].items():
        recalls = (figures["overall"]["results"][name][length]["recall"] for length in LENGTHS)
        rows.append((title, *("{value:.1%} ({low:.1%} to {high:.1%})".format(**each) for each in recalls)))
    print_table((f"Share of {figures['overall']['cases']} later cases caught", *LENGTHS.values()), rows)


def simulate_years(folder: Path, providers: int) -> None:
    simulate.public(folder, providers=providers, years=range(2020, 2024), seed=7)


def planted(options: argparse.Namespace) -> None:
    providers = round(60_000 * options.scale)
    folder = made_once(options.data / f"planted-{providers}", simulate_years, providers)
    truth = pl.read_parquet(folder / ".truth.parquet").filter(pl.col("scheme") != "billed_after_exclusion")
    with opened(folder, ".") as sample:
        plain = sample.without(
            Topic.CODES, Topic.CHANGE, Topic.DRUGS, Topic.PLACE, Topic.NETWORK, findings=True
        )
        rankings = {
            "Every signal": sample.rank(),
            "Size, rates and patients only": plain.rank(),
            "Every signal, no labels": sample.rank(taught=sample.knowing()),
        }
    found = truth.select("provider_id", "scheme")
    for title, scores in rankings.items():
        running = scores.join(truth, on="provider_id").filter(pl.col("period") >= pl.col("since"))
        best = running.group_by("provider_id").agg((pl.max("percentile") > 99).alias(title))
        found = found.join(best, on="provider_id")
    counts = found.group_by("scheme").agg(pl.len(), pl.col(list(rankings)).sum()).sort("scheme")
    print_table(("Scheme", "Planted", *rankings), ([*map(str, row)] for row in counts.iter_rows()))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--samples", type=Path, required=True, help="the folder of real samples")
    sections = {"quality": quality, "ablation": ablation, "rounds": rounds}
    run_sections(parser, sections | {"backtest": replayed, "planted": planted})


if __name__ == "__main__":
    main()
