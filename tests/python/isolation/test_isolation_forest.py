"""Isolation forests: what their scores mean, beside the definition and scikit-learn."""

import pickle

import numpy as np
import polars as pl
import pytest
from scipy import sparse, stats
from sklearn import ensemble
from sklearn.metrics import roc_auc_score

import weald
import weald.plot
from weald import IsolationForest

N_ROWS = 2000


@pytest.fixture(scope="module", name="X")
def features():
    return np.random.default_rng(0).normal(size=(N_ROWS, 4))


@pytest.fixture(scope="module")
def table(X):
    rng = np.random.default_rng(1)
    coat = rng.choice(["tabby", "black", None], N_ROWS, p=[0.4, 0.35, 0.25]).tolist()
    coat[:4] = ["ginger"] * 4
    kg = np.where(rng.random(N_ROWS) < 0.3, np.nan, X[:, 0])
    flag = (X[:, 3] > 0).astype(float)
    return pl.DataFrame({"kg": kg, "cm": X[:, 1], "age": X[:, 2], "flag": flag, "coat": coat})


def usual_length(n):
    return 2 * (np.log(n - 1) + np.euler_gamma) - 2 * (n - 1) / n if n > 2 else n - 1


def path_lengths(forest, X):
    return -np.log2(-forest.score_samples(X)) * usual_length(forest.max_samples_)


def test_planted_outliers_are_found_as_well_as_by_scikit_learn(X):
    X, is_outlier = X.copy(), np.arange(N_ROWS) < 60
    X[is_outlier, :2] += 2.5
    own, theirs = (
        kind(n_estimators=400, random_state=0).fit(X).score_samples(X)
        for kind in (IsolationForest, ensemble.IsolationForest)
    )
    assert roc_auc_score(is_outlier, -own) > roc_auc_score(is_outlier, -theirs) - 0.01
    assert np.abs(own - theirs).mean() < 0.01


@pytest.mark.parametrize("settings", [{}, {"max_features": 2, "bootstrap": True}])
def test_scores_follow_from_each_tree_s_own_rows(X, settings):
    forest = IsolationForest(n_estimators=5, max_samples=50, random_state=0, **settings).fit(X)
    lengths = []
    parts = forest.estimators_, forest.estimators_samples_, forest.estimators_features_
    for tree, rows, features in zip(*parts, strict=True):
        assert (len(rows), len(features)) == (50, settings.get("max_features", 4))
        assert tree.get_depth() == 6
        leaves, depths = (
            tree.apply(X[:, features]),
            tree.decision_path(X[:, features]).sum(1).A1 - 1,
        )
        sizes = np.bincount(leaves[rows], minlength=tree.tree_.node_count)
        lengths.append(depths + [usual_length(size) for size in sizes[leaves]])
    assert path_lengths(forest, X) == pytest.approx(np.mean(lengths, axis=0))


def test_a_threshold_is_uniform_between_the_values_and_not_their_ranks():
    X = np.r_[np.linspace(0, 1, 1500), 1000.0][:, None]
    forest = IsolationForest(n_estimators=150, max_samples=1.0, random_state=0).fit(X)
    roots = [tree.tree_.threshold[0] for tree in forest.estimators_]
    assert stats.kstest(roots, "uniform", (0, 1000)).pvalue > 0.01


@pytest.mark.parametrize(
    ("change", "is_outlier"),
    [
        ({}, False),
        ({"coat": "black"}, False),
        ({"coat": None}, False),
        ({"kg": None}, False),
        ({"coat": "ginger"}, True),
        ({"coat": "scales"}, True),
        ({"cm": None}, True),
        ({"flag": None}, True),
    ],
    ids=str,
)
def test_only_rare_levels_and_unexpected_missing_values_are_unusual(table, change, is_outlier):
    forest = IsolationForest(random_state=0).fit(table)
    row = {"kg": 0.0, "cm": 0.0, "age": 0.0, "flag": 1.0, "coat": "tabby"} | change
    row = pl.DataFrame([row], schema=table.schema)
    fraction_below = (forest.score_samples(table) < forest.score_samples(row)).mean()
    assert forest.predict(row) == (-1 if is_outlier else 1)
    assert fraction_below < 0.05 if is_outlier else fraction_below > 0.5


def test_a_column_of_many_infrequent_levels_makes_no_outliers(X):
    codes = np.random.default_rng(2).integers(600, size=(N_ROWS, 1))
    X = np.hstack([X, codes])
    forest = IsolationForest(categorical_features=[4], random_state=0).fit(X[:1000])
    without = IsolationForest(random_state=0).fit(X[:1000, :4])
    assert np.median(forest.score_samples(X[1000:])) == pytest.approx(
        np.median(without.score_samples(X[1000:, :4])), abs=0.04
    )
    assert forest.predict([[0, 0, 0, 0, 600], [0, 0, 0, 0, np.nan]]).tolist() == [1, -1]


def test_constant_columns_change_no_score_on_average(X):
    wide = np.hstack([X, np.ones((N_ROWS, 30))])
    own, plain = (
        IsolationForest(n_estimators=400, random_state=0).fit(x).score_samples(x) for x in (wide, X)
    )
    assert np.abs(own - plain).mean() < 0.01


@pytest.mark.parametrize("n_rows", [1, 2, 100, 300])
def test_where_all_rows_are_alike_none_is_an_outlier(n_rows):
    forest = IsolationForest().fit(np.ones((n_rows, 3)))
    assert forest.score_samples([[1, 1, 1], [7, 0, 1]]).tolist() == [-0.5, -0.5]


