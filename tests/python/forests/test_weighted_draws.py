"""Weights reach a forest's answer, and small tables are drawn by class."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import mixed_table
from sklearn import ensemble

import weald

X, Y = mixed_table(200)
WEIGHTS = np.random.default_rng(0).lognormal(size=200)
DESIGNS = [
    ({}, None),
    ({"bootstrap": False, "max_samples": 0.6}, None),
    ({"max_samples": 50}, None),
    ({}, np.arange(200) // 4),
]


@pytest.mark.parametrize("n_rows", [400, 2000])
@pytest.mark.parametrize("kind", [weald.RandomForestClassifier, weald.RandomForestRegressor])
def test_weights_of_nine_to_one_reach_the_predictions(kind, n_rows):
    rng = np.random.default_rng(0)
    table, new, y = rng.random((n_rows, 5)), rng.random((1000, 5)), np.arange(n_rows) % 2
    forest = kind(200, random_state=0).fit(table, y, np.where(y, 1, 9))
    assert 0.08 < forest.predict_table(new)[:, -1].mean() <= 0.21
    assert (forest.in_bag() == 0).mean(axis=1).min() > 0.04


def test_weights_reach_the_predictions_through_groups_and_without_replacement():
    rng = np.random.default_rng(0)
    table, new, y = rng.random((1000, 5)), rng.random((1000, 5)), np.arange(1000) % 2
    for settings, groups in DESIGNS[1], ({}, np.arange(1000) // 4):
        forest = weald.RandomForestClassifier(50, random_state=0, **settings)
        assert (
            forest.fit(table, y, np.where(y, 1, 9), groups).predict_proba(new)[:, 1].mean() < 0.21
        )


@pytest.mark.parametrize(("settings", "groups"), DESIGNS)
def test_draws_and_leaves_together_carry_the_whole_weight(settings, groups):
    weights = 1.0 + 15 * (Y > 2.5)
    stumps = weald.RandomForestRegressor(1000, min_samples_split=999, random_state=0, **settings)
    stumps.fit(X, Y, weights, groups)
    assert stumps.predict(X[:1])[0] == pytest.approx(np.average(Y, weights=weights), abs=0.03)
    assert not np.isnan(stumps.oob_prediction_).any()


@pytest.mark.parametrize("bootstrap", [True, False])
def test_rows_are_drawn_in_proportion_to_weights_below_the_cap(bootstrap):
    weights = 1.0 + np.arange(200) % 4
    forest = weald.RandomForestRegressor(500, max_depth=1, bootstrap=bootstrap, max_samples=0.5)
    counts = forest.set_params(random_state=0).fit(X, Y, weights).in_bag()
    assert_array_equal(counts.sum(axis=0), 100)
    assert_allclose(counts.reshape(50, 4, 500).mean(axis=(0, 2)), [0.2, 0.4, 0.6, 0.8], atol=0.02)


def test_an_outlying_weight_leaves_a_sample_and_is_still_out_of_bag():
    forest = weald.RandomForestRegressor(300, random_state=0).fit(X, Y, [1e30] + [1] * 199)
    assert forest.in_bag().sum(axis=0).min() >= 50
    assert forest.in_bag()[0].mean() == pytest.approx(2, abs=0.3)
    assert forest.predict(X[:1])[0] == pytest.approx(Y[0], abs=0.3)


@pytest.mark.parametrize(("settings", "groups"), DESIGNS)
@pytest.mark.parametrize("weights", [WEIGHTS, 1.0 + np.arange(200) % 8, np.ones(200)])
def test_scaling_all_weights_changes_nothing(settings, groups, weights):
    forest = weald.RandomForestClassifier(20, random_state=0, **settings)
    expected = forest.fit(X, Y > 1, weights, groups).predict_proba(X), forest.feature_importances_
    for scale in 1e-30, 0.1, 7e12:
        assert_array_equal(
            forest.fit(X, Y > 1, weights * scale, groups).predict_proba(X), expected[0]
        )
        assert_allclose(forest.feature_importances_, expected[1])


@pytest.mark.parametrize(("settings", "groups"), DESIGNS)
def test_proximities_and_quantiles_use_the_weights_that_the_leaves_did(settings, groups):
    forest = weald.QuantileForestRegressor(100, random_state=0, **settings).fit(
        X, Y, WEIGHTS, groups
    )
    assert_allclose(forest.proximity(X, kind="gap") @ Y, forest.oob_prediction_)
    new, levels = mixed_table(5, seed=1)[0], (np.arange(4000) + 0.5) / 4000
    assert_allclose(
        forest.predict_quantiles(new, levels).mean(axis=1), forest.predict(new), atol=0.005
    )


def test_balanced_draws_keep_their_sizes_under_weights():
    y = Y > 2
    forest = weald.RandomForestClassifier(200, sampling="balanced", random_state=0)
    counts = forest.fit(X, y, WEIGHTS).in_bag()
    assert {*counts[y].sum(axis=0), *counts[~y].sum(axis=0)} == {y.sum()}
    assert np.corrcoef(counts[~y].mean(axis=1), WEIGHTS[~y])[0, 1] > 0.8


@pytest.mark.parametrize(
    ("name", "target", "before"),
    [
        ("ISLR/Carseats", "Sales", 1.742),
        ("MASS/Boston", "medv", 3.677),
        ("modeldata/concrete", "compressive_strength", 5.193),
        ("ISLR/OJ", "Purchase", 0.353),
        ("MASS/Pima.te", "type", 0.479),
        ("modeldata/two_class_dat", "Class", 0.38),
    ],
)
def test_weighted_loss_is_level_with_scikit_learns(real_table, name, target, before):
    """`before` is the loss of weald 0.1, which drew rows without regard to weight."""
    table = real_table(name).to_pandas()
    y = table.pop(target)
    is_class = y.dtype.kind != "f"
    y = (y == y[0] if is_class else y).to_numpy(float)
    table = table.apply(lambda x: x if x.dtype.kind in "if" else x.factorize()[0]).to_numpy()
    weights = np.where(y > np.median(y) if not is_class else y > 0, 5.0, 1.0)
    kind = "RandomForestClassifier" if is_class else "RandomForestRegressor"
    settings = {"max_features": "sqrt" if is_class else 0.5, "min_samples_split": 2}
    losses = np.zeros(2)
    for fold in range(3):
        test = np.arange(len(y)) % 3 == fold
        for at, package in enumerate([weald, ensemble]):
            forest = getattr(package, kind)(100, random_state=fold, **settings)
            forest.fit(table[~test], y[~test], weights[~test])
            guess = (
                forest.predict_proba(table[test])[:, 1] if is_class else forest.predict(table[test])
            )
            losses[at] += weights[test] @ (guess - y[test]) ** 2
    ours, theirs = np.sqrt(losses / weights.sum())
    assert ours < 1.03 * min(theirs, before)


@pytest.mark.parametrize(("least", "before"), [(1, 0.426), (20, 0.365)])
def test_rates_weighted_by_exposure_keep_their_accuracy(least, before):
    """`before` is the RMSE of weald 0.1."""
    rng = np.random.default_rng(0)
    table, exposure = rng.random((4000, 4)), rng.lognormal(size=4000)
    truth = np.exp(2 * table[:, 0] - table[:, 1])
    rate = rng.poisson(truth * exposure) / exposure
    forest = weald.RandomForestRegressor(
        200, criterion="poisson", min_samples_leaf=least, random_state=0
    )
    found = forest.fit(table, rate, exposure).oob_prediction_
    assert np.sqrt(np.mean((found - truth) ** 2)) < 1.05 * before
    assert found.mean() == pytest.approx(truth.mean(), rel=0.02)


def test_out_of_bag_error_on_a_small_table_of_noise_is_near_a_half():
    rng, y = np.random.default_rng(0), np.arange(30) % 2
    forests = (weald.RandomForestClassifier(300, random_state=seed) for seed in range(30))
    assert np.mean([one.fit(rng.normal(size=(30, 1000)), y).oob_error_ for one in forests]) <= 0.56


@pytest.mark.parametrize(
    ("y", "groups", "settings", "expected"),
    [
        (np.arange(500) % 3, None, {}, "stratified"),
        (np.arange(501) % 3, None, {}, "uniform"),
        (np.arange(900) % 3, np.arange(900) % 30, {}, "stratified"),
        (np.arange(90) % 3, np.arange(90) // 3, {}, "uniform"),
        (np.arange(90).clip(max=1), None, {}, "uniform"),
        (np.arange(90) % 3, None, {"max_samples": 10}, "uniform"),
        (np.arange(90) % 3, None, {"bootstrap": False, "max_samples": 0.7}, "stratified"),
    ],
)
def test_draws_are_stratified_by_default_where_the_table_is_small(y, groups, settings, expected):
    def bags(**sampling):
        forest = weald.RandomForestClassifier(5, random_state=0, **settings, **sampling)
        return forest.fit(np.random.default_rng(0).random((len(y), 1)), y, groups=groups).in_bag()

    assert_array_equal(bags(), bags(sampling=expected))
