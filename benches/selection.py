"""Feature selection beside the boruta package, and how often it selects from pure noise."""

from collections import defaultdict
from functools import partial

import numpy as np
from sklearn.datasets import make_friedman1
from sklearn.ensemble import RandomForestRegressor

import weald
from harness import command
from harness.report import print_ratios, print_table
from harness.timing import race

PACKAGES = {"boruta": "boruta", "boruta, our forest": "boruta"}
TABLES = {"friedman": 500, "friedman, large": 2000}
N_CAUSES = 5
NULL_COLUMNS = 130


def ours(X: np.ndarray, y: np.ndarray, threads: int, seed: int = 0, **data: object) -> np.ndarray:
    """Which features weald confirms, at its defaults."""
    selector = weald.FeatureSelector(n_jobs=threads, random_state=seed, progress=False)
    return selector.fit(X, y, **data).get_support()


def boruta(X: np.ndarray, y: np.ndarray, threads: int, *, our_forest: bool) -> np.ndarray:
    """With the depth and the number of trees that its manual advises, or with weald's."""
    from boruta import BorutaPy

    forest, n_trees = RandomForestRegressor(max_depth=5, n_jobs=threads), "auto"
    if our_forest:
        defaults = weald.FeatureSelector().get_params()
        names = "max_depth", "max_features", "min_samples_leaf", "n_estimators"
        n_trees = forest.set_params(**{name: defaults[name] for name in names}).n_estimators
    return BorutaPy(forest, n_estimators=n_trees, random_state=0).fit(X, y).support_


def on_friedman(n_rows: int, peers: list[str], threads: int, repeats: int) -> tuple[dict, dict]:
    """Each method's time, and the causes and the noise columns that it selects."""
    X, y = make_friedman1(n_rows, 100, noise=1, random_state=0)
    methods = {"weald": ours} | {x: partial(boruta, our_forest=x != "boruta") for x in peers}
    found = {}

    def select(name: str) -> None:
        chosen = methods[name](X, y, threads)
        found[name] = f"{chosen[:N_CAUSES].sum()} + {chosen[N_CAUSES:].sum()}"

    return race({name: partial(select, name) for name in methods}, repeats), found


def null_table(case: str, n_rows: int, seed: int) -> dict:
    """The arguments of a fit in which no feature bears on the target."""
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(n_rows, NULL_COLUMNS)), rng.normal(size=n_rows)
    if case == "two classes":
        y = y > 0
    elif case == "rare class":
        y = np.arange(n_rows) < n_rows // 25
    elif case == "correlated":
        X += 3 * X[:, : NULL_COLUMNS // 10].repeat(10, axis=1)
    elif case == "weights":
        return {"X": X, "y": y, "sample_weight": rng.lognormal(size=n_rows)}
    elif case == "groups":
        groups = rng.integers(n_rows // 8, size=n_rows)
        return {"X": X[groups], "y": y[groups] + rng.normal(size=n_rows) / 2, "groups": groups}
    return {"X": X, "y": y}


def main() -> None:
    """Run the chosen tables and peers."""
    parser = command.parser(__doc__, TABLES, PACKAGES)
    parser.add_argument("--null-rows", type=int, nargs="*", default=[100, 400])
    options = parser.parse_args()
    peers, threads = command.announce(options, PACKAGES), options.threads

    seconds, found = {}, {}
    for name in options.tables:
        seconds[name], found[name] = on_friedman(TABLES[name], peers, threads, options.repeats)
    print_ratios("Selection", seconds)
    print_table(f"Of the {N_CAUSES} causes + of the noise", found)

    selecting = defaultdict(dict)
    for case in "numbers", "two classes", "rare class", "correlated", "weights", "groups":
        for n_rows in options.null_rows:
            tables = (null_table(case, n_rows, seed) | {"seed": seed} for seed in range(20))
            count = sum(ours(threads=threads, **table).any() for table in tables)
            selecting[case][f"{n_rows} rows"] = count
    if selecting:
        print_table("Of 20 tables of noise, those that select anything", selecting)


if __name__ == "__main__":
    main()
