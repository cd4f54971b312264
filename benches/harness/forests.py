"""The same random forest in weald and in each peer.

Each adapter prepares its input when it is made, in the form that its library is fastest on, so
that `fit` and `predict` hold only the library's own work. A library is imported on first use.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from importlib import import_module
from typing import Any, ClassVar

import numpy as np
import polars as pl

from . import r
from .tables import Table
from .timing import Timed


@dataclass(frozen=True)
class Job:
    """A forest at R's default settings, to grow on one table of numbers and test on another."""

    train: Table
    test: Table
    n_trees: int
    threads: int
    weights: np.ndarray | None = None
    """Of the training rows. Only forests with scikit-learn's interface are given them."""

    @property
    def max_features(self) -> int:
        """The features tried at each split."""
        width = self.train.X.width
        return math.isqrt(width) if self.train.is_classification else max(width // 3, 1)

    @property
    def min_draws_split(self) -> int:
        """The smallest node that is split, counting a row as often as it was drawn."""
        return 2 if self.train.is_classification else 6

    def estimator(self, module: str, **settings: Any) -> Any:
        """The module's forest for this task, if it is named as scikit-learn's are."""
        task = "Classifier" if self.train.is_classification else "Regressor"
        return getattr(import_module(module), f"RandomForest{task}")(**settings)


class Forest(ABC):
    """One library's way of doing a job, with out-of-bag error off."""

    package: ClassVar[str]
    trains: ClassVar[bool] = True
    """False for a runtime whose `fit` only borrows another library's forest."""

    def __init__(self, job: Job) -> None:
        self.job = job

    @abstractmethod
    def fit(self) -> Timed | None:
        """Grow the forest."""

    @abstractmethod
    def predict(self) -> Any:
        """Predict the test rows."""

    def predictions(self) -> np.ndarray:
        """The labels or numbers that `predict` arrives at."""
        return self.predict()

    def n_nodes(self) -> int | None:
        """The nodes in all the trees, if the library tells."""
        return None


class _Estimator(Forest):
    """A forest with scikit-learn's interface."""

    module: ClassVar[str]
    training_order: ClassVar[str] = "fortran"

    def __init__(self, job: Job, **settings: Any) -> None:
        super().__init__(job)
        self.X_train = job.train.X.to_numpy(order=self.training_order)
        self.X_test = job.test.X.to_numpy(order="c")
        equal = {
            "n_estimators": job.n_trees,
            "max_features": job.max_features,
            "min_samples_split": job.min_draws_split,
            "oob_score": False,
            "n_jobs": job.threads,
            "random_state": 1,
        }
        self.model = job.estimator(self.module, **equal | settings)

    def fit(self) -> None:
        self.model.fit(self.X_train, self.job.train.y, self.job.weights)

    def predict(self) -> np.ndarray:
        return self.model.predict(self.X_test)

    def n_nodes(self) -> int:
        return sum(tree.tree_.node_count for tree in self.model.estimators_)


class Weald(_Estimator):
    """weald, on the row-major array that most users hold, so that reading it is paid for."""

    package = module = "weald"
    training_order = "c"

    def __init__(self, job: Job, **settings: Any) -> None:
        super().__init__(job, progress=False, **settings)

    def n_nodes(self) -> int:
        return int(np.sum(self.model.n_nodes_))


class ScikitLearn(_Estimator):
    """scikit-learn."""

    package = "scikit-learn"
    module = "sklearn.ensemble"

    def __init__(self, job: Job, **settings: Any) -> None:
        # It counts a node's distinct rows, of which there are 0.632 for every draw.
        min_rows_split = max(round(0.632 * job.min_draws_split), 2)
        super().__init__(job, **{"min_samples_split": min_rows_split} | settings)


class OneDal(_Estimator):
    """Intel's oneDAL, which by default splits on 256 bins of each column."""

    package = "scikit-learn-intelex"
    module = "sklearnex.ensemble"

    def __init__(self, job: Job, **settings: Any) -> None:
        super().__init__(job, **settings)
        # Otherwise input that oneDAL does not support would go quietly to scikit-learn.
        if not np.isfinite(self.X_test).all():
            raise ValueError("oneDAL predicts only finite rows")

    def fit(self) -> None:
        super().fit()
        if not hasattr(self.model, "_onedal_estimator"):
            raise RuntimeError("sklearnex handed the fit back to scikit-learn")


class OnnxRuntime(ScikitLearn):
    """onnxruntime, predicting with scikit-learn's forest."""

    package = "onnxruntime"
    trains = False

    def fit(self) -> None:
        import onnxruntime
        from skl2onnx import to_onnx

        super().fit()
        # By default each row's probabilities are slowly turned into a dictionary.
        plain_output = {"zipmap": False} if self.job.train.is_classification else None
        graph = to_onnx(self.model, self.X_test[:1], options=plain_output)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.job.threads
        self.session = onnxruntime.InferenceSession(graph.SerializeToString(), options)

    def predict(self) -> np.ndarray:
        return self.session.run(None, {"X": self.X_test})[0]


class NvForest(ScikitLearn):
    """NVIDIA's nvForest on the processor, predicting with scikit-learn's forest."""

    package = "nvforest-cu12"
    trains = False

    def fit(self) -> None:
        import nvforest
        from threadpoolctl import threadpool_limits

        super().fit()
        threadpool_limits(self.job.threads, "openmp")
        forest = nvforest.load_from_sklearn(self.model, device="cpu", precision="single")
        # It tries each layout of the nodes and each size of chunk, and keeps the fastest.
        self.engine = forest.optimize(data=self.X_test[:2048])

    def predict(self) -> np.ndarray:
        return self.engine.predict(self.X_test)


class Ranger(Forest):
    """R's ranger. Its variables are global in R, so only the latest instance can be used."""

    package = "r-ranger"

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        r.put("x", job.train.X.to_numpy())
        r.put("x_test", job.test.X.to_numpy())
        r.put("y", job.train.y)
        r.run('library(ranger); colnames(x) <- colnames(x_test) <- paste0("x", seq_len(ncol(x)))')
        if job.train.is_classification:
            r.run("y <- factor(y)")
        self.common = f"num.threads = {job.threads}, seed = 1, verbose = FALSE"

    def fit(self) -> Timed:
        job = self.job
        # A node of min.node.size draws is the largest that is not split.
        return r.run(
            f"forest <- ranger(x = x, y = y, num.trees = {job.n_trees}, mtry = {job.max_features},"
            f" min.node.size = {job.min_draws_split - 1}, oob.error = FALSE, {self.common})"
        )

    def predict(self) -> Timed:
        return r.run(f"predicted <- predict(forest, x_test, {self.common})$predictions")

    def predictions(self) -> np.ndarray:
        self.predict()
        return r.get("as.vector(predicted)")

    def n_nodes(self) -> int:
        return int(r.get("lengths(forest$forest$split.varIDs)").sum())


class Ydf(Forest):
    """Google's Yggdrasil Decision Forests."""

    package = "ydf"

    def __init__(self, job: Job) -> None:
        import ydf

        super().__init__(job)
        ydf.verbose(0)
        self.train = {column.name: column.to_numpy() for column in job.train.X} | {"y": job.train.y}
        self.test = {column.name: column.to_numpy() for column in job.test.X}
        self.engine = {"num_threads": job.threads}
        self.learner = ydf.RandomForestLearner(
            label="y",
            task=ydf.Task.CLASSIFICATION if job.train.is_classification else ydf.Task.REGRESSION,
            num_trees=job.n_trees,
            num_candidate_attributes=job.max_features,
            max_depth=-1,
            min_examples=job.min_draws_split,
            # This makes min_examples a limit on the node that is split, and not on its children.
            in_split_min_examples_check=False,
            compute_oob_performances=False,
            num_threads=job.threads,
            random_seed=1,
        )

    def fit(self) -> None:
        self.model = self.learner.train(self.train)

    def predict(self) -> np.ndarray:
        try:
            return self.model.predict(self.test, **self.engine)
        except ValueError:
            # The fast engines refuse large trees. Only the first call pays for finding that out.
            self.engine["use_slow_engine"] = True
            return self.model.predict(self.test, **self.engine)

    def predictions(self) -> np.ndarray:
        if self.job.train.is_classification:
            return self.model.predict_class(self.test, **self.engine)
        return self.predict()

    def n_nodes(self) -> int:
        return self.model.num_nodes()


class Fru(Forest):
    """fru. Its node size cannot be set: in regression it also splits nodes of five draws."""

    package = "pyfru"

    def __init__(self, job: Job, **settings: Any) -> None:
        super().__init__(job)
        self.X_train, self.X_test = job.train.X.cast(pl.Float64), job.test.X.cast(pl.Float64)
        self.y = pl.Series(job.train.y)
        if job.train.is_classification:
            labels = self.y.cast(pl.String)
            self.y = labels.cast(pl.Enum(labels.unique().sort()))
        self.model = job.estimator(
            "pyfru",
            trees=job.n_trees,
            tries=job.max_features,
            threads=job.threads,
            seed=1,
            **settings,
        )

    def fit(self) -> None:
        self.model.fit(self.X_train, self.y)

    def predict(self) -> np.ndarray:
        return self.model.predict(self.X_test, validate_input=False)


PEERS: dict[str, type[Forest]] = {
    "onedal": OneDal,
    "sklearn": ScikitLearn,
    "ranger": Ranger,
    "ydf": Ydf,
    "fru": Fru,
    "onnxruntime": OnnxRuntime,
    "nvforest": NvForest,
}
