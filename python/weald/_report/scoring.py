"""The figures that a report is about: on which rows, and beside which others."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weald._base.evaluation import Evaluation, evaluate, evaluation_of
from weald._base.scored import Scored
from weald._forests.base import BaseForest
from weald._forests.survival import SurvivalForest
from weald._tasks.survival import time_and_event
from weald._trees.survival import SurvivalTree
from weald.plot._models import (
    HELD_OUT,
    OUT_OF_BAG,
    TRAINING,
    class_names,
    features_of,
    followed_class,
    predicts_rates,
    scored_rows,
    was_fitted_on,
)
from weald.plot._probabilities import ClassScores


@dataclass(frozen=True)
class Scoring:
    """How a model did on the rows of its report."""

    source: str
    """Whether those are out of bag, held out, or the training rows."""
    evaluation: Evaluation
    scored: Scored | None = None
    """For classes and numbers."""
    followed: ClassScores | None = None
    """For classes, the one that the report is about."""
    event_weights: NDArray[np.float64] | None = None
    """For survival times, the weights of the rows that had an event."""


def scoring_of(model: Any, X: Any, y: Any, weights: Any, label: object) -> Scoring:
    """Score a collected table, out of bag if it can be. `weights` are an array, or 1.0."""
    if model._classifies or label is not None:
        at = followed_class(model, label)
        scored, source = scored_rows(model, X, y, weights, None)
        is_class, name = scored.observed.values == at, class_names(model)[at]
        followed = ClassScores(name, is_class, scored.outputs[:, at], scored.weights)
        evaluation = evaluate(scored, None if label is None else at)
        return Scoring(source, evaluation, scored, followed)
    if not predicts_rates(model):
        scored, source = scored_rows(model, X, y, weights, None)
        return Scoring(source, evaluate(scored), scored)

    source = TRAINING if was_fitted_on(model, model._rows(features_of(model, X, y))) else HELD_OUT
    if isinstance(model, SurvivalForest):
        is_oob = source == TRAINING and hasattr(model, "oob_error_")
        _, observed = model._labelled_rows(X, y, weights)
        evaluation = model.evaluate(X, y, weights, oob=is_oob)
        events = observed.fractions[observed.values[:, 1] > 0]
        return Scoring(OUT_OF_BAG if is_oob else source, evaluation, event_weights=events)
    if isinstance(model, SurvivalTree):
        evaluation = model.evaluate(X, y, weights)
        _, observed = model._labelled_rows(X, None if y is None else time_and_event(y)[1], weights)
        return Scoring(source, evaluation, event_weights=observed.fractions[observed.values > 0])
    if model._state.exposure_name is None:
        return Scoring(source, Evaluation(0, {}))  # Counts cannot be scored without their exposure.
    scored = model._scored_counts(X, y, weights)
    return Scoring(source, evaluate(scored), scored)


def own_estimate(model: Any) -> Evaluation | None:
    """What a forest measured out of bag in `fit`, or an AutoForest on the rows that it held out."""
    native = model._native
    if (metrics := getattr(native, "oob_metrics", None)) is None:
        return None
    is_forest = isinstance(model, BaseForest)
    n_rows = native.n_training_rows if is_forest else native.validation["n_held_out_rows"]
    return replace(evaluation_of(metrics, model._task, n_rows), oob=is_forest)
