"""How wrong a model is: by its size, by class, and row by row."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from weald._evaluation import Evaluation, figure, measure
from weald._forest_base import BaseForest
from weald._model import Model
from weald._tables import collected
from weald._targets import label_names
from weald._tree_base import BaseTree
from weald.plot._canvas import (
    canvas,
    colour_bar,
    dots,
    heat_map,
    legend,
    named,
    numbered,
    remark,
)
from weald.plot._colours import AMBER, BLUE, GREY, INK, RED, colour
from weald.plot._models import expect, is_training_table, predicts_rates, target_name, warns_once

_MOST_CP_TICKS = 8
_MOST_COUNTED_CLASSES = 30


def cp(model: BaseTree, *, ax: Axes | None = None) -> Axes:
    """Plot a tree's cross-validated error against `cp` and size, to choose where to prune.

    Bars span one standard error each way. The ringed subtree, which `prune("1se")` gives, is the
    smallest under the dashed line.

    Parameters
    ----------
    model : tree
        A fitted tree. With `cv=0` it has only its training error to show.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import weald
    >>> tree = weald.DecisionTreeRegressor().fit([[1], [2], [3]] * 20, [0, 10, 14] * 20)
    >>> [tick.get_text() for tick in weald.plot.cp(tree).get_xticklabels()]
    ['0.923', '0.0769', '0.01']
    """
    expect(model, BaseTree)
    table = model.cp_table_
    ax = canvas(ax)
    x, size = np.arange(table.height), 4.5 if table.height <= 40 else 2
    (training,) = ax.plot(x, table["rel_error"], color=GREY, marker="s", markersize=size / 1.5)
    entries: list[tuple[Any, str]] = [(training, "Training")]
    if not table["cv_error"].has_nulls():
        error, std = table["cv_error"].to_numpy(), table["cv_std"].to_numpy()
        bars = ax.errorbar(x, error, std, color=BLUE, marker="o", markersize=size, elinewidth=1)
        best, chosen = error.argmin(), model.prune("1se").cp_table_.height - 1
        line = ax.axhline(error[best] + std[best], color=RED, linestyle="--", linewidth=1)
        (ring,) = ax.plot(chosen, error[chosen], "o", color=INK, fillstyle="none", markersize=12)
        entries = [(bars, "Cross-validated"), *entries, (line, "Least + 1 SE"), (ring, "1-SE tree")]
    ticks = x[:: -(-len(x) // _MOST_CP_TICKS)]
    ax.set_xticks(ticks, [f"{price:.3g}" for price in table["cp"][ticks]])
    ax.set(xlabel="Complexity parameter (cp)", xlim=(-0.5, len(x) - 0.5))
    sizes = ax.secondary_xaxis("top")
    sizes.set_xticks(ticks, [f"{splits + 1:,}" for splits in table["n_splits"][ticks]])
    sizes.set_xlabel("Leaves")
    sizes.spines[:].set_color(GREY)
    sizes.tick_params(color=GREY, labelsize=9)
    numbered(ax.yaxis, "Error relative to the root")
    legend(ax, entries, loc="best")
    return ax


@warns_once
def error_curve(
    models: BaseForest | Sequence[BaseForest] | Mapping[Any, BaseForest],
    X: Any = None,
    y: Any = None,
    *,
    oob: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Plot error against the number of trees: RMSE, or the share misclassified.

    Parameters
    ----------
    models : forest, or a list or dict of forests
        A dict's keys name the lines. In a list, they are named by the settings that differ.
    X : table, optional
        Held-out rows, whose error is drawn as well.
    y : array-like or str, optional
        Their targets. By default, the column that was named in `fit`.
    oob : bool, default=True
        Whether to draw the out-of-bag error beside the held-out one, for forests that have it.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import weald
    >>> forest = weald.RandomForestRegressor(30).fit([[1], [2]] * 20, [5, 9] * 20)
    >>> [line.get_label() for line in weald.plot.error_curve(forest, [[2]], [7]).lines]
    ['Held out', 'Out of bag']
    """
    forests = _by_name(models)
    if len({forest._classifies for _, forest in forests}) != 1:
        raise ValueError("models must be one or more forests: all classifiers, or all regressors")
    curves = []
    for at, (_, forest) in enumerate(forests):
        if X is not None:
            curves.append((at, "Held out", forest.error_curve(X, y)))
        if X is None or (oob and hasattr(forest, "oob_curve_")):
            curves.append((at, "Out of bag", _out_of_bag(forest, "oob_curve_")))
    sources = list(dict.fromkeys(source for _, source, _ in curves))
    first, several = forests[0][1], len(forests) > 1

    ax = canvas(ax)
    entries: list[tuple[Artist, str]] = []
    for at, source, errors in curves:
        order = sources.index(source)
        (line,) = ax.plot(
            np.arange(1, len(errors) + 1),
            errors if first._classifies else np.sqrt(errors),
            color=colour(at) if several else (BLUE, AMBER)[order],
            linestyle="-" if order == 0 else (0, (3, 1.2)),
            marker="o" if len(errors) == 1 else "",
            label=source,
        )
        if not (several and order):
            entries.append((line, forests[at][0] if several else source))
    if several and len(sources) > 1:
        entries.append((Line2D([], [], color=INK), sources[0]))
        entries.append((Line2D([], [], color=INK, linestyle=(0, (3, 1.2))), sources[1]))
    measured = "Error rate" if first._classifies else f"RMSE of {target_name(first)}"
    numbered(ax.yaxis, measured if len(sources) > 1 else f"{measured}, {sources[0].lower()}")
    numbered(ax.xaxis, "Trees", whole=True)
    if len(entries) > 1:
        legend(ax, entries, loc="best" if len(entries) <= 6 else None)
    return ax


