"""Sparse tables: one model from every form, and the answers that the dense kernels give."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

import weald

# A table is fitted as sparse from 2**20 cells and 128 columns on, if at most 1 in 32 is not 0.
SHAPE = (1024, 1024)
FOREST = {"n_estimators": 3, "random_state": 0, "n_jobs": 2}
TREE = {"cp": None, "cv": 0, "max_depth": 12, "min_samples_split": 20, "random_state": 0}


def table(seed, density=0.01, shape=SHAPE):
    """Cells of both signs, some missing, with empty rows and columns and two full columns."""
    random = np.random.default_rng(seed)
    X = random.normal(size=shape).round(1) * (random.random(shape) < density)
    X[:, :8] = random.normal(size=(shape[0], 8)) * (random.random((shape[0], 8)) < 0.15)
    X[:, 8], X[:, 9] = random.normal(size=shape[0]), random.integers(0, 4, shape[0])
    X[:, 10] = X[:, 0] * (random.random(shape[0]) < 0.9)
    y = X[:, :8] @ np.arange(8.0, 0, -1) + X[:, 8] + (X[:, 9] == 2) + random.normal(size=shape[0])
    X[random.random(shape) < density / 20] = np.nan
    X[random.random(shape[0]) < 0.03, 0] = np.nan
    X[:20], X[:, -20:] = 0, 0
    return X, y


def fit_arguments(y):
    classes = np.digitize(y, [-3, 0, 3])
    weights = np.random.default_rng(0).choice([0.0, 0.01, 1.0, 100.0], len(y))
    return {
        "number": {"y": y},
        "weighted": {"y": y, "sample_weight": weights},
        "count": {"y": np.maximum(y, 0).round()},
        "classes": {"y": classes},
        "weighted classes": {"y": classes, "sample_weight": weights},
        "numbers": {"y": np.column_stack([y, y[::-1]])},
        "times": {"y": (np.exp(y / 20), classes != 1)},
        "none": {},
    }


MODELS = [
    (weald.RandomForestRegressor(max_features="sqrt", **FOREST), "weighted"),
    (weald.RandomForestRegressor(max_features=50, splitter="random", **FOREST), "numbers"),
    (weald.RandomForestClassifier(categorical_features=[9], **FOREST), "classes"),
    (weald.QuantileForestRegressor(max_features="log2", **FOREST), "number"),
    (weald.SurvivalForest(**FOREST), "times"),
    (
        weald.RandomForestRegressor(
            criterion="absolute_error", max_features=9, max_depth=20, **FOREST
        ),
        "number",
    ),
    (weald.UnsupervisedForest(**FOREST), "none"),
    (
        weald.DecisionTreeClassifier(missing="surrogate", cv=2, max_depth=4, random_state=0),
        "classes",
    ),
]


def saved(model, path):
    model.save(path / "model.weald")
    return (path / "model.weald").read_bytes()


@pytest.mark.parametrize(("density", "shape"), [(0.01, SHAPE), (0.04, SHAPE), (0.01, (300, 400))])
@pytest.mark.parametrize(("model", "target"), MODELS)
def test_a_matrix_and_its_dense_form_give_one_model(model, target, density, shape, tmp_path):
    X, y = table(len(target), density, shape)
    given = fit_arguments(y)[target]
    dense = clone(model).fit(X, **given)
    packed = clone(model).set_params(n_jobs=1).fit(sparse.csr_array(X), **given)
    packed.set_params(n_jobs=dense.n_jobs)
    assert saved(dense, tmp_path) == saved(packed, tmp_path)
    if target == "none":
        assert_array_equal(
            dense.proximity(sparse.csc_array(X), kind="oob"), packed.proximity(X, kind="oob")
        )
        return
    new = table(99, density, shape)[0]
    for rows in (new, new[30:31], new[:0]):
        assert_array_equal(dense.apply(sparse.csc_array(rows)), packed.apply(rows))


@pytest.mark.parametrize(
    ("kind", "settings", "target"),
    [
        (weald.DecisionTreeRegressor, {}, "number"),
        (weald.DecisionTreeRegressor, {"missing": "surrogate"}, "weighted"),
        (weald.DecisionTreeRegressor, {"criterion": "absolute_error", "max_depth": 6}, "number"),
        (weald.DecisionTreeRegressor, {"criterion": "poisson"}, "count"),
        (weald.DecisionTreeRegressor, {"min_samples_leaf": 4}, "numbers"),
        (weald.DecisionTreeClassifier, {"categorical_features": [9]}, "classes"),
        (weald.DecisionTreeClassifier, {"criterion": "entropy"}, "weighted classes"),
    ],
)
def test_a_tree_equals_that_of_the_dense_kernels(kind, settings, target):
    """Adding 1 to every cell keeps their order, and leaves the table no longer sparse."""
    X, y = table(1)
    given = fit_arguments(y)[target]
    packed = kind(**TREE | settings).fit(sparse.csr_array(X), **given)
    shifted = kind(**TREE | settings).fit(X + 1, **given)
    assert packed.n_nodes_ > 20
    assert_array_equal(packed.apply(sparse.csr_array(X)), shifted.apply(X + 1))
    found, expected = packed.surrogates(), shifted.surrogates()
    assert found["feature"].to_list() == expected["feature"].to_list() != []
    assert_allclose(found["agreement"], expected["agreement"])


@pytest.mark.parametrize("max_features", [1, 128, 512])
def test_a_small_node_draws_its_features_with_the_usual_odds(max_features):
    """Of two features that vary, the worse wins only if it is in an earlier set of candidates."""
    X = sparse.coo_array(([1, 1, 1], ([0, 1, 0], [5, 5, 700])), SHAPE)
    y, weights = np.arange(1024) < 2, np.arange(1024) < 4
    settings = {"bootstrap": False, "max_depth": 1, "min_samples_split": 2, "random_state": 0}
    forest = weald.RandomForestRegressor(3000, max_features=max_features, **settings)
    forest.fit(X, y * 1.0, sample_weight=weights * 1.0)
    worse_won = 3 * forest.predict(sparse.csr_array((1, 1024)))[0]
    assert worse_won == pytest.approx((1 - (max_features - 1) / 1023) / 2, abs=0.03)


def test_every_tool_answers_alike_for_both_forms():
    X, y = table(2)
    packed = sparse.csr_array(X)
    forest = weald.RandomForestRegressor(max_features="sqrt", max_depth=30, **FOREST)
    forest.fit(packed, y, groups=np.arange(len(y)) // 3)
    calls = [
        forest.predict,
        lambda X: forest.evaluate(X, y).metrics["rmse"],
        lambda X: forest.shap_values(X[100:103]),
        lambda X: forest.proximity(X[:200]),
        lambda X: forest.partial_dependence(X, 1).to_numpy(),
        lambda X: forest.permutation_importance(X, y).sort("feature")["importance", "std_error"],
    ]
    for call in calls:
        assert_allclose(call(packed), call(X), rtol=1e-9, atol=1e-15)
    assert set(forest.importance()["feature"][:3]) <= {f"x{at}" for at in range(11)}
    first, second = (
        weald.tune(forest, own, y, {"max_features": [8, 64]}, cv=2) for own in (X, packed)
    )
    assert first.table.equals(second.table)


def test_an_isolation_forest_scores_both_forms_alike():
    X = table(4)[0]
    dense, packed = (
        weald.IsolationForest(n_estimators=5, random_state=0).fit(own)
        for own in (X, sparse.csr_array(X))
    )
    assert_array_equal(dense.score_samples(sparse.csr_array(X)), packed.score_samples(X))


def untidy(X):
    """Rows whose entries are out of order, are split in two, and include zeros."""
    cells = sparse.coo_array(X)
    order = np.argsort(np.tile(cells.row, 3), kind="stable")
    values = np.concatenate([cells.data * 3, cells.data * -2, np.zeros(cells.nnz)])[order]
    columns = np.concatenate([cells.col, cells.col, cells.col[::-1]])[order]
    return sparse.csr_array((values, columns, 3 * sparse.csr_array(X).indptr), X.shape)


def with_long_indices(X):
    X = sparse.csc_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def test_every_form_gives_one_model():
    X, y = table(3)
    X = np.round(X * 4)
    model = weald.RandomForestClassifier(**FOREST)
    expected = model.fit(X, y > 0).predict_proba(X)
    forms = [sparse.csr_matrix, sparse.coo_matrix, sparse.lil_array, sparse.bsr_array]
    forms += [untidy, with_long_indices, lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0))]
    for form in forms:
        own = form(X)
        assert_array_equal(model.fit(own, y > 0).predict_proba(own), expected)


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint16, np.int64, np.float32, np.longdouble])
def test_duplicates_add_up_as_in_the_dense_form(dtype, tree_regressor):
    random = np.random.default_rng(0)
    positions = random.integers(0, 40, 300), random.integers(0, 3, 300)
    X = sparse.coo_array(((100 * random.random(300)).astype(dtype), positions), (40, 3))
    y = random.normal(size=40)
    packed, dense = tree_regressor().fit(X, y), tree_regressor().fit(X.toarray(), y)
    new = 200 * random.random((500, 3)) ** 4
    assert_array_equal(packed.predict(new), dense.predict(new))
    assert_array_equal(dense.predict(X), dense.predict(X.toarray()))


@pytest.mark.parametrize(
    ("layout", "name", "damage"),
    [
        ("csr", "indices", [0, 1, 3]),
        ("csr", "indices", [0, -1, 2]),
        ("csc", "indices", [0, 1, 2**40]),
        ("csr", "indices", [0, 1]),
        ("csr", "indices", [0.0, 1.0, 2.0]),
        ("csr", "indptr", [0, 2, 1, 3]),
        ("csr", "indptr", [0, 1, 2, 9]),
        ("csc", "indptr", [1, 1, 2, 3]),
        ("csc", "indptr", [0, 3]),
        ("coo", "row", [0, 1, 3]),
        ("coo", "data", [1.0]),
    ],
)
def test_a_damaged_matrix_is_refused(layout, name, damage):
    X = sparse.coo_array(np.eye(3)).asformat(layout)
    model = weald.RandomForestRegressor(2).fit(X, [1, 2, 3])
    setattr(X, name, np.array(damage))
    for call in (lambda: model.predict(X), lambda: model.fit(X, [1, 2, 3])):
        with pytest.raises(ValueError, match="damaged sparse matrix"):
            call()


def test_a_table_of_more_cells_than_memory_is_fitted():
    n_rows, n_columns = 400_000, 100_000
    rows = np.arange(0, n_rows, 100)
    X = sparse.coo_array((np.ones(len(rows)), (rows, rows % 7 * 1000)), (n_rows, n_columns))
    y = np.zeros(n_rows)
    y[rows] = rows % 7
    for model in (weald.RandomForestRegressor(2), weald.DecisionTreeRegressor(cp=None, cv=0)):
        assert_allclose(model.fit(X, y).predict(X), y)
    with pytest.raises(MemoryError, match="SHAP values"):
        model.shap_values(X)


@pytest.mark.parametrize("name", ["regressor", "unsupervised"])
def test_a_forest_that_was_fitted_on_every_cell_still_knows_its_table(name):
    """These were saved by a release that hashed and shuffled a sparse table as a dense one."""
    forest = weald.load(Path(__file__).with_name("sparse_files") / f"{name}.weald")
    X = sparse.csr_array(np.multiply.outer(np.arange(1, 1025), np.arange(1, 1025)) % 101 == 1)
    assert forest.proximity(X, kind="oob").shape == (1024, 1024)
    with pytest.raises(ValueError, match="training table"):
        forest.proximity(X[::-1], kind="oob")
