"""Survival and cumulative incidence against time."""

from numbers import Integral
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike, NDArray

from weald._base.model import Model
from weald._base.weights import Weights
from weald._data.parts import take_rows
from weald._data.tables import collected
from weald.plot._canvas import canvas, legend, numbered, percent, remark
from weald.plot._colours import INK, colour
from weald.plot._models import features_of, snapshot_of, some_rows, warns_once

_MOST_CURVES = 10
_MOST_TIMES = 500
_MOST_ROWS_AVERAGED = 2000
_DASHES: tuple[Any, ...] = ("-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.2, 1, 1.2)))


class _Group(NamedTuple):
    """The rows whose mean is one curve."""

    name: str
    X: Any
    weights: Weights = None


@warns_once
def survival(
    model: Any,
    X: Any,
    times: ArrayLike | None = None,
    *,
    risk_groups: int | None = None,
    kind: Literal["survival", "incidence"] | None = None,
    cause: int | None = None,
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot predicted survival or cumulative incidence against time, for rows or risk groups.

    Parameters
    ----------
    model : SurvivalForest or SurvivalTree
        A fitted model.
    X : table
        The rows to draw. Up to 10 get a curve each, and more are put into four risk groups.
    times : array-like, optional
        Where to read the curves. By default, from 0 to the last of the model's `unique_times_`.
    risk_groups : int, optional
        Cut the rows into so many groups, at most 10, at the quantiles of `predict`, and draw the
        mean curve of up to 2,000 rows of each. Rows of equal risk stay together, so there may be
        fewer groups.
    kind : {"survival", "incidence"}, optional
        The probability of no event by each time, or that of an event of each cause. By default,
        incidence if `cause` is given or the model has several causes.
    cause : int, optional
        The one cause whose incidence to show.
    sample_weight : array-like or str, optional
        How much each row counts in the risk groups and their means, as for `evaluate`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import weald
    >>> tree = weald.SurvivalTree().fit([[1], [0]] * 20, [[9, 0], [2, 1]] * 20)
    >>> [line.get_ydata().tolist() for line in weald.plot.survival(tree, [[1], [0]], [0, 5]).lines]
    [[1.0, 1.0], [1.0, 0.0]]
    """
    if not hasattr(model, "predict_survival"):
        raise TypeError(
            "the model must be a SurvivalForest or a SurvivalTree, "
            f"and this {type(model).__name__} is neither"
        )
    model = snapshot_of(model, Model)
    groups = _groups(model, collected(X), risk_groups, sample_weight)
    grid = _time_grid(model, times)
    n_causes = _incidence(model, groups[0].X, grid[:1]).shape[2]
    causes = _causes(n_causes, kind, cause)
    if len(causes) > (_MOST_CURVES if len(groups) == 1 else len(_DASHES)):
        raise ValueError(f"{n_causes} causes are too many to tell apart; choose one with cause=")

    # Colour tells groups apart and dashes tell causes, unless there is only one group.
    by_cause = len(groups) == 1 and len(causes) > 1
    lines = []
    for at, (name, rows, weights) in enumerate(groups):
        if causes:
            curves = _incidence(model, rows, grid)[:, :, np.subtract(causes, 1)]
        else:
            curves = model.predict_survival(rows, grid)[:, :, None]
        for order, mean in enumerate(np.average(curves, axis=0, weights=weights).T):
            if by_cause:
                lines.append((mean, f"Cause {causes[order]}", colour(order), _DASHES[0]))
            else:
                lines.append((mean, name, colour(at), _DASHES[order]))

    ax = canvas(ax)
    entries: list[tuple[Artist, str]] = []
    for mean, name, ink, dashes in lines:
        (line,) = ax.step(grid, mean, where="post", color=ink, linestyle=dashes, label=name)
        if dashes == _DASHES[0]:
            entries.append((line, name))
    if by_cause:
        remark(ax, groups[0].name)
    elif len(causes) > 1:
        for number, dashes in zip(causes, _DASHES, strict=False):
            entries.append((Line2D([], [], color=INK, linestyle=dashes), f"Cause {number}"))
    title = "Cumulative incidence" if causes else "Survival probability"
    numbered(ax.yaxis, f"{title} of cause {causes[0]}" if len(causes) == 1 < n_causes else title)
    numbered(ax.xaxis, "Time")
    ax.margins(x=0)
    ax.set(ylim=(0, None) if causes else (-0.02, 1.02))
    legend(ax, entries)
    return ax


def _groups(model: Any, X: Any, count: int | None, sample_weight: Any) -> list[_Group]:
    """Each row alone, or else the risk groups from the lowest to the highest."""
    if count is not None and not (isinstance(count, Integral) and 1 <= count <= _MOST_CURVES):
        raise ValueError(f"risk_groups must be from 1 to {_MOST_CURVES}, not {count!r}")
    rows, weights = model._weighted_rows(X, sample_weight)
    X = features_of(model, X, sample_weight)
    if not rows.n_rows:
        raise ValueError("X has no rows to draw")
    if count is None and rows.n_rows <= _MOST_CURVES:
        return [_Group(f"Row {row}", take_rows(X, np.array([row]))) for row in range(rows.n_rows)]

    count, counted = count or 4, np.ones(rows.n_rows) if weights is None else weights
    _, rank = np.unique(model.predict(X), return_inverse=True)
    sizes = np.bincount(rank, counted) / counted.sum()
    # Rows of equal risk go where the middle one of them falls.
    codes = ((sizes.cumsum() - sizes / 2) * count).astype(int).clip(max=count - 1)[rank]
    found, groups = np.unique(codes[counted > 0]), []
    for code, name in zip(found, _risk_names(len(found)), strict=True):
        members = np.flatnonzero(codes == code)
        own = None if weights is None else weights[members]
        sample = some_rows(take_rows(X, members), len(members), _MOST_ROWS_AVERAGED, own)
        fraction = percent(counted[members].sum() / counted.sum())
        groups.append(_Group(f"{name} ({fraction})" if len(found) > 1 else name, *sample))
    return groups


def _risk_names(count: int) -> list[str]:
    if count == 1:
        return ["All rows"]
    return ["Lowest risk", *(f"Group {number}" for number in range(2, count)), "Highest risk"]


def _time_grid(model: Any, times: ArrayLike | None) -> NDArray[np.float64]:
    if times is None:
        steps = np.union1d(0.0, model.unique_times_)
        times = steps if len(steps) <= _MOST_TIMES else np.linspace(0, steps[-1], _MOST_TIMES)
    grid = np.unique(np.asarray(times, dtype=np.float64))
    if len(grid) < 2 or not np.isfinite(grid).all():
        raise ValueError("times must be two or more different, finite numbers")
    return grid


def _incidence(model: Any, X: Any, times: NDArray[np.float64]) -> NDArray[np.float64]:
    """Rows by times by causes. A single tree knows only one cause."""
    if hasattr(model, "predict_incidence"):
        return np.asarray(model.predict_incidence(X, times))
    return np.asarray(1 - model.predict_survival(X, times)[:, :, None])


def _causes(n_causes: int, kind: str | None, cause: int | None) -> list[int]:
    """The causes whose incidence to draw, and none for survival."""
    known = list(range(1, n_causes + 1))
    if kind not in (None, "survival", "incidence"):
        raise ValueError(f'kind must be "survival" or "incidence", not {kind!r}')
    if cause is None:
        return known if kind == "incidence" or (kind is None and n_causes > 1) else []
    if kind == "survival":
        raise ValueError('survival counts every cause; for one cause, use kind="incidence"')
    if cause not in known:
        raise ValueError(f"cause={cause!r} is not a cause; use one of {known!r:.200}")
    return [int(cause)]