def test_infinite_and_huge_values_are_the_clearest_outliers(X):
    X = X[:200].copy()
    X[:4, 0] = np.inf, -np.inf, 1.7e308, -1.7e308
    scores = IsolationForest(random_state=0).fit(X[:, :1]).score_samples(X[:, :1])
    assert set(scores.argsort()[:4]) == {0, 1, 2, 3}


def test_contamination_sets_the_offset(X):
    forest = IsolationForest(contamination=0.1, random_state=0)
    assert (forest.fit_predict(X) == -1).mean() == 0.1
    assert forest.offset_ == pytest.approx(np.percentile(forest.score_samples(X), 10), abs=1e-14)


def test_rows_of_no_weight_take_no_part(table):
    weights = (np.arange(N_ROWS) % 3 > 0) * 0.1
    forest = IsolationForest(contamination=0.1, random_state=0)
    expected = forest.fit(table.filter(weights > 0)).decision_function(table)
    weighted = table.with_columns(w=weights, label=1)
    found = forest.fit(weighted, "label", "w").decision_function(weighted)
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("bootstrap", [False, True])
def test_rows_are_drawn_in_proportion_to_their_weights(X, bootstrap):
    forest = IsolationForest(max_samples=40, bootstrap=bootstrap, random_state=0)
    samples = forest.fit(X, sample_weight=1 + 3 * (np.arange(N_ROWS) % 2)).estimators_samples_
    assert np.mean(np.concatenate(samples) % 2) == pytest.approx(0.8, abs=0.025)
    assert any(len(set(rows)) < 40 for rows in samples) == bootstrap


def test_one_seed_gives_one_forest_however_it_is_grown_or_stored(X, tmp_path):
    X = np.where(X > 1.7, X, np.where(X < -3, np.nan, 0))
    whole = IsolationForest(n_estimators=20, contamination=0.1, random_state=3, n_jobs=1).fit(X)
    grown = IsolationForest(n_estimators=7, contamination=0.1, random_state=3, warm_start=True)
    grown.fit(sparse.csr_array(X)).set_params(n_estimators=20, n_jobs=2).fit(sparse.csc_array(X))
    grown.save(tmp_path / "forest.weald")
    for forest in grown, weald.load(tmp_path / "forest.weald"), pickle.loads(pickle.dumps(grown)):
        assert (forest.decision_function(sparse.csr_array(X)) == whole.decision_function(X)).all()
        assert np.array_equal(forest.estimators_samples_, whole.estimators_samples_)


def test_warm_start_refuses_what_would_not_fit_the_earlier_trees(X):
    forest = IsolationForest(n_estimators=5, warm_start=True).fit(X)
    with pytest.warns(weald.WealdWarning, match="adds no trees"):
        forest.fit(X)
    with pytest.raises(ValueError, match="only adds trees"):
        forest.set_params(n_estimators=4).fit(X)
    with pytest.raises(ValueError, match="differ in their features"):
        forest.set_params(n_estimators=9).fit(X[:, :2])
    with pytest.raises(ValueError, match="drew 256 rows"):
        forest.fit(X[:50])
    assert len(forest.fit(X[:500])) == 9


def test_shap_values_add_up_to_the_path_length_and_name_the_cause(table):
    forest = IsolationForest(random_state=0).fit(table)
    rows = table[:40].with_columns(age=pl.Series([0.0] * 38 + [None, 9.0]))
    values = forest.shap_values(rows)
    assert values.sum(axis=1) + forest.expected_value_ == pytest.approx(path_lengths(forest, rows))
    assert values[[0, 38, 39]].argmin(axis=1).tolist() == [4, 2, 2]
    reasons = forest.explain(rows[38:], top=1)
    assert reasons.select("feature", "value").rows() == [("age", None), ("age", "9")]
    assert forest.explain(rows[:0]).is_empty()
    assert forest.explain(rows[:1], top=99).height == table.width


@pytest.mark.parametrize("max_features", [1.0, 0.5])
def test_the_converted_forest_gives_the_same_answers(table, max_features):
    X = table.drop("coat").to_pandas()
    forest = IsolationForest(contamination=0.05, max_features=max_features, random_state=0).fit(X)
    assert forest.to_sklearn().decision_function(X) == pytest.approx(forest.decision_function(X))
    with pytest.raises(ValueError, match="column 'coat'"):
        forest.fit(table).to_sklearn()


@pytest.mark.parametrize(
    "setting",
    [
        {"n_estimators": 0},
        {"max_samples": 0},
        {"max_samples": 1.5},
        {"contamination": 0.6},
        {"contamination": "some"},
        {"max_features": 5},
        {"max_features": 0.0},
    ],
    ids=str,
)
def test_a_bad_setting_is_refused_by_name(X, setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        IsolationForest(**setting).fit(X)


def test_a_notebook_shows_its_summary(X):
    forest = IsolationForest(contamination=0.1, max_features=3).fit(X)
    assert forest.summary() in forest._repr_mimebundle_()["text/plain"]
    for fact in "3 of 4", f"{np.percentile(forest.score_samples(X), 10):.4g}":
        assert fact in forest.summary()


def test_tools_for_models_of_a_target_refuse_it_by_name(X):
    forest = IsolationForest(n_estimators=3).fit(X)
    for call in (
        lambda: weald.merge([forest, forest]),
        lambda: weald.tune(forest, X, X[:, 0], {"n_estimators": [2, 3]}),
        lambda: weald.report(forest, X, X[:, 0]),
        lambda: weald.plot.importance(forest),
        lambda: weald.plot.tree(forest),
    ):
        with pytest.raises(TypeError, match="IsolationForest"):
            call()
