"""What every model of a target offers, whether it is one tree or many."""

from textwrap import shorten
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.utils import Tags

from weald._base.estimator import Estimator
from weald._base.evaluation import Evaluation, evaluate, measure
from weald._base.extrapolation import FEWEST_ROWS, warn_of_extrapolation
from weald._base.fitted import fitted_to
from weald._base.predictor import ModelT
from weald._base.rules import FLAG, one_of
from weald._base.scored import Scored
from weald._base.weights import Weights, or_weight_column, training_weights, weighted_rows
from weald._data.arguments import Arguments
from weald._data.tables import as_rows
from weald._data.target_warnings import target_warnings
from weald._data.targets import (
    Observed,
    expect_same_rows,
    labelled_rows,
    labelled_table,
    read_groups,
    read_observed,
)
from weald._data.task import Task
from weald._data.training import Training
from weald._tasks.classification import Classification
from weald._tasks.regression import Regression
from weald._warnings import warn
from weald._weald import Forest, Rows


class Model(Estimator[ModelT]):
    """An estimator that predicts a target.

    A subclass's `fit` is `self._fit_encoded(self._encode(X, y, ...))`, and a search over settings
    may call the second any number of times on one result of the first.
    """

    _task_type: ClassVar[type[Task]] = Regression
    _multi_output_type: ClassVar[type[Task] | None] = None
    """The task where `y` has several columns, if the estimator takes that."""
    # Under scikit-learn's metadata routing, as without it, `groups` go to the splitter alone
    # unless `set_fit_request` asks for them.
    __metadata_request__fit: ClassVar = {"groups": False}

    @property
    def n_outputs_(self) -> int:
        """The number of targets that are predicted at once."""
        return self._task.n_targets

    @property
    def n_nodes_(self) -> int:
        """The number of nodes, leaves included, in all trees together."""
        return self._native.n_nodes

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each feature's fraction of the default `importance`, where a negative one counts as 0."""
        gains: NDArray[np.float64] = self._importance(self.importance_kind_).clip(min=0)
        return gains / (gains.sum() or 1.0)

    @property
    def importance_kind_(self) -> str:
        """The kind of importance that `importance()` and `feature_importances_` give."""
        return "impurity" if self._corrected_importance is None else "corrected"

    def importance(self, kind: str | None = None) -> pl.DataFrame:
        """Rank the features by how much the model gains from them.

        Parameters
        ----------
        kind : {"corrected", "impurity"}, optional
            "impurity" is the decrease in impurity over a feature's splits, as a mean per tree. It
            rewards noise of many values. "corrected" measures the same splits out of bag, so it is
            zero on average for noise, and can be negative. The default is `importance_kind_`:
            "corrected", unless the model has no out-of-bag results.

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
        values = self._importance(self.importance_kind_ if kind is None else kind)
        gains = values.clip(min=0)
        order = np.argsort(-values, kind="stable")
        names = self._native.schema.names
        return pl.DataFrame(
            {
                "feature": [names[at] for at in order],
                "importance": values[order],
                "relative": gains[order] / (gains.max() or 1.0) * 100,
            }
        )

    def evaluate(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, oob: bool = False
    ) -> Evaluation:
        """Measure the model's errors on rows whose targets are known, beside a constant's.

        Parameters
        ----------
        X : table
            The rows.
        y : array-like, str or list of str, optional
            The targets, or the columns of `X` that hold them. By default, those that were named in
            `fit`.
        sample_weight : array-like or str, optional
            How much each row counts. By default all count equally, or out of bag as in `fit`.
        oob : bool, default=False
            Predict each row only by the trees of a forest that did not draw it. `X` must then be
            the training table, unchanged. Rows that every tree drew are left out.

        Returns
        -------
        Evaluation
            `metrics`, the `baseline` of the constant prediction, and for a classifier
            `confusion`. It prints as a short report.

        Examples
        --------
        >>> import polars as pl, weald
        >>> frame = pl.DataFrame({"x": [1, 2] * 20, "y": [5, 9] * 20})
        >>> weald.RandomForestRegressor(random_state=0).fit(frame, "y").evaluate(frame, oob=True)
        40 rows, out of bag
        metric  model  constant
        rmse        0         2
        mae         0         2
        r2          1         0
        """
        read = self._weighted_labelled_rows if oob else self._labelled_rows
        return evaluate(self._scored(*read(X, y, sample_weight), oob))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Measure a classifier's accuracy, or a regressor's R².

        Parameters
        ----------
        X, y, sample_weight
            As for `evaluate`.

        Returns
        -------
        float
            The fraction of rows predicted right, or of the variance of `y` explained. With several
            targets, the fraction of rows on which all are right, or the mean R².

        Examples
        --------
        >>> import weald
        >>> model = weald.RandomForestRegressor().fit([[1], [2]] * 20, [5, 9] * 20)
        >>> model.score([[1], [2]], [6, 10])
        0.75
        """
        rows, observed = self._labelled_rows(X, y, sample_weight)
        return measure(self._native.predict(rows, self._threads), observed).score

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self._multi_output_type is not None
        return tags

    @property
    def _task(self) -> Task:
        return self._state.task

    @property
    def _classifies(self) -> bool:
        return issubclass(self._task_type, Classification)

    @property
    def _title(self) -> str:
        name = self._state.target_name or shorten(", ".join(self._task.columns or ()), 80)
        return type(self).__name__ + (f" for {name}" if name else "")

    @property
    def _holds_rows_out(self) -> bool:
        """Whether fitting estimates the model's error on rows that it picks at random."""
        return True

    def _encode(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Training:
        """Turn the arguments of `fit` into what `_fit_encoded` takes."""
        return self._read(X, y, sample_weight, groups)

    def _read(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, reserved: Any = None
    ) -> Training:
        """Read a training table. A column that any other argument names is no feature."""
        if y is None:
            raise ValueError("fit requires y to be passed, but the target y is None")
        given = Arguments(X, y=y, sample_weight=sample_weight, groups=groups, exposure=reserved)
        task_type = self._task_type_for(len(given.targets))
        dataset = self._dataset(given.X, given.columns)
        observed = read_observed(given, task_type)
        expect_same_rows(dataset.n_rows, observed.values, "y")
        for warning in target_warnings(given, dataset, observed, self._holds_rows_out):
            warn(warning)
        groups, weight_name = read_groups(given, dataset.n_rows), given.column("sample_weight")
        return Training(dataset, observed, given.column("y"), groups, weight_name=weight_name)

    def _task_type_for(self, n_targets: int) -> type[Task]:
        task_type = self._multi_output_type if n_targets > 1 else self._task_type
        if task_type is None:
            raise ValueError(
                f"y has {n_targets} columns, but a {type(self).__name__} predicts one target; "
                "fit a model to each"
            )
        return task_type

    def _fit_encoded(self, training: Training) -> Self:
        raise NotImplementedError

    def _keep_fit(self, native: ModelT, training: Training) -> Self:
        task, name = training.observed.task, training.target_name
        return self._keep(fitted_to(task, native, name, **self._facts(training)))

    def _facts(self, training: Training) -> dict[str, Any]:
        """What the model keeps of its training table, as fields of its state."""
        return training.facts(vars(self).get("criterion"))

    @property
    def _constant(self) -> NDArray[np.float64]:
        """The outputs of the constant prediction: the training mean, or class frequencies.

        A model from weald 0.1, from Rust or from Dask's shards has only an estimate of them.
        """
        if self._state.constant is not None:
            return np.array(self._state.constant)
        metrics = getattr(self._native, "oob_metrics", None)
        if metrics is None or not self._classifies:
            return self._native.expected_value(self._threads)
        # Class weights and balanced samples shift the trees' mean, but not these counts.
        totals = [own.confusion.sum(axis=1) for own in metrics.by_target]
        return np.concatenate([own / own.sum() for own in totals])

    def _scored(self, rows: Rows, observed: Observed, oob: bool = False) -> Scored:
        """Predict rows whose targets are known, with the whole model or out of bag."""
        FLAG.check(oob=oob)
        native, threads = self._native, self._threads
        if not oob:
            return Scored(native.predict(rows, threads), observed, self._constant)
        if not isinstance(native, Forest):
            raise ValueError(
                f"this {type(self).__name__} has no out-of-bag predictions; give it held-out rows, "
                "without oob"
            )
        outputs = native.oob_predictions
        if outputs is None or not native.is_training_table(rows, threads):
            # With no feature to shuffle, this predicts them anew, or says how the table differs.
            outputs = native.predict_shuffled_out_of_bag(rows, observed.native, [], 0, threads)
        return Scored.out_of_bag(outputs, observed, self._constant)

    @property
    def _corrected_importance(self) -> NDArray[np.float64] | None:
        return getattr(self._native, "corrected_importance", None)

    def _importance(self, kind: str) -> NDArray[np.float64]:
        one_of("corrected", "impurity").check(kind=kind)
        if kind == "impurity":
            return self._impurity_importance()
        if (corrected := self._corrected_importance) is None:
            raise ValueError(
                "this model has no corrected importance, which is measured out of bag during fit. "
                "It needs oob_score=True and trees that leave some rows out. A forest from weald "
                "0.1 gains it from a fit to its training table with warm_start=True"
            )
        return corrected

    def _impurity_importance(self) -> NDArray[np.float64]:
        raise ValueError(f"{type(self).__name__} has no impurity importance; use kind='corrected'")

    def _rows(self, X: Any) -> Rows:
        rows = as_rows(X, self._native.schema)
        if rows.n_rows >= FEWEST_ROWS and (features := rows.beyond_training_range()):
            warn_of_extrapolation(self._state, features, lambda: self.feature_importances_)
        return rows

    def _weighted_rows(self, X: Any, sample_weight: Any) -> tuple[Rows, Weights]:
        """Rows with their weights, which by default follow those of `fit`."""
        return weighted_rows(self._state, X, sample_weight, self._threads)

    def _values(self, X: Any) -> NDArray[np.float64]:
        """The model's answer for each row: a column for each of its task's outputs."""
        return self._native.predict(self._rows(X), self._threads)

    def _labelled_rows(self, X: Any, y: Any, sample_weight: Any = None) -> tuple[Rows, Observed]:
        """Rows with their targets, and with weights only if they are given, as in scikit-learn."""
        return labelled_rows(X, self._or_named(y), sample_weight, self._native.schema, self._task)

    def _weighted_labelled_rows(self, X: Any, y: Any, sample_weight: Any) -> tuple[Rows, Observed]:
        """Rows with their targets and weights, which by default follow those of `fit`."""
        state, schema, task = self._state, self._native.schema, self._task
        X, y = labelled_table(X, self._or_named(y), schema, task, sample_weight, state.weight_name)
        sample_weight = or_weight_column(state, X, sample_weight)
        rows, observed = self._labelled_rows(X, y, sample_weight)
        if sample_weight is None:
            observed = observed.weighted(training_weights(state, rows, self._threads))
        return rows, observed

    def _or_named(self, y: Any) -> Any:
        """The targets, which by default are the columns that `fit` was given by name."""
        if y is None and (y := self._task.columns or self._state.target_name) is None:
            raise ValueError("y is needed: pass the targets, or the name of their column in X")
        return y
