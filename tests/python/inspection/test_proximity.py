"""Proximities and what is built on them, against their plain definitions."""

import pickle

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from weald import RandomForestClassifier, RandomForestRegressor, UnsupervisedForest, load

KINDS = ["all", "oob", "gap"]


@pytest.fixture(scope="module")
def seats(real_table):
    """Carseats with gaps in a numeric and a text column: 150 rows to fit, and 40 new ones."""
    gaps = np.random.default_rng(0).random((2, 400)) < 0.1
    table = real_table("ISLR/Carseats").with_columns(
        pl.when(pl.Series(~gaps[0])).then("Price").alias("Price"),
        pl.when(pl.Series(~gaps[1])).then("ShelveLoc").alias("ShelveLoc"),
    )
    return table.head(150), table.tail(40)


@pytest.fixture(scope="module", params=[5, 70])
def forest(request, seats):
    return RandomForestRegressor(request.param, random_state=0).fit(seats[0], "Sales")


def share(parts, wholes):
    return np.divide(parts, wholes, out=np.zeros(parts.shape), where=wholes > 0)


def plain_proximity(forest, X, Y, kind, train):
    def counted(table):
        out_of_bag = kind != "all" and table is train
        return forest.in_bag() == 0 if out_of_bag else np.ones_like(forest.apply(table), bool)

    same = forest.apply(X)[:, None] == forest.apply(Y)[None]
    if kind == "gap":
        draws = same * forest.in_bag()[None]
        shares = draws / draws.sum(axis=1, keepdims=True) * counted(X)[:, None]
        return share(shares.sum(axis=2), counted(X).sum(axis=1, keepdims=True))
    both = counted(X)[:, None] & counted(Y)[None]
    return share((same & both).sum(axis=2), both.sum(axis=2))


def plain_top(dense, k):
    kept = np.argsort(-dense, axis=1, kind="stable")[:, :k]
    top = np.zeros_like(dense)
    np.put_along_axis(top, kept, np.take_along_axis(dense, kept, axis=1), axis=1)
    return top


@pytest.mark.parametrize("kind", KINDS)
def test_proximity_equals_its_definition(forest, seats, kind):
    train, new = seats
    for X, Y in [(train, None), (train, train), (new, train)] + [(train, new)] * (kind != "gap"):
        expected = plain_proximity(forest, X, X if Y is None else Y, kind, train)
        np.testing.assert_allclose(forest.proximity(X, Y, kind), expected, rtol=1e-13)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("k", [1, 7, 10**30])
def test_top_k_keeps_the_largest_and_on_a_tie_the_earlier(forest, seats, kind, k):
    train, new = seats
    for X, Y in [(train, None), (new, train)]:
        dense, top = forest.proximity(X, Y, kind), forest.proximity(X, Y, kind, top_k=k)
        if Y is None:
            np.fill_diagonal(dense, 0)
        assert top.format == "csr"
        assert top.has_canonical_format
        assert top.data.all()
        np.testing.assert_array_equal(top.toarray(), plain_top(dense, min(k, 150)))


@pytest.mark.parametrize(
    "settings", [{}, {"bootstrap": False, "max_samples": 0.6}, {"min_samples_leaf": 9}]
)
@pytest.mark.parametrize("weighted", [False, True])
def test_gap_weights_give_the_forests_predictions(seats, settings, weighted):
    train, new = seats
    weights = np.random.default_rng(0).choice([0, 0.1, 1, 30], 150) if weighted else None
    forest = RandomForestRegressor(40, random_state=0, **settings).fit(train, "Sales", weights)
    y = train["Sales"].to_numpy()
    among = forest.proximity(train, kind="gap")
    np.testing.assert_allclose(among @ y, forest.oob_prediction_, rtol=1e-12)
    between = forest.proximity(new, train, "gap", sample_weight=weights)
    np.testing.assert_allclose(between @ y, forest.predict(new), rtol=1e-12)


def test_gap_weights_give_a_classifiers_probabilities(seats):
    train = seats[0]
    settings = {"min_samples_leaf": 3, "class_weight": "balanced", "random_state": 0}
    forest = RandomForestClassifier(40, **settings).fit(train, "US")
    one_hot = train["US"].to_numpy()[:, None] == forest.classes_
    np.testing.assert_allclose(
        forest.proximity(train, kind="gap") @ one_hot, forest.oob_decision_function_, rtol=1e-12
    )


