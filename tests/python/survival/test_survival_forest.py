"""The survival forest on tables as users hold them, and with the tools around it."""

import pickle

import numpy as np
import polars as pl
import pytest
from exported import assert_agrees
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import cross_val_score

import weald
from weald import SurvivalForest

Y = ["days", "event"]
TIMES = [0.2, 1, 3]


def cohort(n_rows=400, seed=0, follow_up=3.0):
    """The hazard rises with `dose`, and is higher in two of the six clinics."""
    rng = np.random.default_rng(seed)
    dose, clinic = rng.normal(size=n_rows), rng.integers(6, size=n_rows)
    ends = rng.exponential(np.exp(-dose - 1.5 * (clinic % 3 == 0)))
    leaves = rng.uniform(0, follow_up, n_rows)
    columns = {
        "dose": np.where(rng.random(n_rows) < 0.1, np.nan, dose),
        "clinic": [f"clinic {at}" for at in clinic],
        "noise": rng.normal(size=n_rows),
        "days": np.minimum(ends, leaves),
        "event": (ends < leaves).astype(int),
    }
    return pl.DataFrame(columns)


def fit(table, y=Y, **arguments):
    return SurvivalForest(30, random_state=0).fit(table, y, **arguments)


@pytest.fixture(scope="module")
def table():
    return cohort().with_columns(start=pl.col("days") * (pl.int_range(pl.len()) % 3) / 4)


@pytest.fixture(scope="module")
def forest(table):
    return fit(table, entry="start")


def test_every_form_of_y_gives_the_same_forest():
    table = cohort(100)
    X, (days, event) = table.drop(Y), table[Y].to_numpy().T
    records = np.array(list(zip(event, days, strict=True)), dtype=[("e", bool), ("t", float)])
    expected = fit(table).predict_survival(X, TIMES)
    for y in table[Y], table[Y].to_pandas(), table[Y].to_numpy(), (days, event > 0), records:
        model = fit(X, y)
        assert_array_equal(model.predict_survival(X, TIMES), expected)
        assert model.evaluate(X, y).metrics == fit(table.lazy()).evaluate(table.lazy()).metrics


@pytest.mark.parametrize(
    ("time", "event", "entry", "message"),
    [
        ([0, 1, 1, 0], [30, 4.5, 7, 9], None, "swapped"),
        ([0, 1, 1, 0], [30, 4, 7, 9], None, "swapped"),
        ([3, -1, 4, 2], [0, 1, 1, 0], None, "the time is negative on 1 of 4 rows"),
        ([3, np.nan, 4, 2], [0, 1, 1, 0], None, "the time is missing"),
        ([3, 1, 4, 2], [0, 1, None, 0], None, "the event is missing"),
        ([3, 1, 4, 2], [0, 0, 0, 0], None, "no row of any weight has an event"),
        ([3, 1, 4, 2], [1, 2, 2, 1], None, "R's coding"),
        ([3, 1, 4, 2], ["a", "b", "a", "b"], None, "the event must be numbers"),
        ([3, 1, 4, 2], [0, 1, 1, 0], [0, 2, 0, 0], r"entry is at or after the time .*row 1"),
        ([3, 1, 4, 2], [0, 1, 1, 0], [0, 0], "4 times, but entry has 2"),
    ],
)
def test_bad_outcomes_are_refused_by_name(time, event, entry, message):
    with pytest.raises(ValueError, match=message):
        SurvivalForest(2).fit([[1], [2], [3], [4]], (time, event), entry=entry)


def test_what_it_cannot_do_is_refused_by_name(table, forest):
    for times in [-1], [np.nan], [], "soon":
        with pytest.raises(ValueError, match="times"):
            forest.predict_survival(table, times)
    with pytest.raises(ValueError, match="0 or 1 in training"):
        forest.score(table.with_columns(pl.col("event") + 1))
    with pytest.raises(ValueError, match="monotonic_cst"):
        SurvivalForest(2, monotonic_cst={"dose": 1}).fit(table, Y)
    with pytest.raises(TypeError, match="SurvivalForest"):
        weald.merge([forest, forest])
    with pytest.raises(ValueError, match="two columns"):
        fit(table, "days")


