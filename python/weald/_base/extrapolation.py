"""The warning for rows that lie beyond the span of time that a model was trained on."""

import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weald._base.fitted import Fitted
from weald._warnings import warn

# A model leans on a feature that has this fraction of its importance.
LEAST_IMPORTANCE = 0.05
# Fewer rows may be outside by chance, and warning takes longer than predicting them does.
FEWEST_ROWS = 5

# For each living fit, by its id. Importance takes longer to find than a small batch to predict.
_MESSAGES: dict[int, dict[int, str]] = {}


def warn_of_extrapolation(
    state: Fitted[Any], features: list[int], importances: Callable[[], NDArray[np.float64]]
) -> None:
    """Warn of the first of these dates or times that the model leans on."""
    if (messages := _MESSAGES.get(id(state))) is None:
        messages = _MESSAGES[id(state)] = _messages(state, importances())
        weakref.finalize(state, _MESSAGES.pop, id(state), None)
    if leant_on := [feature for feature in features if feature in messages]:
        warn(messages[leant_on[0]])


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
