"""Whether a difference between two errors is more than sampling error."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

from weald._base.scored import Scored, effective_size
from weald._tasks.classification import Classification
from weald.plot._probabilities import ClassScores

# A report makes several comparisons, so a claim needs three standard errors and not two.
CLEAR = 3.0
FEWEST_ROWS = 10
OUT_OF_BAG_VARIANCE = 2
"""Out of bag, each row of a pair helps to predict the other, which doubles a ranking's variance."""


@dataclass(frozen=True)
class Gain:
    """How much lower a model's mean loss is than the constant prediction's."""

    fraction: float
    z: float
    """The difference in standard errors."""

    @classmethod
    def between(
        cls, own: NDArray[np.float64], constant: NDArray[np.float64], weights: NDArray[np.float64]
    ) -> Self:
        """Compare their losses row by row. The weights add up to 1."""
        differences, total = constant - own, float(weights @ constant)
        gain = float(weights @ differences)
        # A model that is the constant differs from it by rounding errors, which hardly vary.
        if abs(gain) <= 1e-6 * abs(total):
            return cls(0, 0)
        fraction = gain / abs(total) if total else math.copysign(math.inf, gain)
        if effective_size(weights) < FEWEST_ROWS:
            return cls(fraction, 0)
        error = standard_error(differences, weights)
        return cls(fraction, gain / error if error else math.copysign(math.inf, gain))

    @property
    def is_clear(self) -> bool:
        """Whether the model is better by more than chance would make it."""
        return self.z > CLEAR

    @property
    def is_promising(self) -> bool:
        """Whether it is better by enough that more rows might make it clear."""
        return self.z > 1.5 or self.fraction > 0.1


def standard_error(values: NDArray[np.float64], weights: NDArray[np.float64]) -> float:
    """That of a weighted mean of independent rows. The weights add up to 1."""
    terms = weights * (values - weights @ values)
    scale = float(np.abs(terms).max())
    return scale and scale * float(np.linalg.norm(terms / scale))


def absolute_errors(scored: Scored) -> NDArray[np.float64]:
    """How far each prediction is from its number."""
    return np.asarray(np.abs(scored.outputs[:, 0] - scored.observed.values))


def brier_losses(scored: Scored) -> NDArray[np.float64]:
    """Each row's squared error, summed over the classes."""
    outputs, codes = scored.outputs, scored.observed.values
    is_known = codes < outputs.shape[1]
    given = outputs[np.arange(len(codes)), codes * is_known] * is_known
    return np.asarray(np.einsum("ij,ij->i", outputs, outputs) - 2 * given + 1)


def decision_losses(scored: Scored, predicted: NDArray[np.intp]) -> NDArray[np.float64]:
    """What it costs to predict these classes, where an error that has no listed cost costs 1."""
    task, codes = scored.observed.task, scored.observed.values
    if task.costs is None:
        return np.asarray(codes != predicted, np.float64)
    assert isinstance(task, Classification)
    costs = np.ones((len(task.classes), len(task.classes)))
    for chosen, column in enumerate(task.cost_columns):
        costs[list(column), chosen] = list(column.values())
    return np.asarray(costs[codes, predicted])


def ranking_gain(scores: ClassScores, oob: bool) -> Gain:
    """An AUC against chance, with Mann and Whitney's variance, which ties only lower."""
    sizes = (effective_size(scores.weights[rows]) for rows in (scores.is_class, ~scores.is_class))
    return above_chance(scores.apply(roc_auc_score), math.sqrt(sum(1 / n for n in sizes) / 12), oob)


def above_chance(ranking: float, error: float, oob: bool) -> Gain:
    """An AUC or a concordance against 0.5, given its standard error on independent rows."""
    return Gain(0, (ranking - 0.5) / error / math.sqrt(OUT_OF_BAG_VARIANCE if oob else 1))


def concordance_error(event_weights: NDArray[np.float64]) -> float:
    """The standard error of a concordance by chance: Kendall's, as if only events were rows."""
    return 1 / (3 * math.sqrt(effective_size(event_weights))) if event_weights.any() else math.inf
