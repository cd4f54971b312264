"""Decision trees for classes, numbers and rates."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from weald._base.docstrings import documented
from weald._base.evaluation import Evaluation, evaluate
from weald._base.settings import CLASS_CONSTRAINTS, NUMBER_CONSTRAINTS, RandomState
from weald._base.tasks import Classifier, Regressor
from weald._data.tables import collected, is_column_name
from weald._data.targets import per_row, read_numbers
from weald._data.training import Training
from weald._trees.base import BaseTree, ExposedFitted, ExposedTraining
from weald._trees.settings import ATTRIBUTES, PARAMETERS
from weald._weald import DecisionTree, check_exposure


@documented(parameters=PARAMETERS, attributes=ATTRIBUTES)
class DecisionTreeClassifier(Classifier[DecisionTree], BaseTree):
    """A tree that predicts classes. It is pruned on the weight that it misclassifies.

    Parameters
    ----------
    criterion : {"gini", "entropy"}, default="gini"
        The impurity that splits reduce. "log_loss" is another name for entropy.
    class_weight : dict or "balanced", optional
        Multiplies each row's weight. "balanced" gives every class the same total.
    $parameters

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted. They order every per-class output.
    $attributes

    Examples
    --------
    >>> import polars as pl, weald
    >>> pets = pl.DataFrame({"coat": ["fur", "down", None] * 20, "is": ["cat", "hen", "eel"] * 20})
    >>> tree = weald.DecisionTreeClassifier().fit(pets, "is").prune("1se")
    >>> tree.predict(pl.DataFrame({"coat": [None, "fur"]}))
    array(['eel', 'cat'], dtype=object)
    """

    _parameter_constraints: ClassVar = BaseTree._parameter_constraints | CLASS_CONSTRAINTS

    def __init__(
        self,
        *,
        criterion: Literal["gini", "entropy", "log_loss"] = "gini",
        class_weight: Mapping[Any, float] | str | None = None,
        cp: float | None = 0.01,
        cv: Any = 10,
        max_depth: int | None = 30,
        min_samples_split: float | None = None,
        min_samples_leaf: float | None = None,
        missing: Literal["learn", "surrogate"] = "learn",
        max_surrogates: int = 5,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        max_features: float | Literal["sqrt", "log2"] | None = None,
        splitter: Literal["best", "random"] = "best",
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        ordinal_features: Any = None,
        n_jobs: int | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.criterion = criterion
        self.class_weight = class_weight
        self.cp = cp
        self.cv = cv
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.missing = missing
        self.max_surrogates = max_surrogates
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.max_features = max_features
        self.splitter = splitter
        self.monotonic_cst = monotonic_cst
        self.categorical_features = categorical_features
        self.ordinal_features = ordinal_features
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Grow the tree, prune it at `cp`, and cross-validate its subtrees.

        Parameters
        ----------
        X : table
            A polars, pandas or pyarrow table, an array, a list of rows or a sparse matrix.
        y : array-like or str
            The labels, or the name of their column in `X`, which is then no feature.
        sample_weight : array-like or str, optional
            How much each row counts. Rows of weight 0 take no part.
        groups : array-like or str, optional
            A label for each row. A count of folds then keeps each group whole, and a splitter is
            given them. They change `cp_table_`'s cross-validated errors, and not the tree.

        Returns
        -------
        self

        Examples
        --------
        >>> import weald
        >>> weald.DecisionTreeClassifier().fit([[0], [1]] * 20, ["no", "yes"] * 20).n_nodes_
        3
        """
        return self._fit_encoded(self._encode(X, y, sample_weight, groups))


