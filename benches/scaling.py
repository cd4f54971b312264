"""How a fit's time and memory follow its rows and threads. Memory is measured on Linux only."""

import ctypes
import re
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from time import perf_counter, process_time

from forest import TREES
from harness import command, tables
from harness.forests import Forest, Job, ScikitLearn, Weald
from harness.report import print_table
from harness.tables import Table
from harness.timing import race


def megabytes(kind: Callable[[Job], Forest], job: Job) -> float:
    """The peak memory of a fit, above what its input takes, in a process of its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_peak, kind, job).result()


def _peak(kind: Callable[[Job], Forest], job: Job) -> float:
    def status(field: str) -> float:
        return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e3

    forest = kind(job)
    # Memory that preparing the input freed must not be there to reuse, nor count as the peak.
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = status("VmRSS")
    forest.fit()
    return status("VmHWM") - before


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
        peak = megabytes(Weald, job)
        memory[name] = {"weald": peak} | {peer: megabytes(ScikitLearn, job) for peer in peers}
        rows[name] = {
            "time": f"{seconds['all'] / seconds['tenth']:.1f}x",
            "memory": f"{peak / megabytes(Weald, jobs['tenth']):.1f}x",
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
