"""Curves and scores, beside those of survfit, scikit-survival and plain definitions."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import weald
from weald._weald import Metrics, Target

REFERENCES = json.loads(Path(__file__).with_name("references.json").read_text("utf-8"))


def kaplan_meier(time, event, weight, at, entry=-1):
    steps = np.unique(time[(event > 0) & (weight > 0) & (time <= at)])
    died = [weight[(time == t) & (event > 0)].sum() for t in steps]
    at_risk = [weight[(entry < t) & (t <= time)].sum() for t in steps]
    return np.prod(1 - np.divide(died, at_risk))


def sample(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3))
    time = np.ceil(rng.exponential(10 * np.exp(-X[:, 0])))
    return X, time, (rng.random(n_rows) < 0.7).astype(int), np.floor(time * rng.random(n_rows))


@pytest.mark.parametrize("name", REFERENCES["curves"])
def test_one_leaf_gives_the_curves_of_survfit(name):
    case = REFERENCES["curves"][name]
    X, y, times = np.zeros((len(case["time"]), 1)), (case["time"], case["event"]), case["times"]
    forest = weald.SurvivalForest(3, bootstrap=False).fit(X, y, case["weight"], entry=case["entry"])
    # The weights within leaves are rounded to 24 bits.
    close = {"rtol": 1e-6 if case["weight"] else 0, "atol": 1e-11}
    assert_allclose(forest.predict_survival(X[:1], times)[0], case["survival"], **close)
    hazard = forest.predict_cumulative_hazard(X[:1], times)[0]
    assert_allclose(hazard, case["cumulative_hazard"], **close)
    incidence = case.get("incidence") or 1 - np.array(case["survival"])[:, None]
    assert_allclose(forest.predict_incidence(X[:1], times)[0], incidence, **close)
    assert forest.predict_median_time(X[:1])[0] == (case["median"] or np.inf)


@pytest.mark.parametrize("name", REFERENCES["scores"])
def test_scores_equal_those_of_scikit_survival(name):
    case = REFERENCES["scores"][name]
    test, train = (
        Target.survival(*np.array([case[f"{part}time"], case[f"{part}event"]], dtype=float))
        for part in ("", "train_")
    )
    found = Metrics.of(np.array(case["risk"], dtype=float)[:, None], test).score
    assert found == pytest.approx(case["concordance"], abs=1e-11)
    survival, times = np.array(case["survival"]), case["times"]
    for source, censoring in ("test", test), ("train", train):
        expected = case[f"censoring_from_{source}"]
        found = test.integrated_brier(survival, times, censoring, 1)
        assert found == pytest.approx(expected["integrated_brier"], abs=1e-11)
        each = [
            test.integrated_brier(survival[:, [i]], [t], censoring, 1) for i, t in enumerate(times)
        ]
        assert_allclose(each, expected["brier"], atol=1e-11)


@pytest.mark.parametrize("n_rows", [150, 3000], ids=["many neighbours", "few neighbours"])
def test_curves_weigh_the_training_rows_that_share_leaves(n_rows):
    X, time, event, entry = sample(n_rows)
    forest = weald.SurvivalForest(5, random_state=0).fit(X, (time, event), entry=entry)
    leaves, draws, times = forest.apply(X), forest.in_bag(), [9, 0, 2.5, 4, 1e9]
    found = forest.predict_survival(X[:8], times)
    for row in range(8):
        shared = draws * (leaves == leaves[row])
        weight = (shared / shared.sum(axis=0)).sum(axis=1)
        expected = [kaplan_meier(time, event, weight, at, entry) for at in times]
        assert_allclose(found[row], expected, atol=1e-12)


def test_a_risk_score_is_the_log_of_observed_over_expected_events():
    X, time, event, entry = sample(120)
    forest = weald.SurvivalForest(4, random_state=0).fit(X, (time, event), entry=entry)
    at_risk = (entry[:, None] < time) & (time <= time[:, None])
    expected = at_risk @ (event / at_risk.sum(axis=0))
    shared = forest.in_bag() * (forest.apply(X) == forest.apply(X[:1]))
    by_tree = np.log((event @ shared + 1) / (expected @ shared + 1))
    assert forest.predict(X[:1])[0] == pytest.approx(by_tree.mean())
    mean = expected * np.exp(forest.predict(X))
    deviance = 2 * (mean - event - event * np.log(mean, where=event > 0, out=0 * mean))
    # The training table has the entries of the fit, without being given them again.
    assert forest.error_curve(X, (time, event))[-1] == pytest.approx(deviance.mean())


def test_out_of_bag_concordance_counts_weighted_pairs_that_were_both_at_risk():
    X, time, event, entry = sample(200)
    weight = np.random.default_rng(1).integers(4, size=200).astype(float)
    forest = weald.SurvivalForest(4, random_state=0).fit(X, (time, event), weight, entry=entry)
    risk = forest.oob_prediction_
    counted = weight * ~np.isnan(risk)
    own = time[:, None]
    outlived = ((time > own) | ((time == own) & (event == 0))) & (entry < own)
    pairs = np.outer(counted * event, counted) * outlived
    agreeing = (risk[:, None] > risk) + (risk[:, None] == risk) / 2
    assert np.isnan(risk).any()
    assert forest.oob_score_ == pytest.approx((pairs * agreeing).sum() / pairs.sum())


def test_evaluate_weighs_the_brier_score_as_if_rows_were_repeated():
    X, time, event, _ = sample(200)
    y, repeats = np.c_[time, event], 1 + np.arange(200) % 3
    forest = weald.SurvivalForest(10, random_state=0).fit(X, y)
    repeated = forest.evaluate(X.repeat(repeats, axis=0), y.repeat(repeats, axis=0)).metrics
    assert forest.evaluate(X, y, repeats).metrics == pytest.approx(repeated)
    complete = np.c_[time, np.ones(200)]
    squares = (forest.predict_survival(X, 5) - (time > 5)) ** 2
    found = forest.evaluate(X, complete, times=5).metrics["integrated_brier"]
    assert found == pytest.approx(squares.mean())


def test_a_single_tree_gives_the_curves_and_events_of_its_leaves(tmp_path):
    X, time, event, _ = sample(300)
    weight = np.arange(300) % 3.0
    tree = weald.SurvivalTree(cp=0.002, cv=0).fit(X, (time, event), weight)
    tree.save(tmp_path / "tree.weald")
    pruned = weald.load(tmp_path / "tree.weald").prune(0.03)
    assert 1 < pruned.n_nodes_ < tree.n_nodes_
    for model in tree, pruned:
        leaves, found = model.apply(X), model.predict_survival(X, [7, 2])
        for leaf, events in model.rules().select("node", "events").rows():
            own = weight * (leaves == leaf)
            assert events == own @ event
            expected = [kaplan_meier(time, event, own, at) for at in (7, 2)]
            assert_allclose(found[leaves == leaf][0], expected, atol=1e-12)
    total = int(weight @ event)
    assert tree.to_text().startswith(
        f"node) condition  n  events  deviance  value  * leaf\n0) root  200  {total}  "
    )
    assert any(f"{total} events" in text.get_text() for text in weald.plot.tree(pruned).texts)


def test_a_tree_from_the_first_release_counts_events_but_has_no_curves():
    tree = weald.load(Path(__file__).parents[2] / "format" / "v1" / "tree_survival.weald")
    assert tree.nodes()["events"][0] == tree.rules()["events"].sum() > 0
    with pytest.raises(ValueError, match="fit it again"):
        tree.prune(0.1).predict_survival([[0]], 1)
