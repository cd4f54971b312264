"""Fit of one forest to several targets: weald beside scikit-learn."""

import numpy as np
import polars as pl
from sklearn.metrics import r2_score

from harness import command
from harness.forests import Job, ScikitLearn, Weald
from harness.report import print_ratios, print_table
from harness.tables import Table
from harness.timing import race

# Each target is Friedman's first function of five columns, which start this far after the last's.
SHIFTS = {"friedman": 0, "friedman-shifted": 2}
PEERS = {"scikit-learn": ScikitLearn}


def friedman(n_targets: int, shift: int) -> Table:
    """A table of 25,000 x 20, of which 20,000 rows are fitted. Each target has its own noise."""
    random = np.random.default_rng(0)
    X = random.random((25_000, 20))

    def target(at: int) -> np.ndarray:
        a, b, c, d, e = np.roll(X, -at * shift, axis=1).T[:5]
        return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e

    Y = np.column_stack([target(at) for at in range(n_targets)])
    return Table(pl.DataFrame(X), Y + random.normal(size=Y.shape), is_classification=False)


def main() -> None:
    """Run the chosen tables and peers."""
    parser = command.parser(__doc__, SHIFTS, PEERS)
    parser.add_argument("--targets", type=int, default=8, help="default: 8")
    parser.add_argument("--trees", type=int, default=10, help="default: 10")
    options = parser.parse_args()
    peers = command.announce(options, {name: peer.package for name, peer in PEERS.items()})

    seconds, scores = {}, {}
    for table in options.tables:
        job = Job(*friedman(options.targets, SHIFTS[table]).split(), options.trees, options.threads)
        forests = {"weald": Weald(job)} | {name: PEERS[name](job) for name in peers}
        seconds[table] = race({name: own.fit for name, own in forests.items()}, options.repeats)
        scores[table] = {name: r2_score(job.test.y, own.predict()) for name, own in forests.items()}

    print_ratios(f"Fit {options.trees} trees to {options.targets} targets", seconds)
    print_table("Mean R² on held-out rows", scores)


if __name__ == "__main__":
    main()
