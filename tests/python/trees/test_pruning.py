"""The cp table and pruning, against plain slow definitions."""

import pickle
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from models import FULL
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, StratifiedKFold, TimeSeriesSplit

from weald import DecisionTreeClassifier, DecisionTreeRegressor


def problem(kind, seed=0, n=100):
    rng = np.random.default_rng(seed)
    x, level = rng.random((2, n)), rng.integers(5, size=n)
    X = pl.DataFrame(
        {
            "a": np.where(rng.random(n) < 0.1, np.nan, x[0]),
            "b": x[1],
            "c": [f"level {each}" for each in level],
        }
    )
    signal = 3 * x[0] * x[1] + level % 2 + rng.random(n)
    if kind == "gini":
        return DecisionTreeClassifier, X, signal.astype(int)
    return DecisionTreeRegressor, X, rng.poisson(signal) if kind == "poisson" else signal


def best_subtree(nodes, cp):
    """The splits and risk of the smallest subtree of least cost."""
    risks = dict(nodes.select("node", "deviance").rows())
    penalty, below = cp * risks[0], {}
    for node, parent in nodes.select("node", "parent").reverse().rows():
        best = (0, risks[node])
        if node in below:
            splits, risk = np.sum([*below[node], (1, 0)], axis=0)
            if risk + penalty * splits < risks[node] * (1 - 1e-9):
                best = (splits, risk)
        below.setdefault(parent, []).append(best)
    return best


@pytest.mark.parametrize("kind", ["squared_error", "poisson", "gini"])
@pytest.mark.parametrize("weighted", [False, True])
def test_each_row_is_the_best_subtree_over_its_range(kind, weighted):
    Tree, X, y = problem(kind)
    weights = np.random.default_rng(1).uniform(0.5, 2, len(y)) if weighted else None
    full = Tree(**FULL, criterion=kind).fit(X, y, weights)
    nodes, table = full.nodes(), full.cp_table_
    assert table.height > 5
    ends = [2.0, *table["cp"][:-1]]
    for (cp, n_splits, error, *_), end in zip(table.rows(), ends, strict=True):
        for value in (cp, 0.999 * end + 0.001 * cp):
            expected = (n_splits, error * nodes["deviance"][0])
            assert best_subtree(nodes, value) == pytest.approx(expected)
            assert full.prune(value).n_nodes_ == 2 * n_splits + 1


