"""From a single tree's parameters to the crate's `TreeSettings` and `Folds`."""

from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold
from sklearn.utils._param_validation import HasMethods, Interval, StrOptions

from weald._base import settings as shared_settings
from weald._data.targets import read_labels
from weald._data.training import Training

CONSTRAINTS: dict[str, Any] = {
    **shared_settings.GROWTH_CONSTRAINTS,
    "min_samples_split": [*shared_settings.GROWTH_CONSTRAINTS["min_samples_split"], None],
    "min_samples_leaf": [*shared_settings.GROWTH_CONSTRAINTS["min_samples_leaf"], None],
    "cp": [Interval(Real, 0, None, closed="left"), None],
    "cv": [shared_settings.count_from(0), HasMethods(["split", "get_n_splits"]), Iterable],
    "missing": [StrOptions({"learn", "surrogate"})],
    "max_surrogates": [shared_settings.count_from(0)],
}

DEFAULT_SPLIT = 20
SPLIT_PER_LEAF = 3

PARAMETERS = """\
cp : float or None, default=0.01
    The share of the root's error that a split must save, on average over its branch, to be kept.
    None prunes nothing.
cv : int, array-like or splitter, default=10
    The folds behind the cross-validated errors in `cp_table_`: a count, 0 for none, a fold
    number for each row, a scikit-learn splitter, or a list of (train, test) row numbers.
max_depth : int or None, default=30
    Nodes this far below the root are not split.
min_samples_split, min_samples_leaf : int or float, optional
    The fewest rows in a node that is split, and in a leaf: 20 and 7 by default. When only one is
    given, the other follows at 3 to 1. A float is a share of the rows.
missing : {"learn", "surrogate"}, default="learn"
    "learn" sends missing values to the side that suits each split best. "surrogate" chooses a
    split on the rows that have its feature, and sends the others by the features that best
    imitate it, as rpart does.
max_surrogates : int, default=5
    The most surrogates kept for a split. 0 fits faster, but leaves no surrogate importance.
max_leaf_nodes : int, optional
    The tree makes its best splits first, and stops at this many leaves.
min_impurity_decrease : float, default=0
    The least fall in impurity for a split, weighted by its node's share of the rows.
max_features : int, float, {"sqrt", "log2"} or None, default=None
    The features drawn at each split. By default all are searched, and the earliest wins a tie.
splitter : {"best", "random"}, default="best"
    "random" tries one random split per feature.
monotonic_cst : dict or array-like, optional
    `{column: 1 or -1}`: predictions may only rise (1) or only fall (-1) with it.
categorical_features, ordinal_features : list of str, int or bool, optional
    Numeric columns to treat as unordered categories, and Enum columns to split in their order.
n_jobs : int, optional
    The number of threads. None or -1 is every core that the process may use.
random_state : int, RandomState or Generator, optional
    Decides the folds, and any random features or splits."""

ATTRIBUTES = """\
cp_table_ : polars.DataFrame
    The best subtree of each size, with its training and cross-validated errors.
feature_importances_ : ndarray of shape (n_features,)
    Each feature's share of the decrease in impurity.
feature_names_in_ : ndarray of shape (n_features,)
    The features' names, if the training table had names.
n_features_in_, n_nodes_ : int
    The numbers of features, and of nodes."""


def tree_settings(parameters: Mapping[str, Any], training: Training) -> dict[str, Any]:
    """The crate's `TreeSettings`, from parameters that meet their constraints."""
    split, leaf = parameters["min_samples_split"], parameters["min_samples_leaf"]
    sizes = {"min_samples_split": split or DEFAULT_SPLIT, "min_samples_leaf": leaf or 1}
    growth = shared_settings.growth({**parameters, **sizes}, training)
    if leaf is None:
        growth["min_samples_leaf"] = round(growth["min_samples_split"] / SPLIT_PER_LEAF)
    elif split is None:
        growth["min_samples_split"] = min(growth["min_samples_leaf"] * SPLIT_PER_LEAF, 2**32 - 1)
    class_weight = parameters.get("class_weight")
    return {
        "growth": growth,
        "cp": None if parameters["cp"] is None else float(parameters["cp"]),
        "missing": parameters["missing"],
        "max_surrogates": int(parameters["max_surrogates"]),
        "class_weight": shared_settings.class_weights(class_weight, training.observed.classes),
        "seed": shared_settings.seed(parameters["random_state"]),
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
    if isinstance(cv, str):
        raise ValueError(f"cv={cv!r} is not valid: give a count, fold numbers or a splitter")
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
