"""Fitted estimators to files."""

import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from weald import _weald
from weald._base.plain import to_plain
from weald._data.columns import as_text
from weald._warnings import warn


def write(
    estimator: BaseEstimator,
    fitted: Mapping[str, Any],
    path: str | os.PathLike[str],
    oob_predictions: bool,
    threads: int,
) -> None:
    """Write an estimator's parameters, and the fields of what it has fitted, to a file."""
    kind, facts = type(estimator), dict(fitted)
    if not kind.__module__.startswith("weald."):
        raise TypeError(
            f"{kind.__name__} is a subclass, whose code a model file cannot hold; pickle it"
        )
    native = facts.pop("native")
    del facts["grid_values"]
    for rows in facts.keys() & {"quantiles", "curves"}:
        native = native, facts.pop(rows)
    if facts.pop("weights", None) is not None:
        facts["weights"] = "lost"
    for name in ("weight_name", "weighted_table", "constant", "oob_score"):
        if facts[name] is None:
            del facts[name]
    metadata = {
        "estimator": kind.__name__,
        "parameters": _plain_parameters(estimator.get_params(deep=False)),
        "fitted": {name: _plain_fact(fact) for name, fact in facts.items()},
        "written_by": f"weald {_weald.__version__}",
    }
    text = json.dumps(metadata, separators=(",", ":"))
    _weald.save(native, text, oob_predictions, os.fsdecode(path), threads)


def _plain_parameters(parameters: dict[str, Any]) -> dict[str, Any]:
    plain = {}
    for name, value in parameters.items():
        try:
            plain[name] = to_plain(value)
        except TypeError as cause:
            warn(f"{name} is left out of the file, as {cause}; only fitting again would need it")
    return plain


def _plain_fact(fact: str | int | list[Any] | NDArray[Any] | None) -> Any:
    if isinstance(fact, list):
        return list(map(_plain_fact, fact))
    try:
        return to_plain(fact)
    except TypeError as cause:
        warn(f"the classes are saved as text, as {cause}; pickle the model to keep their type")
        return to_plain(np.array(list(map(as_text, np.asarray(fact).tolist())), dtype=object))
