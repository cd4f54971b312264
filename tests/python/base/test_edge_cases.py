"""Small inputs that have broken other tree libraries."""

import datetime as dt
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from models import FULL
from numpy.testing import assert_allclose, assert_array_equal

import weald
from weald import RandomForestClassifier, RandomForestRegressor


def column(cells, dtype=None):
    return pl.DataFrame({"x": pl.Series(cells, dtype=dtype, strict=False)})


@pytest.mark.parametrize("step", [1e-9, 1e-30])
def test_tiny_steps_are_split(tree_classifier, step):
    model = tree_classifier().fit(column(step * np.arange(4)), [0, 0, 1, 1])
    probes = step * np.array([0, 1, 1.49, 1.51, 2, 3])
    assert_array_equal(model.predict(column(probes)), [0, 0, 0, 1, 1, 1])


def test_a_large_offset_in_y_costs_no_precision(tree_regressor):
    y = 1e12 + np.array([0, 0, 1, 1])
    model = tree_regressor().fit(column([1, 2, 3, 4]), y)
    assert_array_equal(model.predict(column([1, 2.5, np.nextafter(2.5, 3), 4])), y)
    assert model.n_nodes_ == 3


@pytest.mark.parametrize(
    "pair",
    [
        [20250311, 20250312],
        [dt.datetime(2025, 3, 11, 9, 0, 0), dt.datetime(2025, 3, 11, 9, 0, 1)],
        [1 + 2**-52, 1 + 2**-51],
        [1.5e308, 1.7e308],
        [-np.inf, np.inf],
        [1.7e308, np.inf],
    ],
)
def test_any_two_values_are_told_apart(tree_classifier, pair):
    assert_array_equal(tree_classifier().fit(column(pair), [0, 1]).predict(column(pair)), [0, 1])


def test_probabilities_sum_to_one_over_many_trees():
    rng = np.random.default_rng(0)
    X, y, weights = rng.random((700, 3)), np.arange(700) % 7, rng.choice([0.1, 0.7], 700)
    model = RandomForestClassifier(2000, min_samples_leaf=5, random_state=0).fit(X, y, weights)
    for probabilities in (model.predict_proba(X), model.oob_decision_function_):
        assert_allclose(probabilities.sum(axis=1), 1, rtol=0, atol=1e-12)
        assert ((probabilities >= 0) & (probabilities <= 1)).all()


@pytest.mark.parametrize(
    "only_c",
    [
        column(["c"]),
        column(["c"], pl.Categorical),
        column(["c"], pl.Enum(["c", "b", "a"])),
        pd.DataFrame({"x": pd.Categorical(["c"])}),
    ],
)
def test_levels_are_known_by_label_not_code(tree_regressor, only_c):
    assert tree_regressor().fit(column(list("abc") * 3), [0, 10, 20] * 3).predict(only_c) == 20
    # Only a single tree splits lone rows by level: to a forest, that gains no more than chance.
    tree = weald.DecisionTreeRegressor(**FULL).fit(column(list("abc")), [0, 10, 20])
    assert tree.predict(only_c) == 20


def test_unseen_levels_follow_the_heavier_child_with_one_warning(tree_regressor):
    model = tree_regressor().fit(column(list("abbb"), pl.Enum(["a", "b", "u"])), [0, 9, 9, 9])
    new = column(["z", "0", "u", "z"], pl.Enum(["z", "absent", "u", "0"]))
    with pytest.warns(weald.WealdWarning, match="column 'x' has '0', 'u', 'z'$") as caught:
        assert_array_equal(model.predict(new), 9)
    assert len(caught) == 1


def test_many_levels(tree_classifier):
    level = np.arange(600) // 2
    X = column([f"level {number}" for number in level])
    stump = tree_classifier(max_depth=1).fit(X, level % 2)
    assert (stump.n_nodes_, stump.score(X, level % 2)) == (3, 1)
    assert tree_classifier().fit(X, level % 3).score(X, level % 3) == 1


def test_column_order_is_irrelevant(tree_classifier):
    X, y = pl.DataFrame({"a": [0, 0, 1, 1], "b": [1, 1, 0, 0]}), [0, 0, 1, 1]
    assert_array_equal(tree_classifier().fit(X, y).predict(X.select("b", "a")), y)


def test_classes_order_every_output(tree_classifier):
    model = tree_classifier().fit(column([1, 2, 3, 4]), list("zzza"))
    assert list(model.classes_) == ["a", "z"]
    assert_array_equal(model.predict_proba(column([1])), [[0, 1]])


