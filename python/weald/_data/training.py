"""A training table, encoded once for any number of fits."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weald._data.records import Records
from weald._data.tables import as_table, is_column_name
from weald._data.targets import Observed
from weald._weald import Dataset, Table


@dataclass(frozen=True)
class Training:
    """Ranked features with their targets."""

    dataset: Dataset
    observed: Observed
    target_name: str | None
    """The column that held `y`, if it was given by name."""
    groups: NDArray[np.intp] | None = None
    """The number of each row's group."""
    exposure: NDArray[np.float64] | None = None
    """For a tree of rates, the time over which each count was seen."""
    exposure_name: str | None = None
    weight_name: str | None = None

    @property
    def weighting(self) -> dict[str, Any]:
        """What a fitted model keeps of the weights, as fields of its state."""
        weights, table = self.observed.weights, self.dataset.pick(None).fingerprint(1)
        return {"weights": weights, "weight_name": self.weight_name, "weighted_table": table}

    def facts(self, criterion: str | None) -> dict[str, Any]:
        """The `weighting`, and the constant prediction that a model is compared with."""
        observed = self.observed
        if criterion == "absolute_error":
            values, weights = observed.values, observed.weights
            median = np.quantile(values, 0.5, axis=0, method="inverted_cdf", weights=weights)
            constant = np.ravel(median).tolist()
        else:
            constant = observed.task.constant(observed.values, observed.fractions)
        return {"constant": constant, **self.weighting}


def training_table(
    X: Any, skip: Collection[str], categorical_features: Any, ordinal_features: Any
) -> Table:
    """Read the features of a collected table, and mark those that the two parameters pick."""
    if isinstance(X, Records):
        raise TypeError("X is a dict, or a list of them; make it a table with polars.DataFrame(X)")
    table = as_table(X, skip=skip)
    if not (names := table.names):
        raise ValueError("X has 0 features; it needs a column besides the target and the weights")
    categorical = set(feature_positions("categorical_features", categorical_features, names))
    ordinal = set(feature_positions("ordinal_features", ordinal_features, names))
    if both := categorical & ordinal:
        raise ValueError(
            f"column '{names[min(both)]}' is in both categorical_features and ordinal_features; "
            "take it out of one"
        )
    return table.declare(categorical, ordinal) if categorical or ordinal else table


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
