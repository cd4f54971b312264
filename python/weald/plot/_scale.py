"""A feature along an axis, whether it holds numbers, levels or times."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib import dates
from matplotlib.axis import Axis
from numpy.typing import ArrayLike, NDArray

from weald import _weald
from weald._base.model import Model
from weald._data.columns import as_column
from weald._data.parts import column_of
from weald._data.units import MICROSECONDS_PER_DAY as _DAY
from weald._weald import Rows
from weald.plot._canvas import LITERAL, MOST_TICKS, height_for, named, numbered, shorten

# Times are read in microseconds. These are the units that they are drawn in.
_UNITS = dict.fromkeys(["Date", "Datetime", "NaiveDatetime", "ZonedDatetime", "Time"], _DAY)
_UNITS["Duration"] = 1e6


@dataclass(frozen=True)
class Scale:
    """Turns a feature's values into coordinates. Level number i is at i."""

    position: int
    name: str
    kind: str
    """Either "categorical", "ordinal", or a number's unit, such as "Date"."""
    levels: list[str] | None
    """As a tree's splits write them."""
    level_of_cell: dict[str, str]
    is_flag: bool = False
    """Whether it is a truth value, or a number that is 0 on some rows and 1 on the others."""

    @classmethod
    def of(cls, model: Model[Any], rows: Rows, position: int) -> Self:
        """The scale of the feature at that position in the model."""
        schema = model._native.schema
        name, (kind, levels) = schema.names[position], schema.codings()[position]
        if kind in ("categorical", "ordinal"):
            labels = schema.labels(position)
            level_of_cell = dict(zip(map(_label, levels), labels, strict=True))
            return cls(position, name, kind, labels, level_of_cell)
        unit, values = _weald.Axis.spanning(rows, position, 3, model._threads).values()
        is_flag = unit == "Boolean" or (unit not in _UNITS and values == [0, 1])
        return cls(position, name, unit, None, {}, is_flag)

    def read(self, model: Model[Any], X: Any) -> NDArray[np.float64]:
        """The coordinate of each row of a collected table."""
        return self.place(column_of(X, model._native.schema, self.position))

    def place(self, values: Any) -> NDArray[np.float64]:
        """A column's coordinates: NaN for a missing value, a new level or an infinity."""
        column = as_column(self.name, values)
        if self.levels is not None:
            column = column.exact_levels()
        cells, labels = column.cells(), column.labels
        known = np.isfinite(cells)
        if self.levels is None:
            return np.where(known, self.convert(cells), np.nan)
        distinct, inverse = np.unique(cells[known], return_inverse=True)
        order = {level: at for at, level in enumerate(self.levels)}
        places = {cell: order.get(level, np.nan) for cell, level in self.level_of_cell.items()}
        texts = (_label(cell) if labels is None else labels[int(cell)] for cell in distinct)
        coordinates = np.full(len(cells), np.nan)
        coordinates[known] = np.array([places.get(text, np.nan) for text in texts])[inverse]
        return coordinates

    def convert(self, numbers: ArrayLike) -> NDArray[np.float64]:
        """The coordinates of numbers as the model reads them, such as thresholds."""
        return np.asarray(np.divide(numbers, _UNITS.get(self.kind, 1)))

    def label(self, axis: Axis, n_ticks: int = MOST_TICKS) -> None:
        """Give an axis this feature's name and ticks."""
        title = shorten(self.name, 44)
        if self.levels is not None:
            named(axis, title, list(map(self._tick, self.levels)), n_ticks)
        elif self.is_flag:
            named(axis, title, [False, True] if self.kind == "Boolean" else [0, 1])
        elif _UNITS.get(self.kind) == _DAY:
            ticks = dates.AutoDateLocator(minticks=3, maxticks=8)  # type: ignore[no-untyped-call]
            axis.set_major_locator(ticks)
            axis.set_major_formatter(
                dates.ConciseDateFormatter(ticks, show_offset=self.kind != "Time")  # type: ignore[no-untyped-call]
            )
            axis.set_label_text(title, **LITERAL)
        else:
            numbered(axis, f"{title} (seconds)" if self.kind == "Duration" else title)

    def _tick(self, level: str) -> str:
        is_verbatim = level in self.level_of_cell
        return level if is_verbatim else level.removesuffix(" 00:00:00 UTC")


def size_for(scales: list[Scale]) -> tuple[float, float]:
    """The inches of a figure with one scale along x, and perhaps another along y."""
    across, up, *_ = [min(len(scale.levels or ()), MOST_TICKS) for scale in scales] + [0]
    return max(7, 3 + 0.2 * across) + (up > 0), max(4.8, height_for(up)) + 1.5 * (across > 5)


def cells_of(model: Model[Any], X: Any, position: int) -> NDArray[np.float64]:
    """A numeric feature's values as the model reads them, infinities included."""
    return as_column("feature", column_of(X, model._native.schema, position)).cells()


def _label(level: Any) -> str:
    return level if isinstance(level, str) else np.format_float_positional(float(level), trim="-")
