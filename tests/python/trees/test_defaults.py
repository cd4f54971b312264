"""A default tree sees rare outcomes, shows what its weights hide, and is not fooled by chance."""

import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold

import weald
from weald import DecisionTreeClassifier, DecisionTreeRegressor


def two_groups(high, low, n_high=500):
    """2,000 rows, of which the first have a high risk and the others a low one."""
    group = np.arange(2000) < n_high
    y = np.arange(2000) % 100 < np.where(group, high, low)
    return pl.DataFrame({"group": group}), np.where(y, "bad", "good")


@pytest.mark.parametrize(("high", "low", "n_high"), [(40, 1, 500), (45, 20, 1000)])
@pytest.mark.parametrize("cp", [0.01, 0, None])
def test_a_risk_that_changes_no_predicted_class_is_found(high, low, n_high, cp):
    X, y = two_groups(high, low, n_high)
    tree = DecisionTreeClassifier(cp=cp).fit(X, y).prune("min")
    assert_allclose(tree.predict_proba(X[[0, -1]])[:, 0], [high / 100, low / 100])
    assert "the Brier score" in tree.summary()
    assert "n  brier  class" in tree.to_text()
    assert pickle.loads(pickle.dumps(tree)).summary() == tree.summary()
    assert DecisionTreeClassifier(risk="misclassification").fit(X, y).n_nodes_ == 1


def test_misclassification_is_kept_where_it_is_sound():
    X, y = two_groups(80, 20)
    assert "misclassification" in DecisionTreeClassifier().fit(X, y).summary()
    assert "Brier" in DecisionTreeClassifier(risk="brier").fit(X, y).summary()
    X, y = two_groups(40, 1)
    assert "Brier" not in DecisionTreeClassifier(class_weight="balanced").fit(X, y).summary()
    with pytest.raises(ValueError, match="risk='gini'"):
        DecisionTreeClassifier(risk="gini").fit(X, y)


def test_a_tree_of_rare_defaults_is_that_of_a_regression_on_0_and_1(real_table):
    loans = real_table("modeldata/lending_club")
    X, is_bad = loans.drop("Class"), loans["Class"] == "bad"
    folds = np.arange(loans.height) % 5
    tree = DecisionTreeClassifier(cv=folds).fit(X, is_bad)
    expected = DecisionTreeRegressor(cv=folds).fit(X, is_bad.cast(float))
    assert roc_auc_score(is_bad, tree.predict_proba(X)[:, 1]) > 0.65
    assert_allclose(tree.predict_proba(X)[:, 1], expected.predict(X))
    assert_allclose(tree.nodes()["deviance"], expected.nodes()["deviance"])
    assert_allclose(tree.cp_table_, expected.cp_table_, rtol=1e-6)


def test_the_brier_risk_of_many_classes_is_the_weighted_squared_error():
    rng = np.random.default_rng(0)
    X, weights = rng.random((300, 2)), rng.uniform(1, 3, 300)
    y = (3 * X[:, 0] + 2 * rng.random(300)).astype(int)

    def risk(model, rows):
        return weights[rows] @ ((model.predict_proba(X[rows]) - np.eye(5)[y[rows]]) ** 2).sum(1)

    def stump(rows, cv=0):
        model = DecisionTreeClassifier(risk="brier", max_depth=1, cv=cv)
        return model.fit(X[rows], y[rows], weights[rows])

    everything = slice(None)
    tree = stump(everything, KFold(3))
    root = risk(tree.prune(1), everything)
    held_out = sum(risk(stump(train), test) for train, test in KFold(3).split(X))
    assert tree.nodes()["deviance"][0] == pytest.approx(root)
    assert tree.cp_table_.select("rel_error", "cv_error").row(1) == pytest.approx(
        (risk(tree, everything) / root, held_out / root)
    )


def test_a_weighted_tree_shows_counts_and_observed_fractions():
    X, y = two_groups(12, 1)
    tree = DecisionTreeClassifier(class_weight={"bad": 10, "good": 1}).fit(X, y)
    columns = "count_bad", "count_good", "observed_bad", "probability_bad"
    for table in tree.nodes(), tree.rules():
        assert table.filter(n=500).select(columns).row(0) == pytest.approx(
            (60, 440, 0.12, 600 / 1040)
        )
    assert "bad (0.577 0.423)  60 440 (0.120 0.880)" in tree.to_text()
    assert "count_bad" not in DecisionTreeClassifier().fit(X, y).nodes()


def test_the_drawing_and_the_report_of_a_weighted_tree_show_observed_fractions():
    X, y = two_groups(12, 1)
    tree = DecisionTreeClassifier(class_weight={"bad": 10, "good": 1}).fit(X, y)
    texts = [text.get_text() for text in weald.plot.tree(tree, ax=Figure().add_subplot()).texts]
    assert texts[texts.index("P(bad) 0.58") + 1] == "60 of 500 (12.0%)"
    assert "60 of 500 (12.0%)" in weald.report(tree, X, y).html


def test_tuning_compares_trees_on_one_risk():
    # A stump is a bare root under misclassification, and a deeper tree is not.
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(1000, 2))
    y = rng.random(1000) < 0.05 + 0.65 * X.all(axis=1)
    depths = [1, 2]
    trees = [DecisionTreeClassifier(max_depth=depth, random_state=0) for depth in depths]
    assert ["Brier" in tree.fit(X, y).summary() for tree in trees] == [True, False]
    search = weald.tune(DecisionTreeClassifier(random_state=0), X, y, {"max_depth": depths})
    errors = [tree.set_params(risk="brier").fit(X, y).cp_table_["cv_error"].min() for tree in trees]
    assert_allclose(search.table.sort("max_depth")["error"], errors)


