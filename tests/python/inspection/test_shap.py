"""SHAP values, against Shapley's definition."""

from itertools import combinations
from math import comb

import numpy as np
import pytest
from models import (
    AUTO_FORESTS,
    SEVERAL_TARGETS,
    SURVIVAL,
    fit,
    outputs,
    single_trees,
    training_table,
)
from numpy.testing import assert_allclose, assert_array_equal
from samples import mixed_table

import weald


def explained(model, X):
    return model.shap_values(X).reshape(len(X), model.n_features_in_, -1)


def by_subsets(worth, n_features):
    """Shapley's definition."""
    values = []
    for feature in range(n_features):
        others = [other for other in range(n_features) if other != feature]
        values.append(
            sum(
                (worth({*known, feature}) - worth(set(known))) / comb(n_features - 1, size)
                for size in range(n_features)
                for known in combinations(others, size)
            )
        )
    return np.array(values) / n_features


def pairs_by_subsets(worth, n_features):
    """Half of Shapley's interaction index, with what is left of each value on the diagonal."""
    values = by_subsets(worth, n_features)
    matrix = np.zeros((n_features, *values.shape))
    for a, b in combinations(range(n_features), 2):
        others = set(range(n_features)) - {a, b}
        for size in range(n_features - 1):
            for known in map(set, combinations(others, size)):
                gain = (
                    worth(known | {a, b}) - worth(known | {a}) - worth(known | {b}) + worth(known)
                )
                matrix[[a, b], [b, a]] += gain / (2 * (n_features - 1) * comb(n_features - 2, size))
    matrix[np.diag_indices(n_features)] = values - matrix.sum(axis=1)
    return matrix


@pytest.mark.parametrize("n_classes", [None, 2, 5])
def test_on_a_full_grid_values_equal_shapleys_over_mean_predictions(n_classes):
    # Features that are independent in the sample make following paths the same as averaging.
    X = np.indices([3, 4, 2, 3]).reshape(4, -1).T
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=len(X)) if n_classes else rng.normal(size=len(X))
    kind = weald.RandomForestClassifier if n_classes else weald.RandomForestRegressor
    forest = kind(5, bootstrap=False, min_samples_split=4, categorical_features=[1], random_state=0)
    predicted = outputs(forest.fit(X, y), X)
    for row, values in zip(X, explained(forest, X), strict=True):

        def worth(known, row=row):
            return predicted[(row == X)[:, list(known)].all(axis=1)].mean(axis=0)

        assert_allclose(values, by_subsets(worth, 4), atol=1e-13)
    assert_allclose(forest.expected_value_, predicted.mean(axis=0), atol=1e-13)


def by_following_paths(tree, row, definition=by_subsets):
    """Shapley's values, where an unknown feature sends a row both ways by the training weights."""
    nodes = {node["node"]: node for node in tree.nodes().iter_rows(named=True)}
    names = list(row)

    def mean_below(node, known):
        if node["feature"] is None:
            shares = [share for name, share in node.items() if name.startswith("probability")]
            return np.array(shares or [node["value"]])
        left, right = node["children"]
        if names.index(node["feature"]) not in known:
            parts = [side["weight"] * mean_below(side, known) for side in (left, right)]
            return sum(parts) / node["weight"]
        cell, goes_left = row[node["feature"]], node["missing_left"]
        if isinstance(cell, float):
            goes_left = cell <= node["threshold"]
        elif cell is not None and cell in node["left_levels"] + node["right_levels"]:
            goes_left = cell in node["left_levels"]
        return mean_below(left if goes_left else right, known)

    for node in list(nodes.values())[1:]:
        nodes[node["parent"]].setdefault("children", []).append(node)
    return definition(lambda known: mean_below(nodes[0], known), len(names))


@pytest.mark.parametrize("classes", [False, True])
def test_values_equal_shapleys_over_every_subset_of_features(classes):
    X, y = mixed_table(250)
    kind = weald.RandomForestClassifier if classes else weald.RandomForestRegressor
    forest = kind(3, min_samples_leaf=2, random_state=0)
    forest.fit(X, y.round() if classes else y, sample_weight=1 + np.arange(250) % 5 / 3)
    trees = [forest.tree(at) for at in range(3)]
    for row, values in zip(X[:15].to_dicts(), explained(forest, X), strict=False):
        slow = np.mean([by_following_paths(tree, row) for tree in trees], axis=0)
        assert_allclose(values, slow, rtol=0, atol=1e-13)
    assert_allclose(
        explained(trees[0], X[0])[0], by_following_paths(trees[0], X.to_dicts()[0]), atol=1e-13
    )


def test_values_of_single_trees_add_up_to_the_prediction():
    X, y = mixed_table(300)
    for tree in single_trees(X, y):
        assert tree.n_nodes_ > 20
        total = explained(tree, X).sum(axis=1) + tree.expected_value_
        assert_allclose(total, outputs(tree, X), rtol=0, atol=1e-12)


