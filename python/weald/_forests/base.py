"""What forests of every kind share: fitting, samples, and error as trees are added."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Integral
from typing import Any, ClassVar, Literal, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from weald._base.display import Text
from weald._base.evaluation import details_text, evaluation_of
from weald._base.fitted import Fitted
from weald._base.model import Model
from weald._base.progress import Progress, progress_bar, with_verbose
from weald._base.settings import RandomState
from weald._base.snapshots import snapshot
from weald._base.text import aligned
from weald._data.labels import label_names
from weald._data.targets import Observed
from weald._data.training import Training
from weald._forests.conversion import SklearnForest
from weald._forests.settings import FOREST_RULES, forest_settings
from weald._forests.trees import ForestTrees
from weald._inspection.explanation import Explainable
from weald._inspection.permutation import Permutable
from weald._inspection.proximity import Proximities
from weald._warnings import warn
from weald._weald import Forest

T = TypeVar("T")


@dataclass(eq=False, repr=False)
class BaseForest(ForestTrees, Permutable[Forest], Proximities, Explainable[Forest], SklearnForest):
    """A model that averages trees, each grown on its own sample of the rows."""

    n_estimators: int = 500
    _: KW_ONLY
    min_samples_leaf: float = 1
    max_depth: int | None = None
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    min_weight_fraction_leaf: float = 0.0
    ccp_alpha: float = 0.0
    feature_weights: Any = None
    splitter: Literal["best", "random"] = "best"
    monotonic_cst: Any = None
    bootstrap: bool = True
    max_samples: float | None = None
    oob_score: bool | Callable[[Any, Any], float] = True
    random_state: RandomState = None
    warm_start: bool = False
    progress: Progress = "auto"
    verbose: int = 0

    _rules: ClassVar = Model._rules | FOREST_RULES

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Grow the forest. If that fails or is interrupted, any earlier fit is kept.

        Parameters
        ----------
        X : table
            A polars, pandas or pyarrow table, an array, a list of rows or a sparse matrix. Text
            columns and missing values are used as they are.
        y : array-like, str or list of str
            The targets, or the name of their column in `X`, which is then no feature. Several
            columns, or a list of their names, are predicted at once.
        sample_weight : array-like or str, optional
            How much each row counts. Rows are drawn in proportion to their weight, up to twice a
            tree on average, and the rest of a weight counts in splits and leaves.
        groups : array-like or str, optional
            A label for each row. Trees then draw whole groups, so that out-of-bag error is the
            error on new groups, and `max_samples` and `sampling` count groups.

        Returns
        -------
        self

        Examples
        --------
        >>> import polars as pl, weald
        >>> frame = pl.DataFrame({"town": ["Rye", "Hove"] * 20, "price": [5, 9] * 20})
        >>> weald.RandomForestRegressor(random_state=0).fit(frame, "price").oob_score_
        1.0
        """
        training = self._encode(X, y, sample_weight, groups)
        if not callable(self.oob_score):
            return self._fit_encoded(training)
        state = snapshot(self)._fit_encoded(training)._state
        score = _scored_by(self.oob_score, state, training.observed)
        return self._keep(replace(state, oob_score=score))

    @property
    def max_features_(self) -> int:
        """The number of features that were drawn at each split."""
        return self._native.max_features

    @property
    def oob_error_(self) -> float:
        """The out-of-bag mean squared error, or fraction misclassified."""
        return self._out_of_bag(self._native.oob_metrics).error

    @property
    def oob_score_(self) -> float:
        """The out-of-bag R², or accuracy, or what a function given as `oob_score` said."""
        if (score := self._state.oob_score) is not None:
            return score
        if callable(self.oob_score):
            raise AttributeError(
                "a function given as oob_score needs out-of-bag rows, and is called only by the "
                "forest's own fit; after merging, tuning or Dask, fit again with warm_start=True"
            )
        return self._out_of_bag(self._native.oob_metrics).score

    @property
    def oob_curve_(self) -> NDArray[np.float64]:
        """The out-of-bag error after 1, 2, ... trees."""
        return self._out_of_bag(self._native.oob_curve)

    def predict_trees(self, X: Any) -> Any:
        """Predict with each tree on its own.

        Parameters
        ----------
        X : table
            The rows.

        Returns
        -------
        ndarray of shape (n_rows, n_trees), or (n_rows, n_trees, n_classes) for a classifier
            The values whose mean over trees is the forest's prediction or probability. Several
            numbers add a last axis, and several classes give a list, as in `predict_proba`.

        Examples
        --------
        >>> import weald
        >>> weald.RandomForestRegressor(3).fit([[1], [2]] * 20, [5, 9] * 20).predict_trees([[2]])
        array([[9., 9., 9.]])
        """
        values = self._native.predict_trees(self._rows(X), self._threads)
        return self._task.shape(values)

    def in_bag(self) -> NDArray[np.int32]:
        """Count how often each tree drew each training row.

        Returns
        -------
        ndarray of shape (n_training_rows, n_trees)
            The counts. A row is out of bag where its count is 0, and those of its group are too.

        Examples
        --------
        >>> import weald
        >>> weald.RandomForestRegressor(3).fit([[1], [2]] * 20, [5, 9] * 20).in_bag().sum(axis=0)
        array([40, 40, 40])
        """
        return self._native.in_bag(self._threads).view(np.int32)

    def error_curve(self, X: Any, y: Any = None, sample_weight: Any = None) -> NDArray[np.float64]:
        """Measure the error on held-out rows after 1, 2, ... trees.

        Parameters
        ----------
        X, y, sample_weight
            As for `evaluate`.

        Returns
        -------
        ndarray of shape (n_trees,)
            Mean squared error, or the fraction misclassified, as in `oob_curve_`.

        Examples
        --------
        >>> import weald
        >>> model = weald.RandomForestRegressor(3).fit([[1], [2]] * 20, [5, 9] * 20)
        >>> model.error_curve([[2]], [7])
        array([4., 4., 4.])
        """
        rows, observed = self._labelled_rows(X, y, sample_weight)
        return self._native.error_curve(rows, observed.native, self._threads)

    def summary(self) -> str:
        """Describe the fitted forest and its out-of-bag error.

        Returns
        -------
        str
            A few lines to print.

        Examples
        --------
        >>> import weald
        >>> print(weald.RandomForestRegressor().fit([[1], [2]] * 20, [5, 9] * 20).summary())
        RandomForestRegressor
        Training rows             40
        Trees                     500
        Nodes                     1,500
        Features tried per split  1 of 1
        OOB error (MSE)           0
        OOB RMSE                  0
        Variance explained        100.00%
        """
        native, task, details = self._native, self._task, []
        facts: dict[str, float | str] = {
            "Training rows": f"{native.n_training_rows:,}",
            "Trees": f"{native.n_trees:,}",
            "Nodes": f"{native.n_nodes:,}",
            "Features tried per split": f"{native.max_features} of {self.n_features_in_}",
        }
        if self.importance_kind_ == "impurity":
            facts["Importance"] = "impurity, not corrected out of bag"
        if (metrics := native.oob_metrics) is not None:
            facts |= task.describe(metrics)
            details = details_text(evaluation_of(metrics, task, native.n_training_rows))
        return Text("\n\n".join([f"{self._title}\n{aligned(facts)}", *details]))

    @property
    def _progress(self) -> Progress:
        return with_verbose(self.progress, self.verbose)

    @property
    def _starts_warm(self) -> bool:
        return bool(self.warm_start) and self.__sklearn_is_fitted__()

    def _encode(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Training:
        training = self._read(X, y, sample_weight, groups)
        return replace(training, observed=training.observed.grouped(training.groups))

    def _fit_encoded(self, training: Training) -> Self:
        return self._keep_fit(self._grow(training), training)

    def _facts(self, training: Training) -> dict[str, Any]:
        return super()._facts(training) | {"grid_values": training.dataset.grid_values()}

    def _settings(self, training: Training) -> dict[str, Any]:
        return forest_settings(vars(self), training)

    def _grow(self, training: Training) -> Forest:
        settings, threads = self._settings(training), self._threads
        earlier = self._native if self._starts_warm else None
        if earlier and not isinstance(self.random_state, Integral):
            settings["seed"] = earlier.settings["seed"]
        n_new = settings["n_trees"] - (earlier.n_trees if earlier else 0)
        grow = earlier.grow_on if earlier else Forest.fit
        with progress_bar(self._progress, max(n_new, 0), "tree") as report:
            forest = grow(training.dataset, training.observed.native, settings, threads, report)
        if earlier and n_new == 0 and _absent_results(earlier) == _absent_results(forest):
            warn(f"warm_start added no trees; raise n_estimators above {earlier.n_trees} for more")
        if settings["sampling"]["strata"] not in ("auto", "uniform"):
            _warn_of_unscored_classes(forest, training.observed)
        return forest

    def _out_of_bag(self, result: T | None) -> T:
        if result is None:
            raise AttributeError(
                "this forest lacks that out-of-bag result. It needs oob_score=True, and trees that "
                "leave some rows out (bootstrap=True, or max_samples below the number of rows). "
                "A forest that was merged or saved regains it from a fit to its training table "
                "with warm_start=True, and save(oob_predictions=True) keeps it"
            )
        return result


def _scored_by(
    metric: Callable[[Any, Any], float], state: Fitted[Forest], observed: Observed
) -> float | None:
    """A metric of the rows that were ever out of bag. As in scikit-learn, classes are codes."""
    if (outputs := state.native.oob_predictions) is None:
        return None
    is_scored = ~np.isnan(outputs[:, 0])
    if not is_scored.any():
        return None
    return float(metric(observed.values[is_scored], state.task.decide(outputs[is_scored])))


def _absent_results(forest: Forest) -> tuple[bool, bool]:
    """Which results a warm start could fill in."""
    return forest.oob_curve is None, forest.corrected_importance is None


def _warn_of_unscored_classes(forest: Forest, observed: Observed) -> None:
    """Warn if a class was drawn whole by every tree, which makes out-of-bag figures mislead."""
    predictions = forest.oob_predictions
    if predictions is None or observed.classes is None:
        return
    unscored = np.setdiff1d(observed.values, observed.values[~np.isnan(predictions[:, 0])])
    if unscored.size:
        warn(
            f"every tree drew all of class '{label_names(observed.classes)[unscored[0]]}', so the "
            "out-of-bag figures leave that class out; draw fewer of its rows, or set "
            "oob_score=False"
        )
