"""How single trees grow: their splits, surrogates, rates and hazards."""

from itertools import combinations

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

from weald import DecisionTreeClassifier, DecisionTreeRegressor, SurvivalTree, WealdWarning


def incomplete(seed, n):
    rng = np.random.default_rng(seed)
    base = rng.random(n)
    X = pl.DataFrame(
        {
            "a": base,
            "b": (6 * base + 3 * rng.random(n)).round(),
            "c": [f"level {level:.0f}" for level in 3 * base + 2 * rng.random(n)],
            "d": rng.random(n) - base,
        }
    )
    X = X.select(pl.when(pl.Series(rng.random(n) > 0.15)).then(name) for name in X.columns)
    return X, np.sin(5 * base) + rng.random(n), rng.uniform(0.5, 2, n)


def divisions(cells):
    """Every way to send some of a column's values left."""
    values = cells.unique().sort().to_list()
    if cells.dtype.is_numeric():
        return [(cells <= value).to_numpy() for value in values[:-1]]
    subsets = (each for size in range(1, len(values)) for each in combinations(values, size))
    return [cells.is_in(subset).to_numpy() for subset in subsets]


@pytest.mark.parametrize("seed", range(8))
def test_a_split_and_its_surrogates_equal_exhaustive_search(seed):
    X, y, w = incomplete(seed, 120)
    tree = DecisionTreeRegressor(missing="surrogate", max_depth=1, cv=0).fit(X, y, w)

    def squares(rows):
        return w[rows] @ (y[rows] - np.average(y[rows], weights=w[rows])) ** 2

    splits = []
    for column in X:
        rows = np.flatnonzero(column.is_not_null())
        for left in divisions(column.drop_nulls()):
            if min(left.sum(), (~left).sum()) >= 7:
                gain = squares(rows) - squares(rows[left]) - squares(rows[~left])
                splits.append((gain, column.name, rows, left))
    gain, name, rows, left = max(splits, key=lambda split: split[0])
    total, majority = w[rows].sum(), max(w[rows] @ left, w[rows] @ ~left)
    expected = {name: gain}
    for column in X[rows].drop(name):
        known = column.is_not_null().to_numpy()
        cuts = [cut for cut in divisions(column.drop_nulls()) if 2 <= cut.sum() <= len(cut) - 2]
        best = max(w[rows][known] @ (side == left[known]) for cut in cuts for side in (cut, ~cut))
        expected[column.name] = gain * max(0, best - majority) / (total - majority)
    found = dict(tree.importance("surrogate").select("feature", "importance").rows())
    assert found == pytest.approx(expected)
    assert tree.surrogates().height > 0


@pytest.mark.parametrize("missing", ["learn", "surrogate"])
def test_training_rows_are_predicted_by_the_leaves_that_they_grew(missing):
    X, y, _ = incomplete(0, 3000)
    tree = DecisionTreeRegressor(cp=0, cv=0, missing=missing).fit(X, y)
    leaves = pl.DataFrame({"node": tree.apply(X), "y": y}).group_by("node")
    expected = leaves.agg(pl.len(), pl.col("y").mean()).sort("node")
    assert_allclose(tree.rules().select("node", "n", "value").sort("node"), expected)
    assert_array_equal(tree.predict(X[:5]), tree.predict(X)[:5])


def test_a_row_follows_the_first_surrogate_that_it_can_and_else_the_majority():
    X = pl.DataFrame({"x": range(30), "twin": range(30, 0, -1), "rough": [1, *range(29)]})
    X[20, "rough"] = 0
    tree = DecisionTreeRegressor(missing="surrogate").fit(X, np.arange(30) >= 10)
    rows = [(0, 0, 29), (None, 30, 29), (None, None, 3), (None, None, None)]
    assert_array_equal(tree.predict(pl.DataFrame(rows, X.columns, orient="row")), [0, 0, 0, 1])
    for most in (0, 1):
        assert tree.set_params(max_surrogates=most).fit(X, X["x"] >= 10).surrogates().height == most


@pytest.mark.parametrize("missing", ["learn", "surrogate"])
def test_a_large_tree_is_the_same_on_any_number_of_threads(missing):
    rng = np.random.default_rng(0)
    X, y, weights = incomplete(0, 40_000)
    X = X.with_columns(
        many=pl.Series([f"level {level}" for level in rng.integers(100, size=len(y))]),
        **{f"noise {at}": rng.random(len(y)) for at in range(3)},
    )
    model = DecisionTreeClassifier(cp=0, cv=2, max_depth=9, missing=missing, random_state=0)
    one, *others = (
        clone(model).set_params(n_jobs=threads).fit(X, (2 * y).astype(int), weights)
        for threads in (1, 2, 7)
    )
    for tree in others:
        assert tree.nodes().equals(one.nodes())
        assert tree.cp_table_.equals(one.cp_table_)
        assert tree.surrogates().equals(one.surrogates())


def test_the_earliest_of_equal_columns_is_taken():
    x = np.random.default_rng(0).random(40_000)
    tree = DecisionTreeRegressor(cv=0).fit(np.tile(x[:, None], 9), x)
    assert_array_equal(tree.feature_importances_, [1] + [0] * 8)


def test_an_identifier_changes_nothing(real_table):
    seats = real_table("ISLR/Carseats")
    named = seats.select(pl.format("shop {}", pl.row_index()).alias("shop"), pl.all())
    with pytest.warns(WealdWarning, match="shop"):
        tree = DecisionTreeRegressor(random_state=0).fit(named, "Sales")
    assert tree.summary() == DecisionTreeRegressor(random_state=0).fit(seats, "Sales").summary()


