"""How well a classifier's probabilities rank the rows, and how true they are."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray
from sklearn import metrics

from weald._base.evaluation import tally
from weald._base.model import Model
from weald._base.rules import FLAG, NONE, whole
from weald._base.scored import effective_size
from weald._base.text import largest
from weald._data.tables import collected
from weald.plot._canvas import canvas, legend, numbered, remark, shorten
from weald.plot._colours import GREY, colour, marker
from weald.plot._models import (
    by_name,
    class_names,
    followed_class,
    scored_rows,
    target_name,
    warns_once,
)

_MOST_CLASSES, _LONGEST_NAME_INSIDE = 10, 22
_MOST_POINTS, _GRID = 2000, 2000
_PERCENTILES = np.linspace(0.01, 1, 100)
_TWO_SIDED_95 = 1.96

_Points: TypeAlias = tuple[NDArray[np.float64], NDArray[np.float64]]


@dataclass(frozen=True)
class ClassScores:
    """One model's probabilities of one class, beside whether each row was of that class."""

    name: str
    is_class: NDArray[np.bool_]
    probabilities: NDArray[np.float64]
    weights: NDArray[np.float64]
    """They add up to 1."""

    @property
    def frequency(self) -> float:
        """The class's fraction of the weight."""
        return float(self.weights[self.is_class].sum())

    @property
    def has_both(self) -> bool:
        """Whether rows of the class and rows of others both count, as any ranking needs."""
        return bool(self.weights[self.is_class].any() and self.weights[~self.is_class].any())

    def apply(self, function: Callable[..., Any], **options: Any) -> Any:
        """Call one of scikit-learn's curves or scores."""
        is_class, probabilities, weights = tally(self.is_class, self.probabilities, self.weights)
        return function(is_class, probabilities, sample_weight=weights, **options)

    def found(self, fractions: Any) -> NDArray[np.float64]:
        """The fraction of the class that lies in each fraction of the rows, likeliest first."""
        false_rate, true_rate, _ = self.apply(metrics.roc_curve, drop_intermediate=False)
        taken = self.frequency * true_rate + (1 - self.frequency) * false_rate
        # Between two points the rows are tied, so any part of them has its fraction of the class.
        return np.asarray(np.interp(fractions, taken, true_rate))


@dataclass(frozen=True)
class _Lines:
    """What one plot shows: several models, or several classes of one."""

    scores: list[ClassScores]
    subject: str
    """The class, as the axes name it."""
    key_title: str | None
    note: str

    @property
    def has_long_names(self) -> bool:
        """Whether the key would hide the curves, and so stands beside them."""
        return max(len(scores.name) for scores in self.scores) > _LONGEST_NAME_INSIDE

    def canvas(self, ax: Axes | None) -> Axes:
        """Style the Axes, or make some that leave room for the key."""
        return canvas(ax, (8.8 if self.has_long_names else 5.4, 4.8), grid="both")


