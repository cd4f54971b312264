"""The parameters that scikit-learn and ranger have, against their definitions."""

import itertools
import math

import numpy as np
import polars as pl
import pytest
from models import FULL
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import tree as sklearn_tree
from sklearn.base import clone
from sklearn.metrics import f1_score, mean_absolute_error
from sklearn.utils.class_weight import compute_sample_weight

import weald

RNG = np.random.default_rng(1)
X = RNG.normal(size=(300, 5))
NUMBERS = X[:, 0] + X[:, 1] * X[:, 2] + RNG.normal(size=300) / 2
CLASSES = np.digitize(NUMBERS, [-0.5, 0.5])
WEIGHTS = RNG.exponential(size=300)
FOREST = {"n_estimators": 10, "random_state": 0}
ONE_FULL_TREE = {
    "n_estimators": 1,
    "bootstrap": False,
    "max_features": None,
    "min_samples_split": 2,
}
TARGETS = {
    "squared_error": np.c_[NUMBERS, X[:, 3]],
    "poisson": np.exp(NUMBERS),
    "gini": CLASSES,
    "entropy": CLASSES,
}


@pytest.fixture(params=["forest", "tree"])
def full_tree(request):
    """Makes one fully grown tree on all rows and features, for any criterion."""

    def make(criterion, **settings):
        task = "Classifier" if criterion in ("gini", "entropy") else "Regressor"
        name = {"forest": "RandomForest", "tree": "DecisionTree"}[request.param] + task
        plain = ONE_FULL_TREE if request.param == "forest" else FULL
        return getattr(weald, name)(criterion=criterion, **plain | settings)

    return make


def deviance(criterion, y, weights):
    if y.ndim > 1:
        return sum(deviance(criterion, column, weights) for column in y.T)
    if criterion in ("gini", "entropy"):
        p = np.bincount(y, weights) / weights.sum()
        p = p[p > 0]
        return weights.sum() * (p @ (1 - p) if criterion == "gini" else -p @ np.log(p))
    if criterion == "absolute_error":
        return (abs(y - y[:, None]) @ weights).min()
    return weights @ (y - np.average(y, weights=weights)) ** 2


@pytest.mark.parametrize("n_rows", [30, 200])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("criterion", "n_targets"),
    [
        ("squared_error", 1),
        ("squared_error", 2),
        ("absolute_error", 1),
        ("gini", 1),
        ("entropy", 1),
    ],
)
def test_a_least_leaf_weight_leaves_the_best_split_that_has_it(
    full_tree, criterion, n_targets, weighted, n_rows
):
    rng = np.random.default_rng(n_rows)
    for fraction in 0.1, 0.3, 0.45:
        x = np.where(rng.random(n_rows) < 0.05, np.nan, rng.normal(size=n_rows))
        # The free split cuts off a small tail.
        y = np.squeeze(6 * (x > 1.3) + rng.normal(size=(n_targets, n_rows))).T
        y = y if "error" in criterion else np.digitize(y, [1.5, 6])
        weights = rng.exponential(size=n_rows) if weighted else np.ones(n_rows)

        def cost(left, y=y, weights=weights, fraction=fraction):
            if min(weights[left].sum(), weights[~left].sum()) < fraction * weights.sum():
                return math.inf
            return sum(deviance(criterion, y[side], weights[side]) for side in (left, ~left))

        least = min(cost(left) for at in x for left in (x <= at, ~(x > at)))
        model = full_tree(criterion, max_depth=1, min_weight_fraction_leaf=fraction)
        leaves = model.fit(x[:, None], y, weights if weighted else None).apply(x[:, None]).ravel()
        assert cost(leaves == 1) == pytest.approx(least, rel=1e-4)


def test_a_least_leaf_weight_leaves_the_best_subset_of_levels():
    levels = np.minimum((X[:, 0] * 2 + 3).clip(0), 6).astype(int)
    subsets = [
        np.isin(levels, own) for n in range(1, 7) for own in itertools.combinations(range(7), n)
    ]
    heavy = [left for left in subsets if 0.45 <= WEIGHTS[left].sum() / WEIGHTS.sum() <= 0.55]

    def cost(left):
        return sum(deviance("gini", CLASSES[side], WEIGHTS[side]) for side in (left, ~left))

    model = weald.DecisionTreeClassifier(
        ccp_alpha=0, max_depth=1, min_weight_fraction_leaf=0.45, categorical_features=[0]
    )
    leaves = model.fit(levels[:, None], CLASSES, WEIGHTS).apply(levels[:, None])
    assert cost(leaves == 1) == pytest.approx(min(map(cost, heavy)))


@pytest.mark.parametrize(
    "settings",
    [{}, {"splitter": "random"}, {"missing": "surrogate"}, {"max_leaf_nodes": 9}],
    ids=str,
)
@pytest.mark.parametrize("y", [NUMBERS, np.c_[NUMBERS, X[:, 3] > 1]], ids=["one", "two"])
def test_no_leaf_at_any_depth_is_too_light(settings, y):
    frame = pl.DataFrame(np.where(X > 1.2, np.nan, X)).with_columns(
        level=np.array(list("abc"))[CLASSES]
    )
    model = weald.DecisionTreeRegressor(
        cp=None, cv=0, min_samples_leaf=1, min_weight_fraction_leaf=0.04, random_state=0, **settings
    )
    lightest = model.fit(frame, y, WEIGHTS).rules()["weight"].min() / WEIGHTS.sum()
    assert 0.04 <= lightest < 0.08


