"""scikit-learn's recursive feature elimination, on frames whose columns keep their types.

Its own classes turn a frame into one array before the estimator sees it, which fails on pandas'
text and loses categories. So they are given an array of cell numbers in place of the frame.
"""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn import feature_selection
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags, _safe_indexing, get_tags
from sklearn.utils.validation import check_is_fitted

from weald._base.pickling import Picklable
from weald._data.columns import is_instance
from weald._data.tables import collected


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
        self.estimator.fit(self._part(cells), y, **parameters)
        return self

    def get_metadata_routing(self) -> Any:
        return self.estimator.get_metadata_routing()

    def _part(self, cells: NDArray[np.intp]) -> Any:
        width = self.frame.shape[1]
        columns = _safe_indexing(self.frame, cells[0] % width, axis=1)
        return _safe_indexing(columns, cells[:, 0] // width)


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
        if _is_frame(X):
            if isinstance(y, str):
                X, y = X[[name for name in X.columns if name != y]], X[y]
            selector.estimator = _OnCells(self.estimator, X)
            selector.fit(np.arange(X.shape[0] * X.shape[1]).reshape(X.shape), y, **parameters)
            selector.estimator_ = selector.estimator_.estimator
            if all(isinstance(name, str) for name in X.columns):
                selector.feature_names_in_ = np.array(X.columns, dtype=object)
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
        if not _is_frame(X := collected(X)):
            return super().transform(X)
        if hasattr(self, "feature_names_in_"):
            return X[self.feature_names_in_[self.support_].tolist()]
        return _safe_indexing(X, self.support_, axis=1)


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
    return isinstance(X, pl.DataFrame) or is_instance(X, "pandas", "DataFrame")
