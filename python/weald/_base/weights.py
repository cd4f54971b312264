"""How much each row counts in an average, when a model is not told again.

Weights that are passed come first, then the column that `fit` was given as its weights, and then
for the training table itself the weights of `fit`.
"""

from collections.abc import Collection, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from weald._base.fitted import Fitted
from weald._data.arguments import Arguments
from weald._data.tables import as_rows, collected, column_names, names_among
from weald._data.targets import read_weights
from weald._warnings import warn
from weald._weald import Rows

Weights: TypeAlias = NDArray[np.float64] | None


def weighted_rows(
    state: Fitted[Any], X: Any, sample_weight: Any, threads: int, skip: Collection[str] = ()
) -> tuple[Rows, Weights]:
    """Read a table as a model does, with its rows' weights."""
    X = collected(X, state.native.schema, names_among(sample_weight, state.weight_name))
    sample_weight = or_weight_column(state, X, sample_weight)
    given = Arguments(X, sample_weight=sample_weight)
    rows = as_rows(X, state.native.schema, [*skip, *given.columns])
    if sample_weight is None:
        return rows, training_weights(state, rows, threads)
    return rows, read_weights(given, rows.n_rows)


def or_weight_column(state: Fitted[Any], X: Any, sample_weight: Any) -> Any:
    """`sample_weight`, or else the column that `fit` named, if the collected `X` has it."""
    is_named = sample_weight is None and state.weight_name in (column_names(X) or ())
    return state.weight_name if is_named else sample_weight


def training_weights(state: Fitted[Any], rows: Rows, threads: int) -> Weights:
    """The weights of `fit`, if these are the rows that they belong to."""
    if state.weights is None or not state.was_fitted_on(rows, threads):
        return None
    if isinstance(state.weights, str):
        warn(
            "these are the training rows, but their weights were not kept by saving or by Dask, so "
            "they count equally; pass the sample_weight of fit, or sample_weight=1.0 for none"
        )
        return None
    return state.weights


def weighting_of(states: Sequence[Fitted[Any]]) -> dict[str, Any]:
    """What a model that is made from these keeps of their weights, as fields of its state."""
    # Weights of different tables serve only out of bag, where the crate refuses such a forest.
    weighting = {"weights": min(states, key=lambda state: state.has_lost_weights).weights}
    for name in ("weight_name", "weighted_table"):
        value, *others = {getattr(state, name) for state in states}
        weighting[name] = None if others else value
    return weighting
