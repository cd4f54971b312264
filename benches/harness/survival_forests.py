"""The same survival forest in weald and in each peer.

All have equal trees, features per split and leaf size, and no out-of-bag error where it can be
turned off. Each keeps its own way of drawing rows, and any shortcuts that it takes by default:
randomForestSRC and comprisk try ten random cuts of a feature, on a coarse grid of times.
"""

import math
import pickle
from abc import ABC, abstractmethod
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, ClassVar

import numpy as np

from . import r
from .cohorts import Cohort
from .timing import Timed

LEAF_SIZE = 15


@dataclass(frozen=True)
class Job:
    """A forest to grow, and the rows and times to predict for."""

    train: Cohort
    X_test: np.ndarray
    times: np.ndarray
    n_trees: int
    threads: int

    @property
    def max_features(self) -> int:
        """The features tried at each split."""
        return math.isqrt(self.train.X.shape[1])


class Forest(ABC):
    """One library's way of doing a job."""

    package: ClassVar[str]

    @abstractmethod
    def fit(self) -> Timed | None:
        """Grow the forest."""

    @abstractmethod
    def predict(self) -> Any:
        """Find the test rows' survival curves at the job's times."""

    @abstractmethod
    def predictions(self) -> tuple[np.ndarray, np.ndarray]:
        """The library's own risk score for each test row, and the curves as rows by times."""

    @abstractmethod
    def megabytes(self) -> float:
        """The size of the forest when its language serialises it."""


class _Estimator(Forest):
    """A forest with scikit-learn's interface."""

    def __init__(self, job: Job, kind: type, **settings: Any) -> None:
        self.job, self.y = job, job.train.y
        self.model = kind(
            n_estimators=job.n_trees,
            max_features=job.max_features,
            min_samples_leaf=LEAF_SIZE,
            n_jobs=job.threads,
            random_state=1,
            **settings,
        )

    def fit(self) -> None:
        self.model.fit(self.job.train.X, self.y)

    def predictions(self) -> tuple[np.ndarray, np.ndarray]:
        return self.model.predict(self.job.X_test), self.predict()

    def megabytes(self) -> float:
        # The bytes are only counted, since they may run to gigabytes.
        sizes = []
        counter = SimpleNamespace(write=lambda chunk: sizes.append(memoryview(chunk).nbytes))
        pickle.dump(self.model, counter, protocol=5)
        return sum(sizes) / 1e6


class Weald(_Estimator):
    """weald."""

    package = "weald"

    def __init__(self, job: Job, oob_score: bool = False) -> None:
        from weald import SurvivalForest

        super().__init__(job, SurvivalForest, oob_score=oob_score, progress=False)

    def predict(self) -> np.ndarray:
        return self.model.predict_survival(self.job.X_test, self.job.times)


class ScikitSurvival(_Estimator):
    """scikit-survival, which gives curves only at all the training times."""

    package = "scikit-survival"

    def __init__(self, job: Job) -> None:
        from sksurv.ensemble import RandomSurvivalForest

        super().__init__(job, RandomSurvivalForest)

    def predict(self) -> np.ndarray:
        curves = self.model.predict_survival_function(self.job.X_test, return_array=True)
        steps = np.searchsorted(self.model.unique_times_, self.job.times, side="right") - 1
        return np.where(steps < 0, 1, curves[:, steps])


class Comprisk(_Estimator):
    """comprisk, with one cause. It stops at a depth of 15."""

    package = "comprisk"

    def __init__(self, job: Job) -> None:
        from comprisk import CompetingRiskForest

        super().__init__(job, CompetingRiskForest)
        self.y = self.y.astype([("event", np.int64), ("time", np.float64)])

    def predict(self) -> np.ndarray:
        return 1 - self.model.predict_cif(self.job.X_test, self.job.times)[:, 0]


