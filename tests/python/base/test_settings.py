"""Every setting has its effect, and every bad value its error."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from models import KINDS
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import tree
from sklearn.base import clone
from sklearn.datasets import make_classification, make_friedman1

from weald import RandomForestClassifier, RandomForestRegressor
from weald._base import settings

X, Y = make_friedman1(300, 12, random_state=0)
LABELS = np.where(np.arange(300) < 60, "rare", "common")


def fit(**settings):
    return RandomForestRegressor(**{"n_estimators": 10, "random_state": 0} | settings).fit(X, Y)


def leaf_sizes(model):
    """The draws in each leaf of each tree."""
    sizes = map(np.bincount, model.apply(X).T, model.in_bag().T)
    return [size[size > 0] for size in sizes]


@pytest.mark.parametrize(
    ("max_features", "tried"), [(1, 1), ("sqrt", 3), ("log2", 3), (0.5, 6), (0.01, 1), (None, 12)]
)
def test_max_features_sets_how_often_the_best_feature_is_tried(max_features, tried):
    model = RandomForestRegressor(1500, max_features=max_features, max_depth=1, random_state=0)
    model.fit(X, X[:, 0] > 0.5)
    perfect = np.isin(model.predict_trees(X[:50]), [0, 1]).all(axis=0)
    assert perfect.mean() == pytest.approx(tried / 12, abs=0.04)
    assert model.max_features_ == tried


def test_default_features_per_split():
    assert fit().max_features_ == 4
    assert RandomForestClassifier(1).fit(X, LABELS).max_features_ == 3


@pytest.mark.parametrize(("setting", "draws"), [(7, 7), (0.1, 30)])
def test_min_samples_leaf_counts_draws(setting, draws):
    assert min(map(min, leaf_sizes(fit(min_samples_leaf=setting)))) == draws


@pytest.mark.parametrize(("setting", "draws"), [(20, 20), (0.1, 30)])
def test_min_samples_split_counts_draws(setting, draws):
    assert max(map(max, leaf_sizes(fit(min_samples_split=setting)))) == draws - 1


def test_depth_and_leaf_limits():
    assert max(map(len, leaf_sizes(fit(max_depth=3)))) == 8
    assert set(map(len, leaf_sizes(fit(max_leaf_nodes=11)))) == {11}


@pytest.mark.parametrize(
    "settings",
    [
        {"max_depth": 3},
        {"max_depth": 3, "criterion": "poisson"},
        {"max_leaf_nodes": 9},
        {"min_impurity_decrease": 0.3},
        {"min_samples_leaf": 25},
        {"min_samples_split": 60, "min_samples_leaf": 1},
    ],
    ids=str,
)
def test_one_regression_tree_equals_scikit_learns(tree_regressor, settings):
    weights = 1 + np.arange(300) % 3
    expected = tree.DecisionTreeRegressor(**settings).fit(X, Y, weights).predict(X)
    model = tree_regressor(**settings).fit(X, Y, weights)
    if settings.get("criterion") == "poisson" and hasattr(model, "cp"):
        # A single tree adds one event, at the overall rate, to each leaf.
        exposure = (expected[:, None] == expected) @ weights
        expected = (expected * exposure + 1) / (exposure + 1 / np.average(Y, weights=weights))
    assert_allclose(model.predict(X), expected, rtol=1e-6)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "log_loss"])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_one_classification_tree_equals_scikit_learns(tree_classifier, criterion, n_classes):
    X, y = make_classification(600, n_informative=6, n_classes=n_classes, random_state=0)
    settings = {"criterion": criterion, "min_impurity_decrease": 0.01, "min_samples_leaf": 20}
    expected = tree.DecisionTreeClassifier(**settings).fit(X, y).predict_proba(X)
    assert_allclose(tree_classifier(**settings).fit(X, y).predict_proba(X), expected, atol=1e-6)


@pytest.mark.parametrize("bootstrap", [True, False])
@pytest.mark.parametrize(("max_samples", "draws"), [(None, 300), (100, 100), (0.5, 150)])
def test_sampling(bootstrap, max_samples, draws):
    model = fit(bootstrap=bootstrap, max_samples=max_samples)
    assert_array_equal(model.in_bag().sum(axis=0), [draws] * 10)
    assert (model.in_bag().max() > 1) == bootstrap
    assert hasattr(model, "oob_error_") == (bootstrap or draws < 300)


def test_oob_score_can_be_turned_off_without_changing_the_trees():
    model = fit(oob_score=False)
    with pytest.raises(AttributeError, match="oob_score=True"):
        _ = model.oob_prediction_
    assert_array_equal(model.predict(X), fit().predict(X))


@pytest.mark.parametrize(
    ("class_weight", "kept"), [("balanced", 60), ({"rare": 2}, 120), ({"common": 0.1}, 24)]
)
def test_class_weight_thins_the_lighter_classes(class_weight, kept):
    model = RandomForestClassifier(200, class_weight=class_weight, random_state=0).fit(X, LABELS)
    draws = model.in_bag().mean(axis=1)
    assert [draws[:60].sum(), draws[60:].sum()] == pytest.approx([60, kept], rel=0.05)


def test_random_splits_fall_anywhere():
    x, grid = [[0], [1]], np.linspace(0, 1, 101)[:, None]
    settings = {"bootstrap": False, "min_samples_split": 2, "random_state": 0}
    random = RandomForestRegressor(splitter="random", **settings).fit(x, [0, 1]).predict(grid)
    assert_allclose(random, grid.ravel(), atol=0.08)
    assert set(RandomForestRegressor(**settings).fit(x, [0, 1]).predict(grid)) == {0, 1}


@pytest.mark.parametrize(
    "constraint",
    [
        {"column_2": -1},
        {2: -1},
        [0, 0, -1] + [0] * 9,
        pd.Series({f"column_{at}": -(at == 2) for at in reversed(range(12))}),
    ],
)
def test_monotonic_constraints_hold(constraint):
    grid = np.repeat(X[:20], 50, axis=0)
    grid[:, 2] = np.tile(np.linspace(0, 1, 50), 20)

    def steps(**settings):
        model = RandomForestRegressor(10, random_state=0, **settings).fit(pl.DataFrame(X), Y)
        return np.diff(model.predict(grid).reshape(20, 50))

    assert steps().max() > 0.1
    assert steps(monotonic_cst=constraint).max() <= 1e-12
    assert steps(monotonic_cst=constraint).min() < 0


def test_random_state_may_be_none_or_a_numpy_source():
    def differ(first, second):
        return (fit(random_state=first).in_bag() != fit(random_state=second).in_bag()).any()

    assert differ(None, None)
    assert not differ(np.int8(4), 4)
    assert not differ(np.random.RandomState(1), np.random.RandomState(1))
    assert not differ(np.random.default_rng(1), np.random.default_rng(1))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_estimators", 0),
        ("n_estimators", 2.5),
        ("n_estimators", 10**30),
        ("criterion", "mse"),
        ("splitter", "fast"),
        ("max_features", 13),
        ("max_features", 1.5),
        ("max_features", "auto"),
        ("max_depth", -1),
        ("max_leaf_nodes", 1),
        ("min_samples_split", 1),
        ("min_samples_leaf", 0),
        ("min_impurity_decrease", np.nan),
        ("max_samples", 0),
        ("bootstrap", "no"),
        ("class_weight", {"absent": 2}),
        ("class_weight", {"rare": -1}),
        ("class_weight", {"rare": "high"}),
        ("class_weight", {"rare": 0, "common": 0}),
        ("monotonic_cst", [1]),
        ("monotonic_cst", {0: 2}),
        ("monotonic_cst", {"absent": 1}),
        ("n_jobs", 0),
        ("random_state", -1),
        ("progress", "yes"),
    ],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        RandomForestClassifier(**{"n_estimators": 2, name: value}).fit(X, LABELS)


@pytest.mark.parametrize("kind", KINDS)
def test_every_parameter_of_every_estimator_is_checked(kind):
    estimator, _ = KINDS[kind]
    y = np.c_[Y, Y > 9] if kind == "tree_survival" else Y.round()
    for name in estimator.get_params():
        with pytest.raises(ValueError, match=f"{name}=Ellipsis is not valid: use "):
            clone(estimator).set_params(**{name: ...}).fit(X, y)


def test_a_dict_of_constraints_reads_the_names_once(monkeypatch):
    calls, positions = [], settings.feature_positions
    monkeypatch.setattr(
        settings, "feature_positions", lambda *args: calls.append(1) or positions(*args)
    )
    X = pl.DataFrame(np.random.default_rng(0).random((30, 300)))
    signs = {name: at % 3 - 1 for at, name in enumerate(X.columns)}
    by_name, in_order = (
        RandomForestRegressor(3, monotonic_cst=given, random_state=0).fit(X, range(30))
        for given in (dict(reversed(signs.items())), list(signs.values()))
    )
    assert by_name.predict(X).tolist() == in_order.predict(X).tolist()
    assert len(calls) == 1
