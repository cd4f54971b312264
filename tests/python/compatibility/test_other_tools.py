"""Tools that are written for scikit-learn's trees, on a converted model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_diabetes
from sklearn.tree import export_graphviz, export_text, plot_tree

import weald

X, NUMBERS = load_diabetes(return_X_y=True)
CLASSES = np.digitize(NUMBERS, [100, 200])
INCOMPLETE = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)
FOREST = {"n_estimators": 5, "random_state": 0}
FORESTS = [
    weald.RandomForestRegressor(**FOREST),
    weald.RandomForestClassifier(**FOREST),
    weald.ExtraTreesRegressor(**FOREST),
    weald.ExtraTreesClassifier(**FOREST),
]
TREES = [weald.DecisionTreeRegressor(), weald.DecisionTreeClassifier()]

# What these libraries warn of while they are imported is no concern of weald's.
pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning", "ignore::PendingDeprecationWarning"
)


def fitted_outputs(model, X):
    if hasattr(model, "predict_proba"):
        return model.fit(X, CLASSES).predict_proba(X)
    return model.fit(X, NUMBERS).predict(X)


@pytest.mark.parametrize("model", FORESTS + TREES, ids=lambda model: type(model).__name__)
def test_shap_finds_the_same_values(model):
    shap = pytest.importorskip("shap")
    fitted_outputs(model, INCOMPLETE)
    explainer = shap.TreeExplainer(model.to_sklearn())
    ours = model.shap_values(INCOMPLETE[:40])
    assert_allclose(explainer.shap_values(INCOMPLETE[:40]), ours, atol=1e-8)


@pytest.mark.parametrize("model", FORESTS, ids=lambda model: type(model).__name__)
def test_treelite_predicts_the_same(model):
    treelite = pytest.importorskip("treelite")
    expected = fitted_outputs(model, INCOMPLETE)
    imported = treelite.sklearn.import_model(model.to_sklearn())
    found = treelite.gtil.predict(imported, INCOMPLETE.astype(np.float32))
    assert_allclose(found.squeeze(), expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("model", FORESTS + TREES, ids=lambda model: type(model).__name__)
def test_skl2onnx_predicts_the_same(model):
    # skl2onnx 1.20 does not import with scikit-learn 1.10.
    skl2onnx = pytest.importorskip("skl2onnx", exc_type=ImportError)
    runtime = pytest.importorskip("onnxruntime")
    expected, rows = fitted_outputs(model, X), X.astype(np.float32)
    options = {"zipmap": False} if hasattr(model, "classes_") else None
    graph = skl2onnx.to_onnx(model.to_sklearn(), rows, options=options)
    found = runtime.InferenceSession(graph.SerializeToString()).run(None, {"X": rows})
    assert_allclose(found[-1].squeeze(), expected, rtol=1e-5, atol=1e-6)
    if options:
        assert_array_equal(found[0], model.predict(X))


def test_they_score_a_converted_isolation_forest_alike():
    skl2onnx = pytest.importorskip("skl2onnx", exc_type=ImportError)
    runtime, shap, treelite = map(pytest.importorskip, ["onnxruntime", "shap", "treelite"])
    rows = X.astype(np.float32)
    forest = weald.IsolationForest(**FOREST).fit(rows)
    converted = forest.to_sklearn()
    graph = skl2onnx.to_onnx(converted, rows, target_opset={"": 15, "ai.onnx.ml": 3})
    _, scores = runtime.InferenceSession(graph.SerializeToString()).run(None, {"X": rows})
    assert_allclose(scores.ravel(), forest.decision_function(rows), atol=1e-5)
    scores = treelite.gtil.predict(treelite.sklearn.import_model(converted), rows)
    assert_allclose(-scores.ravel(), forest.score_samples(rows), atol=1e-5)
    assert_allclose(
        shap.TreeExplainer(converted).shap_values(rows), forest.shap_values(rows), atol=1e-8
    )


def test_scikit_learn_draws_the_same_splits():
    model = weald.DecisionTreeClassifier(max_depth=2).fit(X, CLASSES)
    converted, names = model.to_sklearn(), [f"x{at}" for at in range(10)]
    graph = export_graphviz(converted, feature_names=names)
    boxes = "".join(box.get_text() for box in plot_tree(converted, feature_names=names))
    splits = model.nodes().drop_nulls("feature")
    assert splits.height > 1
    for feature, threshold, n in splits.select("feature", "threshold", "n").rows():
        for text in graph, boxes:
            assert f"{feature} <= {round(threshold, 3)}" in text
            assert f"samples = {n}" in text
    assert export_text(converted).count("class:") == model.get_n_leaves()
