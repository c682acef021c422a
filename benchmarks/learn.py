"""Time each learner beside its peers, on a simulated table of a million rows with 0.03% positives.

    python -m benchmarks.learn --data FOLDER [--scale 0.1] [network logistic forest boosted cell memory]

The peers are in benchmarks/requirements.txt, and Spark needs Java.
"""

import os
import tracemalloc
from argparse import ArgumentParser, Namespace

from benchmarks import learn_classic as classic
from benchmarks import learn_data
from benchmarks import learn_networks as networks
from benchmarks.measure import made_once, measure, print_ratios, print_table, run_sections

ROWS = 1_000_000
MEMORY_ROWS = 3_400_000
FOREST_TREES = 20
OURS = "claimsift"


def _data(options: Namespace) -> learn_data.Data:
    rows = round(ROWS * options.scale)
    return learn_data.Data(made_once(options.data / f"learn-{rows}", learn_data.write, rows))


def _race(title: str, data: learn_data.Data, jobs: dict[str, tuple]) -> dict[str, float]:
    """Print each job's time and AUC. Returns how many times faster claimsift is than each peer."""
    runs = {name: measure(job, data, *arguments) for name, (job, *arguments) in jobs.items()}
    ratios = {name: run.seconds / runs[OURS].seconds for name, run in runs.items()}
    print(f"### {title}\n")
    rows = [
        (name, f"{run.seconds:.2f}", f"{ratios[name]:.1f}x", f"{run.result:.4f}")
        for name, run in runs.items()
    ]
    print_table(("Tool", "Seconds", "Of claimsift's", "AUC"), rows)
    return {name: ratio for name, ratio in ratios.items() if name != OURS}


def network(options: Namespace) -> None:
    cores, data = os.cpu_count() or 1, _data(options)
    jobs = {
        OURS: (networks.ours, 1),
        f"{OURS}, one a core": (networks.ours, cores),
        "JAX scan": (networks.jax_scan, 1),
        "JAX scan, one a core": (networks.jax_scan, cores),
        "Keras": (networks.keras_fit, 1),
        "Keras, 64 steps a call": (networks.keras_fit, 64),
    }
    runs = {name: measure(job, data, setting) for name, (job, setting) in jobs.items()}
    rates = {name: run.result[0] / run.seconds / 1e6 for name, run in runs.items()}
    print("### The network\n")
    print(f"claimsift is timed over {networks.EPOCHS} epochs, the peers over fewer once compiled.\n")
    rows = [(name, f"{rates[name]:.2f}", f"{run.result[1]:.4f}") for name, run in runs.items()]
    print_table(("Tool", "Million rows a second", f"AUC after {networks.PEER_EPOCHS} epochs"), rows)
    one, many, scan, scans, *keras = rates.values()
    print_ratios(
        {
            "One network, against JAX": one / scan,
            "One network, against the faster Keras": one / max(keras),
            "One per core, against the faster JAX": many / max(scan, scans),
            "One per core, against the faster Keras": many / max(keras),
        }
    )


def logistic(options: Namespace) -> None:
    jobs = {OURS: (classic.ours, "logistic", {"sampling": "ros 50:50", "C": 1.0})}
    for solver in ("lbfgs", "newton-cholesky"):
        settings = {"solver": solver, "C": 1.0}
        jobs[f"imbalanced-learn and scikit-learn, {solver}"] = classic.scikit, "logistic", settings, True
    ratios = _race("Logistic regression, ROS 50:50", _data(options), jobs)
    print_ratios({"Against the faster solver": min(ratios.values())})


def _trees(title: str, options: Namespace, name: str, settings: dict) -> None:
    tools = {OURS: classic.ours, "scikit-learn": classic.scikit, "Spark MLlib": classic.spark}
    ratios = _race(title, _data(options), {tool: (job, name, settings) for tool, job in tools.items()})
    print_ratios({"Against the faster peer": min(ratios.values())})


def forest(options: Namespace) -> None:
    title = f"The rarity study's forest, unsampled, {FOREST_TREES} of its 100 trees"
    _trees(title, options, "forest", {"n_estimators": FOREST_TREES})


def boosted(options: Namespace) -> None:
    _trees(
        "The rarity study's boosted trees, unsampled (scikit-learn's are its histogram ones)",
        options,
        "boosted",
        {},
    )


def cell(options: Namespace) -> None:
    speedups = {}
    for name in ("logistic", "forest", "boosted"):
        jobs = {
            OURS: (classic.our_cell, name),
            "imbalanced-learn and scikit-learn": (classic.scikit_cell, name),
        }
        ratios = _race(f"Five folds of RUS {classic.CELL_RATIO}: {name}", _data(options), jobs)
        speedups[f"A RUS cell: {name}"] = min(ratios.values())
    print_ratios(speedups)


def _allocated(rows: int, kind: str, settings: dict) -> list[int]:
    """The most bytes held at once, unsampled and oversampled: the encoded table and all that a fit adds."""
    from claimsift import learn

    X, y = learn_data.simulate(rows, 0)
    table, learner, peaks = learn.Table.of(X), getattr(learn, kind)(random_state=0, **settings), []
    learner.fit(table[:50_000], y[:50_000])
    for sampling in (None, "ros 50:50"):
        tracemalloc.start()
        learner.set_params(sampling=sampling).fit(table, y)
        peaks.append(table.numbers.nbytes + table.codes.nbytes + tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    return peaks


def memory(options: Namespace) -> None:
    rows, learners = (
        round(MEMORY_ROWS * options.scale),
        {"NeuralNetClassifier": {"epochs": 1}, "LogisticClassifier": {}},
    )
    peaks = {kind: measure(_allocated, rows, kind, settings).result for kind, settings in learners.items()}
    print(f"### Memory of a fit on {rows:,} rows: the table and every array made from it\n")
    sizes = [(kind, *(f"{peak / 1e6:.0f}" for peak in pair)) for kind, pair in peaks.items()]
    print_table(("Learner", "Unsampled MB", "ROS 50:50 MB"), sizes)
    added = {kind: 100 * (oversampled / plain - 1) for kind, (plain, oversampled) in peaks.items()}
    print_table(
        ("Learner", "Memory added by oversampling"),
        [(kind, f"{share:.1f}%") for kind, share in added.items()],
    )


if __name__ == "__main__":
    sections = (network, logistic, forest, boosted, cell, memory)
    run_sections(ArgumentParser(description=__doc__), {section.__name__: section for section in sections})
