from datetime import date

import numpy as np
import polars as pl
import pytest
from scipy.special import logit
from sklearn.metrics import roc_auc_score

from claimsift.leads import lead_list
from claimsift.leads.reasons.shapley import shapley_values
from tests import made_up
from tests.made_up import Ranking, label_file, part_b

ROWS, PLANTED = part_b()
IDS = ROWS["provider_id"]


def auc(scores, positives):
    return roc_auc_score(scores["provider_id"].is_in(positives.implode()), scores["score"])


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return Ranking(tmp_path_factory.mktemp("trained"), part_b_totals=ROWS, labels=label_file(IDS, PLANTED))


def test_learns_the_signal_and_is_calibrated(trained):
    assert trained.model.card.method == "labels"
    assert auc(trained.scores, PLANTED) > 0.97
    assert trained.scores["score"].mean() == pytest.approx(len(PLANTED) / len(ROWS), rel=0.15)
    assert trained.scores["score"].n_unique() == len(ROWS)


def test_a_providers_own_label_never_reaches_its_score(tmp_path, trained):
    flipped = Ranking(tmp_path, part_b_totals=ROWS, labels=label_file(IDS, PLANTED[1:]))
    assert flipped.row(PLANTED[0])["score"] == trained.row(PLANTED[0])["score"]
    assert flipped.row(PLANTED[1])["score"] != trained.row(PLANTED[1])["score"]


def test_shuffled_labels_leave_nothing_to_learn(tmp_path):
    """Each provider has two like years, which a split by row would turn into a near-perfect score."""
    shuffled = IDS.sample(300, seed=1)
    two_years = pl.concat([ROWS, ROWS.with_columns(period=2021)])
    ranking = Ranking(tmp_path, part_b_totals=two_years, labels=label_file(IDS, shuffled))
    assert auc(ranking.scores, shuffled) == pytest.approx(0.5, abs=0.06)


def test_a_year_with_few_known_cases_scores_as_high_as_one_with_many(tmp_path):
    later, planted_later = part_b(period=2021, seed=1)
    later = later.with_columns(pl.col("provider_id").str.replace("^90", "91"))
    rows = pl.concat([ROWS, later]).with_columns(
        # The years can be told apart: one has charges and the other does not.
        charged=pl.when(period=2020).then("charged")
    )
    positives = pl.concat([PLANTED, planted_later.str.replace("^90", "91")[:15]])
    scores = Ranking(tmp_path, part_b_totals=rows, labels=label_file(rows["provider_id"], positives)).scores
    early, late = (scores.filter(period=year)["score"].mean() for year in (2020, 2021))
    assert late / early > 0.6


def test_confirmed_cases_alone_train_a_model_and_stay_off_the_list(tmp_path):
    cases = PLANTED[:30]
    ranking = Ranking(tmp_path, part_b_totals=ROWS, labels={"provider_id": cases, "is_fraud": True})
    leads = ranking.leads()
    assert ranking.model.card.method == "confirmed_cases"
    assert not set(leads["provider_id"]) & set(cases)
    assert leads["provider_id"].is_in(PLANTED.implode()).mean() > 0.5


def test_cases_from_the_top_of_the_list_do_not_scramble_the_rest(tmp_path):
    first = Ranking(tmp_path, part_b_totals=ROWS).scores
    top = first["provider_id"][:30]
    second = Ranking(tmp_path, part_b_totals=ROWS, labels={"provider_id": top, "is_fraud": True})
    assert second.model.card.method == "confirmed_cases"
    both = first[30:].join(second.scores, on="provider_id")
    assert both.select(pl.corr("score", "score_right", method="spearman")).item() > 0.9


def test_a_label_file_of_past_leads_is_told_from_a_fair_sample(tmp_path):
    past_leads = Ranking(tmp_path, part_b_totals=ROWS).scores["provider_id"][:250]
    picked = Ranking(tmp_path, part_b_totals=ROWS, labels=label_file(past_leads, PLANTED))
    assert picked.model.card.method == "confirmed_cases"
    assert set(picked.labels.cleared) == set(past_leads) - set(PLANTED)
    assert not picked.scores["outcome"].count()
    fair = Ranking(tmp_path, part_b_totals=ROWS, labels=label_file(IDS[:250], PLANTED))
    assert fair.model.card.method == "labels"


@pytest.mark.parametrize(("positives", "words"), [(0, "no known cases"), (3, "too few")])
def test_without_enough_labels_it_ranks_against_peers_and_says_so(tmp_path, positives, words):
    ranking = Ranking(tmp_path, part_b_totals=ROWS, labels=label_file(IDS, PLANTED[:positives]))
    assert ranking.model.card.method == "peers"
    assert words in ranking.model.card.describe()
    assert auc(ranking.scores, PLANTED) > 0.8


