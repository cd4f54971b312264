"""What a search found."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias

import polars as pl

from weald._base.model import Model
from weald._base.pickling import Picklable
from weald._base.text import aligned, table_text

Stop: TypeAlias = Literal["n_iter", "max_time", "patience", "interrupt"]

_ROWS_SHOWN = 10


@dataclass(frozen=True)
class Trial(Picklable):
    """One repeat of one candidate."""

    seed: int
    error: float
    score: float | None = None
    """As the user's scorer gave it."""
    cp: float | None = None
    """The complexity parameter at which a tree had this error."""


@dataclass(frozen=True)
class Outcome(Picklable):
    """A candidate, with all its trials."""

    params: dict[str, Any]
    trials: list[Trial]

    @property
    def error(self) -> float:
        """The mean over trials."""
        return statistics.fmean(trial.error for trial in self.trials)

    @property
    def cp(self) -> float | None:
        """A complexity parameter that one of the trials found best, and is typical of them."""
        cps = [trial.cp for trial in self.trials if trial.cp is not None]
        return statistics.median_high(cps) if cps else None


class Tuning(Picklable):
    """The result of `tune` or `tune_max_features`. It prints as a short report.

    Parameters
    ----------
    outcomes, defaults, metric, stopped, refit
        The record of a search. Those two functions supply it: there is no need to call this class.

    Attributes
    ----------
    table : polars.DataFrame
        A row for each candidate, best first: a column for each parameter, and `error`. Repeats add
        `error_std`, a scorer adds `score`, and a tree adds `cp` (`best_cp` if the grid has `cp`).
        A parameter whose values are of several kinds is shown as text.
    trials : polars.DataFrame
        A row for each repeat of each candidate, in the order of the search: `candidate`, the
        parameters, `repeat`, the model's `seed`, and `error`.
    best_params : dict
        The first row's parameters, as the grid gave them.
    parameters : list of str
        The names of the parameter columns.
    metric : str
        What `error` measures, such as "OOB mean squared error".
    stopped : {"n_iter", "max_time", "patience", "interrupt"} or None
        Why the search ended with candidates left, if it did.

    Examples
    --------
    >>> import weald
    >>> X, y = [[1], [2], [3], [4]] * 20, [1, 2, 3, 4] * 20
    >>> result = weald.tune(weald.RandomForestRegressor(20), X, y, {"max_depth": [1, 3]})
    >>> result.best_params, result.table.columns
    ({'max_depth': 3}, ['max_depth', 'error'])
    """

    def __init__(
        self,
        outcomes: Sequence[Outcome],
        defaults: Mapping[str, Any],
        metric: str,
        stopped: Stop | None,
        refit: Callable[[Outcome], Model[Any]],
    ) -> None:
        names = list(dict.fromkeys(name for outcome in outcomes for name in outcome.params))
        cp = "best_cp" if "cp" in names else "cp"
        settings = pl.DataFrame(
            _column(name, [outcome.params.get(name, defaults[name]) for outcome in outcomes])
            for name in names
        )
        figures = pl.DataFrame(
            [
                (at, repeat, trial.seed, trial.error, trial.score, trial.cp)
                for at, outcome in enumerate(outcomes)
                for repeat, trial in enumerate(outcome.trials)
            ],
            {"candidate": pl.Int64, "repeat": pl.Int64, "seed": pl.UInt64}
            | dict.fromkeys(["error", "score", cp], pl.Float64),
            orient="row",
        )
        means = figures.group_by("candidate", maintain_order=True).agg(
            error_std=pl.col("error").std(), score=pl.col("score").mean()
        )
        table = pl.DataFrame(
            [
                *settings,
                pl.Series("error", [outcome.error for outcome in outcomes], pl.Float64),
                *_filled([means["error_std"], means["score"]]),
                *_filled([pl.Series(cp, [outcome.cp for outcome in outcomes], pl.Float64)]),
            ]
        )
        order = table["error"].rank("ordinal").arg_sort()
        candidate = figures.drop_in_place("candidate")
        self.table = table[order]
        self.trials = pl.DataFrame(
            [candidate, *(column.gather(candidate) for column in settings), *_filled([*figures])]
        )
        self._best = outcomes[order[0]]
        self.best_params = dict(self._best.params)
        self.parameters, self.metric, self.stopped = names, metric, stopped
        self._model: Model[Any] | Callable[[Outcome], Model[Any]] = refit

    @property
    def best_estimator(self) -> Any:
        """The best candidate, fitted on all of `X` with its first seed, and if a tree, pruned.

        After an interrupt it is fitted on first use.
        """
        if not isinstance(model := self._model, Model):
            self._model = model = model(self._best)
        return model

    def __getstate__(self) -> dict[str, Any]:
        # A fit that is still to be made holds the training table, which must not be stored.
        return vars(self) | {"_model": self.best_estimator}

    def __repr__(self) -> str:
        best = ", ".join(f"{name}={value!r}" for name, value in self.best_params.items())
        facts = {"Candidates": f"{self.table.height:,}", "Error": self.metric, "Best": best}
        if self.stopped:
            facts["Stopped by"] = self.stopped
        more = ["..."] * (self.table.height > _ROWS_SHOWN)
        return "\n".join([aligned(facts), "", table_text(self.table[:_ROWS_SHOWN]), *more])


def _filled(columns: list[pl.Series]) -> list[pl.Series]:
    return [column for column in columns if column.null_count() < len(column)]


def _column(name: str, values: list[Any]) -> pl.Series:
    given = [value for value in values if value is not None]
    counts = [value for value in given if isinstance(value, Integral)]
    # Among floats a count of 1 would read as 1.0, which is the whole.
    if all(isinstance(x, Real) for x in given) and (1 not in counts or len(counts) == len(given)):
        return pl.Series(name, values, strict=False)
    return pl.Series(name, [None if value is None else str(value) for value in values])
