"""How well predictions match what was observed."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score, roc_auc_score

from weald._base.pickling import Picklable
from weald._base.scored import Scored, rarest
from weald._base.text import figure, largest, table_text
from weald._data.targets import Observed
from weald._data.task import Task
from weald._weald import Metrics

_MOST_PRINTED = 20
_RANKING = "roc_auc", "average_precision"


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(Picklable):
    """A model's errors on some rows, as `evaluate` returns them.

    Attributes
    ----------
    n_rows : int
        The number of rows.
    metrics : dict of str to float
        `rmse`, `mae` and `r2` for a regressor; `error`, `log_loss`, `brier`, `roc_auc` and
        `average_precision` for a classifier. The last two are those of the rarer of two classes, or
        the mean over more, each against the rest. They are NaN if the rows are all of one class.
    baseline : dict of str to float
        The same figures for the constant prediction: the training rows' class frequencies, or
        their mean, which is their median if the criterion is absolute error.
    label : object
        Of two classes, the one that was rarer in training. Otherwise None.
    oob : bool
        Whether the rows were scored out of bag.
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
    baseline: dict[str, float] = field(default_factory=dict)
    label: Any = None
    oob: bool = False

    def __repr__(self) -> str:
        columns = {"metric": list(self.metrics)}
        for name, figures in ("model", self.metrics), ("constant", self.baseline):
            if figures:
                columns[name] = [metric_text(figures.get(key, math.nan)) for key in self.metrics]
        lines = [
            f"{self.n_rows:,} row{'s' * (self.n_rows != 1)}{', out of bag' * self.oob}",
            table_text(pl.DataFrame(columns)),
        ]
        if self.label is not None:
            lines.append(f"(average_precision is that of the class '{self.label!s:.60}')")
        return "\n\n".join(["\n".join(lines), *details_text(self)])


def evaluate(scored: Scored, positive: int | None = None) -> Evaluation:
    """Measure a model's outputs, and those of the constant prediction.

    `positive` is the class whose ranking is measured. By default it is the rarer of two, or of more
    classes each in turn.
    """
    observed, n_rows = scored.observed, len(scored.outputs)
    own, constant = (
        evaluation_of(measure(one.outputs, observed), observed.task, n_rows)
        for one in (scored, scored.baseline)
    )
    # Classes that training never met have no output, so each target's width is the model's.
    ends = np.cumsum(observed.widths or [1] * observed.task.n_targets)[:-1]
    values = observed.values.reshape(n_rows, -1).T
    outputs, frequencies = (np.split(x, ends, axis=-1) for x in (scored.outputs, scored.constant))
    parts = []
    for at, (part, base) in enumerate(zip(_targets(own), _targets(constant), strict=True)):
        result = replace(part, baseline=base.metrics, oob=scored.oob)
        if class_lists := observed.task.class_lists:
            classes = [rarest(frequencies[at])] if len(frequencies[at]) == 2 else None
            classes = classes if positive is None else [positive]
            model, chance = _ranking(outputs[at], values[at], scored.weights, classes)
            label = class_lists[at][classes].tolist()[0] if classes else None
            metrics, baseline = part.metrics | model, base.metrics | chance
            result = replace(result, metrics=metrics, baseline=baseline, label=label)
        parts.append(result)
    if own.by_target is None:
        return parts[0]
    return replace(
        own,
        metrics=own.metrics | _mean_ranking([part.metrics for part in parts]),
        baseline=constant.metrics | _mean_ranking([part.baseline for part in parts]),
        by_target=dict(zip(own.by_target, parts, strict=True)),
        oob=scored.oob,
    )


def _targets(evaluation: Evaluation) -> list[Evaluation]:
    return list(evaluation.by_target.values()) if evaluation.by_target else [evaluation]


def _ranking(
    probabilities: NDArray[np.float64],
    codes: NDArray[Any],
    weights: NDArray[np.float64],
    classes: list[int] | None,
) -> tuple[dict[str, float], dict[str, float]]:
    """How well some classes, or else all, are ranked above the rest: by a model, and by chance."""
    totals = np.bincount(codes, weights, probabilities.shape[1])
    model, chance = [], []
    for at in classes or range(probabilities.shape[1]):
        if totals[at] > 0 and np.count_nonzero(totals) > 1:
            hits, scores, counts = tally(codes == at, probabilities[:, at], weights)
            each = roc_auc_score, average_precision_score
            model.append([float(score(hits, scores, sample_weight=counts)) for score in each])
            chance.append([0.5, totals[at]])
    means = (np.mean(own or [[math.nan] * 2], axis=0).tolist() for own in (model, chance))
    first, second = (dict(zip(_RANKING, mean, strict=True)) for mean in means)
    return first, second


def _mean_ranking(targets: list[dict[str, float]]) -> dict[str, float]:
    """The mean of each figure of ranking, over the targets for which it is defined."""
    means = {}
    for name in filter(targets[0].__contains__, _RANKING):
        defined = [own[name] for own in targets if not math.isnan(own[name])]
        means[name] = sum(defined) / len(defined) if defined else math.nan
    return means


def tally(
    is_class: NDArray[np.bool_], scores: NDArray[np.float64], weights: NDArray[np.float64]
) -> tuple[NDArray[np.bool_], NDArray[np.float64], NDArray[np.float64]]:
    """The same rows in order of score, with those that are alike as one, and none of weight 0.

    scikit-learn's curves and areas are the same on these, and take far less time.
    """
    distinct, places = np.unique(scores, return_inverse=True)
    totals = np.bincount(2 * places + is_class, weights)
    cells = np.flatnonzero(totals)
    return cells % 2 == 1, distinct[cells // 2], np.asarray(totals[cells], np.float64)


def metric_text(value: float) -> str:
    """A figure, which these rows may leave undefined."""
    return "n/a" if math.isnan(value) else figure(value)


def evaluation_of(metrics: Metrics, task: Task, n_rows: int) -> Evaluation:
    """Give the crate's metrics the names of a task's targets and classes."""
    each = task.by_target(metrics).items()
    by_target = {name: evaluation_of(own, part, n_rows) for name, (part, own) in each}
    return Evaluation(n_rows, task.figures(metrics), task.confusion(metrics), by_target or None)


def measure(values: NDArray[np.float64], observed: Observed) -> Metrics:
    """Measure a model's answers, which give probability 0 to a class that training never met."""
    return Metrics.of(values, observed.native, observed.widths, observed.task.costs)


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
