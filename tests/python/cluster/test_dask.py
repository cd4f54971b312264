"""Fits and predictions on a real cluster of two worker processes."""

import os
import pickle
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import hypothesis
import numpy as np
import pandas as pd
import polars as pl
import pytest
from dask.distributed import Client, LocalCluster, WorkerPlugin
from numpy.testing import assert_array_equal
from samples import any_tables, named_forms
from sklearn.base import clone
from sklearn.model_selection import train_test_split

import weald
from weald import RandomForestClassifier, RandomForestRegressor
from weald.dask import _partitions


@pytest.fixture(scope="module")
def client():
    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    http = {"scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **local, **http) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def seats(real_table):
    weights = np.random.default_rng(0).choice([0, 0.1, 0.7, 3], 400)
    return real_table("ISLR/Carseats").with_columns(w=weights, shop=np.arange(400) // 3)


def regressor(n_trees=12, **settings):
    return RandomForestRegressor(n_trees, random_state=1, **settings)


def partitioned(*parts):
    """A Dask DataFrame of exactly these partitions, each with its own types."""
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed([dask.delayed(part) for part in parts], parts[0], verify_meta=False)


def assert_same_forest(forest, expected, X):
    assert_array_equal(forest.predict_trees(X), expected.predict_trees(X))
    assert_array_equal(forest.in_bag(), expected.in_bag())
    assert_array_equal(forest.oob_curve_, expected.oob_curve_)
    assert_array_equal(forest.feature_importances_, expected.feature_importances_)
    assert forest.summary() == expected.summary()


def test_a_survival_forest_is_the_one_that_fit_gives(client, real_table):
    heart, given = real_table("survival/heart"), {"groups": "id", "entry": "start"}
    recipe, y = weald.SurvivalForest(12, random_state=1), ["stop", "event"]
    expected = clone(recipe).fit(heart, y, **given)
    for X, outcomes in (heart, y), (heart.drop(y), heart[y].to_numpy()):
        forest = weald.dask.fit(clone(recipe), X, outcomes, **given)
        assert forest.oob_score_ == expected.oob_score_
        assert_array_equal(forest.predict_survival(X, 90), expected.predict_survival(X, 90))
    with pytest.raises(TypeError, match="shards"):
        weald.dask.fit(recipe, dd.from_pandas(heart.to_pandas(), 2), y)


@pytest.mark.parametrize("form", [pl.DataFrame.lazy, lambda t: dd.from_pandas(t.to_pandas(), 5)])
@pytest.mark.parametrize(
    ("estimator", "y"),
    [
        (regressor(min_samples_leaf=0.02, categorical_features=["Education"]), "Sales"),
        (RandomForestClassifier(30, class_weight="balanced", random_state=1), "ShelveLoc"),
        (
            weald.ExtraTreesRegressor(
                30,
                bootstrap=True,
                ccp_alpha=0.02,
                min_weight_fraction_leaf=0.01,
                feature_weights={"Price": np.inf, "Age": 0},
                random_state=1,
            ),
            "Sales",
        ),
    ],
)
def test_a_table_that_fits_gives_the_bits_of_a_local_fit(client, seats, estimator, y, form):
    roles = {"sample_weight": "w", "groups": "shop"}
    forest = weald.dask.fit(clone(estimator), form(seats), y, client, **roles)
    local = clone(estimator).fit(seats, y, **roles)
    assert_same_forest(forest, local, seats)
    assert forest.permutation_importance(seats).equals(local.permutation_importance(seats))
    with pytest.raises(ValueError, match="sample_weight that it was fitted with"):
        forest.permutation_importance(seats.drop("w"))


def test_targets_may_be_given_beside_the_table(client, seats):
    X, y = seats.select("Price", "Age").to_pandas(), seats["Sales"].to_pandas()
    frame, array = dd.from_pandas(X, 3), da.from_array(X.to_numpy(), (150, 1))
    for table, targets, local in [
        (X.to_numpy(), y, X.to_numpy()),
        (frame, dd.from_pandas(y, 7), X),
        (frame.reset_index(drop=True), dd.from_pandas(y, 2).reset_index(drop=True), X),
        (array, da.from_array(y.to_numpy(), 90), X.to_numpy()),
    ]:
        forest, expected = weald.dask.fit(regressor(), table, targets), regressor().fit(local, y)
        assert_same_forest(forest, expected, local)
        assert hasattr(forest, "feature_names_in_") == hasattr(expected, "feature_names_in_")


@hypothesis.settings(max_examples=4, derandomize=True, deadline=None, database=None)
@hypothesis.given(any_tables().filter(lambda case: len(case[0]) > 9))
def test_all_forms_of_a_table_give_the_forest_of_a_local_fit(client, case):
    table, y, cut = case
    estimator = RandomForestClassifier(2, random_state=1)
    expected = clone(estimator).fit(table, y).predict_trees(table)
    frame = table.with_columns(pl.col(pl.Enum).cast(pl.String)).to_pandas()
    spread = partitioned(frame[:cut], frame[cut:].set_axis(range(len(frame) - cut)))
    for form in (*named_forms(table, cut), spread):
        assert_array_equal(weald.dask.fit(clone(estimator), form, y).predict_trees(table), expected)


def test_targets_follow_the_rows_that_dask_has_sorted(client):
    X = pd.DataFrame({"a": np.random.default_rng(0).random(300)})
    X_train, _, y_train, _ = train_test_split(X, 10 * X["a"].rename("y"), random_state=0)
    frame = dd.from_pandas(X_train, 3)
    expected = regressor().fit(X_train.sort_index(), y_train.sort_index(), y_train.sort_index())
    for table, y in [
        (frame, y_train),
        (frame.persist(), y_train),
        (frame, dd.from_pandas(y_train)),
    ]:
        assert_same_forest(weald.dask.fit(regressor(), table, y, sample_weight=y), expected, X)
    with pytest.raises(ValueError, match=r"from_pandas has sorted the rows.*sort=False"):
        weald.dask.fit(regressor(), frame, y_train.to_numpy())
    unsorted = dd.from_pandas(X_train, 3, sort=False)
    assert weald.dask.fit(regressor(), unsorted, y_train.to_numpy()).oob_score_ > 0.99
    with pytest.raises(ValueError, match="same index labels in a different order"):
        weald.dask.fit(regressor(), unsorted, dd.from_pandas(y_train, 2))


def test_targets_and_weights_are_read_as_in_a_local_fit(client):
    X = pd.DataFrame({"a": [0, 1] * 20})
    frame, forest = dd.from_pandas(X, 3), RandomForestClassifier(4, random_state=1)
    with pytest.raises(ValueError, match=r"y is missing .* 20 of 40 rows"):
        weald.dask.fit(forest, frame, ["u", np.nan] * 20)
    with pytest.raises(ValueError, match="sample_weight is negative, missing"):
        weald.dask.fit(forest, frame, [0, 1] * 20, sample_weight=np.ma.masked_equal(X["a"], 0))
    zoned = pd.Series(pd.date_range("2024", periods=2, tz="Asia/Tokyo")).take(X["a"])
    for y in (["u", 1] * 20, pl.Series([True, False] * 20), zoned.reset_index(drop=True)):
        expected = clone(forest).fit(X, y, 2.0)
        weald.dask.fit(forest, frame, y, sample_weight=2.0)
        assert_array_equal(forest.predict(X), expected.predict(X), strict=True)


def test_what_is_no_feature_locally_is_none_on_a_cluster(client):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"id": range(120), "a": random.random(120), "y": random.random(120)})
    table["code"] = pd.Categorical([5] * 30 + list(2**60 + random.integers(3, size=90)))
    frame = dd.from_pandas(table, 4)
    for y in (frame["y"], table["y"]):
        with pytest.warns(weald.WealdWarning, match="'id' .* identifier"):
            forest = weald.dask.fit(regressor(), frame, y)
        with pytest.warns(weald.WealdWarning, match="'id' .* identifier"):
            assert_same_forest(forest, regressor().fit(table, "y"), table)
    with pytest.warns(weald.WealdWarning, match="'copy' equals y"):
        forest = weald.dask.fit(
            regressor(), frame.assign(id=frame["id"] % 30, copy=frame["y"]), "y"
        )
    assert forest.feature_importances_[0] > 0


