"""What every search does: encode the table once, check candidates, score them, keep the figures."""

import copy
import math
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral
from typing import Any, cast

from sklearn.base import clone

from weald._base.costs import named_costs
from weald._base.progress import progress_bar
from weald._base.rules import SEED, count
from weald._base.settings import RandomState, seed
from weald._data.tables import collected
from weald._data.training import Training
from weald._forests.base import BaseForest
from weald._forests.survival import SurvivalForest
from weald._tasks.survival import with_entry
from weald._trees.base import BaseTree
from weald._trees.estimators import DecisionTreeRegressor
from weald._trees.settings import folds
from weald._tuning.result import Outcome, Stop, Trial, Tuning
from weald._tuning.scoring import Scorer
from weald._tuning.shared_fits import Candidate, score_candidates, settings_of
from weald._tuning.splits import Source
from weald._warnings import warn
from weald._weald import DecisionTree, Forest

_READ_ONCE = ("categorical_features", "ordinal_features")
_DEFAULT_FOLDS = 10


class _OutOfTimeError(Exception):
    pass


class Search:
    """One search in progress. The arguments are those of `tune`."""

    def __init__(
        self,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        scoring: Any,
        cv: Any,
        validation: Any,
        repeats: int,
        random_state: RandomState,
        sample_weight: Any,
        groups: Any,
        exposure: Any = None,
        entry: Any = None,
        max_time: float | None = None,
    ) -> None:
        if not isinstance(estimator, BaseForest | BaseTree):
            raise TypeError(
                "estimator must be one of weald's forests or trees that predict a target, not "
                f"{estimator!r:.80}; scikit-learn's GridSearchCV takes any other"
            )
        count(1).check(repeats=repeats)
        SEED.check(random_state=random_state)
        if cv is not None and validation is not None:
            raise ValueError("cv and validation are two ways to hold rows out; pass only one")
        self._deadline = time.monotonic() + (math.inf if max_time is None else max_time)
        self._base, X = clone(estimator), collected(X)
        if entry is not None:
            if not isinstance(estimator, SurvivalForest):
                raise ValueError("entry applies only to a SurvivalForest")
            y = with_entry(y, entry)
        self.training = _encode(self._base, X, y, sample_weight, groups, exposure)

        # Either seed serves for both, so that one is enough to repeat a search.
        own = self._base.random_state
        self._base.random_state = seed(random_state if own is None else own)
        self.seed = seed(self._base.random_state if random_state is None else random_state)

        self._is_tree = isinstance(estimator, BaseTree)
        if self.training.exposure is not None:
            if scoring is not None or validation is not None:
                raise ValueError(
                    "a tree of rates or hazards is scored by its cross-validated deviance, so it "
                    "takes cv, but not scoring or validation"
                )
            self._base.cv, cv = self._base.cv if cv is None else cv, None
        # A tree's own cross-validation knows no scorers.
        needs_splits = self._is_tree and scoring is not None
        if needs_splits and cv is None and validation is None:
            cv = self._base.cv
            cv = _DEFAULT_FOLDS if isinstance(cv, Integral) and not cv else cv

        task, self._has_scoring = self.training.observed.task, scoring is not None
        costs = named_costs(vars(self._base).get("costs"), task.classes)
        self._scorer = Scorer(scoring, task.with_costs(costs))
        source = Source(X, self.training, self._base._threads)
        if validation is not None:
            self._plan = source.validated(validation, repeats, self.seed)
            self._metric = f"validation {self._scorer.name}"
        elif cv is not None:
            self._plan = source.folded(cv, repeats, self.seed)
            self._metric = f"cross-validated {self._scorer.name}"
        else:
            self._plan = source.whole(repeats)
            if getattr(self._base, "risk", None) == "auto" and costs is None:
                # Candidates that chose for themselves could not be compared.
                self._base.set_params(risk="brier")
            own_error = "cross-validated relative error"
            self._metric = own_error if self._is_tree else f"OOB {self._scorer.name}"
        self._first = self._plan[0].splits[0]()

        self.outcomes: dict[int, Outcome] = {}
        """The candidates that have had all their trials, by their place in the search."""
        self.stopped: Stop | None = None
        self._fits_done = 0
        self._report: Callable[[int], object] | None = None

    def candidate(self, params: dict[str, Any]) -> Candidate:
        """An unfitted model with these parameters. It raises whatever fitting it would."""
        for name in params.keys() & _READ_ONCE:
            raise ValueError(f"{name} cannot vary, as X is read only once; set it on the estimator")
        if "costs" in params and not self._has_scoring:
            raise ValueError("candidates with different costs need one measure; pass scoring")
        model = copy.copy(self._base).set_params(**params)
        model._check_parameters()
        model.random_state = seed(model.random_state)
        training, is_held_out = self._first.training, self._first.is_held_out
        native = training.dataset, training.observed.native, settings_of(model, training)
        if isinstance(model, BaseTree):
            if not is_held_out and isinstance(model.cv, Integral) and not model.cv:
                raise ValueError("cv=0 leaves a tree with no error to compare; give it some folds")
            by_medians = {
                vars(own).get("criterion") == "absolute_error" for own in (model, self._base)
            }
            if not is_held_out and len(by_medians) > 1:
                raise ValueError(
                    "a tree's own cross-validated error follows its criterion, so that of "
                    "'absolute_error' cannot be compared with another; pass scoring or cv"
                )
            DecisionTree.check(*native, folds(0 if is_held_out else model.cv, training, self.seed))
        elif not (Forest.check(*native)[0] or is_held_out):
            raise ValueError(
                f"with {params or 'these settings'} every tree draws every row, so none is out of "
                "bag; use bootstrap=True or a smaller max_samples, or pass cv or validation"
            )
        return cast(Candidate, model)

    def score(self, candidates: dict[int, tuple[dict[str, Any], Candidate]]) -> None:
        """Add the outcomes of some candidates, given by their places. They are fitted together."""
        trials = []
        for repeat in self._plan:
            models = [_reseeded(model, repeat.seed_step) for _, model in candidates.values()]
            by_split = []
            for split in repeat.splits:
                self._checkpoint()
                by_split.append(score_candidates(models, split(), self._scorer, self._checkpoint))
                self._fits_done += len(models)
            trials.append([_mean(own) for own in zip(*by_split, strict=True)])
        self.outcomes |= {
            place: Outcome(params, list(own))
            for (place, (params, _)), *own in zip(candidates.items(), *trials, strict=True)
        }

    @contextmanager
    def running(self, n_candidates: int) -> Iterator[None]:
        """Show progress, and end the block quietly on Ctrl-C or when the time is up."""
        n_fits = n_candidates * sum(len(repeat.splits) for repeat in self._plan)
        try:
            with progress_bar(getattr(self._base, "_progress", "auto"), n_fits, "fit") as report:
                self._report = report
                yield
        except _OutOfTimeError:
            self.stopped = "max_time"
        except KeyboardInterrupt:
            if not self.outcomes:
                raise
            self.stopped = "interrupt"

    def result(self) -> Tuning:
        """Tabulate the outcomes, and unless interrupted, fit the best."""
        outcomes = [self.outcomes[place] for place in sorted(self.outcomes)]
        if all(math.isnan(outcome.error) for outcome in outcomes):
            raise ValueError(f"every candidate's {self._metric} is NaN, so none is the best")
        result = Tuning(outcomes, vars(self._base), self._metric, self.stopped, self._refit)
        try:
            if self.stopped != "interrupt":
                _ = result.best_estimator
                return result
        except KeyboardInterrupt:
            result.stopped = "interrupt"
        warn(f"the search was interrupted; the result has the {len(outcomes)} finished candidates")
        return result

    def _refit(self, best: Outcome) -> Candidate:
        model = copy.copy(self._base).set_params(**best.params)
        model = model.set_params(random_state=best.trials[0].seed)._fit_encoded(self.training)
        is_chosen = best.cp is not None and not self._first.is_held_out
        fitted: Candidate = model.prune(best.cp) if is_chosen else model
        return fitted

    def _checkpoint(self, _trees_grown: int = 0) -> None:
        if self._report is not None:
            self._report(self._fits_done)
        if self.outcomes and time.monotonic() > self._deadline:
            raise _OutOfTimeError


def _encode(model: Candidate, X: Any, y: Any, weight: Any, groups: Any, exposure: Any) -> Training:
    if exposure is None:
        return model._encode(X, y, weight, groups)
    if not (isinstance(model, DecisionTreeRegressor) and model.criterion == "poisson"):
        raise ValueError("exposure applies only to a DecisionTreeRegressor(criterion='poisson')")
    return model._encode(X, y, weight, groups, exposure)


def _reseeded(model: Any, step: int) -> Any:
    model = copy.copy(model)
    model.random_state = (model.random_state + step) % 2**64
    return model


def _mean(trials: Sequence[Trial]) -> Trial:
    scores = [trial.score for trial in trials if trial.score is not None]
    error = statistics.fmean(trial.error for trial in trials)
    return Trial(trials[0].seed, error, statistics.fmean(scores) if scores else None, trials[0].cp)
