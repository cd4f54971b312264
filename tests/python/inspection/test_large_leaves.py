"""The bounded estimates of tables of over 5,000 rows, against exact answers."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import weald

N_ROWS = 6000


@cache
def rare_class():
    rng = np.random.default_rng(0)
    X = rng.random((N_ROWS, 5))
    score = X[:, 0] + X[:, 1] + rng.normal(size=N_ROWS) / 10
    y = score > np.quantile(score, 0.98)
    return X, y, weald.RandomForestClassifier(100, random_state=0).fit(X, y)


@pytest.mark.parametrize(("kind", "least"), [("all", 0.99), ("oob", 0.99), ("gap", 0.9)])
def test_neighbours_have_exact_proximities_and_are_nearly_the_nearest(kind, least):
    X, y, forest = rare_class()
    rows = np.flatnonzero(y | (np.arange(N_ROWS) % 20 == 0))
    everyone, y = forest.proximity(X, kind=kind, top_k=5), y[rows]
    exact, found = forest.proximity(X, kind=kind)[rows], everyone[rows]
    exact[np.arange(len(rows)), rows] = 0
    assert_allclose(found.data, exact[found.nonzero()], rtol=1e-12)
    best = np.partition(exact, -5, axis=1)[:, -5:].sum(axis=1)
    fractions = np.asarray(found.sum(axis=1)).ravel() / best
    assert min(fractions[y].mean(), fractions[~y].mean()) > least
    forest.set_params(n_jobs=3)
    assert (forest.proximity(X, kind=kind, top_k=5) != everyone).nnz == 0


def test_the_neighbours_of_a_repeated_row_are_its_first_copies():
    kinds = np.random.default_rng(0).integers(60, size=N_ROWS)
    forest = weald.RandomForestRegressor(10, random_state=0).fit(kinds[:, None], kinds)
    found = forest.proximity(kinds[::-1, None], kinds[:, None], kind="all", top_k=4)
    firsts = np.array([np.flatnonzero(kinds == kind)[:4] for kind in range(60)])
    assert_array_equal(found.indices.reshape(-1, 4), firsts[kinds[::-1]])


@pytest.mark.parametrize("kind", ["all", "oob"])
def test_outlier_scores_are_exact_in_the_rare_class_and_close_in_the_other(kind):
    X, y, forest = rare_class()
    proximities, found = forest.proximity(X, kind=kind), forest.outlier_scores(X, y, kind=kind)
    np.fill_diagonal(proximities, 1)
    for rows, tolerance in (y, 1e-9), (~y, 0.1):
        raw = 1 / np.einsum("ij,ij,j->i", proximities, proximities, rows * 1.0)[rows]
        exact = (raw - np.median(raw)) / (1.4826 * np.median(np.abs(raw - np.median(raw))))
        assert np.mean(np.abs(found[rows] - exact) / (1 + np.abs(exact))) < tolerance


@pytest.mark.parametrize("weighted", [False, True])
def test_partial_dependence_of_a_rare_class_is_close_to_the_exact_one(weighted):
    X, y, _ = rare_class()
    forest = weald.RandomForestClassifier(40, max_features=1, random_state=0).fit(X, y)
    rng = np.random.default_rng(1)
    rows, weights = rng.random((40_000, 5)), rng.lognormal(0, 3, 40_000) if weighted else None
    exact, found = (
        forest.partial_dependence(rows, 0, sample_weight=weights, exact=exact)[:, -1].to_numpy()
        for exact in (True, False)
    )
    assert 0 < np.abs(found - exact).max() < 0.02 * np.ptp(exact)
    few = X[:5000]
    assert forest.partial_dependence(few, 0).equals(forest.partial_dependence(few, 0, exact=True))


def test_fills_are_close_to_the_means_of_large_leaves():
    rng = np.random.default_rng(0)
    rare = rng.random(N_ROWS) < 0.03
    values = 10 * rare + rng.normal(size=N_ROWS)
    gaps = rng.random(N_ROWS) < 0.2
    X = np.column_stack([rare, rare, rare, rare, np.where(gaps, np.nan, values)])
    fills = weald.ProximityImputer(1, 100, random_state=0).fit_transform(X, rare)[:, -1]
    assert_allclose(fills[gaps & ~rare], values[~gaps & ~rare].mean(), atol=0.15)
    assert (fills[gaps & rare] > 8).all()


@pytest.mark.parametrize("rate", [0.005, 0.7])
def test_curves_of_one_large_leaf_are_close_to_kaplan_and_meiers(rate):
    rng = np.random.default_rng(0)
    times, events = np.sort(rng.random(N_ROWS)), rng.random(N_ROWS) < rate
    forest = weald.SurvivalForest(100, bootstrap=False).fit(np.ones((N_ROWS, 1)), (times, events))
    exact = np.cumprod(1 - events / np.arange(N_ROWS, 0, -1))[600:5500:600]
    found = forest.predict_survival([[1]], times[600:5500:600])[0]
    assert_allclose(1 - found, 1 - exact, rtol=0.15)
    assert_allclose(found, exact, atol=0.01)
