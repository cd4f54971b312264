"""What `cv` means, to a tree and to a search alike."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from weald._base.rules import Rule, count
from weald._data.labels import read_labels
from weald._data.training import Training

RowNumbers: TypeAlias = NDArray[np.uint32]
Splits: TypeAlias = list[tuple[RowNumbers, RowNumbers]]
"""The rows to fit on and the rows to score, for each round."""

CV = count(0) | Rule(
    "fold numbers, (train, test) pairs or a splitter",
    lambda x: hasattr(x, "get_n_splits") or (isinstance(x, Iterable) and not isinstance(x, str)),
)


def read_cv(cv: Any, training: Training, seed: int) -> NDArray[np.intp] | Splits:
    """Resolve `cv` to each row's fold, numbered from 0, or where it lists splits, to those."""
    CV.check(cv=cv)
    n_rows = training.dataset.n_rows
    if isinstance(cv, Integral):
        return _random_folds(int(cv), training, seed)
    if hasattr(cv, "get_n_splits"):
        observed = training.observed
        strata = observed.task.strata(observed.values)
        y = observed.values if strata is None else strata
        cv = cv.split(np.arange(n_rows)[:, None], y, training.groups)
    if not hasattr(cv, "dtype"):
        cv = list(cv)
        if not cv:
            raise ValueError("cv has no splits; a generator serves one fit only, so pass a list")
        if not np.isscalar(cv[0]):
            return _row_numbers(cv, n_rows)
        cv = np.array(cv)
    folds, _ = read_labels(cv, "cv")
    if len(folds) != n_rows:
        raise ValueError(f"cv has {len(folds)} fold numbers for {n_rows} rows")
    return folds


def read_splits(cv: Any, training: Training, seed: int) -> Splits:
    """Resolve `cv` to splits, each of which has rows on both sides."""
    splits = read_cv(cv, training, seed)
    if isinstance(folds := splits, np.ndarray):
        rows = np.arange(len(folds), dtype=np.uint32)
        splits = [(rows[folds != fold], rows[folds == fold]) for fold in range(folds.max() + 1)]
    if not all(len(side) for split in splits for side in split):
        raise ValueError("cv must give rows on both sides of each split")
    return list(splits)


def _random_folds(n_folds: int, training: Training, seed: int) -> NDArray[np.intp]:
    """Shuffle the rows, or their groups, and give those of each class to the folds in turn."""
    if n_folds < 2:
        raise ValueError(f"cv={n_folds} is not valid: use 2 or more folds, or a splitter")
    observed, groups = training.observed, training.groups
    if groups is None:
        groups = np.arange(training.dataset.n_rows)
    elif not groups.any():
        raise ValueError("groups puts every row in one group, so none can be held out; use cv=0")
    order = np.random.default_rng(seed).permutation(groups.max() + 1)
    if (of_rows := observed.task.strata(observed.values)) is not None:
        strata = np.zeros_like(order)
        strata[groups] = of_rows  # A group of several classes counts as one of them.
        order = order[np.argsort(strata[order], kind="stable")]
    return (np.argsort(order) % n_folds)[groups]


def _row_numbers(pairs: list[Any], n_rows: int) -> Splits:
    rows = np.arange(n_rows, dtype=np.uint32)

    def picked(side: Any) -> RowNumbers:
        return rows[np.asarray(side)] if len(side) else rows[:0]

    try:
        return [(picked(train), picked(test)) for train, test in pairs]
    except (IndexError, TypeError, ValueError) as error:
        raise ValueError(f"cv must list (train, test) row numbers of X: {error}") from None
