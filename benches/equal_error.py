"""The time to reach the test error of fastforest, which subsamples each node, at its defaults."""

from itertools import product
from statistics import mean
from typing import Any

import numpy as np

from harness import command, tables
from harness.forests import Job, Weald
from harness.report import print_ratios, print_table
from harness.timing import race

MOST_TREES = 48
SEEDS = (1, 2, 3)
SETTINGS = {
    "max_samples": [0.1, 0.3, 1.0],
    "max_features": [0.25, 0.6],
    "min_samples_split": [6, 24],
}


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
    """The settings that reach `goal` soonest, found with a seed that is not used again."""
    candidates = {}
    for values in product(*SETTINGS.values()):
        settings = dict(zip(SETTINGS, values, strict=True))
        if n_trees := enough_trees(job, settings, goal):
            candidates[str(settings)] = settings | {"n_estimators": n_trees}
    seconds = race({key: Weald(job, **settings).fit for key, settings in candidates.items()}, 1)
    return candidates[min(seconds, key=seconds.get)] if candidates else {}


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
    return race(fits, repeats), {"weald": error, "fastforest": goal} | settings


def main() -> None:
    """Run the chosen tables."""
    options = command.parser(__doc__, ["diamonds", "flights", "dense"], ["fastforest"]).parse_args()
    if not command.announce(options, {"fastforest": "fastforest"}):
        return
    seconds, errors = {}, {}
    for name, table in tables.load(options.tables):
        job = Job(*table.coded().split(), MOST_TREES, options.threads)
        seconds[name], errors[name] = measure(job, options.repeats)
    print_ratios("Fit to equal error", seconds)
    print_table("Test error, and weald's settings", errors)


if __name__ == "__main__":
    main()
