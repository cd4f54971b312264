"""Trees for times to an event that some rows never had."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from weald._base.docstrings import documented
from weald._base.evaluation import Evaluation
from weald._base.settings import RandomState
from weald._base.tasks import Regressor
from weald._data.columns import as_array
from weald._data.tables import collected, column_names, find_column, is_column_name
from weald._data.targets import per_row, read_numbers
from weald._data.training import Training
from weald._trees.base import BaseTree, ExposedFitted, ExposedTraining
from weald._trees.settings import ATTRIBUTES, PARAMETERS, tree_settings
from weald._weald import DecisionTree, concordance, survival_exposure


@documented(parameters=PARAMETERS, attributes=ATTRIBUTES)
class SurvivalTree(Regressor[DecisionTree], BaseTree):
    """A tree for censored survival times, by rpart's exponential method.

    It predicts each row's hazard relative to the whole training table: 2 is twice the risk.

    Parameters
    ----------
    $parameters

    Attributes
    ----------
    $attributes

    Examples
    --------
    >>> import polars as pl, weald
    >>> trial = pl.DataFrame({"drug": [1, 0] * 20, "days": [9, 2] * 20, "died": [0, 1] * 20})
    >>> weald.SurvivalTree().fit(trial, ["days", "died"]).predict(trial[:2]).round(2)
    array([0.06, 4.53])
    """

    def __init__(
        self,
        *,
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
        y : two names, or two columns
            The time, above 0, and then the event: 1 or True where it happened, 0 or False where
            the row was censored. Columns of `X` that are named here are no features.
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
        >>> weald.SurvivalTree().fit([[1], [0]] * 20, [[9, 0], [2, 1]] * 20).n_nodes_
        3
        """
        return self._fit_encoded(self._encode(X, y, sample_weight, groups))

    def evaluate(self, X: Any, y: Any = None, sample_weight: Any = None) -> Evaluation:
        """Measure how well the tree orders rows whose outcomes are known.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`. `y` defaults to the columns that were named there.

        Returns
        -------
        Evaluation
            `metrics` holds Harrell's `concordance`: among pairs in which one row is known to have
            outlived the other, the share in which it has the lower hazard. Ties count half.

        Examples
        --------
        >>> import weald
        >>> X, y = [[1], [0]] * 20, [[9, 0], [2, 1]] * 20
        >>> weald.SurvivalTree().fit(X, y).evaluate(X, y).metrics
        {'concordance': 1.0}
        """
        X, state = collected(X), self._state
        assert isinstance(state, ExposedFitted)
        if y is None and state.exposure_name and state.target_name:
            y = state.exposure_name, state.target_name
        time, event = _time_and_event(y)
        rows, observed = self._labelled_rows(X, event, sample_weight)
        hazards = self._native.predict(rows, self._threads).ravel()
        share = concordance(hazards, _read_times(X, time), observed.native, self._threads)
        return Evaluation(len(hazards), {"concordance": share})

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Measure Harrell's concordance.

        Parameters
        ----------
        X, y, sample_weight
            As for `evaluate`.

        Returns
        -------
        float
            1 for a perfect order of risk, and 0.5 for a guess.

        Examples
        --------
        >>> import weald
        >>> X, y = [[1], [0]] * 20, [[9, 0], [2, 1]] * 20
        >>> weald.SurvivalTree().fit(X, y).score(X, y)
        1.0
        """
        return self.evaluate(X, y, sample_weight).metrics["concordance"]

    def _encode(self, X: Any, y: Any, sample_weight: Any, *reserved: Any) -> Training:
        X, (time, event) = collected(X), _time_and_event(y)
        times = _read_times(X, time)
        training = super()._encode(X, event, sample_weight, time, *reserved)
        return ExposedTraining(
            **vars(training),
            exposure=survival_exposure(times, training.observed.native, self._threads),
            exposure_name=str(time) if is_column_name(time) else None,
        )

    def _tree_settings(self, training: Training) -> dict[str, Any]:
        return tree_settings(vars(self) | {"criterion": "poisson"}, training)


def _time_and_event(y: Any) -> tuple[Any, Any]:
    """The two parts of `y`, each as a name or as values."""
    y = collected(y)
    if (names := column_names(y)) is not None:
        parts = [find_column(y, name, "y") for name in names]
        if isinstance(y, np.ndarray) and y.dtype[0].kind == "b":
            parts.reverse()  # scikit-survival's records put the event first.
    elif isinstance(y, tuple | list) and len(y) == 2 and not _is_pair(y[0]):
        parts = list(y)
    elif y is None or is_column_name(y):
        parts = []
    else:
        array = as_array(y)
        parts = list(array.T) if array.ndim == 2 else []
    if len(parts) != 2:
        raise ValueError("y must be two columns, or their two names: the time and then the event")
    return parts[0], parts[1]


def _is_pair(part: Any) -> bool:
    return isinstance(part, tuple | list) and len(part) == 2


def _read_times(X: Any, time: Any) -> NDArray[np.float64]:
    return read_numbers(per_row(X, time, "the time"), "the time")
