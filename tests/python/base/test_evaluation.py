"""`evaluate`, held out and out of bag, against scikit-learn's figures and dummy models."""

import math
import pickle

import numpy as np
import pytest
from models import fit, training_table
from sklearn import metrics
from sklearn.dummy import DummyClassifier, DummyRegressor

import weald

RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 3))
NUMBERS = X[:, 0] + RNG.normal(size=400) + np.repeat([0, 1], [300, 100])  # The test rows differ.
TWO = np.where(NUMBERS > 1.5, "bad", "good")
THREE = np.digitize(NUMBERS, [-1, 1.5])
WEIGHTS = RNG.integers(4, size=400) / 3
TRAIN, TEST = slice(300), slice(300, None)


def forest(y, n_trees=20, **settings):
    kind = weald.RandomForestRegressor if y is NUMBERS else weald.RandomForestClassifier
    return kind(n_trees, random_state=0, **settings).fit(X[TRAIN], y[TRAIN], WEIGHTS[TRAIN])


def figures(y, probabilities, classes, weights):
    """scikit-learn's own. Of two classes, the first is the rarer."""
    hits = y[:, None] == classes
    ranked = (hits[:, 0], probabilities[:, 0]) if len(classes) == 2 else (hits, probabilities)
    options = {"sample_weight": weights}
    return {
        "error": metrics.zero_one_loss(y, classes[probabilities.argmax(axis=1)], **options),
        "log_loss": metrics.log_loss(y, probabilities, **options),
        "brier": metrics.brier_score_loss(y, probabilities, labels=classes, **options),
        "roc_auc": metrics.roc_auc_score(*ranked, **options),
        "average_precision": metrics.average_precision_score(*ranked, **options),
    }


@pytest.mark.parametrize("y", [TWO, THREE], ids=["two", "three"])
@pytest.mark.parametrize("weights", [None, WEIGHTS[TEST]], ids=["equal", "weighted"])
@pytest.mark.parametrize(
    "model",
    [
        weald.RandomForestClassifier(20, sampling="balanced", random_state=0),
        weald.DecisionTreeClassifier(class_weight="balanced", cv=0),
        weald.AutoForestClassifier(effort="quick", random_state=0),
    ],
    ids=["forest", "tree", "auto"],
)
def test_a_classifier_and_its_constant_have_scikit_learns_figures(model, y, weights):
    training = X[TRAIN], y[TRAIN], WEIGHTS[TRAIN]
    result = model.fit(*training).evaluate(X[TEST], y[TEST], weights)
    for found, peer in (result.metrics, model), (result.baseline, DummyClassifier().fit(*training)):
        expected = figures(y[TEST], peer.predict_proba(X[TEST]), peer.classes_, weights)
        assert found == pytest.approx(expected)
    assert result.label == ("bad" if y is TWO else None)


def test_the_constant_is_the_training_mean_and_outlasts_saving_and_merging(tmp_path):
    model = forest(NUMBERS)
    model.save(tmp_path / "file")
    halves = [
        weald.QuantileForestRegressor(3, random_state=rows.stop).fit(X[rows], NUMBERS[rows])
        for rows in (slice(100), slice(100, 300))
    ]
    for same, weights in [
        (model, WEIGHTS[TRAIN]),
        (model.tree(0), WEIGHTS[TRAIN]),
        (weald.load(tmp_path / "file"), WEIGHTS[TRAIN]),
        (weald.merge(halves), None),
    ]:
        mean = DummyRegressor().fit(X[TRAIN], NUMBERS[TRAIN], weights).predict(X[TEST])
        baseline = same.evaluate(X[TEST], NUMBERS[TEST]).baseline
        assert baseline["rmse"] == pytest.approx(np.sqrt(np.mean((NUMBERS[TEST] - mean) ** 2)))
        assert baseline["r2"] == pytest.approx(metrics.r2_score(NUMBERS[TEST], mean))


def test_a_forest_that_kept_no_constant_counts_its_classes_out_of_bag():
    model = forest(TWO, 50, sampling="balanced")
    older = pickle.loads(pickle.dumps(model))
    vars(older._state)["constant"] = None
    first, second = (own.evaluate(X[TEST], TWO[TEST]).baseline for own in (model, older))
    assert first == pytest.approx(second)


