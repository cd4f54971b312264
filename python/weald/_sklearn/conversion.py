"""A fitted model as one of scikit-learn's, and the attributes that are made from that."""

from collections.abc import Callable, Iterator, Mapping
from numbers import Integral
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from weald._base.estimator import Estimator
from weald._base.fitted import FitCache
from weald._base.tree_based import TreeBased
from weald._base.unavailable import UnavailableError
from weald._sklearn.internals import refuse_text_in_elimination, tree_attributes
from weald._sklearn.thresholds import Float32Thresholds
from weald._weald import DecisionTree, Forest, IsolationForest, Rows

TreesT = TypeVar("TreesT", Forest, DecisionTree)
ConvertibleT = TypeVar("ConvertibleT", Forest, DecisionTree, IsolationForest)

_CONVERTED = FitCache[BaseEstimator]()
# These mean the same in scikit-learn, and take the same values.
_SHARED = "max_depth", "max_features", "max_leaf_nodes", "min_impurity_decrease"
_RESOLVED = "min_samples_split", "min_samples_leaf", "min_weight_fraction_leaf"


class ToSklearn(Estimator[ConvertibleT]):
    """An estimator whose trees can be handed to scikit-learn."""

    _converted_attributes: ClassVar[tuple[str, ...]] = ()
    _own_tools: ClassVar[str] = (
        "a forest's tree(i); a tree's nodes(), to_text() and weald.plot.tree; shap_values(); and "
        "to_onnx()"
    )

    def to_sklearn(self, X: Any = None) -> Any:
        """Give the same trees as a fitted scikit-learn estimator, for tools that need one.

        It has this model's `predict`, `predict_proba` and node numbers. scikit-learn rounds
        features to float32, so a value that equals a threshold to seven digits may go the other
        way. Thresholds are chosen so that short decimals, evenly spaced training values and the
        values of `X` do not, unless two of them round to one float32.

        Parameters
        ----------
        X : table, optional
            More rows on which the two models are to agree. If a column holds evenly spaced values
            of many digits, such as standardised counts, then a forest that was loaded from a
            file, merged or fitted by Dask needs its training rows here.

        Returns
        -------
        estimator
            A new scikit-learn estimator, of the class of the same name where there is one.

        Raises
        ------
        ValueError
            If a split is on categories or times, or uses surrogates, or if there are `costs`.

        Examples
        --------
        >>> import weald
        >>> forest = weald.RandomForestRegressor(3).fit([[1], [2]] * 20, [5, 9] * 20).to_sklearn()
        >>> type(forest).__module__.startswith("sklearn"), forest.predict([[2]])
        (True, array([9.]))
        """
        if self._state.task.costs is not None:
            raise UnavailableError(
                f"scikit-learn cannot hold this {type(self).__name__}: it chooses classes by their "
                "costs. Fit it without costs, or use weald's own to_onnx()"
            )
        return self._checked_conversion(X)

    def _checked_conversion(self, X: Any = None) -> Any:
        self._expect_convertible()
        return self._convert(
            Float32Thresholds(self._state.grid_values or {}, None if X is None else self._rows(X))
        )

    def __dir__(self) -> list[str]:
        # scikit-learn lists an attribute by reading it, which for these would visit every tree.
        def is_listed(name: str) -> bool:
            if name == "estimators_samples_":
                return self.__sklearn_is_fitted__()
            if name not in self._converted_attributes:
                return hasattr(self, name)
            return self.__sklearn_is_fitted__() and self._conversion_obstacle() is None

        return list(filter(is_listed, object.__dir__(self)))

    @property
    def _converted(self) -> Any:
        """One conversion for each fit, so that a loop over its parts costs no more."""
        return _CONVERTED.get(self._state, self._checked_conversion)

    def _rows(self, X: Any) -> Rows:
        raise NotImplementedError

    def _convert(self, thresholds: Float32Thresholds) -> Any:
        raise NotImplementedError

    def _conversion_obstacle(self) -> str | None:
        if features := self._native.non_numeric_splits():
            name = self._native.schema.names[min(features)]
            return f"it splits on column '{name}', which holds categories or times"
        return None

    def _expect_convertible(self) -> None:
        if obstacle := self._conversion_obstacle():
            raise UnavailableError(
                f"scikit-learn cannot hold this {type(self).__name__}: {obstacle}. weald has its "
                f"own tools: {self._own_tools}"
            )


