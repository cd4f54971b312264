"""What plots ask of a model, and what they say when it is of the wrong kind."""

import functools
import warnings
from collections.abc import Callable, Mapping
from typing import Any, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

from weald._base.model import Model
from weald._base.scored import Scored, rarest
from weald._base.snapshots import snapshot
from weald._base.text import largest
from weald._base.weights import Weights
from weald._data.labels import class_position, label_names
from weald._data.parts import take_columns, take_rows
from weald._data.tables import column_names, names_among
from weald._forests.base import BaseForest
from weald._forests.survival import SurvivalForest
from weald._inspection.proximity import Proximities
from weald._trees.base import BaseTree
from weald._trees.exposure import ExposedFitted
from weald._trees.survival import SurvivalTree
from weald._warnings import WealdWarning, warn
from weald._weald import Rows
from weald.plot._canvas import MOST_IN_LEGEND, shorten

P = ParamSpec("P")
T = TypeVar("T")

OUT_OF_BAG, HELD_OUT, TRAINING = "out of bag", "held out", "training rows"

_OPENING = 24
_KINDS: dict[type, str] = {
    Proximities: "a weald forest that has proximities",
    Model: "a weald model that predicts a target",
    BaseForest: "a weald forest that predicts a target",
    BaseTree: "a single weald tree, such as forest.tree(0)",
}


def warns_once(function: Callable[P, T]) -> Callable[P, T]:
    """For a function that reads a table many times, and would warn of new levels at each."""

    @functools.wraps(function)
    def wrapped(*args: P.args, **kwargs: P.kwargs) -> T:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", WealdWarning)
            result = function(*args, **kwargs)
        ours = [one for one in caught if issubclass(one.category, WealdWarning)]
        # Messages of one kind open alike, but go on differently for different rows of the table.
        first_of_kind = {str(one.message)[:_OPENING]: str(one.message) for one in reversed(ours)}
        for message in reversed(first_of_kind.values()):
            warn(message)
        for one in caught:
            if one not in ours:
                warnings.warn_explicit(one.message, one.category, one.filename, one.lineno)
        return result

    return wrapped


def snapshot_of(model: T, kind: type, *, several_targets: bool = False) -> T:
    """A model of that kind as it is now, so that one picture shows one fit."""
    if not isinstance(model, kind):
        message = f"the model must be {_KINDS[kind]}, and this {type(model).__name__} is not"
        if hasattr(model, "named_steps"):
            message += "; pass pipeline[-1], with pipeline[:-1].transform(X) as its rows"
        elif hasattr(model, "best_estimator_"):
            message += "; pass its best_estimator_"
        raise TypeError(message)
    model = snapshot(model)
    if not several_targets and (n_targets := getattr(model, "n_outputs_", 1)) > 1:
        raise ValueError(
            f"this shows one target, but the model predicts {n_targets}; fit a model to "
            "the target that you want to see"
        )
    return model


def by_name(models: Any, kind: type, *, several_targets: bool = False) -> list[tuple[str, Any]]:
    """Snapshots of a model, a list or a dict of them. A list's are named by what differs."""
    if isinstance(models, Mapping):
        given = list(models.values())
    else:
        given = list(models) if isinstance(models, list | tuple) else [models]
    given = [snapshot_of(model, kind, several_targets=several_targets) for model in given]
    if isinstance(models, Mapping):
        return list(zip(map(str, models), given, strict=True))
    named = []
    for at, model in enumerate(given):
        alike = [other.get_params() for other in given if type(other) is type(model)]
        parts = [type(model).__name__] if len(alike) < len(given) else []
        for name, value in model.get_params().items():
            if any(str(other[name]) != str(value) for other in alike):
                parts.append(f"{name}={value}")
        fallback = f"{'Forest' if kind is BaseForest else 'Model'} {at + 1}"
        named.append((", ".join(parts) or fallback, model))
    return named


def class_names(model: Model[Any]) -> list[str]:
    """A classifier's classes as text, and nothing for a regressor."""
    classes = model._state.classes
    return [] if classes is None else label_names(classes)


def target_name(model: Model[Any]) -> str:
    """What the model's targets are called."""
    return shorten(model._state.target_name or ("class" if model._classifies else "y"))


def predicts_rates(model: Model[Any]) -> bool:
    """Whether predictions are on another scale than the targets."""
    return isinstance(model._state, ExposedFitted) or isinstance(model, SurvivalForest)


