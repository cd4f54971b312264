"""Large leaves in tables of over 5,000 rows, against the plain definitions."""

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


def plain_top(dense, k):
    """The columns of each row's k greatest entries, ascending. Ties go to the earlier."""
    return np.sort(np.argsort(-dense, axis=1, kind="stable")[:, :k], axis=1)


@pytest.mark.parametrize(("kind", "least"), [("all", 0.99), ("oob", 0.99), ("gap", 0.9)])
def test_neighbours_are_nearly_the_nearest_and_on_request_exactly(kind, least):
    X, y, forest = rare_class()
    rows = np.flatnonzero(y | (np.arange(N_ROWS) % 20 == 0))
    everyone, y = forest.proximity(X, kind=kind, top_k=5), y[rows]
    dense, found = forest.proximity(X, kind=kind)[rows], everyone[rows]
    dense[np.arange(len(rows)), rows] = 0
    assert_allclose(found.data, dense[found.nonzero()], rtol=1e-12)
    assert (np.diff(found.indices.reshape(-1, 5)) > 0).all()
    best = np.partition(dense, -5, axis=1)[:, -5:].sum(axis=1)
    fractions = np.asarray(found.sum(axis=1)).ravel() / best
    assert min(fractions[y].mean(), fractions[~y].mean()) > least
    exact = forest.proximity(X, kind=kind, top_k=5, exact=True)[rows]
    assert_array_equal(exact.indices.reshape(-1, 5), plain_top(dense, 5))
    forest.set_params(n_jobs=3)
    assert (forest.proximity(X, kind=kind, top_k=5) != everyone).nnz == 0


@pytest.mark.parametrize("kind", ["all", "oob", "gap"])
@pytest.mark.parametrize("top_k", [3, 40])
def test_new_rows_find_near_neighbours_in_a_weighted_forest_of_shallow_trees(kind, top_k):
    X, rng = rare_class()[0], np.random.default_rng(1)
    forest = weald.RandomForestRegressor(60, max_depth=3, max_features=1, random_state=0)
    forest.fit(X, X.sum(axis=1), rng.random(N_ROWS) + 1)
    new = rng.random((4500, 5))
    dense = forest.proximity(new[:200], X, kind)
    found = forest.proximity(new, X, kind, top_k)[:200]
    assert (np.diff(found.indices.reshape(200, top_k)) > 0).all()
    assert_allclose(found.data, dense[found.nonzero()], rtol=1e-9)
    assert found.sum() > 0.97 * np.sort(dense)[:, -top_k:].sum()


@pytest.mark.parametrize("method", ["predict", "predict_trees", "apply"])
def test_small_trees_answer_a_long_table_as_they_do_its_parts(method):
    X = np.random.default_rng(0).random((20_001, 3))
    forest = weald.RandomForestRegressor(5, max_depth=3, n_jobs=1).fit(X[:99], X[:99, 0])
    answer = getattr(forest, method)
    assert_array_equal(answer(X), np.concatenate([*map(answer, np.array_split(X, 9))]))


@pytest.mark.parametrize("kind", ["all", "oob"])
def test_the_neighbours_of_repeated_rows_are_exact_by_default(kind):
    rng = np.random.default_rng(0)
    X = rng.random((12, 3))[rng.integers(12, size=N_ROWS)]
    forest = weald.RandomForestRegressor(20, max_depth=3, random_state=0).fit(X, X.sum(axis=1))
    dense = forest.proximity(X, kind=kind)[:300]
    np.fill_diagonal(dense, 0)
    found = forest.proximity(X, kind=kind, top_k=5)[:300]
    assert_array_equal(found.indices.reshape(-1, 5), plain_top(dense, 5))


def test_the_neighbours_of_a_repeated_row_are_its_first_copies():
    kinds = np.random.default_rng(0).integers(60, size=N_ROWS)
    forest = weald.RandomForestRegressor(10, random_state=0).fit(kinds[:, None], kinds)
    found = forest.proximity(kinds[::-1, None], kinds[:, None], kind="all", top_k=4)
    firsts = np.array([np.flatnonzero(kinds == kind)[:4] for kind in range(60)])
    assert_array_equal(found.indices.reshape(-1, 4), firsts[kinds[::-1]])


