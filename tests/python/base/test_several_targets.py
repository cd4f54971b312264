"""Several targets at once, beside scikit-learn and beside each target on its own."""

import itertools
import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from exported import run
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from polars.testing import assert_frame_equal
from sklearn import ensemble, metrics, tree
from sklearn.base import clone
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline

import weald
import weald.dask
import weald.plot

RANDOM = np.random.default_rng(0)
X = RANDOM.random((300, 4)).astype(np.float32).astype(float)
NUMBERS = np.c_[X[:, 0] + X[:, 1], 3 * (X[:, 1] > 0.5)] + RANDOM.normal(0, 0.1, (300, 2))
CLASSES = np.c_[NUMBERS[:, 0] > 1, np.digitize(NUMBERS[:, 1] + X[:, 2], [1, 3.5])] + [0, 5]
FEATURES = pl.DataFrame(X, ["p", "q", "r", "noise"])
HOMES = FEATURES.with_columns(price=NUMBERS[:, 0], rent=NUMBERS[:, 1])
PETS = FEATURES.with_columns(size=np.where(CLASSES[:, 0], "big", "small"), legs=CLASSES[:, 1])

REGRESSORS = {
    "forest": weald.RandomForestRegressor(30, random_state=0),
    "tree": weald.DecisionTreeRegressor(random_state=0),
}
CLASSIFIERS = {
    "forest": weald.RandomForestClassifier(30, random_state=0),
    "tree": weald.DecisionTreeClassifier(random_state=0),
}


@pytest.fixture(params=REGRESSORS)
def regressor(request):
    return clone(REGRESSORS[request.param])


@pytest.fixture(params=CLASSIFIERS)
def classifier(request):
    return clone(CLASSIFIERS[request.param])


@pytest.fixture(params=list(itertools.product(["numbers", "classes"], REGRESSORS)), ids="-".join)
def named(request):
    """A model that was fitted on columns by name, its table, and those names."""
    task, kind = request.param
    models, table = (REGRESSORS, HOMES) if task == "numbers" else (CLASSIFIERS, PETS)
    names = table.columns[-2:]
    return clone(models[kind]).fit(table, names), table, names


def outputs(model, table):
    is_classifier = hasattr(model, "classes_")
    return np.hstack(model.predict_proba(table)) if is_classifier else model.predict(table)


def test_a_regression_tree_is_scikit_learns():
    limits = {"max_depth": 3, "min_samples_leaf": 5}
    weights = RANDOM.uniform(0.5, 2, 300)
    ours = weald.DecisionTreeRegressor(cp=None, cv=0, min_samples_split=2, **limits)
    theirs = tree.DecisionTreeRegressor(**limits).fit(X, NUMBERS, weights)
    assert_allclose(ours.fit(X, NUMBERS, weights).predict(X), theirs.predict(X), strict=True)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_)
    assert ours.n_outputs_ == 2


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_a_classification_tree_is_scikit_learns(criterion):
    limits = {"max_depth": 3, "min_samples_leaf": 10, "criterion": criterion}
    ours = weald.DecisionTreeClassifier(cp=None, cv=0, min_samples_split=2, **limits)
    ours, theirs = ours.fit(X, CLASSES), tree.DecisionTreeClassifier(**limits).fit(X, CLASSES)
    assert_equal(ours.classes_, theirs.classes_)
    assert_array_equal(ours.predict(X), theirs.predict(X), strict=True)
    for own, other in zip(ours.predict_proba(X), theirs.predict_proba(X), strict=True):
        assert_allclose(own, other, strict=True)


def test_out_of_bag_predictions_average_the_trees_that_left_a_row_out():
    forest = clone(REGRESSORS["forest"]).fit(X, NUMBERS)
    left_out = (forest.in_bag() == 0)[:, :, None]
    expected = (forest.predict_trees(X) * left_out).sum(axis=1) / left_out.sum(axis=1)
    assert_allclose(forest.oob_prediction_, expected, strict=True)
    assert forest.oob_score_ == pytest.approx(metrics.r2_score(NUMBERS, expected))
    assert forest.oob_error_ == pytest.approx(metrics.mean_squared_error(NUMBERS, expected))
    assert forest.error_curve(X, NUMBERS)[-1] == pytest.approx(
        metrics.mean_squared_error(NUMBERS, forest.predict(X))
    )


