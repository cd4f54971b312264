"""A tree's leaves, drawn over the data that they divide."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from numpy.typing import NDArray

from weald._data.tables import collected
from weald._data.training import feature_positions
from weald._trees.base import BaseTree
from weald.plot._canvas import (
    FittedText,
    canvas,
    class_key,
    colour_bar,
    dots,
    legend,
    named,
    numbered,
    scatter_classes,
    shorten,
)
from weald.plot._colours import BLUE, GREY, INK, RED, SHADES, spanning, tint
from weald.plot._models import (
    class_names,
    features_of,
    predicts_rates,
    snapshot_of,
    target_name,
    value_name,
)
from weald.plot._nodes import Node, describe
from weald.plot._scale import Scale, size_for

_MOST_LEAVES = 5000
_MOST_LEVEL_CELLS = 2_000_000
_USUAL_POINTS = 400, 300
"""The size of the Axes, by which a region is judged to have room for its label."""


@dataclass
class _Strips:
    """An axis, cut at every threshold or between all levels, and the rows' places along it."""

    scale: Scale
    points: NDArray[np.float64]
    edges: NDArray[np.float64]

    def go_left(self, split: dict[str, Any]) -> NDArray[np.bool_]:
        if (levels := self.scale.levels) is None:
            return self.edges[1:] <= self.scale.convert(split["threshold"])
        if split["missing_left"]:  # Levels that the node never met follow the missing values.
            return ~pl.Series(levels).is_in(split["right_levels"]).to_numpy()
        return pl.Series(levels).is_in(split["left_levels"]).to_numpy()

    def spans(self, strips: NDArray[np.bool_]) -> NDArray[np.float64]:
        """The ends of each run of neighbouring strips."""
        return self.edges[np.flatnonzero(np.diff(strips, prepend=0, append=0))].reshape(-1, 2)


