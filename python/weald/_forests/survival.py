"""A forest for times to an event that some rows never had."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from weald._base.docstrings import documented
from weald._base.evaluation import Evaluation, measure
from weald._base.fitted import Fitted, FittedWithRows
from weald._base.rules import FLAG
from weald._base.settings import MaxFeatures
from weald._data.arguments import TargetColumns
from weald._data.targets import Observed
from weald._data.training import Training
from weald._forests.base import BaseForest
from weald._forests.docstrings import SURVIVAL_PARAMETERS
from weald._forests.settings import forest_settings
from weald._tasks.survival import Survival, read_times, with_entry
from weald._weald import Curves, DecisionTree, Forest, Rows

# Beyond these quantiles of the times, few rows have ended or few are left.
_BRIER_SPAN, _BRIER_TIMES = (0.1, 0.9), 100


@dataclass(frozen=True)
class FittedSurvival(FittedWithRows):
    """A fitted forest, and the training outcomes in its leaves."""

    curves: Curves
    outcome_names: list[str | None]
    """The columns of `X` that held the time, the event and any entry."""

    rows_field: ClassVar = "curves"

    @property
    def task(self) -> Survival:
        """What the model predicts."""
        return Survival(self.outcome_names, self.curves.n_causes)


@documented(parameters=SURVIVAL_PARAMETERS)
@dataclass(eq=False, repr=False, kw_only=True)
class SurvivalForest(BaseForest):
    """A random survival forest, for censored times with delayed entry and competing risks.

    Trees are split by a log-rank statistic. A row's curves are the usual estimates from the
    training rows that share its leaves, so the forest keeps every training time and event.

    Parameters
    ----------
    $parameters

    Attributes
    ----------
    oob_score_, oob_error_ : float
        Harrell's concordance out of bag, and 1 less that.
    oob_prediction_ : ndarray of shape (n_training_rows,)
        Out-of-bag risk scores. NaN for a row that every tree drew.
    oob_curve_ : ndarray of shape (n_trees,)
        The mean Poisson deviance of those scores after 1, 2, ... trees.
    unique_times_ : ndarray
        The times of the training events, ascending.
    n_causes_ : int
        The highest cause of an event in training.
    feature_importances_, feature_names_in_, n_features_in_, max_features_, n_nodes_
        As for `RandomForestRegressor`.

    Examples
    --------
    >>> import polars as pl, weald
    >>> trial = pl.DataFrame({"drug": [1, 0] * 50, "days": [9, 2] * 50, "died": [0, 1] * 50})
    >>> forest = weald.SurvivalForest(random_state=0).fit(trial, ["days", "died"])
    >>> forest.predict_survival(trial[:2], [1, 5])
    array([[1., 1.],
           [1., 0.]])
    """

    max_features: MaxFeatures = "sqrt"
    min_samples_split: float = 2
    min_samples_leaf: float = 10

    _task_type = _multi_output_type = Survival

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, entry: Any = None
    ) -> Self:
        """Grow the forest. If that fails or is interrupted, any earlier fit is kept.

        Parameters
        ----------
        X : table
            A polars, pandas or pyarrow table, an array, a list of rows or a sparse matrix.
        y : two names, two columns, or scikit-survival's structured array
            The time, of 0 or more, and then the event: 0 or False for a censored row, and 1 or
            True, 2, 3, ... for its cause. Columns of `X` that are named here are no features.
        sample_weight, groups : array-like or str, optional
            As for `RandomForestRegressor`. Give `groups` where one subject has several rows.
        entry : array-like or str, optional
            The time after which each row was under observation, and so at risk.

        Returns
        -------
        self

        Examples
        --------
        >>> import weald
        >>> weald.SurvivalForest().fit([[1], [0]] * 50, [[9, 0], [2, 1]] * 50).oob_score_
        1.0
        """
        return self._fit_encoded(self._encode(X, with_entry(y, entry), sample_weight, groups))

    @property
    def oob_prediction_(self) -> NDArray[np.float64]:
        """Each training row's risk score, from the trees that did not draw it."""
        return self._out_of_bag(self._native.oob_predictions).ravel()

    @property
    def unique_times_(self) -> NDArray[np.float64]:
        """The times at which a training row had an event, and so at which curves can step."""
        return self._curves.event_times()

    @property
    def n_causes_(self) -> int:
        """The highest cause of an event in training."""
        return self._curves.n_causes

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Predict a risk score for each row, which is higher where an event comes sooner.

        Parameters
        ----------
        X : table
            The rows.

        Returns
        -------
        ndarray of shape (n_rows,)
            The log of the hazard of any event, relative to that of all training rows.

        Examples
        --------
        >>> import weald
        >>> forest = weald.SurvivalForest().fit([[1], [0]] * 50, [[9, 0], [2, 1]] * 50)
        >>> forest.predict([[1], [0]]) > 0
        array([False,  True])
        """
        return self._values(X).ravel()

    def predict_survival(
        self, X: Any, times: ArrayLike, *, exact: bool = False
    ) -> NDArray[np.float64]:
        """Predict the chance that a row has had no event, of any cause, by each time.

        Parameters
        ----------
        X : table
            The rows.
        times : float or array-like of float
            Times of 0 or more, in any order. After the last training event, curves are flat.
        exact : bool, default=False
            Use every training row in a row's leaves. Otherwise, with over 5,000 training rows,
            large leaves are subsampled.

        Returns
        -------
        ndarray of shape (n_rows, len(times)), or (n_rows,) for a single number
            Kaplan-Meier estimates.

        Examples
        --------
        >>> import weald
        >>> forest = weald.SurvivalForest(bootstrap=False).fit([[1]] * 2, [[9, 0], [2, 1]])
        >>> forest.predict_survival([[1]], [1, 2])
        array([[1. , 0.5]])
        """
        return self._curve(X, "survival", times, exact)[..., 0]

    def predict_cumulative_hazard(
        self, X: Any, times: ArrayLike, *, exact: bool = False
    ) -> NDArray[np.float64]:
        """Predict the cumulative hazard of an event, of any cause, by each time.

        Parameters
        ----------
        X, times, exact
            As for `predict_survival`.

        Returns
        -------
        ndarray of shape (n_rows, len(times)), or (n_rows,) for a single number
            Nelson-Aalen estimates.

        Examples
        --------
        >>> import weald
        >>> forest = weald.SurvivalForest(bootstrap=False).fit([[1]] * 2, [[9, 1], [2, 1]])
        >>> forest.predict_cumulative_hazard([[1]], [2, 9])
        array([[0.5, 1.5]])
        """
        return self._curve(X, "cumulative_hazard", times, exact)[..., 0]

    def predict_incidence(
        self, X: Any, times: ArrayLike, *, exact: bool = False
    ) -> NDArray[np.float64]:
        """Predict the chance that a row has had an event of each cause by each time.

        Parameters
        ----------
        X, times, exact
            As for `predict_survival`.

        Returns
        -------
        ndarray of shape (n_rows, len(times), n_causes_), or (n_rows, n_causes_) for a single number
            Aalen-Johansen estimates, with cause 1 first. With survival, they add up to 1.

        Examples
        --------
        >>> import weald
        >>> y = [[1, 1], [2, 2], [3, 2], [4, 0]]
        >>> weald.SurvivalForest(bootstrap=False).fit([[1]] * 4, y).predict_incidence([[1]], 3)
        array([[0.25, 0.5 ]])
        """
        return self._curve(X, "incidence", times, exact)

    def predict_median_time(self, X: Any, *, exact: bool = False) -> NDArray[np.float64]:
        """Predict the first time at which a row's survival is at most a half.

        Parameters
        ----------
        X, exact
            As for `predict_survival`.

        Returns
        -------
        ndarray of shape (n_rows,)
            Times of training events, or infinity where survival stays above a half.

        Examples
        --------
        >>> import weald
        >>> forest = weald.SurvivalForest().fit([[1], [0]] * 50, [[9, 0], [2, 1]] * 50)
        >>> forest.predict_median_time([[1], [0]])
        array([inf,  2.])
        """
        FLAG.check(exact=exact)
        return self._curves.median_times(self._native, self._rows(X), bool(exact), self._threads)

    def evaluate(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        entry: Any = None,
        times: ArrayLike | None = None,
        oob: bool = False,
    ) -> Evaluation:
        """Measure how well the forest predicts rows whose outcomes are known.

        Parameters
        ----------
        X, y, sample_weight, entry
            As for `fit`. `y` and `entry` default to the columns that were named there.
        times : array-like of float, optional
            Ascending times, over which the Brier score is averaged. By default, 100 that run evenly
            from the 10th to the 90th percentile of these rows' times.
        oob : bool, default=False
            Score the training table out of bag, which gives the concordance alone.

        Returns
        -------
        Evaluation
            `metrics` holds Harrell's `concordance` of the risk scores and, unless some row enters
            late, the `integrated_brier` score of the survival curves. Both count any cause. The
            `baseline` is that of the training rows' Kaplan-Meier curve.

        Examples
        --------
        >>> import weald
        >>> X, y = [[1], [0]] * 50, [[9, 0], [2, 1]] * 50
        >>> weald.SurvivalForest().fit(X, y).evaluate(X, y).metrics
        {'concordance': 1.0, 'integrated_brier': 0.0}
        """
        native, threads = self._native, self._threads
        read = self._weighted_labelled_rows if oob else self._labelled_rows
        rows, observed = read(X, self._outcomes(y, entry), sample_weight)
        scored = self._scored(rows, observed, oob)
        metrics, baseline = measure(scored.outputs, scored.observed).figures, {"concordance": 0.5}
        if oob or observed.values[:, 2:].any():
            if times is not None:
                lacking = "out-of-bag rows" if oob else "rows that enter late"
                raise ValueError(f"times are for the Brier score, which {lacking} lack")
            return Evaluation(len(scored.outputs), metrics, baseline=baseline, oob=scored.oob)
        if times is None:
            span = np.quantile(
                observed.values[:, 0], _BRIER_SPAN, method="inverted_cdf", weights=observed.weights
            )
            times = np.unique(np.linspace(span[0], span[1], _BRIER_TIMES))
        grid, target = read_times(times), observed.task.native(observed.values[:, :2])
        target = target if observed.weights is None else target.weighted(observed.weights)
        survival = self._curves.predict(native, rows, "survival", grid, False, threads)[..., 0]
        metrics["integrated_brier"] = target.integrated_brier(survival, grid, target, threads)
        if (steps := self._state.constant) is not None:
            curve = np.array([1, *steps])[np.searchsorted(self.unique_times_, grid, side="right")]
            survival = np.broadcast_to(curve, survival.shape)
            baseline["integrated_brier"] = target.integrated_brier(survival, grid, target, threads)
        return Evaluation(rows.n_rows, metrics, baseline=baseline)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None, entry: Any = None) -> float:
        """Measure Harrell's concordance.

        Parameters
        ----------
        X, y, sample_weight, entry
            As for `evaluate`.

        Returns
        -------
        float
            Among pairs in which one row is known to have outlived the other, the fraction in which
            it has the lower risk score. Ties count half, so a guess scores 0.5.

        Examples
        --------
        >>> import weald
        >>> X, y = [[1], [0]] * 50, [[9, 0], [2, 1]] * 50
        >>> weald.SurvivalForest().fit(X, y).score(X, y)
        1.0
        """
        return super().score(X, self._outcomes(y, entry), sample_weight)

    @property
    def _curves(self) -> Curves:
        state = self._state
        assert isinstance(state, FittedSurvival)
        return state.curves

    @property
    def _constant(self) -> NDArray[np.float64]:
        return np.zeros(1)  # Risk scores are relative to all the training rows.

    def _curve(
        self,
        X: Any,
        curve: Literal["survival", "cumulative_hazard", "incidence"],
        times: ArrayLike,
        exact: bool,
    ) -> NDArray[np.float64]:
        FLAG.check(exact=exact)
        grid, rows = read_times(times), self._rows(X)
        values = self._curves.predict(self._native, rows, curve, grid, bool(exact), self._threads)
        return values if np.ndim(times) else values[:, 0]

    def _labelled_rows(self, X: Any, y: Any, sample_weight: Any = None) -> tuple[Rows, Observed]:
        """The training table has the entries of `fit`, unless it is given others."""
        rows, observed = super()._labelled_rows(X, y, sample_weight)
        entries = self._curves.restore_entries(observed.native)
        if entries is None or not self._native.is_training_table(rows, self._threads):
            return rows, observed
        values = np.column_stack([observed.values, entries])
        return rows, Observed.of(observed.task, values, observed.weights)

    def _outcomes(self, y: Any, entry: Any) -> Any:
        return y if entry is None else with_entry(self._or_named(y), entry)

    def _encode(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Training:
        y = y if isinstance(y, TargetColumns) else with_entry(y, None)
        return super()._encode(X, y, sample_weight, groups)

    def _settings(self, training: Training) -> dict[str, Any]:
        return forest_settings(vars(self) | {"criterion": "log_rank"}, training)

    def _keep_fit(self, native: Forest, training: Training) -> Self:
        observed, task = training.observed, training.observed.task
        assert isinstance(task, Survival)
        curves = Curves.fit(native, training.dataset, observed.native, self._threads)
        return self._keep(
            FittedSurvival(native, None, None, curves, task.names, **self._facts(training))
        )

    def _tree_state(self, native: DecisionTree) -> Fitted[DecisionTree]:
        return Fitted(native, None, "risk score")
