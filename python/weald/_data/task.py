"""What the rest of the package asks of a kind of target. `_tasks/` has the answers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, Self, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weald._data.arguments import Arguments
from weald._weald import Metrics, Target

Costs: TypeAlias = list[tuple[str, str, float]]
"""The observed class, the predicted class and the cost, with classes as the crate names them."""


class Task(ABC):
    """What a model predicts, as the crate's `Outcome` has it, and how a user sees that.

    `values` are targets in its coding, with a row for each row. `outputs` are a native model's
    answers, whose last axis has an entry for each of `output_names`.
    """

    n_targets: int = 1
    classes: NDArray[Any] | None = None
    """The sorted labels, if there is one target and it has classes."""
    columns: list[str] | None = None
    """The columns of `X` that held the targets, if there are several."""
    costs: Costs | None = None
    """What errors cost, if a model chooses its classes by that."""

    @classmethod
    @abstractmethod
    def read(cls, given: Arguments, role: str = "y") -> tuple[Self, NDArray[Any]]:
        """The task of a training table's targets, and their values."""

    @abstractmethod
    def read_known(self, given: Arguments, role: str = "y") -> tuple[Self, NDArray[Any]]:
        """The values of other rows' targets, and this task with any classes that they add."""

    @abstractmethod
    def native(self, values: NDArray[Any]) -> Target:
        """The crate's form of the values."""

    @abstractmethod
    def decode(self, values: NDArray[Any]) -> NDArray[Any]:
        """The targets as the user gave them."""

    @abstractmethod
    def constant(self, values: NDArray[Any], fractions: NDArray[np.float64]) -> list[float]:
        """What a model without features learns from rows with these fractions of the weight."""

    @property
    @abstractmethod
    def output_names(self) -> list[str]:
        """The name of each output, as a table's column."""

    @abstractmethod
    def shape(self, outputs: NDArray[np.float64]) -> Any:
        """The outputs in the shape that scikit-learn gives them."""

    @abstractmethod
    def predict(self, outputs: NDArray[np.float64]) -> NDArray[Any]:
        """What `predict` answers."""

    @abstractmethod
    def prediction_columns(self, name: str, outputs: NDArray[np.float64]) -> list[pl.Series]:
        """What `predict` answers, as a column for each target, in the target's own type."""

    @property
    @abstractmethod
    def error_name(self) -> str:
        """What a search over settings ranks its candidates by."""

    @abstractmethod
    def describe(self, metrics: Metrics) -> dict[str, float | str]:
        """The lines of a forest's summary that give its out-of-bag error."""

    @property
    def class_lists(self) -> list[NDArray[Any]]:
        """The classes of each target that has any."""
        return []

    @property
    def widths(self) -> list[int]:
        """The number of outputs of each target."""
        return [len(classes) for classes in self.class_lists] or [1] * self.n_targets

    def decide(self, outputs: NDArray[np.float64]) -> NDArray[Any]:
        """What `predict` answers, but in the coding of `values`."""
        return self.predict(outputs)

    def target_columns(self, y: Any) -> Any:
        """The `y` of other rows, as `TargetColumns` if it lists the columns of this task."""
        return y

    def prediction_names(self, name: str) -> list[str]:
        """The names of the `prediction_columns`."""
        return [name]

    def joined(self, other: Self) -> Self:
        """The task of two parts of one table together."""
        return self

    def with_costs(self, costs: Costs | None) -> Self:
        """The task of a model that has these costs."""
        return self

    def figures(self, metrics: Metrics) -> dict[str, float]:
        """The measures of error, by name."""
        return metrics.figures

    def probability_columns(self, outputs: NDArray[np.float64]) -> list[pl.Series]:
        """A column for each class."""
        return list(map(pl.Series, self.output_names, outputs.T)) if self.class_lists else []

    def confusion(self, metrics: Metrics) -> pl.DataFrame | None:
        """The counts of observed by predicted classes, of one target."""
        return None

    def by_target(self, metrics: Metrics) -> dict[str, tuple["Task", Metrics]]:
        """The task and the metrics of each target, if there are several."""
        return {}

    def strata(self, values: NDArray[Any]) -> NDArray[np.intp] | None:
        """A number for each row, of which every fold should have its part."""
        return None

    def warnings(self, values: NDArray[Any]) -> Iterator[str]:
        """What is suspect about the training targets themselves."""
        return iter(())
