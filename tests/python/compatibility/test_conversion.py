"""`to_sklearn`, and the attributes that are made from it."""

import copy
import datetime as dt
import pickle

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import tree as sklearn_tree
from sklearn.base import clone
from sklearn.datasets import load_diabetes

import weald

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 4))
NUMBERS = X[:, 0] + X[:, 1] * X[:, 2] + RNG.normal(size=300) / 4
LABELS = np.array(["low", "mid", "top"])[np.digitize(NUMBERS, [-0.5, 0.5])]
COUNTS = np.exp(NUMBERS / 2).round()
INCOMPLETE = np.where(RNG.random(X.shape) < 0.1, np.nan, X)
WEIGHTS = RNG.exponential(size=300)
FOREST = {"n_estimators": 5, "random_state": 0}

CASES = {
    "tree": (weald.DecisionTreeRegressor(), NUMBERS),
    "rates": (weald.DecisionTreeRegressor(criterion="poisson"), COUNTS),
    "tree of classes": (weald.DecisionTreeClassifier(class_weight="balanced"), LABELS),
    "tree of targets": (weald.DecisionTreeClassifier(), np.c_[COUNTS > 1, COUNTS % 3]),
    "bare root": (weald.DecisionTreeRegressor(cp=1), NUMBERS),
    "forest": (weald.RandomForestRegressor(**FOREST), NUMBERS),
    "forest of classes": (weald.RandomForestClassifier(**FOREST), LABELS),
    "forest of targets": (weald.RandomForestRegressor(**FOREST), np.c_[NUMBERS, COUNTS]),
    "extra trees": (weald.ExtraTreesRegressor(**FOREST), NUMBERS),
    "extra trees of classes": (weald.ExtraTreesClassifier(**FOREST), NUMBERS > 0),
}


@pytest.mark.parametrize("case", CASES)
def test_a_converted_model_gives_the_same_answers(case):
    model, y = CASES[case]
    model = clone(model).fit(INCOMPLETE[:200], y[:200], WEIGHTS[:200])
    converted = model.to_sklearn()
    assert type(converted).__module__.startswith("sklearn.")
    assert type(converted).__name__ == type(model).__name__
    assert_array_equal(converted.apply(INCOMPLETE), model.apply(INCOMPLETE))
    if hasattr(model, "classes_"):
        assert_array_equal(converted.predict(INCOMPLETE), model.predict(INCOMPLETE))
        assert_array_equal(converted.n_classes_, model.n_classes_)
        for theirs, ours in zip(
            converted.predict_proba(INCOMPLETE), model.predict_proba(INCOMPLETE), strict=True
        ):
            assert_allclose(theirs, ours, atol=1e-12)
    else:
        assert_allclose(converted.predict(INCOMPLETE), model.predict(INCOMPLETE), atol=1e-12)
    theirs, ours = converted.decision_path(INCOMPLETE), model.decision_path(INCOMPLETE)
    if isinstance(ours, tuple):
        assert_array_equal(theirs[1], ours[1])
        theirs, ours = theirs[0], ours[0]
    assert_array_equal(theirs.toarray(), ours.toarray())
    assert_array_equal(pickle.loads(pickle.dumps(converted)).apply(X), model.apply(X))
    clone(converted).fit(X, y)  # Its parameters are valid ones.


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (weald.QuantileForestRegressor(**FOREST), NUMBERS),
        (weald.SurvivalForest(**FOREST), np.c_[np.exp(NUMBERS), X[:, 3] < 1]),
        (weald.SurvivalTree(), np.c_[np.exp(NUMBERS), X[:, 3] < 1]),
    ],
)
def test_other_models_become_regressors_of_what_they_predict(model, y):
    assert_allclose(model.fit(X, y).to_sklearn().predict(X), model.predict(X))


@pytest.mark.parametrize(
    ("criterion", "y"),
    [("gini", LABELS), ("entropy", LABELS), ("squared_error", np.c_[NUMBERS, COUNTS])],
)
def test_nodes_hold_what_scikit_learn_would_have_put_there(criterion, y):
    name = "DecisionTreeClassifier" if y is LABELS else "DecisionTreeRegressor"
    settings = {"criterion": criterion, "max_depth": 3, "min_samples_leaf": 20, "ccp_alpha": 0.0}
    ours = getattr(weald, name)(min_samples_split=2, **settings).fit(X, y, WEIGHTS)
    theirs = getattr(sklearn_tree, name)(**settings).fit(X, y, WEIGHTS)
    assert (ours.get_depth(), ours.get_n_leaves()) == (theirs.get_depth(), theirs.get_n_leaves())
    orders = [np.argsort(model.tree_.weighted_n_node_samples) for model in (ours, theirs)]
    for field in "feature", "threshold", "impurity", "n_node_samples", "value":
        own, other = getattr(ours.tree_, field), getattr(theirs.tree_, field)
        assert_allclose(own[orders[0]], other[orders[1]], atol=1e-6, err_msg=field)


