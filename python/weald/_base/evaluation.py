"""How well predictions match what was observed."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weald._base.pickling import Picklable
from weald._base.text import aligned, figure, largest, table_text
from weald._data.targets import Observed, label_names, label_series
from weald._weald import Metrics

_MOST_CLASSES_PRINTED = 20


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(Picklable):
    """A model's errors on some rows, as `evaluate` returns them.

    Attributes
    ----------
    n_rows : int
        The number of rows.
    metrics : dict of str to float
        `rmse`, `mae` and `r2` for a regressor; `error`, `log_loss` and `brier` for a classifier.
    confusion : polars.DataFrame or None
        For a classifier, a row for each observed class: how often each class was predicted for
        it, and its `class_error`.

    Examples
    --------
    >>> import weald
    >>> X, y = [[0], [1]] * 20, ["no", "yes"] * 20
    >>> weald.RandomForestClassifier(random_state=0).fit(X, y).evaluate(X, y).metrics["error"]
    0.0
    """

    n_rows: int
    metrics: dict[str, float]
    confusion: pl.DataFrame | None = None

    def __repr__(self) -> str:
        figures = {name: figure(value) for name, value in self.metrics.items()}
        text = aligned({"rows": f"{self.n_rows:,}"} | figures)
        return text if self.confusion is None else f"{text}\n\n{confusion_text(self.confusion)}"


def evaluate(values: NDArray[np.float64], observed: Observed) -> Evaluation:
    """Score a model's answers: a mean for each row, or probabilities for its classes."""
    metrics = measure(values, observed)
    confusion = None if observed.classes is None else confusion_table(metrics, observed.classes)
    return Evaluation(len(values), metrics.figures, confusion)


def measure(values: NDArray[np.float64], observed: Observed) -> Metrics:
    """Measure a model's answers, which give probability 0 to a class that training never met."""
    return Metrics.of(values, observed.native)


def confusion_table(metrics: Metrics, classes: NDArray[Any]) -> pl.DataFrame:
    """Label the matrix of observed by predicted classes, and add each class's error."""
    counts = metrics.confusion
    assert counts is not None
    if (counts % 1 == 0).all() and counts.max() < 2**53:
        counts = counts.astype(np.int64)
    names = label_names(classes)
    if {"observed", "class_error"} & set(names):
        names = [f"predicted_{name}" for name in names]
    totals = counts.sum(axis=1)
    with np.errstate(invalid="ignore"):
        errors = (totals - counts.diagonal()) / totals
    predicted = map(pl.Series, names, counts.T)
    observed = label_series("observed", classes)
    return pl.DataFrame([observed, *predicted, pl.Series("class_error", errors)])


def confusion_text(table: pl.DataFrame) -> str:
    """A confusion table as text. Of many classes, it has only the commonest."""
    if table.height <= _MOST_CLASSES_PRINTED:
        return table_text(table)
    shown = largest(table[:, 1:-1].to_numpy().sum(axis=1), _MOST_CLASSES_PRINTED)
    part = table[shown, [0, *(at + 1 for at in shown), -1]]
    return f"{table_text(part)}\n(the {len(shown)} commonest of {table.height:,} classes)"
