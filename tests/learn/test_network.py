import tracemalloc

import numpy as np
import polars as pl
import pytest

from claimsift.core.errors import InputError
from claimsift.evaluate.metrics import auc
from claimsift.learn import NeuralNetClassifier, Table
from claimsift.learn.network.kernels.backpropagation import run_batches
from claimsift.learn.network.kernels.shuffle import shuffle


def network(**settings):
    return NeuralNetClassifier(**{"epochs": 10, "batch_size": 64, "random_state": 0} | settings)


def test_the_papers_network_has_5249_parameters():
    rows = np.arange(186)
    X = pl.DataFrame(np.random.default_rng(0).random((186, 30)))
    X = X.with_columns(specialty=pl.Series(rows % 93).cast(str), sex=pl.Series(rows % 2).cast(str))
    fitted = NeuralNetClassifier(epochs=1).fit(X, rows % 2)
    trained = [layer[name] for layer in fitted.layers_ for name in layer.keys() - {"mean", "variance"}]
    assert (len(fitted.schema_.input_names()), sum(array.size for array in trained)) == (125, 5249)


@pytest.mark.parametrize("loss", ["cross_entropy", "focal", "mfe", "msfe"])
@pytest.mark.parametrize("scaling", ["standard", "minmax"])
def test_each_loss_learns(common, loss, scaling):
    X, y = common
    fitted = network(loss=loss, scaling=scaling, epochs=25).fit(X[:2000], y[:2000])
    assert auc(y[2000:], fitted.predict_proba(X[2000:])[:, 1]) > 0.8
    assert fitted.history_["loss"][-1] < fitted.history_["loss"][0]


@pytest.mark.parametrize(
    ("settings", "prior"),
    [({"loss": "focal"}, 0.01), ({"initial_prior": 0.5}, 0.5), ({"sampling": "ros 3:1"}, 0.25)],
)
def test_the_output_starts_at_the_prior(common, settings, prior):
    bias = network(epochs=1, learning_rate=1e-9, **settings).fit(*common).layers_[-1]["bias"]
    assert 1 / (1 + np.exp(-bias)) == pytest.approx(prior, rel=0.01)


def test_the_seed_decides_the_fit(common):
    first, again, other = (network(random_state=seed).fit(*common).history_ for seed in (1, 1, 2))
    assert first == again != other


def test_scaling_sees_only_the_training_rows(common):
    X, y = common
    fitted = network(scaling="minmax").fit(Table.of(X)[:500], y[:500])
    assert fitted.scaling_[:2, 0] == pytest.approx([X["a"][:500].min(), 1 / np.ptp(X["a"][:500].to_numpy())])


def test_a_level_absent_from_training_scores_as_an_unknown_one(common):
    X, y = common
    seen = (X["kind"] != "z").to_numpy()
    fitted = network().fit(Table.of(X).take(seen), y[seen])
    absent, unknown = (fitted.predict_proba(X.with_columns(kind=pl.lit(level))) for level in "z?")
    assert np.array_equal(absent, unknown)


def test_wild_values_give_probabilities(common):
    X, y = common
    scores = network().fit(X, y).predict_proba(X[:2].with_columns(a=pl.Series([3e38, -3e38])))[:, 1]
    assert scores == pytest.approx([1, 0], abs=1e-6)


def test_curves_describe_each_epoch_without_changing_the_fit(common):
    X, y = common
    fitted = network().fit(X[:2000], y[:2000], validation=(X[2000:], y[2000:]))
    scores, history = fitted.predict_proba(X)[:, 1], fitted.history_
    assert {len(curve) for curve in history.values()} == {10}
    assert history["auc"][-1] == pytest.approx(auc(y[:2000], scores[:2000]))
    assert history["validation_auc"][-1] == pytest.approx(auc(y[2000:], scores[2000:]))
    assert history["validation_loss"][-1] == pytest.approx(
        -np.log(np.where(y, scores, 1 - scores))[2000:].mean()
    )
    assert history["loss"] == network().fit(X[:2000], y[:2000]).history_["loss"]


def test_early_stopping_keeps_the_best_epoch(common):
    X, y = common
    fitted = network(epochs=500, patience=3, dropout=0).fit(X[:600], y[:600], validation=(X[600:], y[600:]))
    curve = fitted.history_["validation_auc"]
    assert len(curve) == np.argmax(curve) + 4 < 500
    assert auc(y[600:], fitted.predict_proba(X[600:])[:, 1]) == pytest.approx(max(curve))
    assert len(network(epochs=500, patience=2).fit(X, y).history_["validation_auc"]) < 500


def test_two_phase_training_ends_on_the_true_mix(common):
    X, y = common
    fitted = network(epochs=3, fine_tune_epochs=30).fit(X, y)
    assert fitted.history_["positive_share"] == pytest.approx([0.5] * 3 + [y.mean()] * 30)
    assert fitted.trained_prior_ == pytest.approx(y.mean())
    assert fitted.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), rel=0.3)


def test_adaptive_sampling_favours_the_class_with_more_error(common):
    X, y = common
    fitted = network(adaptive_sampling=True, initial_prior=0.01, epochs=40).fit(X, y)
    shares, scores = fitted.history_["positive_share"], fitted.predict_proba(X)[:, 1]
    assert shares[0] == 0.5
    assert shares[1] > 0.65
    assert 1 - scores[y == 1].mean() == pytest.approx(scores[y == 0].mean(), abs=0.06)


def test_oversampling_adds_under_a_tenth_to_memory():
    X, y = np.random.default_rng(0).random((400_000, 30), np.float32), np.arange(400_000) % 3000 == 0
    network(epochs=1).fit(X[:9000], y[:9000])
    peaks = []
    for sampling in (None, "ros 50:50"):
        tracemalloc.start()
        network(epochs=1, batch_size=256, sampling=sampling).fit(X, y)
        peaks.append(X.nbytes + tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]


def test_the_kernel_compiles_once_for_any_input(common):
    X, y = common
    frozen = np.zeros((50, 3), np.float32)
    frozen.flags.writeable = False
    network(dropout=0, l2=1, batch_size=np.int32(7)).fit(frozen, y[:50]).predict(frozen)
    network(epochs=1).fit(X, y).predict(X)
    assert len(run_batches.signatures) == 1


def test_every_order_of_a_shuffle_is_equally_likely():
    orders = np.tile(np.arange(3, dtype=np.int32), (6000, 1))
    for order, seed in zip(
        orders, np.random.default_rng(0).integers(2**63, size=6000, dtype="u8"), strict=True
    ):
        shuffle(order, seed)
    assert np.unique(orders, axis=0, return_counts=True)[1] == pytest.approx([1000] * 6, rel=0.1)


@pytest.mark.parametrize(
    "settings", [{"hidden_layers": ()}, {"hidden_layers": (8, 0)}, {"dropout": 1}, {"loss": "l"}]
)
def test_bad_settings_are_named(common, settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        network(**settings).fit(*common)