def test_out_of_bag_probabilities_have_scikit_learns_shape():
    flags = np.c_[CLASSES[:, 0], CLASSES[:, 1] > 5]
    ours = clone(CLASSIFIERS["forest"]).fit(X, flags)
    theirs = ensemble.RandomForestClassifier(30, oob_score=True, random_state=0).fit(X, flags)
    assert ours.oob_decision_function_.shape == theirs.oob_decision_function_.shape
    guesses = ours.oob_decision_function_.argmax(axis=1)
    assert ours.oob_score_ == pytest.approx(metrics.accuracy_score(flags, guesses))
    for at, table in enumerate(ours.oob_confusion_):
        assert_array_equal(table[:, 1:-1], metrics.confusion_matrix(flags[:, at], guesses[:, at]))
    uneven = ours.fit(X, CLASSES).oob_decision_function_
    assert [own.shape for own in uneven] == [(300, 2), (300, 3)]


def test_errors_of_numbers_are_scikit_learns(regressor):
    predicted, weights = regressor.fit(X[:200], NUMBERS[:200]).predict(X), RANDOM.random(300)
    found = regressor.evaluate(X, NUMBERS, weights)
    for name, measure in ("rmse", metrics.root_mean_squared_error), ("r2", metrics.r2_score):
        each = measure(NUMBERS, predicted, sample_weight=weights, multioutput="raw_values")
        assert_allclose([own.metrics[name] for own in found.by_target.values()], each)
        assert found.metrics[name] == pytest.approx(each.mean())
    assert regressor.score(X, NUMBERS, weights) == found.metrics["r2"]
    assert "y1" in repr(found)


def test_errors_of_classes_count_a_class_that_training_lacked(classifier):
    classifier.fit(PETS.filter(pl.col("legs") != 6), ["size", "legs"])
    predicted, observed = classifier.predict(PETS), PETS["size", "legs"].to_numpy()
    found = classifier.evaluate(PETS)
    errors = [own.metrics["error"] for own in found.by_target.values()]
    assert_allclose(errors, (predicted != observed).mean(axis=0))
    assert classifier.score(PETS) == pytest.approx((predicted == observed).all(axis=1).mean())
    assert found.by_target["legs"].confusion["observed"].to_list() == [5, 7, 6]


def test_targets_in_any_form_give_one_model(named):
    model, table, names = named
    Y, expected = table[names], outputs(model, table)
    assert list(model.feature_names_in_) == FEATURES.columns
    for features, targets in [
        (table.lazy(), tuple(names)),
        (table, Y),
        (FEATURES, Y.lazy()),
        (FEATURES, Y.to_arrow()),
        (FEATURES, Y.rows()),
        (FEATURES.to_pandas(), Y.to_pandas()),
        (table.to_pandas(), names),
    ]:
        assert_array_equal(outputs(clone(model).fit(features, targets), table), expected)


def test_held_out_targets_are_matched_by_name(named):
    model, table, names = named
    expected = model.evaluate(table).metrics
    for y in (names, names[::-1], table[names[::-1]], table[names].rows()):
        assert model.evaluate(table.lazy() if y is names else table, y).metrics == expected
    assert model.evaluate(table[:2]).n_rows == 2
    with pytest.raises(ValueError, match="predicts 2 targets, but y has 1"):
        model.evaluate(table, names[0])
    with pytest.raises(ValueError, match="give them the names that they had"):
        model.evaluate(table, table.select(names[1], other=names[0]))


def test_labels_that_are_also_column_names_stay_labels(classifier):
    table = pl.DataFrame({"a": [0, 1], "b": [1, 0], "c": [2, 2]})
    assert classifier.fit(table, ["a", "b"]).classes_.tolist() == ["a", "b"]


def test_one_column_is_one_target(regressor):
    expected = clone(regressor).fit(HOMES, "rent").predict(HOMES)
    for y in (["rent"], HOMES[["rent"]]):
        assert_array_equal(regressor.fit(HOMES, y).predict(HOMES), expected, strict=True)
        assert regressor.n_outputs_ == 1


def test_tables_name_each_target_and_keep_its_type(classifier, regressor):
    table = classifier.fit(PETS, ["size", "legs"]).predict_table(PETS)
    assert table.schema == {
        "prediction_size": pl.String,
        "prediction_legs": pl.Int64,
        **{f"probability_size_{label}": pl.Float64 for label in ("big", "small")},
        **{f"probability_legs_{label}": pl.Float64 for label in (5, 6, 7)},
    }
    assert table[:, :2].rows() == list(map(tuple, classifier.predict(PETS)))
    assert_array_equal(table[:, 2:], outputs(classifier, PETS))
    table = regressor.fit(HOMES, ["price", "rent"]).predict_table(HOMES)
    assert table.columns == ["prediction_price", "prediction_rent"]
    assert_array_equal(table, regressor.predict(HOMES))


