"""Fit of a forest by absolute error: weald beside scikit-learn."""

from typing import Any

import polars as pl
from sklearn.datasets import make_friedman1
from sklearn.metrics import mean_absolute_error

from harness import command
from harness.forests import Job, ScikitLearn, Weald
from harness.report import print_ratios, print_table
from harness.tables import Table
from harness.timing import race

TABLES = ["friedman"]
PEERS = {"scikit-learn": ScikitLearn}


class AbsoluteErrorJob(Job):
    """The usual forest, but for its criterion."""

    def estimator(self, module: str, **settings: Any) -> Any:
        return super().estimator(module, criterion="absolute_error", **settings)


def main() -> None:
    """Run the chosen peers."""
    parser = command.parser(__doc__, TABLES, PEERS)
    parser.add_argument("--trees", type=int, default=10, help="default: 10")
    options = parser.parse_args()
    peers = command.announce(options, {name: peer.package for name, peer in PEERS.items()})

    # Of these rows, 20,000 are fitted.
    X, y = make_friedman1(25_000, 20, noise=1.0, random_state=0)
    table = Table(pl.DataFrame(X), y, is_classification=False)
    job = AbsoluteErrorJob(*table.split(), options.trees, options.threads)
    forests = {"weald": Weald(job)} | {name: PEERS[name](job) for name in peers}
    seconds = race({name: own.fit for name, own in forests.items()}, options.repeats)
    errors = {name: mean_absolute_error(job.test.y, own.predict()) for name, own in forests.items()}

    print_ratios(f"Fit {options.trees} trees", {"friedman": seconds})
    print_table("Mean absolute error on held-out rows", {"friedman": errors})
    print_table("Nodes", {"friedman": {name: own.n_nodes() for name, own in forests.items()}})


if __name__ == "__main__":
    main()
