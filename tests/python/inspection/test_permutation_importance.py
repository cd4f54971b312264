"""Permutation importance, against every possible shuffle."""

import pickle

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from samples import mixed_table
from scipy.stats import spearmanr
from sklearn import inspection
from sklearn.metrics import roc_auc_score

import weald

X, Y = mixed_table(60)


def by_feature(table, column="importance"):
    return dict(table.select("feature", column).rows())


def losses(forest, X, y):
    """Rows x trees."""
    values = forest.predict_trees(X)
    if values.ndim == 2:
        return (values - y[:, None]) ** 2
    return (forest.classes_[values.argmax(axis=2)] != y[:, None]) * 1.0


def rises(forest, X, y, columns):
    """Rows x donors x trees: the rise in loss when a row takes `columns` from a donor."""
    rows, donors = np.indices([len(y)] * 2).reshape(2, -1)
    mixed = losses(forest, X[rows].with_columns(X[donors].select(columns)), y[rows])
    return mixed.reshape(len(y), len(y), -1) - losses(forest, X, y)[:, None]


def mean_over_all_shuffles(rise, scored, weights):
    """The mean rise, give or take four standard deviations of one shuffle for each tree."""
    mean, square = ((rise**power * scored).sum(axis=1) / scored.sum(axis=0) for power in (1, 2))
    shares = scored * weights[:, None] / (weights @ scored)
    deviation = np.sqrt(((square - mean**2) * shares**2).sum()) / scored.shape[1]
    return pytest.approx((mean * shares).sum(axis=0).mean(), abs=4 * deviation + 1e-15)


@pytest.mark.parametrize("oob", [True, False])
@pytest.mark.parametrize("classes", [True, False])
def test_importance_is_near_its_mean_over_all_shuffles(oob, classes):
    y = Y > 1 if classes else Y
    kind = weald.RandomForestClassifier if classes else weald.RandomForestRegressor
    forest, weights = kind(500, random_state=0).fit(X, y), 1.0 + np.arange(60) % 3
    scored = forest.in_bag() == 0 if oob else np.ones((60, 500), bool)
    groups = {"a": ["a"], "pair": ["a", "few"], "many": ["many"]}
    table = forest.permutation_importance(
        X, y, oob, groups, scoring="per_tree", sample_weight=weights
    )
    assert set(table["feature"]) == {"a", "pair", "many", "b"}
    for row in table.iter_rows(named=True):
        rise = rises(forest, X, y, groups.get(row["feature"], ["b"]))
        expected = mean_over_all_shuffles(rise, scored, weights)
        assert row["importance"] == expected
        for label in [False, True] * classes:
            expected = mean_over_all_shuffles(rise, scored, weights * (y == label))
            assert row[str(label)] == expected


@pytest.mark.parametrize("classes", [True, False])
def test_on_three_rows_one_tree_equals_one_shuffle_exactly(classes):
    train, y = mixed_table(400)
    y = y.round() if classes else y
    kind = weald.RandomForestClassifier if classes else weald.RandomForestRegressor
    shuffles = [(0, 1, 2), (0, 2, 1), (1, 0, 2), (1, 2, 0), (2, 0, 1), (2, 1, 0)]
    groups = {name: [name] for name in train.columns} | {"pair": ["b", "many"]}
    n_moved = 0
    for seed in range(60):
        forest = kind(1, min_samples_leaf=2, random_state=seed).fit(train, y)
        rows, truths = train[seed : seed + 3], y[seed : seed + 3]
        found = by_feature(
            forest.permutation_importance(rows, truths, False, groups, scoring="per_tree")
        )
        rise = np.array([rises(forest, rows, truths, columns) for columns in groups.values()])
        possible = [rise[:, range(3), donors, 0].mean(axis=1) for donors in shuffles]
        assert any(np.allclose([found[name] for name in groups], one) for one in possible)
        n_moved += any(found.values())
    assert n_moved > 10


@pytest.mark.parametrize("oob", [True, False])
@pytest.mark.parametrize("y", [Y, Y > 1, Y.round().clip(0, 2).astype(int), np.c_[Y, Y**2]])
def test_the_default_is_near_the_covariance_over_all_donors(oob, y):
    kind = weald.RandomForestRegressor if y.dtype == float else weald.RandomForestClassifier
    forest, weights = kind(1000, random_state=0).fit(X, y), 1.0 + 2 * (np.arange(60) % 2)
    scored = forest.in_bag() == 0 if oob else np.ones((60, 1000), bool)
    truth = y.reshape(60, -1) if y.dtype == float else y[:, None] == forest.classes_
    residuals = truth - np.average(truth, axis=0, weights=weights)
    scale = 0.5 if truth.shape[1] == 2 else 1
    groups = {"a": ["a"], "pair": ["a", "few"]}
    table = forest.permutation_importance(X, y, oob, groups, sample_weight=weights)
    rows, donors = np.indices([60, 60]).reshape(2, -1)
    for name, columns in groups.items():
        mixed = forest.predict_trees(X[rows].with_columns(X[donors].select(columns)))
        mixed = np.average(mixed.reshape(60, 60, 1000, -1), axis=1, weights=weights)
        changes = forest.predict_trees(X).reshape(mixed.shape) - mixed
        falls = scale * np.einsum("rto,rt,ro->r", changes, scored, residuals) / scored.sum(axis=1)
        mean = np.average(falls, weights=weights)
        spread = np.linalg.norm(weights * (falls - mean)) / weights.sum() * np.sqrt(1 + oob)
        assert by_feature(table)[name] == pytest.approx(mean, abs=0.25 * spread)
        assert by_feature(table, "std_error")[name] == pytest.approx(spread, rel=0.15)


