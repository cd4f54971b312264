"""Candidates that share a fit.

A node's random draws follow from its path. So a model with fewer trees, larger nodes or less depth
is a part of a larger one, and is scored without being grown.
"""

import copy
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

from weald._data.training import Training
from weald._forests.base import BaseForest
from weald._trees.base import BaseTree
from weald._trees.settings import folds
from weald._tuning.result import Trial
from weald._tuning.scoring import Scorer
from weald._tuning.splits import Split
from weald._weald import DecisionTree, Forest

Candidate: TypeAlias = BaseForest | BaseTree
Settings: TypeAlias = dict[str, Any]

# A group's predictions, or its pruned trees, are held at once. This bounds their number of cells.
_MOST_CELLS = 1 << 25


def settings_of(model: Candidate, training: Training) -> Settings:
    """The crate's settings, less the work that no error depends on."""
    settings = model._settings(training)
    if isinstance(model, BaseForest):
        return settings | {"out_of_bag": False}
    return settings | {"max_surrogates": 0} if settings["missing"] == "learn" else settings


def fit_groups(models: Sequence[Candidate], training: Training) -> list[dict[int, Settings]]:
    """Group the models that can share a fit, and give the settings of each by its position."""
    groups: dict[object, dict[int, Settings]] = defaultdict(dict)
    for at, model in enumerate(models):
        settings = settings_of(model, training)
        fixed = settings | {"n_trees": None}
        # A single tree's costs weight its classes as it grows.
        weighting = ("class_weight", "costs") if isinstance(model, BaseTree) else ()
        reweighted = any(settings[name] is not None for name in weighting)
        if training.observed.native.can_be_truncated(settings["growth"], reweighted):
            fixed["growth"] = settings["growth"] | dict.fromkeys(_limits(settings))
        groups[repr(fixed), id(vars(model).get("cv"))][at] = settings
    return list(groups.values())


def score_candidates(
    models: Sequence[Candidate], split: Split, scorer: Scorer, checkpoint: Callable[[int], object]
) -> list[Trial]:
    """Score the models on one split. `checkpoint` is called now and then, and may raise."""
    trials: dict[int, Trial] = {}
    for group in fit_groups(models, split.training):
        model, members = models[next(iter(group))], list(group.values())
        candidates = [models[at] for at in group]
        if isinstance(model, BaseTree):
            found = _score_trees(candidates, members, split, scorer)
        elif scorer.needs_model and split.is_held_out:
            found = (_score_whole_forest(forest, split, scorer) for forest in candidates)
        else:
            found = _score_forests(model._threads, members, split, scorer, checkpoint)
        trials.update(zip(group, found, strict=True))
    return [trials[at] for at in range(len(models))]


def _score_forests(
    threads: int,
    members: list[Settings],
    split: Split,
    scorer: Scorer,
    checkpoint: Callable[[int], object],
) -> Iterator[Trial]:
    training = split.training
    largest = _least_limited(members) | {"n_trees": max(member["n_trees"] for member in members)}
    forest = Forest.fit(training.dataset, training.observed.native, largest, threads, checkpoint)
    for batch in _batches(members, split.rows.n_rows, training):
        parts = [{"n_trees": member["n_trees"], "limits": _limits(member)} for member in batch]
        for values in forest.predict_truncated(split.rows, parts, not split.is_held_out, threads):
            yield Trial(largest["seed"], *scorer.of_values(values, split, largest["costs"]))


def _score_whole_forest(model: Any, split: Split, scorer: Scorer) -> Trial:
    fitted = copy.copy(model).set_params(progress=False)._fit_encoded(split.training)
    return Trial(model.random_state, *scorer.of_model(fitted, split))


def _score_trees(
    models: list[Any], members: list[Settings], split: Split, scorer: Scorer
) -> Iterator[Trial]:
    training, first = split.training, models[0]
    natives = (
        native
        for batch in _batches(members, training.dataset.n_rows, training)
        for native in DecisionTree.fit_each(
            training.dataset,
            training.observed.native,
            training.exposure,
            folds(0 if split.is_held_out else first.cv, training, first.random_state),
            _least_limited(batch),
            [_limits(member) for member in batch],
            first._threads,
        )
    )
    for model, native in zip(models, natives, strict=True):
        if split.is_held_out:
            cp = native.settings["cp"]
            fitted = copy.copy(model)._keep_fit(native, training)
            yield Trial(model.random_state, *scorer.of_model(fitted, split), cp=cp)
        else:
            rows = [row for row in native.cp_table if row["cv_error"] is not None]
            if not rows:
                raise ValueError("the tree's cv leaves no rows to score; give it 2 or more folds")
            if model.ccp_alpha is not None:  # It has chosen the subtree already.
                yield Trial(model.random_state, rows[-1]["cv_error"])
                continue
            best = min(rows, key=lambda row: row["cv_error"])
            yield Trial(model.random_state, best["cv_error"], cp=best["cp"])


def _limits(settings: Settings) -> Settings:
    return {name: settings["growth"][name] for name in ("min_samples_split", "max_depth")}


def _least_limited(members: list[Settings]) -> Settings:
    growths = [member["growth"] for member in members]
    depths = [growth["max_depth"] for growth in growths]
    limits = {
        "min_samples_split": min(growth["min_samples_split"] for growth in growths),
        "max_depth": None if None in depths else max(depths),
    }
    return members[0] | {"growth": growths[0] | limits}


def _batches(members: list[Settings], n_rows: int, training: Training) -> list[list[Settings]]:
    size = max(1, _MOST_CELLS // (n_rows * len(training.observed.task.output_names)))
    return [members[start : start + size] for start in range(0, len(members), size)]
