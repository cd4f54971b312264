"""Decision trees and random forests that take tables as they come, text and gaps included."""

from weald._evaluation import Evaluation
from weald._forest import RandomForestClassifier, RandomForestRegressor
from weald._survival import SurvivalTree
from weald._tree import DecisionTreeClassifier, DecisionTreeRegressor
from weald._warnings import WealdWarning
from weald._weald import __version__

__all__ = [
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "Evaluation",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "SurvivalTree",
    "WealdWarning",
    "__version__",
]