def test_no_leaf_of_a_sparse_table_is_too_light():
    table = sparse.random(3000, 2000, density=0.004, format="csr", random_state=0)
    y, weights = np.resize(NUMBERS, 3000), np.resize(WEIGHTS, 3000)
    model = weald.RandomForestRegressor(
        2, bootstrap=False, min_weight_fraction_leaf=0.004, max_depth=30, random_state=0
    )
    for leaves in model.fit(table, y, weights).apply(table).T:
        totals = np.bincount(leaves, weights)
        assert 0.004 <= totals[totals > 0].min() / weights.sum() < 0.005


@pytest.mark.parametrize("criterion", TARGETS)
def test_pruning_equals_scikit_learns(full_tree, criterion):
    y, settings = TARGETS[criterion], {"criterion": criterion, "min_samples_leaf": 12}
    name = "DecisionTreeClassifier" if y is CLASSES else "DecisionTreeRegressor"
    theirs = getattr(sklearn_tree, name)(**settings)
    expected = theirs.cost_complexity_pruning_path(X, y, WEIGHTS)
    path = getattr(weald, name)(min_samples_split=2, **settings).cost_complexity_pruning_path(
        X, y, WEIGHTS
    )
    # Rounding can make scikit-learn split a pure node, which the least alpha then prunes.
    first = np.flatnonzero(expected.ccp_alphas < 1e-12)[-1]
    assert_allclose(path.ccp_alphas, expected.ccp_alphas[first:], atol=1e-12)
    assert_allclose(path.impurities, expected.impurities[first:])
    ours = full_tree(**settings)
    for alpha in path.ccp_alphas[::3]:
        ours.set_params(ccp_alpha=alpha).fit(X, y, WEIGHTS)
        theirs.set_params(ccp_alpha=alpha + 1e-12).fit(X, y, WEIGHTS)
        pairs = set(zip(ours.apply(X).ravel(), theirs.apply(X), strict=True))
        assert len(pairs) == theirs.get_n_leaves() == ours.n_nodes_ // 2 + 1


def test_ccp_alpha_takes_the_place_of_cp():
    whole = weald.DecisionTreeRegressor(cp=None).fit(X, NUMBERS)
    given = weald.DecisionTreeRegressor(cp=0.5, ccp_alpha=0).fit(X, NUMBERS)
    assert given.n_nodes_ == whole.n_nodes_ > 20
    pruned = given.prune(0.05)
    assert clone(pruned).fit(X, NUMBERS).n_nodes_ == pruned.n_nodes_ < 20


def test_tuning_a_pruned_forest_gives_the_errors_of_separate_fits():
    model = weald.RandomForestRegressor(ccp_alpha=0.02, **FOREST)
    depths = [2, 3, 4, 9]
    table = weald.tune(model, X, NUMBERS, {"max_depth": depths}).table.sort("max_depth")
    expected = [model.set_params(max_depth=depth).fit(X, NUMBERS).oob_error_ for depth in depths]
    assert_allclose(table["error"], expected)


def test_tuning_a_trees_ccp_alpha_prunes_it_no_further():
    model = weald.DecisionTreeRegressor(random_state=0)
    result = weald.tune(model, X, NUMBERS, {"ccp_alpha": [0.001, 10]})
    assert result.best_params == {"ccp_alpha": 0.001}
    assert (
        result.best_estimator.n_nodes_ == model.set_params(ccp_alpha=0.001).fit(X, NUMBERS).n_nodes_
    )


def root_features(n_trees, y, **settings):
    model = weald.RandomForestRegressor(n_trees, max_depth=1, random_state=0, **settings)
    return np.array([tree.tree_.feature[0] for tree in model.fit(X[:20], y[:20])])


def test_features_are_drawn_in_proportion_to_their_weights():
    roots = root_features(
        1500, NUMBERS, max_features=1, feature_weights={0: 0, 1: 4, 2: 0.5, 3: 2.5}
    )
    assert_allclose(np.bincount(roots) / 1500, np.array([0, 4, 0.5, 2.5, 1]) / 8, atol=0.03)
    assert 0 not in roots


def test_features_are_drawn_without_replacement():
    # The first feature wins whenever it is one of the two that are drawn.
    roots = root_features(1000, X[:, 0], max_features=2, feature_weights=[1, 6, 1, 0, 0])
    assert (roots == 0).mean() == pytest.approx(1 / 8 + 6 / 8 / 2 + 1 / 8 / 7, abs=0.05)


def test_a_feature_of_infinite_weight_is_searched_besides_those_drawn():
    settings = {"max_features": 1, "feature_weights": {0: math.inf}}
    assert set(root_features(30, X[:, 0], **settings)) == {0}
    assert 1 in root_features(30, X[:, 1], **settings)
    assert set(root_features(5, X[:, 1], feature_weights=[0, math.inf, math.inf, 0, 0])) == {1}


