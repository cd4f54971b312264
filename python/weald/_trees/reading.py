"""A single tree as tables and as text."""

from typing import Any, ClassVar

import numpy as np
import polars as pl

from weald._base.display import Text, WholeTable
from weald._base.model import Model
from weald._base.rules import FLAG, NONE, count, whole
from weald._base.text import aligned, table_text
from weald._trees.exposure import ExposedFitted
from weald._weald import DecisionTree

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
    "n_leaves": pl.Int64,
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
_RISKS = {"misclassification": "misclassification", "brier": "the Brier score"}
_SUMMARY_ROWS = 100


class Readable(Model[DecisionTree]):
    """A tree that describes itself."""

    _counts_events: ClassVar[bool] = False

    @property
    def cp_table_(self) -> pl.DataFrame:
        """The best subtree of each size, with errors as fractions of the root's.

        `cp` is the least value that prunes the tree to `n_splits`. `rel_error` is on the training
        rows, and `cv_error` on held-out rows, with standard error `cv_std`: null if `cv=0`.
        """
        return pl.DataFrame(self._native.cp_table, schema=_CP_TABLE)

    def nodes(self, max_depth: int | None = None, *, max_splits: int | None = None) -> pl.DataFrame:
        """List the nodes in preorder: each one, its left branch, then its right branch.

        Parameters
        ----------
        max_depth : int, optional
            Deeper nodes are left out.
        max_splits : int, optional
            Only this many splits, those of the most rows, have their children listed.

        Returns
        -------
        polars.DataFrame
            `node` (as `apply` gives it), `parent`, `depth`, and the `condition` that leads
            there. For a split, `feature`, `threshold` (`<=` goes left), `left_levels`,
            `right_levels` and `missing_left`. Then the `n_leaves` in its branch, `n` rows, their
            `share` of all rows, `weight`, `deviance` (the risk that the tree is pruned on) and
            `value`. A classifier adds `probability_<label>` for each class. If its rows had
            unequal weights, it also adds `count_<label>` and `observed_<label>`: the rows of each
            class, and their fraction of the node's rows. Several targets have `value_<target>` and
            `probability_<target>_<label>`. A `SurvivalTree` adds the weighted count of `events`.

        Examples
        --------
        >>> import weald
        >>> tree = weald.DecisionTreeRegressor().fit([[1], [2]] * 20, [5, 9] * 20)
        >>> tree.nodes().select("threshold", "n", "deviance", "value").rows()
        [(1.5, 40, 160.0, 7.0), (None, 20, 0.0, 5.0), (None, 20, 0.0, 9.0)]
        """
        (count(0) | NONE).check(max_depth=max_depth, max_splits=max_splits)
        outline = self._native.outline(max_depth, max_splits)
        return self._with_figures(pl.DataFrame(outline, schema=_OUTLINE))

    def rules(self, *, all_levels: bool = False) -> pl.DataFrame:
        """State each leaf as one rule, which names each feature once.

        Parameters
        ----------
        all_levels : bool, default=False
            Whether lists of over 100 levels are given in full even where that is very long.

        Returns
        -------
        polars.DataFrame
            `node`, `rule`, the leaf's figures as in `nodes`, and `if_missing`: where a row goes
            that lacks a feature of the rule, or has a level that the tree never met. The table
            prints whole.

        Examples
        --------
        >>> import polars as pl, weald
        >>> frame = pl.DataFrame({"x": [1, 2, 3] * 20, "y": [0, 10, 14] * 20})
        >>> weald.DecisionTreeRegressor().fit(frame, "y").rules().select("rule", "value").rows()
        [('x <= 1.5', 0.0), ('1.5 < x <= 2.5', 10.0), ('x > 2.5', 14.0)]
        """
        FLAG.check(all_levels=all_levels)
        leaves, rules, missing = zip(*self._native.rules(bool(all_levels)), strict=True)
        table = self._with_figures(pl.DataFrame({"node": leaves, "rule": rules}))
        return WholeTable(table.with_columns(if_missing=pl.Series(missing)))

    def surrogates(self) -> pl.DataFrame:
        """List the splits on other features that best imitate each split.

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

    def to_text(self, max_depth: int | None = None, *, all_levels: bool = False) -> str:
        """Write the tree out, one line for each node.

        Parameters
        ----------
        max_depth : int, optional
            Deeper nodes are left out.
        all_levels : bool, default=False
            Whether a list of over 100 levels is given in full, and not as its first ten.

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
        (whole(0) | NONE).check(max_depth=max_depth)
        FLAG.check(all_levels=all_levels)
        return Text(self._native.to_text(max_depth, self._counts_events, bool(all_levels)))

    def summary(self) -> str:
        """Describe the tree: the features that it uses, the root's error, and the cp table.

        A classifier also says on which risk it is pruned.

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
        root, names = self.nodes(max_depth=0).row(0, named=True), self._native.schema.names
        used = sorted(names[at] for at in self._native.features_used())
        size = root["n"] if isinstance(self._state, ExposedFitted) else root["weight"]
        risk = root["deviance"]
        facts = {
            "Training rows": f"{root['n']:,}",
            "Leaves": f"{root['n_leaves']:,}",
            "Variables used": ", ".join(used) or "none",
        }
        if self._task.class_lists:
            kind = self._native.settings["risk"]
            is_by_cost = kind != "brier" and self._task.costs is not None
            facts["Pruned on"] = "the cost of errors" if is_by_cost else _RISKS[kind]
        facts["Root error"] = f"{risk:.7g} / {size:.7g} = {risk / size:.5g}"
        cp_table = self.cp_table_
        # Enough digits that a printed cp can be told from its neighbours.
        table = pl.DataFrame(
            pl.Series(column.name, [f"{cell:.7g}" for cell in column])
            for column in cp_table.head(_SUMMARY_ROWS)
            if not column.has_nulls()
        )
        lines = [self._title, aligned(facts), "", table_text(table)]
        if n_hidden := cp_table.height - table.height:
            lines.append(f"... {n_hidden:,} more rows are in cp_table_")
        return Text("\n".join(lines))

    def _with_figures(self, table: pl.DataFrame) -> pl.DataFrame:
        """Add the size and prediction of each `node`."""
        task = self._task
        rows, weights, risks, values = self._native.stats([0, *table["node"]])
        table = table.with_columns(
            n=rows[1:].astype(np.int64),
            share=rows[1:] / rows[0],
            weight=weights[1:],
            deviance=risks[1:],
        )
        if self._counts_events and (events := self._native.events()) is not None:
            table = table.with_columns(events=events[table["node"]])
        values = values[1:]
        probabilities = task.probability_columns(values)
        columns = [*task.prediction_columns("value", values), *probabilities]
        if (counts := self._native.class_counts()) is not None:
            counts, names = counts[table["node"]].T, task.output_names
            for kind, each in ("count", counts.astype(np.int64)), ("observed", counts / rows[1:]):
                columns += map(pl.Series, (x.replace("probability", kind, 1) for x in names), each)
        return table.with_columns(columns)
