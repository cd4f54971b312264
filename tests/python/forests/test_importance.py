"""Importance that is zero for noise, and that lasts as long as the forest."""

import pickle

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import mixed_table
from sklearn.feature_selection import RFE, SelectFromModel

import weald

X, Y = mixed_table(300)


def by_name(table, column="importance"):
    return table.sort("feature")[column].to_numpy()


def noise_table(rng, n_rows):
    """Numbers and categories of 2 to 500 values, and two columns that are nearly the same."""
    twin = rng.normal(size=n_rows)
    columns = {f"number {n}": rng.integers(n, size=n_rows) for n in (2, 10, 500)}
    columns |= {
        f"level {n}": np.char.mod("code %d", rng.integers(n, size=n_rows)) for n in (4, 50, 500)
    }
    return pl.DataFrame(columns | {"twin a": twin, "twin b": twin + rng.normal(size=n_rows) / 10})


def both_defaults(table, y, seed, n_trees=60):
    forest = weald.RandomForestClassifier(n_trees, random_state=seed).fit(table, y)
    return forest.importance(), forest.permutation_importance(table, y)


def test_no_noise_column_is_important_over_fifty_tables():
    rng, found = np.random.default_rng(0), []
    for seed in range(50):
        corrected, shuffled = both_defaults(noise_table(rng, 1000), rng.random(1000) < 0.05, seed)
        found.append([by_name(corrected), by_name(shuffled), by_name(shuffled, "std_error")])
    corrected, shuffled, std_error = np.moveaxis(found, 1, 0)
    for values in corrected, shuffled:
        assert (values.mean(axis=0) < 3 * values.std(axis=0, ddof=1) / np.sqrt(50)).all()
    # With few trees, the standard error is on the safe side.
    assert 0.5 < np.sqrt((shuffled**2).sum() / (std_error**2).sum()) < 1.2


def test_a_weak_binary_cause_leads_in_nearly_all_of_fifty_tables():
    rng, wins = np.random.default_rng(1), np.zeros(2)
    for seed in range(50):
        cause = rng.random(1000) < 0.5
        y = rng.random(1000) < np.where(cause, 0.09, 0.01)
        tables = both_defaults(noise_table(rng, 1000).with_columns(cause=cause), y, seed)
        wins += [table["feature"][0] == "cause" for table in tables]
    assert (wins >= 45).all(), wins


def test_a_boolean_cause_leads_and_uniform_noise_is_near_nothing():
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"noise": rng.random(1000), "cause": rng.random(1000) < 0.5})
    y = rng.random(1000) < np.where(table["cause"], 0.75, 0.25)
    forest = weald.RandomForestClassifier(100, random_state=0).fit(table, y)
    (first, cause, _), (_, noise, _) = forest.importance().rows()
    assert first == "cause"
    assert cause == pytest.approx(0.25**2, rel=0.3)
    assert abs(noise) < 0.2 * cause
    assert forest.importance("impurity")["feature"][0] == "noise"


def test_rate_and_grade_lead_on_loans_and_nothing_does_once_the_target_is_shuffled(real_table):
    loans = real_table("modeldata/lending_club")
    loans, y = loans.drop("Class"), loans["Class"]
    real, null = both_defaults(loans, y, 0, 200), both_defaults(loans, y.shuffle(0), 0, 200)
    for table, shuffled in zip(real, null, strict=True):
        assert set(table["feature"][:2]) == {"int_rate", "sub_grade"}
        assert shuffled["importance"][0] < 0.5 * table["importance"][1]
    assert (null[1]["importance"] < 3 * null[1]["std_error"]).all()


def test_importance_counts_rows_by_their_weight():
    # One feature matters to the heavy rows, and one as much to the light ones.
    rng = np.random.default_rng(0)
    table = rng.integers(2, size=(4000, 3))
    y, weights = np.where(table[:, 0], table[:, 1], table[:, 2]), np.where(table[:, 0], 4.0, 1.0)
    forest = weald.RandomForestRegressor(50, max_features=None, random_state=0)
    forest.fit(table, y, weights)
    assert_allclose(by_name(forest.permutation_importance(table, y))[1:], [0.2, 0.05], rtol=0.1)
    per_tree = forest.permutation_importance(table, y, scoring="per_tree")
    assert_allclose(by_name(per_tree)[1:], [0.4, 0.1], rtol=0.1)
    assert by_name(forest.importance()).sum() == pytest.approx(0.25, rel=0.05)


@pytest.mark.parametrize("y", [Y > 1, (Y * 8).round(), np.c_[Y > 1, Y > 2]])
def test_corrected_importance_is_the_same_however_the_forest_came_about(y, tmp_path):
    def forest(n_trees, seed=0, **settings):
        model = weald.RandomForestClassifier(n_trees, random_state=seed, **settings)
        return model.fit(X, y, 1.0 + np.arange(300) % 5)

    whole = forest(30, n_jobs=1)
    whole.save(tmp_path / "file")
    grown = forest(7, warm_start=True).set_params(n_estimators=30)
    same = [forest(30, n_jobs=5), weald.load(tmp_path / "file"), pickle.loads(pickle.dumps(whole))]
    for other in [*same, grown.fit(X, y, 1.0 + np.arange(300) % 5)]:
        assert other.importance("corrected").equals(whole.importance())

    merged = weald.merge([whole, forest(10, seed=1)])
    pooled = by_name(merged.importance("corrected"))
    merged.set_params(warm_start=True).fit(X, y, 1.0 + np.arange(300) % 5)
    assert_allclose(pooled, by_name(merged.importance()))


def test_forests_of_different_tables_pool_their_corrected_importance():
    parts = [weald.RandomForestRegressor(40).fit(*mixed_table(400, seed)) for seed in (1, 2)]
    each = [by_name(part.importance()) for part in parts]
    pooled = by_name(weald.merge(parts).importance("corrected"))
    assert_allclose(pooled, np.mean(each, axis=0), atol=0.01)


@pytest.mark.parametrize("settings", [{"bootstrap": False}, {"oob_score": False}])
def test_without_out_of_bag_results_importance_is_impurity_and_says_so(settings):
    forest = weald.RandomForestRegressor(5, **settings).fit(X, Y)
    assert forest.importance_kind_ == "impurity"
    assert forest.importance().equals(forest.importance("impurity"))
    assert "impurity, not corrected" in forest.summary()
    with pytest.raises(ValueError, match="no corrected importance"):
        forest.importance("corrected")


def test_selectors_do_not_take_a_negative_importance_for_a_large_one():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(200, 12))
    y = table[:, 0] + rng.normal(size=200)
    forest = weald.RandomForestRegressor(50, random_state=0).fit(table, y)
    negative = [int(name[1:]) for name in forest.importance().filter(pl.col.importance < 0)[:, 0]]
    assert negative
    assert_array_equal(forest.feature_importances_[negative], 0)
    assert forest.feature_importances_.sum() == pytest.approx(1)
    for selector in SelectFromModel(forest, threshold=1e-9), RFE(forest, step=3):
        assert selector.fit(table, y).get_support()[0]
    assert not SelectFromModel(forest, threshold=1e-9).fit(table, y).get_support()[negative].any()
