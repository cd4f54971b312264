"""Fit and prediction of quantile forests: weald beside quantile-forest."""

from collections import defaultdict
from collections.abc import Collection
from functools import partial

import numpy as np
from sklearn.metrics import mean_pinball_loss

import weald
from harness import command, tables
from harness.forests import Job, ScikitLearn, Weald
from harness.report import print_ratios, print_table
from harness.timing import race

TREES = {"ames": 500, "diamonds": 100, "friedman": 40}
LEVELS = [0.05, 0.5, 0.95]
# By default quantile-forest keeps one row from each leaf. With all of them, it does weald's job.
PEERS = {
    "quantile-forest": ({}, {}),
    "whole leaves": ({"max_samples_leaf": None}, {"weighted_leaves": True}),
}


def measure(job: Job, peers: Collection[str], repeats: int) -> dict[str, dict[str, float]]:
    """Do one job with every library, and return each kind of figure by library."""
    ours, theirs = Weald(job), ScikitLearn(job)
    forest = weald.QuantileForestRegressor(**ours.model.get_params())
    fits = {"weald": partial(forest.fit, ours.X_train, job.train.y)}
    predictions = {"weald": partial(forest.predict_quantiles, ours.X_test, LEVELS)}
    for name in peers:
        from quantile_forest import RandomForestQuantileRegressor

        at_fit, at_predict = PEERS[name]
        peer = RandomForestQuantileRegressor(**theirs.model.get_params(), **at_fit)
        fits[name] = partial(peer.fit, theirs.X_train, job.train.y)
        predictions[name] = partial(peer.predict, theirs.X_test, LEVELS, **at_predict)

    figures = {"fit": race(fits, repeats), "predict": race(predictions, repeats)}
    quantiles, y = {name: predict() for name, predict in predictions.items()}, job.test.y
    figures["loss"] = {name: pinball_loss(y, found) for name, found in quantiles.items()}
    ends = {"weald, calibrated": forest.predict_interval(ours.X_test)} | quantiles
    figures["coverage"] = {
        name: np.mean((found[:, 0] <= y) & (y <= found[:, -1])) for name, found in ends.items()
    }
    return figures


def pinball_loss(y: np.ndarray, quantiles: np.ndarray) -> float:
    """The mean over the levels."""
    columns = zip(quantiles.T, LEVELS, strict=True)
    return np.mean([mean_pinball_loss(y, column, alpha=level) for column, level in columns])


def main() -> None:
    """Run the chosen tables and peers."""
    parser = command.parser(__doc__, TREES, PEERS)
    parser.add_argument("--trees", type=int, help="default: 40 to 500, by the size of the table")
    options = parser.parse_args()
    peers = command.announce(options, dict.fromkeys(PEERS, "quantile-forest"))

    results = defaultdict(dict)
    for name, table in tables.load(options.tables):
        job = Job(*table.coded().split(), options.trees or TREES[name], options.threads)
        print(f"{name}: {table.X.height:,} x {table.X.width}, {job.n_trees} trees", flush=True)
        for kind, figures in measure(job, peers, options.repeats).items():
            results[kind][name] = figures

    print_ratios("Fit on 80% of the rows, with weald's calibration", results["fit"])
    print_ratios(f"Predict quantiles {LEVELS} of the other 20%", results["predict"], unit="ms")
    print_table("Pinball loss", results["loss"])
    print_table("Coverage of 90% intervals", results["coverage"])


if __name__ == "__main__":
    main()
