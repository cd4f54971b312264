"""Any settings on any table give a clear refusal, or a model that survives every form of export."""

import pickle
import re

import pytest
from exported import assert_agrees
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from models import answers
from numpy.testing import assert_equal
from samples import any_tables

import weald

GROWTH = {
    "splitter": st.sampled_from(["best", "random"]),
    "max_features": st.sampled_from([None, 1, 0.5, "log2"]),
    "min_samples_leaf": st.sampled_from([1, 2, 0.3]),
    "max_depth": st.integers(1, 4),
    "max_leaf_nodes": st.integers(2, 5),
    "ccp_alpha": st.sampled_from([0, 0, 0.01]),
    "min_weight_fraction_leaf": st.sampled_from([0, 0, 0.1, 0.5]),
    "min_impurity_decrease": st.sampled_from([0, 0.01, 1e300]),
    "categorical_features": st.just([0]),
}
FOREST = {
    "n_estimators": st.integers(1, 4),
    "bootstrap": st.booleans(),
    "max_samples": st.sampled_from([None, 1, 0.6, 2.5]),
}
TREE = {
    "cp": st.sampled_from([None, 0, 0.1]),
    "cv": st.sampled_from([0, 2, 3]),
    "missing": st.sampled_from(["learn", "surrogate"]),
}
CLASSES = {
    "criterion": st.sampled_from(["gini", "entropy"]),
    "class_weight": st.sampled_from([None, "balanced", {0: 0.1, 1: 0, 2: 3}]),
}
SAMPLING = {"sampling": st.sampled_from(["uniform", "stratified", "balanced"])}
NUMBERS = {"criterion": st.sampled_from(["squared_error", "poisson"])}
CHOICES = {
    weald.RandomForestClassifier: FOREST | CLASSES | SAMPLING,
    weald.RandomForestRegressor: FOREST | NUMBERS,
    weald.QuantileForestRegressor: FOREST | NUMBERS,
    weald.DecisionTreeClassifier: TREE | CLASSES,
    weald.DecisionTreeRegressor: TREE | NUMBERS,
}
# What these choices may rightly be refused for.
REFUSALS = [
    "sample_weight is zero on every row",
    "y is zero on every row",
    "rows can be drawn without replacement",
    "give a positive weight to a class that occurs in y",
    "class_weight='balanced' is not valid",
]


@pytest.mark.filterwarnings("ignore::weald.WealdWarning")
@pytest.mark.parametrize("kind", CHOICES)
@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(case=any_tables(), data=st.data())
def test_it_is_pickled_and_exported(kind, case, data):
    table, y, _ = case
    parameters = data.draw(st.fixed_dictionaries(CHOICES[kind], optional=GROWTH))
    weight = st.sampled_from([0, 0.1, 1, 1e-100, 1e100])
    weights = data.draw(st.none() | st.lists(weight, min_size=len(y), max_size=len(y)))
    model = kind(min_samples_split=2, random_state=0, **parameters)
    try:
        model.fit(table, y, weights)
    except ValueError as error:
        if not re.search("|".join(REFUSALS), str(error)):
            raise
        reject()

    twin = pickle.loads(pickle.dumps(model))
    assert pickle.dumps(twin._fitted) == pickle.dumps(model._fitted)
    assert_equal(answers(twin, table), answers(model, table))
    assert_equal(answers(twin, table[-1]), {k: x[-1:] for k, x in answers(model, table).items()})
    assert_equal(twin.feature_importances_, model.feature_importances_)
    has_values = table.null_count().sum_horizontal().item() < table.height * table.width
    is_expressible = parameters.get("missing") != "surrogate" and "predict_interval" not in dir(
        kind
    )
    if has_values and is_expressible:
        assert_agrees(model, table, scale=max(y))
