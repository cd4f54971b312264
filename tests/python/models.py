"""A small fitted model of every kind, on a table with a column of every kind."""

import datetime as dt
import warnings
from functools import cache

import numpy as np
import polars as pl
import pytest

import weald

SIZES = pl.Enum(["S", "M", "L"])
DECLARED = {"categorical_features": ["depot"], "ordinal_features": ["size"]}
FOREST = {"n_estimators": 4, "random_state": 0, **DECLARED}
TREE = {"min_samples_split": 8, "cv": 3, "random_state": 0, **DECLARED}
FULL = {"cp": None, "cv": 0, "min_samples_split": 2, "max_depth": None}
"""A single tree that is fully grown."""

# Each kind's estimator, and the arguments of its fit.
KINDS = {
    "forest_regressor": (
        weald.RandomForestRegressor(**FOREST),
        {"y": "price", "sample_weight": "weight"},
    ),
    "forest_classifier": (
        weald.RandomForestClassifier(min_samples_leaf=3, class_weight={"low": 0.5}, **FOREST),
        {"y": "grade"},
    ),
    "tree_regressor": (weald.DecisionTreeRegressor(**TREE), {"y": "price"}),
    "tree_classifier": (
        weald.DecisionTreeClassifier(missing="surrogate", **TREE),
        {"y": "grade", "sample_weight": "weight"},
    ),
    "tree_poisson": (
        weald.DecisionTreeRegressor(criterion="poisson", **TREE),
        {"y": "sold", "exposure": "days"},
    ),
    "tree_survival": (weald.SurvivalTree(**TREE), {"y": ("days", "sold")}),
    "quantile_forest": (
        weald.QuantileForestRegressor(**FOREST),
        {"y": "price", "sample_weight": "weight"},
    ),
    "unsupervised_forest": (weald.UnsupervisedForest(**FOREST), {}),
    "rough_imputer": (weald.RoughImputer(**DECLARED), {}),
    "proximity_imputer": (weald.ProximityImputer(2, **FOREST), {"y": "price"}),
}
# These have kept files too. Most tools take one target, so they are not among the kinds above.
SEVERAL_TARGETS = {
    "forest_numbers": (weald.RandomForestRegressor(**FOREST), {"y": ["price", "days"]}),
    "forest_classes": (weald.RandomForestClassifier(**FOREST), {"y": ["grade", "sold"]}),
    "tree_numbers": (weald.DecisionTreeRegressor(**TREE), {"y": ["price", "days"]}),
    "tree_classes": (weald.DecisionTreeClassifier(**TREE), {"y": ["grade", "sold"]}),
}
QUICK = {"effort": "quick", "random_state": 0, **DECLARED}
AUTO_FORESTS = {
    "auto_regressor": (weald.AutoForestRegressor(**QUICK), {"y": "price"}),
    "auto_classifier": (weald.AutoForestClassifier(**QUICK), {"y": "grade"}),
}
SURVIVAL = {
    "survival_forest": (
        weald.SurvivalForest(**FOREST),
        {"y": ["days", "sold"], "sample_weight": "weight"},
    ),
    "tree_survival_curves": (weald.SurvivalTree(**TREE), {"y": ("days", "sold")}),
}
ISOLATION = {
    "isolation_forest": (
        weald.IsolationForest(contamination=0.2, max_features=0.8, **FOREST),
        {"sample_weight": "weight"},
    )
}
ABSOLUTE_ERROR = {
    "tree_absolute_error": (
        weald.DecisionTreeRegressor(criterion="absolute_error", **TREE),
        {"y": "price"},
    )
}
SELECTORS = {"feature_selector": (weald.FeatureSelector(**FOREST), {"y": "price"})}
EXTRA_TREES = {
    "extra_regressor": (
        weald.ExtraTreesRegressor(ccp_alpha=0.01, feature_weights={"area": np.inf}, **FOREST),
        {"y": "price"},
    ),
    "extra_classifier": (
        weald.ExtraTreesClassifier(min_weight_fraction_leaf=0.02, **FOREST),
        {"y": "grade", "sample_weight": "weight"},
    ),
}
# It has enough nodes for its file to list common thresholds, and to shorten its numbers.
COMMON_THRESHOLDS = {
    "forest_thresholds": (
        weald.RandomForestRegressor(20, min_samples_split=2, random_state=0),
        {"y": "price"},
    )
}
KEPT = SELECTORS | KINDS | SEVERAL_TARGETS | AUTO_FORESTS | SURVIVAL | ISOLATION | ABSOLUTE_ERROR
KEPT |= EXTRA_TREES | COMMON_THRESHOLDS
FEATURES = ["area", "town", "street", "size", "depot", "built", "garden", "blank"]


