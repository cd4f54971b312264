"""Fit and prediction on a wide sparse matrix, as of text: weald beside scikit-learn."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from time import process_time
from typing import Any

import numpy as np
from scipy import sparse

from harness import command
from harness.memory import fit_alone
from harness.report import print_ratios, print_table
from harness.timing import Timed, race

# Whether the target is a class, and whether a few columns are far fuller, as words are.
TABLES = {"classes": (True, False), "numbers": (False, False), "words": (True, True)}
PEERS = {"scikit-learn": "scikit-learn"}
MODULES = {"weald": "weald", "scikit-learn": "sklearn.ensemble"}
N_COLUMNS, PER_ROW, N_INFORMATIVE = 50_000, 100, 500


@dataclass(frozen=True)
class Job:
    """One library's forest on one table."""

    module: str
    table: str
    n_rows: int
    n_trees: int
    threads: int


class Forest:
    """A forest with its rows. Both libraries draw the square root of the features at each node."""

    def __init__(self, job: Job) -> None:
        has_classes, is_skewed = TABLES[job.table]
        self.train, self.test = (_rows(job.n_rows, has_classes, is_skewed, seed) for seed in (0, 1))
        task = "Classifier" if has_classes else "Regressor"
        self.model = getattr(import_module(job.module), f"RandomForest{task}")(
            n_estimators=job.n_trees,
            max_features="sqrt",
            min_samples_split=2,
            n_jobs=job.threads,
            random_state=0,
        )

    def fit(self) -> None:
        """Fit on the training rows."""
        self.model.fit(*self.train)

    def predict(self) -> None:
        """Predict as many new rows."""
        self.model.predict(self.test[0])


def _rows(n_rows: int, has_classes: bool, is_skewed: bool, seed: int) -> tuple[Any, np.ndarray]:
    """A CSR matrix of float32, which scikit-learn takes without a copy, and its target."""
    random, n_cells = np.random.default_rng(seed), n_rows * PER_ROW
    fractions = random.random(n_cells)
    columns = (N_COLUMNS**fractions - 1 if is_skewed else N_COLUMNS * fractions).astype(np.int32)
    starts = np.arange(0, n_cells + 1, PER_ROW, dtype=np.int32)
    X = sparse.csr_array((random.random(n_cells, np.float32), columns, starts), (n_rows, N_COLUMNS))
    X.sum_duplicates()
    y = X[:, :N_INFORMATIVE] @ np.resize([1.0, -1.0], N_INFORMATIVE) + random.normal(0, 0.1, n_rows)
    return X, y > np.median(y) if has_classes else y


def _by_processor(run: Any) -> Timed:
    start = process_time()
    run()
    return Timed(process_time() - start)


def main() -> None:
    """Run the chosen tables and peers."""
    parser = command.parser(__doc__, TABLES, PEERS)
    parser.add_argument("--rows", type=int, default=20_000, help="default: 20,000")
    parser.add_argument("--trees", type=int, default=9, help="default: 9")
    parser.add_argument("--cpu-time", action="store_true", help="count the processor's time")
    options = parser.parse_args()
    names = ["weald", *command.announce(options, PEERS)]

    seconds, scores, megabytes = defaultdict(dict), {}, {}
    for table in options.tables:
        jobs = {
            name: Job(MODULES[name], table, options.rows, options.trees, options.threads)
            for name in names
        }
        forests = {name: Forest(job) for name, job in jobs.items()}
        for call in ("fit", "predict"):
            runs = {name: getattr(forest, call) for name, forest in forests.items()}
            if options.cpu_time:
                runs = {name: partial(_by_processor, run) for name, run in runs.items()}
            seconds[call][table] = race(runs, options.repeats)
        scores[table] = {name: own.model.score(*own.test) for name, own in forests.items()}
        megabytes[table] = {"weald": fit_alone(Forest, jobs["weald"]).megabytes}

    print_ratios(f"Fit {options.trees} trees on {options.rows:,} x {N_COLUMNS:,}", seconds["fit"])
    print_ratios("Predict as many rows", seconds["predict"])
    print_table("Accuracy or R² on those rows", scores)
    print_table("Peak memory of a fit above its input, MB", megabytes)


if __name__ == "__main__":
    main()
