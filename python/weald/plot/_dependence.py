"""How predictions move with one or two features."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import NDArray

from weald import _weald
from weald._base.model import Model
from weald._base.rules import FLAG
from weald._base.text import largest
from weald._base.weights import Weights
from weald._data.tables import collected
from weald._data.training import feature_positions
from weald._inspection.explanation import axis_series
from weald.plot._canvas import (
    canvas,
    class_key,
    colour_bar,
    height_for,
    legend,
    numbered,
    remark,
    remark_on_classes,
)
from weald.plot._colours import FAINT, GREY, INK, SHADES, colour, marker, spanning
from weald.plot._models import (
    class_names,
    features_of,
    outputs,
    quantiles_in_order,
    snapshot_of,
    some_rows,
    target_name,
    warns_once,
)
from weald.plot._scale import Scale, size_for

_USUAL_LEVELS, _MOST_LEVELS = 30, 250
_MOST_CURVES = 100


@warns_once
def partial_dependence(
    model: Model[Any],
    X: Any,
    features: Any,
    individual: bool = False,
    *,
    label: Any = None,
    all_levels: bool = False,
    grid_resolution: int = 50,
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the mean prediction as one or two features are varied.

    A number gives a line, with the data's deciles marked below it. A category gives a dot for each
    of its 30 commonest levels, and a feature that is only 0 or 1 gives two dots. Two features give
    a heat map.

    Parameters
    ----------
    model : tree or forest
        A fitted model.
    X : table
        The rows to average over.
    features : str, int, or a list of one or two
        The features to vary, by name or position.
    individual : bool, default=False
        Also draw the own curves of up to 100 rows, for one feature.
    label : optional
        The class whose probability to show. By default the second of two, or else the 20
        commonest.
    all_levels : bool, default=False
        Show every level of a category, up to 250, and not only the commonest.
    grid_resolution : int, default=50
        The most points for a numeric feature.
    sample_weight : array-like or str, optional
        How much each row counts in the mean, the deciles and the choice of levels and curves, as
        for `evaluate`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import weald
    >>> X = [[1], [2]] * 20
    >>> forest = weald.RandomForestRegressor().fit(X, [5, 9] * 20)
    >>> weald.plot.partial_dependence(forest, X, 0).lines[0].get_xydata().tolist()
    [[1.0, 5.0], [2.0, 9.0]]
    """
    model = snapshot_of(model, Model)
    X, (shown, title) = collected(X), outputs(model, label)
    picks = feature_positions("features", features, model._native.schema.names)
    rows, weights = model._weighted_rows(X, sample_weight)
    X = features_of(model, X, sample_weight)
    if len(shown) > 1 and (individual or len(picks) > 1):
        raise ValueError("this plot shows one class at a time; choose it with label=")
    if individual and len(picks) > 1:
        raise ValueError("individual=True needs a single feature")
    scales, grids = [Scale.of(model, rows, at) for at in picks], {}
    FLAG.check(all_levels=all_levels)
    most, n_levels = _MOST_LEVELS if all_levels else _USUAL_LEVELS, len(scales[0].levels or ())
    for at, scale in enumerate(scales):
        if len(scale.levels or ()) > most:
            scales[at], grids[scale.name] = _commonest(scale, model, X, weights, most)
    table = model.partial_dependence(
        X,
        features,
        grid_resolution=grid_resolution,
        custom_values=grids,
        sample_weight=1.0 if weights is None else weights,
    )
    values = table[:, [len(picks) + at for at in shown]].to_numpy()
    title = title[0].upper() + title[1:]
    if len(scales) == 2:
        grid = [scale.place(table[scale.name]) for scale in scales]
        return _surface(ax, scales, grid, values[:, 0], title)

    (scale,), curves = scales, np.empty((0, table.height))
    if scale.kind == "categorical" and len(shown) == 1:
        order = np.argsort(-values[:, 0], kind="stable")
        places = scale.place(table[scale.name])[order]
        levels = [(scale.levels or [])[int(at)] for at in places[~np.isnan(places)]]
        scale = replace(scale, levels=levels)
    if individual:
        some, _ = some_rows(X, rows.n_rows, _MOST_CURVES, weights)
        grid_values = {scale.name: table[scale.name]}
        each = model.partial_dependence(
            some, features, True, custom_values=grid_values, sample_weight=1.0
        )
        curves = each[:, 2 + shown[0]].to_numpy().reshape(-1, table.height)
    x = scale.place(table[scale.name])
    kept = np.argsort(x)[: np.isfinite(x).sum()]
    x, values, curves = x[kept], values[kept], curves[:, kept]

    if scale.is_flag:
        ax = _two_points(ax, x, values, curves)
        scale.label(ax.xaxis)
        numbered(ax.yaxis, title)
    elif scale.levels is None:
        ax = _lines(ax, x, values, curves, _deciles(scale.read(model, X), weights))
        scale.label(ax.xaxis)
        numbered(ax.yaxis, title)
    else:
        ax = _levels(ax, x, values, curves)
        scale.label(ax.yaxis, most)
        numbered(ax.xaxis, title)
        if n_levels > most:
            remark(ax, f"The {most} commonest of {n_levels:,} levels")
    if len(shown) > 1:
        classes = class_names(model)
        legend(ax, class_key([classes[at] for at in shown]), target_name(model))
        remark_on_classes(ax, len(shown), len(classes))
    return ax


