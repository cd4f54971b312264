"""Decision trees for classes, numbers and rates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

from weald._base.docstrings import documented
from weald._base.evaluation import Evaluation, evaluate
from weald._base.scored import Scored
from weald._base.settings import CLASS_RULES, NUMBER_RULES
from weald._base.tasks import Classifier, Regressor
from weald._data.tables import collected, name_of
from weald._data.targets import labelled_table
from weald._data.training import Training
from weald._tasks.multi_output import MultiClassification, MultiRegression
from weald._trees.base import BaseTree
from weald._trees.docstrings import ATTRIBUTES, PARAMETERS
from weald._trees.exposure import ExposedFitted, read_exposure
from weald._weald import DecisionTree


@documented(parameters=PARAMETERS, attributes=ATTRIBUTES)
@dataclass(eq=False, repr=False, kw_only=True)
class DecisionTreeClassifier(Classifier[DecisionTree], BaseTree):
    """A tree that predicts classes, and their probabilities.

    Parameters
    ----------
    criterion : {"gini", "entropy"}, default="gini"
        The impurity that splits reduce. "log_loss" is another name for entropy.
    risk : {"auto", "misclassification", "brier"}, default="auto"
        The loss that pruning and `cp_table_` measure. Misclassification, as in rpart, ignores a
        split that changes no predicted class. "auto" uses it unless one class has over 85% of the
        weight or it would leave a bare root, and then uses the Brier score. `summary` says which.
    class_weight : dict or "balanced", optional
        Multiplies each row's weight; only the ratios matter. "balanced" gives every class the same
        total. Several targets take a list of dicts, and a row weighs the product over its labels.
    costs : dict, optional
        `{(observed, predicted): cost}`. `predict` then chooses the class of least expected cost.
        Errors that are not listed cost 1. As rpart's loss matrix, it also shapes growth, and
        takes the place of misclassification in pruning. Probabilities stay the plain fractions.
    $parameters

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted. They order every per-class output.
    $attributes

    Examples
    --------
    >>> import polars as pl, weald
    >>> pets = pl.DataFrame({"coat": ["fur", "down", None] * 20, "is": ["cat", "hen", "eel"] * 20})
    >>> tree = weald.DecisionTreeClassifier().fit(pets, "is").prune("1se")
    >>> tree.predict(pl.DataFrame({"coat": [None, "fur"]}))
    array(['eel', 'cat'], dtype=object)
    """

    criterion: Literal["gini", "entropy", "log_loss"] = "gini"
    risk: Literal["auto", "misclassification", "brier"] = "auto"
    class_weight: Mapping[Any, float] | Sequence[Mapping[Any, float]] | str | None = None
    costs: Mapping[tuple[Any, Any], float] | None = None

    _rules: ClassVar = BaseTree._rules | CLASS_RULES
    _multi_output_type = MultiClassification

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A tree that was fitted before there was a choice keeps the risk that it had.
        former = {"risk": "misclassification"} if "_fitted" in state else {}
        super().__setstate__(former | state)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Grow the tree, prune it at `cp`, and cross-validate its subtrees.

        Parameters
        ----------
        X : table
            A polars, pandas or pyarrow table, an array, a list of rows or a sparse matrix.
        y : array-like, str or list of str
            The labels, or the name of their column in `X`, which is then no feature. Several
            columns, or a list of their names, are predicted at once.
        sample_weight : array-like or str, optional
            How much each row counts. Rows of weight 0 take no part.
        groups : array-like or str, optional
            A label for each row. A count of folds then keeps each group whole, and a splitter is
            given them. They change `cp_table_`'s cross-validated errors, and not the tree.

        Returns
        -------
        self

        Examples
        --------
        >>> import weald
        >>> weald.DecisionTreeClassifier().fit([[0], [1]] * 20, ["no", "yes"] * 20).n_nodes_
        3
        """
        return self._fit_encoded(self._encode(X, y, sample_weight, groups))


