"""A forest that finds outliers."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar, Literal, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import OutlierMixin

from weald import _weald
from weald._base.display import Text
from weald._base.expressions import expression
from weald._base.fitted import Fitted
from weald._base.progress import PROGRESS, VERBOSE, Progress, progress_bar, with_verbose
from weald._base.rules import COUNT, FLAG, FRACTION, NONE, NUMBER, PROPORTION, SEED, one_of, whole
from weald._base.settings import RandomState, count_or_fraction, seed
from weald._base.text import aligned
from weald._base.unavailable import Unavailable
from weald._data.arguments import Arguments
from weald._data.tables import as_table, collected, is_column_name, names_among
from weald._data.targets import read_weights
from weald._data.training import training_table
from weald._inspection.reasons import reasons_table
from weald._isolation.conversion import SklearnIsolationForest
from weald._warnings import warn

_AUTO_SAMPLE_SIZE = 256
_NOT_ONLY_TREES = (
    "its scores depend on the rarity of levels and missing values, as well as on its trees; use "
    "as_expression() or save(), or for a table of numbers to_sklearn()"
)


@dataclass(eq=False, repr=False, kw_only=True)
class IsolationForest(OutlierMixin, SklearnIsolationForest):
    """Finds outliers: the rows that few random splits set apart from the others.

    It takes categories and missing values as they are. A rare level, a level that training never
    met, and a missing value where training had few or none all make a row more unusual.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    max_samples : "auto", int or float, default="auto"
        The rows that each tree draws: a count or a fraction. "auto" is 256, or all if fewer.
    contamination : "auto" or float, default="auto"
        The fraction of the training rows to call outliers, up to 0.5. With "auto", outliers are the
        rows that score under -0.5.
    max_features : int, float or None, default=1.0
        The features that each tree draws: a count, a fraction, or all.
    bootstrap : bool, default=False
        Whether a tree may draw a row more than once.
    warm_start : bool, default=False
        Whether `fit` keeps the trees that there are, and adds more up to `n_estimators`. The table
        may be another, with the same features and levels.
    categorical_features, ordinal_features, n_jobs, random_state, progress, verbose
        As for `RandomForestClassifier`.

    Attributes
    ----------
    offset_ : float
        The score under which a row is an outlier.
    max_samples_ : int
        The number of rows that each tree drew.
    estimators_ : list of sklearn.tree.ExtraTreeRegressor
        The trees of `to_sklearn()`.
    estimators_samples_, estimators_features_ : list of ndarray
        The rows and the features that each tree drew.
    expected_value_ : float
        The path length at which `shap_values` start.
    feature_names_in_ : ndarray of shape (n_features,)
        The features' names, if the training table had names.
    n_features_in_ : int
        The number of features.

    Examples
    --------
    >>> import numpy as np, polars as pl, weald
    >>> kg = np.random.default_rng(0).normal(4, 0.5, 400)
    >>> cats = pl.DataFrame({"kg": kg, "coat": ["tabby", "black"] * 200})
    >>> forest = weald.IsolationForest(random_state=0).fit(cats)
    >>> new = {"kg": [4.0, 40.0, 4.0, None], "coat": ["tabby", "tabby", "scales", "black"]}
    >>> forest.predict(pl.DataFrame(new))
    array([ 1, -1, -1, -1])
    """

    n_estimators: int = 100
    max_samples: float | Literal["auto"] = "auto"
    contamination: float | Literal["auto"] = "auto"
    max_features: float | None = 1.0
    bootstrap: bool = False
    random_state: RandomState = None
    verbose: int = 0
    warm_start: bool = False
    progress: Progress = "auto"

    _rules: ClassVar = SklearnIsolationForest._rules | {
        "n_estimators": COUNT,
        "max_samples": one_of("auto") | COUNT | PROPORTION,
        "contamination": one_of("auto") | NUMBER,
        "max_features": COUNT | FRACTION | NONE,
        "bootstrap": FLAG,
        "random_state": SEED,
        "verbose": VERBOSE,
        "warm_start": FLAG,
        "progress": PROGRESS,
    }

    evaluate = Unavailable(
        "it predicts no target; if some outliers are known, measure how well it ranks them with "
        "scikit-learn's roc_auc_score(is_outlier, -forest.score_samples(X))"
    )
    importance = Unavailable("its splits are random; explain() says what makes each row unusual")
    shap_interaction_values = Unavailable(
        "rare values shorten a path apart from its splits; use shap_values()"
    )
    to_onnx = Unavailable(_NOT_ONLY_TREES)
    to_sql = Unavailable(_NOT_ONLY_TREES)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Grow the forest. If that fails or is interrupted, any earlier fit is kept.

        Parameters
        ----------
        X : table
            Any table that a `RandomForestClassifier` takes.
        y : array-like or str, optional
            Nothing is learned from it. If it names a column of `X`, that column is no feature.
        sample_weight : array-like or str, optional
            Rows are drawn in proportion to it, and count by it in `contamination` and in the
            frequency of a level. A row of weight 0 takes no part.

        Returns
        -------
        self

        Examples
        --------
        >>> import weald
        >>> weald.IsolationForest().fit([[1], [2], [9]]).max_samples_
        3
        """
        self._check_parameters()
        given = Arguments(X, y=y if is_column_name(y) else None, sample_weight=sample_weight)
        table = training_table(
            given.X, given.columns, self.categorical_features, self.ordinal_features
        )
        rows, warnings = _weald.IsolationForest.encode(table, self._threads)
        for warning in warnings:
            warn(warning)
        weights = read_weights(given, rows.n_rows)
        settings = self._settings(rows.n_rows if weights is None else int((weights > 0).sum()))
        earlier = self._native if self.warm_start and self.__sklearn_is_fitted__() else None
        n_new = settings["n_trees"] - (earlier.n_trees if earlier else 0)
        if earlier and n_new == 0:
            warn("warm_start adds no trees unless n_estimators is raised")
        with progress_bar(with_verbose(self.progress, self.verbose), n_new, "tree") as report:
            native = _weald.IsolationForest.fit(
                settings, rows, weights, earlier, self._threads, report
            )
        return self._keep(
            Fitted(native, None, given.column("y"), weight_name=given.column("sample_weight"))
        )

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> NDArray[np.intp]:
        """Fit, and find the outliers of the same table.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.

        Returns
        -------
        ndarray of shape (n_rows,)
            As for `predict`.

        Examples
        --------
        >>> import weald
        >>> weald.IsolationForest(random_state=0).fit_predict([[1], [2], [3], [2], [90]])
        array([ 1,  1,  1,  1, -1])
        """
        table = collected(X)
        return self.fit(table, y, sample_weight).predict(table)

    def predict(self, X: Any) -> NDArray[np.intp]:
        """Tell outliers from inliers.

        Parameters
        ----------
        X : table
            The rows.

        Returns
        -------
        ndarray of shape (n_rows,)
            -1 for a row that scores under `offset_`, and 1 for any other.

        Examples
        --------
        >>> import weald
        >>> weald.IsolationForest().fit([[1], [2], [3], [2], [90]]).predict([[2], [70]])
        array([ 1, -1])
        """
        return np.where(self.decision_function(X) < 0, -1, 1)

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Give each row's score less `offset_`, which is negative for an outlier.

        Parameters
        ----------
        X : table
            The rows.

        Returns
        -------
        ndarray of shape (n_rows,)

        Examples
        --------
        >>> import weald
        >>> weald.IsolationForest().fit([[1], [1]]).decision_function([[1]])
        array([0.])
        """
        return self.score_samples(X) - self.offset_

    def score_samples(self, X: Any) -> NDArray[np.float64]:
        """Score each row. The lower its score, the more unusual it is.

        Parameters
        ----------
        X : table
            The rows.

        Returns
        -------
        ndarray of shape (n_rows,)
            `-2 ** (-h / c)`, from -1 up to 0. `h` is the mean number of splits that isolate the
            row, and `c` is that number for an average row of a random tree.

        Examples
        --------
        >>> import weald
        >>> forest = weald.IsolationForest().fit([[1], [2], [3], [2], [90]])
        >>> forest.score_samples([[2], [70], [3]]).argmin().item()
        1
        """
        return self._native.score_samples(self._rows(X), self._threads)

    def shap_values(self, X: Any) -> NDArray[np.float64]:
        """Divide each row's path length among the features.

        Parameters
        ----------
        X : table
            The rows to explain.

        Returns
        -------
        ndarray of shape (n_rows, n_features)
            A negative value shortens the path, and so makes the row more unusual. A row's values
            and `expected_value_` add up to the `h` of `score_samples`.

        Examples
        --------
        >>> import weald
        >>> forest = weald.IsolationForest().fit([[5, 1], [5, 2], [5, 3], [5, 90]])
        >>> forest.shap_values([[5, 70]]).argmin().item()
        1
        """
        return self._native.shap_values(self._rows(X), self._threads)

    def explain(self, X: Any, top: int = 3) -> pl.DataFrame:
        """List the features that move each row's path length most, by their SHAP values.

        Parameters
        ----------
        X : table
            The rows to explain.
        top : int, default=3
            The most features for each row.

        Returns
        -------
        polars.DataFrame
            A line for each `row` of `X` and each `rank` from 1: the `feature`, its `value` as text,
            and its `contribution`, which is negative if it makes the row more unusual.

        Examples
        --------
        >>> import weald
        >>> forest = weald.IsolationForest().fit([[5, 1], [5, 2], [5, 3], [5, 90]])
        >>> forest.explain([[5, 70]], top=1).select("feature", "value").rows()
        [('x1', '70')]
        """
        whole(1).check(top=top)
        state = self._state
        X = collected(X, state.native.schema)
        values = self.shap_values(X)[:, None]
        features = np.argsort(-np.abs(values), kind="stable")[..., :top].astype(np.uint32)
        outputs = np.zeros((len(values), 1), np.uint32)
        reasons = outputs, features, np.take_along_axis(values, features, axis=-1)
        return reasons_table(X, state.native.schema, state.task, reasons)

    @property
    def expected_value_(self) -> float:
        """Where SHAP values start: the mean path length of the trees' own samples."""
        return self._native.expected_value(self._threads)

    def summary(self) -> str:
        """Describe the fitted forest, and say which scores it calls outliers.

        Returns
        -------
        str
            A few lines to print.

        Examples
        --------
        >>> import weald
        >>> print(weald.IsolationForest().fit([[1], [2], [9]]).summary())
        IsolationForest
        Trees                 100
        Rows per tree         3
        Features per tree     1 of 1
        Outliers score under  -0.5
        """
        n_drawn = len(self.estimators_features_[0])
        facts: dict[str, float | str] = {
            "Trees": f"{len(self):,}",
            "Rows per tree": f"{self.max_samples_:,}",
            "Features per tree": f"{n_drawn:,} of {self.n_features_in_:,}",
            "Outliers score under": self.offset_,
        }
        return Text(f"{type(self).__name__}\n{aligned(facts)}")

    def as_expression(self, method: str = "predict") -> pl.Expr:
        """Score rows inside a polars query, as a random forest's `as_expression` predicts them.

        Parameters
        ----------
        method : {"predict", "score_samples", "decision_function"}, default="predict"
            The method that the expression equals.

        Returns
        -------
        polars.Expr
            The column `prediction`, or for the other two methods `score`.

        Examples
        --------
        >>> import polars as pl, weald
        >>> cats = pl.DataFrame({"kg": [1, 2, 3, 2, 90]})
        >>> cats.select(weald.IsolationForest(random_state=0).fit(cats).as_expression()).row(4)
        (-1,)
        """
        one_of("predict", "score_samples", "decision_function").check(method=method)
        name, answer = "prediction" if method == "predict" else "score", getattr(self, method)
        return expression(lambda X: pl.Series(name, answer(X)), self._native.schema)

    def _rows(self, X: Any) -> _weald.Rows:
        # New levels and missing values are what it is asked to find, so they bring no warning.
        state = self._state
        schema, skip = state.native.schema, names_among(state.target_name, state.weight_name)
        return schema.rows(as_table(X, schema, skip))[0]

    def _settings(self, n_rows: int) -> dict[str, Any]:
        """The crate's `IsolationSettings`, where so many rows can be drawn."""
        if isinstance(self.max_samples, str):
            size = _AUTO_SAMPLE_SIZE
        elif not isinstance(self.max_samples, Integral):
            size = max(1, int(self.max_samples * n_rows))
        elif (size := int(self.max_samples)) > n_rows > 0:
            warn(
                f"max_samples={size} is more than the {n_rows} rows that can be drawn, so "
                "max_samples will be set to n_samples for estimation"
            )
        features, contamination = self.max_features, self.contamination
        return {
            "n_trees": int(self.n_estimators),
            "max_samples": size,
            "replace": bool(self.bootstrap),
            "max_features": "all" if features is None else count_or_fraction(features),
            "contamination": None if isinstance(contamination, str) else float(contamination),
            "seed": seed(self.random_state),
        }
