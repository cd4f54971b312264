"""The rows that some of a forest's trees are grown on, as workers hold them."""

from dataclasses import dataclass
from threading import Lock
from typing import Any

from dask.sizeof import sizeof

from weald._data.arguments import Arguments
from weald._data.tables import as_table
from weald._data.target_warnings import target_warnings
from weald._data.targets import read_groups, read_known
from weald._data.task import Task
from weald._data.training import Training
from weald._weald import Dataset, Schema


@dataclass(frozen=True)
class Coding:
    """What every shard must agree on, so that their trees make one forest."""

    schema: dict[str, Any]
    task: Task


@dataclass(frozen=True)
class Call:
    """The arguments of a fit. All but the first are values, the name of a column, or None."""

    X: Any
    y: Any
    sample_weight: Any
    groups: Any

    def read(self) -> Arguments:
        """Resolve and check the arguments, as a local fit does."""
        return Arguments(**vars(self))


class Shard:
    """Rows that travel as they are, and are ranked once by each worker that receives them."""

    def __init__(self, call: Call, coding: Coding) -> None:
        self._call, self._coding = call, coding
        self._lock = Lock()
        self._training: Training | None = None

    def training(self, threads: int) -> Training:
        """The ranked rows with their targets."""
        with self._lock:
            self._training = self._training or self._encode(threads)
            return self._training

    def warnings(self, threads: int) -> list[str]:
        """What is suspect about the targets of these rows."""
        training = self.training(threads)
        return list(target_warnings(self._call.read(), training.dataset, training.observed))

    def _encode(self, threads: int) -> Training:
        given = self._call.read()
        schema = Schema.from_dict(self._coding.schema)
        rows, _ = schema.rows(as_table(given.X, schema, skip=given.columns))
        observed = read_known(given, self._coding.task)
        groups = read_groups(given, rows.n_rows)
        return Training(Dataset.from_rows(rows, threads), observed.grouped(groups), None)

    def __reduce__(self) -> tuple[Any, ...]:
        return Shard, (self._call, self._coding)

    def __sizeof__(self) -> int:
        # The scheduler weighs this against the time of a task before it moves one.
        return int(sizeof(self._call.X))
