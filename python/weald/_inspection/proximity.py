"""What a forest offers because rows share its leaves."""

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh
from sklearn.base import is_regressor
from sklearn.utils.extmath import svd_flip
from threadpoolctl import threadpool_limits

from weald._base.estimator import Estimator
from weald._base.rules import FLAG, NONE, whole
from weald._base.weights import or_weight_column, weighted_rows
from weald._data.arguments import per_row
from weald._data.labels import read_labels
from weald._data.tables import as_rows, collected, names_among
from weald._data.targets import read_numbers
from weald._weald import Forest, Scaling, Target

EIGENVALUE_TOLERANCE = 1e-9

Symmetric: TypeAlias = Literal["auto", "all", "oob"]


class Proximities(Estimator[Forest]):
    """The methods that are built on proximity: how often two rows reach the same leaf."""

    def proximity(
        self,
        X: Any,
        Y: Any = None,
        kind: Literal["auto", "all", "oob", "gap"] = "auto",
        top_k: int | None = None,
        *,
        sample_weight: Any = None,
        exact: bool = False,
    ) -> Any:
        """Measure how near each row of `X` is to each row of `Y`, by the leaves that they share.

        Parameters
        ----------
        X : table
            The rows.
        Y : table, optional
            The rows to compare them with. By default, those of `X`.
        kind : {"auto", "all", "oob", "gap"}, default="auto"
            "all" is the fraction of trees in which two rows reach the same leaf. "oob" counts only
            the trees that drew neither, and one of the tables must be the training table.
            "gap" is the weight of each training row, in `Y`, in the prediction for a row of `X`:
            out of bag if `X` is the training table too. "auto" is "oob" wherever that is possible
            and there are 20 or more trees, and otherwise "all", which among training rows parts
            even classes that are pure chance.
        top_k : int, optional
            Keep only each row's `top_k` largest nonzero proximities, and never hold them all. Ties
            go to the earlier row. Without `Y`, a row is not its own neighbour.
        sample_weight : array-like or str, optional
            The weights that were given to `fit`. Only "gap" needs them, and only from a forest
            that was read from a file or fitted with Dask, if the table lacks their column.
        exact : bool, default=False
            With `top_k`, miss no neighbour, even if that takes quadratic time. Otherwise, beyond
            5,000² pairs of rows, a row whose leaves are large may be compared only with some.

        Returns
        -------
        ndarray of shape (len(X), len(Y)), or with `top_k` a scipy.sparse.csr_matrix
            Proximities, from 0 to 1.

        Examples
        --------
        >>> import weald
        >>> forest = weald.RandomForestRegressor().fit([[1], [2]] * 20, [5, 9] * 20)
        >>> forest.proximity([[1], [2], [0]])
        array([[1., 0., 1.],
               [0., 1., 0.],
               [1., 0., 1.]])
        >>> forest.proximity([[1], [2], [0]], top_k=1).nonzero()[1].tolist()
        [2, 0]
        """
        (whole(1) | NONE).check(top_k=top_k)
        FLAG.check(exact=exact)
        forest = self._state.native
        X, Y = collected(X), collected(Y)
        sample_weight = or_weight_column(self._state, X if Y is None else Y, sample_weight)
        skip = names_among(self._state.target_name, sample_weight)
        rows = as_rows(X, forest.schema, skip)
        others = None if Y is None else as_rows(Y, forest.schema, skip)
        if sample_weight is None:
            sample_weight = None if self._state.has_lost_weights else self._state.weights
        elif kind == "gap":
            sample_weight = per_row(X if Y is None else Y, sample_weight, "sample_weight")
            sample_weight = read_numbers(sample_weight, "sample_weight")
        request = rows, others, str(kind), sample_weight if kind == "gap" else None
        if top_k is None:
            return forest.proximity(request, self._threads)
        shape = rows.n_rows, (others or rows).n_rows
        top_k = min(int(top_k), shape[1] + 1)
        nearest = forest.nearest(request, top_k, bool(exact), self._threads)
        return sparse.csr_matrix(nearest, shape=shape)

    def outlier_scores(
        self,
        X: Any,
        y: Any = None,
        *,
        kind: Symmetric = "auto",
        sample_weight: Any = None,
        exact: bool = False,
    ) -> NDArray[np.float64]:
        """Score how far each row is from the others of its class, by Breiman's measure.

        The inverse of the sum of a row's squared proximities to its class is centred on that
        class's median, and divided by its median absolute deviation.

        Parameters
        ----------
        X : table
            The rows.
        y : array-like or str, optional
            Their classes, or the column of `X` that holds them. A classifier needs them, and by
            default takes the column that was named in `fit`. A regressor ignores them.
        kind : {"auto", "all", "oob"}, default="auto"
            As for `proximity`: by default, out of bag for the training table.
        sample_weight : array-like or str, optional
            Each row's weight as a neighbour and in its class's medians, as in `partial_dependence`.
        exact : bool, default=False
            Count every neighbour, even if that takes quadratic time. Otherwise, out of bag and in
            a class of over 5,000 rows, large leaves are sampled. `kind="all"` is always exact.

        Returns
        -------
        ndarray of shape (n_rows,)
            Scores, of which those over about 10 deserve a look.

        Examples
        --------
        >>> import weald
        >>> X, y = [[1], [2]] * 20, ["a", "b"] * 20
        >>> forest = weald.RandomForestClassifier().fit(X, y)
        >>> int(forest.outlier_scores([*X, [1]], [*y, "b"]).argmax())
        40
        """
        FLAG.check(exact=exact)
        state, X, classes = self._state, collected(X), None
        y = state.target_name if y is None else y
        if y is None and state.task.class_lists:
            raise ValueError("y is needed: pass the classes, or the name of their column in X")
        rows, weights = weighted_rows(state, X, sample_weight, self._threads, names_among(y))
        if y is not None and not is_regressor(self):
            codes, labels = read_labels(per_row(X, y, "y"), "y")
            classes = Target.classes(codes.astype(np.uint32), list(map(str, labels)))
        if weights is not None:
            classes = (classes or Target.numbers(np.zeros(rows.n_rows))).weighted(weights)
        return state.native.outlier_scores(rows, classes, str(kind), bool(exact), self._threads)

    def embed(
        self, X: Any, n_components: int = 2, *, kind: Symmetric = "auto", sample_weight: Any = None
    ) -> NDArray[np.float64]:
        """Place the rows on a map, on which squared distance is close to 1 minus proximity.

        This is classical scaling of the proximities, in memory that is linear in the rows.

        Parameters
        ----------
        X : table
            The rows.
        n_components : int, default=2
            The map's dimensions. There must be more rows than that.
        kind : {"auto", "all", "oob"}, default="auto"
            As for `proximity`: by default, out of bag for the training table.
        sample_weight : array-like or str, optional
            How much each row counts in the map's centre and axes, as in `partial_dependence`.

        Returns
        -------
        ndarray of shape (n_rows, n_components)
            Coordinates, with the axis of greatest spread first.

        Examples
        --------
        >>> import weald
        >>> forest = weald.RandomForestRegressor().fit([[1], [2]] * 20, [5, 9] * 20)
        >>> forest.embed([[1], [1], [1], [2]], n_components=1).ravel()
        array([-0.25, -0.25, -0.25,  0.75])
        """
        state, threads = self._state, self._threads
        rows, weights = weighted_rows(
            state, X, sample_weight, threads, names_among(state.target_name)
        )
        n_rows = rows.n_rows
        whole(1).check(n_components=n_components)
        if n_components >= n_rows:
            raise ValueError(
                f"n_components={n_components} is not valid: use fewer than the {n_rows} rows of X"
            )
        scaling = state.native.scaling(rows, str(kind), threads)
        masses = np.ones(n_rows) if weights is None else weights / weights.mean()
        # BLAS's threads would spin through each product, and make the rounding follow their number.
        with threadpool_limits(1, "blas"):
            return _principal_coordinates(scaling, masses, int(n_components), threads)


