"""The rows that candidates are fitted on, and the rows that they are scored on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from numbers import Real
from typing import Any

import numpy as np
from sklearn import model_selection

from weald._base.folds import RowNumbers, Splits, read_splits
from weald._data.parts import take_rows
from weald._data.tables import collected, column_names
from weald._data.targets import Observed, labelled_rows
from weald._data.training import Training
from weald._weald import Rows

# Beyond this many cells in all, a split's table is made again each time that it is needed.
_MOST_CELLS_KEPT = 1 << 25


@dataclass(frozen=True)
class Split:
    """What one fit is grown on, and what it predicts."""

    training: Training
    rows: Rows
    observed: Observed
    X: Callable[[], Any]
    """The same rows as the user holds them, for a scorer."""
    is_held_out: bool = True
    """If not, the rows are the training table, and the model must hold some out itself."""


@dataclass(frozen=True)
class Repeat:
    """The splits over which one trial is averaged."""

    seed_step: int
    splits: list[Callable[[], Split]]


@dataclass(frozen=True)
class Source:
    """The table of a search, as given and as encoded."""

    X: Any
    training: Training
    threads: int

    def whole(self, repeats: int) -> list[Repeat]:
        """No rows are held out."""
        rows, observed = self.training.dataset.pick(None), self.training.observed
        return _same(Split(self.training, rows, observed, lambda: self.X, False), repeats)

    def validated(self, validation: Any, repeats: int, seed: int) -> list[Repeat]:
        """A fraction of the rows is held out at random, or another table is given."""
        if not isinstance(validation, Real):
            return _same(self._given(validation), repeats)
        if not 0 < float(validation) < 1:
            raise ValueError(
                f"validation={validation!r} is not valid: use a fraction between 0 and 1"
            )
        kind = model_selection.ShuffleSplit
        if self.training.groups is not None:
            kind = model_selection.GroupShuffleSplit
        elif self._can_stratify(validation):
            kind = model_selection.StratifiedShuffleSplit
        splitter = kind(repeats, test_size=validation, random_state=seed % 2**32)
        pairs = read_splits(splitter, self.training, seed)
        return [Repeat(step, [split]) for step, split in enumerate(self._lazily(pairs, 1))]

    def folded(self, cv: Any, repeats: int, seed: int) -> list[Repeat]:
        """Folds make up one repeat together. Splits whose test rows overlap are a repeat each."""
        cv = list(cv) if isinstance(cv, Iterator) else cv
        plan = []
        for step in range(repeats):
            pairs = read_splits(cv, self.training, seed + step)
            splits = self._lazily(pairs, repeats)
            overlap = np.bincount(np.concatenate([test for _, test in pairs])).max() > 1
            plan += [Repeat(step, [one]) for one in splits] if overlap else [Repeat(step, splits)]
        return plan

    def _can_stratify(self, fraction: Any) -> bool:
        observed = self.training.observed
        if (strata := observed.task.strata(observed.values)) is None:
            return False
        return bool(np.bincount(strata).min() * min(fraction, 1 - fraction) >= 1)

    def _lazily(self, pairs: Splits, times: int) -> list[Callable[[], Split]]:
        dataset = self.training.dataset
        cells = times * len(pairs) * dataset.n_rows * len(dataset.schema.names)
        makers = (partial(self._split, *pair) for pair in pairs)
        return [cache(make) if cells <= _MOST_CELLS_KEPT else make for make in makers]

    def _split(self, train: RowNumbers, test: RowNumbers) -> Split:
        dataset, observed = self.training.dataset, self.training.observed
        name = self.training.target_name
        training = Training(dataset.take(train, self.threads), observed.take(train), name)
        X = cache(lambda: take_rows(self.X, test))
        return Split(training, dataset.pick(test), observed.take(test), X)

    def _given(self, validation: Any) -> Split:
        training, task = self.training, self.training.observed.task
        is_pair = isinstance(validation, tuple | list) and len(validation) == 2
        X, y = validation if is_pair else (validation, task.columns or training.target_name)
        X = collected(X)
        if not is_pair and (y is None or column_names(X) is None):
            raise ValueError(
                "validation must be a fraction of the rows, a pair (X, y), or where y is given by "
                "name, a frame with that column"
            )
        weight = training.weight_name if training.weight_name in (column_names(X) or ()) else None
        rows, observed = labelled_rows(X, y, weight, training.dataset.schema, task)
        return Split(training, rows, observed, lambda: X)


def _same(split: Split, repeats: int) -> list[Repeat]:
    return [Repeat(step, [lambda: split]) for step in range(repeats)]
