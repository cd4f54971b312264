"""Fit and batch prediction of random forests: weald beside each peer, at equal settings."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from harness import command, tables
from harness.chart import draw_leads
from harness.forests import PEERS, Job, Weald
from harness.report import print_ratios, print_table
from harness.timing import race

TREES = {
    "ames": 500,
    "caravan": 500,
    "speech": 500,
    "diamonds": 100,
    "flights": 40,
    "dense": 40,
    "friedman": 40,
    "fashion": 40,
}


def measure(job: Job, peers: Iterable[str], repeats: int) -> dict[str, dict[str, object]]:
    """Do one job with every library, and return each kind of figure by library."""
    forests = {"weald": Weald(job)} | {peer: PEERS[peer](job) for peer in peers}
    fits = {name: forest.fit for name, forest in forests.items() if forest.trains}
    fit = race(fits | {"oob": Weald(job, oob_score=True).fit}, repeats)
    with_oob = fit.pop("oob")
    for forest in forests.values():
        if not forest.trains:
            forest.fit()
    return {
        "fit": fit,
        "predict": race({name: forest.predict for name, forest in forests.items()}, repeats),
        "error": {name: job.test.error(forest.predictions()) for name, forest in forests.items()},
        "nodes": {name: count for name in fits if (count := forests[name].n_nodes())},
        "oob": {"off": fit["weald"], "on": with_oob, "added": f"{with_oob / fit['weald'] - 1:.0%}"},
    }


def main() -> None:
    """Run the chosen tables and peers."""
    parser = command.parser(__doc__, TREES, PEERS)
    parser.add_argument("--trees", type=int, help="default: 40 to 500, by the size of the table")
    parser.add_argument("--chart", type=Path, help="a PNG file in which to draw the ratios")
    options = parser.parse_args()
    peers = command.announce(options, {name: peer.package for name, peer in PEERS.items()})

    results = defaultdict(dict)
    for name, table in tables.load(options.tables):
        job = Job(*table.coded().split(), options.trees or TREES[name], options.threads)
        print(f"{name}: {table.X.height:,} x {table.X.width}, {job.n_trees} trees", flush=True)
        for kind, figures in measure(job, peers, options.repeats).items():
            results[kind][name] = figures

    print_ratios("Fit on 80% of the rows", results["fit"])
    print_ratios("Predict the other 20%", results["predict"], unit="ms")
    print_table("Test error: RMSE or error rate", results["error"])
    print_table("Nodes", results["nodes"])
    print_table("weald's fit with out-of-bag error, s", results["oob"])
    if options.chart:
        draw_leads({"Fit": results["fit"], "Predict": results["predict"]}, options.chart)


if __name__ == "__main__":
    main()
