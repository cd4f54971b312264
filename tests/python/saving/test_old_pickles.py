"""What weald 0.1 pickled opens, and answers what it did, in every later release.

Nothing in the folder `pickles` is ever to be written again.
"""

import json
import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from keep_files import kept_rows
from models import answers, training_table
from sklearn.base import clone

import weald

FOLDER = Path(__file__).parent / "pickles"
EXPECTED = json.loads((FOLDER / "answers.json").read_text())
ESTIMATORS = [name for name, kept in EXPECTED.items() if "class" in kept]


def unpickled(name):
    return pickle.loads((FOLDER / f"{name}.pickle").read_bytes())


def as_json(value):
    return json.loads(json.dumps(value, default=str))


@pytest.fixture(scope="module")
def rows():
    return kept_rows()


@pytest.mark.parametrize("name", ESTIMATORS)
def test_an_estimator_keeps_its_parameters_and_answers(name, rows):
    kept, old = EXPECTED[name], unpickled(name)
    for model in old, pickle.loads(pickle.dumps(old)):
        assert type(model) is getattr(weald, kept["class"])
        parameters = {key: repr(value) for key, value in clone(model).get_params().items()}
        assert parameters.items() >= kept["parameters"].items()
        found = answers(model, rows)
        for attribute in kept["answers"].keys() & {"oob_prediction_", "oob_decision_function_"}:
            found[attribute] = np.nan_to_num(getattr(model, attribute), nan=-1).tolist()
        assert as_json(found) == kept["answers"]


@pytest.mark.parametrize("name", ["forest_regressor", "quantile_forest"])
def test_a_forest_keeps_its_weights(name):
    np.testing.assert_array_equal(unpickled(name)._state.weights, training_table()["weight"])
    assert unpickled("forest_lost_weights")._state.has_lost_weights


def test_a_weighted_forest_keeps_its_bags_and_gains_corrected_importance_from_a_warm_start():
    table, model = training_table(), unpickled("forest_regressor")
    y, bags, before = table[model._state.target_name], model.in_bag(), model.oob_prediction_
    trees = np.ma.masked_array(model.predict_trees(table), bags > 0)
    np.testing.assert_allclose(trees.mean(axis=1).filled(np.nan), before)
    known = ~np.isnan(before)
    np.testing.assert_allclose(
        (model.proximity(table, kind="gap") @ y.to_numpy())[known], before[known]
    )
    assert model.importance_kind_ == "impurity"

    model.set_params(warm_start=True).fit(table[list(model.feature_names_in_)], y, table["weight"])
    assert model.importance_kind_ == "corrected"
    np.testing.assert_array_equal(model.in_bag(), bags)
    np.testing.assert_array_equal(model.oob_prediction_, before)


def test_a_tree_keeps_the_name_of_its_exposure():
    table, model = training_table(), unpickled("tree_poisson")
    assert model.score(table) == model.score(table, exposure=table["days"])


def test_unfitted_estimators_can_be_fitted():
    models = unpickled("unfitted")
    # The classifier keeps the sampling that was the default when it was pickled.
    shown = [repr(model).replace(", sampling='uniform'", "") for model in models]
    assert (shown, models[0].sampling) == (EXPECTED["unfitted"], "uniform")
    X, y = np.arange(40.0).reshape(20, 2), np.arange(20) % 2
    for model in models:
        model.fit(X, (X[:, 1], y) if isinstance(model, weald.SurvivalTree) else y)
        assert model.n_features_in_ == 2


# scikit-learn warns of any Pipeline that another of its versions pickled.
@pytest.mark.filterwarnings("ignore:Trying to unpickle estimator Pipeline from version")
def test_a_pipeline_keeps_its_output_setting(rows):
    pipeline, X = unpickled("pipeline"), rows.select("area", "town")
    assert pipeline.predict(X).tolist() == EXPECTED["pipeline"]
    assert isinstance(pipeline[0].transform(X.to_pandas()), pl.DataFrame)


@pytest.mark.parametrize("name", ["tuning_forest", "tuning_tree"])
def test_a_search_keeps_its_results(name, rows):
    old = unpickled(name)
    for result in old, pickle.loads(pickle.dumps(old)):
        assert EXPECTED[name] == {
            "best_params": result.best_params,
            "error": result.table["error"].to_list(),
            "trials": result.trials["error"].to_list(),
            "answers": answers(result.best_estimator, rows),
        }
        assert result.metric in repr(result)


def test_an_evaluation_and_a_report_open():
    evaluation = unpickled("evaluation")
    found = {"n_rows": evaluation.n_rows, "metrics": evaluation.metrics}
    assert as_json(found | {"confusion": evaluation.confusion.rows()}) == EXPECTED["evaluation"]
    assert "brier" in repr(evaluation)
    assert unpickled("report") == weald.Report("<p>Zürich")
