"""What single trees of every kind share: fitting, pruning, and ways to read them."""

import copy
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, ClassVar, Literal, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weald._base.evaluation import aligned, table_text
from weald._base.model import Fitted, Model
from weald._data.tables import collected
from weald._data.targets import label_names, label_series, per_row, read_labels
from weald._data.training import Training
from weald._inspection.explanation import Explainable
from weald._trees import settings as tree_settings
from weald._weald import DecisionTree

_PRUNINGS = {"min": "minimum", "1se": "one_standard_error"}
_OUTLINE: dict[str, Any] = {
    "node": pl.Int64,
    "parent": pl.Int64,
    "depth": pl.Int64,
    "condition": pl.String,
    "feature": pl.String,
    "threshold": pl.Float64,
    "left_levels": pl.List(pl.String),
    "right_levels": pl.List(pl.String),
    "missing_left": pl.Boolean,
}
_SURROGATES = {
    "node": pl.Int64,
    "feature": pl.String,
    "condition": pl.String,
    "agreement": pl.Float64,
    "adjusted": pl.Float64,
}
_CP_TABLE = {
    "cp": pl.Float64,
    "n_splits": pl.Int64,
    "rel_error": pl.Float64,
    "cv_error": pl.Float64,
    "cv_std": pl.Float64,
}


@dataclass(frozen=True)
class ExposedTraining(Training):
    """Counts, with the time over which each was seen."""

    exposure: NDArray[np.float64]
    exposure_name: str | None


@dataclass(frozen=True)
class ExposedFitted(Fitted[DecisionTree]):
    """A tree that was fitted with exposure, or with survival times."""

    exposure_name: str | None


