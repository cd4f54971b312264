"""The warning for rows that lie beyond the span of time that a model was trained on."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weald._base.fitted import FitCache, Fitted
from weald._warnings import warn

# A feature is worth a warning if it has this fraction of the importance.
LEAST_IMPORTANCE = 0.05
# Fewer rows may be outside by chance, and warning takes longer than predicting them does.
FEWEST_ROWS = 5

# Importance takes longer to find than a small batch takes to predict.
_MESSAGES = FitCache[dict[int, str]]()


def warn_of_extrapolation(
    state: Fitted[Any], features: list[int], importances: Callable[[], NDArray[np.float64]]
) -> None:
    """Warn of the first of these dates or times that is important to the model."""
    messages = _MESSAGES.get(state, lambda: _messages(state, importances()))
    if important := [feature for feature in features if feature in messages]:
        warn(messages[important[0]])


def _messages(state: Fitted[Any], importances: NDArray[np.float64]) -> dict[int, str]:
    schema = state.native.schema
    names, least = schema.names, LEAST_IMPORTANCE * importances.clip(min=0).sum()
    return {
        at: f"most rows lie beyond the training range of column '{names[at]}' ({first} to {last}), "
        "which the model leans on. Trees cannot extrapolate, so errors may be far larger than out "
        "of bag or in cross-validation; measure them on the latest rows, and refit on recent data "
        "or replace the column by parts that recur, such as the month and the weekday"
        for at, first, last in schema.time_ranges()
        if importances[at] > least
    }
