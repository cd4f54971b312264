"""Transformers that fill the missing values in a table, and change nothing else about it."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from sklearn.base import OneToOneFeatureMixin

from weald import _weald
from weald._base.fitted import Fitted
from weald._base.progress import Progress, progress_bar
from weald._base.rules import FLAG, count
from weald._base.settings import RandomState
from weald._base.transformer import Transformer, holds_classes
from weald._data.arguments import Arguments, lists_columns
from weald._data.columns import is_series
from weald._data.parts import take_columns
from weald._data.tables import as_table, collected, column_names, is_column_name, names_among
from weald._data.targets import Observed, expect_same_rows, read_observed, read_weights
from weald._data.training import Training
from weald._forests.estimators import RandomForestClassifier, RandomForestRegressor
from weald._forests.unsupervised import contrast_settings
from weald._imputation.filling import Fill, decode, fill_table
from weald._tasks.classification import Classification
from weald._tasks.regression import Regression
from weald._warnings import warn

ImputerT = TypeVar("ImputerT", _weald.RoughImputer, _weald.ProximityImputer)


class Imputer(OneToOneFeatureMixin, Transformer[ImputerT]):
    """What both imputers share."""

    _uses_target: ClassVar[bool] = False

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn what to fill in. If that fails or is interrupted, any earlier fit is kept.

        Parameters
        ----------
        X : table
            Any table that a forest takes.
        y : array-like or str, optional
            The targets, or the name of their column in `X`, which is then neither filled nor
            dropped. Only `ProximityImputer` learns from them.
        sample_weight : array-like or str, optional
            How much each row's values count in a fill. A column of `X` that holds the weights is
            neither filled nor dropped.

        Returns
        -------
        self

        Examples
        --------
        >>> import weald
        >>> weald.RoughImputer().fit([[1.0], [2.0], [9.0]]).transform([[None], [5.0]])
        array([[2.0],
               [5.0]], dtype=object)
        """
        X = collected(X)
        y = y if self._uses_target or _may_be_column(X, y) else None
        given = Arguments(X, y=y, sample_weight=sample_weight)
        native = self._learn(self._dataset(given.X, given.columns), given)
        return self._keep(
            Fitted(native, None, given.column("y"), weight_name=given.column("sample_weight"))
        )

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fit, and fill the missing values of the same table.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.

        Returns
        -------
        table
            As for `transform`.

        Examples
        --------
        >>> import polars as pl, weald
        >>> weald.RoughImputer().fit_transform(pl.DataFrame({"n": [1, None, 5]}))["n"].to_list()
        [1, 3, 5]
        """
        table = collected(X)
        filled = self.fit(table, y, sample_weight).transform(table)
        return self._as_asked(X, filled)

    def transform(self, X: Any) -> Any:
        """Fill a table's missing values. No target is needed, and observed cells never change.

        Parameters
        ----------
        X : table
            The rows. Columns that were not features pass through untouched.

        Returns
        -------
        table
            A table of the same kind, with the same columns and types; an array for nested lists.
            A fill is rounded to what its column can hold.

        Examples
        --------
        >>> import polars as pl, weald
        >>> imputer = weald.RoughImputer().fit(pl.DataFrame({"coat": ["fur", "down", "fur"]}))
        >>> imputer.transform(pl.DataFrame({"coat": ["scales", None]}))["coat"].to_list()
        ['scales', 'fur']
        """
        state, given = self._state, collected(X)
        schema, skip = state.native.schema, names_among(state.target_name, state.weight_name)
        table = as_table(given, schema, skip)
        rows, _ = schema.rows(table)
        # Where each feature is in `table`, and each of that one's columns in `given`.
        by_name = schema.named and column_names(given) is not None
        features, names = schema.names, table.names
        in_table = _positions(features, names) if by_name else dict(enumerate(range(len(names))))
        in_given = _positions(names, column_names(given) or names)
        fills: dict[int, Fill] = {}
        unfilled = []
        found = {fill[0]: fill[1:] for fill in self._fills(rows)}
        for feature, at in in_table.items():
            missing = table.missing_rows(at)
            if len(missing) and feature in found:
                # A level that training never met is blank to the model, but is not missing.
                kind, blank, values = found[feature]
                cells = values[np.searchsorted(blank, missing)]
                fills[in_given[at]] = Fill(missing, decode(kind, cells, is_text=table.is_text(at)))
            elif len(missing):
                unfilled.append(features[feature])
        if unfilled:
            warn(
                f"the missing values in {unfilled!r:.200} are left as they are: in training, "
                "those columns were empty or were identifiers"
            )
        filled = fill_table(given, fills)
        if self._output != "default":
            # scikit-learn will name the columns by position, after the features.
            filled = take_columns(filled, [in_given[at] for at in in_table.values()])
        return self._as_asked(X, filled)

    def _learn(self, dataset: _weald.Dataset, given: Arguments) -> ImputerT:
        raise NotImplementedError

    def _fills(self, rows: _weald.Rows) -> "_weald._Fills":
        raise NotImplementedError


class RoughImputer(Imputer[_weald.RoughImputer]):
    """Fills in the median of a numeric column, or the most frequent value of any other.

    A column of up to 20 whole numbers, some of which recur, is filled with one of them.

    Parameters
    ----------
    categorical_features : list of str, int or bool, optional
        Numeric columns to treat as categories. Text and Boolean columns always are.
    ordinal_features : list of str, int or bool, optional
        Enum columns whose declared order counts. It settles ties for the most frequent value.
    n_jobs : int, optional
        The number of threads. None or -1 is every core that the process may use.

    Examples
    --------
    >>> import polars as pl, weald
    >>> pets = pl.DataFrame({"coat": ["fur", None, "fur", "down"], "kg": [4.0, 5.0, None, 0.1]})
    >>> weald.RoughImputer().fit_transform(pets).rows()
    [('fur', 4.0), ('fur', 5.0), ('fur', 4.0), ('down', 0.1)]
    """

    def _learn(self, dataset: _weald.Dataset, given: Arguments) -> _weald.RoughImputer:
        return _weald.RoughImputer.fit(dataset, read_weights(given, dataset.n_rows), self._threads)

    def _fills(self, rows: _weald.Rows) -> "_weald._Fills":
        return self._state.native.fills(rows, self._threads)


@dataclass(eq=False, repr=False)
class ProximityImputer(Imputer[_weald.ProximityImputer]):
    """Fills each missing value from the rows that a forest finds near, and that have a value there.

    It starts from the median and mode. Each round then grows a forest, and puts in each missing
    cell the mean or the mode of the observed values, weighted by out-of-bag proximity. Without `y`,
    the forests are unsupervised. The fitted imputer keeps the training table, to fill new rows
    from. A column of up to 20 whole numbers gets their weighted median, which is one of them.

    Parameters
    ----------
    n_iter : int, default=5
        The number of rounds.
    n_estimators : int, default=300
        The number of trees in each round.
    random_state : int, RandomState or Generator, optional
        One integer gives the same fills, bit for bit, on any number of threads.
    exact : bool, default=False
        Use every neighbour, even if that takes quadratic time. Otherwise, with over 5,000 training
        rows, a value is filled from a sample of a row's leaves if they are large.
    categorical_features, ordinal_features, n_jobs, progress
        As for `RandomForestClassifier`.

    Examples
    --------
    >>> import polars as pl, weald
    >>> rows = [("fur", "mice", 4), ("down", "seed", 2)] * 20 + [("fur", "mice", None)]
    >>> pets = pl.DataFrame(rows, schema=["coat", "eats", "legs"], orient="row")
    >>> weald.ProximityImputer(random_state=0).fit_transform(pets).row(-1)
    ('fur', 'mice', 4)
    """

    n_iter: int = 5
    n_estimators: int = 300
    random_state: RandomState = None
    _: KW_ONLY
    exact: bool = False
    progress: Progress = "auto"

    _uses_target = True
    _rules: ClassVar = RandomForestClassifier._rules | {"n_iter": count(1), "exact": FLAG}

    def _learn(self, dataset: _weald.Dataset, given: Arguments) -> _weald.ProximityImputer:
        parameters: dict[str, Any] = {
            "n_estimators": self.n_estimators,
            "random_state": self.random_state,
        }
        if given.values("y") is None:
            target, settings = None, contrast_settings(dataset, **parameters)
        else:
            observed = _read_target(given)
            expect_same_rows(dataset.n_rows, observed.values, "y")
            kind = RandomForestRegressor if observed.classes is None else RandomForestClassifier
            target = observed.native
            settings = kind(**parameters)._settings(Training(dataset, observed, None))
        rounds, weights = int(self.n_iter), read_weights(given, dataset.n_rows)
        with progress_bar(self.progress, rounds * settings["n_trees"], "tree") as report:
            return _weald.ProximityImputer.fit(
                dataset, target, weights, settings, rounds, bool(self.exact), self._threads, report
            )

    def _fills(self, rows: _weald.Rows) -> "_weald._Fills":
        return self._state.native.fills(rows, bool(self.exact), self._threads)


def _may_be_column(X: Any, y: Any) -> bool:
    """A pipeline passes on whatever targets its last step takes."""
    return is_column_name(y) or is_series(y) or lists_columns(X, y)


def _read_target(given: Arguments) -> Observed:
    """Read `y` as classes or as numbers, by what it holds."""
    return read_observed(given, Classification if holds_classes(given.values("y")) else Regression)


def _positions(names: list[str], among: list[str]) -> dict[int, int]:
    """For each position in `names`, that of the same name in `among`, if it is there."""
    found = {name: at for at, name in enumerate(among)}
    return {at: found[name] for at, name in enumerate(names) if name in found}
