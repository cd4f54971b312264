"""Targets and weights, and the errors measured against them."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from sklearn import metrics
from sklearn.datasets import make_classification, make_regression

import weald

X = [[1], [2], [3]]
DAYS = [dt.date(2024, 3, 2), dt.date(2024, 3, 1), dt.date(2024, 3, 2)]


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        (np.array(["z", "a", "z"]), np.array(["a", "z"])),
        (["z", "a", "z"], np.array(["a", "z"], object)),
        (pl.Series(["z", "a", "z"], dtype=pl.Enum(["z", "m", "a"])), np.array(["a", "z"], object)),
        (pd.Series(["z", "a", "z"], index=[2, 0, 1]), np.array(["a", "z"], object)),
        (pa.array(["z", "a", "z"]), np.array(["a", "z"], object)),
        (pl.DataFrame({"y": [True, False, True]}), np.array([False, True])),
        (pd.Series([True, False, True], dtype="boolean"), np.array([False, True])),
        (pl.Series([10, 9, 10], dtype=pl.UInt8), np.array([9, 10], np.uint8)),
        (pd.Series([10, 9, 10], dtype="Int16"), np.array([9, 10], np.int16)),
        (pd.Categorical([10, 9, 10], categories=[11, 10, 9]), np.array([9, 10])),
        ([2**60 + 1, 2**60, 2**60 + 1], np.array([2**60, 2**60 + 1])),
        ([1.0, -1.0, 1.0], np.array([-1.0, 1.0])),
        (pd.Series(["a", 1, "a"]), np.array([1, "a"], object)),
        (pl.Series(DAYS), np.array(DAYS[1:], "datetime64[D]")),
    ],
)
def test_labels_keep_their_type_and_are_sorted(tree_classifier, y, classes):
    model = tree_classifier().fit(X, y)
    assert_array_equal(model.classes_, classes, strict=True)
    assert_array_equal(model.predict(X), classes[[1, 0, 1]], strict=True)
    assert model.predict_table(X)["prediction"][0] == classes.tolist()[1]
    assert model.score(X, y) == 1


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a", None, None], r"y is missing .* 2 of 3 rows \(first: row 1\)"),
        (["a", "b", np.nan], "y is missing .* 1 of 3 rows"),
        (pl.Series([1, None, 2]), "y is missing .* 1 of 3 rows"),
        (pd.Series(["a", None, "b"], dtype="category"), "y is missing .* 1 of 3 rows"),
        ([1, 2, 2.5], r"continuous \(such as 2.5\).*regressor"),
        (np.ones((3, 2, 1)), r"y has shape \(3, 2, 1\)"),
        ("y", "X has no column names"),
    ],
)
def test_bad_labels_are_refused(tree_classifier, y, message):
    with pytest.raises(ValueError, match=message):
        tree_classifier().fit(X, y)


@pytest.mark.parametrize(
    ("y", "weights", "message"),
    [
        ([1, None, np.nan], None, "y is missing .* 2 of 3 rows"),
        (["1", "NA", "3"], None, r"y must be numbers but holds text \(such as 'NA'\)"),
        (DAYS, None, "y holds dates"),
        ("Y", None, "y='Y' is not a column of X, whose columns are 'x'"),
        ([1, 2, 3], [1, -1, None], "sample_weight is negative, missing .* 2 of 3 rows"),
        ([1, 2, 3], [0, 0, 0], "sample_weight is zero on every row"),
        ([1, 2, 3], [1, 1], "sample_weight has 2 values"),
    ],
)
def test_bad_numbers_and_weights_are_refused(tree_regressor, y, weights, message):
    with pytest.raises(ValueError, match=message):
        tree_regressor().fit(pl.DataFrame({"x": [1, 2, 3]}), y, sample_weight=weights)


def test_targets_and_weights_by_name_are_no_features(tree_regressor):
    table = pl.DataFrame({"y": [0, 10, 7], "x": [1, 1, 2], "w": [3, 1, 1]})
    model = tree_regressor().fit(table.lazy(), "y", sample_weight="w")
    assert list(model.feature_names_in_) == ["x"]
    assert model.predict(table) == pytest.approx([2.5, 2.5, 7])
    assert model.evaluate(table).metrics["mae"] == pytest.approx(10 / 3)
    assert model.evaluate(table.lazy(), sample_weight="w").metrics["mae"] == pytest.approx(3)
    with pytest.raises(ValueError, match="y='y' is not a column"):
        model.score(table.drop("y"))


@pytest.mark.parametrize("weighted", [False, True])
def test_regression_metrics_equal_scikit_learns(weighted):
    X, y = make_regression(200, 4, noise=9, random_state=0)
    model = weald.RandomForestRegressor(20, random_state=0).fit(X[100:], y[100:])
    weights = {"sample_weight": np.arange(200) % 4 if weighted else None}
    predicted = model.predict(X)
    assert model.evaluate(X, y, **weights).metrics == pytest.approx(
        {
            "rmse": metrics.root_mean_squared_error(y, predicted, **weights),
            "mae": metrics.mean_absolute_error(y, predicted, **weights),
            "r2": metrics.r2_score(y, predicted, **weights),
        }
    )


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("weighted", [False, True])
def test_classification_metrics_equal_scikit_learns(n_classes, weighted):
    X, y = make_classification(200, n_informative=4, n_classes=n_classes, random_state=0)
    model = weald.RandomForestClassifier(20, random_state=0).fit(X[100:], y[100:])
    weights = {"sample_weight": np.arange(200) % 4 if weighted else None}
    predicted, probabilities = model.predict(X), model.predict_proba(X)
    result = model.evaluate(X, y, **weights)
    assert {key: result.metrics[key] for key in ("error", "log_loss", "brier")} == pytest.approx(
        {
            "error": metrics.zero_one_loss(y, predicted, **weights),
            "log_loss": metrics.log_loss(y, probabilities, **weights),
            "brier": metrics.brier_score_loss(y, probabilities, **weights),
        }
    )
    counts = result.confusion.drop("observed", "class_error").to_numpy()
    assert_array_equal(counts, metrics.confusion_matrix(y, predicted, **weights))
    recall = metrics.recall_score(y, predicted, average=None, **weights)
    assert result.confusion["class_error"].to_numpy() == pytest.approx(1 - recall)
    assert model.score(X, y, **weights) == pytest.approx(1 - result.metrics["error"])


def test_held_out_labels_are_matched_by_value(tree_classifier):
    model = tree_classifier().fit(X, ["b", "c", "d"])
    result = model.evaluate(X, ["a", "c", "d"])
    assert result.metrics["error"] == pytest.approx(1 / 3)
    assert result.confusion.row(-1) == ("a", 1, 0, 0, 0, 1.0)
    assert "class_error" in str(result)
    with pytest.raises(ValueError, match="labels such as 'b' in training but holds 1 here"):
        model.score(X, [1, 2, 3])


def test_a_new_class_of_another_number_type_is_wrong_along_the_whole_curve():
    forest = weald.RandomForestClassifier(n_estimators=3, random_state=0)
    forest.fit([[0], [1]] * 20, [0, 1] * 20)
    assert forest.error_curve([[0], [1], [1], [1]], [0.0, 1.0, 1.0, 2.0]).tolist() == [0.25] * 3
