"""With costs, everything that names a class names the one of least expected cost."""

import datetime as dt
import json
import pickle
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from models import FULL
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import accuracy_score
from sklearn.model_selection import KFold, cross_val_predict

import weald

RNG = np.random.default_rng(0)
X = pl.DataFrame({"x": RNG.normal(size=300), "c": RNG.choice(list("uvw"), 300)})
CODES = np.digitize(X["x"].to_numpy() + RNG.normal(size=300), [0.3, 1.5])
LABELS = np.array(["a", "b", "c"], dtype=object)
Y = LABELS[CODES]
COSTS = {("c", "a"): 9, ("b", "a"): 4, ("c", "b"): 2, ("a", "c"): 0.5}
MATRIX = np.array([[0, 1, 0.5], [4, 0, 1], [9, 2, 0]])

FOREST = partial(weald.RandomForestClassifier, 20, random_state=0)
KINDS = {
    "forest": FOREST,
    "tree": partial(weald.DecisionTreeClassifier, random_state=0),
    "auto": partial(weald.AutoForestClassifier, effort="quick", random_state=0),
}
RPART = json.loads((Path(__file__).parents[1] / "trees" / "rpart_costs.json").read_text())


def cheapest(probabilities, matrix=MATRIX):
    return (probabilities @ matrix).round(10).argmin(axis=1)


@pytest.fixture(scope="module", params=KINDS)
def model(request):
    return KINDS[request.param](costs=COSTS).fit(X, Y)


def test_every_way_to_predict_gives_the_cheapest_class(model, tmp_path):
    probabilities = model.predict_proba(X)
    expected = LABELS[cheapest(probabilities)]
    assert (expected != LABELS[probabilities.argmax(axis=1)]).sum() > 10
    model.save(tmp_path / "model.weald")
    answers = [
        model.predict(X),
        [model.predict(row)[0] for row in X.iter_rows(named=True)],
        model.predict_table(X)["prediction"],
        X.select(model.as_expression()).to_series(),
        weald.load(tmp_path / "model.weald").predict(X),
        pickle.loads(pickle.dumps(model)).predict(X),
    ]
    for answer in answers:
        assert_array_equal(answer, expected)
    assert weald.load(tmp_path / "model.weald").costs == COSTS


def test_onnx_gives_the_same_class(model):
    onnxruntime = pytest.importorskip("onnxruntime")
    session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    (labels,) = session.run(["prediction"], {name: X[name].to_numpy() for name in X.columns})
    assert_array_equal(labels, model.predict(X))


def test_errors_are_those_of_the_predicted_classes(model):
    chosen, weights = cheapest(model.predict_proba(X)), 1 + np.arange(300) % 3
    result = model.evaluate(X, Y, sample_weight=weights)
    mean = partial(np.average, weights=weights)
    assert result.metrics["mean_cost"] == pytest.approx(mean(MATRIX[CODES, chosen]))
    assert model.score(X, Y, weights) == pytest.approx(mean(chosen == CODES))
    counts = np.bincount(3 * CODES + chosen, weights, 9).reshape(3, 3)
    assert_array_equal(result.confusion.select(list(LABELS)), counts)
    assert result.baseline["mean_cost"] == pytest.approx(mean(MATRIX[CODES], axis=0).min())


def test_a_class_that_training_never_met_costs_one(model):
    assert model.evaluate(X[:4], ["z"] * 4).metrics["mean_cost"] == 1


@pytest.mark.parametrize("kind", ["forest", "auto"])
def test_probabilities_are_left_alone(kind):
    plain, costly = (KINDS[kind](costs=costs).fit(X, Y) for costs in (None, COSTS))
    assert_array_equal(plain.predict_proba(X), costly.predict_proba(X))
    assert costly.oob_error_ > plain.oob_error_


