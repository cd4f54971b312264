"""Real tables with fixed splits, and one loss, for comparing models at their default settings."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .tables import r_dataset

MOST_ROWS = 6000
FEWEST_ROWS_FOR_ONE_SPLIT = 2000


@dataclass(frozen=True)
class Source:
    """A table of rdatasets. Columns that would give the target away are dropped."""

    target: str
    is_classification: bool = False
    dropped: tuple[str, ...] = ()


SOURCES = {
    "ggplot2/diamonds": Source("price"),
    "AER/CPS1988": Source("wage"),
    "Ecdat/Computers": Source("price"),
    "Ecdat/Star": Source("tmathssk", dropped=("treadssk",)),
    "ISLR/College": Source("Outstate"),
    "modeldata/deliveries": Source("time_to_delivery"),
    "modeldata/hotel_rates": Source("avg_price_per_room", dropped=("arrival_date",)),
    "modeldata/Sacramento": Source("price"),
    "wooldridge/gpa2": Source("colgpa"),
    "nycflights13/weather": Source("visib", dropped=("time_hour", "year")),
    "ISLR/Caravan": Source("Purchase", True),
    "ISLR/OJ": Source("Purchase", True),
    "carData/BEPS": Source("vote", True),
    "modeldata/attrition": Source("Attrition", True),
    "modeldata/mlc_churn": Source("churn", True),
    "modeldata/taxi": Source("tip", True),
    "modeldata/pd_speech": Source("class", True),
}


@dataclass(frozen=True)
class Split:
    """Training and test rows. Classes are numbered from 0, and a number has no classes."""

    X: pl.DataFrame
    y: NDArray
    X_test: pl.DataFrame
    y_test: NDArray
    n_classes: int

    def loss(self, predictions: NDArray) -> float:
        """The RMSE of numbers, or the root of the Brier score of probabilities."""
        truth = np.eye(self.n_classes)[self.y_test] if self.n_classes else self.y_test
        return float(np.linalg.norm(predictions - truth) / np.sqrt(len(truth)))


def splits(name: str, most_rows: int | None = MOST_ROWS) -> list[Split]:
    """Three folds of a small table, or one quarter of a large one held out."""
    source = SOURCES[name]
    frame = r_dataset(*name.split("/")).drop(source.dropped).drop_nulls(source.target)
    return split_frame(frame, source, most_rows)


def split_frame(frame: pl.DataFrame, source: Source, most_rows: int | None) -> list[Split]:
    """Shuffle a frame, and divide it as `splits` does."""
    frame = frame[np.random.default_rng(0).permutation(frame.height)]
    X, y = frame.drop(source.target), frame[source.target].to_numpy()
    classes = ()
    if source.is_classification:
        classes, y = np.unique(y, return_inverse=True)
    rows = np.arange(frame.height)
    period, n_splits = (3, 3) if frame.height < FEWEST_ROWS_FOR_ONE_SPLIT else (4, 1)

    def split(fold: int) -> Split:
        train, test = (rows[(rows % period == fold) == side][:most_rows] for side in (False, True))
        return Split(X[train], y[train], X[test], y[test], len(classes))

    return [split(fold) for fold in range(n_splits)]
