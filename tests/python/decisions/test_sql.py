"""A model's SQL gives what `predict` gives, on real databases."""

import datetime as dt
import sqlite3
from functools import partial

import numpy as np
import polars as pl
import pytest
from databases import DATABASES, answers
from models import FULL
from numpy.testing import assert_array_equal

import weald

pytest.importorskip("sqlglot")
pytestmark = pytest.mark.filterwarnings("ignore::weald.WealdWarning")

ODD = """it's "x"; --"""
WORDS = [ODD, "a\\", "`b`", "", "A", "a", "a ", "?", "%s $1", "é\n/*", "NULL"]
START, N = dt.datetime(2024, 3, 30, 22), 120
every_dialect = pytest.mark.parametrize("dialect", DATABASES)


def columns(seed):
    """A column of every type. Seed 0 is for training, and lacks some of the others' levels."""
    rng, extra = np.random.default_rng(seed), min(seed, 1)

    def pick(values, n_new=1):
        return [values[at] for at in rng.integers(len(values) - n_new * (1 - extra), size=N)]

    steps = [dt.timedelta(microseconds=int(x)) for x in rng.integers(-9, 9, N) * 499_999]
    moments = pl.Series([START + step for step in steps])
    table = {
        ODD: pick(WORDS),
        "`leaf0` %s": pick([0.1, 0.3, 0.7, 1 / 3, -np.inf, np.inf, np.nan, 0.2, 0.5], 2),
        "leaf0": pl.Series(pick([0.1, 0.3, 0.7, np.nan, 0.2]), dtype=pl.Float32),
        "p0": pick([2**53 + 2, 2**53 + 4, -3, 5, 1]),
        "select": pick([True, False], 0),
        "code": pick([10, 30, 20, 7, 8]),
        "fraction code": pick([0.1, 0.3, 2.0, 0.2]),
        "long code": pick([2**60, 2**60 + 1, 2**60 + 2, 2**60 + 3]),
        "flag code": pick([True, False], 0),
        "size": pl.Series(pick(["S", "L", "XL", "M"]), dtype=pl.Enum(["S", "M", "L", "XL"])),
        "day": pick([dt.date(1969, 12, 27) + dt.timedelta(x) for x in (0, 2, 5, 9, 1, 7)], 2),
        "day code": pick([dt.date(2020, 1, x) for x in (1, 2, 3, 4)]),
        "naive": moments,
        "zoned": moments.shuffle(seed)
        .dt.replace_time_zone("UTC")
        .dt.convert_time_zone("Asia/Kabul"),
        "clock": moments.shuffle(seed + 1).dt.time(),
        "wait": pl.Series(steps).shuffle(seed) * 100_000,
    }
    nulled = (pl.Series(name, x).scatter(rng.choice(N, 12), None) for name, x in table.items())
    return pl.DataFrame(nulled)


TRAIN, NEW = columns(0), pl.concat([columns(0), columns(1)])
ROLES = {
    "categorical_features": [name for name in TRAIN.columns if name.endswith("code")],
    "ordinal_features": ["size"],
    "random_state": 0,
}
NUMBERS = np.random.default_rng(0).normal(size=N)
CLASSES = np.array([ODD, "b", "c"], dtype=object)[np.digitize(NUMBERS, [0, 1])]


def expect_equal(model, dialect, table=NEW):
    (found,) = answers(dialect, table, model.to_sql(dialect))
    assert_array_equal(np.array(found), model.predict(table))


@every_dialect
@pytest.mark.parametrize("name", TRAIN.columns)
def test_each_type_of_column_is_split_alike(dialect, name):
    roles = {role: [name] for role in ROLES if role != "random_state" and name in ROLES[role]}
    y = NUMBERS + 3 * (TRAIN[name].to_physical().rank("dense").fill_null(2) * 7 % 5).to_numpy()
    forest = weald.RandomForestRegressor(4, random_state=0, **roles).fit(TRAIN[[name]], y)
    assert forest.n_nodes_ > 12
    expect_equal(forest, dialect, NEW[[name]])


@every_dialect
@pytest.mark.parametrize(
    "model",
    [
        weald.DecisionTreeRegressor(**FULL | ROLES),
        weald.DecisionTreeRegressor(missing="surrogate", cp=0, min_samples_leaf=3, **ROLES),
        weald.DecisionTreeClassifier(cp=0, costs={("c", "b"): 5}, **ROLES),
        weald.RandomForestRegressor(5, splitter="random", **ROLES),
        weald.RandomForestClassifier(6, **ROLES),
        weald.RandomForestClassifier(10, min_samples_leaf=4, **ROLES),
        weald.RandomForestClassifier(10, costs={("c", ODD): 9, ("b", "b"): 0.1}, **ROLES),
    ],
    ids=["tree", "surrogates", "tree costs", "random", "ties", "mixed leaves", "costs"],
)
def test_sql_equals_predict(model, dialect):
    expect_equal(model.fit(TRAIN, CLASSES if hasattr(model, "costs") else NUMBERS), dialect)


