"""Extremely randomised trees, for classes and for numbers."""

from dataclasses import dataclass
from typing import Literal

from weald._base.settings import MaxFeatures
from weald._forests.estimators import RandomForestClassifier, RandomForestRegressor


@dataclass(eq=False, repr=False, kw_only=True)
class ExtraTreesClassifier(RandomForestClassifier):
    """A forest of extremely randomised trees that predicts classes.

    Each tree is grown on every row, and each drawn feature offers one random split. It has the
    parameters, methods and attributes of a `RandomForestClassifier`, with two other defaults.

    Parameters
    ----------
    splitter : {"random", "best"}, default="random"
        The split that each drawn feature offers.
    bootstrap : bool, default=False
        Whether each tree draws its rows with replacement. Without that or `max_samples`, no row is
        out of bag: there is no `oob_score_`, and importance is the decrease in impurity.
    n_estimators, criterion, max_features, min_samples_split, class_weight, costs, sampling
        As for `RandomForestClassifier`.
    min_samples_leaf, max_depth, max_leaf_nodes, min_impurity_decrease, min_weight_fraction_leaf
        As for `RandomForestClassifier`.
    ccp_alpha, feature_weights, monotonic_cst, max_samples, oob_score, warm_start
        As for `RandomForestClassifier`.
    categorical_features, ordinal_features, n_jobs, random_state, progress, verbose
        As for `RandomForestClassifier`.

    Examples
    --------
    >>> import polars as pl, weald
    >>> pets = pl.DataFrame({"coat": ["fur", "down", None] * 20, "is": ["cat", "hen", "eel"] * 20})
    >>> weald.ExtraTreesClassifier(random_state=0).fit(pets, "is").predict(pets[:2])
    array(['cat', 'hen'], dtype=object)
    """

    splitter: Literal["best", "random"] = "random"
    bootstrap: bool = False


@dataclass(eq=False, repr=False, kw_only=True)
class ExtraTreesRegressor(RandomForestRegressor):
    """A forest of extremely randomised trees that predicts numbers.

    Each tree is grown on every row, and each drawn feature offers one random split. It has the
    parameters, methods and attributes of a `RandomForestRegressor`, with four other defaults.

    Parameters
    ----------
    splitter : {"random", "best"}, default="random"
        The split that each drawn feature offers.
    bootstrap : bool, default=False
        Whether each tree draws its rows with replacement. Without that or `max_samples`, no row is
        out of bag: there is no `oob_score_`, and importance is the decrease in impurity.
    max_features : int, float, {"sqrt", "log2"} or None, default=1.0
        The features drawn at each split. By default, all.
    min_samples_split : int or float, default=2
        Nodes with fewer draws are not split. A float is a fraction of the rows.
    n_estimators, criterion
        As for `RandomForestRegressor`.
    min_samples_leaf, max_depth, max_leaf_nodes, min_impurity_decrease, min_weight_fraction_leaf
        As for `RandomForestRegressor`.
    ccp_alpha, feature_weights, monotonic_cst, max_samples, oob_score, warm_start
        As for `RandomForestRegressor`.
    categorical_features, ordinal_features, n_jobs, random_state, progress, verbose
        As for `RandomForestRegressor`.

    Examples
    --------
    >>> import polars as pl, weald
    >>> homes = pl.DataFrame({"town": ["Rye", "Hove"] * 20, "price": [5, 9] * 20})
    >>> weald.ExtraTreesRegressor(random_state=0).fit(homes, "price").predict(homes[:2])
    array([5., 9.])
    """

    splitter: Literal["best", "random"] = "random"
    bootstrap: bool = False
    max_features: MaxFeatures = 1.0
    min_samples_split: float = 2
