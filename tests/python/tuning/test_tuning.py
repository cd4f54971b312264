"""Every figure of a search is held against a fresh fit, or against scikit-learn's own loop."""

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone, is_classifier
from sklearn.metrics import log_loss, mean_absolute_error, roc_auc_score
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, check_cv, cross_val_score

import weald
from weald import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)

SIZES = {"min_samples_split": [2, 9, 0.2], "max_depth": [2, 5, None]}


@pytest.fixture(scope="module")
def seats(real_table):
    """Mixed columns, one incomplete. `Sales` is a number, and `ShelveLoc` has three classes."""
    is_known = pl.int_range(pl.len()) % 7 != 0
    return real_table("ISLR/Carseats").with_columns(pl.when(is_known).then("Price").alias("Price"))


def fresh(estimator, result):
    """Each row of the table, with an unfitted estimator that has its settings."""
    for row in result.table.iter_rows(named=True):
        params = {name: row[name] for name in result.parameters}
        whole = {name: int(x) for name, x in params.items() if isinstance(x, float) and x > 1}
        yield row, clone(estimator).set_params(**params | whole)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"min_samples_leaf": 3, "bootstrap": False, "max_samples": 0.6},
        {"splitter": "random", "min_impurity_decrease": 0.002},
        {"max_leaf_nodes": 9},
        {"monotonic_cst": {"Price": -1}},
        {"criterion": "poisson"},
    ],
)
def test_a_regressors_errors_are_those_of_fresh_fits(seats, settings):
    forest = RandomForestRegressor(random_state=3, **settings)
    result = weald.tune(forest, seats, "Sales", {"n_estimators": [2, 20]} | SIZES)
    assert result.table.columns == ["n_estimators", *SIZES, "error"]
    assert result.table.height == 18
    assert result.table["error"].is_sorted()
    for row, model in fresh(forest, result):
        assert row["error"] == pytest.approx(model.fit(seats, "Sales").oob_error_, rel=1e-12)


@pytest.mark.parametrize("y", ["ShelveLoc", "Urban"])
@pytest.mark.parametrize("weights", [None, np.arange(400) % 4 / 10])
def test_a_classifiers_errors_are_the_brier_scores_of_fresh_fits(seats, y, weights):
    forest = RandomForestClassifier(random_state=4)
    grid = {"n_estimators": [4, 20], "criterion": ["gini", "entropy"]} | SIZES
    result = weald.tune(forest, seats, y, grid, sample_weight=weights)
    for row, model in fresh(forest, result):
        brier = model.fit(seats, y, weights)._native.oob_metrics.figures["brier"]
        assert row["error"] == pytest.approx(brier, rel=1e-12)


@pytest.mark.parametrize(
    ("tree", "y"),
    [
        (DecisionTreeRegressor(), "Sales"),
        (DecisionTreeRegressor(cp=None, min_samples_leaf=2, cv=4), "Sales"),
        (DecisionTreeRegressor(missing="surrogate", min_samples_leaf=2, cp=0.002), "Sales"),
        (DecisionTreeRegressor(criterion="poisson", min_samples_leaf=2, cv=3), "Advertising"),
        (DecisionTreeRegressor(max_leaf_nodes=5, cv=3), "Sales"),
        (DecisionTreeClassifier(min_samples_leaf=2, cp=0, risk="misclassification"), "ShelveLoc"),
        (DecisionTreeClassifier(max_features=3, class_weight="balanced", cv=3), "US"),
    ],
)
def test_a_trees_error_and_cp_are_the_best_of_its_cp_table(seats, tree, y):
    tree = clone(tree).set_params(random_state=5)
    grid = {"min_samples_split": [5, 7, 40], "max_depth": [2, 4, None]}
    result = weald.tune(tree, seats, y, grid)
    if getattr(tree, "risk", None) == "auto":
        tree.set_params(risk="brier")
    for row, model in fresh(tree, result):
        best = model.fit(seats, y).prune("min").cp_table_.row(-1, named=True)
        assert (row["error"], row["cp"]) == pytest.approx((best["cv_error"], best["cp"]), rel=1e-9)
    expected = tree.set_params(**result.best_params).fit(seats, y).prune("min")
    assert result.best_estimator.to_text() == expected.to_text()


