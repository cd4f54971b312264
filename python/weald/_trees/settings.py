"""From a single tree's parameters to the crate's `TreeSettings` and `Folds`."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from weald._base.costs import named_costs
from weald._base.folds import CV, read_cv
from weald._base.rules import COUNT, NONE, NUMBER, one_of
from weald._base.settings import GROWTH_RULES, NO_LIMIT, class_weights, growth, seed
from weald._data.training import Training

TREE_RULES = GROWTH_RULES | {
    "min_samples_split": GROWTH_RULES["min_samples_split"] | NONE,
    "min_samples_leaf": GROWTH_RULES["min_samples_leaf"] | NONE,
    "cp": NUMBER | NONE,
    "cv": CV,
    "risk": one_of("auto", "misclassification", "brier"),
    "missing": one_of("learn", "surrogate"),
    "max_surrogates": COUNT,
}

DEFAULT_SPLIT = 20
SPLIT_PER_LEAF = 3


def tree_settings(parameters: Mapping[str, Any], training: Training) -> dict[str, Any]:
    """The crate's `TreeSettings`, from parameters that meet their rules."""
    split, leaf = parameters["min_samples_split"], parameters["min_samples_leaf"]
    sizes = {
        "min_samples_split": DEFAULT_SPLIT if split is None else split,
        "min_samples_leaf": 1 if leaf is None else leaf,
    }
    limits = growth({**parameters, **sizes}, training)
    if leaf is None:
        limits["min_samples_leaf"] = max(1, round(limits["min_samples_split"] / SPLIT_PER_LEAF))
    elif split is None:
        limits["min_samples_split"] = min(limits["min_samples_leaf"] * SPLIT_PER_LEAF, NO_LIMIT)
    class_weight = parameters.get("class_weight")
    return {
        "growth": limits,
        "cp": None if parameters["cp"] is None else float(parameters["cp"]),
        "risk": parameters.get("risk", "auto"),
        "missing": parameters["missing"],
        "max_surrogates": int(parameters["max_surrogates"]),
        "class_weight": class_weights(class_weight, training.observed.task.class_lists),
        "costs": named_costs(parameters.get("costs"), training.observed.classes),
        "seed": seed(parameters["random_state"]),
    }


def folds(cv: Any, training: Training, seed: int) -> dict[str, Any]:
    """The crate's `Folds`. It makes random ones itself, but knows nothing of groups."""
    if isinstance(cv, Integral) and (training.groups is None or not cv):
        return {"random": int(cv)}
    listed = read_cv(cv, training, seed)
    if isinstance(listed, np.ndarray):
        return {"given": listed.tolist()}
    return {"splits": [[rows.tolist() for rows in split] for split in listed]}
