"""Rules, text and summaries show properly, and say where every row goes."""

import pickle
import re

import numpy as np
import polars as pl
import pytest
from models import FULL

import weald

RNG = np.random.default_rng(0)
X = pl.DataFrame({"x": RNG.normal(size=200), "z": RNG.integers(0, 40, 200) / 10})
X = X.with_columns(w=pl.col("x") + RNG.normal(size=200) / 3)
Y = (X["x"] + X["z"]).to_numpy() + RNG.normal(size=200)


def meets(row, condition):
    name, sign, threshold = condition.split()
    return (row[name] <= float(threshold)) == (sign == "<=")


@pytest.mark.parametrize("seed", range(3))
def test_a_forests_thresholds_are_short_and_route_its_training_rows(seed):
    tree = weald.RandomForestRegressor(1, random_state=seed).fit(X, Y).tree(0)
    splits = tree.nodes().with_columns(pl.col("condition").shift(-1)).drop_nulls("feature")
    for name, threshold, condition in splits.select("feature", "threshold", "condition").rows():
        printed = condition.split()[-1]
        assert len(printed) <= (4 if name == "z" else 11)
        assert ((X[name] <= float(printed)) == (X[name] <= threshold)).all()


def test_a_threshold_has_only_the_digits_that_it_needs():
    tree = weald.DecisionTreeRegressor(**FULL).fit([[3.14159265], [3.28718281]], [0, 1])
    assert tree.rules()["rule"][0] == "x0 <= 3.21"


@pytest.mark.parametrize("name", ["x", "z"])
def test_rules_say_where_missing_values_go_though_training_had_none(name):
    tree = weald.DecisionTreeRegressor(cp=0).fit(X[["x", "z"]], Y)
    leaves = {
        leaf
        for value in np.linspace(-4, 4, 200)
        for leaf in tree.apply({"x": value, "z": value} | {name: None})
    }
    rules = tree.rules().filter(~pl.col("if_missing").str.contains(f"{name}: elsewhere"))
    assert set(rules["node"]) == leaves


def test_surrogates_in_rules_route_rows_as_the_tree_does():
    tree = weald.DecisionTreeRegressor(missing="surrogate").fit(X, Y)
    rows = X.select(x.clone().scatter(RNG.choice(200, 120), None) for x in X)

    def passes(row, step):
        *conditions, last = re.split(r"(?:: |, else )(?:by )?", step)
        known = [own for own in conditions if row[own.split()[0]] is not None]
        return meets(row, known[0]) if known else last == "here"

    rules = tree.rules().select("node", "if_missing").rows()
    assert all("by " in text for _, text in rules)
    for row, leaf in zip(rows.iter_rows(named=True), tree.apply(rows), strict=True):
        assert [n for n, text in rules if all(passes(row, x) for x in text.split("; "))] == [leaf]


def test_rules_print_whole_and_are_still_a_table():
    rules = weald.DecisionTreeRegressor(cp=0).fit(X.rename({"x": "<b>" * 20}), Y).rules()
    assert isinstance(rules, pl.DataFrame)
    assert rules.height > 12
    for table in rules, rules.sort("n").select("rule", "n"):
        assert all(rule in str(table) and rule in repr(table) for rule in rules["rule"])
        assert "<b>" not in table._repr_html_()
        assert "&lt;b&gt;" * 20 in table._repr_html_()
    assert pickle.loads(pickle.dumps(rules)).equals(rules)


def test_long_lists_of_levels_can_be_shown_in_full():
    levels = [f"v{at}." for at in range(300)] * 8
    tree = weald.DecisionTreeRegressor().fit(pl.DataFrame({"c": levels}), [0, 1] * 1200)
    assert "... 140 more" in tree.to_text()
    for text in tree.to_text(all_levels=True), str(tree.rules(all_levels=True)):
        assert all(level in text for level in levels)


@pytest.mark.parametrize(
    "model",
    [
        weald.DecisionTreeRegressor(),
        weald.RandomForestRegressor(5),
        weald.AutoForestRegressor(effort="quick"),
    ],
)
def test_a_fitted_model_shows_its_summary_as_text(model):
    assert "Training rows" not in model._repr_mimebundle_()["text/html"]
    summary = model.fit(X.with_columns(pl.Series("<i>", Y)), "<i>").summary()
    assert repr(summary) == summary
    shown = model._repr_mimebundle_()
    assert summary in shown["text/plain"]
    for html in shown["text/html"], model._repr_html_():
        assert "for &lt;i&gt;\nTraining rows" in html
