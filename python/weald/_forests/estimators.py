"""Random forests for classes and for numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from weald._base.docstrings import documented
from weald._base.settings import CLASS_RULES, NUMBER_RULES, MaxFeatures
from weald._base.tasks import Classifier, Regressor
from weald._data.task import Task
from weald._forests.base import BaseForest
from weald._forests.docstrings import ATTRIBUTES, PARAMETERS, REGRESSION_PARAMETERS
from weald._forests.settings import SCORED_RULES
from weald._tasks.multi_output import MultiClassification, MultiRegression
from weald._weald import Forest


@documented(parameters=PARAMETERS, attributes=ATTRIBUTES)
@dataclass(eq=False, repr=False, kw_only=True)
class RandomForestClassifier(Classifier[Forest], BaseForest):
    """A random forest that predicts classes, by averaging its trees' class probabilities.

    Parameters
    ----------
    n_estimators : int, default=500
        The number of trees.
    criterion : {"gini", "entropy"}, default="gini"
        The impurity that splits reduce. "log_loss" is another name for entropy.
    max_features : int, float, {"sqrt", "log2"} or None, default="sqrt"
        The features drawn at each split: a count, a fraction, a function of their number, or all.
    min_samples_split : int or float, default=2
        Nodes with fewer draws are not split. A float is a fraction of the rows.
    class_weight : dict or "balanced", optional
        Thins each tree's sample: a draw is kept with probability (its class's weight / the
        largest). "balanced" weighs classes in inverse proportion to their size. Several targets
        take a list of dicts, and a row weighs the product over its labels.
    costs : dict, optional
        `{(observed, predicted): cost}`. `predict` then chooses the class of least expected cost.
        Errors that are not listed cost 1. Probabilities are unchanged.
    sampling : {"auto", "uniform", "stratified", "balanced"} or dict, default="auto"
        How each tree's draws are shared among the classes: by chance, in proportion to their
        sizes, as many from each as the smallest has, or as `{label: draws}`. "auto" is
        stratified up to 500 rows or groups, if their classes allow it, and otherwise uniform.
    $parameters

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted. They order every per-class output. Several targets give a list.
    oob_decision_function_ : ndarray of shape (n_training_rows, n_classes)
        Out-of-bag probabilities. NaN for a row that every tree drew. Several targets add a last
        axis, as in scikit-learn, or give a list if they differ in their number of classes.
    oob_confusion_ : polars.DataFrame
        Out-of-bag counts of observed by predicted classes, and each class's error. Several
        targets give a list.
    $attributes

    Examples
    --------
    >>> import polars as pl, weald
    >>> pets = pl.DataFrame({"coat": ["fur", "down", None] * 20, "is": ["cat", "hen", "eel"] * 20})
    >>> forest = weald.RandomForestClassifier(random_state=0).fit(pets, "is")
    >>> forest.predict(pl.DataFrame({"coat": [None, "fur"]}))
    array(['eel', 'cat'], dtype=object)
    """

    criterion: Literal["gini", "entropy", "log_loss"] = "gini"
    max_features: MaxFeatures = "sqrt"
    min_samples_split: float = 2
    class_weight: Mapping[Any, float] | Sequence[Mapping[Any, float]] | str | None = None
    costs: Mapping[tuple[Any, Any], float] | None = None
    sampling: Literal["auto", "uniform", "stratified", "balanced"] | Mapping[Any, int] = "auto"

    _rules: ClassVar = BaseForest._rules | CLASS_RULES | SCORED_RULES
    _multi_output_type = MultiClassification

    @property
    def oob_decision_function_(self) -> Any:
        """Each training row's class probabilities, from the trees that did not draw it."""
        shaped = self._task.shape(self._out_of_bag(self._native.oob_predictions))
        if isinstance(shaped, list) and len({own.shape for own in shaped}) == 1:
            return np.stack(shaped, axis=-1)
        return shaped

    @property
    def oob_confusion_(self) -> Any:
        """The out-of-bag counts of observed by predicted classes, and each class's error."""
        task, metrics = self._task, self._out_of_bag(self._native.oob_metrics)
        each = [part.confusion(own) for part, own in task.by_target(metrics).values()]
        return each or task.confusion(metrics)


@documented(parameters=REGRESSION_PARAMETERS, attributes=ATTRIBUTES)
@dataclass(eq=False, repr=False, kw_only=True)
class RandomForestRegressor(Regressor[Forest], BaseForest):
    """A random forest that predicts numbers, by averaging its trees.

    Parameters
    ----------
    $parameters

    Attributes
    ----------
    oob_prediction_ : ndarray of shape (n_training_rows,), or (n_training_rows, n_targets)
        Out-of-bag predictions. NaN for a row that every tree drew.
    $attributes

    Examples
    --------
    >>> import polars as pl, weald
    >>> homes = pl.DataFrame({"town": ["Rye", "Hove"] * 20, "price": [5, 9] * 20})
    >>> forest = weald.RandomForestRegressor(random_state=0).fit(homes, "price")
    >>> forest.predict(pl.DataFrame({"town": ["Hove"]}))
    array([9.])
    """

    criterion: Literal["squared_error", "absolute_error", "poisson"] = "squared_error"
    max_features: MaxFeatures = 1 / 3
    min_samples_split: float = 6

    _rules: ClassVar = BaseForest._rules | NUMBER_RULES | SCORED_RULES
    _multi_output_type: ClassVar[type[Task] | None] = MultiRegression

    @property
    def oob_prediction_(self) -> NDArray[np.float64]:
        """Each training row's prediction, from the trees that did not draw it."""
        return self._task.predict(self._out_of_bag(self._native.oob_predictions))
