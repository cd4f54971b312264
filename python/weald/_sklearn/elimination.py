"""scikit-learn's recursive feature elimination, on frames whose columns keep their types.

Its own classes turn a frame into one array before the estimator sees it, which fails on pandas'
text and loses categories. So they are given an array of cell numbers in place of the frame.
"""

from collections.abc import Callable
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn import feature_selection
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from weald._base.estimator import Estimator
from weald._base.pickling import Picklable
from weald._base.settings import by_feature
from weald._data.columns import is_instance
from weald._data.parts import positions_of, take_columns, take_rows
from weald._data.tables import collected, column_names, find_column
from weald._data.training import feature_positions

# The parameters that refer to columns: those that pick some, and those that give each a value.
_PICKS = "categorical_features", "ordinal_features"
_DEFAULT_VALUES = {"monotonic_cst": 0, "feature_weights": 1}


class _OnCells(BaseEstimator):
    """An estimator that is given cell numbers, and reads those rows and columns of a frame."""

    def __init__(self, estimator: Any, frame: Any) -> None:
        self.estimator, self.frame = estimator, frame

    def __sklearn_clone__(self) -> Self:
        return type(self)(clone(self.estimator), self.frame)

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self.estimator)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        member = getattr(self.estimator, name)
        if not name.startswith(("predict", "score", "decision_function")):
            return member

        def method(cells: NDArray[np.intp], *arguments: Any, **keywords: Any) -> Any:
            return member(self._part(cells), *arguments, **keywords)

        method.__name__ = name  # Scorers tell methods apart by it.
        return method

    def fit(self, cells: NDArray[np.intp], y: Any, **parameters: Any) -> Self:
        width = self.frame.shape[1]
        if isinstance(self.estimator, Estimator) and cells.shape[1] < width:
            names = column_names(self.frame) or [f"x{at}" for at in range(width)]
            _narrow(self.estimator, names, (cells[0] % width).tolist())
        self.estimator.fit(self._part(cells), y, **parameters)
        return self

    def get_metadata_routing(self) -> Any:
        return self.estimator.get_metadata_routing()

    def _part(self, cells: NDArray[np.intp]) -> Any:
        width = self.frame.shape[1]
        columns = take_columns(self.frame, (cells[0] % width).tolist())
        return take_rows(columns, cells[:, 0] // width)


def _column_parameters(estimator: Any) -> dict[str, Any]:
    """The parameters of one of weald's estimators that are set, and refer to columns."""
    given = estimator.get_params() if isinstance(estimator, Estimator) else {}
    return {key: given[key] for key in (*_PICKS, *_DEFAULT_VALUES) if given.get(key) is not None}


def _narrow(estimator: Any, names: list[str], kept: list[int]) -> None:
    """Restate an estimator's parameters for the columns that are left of those with these names."""
    for key, given in _column_parameters(estimator).items():
        if key in _PICKS:
            picked = set(feature_positions(key, given, names))
            values = [at in picked for at in range(len(names))]
        else:
            values = by_feature(key, given, names, _DEFAULT_VALUES[key])
        estimator.set_params(**{key: [values[at] for at in kept]})
    if isinstance(most := getattr(estimator, "max_features", None), Integral):
        estimator.set_params(max_features=min(int(most), len(kept)))


class _OnFrames(Picklable, feature_selection.RFE):
    """What the two selectors share."""

    _plain: ClassVar[Callable[..., Any]]

    def fit(self, X: Any, y: Any, **parameters: Any) -> Self:
        """Drop the least important features, step by step.

        Parameters
        ----------
        X : table
            A polars or pandas frame, which the estimator gets as it is, or an array.
        y : array-like or str
            The targets, or the name of their column in a frame.
        **parameters
            As for scikit-learn's class.

        Returns
        -------
        self

        Examples
        --------
        >>> import polars as pl, weald
        >>> homes = pl.DataFrame({"town": ["Rye", "Hove"] * 20, "x": 0, "price": [5, 9] * 20})
        >>> weald.RFE(weald.RandomForestRegressor(9)).fit(homes, "price").support_
        array([ True, False])
        """
        X, selector = collected(X), type(self)._plain(**self.get_params(deep=False))
        if isinstance(y, str):
            others = [at for at, name in enumerate(column_names(X) or []) if name != y]
            y, X = find_column(X, y, "y"), take_columns(X, others)
        if _is_frame(X) or (isinstance(X, np.ndarray) and X.ndim == 2):
            selector.estimator = _OnCells(self.estimator, X)
            selector.fit(np.arange(X.shape[0] * X.shape[1]).reshape(X.shape), y, **parameters)
            selector.estimator_ = selector.estimator_.estimator
            names = X.columns if is_instance(X, "pandas", "DataFrame") else column_names(X)
            if names is not None and all(isinstance(name, str) for name in names):
                selector.feature_names_in_ = np.array(names, dtype=object)
        elif given := _column_parameters(self.estimator):
            raise ValueError(
                f"{min(given)} cannot follow the columns of a {type(X).__name__} as they are "
                "dropped; pass X as a frame or a numpy array"
            )
        else:
            selector.fit(X, y, **parameters)
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update({name: x for name, x in vars(selector).items() if name.endswith("_")})
        return self

    def transform(self, X: Any) -> Any:
        """Keep the selected features.

        Parameters
        ----------
        X : table
            The rows. A frame's columns are matched by name.

        Returns
        -------
        table
            A frame of the same kind, or an array.

        Examples
        --------
        >>> import polars as pl, weald
        >>> homes = pl.DataFrame({"town": ["Rye", "Hove"] * 20, "x": 0, "price": [5, 9] * 20})
        >>> weald.RFE(weald.RandomForestRegressor(9)).fit(homes, "price").transform(homes).columns
        ['town']
        """
        check_is_fitted(self)
        if (names := column_names(X := collected(X))) is None:
            return super().transform(X)
        if hasattr(self, "feature_names_in_"):
            wanted = self.feature_names_in_[self.support_].tolist()
            return take_columns(X, positions_of(wanted, names))
        if len(names) != self.n_features_in_:
            raise ValueError(
                f"X has {len(names)} columns, but the training table had {self.n_features_in_}, "
                "without names; pass the same columns in the same order"
            )
        return take_columns(X, np.flatnonzero(self.support_).tolist())

    def _transform_for_estimator(self, X: Any) -> Any:
        # From scikit-learn 1.10 on, its predictions call this in place of `transform`.
        return self.transform(X)

    def score(self, X: Any, y: Any, **parameters: Any) -> Any:
        """Score the estimator that was fitted on the selected features.

        Parameters
        ----------
        X, y, **parameters
            As for `fit`.

        Returns
        -------
        float

        Examples
        --------
        >>> import polars as pl, weald
        >>> homes = pl.DataFrame({"town": ["Rye", "Hove"] * 20, "x": 0, "price": [5, 9] * 20})
        >>> weald.RFE(weald.RandomForestRegressor(9)).fit(homes, "price").score(homes, "price")
        1.0
        """
        X = collected(X)
        return super().score(X, find_column(X, y, "y") if isinstance(y, str) else y, **parameters)


class RFE(_OnFrames):
    """scikit-learn's recursive feature elimination, for frames with columns of any type.

    Parameters
    ----------
    estimator, n_features_to_select, step, verbose, importance_getter
        As for `sklearn.feature_selection.RFE`, whose attributes it also has.

    Examples
    --------
    >>> import pandas as pd, weald
    >>> homes = pd.DataFrame({"town": ["Rye", "Hove"] * 20, "x": 0, "price": [5, 9] * 20})
    >>> weald.RFE(weald.RandomForestRegressor(9)).fit(homes, "price").get_feature_names_out()
    array(['town'], dtype=object)
    """

    _plain = feature_selection.RFE


class RFECV(_OnFrames, feature_selection.RFECV):
    """scikit-learn's cross-validated feature elimination, for frames with columns of any type.

    Parameters
    ----------
    estimator, step, min_features_to_select, cv, scoring, verbose, n_jobs, importance_getter
        As for `sklearn.feature_selection.RFECV`, whose attributes it also has.

    Examples
    --------
    >>> import pandas as pd, weald
    >>> homes = pd.DataFrame({"town": ["Rye", "Hove"] * 20, "x": 0, "price": [5, 9] * 20})
    >>> weald.RFECV(weald.RandomForestRegressor(9)).fit(homes, "price").get_feature_names_out()
    array(['town'], dtype=object)
    """

    _plain = feature_selection.RFECV


def _is_frame(X: Any) -> bool:
    return (
        isinstance(X, pl.DataFrame)
        or is_instance(X, "pandas", "DataFrame")
        or is_instance(X, "pyarrow", "Table", "RecordBatch")
    )
