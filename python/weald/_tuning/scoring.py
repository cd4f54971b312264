"""From a candidate's predictions to its error, by the usual measure or by a scorer."""

import math
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer

from weald._base.evaluation import measure
from weald._base.model import Model
from weald._data.parts import take_rows
from weald._data.targets import Observed
from weald._data.task import Costs, Task
from weald._tuning.splits import Split

ErrorAndScore: TypeAlias = tuple[float, float | None]
"""An error, and the score that it comes from if there is a scorer."""

_METRIC_SCORER = type(get_scorer("r2"))


class Scorer:
    """Measures errors, so that lower is better."""

    def __init__(self, scoring: Any, task: Task) -> None:
        if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
            raise TypeError(f"scoring={scoring!r} is not valid: give one scorer, or its name")
        self._scorer = get_scorer(scoring)
        # scikit-learn's scorers ask only for predictions. Any other may look at the model.
        is_metric = isinstance(self._scorer, _METRIC_SCORER)
        self.needs_model = not (scoring is None or is_metric)
        # Its printed form is the only public sign that a scorer negates a loss.
        self._perfect = float(is_metric and "greater_is_better=False" not in repr(self._scorer))
        name = scoring if isinstance(scoring, str) else "score"
        if scoring is None:
            self.name = task.error_name
        elif name.startswith("neg_"):
            self.name = name.removeprefix("neg_").replace("_", " ")
        else:
            self.name = f"1 - {name}" if self._perfect else f"negated {name}"

    def of_values(
        self, values: NDArray[np.float64], split: Split, costs: Costs | None
    ) -> ErrorAndScore:
        """Score a mean or class probabilities for each row. A row of NaN was never out of bag."""
        if self._scorer is None:
            # The error rate cannot tell apart candidates that all predict the commonest class.
            task = split.observed.task.with_costs(costs)
            metrics = measure(values, replace(split.observed, task=task))
            figures = task.figures(metrics)
            return figures.get("mean_cost", figures.get("brier", metrics.error)), None
        X, observed = split.X(), split.observed
        if len(known := np.flatnonzero(~np.isnan(values[:, 0])).astype(np.uint32)) < len(values):
            if not len(known):
                return math.nan, math.nan
            X, observed, values = take_rows(X, known), observed.take(known), values[known]
        task = split.training.observed.task.with_costs(costs)
        kind = _ClassifierPredictions if task.class_lists else _RegressorPredictions
        predictions = kind(X, values, task)
        return self._score(predictions, X, observed)

    def of_model(self, model: Model[Any], split: Split) -> ErrorAndScore:
        """Score a fitted model on held-out rows."""
        if self.needs_model:
            return self._score(model, split.X(), split.observed)
        values = model._native.predict(split.rows, model._threads)
        return self.of_values(values, split, model._task.costs)

    def _score(self, model: Any, X: Any, observed: Observed) -> ErrorAndScore:
        y = observed.task.decode(observed.values)
        weights = {} if observed.weights is None else {"sample_weight": observed.weights}
        score = float(self._scorer(model, X, y, **weights))
        return self._perfect - score, score


@dataclass(eq=False, repr=False)
class _Predictions(BaseEstimator):
    """Stands in for a model before a scorer, with predictions that are already made."""

    X: Any
    values: NDArray[np.float64]
    task: Task

    def predict(self, X: Any) -> NDArray[Any]:
        return self.task.predict(self._values(X))

    def _values(self, X: Any) -> NDArray[np.float64]:
        if X is not self.X:
            raise ValueError(
                "out of bag, a scorer can predict only the X that it is given; pass cv or "
                "validation to score a whole model"
            )
        return self.values


class _RegressorPredictions(RegressorMixin, _Predictions):
    pass


class _ClassifierPredictions(ClassifierMixin, _Predictions):
    @property
    def classes_(self) -> Any:
        lists = self.task.class_lists
        return lists if len(lists) > 1 else lists[0]

    def predict_proba(self, X: Any) -> Any:
        return self.task.shape(self._values(X))
