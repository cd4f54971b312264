"""Run peers in R, timed inside R, so that neither starting it nor passing data counts."""

import os
import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from .timing import Timed

RSCRIPT = os.environ.get("RSCRIPT", "Rscript")

# One line of code in, one line out. Whatever the code itself prints goes to stderr.
_SERVE = """
local({
  input <- file("stdin", "r")
  while (length(line <- readLines(input, 1))) {
    sink(stderr())
    start <- Sys.time()
    eval(str2lang(line), globalenv())
    seconds <- difftime(Sys.time(), start, units = "secs")
    sink()
    writeLines(format(as.numeric(seconds)))
  }
})
"""


def version(package: str) -> str | None:
    """The version of an R package, or None if it or R is not installed."""
    command = [RSCRIPT, "-e", f'cat(format(packageVersion("{package}")))']
    try:
        return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL)
    except (FileNotFoundError, subprocess.CalledProcessError):
        return None


def run(code: str) -> Timed:
    """Evaluate one line of R. Its variables stay for later calls."""
    session = _session()
    print(f"{{{code}}}", file=session.stdin, flush=True)
    if not (reply := session.stdout.readline()):
        raise RuntimeError(f"R stopped on: {code}")
    return Timed(float(reply))


def put(name: str, value: np.ndarray | pl.DataFrame) -> None:
    """Set an R variable to a vector, a matrix, or a data frame with text as factors."""
    with TemporaryDirectory() as folder:
        path = Path(folder, name).as_posix()
        if isinstance(value, pl.DataFrame):
            value.write_csv(path)
            run(f'{name} <- read.csv("{path}", stringsAsFactors = TRUE, na.strings = "")')
        else:
            value.astype(np.float64).ravel(order="F").tofile(path)
            run(f'{name} <- readBin("{path}", "double", {value.size})')
            if value.ndim == 2:
                run(f"dim({name}) <- c{value.shape}")


def get(expression: str) -> np.ndarray:
    """The value of an R expression, as a flat array of numbers."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "value").as_posix()
        run(f'writeBin(as.double({expression}), "{path}")')
        return np.fromfile(path)


@cache
def _session() -> subprocess.Popen[str]:
    # R ends when its input closes, which it does when Python exits.
    pipe = subprocess.PIPE
    return subprocess.Popen([RSCRIPT, "-e", _SERVE], stdin=pipe, stdout=pipe, text=True)