def partition(
    model: BaseTree,
    X: Any,
    y: Any = None,
    features: Any = None,
    *,
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a tree over its data: as steps if it uses one feature, and as regions if two.

    Parameters
    ----------
    model : tree
        A fitted tree that splits on at most two features.
    X : table
        The rows to draw. Those that lack one of the features are left out.
    y : array-like or str, optional
        Their targets. By default, the column that was named in `fit`.
    features : str, int, or a list of one or two, optional
        The features along x and y. By default all of a model's one or two, or else those it uses.
    sample_weight : array-like or str, optional
        As in `partial_dependence`. A dot's area follows it.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import polars as pl, weald
    >>> cars = pl.DataFrame({"weight": [1, 2] * 20, "mpg": [30, 20] * 20})
    >>> ax = weald.plot.partition(weald.DecisionTreeRegressor().fit(cars, "mpg"), cars)
    >>> ax.get_xlabel(), ax.get_ylabel()
    ('weight', 'mpg')
    """
    model = snapshot_of(model, BaseTree)
    if (n_leaves := (model.n_nodes_ + 1) // 2) > _MOST_LEAVES:
        raise ValueError(f"the tree has {n_leaves:,} leaves; prune it to {_MOST_LEAVES:,} or fewer")
    X, table = collected(X), model.nodes()
    picks = _features(model, table, features)
    # A rate cannot be seen on one row, so such rows are drawn without a value.
    if predicts_rates(model):
        (rows, weights), observed = model._weighted_rows(X, sample_weight), None
    else:
        rows, observed = model._weighted_labelled_rows(X, y, sample_weight)
        weights = observed.weights
    X = features_of(model, X, y, sample_weight)
    scales = [Scale.of(model, rows, at) for at in picks]
    axes = [_cut(model, X, scale, table) for scale in scales]
    classes, seen = class_names(model), None if observed is None else observed.values
    norm = None if classes else spanning(table["value"].to_numpy() if seen is None else seen)
    leaves = list(_leaves(describe(model, table, norm), axes))

    ax = canvas(ax, size_for(scales), grid=None)
    x = axes[0].points
    ax.set_xlim(axes[0].edges[0], axes[0].edges[-1])
    if len(axes) == 1 and not classes:
        if seen is not None:
            ax.scatter(x, seen, color=BLUE, **dots(len(x), weights))
        steps = sorted((*span, leaf.facts["value"]) for leaf, (span,) in leaves)
        corners = [(end, value) for *ends, value in steps for end in ends]
        ax.plot(*np.transpose(corners), color=RED, linewidth=2)
        numbered(ax.yaxis, value_name(model))
    elif len(axes) == 1:
        assert seen is not None
        ends = -0.5, len(classes) - 0.5
        _fill(ax, [(leaf, (span, ends)) for leaf, (span,) in leaves])
        scatter_classes(ax, x, _jitter(seen, seed=1), seen, weights)
        named(ax.yaxis, f"Observed {target_name(model)}", classes)
        ax.set_ylim(ends)
    else:
        ax.set_ylim(axes[1].edges[0], axes[1].edges[-1])
        _fill(ax, leaves)
        _label(ax, leaves, np.column_stack([x, axes[1].points]))
        outlined: dict[str, Any] = {"edgecolors": INK, "linewidths": 0.4 if len(x) < 5000 else 0}
        if seen is not None and classes:
            scatter_classes(ax, x, axes[1].points, seen, weights, **outlined)
        else:
            paint = {"color": GREY} if seen is None else {"c": seen, "cmap": SHADES, "norm": norm}
            ax.scatter(x, axes[1].points, **dots(len(x), weights) | outlined | paint)
            colour_bar(ax, ScalarMappable(norm, SHADES), value_name(model))
        axes[1].scale.label(ax.yaxis)
    axes[0].scale.label(ax.xaxis)
    if classes:
        legend(ax, class_key(classes), target_name(model))
    return ax


def _features(model: BaseTree, table: pl.DataFrame, features: Any) -> list[int]:
    names = model._native.schema.names
    used = [names.index(name) for name in table["feature"].drop_nulls().unique(maintain_order=True)]
    usual = list(range(len(names))) if len(names) <= 2 else used or [0]
    picks = usual if features is None else feature_positions("features", features, names)
    if len(used) > 2 or not set(used) <= set(picks) or not len(set(picks)) == len(picks) in (1, 2):
        raise ValueError(
            "a partition shows one or two features, which must include all that the tree splits "
            f"on: {[names[at] for at in used]!r:.200}; fit it on fewer columns, prune it, or use "
            "weald.plot.partial_dependence"
        )
    return picks


def _cut(model: BaseTree, X: Any, scale: Scale, table: pl.DataFrame) -> _Strips:
    splits = table.filter(pl.col("feature") == scale.name)
    if (levels := scale.levels) is not None:
        if len(levels) * (splits.height + 1) > _MOST_LEVEL_CELLS:
            raise ValueError(
                f"column '{scale.name}' has {len(levels):,} levels and {splits.height:,} splits, "
                "too many to draw; prune the tree, or use weald.plot.partial_dependence"
            )
        if scale.kind != "ordinal":  # Levels that go the same ways stand together.
            sides = [set(side) for side in splits["right_levels"]]
            levels = sorted(levels, key=lambda level: [level in side for side in sides])
            scale = replace(scale, levels=levels)
        points = _jitter(scale.read(model, X), seed=scale.position)
        return _Strips(scale, points, np.arange(-0.5, len(levels), dtype=float))
    points, cuts = scale.read(model, X), scale.convert(splits["threshold"].to_numpy())
    cuts = np.unique(cuts[np.isfinite(cuts)])
    if scale.is_flag and set(cuts) <= {0.5}:
        return _Strips(scale, _jitter(points, seed=scale.position), np.array([-0.5, *cuts, 1.5]))
    extent = spanning(np.append(points, cuts))
    return _Strips(scale, points, np.array([extent.inverse(-0.04), *cuts, extent.inverse(1.04)]))


def _jitter(places: NDArray[Any], seed: int) -> NDArray[np.float64]:
    return np.asarray(places + np.random.default_rng(seed).uniform(-0.3, 0.3, len(places)))


def _leaves(nodes: list[Node], axes: list[_Strips]) -> Iterator[tuple[Node, tuple[Any, ...]]]:
    """Each leaf with its span along every axis, once for each piece that it is in."""
    regions = {nodes[0]: [np.ones(len(axis.edges) - 1, dtype=bool) for axis in axes]}
    for node in nodes:
        region = regions.pop(node)
        if not node.children:
            yield from ((node, piece) for piece in product(*map(_Strips.spans, axes, region)))
            continue
        at = [axis.scale.name for axis in axes].index(node.facts["feature"])
        left = axes[at].go_left(node.facts)
        for child, side in zip(node.children, (left, ~left), strict=True):
            regions[child] = [*region[:at], region[at] & side, *region[at + 1 :]]


def _fill(ax: Axes, pieces: list[tuple[Node, Any]]) -> None:
    corners = [[(a, c), (b, c), (b, d), (a, d)] for _, ((a, b), (c, d)) in pieces]
    fills = [tint(leaf.fill, 0.6) for leaf, _ in pieces]
    ax.add_collection(PolyCollection(corners, facecolors=fills, edgecolors=GREY, linewidths=0.7))


def _label(ax: Axes, pieces: list[tuple[Node, Any]], points: NDArray[np.float64]) -> None:
    """Write its value in each region that has room, where it hides the fewest points."""
    backing = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "boxstyle": "round,pad=0.2"}
    extent = np.ptp([ax.get_xlim(), ax.get_ylim()], axis=1)
    for leaf, spans in pieces:
        size, text = np.ptp(spans, axis=1), shorten(leaf.value, 16)
        room = np.array([6.5 * len(text) + 6, 15])
        for rotation, needs in ((0, room), (90, room[::-1])):
            if (size >= (covered := needs / _USUAL_POINTS * extent)).all():
                shifts = np.array([*product((0, 0.3, -0.3), repeat=2)])
                spots = np.mean(spans, axis=1) + shifts * (size - covered)
                hidden = [(abs(points - spot) < covered * 0.6).all(axis=1).sum() for spot in spots]
                x, y = spots[np.argmin(hidden)]
                look = {"color": INK, "bbox": backing, "zorder": 4, "rotation": rotation}
                ax.add_artist(FittedText(x, y, text, 9, needs / size, **look))
                break
