"""One forest from several."""

from collections.abc import Iterable
from typing import TypeVar

from sklearn.base import clone

from weald._base.estimator import Fitted
from weald._forests.estimators import RandomForestClassifier, RandomForestRegressor
from weald._weald import Forest

ForestT = TypeVar("ForestT", RandomForestClassifier, RandomForestRegressor)


def merge(forests: Iterable[ForestT]) -> ForestT:
    """Make one forest of all the trees of several.

    Parameters
    ----------
    forests : iterable of RandomForestClassifier or of RandomForestRegressor
        Fitted forests with the same features, levels, classes and settings. They may differ in
        their number of trees and their training rows, and must not repeat each other's trees.

    Returns
    -------
    RandomForestClassifier or RandomForestRegressor
        A new forest. Where the training table was the same, it has the combined out-of-bag
        predictions, and their errors unless every forest had been pickled or saved. A figure that
        cannot be combined, such as `oob_curve_`, is absent.

    Examples
    --------
    >>> import weald
    >>> X, y = [[1], [2]] * 20, [5, 9] * 20
    >>> parts = [weald.RandomForestRegressor(50, random_state=seed).fit(X, y) for seed in (1, 2)]
    >>> forest = weald.merge(parts)
    >>> forest.n_estimators, forest.oob_error_
    (100, 0.0)
    """
    if not isinstance(forests, Iterable):
        raise TypeError(f"merge takes a list of forests, but was given a {type(forests).__name__}")
    parts = list(forests)
    for part in parts:
        expect_random_forest(part, "merge")
    states = [part._state for part in parts]
    native = Forest.merge([state.native for state in states])
    # The crate knows classes only as text, in which 1 and "1" are alike.
    labels = [None if state.classes is None else state.classes.tolist() for state in states]
    for at, own in enumerate(labels):
        if own != labels[0]:
            raise ValueError(
                f"forests 0 and {at} cannot be merged, as they differ in their classes "
                f"({labels[0]!r:.100} against {own!r:.100})"
            )
    name, *other_names = {state.target_name for state in states}
    merged: ForestT = clone(parts[0]).set_params(n_estimators=native.n_trees)
    # Weights serve only out of bag, where the crate refuses a forest of different tables.
    weights = min(states, key=lambda state: state.has_lost_weights).weights
    name = None if other_names else name
    return merged._keep(Fitted(native, states[0].classes, name, weights=weights))


def expect_random_forest(estimator: object, caller: str) -> None:
    """Refuse any other kind of estimator."""
    if not isinstance(estimator, RandomForestClassifier | RandomForestRegressor):
        raise TypeError(
            f"{caller} takes a RandomForestClassifier or a RandomForestRegressor, "
            f"but was given a {type(estimator).__name__}"
        )