def test_an_entry_may_be_given_as_values_that_a_feature_has_too(table):
    forest = fit(table, entry=table["start"].to_numpy())
    assert "start" in forest.permutation_importance(table)["feature"]
    with pytest.raises(ValueError, match="entry='begin' is not a column"):
        fit(table, entry="begin")


def test_two_percent_of_events_still_split():
    train, test = (cohort(4000, seed, follow_up=0.011) for seed in (0, 1))
    assert 0.015 < train["event"].mean() < 0.025
    assert fit(train).score(test) > 0.7


def test_noise_scores_a_half_and_has_no_importance():
    table = cohort(1500)
    shuffled = table.with_columns(table[Y].sample(fraction=1, shuffle=True, seed=0))
    forest, informed = fit(shuffled), fit(table)
    assert forest.oob_score_ == pytest.approx(0.5, abs=0.04)
    largest = informed.importance()["importance"].max()
    assert forest.importance()["importance"].abs().max() < largest / 20


def test_competing_causes_are_told_apart_where_the_total_hazard_is_flat():
    rng = np.random.default_rng(0)
    X, time = rng.random((800, 5)), rng.exponential(size=800)
    cause = np.where(rng.random(800) < 0.2, 0, np.where(X[:, 0] < 0.5, 1, 2))
    forest = SurvivalForest(20, max_features=None, max_depth=1, random_state=0).fit(
        X, (time, cause)
    )
    incidence = forest.predict_incidence(X, TIMES)
    assert ((incidence[:, -1, 0] > incidence[:, -1, 1]) == (X[:, 0] < 0.5)).mean() > 0.98
    assert_allclose(incidence.sum(axis=2) + forest.predict_survival(X, TIMES), 1)


def test_start_stop_rows_give_a_feature_that_varies_in_time():
    # Treatment starts for those who live long enough, and triples the hazard from then on.
    rng = np.random.default_rng(0)
    start, ends = rng.uniform(0, 1, 3000), rng.exponential(size=3000)
    treated = np.flatnonzero(ends > start)
    later = start[treated] + rng.exponential(1 / 3, len(treated))
    rows = {
        "id": np.r_[np.arange(3000), treated],
        "treated": np.r_[np.zeros(3000), np.ones(len(treated))],
        "from": np.r_[np.zeros(3000), start[treated]],
        "days": np.r_[np.minimum(ends, start), later],
        "event": np.r_[ends <= start, np.ones(len(treated))],
    }
    forest = fit(pl.DataFrame(rows), groups="id", entry="from")
    hazards = forest.predict_cumulative_hazard(pl.DataFrame({"treated": [0, 1]}), [0.2, 0.7])
    assert_allclose(np.diff(hazards).ravel() / 0.5, [1, 3], rtol=0.15)
    assert_array_equal(forest.in_bag()[treated], forest.in_bag()[3000:])


def test_rows_of_weight_zero_take_no_part_and_the_unit_of_weight_does_not_matter():
    table, weight = cohort(), np.arange(400) % 3.0
    altered = table.with_columns(days=np.where(weight > 0, table["days"], 0.01))
    one, other = fit(table, sample_weight=weight), fit(altered, sample_weight=weight * 1024)
    assert_allclose(one.predict(table), other.predict(table))
    assert_allclose(one.predict_survival(table, TIMES), other.predict_survival(table, TIMES))


def test_threads_warm_starts_and_single_rows_give_the_same_bits(table, forest):
    grown = SurvivalForest(10, random_state=0, n_jobs=1, warm_start=True)
    grown.fit(table, Y, entry="start").set_params(n_estimators=30).fit(table, Y, entry="start")
    curves = forest.predict_survival(table, TIMES)
    assert_array_equal(grown.predict_survival(table, TIMES), curves)
    row = table.row(7, named=True)
    assert_array_equal(forest.predict_survival(row, TIMES), curves[7:8])
    assert forest.predict(row)[0] == forest.predict(table)[7]
    column = table.select(forest.as_expression("predict_survival", times=TIMES))
    assert_array_equal(column.to_series().to_numpy(), curves)


