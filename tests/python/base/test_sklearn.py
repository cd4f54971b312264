"""The estimators inside scikit-learn's machinery."""

import numpy as np
import polars as pl
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_validate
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


def expected_failures(model):
    # Extra trees draw every row once, and are grown out.
    is_exact = hasattr(model, "transform") or type(model).__name__.startswith("Extra")
    return {} if is_exact else EXPECTED_FAILURES


@parametrize_with_checks(
    [
        RandomForestClassifier(10),
        RandomForestRegressor(10),
        weald.ExtraTreesClassifier(10),
        weald.ExtraTreesRegressor(10),
        weald.AutoForestClassifier(),
        weald.AutoForestRegressor(),
        weald.QuantileForestRegressor(10),
        weald.UnsupervisedForest(10),
        weald.IsolationForest(n_estimators=30),
        weald.DecisionTreeClassifier(),
        weald.DecisionTreeClassifier(missing="surrogate"),
        weald.DecisionTreeRegressor(),
        weald.RoughImputer(),
        weald.ProximityImputer(2, 10),
    ],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:no feature was confirmed")
@parametrize_with_checks(
    [weald.FeatureSelector(alpha=0.3, n_rounds=3, n_estimators=10)],
    expected_failed_checks=lambda _: EXPECTED_FAILURES,
)
def test_selector_checks(estimator, check):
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


@pytest.mark.parametrize("model", [weald.RandomForestRegressor(5), weald.DecisionTreeRegressor()])
def test_routed_groups_reach_the_splitter_and_on_request_the_model(model):
    X = np.random.default_rng(0).random((60, 2))
    y, groups = X[:, 0], np.arange(60) // 6

    def scores(model):
        search = GridSearchCV(model, {"random_state": [0, 1]}, cv=GroupKFold(3))
        return search.fit(X, y, groups=groups).cv_results_["mean_test_score"].tolist()

    unrouted = scores(model)
    with config_context(enable_metadata_routing=True):
        assert scores(model) == unrouted
        asking = clone(model).set_fit_request(groups=True)
        is_forest = isinstance(model, weald.RandomForestRegressor)
        assert (scores(asking) != unrouted) == is_forest  # Groups change only a tree's cp table.
