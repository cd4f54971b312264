"""Quantiles against their definition, and intervals against held-out rows."""

import pickle

import numpy as np
import pytest
from samples import leftover_weights

from weald import QuantileForestRegressor, RandomForestRegressor, WealdWarning, merge

LEVELS = [0, 0.01, 0.1, 0.25, 1 / 3, 0.5, 0.9, 1]


def noisy(n_rows, seed):
    """The noise grows tenfold along the first feature."""
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows, 5))
    return X, 10 * X[:, 1] + (0.3 + 2.7 * X[:, 0]) * rng.normal(size=n_rows)


def covered(ends, y):
    return (ends[:, 0] <= y) & (y <= ends[:, 1])


def plain_quantile(y, weights, level):
    order = np.argsort(y)[weights[np.argsort(y)] > 0]
    return y[order][np.argmax(weights[order].cumsum() >= level - 1e-11)]


@pytest.mark.parametrize(
    "settings",
    [{}, {"min_samples_leaf": 8}, {"max_depth": 1}, {"max_depth": 2, "max_samples": 9.0}],
)
@pytest.mark.parametrize("weighted", [False, True])
def test_quantiles_equal_their_definition(settings, weighted):
    (X, y), new = noisy(300, 0), noisy(70, 1)[0]
    y, X[::7, 1], new[::5, 1] = y.round(1), np.nan, np.nan
    weights = np.random.default_rng(0).choice([0, 0.1, 1, 7], 300) if weighted else np.ones(300)
    forest = QuantileForestRegressor(12, random_state=0, **settings).fit(X, y, weights)
    draws = (forest.apply(new)[:, None] == forest.apply(X)) * forest.in_bag()
    draws = draws * leftover_weights(weights)[:, None]
    shares = (draws / draws.sum(axis=1, keepdims=True)).mean(axis=2)
    expected = np.array([[plain_quantile(y, row, level) for level in LEVELS] for row in shares])
    np.testing.assert_array_equal(forest.predict_quantiles(new, LEVELS), expected)
    for level, column in zip(LEVELS, expected.T, strict=True):
        np.testing.assert_array_equal(forest.predict_quantiles(new, level), column, strict=True)


@pytest.mark.parametrize("n_rows", [10, 1000])
def test_one_leaf_gives_the_samples_own_quantiles(n_rows):
    X, y = np.zeros((n_rows, 1)), 1e12 + np.random.default_rng(0).permutation(n_rows)
    forest = QuantileForestRegressor(7, bootstrap=False).fit(X, y)
    for tenths in range(1, 11):
        assert forest.predict_quantiles(X[:1], tenths / 10) == 1e12 + tenths * n_rows // 10 - 1


def test_quantiles_never_cross_in_whatever_order_they_are_asked_for():
    X, y = noisy(500, 0)
    forest, levels = QuantileForestRegressor(50, random_state=0).fit(X, y), np.linspace(0, 1, 101)
    rising = forest.predict_quantiles(X, levels)
    assert (np.diff(rising) >= 0).all()
    assert (forest.predict_quantiles(X, levels[::-1]) == rising[:, ::-1]).all()
    narrow, wide = forest.predict_interval(X, 0.01), forest.predict_interval(X, 0.999)
    assert (np.diff([wide[:, 0], narrow[:, 0], narrow[:, 1], wide[:, 1]], axis=0) >= 0).all()


@pytest.mark.parametrize(
    ("settings", "coverage"),
    [({}, 0.9), ({}, 0.5), ({"min_samples_split": 2}, 0.9), ({"max_depth": 3}, 0.9)],
)
def test_intervals_cover_and_are_wider_where_the_noise_is(settings, coverage):
    forest = QuantileForestRegressor(200, random_state=0, **settings).fit(*noisy(3000, 0))
    X, y = noisy(4000, 1)
    ends = forest.predict_interval(X, coverage)
    assert covered(ends, y).mean() == pytest.approx(coverage, abs=0.03)
    if not settings:
        width = ends[:, 1] - ends[:, 0]
        assert width[X[:, 0] > 0.8].mean() > 1.5 * width[X[:, 0] < 0.2].mean()


