"""A forest for tables that have no target."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np

from weald._base.fitted import Fitted
from weald._base.progress import Progress, progress_bar
from weald._base.settings import MaxFeatures, RandomState
from weald._data.tables import collected
from weald._data.targets import Observed
from weald._data.training import Training
from weald._forests.estimators import RandomForestClassifier
from weald._inspection.proximity import Proximities
from weald._tasks.classification import Classification
from weald._weald import Dataset, Forest


@dataclass(eq=False, repr=False)
class UnsupervisedForest(Proximities):
    """A forest that finds a table's structure, and offers its proximities.

    It learns to tell the real rows from a copy in which each column is shuffled on its own. Only
    the dependence between columns tells the two apart, so rows that follow one pattern are near.

    Parameters
    ----------
    n_estimators : int, default=500
        The number of trees.
    max_features : int, float, {"sqrt", "log2"} or None, default="sqrt"
        The features drawn at each split: a count, a fraction, a function of their number, or all.
    min_samples_split, min_samples_leaf, max_depth, max_samples
        As for `RandomForestClassifier`. Larger leaves give each row more neighbours.
    categorical_features, ordinal_features, n_jobs, random_state, progress
        As for `RandomForestClassifier`.

    Attributes
    ----------
    oob_error_ : float
        The fraction of real and shuffled rows mistaken out of bag.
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

    n_estimators: int = 500
    _: KW_ONLY
    max_features: MaxFeatures = "sqrt"
    min_samples_split: float = 2
    min_samples_leaf: float = 1
    max_depth: int | None = None
    max_samples: float | None = None
    random_state: RandomState = None
    progress: Progress = "auto"

    _rules: ClassVar = RandomForestClassifier._rules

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
        return self._keep(Fitted(forest, None, None))

    @property
    def oob_error_(self) -> float:
        """The fraction of real and shuffled rows mistaken out of bag. Near a half: no structure."""
        metrics = self._native.oob_metrics
        return np.nan if metrics is None else float(metrics.error)


def contrast_settings(dataset: Dataset, **parameters: Any) -> dict[str, Any]:
    """The crate's `ForestSettings` for telling real rows from shuffled ones."""
    classes = Observed.of(Classification(np.arange(2)), np.arange(2), None)
    return RandomForestClassifier(sampling="uniform", **parameters)._settings(
        Training(dataset, classes, None)
    )
