"""Single trees: the cross-validated default beside rpart, and a full tree beside scikit-learn."""

from functools import partial

import numpy as np
import polars as pl
from sklearn import tree

import weald
from harness import command, r, tables
from harness.report import print_ratios, print_table
from harness.timing import race

PEERS = {"rpart": "r-rpart", "sklearn": "scikit-learn"}
DEFAULT_TABLES = ["ames", "diamonds"]
FULL_TABLES = ["dense", "friedman"]
FULL = {"cp": None, "cv": 0, "min_samples_split": 2, "max_depth": None}

Result = tuple[dict[str, float], dict[str, float]]


def default_fit(table: tables.Table, peers: list[str], threads: int, repeats: int) -> Result:
    """Times and node counts of the default regression tree, with 10-fold cross-validation."""
    frame = table.X.with_columns(target=pl.Series(table.y))
    model = weald.DecisionTreeRegressor(n_jobs=threads, random_state=0)
    fits = {"weald": partial(model.fit, frame, "target")}
    if "rpart" in peers:
        r.put("frame", frame)
        fits["rpart"] = partial(r.run, "model <- rpart::rpart(target ~ ., frame)")
    seconds, nodes = race(fits, repeats), {"weald": model.n_nodes_}
    if "rpart" in peers:
        nodes["rpart"] = r.get("nrow(model$frame)")[0]
    return seconds, nodes


def full_fit(table: tables.Table, peers: list[str], threads: int, repeats: int) -> Result:
    """Times and node counts of a tree grown until its leaves are pure."""
    X, y = np.ascontiguousarray(table.coded().X.to_numpy()), table.y
    kind = "DecisionTreeClassifier" if table.is_classification else "DecisionTreeRegressor"
    models = {
        "weald": getattr(weald, kind)(**FULL, n_jobs=threads),
        "no surrogates": getattr(weald, kind)(**FULL, n_jobs=threads, max_surrogates=0),
        "one thread": getattr(weald, kind)(**FULL, n_jobs=1),
    }
    if "sklearn" in peers:
        models["sklearn"] = getattr(tree, kind)(random_state=0)
    seconds = race({name: partial(model.fit, X, y) for name, model in models.items()}, repeats)
    nodes = {"weald": models["weald"].n_nodes_}
    if "sklearn" in peers:
        nodes["sklearn"] = models["sklearn"].tree_.node_count
    return seconds, nodes


def main() -> None:
    """Run the chosen tables and peers."""
    parser = command.parser(__doc__, DEFAULT_TABLES + FULL_TABLES, PEERS)
    parser.add_argument("--rows", type=int, help="use only the first rows of each table")
    options = parser.parse_args()
    peers = command.announce(options, PEERS)

    default, full, variants, nodes = {}, {}, {}, {}
    for name, whole in tables.load(options.tables):
        rows = slice(options.rows)
        table = tables.Table(whole.X[rows], whole.y[rows], whole.is_classification)
        print(f"{name}: {table.X.height:,} x {table.X.width}", flush=True)
        if name in DEFAULT_TABLES:
            default[name], nodes[name] = default_fit(table, peers, options.threads, options.repeats)
        else:
            full[name], nodes[name] = full_fit(table, peers, options.threads, options.repeats)
            own = {way: full[name].pop(way) for way in ("no surrogates", "one thread")}
            variants[name] = {"as above": full[name]["weald"], **own}

    if default:
        print_ratios("Default tree with 10-fold cross-validation", default, unit="ms")
    if full:
        print_ratios("Fully grown tree", full)
        print_table("weald's fully grown tree, s", variants)
    print_table("Nodes", nodes)


if __name__ == "__main__":
    main()
