"""How a fit's time and memory follow its rows and threads. Memory is measured on Linux only."""

from dataclasses import replace
from time import perf_counter, process_time

from forest import TREES
from harness import command, tables
from harness.forests import Job, ScikitLearn, Weald
from harness.memory import fit_alone
from harness.report import print_table
from harness.tables import Table
from harness.timing import race


def idle_share(job: Job) -> float:
    """The serial share of a fit's work, from the time for which its threads stood idle."""
    forest, wall, busy = Weald(job), perf_counter(), process_time()
    forest.fit()
    wall, busy = perf_counter() - wall, process_time() - busy
    return (job.threads * wall - busy) / (job.threads - 1) / busy


def tenth(table: Table) -> Table:
    """The first tenth of the rows, which are in random order."""
    return replace(table, X=table.X[: len(table.y) // 10], y=table.y[: len(table.y) // 10])


def main() -> None:
    """Run the chosen tables."""
    options = command.parser(__doc__, ["flights", "dense"], ["sklearn"]).parse_args()
    peers = command.announce(options, {"sklearn": ScikitLearn.package})
    memory, rows, threads = {}, {}, {}
    for name, table in tables.load(options.tables):
        job = Job(*table.coded().split(), TREES[name], options.threads)
        jobs = {"all": job, "tenth": replace(job, train=tenth(job.train))}
        jobs["one thread"] = replace(job, threads=1)
        seconds = race({key: Weald(job).fit for key, job in jobs.items()}, options.repeats)
        peak = fit_alone(Weald, job).megabytes
        theirs = {peer: fit_alone(ScikitLearn, job).megabytes for peer in peers}
        memory[name] = {"weald": peak} | theirs
        rows[name] = {
            "time": f"{seconds['all'] / seconds['tenth']:.1f}x",
            "memory": f"{peak / fit_alone(Weald, jobs['tenth']).megabytes:.1f}x",
        }
        if job.threads > 1:
            threads[name] = {
                "speed-up": f"{seconds['one thread'] / seconds['all']:.2f}x",
                "serial share": f"{min(idle_share(job) for _ in range(options.repeats)):.1%}",
            }
    print_table("Peak memory above the input, MB", memory)
    print_table("The cost of ten times the rows", rows)
    print_table(f"{options.threads} threads against one", threads)


if __name__ == "__main__":
    main()
