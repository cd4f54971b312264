"""Fitted estimators from files."""

import copyreg
import dataclasses
import json
import os
from collections.abc import Container, Iterable
from typing import Any

import numpy as np

from weald import _weald
from weald._auto.estimators import AutoForestClassifier, AutoForestRegressor
from weald._base.fitted import Fitted, MultiOutputFitted
from weald._base.model import Model
from weald._base.pickling import reduce_native
from weald._base.plain import from_plain
from weald._base.threads import thread_count
from weald._forests.estimators import RandomForestClassifier, RandomForestRegressor
from weald._forests.extra_trees import ExtraTreesClassifier, ExtraTreesRegressor
from weald._forests.quantiles import FittedQuantiles, QuantileForestRegressor
from weald._forests.survival import FittedSurvival, SurvivalForest
from weald._forests.unsupervised import UnsupervisedForest
from weald._imputation.estimators import ProximityImputer, RoughImputer
from weald._isolation.estimators import IsolationForest
from weald._selection.estimators import FeatureSelector
from weald._trees.estimators import DecisionTreeClassifier, DecisionTreeRegressor
from weald._trees.exposure import ExposedFitted
from weald._trees.survival import SurvivalTree, TimedFitted

# The only classes that a file can name, by the native model that they hold and whether that
# predicts classes. A file from Rust names none, and gets the first.
_ESTIMATORS: dict[tuple[type, bool], list[type]] = {
    (_weald.Forest, False): [RandomForestRegressor, ExtraTreesRegressor, QuantileForestRegressor],
    (_weald.Forest, True): [RandomForestClassifier, ExtraTreesClassifier, UnsupervisedForest],
    (_weald.DecisionTree, False): [DecisionTreeRegressor, SurvivalTree],
    (_weald.DecisionTree, True): [DecisionTreeClassifier],
    (_weald.AutoForest, False): [AutoForestRegressor],
    (_weald.AutoForest, True): [AutoForestClassifier],
    (_weald.Quantiles, False): [QuantileForestRegressor],
    (_weald.Curves, False): [SurvivalForest],
    (_weald.Selection, False): [FeatureSelector],
    (_weald.IsolationForest, False): [IsolationForest],
    (_weald.RoughImputer, False): [RoughImputer],
    (_weald.ProximityImputer, False): [ProximityImputer],
}

for _native in {native for native, _ in _ESTIMATORS} - {_weald.Quantiles, _weald.Curves}:
    copyreg.pickle(_native, reduce_native)


class _UnknownNameError(Exception):
    """The metadata names something that this release does not have."""


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote. Unlike unpickling, this runs no code from the file.

    Parameters
    ----------
    path : str or path
        The file, from this release of weald or any earlier one.

    Returns
    -------
    estimator
        The fitted model, of the class that it had and with its parameters.

    Raises
    ------
    ValueError
        If the file is truncated, damaged, in a newer format, or not a model.

    Examples
    --------
    >>> import tempfile, weald
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     weald.RandomForestRegressor(7).fit([[1], [2]], [5, 9]).save(f"{folder}/model.weald")
    ...     weald.load(f"{folder}/model.weald")
    RandomForestRegressor(n_estimators=7)
    """
    native, lists, text = _weald.load(os.fsdecode(path), thread_count(None))
    kinds = _ESTIMATORS[type(native[1] if isinstance(native, tuple) else native), bool(lists)]
    if not text.startswith('{"estimator":'):
        return _from_rust(kinds[0], native, lists)
    try:
        return _from_metadata(kinds, native, lists, json.loads(text))
    except _UnknownNameError as e:
        problem = f"the file was saved by a newer weald: its metadata names {e.args[0]!r:.80}"
        raise ValueError(f"cannot load the model: {problem}; upgrade weald") from None
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as e:
        problem = f"the file is damaged: its metadata cannot be right ({e!r:.200})"
        raise ValueError(f"cannot load the model: {problem}") from e


def _from_metadata(kinds: list[type], native: Any, lists: list[list[str]], metadata: Any) -> Any:
    by_name = {kind.__name__: kind for kind in kinds}
    _expect_known([metadata["estimator"]], by_name)
    model = by_name[metadata["estimator"]]()
    _expect_known(metadata["parameters"], vars(model))
    model.set_params(**{name: from_plain(x) for name, x in metadata["parameters"].items()})
    facts = {name: from_plain(fact) for name, fact in metadata["fitted"].items()}
    task = model._keep(_fitted(native, **facts))._state.task
    # An unsupervised forest's classes are its own affair.
    shapes = [(len(labels),) for labels in lists if isinstance(model, Model)]
    if [classes.shape for classes in task.class_lists] != shapes:
        raise ValueError("the classes are not those of the model")
    if task.n_targets != getattr(native, "n_targets", 1):
        raise ValueError("the targets are not those of the model")
    return model


def _from_rust(kind: type, native: Any, lists: list[list[str]]) -> Any:
    model, classes = kind(), [np.array(labels, dtype=object) for labels in lists]
    if (n_targets := getattr(native, "n_targets", 1)) > 1:
        names = [f"y{at}" for at in range(n_targets)]
        model._keep(MultiOutputFitted(native, None, None, names, None, classes))
    else:
        model._keep(_fitted(native, classes=next(iter(classes), None), target_name=None))
    settings = getattr(model._native, "settings", None)
    parameters = _parameters(settings, lists) if settings else {}
    model.set_params(**{name: parameters[name] for name in parameters.keys() & vars(model).keys()})
    return model


def _fitted(native: Any, **facts: Any) -> Fitted[Any]:
    kind: type[Fitted[Any]] = ExposedFitted if "exposure_name" in facts else Fitted
    if "target_names" in facts:
        kind = MultiOutputFitted
    if "outcomes" in facts:
        kind = TimedFitted
    if isinstance(native, tuple) and isinstance(native[1], _weald.Curves):
        kind, (native, facts["curves"]) = FittedSurvival, native
        facts.setdefault("outcome_names", [None, None])
    elif isinstance(native, tuple):
        kind, (native, facts["quantiles"]) = FittedQuantiles, native
    _expect_known(facts, [field.name for field in dataclasses.fields(kind)])
    return kind(native, **facts)


def _expect_known(names: Iterable[str], known: Container[str]) -> None:
    for name in names:
        if name not in known:
            raise _UnknownNameError(name)


def _parameters(settings: dict[str, Any], lists: list[list[str]]) -> dict[str, Any]:
    """The crate's settings under the names that estimators have for them."""

    def content(choice: Any) -> Any:
        if not isinstance(choice, dict):
            return None if choice == "all" else choice
        (value,) = choice.values()
        if not isinstance(value, list):
            return value
        by_class = iter(value)
        each = [dict(zip(labels, by_class, strict=False)) for labels in lists]
        return each[0] if len(each) == 1 else each

    flat = settings | settings.get("growth", {}) | settings.get("sampling", {})
    renamed = {
        "n_trees": "n_estimators",
        "seed": "random_state",
        "out_of_bag": "oob_score",
        "replace": "bootstrap",
        "size": "max_samples",
        "strata": "sampling",
    }
    flat = {name: value for name, value in flat.items() if name not in ("growth", "sampling")}
    parameters = {renamed.get(name, name): content(value) for name, value in flat.items()}
    if "costs" in flat:
        parameters["costs"] = {(seen, chosen): cost for seen, chosen, cost in flat["costs"]}
    parameters["contamination"] = flat.get("contamination") or "auto"
    return parameters | {
        name: flat.get(name) or None for name in ("monotonic_cst", "feature_weights")
    }
