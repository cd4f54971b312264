"""From the parameter `costs`, whose labels are of any type, to the crate's `Costs`."""

from collections.abc import Mapping
from decimal import Decimal
from numbers import Real
from typing import Any

from numpy.typing import NDArray

from weald._base.rules import DICT, NONE, Rule
from weald._data.labels import class_positions, label_names
from weald._data.task import Costs

COSTS = Rule("a dict of {(observed, predicted): cost}", DICT.allows) | NONE


def named_costs(costs: Mapping[Any, Any] | None, classes: NDArray[Any] | None) -> Costs | None:
    """The costs, with each label as the text by which the crate knows its class."""
    if costs is None:
        return None
    if classes is None:
        raise ValueError("costs need one target, and y has several; fit a model to each")
    for pair, cost in costs.items():
        if not (isinstance(pair, tuple) and len(pair) == 2):
            raise ValueError(f"costs has the key {pair!r:.80}; use pairs of (observed, predicted)")
        if not (isinstance(cost, Real | Decimal) and 0 <= float(cost) <= 1e100):
            raise ValueError(
                f"costs gives {pair!r:.80} the cost {cost!r:.80}; use a number from 0 to 1e100"
            )
    labels = list({label: None for pair in costs for label in pair})
    positions = class_positions(labels, classes)
    if -1 in positions:
        unknown, known = labels[positions.index(-1)], classes.tolist()
        message = f"costs lists {unknown!r:.80}, but the classes are {known!r:.200}"
        if classes.dtype.kind == "i" and known == list(range(len(known))):
            message += (
                "; if a scikit-learn tool has numbered the labels, as cross_val_predict and "
                "VotingClassifier do, number them 0, 1, ... yourself, both in y and in costs"
            )
        raise ValueError(message)
    names = label_names(classes[positions])
    name = dict(zip(labels, names, strict=True))
    return [(name[seen], name[chosen], float(cost)) for (seen, chosen), cost in costs.items()]