@pytest.mark.parametrize("groups", [None, "age"])
def test_a_survival_tree_is_tuned_on_its_own_folds(real_table, groups):
    lung, y = real_table("survival/veteran"), ["time", "status"]
    tree = weald.SurvivalTree(random_state=0)
    result = weald.tune(tree, lung, y, {"max_depth": [1, 3]}, cv=4, groups=groups)
    for row, model in fresh(tree, result):
        errors = model.set_params(cv=4).fit(lung, y, groups=groups).cp_table_["cv_error"]
        assert row["error"] == pytest.approx(errors.min(), rel=1e-9)


@pytest.mark.parametrize(
    ("model", "y", "scoring", "ours", "perfect"),
    [
        (RandomForestRegressor(10), "Sales", "neg_mean_squared_error", None, 0),
        (RandomForestRegressor(10), "Sales", "r2", "r2", 1),
        (RandomForestClassifier(10), "ShelveLoc", "accuracy", "accuracy", 1),
        (RandomForestClassifier(10), "ShelveLoc", "neg_brier_score", None, 0),
        (RandomForestClassifier(10), "US", "roc_auc", "roc_auc", 1),
        (DecisionTreeRegressor(), "Sales", "neg_mean_squared_error", None, 0),
        (DecisionTreeClassifier(), "ShelveLoc", "neg_log_loss", "neg_log_loss", 0),
    ],
)
def test_cv_gives_the_figures_of_cross_val_score(seats, model, y, scoring, ours, perfect):
    model = clone(model).set_params(random_state=1)
    grid = {"min_samples_split": [5, 0.2], "max_depth": [2, None]}
    cv = check_cv(3, classifier=is_classifier(model), y=seats[y].to_numpy())
    result = weald.tune(model, seats, y, grid, cv=cv, scoring=ours)
    assert result.trials.height == 4
    for row, one in fresh(model, result):
        scores = cross_val_score(one, seats.drop(y), seats[y].to_numpy(), cv=cv, scoring=scoring)
        assert row["error"] == pytest.approx(perfect - scores.mean(), rel=1e-12)


def test_a_count_of_folds_is_shuffled(seats):
    forest, grid = RandomForestRegressor(30, random_state=0), {"max_features": [3]}
    errors = [
        weald.tune(forest, table, "Sales", grid, cv=5).table["error"][0]
        for table in (seats, seats.sort("Sales"))
    ]
    assert errors[1] == pytest.approx(errors[0], rel=0.15)


