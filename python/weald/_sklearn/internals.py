"""All that depends on what is private to scikit-learn: its fitted trees, and how RFE reads X."""

import inspect
import traceback
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
from sklearn.feature_selection import RFE
from sklearn.tree._tree import NODE_DTYPE, TREE_UNDEFINED, Tree
from sklearn.utils.validation import check_array, validate_data

# From 1.10 a tree may split on categories, and so has more state.
_KNOWS_CATEGORIES = "split_kind" in NODE_DTYPE.names
_NUMERIC_SPLIT, _LEAF = 0, -1
# `validate_data` reaches a model's tags through those of the selector and of a few mixins.
_MOST_CALLERS = 16


def tree_attributes(
    arrays: Mapping[str, Any], n_features: int, widths: Sequence[int]
) -> dict[str, Any]:
    """A fitted tree's `tree_`, with the attributes that go with it.

    `arrays` are a native tree's `node_arrays`, and `widths` the outputs of each target.
    """
    is_leaf = arrays["left"] < 0
    nodes = np.zeros(len(is_leaf), NODE_DTYPE)
    nodes["left_child"], nodes["right_child"] = arrays["left"], arrays["right"]
    nodes["feature"] = np.where(is_leaf, TREE_UNDEFINED, arrays["feature"])
    nodes["threshold"] = np.where(is_leaf, TREE_UNDEFINED, arrays["threshold"])
    nodes["missing_go_to_left"], nodes["impurity"] = arrays["missing_left"], arrays["impurity"]
    nodes["n_node_samples"], nodes["weighted_n_node_samples"] = arrays["draws"], arrays["weight"]
    values = np.zeros((len(nodes), len(widths), max(widths)))
    values[:, np.arange(max(widths)) < np.c_[widths]] = arrays["value"]

    shape: list[Any] = [n_features, np.array(widths, np.intp), len(widths)]
    attributes: dict[str, Any] = {}
    if _KNOWS_CATEGORIES:
        nodes["split_kind"] = np.where(is_leaf, _LEAF, _NUMERIC_SPLIT)
        shape.append(np.full(n_features, -1, np.intp))
        attributes["is_categorical_"] = None
    tree = Tree(*shape)
    state = {"max_depth": arrays["depth"], "node_count": len(nodes)}
    tree.__setstate__(state | {"nodes": nodes, "values": values})
    return attributes | {"tree_": tree}


def isolation_forest_attributes(
    trees: Sequence[Any], features: Sequence[Any], sample_size: int
) -> dict[str, Any]:
    """What an isolation forest scores by, given trees of path lengths and the features of each."""
    # It counts depth from 1, and reads what is added to that only at leaves.
    depths = [tree.tree_.compute_node_depths() for tree in trees]
    added = [tree.tree_.value.ravel() - own + 1 for tree, own in zip(trees, depths, strict=True)]
    return {
        "estimators_": list(trees),
        "estimators_features_": list(features),
        "_max_features": len(features[0]),
        "_max_samples": sample_size,
        "_average_path_length_per_tree": added,
        "_decision_path_lengths": depths,
    }


def refuse_text_in_elimination() -> None:
    """Say what to use, if scikit-learn's `RFE` or `RFECV` is about to fail on a table with text.

    Until 1.10, they turn even a frame into numbers before the model sees it. All that they ask of
    the model by then is its tags, so the table is found among the callers of `__sklearn_tags__`.
    """
    callers = islice(traceback.walk_stack(inspect.currentframe()), _MOST_CALLERS)
    given = next((own.f_locals for own, _ in callers if own.f_code is validate_data.__code__), {})
    is_converted = given.get("reset") and not given.get("skip_check_array")
    if not (is_converted and isinstance(selector := given.get("_estimator"), RFE)):
        return
    try:
        check_array(given.get("X"), accept_sparse=True, ensure_all_finite=False)
    except ValueError as cause:
        if "could not convert string" in str(cause):
            raise ValueError(
                f"scikit-learn's {type(selector).__name__} takes only numbers ({cause}); for a "
                "table with text, use weald.RFE or weald.RFECV, which have the same parameters, "
                "or weald.FeatureSelector"
            ) from None
