"""The survival plot shows the model's own curves, for rows, risk groups and causes."""

import numpy as np
import polars as pl
import pytest
from matplotlib import pyplot as plt

import weald
from weald import plot

TIMES = [0, 500, 1000, 2000, 4000]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def patients(real_table):
    """In `status`, 1 is a transplant and 2 is death."""
    return real_table("survival/pbc").select("age", "sex", "bili", "albumin", "time", "status")


def forest_of(table):
    return weald.SurvivalForest(20, random_state=0).fit(table, ["time", "status"])


@pytest.fixture(scope="module")
def forest(patients):
    return forest_of(patients.with_columns(pl.col.status == 2))


@pytest.fixture(scope="module")
def tree(patients):
    deaths = patients.with_columns(pl.col.status == 2)
    return weald.SurvivalTree(max_depth=1, cv=0).fit(deaths, ["time", "status"])


@pytest.fixture(scope="module")
def competing(patients):
    return forest_of(patients)


def curves(ax):
    return np.array([line.get_ydata() for line in ax.lines])


def key(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("kind", ["forest", "tree"])
def test_a_few_rows_get_a_curve_each_over_the_training_times(kind, patients, request):
    model = request.getfixturevalue(kind)
    ax = plot.survival(model, patients[:3])
    times = ax.lines[0].get_xdata()
    assert (times[0], times[-1]) == (0, model.unique_times_[-1])
    assert curves(ax) == pytest.approx(model.predict_survival(patients[:3], times))
    assert {line.get_drawstyle() for line in ax.lines} == {"steps-post"}
    assert key(ax) == ["Row 0", "Row 1", "Row 2"]


def test_many_rows_are_averaged_in_quartiles_of_risk(forest, patients):
    rows = patients[:40]
    by_risk = forest.predict_survival(rows, TIMES)[forest.predict(rows).argsort()]
    ax = plot.survival(forest, rows, TIMES)
    assert curves(ax) == pytest.approx(by_risk.reshape(4, 10, -1).mean(axis=1))
    assert key(ax) == ["Lowest risk (25%)", "Group 2 (25%)", "Group 3 (25%)", "Highest risk (25%)"]


def test_rows_of_equal_risk_stay_together(tree, patients):
    risk = tree.predict(patients)
    leaves = tree.predict_survival(patients, TIMES)[[risk.argmin(), risk.argmax()]]
    assert curves(plot.survival(tree, patients, TIMES, risk_groups=5)) == pytest.approx(leaves)


def test_weights_count_as_repeated_rows(forest, patients):
    counts = np.random.default_rng(0).integers(0, 4, patients.height)
    weighted = plot.survival(forest, patients, TIMES, sample_weight=counts)
    repeated = plot.survival(forest, patients[np.repeat(range(len(counts)), counts)], TIMES)
    assert curves(weighted) == pytest.approx(curves(repeated))
    assert key(weighted) == key(repeated)


def test_competing_risks_show_the_incidence_of_each_cause(competing, patients):
    incidence = competing.predict_incidence(patients[:2], TIMES)
    ax = plot.survival(competing, patients[:2], TIMES)
    assert curves(ax) == pytest.approx(np.vstack([incidence[0].T, incidence[1].T]))
    assert key(ax) == ["Row 0", "Row 1", "Cause 1", "Cause 2"]
    assert key(plot.survival(competing, patients[:1])) == ["Cause 1", "Cause 2"]

    ax = plot.survival(competing, patients[:2], TIMES, cause=2)
    assert curves(ax) == pytest.approx(incidence[:, :, 1])
    assert ax.get_ylabel() == "Cumulative incidence of cause 2"


def test_either_kind_can_be_chosen(competing, tree, patients):
    ax = plot.survival(competing, patients[:2], TIMES, kind="survival")
    assert curves(ax) == pytest.approx(competing.predict_survival(patients[:2], TIMES))
    ax = plot.survival(tree, patients[:2], TIMES, kind="incidence")
    assert curves(ax) == pytest.approx(1 - tree.predict_survival(patients[:2], TIMES))


@pytest.mark.parametrize(
    "form", [pl.DataFrame.to_pandas, pl.DataFrame.to_arrow, pl.DataFrame.to_dicts]
)
def test_every_form_of_table_gives_the_same_curves(form, forest, patients):
    for rows in (patients[:2], patients[:50]):
        expected = curves(plot.survival(forest, rows, TIMES))
        assert curves(plot.survival(forest, form(rows), TIMES)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"risk_groups": 0}, "risk_groups must be from 1 to 10"),
        ({"risk_groups": 2.5}, "risk_groups must be from 1 to 10"),
        ({"cause": 3}, r"use one of \[1, 2\]"),
        ({"cause": 1, "kind": "survival"}, "counts every cause"),
        ({"kind": "hazard"}, "kind must be"),
        ({"times": [5]}, "two or more"),
        ({"times": [0, np.inf]}, "finite"),
    ],
)
def test_bad_arguments_are_named(arguments, message, competing, patients):
    with pytest.raises(ValueError, match=message):
        plot.survival(competing, patients, **arguments)


def test_other_models_and_empty_tables_are_refused(forest, patients):
    with pytest.raises(TypeError, match="must be a SurvivalForest"):
        plot.survival(weald.DecisionTreeRegressor().fit(patients, "time"), patients)
    with pytest.raises(ValueError, match="no rows"):
        plot.survival(forest, patients[:0])
