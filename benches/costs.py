"""What text, gaps, weights and each form of input add to the cost of a plain numeric fit."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from corners import classes, many_levels, real_weights, with_gaps
from harness import command, tables
from harness.forests import Job
from harness.report import print_table
from harness.tables import Table
from harness.timing import race

TABLES: dict[str, tuple[Callable[[], Table], int]] = {
    "ames": (tables.TABLES["ames"], 200),
    "diamonds": (tables.TABLES["diamonds"], 40),
    "flights": (tables.TABLES["flights"], 8),
    "10,000 levels": (many_levels, 10),
    "5 classes": (lambda: classes(50_000, 20, 5), 20),
}


def per_node(job: Job, repeats: int, **settings: Any) -> dict[str, str]:
    """The time for each node grown, over that of the table coded as numbers."""
    table, plain = job.train, job.train.coded()
    inputs = {"plain": (plain.X, None), "30% missing": (with_gaps(plain, 0.3).X, None)}
    inputs["weights"] = (plain.X, real_weights(table))
    if pl.String in table.X.dtypes:
        inputs["text"] = (table.X, None)
    models = {name: forest(job, job.n_trees, **settings) for name in inputs}
    fits = {name: partial(models[name].fit, X, table.y, w) for name, (X, w) in inputs.items()}
    cost = {name: time / models[name].n_nodes_ for name, time in race(fits, repeats).items()}
    return {name: f"{cost[name] / cost['plain']:.2f}x" for name in inputs if name != "plain"}


def per_form(job: Job, repeats: int) -> dict[str, str]:
    """Reading and ranking each form of the table, as a share of a default fit of 500 trees."""
    X, y = job.train.X, job.train.y
    array = job.train.coded().X.to_numpy(order="c")
    forms = {
        "polars": X,
        "pandas": X.to_pandas(),
        "numpy, by rows": array,
        "numpy, by columns": np.asfortranarray(array),
        "sparse": sparse.csr_array(array),
    }
    # A lone root costs next to nothing beyond its table.
    root = forest(job, 1, min_samples_split=len(y) + 1)
    reads = {name: partial(root.fit, form, y) for name, form in forms.items()}
    seconds = race(reads | {"fit": partial(forest(job, job.n_trees).fit, X, y)}, repeats)
    whole = seconds.pop("fit") * 500 / job.n_trees
    return {name: f"{time * 1e3:.1f} ms, {time / whole:.2%}" for name, time in seconds.items()}


def forest(job: Job, n_trees: int, **settings: Any) -> Any:
    """An unfitted forest, without out-of-bag error."""
    return job.estimator(
        "weald",
        n_estimators=n_trees,
        oob_score=False,
        n_jobs=job.threads,
        random_state=1,
        **settings,
    )


def main() -> None:
    """Run the chosen tables."""
    options = command.parser(__doc__, TABLES, []).parse_args()
    command.announce(options, {})
    nodes, leaves, forms = {}, {}, {}
    for name in options.tables:
        make, n_trees = TABLES[name]
        job = Job(*make().split(), n_trees, options.threads)
        nodes[name], forms[name] = per_node(job, options.repeats), per_form(job, options.repeats)
        leaves[name] = per_node(job, options.repeats, min_samples_leaf=5)
    print_table("Time per node, over that of plain numbers", nodes)
    print_table("The same with min_samples_leaf=5", leaves)
    print_table("Reading and ranking the table, and its share of a 500-tree fit", forms)


if __name__ == "__main__":
    main()
