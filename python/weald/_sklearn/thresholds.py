"""Thresholds for scikit-learn, which rounds each value to float32 before it compares.

Rounding keeps order. So a threshold can only be wrong for the values that round to the same float32
as it does, and those all go one way. The choice is which.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from weald._weald import Rows

# The midpoint of two decimals is a decimal too, but for a rounding error of at most this fraction.
_ROUNDING = 1e-12
# The digits after the first that a float32 holds.
_DIGITS = 6


class Float32Thresholds:
    """Moves thresholds so that the likeliest value near each one keeps its side.

    That is a value of `rows`, if they have one there. Otherwise it is any short decimal that the
    threshold all but equals: a tree that saw 0.1 and 0.3 will be asked about 0.2.
    """

    def __init__(self, rows: Rows | None = None) -> None:
        self._rows = rows
        self._values: dict[int, NDArray[np.float64]] = {}

    def moved(self, features: NDArray[np.intp], thresholds: NDArray[np.float64]) -> Any:
        """The thresholds of one tree. Those of its leaves are NaN, and stay so."""
        with np.errstate(all="ignore"):
            rounded = thresholds.astype(np.float32)
            likeliest = _short_decimals(thresholds)
            for feature in np.unique(features[features >= 0]) if self._rows is not None else ():
                own = np.flatnonzero(features == feature)
                given = self._given(feature, thresholds[own])
                likeliest[own] = np.where(np.isnan(given), likeliest[own], given)
            below = np.nextafter(rounded, np.float32(-np.inf))
        moved = np.where(likeliest <= thresholds, rounded, below)
        is_right = (likeliest <= thresholds) == (rounded <= thresholds)
        return np.where(np.isnan(likeliest) | np.isinf(rounded) | is_right, thresholds, moved)

    def _given(self, feature: int, thresholds: NDArray[np.float64]) -> NDArray[np.float64]:
        """For each threshold, a value of the column that rounds as it does, or NaN."""
        assert self._rows is not None
        if feature not in self._values:
            self._values[feature] = np.unique(np.append(self._rows.column(feature), np.nan))
        values, found = self._values[feature], np.full(len(thresholds), np.nan)
        after = np.searchsorted(values, thresholds, side="right")
        for near in values.take(after, mode="clip"), values[after - 1]:
            found = np.where(near.astype(np.float32) == thresholds.astype(np.float32), near, found)
        return found


def _short_decimals(thresholds: NDArray[np.float64]) -> NDArray[np.float64]:
    """The decimal of few digits that each threshold is, but for rounding, or NaN."""
    scale = 10.0 ** (_DIGITS - np.floor(np.log10(np.abs(thresholds))))
    decimals = np.rint(thresholds * scale) / scale
    return np.where(np.abs(decimals / thresholds - 1) < _ROUNDING, decimals, np.nan)