def test_an_expression_gives_the_columns_of_the_table(named):
    model, table, _ = named
    methods = [name for name in ("predict", "predict_proba") if hasattr(model, name)]
    found = table.lazy().select(*map(model.as_expression, methods)).collect()
    assert_frame_equal(found.unnest(found.columns), model.predict_table(table))
    assert_array_equal(outputs(model, table.row(0, named=True)), outputs(model, table)[:1])


def test_shap_values_add_up_to_each_output(named):
    model, table, _ = named
    values, start = model.shap_values(table), model.expected_value_
    if hasattr(model, "classes_"):
        assert [own.shape for own in values] == [(300, 4, 2), (300, 4, 3)]
        values, start = np.concatenate(values, axis=2), np.concatenate(start)
    assert_allclose(values.sum(axis=1) + start, outputs(model, table), atol=1e-12)


def test_partial_dependence_is_the_mean_prediction_with_a_feature_set(named):
    model, table, _ = named
    curve = model.partial_dependence(table, "q", grid_resolution=4)
    expected = [outputs(model, table.with_columns(q=at)).mean(axis=0) for at in curve["q"]]
    assert_allclose(curve[:, 1:], expected)
    assert set(curve.columns[1:]) <= set(model.predict_table(table).columns)


def test_importance_finds_the_features_of_either_target(named):
    model, table, _ = named
    rankings = [model.importance(), model.importance("impurity")]
    rankings.append(model.permutation_importance(table, oob=False))
    if hasattr(model, "oob_error_"):
        rankings += [model.permutation_importance(table, scoring=x) for x in (None, "per_tree")]
    for ranking in rankings:
        order = ranking["feature"].to_list()
        assert order[0] == "q"
        assert order.index("p") < order.index("noise")


@pytest.mark.parametrize("oob", [True, False])
def test_a_scorer_measures_importance_on_every_target(oob):
    flags = np.c_[X[:, 0] > 0.5, X[:, 1] > 0.5]
    for kind, scoring in (REGRESSORS, "r2"), (CLASSIFIERS, "roc_auc"), (CLASSIFIERS, "f1_macro"):
        forest = clone(kind["forest"]).fit(FEATURES, flags)
        ranking = forest.permutation_importance(FEATURES, flags, oob=oob, scoring=scoring)
        assert set(ranking.filter(pl.col("importance") > 0.1)["feature"]) == {"p", "q"}


def test_a_tree_describes_each_target(named):
    model, table, names = named
    assert f"for {names[0]}, {names[1]}" in model.summary()
    single = model.tree(0) if hasattr(model, "tree") else model.prune("1se")
    nodes = single.nodes().select("node", *(f"value_{name}" for name in names))
    leaves = pl.DataFrame({"node": single.apply(table).astype(np.int64)})
    found = leaves.join(nodes, "node", maintain_order="left").drop("node")
    assert found.rows() == single.predict_table(table)[:, :2].rows()
    assert len(single.to_text().splitlines()) == single.n_nodes_ + 1
    assert single.rules().height == (single.n_nodes_ + 1) // 2


def test_files_and_pickles_keep_the_targets(named, tmp_path):
    model, table, _ = named
    model.save(tmp_path / "model.weald")
    for twin in weald.load(tmp_path / "model.weald"), pickle.loads(pickle.dumps(model)):
        assert_frame_equal(twin.predict_table(table), model.predict_table(table), check_exact=True)
        assert twin.summary() == model.summary()
        assert twin.score(table) == model.score(table)
    weald._weald.save(model._native, "", False, str(tmp_path / "rust.weald"), 1)
    assert_array_equal(outputs(weald.load(tmp_path / "rust.weald"), table), outputs(model, table))


def test_onnx_gives_every_output(named):
    model, table, _ = named
    found, expected = run(model, table), model.predict(table)
    assert_allclose(found[-1], outputs(model, table), rtol=0, atol=1e-6)
    if hasattr(model, "classes_"):
        assert_array_equal(found[0], expected.astype(str))
        labels = run(model.fit(X, CLASSES), X)[0]
        assert_array_equal(labels, model.predict(X), strict=True)


@pytest.mark.parametrize(("kind", "table"), [(REGRESSORS, HOMES), (CLASSIFIERS, PETS)])
def test_merged_forests_average_their_parts(kind, table):
    names = table.columns[-2:]
    parts = [clone(kind["forest"]).set_params(random_state=at).fit(table, names) for at in (1, 2)]
    merged = weald.merge(parts)
    assert_allclose(outputs(merged, table), sum(outputs(part, table) for part in parts) / 2)
    assert list(merged.evaluate(table).by_target) == names
    with pytest.raises(ValueError, match="differ in their targets"):
        weald.merge([parts[0], parts[1].fit(table, names[::-1])])


