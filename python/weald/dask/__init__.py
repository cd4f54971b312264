"""Fit and predict on a Dask cluster. It needs the `dask` extra."""

from weald._extras import needing_extra

with needing_extra("dask"):
    from weald.dask._fit import fit
    from weald.dask._predict import predict

__all__ = ["fit", "predict"]
