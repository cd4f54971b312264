"""Fit and scores of an isolation forest, and how well it finds planted outliers."""

from functools import partial

import joblib
import numpy as np
from sklearn import ensemble
from sklearn.metrics import roc_auc_score

import weald
from harness import command
from harness.report import print_ratios, print_table
from harness.timing import race

SHAPES = {"200,000x20": (200_000, 20)}
FORESTS = {"weald": weald.IsolationForest, "scikit-learn": ensemble.IsolationForest}
PEERS = {"scikit-learn": "scikit-learn"}
N_SEEDS = 5


def planted(n_rows: int, n_features: int) -> tuple[np.ndarray, np.ndarray]:
    """Normal rows, of which 1% lie 3 to 5 deviations out in three columns, and which those are."""
    random = np.random.default_rng(0)
    X, is_outlier = random.normal(size=(n_rows, n_features)), random.random(n_rows) < 0.01
    for row in np.flatnonzero(is_outlier):
        columns = random.choice(n_features, 3, replace=False)
        X[row, columns] = random.choice([-1, 1], 3) * random.uniform(3, 5, 3)
    return X, is_outlier


def main() -> None:
    """Run the chosen tables and peers."""
    options = command.parser(__doc__, SHAPES, PEERS).parse_args()
    names = ["weald", *command.announce(options, PEERS)]

    fit, score, auc = {}, {}, {}
    for table in options.tables:
        X, is_outlier = planted(*SHAPES[table])
        forests = {name: FORESTS[name](n_jobs=options.threads, random_state=0) for name in names}
        fit[table] = race(
            {name: partial(own.fit, X) for name, own in forests.items()}, options.repeats
        )
        # scikit-learn scores on as many threads as joblib is configured for.
        with joblib.parallel_config("threading", n_jobs=options.threads):
            scorers = {name: partial(own.score_samples, X) for name, own in forests.items()}
            score[table] = race(scorers, options.repeats)
        auc[table] = {
            name: np.mean(
                [
                    roc_auc_score(
                        is_outlier, -own.set_params(random_state=at).fit(X).score_samples(X)
                    )
                    for at in range(N_SEEDS)
                ]
            )
            for name, own in forests.items()
        }

    print_ratios("Fit 100 trees", fit)
    print_ratios("Score every row", score)
    print_table(f"AUC on the planted outliers, as the mean of {N_SEEDS} seeds", auc)


if __name__ == "__main__":
    main()
