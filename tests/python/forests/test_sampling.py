"""Samples drawn by class and by group."""

import pickle

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import weald
from weald import RandomForestClassifier, RandomForestRegressor

Y = np.random.default_rng(0).permutation(np.repeat(["a", "b", "c"], [150, 40, 10]))
X = np.random.default_rng(1).normal(size=(200, 2))


def classifier(n_trees=40, **settings):
    return RandomForestClassifier(n_trees, random_state=0, **settings)


def draws_by_class(forest):
    return np.array([forest.in_bag()[label == Y].sum(axis=0) for label in "abc"]).T


@pytest.mark.parametrize(
    ("settings", "draws"),
    [
        ({"sampling": "stratified"}, [150, 40, 10]),
        ({"sampling": "stratified", "max_samples": 0.5, "bootstrap": False}, [75, 20, 5]),
        ({"sampling": "stratified", "max_samples": 33}, [25, 6, 2]),
        ({"sampling": "stratified", "max_samples": 4}, [3, 1, 1]),
        ({"sampling": "balanced"}, [10, 10, 10]),
        ({"sampling": "balanced", "max_samples": 0.6, "bootstrap": False}, [6, 6, 6]),
        ({"sampling": "balanced", "max_samples": 45}, [15, 15, 15]),
        ({"sampling": {"c": 7, "a": 300, "b": 0, "other": 5}}, [300, 0, 7]),
    ],
)
def test_every_tree_draws_each_class_as_often_as_asked(settings, draws):
    forest = classifier(**settings).fit(X, Y)
    assert_array_equal(np.unique(draws_by_class(forest), axis=0), [draws])
    assert forest.bootstrap or forest.in_bag().max() == 1


@pytest.mark.parametrize("bootstrap", [True, False])
def test_rows_of_one_class_are_equally_likely(bootstrap):
    sampling = {"a": 30, "b": 20, "c": 5}
    forest = classifier(2000, sampling=sampling, bootstrap=bootstrap, max_depth=1).fit(X, Y)
    assert_allclose(forest.in_bag().mean(axis=1), np.where(Y == "a", 0.2, 0.5), atol=0.06)


def test_rows_of_no_weight_count_towards_no_class():
    weights = np.where(Y == "c", 0, np.arange(200) % 2)
    forest = classifier(sampling="balanced").fit(X, Y, weights)
    smallest = weights[Y == "b"].sum()
    assert_array_equal(np.unique(draws_by_class(forest), axis=0), [[smallest, smallest, 0]])
    assert not forest.in_bag()[weights == 0].any()


def test_balanced_sampling_triples_the_recall_of_caravan_buyers(real_table):
    def recall(sampling):
        forest = classifier(200, sampling=sampling).fit(real_table("ISLR/Caravan"), "Purchase")
        return 1 - forest.oob_confusion_.filter(observed="Yes")["class_error"].item()

    assert recall("balanced") >= 3 * recall("uniform") > 0


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize(
    "settings",
    [
        {"sampling": "stratified"},
        {"sampling": "balanced"},
        {"sampling": "balanced", "bootstrap": False, "max_samples": 0.632},
        {"sampling": {0: 200, 1: 200}},
        {"class_weight": {0: 1, 1: 2}},
    ],
)
def test_out_of_bag_accuracy_on_coin_flips_is_a_half(settings, grouped):
    random = np.random.default_rng(2)
    units = np.arange(1000).repeat(3 if grouped else 1)
    noise = random.integers(500, size=1000)[units]
    table = pl.DataFrame({"x": units, "noise": [f"n{level}" for level in noise]})
    y = random.integers(2, size=1000)[units]
    forest = classifier(60, **settings).fit(table, y, groups=units if grouped else None)
    assert forest.oob_score_ == pytest.approx(0.5, abs=0.08)


def test_a_class_that_is_never_out_of_bag_is_warned_of():
    with pytest.warns(weald.WealdWarning, match="all of class 'c'"):
        classifier(sampling="balanced", bootstrap=False).fit(X, Y)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"sampling": "even"}, "sampling='even'"),
        ({"sampling": {"a": 5, "b": 5}}, "no count for class 'c'"),
        ({"sampling": {"a": 5, "b": 0.5, "c": 5}}, "gives 'b' 0.5 draws"),
        ({"sampling": dict.fromkeys("abc", 0)}, "sampling=.*draw from 1"),
        ({"sampling": dict.fromkeys("abc", 2**30)}, "sampling=.*draw from 1"),
        ({"sampling": dict.fromkeys("abc", 11), "bootstrap": False}, "class 'c', only 10 rows"),
        ({"sampling": dict.fromkeys("abc", 5), "max_samples": 9}, "max_samples=9"),
        ({"sampling": "stratified", "max_samples": 1e300}, "max_samples="),
        ({"sampling": "balanced", "class_weight": "balanced"}, "only one of the two"),
    ],
)
def test_bad_sampling_is_named(settings, named):
    with pytest.raises(ValueError, match=named):
        classifier(**settings).fit(X, Y)


