"""A model's outputs beside what was observed, which every figure and curve is measured on."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from weald._data.targets import Observed


@dataclass(frozen=True)
class Scored:
    """Rows that have both a prediction and a target."""

    outputs: NDArray[np.float64]
    observed: Observed
    constant: NDArray[np.float64]
    """The outputs of the constant prediction: one row for all, or one for each."""
    oob: bool = False

    @classmethod
    def out_of_bag(
        cls, outputs: NDArray[np.float64], observed: Observed, constant: NDArray[np.float64]
    ) -> Self:
        """Leave out the rows that every tree drew, whose outputs are NaN."""
        is_scored = ~np.isnan(outputs[:, 0])
        if not (is_scored if observed.weights is None else observed.weights[is_scored]).any():
            raise ValueError(
                "no row that has any weight was ever out of bag; fit more trees, with "
                "bootstrap=True or a smaller max_samples, or pass held-out rows without oob"
            )
        rows = np.flatnonzero(is_scored).astype(np.uint32)
        return cls(outputs[rows], observed.take(rows), constant, oob=True)

    @property
    def baseline(self) -> Self:
        """The same rows, as the constant prediction scores them."""
        return replace(self, outputs=np.broadcast_to(self.constant, self.outputs.shape))

    @property
    def weights(self) -> NDArray[np.float64]:
        """Each row's fraction of the whole weight."""
        return self.observed.fractions


def effective_size(weights: NDArray[np.float64]) -> float:
    """Kish's count: how many rows of equal weight would give as precise a mean."""
    relative = weights / weights.max()
    return float(relative.sum() ** 2 / (relative**2).sum())


def rarest(frequencies: NDArray[np.float64]) -> int:
    """The position of the rarest class, or of equally rare ones the last."""
    # Weights that balance the classes leave them apart by rounding errors.
    return len(frequencies) - 1 - int(np.argmin(frequencies[::-1].round(9)))