@pytest.mark.parametrize("n_partitions", [1, 4, 20])
def test_repeats_among_names_are_judged_over_all_partitions(client, n_partitions):
    rows, random = np.arange(600), np.random.default_rng(0)
    numbers = {"name": rows % 597, "pairs": rows % 300, "tail": np.where(rows % 40, rows, 0)}
    table = pd.DataFrame({name: [f"n{x}" for x in own] for name, own in numbers.items()})
    table = table.assign(id=np.maximum(rows, 1), a=random.random(600), y=random.random(600))
    with pytest.warns(weald.WealdWarning, match="identifier") as caught:
        forest = weald.dask.fit(regressor(), dd.from_pandas(table, n_partitions), "y")
    assert [str(warning.message).split("'")[1] for warning in caught] == ["name", "id"]
    with pytest.warns(weald.WealdWarning, match="identifier"):
        assert_same_forest(forest, regressor().fit(table, "y"), table)


def test_the_range_of_dates_and_the_column_of_weights_are_kept(client):
    days = pd.date_range("2020-01-01", periods=120)
    table = pd.DataFrame({"day": days[:100], "y": np.arange(100.0), "w": np.arange(100) % 3})
    forest = weald.dask.fit(regressor(), dd.from_pandas(table, 4), "y", sample_weight="w")
    found, named, equal = (
        weald.plot.predictions(forest, table, sample_weight=own).get_title("right")
        for own in (None, "w", 1.0)
    )
    assert found == named != equal
    with pytest.warns(weald.WealdWarning, match="'day' .2020-01-01 .* to 2020-04-09"):
        forest.predict(pd.DataFrame({"day": days[100:]}))


