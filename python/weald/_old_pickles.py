"""The private names that pickles from weald 0.1 hold, kept working wherever code moves."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

from weald._base.evaluation import Evaluation
from weald._base.fitted import Fitted
from weald._base.pickling import CLASSES, from_pickle
from weald._forests.estimators import RandomForestClassifier, RandomForestRegressor
from weald._forests.quantiles import FittedQuantiles, QuantileForestRegressor
from weald._forests.unsupervised import UnsupervisedForest
from weald._imputation.estimators import ProximityImputer, RoughImputer
from weald._report import Report
from weald._trees.estimators import DecisionTreeClassifier, DecisionTreeRegressor
from weald._trees.exposure import ExposedFitted
from weald._trees.survival import SurvivalTree
from weald._tuning.result import Outcome, Trial, Tuning


def _fitted_quantiles(file: bytes, target_name: str | None, weights: Any) -> FittedQuantiles:
    fitted = object.__new__(FittedQuantiles)
    state = {"file": file, "classes": None, "target_name": target_name, "weights": weights}
    fitted.__setstate__(state)
    return fitted


# The text on the left is in users' pickles, and must never change. Later pickles hold only its last
# part, so this is also the place for the old name of any class that is renamed.
OLD_NAMES: dict[str, Any] = {
    "weald._base.estimator.Fitted": Fitted,
    "weald._base.evaluation.Evaluation": Evaluation,
    "weald._base.saving.unpickle": from_pickle,
    "weald._forests.estimators.RandomForestClassifier": RandomForestClassifier,
    "weald._forests.estimators.RandomForestRegressor": RandomForestRegressor,
    "weald._forests.quantiles.QuantileForestRegressor": QuantileForestRegressor,
    "weald._forests.quantiles._unpickle": _fitted_quantiles,
    "weald._forests.unsupervised.UnsupervisedForest": UnsupervisedForest,
    "weald._imputation.estimators.ProximityImputer": ProximityImputer,
    "weald._imputation.estimators.RoughImputer": RoughImputer,
    "weald._report.Report": Report,
    "weald._trees.estimators.DecisionTreeClassifier": DecisionTreeClassifier,
    "weald._trees.estimators.DecisionTreeRegressor": DecisionTreeRegressor,
    "weald._trees.exposure.ExposedFitted": ExposedFitted,
    "weald._trees.survival.SurvivalTree": SurvivalTree,
    "weald._tuning.result.Outcome": Outcome,
    "weald._tuning.result.Trial": Trial,
    "weald._tuning.result.Tuning": Tuning,
}


def keep_names(names: dict[str, Any]) -> None:
    """Let `pickle` find each object under its old name."""
    for path, target in names.items():
        module, _, name = path.rpartition(".")
        vars(_module(module)).setdefault(name, target)
        if isinstance(target, type):
            CLASSES.setdefault(name, target)


def _module(name: str) -> ModuleType:
    """The module of this name, or an empty one in its place if it is gone."""
    try:
        return import_module(name)
    except ModuleNotFoundError:
        _module(name.rpartition(".")[0])
        return sys.modules.setdefault(name, ModuleType(name))
