"""What an AutoForest claims is true, on tables where the truth is known."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import make_friedman1
from sklearn.metrics import mean_squared_error

import weald
from weald import AutoForestClassifier, AutoForestRegressor


def noisy_table(n_rows, seed):
    """A slope and a step, with noise that is five times as large where the third column is high."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (n_rows, 6))
    noise = np.where(X[:, 2] > 0, 1.0, 0.2) * rng.normal(size=n_rows)
    return X, 2 * X[:, 0] + np.sign(X[:, 1]) + noise


@pytest.mark.parametrize("effort", ["standard", "quick"])
def test_it_beats_a_forest_on_a_smooth_target(effort):
    X, y = make_friedman1(3000, noise=1.0, random_state=0)
    auto = AutoForestRegressor(effort=effort, random_state=0).fit(X[:800], y[:800])
    forest = weald.RandomForestRegressor(random_state=0).fit(X[:800], y[:800])
    errors = [model.evaluate(X[800:], y[800:]).metrics["rmse"] for model in (auto, forest)]
    assert errors[0] < 0.8 * errors[1]


@pytest.mark.parametrize("n_rows", [100, 1000])
def test_on_noise_it_is_as_good_as_the_constant(n_rows):
    ratios = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(n_rows + 2000, 20)), rng.normal(size=n_rows + 2000)
        for kind, target in [(AutoForestRegressor, y), (AutoForestClassifier, (y > 1) * 1)]:
            model = kind(random_state=seed).fit(X[:n_rows], target[:n_rows])
            predicted = model.predict_table(X[n_rows:])[:, -1]
            constant = np.full(2000, target[:n_rows].mean())
            errors = [mean_squared_error(target[n_rows:], own) for own in (predicted, constant)]
            ratios.append(np.sqrt(errors[0] / errors[1]))
    assert np.mean(ratios) < 1.01


def test_the_reported_error_is_not_optimistic_on_a_hundred_rows():
    X_test, y_test = noisy_table(3000, 100)
    models = [AutoForestRegressor(random_state=at).fit(*noisy_table(100, at)) for at in range(30)]
    actual = [mean_squared_error(y_test, model.predict(X_test)) for model in models]
    assert 0.97 < np.mean([model.oob_error_ for model in models]) / np.mean(actual) < 1.25


def test_intervals_cover_what_they_should_and_are_wider_where_the_noise_is():
    model = AutoForestRegressor(random_state=0).fit(*noisy_table(2500, 0))
    X, y = noisy_table(10_000, 1)
    for coverage in (0.5, 0.9):
        low, high = model.predict_interval(X, coverage).T
        assert np.mean((low <= y) & (y <= high)) == pytest.approx(coverage, abs=0.03)
    assert (high - low)[X[:, 2] > 0].mean() > 2.5 * (high - low)[X[:, 2] < 0].mean()


@pytest.mark.parametrize("n_classes", [2, 4])
def test_probabilities_are_calibrated_with_a_rare_class(n_classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(23_000, 8))
    odds = np.exp(X[:, :n_classes] * X[:, [4]] + X[:, :n_classes] - 3 * (np.arange(n_classes) == 0))
    y = (rng.random((len(X), 1)) > (odds / odds.sum(1, keepdims=True)).cumsum(1)).sum(1)
    model = AutoForestClassifier(random_state=0).fit(X[:3000], y[:3000])
    rare, is_rare = model.predict_proba(X[3000:])[:, 0], y[3000:] == 0
    for rows in np.array_split(np.argsort(rare), 8):
        assert rare[rows].mean() == pytest.approx(is_rare[rows].mean(), abs=0.035)


def test_weights_reach_the_answer_and_their_unit_does_not():
    rng = np.random.default_rng(0)
    X, coins = rng.normal(size=(1000, 4)), rng.integers(2, size=1000)
    weights = np.where(coins, 1.0, 9.0)
    model = AutoForestClassifier(random_state=0).fit(X, coins, weights)
    assert model.predict_proba(rng.normal(size=(500, 4)))[:, 1].mean() == pytest.approx(
        0.1, abs=0.02
    )

    X, y = noisy_table(1000, 0)
    fits = [AutoForestRegressor(random_state=0).fit(X, y, weights * unit) for unit in (1, 2.0**-40)]
    assert np.array_equal(fits[0].predict(X), fits[1].predict(X))