def test_the_standard_error_is_over_groups_where_the_fit_had_them():
    rng = np.random.default_rng(0)
    groups = np.arange(60).repeat(16)
    table = rng.normal(size=(60, 2))[groups] + rng.normal(size=(960, 2)) / 100
    y = table[:, 0] + rng.normal(size=60)[groups]
    errors = [
        weald.RandomForestRegressor(200, random_state=0)
        .fit(table[::step], y[::step], groups=groups[::step])
        .permutation_importance(table[::step], y[::step])["std_error"][0]
        for step in (1, 16)
    ]
    assert errors[0] == pytest.approx(errors[1], rel=0.4)


def test_a_single_tree_loses_the_variance_that_a_feature_explains():
    table = np.random.default_rng(0).integers(2, size=(2000, 3))
    y = table @ [4.0, 2.0, 0.0]
    tree = weald.DecisionTreeRegressor().fit(table, y)
    assert_allclose(tree.permutation_importance(table, y)["importance"], [4, 1, 0], atol=0.2)
    with pytest.raises(ValueError, match="no out-of-bag rows"):
        tree.permutation_importance(table, y, oob=True)
    with pytest.raises(ValueError, match="needs a random forest"):
        tree.permutation_importance(table, y, scoring="per_tree")
    with pytest.raises(ValueError, match="predicts rates"):
        weald.SurvivalTree().fit(table, (y + 1, table[:, 2])).permutation_importance(table, y)


@pytest.mark.parametrize("scoring", ["roc_auc", "accuracy", "neg_brier_score"])
@pytest.mark.parametrize("kind", [weald.DecisionTreeClassifier, weald.RandomForestClassifier])
def test_a_scorer_agrees_with_scikit_learns_permutation_importance(kind, scoring):
    rng = np.random.default_rng(0)
    table = rng.normal(size=(1000, 3))
    y = table @ [2, 1, 0] > rng.normal(size=1000)
    model = kind(max_depth=3, random_state=0).fit(table, y)
    ours = model.permutation_importance(table, y, oob=False, scoring=scoring)
    theirs = inspection.permutation_importance(model, table, y, scoring=scoring, random_state=0)
    assert_allclose(ours.sort("feature")["importance"], theirs.importances_mean, atol=0.025)


def test_out_of_bag_a_scorer_sees_the_out_of_bag_predictions_and_the_weights():
    y, weights, seen = np.where(Y > 1, "yes", "no"), 1.0 + np.arange(60) % 3, []
    forest = weald.RandomForestClassifier(3, random_state=0).fit(X, y, weights)

    def scorer(model, table, truth, sample_weight):
        seen.append(
            roc_auc_score(truth, model.predict_proba(table)[:, 1], sample_weight=sample_weight)
        )
        return seen[-1]

    forest.permutation_importance(X, y, scoring=scorer)
    known = ~np.isnan(guess := forest.oob_decision_function_[:, 1])
    assert not known.all()
    assert seen[-1] == roc_auc_score(y[known], guess[known], sample_weight=weights[known])
    with pytest.raises(ValueError, match="'per_tree', a scorer"):
        forest.permutation_importance(X, y, scoring="auc")


def test_std_error_is_the_spread_over_trees():
    # Every tree's shuffle of these two rows raises its error by 0 or by 16.
    forest = weald.RandomForestRegressor(99, random_state=0).fit([[1], [2]] * 20, [5, 9] * 20)
    _, mean, std_error = forest.permutation_importance(
        [[1], [2]], [5, 9], oob=False, scoring="per_tree"
    ).row(0)
    assert 5 < mean < 11
    assert std_error == pytest.approx(np.sqrt(mean * (16 - mean) / 98))


def test_price_and_shelf_lead_on_carseats_and_noise_is_nothing(real_table):
    seats = real_table("ISLR/Carseats").with_columns(
        Sales=pl.col.Sales >= 8, noise=np.random.default_rng(0).normal(size=400)
    )
    forest = weald.RandomForestClassifier(sampling="uniform", random_state=0).fit(seats, "Sales")
    table = forest.permutation_importance(seats, scoring="per_tree")
    assert table.columns == ["feature", "importance", "std_error", "False", "True"]
    for ranking in table, forest.importance():
        assert set(ranking["feature"][:2]) == {"Price", "ShelveLoc"}
    assert abs(by_feature(table)["noise"]) < 0.05 * by_feature(table)["Price"]


