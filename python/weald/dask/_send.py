"""Putting a large object on a cluster."""

from typing import TypeVar

import dask
from dask.distributed import Client, Future

T = TypeVar("T")


def send(client: Client, value: object) -> Future:
    """Send a value once, for any number of tasks to use.

    It goes as a task, which the scheduler can run again. Scattered data would die with its worker.
    """
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
        return client.submit(_sent, value, pure=False)


def _sent(value: T) -> T:
    return value