def test_out_of_bag_figures_follow_the_costs():
    parts = [FOREST(costs=COSTS, random_state=seed).fit(X, Y) for seed in (1, 2)]
    for forest in parts[0], weald.merge(parts):
        chosen = cheapest(forest.oob_decision_function_)
        assert forest.oob_error_ == pytest.approx(np.mean(chosen != CODES))
        assert_array_equal(forest.oob_confusion_["c"], np.bincount(CODES[chosen == 2]))
        assert f"{MATRIX[CODES, chosen].mean():.4g}" in forest.summary()
    assert parts[0].oob_curve_[-1] == pytest.approx(parts[0].oob_error_)
    assert parts[0].error_curve(X, Y)[-1] == pytest.approx(1 - parts[0].score(X, Y))
    with pytest.raises(ValueError, match="differ in costs"):
        weald.merge([parts[0], FOREST().fit(X, Y)])


def test_costs_outlast_a_merge_of_other_classes():
    costs, rows = {(2, 1): 50}, CODES > 0
    first = FOREST(costs=costs).fit(X.filter(rows), CODES[rows])
    merged = weald.merge([first, FOREST(costs=costs, random_state=1).fit(X, CODES * 1.0)])
    matrix = np.array([[0, 1, 1], [1, 0, 1], [1, 50, 0]])
    assert_array_equal(merged.predict(X), cheapest(merged.predict_proba(X), matrix))


def test_tuning_ranks_by_mean_cost():
    folds = KFold(3)
    result = weald.tune(FOREST(costs=COSTS), X, Y, {"min_samples_leaf": [1, 20]}, cv=folds)
    assert result.metric == "cross-validated mean cost"
    chosen = cross_val_predict(result.best_estimator, X, Y, cv=folds)
    cost = MATRIX[CODES, np.searchsorted(LABELS, chosen)].mean()
    assert result.table["error"][0] == pytest.approx(cost)
    grid = {"costs": [{}, {("c", "a"): 50, ("c", "b"): 50}]}
    assert weald.tune(FOREST(), X, Y, grid, scoring="accuracy").best_params == {"costs": {}}
    with pytest.raises(ValueError, match="pass scoring"):
        weald.tune(FOREST(), X, Y, grid)


@pytest.mark.parametrize(
    "labels",
    [
        [0, 1],
        [False, True],
        [1.0, 2.0],
        [dt.date(2020, 1, 1), dt.date(2021, 1, 1)],
        list(np.array(["2020-01-01", "2021-01-01"], dtype="M8[ns]")),
    ],
)
def test_labels_may_be_of_any_type(labels):
    common, rare = labels
    forest = FOREST(costs={(rare, common): 10}).fit([[0]] * 40, [common] * 30 + [rare] * 10)
    assert forest.predict([[0]])[0] == rare


def test_labels_that_scikit_learn_has_numbered_are_named_as_the_cause():
    forest = FOREST(costs={("a", "b"): 2})
    with pytest.raises(ValueError, match="a scikit-learn tool has numbered the labels"):
        cross_val_predict(forest, [[0], [1]] * 10, ["a", "b"] * 10, method="predict_proba")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("costs", "message"),
    [
        ({("a", "z"): 2}, "lists 'z', but the classes are"),
        ({(0, 1): 2}, "lists 0, but the classes are"),
        ({("a", "b"): -1}, "the cost -1"),
        ({("a", "b"): np.nan}, "the cost nan"),
        ({("a", "b"): np.inf}, "the cost inf"),
        ({"ab": 2}, "use pairs"),
        (MATRIX, "use a dict"),
    ],
)
def test_bad_costs_are_refused(kind, costs, message):
    with pytest.raises(ValueError, match=message):
        KINDS[kind](costs=costs).fit(X, Y)


def test_several_targets_are_refused():
    with pytest.raises(ValueError, match="costs need one target"):
        FOREST(costs=COSTS).fit(X, np.column_stack([Y, Y]))