def test_correlated_columns_are_grouped(real_table):
    diamonds = real_table("ggplot2/diamonds")[::4]
    diamonds = diamonds.with_columns(
        x=pl.when(pl.int_range(pl.len()) % 2 == 0).then(-pl.col.x.exp())
    )
    forest = weald.RandomForestRegressor(10, random_state=0).fit(diamonds, "price")
    alone = by_feature(forest.permutation_importance(diamonds, scoring="per_tree"))
    grouped = by_feature(
        forest.permutation_importance(diamonds, feature_groups="correlated", scoring="per_tree")
    )
    size = grouped.pop("carat + x + y + z")
    assert size > 2 * max(alone.values())
    others = ["cut", "color", "clarity", "depth", "table"]
    assert grouped == pytest.approx({name: alone[name] for name in others})


def test_groups_form_at_spearmans_correlation():
    rng = np.random.default_rng(0)
    rows = (rng.normal(size=(200, 2)) + rng.normal(size=(200, 1))).round()
    forest = weald.RandomForestRegressor(2).fit(rows, rows[:, 0])
    for margin, n_groups in (-1e-9, 1), (1e-9, 2):
        least = spearmanr(rows).statistic + margin
        table = forest.permutation_importance(
            rows, rows[:, 0], feature_groups="correlated", min_correlation=least
        )
        assert len(table) == n_groups


def test_rows_that_had_no_weight_in_training_do_not_count():
    weights = np.arange(60) % 4 > 0
    tables = [
        weald.RandomForestRegressor(20, random_state=0)
        .fit(X, y, sample_weight=weights)
        .permutation_importance(X, y)
        for y in (Y, np.where(weights, Y, 1e6))
    ]
    assert by_feature(tables[1]) == pytest.approx(by_feature(tables[0]))


@pytest.mark.parametrize("kind", [weald.RandomForestClassifier, weald.QuantileForestRegressor])
def test_the_weights_of_the_fit_are_used_or_else_asked_for(kind, tmp_path):
    y, weights = Y.round(), 1.0 + np.arange(60) % 3
    forest = kind(20, random_state=0).fit(X, y, weights)
    expected = forest.permutation_importance(X, y, sample_weight=weights)
    assert not forest.permutation_importance(X, y, sample_weight=1.0).equals(expected)
    for same in (forest, pickle.loads(pickle.dumps(forest)), weald.merge([forest])):
        assert same.permutation_importance(X, y).equals(expected)
    with pytest.raises(ValueError, match="need the training table"):
        forest.permutation_importance(X[:9], y[:9])

    forest.save(tmp_path / "file")
    loaded = weald.load(tmp_path / "file")
    assert loaded.permutation_importance(X, y, sample_weight=weights).equals(expected)
    with pytest.raises(ValueError, match="sample_weight that it was fitted with"):
        loaded.permutation_importance(X, y)
    with pytest.warns(weald.WealdWarning, match="weights were not kept"):
        assert "Permutation" not in weald.report(loaded, X, y).html


def test_results_are_the_same_bits_on_any_threads():
    forest = weald.RandomForestClassifier(137, random_state=0).fit(X, Y.round())
    tables = [forest.set_params(n_jobs=n).permutation_importance(X, Y.round()) for n in (1, 2, 7)]
    assert all(table.equals(tables[0]) for table in tables)


def test_held_out_rows_may_lack_classes_or_add_them():
    labels = np.where(Y > 1, "importance", "other")
    forest = weald.RandomForestClassifier(20, random_state=0).fit(X, labels)
    table = forest.permutation_importance(
        X, np.where(Y > 1, "importance", "new"), oob=False, scoring="per_tree"
    )
    assert_allclose(table["importance"], table["class_importance"] * np.mean(Y > 1))
    assert table["class_other"].is_nan().all()


def test_out_of_bag_needs_the_training_rows_in_any_form():
    forest = weald.RandomForestRegressor(5, random_state=0).fit(X, Y)
    same = X[:, ::-1].to_pandas().astype({"few": "category"})
    assert forest.permutation_importance(same, Y).equals(forest.permutation_importance(X, Y))
    for other in X[::-1], X[:59], X.with_columns(pl.col.a + 1e-9):
        with pytest.raises(ValueError, match=r"need the training table.*oob=False"):
            forest.permutation_importance(other, Y[: len(other)])
    with pytest.raises(ValueError, match="need the training targets"):
        forest.permutation_importance(X, Y[::-1])
    with pytest.raises(ValueError, match="bootstrap=True"):
        forest.set_params(bootstrap=False).fit(X, Y).permutation_importance(X, Y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"feature_groups": "similar"}, "or 'correlated'"),
        ({"feature_groups": {"g": ["c"]}}, "'c', which is not a feature"),
        ({"feature_groups": {"g": []}}, "is empty"),
        ({"feature_groups": {"a": ["b"]}}, "rename it"),
        ({"feature_groups": "correlated", "min_correlation": 0}, "min_correlation=0"),
    ],
)
def test_bad_groups_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        weald.RandomForestRegressor(2).fit(X, Y).permutation_importance(X, Y, **options)
