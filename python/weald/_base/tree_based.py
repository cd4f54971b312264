"""What a model offers because it is one tree, or the plain mean of many."""

from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from weald._base import sql
from weald._base.exporting import Exportable
from weald._base.predictor import Predictor
from weald._weald import Rows


class Trees(Predictor, Protocol):
    """What a native tree or forest answers."""

    def apply(self, rows: Rows, threads: int) -> NDArray[np.uint32]: ...
    def impurity_importance(self, threads: int) -> NDArray[np.float64]: ...


TreesT = TypeVar("TreesT", bound=Trees)


class TreeBased(Exportable[TreesT]):
    """A model whose trees were all grown on its target."""

    def apply(self, X: Any) -> NDArray[np.int32]:
        """Find the leaf that each row ends in.

        Parameters
        ----------
        X : table
            The rows.

        Returns
        -------
        ndarray of shape (n_rows, n_trees), or (n_rows,) for a single tree
            Node numbers. Two rows share a leaf when their numbers in that tree are equal.

        Examples
        --------
        >>> import weald
        >>> weald.RandomForestRegressor(7).fit([[1], [2], [3]], [1, 2, 3]).apply([[2]]).shape
        (1, 7)
        """
        return self._native.apply(self._rows(X), self._threads).view(np.int32)

    def to_sql(
        self,
        dialect: str = "sqlite",
        method: str = "predict",
        *,
        label: Any = None,
        target: str | None = None,
    ) -> str:
        """Write the model as one SQL expression over a table's columns. Needs the `sql` extra.

        Nulls, NaN and new levels go where `predict` sends them. A model that was fitted on an array
        reads the columns `x0`, `x1` and so on. In PostgreSQL, `SET jit = off` before running a
        forest, which takes far longer to compile than to run.

        Parameters
        ----------
        dialect : {"sqlite", "duckdb", "postgres"}, default="sqlite"
            The database.
        method : {"predict", "predict_proba"}, default="predict"
            The method that the expression equals.
        label : optional
            For "predict_proba", the class whose probability is wanted.
        target : str, optional
            For a model of several targets, the one that is wanted.

        Returns
        -------
        str
            The expression, to put in a query such as `SELECT {expression} FROM homes`.

        Raises
        ------
        ValueError
            If the model is too large for the database.

        Examples
        --------
        >>> import polars as pl, weald
        >>> frame = pl.DataFrame({"town": ["Rye", "Hove"] * 20, "is": ["cheap", "dear"] * 20})
        >>> print(weald.DecisionTreeClassifier().fit(frame, "is").to_sql("postgres"))
        CASE WHEN CAST("town" AS TEXT) IN ('Rye') THEN 'cheap' ELSE 'dear' END
        """
        return sql.export(self._native, self._task, dialect, method, label, target)

    def _impurity_importance(self) -> NDArray[np.float64]:
        return self._native.impurity_importance(self._threads)
