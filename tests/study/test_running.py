import json
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score

import claimsift
from claimsift import InputError, learn, study
from claimsift.core import progress
from claimsift.study.data import samples
from claimsift.study.execution import fit_log, scheduler
from tests.study import made

pytestmark = pytest.mark.usefixtures("no_report")

COLUMNS = {"target": "fraud", "group": "npi"}
ONE = "[[grid]]\nlearner = 'logistic'\nfolds = 2\nrepeats = 1\n"


def run(folder, rows, text=ONE, **options):
    return study.run(*made.write(folder, rows, text), folder / "out", **COLUMNS | options)


def assert_same(first, second):
    assert_frame_equal(first.fits.drop(made.TIMES), second.fits.drop(made.TIMES), check_exact=True)


def test_there_is_a_row_for_each_fit_under_each_protocol(small):
    fits = small.fits.filter(is_reference=False)
    assert len(fits.unique(["cell", "split", "repeat", "fold"])) == len(fits) == 4 * 2 * 2 * 3
    assert fits.select(pl.all_horizontal(pl.col("seed", "auc", "seconds") > 0).all()).item()


def test_holding_providers_apart_exposes_a_model_that_memorises_them(small):
    auc = {(cell, split): auc for cell, split, auc in small.cells["cell", "split", "auc"].rows()}
    assert auc["Trees/none", "rows"] > 0.9 > 0.8 > auc["Trees/none", "providers"]
    assert auc["Linear/none", "providers"] > 0.7


def test_a_table_without_dollars_gets_its_best_column_as_the_baseline(small):
    assert small.fits.filter(is_reference=True)["features"].list.first().unique().to_list() == ["signal"]


def test_a_fit_can_be_repeated_by_hand_from_its_seed(tmp_path, performed):
    results = run(tmp_path, made.providers(), ONE + "sampling = 'rus 50:50'")
    fit = next(fit for fit in performed if fit.learner == "logistic" and fit.sample.split == "providers")
    row = results.fits.filter(is_reference=False, split="providers", fold=fit.sample.fold).row(0, named=True)
    train, test = samples.sides(results.folder / "tables", fit.sample)
    learner = learn.LogisticClassifier(**json.loads(row["settings"]), random_state=row["seed"])
    scores = learner.fit(train.table, train.labels).predict_proba(test.table)[:, 1]
    assert row["auc"] == pytest.approx(roc_auc_score(test.labels, scores))


def test_the_order_of_rows_and_a_file_given_twice_change_nothing(small, tmp_path):
    file, table = made.write(tmp_path, made.providers().sample(fraction=1, shuffle=True, seed=3))
    twice = [table, shutil.copy(table, tmp_path / "copy.parquet")]
    assert_same(study.run(file, twice, tmp_path / "out", **COLUMNS), small)


def test_a_killed_study_resumes_to_the_same_results(small, tmp_path, performed):
    file, table = made.write(tmp_path, made.providers())
    command = "study", file, table, "--out", tmp_path / "out", "--target", "fraud", "--group", "npi"
    with subprocess.Popen([sys.executable, "-m", "claimsift", *command]) as process:
        while len(fit_log.read(tmp_path / "out")) < 5:
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    with next((tmp_path / "out" / "fits").glob("*.jsonl")).open("a") as cut_short:
        cut_short.write('\n["abc", {"auc": 0.')
    finished = fit_log.read(tmp_path / "out").keys()
    assert_same(study.run(file, table, tmp_path / "out", **COLUMNS), small)
    assert performed
    assert not finished & {fit.key for fit in performed}


@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl-C cannot be sent to one process")
def test_ctrl_c_leaves_in_the_middle_of_an_endless_fit(tmp_path):
    text = "[[grid]]\nrepeats = 1\nvary.model.a.learner = 'logistic'\n"
    text += "vary.model.b = { learner = 'network', epochs = 100_000_000 }"
    file, table = made.write(tmp_path, made.providers(), text)
    command = "study", file, table, "--out", tmp_path / "out", "--target", "fraud", "--group", "npi"
    # A test run in the background would pass on its own deafness to Ctrl-C.
    code = "import signal, claimsift.cli; signal.signal(2, signal.default_int_handler); claimsift.cli.main()"
    with subprocess.Popen([sys.executable, "-c", code, *command], stdout=subprocess.PIPE) as process:
        try:
            while len(fit_log.read(tmp_path / "out")) < 2:
                assert process.poll() is None
                time.sleep(0.05)
            time.sleep(0.3)
            process.send_signal(signal.SIGINT)
            assert b"Finished fits are kept" in process.communicate(timeout=60)[0]
        finally:
            process.kill()


def test_an_interruption_leaves_the_earlier_results(tmp_path):
    before = run(tmp_path, made.providers()).fits

    def interrupt(stage, done, total):
        if stage.startswith("Fitting") and done:
            raise KeyboardInterrupt

    with progress.listening(interrupt), pytest.raises(KeyboardInterrupt):
        run(tmp_path, made.providers(), seed=1)
    assert_frame_equal(study.StudyResults.open(tmp_path / "out").fits, before)


def test_only_unchanged_fits_are_reused(tmp_path, performed):
    def fitted(rows, *text, **options):
        performed.clear()
        run(tmp_path, rows, *text, **options)
        return sum(fit.learner == "logistic" and not fit.is_kept for fit in performed)

    rows = made.providers()
    assert fitted(rows) == 4
    assert fitted(rows) == 0
    assert fitted(rows, changes={"repeats": 2}) == 4
    assert fitted(rows, ONE + "C = 2") == fitted(rows, seed=1) == 4
    assert fitted(rows.with_columns(rows["signal"].clone().scatter(7, 9.0))) == 4
    assert fitted(rows.with_columns(rows["fraud"].clone().scatter(7, 1 - rows["fraud"][7]))) == 4
    assert len(list((tmp_path / "out" / "tables").iterdir())) == 1


