"""ROC, precision-recall, calibration and lift, against scikit-learn's curves or a definition."""

import numpy as np
import polars as pl
import pytest
from matplotlib import pyplot as plt
from numpy.testing import assert_allclose
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.calibration import calibration_curve

import weald
from weald import plot

PLOTS = [plot.roc, plot.precision_recall, plot.calibration, plot.lift]


def table(n_rows, seed):
    a, b, noise = np.random.default_rng(seed).normal(size=(3, n_rows))
    return pl.DataFrame({"a": a, "b": b, "y": np.where(a + noise > 1.3, "bad", "good")})


TRAIN, TEST = table(600, 0), table(400, 1)
IS_BAD = (TEST["y"] == "bad").to_numpy()
REPEATS = np.arange(400) % 4


@pytest.fixture(scope="module")
def forest():
    return weald.RandomForestClassifier(30, min_samples_leaf=20, random_state=0).fit(TRAIN, "y")


@pytest.fixture(scope="module")
def tree():
    return weald.DecisionTreeClassifier(random_state=0).fit(TRAIN, "y")


def key(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def points(ax, line=0):
    return ax.lines[line].get_xydata().T


@pytest.mark.parametrize("weights", [None, REPEATS], ids=["equal", "weighted"])
@pytest.mark.parametrize("label", [None, "good"])
def test_curves_are_scikit_learns(forest, tree, label, weights):
    models, options = {"Forest": forest, "Tree": tree}, {"sample_weight": weights}
    roc = plot.roc(models, TEST, label=label, **options)
    precision_recall = plot.precision_recall(models, TEST, label=label, **options)
    for at, (name, model) in enumerate(models.items()):
        given = IS_BAD ^ bool(label), model.predict_proba(TEST)[:, int(bool(label))]
        false_rate, true_rate, _ = metrics.roc_curve(*given, **options, drop_intermediate=False)
        # Points on a straight stretch may be left out.
        drawn = {tuple(point) for point in points(roc, at).T.round(9)}
        assert drawn <= set(zip(false_rate.round(9), true_rate.round(9), strict=True))
        area = metrics.roc_auc_score(*given, **options)
        assert metrics.auc(*points(roc, at).round(12)) == pytest.approx(area)
        assert key(roc)[at] == f"{name}: AUC {area:.3f}"

        precision, recall, _ = metrics.precision_recall_curve(*given, **options)
        assert_allclose(points(precision_recall, at), [recall, precision], atol=1e-12)
        average = metrics.average_precision_score(*given, **options)
        assert key(precision_recall)[at] == f"{name}: AP {average:.3f}"


def test_calibration_is_scikit_learns_with_wilsons_intervals():
    model = weald.AutoForestClassifier(effort="quick", random_state=0).fit(TRAIN, "y")
    ax = plot.calibration(model, TEST, n_bins=8)
    risks = model.predict_proba(TEST)[:, 0]
    observed, predicted = calibration_curve(IS_BAD, risks, n_bins=8, strategy="quantile")
    assert_allclose(points(ax), [predicted, observed])
    expected = [binomtest(round(50 * x), 50).proportion_ci(method="wilson") for x in observed]
    assert_allclose([bar[:, 1] for bar in ax.collections[0].get_segments()], expected, atol=1e-4)


def test_lift_is_the_frequency_in_the_top_rows_over_that_in_all(tree):
    risks = tree.predict_proba(TEST)[:, 0]
    rows = pl.DataFrame({"risk": risks, "bad": IS_BAD}).sort("risk", descending=True)
    of_ties = rows.select(pl.col("bad").mean().over("risk"))["bad"].to_numpy()
    expected = [of_ties[: 4 * percent].mean() / IS_BAD.mean() for percent in range(1, 101)]
    assert_allclose(points(plot.lift(tree, TEST))[1], expected)


@pytest.mark.parametrize("draw", [plot.calibration, plot.lift])
def test_a_weight_is_a_repeat(forest, draw):
    repeated = TEST[np.repeat(np.arange(400), REPEATS)]
    assert_allclose(
        points(draw(forest, TEST, sample_weight=REPEATS)), points(draw(forest, repeated))
    )


def test_the_training_table_is_scored_out_of_bag_and_each_source_is_named(forest, tree):
    area = metrics.roc_auc_score(TRAIN["y"] == "bad", forest.oob_decision_function_[:, 0])
    for ax in plot.roc(forest, TRAIN), plot.roc(forest, TRAIN.lazy(), oob=True):
        assert (key(ax)[0], ax.get_title("right")) == (f"AUC {area:.3f}", "Out of bag")
    assert plot.roc(forest, TRAIN, oob=False).get_title("right") == "Training rows"
    assert plot.roc(forest, TEST).get_title("right") == "Held out"
    assert key(plot.calibration([forest, tree], TRAIN))[:2] == [
        "RandomForestClassifier (out of bag)",
        "DecisionTreeClassifier (training rows)",
    ]


def test_many_classes_have_a_line_each_unless_absent(real_table):
    flowers = real_table("datasets/iris").select("Sepal.Width", "Species")
    model = weald.RandomForestClassifier(20, random_state=0).fit(flowers, "Species")
    rows = flowers[50:]
    areas = {
        name: metrics.roc_auc_score(rows["Species"] == name, risks)
        for name, risks in list(zip(model.classes_, model.predict_proba(rows).T, strict=True))[1:]
    }
    ax = plot.roc(model, rows)
    assert key(ax)[:-1] == [f"{name}: AUC {area:.3f}" for name, area in areas.items()]
    assert ax.get_title("right") == "Held out, 2 of 3 classes"
    with pytest.raises(ValueError, match="label="):
        plot.roc([model, model], rows)


def test_a_long_curve_keeps_its_shape_in_few_points():
    model = weald.AutoForestClassifier(effort="quick", random_state=0).fit(TRAIN, "y")
    rows = table(100_000, 2)
    false_rate, true_rate = points(plot.roc(model, rows))
    assert len(false_rate) < 8000
    area = model.evaluate(rows).metrics["roc_auc"]
    assert metrics.auc(false_rate, true_rate) == pytest.approx(area, abs=1e-4)


@pytest.mark.parametrize("draw", PLOTS)
def test_mistakes_are_explained_before_a_figure_is_made(forest, tree, draw):
    regressor = weald.DecisionTreeRegressor().fit(TRAIN.drop("y"), "a")
    mistakes = {
        r"plot\.predictions": lambda: draw(regressor, TEST),
        "not a class": lambda: draw(forest, TEST, label="ugly"),
        "need the training table": lambda: draw(forest, TEST, oob=True),
        "no out-of-bag": lambda: draw(tree, TRAIN, oob=True),
        "rows that have both": lambda: draw(forest, TEST.filter(y="good")),
    }
    for message, mistake in mistakes.items():
        with pytest.raises((TypeError, ValueError), match=message):
            mistake()
    assert plt.get_fignums() == []
