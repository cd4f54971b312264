"""Weights reach every answer that averages over rows, and need not be given twice."""

import pickle

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from sklearn.metrics import r2_score

import weald

RNG = np.random.default_rng(0)
N = 240
TABLE = pl.DataFrame({"a": RNG.random(N), "b": RNG.random(N), "c": RNG.random(N)}).with_columns(
    y=10 * pl.col("a") * (pl.col("b") > 0.7) + 4 * pl.col("c") * (pl.col("b") <= 0.7),
    w=pl.when(pl.col("b") > 0.7).then(9).otherwise(pl.int_range(N) % 3),
)
X, Y, W = TABLE.select("a", "b", "c"), TABLE["y"].to_numpy(), TABLE["w"].to_numpy()
REPEATS = np.repeat(np.arange(N), W)
GRID = {"custom_values": {"a": [0.1, 0.5, 0.9]}}
MODELS = {
    "forest": lambda: weald.RandomForestRegressor(40, random_state=0),
    "quantiles": lambda: weald.QuantileForestRegressor(40, random_state=0),
    "tree": lambda: weald.DecisionTreeRegressor(random_state=0),
    "surrogates": lambda: weald.DecisionTreeRegressor(missing="surrogate", random_state=0),
}


@pytest.fixture(params=MODELS)
def make(request):
    return MODELS[request.param]


@pytest.fixture(scope="module")
def forest():
    return MODELS["forest"]().fit(TABLE, "y", "w")


def test_a_weight_in_partial_dependence_is_a_repeat(make):
    model = make().fit(X, Y)
    expected = model.partial_dependence(X[REPEATS], "a", **GRID)
    for weights in (W, W * 1e-30, "w"):
        found = model.partial_dependence(TABLE, "a", sample_weight=weights, **GRID)
        assert_frame_equal(found, expected)
    assert not np.allclose(model.partial_dependence(X, "a", **GRID), expected, rtol=0.1)


def test_weights_stay_with_their_rows_in_a_table_of_many_blocks(forest):
    rows = np.arange(100_000) % N
    weights = np.where(np.arange(100_000) >= 100_000 - N, W[rows], 0)
    found = forest.partial_dependence(X[rows], "a", sample_weight=weights, **GRID)
    assert_frame_equal(found, forest.partial_dependence(X[REPEATS], "a", **GRID))


@pytest.mark.parametrize(
    ("weights", "message"),
    [(W[:9], "240 rows, but sample_weight has 9"), (-W, "negative"), (0 * W, "zero on every row")],
)
def test_bad_weights_are_refused(forest, weights, message):
    for call in (forest.embed, forest.outlier_scores, weald.RoughImputer().fit):
        with pytest.raises(ValueError, match=message):
            call(X, sample_weight=weights)
    with pytest.raises(ValueError, match=message):
        forest.partial_dependence(X, "a", sample_weight=weights)


def answers(model, table, **weights):
    return list(model.partial_dependence(table, "a", **GRID, **weights)["prediction"])


def test_a_score_has_only_the_weights_that_it_is_given(make):
    model = make().fit(TABLE, "y", "w")
    assert model.score(TABLE) == pytest.approx(r2_score(Y, model.predict(X)))
    weighted = r2_score(Y, model.predict(X), sample_weight=W)
    assert model.score(TABLE, sample_weight="w") == pytest.approx(weighted)


def test_the_column_that_fit_named_is_found_again(make, tmp_path):
    model, new = make().fit(TABLE, "y", "w"), TABLE[100:]
    expected = answers(model, new.drop("w"), sample_weight=W[100:])
    model.save(tmp_path / "file")
    for same in (model, weald.load(tmp_path / "file"), pickle.loads(pickle.dumps(model))):
        for table in (new, new.lazy(), new.to_pandas()):
            assert answers(same, table) == expected
    assert answers(model, new.drop("w")) == answers(model, new, sample_weight=1.0)
    assert answers(model, new.drop("w")) != expected


def test_the_training_table_has_the_weights_of_fit(make, tmp_path):
    model = make().fit(X, Y, W)
    assert answers(model, X) == answers(model, X, sample_weight=W)
    equal = answers(model, X, sample_weight=1.0)
    assert answers(model, X.reverse()) == pytest.approx(equal)
    model.save(tmp_path / "file")
    with pytest.warns(weald.WealdWarning, match="weights were not kept"):
        assert answers(weald.load(tmp_path / "file"), X) == equal


def test_models_that_are_made_from_others_keep_the_weights(forest):
    other = weald.RandomForestRegressor(5, random_state=1).fit(TABLE, "y", "w")
    tuned = weald.tune(MODELS["tree"](), TABLE, "y", {"max_depth": [3]}, sample_weight="w")
    for model in (weald.merge([forest, other]), forest.tree(0), tuned.best_estimator.prune(0.05)):
        for table in (X, TABLE.reverse()):
            weights = W if table is X else W[::-1]
            assert answers(model, table) == answers(model, table, sample_weight=weights)


def test_the_weighted_map_equals_its_definition(forest):
    masses, near = W / W.mean(), forest.proximity(TABLE)
    np.fill_diagonal(near, 1 / np.maximum(masses, 1))
    centring = np.eye(N) - masses / N
    products = centring @ near @ centring.T / 2
    values, vectors = np.linalg.eigh(products * np.sqrt(np.outer(masses, masses)))
    expected = products * np.sqrt(masses) @ vectors[:, :-3:-1] / np.sqrt(values[:-3:-1])
    assert_allclose(abs(forest.embed(TABLE)), abs(expected), atol=1e-6)