def table(n_rows, seed):
    rng = np.random.default_rng(seed)
    area, town, size = rng.normal(size=n_rows), rng.integers(4, size=n_rows), np.arange(n_rows) % 3
    street = rng.permutation(n_rows) % 70  # More levels than a mask holds.
    price = area + town % 2 + size + 3 * (street % 2) + rng.normal(size=n_rows) / 4
    columns = {
        "area": np.where(rng.random(n_rows) < 0.1, np.nan, area),
        "town": [["Rye", "Hove", "Églantine", None][at] for at in town],
        "street": [f"street {at}" for at in street],
        "size": pl.Series(SIZES.categories[size], dtype=SIZES),
        "depot": np.array([14, 3, 27, 0])[town],
        "built": [dt.date(2000, 1, 1) + dt.timedelta(round(99 * x)) for x in area],
        "garden": size > 0,
        "blank": pl.repeat(None, n_rows, dtype=pl.Float64, eager=True),
        "price": price,
        "grade": np.array(["low", "fair", "high"])[np.digitize(price, [2, 4])],
        "sold": (rng.random(n_rows) < 0.7).astype(int),
        "days": np.exp(price / 2),
        "weight": rng.integers(4, size=n_rows) / 3,
    }
    return pl.DataFrame(columns)


@cache
def training_table():
    return table(210, seed=0)


@cache
def new_rows():
    return table(70, seed=1).select(FEATURES)


@cache
def fit(kind):
    estimator, arguments = KEPT[kind]
    named = np.hstack(["area", *arguments.values()])[1:].tolist()
    with warnings.catch_warnings(action="ignore", category=weald.WealdWarning):
        return estimator.fit(training_table().select(*FEATURES, *named), **arguments)


def answers(model, rows):
    """What a model is for, as lists."""
    found = {}
    for method in ("predict", "predict_proba", "predict_interval"):
        if hasattr(model, method):
            answer = getattr(model, method)(rows)
            found[method] = (np.hstack(answer) if isinstance(answer, list) else answer).tolist()
    if isinstance(model, weald.FeatureSelector):
        found["table_"] = model.table_.select("p_value", "importance").to_numpy().tolist()
        found["transform"] = model.transform(rows).columns
    elif hasattr(model, "transform"):
        with pytest.warns(weald.WealdWarning, match="blank"):
            found["transform"] = model.transform(rows).select("area", "town").to_numpy().tolist()
    if isinstance(model, weald.IsolationForest):
        # The last bits of a power differ among platforms.
        found["score_samples"] = model.score_samples(rows).round(9).tolist()
    if isinstance(model, weald.UnsupervisedForest):
        found["proximity"] = model.proximity(rows, new_rows()[:5]).tolist()
    return found


def outputs(model, X):
    predict = getattr(model, "predict_proba", model.predict)
    return predict(X).reshape(len(X), -1)


def single_trees(X, y):
    """One of each kind, with each rule for missing values."""
    counts, times = np.abs(y).round(), 1 + np.arange(len(y)) % 7
    for missing in "learn", "surrogate":
        settings = {"cp": 0.001, "cv": 0, "min_samples_leaf": 3, "missing": missing}
        yield weald.DecisionTreeRegressor(**settings).fit(X, y)
        yield weald.DecisionTreeClassifier(class_weight="balanced", **settings).fit(X, counts)
        yield weald.DecisionTreeRegressor(criterion="poisson", **settings).fit(
            X, counts, exposure=times
        )
        yield weald.SurvivalTree(**settings).fit(X, (times, y > 1))