def test_progress_says_how_long_is_left(tmp_path, monkeypatch):
    clock, stages = iter(range(0, 10**6, 600)), []
    monkeypatch.setattr(scheduler, "monotonic", lambda: next(clock))
    with progress.listening(lambda stage, done, total: stages.append((stage, done, total))):
        run(tmp_path, made.providers())
    assert ("Fitting, about 50 min left", 3, 8) in stages


def test_tuning_takes_what_did_best_on_validation_rows(tmp_path):
    text = """
        [[grid]]
        learner = "network"
        epochs = 6
        hold_out = 0.3
        repeats = 1
        runs = 2
        validations = 2
        components = [1, 5, 99]
        draws = 2
        space.learning_rate = [1e-9, 0.05]
        threshold = "g_mean"
    """
    results = run(tmp_path, made.providers(years=1), text)
    tuning, fits = results.tuning, results.fits.filter(is_reference=False)
    counts = tuning.filter(step="components").group_by("components").agg(pl.mean("auc")).sort("auc")
    assert sorted(counts["components"]) == [1, 5]
    assert fits["components"].to_list() == [counts["components"][-1]] * 2
    curve = np.mean(
        tuning.filter(pl.col("settings").str.contains("0.05"), step="search")["curve"].to_list(), axis=0
    )
    assert json.loads(fits["settings"][0]) == {"learning_rate": 0.05, "epochs": curve.argmax() + 1}
    assert fits["validation_auc"][0] == pytest.approx(curve.max())
    assert fits["threshold"].to_list() == pytest.approx(
        [tuning.filter(step="threshold")["threshold"].mean()] * 2
    )
    assert fits["seed"].n_unique() == 2
    assert "validation AUC" in results.index["saved"]["why"]


def test_cells_that_the_table_cannot_fill_are_listed(tmp_path):
    results = run(tmp_path, made.providers(), ONE + "vary.positives = ['all', 20, 5000]")
    assert results.fits.filter(is_reference=False)["cell"].unique().sort().to_list() == ["20", "all"]
    assert "5000 positives" in results.index["left_out"][0]


def test_identifiers_and_the_year_are_not_inputs(tmp_path):
    rows = made.providers(years=1).with_columns(npi="P" + pl.col("npi"), note="N" + pl.col("npi"))
    results = run(tmp_path, rows, ONE, group=None, ignore=["quirk_0"])
    (table,) = results.index["tables"]
    assert [*table["numbers"], *table["categories"]] == ["signal", "quirk_1", "quirk_2", "quirk_3", "kind"]


def test_categories_alone_weights_by_label_and_gaps_in_the_label_are_fine(tmp_path):
    rows = made.providers().select("npi", "kind", fraud=pl.when(period=2020).then(np.nan).otherwise("fraud"))
    results = run(tmp_path, rows, ONE + "class_weight = { 0 = 1, 1 = 1e9 }")
    assert results.index["tables"][0]["rows"] == 600
    assert results.fits["trained_share"].min() > 0.999


def test_a_csv_gives_the_same_results_as_parquet(small, tmp_path):
    file = made.write(tmp_path, rows := made.providers())[0]
    dollars = pl.col("signal").cast(pl.String).str.replace("^(-?)", "${1}$$")
    rows.with_columns(dollars, pl.col("fraud").replace_strict({0: "No", 1: "Yes"})).write_csv(
        tmp_path / "table.csv"
    )
    assert_same(study.run(file, tmp_path / "table.csv", tmp_path / "out", **COLUMNS), small)


@pytest.mark.parametrize(
    ("change", "options", "fault"),
    [
        ({}, {"target": "fraudulent"}, "no column fraudulent"),
        ({}, {"target": None}, "--target"),
        ({}, {"since": "2020-01-01"}, "since is for billing files"),
        ({}, {"save": "other"}, "No cell called other"),
        ({"fraud": pl.col("fraud") * 2}, {}, "fraud holds 2"),
        ({"fraud": pl.col("signal") > 2.4}, {}, "needs 10 of each"),
        ({"npi": pl.when(pl.col("signal") > 0).then("npi")}, {}, "npi is empty"),
        (
            {"signal": pl.when(pl.col("signal") < 2).then(pl.col("signal").cast(str)).otherwise(pl.lit("?"))},
            {},
            "also '\\?'",
        ),
    ],
)
def test_a_bad_table_is_refused_by_its_fault(tmp_path, change, options, fault):
    with pytest.raises(InputError, match=fault):
        run(tmp_path, made.providers().with_columns(**change), **options)


def test_a_short_csv_row_is_refused_by_its_line(tmp_path):
    (tmp_path / "short.csv").write_text("a,b,fraud\n1,2,0\n3,1\n")
    with pytest.raises(InputError, match=r"short\.csv.*line 3 has 2 fields"):
        study.run("claims", tmp_path / "short.csv", tmp_path / "out", target="fraud")


def test_a_study_and_a_run_never_share_a_folder(small, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "manifest.json").touch()
    with pytest.raises(InputError, match="results of `run`"):
        run(tmp_path, made.providers())
    with pytest.raises(InputError, match="holds a study"):
        claimsift.score(tmp_path / "table.parquet", small.model, small.folder)
