"""From files to a held-out score for every provider, beside pandas, imbalanced-learn and scikit-learn.

    python -m benchmarks.whole_job --data FOLDER [--scale SHARE] [forest logistic]

Both sides read a year of simulated Part B lines and an exclusion list, build the papers' table, and score it
in five folds with one of the papers' methods. `claimsift run`, which does much more, is timed beside them.
"""

import argparse
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.measure import (
    Measurement,
    count_rows,
    measure,
    print_measurements,
    print_ratios,
    run_sections,
    to_leads,
)
from benchmarks.part_b_jobs import DRUG, KEYS, NUMBERS, STATISTICS
from benchmarks.public_files import TABLE_PROVIDERS, YEARS, simulated

METHODS = {"forest": "a forest with RUS 90:10", "logistic": "logistic regression with ROS 50:50"}


def with_claimsift(method: str, lines: Path, exclusions: Path) -> int:
    from claimsift import labels, learn
    from claimsift.evaluate import splits
    from claimsift.features.paper import public_tables
    from claimsift.sources import load

    with TemporaryDirectory(dir=lines.parent.parent) as scratch:
        dataset = load([lines, exclusions], Path(scratch))
        table = public_tables(dataset)["part_b"]
        rows = labels.resolve(dataset, rules="neural").attach(table.collect())
    X, y = learn.Table.of(rows.select(*table.numbers, "specialty")), rows["label"].to_numpy()
    settings = {"forest": {"sampling": "rus 90:10"}, "logistic": {"sampling": "ros 50:50", "C": 1.0}}[method]
    learner, scores = learn.like_spark(method, random_state=0, **settings), np.empty(len(y))
    for train, test in splits.folds(y, 5):
        scores[test] = learner.fit(X.take(train), y[train]).predict_proba(X.take(test))[:, 1]
    return len(scores)


def with_usual_tools(method: str, lines: Path, exclusions: Path) -> int:
    import pandas as pd
    from imblearn.over_sampling import RandomOverSampler
    from imblearn.pipeline import make_pipeline
    from imblearn.under_sampling import RandomUnderSampler
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict
    from sklearn.preprocessing import StandardScaler

    rows = pd.read_csv(lines, engine="pyarrow", usecols=[*KEYS, DRUG, *NUMBERS])
    table = rows[rows[DRUG] == "N"].groupby(KEYS, sort=False)[NUMBERS].agg(STATISTICS).fillna(0)
    listed = pd.read_csv(exclusions, engine="pyarrow", usecols=["NPI", "EXCLDATE"])
    later = listed.loc[listed["EXCLDATE"] >= YEARS[-1] * 10_000 + 701, "NPI"]
    y = table.index.get_level_values(0).isin(later)
    X = np.hstack([table.to_numpy(np.float32), pd.get_dummies(table.index.get_level_values(1)).to_numpy()])
    steps = {
        "forest": (
            RandomUnderSampler(sampling_strategy=1 / 9, random_state=0),
            RandomForestClassifier(max_depth=16, max_features=1 / 3, n_jobs=-1, random_state=0),
        ),
        "logistic": (
            StandardScaler(),
            RandomOverSampler(random_state=0),
            LogisticRegression(solver="newton-cholesky"),
        ),
    }
    return len(cross_val_predict(make_pipeline(*steps[method]), X, y, cv=5, method="predict_proba"))


@cache
def whole_run(data: Path, lines: Path, exclusions: Path) -> Measurement:
    return to_leads(data, lines, exclusions)


def race(method: str, options: argparse.Namespace) -> None:
    [lines], lists = simulated(options.data, "part_b", round(TABLE_PROVIDERS * options.scale), YEARS[-1:])
    exclusions, rows = next(path for path in lists if path.name == "UPDATED.csv"), count_rows(lines)
    ours, usual = (measure(job, method, lines, exclusions) for job in (with_claimsift, with_usual_tools))
    if ours.result != usual.result:
        raise SystemExit(f"The tools scored {ours.result} and {usual.result} providers.")
    run = whole_run(options.data, lines, exclusions)
    results = {"claimsift, the same method": ours, "The usual tools": usual, "`claimsift run`": run}
    print_measurements(f"{rows:,} simulated rows to scores by {METHODS[method]}", results)
    print_ratios(
        {
            "The same method, speed against the usual tools": usual.seconds / ours.seconds,
            "`claimsift run`, speed against the usual tools": usual.seconds / run.seconds,
        }
    )


if __name__ == "__main__":
    run_sections(
        argparse.ArgumentParser(description=__doc__), {name: partial(race, name) for name in METHODS}
    )