def value_name(model: Model[Any]) -> str:
    """What a regressor's predictions are called."""
    if isinstance(model, SurvivalTree):
        return "relative hazard"
    if isinstance(model, SurvivalForest):
        return "risk score"
    return f"rate of {target_name(model)}" if predicts_rates(model) else target_name(model)


def outputs(model: Model[Any], label: object, scale: str = "probability") -> tuple[list[int], str]:
    """The outputs to show, and their name on a classifier's `scale`. Of two classes, the second.

    Of more classes than a legend holds, they are the commonest in training.
    """
    classes = class_names(model)
    if not classes and label is None:
        return [0], f"predicted {value_name(model)}"
    if label is None and len(classes) > 2:
        return largest(model.expected_value_, MOST_IN_LEGEND), scale
    at = len(classes) - 1 if label is None else followed_class(model, label)
    return [at], f"{scale} of {shorten(classes[at], 24)}"


def followed_class(model: Model[Any], label: object) -> int:
    """The position of the class that `label` names, or else of the rarest in training."""
    if not model._classifies:
        raise ValueError(f"label={label!r} picks a class, but this model is a regressor")
    return rarest(model._constant) if label is None else class_position(label, model.classes_)


def scored_rows(
    model: Model[Any], X: Any, y: Any, sample_weight: Any, oob: bool | None
) -> tuple[Scored, str]:
    """Predictions with their targets, by default out of bag where they can be, and their source."""
    rows, observed = model._weighted_labelled_rows(X, y, sample_weight)
    if oob or (oob is None and _has_bags(model, rows)):
        return model._scored(rows, observed, oob=True), OUT_OF_BAG
    return model._scored(rows, observed), TRAINING if was_fitted_on(model, rows) else HELD_OUT


def out_of_bag(model: Model[Any], result: str) -> Any:
    """One of a forest's `oob_` attributes."""
    if not hasattr(model, result):
        raise ValueError("this model has no out-of-bag results; pass the rows to score, as X and y")
    return getattr(model, result)


def is_training_table(model: Model[Any], X: Any) -> bool:
    """Whether the model is a forest that can score these rows out of bag."""
    return isinstance(model, BaseForest) and _has_bags(model, model._rows(X))


def was_fitted_on(model: Model[Any], rows: Rows) -> bool:
    """Whether these are known to be a model's training rows."""
    if isinstance(model, BaseForest):
        return model._native.is_training_table(rows, model._threads)
    return model._state.was_fitted_on(rows, model._threads)


def _has_bags(model: Model[Any], rows: Rows) -> bool:
    is_scored = isinstance(model, BaseForest) and hasattr(model, "oob_error_")
    return is_scored and was_fitted_on(model, rows)


def features_of(model: Model[Any], X: Any, *arguments: Any) -> Any:
    """A collected table without the columns that these arguments name, if they would be in the way.

    A model that was fitted on an array finds its features by their places.
    """
    names, others = column_names(X) or [], names_among(*arguments)
    if model._native.schema.named or not set(others) & set(names):
        return X
    return take_columns(X, [at for at, name in enumerate(names) if name not in others])


def some_rows(X: Any, n_rows: int, most: int, weights: Weights = None) -> tuple[Any, Weights]:
    """At most so many rows of a collected table, the same each time, and how much each counts.

    Weighted rows are drawn in proportion to their weights, so that the few heavy ones are not lost.
    """
    random = np.random.default_rng(0)
    if weights is None:
        if n_rows <= most:
            return X, None
        return take_rows(X, np.sort(random.choice(n_rows, most, replace=False))), None
    if len(rows := np.flatnonzero(weights)) <= most:
        return take_rows(X, rows), weights[rows]
    rows = random.permutation(rows)
    picks = quantiles_in_order(rows, weights[rows], (np.arange(most) + 0.5) / most)
    rows, counts = np.unique(picks, return_counts=True)
    return take_rows(X, rows), counts.astype(np.float64)


def quantiles_in_order(
    values: NDArray[Any], weights: NDArray[np.float64], levels: NDArray[Any]
) -> NDArray[Any]:
    """The values at which the running sum of weights reaches each fraction of the whole."""
    running = weights.cumsum()
    return np.asarray(values[np.searchsorted(running, levels * running[-1])])