def test_trees_are_spread_over_the_workers(client, real_table):
    with dask.distributed.get_task_stream(client) as stream:
        weald.dask.fit(regressor(16), real_table("ggplot2/diamonds"), "price")
    assert len({task["worker"] for task in stream.data if "grow_trees" in task["key"]}) == 2


def test_shards_of_sorted_flights_are_nearly_as_accurate_as_a_local_fit(client, real_table):
    timetable = ["month", "day", "sched_dep_time", "carrier", "origin", "dest", "distance"]
    flights = real_table("nycflights13/flights").drop_nulls("arr_delay").sample(80_000, seed=0)
    flights = flights.select(*timetable, late=pl.col.arr_delay > 15)
    train, test = flights.head(60_000).sort("late", "dest"), flights.tail(20_000)
    test = test.filter(pl.col.dest.is_in(train["dest"].implode()))
    estimator = RandomForestClassifier(40, random_state=1)

    forest = weald.dask.fit(
        clone(estimator), dd.from_pandas(train.to_pandas(), 8), "late", shares=2
    )
    local = estimator.fit(train, "late")
    assert forest.evaluate(test).metrics["brier"] <= 1.03 * local.evaluate(test).metrics["brier"]
    assert forest.importance("corrected")["feature"][0] == local.importance()["feature"][0]
    assert forest.oob_confusion_.drop("observed", "class_error").to_numpy().sum() > 59_900
    assert forest.oob_error_ == pytest.approx(forest.evaluate(test).metrics["error"], abs=0.03)


