"""An exported model in onnxruntime, beside the model itself."""

import numpy as np
import onnx
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal


def run(model, X):
    """The outputs of the exported model, in order."""
    graph = model.to_onnx()
    onnx.checker.check_model(graph, full_check=True)
    session = pytest.importorskip("onnxruntime").InferenceSession(graph.SerializeToString())
    if not isinstance(X, pl.DataFrame):
        return session.run(None, {"X": np.asarray(X, dtype=np.float64)})

    def cells(port):
        column = X[port.name]
        if port.type == "tensor(string)":
            return column.cast(pl.String).fill_null("no level").to_numpy()
        column = column.dt.epoch("us") if column.dtype.is_temporal() else column
        return column.cast(pl.Float64).to_numpy()

    return session.run(None, {port.name: cells(port) for port in session.get_inputs()})


def assert_agrees(model, X, scale=None):
    outputs = run(model, X)
    if hasattr(model, "classes_"):
        probabilities = model.predict_proba(X)
        assert_allclose(outputs[1], probabilities, rtol=0, atol=1e-7)
        is_clear = (probabilities > probabilities.max(axis=1, keepdims=True) - 1e-6).sum(
            axis=1
        ) == 1
        assert_array_equal(outputs[0][is_clear], model.predict(X)[is_clear])
    else:
        expected = model.predict(X)
        tolerance = 1e-6 * (expected.std() if scale is None else scale)
        assert_allclose(outputs[0], expected, rtol=0, atol=tolerance, strict=True)
