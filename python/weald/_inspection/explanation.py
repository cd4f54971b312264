"""SHAP values and partial dependence, for forests and single trees alike."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from weald._base.model import Model
from weald._base.predictor import ModelT
from weald._base.rules import FLAG, whole
from weald._data.arguments import per_row
from weald._data.columns import as_column, is_instance, plain_cells
from weald._data.tables import collected
from weald._data.training import feature_positions
from weald._data.units import in_unit
from weald._inspection.reasons import explained_outputs, reasons_table
from weald._warnings import warn
from weald._weald import Axis, Schema, Table


class Explainable(Model[ModelT]):
    """A model whose predictions can be traced to its features."""

    @property
    def expected_value_(self) -> Any:
        """Where SHAP values start: the trees' mean prediction on their samples, or each class's."""
        return self._task.shape(self._native.expected_value(self._threads))

    def shap_values(self, X: Any) -> Any:
        """Divide each prediction among the features, by exact path-dependent SHAP.

        Parameters
        ----------
        X : table
            The rows to explain.

        Returns
        -------
        ndarray of shape (n_rows, n_features), or (n_rows, n_features, n_classes) for a classifier
            Features are in training order, whatever their order in `X`. A row's values and
            `expected_value_` add up to its prediction, or to each class's probability. Several
            numbers add a last axis, and several classes give a list, as in `predict_proba`.

        Examples
        --------
        >>> import weald
        >>> model = weald.RandomForestRegressor(bootstrap=False).fit([[1], [2]] * 20, [5, 9] * 20)
        >>> model.expected_value_, model.shap_values([[2]])
        (7.0, array([[2.]]))
        """
        values = self._native.shap_values(self._rows(X), self._threads)
        return self._task.shape(values)

    def shap_interaction_values(self, X: Any) -> Any:
        """Divide each SHAP value among the pairs of features, exactly, as the shap package does.

        Parameters
        ----------
        X : table
            The rows to explain. Each takes 8 bytes for each pair of features and each class.

        Returns
        -------
        ndarray of shape (n_rows, n_features, n_features), with a last axis as in `shap_values`
            A symmetric matrix for each row, whose lines add up to its SHAP values. A pair's
            interaction is divided evenly between its two cells, and the diagonal holds the rest.

        Examples
        --------
        >>> import weald
        >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 10, [0, 0, 0, 8] * 10
        >>> model = weald.RandomForestRegressor(bootstrap=False).fit(X, y)
        >>> model.shap_interaction_values([[1, 1]])[0].round(9)
        array([[2., 1.],
               [1., 2.]])
        """
        values = self._native.shap_interaction_values(self._rows(X), self._threads)
        return self._task.shape(values)

    def explain(self, X: Any, top: int = 3, *, label: Any = None) -> pl.DataFrame:
        """List the features that move each row's prediction most, by the size of their SHAP values.

        Parameters
        ----------
        X : table
            The rows to explain.
        top : int, default=3
            The most features for each row.
        label : class label, optional
            The class whose probability is explained. By default it is the rarer of two classes, or
            among more, each row's likeliest. With several targets, it may be `{target: label}`.

        Returns
        -------
        polars.DataFrame
            A line for each `row` of `X` and each `rank` from 1: the `feature`, its `value` as text,
            and its `contribution`, which is positive if it raises the prediction. A classifier
            adds the `label` that is explained, and a model of several targets adds `target`.

        Examples
        --------
        >>> import polars as pl, weald
        >>> loans = pl.DataFrame({"grade": list("AAAG") * 20, "paid": [1, 1, 1, 0] * 20})
        >>> model = weald.RandomForestClassifier(bootstrap=False).fit(loans, "paid")
        >>> model.explain(loans[3]).row(0, named=True)
        {'row': 0, 'label': 0, 'rank': 1, 'feature': 'grade', 'value': 'G', 'contribution': 0.75}
        """
        whole(1).check(top=top)
        native, task, threads = self._native, self._task, self._threads
        choices, X = explained_outputs(self, label), collected(X, native.schema)
        reasons = native.leading_reasons(self._rows(X), choices, min(top, sys.maxsize), threads)
        return reasons_table(X, native.schema, task, reasons)

    def partial_dependence(
        self,
        X: Any,
        features: Any,
        individual: bool = False,
        *,
        grid_resolution: int = 50,
        custom_values: Mapping[Any, Any] | None = None,
        sample_weight: Any = None,
        exact: bool = False,
    ) -> pl.DataFrame:
        """Average the predictions for `X`, with one or two features set to each point of a grid.

        Parameters
        ----------
        X : table
            The rows to average over.
        features : str, int, or a list of one or two
            The features to set, by name or position.
        individual : bool, default=False
            Give each row's own curve instead of their mean.
        grid_resolution : int, default=50
            The most points for a numeric feature. They are values that occur in `X`, from the
            least to the greatest. A category gets every level that it had in training.
        custom_values : dict, optional
            The points to use instead, as `{feature: values}`. None stands for a missing value.
        sample_weight : array-like or str, optional
            How much each row counts in the mean. By default, the column that was named in `fit` if
            `X` has it, or for the training table the weights of `fit`. With 1.0, all count equally.
        exact : bool, default=False
            Take every row through every tree. Otherwise, beyond 5,000 rows each tree of a forest
            takes its own sample of that many. A single tree and `individual` are always exact.

        Returns
        -------
        polars.DataFrame
            A row for each point: the features, and then `prediction`, or `probability_<label>`
            for each class. With `individual`, those rows for each row of `X`, numbered in `row`.

        Examples
        --------
        >>> import polars as pl, weald
        >>> homes = pl.DataFrame({"town": ["Rye", "Hove"] * 20, "price": [5, 9] * 20})
        >>> forest = weald.RandomForestRegressor(random_state=0).fit(homes, "price")
        >>> forest.partial_dependence(homes, "town").to_dicts()
        [{'town': 'Hove', 'prediction': 9.0}, {'town': 'Rye', 'prediction': 5.0}]
        """
        schema, threads = self._native.schema, self._threads
        rows, weights = self._weighted_rows(X, sample_weight)
        features = [features] if np.isscalar(features) else features
        picks = feature_positions("features", features, schema.names)
        whole(2).check(grid_resolution=grid_resolution)
        FLAG.check(exact=exact)
        given = {} if custom_values is None else _custom_values(custom_values, picks, schema)
        axes, grid = [], []
        for at in picks:
            if at in given:
                axis, values = _given_axis(schema, at, given[at])
            else:
                axis = Axis.spanning(rows, at, min(int(grid_resolution), sys.maxsize), threads)
                values = axis_series(axis)
            axes.append(axis)
            grid.append(values.alias(schema.names[at]))
        native = self._native
        if individual:
            predictions = native.individual_curves(rows, axes, threads)
        else:
            predictions = native.partial_dependence(rows, axes, weights, bool(exact), threads)

        def unused(name: str) -> str:
            return unused(f"{name}_") if name in [values.name for values in grid] else name

        if individual:
            grid.insert(0, pl.int_range(rows.n_rows, eager=True).alias(unused("row")))
        places = np.indices([len(values) for values in grid]).reshape(len(grid), -1)
        outputs = self._task.output_names
        predicted = map(pl.Series, map(unused, outputs), predictions.reshape(-1, len(outputs)).T)
        return pl.DataFrame([*map(pl.Series.gather, grid, places), *predicted])


def _custom_values(values: Mapping[Any, Any], picks: list[int], schema: Schema) -> dict[int, Any]:
    """Key the values by their features' positions."""
    if not isinstance(values, Mapping):
        raise TypeError(f"custom_values is a {type(values).__name__}; give {{feature: values}}")
    positions = feature_positions("custom_values", list(values), schema.names)
    if stray := [schema.names[at] for at in positions if at not in picks]:
        raise ValueError(f"custom_values has {stray[0]!r}, which features does not list")
    return dict(zip(positions, values.values(), strict=True))


def _given_axis(schema: Schema, feature: int, values: Any) -> tuple[Axis, pl.Series]:
    """Read the values as the feature's column would be read in `X`."""
    name = schema.names[feature]
    if np.ndim(values) != 1:
        raise ValueError(f"custom_values[{name!r}] is {values!r}, but must be a list of values")
    cells = plain_cells(name, per_row(None, values, "custom_values"))
    rows, warnings = schema.only(feature).rows(Table.from_columns([as_column(name, cells)], True))
    for warning in warnings:
        warn(warning)
    if is_instance(cells, "pandas", "Categorical"):
        cells = plain_cells(name, np.asarray(cells))
    return Axis.given(schema, feature, rows), pl.Series(cells)


def axis_series(axis: Axis) -> pl.Series:
    """The points of an axis, in the type of their column."""
    kind, values = axis.values()
    if kind in ("Ordinal", "Text"):
        return pl.Series(values, dtype=pl.Enum(values) if kind == "Ordinal" else pl.String)
    return in_unit(kind, values)
