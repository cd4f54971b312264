"""Trees and forests of absolute error, beside the definition and scikit-learn."""

import pickle

import numpy as np
import pytest
from models import FULL
from scipy import sparse
from sklearn import tree as sklearn_tree
from sklearn.model_selection import KFold

import weald

MEDIANS = {"criterion": "absolute_error"}
N_ROWS = 300


@pytest.fixture(scope="module", name="X")
def features():
    return np.random.default_rng(0).random((N_ROWS, 3), dtype=np.float32).astype(float)


@pytest.fixture(scope="module")
def y(X):
    return 8 * X[:, 0] + 4 * (X[:, 1] > 0.5) + np.random.default_rng(1).standard_t(2, N_ROWS)


def weights_of(kind):
    rng = np.random.default_rng(2)
    return {
        "none": np.ones(N_ROWS),
        "whole": rng.integers(4, size=N_ROWS).astype(float),
        "uneven": rng.lognormal(0, 2, N_ROWS),
    }[kind]


def least_distance(y, weights):
    """The least weighted mean distance of some targets from any one value."""
    return (np.abs(y[:, None] - y) @ weights).min() / weights.sum()


def expect_medians_at_every_node(tree, X, Y, weights):
    Y, nodes = Y.reshape(len(Y), -1), tree.tree_
    for node, rows in enumerate(tree.decision_path(X).toarray().T.astype(bool)):
        least = [least_distance(own, weights[rows]) for own in Y[rows].T]
        distances = np.abs(Y[rows] - nodes.value[node].ravel())
        assert np.average(distances, axis=0, weights=weights[rows]) == pytest.approx(least)
        assert nodes.impurity[node] == pytest.approx(np.mean(least))


@pytest.mark.parametrize("kind", ["none", "whole", "uneven"])
@pytest.mark.parametrize("n_targets", [1, 2])
def test_a_stump_is_as_good_as_scikit_learn_s(X, y, kind, n_targets):
    Y, weights = y if n_targets == 1 else np.c_[y, 9 * X[:, 2]], weights_of(kind)
    settings = MEDIANS | {"max_depth": 1, "min_samples_leaf": 5}
    own = weald.DecisionTreeRegressor(**FULL | settings).fit(X, Y, weights)
    theirs = sklearn_tree.DecisionTreeRegressor(**settings).fit(X, Y, weights)
    assert own.tree_.impurity == pytest.approx(theirs.tree_.impurity)
    assert own.tree_.value == pytest.approx(theirs.tree_.value)
    assert own.predict(X) == pytest.approx(theirs.predict(X))


@pytest.mark.parametrize("scale", [1, 0.1, 1 / 3])
def test_weight_that_divides_evenly_gives_the_midpoint(scale):
    weights = scale * np.array([1, 2, 3, 5, 1])
    tree = weald.DecisionTreeRegressor(**MEDIANS).fit(np.ones((5, 1)), [1, 2, 4, 8, 90], weights)
    assert tree.predict([[1]]) == 6


@pytest.mark.parametrize("settings", [{}, {"max_leaf_nodes": 9}, {"splitter": "random"}], ids=str)
def test_every_node_keeps_its_median_when_pruned_or_saved(X, y, settings, tmp_path):
    Y, weights = np.c_[y, X[:, 2]], weights_of("uneven")
    tree = weald.DecisionTreeRegressor(cp=0.002, random_state=0, **MEDIANS | settings)
    tree.fit(X, Y, weights).save(tmp_path / "tree.weald")
    loaded = weald.load(tmp_path / "tree.weald")
    assert 1 < loaded.prune(0.03).n_nodes_ < tree.n_nodes_
    for own in tree, loaded, loaded.prune(0.03):
        expect_medians_at_every_node(own, X, Y, weights)


def test_a_forest_s_trees_and_importance_count_their_draws(X, y):
    forest = weald.RandomForestRegressor(3, min_samples_leaf=9, random_state=0, **MEDIANS)
    forest, gains = pickle.loads(pickle.dumps(forest.fit(X, y))), np.zeros(3)
    for tree, rows in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        expect_medians_at_every_node(tree, X[rows], y[rows], np.ones(N_ROWS))
        gains += tree.tree_.compute_feature_importances(normalize=False)
    found = forest.importance("impurity").sort("feature")["importance"].to_numpy()
    assert found / found.sum() == pytest.approx(gains / gains.sum())


