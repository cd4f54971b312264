"""Forests that are grown in several fits: warm starts and merges."""

import pickle

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

import weald
from weald import RandomForestClassifier, RandomForestRegressor


@pytest.fixture(scope="module")
def seats(real_table):
    weights = np.random.default_rng(0).choice([0, 0.1, 0.7, 3], 400)
    return real_table("ISLR/Carseats").with_columns(w=weights, shop=np.arange(400) // 3)


def own_predictions(forest):
    classifies = hasattr(forest, "classes_")
    return forest.oob_decision_function_ if classifies else forest.oob_prediction_


def regressor(n_trees=10, seed=0, **settings):
    return RandomForestRegressor(n_trees, random_state=seed, **settings)


@pytest.mark.parametrize(
    ("kind", "y", "settings", "arguments"),
    [
        (RandomForestRegressor, "Sales", {}, {}),
        (RandomForestRegressor, "Sales", {}, {"sample_weight": "w", "groups": "shop"}),
        (RandomForestClassifier, "ShelveLoc", {"sampling": "balanced"}, {}),
        (RandomForestClassifier, "ShelveLoc", {"min_samples_leaf": 5}, {"sample_weight": "w"}),
    ],
)
def test_200_trees_grown_on_to_500_equal_500_grown_at_once(seats, kind, y, settings, arguments):
    at_once = kind(500, random_state=3, **settings).fit(seats, y, **arguments)
    in_steps = kind(200, random_state=3, warm_start=True, **settings).fit(seats, y, **arguments)
    in_steps = pickle.loads(pickle.dumps(in_steps))
    in_steps.set_params(n_estimators=500).fit(seats, y, **arguments)

    assert_array_equal(in_steps.predict_trees(seats), at_once.predict_trees(seats))
    assert_array_equal(in_steps.in_bag(), at_once.in_bag())
    assert_array_equal(own_predictions(in_steps), own_predictions(at_once))
    assert_array_equal(in_steps.oob_curve_, at_once.oob_curve_)
    assert_array_equal(in_steps.feature_importances_, at_once.feature_importances_)
    assert (in_steps.oob_error_, in_steps.oob_score_) == (at_once.oob_error_, at_once.oob_score_)


def test_one_tree_at_a_time_gives_the_same_curve_while_rows_are_still_unscored(seats):
    forest = regressor(warm_start=True)
    for n_trees in range(1, 9):
        forest.set_params(n_estimators=n_trees).fit(seats, "Sales", "w")
    assert_array_equal(forest.oob_curve_, regressor(8).fit(seats, "Sales", "w").oob_curve_)


def test_a_warm_start_keeps_the_seed_that_a_generator_gave(seats):
    forest = regressor(5, np.random.RandomState(1), warm_start=True).fit(seats, "Sales")
    forest.set_params(n_estimators=9).fit(seats, "Sales")
    at_once = regressor(9, np.random.RandomState(1)).fit(seats, "Sales")
    assert_array_equal(forest.predict(seats), at_once.predict(seats))


def test_oob_score_can_be_turned_on_and_off_between_fits(seats):
    forest = regressor(warm_start=True, oob_score=False).fit(seats, "Sales")
    forest.set_params(oob_score=True).fit(seats, "Sales")
    assert forest.oob_error_ == regressor().fit(seats, "Sales").oob_error_
    forest.set_params(oob_score=False, n_estimators=11).fit(seats, "Sales")
    assert not hasattr(forest, "oob_error_")


def test_a_warm_start_that_adds_nothing_warns(seats):
    forest = regressor(warm_start=True).fit(seats, "Sales")
    with pytest.warns(weald.WealdWarning, match="added no trees"):
        forest.fit(seats, "Sales")


@pytest.mark.parametrize(
    ("change", "settings", "arguments", "named"),
    [
        (pl.col.Price + 1, {}, {}, "differ in X"),
        (pl.all().reverse(), {}, {}, "differ in X"),
        (pl.col.Sales * 2, {}, {}, "differ in y"),
        (pl.all(), {}, {"sample_weight": np.arange(400)}, "sample_weight or groups"),
        (pl.all(), {}, {"groups": np.arange(400) // 2}, "sample_weight or groups"),
        (pl.all(), {"max_depth": 3}, {}, r"max_depth \(None against 3\)"),
        (pl.all(), {"max_samples": 0.5}, {}, r"max_samples \(1.0 against 0.5\)"),
        (pl.all(), {"n_estimators": 9}, {}, "n_estimators=9 .* already has 10"),
    ],
)
def test_a_warm_start_refuses_a_change_and_loses_nothing(seats, change, settings, arguments, named):
    forest = regressor(warm_start=True).fit(seats, "Sales")
    before = forest.predict_trees(seats)
    forest.set_params(**{"n_estimators": 20} | settings)
    with pytest.raises(ValueError, match=named):
        forest.fit(seats.with_columns(change), "Sales", **arguments)
    assert_array_equal(forest.predict_trees(seats), before)


@pytest.mark.parametrize(
    ("kind", "y"), [(RandomForestRegressor, "Sales"), (RandomForestClassifier, "ShelveLoc")]
)
def test_merged_out_of_bag_figures_equal_their_definition(seats, kind, y):
    parts = [kind(n_trees, random_state=n_trees).fit(seats, y, "w") for n_trees in (2, 9, 84)]
    merged = weald.merge(iter(parts))

    trees = np.concatenate([part.predict_trees(seats) for part in parts], axis=1)
    bags = np.concatenate([part.in_bag() for part in parts], axis=1)
    assert_array_equal(merged.predict_trees(seats), trees)
    assert_array_equal(merged.in_bag(), bags)
    assert (merged.n_estimators, parts[0].n_estimators) == (95, 2)

    expected = ((trees.T * (bags == 0).T).sum(axis=-2) / (bags == 0).sum(axis=1)).T
    assert_allclose(own_predictions(merged), expected)
    truth = seats[y].to_numpy()
    wrong = (
        (expected - truth) ** 2
        if expected.ndim == 1
        else merged.classes_[expected.argmax(1)] != truth
    )
    assert merged.oob_error_ == pytest.approx(np.average(wrong, weights=seats["w"]))
    assert not hasattr(merged, "oob_curve_")


def test_a_warm_start_restores_what_a_merge_could_not_combine(seats):
    parts = [regressor(seed=seed).fit(seats, "Sales") for seed in (1, 2)]
    merged = weald.merge(pickle.loads(pickle.dumps(parts)))
    assert_array_equal(merged.oob_prediction_, weald.merge(parts).oob_prediction_)
    assert not hasattr(merged, "oob_error_")  # A pickle holds no targets.

    merged.set_params(warm_start=True).fit(seats, "Sales")
    assert merged.oob_error_ == pytest.approx(weald.merge(parts).oob_error_)
    assert_array_equal(merged.oob_curve_[:10], parts[0].oob_curve_)


def test_quantiles_are_never_those_of_fewer_trees(seats):
    def fitted(n_trees, seed):
        return weald.QuantileForestRegressor(n_trees, random_state=seed).fit(seats, "Sales")

    grown = fitted(5, 1).set_params(warm_start=True, n_estimators=20).fit(seats, "Sales")
    assert_array_equal(grown.predict_interval(seats), fitted(20, 1).predict_interval(seats))
    with pytest.raises(ValueError, match="lacks the targets"):
        weald.merge([grown, fitted(5, 2)]).predict_interval(seats)


def test_a_merged_forest_grows_on_without_repeating_a_tree(seats):
    late = regressor(4, seed=1, warm_start=True).fit(seats, "Sales")
    late.set_params(n_estimators=8, random_state=2).fit(seats, "Sales")
    merged = weald.merge([regressor(1, seed=3).fit(seats, "Sales"), late])
    merged.set_params(warm_start=True, n_estimators=20, random_state=2).fit(seats, "Sales")
    assert np.unique(merged.in_bag(), axis=1).shape[1] == 20


def test_one_part_without_out_of_bag_results_leaves_the_merge_without(seats):
    parts = [regressor(seed=seed, oob_score=seed == 1).fit(seats, "Sales") for seed in (1, 2)]
    assert not hasattr(weald.merge(parts), "oob_prediction_")


@pytest.mark.parametrize("change", [pl.all().reverse(), pl.col.Sales + 1])
def test_forests_of_different_tables_merge_without_out_of_bag_figures(seats, change):
    parts = [regressor().fit(table, "Sales") for table in (seats, seats.with_columns(change))]
    merged = weald.merge(parts)
    assert_allclose(merged.predict(seats), np.mean([part.predict(seats) for part in parts], axis=0))
    assert not any(hasattr(merged, f"oob_{name}_") for name in ("error", "prediction", "curve"))
    assert "OOB" not in merged.summary()
    with pytest.raises(ValueError, match="2 different tables"):
        merged.in_bag()
    with pytest.raises(ValueError, match="several tables"):
        merged.set_params(warm_start=True, n_estimators=30).fit(seats, "Sales")


def test_merge_names_what_it_refuses(seats):
    first = regressor().fit(seats, "Sales")
    others = {
        "0 and 1 repeat the same trees.*random_state": regressor(3).fit(seats, "Sales"),
        r"min_samples_leaf \(1 against 4\)": regressor(min_samples_leaf=4).fit(seats, "Sales"),
        "'CompPrice' against 'Income'": regressor().fit(seats.drop("CompPrice"), "Sales"),
        "number of features": regressor().fit(seats.drop("shop"), "Sales"),
        "type of column 'Age'": regressor(categorical_features=["Age"]).fit(seats, "Sales"),
        "numbers against classes": RandomForestClassifier(2).fit(seats, "US"),
    }
    for named, other in others.items():
        with pytest.raises(ValueError, match=named):
            weald.merge([first, other])
    with pytest.raises(ValueError, match="no forests"):
        weald.merge([])
    with pytest.raises(NotFittedError):
        weald.merge([first, regressor()])
    with pytest.raises(TypeError, match="DecisionTreeRegressor"):
        weald.merge([first, weald.DecisionTreeRegressor()])
    with pytest.raises(TypeError, match="list of forests"):
        weald.merge(first)


@pytest.mark.parametrize("labels", [["1", "2"], np.array(["1", "3"])])
def test_merge_refuses_classes_of_another_type(labels):
    X = np.arange(20)[:, None]
    parts = [RandomForestClassifier(2).fit(X, np.tile(y, 10)) for y in ([1, 2], labels)]
    with pytest.raises(ValueError, match="their classes"):
        weald.merge(parts)


def month(seed, levels, classes):
    rng = np.random.default_rng(seed)
    level = rng.choice(levels, 600)
    table = {"town": [f"t{at}" for at in level], "depot": level % 7, "x": rng.random(600)}
    return pl.DataFrame(
        table | {"y": np.array(classes)[(level + (table["x"] > 0.8)) % len(classes)]}
    )


@pytest.mark.filterwarnings("ignore::weald.WealdWarning")
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"class_weight": {2: 0.5, 7: 1, 10: 1, 30: 0.8}},
        {"sampling": {2: 90, 7: 80, 10: 70, 30: 60}},
    ],
)
def test_forests_merge_on_the_union_of_their_levels_and_classes(settings, tmp_path):
    months = [
        month(0, range(40), [10, 30]),
        month(1, range(30, 120), [2, 10, 7]),
        month(2, [3, 200], [7, 30]).with_columns(x=pl.lit(None, pl.Float64)),
    ]
    rows = pl.concat([*months, month(3, range(300, 305), [2])])
    shared = {"categorical_features": ["depot"], "min_samples_leaf": 3, "random_state": 0}

    parts = [RandomForestClassifier(5, **shared, **settings).fit(one, "y") for one in months]
    weald.merge(parts).save(tmp_path / "merged.weald")
    expected = np.zeros((len(rows), 4))
    for part in parts:
        expected[:, np.searchsorted([2, 7, 10, 30], part.classes_)] += part.predict_proba(rows) / 3
    for merged in weald.merge(parts), weald.load(tmp_path / "merged.weald"):
        assert merged.classes_.tolist() == [2, 7, 10, 30]
        assert_allclose(merged.predict_proba(rows), expected, atol=1e-12)
        assert_array_equal(merged.apply(rows), np.hstack([part.apply(rows) for part in parts]))
        assert_allclose(
            merged.importance("impurity").sort("feature")[:, 1],
            np.mean([part.importance("impurity").sort("feature")[:, 1] for part in parts], axis=0),
        )

    parts = [RandomForestRegressor(5, **shared).fit(one, "y") for one in months]
    expected = np.mean([part.predict(rows) for part in parts], axis=0)
    assert_allclose(weald.merge(parts).predict(rows), expected)


def test_forests_whose_classes_only_share_their_codes_have_no_out_of_bag_figures():
    X = np.arange(20)[:, None]
    merged = weald.merge(RandomForestClassifier(9).fit(X, y * 10) for y in ([1, 2], [1, 3]))
    assert merged.classes_.tolist() == [1, 2, 3]
    assert not hasattr(merged, "oob_error_")


def test_merge_refuses_two_weights_for_one_class():
    X = np.arange(20)[:, None]
    first = RandomForestClassifier(2, class_weight={1: 0.5}).fit(X, [1, 2] * 10)
    second = RandomForestClassifier(2, class_weight={1: 0.7}).fit(X, [1, 3] * 10)
    with pytest.raises(ValueError, match="class_weight"):
        weald.merge([first, second])
