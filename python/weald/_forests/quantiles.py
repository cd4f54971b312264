"""A forest that predicts a whole distribution for each row."""

from dataclasses import dataclass
from typing import Any, ClassVar, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from weald._base.docstrings import documented
from weald._base.fitted import FittedWithRows
from weald._base.rules import number
from weald._data.training import Training
from weald._forests.docstrings import REGRESSION_PARAMETERS
from weald._forests.estimators import RandomForestRegressor
from weald._warnings import warn
from weald._weald import Quantiles


@dataclass(frozen=True)
class FittedQuantiles(FittedWithRows):
    """A fitted forest, and the training targets in its leaves."""

    quantiles: Quantiles

    rows_field: ClassVar = "quantiles"


@documented(parameters=REGRESSION_PARAMETERS)
class QuantileForestRegressor(RandomForestRegressor):
    """A random forest that also predicts quantiles and intervals, by Meinshausen's method.

    It grows the trees that a `RandomForestRegressor` would, takes the same parameters, and has all
    its methods and attributes: `predict` gives the mean. It also keeps the training targets, and
    the draws that fell in each leaf. A row's distribution gives each target the weight that it has
    in that row's mean.

    Parameters
    ----------
    $parameters

    Examples
    --------
    >>> import polars as pl, weald
    >>> homes = pl.DataFrame({"town": ["Rye", "Hove"] * 30, "price": [4, 10, 5, 20, 6, 30] * 10})
    >>> forest = weald.QuantileForestRegressor(random_state=0).fit(homes, "price")
    >>> forest.predict_quantiles(homes.head(2), [0.1, 0.5, 0.9])
    array([[ 4.,  5.,  6.],
           [10., 20., 30.]])
    """

    _multi_output_type = None

    def predict_quantiles(self, X: Any, q: ArrayLike) -> NDArray[np.float64]:
        """Predict quantiles of each row's target.

        Parameters
        ----------
        X : table
            The rows.
        q : float or array-like of float
            The levels, from 0 to 1, in any order.

        Returns
        -------
        ndarray of shape (n_rows, len(q)), or (n_rows,) for a single number
            For each level, the least training target at or below which lies that fraction of the
            row's distribution. A higher level never has a lower quantile.

        Examples
        --------
        >>> import weald
        >>> forest = weald.QuantileForestRegressor().fit([[1]] * 60, [4, 5, 60] * 20)
        >>> forest.predict_quantiles([[1]], 0.5)
        array([5.])
        """
        levels = np.asarray(q)
        if levels.ndim > 1 or levels.dtype.kind not in "iuf":
            raise ValueError(f"q={q!r:.60} is not valid: give a level from 0 to 1, or a list")
        self._warn_of_constraints()
        rows, threads = self._rows(X), self._threads
        values = self._quantiles.predict(self._native, rows, levels.ravel().tolist(), threads)
        return values if levels.ndim else values.ravel()

    def predict_interval(self, X: Any, coverage: float = 0.9) -> NDArray[np.float64]:
        """Predict an interval for each row's target.

        The ends are two quantiles, as far apart as it took to cover that fraction of the training
        rows out of bag. A forest that has no out-of-bag rows warns, and gives plain quantiles.

        Parameters
        ----------
        X : table
            The rows.
        coverage : float, default=0.9
            The fraction of new rows whose targets should lie within their intervals, ends included.

        Returns
        -------
        ndarray of shape (n_rows, 2)
            The lower and upper ends.

        Examples
        --------
        >>> import weald
        >>> forest = weald.QuantileForestRegressor().fit([[1]] * 60, [4, 5, 60] * 20)
        >>> forest.predict_interval([[1]])
        array([[ 4., 60.]])
        """
        number("a fraction between 0 and 1", lambda x: 0 < x < 1).check(coverage=coverage)
        self._warn_of_constraints()
        quantiles = self._quantiles
        ends = quantiles.intervals(self._native, self._rows(X), float(coverage), self._threads)
        if not quantiles.is_calibrated:
            warn(
                "no training row was out of bag, so these intervals are not calibrated and may be "
                "far too narrow; fit with bootstrap=True, or with max_samples below 1.0"
            )
        return ends

    def to_onnx(self) -> NoReturn:
        """Refuse to export, since ONNX cannot express quantiles.

        Examples
        --------
        >>> import weald
        >>> weald.QuantileForestRegressor().to_onnx()
        Traceback (most recent call last):
        ValueError: ONNX cannot express the quantiles of a QuantileForestRegressor; ...
        """
        raise ValueError(
            "ONNX cannot express the quantiles of a QuantileForestRegressor; for its means alone, "
            "export a RandomForestRegressor with the same parameters"
        )

    @property
    def _quantiles(self) -> Quantiles:
        state = self._state
        if not isinstance(state, FittedQuantiles):
            raise ValueError(
                "this forest was put together from others, and so lacks the targets in its leaves; "
                "fit it to its training table with warm_start=True to gain them"
            )
        return state.quantiles

    def _warn_of_constraints(self) -> None:
        if self.monotonic_cst is not None and any(self._native.settings["growth"]["monotonic_cst"]):
            warn(
                "monotonic_cst constrains the mean but not the quantiles, which are read from the "
                "targets in each leaf and so need not be monotone; use predict where the order "
                "must hold, or fit without monotonic_cst"
            )

    def _fit_encoded(self, training: Training) -> Self:
        forest, name, observed = self._grow(training), training.target_name, training.observed
        quantiles = Quantiles.fit(forest, training.dataset, observed.native, self._threads)
        return self._keep(FittedQuantiles(forest, None, name, quantiles, **self._facts(training)))