def test_rows_of_no_weight_take_no_part():
    X, y = noisy_table(400, 0)
    weights = np.arange(400) % 4 > 0
    fits = [
        AutoForestRegressor(random_state=0).fit(X, own, weights) for own in (y, y + 1e9 * ~weights)
    ]
    assert np.array_equal(fits[0].predict(X), fits[1].predict(X))


def test_with_groups_nothing_is_learnt_from_a_rows_twins():
    rng = np.random.default_rng(0)
    groups = np.arange(150).repeat(5)
    X = rng.normal(size=(150, 10))[groups] + rng.normal(0, 0.01, (750, 10))
    y = rng.normal(size=150)[groups]
    assert AutoForestRegressor(random_state=0).fit(X, y).oob_score_ > 0.8
    assert AutoForestRegressor(random_state=0).fit(X, y, groups=groups).oob_score_ < 0.05


def test_a_season_is_not_taken_for_a_trend(real_table):
    rates = real_table("modeldata/hotel_rates").with_columns(pl.col("arrival_date").str.to_date())
    past, future = (
        rates.filter((pl.col("arrival_date") < date(2017, 6, 1)) == own) for own in (True, False)
    )
    model = AutoForestRegressor(effort="quick", random_state=0)
    model.fit(past, "avg_price_per_room", time="arrival_date")
    with pytest.warns(weald.WealdWarning, match="levels not seen"):
        assert model.score(future) > 0.7
    assert "arrival_date, arrival_date_num (they only track time)" in model.summary()


def test_a_lasting_trend_is_kept_and_the_latest_rows_are_learnt():
    rng = np.random.default_rng(0)
    day, x = rng.permutation(2000), rng.normal(size=2000)
    frame = pl.DataFrame({"day": day, "x": x, "y": day / 200 + x + rng.normal(0, 0.3, 2000)})
    model = AutoForestRegressor(random_state=0).fit(frame, "y", time="day")
    assert "the latest 500" in model.summary()
    assert model.predict({"day": 2010, "x": 0.0})[0] == pytest.approx(10, abs=1.5)


def test_importance_finds_the_causes_and_is_near_zero_for_noise_of_many_values():
    X, y = noisy_table(2000, 0)
    levels = np.random.default_rng(1).integers(600, size=2000).astype(str)
    frame = pl.DataFrame(X).with_columns(noise=np.char.add("level ", levels))
    model = AutoForestRegressor(random_state=0).fit(frame, y)
    for table in (model.importance(), model.permutation_importance(frame, y)):
        assert table["feature"][:2].to_list() == ["column_0", "column_1"]
    importance = model.importance()["importance"].to_numpy()
    assert importance[:2] == pytest.approx([4 / 3, 1], rel=0.1)
    assert np.abs(importance[2:]).max() < 0.02


def test_a_cause_that_works_against_a_correlated_one_is_still_important():
    rng = np.random.default_rng(0)
    size, other, noise = rng.normal(size=(3, 1500))
    colour = 0.8 * size + 0.6 * other
    y = 3 * size - colour + rng.normal(size=1500)
    model = AutoForestRegressor(random_state=0).fit(np.c_[size, colour, noise], y)
    assert model.importance()["importance"].to_list() == pytest.approx(
        [9, 1, 0], rel=0.25, abs=0.03
    )


def test_the_effects_of_thousands_of_levels_are_learnt():
    rng = np.random.default_rng(0)
    codes, effects = rng.integers(3000, size=24_000), rng.normal(size=3000)
    frame = pl.DataFrame({"shop": codes, "y": effects[codes] + rng.normal(size=24_000)})
    model = AutoForestRegressor(effort="quick", categorical_features=["shop"], random_state=0)
    known = frame[20_000:].filter(pl.col("shop").is_in(codes[:20_000]))
    # The noise leaves half to explain, and seven rows tell a level's effect to within an eighth.
    assert model.fit(frame[:20_000], "y").score(known) > 0.39


def test_many_classes_are_no_worse_than_in_a_forest():
    rng = np.random.default_rng(0)
    y = rng.integers(120, size=3000)
    X = rng.normal(size=(120, 5))[y] + rng.normal(0, 0.4, (3000, 5))
    kinds = AutoForestClassifier, weald.RandomForestClassifier
    models = [kind(random_state=0).fit(X[:2000], y[:2000]) for kind in kinds]
    scores = [model.evaluate(X[2000:], y[2000:]).metrics["brier"] for model in models]
    assert scores[0] < 1.01 * scores[1]
    assert models[0].shap_scale_ == "probability"
