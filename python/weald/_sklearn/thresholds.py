"""Thresholds for scikit-learn, which rounds each value to float32 before it compares.

Rounding keeps order. So a threshold can only be wrong for the values that round to the same float32
as it does, and those all go one way. The choice is which.
"""

from collections.abc import Iterator, Mapping
from functools import cache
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

    That is a value of `rows` or else of `grids`, if there is one. Otherwise it is any short decimal
    that the threshold all but equals: a tree that saw 0.1 and 0.3 will be asked about 0.2.
    """

    def __init__(self, grids: Mapping[int, NDArray[np.float64]], rows: Rows | None = None) -> None:
        self._grids = grids
        self._column = (
            cache(lambda at: np.unique(rows.column(at))) if rows and rows.n_rows else None
        )

    def moved(self, features: NDArray[np.intp], thresholds: NDArray[np.float64]) -> Any:
        """The thresholds of one tree. Those of its leaves are NaN, and stay so."""
        with np.errstate(all="ignore"):
            rounded, likeliest = thresholds.astype(np.float32), _short_decimals(thresholds)
            for nodes, values in self._known_values(features):
                after = np.searchsorted(values, thresholds[nodes], side="right")
                for near in values.take([after, after - 1], mode="clip"):
                    is_alike = near.astype(np.float32) == rounded[nodes]
                    likeliest[nodes[is_alike]] = near[is_alike]
            below = np.nextafter(rounded, np.float32(-np.inf))
        goes_left = likeliest <= thresholds
        is_wrong = ~np.isnan(likeliest) & (goes_left != (rounded <= thresholds))
        moved = np.where(goes_left, rounded, below)
        return np.where(is_wrong & np.isfinite(rounded), moved, thresholds)

    def _known_values(self, features: NDArray[np.intp]) -> Iterator[tuple[Any, Any]]:
        """The nodes that split on a feature, and some ascending values of it. The likelier last."""
        if not (self._grids or self._column):
            return
        order = np.argsort(features)
        used, starts = np.unique(features[order], return_index=True)
        for feature, nodes in zip(used.tolist(), np.split(order, starts[1:]), strict=True):
            if feature in self._grids:
                yield nodes, self._grids[feature]
            if self._column and feature >= 0:
                yield nodes, self._column(feature)


def _short_decimals(thresholds: NDArray[np.float64]) -> NDArray[np.float64]:
    """The decimal of few digits that each threshold is, but for rounding, or NaN."""
    scale = 10.0 ** (_DIGITS - np.floor(np.log10(np.abs(thresholds))))
    decimals = np.rint(thresholds * scale) / scale
    return np.where(np.abs(decimals / thresholds - 1) < _ROUNDING, decimals, np.nan)
