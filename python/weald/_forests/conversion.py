"""What a forest has because scikit-learn's does."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from sklearn import ensemble

from weald._base.unavailable import UnavailableError
from weald._sklearn.conversion import Convertible, Ensemble
from weald._sklearn.thresholds import Float32Thresholds
from weald._weald import Forest

# By splitter, for numbers and for classes.
_FORESTS = {
    "best": (ensemble.RandomForestRegressor, ensemble.RandomForestClassifier),
    "random": (ensemble.ExtraTreesRegressor, ensemble.ExtraTreesClassifier),
}


class SklearnForest(Ensemble, Convertible[Forest]):
    """A forest with the methods and attributes of scikit-learn's."""

    _converted_attributes: ClassVar = ("estimators_", "estimator_")

    @property
    def estimators_(self) -> list[Any]:
        """The trees of `to_sklearn()`. They are copies, so changing them changes no prediction."""
        return list(self._converted.estimators_)

    @property
    def estimator_(self) -> Any:
        """An unfitted scikit-learn tree, of the class of those in `estimators_`."""
        return self._converted.estimator_

    @property
    def estimators_samples_(self) -> list[NDArray[np.int32]]:
        """The numbers of the rows that each tree drew, ascending and with their repeats."""
        native = self._native
        try:
            counts = native.in_bag(self._threads)
        except ValueError as cause:
            raise UnavailableError(str(cause)) from None
        rows = np.arange(len(counts), dtype=np.int32)
        return [rows.repeat(own) for own in counts.T]

    def decision_path(self, X: Any) -> tuple[csr_matrix, NDArray[np.intp]]:
        """Find the nodes that each row passes through, in every tree.

        Parameters
        ----------
        X : table
            The rows.

        Returns
        -------
        indicator : sparse matrix of shape (n_rows, n_nodes)
            1 for each node on a row's paths. Within a tree, nodes are numbered as in `apply`.
        n_nodes_ptr : ndarray of shape (n_trees + 1,)
            Tree `i` has the columns from `n_nodes_ptr[i]` up to `n_nodes_ptr[i + 1]`.

        Examples
        --------
        >>> import weald
        >>> forest = weald.RandomForestRegressor(2).fit([[1], [2]] * 20, [5, 9] * 20)
        >>> indicator, starts = forest.decision_path([[2]])
        >>> indicator.toarray(), starts
        (array([[1, 0, 1, 1, 0, 1]]), array([0, 3, 6]))
        """
        return self._paths(X)

    def _convert(self, thresholds: Float32Thresholds) -> Any:
        native, own, parameters = self._native, vars(self), self._sklearn_parameters()
        forest = _FORESTS[native.settings["growth"]["splitter"]][self._classifies]()
        bootstrap = native.settings["sampling"]["replace"]
        forest.set_params(n_estimators=native.n_trees, n_jobs=self.n_jobs, **parameters)
        forest.set_params(
            bootstrap=bootstrap, max_samples=own["max_samples"] if bootstrap else None
        )
        if self._classifies:
            forest.class_weight = own["class_weight"]
        forest.estimator_, fill = forest.estimator, self._tree_filler(thresholds)
        forest.estimators_ = [
            fill(type(forest.estimator)(**parameters), native.node_arrays(at))
            for at in range(native.n_trees)
        ]
        return self._with_labels(forest)