class Convertible(TreeBased[TreesT], ToSklearn[TreesT]):
    """A tree or a forest of a target, with what its conversion needs."""

    def __sklearn_tags__(self) -> Tags:
        refuse_text_in_elimination()
        return super().__sklearn_tags__()

    def _sklearn_parameters(self) -> dict[str, Any]:
        """Those of a tree, in the forms that scikit-learn takes."""
        growth, seed = self._native.settings["growth"], vars(self)["random_state"]
        return {
            **{name: getattr(self, name) for name in _SHARED},
            **{name: growth[name] for name in _RESOLVED},
            # The leaves of a survival forest hold risk scores, whose impurity is their variance.
            "criterion": growth["criterion"].replace("log_rank", "squared_error"),
            "ccp_alpha": growth["ccp_alpha"] or 0.0,
            "monotonic_cst": growth["monotonic_cst"] or None,
            "random_state": int(seed) % 2**32 if isinstance(seed, Integral) else None,
        }

    def _tree_filler(
        self, thresholds: Float32Thresholds
    ) -> Callable[[Any, Mapping[str, Any]], Any]:
        """A function that makes a scikit-learn tree fitted, given its `node_arrays`."""
        n_features, max_features = self.n_features_in_, self._native.max_features
        widths = self._task.widths
        # A forest's trees know the classes only by their positions.
        shape = shape_attributes(
            n_features,
            len(widths),
            [np.arange(len(own), dtype=float) for own in self._task.class_lists],
        )

        def fill(tree: Any, arrays: Mapping[str, Any]) -> Any:
            moved = {
                **arrays,
                "threshold": thresholds.moved(arrays["feature"], arrays["threshold"]),
            }
            vars(tree).update(shape, **tree_attributes(moved, n_features, widths))
            tree.max_features_ = max_features
            return tree

        return fill

    def _with_labels(self, estimator: Any) -> Any:
        """Give a converted estimator the names of this model's features and classes."""
        classes = [own.copy() for own in self._task.class_lists]
        vars(estimator).update(shape_attributes(self.n_features_in_, self.n_outputs_, classes))
        if hasattr(self, "feature_names_in_"):
            estimator.feature_names_in_ = self.feature_names_in_
        return estimator

    def _paths(self, X: Any) -> tuple[csr_matrix, NDArray[np.intp]]:
        """Which nodes each row passes, and where each tree's nodes start."""
        leaves = self._native.apply(self._rows(X), self._threads)
        starts, nodes, roots = self._native.paths(leaves if leaves.ndim > 1 else leaves[:, None])
        parts = np.ones(len(nodes), np.intp), nodes.view(np.intp), starts.view(np.intp)
        return csr_matrix(parts, shape=(len(leaves), roots[-1])), np.array(roots)


class Ensemble:
    """Lets a forest be measured, indexed and iterated over as the list of its `estimators_`."""

    def __len__(self: Any) -> int:
        return int(self._native.n_trees)

    def __bool__(self) -> bool:
        # Otherwise it would follow the length, which an unfitted forest lacks.
        return True

    def __getitem__(self: Any, index: int | slice) -> Any:
        return self.estimators_[index]

    def __iter__(self: Any) -> Iterator[Any]:
        trees: list[Any] = self.estimators_
        return iter(trees)


def shape_attributes(n_features: int, n_outputs: int, classes: list[Any]) -> dict[str, Any]:
    """What a fitted estimator says of its input and output. `classes` has those of each target."""
    attributes: dict[str, Any] = {"n_features_in_": n_features, "n_outputs_": n_outputs}
    if len(classes) == 1:
        attributes |= {"classes_": classes[0], "n_classes_": len(classes[0])}
    elif classes:
        attributes |= {"classes_": classes, "n_classes_": np.array(list(map(len, classes)))}
    return attributes