@pytest.mark.parametrize("kind", ["squared_error", "poisson", "gini"])
@pytest.mark.parametrize(
    "settings", [{}, {"missing": "surrogate"}, {"max_leaf_nodes": 12}], ids=str
)
@pytest.mark.parametrize("cp", [0, 0.004, 0.03])
def test_stopping_early_loses_nothing_that_pruning_would_keep(kind, settings, cp):
    Tree, X, y = problem(kind)
    pruned = Tree(**FULL, criterion=kind, **settings).fit(X, y).prune(cp)
    direct = Tree(**pruned.get_params()).fit(X, y)
    assert direct.to_text() == pruned.to_text()
    assert direct.surrogates().equals(pruned.surrogates())
    assert_allclose(direct.cp_table_[:, :3], pruned.cp_table_[:, :3], rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("kind", ["squared_error", "gini"])
@pytest.mark.parametrize("missing", ["learn", "surrogate"])
@pytest.mark.parametrize("cv", [KFold(4), TimeSeriesSplit(3)], ids=["folds", "past"])
def test_cross_validated_error_equals_refitting_and_pruning_each_fold(kind, missing, cv):
    Tree, X, y = problem(kind)
    weights = 1.0 + np.arange(len(y)) % 3
    settings = {"min_samples_split": 6, "missing": missing}
    whole = Tree(cv=cv, cp=0.003, **settings).fit(X, y, weights)
    table, mean_risk = whole.cp_table_, whole.nodes()["deviance"][0] / weights.sum()
    values = [1e9, *(np.sqrt(a * b) for a, b in pairwise(table["cp"]))]
    losses, scored = [], []
    for train, test in cv.split(y):
        tree = Tree(cv=0, cp=None, **settings).fit(X[train], y[train], weights[train])
        scale = mean_risk * weights[train].sum() / tree.nodes()["deviance"][0]
        guesses = np.array([tree.prune(value * scale).predict(X[test]) for value in values])
        losses.append(guesses != y[test] if kind == "gini" else (guesses - y[test]) ** 2)
        scored.append(weights[test])
    losses, scored = np.hstack(losses) / mean_risk, np.hstack(scored)
    mean = np.average(losses, axis=1, weights=scored)
    variance = np.average((losses - mean[:, None]) ** 2, axis=1, weights=scored)
    assert_allclose(table["cv_error"], mean)
    assert_allclose(table["cv_std"], np.sqrt(variance / scored.sum()))


def test_every_form_of_the_same_folds_gives_one_table():
    Tree, X, y = problem("gini")
    y = y.clip(0, 2)
    splits = list(StratifiedKFold(3).split(y, y))
    numbers = sum(np.isin(range(len(y)), test) * 7 * at for at, (_, test) in enumerate(splits))
    forms = [StratifiedKFold(3), splits, numbers, numbers.tolist(), pl.Series(numbers).cast(str)]
    tables = [Tree(cv=cv).fit(X, y).cp_table_ for cv in forms]
    for table in tables[1:]:
        assert_allclose(table, tables[0])


@pytest.mark.parametrize("kind", ["gini", "squared_error"])
def test_folds_keep_groups_whole(kind):
    Tree, X, y = problem(kind)
    groups = np.arange(len(y)) % 4
    expected = Tree(cv=groups).fit(X, y).cp_table_
    named = pl.DataFrame(X).with_columns(site=groups)
    for cv in (10, GroupKFold(4)):
        tree = Tree(cv=cv).fit(named, y, groups="site")
        assert "site" not in tree.feature_names_in_
        assert_allclose(tree.cp_table_, expected)
    for bad, message in [(groups[1:], "but groups has"), (groups * 0, "every row in one group")]:
        with pytest.raises(ValueError, match=message):
            Tree().fit(X, y, groups=bad)


def test_random_folds_follow_the_seed_and_leave_the_tree_alone():
    Tree, X, y = problem("squared_error")
    first, again, other = (Tree(random_state=seed).fit(X, y) for seed in (0, 0, 1))
    assert first.cp_table_.equals(again.cp_table_)
    assert not first.cp_table_.equals(other.cp_table_)
    assert first.to_text() == other.to_text()
    many, each = (Tree(cv=cv).fit(X, y).cp_table_ for cv in (1000, LeaveOneOut()))
    assert_allclose(many, each)


def test_small_weights_do_not_widen_the_standard_error():
    Tree, X, y = problem("squared_error")
    plain, scaled = (Tree(random_state=0).fit(X, y, w).cp_table_ for w in (None, 1 / len(y)))
    assert_allclose(scaled, plain)


def test_the_minimum_and_the_one_standard_error_rule():
    Tree, X, y = problem("squared_error", n=400)
    tree = Tree(cp=0, min_samples_split=4, random_state=0).fit(X, y)
    table, before = tree.cp_table_, tree.to_text()
    least = table.row(table["cv_error"].arg_min(), named=True)
    near = table.filter(pl.col("cv_error") <= least["cv_error"] + least["cv_std"]).row(
        0, named=True
    )
    assert near["n_splits"] < least["n_splits"] < table["n_splits"][-1]
    for rule, row in [("min", least), ("1se", near)]:
        pruned = tree.prune(rule)
        assert (pruned.n_nodes_, pruned.cp) == (2 * row["n_splits"] + 1, row["cp"])
        assert pruned.cp_table_.equals(table.filter(pl.col("cp") >= row["cp"]))
        assert pruned.prune(0).to_text() == pruned.to_text()
    assert (tree.to_text(), tree.cp) == (before, 0)


def test_tied_splits_are_pruned_together():
    X, y = np.arange(8)[:, None], [0, 0, 1, 1, 10, 10, 11, 11]
    tree = DecisionTreeRegressor(**FULL).fit(X, y)
    assert_allclose(tree.cp_table_.select("cp", "n_splits"), [(200 / 202, 0), (1 / 202, 1), (0, 3)])
    values = [0, 0.99 / 202, 1 / 202, 199.9 / 202, 200 / 202]
    assert [tree.prune(cp).rules().height for cp in values] == [4, 4, 2, 2, 1]


@pytest.mark.parametrize("by_class", [False, True])
def test_classes_are_pruned_on_weight(by_class):
    X, y = np.zeros((100, 1)), np.arange(100) >= 90
    tree = DecisionTreeClassifier(cv=LeaveOneOut(), class_weight={True: 20} if by_class else None)
    tree.fit(X, y, None if by_class else np.where(y, 20, 1))
    assert tree.nodes().select("value", "deviance").rows() == [(True, 90)]
    assert tree.cp_table_["cv_error"].to_list() == pytest.approx([1])


def test_a_constant_target_and_a_single_row_leave_the_root():
    for n_rows in (1, 30):
        tree = DecisionTreeRegressor().fit(np.arange(n_rows)[:, None], np.full(n_rows, 4))
        assert tree.rules().select("rule", "value").rows() == [("all rows", 4)]
        assert tree.cp_table_.select("n_splits", "rel_error").rows() == [(0, 1)]


def test_a_chain_thousands_deep_is_pruned_and_printed():
    X, y = np.arange(20_000)[:, None], np.arange(20_000) % 2
    tree = DecisionTreeClassifier(**FULL).fit(X, y)
    assert tree.nodes()["depth"].max() == 19_999
    assert_array_equal(pickle.loads(pickle.dumps(tree.prune(0))).predict(X), y)
    assert tree.prune(0.01).n_nodes_ == 1
    assert tree.rules().height == 20_000
    assert len(tree.to_text()) < 200 * tree.n_nodes_


@pytest.mark.parametrize(
    ("cv", "message"),
    [
        (1, "2 or more folds"),
        ([0, 1], "2 fold numbers for 100 rows"),
        ([3] * 100, "every row in one fold"),
        ([([0, 1], [100])], "row numbers"),
        (iter([]), "no splits"),
        ("ten", "cv='ten'"),
    ],
)
def test_bad_folds_are_refused(cv, message):
    Tree, X, y = problem("gini")
    with pytest.raises(ValueError, match=message):
        Tree(cv=cv).fit(X, y)


@pytest.mark.parametrize(
    ("cp", "message"),
    [(-1, "0 or more"), (np.nan, "0 or more"), ("best", "'1se'"), ("1se", "cv=10")],
)
def test_bad_prunings_are_refused(cp, message):
    Tree, X, y = problem("gini")
    with pytest.raises(ValueError, match=message):
        Tree(cv=0).fit(X, y).prune(cp)
