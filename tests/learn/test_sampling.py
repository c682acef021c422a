import numpy as np
import pytest

from claimsift.core.errors import InputError
from claimsift.learn import ROS, ROSRUS, RUS, SMOTE, Table, ThinPositives, as_sampler, correct_prior

Y = np.arange(10_020) % 501 == 0  # 10,000 negatives and 20 positives


@pytest.mark.parametrize(
    ("sampler", "negatives", "positives"),
    [
        (RUS("90:10"), 180, 20),
        (RUS("40:60"), 13, 20),
        (RUS("99.9:0.1"), 10_000, 20),
        (ROS("80:20"), 10_000, 2500),
        (ROS("40:60"), 10_000, 15_000),
        (ROSRUS("50:50", drop=0.9), 1000, 1000),
        (ThinPositives(5), 10_000, 5),
    ],
)
def test_samples_have_the_asked_sizes(sampler, negatives, positives):
    rows, weights = sampler.indices(Y, 3), sampler.weights(Y, 3)
    assert np.bincount(Y[rows]).tolist() == [negatives, positives]
    assert np.array_equal(np.bincount(rows, minlength=len(Y)), weights)
    assert weights[~Y].max() == 1
    assert np.count_nonzero(weights[Y]) == min(positives, 20)


def test_the_papers_ros_rus_2():
    assert ROSRUS(drop=0.75).sizes(3_377_421, 1085) == (844_355, 844_355)


def test_every_negative_is_equally_likely():
    y = np.arange(12) < 2
    chosen = np.mean([RUS().weights(y, seed) for seed in range(1000)], axis=0)
    assert chosen == pytest.approx([1, 1] + [0.2] * 10, abs=0.05)


def test_names_give_samplers():
    assert as_sampler("ROS-RUS 60:40 drop 0.5").get_params() == {
        "ratio": "60:40",
        "drop": 0.5,
        "random_state": None,
    }
    assert as_sampler("rus 99:1").sizes(1000, 2) == (198, 2)
    assert as_sampler("none") is None


@pytest.mark.parametrize("sampler", [RUS("0.5"), RUS(0.5), ROS("100:0"), ROSRUS(drop=1), ThinPositives(21)])
def test_impossible_samples_are_refused(sampler):
    with pytest.raises(InputError):
        sampler.indices(Y)


def test_smote_adds_positives_among_the_real_ones(gappy):
    table, y = Table.of(gappy[0]), gappy[1]
    extended = SMOTE("70:30").extend(table, y, 0)
    new, real = extended.matrix()[len(y) :], table.matrix()[y == 1]
    assert (len(new) + y.sum()) / len(extended) == pytest.approx(0.3, abs=0.001)
    assert np.array_equal(extended.matrix()[: len(y)], table.matrix(), equal_nan=True)
    assert (new >= np.nanmin(real, axis=0) - 1e-3).all()
    assert (new <= np.nanmax(real, axis=0) + 1e-3).all()
    assert set(new[:, 6]) <= set(real[:, 6])
    assert len(np.unique(new[:, 1])) > len(real)


def test_smote_needs_enough_positives(common):
    with pytest.raises(InputError, match="over 5 positives"):
        SMOTE().extend(Table.of(common[0][:50]), np.arange(50) < 3)


def test_prior_correction_follows_bayes_rule():
    assert correct_prior([0, 0.5, 0.9, 1], 0.5, 0.01) == pytest.approx([0, 0.01, 9 / 108, 1])