def test_short_decimals_on_a_threshold_keep_their_side():
    tenths = np.arange(-99, 100)[:, None] / 10
    model = weald.RandomForestRegressor(9, min_samples_split=2).fit(tenths[::2], tenths[::2, 0])
    assert_array_equal(model.to_sklearn().apply(tenths), model.apply(tenths))


def test_float32_values_keep_their_side():
    tenths = (np.arange(-99, 100)[:, None] / 10).astype(np.float32)
    model = weald.RandomForestRegressor(9, min_samples_split=2).fit(tenths[::2], tenths[::2, 0])
    assert_array_equal(model.to_sklearn().apply(tenths), model.apply(tenths))


def test_standardised_training_values_keep_their_side(tmp_path):
    X, y = load_diabetes(return_X_y=True)
    model = weald.RandomForestRegressor(**FOREST).fit(X, y)
    assert_array_equal(model.to_sklearn().apply(X), model.apply(X))
    model.save(tmp_path / "model.weald")
    loaded = weald.load(tmp_path / "model.weald")
    assert (loaded.to_sklearn().apply(X) != model.apply(X)).any()  # A file holds no such values.
    assert_array_equal(loaded.to_sklearn(X).apply(X), model.apply(X))


def test_a_frame_keeps_its_names():
    frame = pl.DataFrame({"a": X[:, 0], "flag": X[:, 1] > 0})
    model = weald.RandomForestClassifier(**FOREST).fit(frame, LABELS)
    converted = model.to_sklearn()
    assert list(converted.feature_names_in_) == ["a", "flag"]
    assert_array_equal(converted.predict(frame), model.predict(frame))


def test_attributes_follow_the_fit_and_stay_out_of_pickles():
    model = weald.RandomForestRegressor(**FOREST).fit(X, NUMBERS)
    size = len(pickle.dumps(model))
    assert model.estimators_[0] is model[0] is next(iter(model))
    assert len(model) == len(model.estimators_) == 5
    assert len(pickle.dumps(model)) == size
    before = copy.copy(model)
    model.fit(X, COUNTS)
    for forest in before, model:
        each = np.column_stack([tree.predict(X) for tree in forest])
        assert_allclose(each, forest.predict_trees(X))


def test_an_unfitted_model_has_none_of_them():
    forest = weald.RandomForestClassifier()
    assert forest
    assert not {"estimators_", "estimators_samples_", "n_classes_"} & set(dir(forest))
    assert not hasattr(weald.DecisionTreeClassifier(), "tree_")


def test_samples_are_the_rows_in_each_trees_nodes():
    model = weald.RandomForestRegressor(max_samples=0.5, **FOREST).fit(X, NUMBERS)
    for tree, rows in zip(model, model.estimators_samples_, strict=True):
        assert_array_equal(
            tree.decision_path(X[rows]).toarray().sum(axis=0), tree.tree_.n_node_samples
        )


@pytest.mark.parametrize(
    ("model", "column", "cause"),
    [
        (weald.RandomForestRegressor(3), LABELS, "column 'x'"),
        (weald.DecisionTreeRegressor(categorical_features=["x"]), COUNTS, "column 'x'"),
        (weald.DecisionTreeRegressor(), [dt.timedelta(x) for x in NUMBERS], "column 'x'"),
        (weald.DecisionTreeRegressor(missing="surrogate"), 2 * NUMBERS, "surrogates"),
    ],
)
def test_what_scikit_learn_cannot_hold_is_refused_with_wealds_own_tools(model, column, cause):
    frame = pl.DataFrame({"x": column, "other": X[:, 0]})
    model.fit(frame, NUMBERS)
    name = "tree_" if hasattr(model, "prune") else "estimators_"
    for convert in model.to_sklearn, lambda: getattr(model, name):
        with pytest.raises(ValueError, match=rf"cannot hold.*{cause}.*weald\.plot\.tree"):
            convert()
    assert not hasattr(model, name)
    assert name not in dir(model)
    assert type(model).__name__ in model._repr_html_()
    paths = model.decision_path(frame) if name == "tree_" else model.decision_path(frame)[0]
    leaves = model.apply(frame).reshape(300, -1)[:, 0]
    assert paths.toarray()[np.arange(300), leaves].all()


def test_costs_are_not_silently_dropped():
    model = weald.RandomForestClassifier(3, costs={("low", "top"): 9}).fit(X, LABELS)
    with pytest.raises(ValueError, match="costs"):
        model.to_sklearn()
    assert len(model.estimators_) == 3