def test_partitions_agree_on_the_schema_that_the_whole_table_has(client):
    def part(start, **columns):
        rows = range(start, start + 60)
        shared = {"id": [f"r{row}" for row in rows], "store": [f"s{row % 60}" for row in rows]}
        return pd.DataFrame({"y": np.arange(start, start + 60) % 7} | shared | columns)

    parts = [
        part(0, town=pd.Categorical(["b", "a"] * 30, ["b", "a", "unused"]), x=[1, 2] * 30),
        part(60, town=[np.nan] * 60, x=[0.5, None] * 30),
        part(120, town=["z", "a"] * 30, x=[True, False] * 30),
    ]
    whole = pd.concat(parts, ignore_index=True)
    with pytest.warns(weald.WealdWarning, match="'id' .* identifier") as caught:
        forest = weald.dask.fit(regressor(), partitioned(*parts, parts[0][:0]), "y")
    assert len(caught) == 1
    with pytest.warns(weald.WealdWarning):
        assert_same_forest(forest, regressor().fit(whole, "y"), whole)


def test_a_class_and_a_level_that_one_partition_has_reach_every_shard(client):
    parts = [pd.DataFrame({"level": [label] * 40, "y": label.upper()}) for label in "cab"]
    forest = weald.dask.fit(RandomForestClassifier(8), partitioned(*parts), "y", shares=4)
    votes = forest.predict_trees(pd.DataFrame({"level": ["a", "b", "c"]}))
    assert forest.classes_.tolist() == ["A", "B", "C"]
    assert (votes == np.eye(3)[:, None]).all()


def test_pooled_errors_are_those_of_all_rows_and_groups_stay_whole(client):
    # A tree can only predict its sample's mean, and the rows of a group are alike.
    y = np.random.default_rng(0).normal(5, 2, 300)
    table = pd.DataFrame({"x": 0, "y": y, "w": np.arange(300) % 3 + 1, "g": np.arange(300)})
    parts = [table, table.astype({"g": float})]
    forest = weald.dask.fit(
        regressor(150), partitioned(*parts), "y", sample_weight="w", groups="g", shares=3
    )
    variance = np.cov(y, aweights=table.w, ddof=0)
    assert forest.oob_error_ == pytest.approx(variance, rel=0.04)
    assert forest.oob_score_ == pytest.approx(1 - forest.oob_error_ / variance)
    assert not hasattr(forest, "oob_prediction_")

    parts = [part.assign(x=part.g) for part in parts]
    forest = weald.dask.fit(
        regressor(60, min_samples_split=2), partitioned(*parts), "y", groups="g", shares=3
    )
    remembered = np.isclose(forest.predict_trees(parts[0]), y[:, None]).reshape(300, 3, 20)
    assert_array_equal(remembered.any(axis=2).sum(axis=1), 1)


def test_a_table_too_large_for_a_worker_is_divided_into_shards(client, seats, monkeypatch):
    table = seats.select("Price", "Age", "Sales").to_pandas()
    room = table.memory_usage().sum() * _partitions.MEMORY_PER_SHARD_BYTE
    monkeypatch.setattr(_partitions, "_least_memory", lambda _: room / 3.5)
    forest = weald.dask.fit(regressor(), dd.from_pandas(table, 2), "Sales")
    assert [forest.tree(at).nodes()["n"][0] for at in range(12)] == [100] * 12
    assert_array_equal(pickle.loads(pickle.dumps(forest)).predict(table), forest.predict(table))


def test_predictions_are_lazy_and_keep_the_index(client, seats):
    table = seats.to_pandas().set_index(np.arange(400) * 2)
    frame, model = dd.from_pandas(table, 3), RandomForestClassifier(9).fit(table, "ShelveLoc")
    labels = weald.dask.predict(model, frame)
    assert labels.npartitions == 3
    assert labels.compute().to_dict() == dict(zip(table.index, model.predict(table), strict=True))
    probabilities = weald.dask.predict(model, frame, method="predict_proba").compute()
    assert_array_equal(probabilities["probability_Good"], model.predict_proba(table)[:, 1])
    with pytest.raises(ValueError, match="'Price' was a feature"):
        weald.dask.predict(model, frame.drop(columns="Price"))

    X = table[["Price", "Age"]].to_numpy()
    model.fit(X, table.US)
    for method in ("predict", "predict_proba"):
        lazy = weald.dask.predict(model, da.from_array(X, (150, 1)), method=method)
        assert_array_equal(lazy.compute(), getattr(model, method)(X))