def confusion(
    model: Model[Any] | Evaluation, X: Any = None, y: Any = None, *, ax: Axes | None = None
) -> Axes:
    """Draw the counts of observed by predicted classes, shaded by their share of the observed.

    Parameters
    ----------
    model : classifier or Evaluation
        A fitted classifier, or the result of its `evaluate`.
    X : table, optional
        The rows. Without them, a forest shows its out-of-bag counts.
    y : array-like or str, optional
        Their classes. By default, the column that was named in `fit`.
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
    title, note = "class", ""
    if isinstance(model, Evaluation):
        table = model.confusion
    else:
        expect(model, Model)
        title, table = target_name(model), None
        if model._classifies and X is None:
            table, note = _out_of_bag(model, "oob_confusion_"), ", out of bag"
        elif model._classifies:
            table = model.evaluate(X, y).confusion
    if table is None:
        raise TypeError("a regressor has no confusion matrix; use weald.plot.predictions")
    names = label_names(table["observed"].to_numpy())
    counts = table[:, 1:-1].to_numpy().astype(float)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    texts = np.vectorize(figure)(counts) if len(names) <= _MOST_COUNTED_CLASSES else None
    if texts is not None and len(names) > 4:
        texts[counts == 0] = ""

    side = min(2.6 + 0.3 * len(names), 9) + 0.05 * min(max(map(len, names)), 24)
    ax = canvas(ax, (side + 1.1, side), grid=None)
    mesh = heat_map(ax, shares, texts, cmap="Blues", vmin=0, vmax=1)
    ax.invert_yaxis()
    named(ax.xaxis, f"Predicted {title}{note}", names)
    named(ax.yaxis, f"Observed {title}", names)
    colour_bar(ax, mesh, "Share of the observed class").formatter = PercentFormatter(1)
    return ax


def predictions(
    model: Model[Any], X: Any, y: Any = None, *, oob: bool = False, ax: Axes | None = None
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
    expect(model, Model)
    if model._classifies:
        raise TypeError("a classifier predicts no numbers; use weald.plot.confusion")
    if predicts_rates(model):
        raise TypeError("this tree predicts rates, which no row shows; use weald.plot.tree")
    rows, observed = model._labelled_rows(X := collected(X), y)
    if oob:
        predicted = _out_of_bag(model, "oob_prediction_")
        if not is_training_table(model, X):
            raise ValueError("oob=True needs the training table, unchanged, as X")
    else:
        predicted = model._native.predict(rows, model._threads).ravel()
    figures = measure(predicted[:, None], observed).figures

    ax = canvas(ax, (5, 4.8), grid="both")
    ax.scatter(observed.values, predicted, color=BLUE, **dots(rows.n_rows))
    ends = min(ax.get_xlim()[0], ax.get_ylim()[0]), max(ax.get_xlim()[1], ax.get_ylim()[1])
    ax.plot(ends, ends, color=INK, linewidth=0.8, linestyle="--")
    ax.set(xlim=ends, ylim=ends)
    remark(ax, f"RMSE {figure(figures['rmse'])}    R² {figures['r2']:z.3f}")
    numbered(ax.xaxis, f"Observed {target_name(model)}")
    numbered(ax.yaxis, f"Predicted {target_name(model)}{', out of bag' if oob else ''}")
    return ax


def _out_of_bag(model: Model[Any], result: str) -> Any:
    if not hasattr(model, result):
        raise ValueError("this model has no out-of-bag results; pass the rows to score, as X and y")
    return getattr(model, result)


def _by_name(models: Any) -> list[tuple[str, BaseForest]]:
    if isinstance(models, Mapping):
        forests = list(models.values())
    else:
        forests = list(models) if isinstance(models, list | tuple) else [models]
    for forest in forests:
        expect(forest, BaseForest)
    if isinstance(models, Mapping):
        return list(zip(map(str, models), forests, strict=True))
    settings = [[f"{name}={value}" for name, value in f.get_params().items()] for f in forests]
    names = (
        ", ".join(item for item in own if not all(item in other for other in settings))
        for own in settings
    )
    return [(name or f"Forest {at + 1}", forests[at]) for at, name in enumerate(names)]
