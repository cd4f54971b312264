"""An AutoForest is one model to every tool, and refuses by name what it cannot do."""

import pickle

import numpy as np
import polars as pl
import pytest
from exported import assert_agrees
from scipy.special import expit, softmax

import weald
from weald import AutoForestClassifier, AutoForestRegressor


def homes(n_rows=500, seed=0):
    rng = np.random.default_rng(seed)
    area, age, town = rng.lognormal(size=n_rows), rng.random(n_rows), rng.integers(4, size=n_rows)
    price = np.log(area) + np.sin(5 * age) * (town > 1) + town / 2 + rng.normal(0, 0.3, n_rows)
    frame = pl.DataFrame(
        {
            "area": np.where(rng.random(n_rows) < 0.1, np.nan, area),
            "age": age,
            "town": [["Rye", "Hove", "Deal", None][at] for at in town],
            "garden": rng.random(n_rows) < 0.5,
        }
    )
    return frame, price


X, PRICE = homes()
TARGETS = {
    "number": PRICE * 1e4 + 1e6,
    "two classes": np.where(PRICE > 1, "dear", "cheap"),
    "three classes": np.digitize(PRICE, [0, 1.5]),
}


def unfitted(name, **parameters):
    kind = AutoForestRegressor if name == "number" else AutoForestClassifier
    return kind(**{"random_state": 0} | parameters)


def answers(model, rows):
    return model.predict_proba(rows) if hasattr(model, "classes_") else model.predict(rows)


@pytest.fixture(scope="module", params=TARGETS)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def model(name):
    model = unfitted(name, n_jobs=2).fit(X, TARGETS[name])
    assert {"linear", "splines"} & set(model.components_["part"])
    return model


def test_one_seed_gives_the_same_bits_on_any_number_of_threads(model, name):
    for n_jobs in (1, 3):
        again = unfitted(name, n_jobs=n_jobs).fit(X, TARGETS[name])
        assert np.array_equal(answers(again, X), answers(model, X))
        assert again.importance().equals(model.importance())


