"""Fit and predict on a Dask cluster. It needs the extra `weald[dask]`."""

from weald.dask._fit import fit
from weald.dask._predict import predict

__all__ = ["fit", "predict"]
