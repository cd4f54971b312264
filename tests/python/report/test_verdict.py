"""The words with which a report opens stay true, for useless models and rare classes too."""

import re
from html import unescape

import numpy as np
import polars as pl
import pytest
from models import FULL
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import weald
from weald._base.text import figure
from weald._report import page
from weald._report.verdict import percentage

CLASSIFIER, REGRESSOR = weald.RandomForestClassifier, weald.RandomForestRegressor


@pytest.fixture(autouse=True)
def no_pictures(monkeypatch):
    monkeypatch.setattr(page, "_picture", lambda caption, *_: page.Picture(caption, ""))


def words(*arguments, **options):
    html = weald.report(*arguments, **options).html
    return " ".join(unescape(re.sub("<.*?>", " ", html[html.index("<header>") :])).split())


def table(n_rows, seed, effect=1.0, rare=0.08):
    x, z, noise = np.random.default_rng(seed).normal(size=(3, n_rows))
    y = effect * x + noise
    status = np.where(y > np.quantile(y, 1 - rare), "bad", "good")
    return pl.DataFrame({"x": x, "z": z, "y": y, "status": status})


def fitted(kind, rows, **settings):
    target = "status" if "Classifier" in kind.__name__ else "y"
    return kind(random_state=0, **settings).fit(rows.select("x", "z", target), target)


@pytest.mark.parametrize("kind", [CLASSIFIER, REGRESSOR])
@pytest.mark.parametrize("rare", [0.05, 0.5])
def test_noise_is_never_called_better(kind, rare):
    for seed in range(5):
        train, test = table(300, seed, 0, rare), table(200, seed + 9, 0, rare)
        forest = fitted(kind, train, n_estimators=30)
        for text in words(forest, train), words(forest, test):
            assert "The model is no better than a constant prediction" in text
            assert "may describe noise" in text
            assert "beyond sampling error" not in text


@pytest.mark.parametrize("kind", [weald.DecisionTreeRegressor, REGRESSOR])
def test_the_median_of_skewed_noise_is_no_gain(kind):
    train, test = (table(1001, seed, 0).with_columns(pl.col("y").exp() ** 2) for seed in (0, 1))
    model = fitted(kind, train, criterion="absolute_error", min_samples_leaf=100)
    expected = (test["y"] - train["y"].median()).abs().mean()
    assert model.evaluate(test).baseline["mae"] == pytest.approx(expected)
    assert "The model is no better than a constant prediction" in words(model, test)


def test_training_rows_are_not_taken_for_evidence():
    noise = table(300, 0, effect=0)
    text = words(fitted(weald.DecisionTreeRegressor, noise, cp=0), noise)
    assert "In cross-validation, the model's loss is no lower" in text
    assert "they flatter it" in text
    for model in (
        fitted(weald.DecisionTreeRegressor, noise, **FULL),
        fitted(REGRESSOR, noise, n_estimators=3, oob_score=False),
    ):
        assert "cannot show how good the model is" in words(model, noise)
    rows = table(300, 0)
    auto = fitted(weald.AutoForestRegressor, rows, effort="quick")
    gain = 1 - auto.oob_error_ / rows["y"].var(ddof=0)
    found = re.search(
        r"own validation, the model's squared error is (\d+)% lower", words(auto, rows)
    )
    assert int(found[1]) == pytest.approx(100 * gain, abs=1)


def test_a_rare_class_that_is_ranked_but_never_predicted():
    train, test = table(2000, 0, 0.6), table(1000, 1, 0.6)
    model = fitted(CLASSIFIER, train, n_estimators=50, min_samples_leaf=100)
    top = np.argsort(-model.predict_proba(test)[:, 0])[:100]
    n_found = (test["status"][top] == "bad").sum()
    text = words(model, test)
    assert (
        "likelier to be “bad”, but its decisions are no better than always choosing “good”" in text
    )
    assert "Of the 80 “bad” rows (8.0% of all), it catches none. It never predicts" in text
    assert f"{n_found}% are, against 8.0% of all rows. That tenth holds {n_found / 80:.0%}" in text
    assert all(caption in text for caption in ["ROC curve", "Calibration"])
    assert "Of the 920 “good” rows (92.0% of all), it catches 920" in words(
        model, test, label="good"
    )


def test_a_good_classifier_with_weights():
    train, test = table(600, 0, 4, 0.3), table(400, 1, 4, 0.3)
    model, weights = fitted(CLASSIFIER, train, n_estimators=30), np.arange(400) % 3
    is_bad, is_taken = (test["status"] == "bad").to_numpy(), model.predict(test) == "bad"
    gain = 1 - (weights @ (is_bad != is_taken)) / (weights @ is_bad)
    text = words(model, test, sample_weight=weights)
    assert f"makes {gain:.0%} fewer mistakes than a constant" in text
    assert f"catches {np.average(is_taken, weights=weights * is_bad):.0%} of them" in text


