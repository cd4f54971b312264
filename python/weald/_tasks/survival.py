"""The time until an event, which may have several causes and which some rows never had."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from weald._data.arguments import Arguments, TargetColumns
from weald._data.columns import as_array
from weald._data.tables import collected, column_names, find_column, is_column_name
from weald._data.targets import read_numbers
from weald._tasks.regression import Regression
from weald._weald import Metrics, Target

_ROLES = "the time", "the event", "entry"


class Survival(Regression):
    """The values are the time, the event and any entry. The one output is a risk score."""

    def __init__(self, names: list[str | None], n_causes: int) -> None:
        self.names, self.n_causes = names, n_causes
        """The column of `X` that held each of the values, if one did."""
        time, event, *_ = names
        self.columns = None if time is None or event is None else [time, event]

    @classmethod
    def read(cls, given: Arguments, role: str = "y") -> tuple[Self, NDArray[Any]]:
        roles = given.targets if given.values("entry") is None else [*given.targets, "entry"]
        parts = zip(roles, _ROLES, strict=False)
        columns = [read_numbers(given.values(own), name) for own, name in parts]
        for name, column in zip(_ROLES, columns, strict=False):
            if len(column) != len(columns[0]):
                raise ValueError(f"there are {len(columns[0])} times, but {name} has {len(column)}")
        n_causes = int(np.nan_to_num(columns[1], posinf=1).max(initial=1))
        return cls(list(map(given.column, roles)), n_causes), np.column_stack(columns)

    def read_known(self, given: Arguments, role: str = "y") -> tuple[Self, NDArray[Any]]:
        found, values = self.read(given)
        if self.n_causes == 1 and found.n_causes > 1:
            raise ValueError(
                f"the event was 0 or 1 in training, but goes up to {found.n_causes} here; give the "
                "time first, and then 0 for a censored row or 1 for an event"
            )
        return self, values

    def target_columns(self, y: Any) -> Any:
        if isinstance(y, TargetColumns):
            return y
        return with_entry(y, next(iter(self.names[2:]), None))

    def native(self, values: NDArray[Any]) -> Target:
        return Target.survival(*np.ascontiguousarray(values.T))

    def decode(self, values: NDArray[Any]) -> NDArray[Any]:
        return values[:, :2]

    def constant(self, values: NDArray[Any], fractions: NDArray[np.float64]) -> list[float]:
        """The Kaplan-Meier curve of all the rows, at the time of each event."""
        times = np.unique(values[values[:, 1] > 0, 0]).tolist()
        target, group = self.native(values).weighted(fractions), np.zeros(len(values), np.uint32)
        return list(target.curves_by_group(group, [0], "survival", times).ravel().tolist())

    @property
    def error_name(self) -> str:
        return "1 - concordance"

    def describe(self, metrics: Metrics) -> dict[str, float | str]:
        return {"OOB concordance": metrics.score}

    def warnings(self, values: NDArray[Any]) -> Iterator[str]:
        return iter(())

    def strata(self, values: NDArray[Any]) -> NDArray[np.intp] | None:
        return (values[:, 1] > 0).astype(np.intp)


def with_entry(y: Any, entry: Any) -> TargetColumns:
    """The time, the event and any entry, each as a name or as values."""
    columns = TargetColumns(time_and_event(y))
    columns.entry = entry
    return columns


def time_and_event(y: Any) -> tuple[Any, Any]:
    """The two parts of `y`, each as a name or as values."""
    y = collected(y)
    if (names := column_names(y)) is not None:
        parts = [find_column(y, name, "y") for name in names]
        if isinstance(y, np.ndarray) and y.dtype[0].kind == "b":
            parts.reverse()  # scikit-survival's records put the event first.
    elif isinstance(y, tuple | list) and len(y) == 2 and not _is_pair(y[0]):
        parts = list(y)
    elif y is None or is_column_name(y):
        parts = []
    else:
        array = as_array(y)
        parts = list(array.T) if array.ndim == 2 else []
    if len(parts) != 2:
        raise ValueError("y must be two columns, or their two names: the time and then the event")
    return parts[0], parts[1]


def read_times(times: ArrayLike) -> list[float]:
    """The times at which curves are asked for, as a list even if there is one."""
    array = np.asarray(times)
    if array.ndim > 1 or array.dtype.kind not in "iuf":
        raise ValueError(f"times={times!r:.60} is not valid: give a number, or a list of them")
    return list(array.astype(np.float64).ravel().tolist())


def _is_pair(part: Any) -> bool:
    return isinstance(part, tuple | list) and len(part) == 2
