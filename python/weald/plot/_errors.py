"""Predictions against what was observed."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from weald._base.evaluation import Evaluation, measure
from weald._base.model import Model
from weald._base.text import figure, largest
from weald._data.labels import label_names
from weald.plot._canvas import (
    MOST_TICKS,
    canvas,
    colour_bar,
    dots,
    heat_map,
    named,
    numbered,
    remark,
    remark_on_classes,
)
from weald.plot._colours import BLUE, INK
from weald.plot._models import (
    out_of_bag,
    predicts_rates,
    snapshot_of,
    target_name,
)

_MOST_COUNTED_CLASSES = 30


def confusion(
    model: Model[Any] | Evaluation,
    X: Any = None,
    y: Any = None,
    *,
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the counts of observed by predicted classes, shaded by their fraction of the observed.

    Of over 40 classes, the commonest are shown.

    Parameters
    ----------
    model : classifier or Evaluation
        A fitted classifier, or the result of its `evaluate`.
    X : table, optional
        The rows. Without them, a forest shows its out-of-bag counts.
    y : array-like or str, optional
        Their classes. By default, the column that was named in `fit`.
    sample_weight : array-like or str, optional
        How much each row of `X` counts, as in `partial_dependence`. Out-of-bag counts have the
        weights of `fit`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import weald
    >>> forest = weald.RandomForestClassifier().fit([[0], [1]] * 20, ["no", "yes"] * 20)
    >>> [text.get_text() for text in weald.plot.confusion(forest).texts]
    ['20', '0', '0', '20']
    """
    if sample_weight is not None and (X is None or isinstance(model, Evaluation)):
        raise ValueError("sample_weight needs a model and the rows that it weighs; pass X and y")
    title, is_oob = "class", False
    if isinstance(model, Evaluation):
        if model.by_target:
            raise ValueError("this shows one target; pass one of the evaluation's by_target")
        table = model.confusion
    else:
        model = snapshot_of(model, Model)
        title, table = target_name(model), None
        if model._classifies and X is None:
            table, is_oob = out_of_bag(model, "oob_confusion_"), True
        elif model._classifies:
            rows, observed = model._weighted_labelled_rows(X, y, sample_weight)
            outputs = model._native.predict(rows, model._threads)
            table = observed.task.confusion(measure(outputs, observed))
    if table is None:
        raise TypeError("a regressor has no confusion matrix; use weald.plot.predictions")
    return draw_confusion(table, title, is_oob, ax)


def draw_confusion(table: Any, title: str, is_oob: bool, ax: Axes | None) -> Axes:
    """Draw the confusion table of a target with this title."""
    names = label_names(table["observed"].to_numpy())
    counts = table[:, 1:-1].to_numpy().astype(float)
    fractions = counts / np.maximum(counts.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    shown, n_classes = largest(counts.sum(axis=1), MOST_TICKS), len(names)
    names, cells = [names[at] for at in shown], np.ix_(shown, shown)
    counts, fractions = counts[cells], fractions[cells]
    texts = np.vectorize(figure)(counts) if len(names) <= _MOST_COUNTED_CLASSES else None
    if texts is not None and len(names) > 4:
        texts[counts == 0] = ""

    side = min(2.6 + 0.3 * len(names), 9) + 0.05 * min(max(map(len, names)), 24)
    ax = canvas(ax, (side + 1.1, side), grid=None)
    mesh = heat_map(ax, fractions, texts, cmap="Blues", vmin=0, vmax=1)
    ax.invert_yaxis()
    named(ax.xaxis, f"Predicted {title}{', out of bag' if is_oob else ''}", names)
    named(ax.yaxis, f"Observed {title}", names)
    remark_on_classes(ax, len(shown), n_classes)
    colour_bar(ax, mesh, "Share of the observed class").formatter = PercentFormatter(1)
    return ax


def predictions(
    model: Model[Any],
    X: Any,
    y: Any = None,
    *,
    oob: bool = False,
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot a regressor's predictions against what was observed, with the line where they agree.

    Parameters
    ----------
    model : regressor
        A fitted tree or forest.
    X : table
        The rows.
    y : array-like or str, optional
        Their targets. By default, the column that was named in `fit`.
    oob : bool, default=False
        Use a forest's out-of-bag predictions. `X` must then be the training table.
    sample_weight : array-like or str, optional
        How much each row counts in the errors and as a dot, as in `partial_dependence`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import weald
    >>> forest = weald.RandomForestRegressor().fit([[1], [2]] * 20, [5, 9] * 20)
    >>> weald.plot.predictions(forest, [[1], [2]], [6, 10]).collections[0].get_offsets().tolist()
    [[6.0, 5.0], [10.0, 9.0]]
    """
    model = snapshot_of(model, Model)
    if model._classifies:
        raise TypeError("a classifier predicts no numbers; use weald.plot.confusion")
    if predicts_rates(model):
        raise TypeError(
            "this model predicts rates, which no row shows; use weald.plot.tree or plot.survival"
        )
    scored = model._scored(*model._weighted_labelled_rows(X, y, sample_weight), oob)
    observed, predicted = scored.observed, scored.outputs.ravel()
    figures = measure(scored.outputs, observed).figures

    ax = canvas(ax, (5, 4.8), grid="both")
    ax.scatter(observed.values, predicted, color=BLUE, **dots(len(predicted), observed.weights))
    ends = min(ax.get_xlim()[0], ax.get_ylim()[0]), max(ax.get_xlim()[1], ax.get_ylim()[1])
    ax.plot(ends, ends, color=INK, linewidth=0.8, linestyle="--")
    ax.set(xlim=ends, ylim=ends)
    remark(ax, f"RMSE {figure(figures['rmse'])},  R² {figures['r2']:z.3f}")
    numbered(ax.xaxis, f"Observed {target_name(model)}")
    numbered(ax.yaxis, f"Predicted {target_name(model)}{', out of bag' if oob else ''}")
    return ax
