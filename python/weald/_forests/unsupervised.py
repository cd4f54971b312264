"""A forest for tables that have no target."""

from typing import Any, ClassVar, Literal, Self

import numpy as np

from weald._base.learner import Learner
from weald._base.model import Fitted
from weald._base.progress import Progress, progress_bar
from weald._base.settings import RandomState
from weald._data.tables import collected
from weald._data.targets import observe
from weald._data.training import Training
from weald._forests.estimators import RandomForestClassifier
from weald._inspection.proximity import Proximities
from weald._weald import Dataset, Forest


class UnsupervisedForest(Learner, Proximities):
    """A forest that finds a table's structure, and offers its proximities.

    It learns to tell the real rows from a copy in which each column is shuffled on its own. Only
    the dependence between columns tells the two apart, so rows that follow one pattern are near.

    Parameters
    ----------
    n_estimators : int, default=500
        The number of trees.
    max_features : int, float, {"sqrt", "log2"} or None, default="sqrt"
        The features drawn at each split: a count, a share, a function of their number, or all.
    min_samples_split, min_samples_leaf, max_depth, max_samples
        As for `RandomForestClassifier`. Larger leaves give each row more neighbours.
    categorical_features, ordinal_features, n_jobs, random_state, progress
        As for `RandomForestClassifier`.

    Attributes
    ----------
    oob_error_ : float
        The share of real and shuffled rows mistaken out of bag.
    feature_names_in_ : ndarray of shape (n_features,)
        The features' names, if the training table had names.
    n_features_in_ : int
        The number of features.

    Examples
    --------
    >>> import polars as pl, weald
    >>> pets = pl.DataFrame({"coat": ["fur", "down"] * 20, "legs": [4, 2] * 20})
    >>> weald.UnsupervisedForest(random_state=0).fit(pets).proximity(pets.head(3))[0]
    array([1., 0., 1.])
    """

    _parameter_constraints: ClassVar = RandomForestClassifier._parameter_constraints

    def __init__(
        self,
        n_estimators: int = 500,
        *,
        max_features: float | Literal["sqrt", "log2"] | None = "sqrt",
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        max_depth: int | None = None,
        max_samples: float | None = None,
        categorical_features: Any = None,
        ordinal_features: Any = None,
        n_jobs: int | None = None,
        random_state: RandomState = None,
        progress: Progress = "auto",
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.max_depth = max_depth
        self.max_samples = max_samples
        self.categorical_features = categorical_features
        self.ordinal_features = ordinal_features
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.progress = progress

    def fit(self, X: Any, y: Any = None) -> Self:
        """Grow the forest. If that fails or is interrupted, any earlier fit is kept.

        Parameters
        ----------
        X : table
            Any table that a `RandomForestClassifier` takes. Every column is a feature.
        y : None
            Ignored. A pipeline passes it.

        Returns
        -------
        self

        Examples
        --------
        >>> import weald
        >>> weald.UnsupervisedForest(10).fit([[1, 1], [2, 2]] * 20).n_features_in_
        2
        """
        dataset = self._dataset(collected(X), skip=())
        settings = contrast_settings(dataset, **self.get_params())
        with progress_bar(self.progress, settings["n_trees"], "tree") as report:
            forest = Forest.fit_unsupervised(dataset, settings, self._threads, report)
        self._fitted = Fitted(forest, None, None)
        return self

    @property
    def oob_error_(self) -> float:
        """The share of real and shuffled rows mistaken out of bag. Near a half: no structure."""
        metrics = self._native.oob_metrics
        return np.nan if metrics is None else float(metrics.error)


def contrast_settings(dataset: Dataset, **parameters: Any) -> dict[str, Any]:
    """The crate's `ForestSettings` for telling real rows from shuffled ones."""
    classes = observe(np.arange(2), np.arange(2), None)
    return RandomForestClassifier(**parameters)._forest_settings(Training(dataset, classes, None))