def test_a_heavy_row_takes_no_axis_of_the_map(forest):
    points = forest.embed(X, sample_weight=np.r_[10, np.ones(N - 1)])
    assert (abs(points[0]) < 2 * abs(points[1:]).max(axis=0)).all()


def test_weighted_outlier_scores_equal_their_definition(forest):
    squares = forest.proximity(TABLE) ** 2 * (1 - np.eye(N))
    raw = 1 / (1 + squares @ (W / W[W > 0].mean()))
    deviations = raw - np.median(raw[REPEATS])
    expected = deviations / (1.4826 * np.median(abs(deviations[REPEATS])))
    assert_allclose(forest.outlier_scores(TABLE), expected, atol=1e-9)


@pytest.mark.parametrize("imputer", [weald.RoughImputer(), weald.ProximityImputer(2, 40, 0)])
@pytest.mark.parametrize("y", [None, "y"])
def test_imputers_fill_from_the_rows_that_count(imputer, y, tmp_path):
    is_heavy = np.arange(N) % 4 == 0
    table = pl.DataFrame(
        {"x": np.zeros(N), "n": 100.5 * is_heavy, "kind": np.where(is_heavy, "heavy", "light")}
    ).with_columns(y=pl.Series(Y), w=pl.Series(np.where(is_heavy, 1, 1e-9)))
    table = table.drop("y") if y is None else table
    incomplete = table[:1].with_columns(n=None, kind=None)
    imputer.fit(table.drop("kind"), y, sample_weight="w").save(tmp_path / "file")
    if isinstance(imputer, weald.RoughImputer) or y:
        for same in (imputer, weald.load(tmp_path / "file")):
            assert same.transform(incomplete)["n"][0] == pytest.approx(100.5, rel=1e-3)
    assert imputer.fit(table.drop("n"), y, "w").transform(incomplete)["kind"][0] == "heavy"
    assert imputer.fit(table.drop("n", "w"), y).transform(incomplete)["kind"][0] == "light"


def test_a_weight_in_a_rough_fill_is_a_repeat():
    incomplete = np.full((1, 3), np.nan)
    expected = np.median(X[REPEATS].to_numpy(), axis=0)
    for weights in (W, W / 7):
        found = weald.RoughImputer().fit(X.to_numpy(), sample_weight=weights).transform(incomplete)
        assert_allclose(found[0], expected)


def test_plots_show_the_weighted_answers(forest):
    ax = weald.plot.partial_dependence(forest, TABLE, "a")
    assert_allclose(ax.lines[0].get_xydata(), forest.partial_dependence(X, "a", sample_weight=W))
    marks = weald.plot.partial_dependence(forest, TABLE, "b").collections[-1].get_segments()
    deciles = np.quantile(X["b"][REPEATS], np.linspace(0.1, 0.9, 9))
    assert_allclose([mark[0, 0] for mark in marks], deciles, atol=0.01)

    ax = weald.plot.error_curve(forest, X[1:], Y[1:], oob=False, sample_weight=W[1:])
    errors = np.average((forest.predict(X[1:]) - Y[1:]) ** 2, weights=W[1:])
    assert ax.lines[0].get_ydata()[-1] == pytest.approx(errors**0.5)

    ax = weald.plot.predictions(forest, TABLE, oob=True)
    assert f"R² {forest.oob_score_:.3f}" in ax.get_title("right") + "".join(map(str, ax.texts))
    tree = weald.DecisionTreeRegressor().fit(TABLE.drop("c"), "y", "w")
    for drawn in (ax, weald.plot.proximity(forest, TABLE), weald.plot.partition(tree, TABLE)):
        areas = drawn.collections[-1].get_sizes()
        assert_allclose(areas / areas.max(), W / 9)


def test_the_confusion_plot_counts_weights():
    labels = Y > 2
    model = weald.RandomForestClassifier(10, random_state=0).fit(X, labels)
    ax = weald.plot.confusion(model, X, labels, sample_weight=W)
    assert sum(float(text.get_text()) for text in ax.texts) == W.sum()
    with pytest.raises(ValueError, match="pass X and y"):
        weald.plot.confusion(model, sample_weight=W)


@pytest.mark.parametrize("max_rows", [1000, 60])
def test_the_shap_summary_ranks_by_the_rows_that_count(max_rows):
    model = MODELS["forest"]().set_params(max_features=None).fit(X, Y)

    def order(weights):
        ax = weald.plot.shap(model, X, max_rows=max_rows, sample_weight=weights)
        return [name for tick in ax.get_yticklabels() if (name := tick.get_text()) != "b"]

    is_high = X["b"].to_numpy() > 0.7
    assert (order(is_high + 1e-3), order(~is_high + 1e-3)) == (["a", "c"], ["c", "a"])


def test_the_report_is_weighted_and_says_so(forest, tmp_path):
    page = weald.report(forest, TABLE[1:]).html
    assert page == weald.report(forest, TABLE[1:].drop("w"), sample_weight=W[1:]).html
    plain = weald.report(forest, TABLE[1:], sample_weight=1.0).html
    assert "count by their weights" in page
    assert "count by their weights" not in plain
    forest.save(tmp_path / "file")
    assert "Permutation" in weald.report(weald.load(tmp_path / "file"), TABLE).html