def test_balanced_class_weights_even_out_the_classes_total_sample_weight():
    weights = np.where(Y == "c", 2.0, np.arange(200) % 2)
    forest = classifier(1000, class_weight="balanced", max_depth=1).fit(X, Y, weights)
    drawn = forest.in_bag().mean(axis=1)
    least = min(weights[label == Y].sum() for label in "abc") / weights[weights > 0].mean()
    assert_allclose([drawn[label == Y].sum() for label in "abc"], least, rtol=0.05)


def test_a_class_with_no_sample_weight_does_not_thin_the_others():
    forest = classifier(class_weight={"c": 1e9}).fit(X, Y, Y != "c")
    assert_array_equal(forest.in_bag().sum(axis=0), 190)
    with pytest.raises(ValueError, match="class_weight"):
        classifier(class_weight={"a": 0, "b": 0}).fit(X, Y, Y != "c")


@pytest.mark.parametrize("light", [0, 1e-300])
def test_thinning_that_would_empty_every_sample_leaves_one_heavy_row(light):
    y = np.arange(100_000) == 77
    forest = classifier(class_weight={False: light, True: 1}, max_samples=1, oob_score=False)
    forest.fit(np.arange(100_000)[:, None], y)
    assert (forest.in_bag() == y[:, None]).all()


@pytest.mark.parametrize(
    ("settings", "n_drawn"), [({}, 30), ({"bootstrap": False, "max_samples": 0.5}, 15)]
)
def test_groups_are_drawn_whole(settings, n_drawn):
    groups = np.random.default_rng(3).integers(30, size=200)
    bags = classifier(**settings).fit(X, Y, groups=groups).in_bag()
    by_group = bags[np.unique(groups, return_index=True)[1]]
    assert_array_equal(bags, by_group[groups])
    assert_array_equal(by_group.sum(axis=0), n_drawn)


def test_groups_mean_the_same_in_any_type_or_by_name():
    numbers = np.arange(200) % 17
    table = pl.DataFrame(X)
    expected = classifier().fit(table, Y, groups=numbers)
    by_name = classifier().fit(table.with_columns(g=(-numbers).astype(str)), Y, groups="g")
    assert_array_equal(by_name.oob_decision_function_, expected.oob_decision_function_)
    assert by_name.n_features_in_ == 2


def test_a_row_that_was_thinned_from_a_drawn_group_is_not_out_of_bag():
    groups, weights = np.arange(200) // 5, np.arange(200) % 5
    forest = classifier(class_weight="balanced").fit(X, Y, weights, groups)
    assert not forest.in_bag()[weights == 0].any()
    out = (forest.in_bag().reshape(40, 5, -1).sum(axis=1) == 0)[groups]
    expected = (forest.predict_trees(X) * out[:, :, None]).sum(axis=1) / out.sum(axis=1)[:, None]
    assert_allclose(forest.oob_decision_function_, expected)


def test_sampling_by_class_counts_groups_and_needs_each_to_have_one_class():
    pairs = np.argsort(np.argsort(Y, kind="stable")) // 2
    forest = classifier(sampling={"a": 4, "b": 3, "c": 2}).fit(X, Y, groups=pairs)
    assert_array_equal(np.unique(draws_by_class(forest), axis=0), [[8, 6, 4]])
    with pytest.raises(ValueError, match=r"differ in class.*class_weight='balanced'"):
        classifier(sampling="balanced").fit(X, Y, groups=np.arange(200) // 2)


@pytest.mark.parametrize(
    ("groups", "named"),
    [
        ([1, 2], "X has 200 rows, but groups has 2"),
        ([None] + ["g"] * 199, "groups is missing .* 1 of 200"),
        ("shop", "groups='shop' names a column"),
    ],
)
def test_bad_groups_are_named(groups, named):
    with pytest.raises(ValueError, match=named):
        classifier().fit(X, Y, groups=groups)


def test_one_group_is_never_out_of_bag():
    assert not hasattr(classifier().fit(X, Y, groups=np.zeros(200)), "oob_error_")


def test_grouped_out_of_bag_error_is_near_the_error_on_new_groups():
    random = np.random.default_rng(4)

    def near_duplicates(n_groups):
        centres, groups = random.normal(size=(n_groups, 4)), np.arange(n_groups).repeat(5)
        y = centres[:, 0] + random.normal(size=n_groups)
        return centres[groups] + random.normal(0, 0.01, (len(groups), 4)), y[groups], groups

    (X, y, groups), (X_new, y_new, _) = near_duplicates(1000), near_duplicates(2000)
    forest = RandomForestRegressor(100, random_state=0).fit(X, y, groups=groups)
    on_new_groups = np.mean((forest.predict(X_new) - y_new) ** 2)
    assert forest.oob_error_ == pytest.approx(on_new_groups, rel=0.1)
    assert forest.fit(X, y).oob_error_ < on_new_groups / 3


def test_a_stratified_forest_keeps_one_bit_for_each_row():
    y = np.arange(80_000) % 2

    def size(sampling):
        forest = classifier(1, sampling=sampling, oob_score=False).fit(y[:, None], y)
        return len(pickle.dumps(forest))

    assert size("uniform") < 2_000
    assert size("stratified") < 2_000 + 80_000 / 8
