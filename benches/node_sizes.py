"""Where a fit's time goes: what nodes of each size cost, on one thread.

A forest that leaves smaller nodes unsplit is a truncation of a deeper one. So the times of two
such forests differ by the time of the nodes whose sizes lie between their limits.
"""

import argparse
from functools import partial
from itertools import pairwise

import numpy as np

import weald
from corners import classes, numbers, real
from harness.report import print_table
from harness.timing import race

TABLES = {
    "numbers": lambda: numbers(20_000, 10),
    "4 classes": lambda: classes(20_000, 16, 4),
    "wages": real("AER", "CPS1988", "wage"),
}
LARGEST_UNSPLIT = [1, 16, 256, 4096, 10**9]


def main() -> None:
    """Time each table's forest at each limit, and print the differences."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trees", type=int, default=30)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    figures = {}
    for name, load in TABLES.items():
        table = load().coded()
        X = table.X.to_numpy()
        kind = (
            weald.RandomForestClassifier if table.is_classification else weald.RandomForestRegressor
        )
        # Without a bootstrap, a node's draws are its rows.
        make = partial(kind, options.trees, bootstrap=False, oob_score=False, random_state=0)
        forests = {size: make(min_samples_split=size + 1, n_jobs=1) for size in LARGEST_UNSPLIT}
        fits = {size: partial(forest.fit, X, table.y) for size, forest in forests.items()}
        seconds = race(fits, options.repeats)
        trees = [estimator.tree_ for estimator in forests[1].estimators_]
        sizes = np.concatenate([tree.n_node_samples[tree.children_left >= 0] for tree in trees])
        for low, high in pairwise(LARGEST_UNSPLIT):
            own, spent = sizes[(sizes > low) & (sizes <= high)], seconds[low] - seconds[high]
            figures[f"{name}, {low + 1} to {min(high, len(X))} rows"] = {
                "share of the time": f"{spent / seconds[1]:.0%}",
                "ns a split": 1e9 * spent / len(own),
                "ns a row and feature": 1e9 * spent / own.sum() / forests[1].max_features_,
            }
    print_table("Nodes by size", figures)


if __name__ == "__main__":
    main()
