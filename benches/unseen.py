"""Fit and prediction on real tables that the kernels were not tuned on."""

from collections import defaultdict

from forest import measure
from harness import command
from harness.forests import PEERS, Job
from harness.report import print_ratios, print_table
from harness.tables import Table, r_dataset

# Each table's package, item and target, and the columns that would give the target away.
TABLES = {
    "credit": ("modeldata", "credit_data", "Status", []),
    "colleges": ("ISLR", "College", "Private", []),
    "riders": ("modeldata", "Chicago", "ridership", ["date"]),
    "yield": ("modeldata", "chem_proc_yield", "yield", []),
    "interest": ("openintro", "loans_full_schema", "interest_rate", ["grade", "sub_grade"]),
    "contacts": ("Ecdat", "DoctorContacts", "mdu", []),
    "spending": ("Ecdat", "VietNamH", "lnmed", []),
    "earnings": ("AER", "PSID7682", "wage", ["id"]),
    "jobs": ("Ecdat", "Males", "occupation", ["nr"]),
    "votes": ("carData", "Chile", "vote", []),
    "weather": ("mosaicData", "Weather", "city", ["date"]),
    "students": ("AER", "CollegeDistance", "ethnicity", []),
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