@pytest.mark.parametrize(
    ("sizes", "split", "leaf"),
    [
        ({}, 20, 7),
        ({"min_samples_split": 2}, 2, 1),
        ({"min_samples_split": 32}, 32, 11),
        ({"min_samples_leaf": 4}, 12, 4),
        ({"min_samples_leaf": 0.01}, 30, 10),
        ({"min_samples_split": 40, "min_samples_leaf": 2}, 40, 2),
    ],
)
def test_one_size_limit_follows_the_other(sizes, split, leaf):
    X, y = np.arange(1000)[:, None], np.random.default_rng(0).standard_cauchy(1000)
    nodes = DecisionTreeRegressor(cp=None, cv=0, max_depth=None, **sizes).fit(X, y).nodes()
    assert nodes.drop_nulls("feature")["n"].min() >= split
    assert nodes.filter(pl.col("feature").is_null())["n"].max() < split
    assert nodes["n"].min() == leaf


@pytest.mark.parametrize("Tree", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_without_limits_on_size_a_weight_is_a_repeat(Tree):
    X, y, _ = incomplete(0, 200)
    y, weights, folds = (2 * y).astype(int), np.arange(200) % 4, np.arange(200) % 5
    rows = np.repeat(np.arange(200), weights)
    weighted = Tree(min_samples_split=2, cv=folds).fit(X, y, weights)
    repeated = Tree(min_samples_split=2, cv=folds[rows]).fit(X[rows], y[rows])
    assert_allclose(weighted.predict(X), repeated.predict(X))
    assert_allclose(weighted.cp_table_, repeated.cp_table_)


def test_rows_of_weight_zero_take_no_part():
    X, y, _ = incomplete(0, 200)
    kept = np.arange(200) % 4 > 0
    model = DecisionTreeRegressor(missing="surrogate", random_state=0)
    weighted, dropped = clone(model).fit(X, y, kept), model.fit(X.filter(kept), y[kept])
    assert weighted.to_text() == dropped.to_text()
    assert_allclose(weighted.cp_table_, dropped.cp_table_)


FLEET = pl.DataFrame({"van": [0, 1] * 20, "claims": [0, 9] * 20, "years": [2, 3] * 20})


def test_rates_are_shrunken_by_one_event_and_scored_with_their_exposure():
    tree = DecisionTreeRegressor(criterion="poisson").fit(FLEET, "claims", exposure="years")
    rates = np.array([1, 181]) / (np.array([40, 60]) + 100 / 180)
    assert list(tree.feature_names_in_) == ["van"]
    assert_allclose(tree.predict(FLEET[:2]), rates)
    errors = np.abs(rates * [2, 3] - [0, 9])
    assert tree.prune("min").evaluate(FLEET).metrics["mae"] == pytest.approx(errors.mean())
    tree.fit(FLEET.drop("years"), "claims", exposure=FLEET["years"])
    with pytest.raises(ValueError, match="exposure"):
        tree.score(FLEET)


@pytest.mark.parametrize(
    ("criterion", "exposure", "message"),
    [
        ("squared_error", "years", "criterion='poisson'"),
        ("poisson", "van", "not above 0 on 20 of 40 rows"),
        ("poisson", [1, 2], "2 values"),
    ],
)
def test_bad_exposure_is_refused(criterion, exposure, message):
    with pytest.raises(ValueError, match=message):
        DecisionTreeRegressor(criterion=criterion).fit(FLEET, "claims", exposure=exposure)


def test_every_form_of_survival_times_gives_one_tree(real_table):
    table = real_table("survival/veteran")
    X, y = table.drop("time", "status"), table.select("time", "status")
    records = np.array(y.reverse().rows()[::-1], dtype="f8,?")[["f1", "f0"]]
    expected = SurvivalTree().fit(table, ("time", "status")).predict(X)
    for form in (y, y.to_pandas(), y.to_numpy(), y.rows(), (y["time"], y["status"] > 0), records):
        assert_array_equal(SurvivalTree().fit(X, form).predict(X), expected)
    assert cross_val_score(SurvivalTree(), X, y.to_numpy(), cv=3).mean() > 0.6


def test_concordance_equals_counting_pairs(real_table):
    table = real_table("survival/veteran")
    tree, w = SurvivalTree().fit(table, ["time", "status"]), 1 + np.arange(table.height) % 3
    time, event, risk = table["time"].to_numpy(), table["status"].to_numpy(), tree.predict(table)
    outlived = (time[:, None] < time) | ((time[:, None] == time) & (event == 0))
    pairs = np.outer(w * event, w) * outlived
    expected = np.average((np.sign(risk[:, None] - risk) + 1) / 2, weights=pairs)
    assert tree.score(table, sample_weight=w) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ("years", "two columns"),
        ([1.0] * 40, "two columns"),
        (["claims", "van"], "not above 0 on 20 of 40 rows"),
        (["years", "claims"], "neither 0 nor 1"),
        ([[1, 0]] * 40, "no row has an event"),
    ],
)
def test_bad_survival_times_are_refused(y, message):
    with pytest.raises(ValueError, match=message):
        SurvivalTree().fit(FLEET, y)


def test_evaluating_a_lazy_query_computes_only_the_columns_that_it_needs():
    fleet = pl.DataFrame({"van": [0, 1] * 20, "claims": [1, 9] * 20, "years": [2, 3] * 20})
    tree = DecisionTreeRegressor(criterion="poisson").fit(fleet, "claims", exposure="years")
    query = fleet.lazy().with_columns(fails=(pl.col("van").cast(str) + "x").cast(int))
    assert tree.evaluate(query).metrics == tree.evaluate(fleet).metrics
