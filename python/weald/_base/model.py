"""What every fitted model offers, whether it is one tree or many."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from weald._base.evaluation import Evaluation, evaluate, measure
from weald._base.onnx import OnnxExport
from weald._base.saving import Saving
from weald._base.threads import thread_count
from weald._data.tables import as_rows, collected, names_among
from weald._data.targets import Observed, read_observed, recode
from weald._data.training import Training, encode, expect_same_rows
from weald._weald import Rows, Schema


class Native(Protocol):
    """What a native model must answer."""

    @property
    def schema(self) -> Schema: ...
    @property
    def n_nodes(self) -> int: ...
    def predict(self, rows: Rows, threads: int) -> NDArray[np.float64]: ...
    def apply(self, rows: Rows, threads: int) -> NDArray[np.uint32]: ...
    def impurity_importance(self, threads: int) -> NDArray[np.float64]: ...


NativeT = TypeVar("NativeT", bound=Native)


@dataclass(frozen=True)
class Fitted(Generic[NativeT]):
    """All that fitting leaves behind. It is set in one step, so a failed fit changes nothing."""

    native: NativeT
    classes: NDArray[Any] | None
    target_name: str | None


class Model(Saving, OnnxExport, BaseEstimator, Generic[NativeT]):
    """The base of every estimator.

    A subclass's `fit` is `self._fit_encoded(self._encode(X, y, sample_weight))`, and a search over
    settings may call the second any number of times on one result of the first.
    """

    _classifies: ClassVar[bool] = False
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "categorical_features": ["array-like", set, str, None],
        "ordinal_features": ["array-like", set, str, None],
        "n_jobs": [Integral, None],
    }

    categorical_features: Any
    ordinal_features: Any
    n_jobs: int | None
    _fitted: Fitted[NativeT]

    @property
    def n_features_in_(self) -> int:
        """The number of features in training."""
        return len(self._native.schema.names)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """The names of the features, if the training table had names."""
        schema = self._native.schema
        if not schema.named:
            raise AttributeError("feature_names_in_ is not set: the training table had no names")
        return np.array(schema.names, dtype=object)

    @property
    def n_nodes_(self) -> int:
        """The number of nodes, leaves included, in all trees together."""
        return self._native.n_nodes

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each feature's share of the decrease in impurity. All zero if nothing was split."""
        decrease = self._importance("impurity")
        return decrease / (decrease.sum() or 1.0)

    def importance(self, kind: str = "impurity") -> pl.DataFrame:
        """Rank the features by how much the model gains from them.

        Parameters
        ----------
        kind : {"impurity"}, default="impurity"
            The decrease in impurity over all of a feature's splits, as a mean per tree.

        Returns
        -------
        polars.DataFrame
            `feature`, `importance`, and `relative` (0 to 100), most important first.

        Examples
        --------
        >>> import polars as pl, weald
        >>> frame = pl.DataFrame({"noise": [0, 0, 1, 1] * 9, "x": [1, 2] * 18, "y": [5, 9] * 18})
        >>> weald.RandomForestRegressor(random_state=0).fit(frame, "y").importance()["feature"][0]
        'x'
        """
        values = self._importance(kind)
        order = np.argsort(-values, kind="stable")
        names = self._native.schema.names
        return pl.DataFrame(
            {
                "feature": [names[at] for at in order],
                "importance": values[order],
                "relative": values[order] / (values.max() or 1.0) * 100,
            }
        )

    def apply(self, X: Any) -> NDArray[np.int32]:
        """Find the leaf that each row ends in.

        Parameters
        ----------
        X : table
            The rows.

        Returns
        -------
        ndarray of shape (n_rows, n_trees), or (n_rows,) for a single tree
            Node numbers. Two rows share a leaf when their numbers in that tree are equal.

        Examples
        --------
        >>> import weald
        >>> weald.RandomForestRegressor(7).fit([[1], [2], [3]], [1, 2, 3]).apply([[2]]).shape
        (1, 7)
        """
        return self._native.apply(self._rows(X), self._threads).view(np.int32)

    def evaluate(self, X: Any, y: Any = None, sample_weight: Any = None) -> Evaluation:
        """Measure the model's errors on rows whose targets are known.

        Parameters
        ----------
        X : table
            The rows.
        y : array-like or str, optional
            The targets, or the column of `X` that holds them. By default, the column that was
            named in `fit`.
        sample_weight : array-like or str, optional
            How much each row counts.

        Returns
        -------
        Evaluation
            `metrics`, and for a classifier `confusion`. It prints as a short report.

        Examples
        --------
        >>> import polars as pl, weald
        >>> frame = pl.DataFrame({"x": [1, 2] * 20, "y": [5, 9] * 20})
        >>> weald.RandomForestRegressor(random_state=0).fit(frame, "y").evaluate(frame)
        rows  40
        rmse  0
        mae   0
        r2    1
        """
        rows, observed = self._labelled_rows(X, y, sample_weight)
        return evaluate(self._native.predict(rows, self._threads), observed)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Measure a classifier's accuracy, or a regressor's R².

        Parameters
        ----------
        X, y, sample_weight
            As for `evaluate`.

        Returns
        -------
        float
            The share of rows predicted right, or of the variance of `y` explained.

        Examples
        --------
        >>> import weald
        >>> model = weald.RandomForestRegressor().fit([[1], [2]] * 20, [5, 9] * 20)
        >>> model.score([[1], [2]], [6, 10])
        0.75
        """
        rows, observed = self._labelled_rows(X, y, sample_weight)
        return measure(self._native.predict(rows, self._threads), observed).score

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags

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

    def _encode(self, X: Any, y: Any, sample_weight: Any, *reserved: Any) -> Training:
        """Read a training table. Columns that `reserved` arguments name are not features."""
        self._validate_params()
        return encode(
            X,
            y,
            sample_weight,
            classify=self._classifies,
            categorical_features=self.categorical_features,
            ordinal_features=self.ordinal_features,
            threads=self._threads,
            reserved=reserved,
        )

    def _fit_encoded(self, training: Training) -> Self:
        native = self._grow(training)
        self._fitted = Fitted(native, training.observed.classes, training.target_name)
        return self

    def _grow(self, training: Training) -> NativeT:
        raise NotImplementedError

    def _importance(self, kind: str) -> NDArray[np.float64]:
        if kind != "impurity":
            raise ValueError(f"kind={kind!r} is not valid: use 'impurity'")
        return self._native.impurity_importance(self._threads)

    def _rows(self, X: Any) -> Rows:
        return as_rows(X, self._native.schema)

    def _values(self, X: Any) -> NDArray[np.float64]:
        """The model's answer for each row: a mean in one column, or a share for each class."""
        native = self._native
        return native.predict(as_rows(X, native.schema), self._threads)

    def _labelled_rows(self, X: Any, y: Any, sample_weight: Any = None) -> tuple[Rows, Observed]:
        """Rows with their targets, which are found by name if `fit` was given a name."""
        state = self._state
        y = state.target_name if y is None else y
        if y is None:
            raise ValueError("y is needed: pass the targets, or the name of their column in X")
        X = collected(X)
        observed = read_observed(X, y, sample_weight, classify=self._classifies)
        rows = as_rows(X, state.native.schema, names_among(y, sample_weight))
        expect_same_rows(rows.n_rows, observed)
        if rows.n_rows == 0:
            raise ValueError("X has 0 rows; errors can be measured only on at least one")
        return rows, observed if state.classes is None else recode(observed, state.classes)
