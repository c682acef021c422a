import csv
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from claimsift import InputError
from claimsift.cli import app
from claimsift.study import read_study
from claimsift.study.spec import learners


def study_of(tmp_path, text, **options):
    (tmp_path / "own.toml").write_text(text)
    return read_study(tmp_path / "own.toml", **options)


@pytest.mark.parametrize(("preset", "cells"), [("neural", 51), ("rarity", 528), ("claims", 12)])
def test_list_prints_one_line_a_cell_without_data(preset, cells):
    result = CliRunner().invoke(app, ["study", preset, "--list"])
    assert result.exit_code == 0
    assert len(set(result.stdout.splitlines())) == len(result.stdout.splitlines()) == cells


def test_rarity_has_the_papers_count_of_fits():
    assert sum(cell.repeats * cell.folds for cell in read_study("rarity").cells) == 26_400


def test_neural_samples_as_the_paper_does():
    cell = next(cell for cell in read_study("neural").cells if cell.name == "ROS-RUS-2/2 layers")
    sampler = learners.learn.as_sampler(cell.settings["sampling"])
    assert sampler.sizes(3_377_421, 1_085) == (844_355, 844_355)
    assert (cell.design, cell.runs, cell.validations, cell.threshold_step) == ("80:20", 30, 10, 0.0005)


@pytest.mark.parametrize(("preset", "published"), [("neural", 47), ("rarity", 528), ("claims", 1)])
def test_every_published_figure_belongs_to_a_cell(preset, published):
    study = read_study(preset)
    assert len(study.paper.results.keys() & {cell.name for cell in study.cells}) == published
    assert len(study.paper.results) == published


def test_published_figures_agree_with_the_papers_tables(outside):
    ours = read_study("rarity").paper.results
    with (outside.parent / "references" / "rarity_results.csv").open() as file:
        for row in csv.DictReader(file):
            positives = row["positives"] if int(row["positives"]) <= 200 else "all"
            name = f"{row['dataset']}/{positives}/{row['learner']}/{row['sampling']} {row['ratio']}".strip()
            assert ours[name] == {"auc": float(row["auc"])}


def test_quick_keeps_every_cell_and_cuts_defaults_too():
    quick = {cell.name: cell for cell in read_study("neural", quick=True).cells}
    assert list(quick) == [cell.name for cell in read_study("neural").cells]
    assert (quick["MFE/4 layers"].settings["epochs"], quick["MFE/4 layers"].runs) == (10, 3)
    assert quick["RF"].settings == {"n_estimators": 10}


def test_quick_leaves_searched_settings_to_the_search():
    assert not any("n_estimators" in cell.settings for cell in read_study("claims", quick=True).cells)


def test_a_change_reaches_only_cells_that_can_take_it_and_outranks_quick():
    cells = {cell.name: cell for cell in read_study("neural", quick=True, changes={"epochs": 20}).cells}
    assert cells["Baseline/2 layers"].settings["epochs"] == 20
    assert cells["LR"].settings == {}
    with pytest.raises(InputError, match="No cell has epocs"):
        read_study("neural", changes={"epocs": 20})


def test_all_faults_are_reported_at_once(tmp_path):
    text = """
        labels = "mine"
        [[grid]]
        vary.case.a = { learner = "svm" }
        vary.case.b = { learner = "network", epochs = 0 }
        vary.case.c = { learner = "forest", depth = 3 }
        vary.case.d = { learner = "tree", sampling = "rus 90" }
        vary.case.e = { learner = "tree", folds = 1 }
        vary.case.f = { learner = "tree", draws = 2, space.max_depth = [-1] }
        vary.case.g = { learner = "tree", space.max_depth = [2] }
    """
    with pytest.raises(InputError) as caught:
        study_of(tmp_path, text)
    for word in ("labels", "svm", "'epochs'", "depth is no key", "'90'", "folds", "Got -1", "needs draws"):
        assert word in str(caught.value)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("[[grid]\n", "line 1"),
        ("title = 'x'", "grid"),
        ("[[grid]]\nlearner='network'\nhidden_layers=[0]", "each layer's width"),
        ("[[grid]]\nlearner='tree'\n[[grid]]\nlearner='tree'", "Several cells are called tree"),
        ("[[grid]]\nlearner='tree'\nvary.folds=[]", "at least 1"),
        ("[[grid]]\n" + "\n".join(f"vary.k{n} = [1, 2]" for n in range(40)), "over 10,000 cells"),
    ],
)
def test_a_bad_file_is_refused_by_its_fault(tmp_path, text, fault):
    with pytest.raises(InputError, match=fault):
        study_of(tmp_path, text)


def test_draws_come_from_the_space():
    space = {
        "max_depth": learners.Span(low=2, high=4),
        "max_features": learners.Span(low=0.1, high=1, log=True),
    }
    drawn = learners.draw("tree", {}, space, 60, seed=0)
    assert {each["max_depth"] for each in drawn} == {2, 3, 4}
    assert all(0.1 <= each["max_features"] <= 1 for each in drawn)
    assert len(learners.draw("tree", {}, {"max_depth": [2, 3]}, 60, seed=0)) == 2


@pytest.mark.parametrize("path", sorted((Path(__file__).parents[2] / "docs" / "examples").glob("*.toml")))
def test_the_examples_in_the_docs_are_studies(path):
    assert read_study(path).cells


def test_the_command_imports_nothing_heavy():
    code = "import sys, claimsift.cli; print({'polars', 'numpy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
