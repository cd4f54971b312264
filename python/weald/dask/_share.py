"""The rows that some of a forest's trees are grown on, as workers hold them."""

from dataclasses import dataclass
from threading import Lock
from typing import Any

from dask.sizeof import sizeof
from numpy.typing import NDArray

from weald._data.tables import as_table, names_among
from weald._data.targets import read_groups, read_observed, recode
from weald._data.training import Training
from weald._weald import Dataset, Schema


@dataclass(frozen=True)
class Coding:
    """What every share must agree on, so that their trees make one forest."""

    schema: dict[str, Any]
    classes: NDArray[Any] | None


@dataclass(frozen=True)
class Arguments:
    """The arguments of a fit. All but the first are values, the name of a column, or None."""

    X: Any
    y: Any
    sample_weight: Any
    groups: Any


class Share:
    """Rows that travel as they are, and are ranked once by each worker that receives them."""

    def __init__(self, arguments: Arguments, coding: Coding) -> None:
        self._arguments, self._coding = arguments, coding
        self._lock = Lock()
        self._training: Training | None = None

    def training(self, threads: int) -> Training:
        """The ranked rows with their targets."""
        with self._lock:
            self._training = self._training or self._encode(threads)
            return self._training

    def _encode(self, threads: int) -> Training:
        given, classes = self._arguments, self._coding.classes
        schema = Schema.from_dict(self._coding.schema)
        rows, _ = schema.rows(as_table(given.X, schema, skip=column_roles(given)))
        observed = read_observed(
            given.X, given.y, given.sample_weight, classify=classes is not None
        )
        observed = observed if classes is None else recode(observed, classes)
        groups = read_groups(given.X, given.groups, rows.n_rows)
        return Training(Dataset.from_rows(rows, threads), observed.grouped(groups), None)

    def __reduce__(self) -> tuple[Any, ...]:
        return Share, (self._arguments, self._coding)

    def __sizeof__(self) -> int:
        # The scheduler weighs this against the time of a task before it moves one.
        return int(sizeof(self._arguments.X))


def column_roles(arguments: Arguments) -> list[str]:
    """The columns of `X` that are not features."""
    return names_among(arguments.y, arguments.sample_weight, arguments.groups)