@every_dialect
def test_probabilities_and_targets_can_be_picked(dialect):
    targets = pl.DataFrame({"u": NUMBERS > 0, "v": CLASSES.tolist()})
    forest = weald.RandomForestClassifier(3, min_samples_leaf=5, **ROLES).fit(TRAIN, targets)
    sql = partial(forest.to_sql, dialect)
    asked = sql(target="u"), sql(target="v"), sql("predict_proba", target="v", label="b")
    expected = forest.predict_table(NEW).select("prediction_u", "prediction_v", "probability_v_b")
    assert answers(dialect, NEW, *asked) == [column.to_list() for column in expected]


@every_dialect
def test_thresholds_are_exact(dialect):
    rng = np.random.default_rng(0)
    values = rng.normal(size=300) * 10.0 ** np.r_[rng.integers(-30, 30, 250), [-300, 300] * 25]
    table = pl.DataFrame({"x": np.r_[values, np.nextafter(values, np.inf)]})
    tree = weald.DecisionTreeRegressor(**FULL).fit(table, np.argsort(np.argsort(table["x"])))
    assert tree.n_nodes_ == 1199
    expect_equal(tree, dialect, table)


@every_dialect
def test_a_tree_of_any_depth_parses(dialect):
    table = pl.DataFrame({"x": np.arange(1200.0)})
    tree = weald.DecisionTreeClassifier(**FULL).fit(table, np.arange(1200) % 2)
    assert tree.nodes()["depth"].max() > 1000
    expect_equal(tree, dialect, table)


@every_dialect
@pytest.mark.parametrize("n_trees", [500, 1100])
def test_many_trees_parse(dialect, n_trees):
    table = pl.DataFrame({"x": np.arange(8.0)})
    forest = weald.RandomForestClassifier(n_trees, random_state=0).fit(table, list("aaababbb"))
    expect_equal(forest, dialect, table)


@every_dialect
def test_the_text_grows_with_the_nodes_however_many_classes_there_are(dialect):
    table, sizes = pl.DataFrame({"x": np.random.default_rng(0).normal(size=300)}), []
    for n_classes in 3, 150:
        forest = weald.RandomForestClassifier(4, costs={(0, 1): 3}, random_state=0)
        forest.fit(table, np.arange(300) % n_classes)
        sizes.append(len(forest.to_sql(dialect)) / forest.n_nodes_)
    assert sizes[1] < 2.5 * sizes[0]
    expect_equal(forest, dialect, table)


def test_an_absent_column_is_an_error_in_sqlite():
    tree = weald.DecisionTreeRegressor(**FULL).fit(pl.DataFrame({"x": [1, 2]}), [1, 2])
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        answers("sqlite", pl.DataFrame({"z": [1]}), tree.to_sql("sqlite"))


def test_what_sql_cannot_hold_is_refused():
    X = np.random.default_rng(0).normal(size=(N, 2))
    with pytest.raises(ValueError, match="too large for sqlite: it has 2,001 trees"):
        weald.RandomForestClassifier(2001, max_depth=1).fit(X, CLASSES).to_sql("sqlite")
    balanced = weald.DecisionTreeRegressor(**FULL).fit(np.c_[:8192], -np.arange(8192))
    with pytest.raises(ValueError, match="it has 13 levels of nested CASE, and the limit is 12"):
        balanced.to_sql("sqlite")
    large = weald.RandomForestRegressor(32, bootstrap=False, min_samples_split=2, oob_score=False)
    with pytest.raises(ValueError, match="too large for duckdb: it has 524,256 nodes"):
        large.fit(np.c_[:8192], -np.arange(8192)).to_sql("duckdb")
    tree = weald.DecisionTreeClassifier(**FULL).fit(pl.DataFrame(X, ["a", "A"]), CLASSES)
    for arguments, message in [
        ({"dialect": "duckdb"}, "for the same column"),
        ({"dialect": "mysql"}, "dialect='mysql' is not valid"),
        ({"method": "predict_proba"}, "and label go together"),
        ({"dialect": "postgres", "method": "predict_proba", "label": "z"}, "label is 'z'"),
    ]:
        with pytest.raises(ValueError, match=message):
            tree.to_sql(**arguments)
    with pytest.raises(ValueError, match="NUL"):
        tree.fit(pl.DataFrame({"x": ["a\0", "b\0"] * 2}), [0, 1] * 2).to_sql()
