"""A training table, encoded once for any number of fits."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weald._data.tables import as_table, collected, is_column_name, names_among
from weald._data.targets import Observed, read_observed
from weald._warnings import warn
from weald._weald import Dataset, Table

# Every cell of a training table takes at least a byte, zero or not.
MOST_SPARSE_CELLS = 2_000_000_000


@dataclass(frozen=True)
class Training:
    """Ranked features with their targets."""

    dataset: Dataset
    observed: Observed
    target_name: str | None
    """The column that held `y`, if it was given by name."""
    groups: NDArray[np.intp] | None = field(default=None, kw_only=True)
    """The number of each row's group, where a tree's folds must keep groups whole."""


def encode(
    X: Any,
    y: Any,
    sample_weight: Any,
    *,
    classify: bool,
    categorical_features: Any,
    ordinal_features: Any,
    threads: int,
    reserved: Iterable[Any] = (),
) -> Training:
    """Read and rank a training table, and warn of what is doubtful in it.

    Columns that `y`, `sample_weight` or the other `reserved` arguments name are not features.
    """
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    X = collected(X)
    skip = names_among(y, sample_weight, *reserved)
    dataset, warnings = Dataset.encode(
        declared(_training_table(X, skip), categorical_features, ordinal_features), threads
    )
    observed = read_observed(X, y, sample_weight, classify=classify)
    expect_same_rows(dataset.n_rows, observed)
    for warning in warnings + _doubts_about(observed):
        warn(warning)
    return Training(dataset, observed, str(y) if is_column_name(y) else None)


def expect_same_rows(n_rows: int, observed: Observed) -> None:
    """Refuse targets that are not one for each row."""
    if len(observed.values) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but y has {len(observed.values)}")


def feature_positions(parameter: str, features: Any, names: Sequence[str]) -> list[int]:
    """Resolve a parameter that picks features by name, by position, or with a boolean mask."""
    if features is None:
        return []
    picks = [features] if is_column_name(features) else list(features)
    if picks and all(isinstance(pick, bool | np.bool_) for pick in picks):
        if len(picks) != len(names):
            raise ValueError(f"{parameter} has {len(picks)} flags for {len(names)} features")
        return [at for at, picked in enumerate(picks) if picked]
    # pandas names may be integers, which then come before positions.
    positions = {name: at for at, name in enumerate(names)}
    picks = [str(pick) if str(pick) in positions else pick for pick in picks]
    for pick in picks:
        if str(pick) not in positions and not (
            isinstance(pick, Integral) and pick in range(len(names))
        ):
            raise ValueError(
                f"{parameter} lists {pick!r}, which is not a feature; "
                f"give a column's name, or its position from 0 to {len(names) - 1}"
            )
    return [positions[pick] if isinstance(pick, str) else int(pick) for pick in picks]


def _doubts_about(observed: Observed) -> list[str]:
    """The warning about classes that look like a measurement in whole numbers, such as a price."""
    classes, n_rows = observed.classes, len(observed.values)
    if classes is None or classes.dtype.kind not in "iuf" or len(classes) <= max(50, n_rows / 5):
        return []
    doubt = (
        f"y has {len(classes):,} classes in {n_rows:,} rows, so it looks continuous; use a "
        "regressor, or cast y to text if these really are classes"
    )
    return [doubt]


def _training_table(X: Any, skip: list[str]) -> Table:
    if sparse.issparse(X) and (cells := math.prod(X.shape)) > MOST_SPARSE_CELLS:
        raise ValueError(
            f"X has shape {X.shape}, or {cells:,} cells, but sparse input is fitted as dense "
            f"columns, up to {MOST_SPARSE_CELLS:,} cells; select columns or reduce them first"
        )
    table = as_table(X, skip=skip)
    if not table.names:
        raise ValueError("X has 0 features; it needs a column besides the target and the weights")
    return table


def declared(table: Table, categorical_features: Any, ordinal_features: Any) -> Table:
    """Mark the columns that these two parameters pick."""
    if categorical_features is None and ordinal_features is None:
        return table
    names = table.names
    categorical = set(feature_positions("categorical_features", categorical_features, names))
    ordinal = set(feature_positions("ordinal_features", ordinal_features, names))
    if both := categorical & ordinal:
        raise ValueError(
            f"column '{names[min(both)]}' is in both categorical_features and ordinal_features; "
            "take it out of one"
        )
    return table.declare(categorical, ordinal)
