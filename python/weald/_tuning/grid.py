"""The search over a grid: every cell, or a random sample that may stop early."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import Any

from weald._base.rules import AMOUNT, NONE, count, number
from weald._base.settings import RandomState
from weald._tuning.candidates import MOST_DRAWN, Grid, Params
from weald._tuning.result import Tuning
from weald._tuning.search import Search
from weald._tuning.shared_fits import fit_groups

# A random search checks and groups this many candidates at a time, so that it starts promptly.
_WINDOW = 256


def tune(
    estimator: Any,
    X: Any,
    y: Any,
    grid: Any,
    n_iter: int | None = None,
    max_time: float | None = None,
    patience: int | None = None,
    tol: float = 0.005,
    scoring: Any = None,
    cv: Any = None,
    validation: Any = None,
    repeats: int = 1,
    random_state: RandomState = None,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    exposure: Any = None,
    entry: Any = None,
) -> Tuning:
    """Find the settings of a forest or a tree that give the least error.

    A forest is scored out of bag, and a tree by the least cross-validated error in its cp table.
    Every cell of the grid is tried, unless `n_iter`, `max_time` or `patience` makes it a random
    search. On Ctrl-C it warns, and returns the candidates that were finished.

    Parameters
    ----------
    estimator : forest or tree
        Supplies the other settings, the seed that all candidates share, and `progress`. It is not
        changed.
    X, y
        As for the estimator's `fit`.
    grid : dict or list of dict
        The values to try for each parameter. A random search also takes scipy's distributions.
    n_iter : int, optional
        The most candidates to try.
    max_time : float, optional
        The seconds after which to stop, once a candidate is finished. The best is then fitted.
    patience : int, optional
        Stop after this many candidates in a row without a gain of `tol`.
    tol : float, default=0.005
        The fall in error that counts as a gain, as a fraction of the error at the last gain.
    scoring : str or callable, optional
        A scikit-learn scorer. `error` is then the loss for a "neg_" scorer, 1 - score for the
        others, and the negated score for a plain function. By default it is the mean squared
        error, or for classes the Brier score; "accuracy" gives the fraction misclassified.
    cv : int, splitter, array of fold numbers or list of (train, test), optional
        Score on held-out folds. A count of folds is shuffled, and stratified for classes.
    validation : float, (X, y) or frame, optional
        Score on a random fraction of the rows, or on another table.
    repeats : int, default=1
        The trials of each candidate. Each has the next seed, and new random splits.
    random_state : int, RandomState or Generator, optional
        Decides the random candidates and splits, and seeds an estimator that has no seed.
    sample_weight, groups, exposure, entry : array-like or str, optional
        As for the estimator's `fit`. No split that is made here divides a group.

    Returns
    -------
    Tuning
        `table`, `best_params`, `best_estimator` and `trials`.

    Examples
    --------
    >>> import weald
    >>> X, y = [[1], [2], [3], [4]] * 20, [1, 2, 3, 4] * 20
    >>> grid = {"max_depth": [1, 3], "min_samples_split": [2, 70]}
    >>> weald.tune(weald.RandomForestRegressor(20), X, y, grid, random_state=0).best_params
    {'max_depth': 3, 'min_samples_split': 2}
    """
    (count(1) | NONE).check(n_iter=n_iter, patience=patience)
    (number("0 or more seconds", lambda x: x >= 0) | NONE).check(max_time=max_time)
    AMOUNT.check(tol=tol)
    space = Grid(grid)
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
        exposure=exposure,
        entry=entry,
        max_time=max_time,
    )
    if n_iter is None and max_time is None and patience is None:
        candidates, total = space.cells(), space.size or 0
        window = total
    else:
        for params in space.covering_candidates(search.seed):
            search.candidate(params)
        total = min(n_iter or MOST_DRAWN, space.size or 2**32)
        candidates, window = space.sample(total, search.seed), _WINDOW

    with search.running(total):
        to_beat, last_gain = math.inf, -1
        for place, error in enumerate(_errors(search, candidates, window)):
            if error < to_beat:
                to_beat, last_gain = error - tol * abs(error), place
            elif place - last_gain == patience and place + 1 < total:
                # Later candidates that shared a fit would make the result depend on the sharing.
                search.outcomes = {at: search.outcomes[at] for at in range(place + 1)}
                search.stopped = "patience"
                break
        else:
            search.stopped = None if total == space.size else "n_iter"
    return search.result()


def _errors(search: Search, candidates: Iterator[Params], window: int) -> Iterator[float]:
    """Yield each candidate's error. Reaching one scores all those that can share its fit."""
    start = 0
    while batch := list(islice(candidates, window)):
        models = [search.candidate(params) for params in batch]
        group_of = {at: group for group in fit_groups(models, search.training) for at in group}
        for at in range(len(batch)):
            if start + at not in search.outcomes:
                search.score({start + i: (batch[i], models[i]) for i in group_of[at]})
            yield search.outcomes[start + at].error
        start += len(batch)