def test_rows_of_a_drawn_group_are_not_out_of_bag(seats):
    train, groups = seats[0], np.arange(150) // 3
    forest = RandomForestRegressor(40, random_state=0).fit(train, "Sales", groups=groups)
    found = forest.proximity(train, kind="gap")
    assert not found[groups[:, None] == groups].any()
    np.testing.assert_allclose(found @ train["Sales"].to_numpy(), forest.oob_prediction_)


def test_gap_refuses_weights_that_are_not_the_training_ones(seats, tmp_path):
    train, weights = seats[0], np.linspace(0.5, 1.5, 150)
    RandomForestRegressor(10, random_state=0).fit(train, "Sales", weights).save(tmp_path / "file")
    for wrong in [None, weights[::-1], weights[:10], weights * np.nan]:
        with pytest.raises(ValueError, match="pass the sample_weight"):
            load(tmp_path / "file").proximity(train, kind="gap", sample_weight=wrong)


@pytest.mark.parametrize("kind", ["oob", "gap"])
def test_out_of_bag_kinds_know_the_training_table(forest, seats, kind):
    train, new = seats
    for tables in [(new,), (train.reverse(),), (new, new)]:
        with pytest.raises(ValueError, match="pass the table that the forest was fitted on"):
            forest.proximity(*tables, kind=kind)
    recast = train.to_pandas().iloc[:, ::-1].astype({"Urban": "category", "Age": "float32"})
    assert (forest.proximity(recast, kind=kind) == forest.proximity(train, kind=kind)).all()
    unbagged = RandomForestRegressor(3, bootstrap=False).fit(train, "Sales")
    with pytest.raises(ValueError, match="no row is out of bag"):
        unbagged.proximity(train, kind=kind)


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("proximity", {"kind": "near"}, "kind='near'"),
        ("proximity", {"top_k": 0}, "top_k=0"),
        ("proximity", {"top_k": 2.5}, "top_k=2.5"),
        ("proximity", {"exact": "yes"}, "exact='yes'"),
        ("outlier_scores", {"exact": 1}, "exact=1"),
        ("embed", {"n_components": 0}, "n_components=0"),
        ("embed", {"n_components": 40}, "fewer than the 40 rows"),
    ],
)
def test_bad_arguments_are_named(forest, seats, method, arguments, message):
    with pytest.raises(ValueError, match=message):
        getattr(forest, method)(seats[1], **arguments)


def test_zero_rows(forest, seats):
    new, none = seats[1], seats[1].clear()
    for top_k in [None, 3]:
        assert forest.proximity(none, top_k=top_k).shape == (0, 0)
        assert forest.proximity(none, new, top_k=top_k).shape == (0, 40)
        assert forest.proximity(new, none, top_k=top_k).shape == (40, 0)
    assert forest.outlier_scores(none).shape == (0,)


def test_more_pairs_than_32_bits_can_count():
    X = np.arange(70_000.0)[:, None]
    forest = RandomForestRegressor(2, random_state=0).fit(X, np.sin(X[:, 0] / 100))
    top, leaves = forest.proximity(X, top_k=3), forest.apply(X)
    rows = [0, 32_768, 65_535, 65_536, 69_999]
    dense = (leaves[rows, None] == leaves[None]).mean(axis=2)
    dense[range(len(rows)), rows] = 0
    np.testing.assert_array_equal(top[rows].toarray(), plain_top(dense, 3))
    with pytest.raises(MemoryError, match=r"top_k.*10000000 x 10000000.*800000.0 GB"):
        forest.proximity(np.broadcast_to(0.0, (10**7, 1)))
    assert forest.proximity(X[:1]) == 1


def plain_outliers(proximity, classes):
    scores = 1 / (proximity**2 * (classes[:, None] == classes)).sum(axis=1)
    for label in np.unique(classes):
        deviations = scores[classes == label] - np.median(scores[classes == label])
        scores[classes == label] = deviations / (1.4826 * np.median(abs(deviations)))
    return scores


