"""One forest from several."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone

from weald._base.fitted import Fitted, MultiOutputFitted
from weald._base.weights import weighting_of
from weald._data.labels import label_names
from weald._forests.estimators import RandomForestClassifier, RandomForestRegressor
from weald._weald import Forest

ForestT = TypeVar("ForestT", RandomForestClassifier, RandomForestRegressor)


def merge(forests: Iterable[ForestT]) -> ForestT:
    """Make one forest of all the trees of several.

    Parameters
    ----------
    forests : iterable of random forests, or of extra trees
        Fitted forests with the same features and settings. They may differ in their number of
        trees, training rows, levels and classes, and must not repeat each other's trees. With
        several targets, they must have the same classes.

    Returns
    -------
    forest
        A new forest of the class of the first. Where the training table was the same, it has the
        combined out-of-bag predictions, and their errors unless every forest had been pickled or
        saved. A figure that cannot be combined, such as `oob_curve_`, is absent.

    Examples
    --------
    >>> import weald
    >>> X, y = [[1], [2]] * 20, [5, 9] * 20
    >>> parts = [weald.RandomForestRegressor(50, random_state=seed).fit(X, y) for seed in (1, 2)]
    >>> forest = weald.merge(parts)
    >>> forest.n_estimators, forest.oob_error_
    (100, 0.0)
    """
    if isinstance(forests, BaseEstimator) or not isinstance(forests, Iterable):
        raise TypeError(f"merge takes a list of forests, but was given a {type(forests).__name__}")
    parts = list(forests)
    for part in parts:
        if not isinstance(part, RandomForestClassifier | RandomForestRegressor):
            raise TypeError(
                f"merge takes random forests or extra trees, not the {type(part).__name__} that it "
                "was given"
            )
    states = [part._state for part in parts]
    _expect_same_targets(states)
    classes, coding = _class_union([state.classes for state in states])
    native = Forest.merge([state.native for state in states], coding)
    name, *other_names = {state.target_name for state in states}
    merged: ForestT = clone(parts[0]).set_params(n_estimators=native.n_trees)
    facts: dict[str, Any] = {"constant": _pooled_constant(parts, coding), **weighting_of(states)}
    if isinstance(states[0], MultiOutputFitted):
        return merged._keep(replace(states[0], native=native, oob_score=None, **facts))
    name = None if other_names else name
    return merged._keep(Fitted(native, classes, name, **facts))


def _pooled_constant(
    parts: list[ForestT], coding: tuple[list[str], list[list[int]]] | None
) -> list[float]:
    """The constant prediction of all the forests' training rows together."""
    constants = np.zeros((len(parts), len(coding[0] if coding else parts[0]._constant)))
    for at, part in enumerate(parts):
        constants[at, coding[1][at] if coding else slice(None)] = part._constant
    sizes = np.array([part._native.n_training_rows for part in parts])
    pooled = (constants.T * (sizes / sizes.sum())).sum(axis=1)
    return list(pooled.clip(constants.min(axis=0), constants.max(axis=0)).tolist())


def _expect_same_targets(states: list[Fitted[Forest]]) -> None:
    """Refuse forests of several targets unless they agree on their names, order and classes."""

    def targets(state: Fitted[Forest]) -> object:
        if not isinstance(state, MultiOutputFitted):
            return "one target"
        return [state.target_names, *(classes.tolist() for classes in state.class_lists)]

    for at, state in enumerate(states):
        if (own := targets(state)) != (first := targets(states[0])):
            raise ValueError(
                f"forests 0 and {at} cannot be merged, as they differ in their targets or in those "
                f"targets' classes ({first!s:.200} against {own!s:.200})"
            )


def _class_union(
    lists: list[NDArray[Any] | None],
) -> tuple[NDArray[Any] | None, tuple[list[str], list[list[int]]] | None]:
    """All the classes, and for the crate their names and each forest's positions among them.

    The crate knows classes only as text, in which 1 and "1" are alike, and 10 comes before 2.
    """
    known = [classes for classes in lists if classes is not None]
    if not known or len(known) < len(lists):
        return None, None
    union = first = known[0]
    for at, classes in enumerate(known):
        if classes.tolist() == first.tolist():
            continue
        try:
            _ = first[:1] < classes[:1]  # Joining them would quietly turn numbers into text.
            union = np.union1d(union, classes)
        except TypeError:
            raise ValueError(
                f"forests 0 and {at} cannot be merged, as their classes are of different types "
                f"({first.tolist()!r:.100} against {classes.tolist()!r:.100})"
            ) from None
    position = {label: at for at, label in enumerate(union)}
    positions = [[position[label] for label in own.astype(union.dtype)] for own in known]
    return union, (label_names(union), positions)
