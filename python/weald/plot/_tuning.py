"""The errors that a search found."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from weald._tuning import Tuning
from weald.plot._canvas import (
    Numbers,
    canvas,
    colour_bar,
    heat_map,
    legend,
    named,
    numbered,
    remark,
    shorten,
)
from weald.plot._colours import (
    BLUE,
    DOT_SHADES,
    GREY,
    INK,
    RED,
    SHADES,
    colour,
    marker,
    spanning,
    tint,
)

_MOST_BOXES = 30
_MOST_CELLS_ACROSS = 20


def tuning(
    result: Tuning,
    parameters: str | Sequence[str] | None = None,
    *,
    kind: Literal["line", "heatmap", "box"] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot a search's errors against its settings, and mark the best in red.

    Parameters
    ----------
    result : Tuning
        What `tune` or `tune_max_features` returned.
    parameters : str, or a list of one or two, optional
        The parameters to show. Each point is then the best over the others. By default, the first
        two that vary.
    kind : {"line", "heatmap", "box"}, optional
        By default a heat map for two parameters, and for one a line, or boxes if it has repeats.
        A heat map of scattered values, as from a random search, is drawn as points.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import weald
    >>> X, y = [[1], [2], [3], [4]] * 20, [1, 2, 3, 4] * 20
    >>> result = weald.tune(weald.RandomForestRegressor(20), X, y, {"max_depth": [1, 2, 3]})
    >>> weald.plot.tuning(result).get_xlabel()
    'max_depth'
    """
    if not isinstance(result, Tuning):
        raise TypeError(f"result is a {type(result).__name__}; pass what weald.tune returned")
    table = result.table
    varied = [name for name in result.parameters if table[name].n_unique() > 1]
    names = [parameters] if isinstance(parameters, str) else parameters
    names = list(dict.fromkeys((varied or result.parameters)[:2] if names is None else names))
    if len(names) not in (1, 2) or not set(names) <= set(result.parameters):
        raise ValueError(
            f"parameters={parameters!r} is not valid: pick 1 or 2 of {result.parameters}"
        )
    best = table.unique(names, keep="first", maintain_order=True)
    has_boxes = "error_std" in table.columns and best.height <= _MOST_BOXES
    kind = kind or (
        "heatmap" if len(set(names) & set(varied)) == 2 else "box" if has_boxes else "line"
    )
    title = result.metric[0].upper() + result.metric[1:]
    if kind == "line":
        ax = _lines(ax, best, names, title)
    elif kind == "box":
        ax = _boxes(ax, best[:_MOST_BOXES], result, names, title)
    elif kind == "heatmap" and len(names) == 2:
        ax = _map(ax, best, names, title)
    else:
        raise ValueError(
            f"kind={kind!r} is not valid: use 'line', 'box', or with two parameters 'heatmap'"
        )
    if others := [name for name in varied if name not in names]:
        remark(ax, f"Best over {shorten(', '.join(others), 60)}")
    return ax


def _lines(ax: Axes | None, best: pl.DataFrame, names: list[str], title: str) -> Axes:
    ax = canvas(ax)
    best = best.with_columns(x=_coordinates(ax, "x", best[names[0]]))
    groups = [best] if len(names) == 1 else best.sort(names[1]).partition_by(names[1])
    entries = []
    for at, group in enumerate(groups):
        x, errors = group.sort("x").select("x", "error")
        (line,) = ax.plot(x, errors, color=colour(at), marker=marker(at), markersize=5)
        entries.append((line, _text(group[names[-1]][0])))
    _ring(ax, best["x"][0], best["error"][0])
    if len(names) == 2:
        legend(ax, entries, names[1])
    numbered(ax.yaxis, title)
    return ax


def _boxes(
    ax: Axes | None, best: pl.DataFrame, result: Tuning, names: list[str], title: str
) -> Axes:
    shown = best.select(result.parameters).with_row_index("rank").sort(names, nulls_last=True)
    trials = shown.join(
        result.trials, on=result.parameters, nulls_equal=True, maintain_order="left"
    )
    errors = trials.group_by("rank", maintain_order=True).agg(pl.col("error").drop_nans())["error"]
    ax = canvas(ax, (min(max(4, 2 + 0.4 * shown.height), 10), 4.2))
    boxes = ax.boxplot(
        errors.to_list(),
        positions=range(shown.height),
        widths=0.6,
        patch_artist=True,
        medianprops={"color": INK, "linewidth": 1.5},
        whiskerprops={"color": GREY},
        flierprops={"markersize": 3, "markeredgecolor": GREY},
        showcaps=False,
    )
    for box, rank in zip(boxes["boxes"], shown["rank"], strict=True):
        box.set(facecolor=tint(BLUE if rank else RED, 0.3), edgecolor=BLUE if rank else RED)
    named(ax.xaxis, ", ".join(names), [", ".join(map(_text, row)) for row in shown[names].rows()])
    numbered(ax.yaxis, title)
    return ax


def _map(ax: Axes | None, best: pl.DataFrame, names: list[str], title: str) -> Axes:
    errors = best["error"].to_numpy()
    (across, columns), (up, rows) = (_distinct(best[name]) for name in names)
    norm = spanning(errors)
    if max(len(across), len(up)) > _MOST_CELLS_ACROSS:
        ax = canvas(ax, (7, 4.8), grid="both")
        x, y = _coordinates(ax, "x", best[names[0]]), _coordinates(ax, "y", best[names[1]])
        colour_bar(ax, ax.scatter(x, y, c=errors, cmap=DOT_SHADES, norm=norm), title)
        _ring(ax, x[0], y[0])
        return ax
    grid = np.full((len(up), len(across)), np.nan)
    grid[rows, columns] = errors
    ax = canvas(ax, (max(5.5, 2.5 + 0.5 * len(across)), max(4.2, 1.2 + 0.4 * len(up))), grid=None)
    colour_bar(ax, heat_map(ax, grid, _cell_texts(grid), cmap=SHADES, norm=norm), title)
    corner = columns[0] - 0.5, rows[0] - 0.5
    ax.add_patch(Rectangle(corner, 1, 1, fill=False, edgecolor=RED, linewidth=2, clip_on=False))
    named(ax.xaxis, names[0], across)
    named(ax.yaxis, names[1], up)
    return ax


def _cell_texts(grid: NDArray[np.float64]) -> NDArray[np.str_]:
    known = np.isfinite(grid)
    texts = np.full(grid.shape, "", dtype=object)
    decimals = 3 - int(np.floor(np.log10(np.abs(grid[known]).max(initial=0) or 1)))
    texts[known] = Numbers().format_ticks(grid[known].round(decimals).tolist())
    return texts.astype(str)


def _coordinates(ax: Axes, along: str, values: pl.Series) -> NDArray[Any]:
    """Place numbers by size and anything else by order, and label the axis to match."""
    axis = ax.xaxis if along == "x" else ax.yaxis
    if not values.dtype.is_numeric() or values.has_nulls():
        labels, places = _distinct(values)
        named(axis, values.name, labels)
        return places
    numbered(axis, values.name, whole=values.dtype.is_integer())
    return values.to_numpy()


def _distinct(values: pl.Series) -> tuple[list[str], NDArray[Any]]:
    """The distinct values in order, as text, and the place of each value among them."""
    places = values.rank("dense").fill_null(values.n_unique()) - 1
    return list(map(_text, values.unique().sort(nulls_last=True))), places.to_numpy()


def _ring(ax: Axes, x: float, y: float) -> None:
    ax.plot(x, y, "o", color=RED, fillstyle="none", markersize=13, markeredgewidth=1.5)


def _text(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