def _principal_coordinates(
    scaling: Scaling, masses: NDArray[np.float64], n_components: int, threads: int
) -> NDArray[np.float64]:
    """Classical scaling, in which each row counts by its mass. The masses have a mean of 1."""
    roots, n_rows = np.sqrt(masses), len(masses)
    # A heavy row stands for others like it. Were it as near to them as to itself, it would take an
    # axis of its own, so its proximity to itself counts at most once.
    excess = (1 - 1 / np.maximum(masses, 1)) / 2

    def project(vector: NDArray[np.float64]) -> NDArray[np.float64]:
        # The matrix is centred again, on the weighted mean, on both sides.
        centred = roots * vector - masses * (roots * vector).mean()
        product = scaling.times(centred, threads) - excess * centred
        return np.asarray(product - (masses * product).mean())

    # Adding the identity moves no eigenvector, and keeps a zero matrix from stalling ARPACK.
    shifted = LinearOperator(
        (n_rows, n_rows), lambda v: roots * project(v.ravel()) + v.ravel(), dtype=float
    )
    start = np.random.default_rng(0).standard_normal(n_rows)
    values, vectors = eigsh(shifted, n_components, which="LA", v0=start, tol=EIGENVALUE_TOLERANCE)
    # Projecting, unlike dividing by the roots, also places the rows that have no mass.
    spreads = np.sqrt(np.where(values > 1 + EIGENVALUE_TOLERANCE, values - 1, np.inf))
    coordinates = np.column_stack([project(vector) for vector in vectors.T]) / spreads
    coordinates, _ = svd_flip(coordinates[:, np.argsort(-values)], None)
    return np.ascontiguousarray(coordinates)