@pytest.mark.parametrize("kind", [weald.QuantileForestRegressor, weald.AutoForestRegressor])
def test_numbers_have_their_gain_and_the_coverage_of_their_intervals(kind):
    train, test = table(300, 0, 2), table(200, 1, 2)
    settings = {"effort": "quick"} if kind is weald.AutoForestRegressor else {"n_estimators": 30}
    model, y = fitted(kind, train, **settings), test["y"].to_numpy()
    gain = 1 - abs(y - model.predict(test)).mean() / abs(y - train["y"].mean()).mean()
    low, high = model.predict_interval(test).T
    text = words(model, test)
    assert f"average error is {gain:.0%} smaller" in text
    assert f"intervals hold {percentage(((low <= y) & (y <= high)).mean())} of the observed" in text
    assert "miss too often" not in text
    assert "miss too often" in words(model, test.with_columns(pl.col("y") * 3))


@pytest.mark.parametrize("kind", [CLASSIFIER, REGRESSOR])
def test_a_wide_gap_is_pointed_out(kind):
    train, test = table(1500, 0, 2, 0.4), table(500, 1, 2, 0.4)
    forest = fitted(kind, train, n_estimators=40)
    assert "beyond sampling error" not in words(forest, test)
    assert "much worse on these rows" in words(forest, test.with_columns(pl.col("x").reverse()))
    assert "much better on these rows" in words(forest, train[1:])


def test_costs_stand_beside_those_of_the_best_constant_decision():
    train, test = table(1500, 0, 1.5), table(800, 1, 1.5)
    model = fitted(
        CLASSIFIER, train, n_estimators=30, min_samples_leaf=20, costs={("bad", "good"): 20}
    )
    is_bad, is_refused = (test["status"] == "bad").to_numpy(), model.predict(test) == "bad"
    cost = np.mean(20 * (is_bad & ~is_refused) + (is_refused & ~is_bad))
    constant = 1 - is_bad.mean()  # At these costs, to refuse all is cheaper than to accept all.
    text = words(model, test)
    assert f"decisions cost {1 - cost / constant:.0%} less than the best constant decision" in text
    assert f"cost {cost:.4g} a row" in text
    assert "20 for predicting “good” where it is “bad”, and 1 for any other mistake" in text
    assert f"always “bad”, costs {constant:.4g}" in text


def test_a_model_of_an_array_takes_a_table_that_names_its_target():
    train, test = table(200, 0), table(100, 1).drop("status")
    model = weald.QuantileForestRegressor(9).fit(train.select("x", "z").to_numpy(), train["y"])
    assert words(model, test, "y") == words(model, test.drop("y").to_numpy(), test["y"].to_numpy())


def test_rows_without_the_class():
    train = table(300, 0, 3)
    text = words(fitted(CLASSIFIER, train, n_estimators=9), table(200, 1, 3).filter(status="good"))
    assert "None of these rows is “bad”" in text
    assert "ROC curve" not in text


def test_a_percentage_is_never_rounded_to_none_or_all():
    fractions = [0, 0.00002, 0.052, 0.5, 0.9996, 1]
    assert list(map(percentage, fractions)) == ["0%", "0.002%", "5.2%", "50%", "99.96%", "100%"]


def test_a_regressor_without_intervals_has_the_width_that_its_errors_need():
    X, y = np.random.default_rng(0).normal(size=(2, 300, 1))
    tree = weald.DecisionTreeRegressor().fit(X[:200], y[:200, 0])
    reach = np.sort(abs(tree.predict(X[200:]) - y[200:, 0]))[89]
    text = words(tree, X[200:], y[200:, 0])
    assert f"interval of {figure(reach)} on each side of the prediction holds 90% of" in text
    assert "interval of" not in words(tree, X[:200], y[:200, 0])


def test_a_model_inside_a_pipeline_or_a_search_is_pointed_to():
    X, y = [[0], [1]] * 10, [1, 2] * 10
    with pytest.raises(TypeError, match=r"pass pipeline\[-1\]"):
        weald.report(make_pipeline(REGRESSOR(3)).fit(X, y), X, y)
    with pytest.raises(TypeError, match="pass its best_estimator_"):
        weald.report(GridSearchCV(REGRESSOR(3), {}).fit(X, y), X, y)
