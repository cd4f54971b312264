"""A forest's trees, as models of their own."""

from weald._base.fitted import Fitted, fitted_to
from weald._base.model import Model
from weald._base.rules import whole
from weald._base.weights import weighting_of
from weald._trees.estimators import DecisionTreeClassifier, DecisionTreeRegressor
from weald._weald import DecisionTree, Forest


class ForestTrees(Model[Forest]):
    """Gives a forest its `tree` method."""

    def tree(self, i: int) -> DecisionTreeClassifier | DecisionTreeRegressor:
        """Take out one tree, to print, plot, prune or predict with.

        Parameters
        ----------
        i : int
            Its position, from 0. A negative one counts from the end.

        Returns
        -------
        DecisionTreeClassifier or DecisionTreeRegressor
            A fitted tree. Its sizes count draws. It has no surrogates or cross-validated errors.

        Examples
        --------
        >>> import weald
        >>> forest = weald.RandomForestRegressor(3).fit([[1], [2]] * 20, [5, 9] * 20)
        >>> forest.tree(0).rules()["value"].to_list()
        [5.0, 9.0]
        """
        state = self._state
        n_trees = state.native.n_trees
        if not (whole(-n_trees).allows(i) and i < n_trees):
            raise ValueError(f"i={i!r} is not valid: the forest has trees 0 to {n_trees - 1}")
        kind = DecisionTreeClassifier if state.task.class_lists else DecisionTreeRegressor
        tree = kind(cp=None, cv=0, max_surrogates=0)
        # A forest's class weights thin its samples, which a tree's do not.
        shared = (vars(tree).keys() & vars(self).keys()) - {"class_weight"}
        tree.set_params(**{name: getattr(self, name) for name in shared})
        if isinstance(tree, DecisionTreeClassifier):
            tree.risk = "misclassification"
        native = DecisionTree.from_forest(state.native, i % n_trees, self._threads)
        return tree._keep(self._tree_state(native))

    def _tree_state(self, native: DecisionTree) -> Fitted[DecisionTree]:
        state = self._state
        facts = weighting_of([state]) | {
            "constant": state.constant,
            "grid_values": state.grid_values,
        }
        return fitted_to(state.task, native, state.target_name, **facts)
