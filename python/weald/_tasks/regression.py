"""One number for each row."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weald._data.arguments import Arguments
from weald._data.targets import read_numbers
from weald._data.task import Task
from weald._weald import Metrics, Target

LEAST_ROWS_TOTALLED = 6


class Regression(Task):
    """The one output is the predicted mean."""

    @classmethod
    def read(cls, given: Arguments, role: str = "y") -> tuple[Self, NDArray[Any]]:
        return cls(), read_numbers(given.values(role), "y")

    def read_known(self, given: Arguments, role: str = "y") -> tuple[Self, NDArray[Any]]:
        return self.read(given, role)

    def native(self, values: NDArray[Any]) -> Target:
        return Target.numbers(np.ascontiguousarray(values))

    def decode(self, values: NDArray[Any]) -> NDArray[Any]:
        return values

    def constant(self, values: NDArray[Any], fractions: NDArray[np.float64]) -> list[float]:
        # Clipping keeps the mean of equal values exact.
        return [float((values * fractions).sum().clip(values.min(), values.max()))]

    @property
    def output_names(self) -> list[str]:
        return ["prediction"]

    def shape(self, outputs: NDArray[np.float64]) -> Any:
        return outputs[..., 0] if outputs.ndim > 1 else float(outputs[0])

    def predict(self, outputs: NDArray[np.float64]) -> NDArray[Any]:
        return outputs.ravel()

    def prediction_columns(self, name: str, outputs: NDArray[np.float64]) -> list[pl.Series]:
        return [pl.Series(name, outputs.ravel())]

    @property
    def error_name(self) -> str:
        return "mean squared error"

    def describe(self, metrics: Metrics) -> dict[str, float | str]:
        return {
            "OOB error (MSE)": metrics.error,
            "OOB RMSE": metrics.figures["rmse"],
            "Variance explained": f"{metrics.score:.2%}",
        }

    def warnings(self, values: NDArray[Any]) -> Iterator[str]:
        if _ends_in_total(values):
            yield (
                "y on the last row is the sum of y on all the others, so that row looks like a "
                "spreadsheet's total, which would distort the model; drop it"
            )


def _ends_in_total(y: NDArray[np.float64]) -> bool:
    """Whether the last value is the sum of many others, and stands out from them as totals do."""
    others, last = y[:-1], y[-1]
    if len(y) < LEAST_ROWS_TOTALLED or not abs(last) > 2 * np.abs(others).max():
        return False
    return bool(np.allclose(last, others.sum(), rtol=1e-4, atol=0))