@pytest.mark.parametrize(("weights", "kept"), [([3] * 5, slice(None)), ({0: 0}, slice(1, None))])
def test_equal_weights_change_nothing_and_zero_drops_a_column(weights, kept):
    model = weald.RandomForestRegressor(feature_weights=weights, **FOREST).fit(X, NUMBERS)
    plain = weald.RandomForestRegressor(**FOREST).fit(X[:, kept], NUMBERS)
    assert_array_equal(model.predict(X), plain.predict(X[:, kept]))


NEW = {"ccp_alpha": 0.01, "min_weight_fraction_leaf": 0.02, "feature_weights": {1: math.inf, 2: 3}}


@pytest.mark.parametrize("kind", [weald.RandomForestRegressor, weald.ExtraTreesRegressor])
def test_the_settings_survive_saving_and_growing_in_parts(kind, tmp_path):
    whole = kind(n_jobs=1, **FOREST, **NEW).fit(X, NUMBERS, WEIGHTS)
    kind(4, random_state=0, n_jobs=2, **NEW).fit(X, NUMBERS, WEIGHTS).save(tmp_path / "part.weald")
    part = weald.load(tmp_path / "part.weald")
    assert type(part) is kind
    part.set_params(n_estimators=10, warm_start=True).fit(X, NUMBERS, WEIGHTS)
    assert_array_equal(part.predict(X), whole.predict(X))
    other = clone(whole).set_params(random_state=1)
    assert type(weald.merge([whole, other.fit(X, NUMBERS, WEIGHTS)])) is kind
    for name in NEW:
        other = clone(other).set_params(**NEW | {name: getattr(kind(), name)})
        with pytest.raises(ValueError, match=name):
            weald.merge([whole, other.fit(X, NUMBERS, WEIGHTS)])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ccp_alpha", -1),
        ("min_weight_fraction_leaf", 0.6),
        ("verbose", -1),
        ("feature_weights", [1, 2]),
        ("feature_weights", [0] * 5),
        ("feature_weights", {0: -1}),
        ("feature_weights", {0: math.nan}),
        ("feature_weights", {0: "always"}),
        ("feature_weights", {"absent": 1}),
    ],
)
def test_bad_values_are_refused_by_name(name, value):
    with pytest.raises(ValueError, match=name):
        weald.RandomForestRegressor(**{name: value}).fit(X, NUMBERS)


@pytest.mark.parametrize("name", ["ccp_alpha", "min_weight_fraction_leaf"])
def test_a_survival_forest_refuses_what_it_cannot_apply(name):
    with pytest.raises(ValueError, match=name):
        weald.SurvivalForest(**{name: 0.1}).fit(X, np.c_[np.exp(NUMBERS), CLASSES > 0], WEIGHTS)


@pytest.mark.parametrize("class_weight", ["balanced", [{0: 3, 1: 1, 2: 2}, {0: 1, 1: 5}]])
def test_class_weights_of_several_targets_multiply(class_weight):
    y = np.c_[CLASSES, X[:, 3] > 1]
    weights = compute_sample_weight(class_weight, y)
    tree = weald.DecisionTreeClassifier(class_weight=class_weight, cv=0).fit(X, y)
    expected = weald.DecisionTreeClassifier(cv=0).fit(X, y, weights)
    assert_allclose(np.hstack(tree.predict_proba(X)), np.hstack(expected.predict_proba(X)))
    forest = weald.ExtraTreesClassifier(400, max_depth=1, class_weight=class_weight, random_state=0)
    assert_allclose(forest.fit(X, y).in_bag().mean(axis=1), weights / weights.max(), atol=0.1)


def test_a_function_gives_the_out_of_bag_score():
    model = weald.RandomForestRegressor(3, oob_score=mean_absolute_error).fit(X, NUMBERS)
    assert model.oob_score_ == pytest.approx(np.nanmean(abs(model.oob_prediction_ - NUMBERS)))
    model = weald.RandomForestClassifier(50, oob_score=f1_score, random_state=0)
    chosen = model.fit(X, np.where(NUMBERS > 0, "yes", "no")).oob_decision_function_.argmax(axis=1)
    assert model.oob_score_ == f1_score(NUMBERS > 0, chosen)
    assert not hasattr(weald.merge([model]), "oob_score_")


def test_verbose_shows_the_bar(capsys):
    weald.RandomForestRegressor(7, verbose=0).fit(X, NUMBERS)
    assert capsys.readouterr().err == ""
    weald.RandomForestRegressor(7, verbose=1).fit(X, NUMBERS)
    assert "7/7" in capsys.readouterr().err


def test_extra_trees_see_every_row_unless_told_otherwise():
    model = weald.ExtraTreesRegressor(**FOREST).fit(X, NUMBERS)
    assert_allclose(model.predict(X), NUMBERS)
    assert not hasattr(model, "oob_score_")
    assert model.importance_kind_ == "impurity"
    assert model.set_params(bootstrap=True).fit(X, NUMBERS).importance_kind_ == "corrected"
