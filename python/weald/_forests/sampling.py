"""Samples that are drawn by class or by group."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils._param_validation import StrOptions

from weald._data.targets import Observed, label_names, per_row, read_labels
from weald._warnings import warn
from weald._weald import Forest

SAMPLING_CONSTRAINTS = {"sampling": [StrOptions({"uniform", "stratified", "balanced"}), Mapping]}


def strata(sampling: Any, classes: NDArray[Any] | None) -> Any:
    """The crate's `Strata`. A mapping may list more than the classes, as a fold can lack one."""
    if isinstance(sampling, str):
        return sampling
    assert classes is not None
    for label, count in sampling.items():
        if not (isinstance(count, Integral) and 0 <= int(count) < 2**31):
            raise ValueError(f"sampling gives {label!r} {count!r} draws; use a count of 0 or more")
    labels = classes.tolist()
    if absent := [label for label in labels if label not in sampling]:
        raise ValueError(
            f"sampling has no count for class {absent[0]!r}; list each of {labels!r:.200}"
        )
    return {"counts": [int(sampling[label]) for label in labels]}


def grouped(observed: Observed, X: Any, groups: Any) -> Observed:
    """Add `groups`, which may name a column of the collected `X`, to what was observed."""
    if groups is None:
        return observed
    positions, _ = read_labels(per_row(X, groups, "groups"), "groups")
    return replace(observed, native=observed.native.grouped(positions))


def warn_of_unscored_classes(forest: Forest, observed: Observed) -> None:
    """Warn if a class was drawn whole by every tree, which makes out-of-bag figures mislead."""
    predictions = forest.oob_predictions
    if predictions is None or observed.classes is None:
        return
    unscored = np.setdiff1d(observed.values, observed.values[~np.isnan(predictions[:, 0])])
    if unscored.size:
        warn(
            f"every tree drew all of class '{label_names(observed.classes)[unscored[0]]}', so the "
            "out-of-bag figures leave that class out; draw fewer of its rows, or set "
            "oob_score=False"
        )
