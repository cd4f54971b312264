"""Rows on a map, near to those whose leaves they share."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from numpy.typing import NDArray
from sklearn.base import is_classifier

from weald._base.weights import weighted_rows
from weald._data.arguments import per_row
from weald._data.columns import as_column
from weald._data.labels import label_names, read_labels
from weald._data.tables import collected, column_names, is_column_name, names_among
from weald._inspection.proximity import Proximities, Symmetric
from weald.plot._canvas import (
    canvas,
    class_key,
    colour_bar,
    dots,
    legend,
    numbered,
    scatter_classes,
    shorten,
)
from weald.plot._colours import BLUE, DOT_SHADES, spanning
from weald.plot._models import snapshot_of, warns_once

_MOST_CODES = 12


@warns_once
def proximity(
    model: Proximities,
    X: Any,
    y: Any = None,
    *,
    kind: Symmetric = "auto",
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the rows on the map of `embed`, where those that share leaves are close.

    Parameters
    ----------
    model : forest
        A fitted forest, which may be unsupervised.
    X : table
        The rows.
    y : array-like or str, optional
        Classes or numbers to colour them by. By default, the column that was named in `fit`, if
        `X` has it.
    kind : {"auto", "all", "oob"}, default="auto"
        As for `embed`: by default, out of bag for the training table.
    sample_weight : array-like or str, optional
        As for `embed`. A dot's area follows it.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import weald
    >>> X, y = [[0], [1]] * 20, ["no", "yes"] * 20
    >>> ax = weald.plot.proximity(weald.RandomForestClassifier().fit(X, y), X, y)
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['no', 'yes']
    """
    model = snapshot_of(model, Proximities, several_targets=True)
    X, target = collected(X), model._state.target_name
    _, weights = weighted_rows(model._state, X, sample_weight, model._threads, names_among(target))
    across, up = model.embed(X, kind=kind, sample_weight=sample_weight).T
    if y is None and target in (column_names(X) or ()):
        y = target
    title = shorten(y if is_column_name(y) else target or "y")
    column = None if y is None else as_column("y", y := per_row(X, y, "y"))
    if column is not None and len(cells := column.cells()) != len(across):
        raise ValueError(f"y has {len(cells):,} values, but X has {len(across):,} rows")

    ax = canvas(ax, (6.6, 5), grid=None)
    if column is None:
        ax.scatter(across, up, color=BLUE, **dots(len(up), weights))
    elif column.labels or is_classifier(model) or _are_codes(cells):
        codes, classes = read_labels(y, "the colours")
        scatter_classes(ax, across, up, codes, weights)
        legend(ax, class_key(label_names(classes)), title)
    else:
        norm = spanning(cells)
        ax.scatter(across, up, c=cells, cmap=DOT_SHADES, norm=norm, **dots(len(up), weights))
        colour_bar(ax, ScalarMappable(norm, DOT_SHADES), title)
    numbered(ax.xaxis, "First dimension of proximity")
    numbered(ax.yaxis, "Second dimension")
    return ax


def _are_codes(cells: NDArray[np.float64]) -> bool:
    return bool((cells == np.round(cells)).all()) and len(np.unique(cells)) <= _MOST_CODES
