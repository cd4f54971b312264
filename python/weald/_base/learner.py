"""The base of estimators that learn from a table but predict no target."""

from collections.abc import Collection
from typing import Any, ClassVar

from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from weald._base.model import Fitted, Model
from weald._base.saving import Saving
from weald._data.training import _training_table, declared
from weald._warnings import warn
from weald._weald import Dataset


class Learner(Saving, BaseEstimator):
    """It reads tables, and keeps what it has fitted, as a `Model` does."""

    _parameter_constraints: ClassVar[dict[str, Any]] = Model._parameter_constraints

    categorical_features: Any
    ordinal_features: Any
    n_jobs: int | None
    _fitted: Fitted[Any]

    n_features_in_: Any = Model.n_features_in_
    feature_names_in_: Any = Model.feature_names_in_
    __sklearn_is_fitted__: Any = Model.__sklearn_is_fitted__
    _state: Any = Model._state
    _native: Any = Model._native
    _threads: Any = Model._threads

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _dataset(self, X: Any, skip: Collection[str]) -> Dataset:
        """Read and rank a collected table, less the columns to `skip`."""
        self._validate_params()
        table = _training_table(X, list(skip))
        table = declared(table, self.categorical_features, self.ordinal_features)
        dataset, warnings = Dataset.encode(table, self._threads)
        for warning in warnings:
            warn(warning)
        return dataset
