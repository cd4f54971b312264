"""A forest's results, against plain definitions of them."""

import pickle

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import leftover_weights
from sklearn import tree
from sklearn.datasets import make_classification, make_friedman1
from sklearn.exceptions import NotFittedError
from sklearn.metrics import confusion_matrix, r2_score

from weald import RandomForestClassifier, RandomForestRegressor

X, Y = make_friedman1(300, 6, noise=1, random_state=0)
X3, Y3 = make_classification(300, 6, n_informative=4, n_classes=3, random_state=0)
WEIGHTS = 1 + np.arange(300) % 5


@pytest.fixture(scope="module", params=[None, WEIGHTS], ids=["unweighted", "weighted"])
def weights(request):
    return request.param


@pytest.fixture(scope="module")
def regressor(weights):
    return RandomForestRegressor(40, random_state=0).fit(X, Y, weights)


@pytest.fixture(scope="module")
def classifier(weights):
    return RandomForestClassifier(40, min_samples_leaf=3, random_state=0).fit(X3, Y3, weights)


def test_a_forest_averages_its_trees(regressor, classifier):
    assert_allclose(regressor.predict_trees(X).mean(axis=1), regressor.predict(X))
    assert_allclose(classifier.predict_trees(X3).mean(axis=1), classifier.predict_proba(X3))


def test_a_leaf_holds_the_weighted_mean_of_its_draws(regressor, weights):
    counts = regressor.in_bag() * (1 if weights is None else leftover_weights(weights)[:, None])
    answers = regressor.predict_trees(X)
    for leaves, count, answer in zip(regressor.apply(X).T, counts.T, answers.T, strict=True):
        sums, totals = np.bincount(leaves, count * Y), np.bincount(leaves, count)
        assert_allclose(answer, sums[leaves] / totals[leaves], rtol=1e-6)


def test_nodes_are_counted_over_all_trees(regressor):
    assert regressor.n_nodes_ == sum(2 * len(set(leaves)) - 1 for leaves in regressor.apply(X).T)


def test_out_of_bag_numbers(regressor, weights):
    answers = np.ma.masked_array(regressor.predict_trees(X), regressor.in_bag() > 0)
    means = [answers[:, :trees].mean(axis=1) for trees in range(1, 41)]
    curve = [np.ma.average((mean - Y) ** 2, weights=weights) for mean in means]
    assert_allclose(regressor.oob_prediction_, means[-1])
    assert_allclose(regressor.oob_curve_, curve)
    assert regressor.oob_error_ == pytest.approx(curve[-1])
    assert regressor.oob_score_ == pytest.approx(r2_score(Y, means[-1], sample_weight=weights))


def test_out_of_bag_classes(classifier, weights):
    out = (classifier.in_bag() == 0)[:, :, None]
    probabilities = (classifier.predict_trees(X3) * out).sum(axis=1) / out.sum(axis=1)
    assert_allclose(classifier.oob_decision_function_, probabilities)
    counts = confusion_matrix(Y3, probabilities.argmax(axis=1), sample_weight=weights)
    assert_array_equal(classifier.oob_confusion_.select("0", "1", "2"), counts)
    assert classifier.oob_score_ == pytest.approx(counts.trace() / counts.sum())
    assert classifier.oob_error_ == classifier.oob_curve_[-1]
    assert classifier.oob_error_ == pytest.approx(1 - classifier.oob_score_)


def test_error_curves_follow_the_first_trees(regressor, classifier):
    means = regressor.predict_trees(X).cumsum(axis=1) / np.arange(1, 41)
    assert_allclose(regressor.error_curve(X, Y), ((means - Y[:, None]) ** 2).mean(axis=0))
    votes = classifier.predict_trees(X3).cumsum(axis=1).argmax(axis=2)
    y = np.where(Y3 == 0, 7, Y3)  # One class is absent, and one is new.
    assert_allclose(classifier.error_curve(X3, y), (votes != y[:, None]).mean(axis=0))


def test_importance_of_one_tree_equals_scikit_learns(tree_regressor, tree_classifier):
    for ours, theirs, data in [
        (tree_regressor, tree.DecisionTreeRegressor, (X, Y)),
        (tree_classifier, tree.DecisionTreeClassifier, (X3, Y3)),
    ]:
        expected = theirs(max_depth=2).fit(*data).feature_importances_
        assert_allclose(ours(max_depth=2).fit(*data).feature_importances_, expected, atol=1e-6)


def test_importance_is_the_mean_decrease_per_tree():
    model = RandomForestRegressor(9, bootstrap=False, min_samples_split=2).fit(X, Y)
    table = model.importance()
    assert table["importance"].sum() == pytest.approx(Y.var() * len(Y))
    assert table["importance"].is_sorted(descending=True)
    assert_allclose(table["relative"], 100 * table["importance"] / table["importance"][0])
    assert table["feature"][0] == f"x{model.feature_importances_.argmax()}"


def test_summaries_give_the_main_figures(regressor, classifier):
    assert f"{regressor.oob_score_:.2%}" in regressor.summary()
    assert f"{classifier.oob_error_:.2%}" in classifier.summary()
    assert "class_error" in classifier.summary()
    assert "OOB" not in RandomForestRegressor(2, oob_score=False).fit(X, Y).summary()


def test_a_pickle_keeps_everything(classifier):
    copy = pickle.loads(pickle.dumps(classifier))
    assert_array_equal(copy.predict_proba(X3), classifier.predict_proba(X3))
    assert_array_equal(copy.oob_decision_function_, classifier.oob_decision_function_)
    assert_array_equal(copy.in_bag(), classifier.in_bag())
    assert copy.summary() == classifier.summary()


def test_a_failed_fit_leaves_the_earlier_model():
    table = pl.DataFrame({"t": ["a", "b"] * 20, "y": ["p", "q"] * 20})
    model = RandomForestClassifier(9, random_state=0).fit(table, "y")
    summary = model.summary()
    with pytest.raises(ValueError, match="y is missing"):
        model.fit(X3, np.where(Y3, Y3, np.nan))
    with pytest.raises(ValueError, match="max_features"):
        model.set_params(max_features=99).fit(X3, Y3)
    assert (model.summary(), model.score(table), list(model.classes_)) == (summary, 1, ["p", "q"])


def test_one_row_one_class_and_constant_columns_are_fitted():
    assert RandomForestRegressor(3).fit([[1]], [7]).predict([[5]]) == 7
    model = RandomForestClassifier(3).fit(np.ones((9, 2)), ["only"] * 9)
    assert_array_equal(model.predict_proba([[0, 0]]), [[1]])
    assert_array_equal(model.importance()["relative"], [0, 0])


def test_an_unfitted_forest_says_so():
    with pytest.raises(NotFittedError, match="call fit"):
        RandomForestRegressor().summary()