@documented(parameters=PARAMETERS, attributes=ATTRIBUTES)
class DecisionTreeRegressor(Regressor[DecisionTree], BaseTree):
    """A tree that predicts numbers, or the rates of counted events.

    Parameters
    ----------
    criterion : {"squared_error", "poisson"}, default="squared_error"
        What splits reduce. "poisson" predicts events per unit of exposure, shrunken towards the
        overall rate by one event's worth, so that no leaf predicts zero.
    $parameters

    Attributes
    ----------
    $attributes

    Examples
    --------
    >>> import polars as pl, weald
    >>> homes = pl.DataFrame({"town": ["Rye", "Hove"] * 20, "price": [5, 9] * 20})
    >>> weald.DecisionTreeRegressor().fit(homes, "price").predict(pl.DataFrame({"town": ["Hove"]}))
    array([9.])
    """

    _parameter_constraints: ClassVar = BaseTree._parameter_constraints | NUMBER_CONSTRAINTS

    def __init__(
        self,
        *,
        criterion: Literal["squared_error", "poisson"] = "squared_error",
        cp: float | None = 0.01,
        cv: Any = 10,
        max_depth: int | None = 30,
        min_samples_split: float | None = None,
        min_samples_leaf: float | None = None,
        missing: Literal["learn", "surrogate"] = "learn",
        max_surrogates: int = 5,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        max_features: float | Literal["sqrt", "log2"] | None = None,
        splitter: Literal["best", "random"] = "best",
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        ordinal_features: Any = None,
        n_jobs: int | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.criterion = criterion
        self.cp = cp
        self.cv = cv
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.missing = missing
        self.max_surrogates = max_surrogates
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.max_features = max_features
        self.splitter = splitter
        self.monotonic_cst = monotonic_cst
        self.categorical_features = categorical_features
        self.ordinal_features = ordinal_features
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None, *, groups: Any = None
    ) -> Self:
        """Grow the tree, prune it at `cp`, and cross-validate its subtrees.

        Parameters
        ----------
        X : table
            A polars, pandas or pyarrow table, an array, a list of rows or a sparse matrix.
        y : array-like or str
            The targets, or the name of their column in `X`, which is then no feature.
        sample_weight : array-like or str, optional
            How much each row counts. Rows of weight 0 take no part.
        exposure : array-like or str, optional
            With `criterion="poisson"`, the time or population over which each count was seen.
        groups : array-like or str, optional
            A label for each row. A count of folds then keeps each group whole, and a splitter is
            given them. They change `cp_table_`'s cross-validated errors, and not the tree.

        Returns
        -------
        self

        Examples
        --------
        >>> import polars as pl, weald
        >>> fleet = pl.DataFrame({"van": [0, 1] * 20, "claims": [1, 9] * 20, "years": [2, 3] * 20})
        >>> tree = weald.DecisionTreeRegressor(criterion="poisson")
        >>> tree.fit(fleet, "claims", exposure="years").predict(fleet[:2]).round(2)
        array([0.52, 2.99])
        """
        return self._fit_encoded(self._encode(X, y, sample_weight, exposure, groups))

    def evaluate(
        self, X: Any, y: Any = None, sample_weight: Any = None, exposure: Any = None
    ) -> Evaluation:
        """Measure the tree's errors on rows whose targets are known.

        Parameters
        ----------
        X : table
            The rows.
        y, sample_weight, exposure : array-like or str, optional
            As for `fit`. `y` and `exposure` default to the columns that were named there. With
            exposure, counts are compared with the predicted rate times the exposure.

        Returns
        -------
        Evaluation
            `metrics` holds `rmse`, `mae` and `r2`.

        Examples
        --------
        >>> import weald
        >>> tree = weald.DecisionTreeRegressor().fit([[1], [2]] * 20, [5, 9] * 20)
        >>> tree.evaluate([[1], [2]], [6, 10]).metrics
        {'rmse': 1.0, 'mae': 1.0, 'r2': 0.75}
        """
        X, state = collected(X), self._state
        if exposure is None and isinstance(state, ExposedFitted):
            if state.exposure_name is None:
                raise ValueError("this tree predicts rates, so pass the rows' exposure as well")
            exposure = state.exposure_name
        rows, observed = self._labelled_rows(X, y, sample_weight)
        values = self._native.predict(rows, self._threads)
        if exposure is not None:
            values *= _read_exposure(X, exposure, len(values))[:, None]
        return evaluate(values, observed)

    def score(
        self, X: Any, y: Any = None, sample_weight: Any = None, exposure: Any = None
    ) -> float:
        """Measure R², the share of the variance of `y` that the tree explains.

        Parameters
        ----------
        X, y, sample_weight, exposure
            As for `evaluate`.

        Returns
        -------
        float
            At most 1.

        Examples
        --------
        >>> import weald
        >>> tree = weald.DecisionTreeRegressor().fit([[1], [2]] * 20, [5, 9] * 20)
        >>> tree.score([[1], [2]], [6, 10])
        0.75
        """
        return self.evaluate(X, y, sample_weight, exposure).metrics["r2"]

    def _encode(self, X: Any, y: Any, sample_weight: Any, *reserved: Any) -> Training:
        """The first reserved argument is the exposure."""
        X, exposure = collected(X), reserved[0]
        training = super()._encode(X, y, sample_weight, *reserved)
        if exposure is None:
            return training
        return ExposedTraining(
            **vars(training),
            exposure=_read_exposure(X, exposure, training.dataset.n_rows),
            exposure_name=str(exposure) if is_column_name(exposure) else None,
        )


def _read_exposure(X: Any, exposure: Any, n_rows: int) -> NDArray[np.float64]:
    times = read_numbers(per_row(X, exposure, "exposure"), "exposure")
    check_exposure(times, n_rows)
    return times
