"""From a forest's parameters to the crate's `ForestSettings`."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

from numpy.typing import NDArray

from weald._base.costs import named_costs
from weald._base.progress import PROGRESS, VERBOSE
from weald._base.rules import COUNT, DICT, FLAG, FRACTION, LIST, NONE, Rule, one_of
from weald._base.settings import (
    GROWTH_RULES,
    by_feature,
    class_weights,
    count_or_fraction,
    growth,
    seed,
)
from weald._data.training import Training

FOREST_RULES = GROWTH_RULES | {
    "n_estimators": COUNT,
    "bootstrap": FLAG,
    "max_samples": COUNT | FRACTION | NONE,
    "sampling": one_of("auto", "uniform", "stratified", "balanced") | DICT,
    "oob_score": FLAG,
    "warm_start": FLAG,
    "progress": PROGRESS,
    "verbose": VERBOSE,
    "feature_weights": DICT | LIST | NONE,
}
SCORED_RULES = {"oob_score": FLAG | Rule("a function of (y_true, y_pred)", callable)}


def forest_settings(parameters: Mapping[str, Any], training: Training) -> dict[str, Any]:
    """The crate's `ForestSettings`, from parameters that meet their rules."""
    task, size = training.observed.task, parameters["max_samples"]
    limits = growth(parameters, training)
    return {
        "n_trees": int(parameters["n_estimators"]),
        "growth": limits
        | {
            # Unlike a tree, a forest has no `cp` for 0 to take the place of.
            "ccp_alpha": limits["ccp_alpha"] or None,
            "feature_weights": _feature_weights(parameters["feature_weights"], training),
        },
        "sampling": {
            "replace": bool(parameters["bootstrap"]),
            "size": count_or_fraction(1.0 if size is None else size),
            "strata": _strata(parameters.get("sampling", "uniform"), task.classes),
            "class_weight": class_weights(parameters.get("class_weight"), task.class_lists),
        },
        "out_of_bag": bool(parameters["oob_score"]),
        "costs": named_costs(parameters.get("costs"), task.classes),
        "seed": seed(parameters["random_state"]),
    }


def _feature_weights(given: Any, training: Training) -> list[float]:
    """The weight of each feature, or nothing if none is given."""
    if given is None:
        return []
    weights = by_feature("feature_weights", given, training.dataset.schema.names, default=1)
    for weight in weights:
        if not isinstance(weight, Real):
            raise ValueError(f"feature_weights holds {weight!r:.80}; use 0 or more, or math.inf")
    return list(map(float, weights))


def _strata(sampling: Any, classes: NDArray[Any] | None) -> Any:
    """The crate's `Strata`. A mapping may list more than the classes, as a fold can lack one."""
    if isinstance(sampling, str):
        return sampling
    if classes is None:
        raise ValueError("sampling by class needs one target; with several, leave it unset")
    for label, draws in sampling.items():
        if not (isinstance(draws, Integral) and 0 <= int(draws) < 2**31):
            raise ValueError(f"sampling gives {label!r} {draws!r} draws; use a count of 0 or more")
    labels = classes.tolist()
    if absent := [label for label in labels if label not in sampling]:
        raise ValueError(
            f"sampling has no count for class {absent[0]!r}; list each of {labels!r:.200}"
        )
    return {"counts": [int(sampling[label]) for label in labels]}
