"""What every benchmark does first: read its options and find out what it runs on."""

import argparse
import platform
import re
from collections.abc import Collection, Mapping
from importlib import metadata
from pathlib import Path

import joblib

from . import r


def parser(about: str, tables: Collection[str], peers: Collection[str]) -> argparse.ArgumentParser:
    """A parser of the options that benchmarks have in common."""
    options = argparse.ArgumentParser(description=about)
    options.add_argument("--tables", nargs="+", choices=tables, default=list(tables))
    options.add_argument("--peers", nargs="*", choices=peers, default=list(peers))
    options.add_argument("--repeats", type=int, default=3, help="the best run counts (default: 3)")
    options.add_argument("--threads", type=int, default=joblib.cpu_count(), help="default: all")
    return options


def announce(options: argparse.Namespace, packages: Mapping[str, str]) -> list[str]:
    """Print the hardware and versions, and return the chosen peers that are installed.

    `packages` gives each peer's package: a Python distribution, or `r-NAME` for one of R's.
    """
    print(f"{_processor()}, {platform.system()}, Python {platform.python_version()}")
    print(f"{options.threads} threads, best of {options.repeats} runs")
    versions = {peer: _version(packages[peer]) for peer in options.peers}
    print("weald", _version("weald") or "from source")
    for peer, version in versions.items():
        print(f"{peer}: {packages[peer]}", version or "is not installed, skipped")
    return [peer for peer, version in versions.items() if version]


def _version(package: str) -> str | None:
    if package.startswith("r-"):
        return r.version(package.removeprefix("r-"))
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _processor() -> str:
    # On Linux the platform module does not know the model.
    listing = Path("/proc/cpuinfo").read_text() if platform.system() == "Linux" else ""
    model = re.search(r"model name\s*: (.*)", listing)
    return model[1] if model else platform.processor() or platform.machine()