@documented(parameters=PARAMETERS, attributes=ATTRIBUTES)
@dataclass(eq=False, repr=False, kw_only=True)
class DecisionTreeRegressor(Regressor[DecisionTree], BaseTree):
    """A tree that predicts numbers, or the rates of counted events.

    Parameters
    ----------
    criterion : {"squared_error", "absolute_error", "poisson"}, default="squared_error"
        What splits reduce. "absolute_error" predicts medians. "poisson" predicts events per unit of
        exposure, shrunken towards the overall rate by one event's worth, so that no leaf predicts
        zero.
    $parameters

    Attributes
    ----------
    $attributes

    Examples
    --------
    >>> import polars as pl, weald
    >>> homes = pl.DataFrame({"town": ["Rye", "Hove"] * 20, "price": [5, 9] * 20})
    >>> weald.DecisionTreeRegressor().fit(homes, "price").predict(pl.DataFrame({"town": ["Hove"]}))
    array([9.])
    """

    criterion: Literal["squared_error", "absolute_error", "poisson"] = "squared_error"

    _rules: ClassVar = BaseTree._rules | NUMBER_RULES
    _multi_output_type = MultiRegression

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None, *, groups: Any = None
    ) -> Self:
        """Grow the tree, prune it at `cp`, and cross-validate its subtrees.

        Parameters
        ----------
        X : table
            A polars, pandas or pyarrow table, an array, a list of rows or a sparse matrix.
        y : array-like, str or list of str
            The targets, or the name of their column in `X`, which is then no feature. Several
            columns, or a list of their names, are predicted at once.
        sample_weight : array-like or str, optional
            How much each row counts. Rows of weight 0 take no part.
        exposure : array-like or str, optional
            With `criterion="poisson"`, the time or population over which each count was seen.
        groups : array-like or str, optional
            A label for each row. A count of folds then keeps each group whole, and a splitter is
            given them. They change `cp_table_`'s cross-validated errors, and not the tree.

        Returns
        -------
        self

        Examples
        --------
        >>> import polars as pl, weald
        >>> fleet = pl.DataFrame({"van": [0, 1] * 20, "claims": [1, 9] * 20, "years": [2, 3] * 20})
        >>> tree = weald.DecisionTreeRegressor(criterion="poisson")
        >>> tree.fit(fleet, "claims", exposure="years").predict(fleet[:2]).round(2)
        array([0.52, 2.99])
        """
        return self._fit_encoded(self._encode(X, y, sample_weight, groups, exposure))

    def evaluate(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        exposure: Any = None,
        *,
        oob: bool = False,
    ) -> Evaluation:
        """Measure the tree's errors on rows whose targets are known.

        Parameters
        ----------
        X : table
            The rows.
        y, sample_weight, exposure : array-like or str, optional
            As for `fit`. `y` and `exposure` default to the columns that were named there. With
            exposure, counts are compared with the predicted rate times the exposure.
        oob : bool, default=False
            Only a forest has out-of-bag rows, so a tree refuses True.

        Returns
        -------
        Evaluation
            `metrics` holds `rmse`, `mae` and `r2`.

        Examples
        --------
        >>> import weald
        >>> tree = weald.DecisionTreeRegressor().fit([[1], [2]] * 20, [5, 9] * 20)
        >>> tree.evaluate([[1], [2]], [6, 10]).metrics
        {'rmse': 1.0, 'mae': 1.0, 'r2': 0.75}
        """
        return evaluate(self._scored_counts(X, y, sample_weight, exposure, oob))

    def score(
        self, X: Any, y: Any = None, sample_weight: Any = None, exposure: Any = None
    ) -> float:
        """Measure R², the fraction of the variance of `y` that the tree explains.

        Parameters
        ----------
        X, y, sample_weight, exposure
            As for `evaluate`.

        Returns
        -------
        float
            At most 1.

        Examples
        --------
        >>> import weald
        >>> tree = weald.DecisionTreeRegressor().fit([[1], [2]] * 20, [5, 9] * 20)
        >>> tree.score([[1], [2]], [6, 10])
        0.75
        """
        return self.evaluate(X, y, sample_weight, exposure).metrics["r2"]

    def _scored_counts(
        self, X: Any, y: Any, sample_weight: Any, exposure: Any = None, oob: bool = False
    ) -> Scored:
        """Predictions on the scale of the targets: any rates are multiplied by their exposure."""
        state, y = self._state, self._or_named(y)
        if exposure is None and isinstance(state, ExposedFitted):
            if state.exposure_name is None:
                raise ValueError("this tree predicts rates, so pass the rows' exposure as well")
            exposure = state.exposure_name
        others = sample_weight, state.weight_name, exposure
        X, y = labelled_table(X, y, state.native.schema, state.task, *others)
        scored = self._scored(*self._labelled_rows(X, y, sample_weight), oob)
        if exposure is not None:
            times = read_exposure(X, exposure, len(scored.outputs))[:, None]
            *_, root_rate = self._native.stats([0])
            scored = replace(scored, outputs=scored.outputs * times, constant=root_rate * times)
        return scored

    def _encode(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, exposure: Any = None
    ) -> Training:
        X = collected(X)
        training = self._read(X, y, sample_weight, groups, reserved=exposure)
        if exposure is None:
            return training
        if training.observed.task.n_targets > 1:
            raise ValueError("exposure needs one target; fit a tree to each")
        times = read_exposure(X, exposure, training.dataset.n_rows)
        return replace(training, exposure=times, exposure_name=name_of(exposure))
