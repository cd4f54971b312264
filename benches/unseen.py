"""Fit and prediction on real tables that the kernels were not tuned on."""

from collections import defaultdict

from forest import measure
from harness import command
from harness.forests import PEERS, Job
from harness.report import print_ratios, print_table
from harness.tables import Table, r_dataset

# Each table's package, item and target, and the columns that would give the target away.
TABLES = {
    "attrition": ("modeldata", "attrition", "Attrition", []),
    "churn": ("modeldata", "mlc_churn", "churn", []),
    "hotels": ("modeldata", "hotel_rates", "avg_price_per_room", ["arrival_date"]),
    "deliveries": ("modeldata", "deliveries", "time_to_delivery", []),
    "meats": ("modeldata", "meats", "fat", ["water", "protein"]),
    "leaves": ("modeldata", "leaf_id_flavia", "species", []),
    "computers": ("Ecdat", "Computers", "price", []),
    "fishing": ("Ecdat", "Fishing", "mode", ["price", "catch"]),
    "doctors": ("AER", "NMES1988", "visits", []),
    "health": ("AER", "HealthInsurance", "education", []),
    "wages": ("ISLR", "Wage", "wage", ["logwage"]),
    "storms": ("dplyr", "storms", "status", ["category"]),
}


def load(package: str, item: str, target: str, dropped: list[str]) -> Table:
    """The table's complete rows, once the columns that are mostly empty have gone."""
    frame = r_dataset(package, item).drop(dropped)
    kept = [column.name for column in frame if column.null_count() < frame.height / 4]
    return Table.from_frame(frame.select(kept).drop_nulls(), target)


def main() -> None:
    """Run the chosen tables and peers."""
    parser = command.parser(__doc__, TABLES, PEERS)
    parser.add_argument("--trees", type=int, default=200)
    options = parser.parse_args()
    peers = command.announce(options, {name: peer.package for name, peer in PEERS.items()})

    results = defaultdict(dict)
    for name in options.tables:
        table = load(*TABLES[name])
        task = f"{table.y.max() + 1} classes" if table.is_classification else "numbers"
        print(f"{name}: {table.X.height:,} x {table.X.width}, {task}", flush=True)
        job = Job(*table.coded().split(), options.trees, options.threads)
        for kind, figures in measure(job, peers, options.repeats).items():
            results[kind][name] = figures
    print_ratios("Fit on 80% of the rows", results["fit"])
    print_ratios("Predict the other 20%", results["predict"], unit="ms")
    print_table("Test error: RMSE or error rate", results["error"])


if __name__ == "__main__":
    main()
