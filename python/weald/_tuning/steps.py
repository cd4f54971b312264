"""The step search over the features that a forest tries at each split."""

import math
from typing import Any

from weald._base.rules import NONE, number, whole
from weald._base.settings import RandomState
from weald._forests.base import BaseForest
from weald._tuning.result import Tuning
from weald._tuning.search import Search
from weald._tuning.shared_fits import settings_of
from weald._weald import Forest


def tune_max_features(
    estimator: Any,
    X: Any,
    y: Any,
    start: int | None = None,
    step: float = 2,
    improve: float = 0.05,
    *,
    scoring: Any = None,
    cv: Any = None,
    validation: Any = None,
    repeats: int = 1,
    random_state: RandomState = None,
    sample_weight: Any = None,
    groups: Any = None,
    entry: Any = None,
) -> Tuning:
    """Step a forest's `max_features` down and then up, while its out-of-bag error falls.

    Parameters
    ----------
    estimator : forest
        Supplies the other settings, and the seed that all candidates share. It is not changed.
    X, y
        As for the estimator's `fit`.
    start : int, optional
        The first count of features. By default, the one that the estimator would use.
    step : float, default=2
        The factor of each step. Counts are rounded towards `start`, but move by at least one.
    improve : float, default=0.05
        The fraction by which a step must cut the error for another to follow in that direction.
    scoring, cv, validation, repeats, random_state, sample_weight, groups, entry
        As for `tune`.

    Returns
    -------
    Tuning
        `table`, `best_params`, `best_estimator` and `trials`.

    Examples
    --------
    >>> import numpy as np, weald
    >>> X = np.random.default_rng(0).random((200, 6))
    >>> forest = weald.RandomForestRegressor(50, random_state=0)
    >>> weald.tune_max_features(forest, X, X[:, 0]).trials["max_features"].to_list()
    [2, 1, 4, 6]
    """
    if not isinstance(estimator, BaseForest):
        raise TypeError(
            f"estimator must be one of weald's forests that predict a target, not {estimator!r:.80}"
        )
    (whole(1) | NONE).check(start=start)
    number("a finite factor above 1", lambda x: 1 < x < math.inf).check(step=step)
    number("a finite fraction", math.isfinite).check(improve=improve)
    search = Search(
        estimator,
        X,
        y,
        scoring=scoring,
        cv=cv,
        validation=validation,
        repeats=repeats,
        random_state=random_state,
        sample_weight=sample_weight,
        groups=groups,
        entry=entry,
    )
    training = search.training

    def resolved(**params: Any) -> int:
        settings = settings_of(search.candidate(params), training)
        return Forest.check(training.dataset, training.observed.native, settings)[1]

    def error_at(count: int) -> float:
        place, params = len(search.outcomes), {"max_features": count}
        search.score({place: (params, search.candidate(params))})
        return search.outcomes[place].error

    most = max(resolved(max_features=None), 1)
    if start is not None and start > most:
        raise ValueError(f"start={start} is not valid: X has {most} features, so use 1 to {most}")
    start = int(start or max(resolved(), 1))
    down, up = [start], [start]
    while down[-1] > 1:
        down.append(min(math.ceil(round(down[-1] / step, 9)) or 1, down[-1] - 1))
    while up[-1] < most:
        up.append(max(math.floor(round(min(up[-1] * step, most), 9)), up[-1] + 1))

    with search.running(len(down) + len(up) - 1):
        first = error_at(start)
        for counts in (down, up):
            last = first
            for count in counts[1:]:
                error = error_at(count)
                if not last - error > improve * abs(last):
                    break
                last = error
    return search.result()