class _InR(Forest):
    """A forest in R. Variables are global there, so only those of the latest job can be used."""

    def __init__(self, job: Job) -> None:
        self.job, self.name = job, self.package.removeprefix("r-")
        self.forest = f"forest_{self.name}"
        train = job.train
        inputs = {"x": train.X, "time": train.time, "event": train.event}
        for name, value in (inputs | {"x_test": job.X_test, "times": job.times}).items():
            r.put(name, value)
        r.run(f"library({self.name})")
        r.run('colnames(x) <- colnames(x_test) <- paste0("x", seq_len(ncol(x)))')
        r.run("train <- data.frame(x, time, event); test <- data.frame(x_test)")
        r.run("at_times <- function(s, grid) cbind(1, s)[, findInterval(times, grid) + 1]")

    @abstractmethod
    def _risk(self) -> str:
        """R code for the risk scores, once `predict` has run."""

    def predictions(self) -> tuple[np.ndarray, np.ndarray]:
        self.predict()
        return r.get(self._risk()), r.get("t(curves)").reshape(-1, len(self.job.times))

    def megabytes(self) -> float:
        return r.get(f"length(serialize({self.forest}, NULL, xdr = FALSE))")[0] / 1e6


class Ranger(_InR):
    """R's ranger, which gives curves only at all the times of events."""

    package = "r-ranger"

    def fit(self) -> Timed:
        job = self.job
        return r.run(
            f"{self.forest} <- ranger(x = x, y = survival::Surv(time, event),"
            f" num.trees = {job.n_trees}, mtry = {job.max_features}, min.bucket = {LEAF_SIZE},"
            f" oob.error = FALSE, num.threads = {job.threads}, seed = 1, verbose = FALSE)"
        )

    def predict(self) -> Timed:
        return r.run(
            f"p <- predict({self.forest}, x_test, num.threads = {self.job.threads},"
            " verbose = FALSE); curves <- at_times(p$survival, p$unique.death.times)"
        )

    def _risk(self) -> str:
        return "rowSums(p$chf)"


class RandomForestSrc(_InR):
    """R's randomForestSRC. It limits the nodes that are split, and not their leaves."""

    package = "r-randomForestSRC"

    def fit(self) -> Timed:
        job = self.job
        # This `sampsize` is the default, whose own closure would add the whole call to the size.
        return r.run(
            f"options(rf.cores = {job.threads}); {self.forest} <- rfsrc(Surv(time, event) ~ .,"
            f" train, ntree = {job.n_trees}, mtry = {job.max_features}, nodesize = {LEAF_SIZE},"
            ' sampsize = function(n) 0.632 * n, perf.type = "none", seed = -1)$forest'
        )

    def predict(self) -> Timed:
        return r.run(
            f'p <- predict({self.forest}, test, perf.type = "none");'
            " curves <- at_times(p$survival, p$time.interest)"
        )

    def _risk(self) -> str:
        return "p$predicted"


class Grf(_InR):
    """R's grf, by its fast log-rank rule, on half samples and without honesty."""

    package = "r-grf"

    def fit(self) -> Timed:
        job = self.job
        return r.run(
            f"{self.forest} <- survival_forest(x, time, event, num.trees = {job.n_trees},"
            f" mtry = {job.max_features}, min.node.size = {LEAF_SIZE}, honesty = FALSE,"
            " fast.logrank = TRUE, compute.oob.predictions = FALSE,"
            f" num.threads = {job.threads}, seed = 1)"
        )

    def predict(self) -> Timed:
        return r.run(
            f"curves <- predict({self.forest}, x_test, failure.times = times,"
            f" num.threads = {self.job.threads})$predictions"
        )

    def _risk(self) -> str:
        # It has no risk score of its own.
        return "-rowSums(curves)"


PEERS: dict[str, type[Forest]] = {
    "grf": Grf,
    "comprisk": Comprisk,
    "sksurv": ScikitSurvival,
    "ranger": Ranger,
    "rfsrc": RandomForestSrc,
}
