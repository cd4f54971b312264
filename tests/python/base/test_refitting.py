"""Every call answers from one fit, while another thread refits the model."""

import copy
import io
from concurrent.futures import ThreadPoolExecutor

import matplotlib.figure
import numpy as np
import polars as pl
import pytest

import weald
from weald._base.estimator import Estimator

rng = np.random.default_rng(0)
TABLE = pl.DataFrame({"a": rng.random(60), "b": rng.random(60)}).with_columns(
    y=pl.when(pl.col("a") > 0.5).then(pl.lit("high")).otherwise(pl.lit("low"))
)
OTHER = TABLE.select("b", c="a", d=pl.col("a") * 2, z=(pl.col("b") * 3).cast(pl.Int64))


def drawn(name, *arguments):
    def draw(model):
        figure, pixels = matplotlib.figure.Figure((3, 3), dpi=30), io.BytesIO()
        getattr(weald.plot, name)(model, *arguments, ax=figure.subplots())
        figure.savefig(pixels, format="raw")
        return pixels.getvalue()

    return draw


SHARED = {
    "predict": lambda model: model.predict(TABLE).tolist(),
    "predict_table": lambda model: model.predict_table(TABLE).to_dicts(),
    "apply": lambda model: model.apply(TABLE).tolist(),
    "evaluate": lambda model: repr(model.evaluate(TABLE)),
    "score": lambda model: model.score(TABLE),
    "summary": lambda model: model.summary(),
    "importance": lambda model: model.importance().rows(),
    "shap_values": lambda model: model.shap_values(TABLE).tolist(),
    "partial_dependence": lambda model: model.partial_dependence(TABLE, "a").to_dicts(),
    "to_onnx": lambda model: model.to_onnx().SerializeToString(),
    "plot.confusion": drawn("confusion", TABLE),
    "plot.importance": drawn("importance"),
    "plot.partial_dependence": drawn("partial_dependence", TABLE, "a"),
    "plot.shap": drawn("shap", TABLE),
}
FOREST = SHARED | {
    "oob_confusion_": lambda model: model.oob_confusion_.to_dicts(),
    "permutation_importance": lambda model: model.permutation_importance(TABLE).to_dicts(),
    "plot.error_curve": drawn("error_curve", TABLE),
    "plot.proximity": drawn("proximity", TABLE),
}
TREE = SHARED | {
    "nodes": lambda model: model.nodes().to_dicts(),
    "prune": lambda model: model.prune(0.1).predict(TABLE).tolist(),
    "plot.tree": drawn("tree"),
    "plot.partition": drawn("partition", TABLE),
    "report": lambda model: weald.report(model, TABLE).html,
}


@pytest.mark.parametrize(
    ("model", "call"),
    [
        pytest.param(model, call, id=f"{type(model).__name__}.{name}")
        for model, calls in [
            (weald.RandomForestClassifier(20, random_state=0), FOREST),
            (weald.DecisionTreeClassifier(random_state=0), TREE),
        ]
        for name, call in calls.items()
    ],
)
def test_a_refit_that_ends_during_a_call(model, call, monkeypatch):
    later = copy.copy(model).fit(OTHER, "z")._state
    expected, read = call(model.fit(TABLE, "y")), Estimator._state.fget

    def read_and_refit(estimator):
        state = read(estimator)
        model._keep(later)
        return state

    monkeypatch.setattr(Estimator, "_state", property(read_and_refit))
    assert call(model) == expected
    assert model._fitted is later


def test_threads_predict_while_another_refits_with_other_classes():
    X = np.arange(200.0)[:, None]
    labels = np.where(X[:, 0] < 100, "a", "b"), np.where(X[:, 0] < 100, "d", "c")
    model = weald.RandomForestClassifier(3, bootstrap=False, n_jobs=1).fit(X, labels[0])
    with ThreadPoolExecutor(5) as pool:
        refits = pool.submit(lambda: [model.fit(X, labels[at % 2]) for at in range(200)])
        answers = {tuple(row) for row in pool.map(model.predict, [X] * 2000)}
        refits.result()
    assert answers <= set(map(tuple, labels))


def test_a_subclass_may_change_itself_in_any_method():
    class Counting(weald.RandomForestRegressor):
        def predict(self, X):
            self.calls = getattr(self, "calls", 0) + 1
            return super().predict(X)

    model = Counting(2).fit([[1], [2]], [1, 2])
    model.predict([[1]])
    assert model.calls == 1
