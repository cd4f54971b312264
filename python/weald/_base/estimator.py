"""What every estimator has: parameters, a way to read its training table, and a fitted state."""

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar, Generic, Self, cast

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from weald._base import saving
from weald._base.display import preformatted
from weald._base.fitted import Fitted, NativeT
from weald._base.pickling import Picklable
from weald._base.rules import LIST, NONE, Rule, check_each, instance
from weald._base.snapshots import answer_from_snapshots
from weald._base.threads import thread_count
from weald._base.unavailable import Unavailable
from weald._data.training import training_table
from weald._warnings import warn
from weald._weald import Dataset

_FEATURES = LIST | instance("a column's name", str) | NONE
_NO_TARGET = "it predicts no target; for that, fit a model such as a random forest"


@dataclass(eq=False, repr=False, kw_only=True)
class Estimator(Picklable, BaseEstimator, Generic[NativeT]):
    """The base of every estimator. The fields of a subclass are its parameters."""

    categorical_features: Any = None
    ordinal_features: Any = None
    n_jobs: int | None = None

    _rules: ClassVar[dict[str, Rule]] = {
        "categorical_features": _FEATURES,
        "ordinal_features": _FEATURES,
        "n_jobs": instance("a count", Integral) | NONE,
    }

    evaluate: ClassVar[Any] = Unavailable(_NO_TARGET)
    importance: ClassVar[Any] = Unavailable(_NO_TARGET)
    explain: ClassVar[Any] = Unavailable(_NO_TARGET)
    shap_values: ClassVar[Any] = Unavailable(_NO_TARGET)
    shap_interaction_values: ClassVar[Any] = Unavailable(_NO_TARGET)
    as_expression: ClassVar[Any] = Unavailable(_NO_TARGET)
    to_onnx: ClassVar[Any] = Unavailable(_NO_TARGET)
    to_sql: ClassVar[Any] = Unavailable(_NO_TARGET)
    to_sklearn: ClassVar[Any] = Unavailable(_NO_TARGET)

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # A user's subclass may have methods that change it under any name.
        if cls.__module__.startswith("weald."):
            answer_from_snapshots(cls)

    @property
    def n_features_in_(self) -> int:
        """The number of features in training."""
        return len(self._native.schema.names)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """The names of the features, if the training table had text for names."""
        schema = self._native.schema
        if not schema.named or schema.has_numbered_columns:
            raise AttributeError("feature_names_in_ is not set: the training table had no names")
        return np.array(schema.names, dtype=object)

    def save(self, path: str | os.PathLike[str], *, oob_predictions: bool = False) -> None:
        """Write the fitted model to one file, which `weald.load` and the Rust crate read.

        If the save fails, any earlier file at `path` is left whole.

        Parameters
        ----------
        path : str or path
            The file to write. By custom its name ends in `.weald`.
        oob_predictions : bool, default=False
            Whether a forest keeps each training row's out-of-bag prediction, which says much
            about that row's target. Its out-of-bag errors are kept either way.

        Examples
        --------
        >>> import tempfile, weald
        >>> model = weald.RandomForestRegressor().fit([[1], [2]] * 20, [5, 9] * 20)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     model.save(f"{folder}/model.weald")
        ...     weald.load(f"{folder}/model.weald").predict([[2]])
        array([9.])
        """
        saving.write(self, vars(self._state), path, bool(oob_predictions), self._threads)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags

    @property
    def _repr_html_(self) -> Callable[[], str]:
        if not self._has_summary:
            return cast(Callable[[], str], super()._repr_html_)
        return lambda: self._repr_mimebundle_()["text/html"]

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """In a notebook, a fitted model shows its summary."""
        if not self._has_summary:
            return dict(super()._repr_mimebundle_(**options))
        text = f"{self!r}\n\n{self.summary()}"
        return {"text/plain": text, "text/html": preformatted(text)}

    @property
    def _has_summary(self) -> bool:
        return self.__sklearn_is_fitted__() and hasattr(self, "summary")

    @property
    def _state(self) -> Fitted[NativeT]:
        try:
            return self._fitted
        except AttributeError:
            message = f"this {type(self).__name__} is not fitted yet; call fit first"
            raise NotFittedError(message) from None

    @property
    def _native(self) -> NativeT:
        return self._state.native

    @property
    def _threads(self) -> int:
        return thread_count(self.n_jobs)

    def _keep(self, fitted: Fitted[NativeT]) -> Self:
        self._fitted = fitted
        return self

    def _check_parameters(self) -> None:
        check_each(self._rules, vars(self))

    def _dataset(self, X: Any, skip: Collection[str]) -> Dataset:
        """Read and rank a collected table, less the columns to `skip`."""
        self._check_parameters()
        table = training_table(X, skip, self.categorical_features, self.ordinal_features)
        dataset, warnings = Dataset.encode(table, self._threads)
        for warning in warnings:
            warn(warning)
        return dataset


answer_from_snapshots(Estimator)
