"""Permutation importance, for forests."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weald._base.model import Model
from weald._base.rules import AMOUNT, DICT, FLAG, NONE, one_of
from weald._base.weights import or_weight_column
from weald._data.labels import label_names
from weald._data.tables import collected
from weald._data.targets import Observed
from weald._data.training import feature_positions
from weald._weald import Forest


class Permutable(Model[Forest]):
    """A forest whose trees can be scored with some features shuffled."""

    def permutation_importance(
        self,
        X: Any,
        y: Any = None,
        oob: bool = True,
        feature_groups: Mapping[str, Any] | Literal["correlated"] | None = None,
        *,
        sample_weight: Any = None,
        min_correlation: float = 0.7,
    ) -> pl.DataFrame:
        """Measure how much each tree's error rises when a feature is shuffled among the rows.

        The error is the mean squared error, or the share misclassified. The shuffles follow from
        the forest's seed, so one forest always gives the same table.

        Parameters
        ----------
        X : table
            The training table, unchanged, or with `oob=False` any rows.
        y : array-like or str, optional
            As for `evaluate`.
        oob : bool, default=True
            Score each tree only on the rows that it did not draw.
        feature_groups : dict or "correlated", optional
            Columns to shuffle together: `{name: [columns]}`, or clusters by rank correlation in
            `X`. Groups may overlap. A column that is in no group is shuffled on its own.
        sample_weight : array-like or str, optional
            How much each row counts in the error. Out of bag, the default is the weights of `fit`,
            which a forest that was read from a file or fitted with Dask must be given again.
            Training rows that had weight 0 never count.
        min_correlation : float, default=0.7
            The least size of Spearman's correlation between any two columns of a cluster.

        Returns
        -------
        polars.DataFrame
            `feature`, `importance` (the mean rise over trees) and `std_error`, most important
            first. A classifier adds a column for each class: the rise among that class's rows.
            `std_error` is variation over trees, and no test of significance.

        Examples
        --------
        >>> import polars as pl, weald
        >>> frame = pl.DataFrame({"noise": [0, 0, 1, 1] * 9, "x": [1, 2] * 18, "y": [5, 9] * 18})
        >>> forest = weald.RandomForestRegressor(random_state=0).fit(frame, "y")
        >>> forest.permutation_importance(frame)["feature"].to_list()
        ['x', 'noise']
        """
        FLAG.check(oob=oob)
        AMOUNT.check(min_correlation=min_correlation)
        (DICT | one_of("correlated") | NONE).check(feature_groups=feature_groups)
        sample_weight = or_weight_column(self._state, X := collected(X), sample_weight)
        needs_fit_weights = oob and sample_weight is None
        rows, observed = self._labelled_rows(X, y, 1.0 if needs_fit_weights else sample_weight)
        if needs_fit_weights:
            observed = _weighted(observed, self._state.weights)
        names, threads = self._native.schema.names, self._threads
        if isinstance(feature_groups, str):
            clusters = rows.correlated_groups(min_correlation, threads)
            groups = [(" + ".join(names[at] for at in group), group) for group in clusters]
        else:
            groups = _given_groups(feature_groups or {}, names)
        importance, std_error, by_class = self._native.permutation_importance(
            rows, observed.native, [members for _, members in groups], bool(oob), threads
        )
        table = {
            "feature": [name for name, _ in groups],
            "importance": importance,
            "std_error": std_error,
        }
        if (classes := self._state.classes) is not None:
            labels = label_names(classes)
            prefix = "class_" if table.keys() & labels else ""
            table |= {prefix + label: rise for label, rise in zip(labels, by_class.T, strict=True)}
        return pl.DataFrame(table)[np.argsort(-importance, kind="stable")]


def _weighted(observed: Observed, weights: NDArray[np.float64] | str | None) -> Observed:
    """Give the training rows the weights that they had in `fit`."""
    if isinstance(weights, str):
        raise ValueError(
            "this forest was fitted with weights, which saving and Dask do not keep; call "
            "permutation_importance with the sample_weight that it was fitted with"
        )
    if weights is None or len(weights) != len(observed.values):
        return observed  # The crate refuses a table of another length, and says why.
    return observed.weighted(weights)


def _given_groups(feature_groups: Any, names: Sequence[str]) -> list[tuple[str, list[int]]]:
    """Name each group and list its features, and add a group for each feature that is in none."""
    known = {name: at for at, name in enumerate(names)}

    def positions(group: Any, columns: Any) -> list[int]:
        # Indexing all the names again for each of many groups would take quadratic time.
        if isinstance(columns, list) and all(isinstance(x, str) and x in known for x in columns):
            return [known[column] for column in columns]
        return feature_positions(f"feature_groups[{group!r}]", columns, names)

    groups = [(str(name), positions(name, columns)) for name, columns in feature_groups.items()]
    grouped = {at for _, members in groups for at in members}
    alone = {name: [at] for at, name in enumerate(names) if at not in grouped}
    for name, members in groups:
        if not members:
            raise ValueError(f"feature_groups[{name!r}] is empty; list at least one column")
        if name in alone:
            raise ValueError(
                f"feature_groups[{name!r}] has the name of a column that is in no group; rename it"
            )
    return [*groups, *alone.items()]
