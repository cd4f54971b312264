"""Dense proximities beside scikit-learn and scipy, and how the other methods grow with the rows."""

import resource
import sys
from collections import defaultdict
from collections.abc import Collection
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

import weald
from harness import command, tables
from harness.forests import Job, ScikitLearn, Weald
from harness.report import print_ratios, print_table
from harness.timing import race

TREES = {"ames": 500, "diamonds": 100}
MOST_DENSE_ROWS = 10_000
PACKAGES = {"sklearn": "scikit-learn"}
METHODS = ["top 10", "outlier scores", "embedding", "imputation"]


def sparse_product(forest: Any, X: np.ndarray) -> np.ndarray:
    """The proximities of a scikit-learn forest, from a matrix of which leaves each row reaches."""
    n_trees = len(forest.estimators_)
    offsets = np.cumsum([0] + [tree.tree_.node_count for tree in forest.estimators_])
    leaves = (forest.apply(X) + offsets[:-1]).astype(np.int32).ravel()
    starts = np.arange(0, len(leaves) + 1, n_trees, dtype=np.int32)
    reached = sparse.csr_array((np.ones(len(leaves)), leaves, starts), (len(X), offsets[-1]))
    return (reached @ reached.T / n_trees).toarray()


def time_dense(job: Job, peers: Collection[str], repeats: int) -> dict[str, float]:
    """All proximities among the training rows, or the first of them."""
    ours = Weald(job)
    ours.fit()
    rows = ours.X_train[:MOST_DENSE_ROWS]
    contenders = {"weald": partial(ours.model.proximity, rows, kind="all")}
    if "sklearn" in peers:
        peer = ScikitLearn(job)
        peer.fit()
        contenders["sklearn"] = partial(sparse_product, peer.model, rows)
    return race(contenders, repeats)


def run_alone(method: str, n_rows: int, n_trees: int, threads: int) -> tuple[float, float]:
    """The seconds that one method takes on flights, and its process's peak memory in MB."""
    flights, rng = tables.TABLES["flights"](), np.random.default_rng(0)
    rows = rng.permutation(len(flights.y))[:n_rows]
    X, y = flights.X[rows], flights.y[rows]
    settings = {"n_estimators": n_trees, "n_jobs": threads, "random_state": 1, "progress": False}
    if method == "imputation":
        X = X.select(pl.when(pl.Series(rng.random(n_rows) > 0.2)).then(c) for c in X.columns)
        work = partial(weald.ProximityImputer(**settings).fit_transform, X, y)
    else:
        forest = weald.RandomForestClassifier(**settings).fit(X, y)
        work = {
            "top 10": partial(forest.proximity, X, kind="all", top_k=10),
            "outlier scores": partial(forest.outlier_scores, X, y, kind="all"),
            "embedding": partial(forest.embed, X, kind="all"),
        }[method]
    start = perf_counter()
    work()
    seconds, peak = perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def main() -> None:
    """Run the chosen tables, peers and sizes."""
    parser = command.parser(__doc__, TREES, PACKAGES)
    parser.add_argument("--trees", type=int, help="default: 500 on ames, and otherwise 100")
    parser.add_argument("--rows", nargs="*", type=int, default=[20_000, 200_000], help="of flights")
    parser.add_argument("--methods", nargs="*", choices=METHODS, default=METHODS)
    options = parser.parse_args()
    peers = command.announce(options, PACKAGES)

    # A new process starts with its parent's peak, so these come before any dense matrix.
    seconds, peaks = defaultdict(dict), defaultdict(dict)
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:
        for n_rows in options.rows:
            for method in options.methods:
                run = fresh.submit(run_alone, method, n_rows, options.trees or 100, options.threads)
                case = f"flights, {n_rows:,} rows"
                seconds[case][method], peaks[case][method] = run.result()
    if seconds:
        print_table("One run, s", seconds)
        print_table("Peak memory of the whole process, fit included, MB", peaks)

    dense = {}
    for name, table in tables.load(options.tables):
        job = Job(*table.coded().split(), options.trees or TREES[name], options.threads)
        case = f"{name}, {min(len(job.train.y), MOST_DENSE_ROWS):,} rows, {job.n_trees} trees"
        dense[case] = time_dense(job, peers, options.repeats)
    print_ratios("Dense proximity", dense, unit="ms")


if __name__ == "__main__":
    main()