def test_classes_order_per_tree_and_out_of_bag_outputs():
    model = RandomForestClassifier(50, random_state=0).fit(column([1, 4] * 20), list("za") * 20)
    assert_array_equal(model.predict_trees(column([1])), [[[0, 1]] * 50])
    assert_array_equal(model.oob_decision_function_[:2], [[0, 1], [1, 0]])
    assert model.oob_confusion_.columns == ["observed", "a", "z", "class_error"]


@pytest.mark.parametrize(
    "X",
    [
        np.array([[7], [7], [np.nan], [np.nan]]),
        column([7, 7, None, None]),
        pd.DataFrame({"x": pd.array([7, 7, pd.NA, pd.NA])}),
    ],
)
def test_missing_against_the_rest_is_a_split(tree_classifier, X):
    assert_array_equal(tree_classifier().fit(X, [0, 0, 1, 1]).predict(X), [0, 0, 1, 1])


def test_missing_rows_count_in_their_leaf(tree_regressor):
    X = column([None, None, 1, 2, 8, 9]).with_columns(constant=1)
    model = tree_regressor(max_depth=1).fit(X, [0, 2, 0, 2, 10, 10])
    assert_array_equal(model.predict(X), [1, 1, 1, 1, 10, 10])
    assert_array_equal(model.feature_importances_, [1, 0])


@pytest.mark.parametrize("side", [0, 1])
def test_missing_values_learn_their_side(tree_classifier, side):
    X = column([1, 2, 8, 9, None, None])
    model = tree_classifier(max_depth=1).fit(X, [0, 0, 1, 1, side, side])
    assert_array_equal(model.predict(X), [0, 0, 1, 1, side, side])


def test_rows_never_out_of_bag_have_no_prediction_and_no_say():
    y = np.arange(100.0, 120)
    model = RandomForestRegressor(1, random_state=0).fit(column(range(20)), y)
    out = model.in_bag()[:, 0] == 0
    assert_array_equal(np.isnan(model.oob_prediction_), ~out)
    assert (model.oob_prediction_[out] >= 100).all()
    assert model.oob_error_ == pytest.approx(np.mean((model.oob_prediction_ - y)[out] ** 2))
    assert model.oob_score_ == pytest.approx(1 - model.oob_error_ / y[out].var())


def test_heavy_rows_are_still_out_of_bag():
    y, weights = ["a"] * 95 + ["b"] * 5, [1] * 95 + [100] * 5
    model = RandomForestClassifier(200, random_state=0).fit(column(range(100)), y, weights)
    assert np.isfinite(model.oob_decision_function_[95:]).all()


@pytest.mark.parametrize("noise_levels", [False, True])
@pytest.mark.parametrize(
    "sampling",
    [
        {},
        {"max_samples": 0.3},
        {"bootstrap": False, "max_samples": 0.632},
        {"class_weight": "balanced"},
    ],
    ids=str,
)
def test_out_of_bag_rows_do_not_leak(sampling, noise_levels):
    rng = np.random.default_rng(0)
    X, y = column(range(1000)), rng.integers(2, size=1000)
    if noise_levels:
        X = X.with_columns(noise=pl.Series([f"n{level}" for level in rng.integers(500, size=1000)]))
    model = RandomForestClassifier(100, random_state=0, **sampling).fit(X, y)
    assert model.oob_score_ == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize("sampling", [{}, {"bootstrap": False, "max_samples": 0.632}], ids=str)
def test_rows_of_weight_zero_take_no_part(sampling):
    X, y, weights = column(range(1, 11)), [1, 1] + [1000] * 8, [1, 1] + [0] * 8
    model = RandomForestRegressor(200, random_state=0, **sampling).fit(X, y, weights)
    assert_array_equal(model.predict(X), 1)
    assert not model.in_bag()[2:].any()


def test_ties_between_columns_favour_none():
    X, y = np.tile(np.arange(20)[:, None], 10), np.arange(20) > 9
    model = RandomForestClassifier(2000, max_features=None, random_state=0).fit(X, y)
    assert_allclose(model.feature_importances_, 0.1, atol=0.03)


@pytest.mark.filterwarnings("ignore:column 'x' equals y")
def test_neighbouring_seeds_share_no_samples():
    def bags(seed):
        model = RandomForestRegressor(50, random_state=seed).fit(column(range(100)), range(100))
        return model.in_bag().T

    counts = np.vstack([bags(seed) for seed in (0, 1, 2)])
    assert len(np.unique(counts, axis=0)) == 150
    assert np.corrcoef(counts)[np.triu_indices(150, 1)].mean() == pytest.approx(0, abs=0.01)
    assert_array_equal(bags(0), counts[:50])


def test_a_chain_thousands_deep_is_fitted_pickled_and_freed(tree_classifier):
    X, y = column(range(20_000)), np.arange(20_000) % 2
    model = pickle.loads(pickle.dumps(tree_classifier().fit(X, y)))
    assert_array_equal(model.predict(X), y)