@pytest.mark.parametrize("name", RPART)
def test_a_tree_is_rparts_with_that_loss_matrix(name, real_table):
    """The figures are those of rpart 4.1.27."""
    case = RPART[name]
    costs = {(observed, predicted): cost for observed, predicted, cost in case["costs"]}
    tree = weald.DecisionTreeClassifier(cv=0, costs=costs, **case["params"])
    nodes = tree.fit(real_table(case["data"]), case["target"]).nodes()
    assert tree.cp_table_["n_splits"].to_list() == case["n_splits"]
    assert_allclose(tree.cp_table_["rel_error"], case["rel_error"], atol=1e-8)

    def in_order(nodes, probability):  # rpart may put the other child first.
        figures = (np.round(np.array(nodes[name]), 7) for name in ("deviance", probability))
        return sorted(zip(nodes["depth"], nodes["n"], nodes["value"], *figures, strict=True))

    assert in_order(nodes, f"probability_{tree.classes_[0]}") == in_order(case, "first_probability")
    importance = tree.importance("surrogate").filter(pl.col("importance") > 0)
    assert dict(importance[:, :2].rows()) == pytest.approx(case["importance"])


def test_a_trees_cross_validated_error_is_the_held_out_cost():
    tree = weald.DecisionTreeClassifier(costs=COSTS, max_depth=1, cp=0, cv=KFold(2)).fit(X, Y)
    cost = 0
    for train, test in KFold(2).split(X):
        # The folds keep the altered priors of the whole, which differ from theirs only in scale.
        stump = weald.DecisionTreeClassifier(costs=COSTS, max_depth=1, cp=0, cv=0)
        chosen = cheapest(stump.fit(X[train], Y[train]).predict_proba(X[test]))
        cost += MATRIX[CODES[test], chosen].sum()
    assert tree.cp_table_["cv_error"][-1] == pytest.approx(cost / tree.nodes()["deviance"][0])


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"risk": "brier"},
        FULL | {"max_leaf_nodes": 9},
        {"costs": {("a", "b"): 0, ("a", "c"): 0}},
    ],
)
def test_a_trees_leaves_hold_plain_weighted_fractions(settings):
    weights = 1 + np.arange(300) % 4 / 3
    tree = weald.DecisionTreeClassifier(**{"costs": COSTS} | settings).fit(X, Y, weights)
    leaves, probabilities = tree.apply(X), tree.predict_proba(X)
    for leaf in np.unique(leaves):
        totals = np.bincount(CODES[leaves == leaf], weights[leaves == leaf], 3)
        assert_allclose(probabilities[leaves == leaf][0], totals / totals.sum())


def test_listings_of_a_tree_name_the_predicted_class():
    tree = weald.DecisionTreeClassifier(costs=COSTS, cp=0).fit(X, Y)
    for one in tree, tree.prune(0.02), FOREST(costs=COSTS, max_depth=3).fit(X, Y).tree(0):
        assert_array_equal(one.predict(X), LABELS[cheapest(one.predict_proba(X))])
        values = dict(one.rules().select("node", "value").rows())
        assert [values[leaf] for leaf in one.apply(X)] == one.predict(X).tolist()
        printed = [line.split(" (")[-2][-1] for line in one.to_text().splitlines()[1:]]
        assert printed == one.nodes()["value"].to_list()


def test_a_monotonic_tree_stays_so():
    settings = {"costs": {(True, False): 5}, "monotonic_cst": {"x": 1}}
    tree = weald.DecisionTreeClassifier(**FULL | settings).fit(X[["x"]], CODES > 0)
    assert (np.diff(tree.predict_proba(X[["x"]].sort("x"))[:, 1]) >= -1e-12).all()


@pytest.mark.parametrize("kind", [weald.RandomForestClassifier, weald.ExtraTreesClassifier])
def test_a_function_as_oob_score_sees_the_classes_of_least_cost(kind):
    forest = kind(30, bootstrap=True, costs=COSTS, oob_score=accuracy_score, random_state=0)
    probabilities = forest.fit(X, Y).oob_decision_function_
    cheapest = (probabilities @ MATRIX + np.arange(3) * 1e-9).argmin(axis=1)
    assert forest.oob_score_ == pytest.approx(np.mean(cheapest == CODES))
    assert forest.oob_score_ == pytest.approx(1 - forest.oob_error_)
    assert forest.oob_score_ != pytest.approx(np.mean(probabilities.argmax(axis=1) == CODES))