def test_effects_add_up_to_the_score_and_reasons_cite_true_figures(tmp_path):
    ranking = Ranking(tmp_path, part_b_totals=ROWS, labels={"provider_id": PLANTED[:40], "is_fraud": True})
    leads, peers = ranking.leads(), ranking.providers.peers(2020)
    table = leads.select("provider_id").join(
        ranking.providers.scan(2020).collect(), on="provider_id", maintain_order="left"
    )
    start = ranking.model.log_odds(
        table.with_columns(*ranking.model.typical(table, peers), unfamiliar=False), peers
    )
    moved = [sum(effects.values()) for effects in shapley_values(ranking.model, table, peers)]
    np.testing.assert_allclose(start + moved, logit(leads["score"]), atol=1e-4)
    assert leads["reasons"].list.len().is_between(1, 3).all()

    rates = ROWS.with_columns(rate=pl.col("paid") / pl.col("patients")).with_columns(
        median=pl.col("rate").median().over("specialty")
    )
    cited = [
        (lead, reason)
        for lead in leads.join(rates, on="provider_id").iter_rows(named=True)
        for reason in lead["reasons"]
        if "payments a patient" in reason
    ]
    assert len(cited) > 20
    for lead, reason in cited:
        value, peers = reason.replace("$", "").replace(",", "").split(" in Part B payments a patient; ")
        assert float(value) == pytest.approx(lead["rate"], abs=0.51)
        assert peers.startswith(f"the median of 400 {lead['specialty']} providers is ")
        assert float(peers.split(" is ")[1].split()[0]) == pytest.approx(lead["median"], abs=0.51)


def test_size_patients_and_counts_of_services_move_a_score_but_make_no_lead(tmp_path):
    rows, _ = part_b(planted=0)
    place = pl.int_range(pl.len())
    rows = rows.with_columns(
        pl.col("patients", "paid", "charged") * pl.when(place == 0).then(200).otherwise(1),
        pl.col("services") * place.replace_strict({0: 200, 1: 300}, default=1),
        patient_age=pl.when(place == 2).then(38).otherwise(70 + place % 7),
    )
    rows = rows.with_columns(paid=pl.when(place < 3).then(pl.col("patients") * 60).otherwise("paid"))
    ranking, odd = Ranking(tmp_path, part_b_totals=rows), rows["provider_id"][:3]
    leads = ranking.leads()
    usual = Ranking(tmp_path, part_b_totals=part_b(planted=0)[0])
    assert all(ranking.row(provider)["score"] > usual.row(provider)["score"] for provider in odd)
    assert not set(leads["provider_id"]) & set(odd)
    assert len(leads) == 50
    assert all("payments a patient" in reason for reason in leads["reasons"].explode())


@pytest.mark.parametrize("labelled", [False, True])
def test_a_small_provider_billing_the_dead_reaches_the_top(tmp_path, labelled):
    claims = made_up.claims(400)
    dead = [f"D{number}" for number in range(12)]
    phantom = claims.head(12).with_columns(
        claim_id=pl.Series(dead), patient_id=pl.Series(dead), provider_id=pl.lit("small"), paid=40.0
    )
    patients = pl.concat([claims["patient_id"].unique(), pl.Series(dead)]).to_frame()
    patients = patients.with_columns(
        death_date=pl.when(pl.col("patient_id").is_in(dead)).then(date(2019, 6, 1))
    )
    tables = {"claims": pl.concat([claims, phantom]), "patients": patients}
    if labelled:
        sizes = claims["provider_id"].value_counts().sort("count", "provider_id")["provider_id"]
        tables["labels"] = label_file(sizes, sizes[-40:])
    leads = Ranking(tmp_path, **tables).leads()
    lead = leads.row(by_predicate=pl.col("provider_id") == "small", named=True)
    assert lead["rank"] <= 6
    assert "death" in lead["reasons"][0] or "died" in lead["reasons"][0]
    assert lead["exposure"] == 480


def test_providers_unlike_those_with_labels_are_ranked_against_peers_and_marked(tmp_path):
    inpatient, outpatient = (
        made_up.claims(setting="inpatient", prefix="I"),
        made_up.claims(seed=1, prefix="O"),
    )
    ids = inpatient["provider_id"].unique().sort()
    ranking = Ranking(tmp_path, claims=pl.concat([inpatient, outpatient]), labels=label_file(ids, ids[:30]))
    assert (ranking.scores["unfamiliar"] == ranking.scores["provider_id"].str.starts_with("O")).all()
    assert ranking.scores.filter("unfamiliar")["score"].n_unique() == 150
    leads = ranking.leads()
    assert (leads["note"].is_not_null() == leads["provider_id"].str.starts_with("O")).all()


@pytest.mark.parametrize(
    ("providers", "top", "expected"), [(10, None, 50), (20_000, None, 200), (10**6, None, 1000), (10, 7, 7)]
)
def test_capacity(providers, top, expected):
    assert lead_list.capacity(providers, top) == expected
