"""What each feature adds to predictions."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from numpy.typing import NDArray
from scipy.stats import rankdata

from weald._base.model import Model
from weald._base.rules import whole
from weald._base.text import figure
from weald._base.weights import Weights
from weald._data.columns import as_column
from weald._data.parts import column_of
from weald._data.tables import collected
from weald._weald import Rows
from weald.plot._canvas import (
    canvas,
    colour_bar,
    height_for,
    legend,
    named,
    numbered,
    relative_areas,
    remark,
    remark_on_classes,
    shorten,
)
from weald.plot._colours import AMBER, BLUE, DOT_SHADES, GREY, colour
from weald.plot._models import (
    class_names,
    features_of,
    outputs,
    snapshot_of,
    some_rows,
    target_name,
    warns_once,
)
from weald.plot._scale import Scale, cells_of

_BINS = 120


@warns_once
def shap(
    model: Model[Any],
    X: Any,
    *,
    label: Any = None,
    top: int = 15,
    max_rows: int = 1000,
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the SHAP values of the features that move predictions most.

    Each row is a dot, coloured by the rank of its value, or grey for a missing value or an
    unordered level. A single row gives bars instead. With more than two classes, the bars stack
    each class's mean absolute value, unless `label` chooses one.

    Parameters
    ----------
    model : tree or forest
        A fitted model.
    X : table
        The rows to explain.
    label : optional
        The class whose probability to explain. By default the second of two, or else the 20
        commonest.
    top : int, default=15
        The most features to show.
    max_rows : int, default=1000
        Of more rows than this, a random sample is explained.
    sample_weight : array-like or str, optional
        How much each row counts in the order of the features, the mean sizes and the sample, as
        for `evaluate`. A dot's area follows it.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import weald
    >>> tree = weald.DecisionTreeRegressor().fit([[1], [2]] * 20, [5, 9] * 20)
    >>> weald.plot.shap(tree, [[2]]).get_xlabel()
    'Effect on predicted y: 7 to 9 in all'
    """
    model = snapshot_of(model, Model)
    whole(1).check(top=top, max_rows=max_rows)
    X = collected(X)
    shown, title = outputs(model, label, getattr(model, "shap_scale_", "probability"))
    rows, weights = model._weighted_rows(X, sample_weight)
    if rows.n_rows == 0:
        raise ValueError("X has 0 rows; pass at least one to explain")
    X, weights = some_rows(features_of(model, X, sample_weight), rows.n_rows, max_rows, weights)
    values = np.atleast_3d(model.shap_values(X))[:, :, shown]
    sizes = np.average(np.abs(values), axis=0, weights=weights)
    leading = np.argsort(-sizes.sum(axis=1), kind="stable")[:top].tolist()
    names, places = [model._native.schema.names[at] for at in leading], np.arange(len(leading))

    ax = canvas(ax, (7.2, height_for(max(1.35 * len(leading), min(len(shown), 20)))), grid="x")
    if len(shown) > 1:
        widths, title = sizes[leading], f"Mean size of effect on {title}"
        starts = widths.cumsum(axis=1) - widths
        entries, classes = [], class_names(model)
        for at, name in enumerate(classes[output] for output in shown):
            look: dict[str, Any] = {"color": colour(at), "edgecolor": "white", "linewidth": 0.5}
            entries.append((ax.barh(places, widths[:, at], left=starts[:, at], **look)[0], name))
        legend(ax, entries, target_name(model))
        remark_on_classes(ax, len(shown), len(classes))
    elif len(values) == 1:
        effects, start = values[0, leading, 0], np.atleast_1d(model.expected_value_)[shown[0]]
        ax.barh(places, effects, 0.7, color=np.where(effects > 0, BLUE, AMBER))
        cells = (_cell(column_of(X, model._native.schema, at)) for at in leading)
        names = [f"{shorten(name, 18)}{cell}" for name, cell in zip(names, cells, strict=True)]
        ax.use_sticky_edges = False
        title = f"Effect on {title}: {figure(start)} to {figure(start + values.sum())} in all"
    else:
        _swarms(ax, values[:, leading, 0], [_ranks(model, X, rows, at) for at in leading], weights)
        title = f"Effect on {title} (SHAP value)"
    ax.axvline(0, color=GREY, linewidth=0.8, zorder=0.9)
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0)
    ax.set_ylim(len(leading) - 0.4, -0.6)
    named(ax.yaxis, "Feature", names)
    numbered(ax.xaxis, title)
    return ax


def _cell(values: Any) -> str:
    """The value of a one-row column, as it follows the column's name. A time is left out."""
    column = as_column("feature", values)
    (cell,) = column.cells()
    if np.isnan(cell):
        return " is missing"
    if column.labels:
        return f" = {shorten(column.labels[int(cell)], 14)}"
    return "" if column.is_temporal else f" = {cell:.6g}"


def _ranks(model: Model[Any], X: Any, rows: Rows, position: int) -> NDArray[np.float64]:
    """Where each row's value stands among the others, from 0 to 1. NaN if it has no order."""
    cells = cells_of(model, X, position)
    kind, _ = model._native.schema.codings()[position]
    if kind == "ordinal":
        cells = Scale.of(model, rows, position).read(model, X)
    elif kind != "number":
        return np.full(len(cells), np.nan)
    ranks = rankdata(cells, nan_policy="omit")
    ranks -= np.fmin.reduce(ranks)
    return np.asarray(ranks / (np.fmax.reduce(ranks) or 1))


def _swarms(
    ax: Axes, effects: NDArray[Any], ranks: list[NDArray[np.float64]], weights: Weights
) -> None:
    bins = ((effects - effects.min()) / (np.ptp(effects) or 1) * _BINS).astype(int)
    shades = ScalarMappable(Normalize(0, 1), DOT_SHADES.with_extremes(bad="#9aa5b1"))
    order = np.random.default_rng(0).permutation(len(effects))
    for at, rank in enumerate(ranks):
        # Dots that would coincide step out from the line, to either side in turn.
        rows = order[np.argsort(bins[order, at], kind="stable")]
        turn = np.arange(len(rows)) - np.searchsorted(bins[rows, at], bins[rows, at])
        steps = (turn + 1) // 2 * (-1) ** turn
        y = at + steps * min(0.08, 0.38 / (np.abs(steps).max() or 1))
        fills = shades.to_rgba(rank[rows])
        areas = 10 * relative_areas(None if weights is None else weights[rows])
        ax.scatter(effects[rows, at], y, c=fills, s=areas, linewidths=0, rasterized=len(rows) > 200)
    bar = colour_bar(ax, shades, "Feature's value")
    bar.set_ticks([0, 1], labels=["low", "high"])
    if np.isnan(ranks).any():
        remark(ax, "Grey: a category or a missing value")
