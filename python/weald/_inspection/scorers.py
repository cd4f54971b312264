"""Scikit-learn's scorers, applied to predictions that were made with some features shuffled."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import get_scorer, get_scorer_names

from weald._base.model import Model
from weald._base.snapshots import snapshot
from weald._data.targets import Observed


def decreases_in_score(
    model: Model[Any],
    scoring: str | Callable[..., float],
    predict: Callable[[list[int], int], NDArray[np.float64]],
    observed: Observed,
    groups: Sequence[list[int]],
    n_repeats: int,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each group's mean decrease in score over shuffles, and the standard error of that mean.

    `predict` takes the features to shuffle and the number of the shuffle. It gives NaN for a row
    that it cannot predict.
    """
    if isinstance(scoring, str) and scoring not in get_scorer_names():
        raise ValueError(
            f"scoring={scoring!r} is not valid: use None, 'per_tree', a scorer, or one of "
            "sklearn.metrics.get_scorer_names()"
        )
    scorer, unshuffled = get_scorer(scoring), predict([], 0)
    scored = ~np.isnan(unshuffled[:, 0])
    weighting = {}
    if observed.weights is not None:
        scored &= observed.weights > 0
        if np.ptp(weights := observed.weights[scored]) > 0:
            weighting["sample_weight"] = weights
    y = observed.task.decode(observed.values[scored])
    # A scorer asks a model to predict a table. This one is given its answers as the table.
    stand_in = snapshot(model)
    vars(stand_in)["_values"] = np.asarray

    def score(outputs: NDArray[np.float64]) -> float:
        return float(scorer(stand_in, outputs[scored], y, **weighting))

    scores = [[score(predict(group, repeat)) for repeat in range(n_repeats)] for group in groups]
    decreases = score(unshuffled) - np.array(scores)
    spread = decreases.std(axis=1, ddof=1) if n_repeats > 1 else np.full(len(groups), np.nan)
    return decreases.mean(axis=1), spread / np.sqrt(n_repeats)
