"""Searches for the settings of a forest or a tree."""

from weald._tuning.grid import tune
from weald._tuning.result import Tuning
from weald._tuning.steps import tune_max_features

__all__ = ["Tuning", "tune", "tune_max_features"]