@pytest.mark.parametrize("groups", [None, np.arange(100) // 2])
def test_a_count_of_folds_is_stratified(groups):
    held_out = []

    def scorer(model, X, y):
        held_out.append((X[:, 0], y))
        return 0

    X, y = np.arange(100)[:, None], np.arange(100) < 10
    weald.tune(DecisionTreeClassifier(), X, y, {"cp": [0]}, cv=5, scoring=scorer, groups=groups)
    assert [(len(y), y.sum()) for _, y in held_out] == [(20, 2)] * 5
    assert sorted(np.concatenate([x for x, _ in held_out])) == list(range(100))
    assert all(np.ptp(x[~y]) > 20 for x, y in held_out)


def test_overlapping_splits_are_a_repeat_each(seats):
    forest = RandomForestClassifier(10, random_state=1)
    cv = ShuffleSplit(5, test_size=0.5, random_state=0)
    result = weald.tune(forest, seats, "US", {"max_features": [2]}, cv=cv, scoring="accuracy")
    forest.set_params(max_features=2)
    errors = 1 - cross_val_score(forest, seats.drop("US"), seats["US"].to_numpy(), cv=cv)
    assert result.trials["error"].to_list() == pytest.approx(errors)
    assert result.table.row(0)[:3] == pytest.approx((2, errors.mean(), errors.std(ddof=1)))


def test_folds_may_be_numbers_pairs_or_a_splitter(seats):
    forest, grid = RandomForestRegressor(5, random_state=1), {"max_features": [2]}
    numbers = np.arange(400) // 100
    forms = [KFold(4), numbers, numbers.tolist(), KFold(4).split(numbers)]
    forms.append([f"fold {number}" for number in numbers])
    errors = {weald.tune(forest, seats, "Sales", grid, cv=cv).table["error"][0] for cv in forms}
    assert len(errors) == 1


def test_a_validation_table_is_matched_by_name_and_label(seats):
    train, test = seats[:300].filter(pl.col("ShelveLoc") != "Bad"), seats[300:]
    forest = RandomForestClassifier(10, random_state=2)
    shuffled = test.select(reversed(test.columns))
    for validation in (shuffled, (shuffled.drop("ShelveLoc").to_pandas(), test["ShelveLoc"])):
        result = weald.tune(
            forest, train, "ShelveLoc", {"max_depth": [2, 9]}, validation=validation
        )
        for row, model in fresh(forest, result):
            assert row["error"] == model.fit(train, "ShelveLoc").evaluate(test).metrics["brier"]


def test_a_validation_fraction_is_drawn_afresh_for_each_repeat(seats):
    forest, grid = RandomForestRegressor(5, random_state=7), {"max_features": [3]}
    result = weald.tune(forest, seats, "Sales", grid, validation=0.25, repeats=3, random_state=1)
    splits = ShuffleSplit(3, test_size=0.25, random_state=1).split(seats)
    for trial, (train, test) in zip(result.trials.iter_rows(named=True), splits, strict=True):
        forest.set_params(max_features=3, random_state=trial["seed"]).fit(seats[train], "Sales")
        assert trial["error"] == pytest.approx(forest.evaluate(seats[test]).metrics["rmse"] ** 2)
    assert result.best_estimator.in_bag().shape == (400, 5)


def test_repeats_take_the_next_seeds_and_all_candidates_share_them(seats):
    forest = RandomForestRegressor(10, oob_score=False)
    result = weald.tune(forest, seats, "Sales", {"max_features": [2, 5]}, repeats=3, random_state=8)
    assert result.trials["seed"].to_list() == [8, 9, 10] * 2
    for features, seed, error in result.trials["max_features", "seed", "error"].rows():
        model = RandomForestRegressor(10, max_features=features, random_state=seed)
        assert error == model.fit(seats, "Sales").oob_error_
    assert result.best_estimator.random_state == 8
    assert forest.random_state is None


def test_scorers_are_given_out_of_bag_predictions(seats):
    # Three trees leave some rows with no prediction.
    forest, grid = RandomForestClassifier(3, random_state=0), {"max_depth": [3]}
    probabilities = clone(forest).set_params(max_depth=3).fit(seats, "US").oob_decision_function_
    known = ~np.isnan(probabilities[:, 0])
    y, probabilities = seats["US"].to_numpy()[known], probabilities[known]
    auc = weald.tune(forest, seats, "US", grid, scoring="roc_auc").table
    assert auc.row(0) == pytest.approx(
        (3, 1 - (area := roc_auc_score(y, probabilities[:, 1])), area)
    )
    loss = weald.tune(forest, seats, "US", grid, scoring="neg_log_loss").table
    assert loss["error"][0] == pytest.approx(log_loss(y, probabilities))


def test_a_function_that_scores_cannot_see_rows_that_were_in_the_bag(seats):
    forest, grid = RandomForestRegressor(40, random_state=0), {"max_depth": [6]}

    def absolute(model, X, y):
        return -mean_absolute_error(y, model.predict(X))

    result = weald.tune(forest, seats, "Sales", grid, scoring=absolute)
    expected = mean_absolute_error(seats["Sales"], result.best_estimator.oob_prediction_)
    assert result.table["error"][0] == pytest.approx(expected)
    with pytest.raises(ValueError, match="only the X that it is given"):
        weald.tune(forest, seats, "Sales", grid, scoring=lambda m, X, y: absolute(m, X[:9], y[:9]))


def test_a_function_that_scores_held_out_rows_is_given_the_model(seats):
    forest, grid = RandomForestRegressor(5, random_state=0), {"max_depth": [2, 1]}
    result = weald.tune(
        forest, seats, "Sales", grid, cv=KFold(2), scoring=lambda m, X, y: -m.n_nodes_
    )
    assert result.table["max_depth", "error"].rows() == [(1, 15), (2, 35)]


@pytest.mark.parametrize("how", [{"cv": 3}, {"cv": GroupKFold(3)}, {"validation": 0.4}])
@pytest.mark.parametrize("model", [RandomForestClassifier(20), DecisionTreeClassifier(cp=None)])
def test_no_split_divides_a_group(model, how):
    random = np.random.default_rng(0)
    people = {"id": np.arange(150), "x": random.random(150), "y": random.random(150) < 0.5}
    visits = pl.concat([pl.DataFrame(people)] * 4)
    grid = {"min_samples_split": [2]}
    result = weald.tune(model, visits, "y", grid, groups="id", random_state=0, **how)
    assert result.table["error"][0] > 0.3
    assert result.best_estimator.feature_names_in_.tolist() == ["x"]


def test_a_scorer_is_given_rows_of_an_arrow_table_of_string_views(seats):
    views = pa.table(seats)
    assert views.schema.field("ShelveLoc").type == pa.string_view()
    how = {"grid": {"max_depth": [2]}, "cv": 2, "scoring": lambda model, X, y: model.score(X, y)}
    tree = DecisionTreeRegressor(random_state=0)
    ours, expected = (weald.tune(tree, X, "Sales", **how).table for X in (views, seats))
    assert ours.equals(expected)


def test_a_scorer_leaves_a_trees_folds_shuffled():
    x = np.arange(200.0)
    tree = DecisionTreeRegressor(random_state=0)
    result = weald.tune(tree, x[:, None], x, {"cp": [0]}, scoring="r2")
    assert result.table["score"][0] > 0.9


def test_groups_are_out_of_bag_together(seats):
    forest, groups = RandomForestRegressor(10, random_state=0), np.arange(400) // 8
    result = weald.tune(forest, seats, "Sales", {"max_depth": [2, 9]}, groups=groups)
    for row, model in fresh(forest, result):
        expected = model.fit(seats, "Sales", groups=groups).oob_error_
        assert row["error"] == pytest.approx(expected, rel=1e-12)


def test_a_tree_is_pruned_by_folds_that_keep_groups_whole(seats):
    tree, groups = DecisionTreeRegressor(cp=0, random_state=0), np.arange(400) // 8
    result = weald.tune(tree, seats, "Sales", {"max_depth": [9]}, groups=groups)
    expected = tree.set_params(max_depth=9).fit(seats, "Sales", groups=groups).prune("min")
    assert result.table["error"][0] == pytest.approx(expected.cp_table_["cv_error"][-1])
    assert result.best_estimator.to_text() == expected.to_text()


def test_a_quantile_forest_comes_back_with_its_targets(seats):
    forest = weald.QuantileForestRegressor(10, random_state=0)
    result = weald.tune(forest, seats, "Sales", {"min_samples_split": [6, 30]})
    forest.set_params(**result.best_params).fit(seats, "Sales")
    assert result.table["error"][0] == pytest.approx(forest.oob_error_, rel=1e-12)
    assert (result.best_estimator.predict_interval(seats) == forest.predict_interval(seats)).all()
