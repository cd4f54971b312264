"""Predictions inside polars queries."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from models import KINDS, fit, new_rows, training_table
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError

import weald

PREDICTORS = [kind for kind, (model, _) in KINDS.items() if hasattr(model, "predict")]


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
@pytest.mark.parametrize("kind", PREDICTORS)
def test_each_row_gets_its_own_prediction(kind, engine):
    model, rows = fit(kind), new_rows().with_row_index("key")
    query = pl.concat([rows[:30].lazy(), rows[30:].lazy()]).group_by("key").agg(pl.all().first())
    query = query.with_columns(model.as_expression())
    result = query.collect(engine=engine).sort("key")
    assert result["prediction"].to_list() == model.predict(rows).tolist()
    assert query.filter(pl.col.key > 999).collect(engine=engine).schema == query.collect_schema()


def test_other_methods():
    rows, forest, quantiles = new_rows(), fit("forest_classifier"), fit("quantile_forest")
    table = forest.predict_table(rows)
    assert rows.select(forest.as_expression("predict_table")).unnest("prediction").equals(table)
    probabilities = rows.select(forest.as_expression("predict_proba")).unnest("probabilities")
    assert probabilities.equals(table.drop("prediction"))
    trees = rows.select(forest.as_expression("predict_trees")).to_series()
    assert_array_equal(trees.to_numpy(), forest.predict_trees(rows))
    levels = rows.select(quantiles.as_expression("predict_quantiles", q=[0.2, 0.7])).to_series()
    assert_array_equal(levels.to_numpy(), quantiles.predict_quantiles(rows, [0.2, 0.7]))


@pytest.mark.parametrize("kind", ["quantile_forest", "auto_regressor"])
@pytest.mark.parametrize("n_rows", [2, 70])
def test_an_interval_is_a_struct_of_its_ends(kind, n_rows):
    rows, model = new_rows()[:n_rows], fit(kind)
    ends = rows.select(model.as_expression("predict_interval", coverage=0.5)).unnest("interval")
    assert_array_equal(ends.select("lower", "upper"), model.predict_interval(rows, 0.5))


@pytest.mark.parametrize("method", ["predict", "score_samples", "decision_function"])
def test_an_isolation_forest_scores_a_query(method):
    rows, forest = training_table(), fit("isolation_forest")
    found = rows.lazy().select(forest.as_expression(method)).collect(engine="streaming")
    assert_array_equal(found.to_series(), getattr(forest, method)(rows))


@pytest.mark.parametrize("labels", [[True, False], [7, 3], [dt.date(2000, 1, n) for n in (1, 2)]])
def test_labels_keep_their_type(tree_classifier, labels):
    table = pl.DataFrame({"x": [1, 2], "y": labels})
    predicted = table.select(y=tree_classifier().fit(table, "y").as_expression())
    assert predicted.to_series().equals(table["y"], check_dtypes=True)


@pytest.mark.parametrize("name", ["*", "^a.*$", ""])
def test_a_name_is_no_pattern(tree_regressor, name):
    table = pl.DataFrame({name: [1, 2], "ab": [0, 0], "y": [5.0, 9.0]})
    model = tree_regressor().fit(table, "y")
    assert table.select(model.as_expression()).to_series().to_list() == [5, 9]


def test_a_model_of_an_array_takes_columns_in_order(tree_regressor):
    X = np.array([[1, 0], [2, 0]])
    query = pl.LazyFrame(X, ["b", "a"], orient="row")
    assert query.select(tree_regressor().fit(X, [5, 9]).as_expression()).collect().rows() == [
        (5,),
        (9,),
    ]


def test_a_later_fit_changes_no_expression(tree_regressor):
    table = pl.DataFrame({"x": [1, 2]})
    model = tree_regressor().fit(table, [5, 9])
    expression = model.as_expression()
    model.fit(table, [0, 0])
    assert table.select(expression).to_series().to_list() == [5, 9]


def test_mistakes_are_refused_before_any_query():
    with pytest.raises(ValueError, match="method='predict_proba'"):
        fit("forest_regressor").as_expression("predict_proba")
    with pytest.raises(ValueError, match="coverage=7"):
        fit("quantile_forest").as_expression("predict_interval", coverage=7)
    with pytest.raises(NotFittedError):
        weald.RandomForestRegressor().as_expression()
