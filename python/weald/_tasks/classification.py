"""One class for each row."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weald._data.arguments import Arguments
from weald._data.labels import label_names, positions_among, read_labels
from weald._data.targets import label_series, probability_names
from weald._data.task import Costs, Task
from weald._weald import Metrics, Target


class Classification(Task):
    """A value is a position in `classes`, and the outputs are their probabilities."""

    classes: NDArray[Any]

    def __init__(
        self, classes: NDArray[Any], names: list[str] | None = None, costs: Costs | None = None
    ) -> None:
        self.classes, self._names, self.costs = classes, names, costs

    @classmethod
    def read(cls, given: Arguments, role: str = "y") -> tuple[Self, NDArray[Any]]:
        values, classes = read_labels(given.values(role), "y")
        return cls(classes), values

    def read_known(self, given: Arguments, role: str = "y") -> tuple[Self, NDArray[Any]]:
        (values, found), classes = read_labels(given.values(role), "y"), self.classes
        if not len(found):
            return self, values
        known = positions_among(found, classes)
        new = known < 0
        if not new.any():
            return self, known[values]
        if new.all() and _family(found) != _family(classes):
            raise ValueError(
                f"y held labels such as {classes.tolist()[0]!r} in training but holds "
                f"{found.tolist()[0]!r} here; cast it to the type that it had"
            )
        positions = np.where(new, len(classes) + np.cumsum(new) - 1, known)
        # Named before they are joined, which may change their type: the crate matches them by name.
        names = self._labels + label_names(found[new])
        task = type(self)(np.concatenate([classes, found[new]]), names, self.costs)
        return task, positions[values]

    def joined(self, other: Self) -> Self:
        return type(self)(read_labels(np.concatenate([self.classes, other.classes]), "y")[1])

    def with_costs(self, costs: Costs | None) -> Self:
        return type(self)(self.classes, self._names, costs)

    def native(self, values: NDArray[Any]) -> Target:
        return Target.classes(values.astype(np.uint32), self._labels)

    def decode(self, values: NDArray[Any]) -> NDArray[Any]:
        labels: NDArray[Any] = self.classes[values]
        return labels

    def constant(self, values: NDArray[Any], fractions: NDArray[np.float64]) -> list[float]:
        totals = np.bincount(values, fractions, len(self.classes))
        return list((totals / totals.sum()).tolist())

    @property
    def class_lists(self) -> list[NDArray[Any]]:
        return [self.classes]

    @property
    def output_names(self) -> list[str]:
        return probability_names(self.classes)

    def shape(self, outputs: NDArray[np.float64]) -> Any:
        return outputs

    @property
    def cost_columns(self) -> list[dict[int, float]]:
        """For each predicted class, its cost by observed class: for itself, and where listed."""
        positions = {label: at for at, label in enumerate(self._labels)}
        columns = [{at: 0.0} for at in range(len(self.classes))]
        for observed, predicted, cost in self.costs or ():
            columns[positions[predicted]][positions[observed]] = cost
        return columns

    def decide(self, outputs: NDArray[np.float64]) -> NDArray[np.intp]:
        """The position of each row's class: the most probable, or with costs the least costly."""
        if self.costs is None:
            return np.asarray(outputs.argmax(axis=1))
        labels = self._labels[: outputs.shape[1]]
        return Metrics.least_costly(outputs, labels, self.costs).view(np.intp)

    def predict(self, outputs: NDArray[np.float64]) -> NDArray[Any]:
        return self.decode(self.decide(outputs))

    def prediction_columns(self, name: str, outputs: NDArray[np.float64]) -> list[pl.Series]:
        return [label_series(name, self.classes).gather(self.decide(outputs))]

    @property
    def error_name(self) -> str:
        return "Brier score" if self.costs is None else "mean cost"

    def describe(self, metrics: Metrics) -> dict[str, float | str]:
        facts: dict[str, float | str] = {"OOB error": f"{metrics.error:.2%}"}
        if self.costs is not None:
            facts["OOB mean cost"] = self.figures(metrics)["mean_cost"]
        return facts

    def figures(self, metrics: Metrics) -> dict[str, float]:
        cost = None if self.costs is None else metrics.mean_cost(self._labels, self.costs)
        return metrics.figures | ({} if cost is None else {"mean_cost": cost})

    def confusion(self, metrics: Metrics) -> pl.DataFrame:
        counts = metrics.confusion
        assert counts is not None
        if (counts % 1 == 0).all() and counts.max() < 2**53:
            counts = counts.astype(np.int64)
        names = label_names(self.classes)
        if {"observed", "class_error"} & set(names):
            names = [f"predicted_{name}" for name in names]
        totals = counts.sum(axis=1)
        with np.errstate(invalid="ignore"):
            errors = (totals - counts.diagonal()) / totals
        predicted = map(pl.Series, names, counts.T)
        observed = label_series("observed", self.classes)
        return pl.DataFrame([observed, *predicted, pl.Series("class_error", errors)])

    def strata(self, values: NDArray[Any]) -> NDArray[np.intp]:
        return values

    def warnings(self, values: NDArray[Any]) -> Iterator[str]:
        n_rows = len(values)
        if self.classes.dtype.kind in "iuf" and len(self.classes) > max(50, n_rows / 5):
            yield (
                f"y has {len(self.classes):,} classes in {n_rows:,} rows, so it looks continuous; "
                "use a regressor, or cast y to text if these really are classes"
            )

    @property
    def _labels(self) -> list[str]:
        return self._names or label_names(self.classes)


def _family(classes: NDArray[Any]) -> type:
    return next(
        (kind for kind in (str, np.number) if isinstance(classes[0], kind)), type(classes[0])
    )