def _commonest(
    scale: Scale, model: Model[Any], X: Any, weights: Weights, most: int
) -> tuple[Scale, pl.Series]:
    """The scale cut down to its commonest levels, and those as the points of a grid."""
    levels, places = scale.levels or [], scale.read(model, X)
    known = ~np.isnan(places)
    counts = np.bincount(
        places[known].astype(int), None if weights is None else weights[known], len(levels)
    )
    kept = largest(counts, most)
    every = _weald.Axis.spanning(model._rows(X), scale.position, 2, model._threads)
    return replace(scale, levels=[levels[at] for at in kept]), axis_series(every).gather(kept)


def _deciles(places: NDArray[np.float64], weights: Weights) -> NDArray[Any]:
    levels, rows = np.linspace(0.1, 0.9, 9), np.flatnonzero(np.isfinite(places))
    if not len(rows):
        return np.empty(0)
    if weights is None:
        return np.quantile(places[rows], levels)
    rows = rows[np.argsort(places[rows])]
    return quantiles_in_order(places[rows], weights[rows], levels)


def _lines(
    ax: Axes | None,
    x: NDArray[Any],
    values: NDArray[Any],
    curves: NDArray[Any],
    deciles: NDArray[Any],
) -> Axes:
    ax = canvas(ax, (6.4 if values.shape[1] == 1 else 7.6, 4.2))
    each = [np.column_stack([x, curve]) for curve in curves]
    ax.add_collection(LineCollection(each, colors=GREY, linewidths=0.5, alpha=0.3))
    for at, line in enumerate(values.T):
        is_marked = values.shape[1] > 1 or len(x) <= 12
        marks: dict[str, Any] = {"marker": marker(at), "markevery": -(-len(x) // 12) or 1}
        ax.plot(x, line, color=colour(at), linewidth=2, markersize=5, **marks if is_marked else {})
    ax.margins(y=0.08)
    if len(deciles):
        ax.vlines(deciles, 0, 0.03, transform=ax.get_xaxis_transform(), color=INK, linewidth=0.8)
    return ax


def _two_points(
    ax: Axes | None, x: NDArray[Any], values: NDArray[Any], curves: NDArray[Any]
) -> Axes:
    """No row lies between the two values, so no line joins their means."""
    ax = _lines(ax, x, values, curves, np.empty(0))
    for line in ax.lines[-values.shape[1] :]:
        line.set(linestyle="", markersize=9)
    ax.set_xlim(-0.5, 1.5)
    ax.margins(y=0.2)
    return ax


def _levels(ax: Axes | None, y: NDArray[Any], values: NDArray[Any], curves: NDArray[Any]) -> Axes:
    n_series = values.shape[1]
    ax = canvas(ax, (6.4 if n_series == 1 else 7.6, height_for(max(len(y), n_series))), grid="x")
    ax.grid(axis="y", color=FAINT, linewidth=0.8)
    ax.scatter(curves.ravel(), np.tile(y, len(curves)), color=GREY, marker="|", alpha=0.3)
    for at, points in enumerate(values.T):
        ax.plot(points, y, color=colour(at), marker=marker(at), linestyle="")
    ax.set_ylim(len(y) - 0.4, -0.6)
    return ax


def _surface(
    ax: Axes | None, scales: list[Scale], grid: list[NDArray[Any]], values: NDArray[Any], title: str
) -> Axes:
    known = np.isfinite(grid).all(axis=0)
    (x, columns), (y, rows) = (np.unique(axis[known], return_inverse=True) for axis in grid)
    surface = np.full((len(y), len(x)), np.nan)
    surface[rows, columns] = values[known]
    ax = canvas(ax, size_for(scales), grid=None)
    mesh = ax.pcolormesh(_edges(x), _edges(y), surface, cmap=SHADES, norm=spanning(surface))
    mesh.set_rasterized(True)
    scales[0].label(ax.xaxis)
    scales[1].label(ax.yaxis)
    colour_bar(ax, mesh, title)
    return ax


def _edges(centres: NDArray[Any]) -> NDArray[Any]:
    """Cells meet halfway, and the outer ones reach out by half of a usual step."""
    steps = np.diff(centres)
    half = np.median(steps) / 2 if len(steps) else 0.5
    return np.concatenate([centres[:1] - half, centres[:-1] + steps / 2, centres[-1:] + half])
