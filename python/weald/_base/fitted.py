"""What a fit leaves behind, and the task that follows from it."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, Literal, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from weald._base.pickling import Picklable, from_pickle, to_file_bytes
from weald._data.task import Task
from weald._tasks.classification import Classification
from weald._tasks.multi_output import MultiClassification, MultiOutput, MultiRegression
from weald._tasks.regression import Regression
from weald._weald import Forest, Rows, Schema


class Native(Protocol):
    """Anything that the crate has fitted to a table."""

    @property
    def schema(self) -> Schema: ...


NativeT = TypeVar("NativeT", bound=Native)
T = TypeVar("T")


@dataclass(frozen=True)
class Fitted(Picklable, Generic[NativeT]):
    """All that fitting leaves behind. It is set in one step, so a failed fit changes nothing.

    Files and pickles hold its fields. A task that needs other fields has a subclass.
    """

    native: NativeT
    classes: NDArray[Any] | None
    target_name: str | None
    weights: NDArray[np.float64] | Literal["lost"] | None = field(default=None, kw_only=True)
    """The `sample_weight` of the training rows. A file says only that there was one."""
    weight_name: str | None = field(default=None, kw_only=True)
    """The column that held the weights."""
    weighted_table: int | None = field(default=None, kw_only=True)
    """The fingerprint of the training rows, which any weights belong to."""
    constant: list[float] | None = field(default=None, kw_only=True)
    """The task's `constant` on the training rows, if they were all at hand."""
    oob_score: float | None = field(default=None, kw_only=True)
    """What a function that a forest was given as `oob_score` said."""
    grid_values: dict[int, NDArray[np.float64]] | None = field(default=None, kw_only=True)
    """A forest's training values that may lie on a threshold, by feature. No file holds them."""

    @property
    def task(self) -> Task:
        """What the model predicts."""
        if self.classes is None:
            return Regression()
        native: Any = self.native
        if (costs := getattr(native, "costs", None)) is None:
            return Classification(self.classes)
        return Classification(self.classes, native.class_lists[0], costs)

    @property
    def has_lost_weights(self) -> bool:
        """Whether the fit had weights that are no longer at hand."""
        return isinstance(self.weights, str)

    def was_fitted_on(self, rows: Rows, threads: int) -> bool:
        """Whether these are known to be the training rows, cell for cell and in order."""
        return self.weighted_table is not None and rows.has_fingerprint(
            self.weighted_table, threads
        )


class FittedWithRows(Fitted[Forest]):
    """A forest with the training rows in its leaves, which a file stores together."""

    rows_field: ClassVar[str]
    """The field that holds those rows."""

    def __getstate__(self) -> dict[str, Any]:
        state = dict(vars(self))
        state["file"] = to_file_bytes((state.pop("native"), state.pop(self.rows_field)))
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        native, rows = from_pickle(state.pop("file"))
        super().__setstate__(state | {"native": native, self.rows_field: rows})


@dataclass(frozen=True)
class MultiOutputFitted(Fitted[NativeT]):
    """A model of several targets. The fields that describe a single one are None."""

    target_names: list[str]
    target_columns: list[str] | None
    class_lists: list[NDArray[Any]]

    @property
    def task(self) -> MultiOutput:
        """What the model predicts."""
        names, columns = self.target_names, self.target_columns
        if self.class_lists:
            return MultiClassification(list(map(Classification, self.class_lists)), names, columns)
        return MultiRegression([Regression()] * len(names), names, columns)


class FitCache(Generic[T]):
    """A value for each living fit. It is in no pickle, and goes when the model is refitted."""

    def __init__(self) -> None:
        self._by_id: dict[int, T] = {}

    def get(self, state: Fitted[Any], compute: Callable[[], T]) -> T:
        """The value for this fit, which is computed the first time."""
        if (value := self._by_id.get(id(state))) is None:
            value = self._by_id[id(state)] = compute()
            weakref.finalize(state, self._by_id.pop, id(state), None)
        return value


def fitted_to(
    task: Task, native: NativeT, target_name: str | None, **facts: Any
) -> Fitted[NativeT]:
    """The state of a native model that was fitted to this task, with its optional fields."""
    if isinstance(task, MultiOutput):
        targets = task.names, task.columns, task.class_lists
        return MultiOutputFitted(native, None, None, *targets, **facts)
    return Fitted(native, task.classes, target_name, **facts)