class BaseTree(Explainable[DecisionTree]):
    """One tree, which is grown, pruned and cross-validated as rpart's are."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **Model._parameter_constraints,
        **tree_settings.CONSTRAINTS,
    }

    cp: float | None
    cv: Any

    @property
    def cp_table_(self) -> pl.DataFrame:
        """The best subtree of each size, with errors as shares of the root's.

        `cp` is the least value that prunes the tree to `n_splits`. `rel_error` is on the training
        rows, and `cv_error` on held-out rows, with standard error `cv_std`: null if `cv=0`.
        """
        return pl.DataFrame(self._native.cp_table, schema=_CP_TABLE)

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
            A new fitted tree, whose `cp` is the one that it was pruned at.

        Examples
        --------
        >>> import weald
        >>> tree = weald.DecisionTreeRegressor().fit([[1], [2], [3]] * 20, [0, 10, 14] * 20)
        >>> tree.n_nodes_, tree.prune(0.1).n_nodes_
        (5, 3)
        """
        pruning = _PRUNINGS.get(cp) if isinstance(cp, str) else None
        if pruning is None and not isinstance(cp, Real):
            raise ValueError(f"cp={cp!r} is not valid: use a number, 'min' or '1se'")
        native = self._native.prune(pruning or {"cp": float(cp)}, self._threads)
        pruned = copy.copy(self)
        pruned.cp, pruned._fitted = native.settings["cp"], replace(self._state, native=native)
        return pruned

    def nodes(self) -> pl.DataFrame:
        """List the nodes in preorder: each one, its left branch, then its right branch.

        Returns
        -------
        polars.DataFrame
            `node` (as `apply` gives it), `parent`, `depth`, and the `condition` that leads
            there. For a split, `feature`, `threshold` (`<=` goes left), `left_levels`,
            `right_levels` and `missing_left`. Then `n` rows, their `share` of all rows, `weight`,
            `deviance` (sum of squares, Poisson deviance or misclassified weight) and `value`. A
            classifier adds `probability_<label>` for each class.

        Examples
        --------
        >>> import weald
        >>> tree = weald.DecisionTreeRegressor().fit([[1], [2]] * 20, [5, 9] * 20)
        >>> tree.nodes().select("threshold", "n", "deviance", "value").rows()
        [(1.5, 40, 160.0, 7.0), (None, 20, 0.0, 5.0), (None, 20, 0.0, 9.0)]
        """
        return self._with_figures(pl.DataFrame(self._native.outline(), schema=_OUTLINE))

    def rules(self) -> pl.DataFrame:
        """State each leaf as one rule, which names each feature once.

        Returns
        -------
        polars.DataFrame
            `node`, `rule`, and the leaf's figures as in `nodes`.

        Examples
        --------
        >>> import polars as pl, weald
        >>> frame = pl.DataFrame({"x": [1, 2, 3] * 20, "y": [0, 10, 14] * 20})
        >>> weald.DecisionTreeRegressor().fit(frame, "y").rules().select("rule", "value").rows()
        [('x <= 1.5', 0.0), ('1.5 < x <= 2.5', 10.0), ('x > 2.5', 14.0)]
        """
        leaves, rules = self._native.rules()
        return self._with_figures(pl.DataFrame({"node": leaves, "rule": rules}))

    def surrogates(self) -> pl.DataFrame:
        """List the questions on other features that best imitate each split.

        Returns
        -------
        polars.DataFrame
            The split's `node`; the surrogate's `feature` and the `condition` that goes left; its
            `agreement` with the split; and that agreement `adjusted` so that the majority's is 0.

        Examples
        --------
        >>> import polars as pl, weald
        >>> frame = pl.DataFrame({"x": [1, 2] * 20, "z": [8, 4] * 20, "y": [5, 9] * 20})
        >>> weald.DecisionTreeRegressor().fit(frame, "y").surrogates().rows()
        [(0, 'z', 'z > 6', 1.0, 1.0)]
        """
        return pl.DataFrame(self._native.surrogates(), schema=_SURROGATES)

    def to_text(self, max_depth: int | None = None) -> str:
        """Write the tree out, one line for each node.

        Parameters
        ----------
        max_depth : int, optional
            Deeper nodes are left out.

        Returns
        -------
        str
            The lines, to print.

        Examples
        --------
        >>> import polars as pl, weald
        >>> frame = pl.DataFrame({"town": ["Rye", "Hove"] * 20, "price": [5, 9] * 20})
        >>> print(weald.DecisionTreeRegressor().fit(frame, "price").to_text())
        node) condition  n  deviance  value  * leaf
        0) root  40  160  7
          1) town = Hove  20  0  9  *
          2) town = Rye  20  0  5  *
        """
        if max_depth is not None and not (isinstance(max_depth, Integral) and max_depth >= 0):
            raise ValueError(f"max_depth={max_depth!r} is not valid: use 0 or more, or None")
        return self._native.to_text(max_depth)

    def summary(self) -> str:
        """Describe the tree: the features that it uses, the root's error, and the cp table.

        Returns
        -------
        str
            A few lines to print.

        Examples
        --------
        >>> import polars as pl, weald
        >>> frame = pl.DataFrame({"town": ["Rye", "Hove"] * 20, "price": [5, 9] * 20})
        >>> print(weald.DecisionTreeRegressor(cv=0).fit(frame, "price").summary())
        DecisionTreeRegressor for price
        Training rows   40
        Leaves          2
        Variables used  town
        Root error      160 / 40 = 4
        <BLANKLINE>
        cp    n_splits  rel_error
        1            0          1
        0.01         1          0
        """
        nodes, name = self.nodes(), self._state.target_name
        root = nodes.row(0, named=True)
        size = root["n"] if isinstance(self._state, ExposedFitted) else root["weight"]
        risk = root["deviance"]
        facts = {
            "Training rows": f"{root['n']:,}",
            "Leaves": f"{nodes['feature'].null_count():,}",
            "Variables used": ", ".join(nodes["feature"].drop_nulls().unique().sort()) or "none",
            "Root error": f"{risk:.7g} / {size:.7g} = {risk / size:.5g}",
        }
        # Enough digits that a printed cp can be told from its neighbours.
        table = pl.DataFrame(
            pl.Series(column.name, [f"{cell:.7g}" for cell in column])
            for column in self.cp_table_
            if not column.has_nulls()
        )
        title = type(self).__name__ + (f" for {name}" if name else "")
        return "\n".join([title, aligned(facts), "", table_text(table)])

    def importance(self, kind: str = "impurity") -> pl.DataFrame:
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

    def _importance(self, kind: str) -> NDArray[np.float64]:
        if kind not in ("impurity", "surrogate"):
            raise ValueError(f"kind={kind!r} is not valid: use 'impurity' or 'surrogate'")
        native = self._native
        return native.surrogate_importance() if kind == "surrogate" else super()._importance(kind)

    def _fit_encoded(self, training: Training) -> Self:
        if not isinstance(training, ExposedTraining):
            return super()._fit_encoded(training)
        native = self._grow(training)
        self._fitted = ExposedFitted(native, None, training.target_name, training.exposure_name)
        return self

    def _encode(self, X: Any, y: Any, sample_weight: Any, *reserved: Any) -> Training:
        """The last reserved argument is `groups`."""
        X, groups = collected(X), reserved[-1]
        training = super()._encode(X, y, sample_weight, *reserved)
        if groups is None:
            return training
        codes, _ = read_labels(per_row(X, groups, "groups"), "groups")
        if len(codes) != (n_rows := training.dataset.n_rows):
            raise ValueError(f"X has {n_rows} rows, but groups has {len(codes)}")
        return replace(training, groups=codes)

    def _grow(self, training: Training) -> DecisionTree:
        return DecisionTree.fit(
            training.dataset,
            training.observed.native,
            training.exposure if isinstance(training, ExposedTraining) else None,
            tree_settings.folds(self.cv, training),
            self._tree_settings(training),
            self._threads,
        )

    def _tree_settings(self, training: Training) -> dict[str, Any]:
        """The crate's `TreeSettings`."""
        return tree_settings.tree_settings(vars(self), training)

    def _with_figures(self, table: pl.DataFrame) -> pl.DataFrame:
        """Add the size and prediction of each `node`."""
        at, classes = table["node"].to_numpy(), self._state.classes
        rows, weights, risks, values = self._native.stats()
        table = table.with_columns(
            n=rows[at].astype(np.int64),
            share=rows[at] / rows[0],
            weight=weights[at],
            deviance=risks[at],
        )
        if classes is None:
            return table.with_columns(value=values[at, 0])
        names = [f"probability_{name}" for name in label_names(classes)]
        label = label_series("value", classes).gather(values[at].argmax(axis=1))
        return table.with_columns(label, *map(pl.Series, names, values[at].T))
