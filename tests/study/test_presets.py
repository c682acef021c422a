"""The three presets from simulated files to page and scores, with the fewest repeats."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score

import claimsift
from claimsift import InputError, study
from claimsift.core.norms import Norms
from claimsift.core.settings import Settings
from claimsift.features.paper import claims_table
from claimsift.jobs.inputs import read_billing
from claimsift.leads.training import ranker
from tests.browser import PHONE, browser, overflow, page  # noqa: F401
from tests.study import made


@pytest.fixture(scope="module", autouse=True)
def one_cross_fitting():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ranker, "REPEATS", 1)
        yield


@pytest.fixture(scope="module")
def public(tmp_path_factory):
    folder = tmp_path_factory.mktemp("public")
    claimsift.simulate.public(folder, providers=2500, years=[2019, 2020], programs=["part_b"])
    return folder


@pytest.fixture(scope="module")
def claims(tmp_path_factory):
    folder = tmp_path_factory.mktemp("claims")
    claimsift.simulate.claims(folder, providers=250)
    return folder


@pytest.fixture(scope="module")
def neural(public, tmp_path_factory):
    changes = {"epochs": 1, "runs": 2, "validations": 1}
    return study.run("neural", public, tmp_path_factory.mktemp("out"), quick=True, changes=changes)


@pytest.fixture(scope="module")
def of_claims(claims, tmp_path_factory):
    changes = {"draws": 1, "repeats": 1, "components": [10, 20], "n_estimators": 5}
    out = tmp_path_factory.mktemp("out")
    return study.run("claims", claims, out, quick=True, changes=changes, save="Logistic/weights/70:30")


def headings(page, results):  # noqa: F811
    page.set_viewport_size(PHONE)
    page.goto(results.report.as_uri())
    assert overflow(page) == 0
    return set(page.locator("h2, h3").all_text_contents())


def test_neural_runs_every_cell_beside_the_references(neural, page):  # noqa: F811
    fits = neural.fits
    assert fits.filter(is_reference=False).n_unique(["cell", "split"]) == 51 * 2
    assert set(fits.filter("is_reference")["learner"]) == {"Dollars paid", "Default ranker"}
    assert neural.index["settings"]["labels"] == "neural"
    balanced = fits.filter(cell="ROS-RUS-2/2 layers")
    assert balanced["trained_share"].to_list() == pytest.approx([0.5] * 4)
    assert headings(page, neural) >= {
        *("This is not the paper's data", "Leakage", "Undersampling and the majority's size"),
        *("Threshold and minority share", "Threshold intervals", "G-mean by method"),
        *("The best of each family", "ANOVA of method, depth", "Tukey groups by method"),
    }
    row = page.locator("#cells tr", has_text="ROS-RUS-2/2 layers")
    ours = [f"{balanced.filter(split=split)['auc'].mean():.3f}" for split in ("rows", "providers")]
    assert row.locator("td").all_text_contents()[2:5] == ["0.851", *ours]


def test_rarity_runs_on_what_the_input_allows_and_lists_the_rest(public, tmp_path, page):  # noqa: F811
    results = study.run("rarity", public, tmp_path, quick=True, changes={"folds": 2, "n_estimators": 2})
    ran = results.fits.filter(is_reference=False)["cell"].n_unique()
    left_out = [int(reason.split("(")[-1].split()[0]) for reason in results.index["left_out"]]
    assert ran >= 33
    assert ran + sum(left_out) == 528
    assert headings(page, results) >= {
        *("Left out", "Part B, RF", "Tukey groups by sampling method", "Ratios in group a, providers apart"),
    }


def test_claims_draws_its_figures(of_claims, page):  # noqa: F811
    fits = of_claims.fits.filter(is_reference=False)
    assert fits["cell"].n_unique() == 12
    assert fits["split"].unique().to_list() == ["rows"]
    counts = pl.sum_horizontal(pl.col("^(train_)?(tp|fp|fn|tn)$"))
    assert fits.select(counts).to_series().unique().to_list() == [of_claims.index["tables"][0]["rows"]]
    assert headings(page, of_claims) >= {
        *("t-SNE", "How many columns to keep", "Confusion matrices", "Raise the score", "Lower the score"),
    }


def test_the_claims_model_scores_new_claims(of_claims, tmp_path):
    claimsift.simulate.claims(tmp_path / "new", providers=150, seed=1)
    results = claimsift.score(tmp_path / "new", of_claims.model, tmp_path / "out")
    assert "cell Logistic/weights/70:30" in results.metrics["summary"]
    assert roc_auc_score(results.scores["label"], results.scores["score"]) > 0.6
    assert "the median in training was" in results.leads["reasons"][-1][0]
    assert "Logistic/weights/70:30" in results.report.read_text("utf-8")
    files = [path for path in (tmp_path / "new").glob("*.csv") if "beneficiary" not in path.name.lower()]
    with pytest.raises(InputError, match="beneficiary"):
        claimsift.score(files, of_claims.model, tmp_path / "out")


def test_the_means_by_code_come_from_the_model(of_claims, claims, tmp_path):
    """Over half of the claims, a provider keeps its sums of those means, which refitting would move."""
    dataset = read_billing(claims, tmp_path, Settings())
    days = dataset.scan("claims").collect()["start_date"].sort()
    middle = days[len(days) // 2]

    def total(window, norms):
        return claims_table(window, norms=norms).collect()["mean_paid_by_diagnosis_1"].sum()

    saved = Norms.load(of_claims.model / "norms")
    early = dataset.window(until=middle)
    codes = pl.col("diagnoses").list.first()
    expected = (
        dataset.scan("claims")
        .with_columns(mean=pl.mean("paid").over(codes))
        .filter(pl.col("start_date") <= middle)
    )
    assert total(early, saved) == pytest.approx(expected.select(pl.sum("mean")).collect().item())
    assert total(early, saved) != pytest.approx(total(early, None))


def test_a_public_model_scores_one_year_as_it_scores_them_all(neural, public, tmp_path):
    every = claimsift.score(public, neural.model, tmp_path / "every")
    latest = [path for path in public.rglob("*.csv") if claimsift.inspect(path)[0].year == 2020]
    one = claimsift.score(latest, neural.model, tmp_path / "one")
    by_cell = one.leads.filter(pl.col("note").is_null())["provider_id", "period", "score"]
    assert len(by_cell) > 10
    same = every.scores.join(by_cell, on=["provider_id", "period"], how="semi").select(by_cell.columns)
    assert_frame_equal(by_cell, same, check_row_order=False)


def test_a_preset_refuses_files_of_another_kind_or_without_labels(claims, tmp_path):
    with pytest.raises(InputError, match="runs on part_b, and these files make only claims"):
        study.run("neural", claims, tmp_path / "out")
    claimsift.simulate.claims(tmp_path / "bare", providers=30, labels=False)
    with pytest.raises(InputError, match="needs labels"):
        study.run("claims", tmp_path / "bare", tmp_path / "out")


def test_names_stay_text_and_a_search_shows_its_curves(tmp_path, page):  # noqa: F811
    text = """
        title = "<i>title</i>"
        [[grid]]
        hold_out = 0.3
        repeats = 1
        validations = 1
        vary.model."<i>net</i>" = { learner = "network", epochs = 3, draws = 2 }
        vary.model.linear = { learner = "logistic" }
    """
    rows = made.providers().rename({"signal": "<i>signal</i>"})
    results = study.run(
        *made.write(tmp_path, rows, text), tmp_path / "out", target="fraud", group="npi", quick=True
    )
    assert "<i>net</i>" in headings(page, results)
    assert page.locator("i").count() == 0
    assert page.locator("#tuning .legend li").count() == 2


def test_outpatient_billers_are_ranked_against_peers_by_a_model_of_inpatient_claims(outside, tmp_path):
    (tmp_path / "one.toml").write_text("[[grid]]\nlearner = 'logistic'\nC = 0.01\nrepeats = 1\nfolds = 2")
    results = study.run(tmp_path / "one.toml", outside / "kaggle" / "train", tmp_path / "out", quick=True)
    assert results.index["tables"][0]["positives"] == 440
    scores = claimsift.score(outside / "kaggle" / "test", results.model, tmp_path / "scored").scores
    assert len(scores) == 1353
    assert 500 < scores["unfamiliar"].sum() < 1353
