"""What a tree says of itself is what it does."""

import datetime as dt
import re

import numpy as np
import polars as pl
import pytest
from models import FULL
from numpy.testing import assert_allclose, assert_array_equal

import weald


def rules(cells, y, **settings):
    tree = weald.DecisionTreeClassifier(**FULL | settings).fit(pl.DataFrame({"x": cells}), y)
    return tree.rules()["rule"].to_list()


def holds(rule):
    """A printed rule on numbers and levels, as a polars expression."""
    tests = []
    for whole in rule.split(" and "):
        part, or_missing = re.subn(r" or missing$", "", whole.strip("()"))
        if found := re.fullmatch(r"(\S+) is (not )?missing", part):
            name, test = found[1], pl.col(found[1]).is_null() != bool(found[2])
        elif found := re.fullmatch(r"(\S+) (?:= (.*)|in \{(.*)\})", part):
            name, test = found[1], pl.col(found[1]).is_in((found[2] or found[3]).split(", "))
        else:
            found = re.fullmatch(r"(?:(\S+) < )?(\S+) (?:<= (\S+)|> (\S+))", part)
            low, high = float(found[1] or found[4] or "-inf"), float(found[3] or "inf")
            name, test = found[2], pl.col(found[2]).is_between(low, high, closed="right")
        tests.append(test.fill_null(False) | (pl.col(name).is_null() & bool(or_missing)))
    return pl.all_horizontal(tests)


def test_each_rule_picks_out_the_rows_of_its_leaf(real_table):
    birds = real_table("palmerpenguins/penguins").with_columns(
        pl.when(pl.row_index() % 7 > 0).then(pl.col("bill_depth_mm") / 3)
    )
    tree = weald.DecisionTreeClassifier(**FULL).fit(birds, "island")
    leaves, table = tree.apply(birds), tree.rules()
    assert table["rule"].str.contains("or missing").any()
    for node, rule in table.select("node", "rule").rows():
        assert_array_equal(birds.select(holds(rule)).to_series(), leaves == node, rule)


@pytest.mark.parametrize(
    "pair",
    [
        [20250311, 20250312],
        [1e-30, 2e-30],
        [1 + 2**-52, 1 + 2**-51],
        [1.5e308, 1.7e308],
        [-np.inf, np.inf],
        [0.1 + 0.2, 0.30000001],
    ],
)
def test_a_printed_threshold_separates_its_neighbours(pair):
    threshold = float(rules(pair, [0, 1])[0].removeprefix("x <= "))
    assert pair[0] <= threshold < pair[1]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([0.1, 0.2], ["x <= 0.15", "x > 0.15"]),
        ([False, True], ["x = false", "x = true"]),
        ([7, None], ["x is not missing", "x is missing"]),
        ([dt.date(1969, 3, 11), dt.date(1969, 3, 12)], ["x <= 1969-03-11", "x > 1969-03-11"]),
        (
            [dt.datetime(2025, 3, 11, 9, 0, 0), dt.datetime(2025, 3, 11, 9, 0, 1)],
            ["x <= 2025-03-11 09:00:00.500 UTC", "x > 2025-03-11 09:00:00.500 UTC"],
        ),
        ([dt.time(9), dt.time(10)], ["x <= 09:30:00", "x > 09:30:00"]),
        ([dt.timedelta(seconds=1), dt.timedelta(seconds=2)], ["x <= 1.5 s", "x > 1.5 s"]),
    ],
)
def test_values_are_printed_in_their_own_terms(cells, expected):
    assert rules(cells, [0, 1]) == expected


def test_ordered_and_numbered_levels_are_printed_by_label():
    sizes = pl.Series(["S", "M", "L"], dtype=pl.Enum(["S", "M", "L"]))
    assert rules(sizes, [0, 1, 2], ordinal_features=["x"]) == ["x <= S", "S < x <= M", "x > M"]
    assert set(rules([10, 20, 30], [0, 1, 0], categorical_features=["x"])) == {
        "x in {10, 30}",
        "x = 20",
    }


def test_a_node_lists_the_levels_that_it_met():
    X = pl.DataFrame({"x": [0] * 3 + [1] * 3, "c": list("abcade")})
    y = [0, 1, 0, 101, 100, 100]
    nodes = weald.DecisionTreeRegressor(**FULL).fit(X, y).nodes().filter(feature="c")
    assert nodes.select("left_levels", "right_levels").rows() == [
        (["a", "c"], ["b"]),
        (["d", "e"], ["a"]),
    ]


def test_nodes_hold_the_figures_of_their_rows():
    X = pl.DataFrame({"x": [None, None, 1, 2, 8, 9]})
    tree = weald.DecisionTreeRegressor(**FULL | {"max_depth": 1}).fit(X, [0, 2, 0, 2, 10, 10])
    figures = tree.nodes().select("n", "share", "value", "deviance")
    assert_allclose(figures, [(6, 1, 4, 112), (4, 2 / 3, 1, 4), (2, 1 / 3, 10, 0)])
    assert tree.nodes()["condition"].to_list() == [None, "x <= 5 or missing", "x > 5"]
    tree.fit([[1], [2], [3], [4]], 1e12 + np.array([0, 0, 1, 1]))
    assert tree.nodes().select("threshold", "deviance").row(0) == (2.5, 1)


def test_classes_are_printed_in_their_order():
    tree = weald.DecisionTreeClassifier(**FULL).fit([[1], [2], [3], [4]], list("zzza"))
    assert tree.to_text(max_depth=0).splitlines() == [
        "node) condition  n  misclassified  class (a z)  * leaf",
        "0) root  4  1  z (0.250 0.750)  ...",
    ]
    assert tree.nodes().select("probability_a", "probability_z").row(0) == (0.25, 0.75)


@pytest.mark.parametrize(
    ("forest", "target"),
    [
        (weald.RandomForestClassifier(3, class_weight="balanced"), "species"),
        (weald.RandomForestRegressor(3, criterion="poisson"), "year"),
    ],
)
def test_a_forests_tree_is_a_model_of_its_own(real_table, forest, target):
    birds = real_table("palmerpenguins/penguins")
    forest.set_params(random_state=0).fit(birds, target)
    for at in (0, 1, -1):
        tree = forest.tree(at)
        values = tree.predict_proba(birds) if target == "species" else tree.predict(birds)
        assert_array_equal(values, forest.predict_trees(birds)[:, at])
        assert_array_equal(tree.apply(birds), forest.apply(birds)[:, at])
        assert tree.nodes()["n"][0] == forest.in_bag()[:, at].sum()
        assert tree.prune(tree.cp_table_["cp"][1]).score(birds) < tree.score(birds)
    with pytest.raises(ValueError, match="trees 0 to 2"):
        forest.tree(3)
    with pytest.raises(ValueError, match="without surrogates"):
        tree.importance("surrogate")


def test_a_forests_tree_lists_the_levels_that_can_reach_a_node():
    X, y = pl.DataFrame({"c": list("abcd") * 30}), [0, 1, 10, 10] * 30
    tree = weald.RandomForestRegressor(1, random_state=0).fit(X, y).tree(0)
    assert tree.rules()["rule"].to_list() == ["c = a", "c = b", "c in {c, d}"]
