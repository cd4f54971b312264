"""Defaults, and warnings, for inputs on which the obvious estimate or answer misleads."""

import datetime as dt
import pickle

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score

import weald
from weald import RandomForestClassifier, RandomForestRegressor, WealdWarning


def coin_flips(n_rows, n_columns=5):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n_rows, n_columns)), rng.integers(2, size=n_rows)


def test_tuning_tells_candidates_apart_on_a_rare_outcome(real_table):
    loans = real_table("modeldata/lending_club")
    forest = RandomForestClassifier(60, random_state=0)
    result = weald.tune(forest, loans, "Class", {"min_samples_leaf": [1, 5, 20, 50]})
    assert result.metric == "OOB Brier score"
    assert result.table["error"].n_unique() == 4

    def auc(model):
        return roc_auc_score(loans["Class"] == "good", model.oob_decision_function_[:, 1])

    assert auc(result.best_estimator) > auc(forest.fit(loans, "Class")) + 0.02
    assert weald.tune_max_features(forest, loans[:500], "Class").metric == "OOB Brier score"


def named(names):
    rng = np.random.default_rng(0)
    x = rng.normal(size=len(names))
    return pl.DataFrame({"name": names, "x": x, "y": x + rng.normal(0, 0.6, len(names))})


@pytest.mark.parametrize("n_repeats", [1, 7, 300])
@pytest.mark.parametrize("column", ["name", "id"])
def test_names_with_a_few_repeats_are_an_identifier(n_repeats, column):
    numbers = pl.Series(np.arange(10_000) % (10_000 - n_repeats))
    table = named(numbers if column == "id" else "n" + numbers.cast(str)).rename({"name": column})
    with pytest.warns(WealdWarning, match=f"'{column}'.*identifier"):
        forest = RandomForestRegressor(5, random_state=0).fit(table, "y")
    without = RandomForestRegressor(5, random_state=0).fit(table.drop(column), "y")
    assert_array_equal(forest.predict(table), without.predict(table))


