"""From scikit-learn's parameters to the crate's settings, which cross as plain dicts."""

import math
from collections.abc import Mapping, Sequence
from itertools import chain
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from weald._base.costs import COSTS
from weald._base.rules import (
    COUNT,
    DICT,
    FRACTION,
    LIST,
    NONE,
    NUMBER,
    PROPORTION,
    SEED,
    Rule,
    one_of,
    whole,
)
from weald._data.training import Training, feature_positions

RandomState: TypeAlias = int | np.random.RandomState | np.random.Generator | None
MaxFeatures: TypeAlias = float | Literal["sqrt", "log2"] | None

# The crate counts in 32 bits, and no tree reaches a limit this high.
NO_LIMIT = 2**32 - 1

# The crate knows only counts of draws.
_NODE_SIZE = COUNT | PROPORTION

_DICTS = Rule("a dict for each target", lambda x: LIST.allows(x) and all(map(DICT.allows, x)))
# scikit-learn's other names for criteria.
_SYNONYMS = {"log_loss": "entropy", "friedman_mse": "squared_error"}

GROWTH_RULES = {
    "splitter": one_of("best", "random"),
    "max_features": COUNT | FRACTION | one_of("sqrt", "log2") | NONE,
    "min_samples_split": _NODE_SIZE,
    "min_samples_leaf": _NODE_SIZE,
    "max_depth": whole(1) | NONE,
    "max_leaf_nodes": Rule("a count", whole(0).allows) | NONE,
    "min_impurity_decrease": NUMBER,
    "min_weight_fraction_leaf": NUMBER,
    "ccp_alpha": NUMBER | NONE,
    "monotonic_cst": DICT | LIST | NONE,
    "random_state": SEED,
}
CLASS_RULES = {
    "criterion": one_of("gini", "entropy", "log_loss"),
    "class_weight": DICT | _DICTS | one_of("balanced", "balanced_subsample") | NONE,
    "costs": COSTS,
}
NUMBER_RULES = {"criterion": one_of("squared_error", "absolute_error", "poisson", "friedman_mse")}


def growth(parameters: Mapping[str, Any], training: Training) -> dict[str, Any]:
    """The crate's `Growth`, from parameters that meet their rules."""

    def draws(name: str, least: int) -> int:
        size = parameters[name]
        if isinstance(size, Integral):
            return int(size)
        return max(least, math.ceil(size * training.dataset.n_rows))

    def limit(name: str) -> int | None:
        return None if parameters[name] is None else min(int(parameters[name]), NO_LIMIT)

    criterion, features = parameters["criterion"], parameters["max_features"]
    features = "all" if features is None else features
    return {
        "criterion": _SYNONYMS.get(criterion, criterion),
        "splitter": parameters["splitter"],
        "max_features": features if isinstance(features, str) else count_or_fraction(features),
        "min_samples_split": draws("min_samples_split", 2),
        "min_samples_leaf": draws("min_samples_leaf", 1),
        "max_depth": limit("max_depth"),
        "max_leaf_nodes": limit("max_leaf_nodes"),
        "min_impurity_decrease": float(parameters["min_impurity_decrease"]),
        "min_weight_fraction_leaf": float(parameters["min_weight_fraction_leaf"]),
        "ccp_alpha": None if parameters["ccp_alpha"] is None else float(parameters["ccp_alpha"]),
        "monotonic_cst": monotonic_signs(
            parameters["monotonic_cst"], training.dataset.schema.names
        ),
    }


def count_or_fraction(size: Any) -> dict[str, float]:
    """An integer is a count, and any other number a fraction of the whole."""
    return {"count": int(size)} if isinstance(size, Integral) else {"fraction": float(size)}


def class_weights(class_weight: Any, class_lists: Sequence[NDArray[Any]]) -> Any:
    """The crate's optional `ClassWeight`, given the classes of each target."""
    if class_weight is None:
        return None
    if isinstance(class_weight, str):
        return "balanced"
    each = [class_weight] if isinstance(class_weight, Mapping) else list(class_weight)
    if len(each) != len(class_lists):
        raise ValueError(
            f"class_weight has the weights of {len(each)} target(s), but y has {len(class_lists)}; "
            "give a list with one dict for each target, or 'balanced'"
        )
    return {"given": list(chain.from_iterable(map(_weights_in_order, each, class_lists)))}


def _weights_in_order(class_weight: Mapping[Any, Any], classes: NDArray[Any]) -> list[float]:
    """A class that the mapping leaves out weighs 1."""
    labels = classes.tolist()
    known = set(labels)
    # A fold may lack a class, so a spare key is a mistake only if some class has no weight.
    spare = [label for label in class_weight if label not in known]
    if spare and any(label not in class_weight for label in labels):
        raise ValueError(f"class_weight lists {spare[0]!r}, but the classes are {labels!r:.200}")
    for label, weight in class_weight.items():
        if not (isinstance(weight, Real) and 0 <= float(weight) < math.inf):
            raise ValueError(f"class_weight gives {label!r} the weight {weight!r}; use 0 or more")
    return [float(class_weight.get(label, 1)) for label in labels]


def seed(random_state: Any) -> int:
    """An integer is the seed itself. Otherwise one is drawn, for None from numpy's global state."""
    if isinstance(random_state, Integral):
        return int(random_state)
    if not isinstance(random_state, np.random.Generator):
        random_state = check_random_state(random_state)
    return int.from_bytes(random_state.bytes(8))


def monotonic_signs(constraints: Any, names: list[str]) -> list[int]:
    """The direction of each feature, or nothing if there are no constraints."""
    if constraints is None:
        return []
    signs = by_feature("monotonic_cst", constraints, names, default=0)
    for sign in signs:
        if not (isinstance(sign, Real) and sign in (-1, 0, 1)):
            raise ValueError(f"monotonic_cst holds {sign!r}; use 1 (rising), -1 (falling) or 0")
    return [int(sign) for sign in signs]


def by_feature(parameter: str, given: Any, names: list[str], default: float) -> list[Any]:
    """A value for each feature, from a list of them all or a mapping of some."""
    if not hasattr(given, "keys"):  # A pandas Series is matched by its labels too.
        return list(given)
    given, values = dict(given), [default] * len(names)
    positions = feature_positions(parameter, list(given), names)
    for at, value in zip(positions, given.values(), strict=True):
        values[at] = value
    return values
