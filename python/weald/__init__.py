"""Decision trees and random forests that take tables as they come, with text and missing values."""

from importlib import import_module
from types import ModuleType

from weald import _old_pickles
from weald._auto.estimators import AutoForestClassifier, AutoForestRegressor
from weald._base.evaluation import Evaluation
from weald._base.pickling import from_pickle
from weald._forests.estimators import RandomForestClassifier, RandomForestRegressor
from weald._forests.extra_trees import ExtraTreesClassifier, ExtraTreesRegressor
from weald._forests.merge import merge
from weald._forests.quantiles import QuantileForestRegressor
from weald._forests.survival import SurvivalForest
from weald._forests.unsupervised import UnsupervisedForest
from weald._imputation.estimators import ProximityImputer, RoughImputer
from weald._isolation.estimators import IsolationForest
from weald._loading import load
from weald._report import Report, report
from weald._selection.estimators import FeatureSelector
from weald._sklearn.elimination import RFE, RFECV
from weald._trees.estimators import DecisionTreeClassifier, DecisionTreeRegressor
from weald._trees.survival import SurvivalTree
from weald._tuning import Tuning, tune, tune_max_features
from weald._warnings import WealdWarning
from weald._weald import __version__

__all__ = [
    "RFE",
    "RFECV",
    "AutoForestClassifier",
    "AutoForestRegressor",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "Evaluation",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "FeatureSelector",
    "IsolationForest",
    "ProximityImputer",
    "QuantileForestRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "Report",
    "RoughImputer",
    "SurvivalForest",
    "SurvivalTree",
    "Tuning",
    "UnsupervisedForest",
    "WealdWarning",
    "__version__",
    "from_pickle",
    "load",
    "merge",
    "report",
    "tune",
    "tune_max_features",
]

_old_pickles.keep_names(_old_pickles.OLD_NAMES)

# These need optional libraries, and so are imported on first use.
_EXTRAS = {"dask", "plot"}


def __getattr__(name: str) -> ModuleType:
    if name not in _EXTRAS:
        raise AttributeError(f"module 'weald' has no attribute {name!r}")
    return import_module(f"weald.{name}")