@pytest.mark.parametrize(
    ("numbers", "declared"),
    [
        (np.arange(4000) // 2, None),
        (np.maximum(np.arange(4000), 100), None),
        (np.random.default_rng(0).zipf(1.1, 4000), None),
        (np.arange(4000) % 3999, ["name"]),
    ],
    ids=["pairs", "one frequent level", "long tail", "declared"],
)
def test_levels_that_recur_stay_a_feature(numbers, declared):
    table = named([f"n{number}" for number in numbers])
    forest = RandomForestRegressor(2, categorical_features=declared).fit(table, "y")
    assert forest.partial_dependence(table[:1], "name").height == len(set(numbers))


@pytest.mark.parametrize("n_rows", [400, 2100])
def test_the_map_of_training_rows_does_not_part_coin_flips(n_rows):
    X, y = coin_flips(n_rows, 30)
    forest = RandomForestClassifier(200, random_state=0).fit(X, y)

    def parted(points):
        return RandomForestClassifier(50, random_state=0).fit(points, y).oob_score_

    assert parted(forest.embed(X)) < 0.58
    assert parted(forest.embed(X, kind="all")) > 0.65


def test_neighbours_among_training_rows_do_not_share_coin_flips():
    X, y = coin_flips(400, 30)
    forest = RandomForestClassifier(200, random_state=0).fit(X, y)

    def agreement(*tables, **options):
        rows, others = forest.proximity(*tables, top_k=5, **options).nonzero()
        return (y[rows] == y[others])[rows != others].mean()

    assert agreement(X) == pytest.approx(0.5, abs=0.06)
    assert agreement(X[:200], X) < 0.56
    assert agreement(X, kind="all") > 0.85
    assert_array_equal(forest.outlier_scores(X, y), forest.outlier_scores(X, y, kind="oob"))


def test_all_trees_count_where_nothing_is_out_of_bag():
    X, y = coin_flips(100)
    forest = RandomForestRegressor(30, random_state=0)
    parts = [RandomForestRegressor(20).fit(X[at::2], y[at::2]) for at in (0, 1)]
    for model, rows in [
        (forest.fit(X, y), X[1:]),
        (RandomForestRegressor(30, bootstrap=False).fit(X, y), X),
        (weald.merge(parts), X),
    ]:
        assert_array_equal(model.proximity(rows), model.proximity(rows, kind="all"))
        assert_array_equal(model.embed(rows), model.embed(rows, kind="all"))


def test_the_map_of_many_rows_is_near_the_exact_one():
    X, _ = coin_flips(2100, 3)
    forest = RandomForestRegressor(200, max_depth=4, random_state=0).fit(X, X @ [3, 1, 0])
    near = forest.proximity(X)
    centred = near - near.mean(axis=0) - near.mean(axis=1, keepdims=True) + near.mean()
    points = forest.embed(X)
    # Coordinates are eigenvectors, whose squared lengths are their eigenvalues.
    assert_allclose(centred / 2 @ points / (points**2).sum(axis=0), points, atol=0.03)


@pytest.mark.parametrize("kind", [RandomForestClassifier, weald.DecisionTreeClassifier])
@pytest.mark.parametrize("n_rows", [150, 20_000])
def test_copied_rows_ask_for_groups(kind, n_rows):
    X, y = coin_flips(n_rows)
    rows = np.random.default_rng(1).permutation(3 * n_rows) // 3
    model = kind(max_depth=2)
    model = model.set_params(n_estimators=3) if kind is RandomForestClassifier else model
    with pytest.warns(WealdWarning, match="100% of the rows have a copy.*pass groups"):
        model.fit(X[rows], y[rows])
    model.fit(X[rows], y[rows], groups=rows)


def test_oversampled_and_remeasured_rows_ask_for_groups():
    X, y = coin_flips(600)
    oversampled = np.r_[:600, np.tile(np.arange(60), 8)]
    for rows, targets in [(X[oversampled], y[oversampled]), (X[np.arange(600) // 2], y)]:
        with pytest.warns(WealdWarning, match="pass groups"):
            RandomForestClassifier(2).fit(rows, targets)


def test_rows_that_are_alike_by_chance_or_seldom_bring_no_warning(real_table):
    rng, forest = np.random.default_rng(0), RandomForestRegressor(2)
    X, y = coin_flips(5000)
    forest.fit(rng.integers([80, 2, 5], size=(5000, 3)), y)
    forest.fit(X[np.arange(5000) % 4600], y)
    forest.fit(real_table("Ecdat/Computers"), "price")


@pytest.fixture(scope="module")
def hotels(real_table):
    table = real_table("modeldata/hotel_rates")
    table = table.select(
        "avg_price_per_room", "lead_time", "adults", date=pl.col("arrival_date").str.to_date()
    )
    is_past = pl.col("date") < dt.date(2017, 6, 1)
    return table.filter(is_past), table.filter(~is_past)


BEYOND = r"beyond the training range of column 'date' \(2016-07-02 to 2017-05-31\)"


@pytest.mark.parametrize("model", [RandomForestRegressor(30), weald.DecisionTreeRegressor()])
def test_dates_beyond_the_training_range_bring_a_warning(model, hotels, tmp_path):
    past, future = hotels
    model.fit(past, "avg_price_per_room").save(tmp_path / "file")
    for same in (model, weald.load(tmp_path / "file"), pickle.loads(pickle.dumps(model))):
        for rows in (future, future.to_pandas(), future[:5].to_dicts()):
            with pytest.warns(WealdWarning, match=BEYOND):
                same.predict(rows)
        for rows in (past, past[-5:], future[:1], past.clear(), pl.concat([past, future])):
            same.predict(rows)


def test_a_date_that_the_model_ignores_may_be_in_the_future(hotels):
    past, future = hotels
    forest = RandomForestRegressor(30, max_features=None, random_state=0)
    forest.fit(past.with_columns(y=pl.col("lead_time").sqrt()), "y").predict(future)


def test_a_merged_forest_has_the_range_of_all_its_parts(hotels):
    past, future = hotels
    parts = [RandomForestRegressor(10).fit(part, "avg_price_per_room") for part in hotels]
    merged = weald.merge(parts)
    merged.predict(past), merged.predict(future)
    with pytest.warns(WealdWarning, match="2016-07-02 to 2017-08-31"):
        merged.predict(past.with_columns(pl.col("date").dt.offset_by("-2y")))


@pytest.mark.parametrize("imputer", [weald.RoughImputer(), weald.ProximityImputer(2, 50, 0)])
def test_few_whole_numbers_are_filled_with_one_of_them(imputer, real_table, tmp_path):
    patients = real_table("survival/pbc").drop("id").to_pandas()
    imputer.fit(patients[:400]).save(tmp_path / "file")
    for same in (imputer, weald.load(tmp_path / "file")):
        filled = same.transform(patients)
        for name in ("ascites", "stage", "trt", "hepato"):
            assert set(filled[name]) == set(patients[name].dropna())
    even = np.array([[0.0], [0], [10], [10], [np.nan]])
    assert imputer.fit_transform(even)[-1, 0] in (0, 10)


def test_constrained_quantiles_say_that_they_need_not_be_monotone():
    X, y = coin_flips(100, 1)
    forest = weald.QuantileForestRegressor(20, monotonic_cst=[1]).fit(X, y)
    forest.predict(X)
    for predict in (forest.predict_quantiles, forest.predict_interval):
        with pytest.warns(WealdWarning, match="monotonic_cst constrains the mean but not"):
            predict(X, 0.5)
    forest.set_params(monotonic_cst=[0]).fit(X, y).predict_quantiles(X, 0.5)


@pytest.mark.parametrize("model", [RandomForestRegressor(10), weald.DecisionTreeRegressor()])
@pytest.mark.parametrize("first", [False, True])
def test_an_empty_column_does_not_change_the_model(model, first, real_table):
    seats, empty = real_table("ISLR/Carseats"), pl.lit(None, pl.String).alias("")
    expected = model.set_params(random_state=0).fit(seats, "Sales").predict(seats)
    model.fit(seats.select([empty, pl.all()] if first else [pl.all(), empty]), "Sales")
    assert_array_equal(model.predict(seats), expected)
    assert model.predict(seats[:1]) == pytest.approx(expected[0])


def test_a_row_of_totals_is_pointed_out(real_table):
    seats = real_table("ISLR/Carseats").select("Sales", "Price", "Age")
    with pytest.warns(WealdWarning, match="last row is the sum"):
        RandomForestRegressor(2).fit(pl.concat([seats, seats.sum()]), "Sales")