def test_outlier_scores_equal_their_definition(seats):
    train = seats[0]
    forest = RandomForestClassifier(50, random_state=0).fit(train, "US")
    expected = plain_outliers(forest.proximity(train), train["US"].to_numpy())
    np.testing.assert_allclose(forest.outlier_scores(train), expected, atol=1e-12)
    forest = RandomForestRegressor(50, random_state=0).fit(train, "Sales")
    expected = plain_outliers(forest.proximity(train), np.zeros(150))
    np.testing.assert_allclose(forest.outlier_scores(train, "Sales"), expected, atol=1e-12)


def test_a_mislabelled_row_is_the_outlier(real_table):
    iris = real_table("datasets/iris")
    X, y = iris.drop("Species"), iris["Species"].clone().scatter(7, "virginica")
    forest = RandomForestClassifier(100, random_state=0).fit(X, y)
    assert forest.outlier_scores(X, y).argmax() == 7
    with pytest.raises(ValueError, match="y is needed"):
        forest.outlier_scores(X)
    with pytest.raises(ValueError, match="150 rows, but y has 3"):
        forest.outlier_scores(X, y[:3])


def test_identical_rows_are_no_outliers_and_have_one_place():
    X = np.ones((30, 2))
    forest = RandomForestRegressor(5).fit(X, np.arange(30))
    assert not forest.outlier_scores(X).any()
    assert not forest.embed(X).any()


def test_embedding_is_classical_scaling(forest, seats):
    train = seats[0]
    centre = np.eye(150) - 1 / 150
    values, vectors = np.linalg.eigh(-0.5 * centre @ (1 - forest.proximity(train)) @ centre)
    expected = (vectors[:, -3:] * np.sqrt(values[-3:]))[:, ::-1]
    found = forest.embed(train, 3)
    np.testing.assert_allclose(found, expected * np.sign((found * expected).sum(0)), atol=1e-6)


def test_a_full_embedding_keeps_every_distance(forest, seats):
    few = seats[1].head(6)
    distances = squareform(pdist(forest.embed(few, 5), "sqeuclidean"))
    np.testing.assert_allclose(distances, 1 - forest.proximity(few), atol=1e-9)


def test_results_do_not_depend_on_threads(seats):
    train, results = seats[0], []
    for n_jobs in [1, 2, 7]:
        forest = RandomForestRegressor(37, n_jobs=n_jobs, random_state=0).fit(train, "Sales")
        unsupervised = UnsupervisedForest(9, n_jobs=n_jobs, random_state=0).fit(train)
        arrays = [forest.proximity(train, kind=kind) for kind in KINDS]
        arrays += [forest.embed(train), forest.outlier_scores(train), unsupervised.proximity(train)]
        results.append(b"".join(array.tobytes() for array in arrays))
    assert len(set(results)) == 1


def test_an_unsupervised_forest_finds_clusters_and_strays():
    rng, cluster = np.random.default_rng(0), np.arange(300) % 3
    cells = cluster[:, None] * 4 + rng.normal(size=(300, 4))
    cells[0] = [0, 8, 4, 8]
    X = pl.DataFrame(cells).with_columns(tag=np.array(["p", "q", "r"])[cluster])
    forest = pickle.loads(pickle.dumps(UnsupervisedForest(100, random_state=0).fit(X)))
    assert forest.oob_error_ < 0.2
    found = KMeans(3, n_init=3, random_state=0).fit_predict(forest.embed(X))
    assert adjusted_rand_score(cluster, found) > 0.9
    assert forest.outlier_scores(X).argmax() == 0
    for kind in KINDS:
        rows, columns, _ = sparse.find(forest.proximity(X, kind=kind, top_k=5))
        assert (cluster[rows] == cluster[columns]).mean() > 0.95
    np.testing.assert_allclose(forest.proximity(X, kind="gap")[1:].sum(axis=1), 1)
    with pytest.raises(ValueError, match="need the training table"):
        forest.proximity(X.reverse(), kind="oob")


def test_an_unsupervised_forest_finds_nothing_in_independent_columns():
    X = np.random.default_rng(0).normal(size=(500, 4))
    assert UnsupervisedForest(100, random_state=0).fit(X).oob_error_ > 0.45