def test_a_tree_of_the_first_release_keeps_its_risk():
    tree = weald.load(Path(__file__).parents[2] / "format/v1/tree_classifier.weald")
    assert "misclassification" in tree.prune(0.05).summary()


@pytest.mark.parametrize("missing", ["learn", "surrogate"])
def test_counts_are_those_of_the_rows_after_pruning_and_saving(real_table, missing, tmp_path):
    birds = real_table("palmerpenguins/penguins")
    weights = np.arange(birds.height) % 4
    whole = DecisionTreeClassifier(cp=0, min_samples_split=4, missing=missing)
    whole.fit(birds, "island", weights).save(tmp_path / "tree.weald")
    kept = birds.filter(weights > 0)
    for tree in whole, weald.load(tmp_path / "tree.weald").prune(0.01):
        leaves = tree.apply(kept)
        for leaf in tree.rules().iter_rows(named=True):
            islands = kept["island"].filter(leaves == leaf["node"])
            assert all(leaf[f"count_{name}"] == (islands == name).sum() for name in tree.classes_)


@pytest.mark.parametrize("scale", [0.001, 0.5, 1000])
@pytest.mark.parametrize("risk", ["auto", "brier"])
def test_scaling_all_class_weights_changes_nothing(real_table, scale, risk):
    juice = real_table("ISLR/OJ")
    plain, scaled = (
        DecisionTreeClassifier(class_weight={"CH": x, "MM": 4 * x}, risk=risk, random_state=0).fit(
            juice, "Purchase"
        )
        for x in (1, scale)
    )
    assert_allclose(scaled.cp_table_, plain.cp_table_)
    assert scaled.to_text() == plain.to_text()


def test_class_weights_add_no_cases_to_the_standard_error():
    X, y = np.zeros((100, 1)), np.arange(100) >= 90
    tree = DecisionTreeClassifier(class_weight={True: 5}).fit(X, y)
    assert tree.cp_table_["cv_std"][0] == pytest.approx((y / y.mean()).std() / np.sqrt(100))


def test_a_count_of_folds_is_stratified():
    # Each fold's training rows are then balanced, and the root is wrong on exactly half.
    X, y = np.zeros((100, 1)), np.arange(100) >= 50
    for seed in range(3):
        tree = DecisionTreeClassifier(random_state=seed).fit(X, y)
        assert tree.cp_table_["cv_error"].to_list() == pytest.approx([1])


def with_levels(kind, n_levels, effect, seed):
    """A tree's gain in held-out skill from a column of many levels, and the tree."""
    rng, n = np.random.default_rng(seed), 6000
    x, level = rng.normal(size=(n, 3)), rng.integers(n_levels, size=n)
    signal = x @ [1, 0.7, 0.4] + effect * rng.normal(size=n_levels)[level]
    X = pl.DataFrame(x).with_columns(level="level " + pl.Series(level).cast(str))
    y = signal + rng.normal(size=n)
    model = DecisionTreeRegressor(cv=0)
    weights = rng.lognormal(size=1000) if kind == "weighted" else None
    if kind == "poisson":
        y, model = rng.poisson(np.exp(signal / 3)), model.set_params(criterion="poisson")
    elif isinstance(kind, list):
        y, model = np.digitize(y, np.quantile(y, kind)), DecisionTreeClassifier(cv=0)

    def skill(X):
        model.fit(X[:1000], y[:1000], weights)
        if not isinstance(kind, list):
            return model.score(X[1000:], y[1000:])
        truth = np.eye(len(kind) + 1)[y[1000:]]
        return 1 - ((model.predict_proba(X[1000:]) - truth) ** 2).mean() / truth.var(0).mean()

    without = skill(X.drop("level"))
    return skill(X) - without, model


KINDS = ["plain", "weighted", "poisson", [0.5], [0.93], [0.2, 0.4, 0.6, 0.8]]


@pytest.mark.filterwarnings("ignore:levels not seen")
@pytest.mark.parametrize("kind", KINDS, ids=str)
@pytest.mark.parametrize("n_levels", [50, 100, 500])
def test_a_noise_column_of_many_levels_does_no_harm(kind, n_levels):
    for seed in range(3):
        gain, tree = with_levels(kind, n_levels, 0, seed)
        assert gain > -0.05
        assert tree.importance("surrogate").filter(feature="level")["relative"][0] < 15


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_a_real_cause_of_many_levels_is_found(kind):
    gain, tree = with_levels(kind, 60, 2, seed=0)
    assert gain > 0.04
    assert tree.nodes()["feature"][0] == "level"


@pytest.mark.filterwarnings("ignore:levels not seen")
@pytest.mark.parametrize("kind", ["plain", "weighted"])
def test_a_strong_cause_is_found_with_two_rows_to_a_level(kind):
    assert with_levels(kind, 500, 3, seed=0)[0] > 0.25


def test_many_levels_that_decide_many_classes_are_found():
    level = np.arange(1200) % 400
    X = pl.DataFrame({"level": level, "noise": np.random.default_rng(0).random(1200)})
    tree = DecisionTreeClassifier(cv=0, categorical_features=["level"])
    assert tree.fit(X, level % 12).score(X, level % 12) == 1
