"""Grid searches on house prices: one call to weald, beside a loop over each peer."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl
from sklearn.model_selection import ParameterGrid

import weald
from harness import command, r, tables
from harness.forests import Job, OneDal
from harness.report import print_ratios, print_table
from harness.timing import Timed, race

PEERS = {"ranger": "r-ranger", "onedal": OneDal.package, "rpart": "r-rpart"}
FOREST_GRID = {
    "max_features": range(20, 31, 2),
    "min_samples_split": range(4, 11, 2),
    "max_samples": [0.55, 0.632, 0.7, 0.8],
}
TREE_GRID = {"min_samples_split": range(5, 21), "max_depth": range(8, 16)}


class Searches:
    """Each library's search, which leaves in `best` its least OOB RMSE or relative CV error."""

    def __init__(self, job: Job, every: int) -> None:
        self.job, self.every = job, every
        self.frame = job.train.X.with_columns(y=job.train.y)
        self.best: dict[str, float] = {}

    def weald_forests(self, name: str, table: tables.Table) -> None:
        """Tune a forest. The time includes fitting the best."""
        forest = weald.RandomForestRegressor(
            self.job.n_trees, n_jobs=self.job.threads, random_state=1, progress=False
        )
        self.best[name] = weald.tune(forest, table.X, table.y, FOREST_GRID).table["error"][0] ** 0.5

    def weald_trees(self) -> None:
        """Tune a tree in the same way."""
        tree = weald.DecisionTreeRegressor(n_jobs=self.job.threads, random_state=1)
        self.best["weald"] = weald.tune(tree, self.frame, "y", TREE_GRID).table["error"][0]

    def ranger(self) -> Timed:
        """Loop over ranger, whose min.node.size is the largest node that is not split."""
        fit = (
            f"sqrt(ranger::ranger(x = x, y = frame$y, num.trees = {self.job.n_trees},"
            " mtry = max_features, min.node.size = min_samples_split - 1,"
            " sample.fraction = max_samples, write.forest = FALSE,"
            f" num.threads = {self.job.threads}, seed = 1, verbose = FALSE)$prediction.error)"
        )
        return self._loop_in_r("ranger", FOREST_GRID, fit)

    def rpart(self) -> Timed:
        """Loop over rpart, without the competing splits and surrogates that no error needs."""
        fit = (
            "min(rpart::rpart(y ~ ., frame, minsplit = min_samples_split, maxdepth = max_depth,"
            ' maxcompete = 0, maxsurrogate = 0)$cptable[, "xerror"])'
        )
        return self._loop_in_r("rpart", TREE_GRID, fit)

    def onedal(self) -> Callable[[], Timed]:
        """Prepare a loop over oneDAL, which needs text coded as numbers."""
        coded = self.job.train.coded()
        peer = OneDal(Job(coded, coded, self.job.n_trees, self.job.threads), oob_score=True)

        def loop(cells: list[dict[str, float]]) -> None:
            errors = []
            for cell in cells:
                peer.model.set_params(**cell)
                peer.fit()
                errors.append(coded.error(peer.model.oob_prediction_))
            self.best["onedal"] = min(errors)

        cells, scale = self._cells(FOREST_GRID)
        return lambda: Timed(scale * race({"loop": partial(loop, cells)}, 1)["loop"])

    def _loop_in_r(self, peer: str, grid: dict, fit: str) -> Timed:
        cells, scale = self._cells(grid)
        r.put("frame", self.frame)
        r.put("cells", pl.DataFrame(cells))
        r.run(f'loadNamespace("{peer}"); set.seed(1); x <- frame[names(frame) != "y"]')
        loop = r.run(f"errors <- sapply(seq_len(nrow(cells)), \\(i) with(cells[i, ], {fit}))")
        self.best[peer] = r.get("errors").min()
        return Timed(scale * loop.seconds)

    def _cells(self, grid: dict) -> tuple[list[dict[str, float]], float]:
        """The cells that a peer runs, and how many times more the grid has."""
        cells = list(ParameterGrid(grid))
        picks = np.random.default_rng(0).permutation(len(cells))[:: self.every]
        return [cells[at] for at in picks], len(cells) / len(picks)


def main() -> None:
    """Run both grids."""
    parser = command.parser(__doc__, ["ames"], PEERS)
    parser.set_defaults(repeats=1)
    parser.add_argument("--trees", type=int, default=500, help="default: 500")
    parser.add_argument(
        "--every", type=int, default=1, help="peers run one cell in this many, and are scaled up"
    )
    options = parser.parse_args()
    peers = command.announce(options, PEERS)

    ((_, table),) = tables.load(options.tables)
    train, test = table.split()
    searches = Searches(Job(train, test, options.trees, options.threads), options.every)

    # Both peers split text as ordered codes. weald is timed on those, and on sets of levels.
    forms = {"text as codes": train.coded(), "text as levels": train}
    loops = {"ranger": searches.ranger} if "ranger" in peers else {}
    loops |= {"onedal": searches.onedal()} if "onedal" in peers else {}
    own = {name: partial(searches.weald_forests, name, form) for name, form in forms.items()}
    seconds = race(own | loops, options.repeats)
    theirs = {name: seconds[name] for name in loops}
    print_ratios("96 forests", {name: {"weald": seconds[name]} | theirs for name in forms})
    print_table("Least OOB RMSE", {"ames": {name: searches.best[name] for name in seconds}})

    trees = {"weald": searches.weald_trees} | (
        {"rpart": searches.rpart} if "rpart" in peers else {}
    )
    print_ratios("128 trees", {"ames": race(trees, options.repeats)})
    print_table("Least relative error", {"ames": {name: searches.best[name] for name in trees}})


if __name__ == "__main__":
    main()