def test_files_and_pickles_hold_the_whole_model(model, tmp_path):
    model.save(tmp_path / "model.weald")
    for copy in (weald.load(tmp_path / "model.weald"), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(answers(copy, X), answers(model, X))
        assert np.array_equal(copy.shap_values(X[:9]), model.shap_values(X[:9]))
        assert (copy.summary(), copy.get_params()) == (model.summary(), model.get_params())
        if hasattr(model, "predict_interval"):
            assert np.array_equal(copy.predict_interval(X), model.predict_interval(X))


def test_one_row_gets_the_bits_that_it_gets_in_a_batch(model):
    whole = answers(model, X)
    for row in range(12):
        assert np.array_equal(answers(model, X[row]), whole[[row]])
        assert np.array_equal(answers(model, X.row(row, named=True)), whole[[row]])


def test_shap_values_add_up_on_the_stated_scale(model):
    total = model.shap_values(X).sum(axis=1) + model.expected_value_
    invert = {"log-odds": expit, "log-probability": lambda x: softmax(x, axis=1)}
    assert invert.get(model.shap_scale_, np.asarray)(total) == pytest.approx(answers(model, X))
    assert model.shap_scale_ in model.summary()
    spreads = model.shap_values(X).std(axis=0)
    assert spreads[3].max() < 0.2 * spreads[0].max()


def test_the_shap_plot_names_that_scale(model):
    name = {"prediction": "predicted y"}.get(model.shap_scale_, model.shap_scale_)
    assert f"ffect on {name}" in weald.plot.shap(model, X[:5]).get_xlabel()


def test_partial_dependence_is_the_mean_of_changed_rows(model):
    grid = {"area": [0.1, 2.0, None], "town": ["Rye", "Deal"]}
    curve = model.partial_dependence(X[:60], list(grid), custom_values=grid)
    for area, town, *means in curve.rows():
        changed = X[:60].with_columns(area=pl.lit(area, pl.Float64), town=pl.lit(town))
        assert means == pytest.approx(np.atleast_1d(answers(model, changed).mean(axis=0)))


def test_onnx_predicts_as_the_model_does(model):
    rows = pl.concat([X, X[:3].with_columns(area=pl.Series([np.inf, -1e300, 0.0]))])
    assert_agrees(model, rows)


def test_wild_values_give_tame_predictions():
    model = AutoForestRegressor(random_state=0).fit(X, PRICE)
    wild = X[:4].with_columns(area=pl.Series([np.inf, -np.inf, 1e308, -1e9]), age=1e12)
    assert PRICE.min() - 1 < model.predict(wild).min() < model.predict(wild).max() < PRICE.max() + 1


def test_the_gains_of_the_parts_add_up_to_the_fall_from_the_constant():
    model = AutoForestRegressor(random_state=0).fit(X, PRICE)
    parts = model.components_
    assert PRICE.var() - parts["gain"].sum() == pytest.approx(model.oob_error_, rel=0.05)
    assert parts["weight"].min() > 0
    assert all(part in model.summary() for part in parts["part"])


def test_the_report_shows_it(model, name):
    page = weald.report(model, X, TARGETS[name]).html
    assert type(model).__name__ in page
    assert "boosting" in page


@pytest.mark.parametrize("name", ["number", "two classes"])
def test_monotonic_constraints_hold(name):
    model = unfitted(name, monotonic_cst={"age": 1, "area": 1}).fit(X, TARGETS[name])
    for feature in ("age", "area"):
        curves = model.partial_dependence(X[:40], feature, individual=True)[:, -1].to_numpy()
        steps = np.diff(curves.reshape(40, -1))
        assert steps.min() >= -1e-9 * np.ptp(curves)
    assert steps.sum(axis=1).mean() > 0.3 * np.ptp(curves)


def test_out_of_time_it_gives_the_best_model_so_far():
    model = AutoForestRegressor(max_time=1e-9, random_state=0).fit(X, PRICE)
    assert "at max_time" in model.summary()
    assert model.score(*homes(seed=1)) > 0.4


def test_the_progress_bar_counts_trees(capsys):
    AutoForestRegressor(progress=True).fit(X, PRICE)
    assert "tree" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("parameters", "arguments", "message"),
    [
        ({"effort": "high"}, {}, "effort='high' is not valid"),
        ({"max_time": 0}, {}, "max_time=0 is not valid"),
        ({"monotonic_cst": {"town": 1}}, {}, "column 'town' has no order"),
        ({}, {"time": "town"}, "time holds text"),
        ({}, {"time": "area"}, "time is missing on"),
        ({}, {"time": np.zeros(500)}, "the same on every row"),
        ({}, {"time": [1, 2]}, "500 rows, but time has 2"),
        ({}, {"groups": np.zeros(500)}, "1 group"),
        ({}, {"sample_weight": -PRICE}, "sample_weight is negative"),
        ({}, {"y": np.c_[PRICE, PRICE]}, "AutoForestRegressor predicts one target"),
    ],
)
def test_bad_input_is_refused_with_its_cause(parameters, arguments, message):
    with pytest.raises(ValueError, match=message):
        AutoForestRegressor(**parameters).fit(X, **{"y": PRICE} | arguments)


def test_tools_for_random_forests_refuse_it_by_name():
    model = AutoForestRegressor(effort="quick").fit(X, PRICE)
    calls = [
        lambda: weald.tune(model, X, PRICE, {"effort": ["quick"]}),
        lambda: weald.merge([model, model]),
        lambda: model.importance("impurity"),
        lambda: weald.plot.error_curve(model),
    ]
    for call in calls:
        with pytest.raises((TypeError, ValueError), match="AutoForestRegressor"):
            call()


@pytest.mark.parametrize("n_rows", [2, 3, 7])
@pytest.mark.parametrize("name", TARGETS)
def test_tiny_tables_give_finite_answers(name, n_rows):
    model = unfitted(name).fit(X[:n_rows], TARGETS[name][:n_rows])
    assert np.isfinite(answers(model, X[:n_rows])).all()
