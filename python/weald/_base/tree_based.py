"""What a model offers because it is one tree, or the plain mean of many."""

from typing import Any, ClassVar, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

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

    _is_mean_of_trees: ClassVar[bool] = True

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

    def _impurity_importance(self) -> NDArray[np.float64]:
        return self._native.impurity_importance(self._threads)
