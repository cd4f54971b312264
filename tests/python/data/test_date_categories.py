"""Dates that are held as categories, as pandas and Arrow allow."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.figure import Figure

import weald

DAYS = [dt.datetime(2024, 1, day) for day in (1, 2, 3)]


def frame(cells):
    return pl.DataFrame({"x": cells})


def days_as_categories(cells):
    pandas = pd.DataFrame({"x": pd.Categorical(pd.to_datetime(cells))})
    return [pandas, pa.table(pandas)]


def test_dates_that_are_categories_stay_dates(tmp_path):
    for X in days_as_categories(DAYS * 20):
        weald.DecisionTreeRegressor().fit(X, [0, 9, 0] * 20).save(tmp_path / "tree")
        tree = weald.load(tmp_path / "tree")
        assert "x = 2024-01-02 00:00:00 UTC" in tree.rules()["rule"].to_list()
        assert tree.partial_dependence(X, "x").rows() == list(zip(DAYS, [0, 9, 0], strict=True))
        assert tree.predict(frame([day.date() for day in DAYS])).tolist() == [0, 9, 0]
        with pytest.warns(weald.WealdWarning, match="has '2025-05-06 00:00:00 UTC'"):
            tree.predict(frame([dt.date(2025, 5, 6)]))
        imputer = weald.RoughImputer().fit(X)
        assert imputer.transform(frame([DAYS[1], None]))["x"].to_list() == [DAYS[1], DAYS[0]]
    for X in days_as_categories([*DAYS, DAYS[2], None]):
        assert np.asarray(weald.RoughImputer().fit_transform(X)["x"])[-1] == np.datetime64(DAYS[2])


def test_a_category_does_not_hide_a_change_between_dates_and_numbers(tree_regressor):
    numbers, y = frame([1, 2, 3]), [0, 9, 0]
    for dates in days_as_categories(DAYS):
        with pytest.raises(ValueError, match="held dates in training but holds numbers"):
            tree_regressor().fit(dates, y).predict(numbers)
        with pytest.raises(ValueError, match="held numbers in training but holds dates"):
            tree_regressor().fit(numbers, y).predict(dates)


def test_a_plot_names_the_dates():
    X, _ = days_as_categories(DAYS * 20)
    tree = weald.DecisionTreeRegressor().fit(X, [0, 9, 0] * 20)
    ax = weald.plot.partial_dependence(tree, X, "x", ax=Figure().subplots())
    by_prediction = ["2024-01-02", "2024-01-01", "2024-01-03"]
    assert [label.get_text() for label in ax.get_yticklabels()] == by_prediction


def test_a_partition_of_dates_is_that_of_the_same_levels_as_text():
    def regions(X):
        y = [0, 9, 4] * 20
        tree = weald.DecisionTreeRegressor().fit(X, y)
        ax = weald.plot.partition(tree, X, y, features=["x", "other"], ax=Figure().subplots())
        return sorted((text.get_text(), text.get_position()) for text in ax.texts)

    other = [0.0, 1.0] * 30
    dates, _ = days_as_categories(DAYS * 20)
    expected = regions(pd.DataFrame({"x": ["a", "b", "c"] * 20, "other": other}))
    assert len(expected) == 3
    assert regions(dates.assign(other=other)) == expected
