"""From a single tree's parameters to the crate's `TreeSettings` and `Folds`."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold

from weald._base.rules import AMOUNT, NONE, Rule, count, one_of
from weald._base.settings import GROWTH_RULES, NO_LIMIT, class_weights, growth, seed
from weald._data.targets import read_labels
from weald._data.training import Training

_LISTED_FOLDS = Rule(
    "fold numbers, (train, test) pairs or a splitter",
    lambda x: hasattr(x, "get_n_splits") or (isinstance(x, Iterable) and not isinstance(x, str)),
)
TREE_RULES = GROWTH_RULES | {
    "min_samples_split": GROWTH_RULES["min_samples_split"] | NONE,
    "min_samples_leaf": GROWTH_RULES["min_samples_leaf"] | NONE,
    "cp": AMOUNT | NONE,
    "cv": count(0) | _LISTED_FOLDS,
    "missing": one_of("learn", "surrogate"),
    "max_surrogates": count(0),
}

DEFAULT_SPLIT = 20
SPLIT_PER_LEAF = 3


def tree_settings(parameters: Mapping[str, Any], training: Training) -> dict[str, Any]:
    """The crate's `TreeSettings`, from parameters that meet their rules."""
    split, leaf = parameters["min_samples_split"], parameters["min_samples_leaf"]
    sizes = {"min_samples_split": split or DEFAULT_SPLIT, "min_samples_leaf": leaf or 1}
    limits = growth({**parameters, **sizes}, training)
    if leaf is None:
        limits["min_samples_leaf"] = round(limits["min_samples_split"] / SPLIT_PER_LEAF)
    elif split is None:
        limits["min_samples_split"] = min(limits["min_samples_leaf"] * SPLIT_PER_LEAF, NO_LIMIT)
    class_weight = parameters.get("class_weight")
    return {
        "growth": limits,
        "cp": None if parameters["cp"] is None else float(parameters["cp"]),
        "missing": parameters["missing"],
        "max_surrogates": int(parameters["max_surrogates"]),
        "class_weight": class_weights(class_weight, training.observed.classes),
        "seed": seed(parameters["random_state"]),
    }


def folds(cv: Any, training: Training) -> dict[str, Any]:
    """The crate's `Folds`."""
    groups = training.groups
    if isinstance(cv, Integral):
        if groups is None or int(cv) < 2:
            return {"random": int(cv)}
        if not groups.any():
            raise ValueError(
                "groups puts every row in one group, so none can be held out; use cv=0"
            )
        cv = GroupKFold(min(int(cv), int(groups.max()) + 1))
    y = training.observed.values
    if hasattr(cv, "get_n_splits"):
        cv = cv.split(np.empty((len(y), 1)), y, groups)
    if not hasattr(cv, "dtype"):
        cv = list(cv)
        if not cv:
            raise ValueError("cv has no splits; a generator serves one fit only, so pass a list")
        if isinstance(cv[0], tuple | list):
            return {"splits": [[_row_numbers(rows, len(y)) for rows in split] for split in cv]}
        cv = np.array(cv)
    return {"given": read_labels(cv, "cv")[0].tolist()}


def _row_numbers(rows: Any, n_rows: int) -> list[int]:
    try:
        return np.arange(n_rows)[np.asarray(rows)].tolist() if len(rows) else []
    except (IndexError, TypeError) as error:
        raise ValueError(f"cv must list (train, test) row numbers of X: {error}") from None
