"""The size of a forest: in memory, at the peak of loading, saving and pickling, and as a file."""

import pickle
import tempfile
from collections.abc import Callable
from pathlib import Path

import polars as pl

import weald
from corners import classes, numbers, real
from harness import command, memory
from harness.forests import Job, ScikitLearn, Weald
from harness.report import print_table
from harness.tables import TABLES, Table

CASES: dict[str, tuple[Callable[[], Table], int]] = {
    "concrete": (real("modeldata", "concrete", "compressive_strength"), 500),
    "ames": (TABLES["ames"], 500),
    "wages": (real("AER", "CPS1988", "wage"), 100),
    "loans": (real("modeldata", "lending_club", "Class"), 500),
    "friedman": (lambda: numbers(50_000, 10), 100),
    "5 classes": (lambda: classes(50_000, 20, 5), 100),
}
PEER_TREES = 20
"""scikit-learn grows no more trees than this. Its pickle is in proportion to their number."""


def costs(path: Path, threads: int) -> dict[str, float]:
    """Load a forest, and give its megabytes and the peak of each step as a multiple of them."""
    # The first use of each call takes memory of its own, for code and for threads.
    small = weald.RandomForestRegressor(threads, oob_score=False).fit([[0], [1]], [0, 1])
    small.save(path.with_name("small"))
    pickle.dumps(weald.load(path.with_name("small")))
    forest, loading = memory.use(lambda: weald.load(path))
    saving = memory.use(lambda: forest.save(path.with_name("copy")))[1]
    pickling = memory.use(lambda: pickle.dumps(forest))[1]
    return {
        "MB": loading.kept,
        "bytes a leaf": loading.kept * 1e6 / ((forest.n_nodes_ + forest.n_estimators) / 2),
        "peak of loading": loading.peak / loading.kept,
        "of saving": 1 + saving.peak / loading.kept,
        "of pickling": 1 + pickling.peak / loading.kept,
    }


def main() -> None:
    """Run the chosen tables."""
    options = command.parser(__doc__, CASES, ["sklearn"]).parse_args()
    peers = command.announce(options, {"sklearn": ScikitLearn.package})
    in_memory, on_disk = {}, {}
    for name in options.tables:
        load, n_trees = CASES[name]
        table = load()
        # In single precision, thresholds would be shorter than most users' are.
        X = table.X.with_columns(pl.col(pl.String).rank("dense")).cast(pl.Float64)
        table = Table(X, table.y, table.is_classification)
        ours = Weald(Job(table, table, n_trees, options.threads))
        ours.fit()
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "forest.weald")
            ours.model.save(path)
            in_memory[name] = memory.alone(costs, path, options.threads)
            own = path.stat().st_size
        on_disk[name] = {"MB": own / 1e6, "nodes a tree": ours.n_nodes() / n_trees}
        if peers:
            theirs = ScikitLearn(Job(table, table, PEER_TREES, options.threads))
            theirs.fit()
            other = len(pickle.dumps(theirs.model, pickle.HIGHEST_PROTOCOL)) * n_trees / PEER_TREES
            on_disk[name] |= {
                "sklearn, MB": other / 1e6,
                "its nodes a tree": theirs.n_nodes() / PEER_TREES,
                "ratio": f"{other / own:.1f}x",
            }
    print_table("A loaded forest, and peaks as multiples of its memory", in_memory)
    print_table("Its file, beside scikit-learn's pickle", on_disk)


if __name__ == "__main__":
    main()
