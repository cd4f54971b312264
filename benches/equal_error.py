"""The time to reach the test error of fastforest, which subsamples each node, at its defaults."""

from statistics import mean
from typing import Any

import numpy as np

from harness import command, tables
from harness.forests import Job, Weald
from harness.report import print_ratios, print_table
from harness.timing import race

MOST_TREES = 200
# The trees that just reach a goal with one seed miss it with about half of all others.
MARGIN = 1.25
SEEDS = (1, 2)
LADDER = [
    {"max_samples": 0.3, "max_features": 0.6, "min_samples_split": 24},
    {"max_samples": 1.0, "max_features": "sqrt", "min_samples_split": 2},
    {"max_samples": 1.0, "max_features": 0.6, "min_samples_split": 6},
]
"""Settings to try, the cheapest first."""


def fastforest(job: Job, seed: int) -> Any:
    """An unfitted forest at its defaults."""
    import fastforest

    kind = "FastForestClassifier" if job.train.is_classification else "FastForest"
    return getattr(fastforest, kind)(seed=seed)


def enough_trees(job: Job, settings: dict[str, Any], goal: float) -> int | None:
    """The fewest trees from which on the test error is no worse than `goal`."""
    forest = Weald(job, **settings | {"random_state": 0})
    forest.fit()
    curve = forest.model.error_curve(forest.X_test, job.test.y)
    worse = np.flatnonzero((curve if job.test.is_classification else np.sqrt(curve)) > goal)
    n_trees = worse[-1] + 2 if len(worse) else 1
    return int(n_trees) if n_trees <= MOST_TREES else None


def cheapest_settings(job: Job, goal: float) -> dict[str, Any]:
    """The first settings that reach `goal`, found with a seed that is not used again."""
    for settings in LADDER:
        if n_trees := enough_trees(job, settings, goal):
            return settings | {"n_estimators": round(MARGIN * n_trees)}
    return LADDER[-1]


def measure(job: Job, repeats: int) -> tuple[dict[str, float], dict[str, Any]]:
    """Both libraries' times, and their test errors averaged over seeds."""
    X, X_test = job.train.X.to_numpy(order="c"), job.test.X.to_numpy(order="c")
    peers = [fastforest(job, seed) for seed in SEEDS]
    goal = mean(job.test.error(peer.fit(X, job.train.y).predict(X_test)) for peer in peers)
    settings = cheapest_settings(job, goal)
    forests = [Weald(job, **settings, random_state=seed) for seed in SEEDS]
    for forest in forests:
        forest.fit()
    error = mean(job.test.error(forest.predictions()) for forest in forests)
    fits = {"weald": forests[0].fit, "fastforest": lambda: peers[0].fit(X, job.train.y)}
    return race(fits, repeats), {
        "weald": error,
        "fastforest": goal,
        "reached": str(error <= goal),
    } | settings


def main() -> None:
    """Run the chosen tables."""
    options = command.parser(__doc__, ["diamonds", "flights", "dense"], ["fastforest"]).parse_args()
    if not command.announce(options, {"fastforest": "fastforest"}):
        return
    seconds, errors = {}, {}
    for name, table in tables.load(options.tables):
        job = Job(*table.coded().split(), MOST_TREES, options.threads)
        seconds[name], errors[name] = measure(job, options.repeats)
    print_ratios("Fit to equal error, where that was reached", seconds)
    print_table("Test error, and weald's settings", errors)


if __name__ == "__main__":
    main()
