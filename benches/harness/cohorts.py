"""Tables of censored times, from R's survival package."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from .tables import r_dataset


@dataclass(frozen=True)
class Cohort:
    """Numeric features, each row's last time, and whether that was an event."""

    X: np.ndarray
    time: np.ndarray
    event: np.ndarray

    @classmethod
    def from_frame(cls, frame: pl.DataFrame, time: str, event: str) -> Self:
        """Use all other columns as features, with text coded as integers."""
        X = frame.drop(time, event).with_columns(pl.col(pl.String).rank("dense"))
        return cls(
            X.cast(pl.Float64).to_numpy(order="c"),
            frame[time].cast(pl.Float64).to_numpy(),
            frame[event].cast(pl.Boolean).to_numpy(),
        )

    @property
    def y(self) -> np.ndarray:
        """The outcomes as scikit-survival's structured array."""
        outcomes = np.empty(len(self.time), [("event", bool), ("time", np.float64)])
        outcomes["event"], outcomes["time"] = self.event, self.time
        return outcomes

    def take(self, rows: np.ndarray | slice) -> Self:
        """Some of the rows."""
        return replace(self, X=self.X[rows], time=self.time[rows], event=self.event[rows])

    def split(self, fold: int, n_folds: int) -> tuple[Self, Self]:
        """The rows outside a fixed fold and those in it, with the former's medians in all gaps."""
        is_test = np.random.default_rng(0).permutation(len(self.time)) % n_folds == fold
        medians = np.nanmedian(self.X[~is_test], axis=0)
        filled = replace(self, X=np.where(np.isnan(self.X), medians, self.X))
        return filled.take(~is_test), filled.take(is_test)

    def time_grid(self, n_times: int) -> np.ndarray:
        """Evenly spaced times that span the middle 80% of the events."""
        return np.linspace(*np.quantile(self.time[self.event], [0.1, 0.9]), n_times)


def simulated(n_rows: int) -> Cohort:
    """Distinct times whose hazard follows four of ten features. About a third are censored."""
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, 10))
    log_hazard = X[:, 0] + np.sin(2 * X[:, 1]) + X[:, 2] * X[:, 3] / 2
    event_time = random.exponential(np.exp(-log_hazard))
    censoring_time = random.exponential(2.5, n_rows)
    return Cohort(X, np.minimum(event_time, censoring_time), event_time <= censoring_time)


def _gbsg() -> Cohort:
    return Cohort.from_frame(r_dataset("survival", "gbsg").drop("pid"), "rfstime", "status")


def _rotterdam() -> Cohort:
    """Death. A recurrence and its time are outcomes too, so they are no features."""
    size = pl.col("size").cast(pl.Enum(["<=20", "20-50", ">50"])).to_physical()
    patients = r_dataset("survival", "rotterdam").drop("pid", "rtime", "recur").with_columns(size)
    return Cohort.from_frame(patients, "dtime", "death")


def _flchain() -> Cohort:
    """Death, without its cause, and without the three people who were followed for no time."""
    people = r_dataset("survival", "flchain").drop("chapter").filter(pl.col.futime > 0)
    return Cohort.from_frame(people, "futime", "death")


def _pbc() -> Cohort:
    """Death. A transplant counts as censoring."""
    patients = r_dataset("survival", "pbc").drop("id").with_columns(pl.col.status == 2)
    return Cohort.from_frame(patients, "time", "status")


def _colon() -> Cohort:
    """Death. Each patient's other row, for recurrence, would leak across folds."""
    patients = r_dataset("survival", "colon").filter(etype=2).drop("id", "study", "etype")
    return Cohort.from_frame(patients, "time", "status")


COHORTS: dict[str, Callable[[], Cohort]] = {
    "gbsg": _gbsg,
    "rotterdam": _rotterdam,
    "flchain": _flchain,
    "pbc": _pbc,
    "colon": _colon,
}
