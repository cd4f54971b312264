"""A model's predictions in other systems: a polars query, and ONNX."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from weald._base import onnx
from weald._base.expressions import expression
from weald._base.model import Model
from weald._base.predictor import ModelT
from weald._base.rules import one_of

if TYPE_CHECKING:
    from onnx import ModelProto


class Exportable(Model[ModelT]):
    """A model that can be written out for another system to run."""

    def as_expression(self, method: str = "predict", **arguments: Any) -> pl.Expr:
        """Predict inside a polars query, which may be lazy or streaming.

        The expression keeps the present fit. It finds the features by name, or if the model was
        fitted on an array, takes all of the query's columns in order.

        Parameters
        ----------
        method : str, default="predict"
            The model's "predict", or any of its methods whose name starts with "predict_".
        **arguments
            For that method, such as `coverage` for "predict_interval".

        Returns
        -------
        polars.Expr
            The column `prediction`. For "predict_proba" it is `probabilities`, a struct of
            `probability_<label>`, and for "predict_interval" it is `interval`, a struct of `lower`
            and `upper`. Any other table is a struct, and any other matrix an array for each row.
            With several targets, `prediction` is a struct of `prediction_<target>`.

        Examples
        --------
        >>> import polars as pl, weald
        >>> homes = pl.DataFrame({"town": ["Rye", "Hove"] * 20, "price": [5, 9] * 20})
        >>> model = weald.RandomForestRegressor().fit(homes, "price")
        >>> homes.lazy().with_columns(model.as_expression()).collect().row(1)
        ('Hove', 9, 9.0)
        """
        methods = (name for name in dir(type(self)) if name.partition("_")[0] == "predict")
        one_of(*methods).check(method=method)
        return expression(partial(self._predict_column, method, arguments), self._native.schema)

    def to_onnx(self) -> "ModelProto":
        """Export the model's `predict` and `predict_proba` to ONNX. Needs the `onnx` extra.

        The graph has an input of shape (n_rows,) for each feature, under its name: strings for
        text, and float64 for all else. NaN and any string that is not a level are missing. A
        model that was fitted on an array of numbers has one float64 input instead, `X`.

        Returns
        -------
        onnx.ModelProto
            Its outputs are `prediction`, and for a classifier `probabilities`.

        Raises
        ------
        ValueError
            If the model does something that ONNX cannot express.

        Examples
        --------
        >>> import polars as pl, weald
        >>> frame = pl.DataFrame({"town": ["Rye", "Hove"] * 20, "price": [5, 9] * 20})
        >>> graph = weald.RandomForestRegressor().fit(frame, "price").to_onnx().graph
        >>> [port.name for port in (*graph.input, *graph.output)]
        ['town', 'prediction']
        """
        return onnx.export(self._native.to_onnx, type(self).__name__, self._task)

    def _predict_column(self, method: str, arguments: dict[str, Any], X: Any) -> pl.Series:
        """What one of the `predict` methods answers, as a single column."""
        if method == "predict" and self.n_outputs_ > 1:
            columns = self._task.prediction_columns("prediction", self._values(X, **arguments))
            return pl.DataFrame(columns).to_struct("prediction")
        answer = getattr(self, method)(X, **arguments)
        if method == "predict_interval":
            return pl.DataFrame(answer, ["lower", "upper"], orient="row").to_struct("interval")
        if isinstance(answer, pl.DataFrame):
            return answer.to_struct("prediction")
        if isinstance(answer, list):  # An array for each target.
            answer = np.concatenate(answer, axis=-1)
        return pl.Series("prediction", answer)