@pytest.mark.parametrize("classes", [False, True])
def test_values_add_up_to_the_prediction(classes):
    X, y = mixed_table(700)
    kind = weald.RandomForestClassifier if classes else weald.RandomForestRegressor
    forest = kind(20, min_samples_leaf=2, random_state=0)
    forest.fit(X, y.round() if classes else y, sample_weight=np.arange(700) % 5 / 3)
    total = explained(forest, X).sum(axis=1) + forest.expected_value_
    assert_allclose(total, outputs(forest, X), rtol=0, atol=1e-12)


def test_values_add_up_at_depth_100(tree_regressor, tree_classifier):
    X, y = np.eye(200), np.arange(200) % 2
    for tree in tree_regressor().fit(X, y), tree_classifier().fit(X, y):
        assert tree.n_nodes_ == 201
        total = explained(tree, X).sum(axis=1) + tree.expected_value_
        assert_allclose(total, outputs(tree, X), rtol=0, atol=1e-12)


def test_a_chain_of_thousands_of_splits_is_explained(tree_regressor):
    X, y = np.arange(5000.0)[:, None], np.arange(5000) % 2
    tree = tree_regressor().fit(X, y)
    assert_allclose(tree.shap_values(X[::99])[:, 0], y[::99] - 0.5, rtol=0, atol=1e-9)


def test_a_large_offset_in_y_costs_no_digits(tree_regressor):
    X = np.indices([2, 2]).reshape(2, -1).T
    tree = tree_regressor().fit(X, 1e12 + X @ [1, 0.25])
    assert_allclose(tree.shap_values(X), (X - 0.5) * [1, 0.25], rtol=0, atol=1e-14)


def test_values_do_not_depend_on_threads_other_rows_or_column_order():
    X, y = mixed_table(150)
    forest = weald.RandomForestRegressor(7, n_jobs=1, random_state=0).fit(X, y)
    values = forest.shap_values(X)
    forest.set_params(n_jobs=7)
    assert_array_equal(forest.shap_values(X[:, ::-1]), values)
    assert_array_equal(forest.shap_values(X[77]), values[[77]])


def test_no_rows_one_class_and_no_splits():
    X, y = mixed_table(30)
    assert weald.RandomForestRegressor(2).fit(X, y).shap_values(X[:0]).shape == (0, 4)
    forest = weald.RandomForestClassifier(2).fit(X, ["only"] * 30)
    assert_array_equal(forest.shap_values(X), np.zeros((30, 4, 1)))
    assert forest.expected_value_.tolist() == [1]


@pytest.mark.parametrize("classes", [False, True])
def test_interactions_equal_their_definition(classes):
    X, y = mixed_table(250)
    kind = weald.RandomForestClassifier if classes else weald.RandomForestRegressor
    forest = kind(2, min_samples_leaf=2, random_state=0)
    forest.fit(X, y.round() if classes else y, sample_weight=1 + np.arange(250) % 5 / 3)
    found, trees = forest.shap_interaction_values(X), [forest.tree(0), forest.tree(1)]
    assert found.shape[:3] == (250, 4, 4)
    for at in 0, 13, 63, 249:
        slow = [by_following_paths(tree, X.row(at, named=True), pairs_by_subsets) for tree in trees]
        assert_allclose(found[at].reshape(4, 4, -1), np.mean(slow, axis=0), rtol=0, atol=1e-13)
    forest.set_params(n_jobs=5)
    assert_array_equal(forest.shap_interaction_values(X[77]), found[[77]])


def test_interactions_of_every_model_are_symmetric_and_add_up_to_the_values():
    X, y = mixed_table(300)
    cases = [(tree, X[:70]) for tree in single_trees(X, y)]
    cases += [
        (fit(kind), training_table()[:9]) for kind in AUTO_FORESTS | SEVERAL_TARGETS | SURVIVAL
    ]
    cases += [(weald.AutoForestClassifier(effort="quick").fit(X, y > 1), X[:9])]
    for model, rows in cases:
        pairs, values = model.shap_interaction_values(rows), model.shap_values(rows)
        if isinstance(pairs, list):
            pairs, values = np.concatenate(pairs, axis=-1), np.concatenate(values, axis=-1)
        assert_array_equal(pairs, pairs.swapaxes(1, 2))
        assert_allclose(pairs.sum(axis=2), values, rtol=0, atol=1e-12)


def test_interactions_that_cannot_fit_are_refused():
    X = np.random.default_rng(0).random((200, 20_000), dtype=np.float32)
    forest = weald.RandomForestRegressor(1, max_depth=1).fit(X, X[:, 0] + X[:, 1])
    with pytest.raises(MemoryError, match="200 x 20000 x 20000"):
        forest.shap_interaction_values(X)
