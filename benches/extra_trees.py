"""Fit of extremely randomised trees: weald's random splits beside each peer's extra trees."""

from collections import defaultdict
from importlib import import_module
from typing import Any

from forest import TREES
from harness import command, tables
from harness.forests import Job, OneDal, ScikitLearn, Weald
from harness.report import print_ratios, print_table
from harness.timing import race

PEERS = {"onedal": OneDal, "sklearn": ScikitLearn}


class ExtraTreesJob(Job):
    """One random split for each feature tried, and every row in every tree."""

    def estimator(self, module: str, **settings: Any) -> Any:
        # Without the bootstrap every library counts a node's rows alike.
        settings |= {"bootstrap": False, "min_samples_split": self.min_draws_split}
        if module == "weald":
            return super().estimator(module, splitter="random", **settings)
        task = "Classifier" if self.train.is_classification else "Regressor"
        return getattr(import_module(module), f"ExtraTrees{task}")(**settings)


def main() -> None:
    """Run the chosen tables and peers."""
    parser = command.parser(__doc__, TREES, PEERS)
    parser.add_argument("--trees", type=int, help="default: 40 to 500, by the size of the table")
    options = parser.parse_args()
    peers = command.announce(options, {name: peer.package for name, peer in PEERS.items()})

    fit, error, nodes = {}, defaultdict(dict), defaultdict(dict)
    for name, table in tables.load(options.tables):
        job = ExtraTreesJob(*table.coded().split(), options.trees or TREES[name], options.threads)
        print(f"{name}: {table.X.height:,} x {table.X.width}, {job.n_trees} trees", flush=True)
        forests = {"weald": Weald(job)} | {peer: PEERS[peer](job) for peer in peers}
        fit[name] = race({key: forest.fit for key, forest in forests.items()}, options.repeats)
        for key, forest in forests.items():
            error[name][key] = job.test.error(forest.predictions())
            nodes[name][key] = forest.n_nodes()

    print_ratios("Fit on 80% of the rows", fit)
    print_table("Test error: RMSE or error rate", error)
    print_table("Nodes", nodes)


if __name__ == "__main__":
    main()
