"""A transformer that keeps the features which matter more than chance allows."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags

from weald._base.fitted import Fitted
from weald._base.progress import Progress, progress_bar
from weald._base.rules import NONE, NUMBER, count, one_of
from weald._base.settings import MaxFeatures, RandomState
from weald._base.transformer import Transformer, holds_classes
from weald._data.arguments import Arguments, lists_columns
from weald._data.columns import as_array, as_column
from weald._data.parts import positions_of, take_columns
from weald._data.tables import as_table, collected, column_names, names_among
from weald._forests.base import BaseForest
from weald._forests.estimators import RandomForestClassifier, RandomForestRegressor
from weald._forests.survival import SurvivalForest
from weald._warnings import warn
from weald._weald import Selection

_FORESTS: dict[str, type[BaseForest]] = {
    "classification": RandomForestClassifier,
    "regression": RandomForestRegressor,
    "survival": SurvivalForest,
}


@dataclass(eq=False, repr=False)
class FeatureSelector(SelectorMixin, Transformer[Selection]):
    """Keeps every feature that bears on the target, by Boruta on the corrected importance.

    Each round grows a forest on the features and on their shadows, which are shuffled copies. A
    feature is confirmed if its mean importance beats the best shadow of nearly every round.

    Parameters
    ----------
    alpha : float, default=0.05
        The most that the chance may be of confirming any feature, on a table where none matters.
    n_rounds : int, optional
        The number of forests. No p-value is below 1 / (n_rounds + 1). By default it is 2 / alpha,
        but at least 40 and at most 2,000.
    task : {"auto", "classification", "regression", "survival"}, default="auto"
        What `y` holds. "auto" takes text, truth values and up to 10 distinct whole numbers for
        classes, and two columns of a time and a 0/1 event for survival.
    n_estimators : int, default=50
        The number of trees in each round.
    max_features : int, float, {"sqrt", "log2"} or None, default=0.2
        The columns drawn at each split, among the features and the shadows together.
    min_samples_leaf : int or float, default=5
    max_depth : int or None, default=8
        As for `RandomForestRegressor`. Deep splits cost the most, and say little about features.
    categorical_features, ordinal_features, n_jobs, random_state, progress
        As for `RandomForestRegressor`.

    Attributes
    ----------
    table_ : polars.DataFrame
        Each `feature`, with its `decision`, adjusted `p_value` and mean `importance`.
    feature_names_in_ : ndarray of shape (n_features,)
        The features' names, if the training table had names.
    n_features_in_ : int
        The number of features.

    Examples
    --------
    >>> import polars as pl, weald
    >>> homes = pl.DataFrame({"door": [0, 0, 1, 1] * 20, "town": ["Rye", "Hove"] * 40})
    >>> weald.FeatureSelector(random_state=0).fit_transform(homes, [5.5, 9.5] * 40).columns
    ['town']
    """

    _: KW_ONLY
    alpha: float = 0.05
    n_rounds: int | None = None
    task: Literal["auto", "classification", "regression", "survival"] = "auto"
    n_estimators: int = 50
    max_features: MaxFeatures = 0.2
    min_samples_leaf: float = 5
    max_depth: int | None = 8
    random_state: RandomState = None
    progress: Progress = "auto"

    _rules: ClassVar = RandomForestRegressor._rules | {
        "alpha": NUMBER,
        "n_rounds": count(1) | NONE,
        "task": one_of("auto", *_FORESTS),
    }
    __metadata_request__fit: ClassVar = {"groups": False}

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Test each feature. If that fails or is interrupted, any earlier fit is kept.

        Parameters
        ----------
        X, y, sample_weight
            As for a forest of the task.
        groups : array-like or str, optional
            A label for each row, where rows are not independent. Trees then draw whole groups, and
            shadows are shuffled by whole groups.

        Returns
        -------
        self

        Examples
        --------
        >>> import weald
        >>> weald.FeatureSelector().fit([[1, 7], [2, 7]] * 40, ["a", "b"] * 40).get_support()
        array([ True, False])
        """
        self._check_parameters()
        X, y = collected(X), collected(y)
        parameters = self.get_params()
        del parameters["alpha"], parameters["n_rounds"], parameters["task"]
        forest = _FORESTS[_task_of(X, y) if self.task == "auto" else self.task](**parameters)
        training = forest._encode(X, y, sample_weight, groups)
        settings, rounds = forest._settings(training), self._rounds
        data = training.dataset, training.observed.native
        with progress_bar(self.progress, rounds * settings["n_trees"], "tree") as report:
            native = Selection.fit(
                *data, settings, rounds, float(self.alpha), self._threads, report
            )
        weight_name = training.weight_name
        return self._keep(Fitted(native, None, training.target_name, weight_name=weight_name))

    def fit_transform(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Any:
        """Fit, and keep the confirmed features of the same table.

        Parameters
        ----------
        X, y, sample_weight, groups
            As for `fit`. A column that is given by its name stays in the result, where the next
            step of a pipeline will look for it.

        Returns
        -------
        table
            As for `transform`.

        Examples
        --------
        >>> import polars as pl, weald
        >>> frame = pl.DataFrame({"z": [0] * 80, "x": [1, 2] * 40, "y": ["a", "b"] * 40})
        >>> weald.FeatureSelector().fit_transform(frame, "y").columns
        ['x', 'y']
        """
        table = collected(X)
        self.fit(table, y, sample_weight, groups)
        named = names_among(*(y if lists_columns(table, y) else [y]), sample_weight, groups)
        return self._selected(X, table, named if self._output == "default" else [])

    def transform(self, X: Any) -> Any:
        """Keep the confirmed features of a table.

        Parameters
        ----------
        X : table
            The rows. Columns are found by name if both tables have names, and else by position.

        Returns
        -------
        table
            A table of the same kind, with the columns of `get_feature_names_out` in that order.

        Examples
        --------
        >>> import weald
        >>> weald.FeatureSelector().fit([[1, 7], [2, 7]] * 40, ["a", "b"] * 40).transform([[3, 4]])
        array([[3]])
        """
        return self._selected(X, collected(X), [])

    @property
    def table_(self) -> pl.DataFrame:
        """Each feature's `decision`, adjusted `p_value` and `importance`, most important first."""
        native = self._native
        columns = {
            "feature": native.schema.names,
            "decision": native.decisions,
            "p_value": native.p_values,
            "importance": native.importance,
        }
        return pl.DataFrame(columns).sort("importance", descending=True, maintain_order=True)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.multi_output = True
        return tags

    @property
    def _rounds(self) -> int:
        if self.n_rounds is not None:
            return int(self.n_rounds)
        # The crate refuses an alpha that is no probability, or that these rounds cannot reach.
        return math.ceil(2 / min(0.05, max(0.001, self.alpha)))

    def _get_support_mask(self) -> NDArray[np.bool_]:
        return np.array([decision == "confirmed" for decision in self._native.decisions])

    def _selected(self, X: Any, table: Any, also: list[str]) -> Any:
        """The confirmed features of `table`, which is `X` collected, and `also` some others."""
        state, chosen = self._state, self.get_support(indices=True).tolist()
        schema, names = state.native.schema, column_names(table)
        if not chosen:
            warn("no feature was confirmed, so none is kept; see table_ for how near each came")
        if names is not None and schema.named:
            wanted = [*map(schema.names.__getitem__, chosen), *dict.fromkeys(also)]
            positions = positions_of(wanted, names)
        else:
            skip = names_among(state.target_name, state.weight_name)
            read = as_table(table, schema, skip)
            if len(read.names) != len(schema.names):
                schema.rows(read)  # Says what is wrong.
            positions = chosen
            if names is not None:
                found = positions_of(read.names, names)
                positions = [found[at] for at in chosen]
        if sparse.issparse(table):
            return table.tocsc()[:, chosen].asformat(table.format)
        if names is None:
            return as_array(table)[:, chosen]
        return self._as_asked(X, take_columns(table, positions))


def _task_of(X: Any, y: Any) -> str:
    """Tell the task from what `y` holds."""
    if y is None:
        return "regression"  # The forest will refuse it.
    is_pair = isinstance(y, tuple) and len(y) == 2 and all(np.size(own) > 2 for own in y)
    is_records = isinstance(y, np.ndarray) and y.dtype.names and y.dtype[0].kind == "b"
    if is_pair or (is_records and len(y.dtype) == 2 and y.dtype[1].kind in "iuf"):
        return "survival"
    given = Arguments(X, y=y)
    columns = list(map(given.values, given.targets))
    are_classes = list(map(holds_classes, columns))
    if are_classes == [False, True]:
        times, events = (as_column("y", own) for own in columns)
        if events.labels is None and times.cells().min() >= 0:
            if np.isin(events.cells(), (0, 1)).all():
                return "survival"
            if np.isin(events.cells(), (0, 1, 2, 3)).all():
                warn(
                    "y could be a time and a status, but is read as two numeric targets, as the "
                    "second is not just 0 and 1; pass task='regression', or task='survival' with "
                    "0 for a censored row"
                )
    return "classification" if all(are_classes) else "regression"