def plain_outlier_scores(kind):
    X, y, forest = rare_class()
    proximities, scores = forest.proximity(X, kind=kind), np.empty(N_ROWS)
    np.fill_diagonal(proximities, 1)
    for rows in y, ~y:
        raw = 1 / np.einsum("ij,ij,j->i", proximities, proximities, rows * 1.0)[rows]
        scores[rows] = (raw - np.median(raw)) / (1.4826 * np.median(np.abs(raw - np.median(raw))))
    return scores


def test_outlier_scores_over_all_trees_are_exact():
    X, y, forest = rare_class()
    assert_allclose(forest.outlier_scores(X, y, kind="all"), plain_outlier_scores("all"), atol=1e-9)


def test_outlier_scores_out_of_bag_are_close_and_on_request_exact():
    X, y, forest = rare_class()
    exact, found = plain_outlier_scores("oob"), forest.outlier_scores(X, y, kind="oob")
    assert_allclose(forest.outlier_scores(X, y, kind="oob", exact=True), exact, atol=1e-9)
    assert_allclose(found[y], exact[y], atol=1e-9)
    assert 0 < np.mean(np.abs(found - exact)[~y] / (1 + np.abs(exact[~y]))) < 0.1
    highest = np.flatnonzero(~y)[np.argsort(-exact[~y])[:50]]
    assert (np.diff(found[highest]) < 0).all()


def test_weighted_outlier_scores_in_large_leaves_equal_their_definition():
    rng = np.random.default_rng(0)
    X, y, weights = rng.random((400, 3)), rng.integers(3, size=400), rng.random(400)
    forest = weald.RandomForestClassifier(40, max_depth=2, random_state=0).fit(X, y)
    weights /= (np.bincount(y, weights) / np.bincount(y))[y]
    squares = forest.proximity(X, kind="all") ** 2 * (y[:, None] == y)
    raw = 1 / (squares @ weights + 1 - weights)
    found = forest.outlier_scores(X, y, kind="all", sample_weight=weights)
    for label in range(3):
        assert np.corrcoef(found[y == label], raw[y == label])[0, 1] > 1 - 1e-12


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


def test_exact_fills_of_one_large_leaf_are_the_observed_mean(tmp_path):
    values = np.random.default_rng(0).normal(size=N_ROWS)
    # No tree can split a constant target, so every row is as near as any other.
    X = np.column_stack([np.append(values, np.nan), np.zeros(N_ROWS + 1)])
    y = np.full(N_ROWS + 1, 0.5)
    imputer = weald.ProximityImputer(1, 200, random_state=0, exact=True)
    assert_allclose(imputer.fit_transform(X, y)[-1, 0], values.mean())
    imputer.save(tmp_path / "file")
    assert_allclose(weald.load(tmp_path / "file").transform([[np.nan, 1]])[0, 0], values.mean())
    assert abs(imputer.set_params(exact=False).fit_transform(X, y)[-1, 0] - values.mean()) > 1e-4


@pytest.mark.parametrize("rate", [0.005, 0.7])
def test_curves_of_one_large_leaf_are_close_to_kaplan_and_meiers(rate):
    rng = np.random.default_rng(0)
    times, events = np.sort(rng.random(N_ROWS)), rng.random(N_ROWS) < rate
    forest = weald.SurvivalForest(100, bootstrap=False).fit(np.ones((N_ROWS, 1)), (times, events))
    exact = np.cumprod(1 - events / np.arange(N_ROWS, 0, -1))[600:5500:600]
    found = forest.predict_survival([[1]], times[600:5500:600])[0]
    assert_allclose(1 - found, 1 - exact, rtol=0.15)
    assert_allclose(found, exact, atol=0.01)
    assert_allclose(forest.predict_survival([[1]], times[600:5500:600], exact=True)[0], exact)


def test_exact_hazards_and_medians_of_one_large_leaf_are_the_textbook_ones():
    times = np.arange(1.0, N_ROWS + 1)
    forest = weald.SurvivalForest(20, bootstrap=False).fit(np.ones((N_ROWS, 1)), (times, times > 0))
    hazard = np.cumsum(1 / times[::-1])[1233]
    assert_allclose(forest.predict_cumulative_hazard([[1]], 1234, exact=True), hazard)
    assert_allclose(forest.predict_incidence([[1]], 1234, exact=True), 1234 / N_ROWS)
    assert forest.predict_median_time([[1]], exact=True) == N_ROWS / 2
