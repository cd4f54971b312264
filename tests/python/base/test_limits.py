"""Requests that are too large are refused with their size, and the process lives on."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

import weald

MODELS = [weald.RandomForestRegressor, weald.DecisionTreeRegressor]


def zeros(*shape):
    """An array of any size that takes no memory."""
    return np.broadcast_to(np.float32(0), shape)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("shape", "error", "message"),
    [
        ((2**32 + 5, 1), ValueError, "X has 4294967301 rows, but the limit is 2000000000"),
        ((2, 2**29), ValueError, "X has 536870912 columns, but the limit is 10000000"),
        ((10**9, 10**5), MemoryError, r"1000000000 x 100000 needs 100040\.0 GB"),
    ],
)
def test_a_table_that_is_too_large(model, shape, error, message):
    with pytest.raises(error, match=message):
        model().fit(zeros(*shape), zeros(shape[0]))


def test_a_sparse_matrix_that_is_too_wide():
    with pytest.raises(ValueError, match="10000001 columns"):
        weald.RandomForestRegressor().fit(sparse.csr_array((2, 10**7 + 1)), [0, 1])


@pytest.mark.parametrize("model", MODELS)
def test_predictions_that_cannot_fit(model):
    with pytest.raises(MemoryError, match=r"\(10000000000000 x 1\) needs 80000\.0 GB"):
        model().fit([[0], [1]], [0, 1]).predict(zeros(10**13, 1))


@pytest.mark.parametrize("model", [weald.RandomForestClassifier, weald.DecisionTreeClassifier])
class TestClasses:
    def test_too_many(self, model):
        with pytest.raises(ValueError, match=r"70000 classes, but the limit is 65536.*regressor"):
            model().fit(zeros(70_000, 1), np.arange(70_000))

    def test_a_continuous_target_is_named(self, model):
        with pytest.raises(ValueError, match="continuous"):
            model().fit(zeros(3, 1), [0.5, 1.5, 2.0])

    def test_a_continuous_target_in_whole_numbers_is_named(self, model, real_table):
        houses = real_table("modeldata/ames").select("Lot_Area", "Sale_Price")
        # Warnings are errors in these tests, so this also shows that it comes before the fit.
        with pytest.raises(weald.WealdWarning, match=r"1,032 classes in 2,930 rows.*regressor"):
            model().fit(houses, "Sale_Price")


def test_a_forest_that_cannot_fit_is_refused_after_one_tree():
    X = np.random.default_rng(0).random((100_000, 1))
    with pytest.raises(MemoryError, match=r"10000000 trees of about \d+ nodes needs \d+\.\d GB"):
        weald.RandomForestRegressor(10**7, oob_score=False).fit(X, X[:, 0])


def test_out_of_bag_votes_that_cannot_fit_are_refused_before_any_tree():
    n_rows = 1_000_000
    with pytest.raises(MemoryError, match=r"1000000 rows of 60000 classes needs \d+\.\d GB"):
        weald.RandomForestClassifier().fit(zeros(n_rows, 1), np.arange(n_rows) % 60_000)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    ("model", "shape"),
    [
        ("RandomForestRegressor(2000, n_jobs=2)", (100_000, 2)),
        ("RandomForestRegressor(2, n_jobs=2)", (1_000_000, 30)),
        ("DecisionTreeRegressor(cv=0, n_jobs=2)", (8_000_000, 1)),
    ],
    ids=["trees", "ranks", "rows"],
)
def test_a_fit_that_outgrows_ulimit_is_refused(model, shape):
    script = f"""
import pathlib, resource, numpy as np, pytest, weald
X = np.random.default_rng(0).random({shape})
model = weald.{model}.fit(X[:99], X[:99, 0])
used = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 300_000_000,) * 2)
with pytest.raises(MemoryError, match="needs"):
    model.fit(X, X[:, 0])
model.fit(X[:999], X[:999, 0])
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("model", MODELS)
class TestScale:
    X = np.random.default_rng(0).random((200, 2))
    y = X[:, 0] + X[:, 1] ** 2

    @pytest.mark.parametrize(("unit", "weight"), [(2.0**-460, 1), (2.0**490, 1), (1, 2.0**-400)])
    def test_figures_are_those_of_an_ordinary_scale(self, model, unit, weight):
        def figures(y, weight):
            weights = weight * (1 + np.arange(200) % 2)
            fitted = model(random_state=0).fit(self.X, y, weights)
            return [fitted.score(self.X, y, weights), *fitted.feature_importances_, fitted.n_nodes_]

        assert figures(self.y * unit, weight) == pytest.approx(figures(self.y, 1))

    @pytest.mark.parametrize(
        ("unit", "weight", "culprit"),
        [(1e-170, 1, "y"), (1e-100, 1e-150, "sample_weight"), (1e100, 1e150, "sample_weight")],
    )
    def test_squares_that_a_float_cannot_hold_are_refused(self, model, unit, weight, culprit):
        for call in model().fit, model().fit(self.X, self.y).score:
            with pytest.raises(ValueError, match=f"rescale {culprit}"):
                call(self.X, self.y * unit, np.full(200, weight))
