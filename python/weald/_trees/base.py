"""What single trees of every kind share: their parameters, fitting, pruning and importance."""

import copy
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, ClassVar, Literal, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weald._base.fitted import Fitted
from weald._base.model import Model
from weald._base.rules import number, one_of
from weald._base.settings import MaxFeatures, RandomState
from weald._data.training import Training
from weald._inspection.explanation import Explainable
from weald._inspection.permutation import Permutable
from weald._trees.conversion import SklearnTree
from weald._trees.exposure import ExposedFitted
from weald._trees.reading import Readable
from weald._trees.settings import TREE_RULES, folds, tree_settings
from weald._weald import DecisionTree

_PRUNINGS = {"min": "minimum", "1se": "one_standard_error"}


@dataclass(eq=False, repr=False, kw_only=True)
class BaseTree(Readable, Permutable[DecisionTree], Explainable[DecisionTree], SklearnTree):
    """One tree, which is grown, pruned and cross-validated as rpart's are."""

    cp: float | None = 0.01
    cv: Any = 10
    max_depth: int | None = 30
    min_samples_split: float | None = None
    min_samples_leaf: float | None = None
    missing: Literal["learn", "surrogate"] = "learn"
    max_surrogates: int = 5
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    min_weight_fraction_leaf: float = 0.0
    ccp_alpha: float | None = None
    max_features: MaxFeatures = None
    splitter: Literal["best", "random"] = "best"
    monotonic_cst: Any = None
    random_state: RandomState = None

    _rules: ClassVar = Model._rules | TREE_RULES

    def prune(self, cp: float | Literal["1se", "min"]) -> Self:
        """Cut the tree back to one of the subtrees in `cp_table_`.

        Parameters
        ----------
        cp : float, "min" or "1se"
            A value of `cp`; or "min" for the subtree of least cross-validated error; or "1se" for
            the smallest within one standard error of that. No value grows the tree back.

        Returns
        -------
        tree
            A new fitted tree, whose `cp` is the one that it was pruned at, with no `ccp_alpha`.

        Examples
        --------
        >>> import weald
        >>> tree = weald.DecisionTreeRegressor().fit([[1], [2], [3]] * 20, [0, 10, 14] * 20)
        >>> tree.n_nodes_, tree.prune(0.1).n_nodes_
        (5, 3)
        """
        (number("a number of 0 or more", lambda x: x >= 0) | one_of(*_PRUNINGS)).check(cp=cp)
        pruning = _PRUNINGS[cp] if isinstance(cp, str) else {"cp": float(cp)}
        native, pruned = self._native.prune(pruning, self._threads), copy.copy(self)
        pruned.cp, pruned.ccp_alpha = native.settings["cp"], None
        return pruned._keep(self._pruned_state(native))

    def importance(self, kind: str | None = "impurity") -> pl.DataFrame:
        """Rank the features by how much the tree gains from them.

        Parameters
        ----------
        kind : {"impurity", "surrogate"}, default="impurity"
            "impurity" is the decrease in impurity over a feature's splits. "surrogate" is rpart's
            measure, which also credits a feature for the splits that it can stand in for.

        Returns
        -------
        polars.DataFrame
            `feature`, `importance`, and `relative` (0 to 100), most important first.

        Examples
        --------
        >>> import polars as pl, weald
        >>> frame = pl.DataFrame({"x": [1, 2] * 20, "twin": [8, 4] * 20, "y": [5, 9] * 20})
        >>> weald.DecisionTreeRegressor().fit(frame, "y").importance("surrogate").rows()
        [('x', 160.0, 100.0), ('twin', 160.0, 100.0)]
        """
        return super().importance(kind)

    @property
    def _holds_rows_out(self) -> bool:
        return isinstance(self.cv, Integral) and bool(self.cv)

    def _expect_to_predict_targets(self) -> None:
        if isinstance(self._state, ExposedFitted):
            raise ValueError(
                f"this {type(self).__name__} predicts rates, which permutation importance cannot "
                "compare with its targets; use importance()"
            )

    def _importance(self, kind: str) -> NDArray[np.float64]:
        one_of("impurity", "surrogate").check(kind=kind)
        native = self._native
        return native.surrogate_importance() if kind == "surrogate" else super()._importance(kind)

    def _pruned_state(self, native: DecisionTree) -> Fitted[DecisionTree]:
        return replace(self._state, native=native)

    def _fit_encoded(self, training: Training) -> Self:
        settings = self._settings(training)
        native = DecisionTree.fit(
            training.dataset,
            training.observed.native,
            training.exposure,
            folds(self.cv, training, settings["seed"]),
            settings,
            self._threads,
        )
        if training.exposure is None:
            return self._keep_fit(native, training)
        return self._keep(self._exposed_state(native, training))

    def _exposed_state(self, native: DecisionTree, training: Training) -> ExposedFitted:
        names = training.target_name, training.exposure_name
        return ExposedFitted(native, None, *names, **training.weighting)

    def _settings(self, training: Training) -> dict[str, Any]:
        return tree_settings(vars(self), training)
