"""Permutation importance, for any model that predicts."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weald._base.model import Model
from weald._base.predictor import ModelT
from weald._base.rules import AMOUNT, DICT, FLAG, NONE, Rule, count, one_of
from weald._base.weights import or_weight_column
from weald._data.labels import label_names
from weald._data.tables import collected
from weald._data.targets import Observed
from weald._data.training import feature_positions
from weald._inspection.scorers import decreases_in_score
from weald._weald import Forest

_SCORING = Rule("a scorer or its name", lambda x: isinstance(x, str) or callable(x)) | NONE


class Permutable(Model[ModelT]):
    """A model that can be scored with some features shuffled."""

    def permutation_importance(
        self,
        X: Any,
        y: Any = None,
        oob: bool | None = None,
        feature_groups: Mapping[str, Any] | Literal["correlated"] | None = None,
        *,
        scoring: str | Callable[..., float] | None = None,
        n_repeats: int = 5,
        sample_weight: Any = None,
        min_correlation: float = 0.7,
    ) -> pl.DataFrame:
        """Measure what the model loses when a feature is shuffled among the rows.

        By default that is the covariance of the target with (the prediction - the prediction after
        the shuffle). It is zero on average for noise, even where noise columns are correlated.
        One model always gives the same table.

        Parameters
        ----------
        X : table
            Held-out rows, or out of bag the training table, unchanged.
        y : array-like or str, optional
            As for `evaluate`.
        oob : bool, optional
            Predict each row only by the trees that did not draw it. The default is True for a
            forest, and other models cannot.
        feature_groups : dict or "correlated", optional
            Columns to shuffle together: `{name: [columns]}`, or clusters by rank correlation in
            `X`. Groups may overlap. A column that is in no group is shuffled on its own.
        scoring : str or callable, optional
            A scikit-learn scorer, or its name, for the fall in that score. Or "per_tree", for
            Breiman's measure: the rise in each tree's own mean squared error or error rate.
            Correlated noise can win either.
        n_repeats : int, default=5
            The shuffles of each feature. Without a scorer, a forest shuffles anew for each tree
            instead.
        sample_weight : array-like or str, optional
            How much each row counts in the error. Out of bag, the default is the weights of `fit`,
            which a forest that was read from a file or fitted with Dask must be given again.
            Training rows that had weight 0 never count.
        min_correlation : float, default=0.7
            The least size of Spearman's correlation between any two columns of a cluster.

        Returns
        -------
        polars.DataFrame
            `feature`, `importance` and `std_error`, most important first. The standard error is
            over rows by default, over shuffles for a scorer, and over trees for "per_tree", which
            also gives a classifier a column for each class: the rise among that class's rows.

        Examples
        --------
        >>> import polars as pl, weald
        >>> frame = pl.DataFrame({"noise": [0, 0, 1, 1] * 9, "x": [1, 2] * 18, "y": [5, 9] * 18})
        >>> forest = weald.RandomForestRegressor(random_state=0).fit(frame, "y")
        >>> forest.permutation_importance(frame)["feature"].to_list()
        ['x', 'noise']
        """
        self._expect_to_predict_targets()
        (FLAG | NONE).check(oob=oob)
        _SCORING.check(scoring=scoring)
        count(1).check(n_repeats=n_repeats)
        native, name = self._native, type(self).__name__
        forest = native if isinstance(native, Forest) else None
        oob = forest is not None if oob is None else bool(oob)
        if oob and forest is None:
            raise ValueError(
                f"this {name} has no out-of-bag rows; give it held-out rows, without oob"
            )
        if scoring == "per_tree" and forest is None:
            raise ValueError(f"scoring='per_tree' needs a random forest, and this {name} is none")
        AMOUNT.check(min_correlation=min_correlation)
        (DICT | one_of("correlated") | NONE).check(feature_groups=feature_groups)
        sample_weight = or_weight_column(self._state, X := collected(X), sample_weight)
        needs_fit_weights = oob and sample_weight is None
        rows, observed = self._weighted_labelled_rows(
            X, y, 1.0 if needs_fit_weights else sample_weight
        )
        if needs_fit_weights:
            observed = _weighted(observed, self._state.weights)
        names, threads = self._native.schema.names, self._threads
        if isinstance(feature_groups, str):
            clusters = rows.correlated_groups(min_correlation, threads)
            groups = [(" + ".join(names[at] for at in group), group) for group in clusters]
        else:
            groups = _given_groups(feature_groups or {}, names)
        shuffled = rows, observed.native, [members for _, members in groups]
        by_class = None
        if forest is not None and scoring == "per_tree":
            importance, std_error, by_class = forest.permutation_importance(*shuffled, oob, threads)
        elif forest is not None and scoring is None:
            importance, std_error = forest.covariance_importance(*shuffled, oob, threads)
        elif scoring is None:
            importance, std_error = native.held_out_importance(*shuffled, int(n_repeats), threads)
        else:
            predict = native.predict_shuffled
            if forest is not None and oob:
                predict = forest.predict_shuffled_out_of_bag
            importance, std_error = decreases_in_score(
                self,
                scoring,
                lambda group, repeat: predict(rows, observed.native, group, repeat, threads),
                observed,
                shuffled[2],
                int(n_repeats),
            )
        table = {
            "feature": [name for name, _ in groups],
            "importance": importance,
            "std_error": std_error,
        }
        if by_class is not None and (classes := self._state.classes) is not None:
            labels = label_names(classes)
            prefix = "class_" if table.keys() & labels else ""
            table |= {prefix + label: rise for label, rise in zip(labels, by_class.T, strict=True)}
        return pl.DataFrame(table)[np.argsort(-importance, kind="stable")]

    def _expect_to_predict_targets(self) -> None:
        """Refuse a model whose predictions cannot be compared with its targets."""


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
