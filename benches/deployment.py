"""A forest in service: the size of its file, the time to load it, and the time for one row."""

import pickle
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from time import perf_counter
from typing import Any

import weald
from harness import command, tables
from harness.forests import PEERS, Job, OnnxRuntime, ScikitLearn, Weald
from harness.report import print_ratios, print_table
from harness.timing import Timed, race

TREES = {"ames": 500, "caravan": 500, "diamonds": 100, "friedman": 20}
SERVING_PEERS = ["sklearn", "onnxruntime", "onedal"]
ROWS_PER_TURN = 500


def files(ours: Weald, theirs: ScikitLearn, repeats: int) -> dict[str, dict[str, Any]]:
    """Compare a model file with the pickle of scikit-learn's forest, in size and time to load."""
    with tempfile.TemporaryDirectory() as folder:
        saved, pickled = Path(folder, "forest.weald"), Path(folder, "forest.pickle")
        ours.model.save(saved)
        pickled.write_bytes(pickle.dumps(theirs.model, pickle.HIGHEST_PROTOCOL))

        def unpickle() -> Any:
            with pickled.open("rb") as file:
                return pickle.load(file)

        own, other = saved.stat().st_size, pickled.stat().st_size
        return {
            "size": {
                "weald, MB": own / 1e6,
                "sklearn, MB": other / 1e6,
                "ratio": f"{other / own:.1f}x",
                "weald's nodes": ours.n_nodes(),
                "sklearn's nodes": theirs.n_nodes(),
            },
            "load": race({"weald": lambda: weald.load(saved), "sklearn": unpickle}, repeats),
        }


def row_by_row(predict: Callable[[Any], Any], rows: Sequence[Any]) -> Callable[[], Timed]:
    """Time the mean call, on a different row each time so that no path stays in the cache."""

    def run() -> Timed:
        start = perf_counter()
        for row in rows:
            predict(row)
        return Timed((perf_counter() - start) / len(rows))

    return run


def measure(table: tables.Table, job: Job, peers: Collection[str], repeats: int) -> dict[str, Any]:
    """Serve one job's forest with every library, and return each kind of figure by library."""
    ours = Weald(job, oob_score=True)
    ours.fit()
    rows = [row[None] for row in ours.X_test[:ROWS_PER_TURN]]
    calls = {"weald": row_by_row(ours.model.predict, rows)}
    figures = {}
    if {"sklearn", "onnxruntime"} & set(peers):
        theirs = OnnxRuntime(job) if "onnxruntime" in peers else ScikitLearn(job)
        theirs.fit()
        figures |= files(ours, theirs, repeats)
    if "onnxruntime" in peers:
        calls["onnxruntime"] = row_by_row(lambda row: theirs.session.run(None, {"X": row}), rows)
    if "onedal" in peers:
        onedal = PEERS["onedal"](job)
        onedal.fit()
        calls["onedal"] = row_by_row(onedal.model.predict, rows)

    train, test = table.split()
    on_frames = job.estimator("weald", **ours.model.get_params()).fit(train.X, train.y)
    frames = [test.X.slice(row, 1) for row in range(len(rows))]
    seconds = race(calls | {"frame": row_by_row(on_frames.predict, frames)}, repeats)
    frame = seconds.pop("frame")
    return figures | {"row": seconds, "frame": seconds | {"weald": frame}}


def main() -> None:
    """Run the chosen tables and peers."""
    parser = command.parser(__doc__, TREES, SERVING_PEERS)
    parser.add_argument("--trees", type=int, help="default: 20 to 500, by the size of the table")
    options = parser.parse_args()
    peers = command.announce(options, {name: PEERS[name].package for name in SERVING_PEERS})

    warnings.simplefilter("ignore", weald.WealdWarning)  # A few test rows have new levels.
    results = defaultdict(dict)
    for name, table in tables.load(options.tables):
        job = Job(*table.coded().split(), options.trees or TREES[name], options.threads)
        print(f"{name}: {table.X.height:,} x {table.X.width}, {job.n_trees} trees", flush=True)
        for kind, figures in measure(table, job, peers, options.repeats).items():
            results[kind][name] = figures

    if results["size"]:
        print_table("The model's file beside scikit-learn's pickle", results["size"])
        print_ratios("Load that file", results["load"], unit="ms")
    print_ratios("One numpy row", results["row"], unit="µs")
    title = "One-row polars frame with its text columns, beside the peers' numpy row"
    print_ratios(title, results["frame"], unit="µs")


if __name__ == "__main__":
    main()
