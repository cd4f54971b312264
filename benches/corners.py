"""Fit and prediction on shapes and settings that are far from the usual ones."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from sklearn.datasets import make_classification, make_friedman1

from harness import command
from harness.forests import PEERS, Job, Weald
from harness.report import print_ratios, print_table
from harness.tables import TABLES, Table, r_dataset
from harness.timing import race


@dataclass(frozen=True)
class Corner:
    """A table, and settings that every library names alike."""

    table: Callable[[], Table]
    n_trees: int
    settings: dict[str, Any] = field(default_factory=dict)
    peers: tuple[str, ...] = ("onedal", "sklearn")
    """Those that can do the job."""
    is_weighted: bool = False
    own_settings: dict[str, Any] = field(default_factory=dict)
    """Those that only weald has."""


def classes(n_rows: int, n_features: int, n_classes: int = 2) -> Table:
    """Clusters in twelve of the features, with a twentieth of the labels made random."""
    X, y = make_classification(
        n_rows, n_features, n_informative=12, n_classes=n_classes, flip_y=0.05, random_state=1
    )
    return Table(pl.DataFrame(X, orient="row"), y, is_classification=True)


def numbers(n_rows: int, n_features: int) -> Table:
    """Friedman's first problem."""
    X, y = make_friedman1(n_rows, n_features, noise=1.0, random_state=1)
    return Table(pl.DataFrame(X, orient="row"), y, is_classification=False)


def many_levels() -> Table:
    """Friedman's problem, plus an effect for each of 10,000 levels."""
    table, rng = numbers(100_000, 10), np.random.default_rng(0)
    level = rng.integers(10_000, size=len(table.y))
    X = table.X.with_columns(level=pl.Series(level).cast(pl.String) + "th")
    return Table(X, table.y + rng.normal(0, 3, 10_000)[level], is_classification=False)


def real_weights(table: Table) -> np.ndarray:
    """A weight for each row, at random."""
    return np.random.default_rng(0).uniform(0.1, 2, len(table.y))


def with_gaps(table: Table, share: float) -> Table:
    """The table with a share of its cells blanked at random."""
    X = table.X.to_numpy().astype(float)
    X[np.random.default_rng(0).random(X.shape) < share] = np.nan
    return replace(table, X=pl.DataFrame(X, orient="row"))


def real(package: str, item: str, target: str) -> Callable[[], Table]:
    """The complete rows of one of R's tables."""
    return lambda: Table.from_frame(r_dataset(package, item).drop_nulls(), target)


CORNERS = {
    "100 rows": Corner(lambda: numbers(125, 10), 500),
    "2 million rows": Corner(lambda: numbers(2_500_000, 10), 4),
    "20,000 columns": Corner(lambda: classes(500, 20_000), 200),
    "5 classes": Corner(lambda: classes(50_000, 20, 5), 20),
    "100 classes": Corner(lambda: classes(30_000, 20, 100), 10),
    "30% missing": Corner(lambda: with_gaps(numbers(50_000, 20), 0.3), 20, peers=("sklearn",)),
    "10,000 levels": Corner(many_levels, 10, own_settings={"categorical_features": [10]}),
    "weights": Corner(lambda: numbers(50_000, 20), 20, peers=("sklearn",), is_weighted=True),
    "entropy": Corner(lambda: classes(50_000, 20), 20, {"criterion": "entropy"}, ("sklearn",)),
    "all features": Corner(lambda: numbers(50_000, 20), 10, {"max_features": None}),
    "depth 4": Corner(lambda: classes(100_000, 20), 100, {"max_depth": 4}),
    "leaves of 50": Corner(lambda: classes(100_000, 20), 20, {"min_samples_leaf": 50}),
    "flights, nodes of 10": Corner(TABLES["flights"], 40, {"min_samples_split": 10}),
    "cells": Corner(real("modeldata", "cells", "class"), 200),
    "hpc": Corner(real("modeldata", "hpc_data", "class"), 200),
    "concrete": Corner(real("modeldata", "concrete", "compressive_strength"), 500),
    "wages": Corner(real("AER", "CPS1988", "wage"), 100),
    "loans": Corner(real("modeldata", "lending_club", "Class"), 200),
}


def main() -> None:
    """Run the chosen corners and peers."""
    options = command.parser(__doc__, CORNERS, ["onedal", "sklearn"]).parse_args()
    peers = command.announce(options, {name: peer.package for name, peer in PEERS.items()})
    fit, predict, error = {}, {}, defaultdict(dict)
    for name in options.tables:
        corner = CORNERS[name]
        job = Job(*corner.table().coded().split(), corner.n_trees, options.threads)
        if corner.is_weighted:
            job = replace(job, weights=real_weights(job.train))
        kinds = {"weald": partial(Weald, **corner.own_settings)}
        kinds |= {peer: PEERS[peer] for peer in peers if peer in corner.peers}
        forests = {key: kind(job, **corner.settings) for key, kind in kinds.items()}
        fit[name] = race({key: forest.fit for key, forest in forests.items()}, options.repeats)
        predictions = {key: forest.predict for key, forest in forests.items()}
        predict[name] = race(predictions, options.repeats)
        for key, forest in forests.items():
            error[name][key] = job.test.error(forest.predictions())
    print_ratios("Fit on 80% of the rows", fit)
    print_ratios("Predict the other 20%", predict, unit="ms")
    print_table("Test error: RMSE or error rate", error)


if __name__ == "__main__":
    main()
