"""Trees for times to an event that some rows never had."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from weald._base.docstrings import documented
from weald._base.evaluation import Evaluation
from weald._base.tasks import Regressor
from weald._data.arguments import per_row
from weald._data.columns import as_array
from weald._data.tables import collected, column_names, find_column, is_column_name, name_of
from weald._data.targets import read_numbers
from weald._data.training import Training
from weald._trees.base import BaseTree
from weald._trees.docstrings import ATTRIBUTES, PARAMETERS
from weald._trees.exposure import ExposedFitted
from weald._trees.settings import tree_settings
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

    def _encode(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Training:
        X, (time, event) = collected(X), _time_and_event(y)
        times = _read_times(X, time)
        training = self._read(X, event, sample_weight, groups, reserved=time)
        exposure = survival_exposure(times, training.observed.native, self._threads)
        return replace(training, exposure=exposure, exposure_name=name_of(time))

    def _settings(self, training: Training) -> dict[str, Any]:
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
