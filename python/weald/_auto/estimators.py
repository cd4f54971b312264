"""AutoForests for classes and for numbers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weald._auto.base import BaseAutoForest
from weald._base.docstrings import documented
from weald._base.rules import NUMBER
from weald._base.tasks import Classifier, Regressor
from weald._weald import AutoForest

_PARAMETERS = """\
effort : {"standard", "quick"}, default="standard"
    "standard" tries two ridge regressions, a random forest and three kinds of boosted trees.
    "quick" tries one ridge regression and one kind of boosted trees, in about a tenth of the time.
max_time : float, optional
    In about this many seconds, `fit` returns the best model so far.
monotonic_cst : dict or list, optional
    Features with which predictions may only rise (1) or only fall (-1), by name or in order.
categorical_features : list of str, int or bool, optional
    Numeric columns to treat as unordered categories. Text columns always are.
ordinal_features : list of str, int or bool, optional
    Enum columns to split in their declared order.
n_jobs : int, optional
    The number of threads. None or -1 is every core that the process may use, -2 all but one.
random_state : int, RandomState or Generator, optional
    Without `max_time`, one integer gives the same model, bit for bit, on any number of threads.
progress : bool or "auto", default="auto"
    Whether to show a bar. "auto" shows one after 2 s, on a terminal or in a notebook."""

_ATTRIBUTES = """\
components_ : polars.DataFrame
    Each `part` that was kept, the heaviest first: its `weight`, its held-out `error` alone (mean
    squared error, or Brier score), its `gain` over the parts before it, and its `settings`.
oob_error_, oob_score_ : float
    The error and the score on rows that the parts, and their weights, were fitted without.
shap_scale_ : {"prediction", "probability", "log-odds", "log-probability"}
    What a row's SHAP values and `expected_value_` add up to. Log-probabilities are known only up to
    a constant for each row, which a softmax removes."""


@documented(parameters=_PARAMETERS, attributes=_ATTRIBUTES)
@dataclass(eq=False, repr=False, kw_only=True)
class AutoForestClassifier(Classifier[AutoForest], BaseAutoForest):
    """A blend of a linear part and trees that tunes itself, and gives calibrated probabilities.

    Parameters
    ----------
    costs : dict, optional
        `{(observed, predicted): cost}`. `predict` then chooses the class of least expected cost.
        Errors that are not listed cost 1. Probabilities are unchanged.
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
    >>> model = weald.AutoForestClassifier(random_state=0).fit(pets, "is")
    >>> model.predict(pl.DataFrame({"coat": [None, "fur"]}))
    array(['eel', 'cat'], dtype=object)
    """

    costs: Mapping[tuple[Any, Any], float] | None = None


@documented(parameters=_PARAMETERS, attributes=_ATTRIBUTES)
@dataclass(eq=False, repr=False, kw_only=True)
class AutoForestRegressor(Regressor[AutoForest], BaseAutoForest):
    """A blend of a linear part and trees that tunes itself, and gives prediction intervals.

    Parameters
    ----------
    $parameters

    Attributes
    ----------
    $attributes

    Examples
    --------
    >>> import polars as pl, weald
    >>> homes = pl.DataFrame({"town": ["Rye", "Hove"] * 50, "price": [5, 9] * 50})
    >>> model = weald.AutoForestRegressor(random_state=0).fit(homes, "price")
    >>> model.predict(pl.DataFrame({"town": ["Hove"]})).round(1)
    array([9.])
    """

    def predict_interval(self, X: Any, coverage: float = 0.9) -> NDArray[np.float64]:
        """Predict an interval for each row's target.

        It is as wide as it took to cover that fraction of the held-out rows, and wider where their
        residuals were larger.

        Parameters
        ----------
        X : table
            The rows.
        coverage : float, default=0.9
            The fraction of new rows whose targets should lie within their intervals.

        Returns
        -------
        ndarray of shape (n_rows, 2)
            The lower and upper ends.

        Examples
        --------
        >>> import weald
        >>> model = weald.AutoForestRegressor().fit([[1]] * 60, [4, 5, 6] * 20)
        >>> model.predict_interval([[1]]).round()
        array([[4., 6.]])
        """
        NUMBER.check(coverage=coverage)
        return self._native.intervals(self._rows(X), float(coverage), self._threads)