@pytest.mark.parametrize("scoring", [None, "neg_mean_squared_error"])
def test_tuning_scores_as_cross_validation_does(regressor, scoring):
    folds = KFold(3)
    result = weald.tune(regressor, X, NUMBERS, {"max_depth": [1, 4]}, cv=folds, scoring=scoring)
    for depth, error in result.table["max_depth", "error"].rows():
        model = clone(regressor).set_params(max_depth=depth)
        scores = cross_val_score(model, X, NUMBERS, cv=folds, scoring="neg_mean_squared_error")
        assert error == pytest.approx(-scores.mean())
    assert result.best_estimator.n_outputs_ == 2


def test_tuning_finds_the_targets_in_a_validation_table(classifier):
    train, test = PETS.filter(pl.col("legs") != 6), PETS[:50]
    result = weald.tune(classifier, train, ["size", "legs"], {"max_depth": [3]}, validation=test)
    expected = result.best_estimator.evaluate(test).metrics["brier"]
    assert result.table["error"][0] == pytest.approx(expected)


def test_dask_predicts_the_columns_of_the_table(named):
    dd = pytest.importorskip("dask.dataframe")
    model, table, _ = named
    found = weald.dask.predict(model, dd.from_pandas(FEATURES.to_pandas(), npartitions=2))
    expected = model.predict_table(table)[:, :2]
    assert list(found.columns) == expected.columns
    assert list(found.compute(scheduler="sync").itertuples(index=False)) == expected.rows()


def test_pictures_of_the_whole_model_are_drawn(named):
    model, table, _ = named
    assert weald.plot.importance(model).get_yticklabels()
    if hasattr(model, "cp_table_"):
        assert len(weald.plot.cp(model).get_xticks()) == model.cp_table_.height
    else:
        assert len(weald.plot.error_curve(model).lines[0].get_ydata()) == 30
        assert len(weald.plot.proximity(model, table).collections[0].get_offsets()) == 300


def test_an_imputer_in_a_pipeline_leaves_named_targets_alone(regressor):
    pipeline = make_pipeline(weald.RoughImputer(), regressor)
    assert list(pipeline.fit(HOMES, ["price", "rent"])[0].feature_names_in_) == FEATURES.columns
    assert_array_equal(pipeline.predict(FEATURES), regressor.predict(FEATURES))


def test_a_feature_that_copies_a_target_is_named(regressor):
    with pytest.warns(weald.WealdWarning, match=r"column 'rent' equals y\[1\]"):
        regressor.fit(HOMES.drop("price"), NUMBERS)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["price", "rnet"], "'rnet' is not a column"),
        (["price", "price"], "the target 'price' twice"),
        (NUMBERS.T, r"X has 300 rows, but y has shape \(2, 300\)"),
        (HOMES[:9, -2:], "X has 300 rows, but y has 9"),
        (HOMES.select("price", b=math.nan), "target 'b': y is missing"),
        (PETS[:, -2:], "target 'size': y must be numbers"),
    ],
)
def test_bad_targets_are_refused(regressor, y, message):
    with pytest.raises(ValueError, match=message):
        regressor.fit(HOMES, y)


def test_targets_in_another_order_than_their_rows_are_refused(regressor):
    with pytest.raises(ValueError, match="same index labels in a different order"):
        regressor.fit(pd.DataFrame(X), pd.DataFrame(NUMBERS)[::-1])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (weald.QuantileForestRegressor(), "a QuantileForestRegressor predicts one target"),
        (weald.ProximityImputer(), "only one target"),
        (weald.RandomForestRegressor(monotonic_cst=[1, 0, 0, 0]), "monotonic_cst.*one target"),
        (weald.DecisionTreeClassifier(class_weight={0: 2}), "one dict for each target"),
        (weald.RandomForestClassifier(sampling="balanced"), "sampling.*one target"),
        (weald.RandomForestClassifier(sampling={0: 5}), "sampling.*one target"),
    ],
)
def test_settings_and_models_of_one_target_say_so(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, CLASSES)


def test_tools_for_one_target_say_so(regressor):
    regressor.fit(HOMES, ["price", "rent"])
    for tool in weald.report, weald.plot.shap:
        with pytest.raises(ValueError, match="one target, but the model predicts 2"):
            tool(regressor, HOMES)
    with pytest.raises(ValueError, match="by_target"):
        weald.plot.confusion(regressor.evaluate(HOMES))
    with pytest.raises(ValueError, match="several targets only by name"):
        weald.dask.fit(REGRESSORS["forest"], HOMES, NUMBERS)
    with pytest.raises(ValueError, match="exposure needs one target"):
        weald.DecisionTreeRegressor(criterion="poisson").fit(X, CLASSES, exposure=np.ones(300))
