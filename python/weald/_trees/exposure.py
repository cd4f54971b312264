"""Trees whose counts are read against the time, or the population, over which they were seen."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weald._base.fitted import Fitted
from weald._data.arguments import per_row
from weald._data.targets import read_numbers
from weald._weald import DecisionTree, check_exposure


@dataclass(frozen=True)
class ExposedFitted(Fitted[DecisionTree]):
    """A tree that was fitted with exposure, or with survival times."""

    exposure_name: str | None


def read_exposure(X: Any, exposure: Any, n_rows: int) -> NDArray[np.float64]:
    """Read and check the exposure, which may name a column of the collected `X`."""
    times = read_numbers(per_row(X, exposure, "exposure"), "exposure")
    check_exposure(times, n_rows)
    return times
