"""Survival forests: weald beside grf, comprisk, scikit-survival, ranger and randomForestSRC.

`speed` times fits and curves, and weighs the models. `accuracy` cross-validates them, and needs
scikit-survival for its scores. `scaling` fits weald alone to a million rows, on Linux.

At 500 trees the peers take many minutes and over 10 GB. `--trees 100 --repeats 1` is quick.
"""

import argparse
from collections import defaultdict
from collections.abc import Mapping
from functools import partial

import numpy as np

from harness import command
from harness.cohorts import COHORTS, Cohort, simulated
from harness.memory import fit_alone
from harness.report import print_ratios, print_table
from harness.survival_forests import PEERS, Forest, Job, Weald
from harness.timing import race

N_CURVES, N_TIMES = 2000, 100

Kinds = Mapping[str, type[Forest]]


def warm_up(kinds: Kinds, threads: int) -> None:
    """Load and compile each library's code, so that a single run is fair."""
    cohort = simulated(200)
    for kind in kinds.values():
        forest = kind(Job(cohort, cohort.X, cohort.time_grid(N_TIMES), 2, threads))
        forest.fit()
        forest.predict()


def measure(job: Job, kinds: Kinds, repeats: int) -> dict[str, dict[str, float]]:
    """Do one job with every library, and return each kind of figure by library."""
    forests = {name: kind(job) for name, kind in kinds.items()}
    figures = {"fit": race({name: forest.fit for name, forest in forests.items()}, repeats)}
    figures["size"] = {name: forest.megabytes() for name, forest in forests.items()}
    # Two runs at least, since comprisk's first prediction fills a cache.
    predictions = {name: forest.predict for name, forest in forests.items()}
    return figures | {"curves": race(predictions, max(repeats, 2))}


def cross_validate(
    kind: type[Forest], cohort: Cohort, n_folds: int, n_trees: int, threads: int
) -> np.ndarray:
    """Each fold's Harrell's concordance and integrated Brier score, as folds by two."""
    from sksurv.metrics import concordance_index_censored, integrated_brier_score

    times, scores = cohort.time_grid(N_TIMES), []
    for fold in range(n_folds):
        train, test = cohort.split(fold, n_folds)
        forest = kind(Job(train, test.X, times, n_trees, threads))
        forest.fit()
        risk, curves = forest.predictions()
        concordance = concordance_index_censored(test.event, test.time, risk)[0]
        # Censoring weights come from the whole table, so that they cover every test time.
        scores.append([concordance, integrated_brier_score(cohort.y, test.y, curves, times)])
    return np.array(scores)


def speed(options: argparse.Namespace, kinds: Kinds) -> None:
    """Print the times of fits and curves, and the sizes of the models."""
    warm_up(kinds, options.threads)
    results, n_trees = defaultdict(dict), options.trees or 500
    for name in options.tables:
        cohort = COHORTS[name]()
        train, test = cohort.split(fold=0, n_folds=4)
        X_test = np.random.default_rng(0).choice(test.X, N_CURVES)
        print(f"{name}: {len(train.X):,} x {train.X.shape[1]}, {n_trees} trees", flush=True)
        job = Job(train, X_test, cohort.time_grid(N_TIMES), n_trees, options.threads)
        for kind, figures in measure(job, kinds, options.repeats).items():
            results[kind][name] = figures
    print_ratios("Fit on 75% of the rows", results["fit"])
    print_ratios(f"Curves for {N_CURVES:,} rows at {N_TIMES} times", results["curves"], unit="ms")
    print_table(f"Serialised size of {n_trees} trees, MB", results["size"])


def accuracy(options: argparse.Namespace, kinds: Kinds) -> None:
    """Print the means of the cross-validated scores."""
    concordance, brier, n_trees = defaultdict(dict), defaultdict(dict), options.trees or 500
    for name in options.tables:
        cohort = COHORTS[name]()
        print(f"{name}: {len(cohort.X):,} x {cohort.X.shape[1]}, {n_trees} trees", flush=True)
        for library, kind in kinds.items():
            scores = cross_validate(kind, cohort, options.folds, n_trees, options.threads)
            concordance[name][library], brier[name][library] = scores.mean(axis=0)
    print_table(f"Concordance in {options.folds} folds (higher is better)", concordance)
    print_table(f"Integrated Brier score in {options.folds} folds (lower is better)", brier)


def scaling(options: argparse.Namespace, _: Kinds) -> None:
    """Print the cost of fits to many rows and to a tenth of them, out-of-bag scores included."""
    costs, n_trees = {}, options.trees or 100
    for n_rows in (options.rows // 10, options.rows):
        cohort = simulated(n_rows)
        job = Job(cohort, cohort.X[:1], cohort.time_grid(N_TIMES), n_trees, options.threads)
        runs = [fit_alone(partial(Weald, oob_score=True), job) for _ in range(options.repeats)]
        costs[f"{n_rows:,} rows"] = min(runs)._asdict()
    tenth, whole = costs.values()
    costs["ratio"] = {figure: f"{whole[figure] / tenth[figure]:.1f}x" for figure in whole}
    print_table(f"Time, and peak memory above the input, of {n_trees} trees", costs)


MODES = {"speed": speed, "accuracy": accuracy, "scaling": scaling}


def main() -> None:
    """Run the chosen mode, tables and peers."""
    parser = command.parser(__doc__, COHORTS, PEERS)
    parser.add_argument("--mode", choices=MODES, default="speed")
    parser.add_argument("--trees", type=int, help="default: 500, and 100 for scaling")
    parser.add_argument("--folds", type=int, default=3, help="for accuracy (default: 3)")
    parser.add_argument("--rows", type=int, default=1_000_000, help="for scaling")
    options = parser.parse_args()
    if options.mode == "scaling":
        options.peers = []
    peers = command.announce(options, {name: kind.package for name, kind in PEERS.items()})
    MODES[options.mode](options, {"weald": Weald} | {name: PEERS[name] for name in peers})


if __name__ == "__main__":
    main()