def test_intervals_cover_diamonds(real_table):
    diamonds = real_table("ggplot2/diamonds").sample(12_000, seed=0, shuffle=True)
    train, test = diamonds[:8000], diamonds[8000:]
    ends = QuantileForestRegressor(100, random_state=0).fit(train, "price").predict_interval(test)
    assert 0.87 <= covered(ends, test["price"].to_numpy()).mean() <= 0.93


def test_intervals_reach_past_leaves_that_are_too_narrow():
    forest = QuantileForestRegressor(5, min_samples_split=2, random_state=0).fit(*noisy(2000, 0))
    X, y = noisy(2000, 1)
    assert covered(forest.predict_quantiles(X, [0, 1]), y).mean() < 0.8
    assert covered(forest.predict_interval(X), y).mean() > 0.87


def test_calibration_follows_the_weights():
    (X, y), (new, truth) = noisy(3000, 0), noisy(3000, 1)
    weights = np.where(np.arange(3000) % 2, 1, 1e-4)
    y = np.where(weights < 1, y + 100, y)
    forest = QuantileForestRegressor(100, min_samples_leaf=10, random_state=0).fit(X, y, weights)
    assert covered(forest.predict_interval(new), truth).mean() == pytest.approx(0.9, abs=0.03)


def test_without_out_of_bag_rows_intervals_warn_and_are_plain_quantiles():
    X, y = noisy(100, 0)
    forest = QuantileForestRegressor(9, bootstrap=False, random_state=0).fit(X, y)
    with pytest.warns(WealdWarning, match="not calibrated"):
        ends = forest.predict_interval(X, 0.777)
    assert (ends == forest.predict_quantiles(X, [0.1115, 0.8885])).all()


def test_it_is_the_same_forest_on_any_threads_and_after_pickling():
    X, y = noisy(300, 0)
    one, many = (QuantileForestRegressor(37, n_jobs=n, random_state=0).fit(X, y) for n in (1, 7))
    assert (one.predict(X) == RandomForestRegressor(37, random_state=0).fit(X, y).predict(X)).all()
    assert (pickle.loads(pickle.dumps(many)).predict_interval(X) == one.predict_interval(X)).all()
    assert (one.predict_interval(X[5:6]) == one.predict_interval(X)[5:6]).all()


def test_a_merged_forest_gains_its_quantiles_from_a_warm_start():
    X, y = noisy(200, 0)
    parts = [QuantileForestRegressor(10, random_state=seed).fit(X, y) for seed in (0, 1)]
    merged = merge(parts)
    with pytest.raises(ValueError, match="warm_start=True"):
        merged.predict_quantiles(X, 1)
    merged.set_params(warm_start=True).fit(X, y)
    greatest = np.maximum(*(part.predict_quantiles(X, 1) for part in parts))
    assert (merged.predict_quantiles(X, 1) == greatest).all()


def test_groups_calibrate_for_new_groups():
    X, y = (cells.repeat(4, axis=0) for cells in noisy(1500, 0))
    forest = QuantileForestRegressor(100, random_state=0).fit(X, y, groups=np.arange(6000) // 4)
    new, truth = noisy(3000, 1)
    assert covered(forest.predict_interval(new), truth).mean() == pytest.approx(0.9, abs=0.03)


def test_one_huge_leaf_does_not_pad_the_others():
    X, y = noisy(4000, 0)
    X[:2000] = 0
    kinds = [RandomForestRegressor, QuantileForestRegressor]
    plain, full = (len(pickle.dumps(kind(20, random_state=0).fit(X, y))) for kind in kinds)
    assert full - plain < 8 * 4000 * 20


def test_bad_levels_are_named_and_empty_requests_are_empty():
    X, y = noisy(50, 0)
    forest = QuantileForestRegressor(20).fit(X, y)
    for q in [50, -0.1, [0.5, np.nan], "median", [[0.5]], None]:
        with pytest.raises(ValueError, match=r"q=.* is not valid"):
            forest.predict_quantiles(X, q)
    for coverage in [0, 1, 90, np.nan]:
        with pytest.raises(ValueError, match=r"coverage=.* is not valid"):
            forest.predict_interval(X, coverage)
    assert forest.predict_quantiles(X, []).shape == (50, 0)
    assert forest.predict_interval(X[:0]).shape == (0, 2)