def test_the_constant_of_counts_is_the_overall_rate():
    table = training_table()
    expected = table["days"] * (table["sold"].sum() / table["days"].sum())
    baseline = fit("tree_poisson").evaluate(table).baseline
    assert baseline["mae"] == pytest.approx((table["sold"] - expected).abs().mean())


def test_the_constant_of_survival_is_a_forest_that_cannot_split():
    y = np.column_stack([np.exp(NUMBERS).round(1), X[:, 1] < 1])
    training = X[TRAIN], y[TRAIN], WEIGHTS[TRAIN]
    model = weald.SurvivalForest(9, random_state=0).fit(*training)
    stump = weald.SurvivalForest(1, bootstrap=False, min_samples_leaf=300).fit(*training)
    expected = stump.evaluate(X[TEST], y[TEST]).metrics
    assert model.evaluate(X[TEST], y[TEST]).baseline == pytest.approx(expected, rel=1e-5)
    out_of_bag = model.evaluate(X[TRAIN], y[TRAIN], oob=True)
    assert out_of_bag.metrics == pytest.approx({"concordance": model.oob_score_})


def test_out_of_bag_leaves_out_rows_that_every_tree_drew_and_has_the_weights_of_fit(tmp_path):
    model = forest(TWO, 3)
    probabilities = model.oob_decision_function_
    kept = ~np.isnan(probabilities[:, 0])
    weights = WEIGHTS[TRAIN][kept]
    expected = figures(TWO[TRAIN][kept], probabilities[kept], model.classes_, weights)
    result = model.evaluate(X[TRAIN], TWO[TRAIN], oob=True)
    assert result.n_rows == kept.sum() < 300
    assert result.metrics == pytest.approx(expected)
    assert result.metrics["error"] == pytest.approx(model.oob_error_)
    assert repr(result).startswith(f"{kept.sum()} rows, out of bag\n")

    model.save(tmp_path / "file")  # Which does not keep the predictions.
    loaded = weald.load(tmp_path / "file").evaluate(X[TRAIN], TWO[TRAIN], WEIGHTS[TRAIN], oob=True)
    assert loaded.metrics == pytest.approx(expected)


def test_out_of_bag_is_refused_where_it_would_be_false():
    with pytest.raises(ValueError, match="need the training table"):
        forest(TWO).evaluate(X[TRAIN][::-1], TWO[TRAIN][::-1], oob=True)
    with pytest.raises(ValueError, match=r"out.of.bag"):
        forest(TWO, bootstrap=False).evaluate(X[TRAIN], TWO[TRAIN], oob=True)
    for kind in "tree_regressor", "tree_classifier", "tree_survival", "auto_regressor":
        with pytest.raises(ValueError, match=f"{type(fit(kind)).__name__} has no out-of-bag"):
            fit(kind).evaluate(training_table(), oob=True)


def test_absent_and_new_classes_give_no_false_ranking():
    model, y = forest(THREE), np.where(THREE == 1, 7, THREE)[TEST]
    probabilities = model.predict_proba(X[TEST])
    expected = np.mean([metrics.roc_auc_score(y == at, probabilities[:, at]) for at in (0, 2)])
    assert model.evaluate(X[TEST], y).metrics["roc_auc"] == pytest.approx(expected)

    only_bad = (TWO[TEST] == "bad").astype(float)
    for y, weights in (["good"] * 100, None), (["bad"] * 100, None), (TWO[TEST], only_bad):
        result = forest(TWO).evaluate(X[TEST], y, weights)
        for own in result.metrics, result.baseline:
            assert all(math.isnan(own[name]) for name in ("roc_auc", "average_precision"))
        assert "n/a" in repr(result)


def test_several_targets_have_their_own_rankings_and_the_mean_of_those_that_are_defined():
    Y = np.column_stack([TWO == "good", THREE, np.arange(400) < 50])
    model = forest(Y)
    result = model.evaluate(X[TEST], Y[TEST])
    each = zip(Y[TEST].T, model.predict_proba(X[TEST]), model.classes_, strict=True)
    expected = [figures(*own, None) for own in list(each)[:2]]
    first, second, third = result.by_target.values()
    assert [first.metrics, second.metrics] == list(map(pytest.approx, expected))
    assert math.isnan(third.metrics["roc_auc"])
    assert result.metrics["roc_auc"] == pytest.approx(np.mean([x["roc_auc"] for x in expected]))
    assert result.baseline["roc_auc"] == 0.5
