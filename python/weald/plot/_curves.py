"""Error against the size of a tree or a forest."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from weald._forests.base import BaseForest
from weald._trees.base import BaseTree
from weald.plot._canvas import MOST_VECTOR_POINTS, canvas, legend, numbered
from weald.plot._colours import AMBER, BLUE, GREY, INK, RED, colour
from weald.plot._models import (
    by_name,
    out_of_bag,
    predicts_rates,
    snapshot_of,
    target_name,
    warns_once,
)

_MOST_CP_TICKS = 8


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
    model = snapshot_of(model, BaseTree, several_targets=True)
    table = model.cp_table_
    ax = canvas(ax)
    x, size = np.arange(table.height), 4.5 if table.height <= 40 else 2
    look: dict[str, Any] = {"rasterized": table.height > MOST_VECTOR_POINTS}
    (training,) = ax.plot(
        x, table["rel_error"], color=GREY, marker="s", markersize=size / 1.5, **look
    )
    entries: list[tuple[Any, str]] = [(training, "Training")]
    if not table["cv_error"].has_nulls():
        error, std = table["cv_error"].to_numpy(), table["cv_std"].to_numpy()
        bars = ax.errorbar(
            x, error, std, color=BLUE, marker="o", markersize=size, elinewidth=1, **look
        )
        best, chosen = error.argmin(), model.prune("1se").cp_table_.height - 1
        line = ax.axhline(error[best] + std[best], color=RED, linestyle="--", linewidth=1)
        (ring,) = ax.plot(chosen, error[chosen], "o", color=INK, fillstyle="none", markersize=12)
        entries = [(bars, "Cross-validated"), *entries, (line, "Least + 1 SE"), (ring, "1-SE tree")]
    ticks = x[:: -(-len(x) // _MOST_CP_TICKS)]
    ax.set_xticks(ticks, [f"{value:.3g}" for value in table["cp"][ticks]])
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
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot error against the number of trees: RMSE, or the fraction misclassified.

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
    sample_weight : array-like or str, optional
        How much each row of `X` counts, as in `partial_dependence`. Out-of-bag errors have the
        weights of `fit`.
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
    forests = by_name(models, BaseForest, several_targets=True)
    if len({forest._task_type for _, forest in forests}) != 1:
        raise ValueError(
            "models must be one or more forests: all classifiers, or all regressors, or all for "
            "survival"
        )
    if sample_weight is not None and X is None:
        raise ValueError("sample_weight needs the rows that it weighs; pass X and y")
    curves = []
    for at, (_, forest) in enumerate(forests):
        if X is not None:
            rows, observed = forest._weighted_labelled_rows(X, y, sample_weight)
            curve = forest._native.error_curve(rows, observed.native, forest._threads)
            curves.append((at, "Held out", curve))
        if X is None or (oob and hasattr(forest, "oob_curve_")):
            curves.append((at, "Out of bag", out_of_bag(forest, "oob_curve_")))
    sources = list(dict.fromkeys(source for _, source, _ in curves))
    first, several = forests[0][1], len(forests) > 1
    is_squared = not (first._classifies or predicts_rates(first))

    ax = canvas(ax)
    entries: list[tuple[Artist, str]] = []
    for at, source, errors in curves:
        order = sources.index(source)
        (line,) = ax.plot(
            np.arange(1, len(errors) + 1),
            np.sqrt(errors) if is_squared else errors,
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
    measured = "Error rate" if first._classifies else "Poisson deviance"
    measured = f"RMSE of {target_name(first)}" if is_squared else measured
    numbered(ax.yaxis, measured if len(sources) > 1 else f"{measured}, {sources[0].lower()}")
    numbered(ax.xaxis, "Trees", whole=True)
    if len(entries) > 1:
        legend(ax, entries, loc="best" if len(entries) <= 6 else None)
    return ax