def test_files_and_pickles_keep_the_curves_and_the_names(table, forest, tmp_path):
    forest.save(tmp_path / "forest.weald")
    for copy in weald.load(tmp_path / "forest.weald"), pickle.loads(pickle.dumps(forest)):
        assert_array_equal(
            copy.predict_incidence(table, TIMES), forest.predict_incidence(table, TIMES)
        )
        assert (copy.score(table), copy.summary()) == (forest.score(table), forest.summary())
    assert forest.score(table) != forest.score(table, entry=np.zeros(400))


def test_importance_shap_and_partial_dependence_explain_the_risk_score(table, forest):
    rankings = [forest.importance(), forest.importance("impurity")]
    rankings += [forest.permutation_importance(table, scoring=own) for own in (None, "per_tree")]
    assert [ranking["feature"][-1] for ranking in rankings] == ["noise"] * 4
    parts = np.asarray(forest.shap_values(table))
    assert_allclose(parts.sum(axis=1) + forest.expected_value_, forest.predict(table), atol=1e-12)
    curve = forest.partial_dependence(table, "dose")["prediction"]
    assert curve[0] + 1 < curve[-1]
    assert_array_equal(forest.tree(3).predict(table), forest.predict_trees(table)[:, 3])


def test_tuning_ranks_by_concordance(table, forest):
    grid = {"min_samples_leaf": [10, 300], "max_depth": [1, None]}
    tuning = weald.tune(SurvivalForest(30, random_state=0), table, Y, grid, entry="start")
    assert tuning.best_params == {"min_samples_leaf": 10, "max_depth": None}
    assert tuning.table["error"].min() == pytest.approx(forest.oob_error_)
    assert_array_equal(
        tuning.best_estimator.predict_median_time(table), forest.predict_median_time(table)
    )
    for held_out in {"cv": 3}, {"validation": 0.3}, {"validation": table}:
        tuning = weald.tune(forest, table, Y, grid, entry="start", **held_out)
        assert tuning.best_params["min_samples_leaf"] == 10
    X, y = table.drop(*Y, "start"), table[Y].to_numpy()
    assert cross_val_score(SurvivalForest(30, random_state=0), X, y, cv=3).min() > 0.65


def test_the_report_gives_the_scores(table, forest):
    assert "Concordance" in weald.report(forest, table).html
    assert "Integrated Brier score" in weald.report(fit(cohort()), cohort(seed=1)).html


def test_onnx_exports_the_risk_score():
    assert_agrees(fit(cohort()), cohort().drop(Y), scale=1)


@pytest.mark.parametrize("seed", range(10))
def test_a_split_of_levels_is_the_best_of_all_subsets(seed):
    random = np.random.default_rng(seed)
    level = random.integers(6, size=300)
    time = np.ceil(random.exponential(5 * random.lognormal(size=6)[level]))
    event = random.random(300) < 0.7
    hazards = [(t, (event & (time == t)).sum() / (time >= t).sum()) for t in np.unique(time)]
    expected = sum(hazard * (time >= t) for t, hazard in hazards)

    def statistic(left):
        excess = event[left].sum() - expected[left].sum()
        return excess**2 * (1 / expected[left].sum() + 1 / expected[~left].sum())

    X = pl.DataFrame({"clinic": [f"clinic {at}" for at in level]})
    stump = SurvivalForest(1, max_depth=1, min_samples_leaf=1, bootstrap=False)
    risk = stump.fit(X, np.c_[time, event]).predict(X)
    best = max(statistic((subset >> level) % 2 == 1) for subset in range(1, 32))
    assert statistic(risk == risk[0]) == pytest.approx(best)
