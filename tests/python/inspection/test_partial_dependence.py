"""Partial dependence, against one prediction for each point."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from models import outputs, single_trees
from numpy.testing import assert_allclose, assert_array_equal
from polars.testing import assert_frame_equal
from samples import mixed_table

import weald

X, Y = mixed_table(300)
# The slow way to a curve's point for missing values is to predict with the column emptied.
pytestmark = pytest.mark.filterwarnings("ignore:every row is missing in column")


def assert_equals_repeated_prediction(model, X, features, **options):
    mean = model.partial_dependence(X, features, **options)
    each = model.partial_dependence(X, features, individual=True, **options)
    grid = mean.select(features)
    slow = np.stack(
        [outputs(model, X.with_columns(grid[[at] * len(X)])) for at in range(len(grid))], axis=1
    )
    assert_allclose(mean.drop(features), slow.mean(axis=0), atol=1e-12)
    assert_allclose(each.drop("row", *features), slow.reshape(len(each), -1), atol=1e-12)
    assert_frame_equal(each.select(features), pl.concat([grid] * len(X)))
    assert_array_equal(each["row"], np.repeat(np.arange(len(X)), len(grid)))


@pytest.fixture(scope="module")
def forest():
    return weald.RandomForestRegressor(20, random_state=0).fit(X, Y)


@pytest.mark.parametrize("features", [["a"], ["few"], ["many"], ["b", "a"], ["few", "b"]])
def test_curves_equal_repeated_prediction(forest, features):
    classifier = weald.RandomForestClassifier(9, min_samples_leaf=3, random_state=0)
    for model in forest, classifier.fit(X, Y.round()):
        assert_equals_repeated_prediction(model, X, features, grid_resolution=7)


def test_curves_of_single_trees_equal_repeated_prediction():
    for tree in single_trees(X, Y):
        assert_equals_repeated_prediction(tree, X, ["a"], custom_values={"a": [None, 1, -1]})
        assert_equals_repeated_prediction(tree, X, ["few", "b"], grid_resolution=3)


def test_given_values_may_be_unordered_repeated_or_missing(forest):
    values = {"a": [1, None, -np.inf, 0.3, 1], 2: ["level 3", None, "level 0"]}
    assert_equals_repeated_prediction(forest, X, ["a", "few"], custom_values=values)
    table = forest.partial_dependence(X, "few", custom_values={"few": values[2]})
    assert table["few"].to_list() == values[2]
    categories = pd.Series(values[2], dtype="category")
    assert_frame_equal(forest.partial_dependence(X, "few", custom_values={2: categories}), table)
    with pytest.warns(weald.WealdWarning, match="few.*new"):
        forest.partial_dependence(X, "few", custom_values={"few": ["new"]})


def test_a_table_of_several_blocks_gives_the_same_bits_on_any_threads():
    rows = np.random.default_rng(0).normal(size=(3000, 200))
    forest = weald.RandomForestRegressor(19, max_depth=4, random_state=0).fit(rows, rows[:, 0])
    tables = [forest.set_params(n_jobs=n).partial_dependence(rows, 0) for n in (1, 2, 7)]
    assert all(table.equals(tables[0]) for table in tables)
    rows[:, 0] = tables[0]["x0"][20]
    assert tables[0]["prediction"][20] == pytest.approx(forest.predict(rows).mean())


def test_the_grid_spans_the_values_that_occur(forest):
    grid = forest.partial_dependence(X, "a", grid_resolution=12)["a"]
    assert (len(grid), grid[0], grid[-1]) == (12, X["a"].min(), X["a"].max())
    assert grid.is_sorted()
    assert set(grid) <= set(X["a"])


@pytest.mark.parametrize(
    "values",
    [
        pl.Series([False, True]),
        pl.Series([dt.date(1960, 1, 2), dt.date(2020, 3, 4)]),
        pl.Series([dt.datetime(2020, 3, 4, 5), dt.datetime(2020, 3, 4, 5, 0, 0, 1)]),
        pl.Series([dt.time(1), dt.time(23, 59)]),
        pl.Series([dt.timedelta(-1), dt.timedelta(seconds=3)]),
        pl.Series(["low", "high"], dtype=pl.Enum(["low", "high"])),
    ],
    ids=lambda values: str(values.dtype.base_type()),
)
def test_the_grid_has_the_type_of_its_column(values):
    frame = pl.DataFrame({"x": pl.concat([values] * 20), "y": [5.0, 9.0] * 20})
    ordinal = ["x"] if values.dtype == pl.Enum else None
    forest = weald.RandomForestRegressor(3, ordinal_features=ordinal, random_state=0).fit(
        frame, "y"
    )
    expected = frame[:2].rename({"y": "prediction"})
    assert_frame_equal(forest.partial_dependence(frame, "x"), expected)
    assert_frame_equal(forest.partial_dependence(frame, "x", custom_values={"x": values}), expected)


def test_features_keep_names_that_the_table_also_needs():
    frame = X.rename({"a": "row", "b": "prediction"})
    forest = weald.RandomForestRegressor(2).fit(frame, Y)
    table = forest.partial_dependence(frame[:2], ["row", "prediction"], individual=True)
    assert table.columns == ["row_", "row", "prediction", "prediction_"]


@pytest.mark.parametrize(
    ("rows", "features", "options", "message"),
    [
        (X, "c", {}, "'c', which is not a feature"),
        (X, 1.5, {}, "1.5, which is not a feature"),
        (X, [], {}, "one feature, or two"),
        (X, ["a", "a"], {}, "two different"),
        (X, ["a", "b", "few"], {}, "one feature, or two"),
        (X[:0], "few", {}, "0 rows"),
        (X.with_columns(a=None), "a", {}, "'a' has no values"),
        (X, "a", {"grid_resolution": 1}, "grid_resolution=1"),
        (X, "a", {"custom_values": {"b": [1]}}, "'b', which features does not list"),
        (X, "a", {"custom_values": {"a": []}}, "'a' has an empty grid"),
        (X, "a", {"custom_values": {"a": 3}}, "must be a list"),
        (X, "a", {"custom_values": {"a": ["x"]}}, "'a' held numbers"),
    ],
)
def test_bad_requests_are_named(forest, rows, features, options, message):
    with pytest.raises(ValueError, match=message):
        forest.partial_dependence(rows, features, **options)
