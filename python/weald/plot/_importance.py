"""Features in order of importance."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from weald._base.model import Model
from weald._base.rules import whole
from weald._base.text import largest
from weald._data.tables import collected
from weald._forests.base import BaseForest
from weald.plot._canvas import canvas, height_for, legend, named, numbered, remark
from weald.plot._colours import GREY, INK, colour
from weald.plot._models import is_training_table, snapshot_of, warns_once

_MOST_CLASSES = 19
_TITLES = {
    "corrected": "Corrected importance",
    "impurity": "Decrease in impurity",
    "surrogate": "Decrease in impurity, with surrogates",
    "permutation": "Covariance lost when shuffled",
    "per_tree": "Rise in a tree's error when shuffled",
}
_SCORINGS = {"permutation": None, "per_tree": "per_tree"}


@warns_once
def importance(
    model: Model[Any] | pl.DataFrame | Mapping[str, pl.DataFrame],
    X: Any = None,
    y: Any = None,
    *,
    kind: str | Sequence[str] | None = None,
    top: int = 20,
    by_class: bool = False,
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a bar for each leading feature, with one standard error each way where there is one.

    Several kinds stand side by side in the order of the first, each scaled to a largest of 100.

    Parameters
    ----------
    model : tree, forest, table, or dict of tables
        A fitted model; or what its `importance` or `permutation_importance` returned; or several
        such tables by name.
    X : table, optional
        Rows to shuffle. A forest's training table is scored out of bag.
    y : array-like or str, optional
        Their targets. By default, the column that was named in `fit`.
    kind : {"corrected", "impurity", "surrogate", "permutation", "per_tree"}, or a list, optional
        The last two are `permutation_importance`, by its default measure and by Breiman's. By
        default, what `importance()` gives, and for a forest that is given `X`, "permutation" too.
    top : int, default=20
        The most features to show.
    by_class : bool, default=False
        Show a classifier's "per_tree" importance overall and within each class: of many, the 19
        that depend most on some feature.
    sample_weight : array-like or str, optional
        As for `permutation_importance`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import polars as pl, weald
    >>> frame = pl.DataFrame({"noise": [0, 0, 1, 1] * 9, "x": [1, 2] * 18, "y": [5, 9] * 18})
    >>> forest = weald.RandomForestRegressor(random_state=0).fit(frame, "y")
    >>> [tick.get_text() for tick in weald.plot.importance(forest, frame).get_yticklabels()]
    ['x', 'noise']
    """
    whole(1).check(top=top)
    kind = "per_tree" if by_class and kind in (None, "permutation") else kind
    tables = _tables(model, X, y, kind, sample_weight)
    title, first = next(iter(tables.items()))
    if by_class:
        tables = _by_class(first)
    elif len(tables) > 1:
        title = "Importance, as a percentage of the largest"
        tables = {name: _scaled(table) for name, table in tables.items()}
    leading = first.sort("importance", descending=True, maintain_order=True).select("feature")[:top]

    n_bars, thickness = len(tables), 0.76 / len(tables)
    ax = canvas(ax, (6.8, height_for(leading.height * (0.6 + 0.4 * n_bars))), grid="x")
    entries = []
    for at, (name, table) in enumerate(tables.items()):
        rows = leading.join(table, on="feature", how="left", maintain_order="left")
        bars = ax.barh(
            np.arange(rows.height) + (at - (n_bars - 1) / 2) * thickness,
            rows["importance"].to_numpy(),
            thickness,
            xerr=rows["std_error"].to_numpy() if "std_error" in rows.columns else None,
            color=(colour(at - 1) if at else INK) if by_class else colour(at),
            error_kw={"ecolor": GREY if by_class else INK, "elinewidth": 1},
        )
        entries.append((bars[0], name))
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.set_ylim(leading.height - 0.4, -0.6)
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0)
    if not (first["importance"] != 0).any():
        ax.set_xlim(0, 1)
        remark(ax, "The model depends on no feature")
    shown = f", top {top} of {first.height:,}" if top < first.height else ""
    named(ax.yaxis, f"Feature{shown}", leading["feature"].to_list())
    numbered(ax.xaxis, title)
    if n_bars > 1:
        legend(ax, entries, loc="best" if n_bars <= 3 and leading.height > 5 else None)
    return ax


def _tables(model: Any, X: Any, y: Any, kind: Any, sample_weight: Any) -> dict[str, pl.DataFrame]:
    """Each kind's table, by the title that it is shown with."""
    if isinstance(model, pl.DataFrame):
        model = {"Permutation importance" if "std_error" in model.columns else "Importance": model}
    if isinstance(model, Mapping):
        for table in model.values() or [None]:
            if not {"feature", "importance"} <= set(getattr(table, "columns", ())):
                raise ValueError("a table of importance needs the columns feature and importance")
        return dict(model)
    model = snapshot_of(model, Model, several_targets=True)
    if kind is None:
        can_shuffle = X is not None and isinstance(model, BaseForest)
        kind = ["permutation", model.importance_kind_] if can_shuffle else model.importance_kind_
    tables = {}
    for one in [kind] if isinstance(kind, str) else kind or [None]:
        if one not in _TITLES:
            raise ValueError(f"kind={one!r} is not valid: use one or more of {list(_TITLES)}")
        if one not in _SCORINGS:
            tables[_TITLES[one]] = model.importance(one)
            continue
        if one == "per_tree":
            model = snapshot_of(model, BaseForest, several_targets=True)
        if X is None:
            raise ValueError("permutation importance needs rows to shuffle; pass X and y")
        is_oob = is_training_table(model, X := collected(X))
        table = model.permutation_importance(
            X, y, oob=is_oob, scoring=_SCORINGS[one], sample_weight=sample_weight
        )
        tables[_TITLES[one] + (", out of bag" if is_oob else "")] = table
    return tables


def _scaled(table: pl.DataFrame) -> pl.DataFrame:
    largest = np.abs(table["importance"].to_numpy()).max() or 1
    return table.with_columns(pl.col("^(importance|std_error)$") / largest * 100)


def _by_class(table: pl.DataFrame) -> dict[str, pl.DataFrame]:
    classes = table.drop("feature", "importance", "std_error", strict=False).get_columns()
    if not (classes and "std_error" in table.columns):
        raise ValueError(
            "by_class=True needs the permutation importance of a classifier, by 'per_tree'"
        )
    classes = [classes[at] for at in largest([c.to_numpy().max() for c in classes], _MOST_CLASSES)]
    each = {column.name: table.select("feature", importance=column) for column in classes}
    return {"All classes": table} | each
