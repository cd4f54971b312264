"""Exported models, run by onnxruntime."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from exported import assert_agrees, run
from models import fit, new_rows

import weald


@pytest.mark.parametrize(
    "kind",
    ["forest_regressor", "forest_classifier", "tree_regressor", "tree_poisson", "tree_survival"],
)
@pytest.mark.filterwarnings("ignore::weald.WealdWarning")
def test_columns_of_every_kind_with_missing_values_and_new_levels(kind):
    rows = new_rows()
    unknown = rows.with_columns(street=pl.lit("new"), depot=5, size=None)
    assert_agrees(fit(kind), rows)
    assert_agrees(fit(kind), unknown)


@pytest.mark.filterwarnings("ignore::weald.WealdWarning")
@pytest.mark.parametrize(
    ("forest", "name", "target"),
    [
        (weald.RandomForestRegressor, "modeldata/ames", "Sale_Price"),
        (weald.RandomForestClassifier, "modeldata/credit_data", "Status"),
    ],
)
def test_real_tables(real_table, forest, name, target):
    table = real_table(name)
    assert_agrees(forest(20, random_state=0).fit(table[::2], target), table[1::2])


@pytest.mark.parametrize("side", [0, 1])
def test_missing_values_keep_their_side(tree_classifier, side):
    X = [[1], [2], [8], [9], [np.nan], [np.nan]]
    model = tree_classifier().fit(X, [0, 0, 1, 1, side, side])
    assert run(model, [[np.nan], [1], [9]])[0].tolist() == [side, 0, 1]


@pytest.mark.parametrize(
    "x", [[20250311, 20250312], [1 + 2**-52, 1 + 2**-51], [1.5e308, 1.7e308], [np.inf, np.nan]]
)
def test_thresholds_are_exact(tree_classifier, x):
    X = np.array(x)[:, None]
    assert run(tree_classifier().fit(X, [True, False]), X)[0].tolist() == [True, False]


@pytest.mark.parametrize("y", [1e12 + np.arange(4), 1e100 * np.arange(4), 1e-100 * np.arange(4)])
def test_targets_of_any_offset_and_scale(tree_regressor, y):
    X = np.arange(4)[:, None]
    assert_agrees(tree_regressor().fit(X, y), X)


@pytest.mark.parametrize("n_levels", [3, 33, 36, 65, 300])
def test_sets_of_levels_of_any_size(n_levels):
    rng = np.random.default_rng(0)
    X = np.arange(10 * n_levels)[:, None] % n_levels
    y = rng.random(n_levels)[X[:, 0]]
    model = weald.RandomForestRegressor(3, categorical_features=[0], random_state=0).fit(X, y)
    assert_agrees(model, np.vstack([X[:n_levels], [[np.nan]]]))


def test_splits_on_30_000_levels_load_on_a_small_stack():
    pytest.importorskip("onnxruntime")
    script = """
import concurrent.futures, threading, numpy as np, weald
from exported import assert_agrees
X = np.arange(60_000)[:, None] % 30_000
y = np.random.default_rng(0).integers(3, size=30_000)[X[:, 0]]
threading.stack_size(1 << 20)
for kind in weald.DecisionTreeRegressor, weald.DecisionTreeClassifier:
    model = kind(cv=0, categorical_features=[0]).fit(X, y)
    assert model.n_nodes_ > 1
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        pool.submit(assert_agrees, model, np.vstack([X, [[np.nan]]])).result()
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(__file__).parents[1])


def test_a_tree_too_deep_for_onnxruntime_is_refused():
    x = np.arange(12_100.0)[:, None]
    chain = weald.RandomForestClassifier(1, bootstrap=False).fit(x, x[:, 0] % 2)
    with pytest.raises(ValueError, match=r"tests deep.*max_depth"):
        chain.to_onnx()


def test_successive_splits_on_one_column_lead_to_different_classes(tree_classifier):
    X = pl.DataFrame({"c": ["a", "b", "c", "d"] + ["e"] * 5})
    assert_agrees(tree_classifier().fit(X, X["c"]), X)


def test_a_tree_without_splits_and_no_rows(tree_regressor):
    model = tree_regressor().fit([[1], [2]], [7, 7])
    assert run(model, [[3]])[0].tolist() == [7]
    assert run(model, np.empty((0, 1)))[0].shape == (0,)


def test_a_column_may_have_the_name_of_an_output(tree_regressor):
    X = pl.DataFrame({"prediction": [1, 2], "Constant_0": [0, 0]})
    assert_agrees(tree_regressor().fit(X, [5, 9]), X)


def test_surrogates_are_refused_by_name():
    with pytest.raises(ValueError, match="missing='surrogate'"):
        fit("tree_classifier").to_onnx()


def test_quantiles_are_refused_by_name():
    with pytest.raises(ValueError, match="quantiles of a QuantileForestRegressor"):
        fit("quantile_forest").to_onnx()
