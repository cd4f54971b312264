"""Pictures of fitted models, drawn with matplotlib.

Each function draws on `ax`, or on a new figure of a size that suits it, and returns the Axes.
"""

from weald._extras import needing_extra

with needing_extra("plot"):
    from weald.plot._curves import cp, error_curve
    from weald.plot._dependence import partial_dependence
    from weald.plot._errors import confusion, predictions
    from weald.plot._importance import importance
    from weald.plot._partition import partition
    from weald.plot._probabilities import calibration, lift, precision_recall, roc
    from weald.plot._proximity import proximity
    from weald.plot._shap import shap
    from weald.plot._survival import survival
    from weald.plot._tree import tree
    from weald.plot._tuning import tuning

__all__ = [
    "calibration",
    "confusion",
    "cp",
    "error_curve",
    "importance",
    "lift",
    "partial_dependence",
    "partition",
    "precision_recall",
    "predictions",
    "proximity",
    "roc",
    "shap",
    "survival",
    "tree",
    "tuning",
]
