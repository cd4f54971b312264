"""Each row's leading reasons, against the SHAP values."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from models import FEATURES, KEPT, fit, training_table
from numpy.testing import assert_allclose
from samples import mixed_table

import weald

EXPLAINED = [kind for kind, (model, _) in KEPT.items() if hasattr(model, "shap_values")]


@pytest.mark.parametrize("kind", EXPLAINED)
def test_reasons_are_the_largest_shap_values(kind):
    model, X = fit(kind), training_table().select(FEATURES)[:20]
    values = model.shap_values(X)
    values = np.dstack(values) if isinstance(values, list) else np.atleast_3d(values)
    reasons = model.explain(X[:, ::-1], top=3)
    n_targets = getattr(model, "n_outputs_", 1)
    assert reasons.height == 20 * 3 * n_targets
    classes = getattr(model, "classes_", None)
    for at, lines in enumerate(reasons.iter_slices(3)):
        row, output = divmod(at, n_targets)
        if classes is not None:
            lists = classes if isinstance(classes, list) else [classes]
            position = list(map(str, lists[output])).index(str(lines["label"][0]))
            output = sum(map(len, lists[:output])) + position
        order = np.argsort(-np.abs(values[row, :, output]), kind="stable")[:3]
        assert lines.select("row", "rank").rows() == [(row, 1), (row, 2), (row, 3)]
        assert lines["feature"].to_list() == [FEATURES[feature] for feature in order]
        assert_allclose(lines["contribution"], values[row, order, output], atol=1e-14)


@pytest.mark.parametrize("rare", ["bad", "worse"])
@pytest.mark.parametrize(
    "model",
    [
        weald.RandomForestClassifier(10, random_state=0),
        weald.RandomForestClassifier(10, bootstrap=False, random_state=0),
        weald.RandomForestClassifier(10, sampling="balanced", random_state=0),
        weald.DecisionTreeClassifier(class_weight="balanced", random_state=0),
        weald.AutoForestClassifier(effort="quick", random_state=0),
    ],
)
def test_two_classes_are_explained_towards_the_rarer(model, rare):
    X = np.random.default_rng(0).random((300, 2))
    model.fit(X, np.where(X[:, 0] > 0.9, rare, "good"))
    risky, safe = model.explain([[0.99, 0.5], [0.1, 0.5]], top=1).to_dicts()
    assert risky["label"] == safe["label"] == rare
    assert risky["contribution"] > 0 > safe["contribution"]
    turned = model.explain([[0.99, 0.5]], top=1, label="good")
    assert turned["contribution"][0] == pytest.approx(-risky["contribution"])


def test_more_classes_are_explained_towards_the_prediction_in_every_run_of_rows():
    X = np.random.default_rng(0).random((900, 300))
    model = weald.RandomForestClassifier(2, max_depth=4).fit(X, (X[:, 0] * 40).astype(int))
    reasons, labels = model.explain(X, top=1), model.predict(X)
    assert reasons["label"].to_list() == labels.tolist()
    last = model.shap_values(X[-1:])[0, :, labels[-1]]
    assert abs(reasons["contribution"][-1]) == pytest.approx(np.abs(last).max())


def test_values_are_shown_as_they_were_given():
    X = pl.DataFrame(
        {
            "town": ["Rye", "Hove"],
            "rate": pl.Series([0.1, 2.5], dtype=pl.Float32),
            "rooms": [3, 4],
            "garden": [True, False],
            "built": [dt.date(2001, 2, 3), None],
        }
    )
    model = weald.RandomForestRegressor(2).fit(pl.concat([X] * 9), [5, 9] * 9, groups=[0, 1] * 9)
    with pytest.warns(weald.WealdWarning, match="Deal"):
        reasons = model.explain(X.with_columns(town=pl.lit("Deal")).lazy(), top=99)
    assert reasons.sort("row", "feature")["value"].to_list() == [
        *["2001-02-03", "true", "0.1", "3", "Deal"],
        *[None, "false", "2.5", "4", "Deal"],
    ]


def test_no_rows_and_bad_arguments():
    X, y = mixed_table(60)
    model = weald.RandomForestClassifier(2).fit(X, y > 0)
    assert model.explain(X[:0]).schema == model.explain(X).schema
    with pytest.raises(ValueError, match="top=0"):
        model.explain(X, top=0)
    with pytest.raises(ValueError, match=r"classes are \[False, True\]"):
        model.explain(X, label="yes")
    with pytest.raises(ValueError, match="no classes"):
        weald.RandomForestRegressor(2).fit(X, y).explain(X, label=1)
