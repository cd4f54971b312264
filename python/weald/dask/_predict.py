"""Predicting a Dask collection, one partition at a time."""

from copy import copy
from typing import Any, Literal

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.distributed import default_client

from weald.dask._send import send


def predict(model: Any, X: Any, *, method: Literal["predict", "predict_proba"] = "predict") -> Any:
    """Predict each partition where it lies. The model is sent to the cluster once.

    Parameters
    ----------
    model : fitted tree or forest
        It need not have been fitted with Dask.
    X : Dask DataFrame or Dask Array
        The rows. Any other table is predicted here and at once.
    method : {"predict", "predict_proba"}, default="predict"
        Which of the model's answers to give.

    Returns
    -------
    Dask Series, DataFrame or Array
        Lazy, and partitioned as `X` is. A DataFrame gives the Series `prediction`, or a column
        `probability_<label>` for each class, on its own index. Several targets stand side by
        side, named as in `predict_table`.

    Examples
    --------
    >>> import dask.dataframe as dd, weald.dask
    >>> X = dd.from_dict({"x": [1, 2] * 20}, npartitions=2)
    >>> forest = weald.RandomForestRegressor().fit(X.compute(), [5, 9] * 20)
    >>> weald.dask.predict(forest, X).head(2).tolist()
    [5.0, 9.0]
    """
    if method not in ("predict", "predict_proba") or not hasattr(model, method):
        raise ValueError(
            f"method={method!r} is not valid: use 'predict', or for a classifier 'predict_proba'"
        )
    model = copy(model)  # A later fit must not reach the lazy result.
    # Answering for no rows finds a missing column now, and shows the type of the result.
    if isinstance(X, dd.DataFrame):
        meta = _predict_frame(X._meta, model, method)
        return X.map_partitions(_predict_frame, _placed(model), method, meta=meta)
    if not isinstance(X, da.Array):
        return getattr(model, method)(X)
    meta = _predict_array(np.empty((0, *X.shape[1:])), model, method)
    X = X.rechunk({1: -1})
    shape = {"drop_axis": 1} if meta.ndim == 1 else {"chunks": (X.chunks[0], meta.shape[1:])}
    return X.map_blocks(_predict_array, _placed(model), method, meta=meta, **shape)


def _placed(model: Any) -> Any:
    try:
        client = default_client()
    except ValueError:  # Without a cluster, Dask computes on threads of this process.
        return dask.delayed(model, traverse=False)
    return dask.delayed(send(client, model))


def _predict_array(X: Any, model: Any, method: str) -> Any:
    answer = getattr(model, method)(X)
    return np.hstack(answer) if isinstance(answer, list) else answer


def _predict_frame(X: pd.DataFrame, model: Any, method: str) -> pd.Series | pd.DataFrame:
    values = _predict_array(X, model, method)
    if values.ndim == 1:
        return pd.Series(values, X.index, values.dtype, name="prediction")
    task = model._task
    names = task.output_names if method == "predict_proba" else task.prediction_names("prediction")
    return pd.DataFrame(values, X.index, names)
