"""Several targets at once, all numbers or all classes."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weald._data.arguments import Arguments, ColumnNames, is_list_of_text
from weald._data.task import Task
from weald._tasks.classification import Classification
from weald._tasks.regression import Regression
from weald._weald import Metrics, Target

T = TypeVar("T")


class MultiOutput(Task):
    """The values have a column for each target, and the targets' outputs stand side by side."""

    part_type: ClassVar[type[Task]]

    def __init__(self, parts: Sequence[Task], names: list[str], columns: list[str] | None) -> None:
        self.parts, self.names, self.columns, self.n_targets = parts, names, columns, len(parts)

    @classmethod
    def read(cls, given: Arguments, role: str = "y") -> tuple[Self, NDArray[Any]]:
        roles = given.targets
        names = [given.name(own) or f"y{at}" for at, own in enumerate(roles)]
        name, times = Counter(names).most_common(1)[0]
        if times > 1:
            raise ValueError(f"y has the target '{name}' twice; rename or drop one of them")
        readers = [partial(cls.part_type.read, given)] * len(roles)
        parts, values = zip(*map(_named, names, readers, roles), strict=True)
        columns = names if all(given.column(own) is not None for own in roles) else None
        return cls(parts, names, columns), np.column_stack(values)

    def read_known(self, given: Arguments, role: str = "y") -> tuple[Self, NDArray[Any]]:
        readers = (partial(part.read_known, given) for part in self.parts)
        parts, values = zip(*map(_named, self.names, readers, self._roles(given)), strict=True)
        return type(self)(parts, self.names, self.columns), np.column_stack(values)

    def joined(self, other: Self) -> Self:
        parts = [own.joined(theirs) for own, theirs in zip(self.parts, other.parts, strict=True)]
        return type(self)(parts, self.names, self.columns)

    def target_columns(self, y: Any) -> Any:
        return ColumnNames(y) if is_list_of_text(y) else y

    def native(self, values: NDArray[Any]) -> Target:
        natives = (part.native for part in self.parts)
        return Target.from_columns(list(map(_named, self.names, natives, values.T)))

    def decode(self, values: NDArray[Any]) -> NDArray[Any]:
        return _beside([part.decode(own) for part, own in zip(self.parts, values.T, strict=True)])

    def constant(self, values: NDArray[Any], fractions: NDArray[np.float64]) -> list[float]:
        each = zip(self.parts, values.T, strict=True)
        return [output for part, own in each for output in part.constant(own, fractions)]

    @property
    def class_lists(self) -> list[NDArray[Any]]:
        return [classes for part in self.parts for classes in part.class_lists]

    @property
    def output_names(self) -> list[str]:
        names: dict[str, None] = {}
        for target, part in zip(self.names, self.parts, strict=True):
            for own in part.output_names:
                kind, join, label = own.partition("_")
                name = f"{kind}_{target}{join}{label}"
                while name in names:  # As for class "b_c" of target "a", and class "c" of "a_b".
                    name += "_"
                names[name] = None
        return list(names)

    def prediction_names(self, name: str) -> list[str]:
        return [f"{name}_{target}" for target in self.names]

    def prediction_columns(self, name: str, outputs: NDArray[np.float64]) -> list[pl.Series]:
        each = zip(self.parts, self.prediction_names(name), self._divide(outputs), strict=True)
        return [part.prediction_columns(own, values)[0] for part, own, values in each]

    @property
    def error_name(self) -> str:
        return self.parts[0].error_name

    def describe(self, metrics: Metrics) -> dict[str, float | str]:
        return {f"{name}, mean": fact for name, fact in self.parts[0].describe(metrics).items()}

    def by_target(self, metrics: Metrics) -> dict[str, tuple[Task, Metrics]]:
        return dict(zip(self.names, zip(self.parts, metrics.by_target, strict=True), strict=True))

    def warnings(self, values: NDArray[Any]) -> Iterator[str]:
        for name, part, own in zip(self.names, self.parts, values.T, strict=True):
            yield from (f"target '{name}': {warning}" for warning in part.warnings(own))

    def _roles(self, given: Arguments) -> list[str]:
        """Find each target by its name, or where the names tell nothing, by its position."""
        roles, names = given.targets, list(map(given.name, given.targets))
        if len(roles) != self.n_targets:
            raise ValueError(f"the model predicts {self.n_targets} targets, but y has {len(roles)}")
        if set(names) == (known := set(self.names)):
            by_name = dict(zip(names, roles, strict=True))
            return [by_name[name] for name in self.names]
        if any(new != old and new in known for old, new in zip(self.names, names, strict=True)):
            raise ValueError(
                f"the targets were {self.names!r:.200} in training but are {names!r:.200} here; "
                "give them the names that they had"
            )
        return roles

    def _divide(self, outputs: NDArray[np.float64]) -> list[NDArray[np.float64]]:
        """Each target's own outputs."""
        return np.split(outputs, np.cumsum(self.widths[:-1]), axis=-1)


class MultiRegression(MultiOutput):
    """An array with an entry for each target stands where one target has a number."""

    part_type = Regression

    def shape(self, outputs: NDArray[np.float64]) -> Any:
        return outputs

    def predict(self, outputs: NDArray[np.float64]) -> NDArray[Any]:
        return outputs


class MultiClassification(MultiOutput):
    """A list with an array for each target stands where one target has an array."""

    part_type = Classification

    def shape(self, outputs: NDArray[np.float64]) -> Any:
        return list(map(np.ascontiguousarray, self._divide(outputs)))

    def decide(self, outputs: NDArray[np.float64]) -> NDArray[Any]:
        return np.column_stack([own.argmax(axis=1) for own in self._divide(outputs)])

    def predict(self, outputs: NDArray[np.float64]) -> NDArray[Any]:
        return self.decode(self.decide(outputs))

    def describe(self, metrics: Metrics) -> dict[str, float | str]:
        return super().describe(metrics) | {"Every target right": f"{metrics.score:.2%}"}


def _named(name: str, read: Callable[[Any], T], target: Any) -> T:
    """Read one target, and name it in any refusal."""
    try:
        return read(target)
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"target '{name}': {error}") from None


def _beside(columns: list[NDArray[Any]]) -> NDArray[Any]:
    """Columns as one array, which holds objects unless they are all of one kind."""
    if len({column.dtype.kind for column in columns}) > 1:
        # As Python's objects, nanosecond times would be integers.
        cells = (own if own.dtype.kind in "mM" else own.tolist() for own in columns)
        columns = [np.fromiter(own, object, len(own)) for own in cells]
    return np.column_stack(columns)
