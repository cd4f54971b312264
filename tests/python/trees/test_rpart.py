"""Single trees against the figures of rpart 4.1.27, with row i in fold i mod 10."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import weald

CASES = json.loads(Path(__file__).with_name("rpart.json").read_text())
KINDS = {"class": weald.DecisionTreeClassifier, "exp": weald.SurvivalTree}


@pytest.fixture(scope="module")
def fit(real_table):
    def fit(name, **changes):
        case = CASES[name] | changes
        table, by_name = real_table(case["data"]), case.get("fit", {})
        if case["features"]:
            table = table.select(*case["features"], case["target"])
        if "exposure" in by_name:
            table = table.filter(pl.col(by_name["exposure"]) > 0)
        kind = KINDS.get(case["method"], weald.DecisionTreeRegressor)
        model = kind(cv=np.arange(table.height) % 10, **case["params"])
        return model.fit(table, case["target"], **by_name)

    return fit


@pytest.mark.parametrize("name", CASES)
def test_subtrees_nodes_and_importance_are_rparts(fit, name):
    case, tree = CASES[name], fit(name)
    assert tree.cp_table_["n_splits"].to_list() == case["n_splits"]
    assert_allclose(tree.cp_table_["rel_error"], case["rel_error"], rtol=0, atol=1e-8)

    def in_order(nodes):  # rpart may put the other child first.
        columns = zip(nodes["depth"], nodes["n"], nodes["deviance"], nodes["value"], strict=True)
        return sorted(columns, key=lambda node: (*node[:2], round(node[2], 4), node[3]))

    for ours, theirs in zip(in_order(tree.nodes()), in_order(case), strict=True):
        assert ours[:3] == pytest.approx(theirs[:3], abs=1e-8, rel=1e-8)
        assert ours[3] == pytest.approx(theirs[3])

    importance = tree.importance("surrogate").filter(pl.col("importance") > 0)
    assert dict(importance.select("feature", "importance").rows()) == pytest.approx(
        case["importance"]
    )


@pytest.mark.parametrize("name", sorted(CASES.keys() - {"mtcars"}))
def test_cross_validated_errors_are_near_rparts(fit, name):
    # Not equal: rpart sends a held-out value that lies on a threshold the other way, and only
    # approximates the weakest link.
    table = fit(name).cp_table_
    assert_allclose(table["cv_error"], CASES[name]["cv_error"], rtol=0.05)
    assert_allclose(table["cv_std"], CASES[name]["cv_std"], rtol=0.05)


def test_mtcars_differs_from_rpart_by_a_true_tie(fit, real_table):
    """Without fold 6, `disp` and `wt` divide the root alike, and rounding makes rpart take `wt`."""
    cars = real_table("datasets/mtcars").select("disp", "wt", "mpg").filter(np.arange(32) % 10 != 6)
    stump = weald.DecisionTreeRegressor(cv=0, max_depth=1, min_samples_leaf=1).fit(cars, "mpg")
    assert stump.nodes()["feature"][0] == "disp"
    assert stump.surrogates().select("feature", "agreement").rows() == [("wt", 1.0)]

    errors = fit("mtcars", features=["wt", "disp"]).cp_table_["cv_error"]
    # With `wt` first the errors are rpart's, until nodes of a few cars tie again.
    assert_allclose(errors[:4], CASES["mtcars"]["cv_error"][:4])
