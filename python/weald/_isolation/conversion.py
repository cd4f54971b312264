"""The attributes that an isolation forest has because scikit-learn's does."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import IsolationForest
from sklearn.tree import ExtraTreeRegressor

from weald import _weald
from weald._sklearn.conversion import Ensemble, ToSklearn, shape_attributes
from weald._sklearn.internals import isolation_forest_attributes, tree_attributes
from weald._sklearn.thresholds import Float32Thresholds


class SklearnIsolationForest(Ensemble, ToSklearn[_weald.IsolationForest]):
    """An isolation forest with the attributes of scikit-learn's."""

    _converted_attributes: ClassVar = ("estimators_",)
    _own_tools: ClassVar = "score_samples(), shap_values() and save()"

    @property
    def offset_(self) -> float:
        """The score under which a row is an outlier."""
        return self._native.offset

    @property
    def max_samples_(self) -> int:
        """The number of rows that each tree drew."""
        return self._native.sample_size

    @property
    def estimators_(self) -> list[Any]:
        """The trees of `to_sklearn()`. Each takes the columns in its `estimators_features_`."""
        return list(self._converted.estimators_)

    @property
    def estimator_(self) -> Any:
        """An unfitted scikit-learn tree, with the settings of those in `estimators_`."""
        depth = max(self.max_samples_ - 1, 1).bit_length()
        return ExtraTreeRegressor(max_features=1, max_depth=depth)

    @property
    def estimators_samples_(self) -> list[NDArray[np.intp]]:
        """The numbers of the rows that each tree drew, ascending and with their repeats."""
        return [rows.astype(np.intp) for rows in self._native.drawn_rows()]

    @property
    def estimators_features_(self) -> list[NDArray[np.intp]]:
        """The positions of the features that each tree drew, ascending."""
        return [features.astype(np.intp) for features in self._native.drawn_features()]

    def _convert(self, thresholds: Float32Thresholds) -> Any:
        settings, drawn = self._native.settings, self.estimators_features_
        forest = IsolationForest(
            n_estimators=len(drawn),
            max_samples=self.max_samples_,
            contamination=settings["contamination"] or "auto",
            max_features=len(drawn[0]),
            bootstrap=settings["replace"],
            n_jobs=self.n_jobs,
            random_state=settings["seed"] % 2**32,
        )
        trees = []
        for arrays, features in zip(self._native.node_arrays(), drawn, strict=True):
            arrays["threshold"] = thresholds.moved(arrays["feature"], arrays["threshold"])
            arrays["feature"] = np.searchsorted(features, arrays["feature"])
            trees.append(tree := self.estimator_)
            vars(tree).update(shape_attributes(len(features), 1, []), max_features_=1)
            vars(tree).update(tree_attributes(arrays, len(features), [1]))
        vars(forest).update(
            isolation_forest_attributes(trees, drawn, self.max_samples_),
            estimator_=self.estimator_,
            max_samples_=self.max_samples_,
            offset_=self.offset_,
            n_features_in_=self.n_features_in_,
        )
        if hasattr(self, "feature_names_in_"):
            forest.feature_names_in_ = self.feature_names_in_
        return forest
