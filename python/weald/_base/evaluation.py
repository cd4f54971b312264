"""How well predictions match what was observed."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weald._base.pickling import Picklable
from weald._base.text import aligned, figure, largest, table_text
from weald._data.targets import Observed
from weald._data.task import Task
from weald._weald import Metrics

_MOST_PRINTED = 20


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
    by_target : dict of str to Evaluation, or None
        With several targets, each one's own errors. `metrics` then holds their means.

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
    by_target: "dict[str, Evaluation] | None" = None

    def __repr__(self) -> str:
        figures = {name: figure(value) for name, value in self.metrics.items()}
        text = aligned({"rows": f"{self.n_rows:,}"} | figures)
        return "\n\n".join([text, *details_text(self)])


def evaluate(values: NDArray[np.float64], observed: Observed) -> Evaluation:
    """Score a model's answers: a mean for each row, or probabilities for its classes."""
    return evaluation_of(measure(values, observed), observed.task, len(values))


def evaluation_of(metrics: Metrics, task: Task, n_rows: int) -> Evaluation:
    """Give the crate's metrics the names of a task's targets and classes."""
    each = task.by_target(metrics).items()
    by_target = {name: evaluation_of(own, part, n_rows) for name, (part, own) in each}
    return Evaluation(n_rows, metrics.figures, task.confusion(metrics), by_target or None)


def measure(values: NDArray[np.float64], observed: Observed) -> Metrics:
    """Measure a model's answers, which give probability 0 to a class that training never met."""
    return Metrics.of(values, observed.native, observed.widths)


def details_text(evaluation: Evaluation) -> list[str]:
    """The paragraphs that follow the overall figures: a confusion table, or each target's own."""
    if evaluation.by_target:
        rows = [{"target": name} | own.metrics for name, own in evaluation.by_target.items()]
        text = table_text(pl.DataFrame(rows[:_MOST_PRINTED]))
        is_cut = len(rows) > _MOST_PRINTED
        return [f"{text}\n(the first {_MOST_PRINTED} of {len(rows):,} targets)" if is_cut else text]
    return [] if evaluation.confusion is None else [confusion_text(evaluation.confusion)]


def confusion_text(table: pl.DataFrame) -> str:
    """A confusion table as text. Of many classes, it has only the commonest."""
    if table.height <= _MOST_PRINTED:
        return table_text(table)
    shown = largest(table[:, 1:-1].to_numpy().sum(axis=1), _MOST_PRINTED)
    part = table[shown, [0, *(at + 1 for at in shown), -1]]
    return f"{table_text(part)}\n(the {len(shown)} commonest of {table.height:,} classes)"
