"""Trees for times to an event that some rows never had."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from weald._base.docstrings import documented
from weald._base.evaluation import Evaluation
from weald._base.fitted import Fitted
from weald._base.tasks import Regressor
from weald._data.arguments import per_row
from weald._data.tables import collected, name_of
from weald._data.targets import read_numbers
from weald._data.training import Training
from weald._tasks.survival import read_times, time_and_event
from weald._trees.base import BaseTree
from weald._trees.docstrings import ATTRIBUTES, PARAMETERS
from weald._trees.exposure import ExposedFitted
from weald._trees.settings import tree_settings
from weald._weald import DecisionTree, Target, concordance, survival_exposure

_NO_CURVES = (
    "this tree is from weald 0.1, which kept no times in its leaves; fit it again for curves"
)


@dataclass(frozen=True, kw_only=True)
class TimedTraining(Training):
    """A training table whose exposure comes from these survival times."""

    times: NDArray[np.float64]


@dataclass(frozen=True)
class TimedFitted(ExposedFitted):
    """A survival tree, with what its curves are estimated from."""

    outcomes: NDArray[np.float64]
    """A row for each distinct leaf, time and event in training, which ends in its total weight."""


@documented(parameters=PARAMETERS, attributes=ATTRIBUTES)
class SurvivalTree(Regressor[DecisionTree], BaseTree):
    """A tree for censored survival times, by rpart's exponential method.

    It predicts each row's hazard relative to the whole training table: 2 is twice the risk. It
    also keeps the training times and events in each leaf, for their Kaplan-Meier curve.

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

    _counts_events = True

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

    @property
    def unique_times_(self) -> NDArray[np.float64]:
        """The times at which a training row had an event, and so at which curves can step."""
        if not isinstance(self._state, TimedFitted):
            raise AttributeError(_NO_CURVES)
        _, times, events, _ = self._outcomes
        return np.unique(times[events > 0])

    def predict_survival(self, X: Any, times: ArrayLike) -> NDArray[np.float64]:
        """Predict the chance that a row has had no event by each time.

        Parameters
        ----------
        X : table
            The rows.
        times : float or array-like of float
            Times of 0 or more, in any order. After a leaf's last event, its curve is flat.

        Returns
        -------
        ndarray of shape (n_rows, len(times)), or (n_rows,) for a single number
            The Kaplan-Meier estimate from the training rows in each row's leaf.

        Examples
        --------
        >>> import weald
        >>> tree = weald.SurvivalTree().fit([[1], [0]] * 20, [[9, 0], [2, 1]] * 20)
        >>> tree.predict_survival([[1], [0]], 5)
        array([1., 0.])
        """
        leaves, ends, events, weights = self._outcomes
        reached, places = np.unique(self.apply(X), return_inverse=True)
        target = Target.survival(ends, events).weighted(weights)
        curves = target.curves_by_group(
            leaves.astype(np.uint32), reached.tolist(), "survival", read_times(times)
        )
        return curves[places, :, 0] if np.ndim(times) else curves[places, 0, 0]

    def evaluate(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, oob: bool = False
    ) -> Evaluation:
        """Measure how well the tree orders rows whose outcomes are known.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`. `y` defaults to the columns that were named there.
        oob : bool, default=False
            Only a forest has out-of-bag rows, so a tree refuses True.

        Returns
        -------
        Evaluation
            `metrics` holds Harrell's `concordance`: among pairs in which one row is known to have
            outlived the other, the fraction in which it has the lower hazard. Ties count half.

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
        time, event = time_and_event(y)
        rows, observed = self._labelled_rows(X, event, sample_weight)
        hazards = self._scored(rows, observed, oob).outputs.ravel()
        score = concordance(hazards, _read_times(X, time), observed.native, self._threads)
        return Evaluation(len(hazards), {"concordance": score}, baseline={"concordance": 0.5})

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
        X, (time, event) = collected(X), time_and_event(y)
        times = _read_times(X, time)
        training = self._read(X, event, sample_weight, groups, reserved=time)
        exposure = survival_exposure(times, training.observed.native, self._threads)
        training = replace(training, exposure=exposure, exposure_name=name_of(time))
        return TimedTraining(**vars(training), times=times)

    def _exposed_state(self, native: DecisionTree, training: Training) -> ExposedFitted:
        assert isinstance(training, TimedTraining)
        state, observed = super()._exposed_state(native, training), training.observed
        leaves = native.apply(training.dataset.pick(None), self._threads)
        weights = np.ones(len(leaves)) if observed.weights is None else observed.weights
        rows = np.column_stack([leaves, training.times, observed.values])[weights > 0]
        distinct, places = np.unique(rows, axis=0, return_inverse=True)
        outcomes = np.column_stack([distinct, np.bincount(places.ravel(), weights[weights > 0])])
        return TimedFitted(**vars(state), outcomes=outcomes)

    def _pruned_state(self, native: DecisionTree) -> Fitted[DecisionTree]:
        state = super()._pruned_state(native)
        if not isinstance(state, TimedFitted):
            return state
        leaves, *others = self._outcomes
        merged = self._native.nodes_in(native)[leaves.astype(np.intp)]
        return replace(state, outcomes=np.column_stack([merged, *others]))

    @property
    def _outcomes(self) -> NDArray[np.float64]:
        if not isinstance(state := self._state, TimedFitted):
            raise ValueError(_NO_CURVES)
        return np.ascontiguousarray(state.outcomes.T)

    def _settings(self, training: Training) -> dict[str, Any]:
        return tree_settings(vars(self) | {"criterion": "poisson"}, training)


def _read_times(X: Any, time: Any) -> NDArray[np.float64]:
    return read_numbers(per_row(X, time, "the time"), "the time")
