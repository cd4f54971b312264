"""The estimators inside scikit-learn's machinery."""

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import weald
from weald import RandomForestClassifier, RandomForestRegressor

NOT_REPEATS = "a weight is no repeat: draws and limits on size count rows"
EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": NOT_REPEATS,
    "check_sample_weight_equivalence_on_sparse_data": NOT_REPEATS,
}


@parametrize_with_checks(
    [
        RandomForestClassifier(10),
        RandomForestRegressor(10),
        weald.QuantileForestRegressor(10),
        weald.UnsupervisedForest(10),
        weald.DecisionTreeClassifier(),
        weald.DecisionTreeClassifier(missing="surrogate"),
        weald.DecisionTreeRegressor(),
        weald.RoughImputer(),
        weald.ProximityImputer(2, 10),
    ],
    expected_failed_checks=lambda _: EXPECTED_FAILURES,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.fixture
def carseats(real_table):
    table = real_table("ISLR/Carseats")
    return table.drop("Sales"), table["Sales"]


def test_cross_validate_equals_fitting_each_fold(carseats):
    X, y = carseats
    model = RandomForestRegressor(20, random_state=0)
    by_hand = [
        clone(model).fit(X[train], y[train]).score(X[test], y[test])
        for train, test in KFold(3).split(X)
    ]
    assert list(cross_validate(model, X, y, cv=3)["test_score"]) == by_hand


def test_grid_search_over_a_pipeline_of_polars_frames(carseats):
    X, sales = carseats
    y = pl.Series(np.where(sales > 8, "high", "low"))
    scale = make_column_transformer(
        (StandardScaler(), ["Price"]), remainder="passthrough", verbose_feature_names_out=False
    )
    pipeline = make_pipeline(
        scale.set_output(transform="polars"), RandomForestClassifier(30, random_state=0)
    )
    grid = {"randomforestclassifier__max_depth": [1, None]}
    search = GridSearchCV(pipeline, grid, scoring="roc_auc", cv=3).fit(X, y)
    assert search.best_params_ == {"randomforestclassifier__max_depth": None}
    assert set(search.best_estimator_[-1].feature_names_in_) == set(X.columns)
    assert set(search.predict(X)) == {"high", "low"}


def test_a_clone_has_the_settings_but_not_the_fit(carseats):
    model = RandomForestRegressor(5, monotonic_cst={"Price": -1}, categorical_features=["Age"])
    copy = clone(model.fit(*carseats))
    assert copy.get_params() == model.get_params()
    assert not hasattr(copy, "oob_error_")
