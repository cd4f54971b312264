"""What a single tree has because scikit-learn's does."""

from typing import Any, ClassVar

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import Bunch

from weald._sklearn.conversion import Convertible
from weald._sklearn.thresholds import Float32Thresholds
from weald._weald import DecisionTree


class SklearnTree(Convertible[DecisionTree]):
    """A tree with the methods and attributes of scikit-learn's."""

    _converted_attributes: ClassVar = ("tree_",)

    @property
    def tree_(self) -> Any:
        """The `tree_` of `to_sklearn()`. It is a copy, so changing it changes no prediction."""
        return self._converted.tree_

    @property
    def max_features_(self) -> int:
        """The number of features that were drawn at each split."""
        return self._native.max_features

    def get_depth(self) -> int:
        """Count the splits on the longest path from the root to a leaf.

        Examples
        --------
        >>> import weald
        >>> weald.DecisionTreeRegressor().fit([[1], [2], [3]] * 20, [0, 10, 14] * 20).get_depth()
        2
        """
        return self._native.depth

    def get_n_leaves(self) -> int:
        """Count the leaves.

        Examples
        --------
        >>> import weald
        >>> weald.DecisionTreeRegressor().fit([[1], [2], [3]] * 20, [0, 10, 14] * 20).get_n_leaves()
        3
        """
        return self._native.n_nodes // 2 + 1

    def decision_path(self, X: Any) -> csr_matrix:
        """Find the nodes that each row passes through.

        Parameters
        ----------
        X : table
            The rows.

        Returns
        -------
        sparse matrix of shape (n_rows, n_nodes)
            1 for each node on a row's path. Nodes are numbered as in `apply` and `nodes`.

        Examples
        --------
        >>> import weald
        >>> tree = weald.DecisionTreeRegressor().fit([[1], [2]] * 20, [5, 9] * 20)
        >>> tree.decision_path([[2]]).toarray()
        array([[1, 0, 1]])
        """
        return self._paths(X)[0]

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """Grow an unpruned tree, and list the values of `ccp_alpha` at which it gets smaller.

        This model is left as it is, and need not be fitted.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.

        Returns
        -------
        sklearn.utils.Bunch
            `ccp_alphas`, rising from 0, and `impurities`: the mean impurity of the leaves that
            each one leaves.

        Examples
        --------
        >>> import weald
        >>> weald.DecisionTreeRegressor().cost_complexity_pruning_path([[1], [2]] * 20, [5, 9] * 20)
        {'ccp_alphas': array([0., 4.]), 'impurities': array([0., 4.])}
        """
        whole = clone(self).set_params(ccp_alpha=0.0, cv=0).fit(X, y, sample_weight)
        alphas, impurities = whole._native.pruning_path()
        return Bunch(ccp_alphas=np.array(alphas), impurities=np.array(impurities))

    def _conversion_obstacle(self) -> str | None:
        if self._native.settings["missing"] == "surrogate" and self._native.has_surrogates:
            return "it sends missing values by surrogates, as missing='learn' would not"
        return super()._conversion_obstacle()

    def _convert(self, thresholds: Float32Thresholds) -> Any:
        parameters = self._sklearn_parameters() | {"splitter": vars(self)["splitter"]}
        if self._classifies:
            blank = DecisionTreeClassifier(class_weight=vars(self)["class_weight"])
        else:
            blank = DecisionTreeRegressor()
        fill = self._tree_filler(thresholds)
        return self._with_labels(fill(blank.set_params(**parameters), self._native.node_arrays()))
