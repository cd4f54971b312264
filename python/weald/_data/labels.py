"""Class and group labels, which keep the type that their owner gave them."""

import datetime as dt
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weald._data.columns import (
    as_column,
    is_instance,
    is_pandas_extension,
    plain_cells,
    to_pandas,
)


def read_labels(values: Any, role: str) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """Give each row's position among the sorted distinct labels, and those labels."""
    if is_pandas_extension(getattr(values, "type", None)):
        values = to_pandas(values)
    if is_instance(values, "pandas", "Series", "Index", "Categorical"):
        if values.dtype.name == "category":
            return _read_categories(getattr(values, "array", values), role)
        if values.dtype.name == "object" or values.dtype.name.startswith("interval"):
            values = np.asarray(values)
    source = plain_cells(role, values)
    column = as_column(role, source, training=False)
    cells = column.cells()
    _refuse_missing(np.isnan(cells), role)
    if (labels := column.labels) is not None:
        return _read_text(values, cells.astype(np.intp), labels)
    _refuse(np.isinf(cells), f"{role} is infinite")
    if role == "y" and not column.is_temporal and (fractions := cells[cells != cells.round()]).size:
        raise ValueError(
            f"Unknown label type: y is continuous (such as {fractions[0]}), but a classifier "
            "needs classes; use a regressor, or cast y to text"
        )
    is_wide = isinstance(source, pl.Series) and source.dtype in (pl.Int128, pl.UInt128)
    typed = _integers(source.to_list()) if is_wide else np.asarray(source)
    # Three times as fast as asking for the inverse, which sorts the rows' numbers.
    classes = np.unique(typed)
    positions = np.searchsorted(classes, typed)
    if column.is_temporal and len(typed) and _is_lost_in_numpy(_cell(values, 0)):
        rows = np.empty(len(classes), np.intp)
        rows[positions] = np.arange(len(positions))
        classes = np.fromiter((_cell(values, row) for row in rows.tolist()), object)
    return positions, classes


def positions_among(labels: NDArray[Any], classes: NDArray[Any]) -> NDArray[np.intp]:
    """Each label's position among a model's classes, or -1."""
    # Models from the first release hold zoned times and periods as numpy's, and intervals as text.
    if classes.dtype.kind == "M" and _is_lost_in_numpy(labels[0]):
        labels = np.asarray(plain_cells("y", labels))
    elif isinstance(classes[0], str) and is_instance(labels[0], "pandas", "Interval"):
        labels = np.array(label_names(labels), dtype=object)
    if labels.dtype.kind == classes.dtype.kind and labels.dtype.kind in "mM":
        labels, classes = np.split(np.concatenate([labels, classes]).view(np.int64), [len(labels)])
    known = {_key(label): at for at, label in enumerate(classes.tolist())}
    return np.array([known.get(_key(label), -1) for label in labels.tolist()], dtype=np.intp)


def class_positions(labels: list[Any], classes: NDArray[Any]) -> list[int]:
    """The position of each label that a user has typed among a model's classes, or -1."""
    known = {label: at for at, label in enumerate(classes.tolist())}

    def position(label: Any) -> int:
        try:
            if label in known:
                return known[label]
            # A time is the same class in any of its types.
            cell = np.array([label], None if isinstance(label, np.generic) else object)
            return int(positions_among(read_labels(cell, "label")[1], classes)[0])
        except (TypeError, ValueError):
            return -1

    return list(map(position, labels))


def class_position(label: Any, classes: NDArray[Any]) -> int:
    """The position of the class that the argument `label` names."""
    if (at := class_positions([label], classes)[0]) < 0:
        raise ValueError(
            f"label is {label!r:.80}, which is not a class; "
            f"the classes are {classes.tolist()!r:.200}"
        )
    return at


def label_names(classes: NDArray[Any]) -> list[str]:
    """Each class as it is printed."""
    return [label.decode() if isinstance(label, bytes) else str(label) for label in classes]


def is_zoned(label: object) -> bool:
    """Whether a label is a time with a time zone."""
    return isinstance(label, dt.datetime) and label.tzinfo is not None


def _read_categories(values: Any, role: str) -> tuple[NDArray[np.intp], NDArray[Any]]:
    _refuse_missing(values.codes < 0, role)
    used, codes = np.unique(values.codes, return_inverse=True)
    positions, classes = read_labels(values.categories.take(used), role)
    return positions[codes], classes


def _read_text(
    values: Any, codes: NDArray[np.intp], labels: list[str]
) -> tuple[NDArray[np.intp], NDArray[Any]]:
    used = np.flatnonzero(np.bincount(codes))
    positions = np.zeros(len(labels), dtype=np.intp)
    classes, positions[used] = np.unique(np.array(labels, dtype=object)[used], return_inverse=True)
    positions = positions[codes]
    if not isinstance(values, np.ndarray):
        return positions, classes
    classes = np.empty(len(classes), values.dtype)  # Its own cells keep their type.
    classes[positions] = values
    if len(classes) and all(is_instance(label, "pandas", "Interval") for label in classes):
        classes, by_value = np.unique(classes, return_inverse=True)
        return by_value[positions], classes
    return positions, classes


def _integers(cells: list[int]) -> NDArray[Any]:
    array = np.array(cells)
    return np.array(cells, dtype=object) if array.dtype.kind == "f" else array


def _cell(values: Any, row: int) -> Any:
    cell = getattr(values, "array", values)[row]
    return cell.as_py() if hasattr(cell, "as_py") else cell


def _is_lost_in_numpy(label: object) -> bool:
    return is_zoned(label) or is_instance(label, "pandas", "Period")


def _key(label: Any) -> Any:
    # In the hour that a clock repeats, a time is unequal to the same instant in any other zone.
    return label.astimezone(dt.UTC) if is_zoned(label) else label


def _refuse_missing(missing: NDArray[np.bool_], role: str) -> None:
    _refuse(missing, f"{role} is missing (NaN or null)")


def _refuse(bad: NDArray[np.bool_], problem: str) -> None:
    if bad.any():
        where = f"{bad.sum()} of {len(bad)} rows (first: row {bad.argmax()})"
        raise ValueError(f"{problem} on {where}; drop those rows")
