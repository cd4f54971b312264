"""What a tree prints costs what is shown, at any number of levels or classes and at any scale."""

import subprocess
import sys
import textwrap

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import weald

MANY_LEVELS = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))
import numpy as np, polars as pl, weald

rng, level = np.random.default_rng(0), np.arange(120_000) // 2
X = pl.DataFrame({"x": rng.random(60_000)[level], "c": level})
y = X["x"].to_numpy() + rng.random(60_000)[level]
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on memory")
@pytest.mark.parametrize("kind", ["categorical_features", "ordinal_features"])
def test_a_forests_tree_of_60_000_levels_is_listed_within_4_gb(kind):
    code = f"""
        X = X.with_columns(pl.col("c").cast(str).cast(pl.Enum(map(str, range(60_000)))))
        forest = weald.RandomForestRegressor(1, n_jobs=1, {kind}=["c"])
        tree = forest.set_params(random_state=0).fit(X, y).tree(0)
        nodes = tree.nodes()
        assert (nodes["feature"] == "c").sum() > 1000
        assert nodes.estimated_size() < 1000 * tree.n_nodes_
        assert tree.rules().estimated_size() < 1000 * tree.n_nodes_
        assert len(tree.to_text()) < 500 * tree.n_nodes_
        assert len(tree.to_text(max_depth=3)) < 10_000
    """
    subprocess.run([sys.executable, "-c", MANY_LEVELS + textwrap.dedent(code)], check=True)


def test_the_side_that_takes_the_rest_of_many_levels_names_those_that_it_lacks():
    X = pl.DataFrame({"c": [f"c{level:03}" for level in range(500)] * 20})
    y = X["c"].is_in(["c007", "c300"]).cast(float)
    tree = weald.RandomForestRegressor(1, random_state=0).fit(X, y.alias("y")).tree(0)
    assert set(tree.rules()["rule"]) == {"c in {c007, c300}", "c not in {c007, c300}"}
    assert set(map(str, tree.nodes().select("left_levels", "right_levels").row(0))) == {
        "['c007', 'c300']",
        "None",
    }


def test_long_lists_are_shortened_in_text_and_whole_in_the_tables_of_a_small_tree():
    X = pl.DataFrame({"c": [f"c{level:03}" for level in range(500)] * 20})
    tree = weald.DecisionTreeRegressor().fit(X, (X["c"] < "c200").cast(float).alias("y"))
    assert "c008, c009, ... 190 more}" in tree.to_text()
    assert sorted(tree.rules()["rule"].str.count_matches(",")) == [199, 299]
    assert sorted(map(len, tree.nodes().select("left_levels", "right_levels").row(0))) == [200, 300]


def test_a_tree_of_1000_classes_prints_the_leading_ones():
    x = np.arange(4000)
    y = np.where(x < 50, 777, x // 4).astype(str)
    tree = weald.DecisionTreeClassifier(cp=None, cv=0, max_depth=None).fit(x[:, None], y)
    lines = tree.to_text().splitlines()
    assert "777 (777 0.013, 100 0.001, 101 0.001, ... 985 more)" in lines[1]
    assert max(map(len, lines)) < 200
    assert len(tree.summary()) < 5000


@pytest.mark.parametrize("limits", [{"max_depth": 2}, {"max_splits": 5}, {"max_splits": 0}])
def test_the_top_of_a_tree_is_part_of_its_table_of_nodes(real_table, limits):
    tree = weald.DecisionTreeRegressor(cp=0, cv=0).fit(real_table("ISLR/Carseats"), "Sales")
    nodes = tree.nodes()
    splits = nodes.drop_nulls("feature").filter(pl.col("depth") < limits.get("max_depth", 99))
    kept = splits.sort("n", descending=True)["node"][: limits.get("max_splits")]
    expected = nodes.filter(pl.col("parent").is_in(kept.implode()).fill_null(True))
    assert tree.nodes(**limits).equals(expected)
    below = nodes.drop_nulls("parent").group_by(node="parent").agg(pl.col("n_leaves").sum())
    assert below.sort("node").equals(nodes.drop_nulls("feature").select(below.columns).sort("node"))


@pytest.mark.parametrize("scale", [1e-300, 1e-170, 1e-158, 1e-130, 1e149])
@pytest.mark.parametrize("weight", [1e-100, 1, 1e100])
def test_pruning_at_an_extreme_scale_is_as_usual_or_refused(scale, weight):
    rng = np.random.default_rng(0)
    X = rng.random((200, 2))
    y = X[:, 0] + rng.random(200)
    model = weald.DecisionTreeRegressor(random_state=0)
    weights = np.full(200, weight)
    expected = model.fit(X, y, weights).cp_table_
    if scale * scale * min(weight, 1) > 1e-270 and scale * scale * weight < 1e300:
        assert_allclose(model.fit(X, y * scale, weights).cp_table_, expected)
    else:
        with pytest.raises(ValueError, match="rescale"):
            model.fit(X, y * scale, weights)