def test_bad_input_is_named_and_leaves_the_estimator_unfitted(client):
    good = pd.DataFrame({"x": [1.0, 2.0], "y": [1.0, 2.0]})
    for table, settings, named in [
        (partitioned(good, good.assign(x=["a", "b"])), {}, "'x' holds numbers in one partition"),
        (partitioned(good, good.assign(y=np.nan)), {}, "(?s)y is missing.*partition 1"),
        (partitioned(good[:0]), {}, "0 rows"),
        (partitioned(good.rename(columns={"y": "z"})), {}, "y='y' is not a column"),
        (partitioned(good), {"shares": 3}, "too few rows"),
        (partitioned(good), {"shares": 13}, "n_estimators=12"),
        (partitioned(good), {"shares": 0}, "shares=0"),
        (partitioned(good), {"sample_weight": [1, -1]}, "sample_weight is negative"),
        (good, {"shares": 2}, "needs X to be a Dask"),
    ]:
        estimator = regressor()
        with pytest.raises(ValueError, match=named):
            weald.dask.fit(estimator, table, "y", **settings)
        assert not hasattr(estimator, "n_nodes_")
    with pytest.raises(ValueError, match="max_features=5"):
        weald.dask.fit(regressor(max_features=5), good, "y")
    with pytest.raises(ValueError, match="warm_start=False"):
        weald.dask.fit(regressor(warm_start=True).fit(good, "y"), good, "y")
    for kind in (weald.DecisionTreeRegressor, weald.QuantileForestRegressor):
        with pytest.raises(TypeError, match=kind.__name__):
            weald.dask.fit(kind(), good, "y")


class DieAfterGrowingTrees(WorkerPlugin):
    """Ends the first worker process that finishes some trees, and so loses them and its rows."""

    def __init__(self, mark):
        self.mark = mark

    def transition(self, key, start, finish, **_):
        if "grow_trees" in str(key) and (start, finish) == ("executing", "memory"):
            try:
                Path(self.mark).touch(exist_ok=False)
            except FileExistsError:
                return
            os._exit(1)


@pytest.mark.parametrize("shares", [None, 2])
def test_a_fit_outlives_a_worker(client, seats, shares, tmp_path):
    table = dd.from_pandas(seats.to_pandas(), 4) if shares else seats
    expected = weald.dask.fit(regressor(40), table, "Sales", shares=shares)
    client.register_plugin(DieAfterGrowingTrees(tmp_path / "died"), name="die")
    forest = weald.dask.fit(regressor(40), table, "Sales", shares=shares)
    assert (tmp_path / "died").exists()
    assert_array_equal(forest.predict_trees(seats), expected.predict_trees(seats))
    assert forest.oob_error_ == expected.oob_error_
    client.wait_for_workers(2)


@pytest.mark.parametrize(
    ("kind", "names"),
    [(RandomForestRegressor, ["Sales", "Price"]), (RandomForestClassifier, ["ShelveLoc", "US"])],
)
def test_several_targets_by_name_give_the_local_forest(client, seats, kind, names):
    table = seats.to_pandas()
    model = kind(12, random_state=1)
    expected = clone(model).fit(table, names)
    # The first partition has as many rows as there are targets, and lacks some classes.
    parts = partitioned(table[:2], table[2:200], table[200:])
    for X in table, parts:
        forest = weald.dask.fit(clone(model), X, names)
        assert forest.predict_table(table).equals(expected.predict_table(table))
        assert forest.summary() == expected.summary()
    sharded = weald.dask.fit(clone(model), parts, names, shares=2)
    assert sharded.oob_error_ == pytest.approx(expected.oob_error_, rel=0.3)
