"""Random splits, monotonic constraints and the Poisson criterion."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import xlogy
from sklearn.datasets import make_friedman1
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.metrics import mean_poisson_deviance

from weald import RandomForestClassifier, RandomForestRegressor

EVERY_ROW = {"bootstrap": False, "max_features": None, "min_samples_split": 2, "random_state": 0}


def test_random_thresholds_are_uniform_over_the_range_and_not_over_the_ranks():
    x = np.array([[0.0], [1], [2], [10]])
    forest = RandomForestRegressor(1000, splitter="random", max_depth=1, **EVERY_ROW)
    grid = np.linspace(0, 10, 1001)[:, None]
    leaves = forest.fit(x, x[:, 0]).apply(grid)
    thresholds = (leaves == leaves[0]).mean(axis=0)
    assert stats.kstest(thresholds, "uniform").pvalue > 0.01


def test_random_splits_grow_out_on_levels_missing_values_and_infinities():
    table = pl.DataFrame(
        {
            "x": [-np.inf, -1e308, 0, 1e-300, 1e308, np.inf, None] * 5,
            "level": np.repeat(["a", "b", "c", "d", None], 7).tolist(),
        }
    )
    y = np.random.default_rng(0).permutation(35)
    forest = RandomForestRegressor(30, splitter="random", **EVERY_ROW).fit(table, y)
    assert (forest.predict_trees(table) == y[:, None]).all()


def test_random_splits_heed_the_smallest_leaf():
    X, y = make_friedman1(300, random_state=0)
    forest = RandomForestRegressor(20, splitter="random", min_samples_leaf=9, **EVERY_ROW)
    leaves = forest.fit(X, y).apply(X)
    assert min(np.unique(tree, return_counts=True)[1].min() for tree in leaves.T) == 9


def test_random_splits_are_as_accurate_as_scikit_learns_extra_trees():
    (X, y), test = (
        make_friedman1(800, noise=1, random_state=0),
        make_friedman1(2000, random_state=1),
    )
    ours = RandomForestRegressor(100, splitter="random", **EVERY_ROW).fit(X, y)
    theirs = ExtraTreesRegressor(100, random_state=0).fit(X, y)
    assert ours.score(*test) == pytest.approx(theirs.score(*test), abs=0.01)


@pytest.mark.parametrize("has_missing", [False, True])
@pytest.mark.parametrize(
    "settings", [{}, {"splitter": "random"}, {"max_leaf_nodes": 30}, {"min_samples_leaf": 4}]
)
@pytest.mark.parametrize("criterion", ["squared_error", "poisson", "gini", "entropy"])
def test_every_constrained_tree_is_monotone_on_a_fine_grid(criterion, settings, has_missing):
    random = np.random.default_rng(1)
    X = random.uniform(size=(600, 4))
    X[:, 3] = random.integers(5, size=600)
    trend = X[:, 0] - X[:, 1] + np.sin(12 * X[:, 0]) / 2 + np.cos(9 * X[:, 1] * X[:, 2]) / 2
    y = random.poisson(np.exp(trend + X[:, 3] % 2))
    X[random.random(X.shape) < 0.1 * has_missing] = np.nan
    classifies = criterion in ("gini", "entropy")
    forest = (RandomForestClassifier if classifies else RandomForestRegressor)(
        10,
        criterion=criterion,
        monotonic_cst=[1, -1, 0, 0],
        categorical_features=[3],
        random_state=0,
        **settings,
    ).fit(X, y > 1 if classifies else y, random.uniform(0.1, 3, 600) if has_missing else None)

    for feature, sign in enumerate([1, -1]):
        grid = X[:40].repeat(250, axis=0)
        grid[:, feature] = np.tile(np.linspace(-0.1, 1.1, 250), 40)
        values = forest.predict_trees(grid).reshape(40, 250, 10, -1)[..., -1]
        steps = sign * np.diff(values, axis=1)
        assert steps.min() >= 0
        assert steps.max() > 0


def test_a_constraint_follows_the_declared_order_of_an_ordinal_column():
    sizes = pl.Series(
        "size", ["small", "medium", "large"] * 30, pl.Enum(["small", "medium", "large"])
    )
    forest = RandomForestRegressor(
        1, monotonic_cst={"size": 1}, ordinal_features=["size"], **EVERY_ROW
    ).fit(sizes.to_frame(), [1, 6, 4] * 30)
    assert_array_equal(forest.predict(sizes.head(3).to_frame()), [1, 5, 5])


def test_constraints_that_have_no_meaning_are_refused():
    table = pl.DataFrame({"x": [1, 2, 3], "town": ["a", "b", "c"]})
    with pytest.raises(ValueError, match="'town' has no order"):
        RandomForestRegressor(monotonic_cst={"town": 1}).fit(table, [1, 2, 3])
    with pytest.raises(ValueError, match="needs two classes"):
        RandomForestClassifier(monotonic_cst={"x": 1}).fit(table, [1, 2, 3])


@pytest.mark.parametrize("n_rows", [30, 400])
@pytest.mark.parametrize("seed", range(5))
def test_a_poisson_split_has_the_least_deviance_of_all(seed, n_rows):
    random = np.random.default_rng(seed)
    X, weights = random.normal(size=(n_rows, 3)), random.uniform(0.5, 2, n_rows)
    y = 1 + random.poisson(np.exp(X[:, 0] + X[:, 1]))

    def deviance(left):
        means = [np.average(y[side], weights=weights[side]) for side in (left, ~left)]
        return (weights * xlogy(y, y / np.where(left, *means))).sum()

    least = min(deviance(x <= cut) for x in X.T for cut in np.sort(x)[:-1])
    stump = RandomForestRegressor(1, criterion="poisson", max_depth=1, **EVERY_ROW)
    leaves = stump.fit(X, y, weights).apply(X)[:, 0]
    assert_allclose(deviance(leaves == leaves[0]), least)


@pytest.mark.parametrize("splitter", ["best", "random"])
def test_a_poisson_forest_predicts_positive_rates_where_counts_are_mostly_zero(splitter):
    random = np.random.default_rng(2)
    X = random.normal(size=(4000, 3))
    y = random.poisson(np.exp(1.5 * X[:, 0] - 2))
    forest = RandomForestRegressor(
        50, criterion="poisson", splitter=splitter, min_samples_leaf=10, random_state=0
    ).fit(X[:2000], y[:2000])
    assert forest.predict_trees(X).min() > 0
    constant = mean_poisson_deviance(y[2000:], np.full(2000, y.mean()))
    assert mean_poisson_deviance(y[2000:], forest.predict(X[2000:])) < 0.7 * constant


@pytest.mark.parametrize("y", [[1, -1, 2], [0, 0, 0]])
def test_poisson_refuses_what_are_not_counts(y):
    with pytest.raises(ValueError, match=r"(?i)poisson"):
        RandomForestRegressor(criterion="poisson").fit([[1], [2], [3]], y)