def test_the_cp_table_holds_absolute_errors(X, y):
    folds = KFold(3)
    tree = weald.DecisionTreeRegressor(cp=0.02, cv=folds, **MEDIANS).fit(X, y)
    table, at_root = tree.cp_table_, np.abs(y - np.median(y)).sum()
    for cp, error in table.select("cp", "rel_error").rows():
        assert np.abs(y - tree.prune(cp).predict(X)).sum() / at_root == pytest.approx(error)
    held_out = [np.abs(y[test] - np.median(y[train])).sum() for train, test in folds.split(X)]
    assert table["cv_error"][0] == pytest.approx(sum(held_out) / at_root)


def test_tuning_by_truncation_equals_fitting_each_candidate(X, y):
    forest = weald.RandomForestRegressor(30, random_state=0, **MEDIANS)
    results = weald.tune(forest, X, y, {"max_depth": [1, 3, 9]}).table
    for depth, error in results.select("max_depth", "error").rows():
        own = forest.set_params(max_depth=depth).fit(X, y)
        assert error == pytest.approx(own.oob_error_)


def test_tuning_does_not_compare_a_tree_s_errors_of_two_kinds(X, y):
    tree, grid = weald.DecisionTreeRegressor(), {"criterion": ["squared_error", "absolute_error"]}
    with pytest.raises(ValueError, match="pass scoring or cv"):
        weald.tune(tree, X, y, grid)
    assert weald.tune(tree, X, y, grid, cv=2).table.height == 2


@pytest.mark.parametrize("splitter", ["best", "random"])
def test_predictions_obey_a_monotonic_constraint(X, y, splitter):
    settings = MEDIANS | {"monotonic_cst": [1, 0, -1], "splitter": splitter, "random_state": 0}
    tree = weald.DecisionTreeRegressor(**FULL | settings).fit(X, y)
    for own in tree, tree.prune(0.002):
        assert (own.predict(X + np.array([0.1, 0, -0.1])) >= own.predict(X)).all()
        assert own.predict(X).std() > 2


def test_wild_targets_mislead_it_less_than_squared_error(X, y):
    wild = np.where(np.arange(N_ROWS) % 20 == 0, 1e4, y)
    for splitter in "best", "random":
        robust, plain = (
            np.abs(
                weald.RandomForestRegressor(20, min_samples_leaf=30, splitter=splitter, **own)
                .fit(X, wild)
                .predict(X)
                - y
            ).mean()
            for own in (MEDIANS | {"random_state": 0}, {"random_state": 0})
        )
        assert robust < 3 < 100 < plain


def test_many_levels_are_grouped_by_their_medians():
    levels = np.arange(1200) % 30
    y = np.where(np.arange(1200) < 8, -1e3, levels % 3 == 0)
    tree = weald.DecisionTreeRegressor(categorical_features=[0], max_depth=1, cp=None, **MEDIANS)
    assert (tree.fit(levels[:, None], y).predict(levels[:, None]) == (levels % 3 == 0)).all()


def test_a_target_that_is_mostly_zero_gives_no_chain_of_splits():
    rng = np.random.default_rng(0)
    X, y = rng.random((4000, 2)), (rng.random(4000) < 0.05) * rng.random(4000)
    tree = weald.DecisionTreeRegressor(**FULL | MEDIANS).fit(X, y)
    assert tree.get_depth() < 60
    assert (tree.predict(X) == y).all()


def test_a_sparse_table_gives_the_same_forest(y):
    X = sparse.random(N_ROWS, 200, density=0.01, random_state=0, format="csr")
    forest = weald.RandomForestRegressor(3, oob_score=False, random_state=0, **MEDIANS)
    assert (forest.fit(X, y).predict(X) == forest.fit(X.toarray(), y).predict(X)).all()