@warns_once
def roc(
    models: Any,
    X: Any,
    y: Any = None,
    *,
    label: Any = None,
    oob: bool | None = None,
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot ROC curves: how much of a class is found, against how much of the rest is taken for it.

    Parameters
    ----------
    models : classifier, or a list or dict of classifiers
        A dict's keys name the lines. In a list, they are named by what differs between the models.
    X : table
        The rows.
    y : array-like or str, optional
        Their classes. By default, the column that was named in `fit`.
    label : optional
        The class to follow, against all others. By default, the one of two that was rarer in
        training. One model of more classes gets a line for each of its 10 commonest.
    oob : bool, optional
        Whether to predict out of bag. By default, a forest does so for its training table.
    sample_weight : array-like or str, optional
        How much each row counts, as in `partial_dependence`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import weald
    >>> X, y = [[0], [0], [1]] * 20, ["good", "good", "bad"] * 20
    >>> ax = weald.plot.roc(weald.RandomForestClassifier().fit(X, y), X, y)
    >>> ax.lines[0].get_xydata().tolist()
    [[0.0, 0.0], [0.0, 1.0], [1.0, 1.0]]
    """
    lines = _lines(models, X, y, label, oob, sample_weight)
    ax, entries = lines.canvas(ax), []
    for at, scores in enumerate(lines.scores):
        false_rate, true_rate, _ = scores.apply(metrics.roc_curve)
        (line,) = ax.plot(*_thinned(false_rate, true_rate), color=colour(at), linewidth=1.8)
        entries.append((line, _named(scores, f"AUC {metrics.auc(false_rate, true_rate):.3f}")))
    chance = _reference(ax, [0, 1], [0, 1], "Chance")
    ax.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01))
    numbered(ax.xaxis, "False positive rate")
    numbered(ax.yaxis, f"True positive rate of {lines.subject}")
    return _finish(ax, lines, [*entries, chance], "lower right")


@warns_once
def precision_recall(
    models: Any,
    X: Any,
    y: Any = None,
    *,
    label: Any = None,
    oob: bool | None = None,
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot how many of the rows taken for a class are of it, against how much of it is found.

    The key gives each curve's average precision (AP). Chance has the frequency of the class.

    Parameters
    ----------
    models, X, y, label, oob, sample_weight, ax
        As for `roc`.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import weald
    >>> X, y = [[0], [0], [1]] * 20, ["good", "good", "bad"] * 20
    >>> ax = weald.plot.precision_recall(weald.RandomForestClassifier().fit(X, y), X, y)
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['AP 1.000', 'Chance: AP 0.333']
    """
    lines = _lines(models, X, y, label, oob, sample_weight)
    ax, entries = lines.canvas(ax), list[tuple[Artist, str]]()
    for at, scores in enumerate(lines.scores):
        precision, recall, _ = scores.apply(metrics.precision_recall_curve)
        look: dict[str, Any] = {"color": colour(at), "linewidth": 1.5, "drawstyle": "steps-post"}
        (line,) = ax.plot(*_thinned(recall, precision), **look)
        entries.append((line, _named(scores, f"AP {-np.diff(recall) @ precision[:-1]:.3f}")))
    if np.ptp(frequencies := [scores.frequency for scores in lines.scores]) < 0.005:
        entries.append(
            _reference(ax, [0, 1], frequencies[:1] * 2, f"Chance: AP {frequencies[0]:.3f}")
        )
    ax.set(xlim=(-0.01, 1.01), ylim=(0, 1.02))
    numbered(ax.xaxis, f"Recall of {lines.subject}")
    numbered(ax.yaxis, "Precision")
    return _finish(ax, lines, entries, "best")


@warns_once
def calibration(
    models: Any,
    X: Any,
    y: Any = None,
    *,
    label: Any = None,
    oob: bool | None = None,
    n_bins: int = 10,
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot how often a class was observed, against the probability that it was given.

    Each point is a bin of rows, and its bar is Wilson's 95% interval for their frequency.

    Parameters
    ----------
    models, X, y, label, oob, sample_weight, ax
        As for `roc`.
    n_bins : int, default=10
        The rows are cut into this many bins of equal weight. Equal probabilities stay together,
        and if there are no more of them than this, each has its own bin.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import weald
    >>> X, y = [[0], [0], [1], [1]] * 20, ["good", "good", "good", "bad"] * 20
    >>> ax = weald.plot.calibration(weald.DecisionTreeClassifier().fit(X, y), X, y)
    >>> ax.lines[0].get_xydata().round(2).tolist()
    [[0.0, 0.0], [0.5, 0.5]]
    """
    whole(1).check(n_bins=n_bins)
    lines = _lines(models, X, y, label, oob, sample_weight)
    ax, entries, top = lines.canvas(ax), [], 0.0
    for at, scores in enumerate(lines.scores):
        predicted, observed, sizes = _bins(scores, n_bins)
        low, high = _wilson(observed, sizes)
        look: dict[str, Any] = {"color": colour(at), "marker": marker(at), "markersize": 5}
        (line,) = ax.plot(predicted, observed, linewidth=1.5, **look)
        ax.vlines(predicted, low, high, color=colour(at), linewidth=1, alpha=0.5)
        entries.append((line, scores.name or "Bins, with 95% intervals"))
        top = max(top, predicted.max(), high.max())
    perfect = _reference(ax, [0, top], [0, top], "Perfect")
    ends = -0.02 * top, 1.03 * top
    ax.set(xlim=ends, ylim=ends)
    numbered(ax.xaxis, f"Predicted probability of {lines.subject}")
    numbered(ax.yaxis, "Observed frequency")
    return _finish(ax, lines, [*entries, perfect], "best")


@warns_once
def lift(
    models: Any,
    X: Any,
    y: Any = None,
    *,
    label: Any = None,
    oob: bool | None = None,
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot how many times as common a class is in the rows rated likeliest as it is in all rows.

    There is a point for the top 1%, 2%, ... of the rows. Of tied rows, a part counts as their mean.

    Parameters
    ----------
    models, X, y, label, oob, sample_weight, ax
        As for `roc`.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import weald
    >>> X, y = [[0], [0], [0], [1]] * 20, ["good", "good", "good", "bad"] * 20
    >>> ax = weald.plot.lift(weald.RandomForestClassifier().fit(X, y), X, y)
    >>> ax.lines[0].get_xydata()[[9, 49]].round(2).tolist()
    [[0.1, 4.0], [0.5, 2.0]]
    """
    lines = _lines(models, X, y, label, oob, sample_weight)
    ax, entries = lines.canvas(ax), []
    for at, scores in enumerate(lines.scores):
        lifts = scores.found(_PERCENTILES) / _PERCENTILES
        (line,) = ax.plot(_PERCENTILES, lifts, color=colour(at), linewidth=1.8)
        entries.append((line, _named(scores, f"{lifts[9]:.1f} times at 10%")))
    chance = _reference(ax, [0, 1], [1, 1], "Chance")
    ax.set(xlim=(0, 1), ylim=(0, None))
    numbered(ax.xaxis, "Rows taken, likeliest first")
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    numbered(ax.yaxis, f"Lift of {lines.subject}")
    return _finish(ax, lines, [*entries, chance], "upper right")


def _lines(models: Any, X: Any, y: Any, label: Any, oob: bool | None, sample_weight: Any) -> _Lines:
    (FLAG | NONE).check(oob=oob)
    named, X = by_name(models, Model), collected(X)
    if not named or not all(model._classifies for _, model in named):
        raise TypeError(
            "models must be one or more classifiers; for a regressor, use weald.plot.predictions"
        )
    first, is_alone = named[0][1], len(named) == 1
    by_class = label is None and any(len(model.classes_) > 2 for _, model in named)
    if by_class and not is_alone:
        raise ValueError(
            "several models are compared on one class at a time; choose it with label="
        )
    label = first.classes_.tolist()[position := followed_class(first, label)]
    subject = (
        "each class"
        if by_class
        else f"{target_name(first)} = {shorten(class_names(first)[position], 20)}"
    )
    scored = [scored_rows(model, X, y, sample_weight, oob) for _, model in named]
    sources = {source for _, source in scored}
    found = []
    for (name, model), (own, source) in zip(named, scored, strict=True):
        if by_class:
            classes = class_names(model)
            picks = {at: classes[at] for at in largest(own.constant, _MOST_CLASSES)}
        else:
            title = "" if is_alone else name if len(sources) == 1 else f"{name} ({source})"
            picks = {followed_class(model, label): title}
        weights = own.weights
        found += [
            ClassScores(title, own.observed.values == at, own.outputs[:, at], weights)
            for at, title in picks.items()
        ]
    if not (kept := [scores for scores in found if scores.has_both]):
        raise ValueError(
            f"this plot needs rows with {'two classes' if by_class else subject + ', and others'}, "
            "and these lack one of the two; pass rows that have both"
        )
    notes = [sources.pop().capitalize()] if len(sources) == 1 else []
    if by_class and len(kept) < len(first.classes_):
        notes.append(f"{len(kept)} of {len(first.classes_):,} classes")
    return _Lines(kept, subject, target_name(first) if by_class else None, ", ".join(notes))


def _thinned(x: NDArray[np.float64], y: NDArray[np.float64]) -> _Points:
    """A curve in the unit square, less the points that lie too close to others to be seen."""
    if len(x) <= _MOST_POINTS:
        return x, y
    moves = np.diff((np.stack([x, y]) * _GRID).astype(int)).any(axis=0)
    kept = np.append(True, moves) | np.append(moves, True)
    return x[kept], y[kept]


def _bins(scores: ClassScores, n_bins: int) -> NDArray[np.float64]:
    """Each bin's mean probability, frequency of the class, and effective number of rows."""
    rows = np.flatnonzero(scores.weights)
    rows = rows[np.argsort(scores.probabilities[rows])]
    probabilities, weights = scores.probabilities[rows], scores.weights[rows]
    starts = np.flatnonzero(np.diff(probabilities, prepend=-1))
    if len(starts) > n_bins:
        # Tied rows join the bin in which their middle lies.
        totals = np.add.reduceat(weights, starts)
        bins = ((totals.cumsum() - totals / 2) * n_bins).astype(int)
        starts = starts[np.diff(bins, prepend=-1) > 0]
        # A sliver between two large ties joins the bin below it.
        is_sliver = np.add.reduceat(weights, starts) * n_bins < 0.25
        starts = starts[~is_sliver | (starts == 0)]
    each = (np.split(x, starts[1:]) for x in (probabilities, scores.is_class[rows], weights))
    return np.transpose(
        [
            (np.average(own, weights=w), np.average(is_class, weights=w), effective_size(w))
            for own, is_class, w in zip(*each, strict=True)
        ]
    )


def _wilson(frequencies: NDArray[np.float64], sizes: NDArray[np.float64]) -> _Points:
    slack = _TWO_SIDED_95**2 / sizes
    half = np.sqrt(slack * (frequencies * (1 - frequencies)).clip(min=0) + slack**2 / 4)
    low, high = (frequencies + slack / 2 + np.array([-half, half])) / (1 + slack)
    return low, high


def _named(scores: ClassScores, figure: str) -> str:
    return f"{scores.name}: {figure}" if scores.name else figure


def _reference(ax: Axes, x: list[float], y: list[float], name: str) -> tuple[Artist, str]:
    (line,) = ax.plot(x, y, color=GREY, linewidth=1, linestyle="--", zorder=1)
    return line, name


def _finish(ax: Axes, lines: _Lines, entries: list[tuple[Artist, str]], place: str) -> Axes:
    legend(ax, entries, lines.key_title, loc=None if lines.has_long_names else place, most=56)
    remark(ax, lines.note)
    return ax
