"""How good a model is, in the words with which its report opens."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weald._auto.base import BaseAutoForest
from weald._base.evaluation import Evaluation
from weald._base.scored import Scored, effective_size
from weald._base.text import figure
from weald._data.task import Costs
from weald._report.evidence import (
    CLEAR,
    FEWEST_ROWS,
    OUT_OF_BAG_VARIANCE,
    Gain,
    above_chance,
    absolute_errors,
    brier_losses,
    concordance_error,
    decision_losses,
    ranking_gain,
    standard_error,
)
from weald._report.scoring import Scoring, own_estimate
from weald._trees.base import BaseTree
from weald.plot._canvas import shorten
from weald.plot._models import TRAINING, class_names, predicts_rates
from weald.plot._probabilities import ClassScores

_NO_BETTER = "The model is no better than a constant prediction."
_UNCLEAR = (
    "The model is no better than a constant prediction, as far as these rows can show. "
    "What it gains could be chance."
)
_MOST_COSTS = 4
_TOP = 0.1
_WIDE = 0.1
"""The fraction by which two errors must differ for that to matter, however many rows there are."""


@dataclass(frozen=True)
class Verdict:
    """One sentence, and the facts behind it."""

    headline: str
    findings: list[str]
    has_signal: bool | None
    """Whether the model clearly beats the constant in some way, if that can be told."""


def verdict_on(model: Any, scoring: Scoring) -> Verdict:
    """Compare a model with the constant prediction, and claim only what chance cannot explain."""
    if scoring.event_weights is not None:
        verdict = _of_survival(scoring.evaluation, scoring.event_weights)
    elif scoring.scored is None:
        return Verdict("Without their exposure, these counts cannot be scored.", [], None)
    elif scoring.followed is None:
        verdict = _of_numbers(model, scoring.scored, scoring.evaluation)
    else:
        verdict = _of_classes(model, scoring, scoring.scored, scoring.followed)
    if scoring.source != TRAINING:
        return verdict
    headline, has_signal = _from_fitting(model)
    return replace(verdict, headline=headline, has_signal=has_signal)


def gap_warning(scoring: Scoring, estimate: Evaluation) -> str | None:
    """Point out held-out rows that score far from the model's own estimate."""
    metrics, own, scored = scoring.evaluation.metrics, estimate.metrics, scoring.scored
    size = scoring.evaluation.n_rows if scored is None else effective_size(scored.weights)
    # Rows that miss the rare, large errors also understate how much errors vary. So a standard
    # error is at least what the estimate's own rows imply.
    if scoring.event_weights is not None:
        key, name, error = "concordance", "concordance", concordance_error(scoring.event_weights)
    elif scored is None:
        return None
    elif scoring.followed is None:
        key, name = "mae", "mean absolute error"  # Squares would hang on a few outliers.
        spread = math.sqrt(max(own["rmse"] ** 2 - own["mae"] ** 2, 0))
        error = max(standard_error(absolute_errors(scored), scored.weights), spread / size**0.5)
    else:
        key, name, most = "brier", "Brier score", 1 if scored.outputs.shape[1] == 2 else 2
        error = standard_error(brier_losses(scored), scored.weights) * most / 2
        if metrics[key] < own[key]:
            error = max(error, math.sqrt(max(own[key] * (most - own[key]), 0) / size))
    error *= math.sqrt(1 + OUT_OF_BAG_VARIANCE * size / estimate.n_rows)
    here, there = metrics[key], own[key]
    losses = (1 - here, 1 - there) if key == "concordance" else (here, there)
    if size < FEWEST_ROWS or not abs(here - there) > max(CLEAR * error, _WIDE * max(losses)):
        return None
    is_worse = losses[0] > losses[1]
    where = "out of bag" if estimate.oob else "in its own validation"
    cause = (
        "These rows may differ from the training rows, or related training rows (repeats, or "
        "neighbours in time) may have flattered that estimate. Trust the held-out figures."
        if is_worse
        else "Check that none of these rows, or near copies of them, were used in training. "
        "If none was, these rows are easier to predict than the training rows."
    )
    return (
        f"The model does much {'worse' if is_worse else 'better'} on these rows than {where}: its "
        f"{name} is {figure(here)} against {figure(there)}, a gap beyond sampling error. {cause}"
    )


def percentage(fraction: float) -> str:
    """A percentage that is never rounded to none or to all."""
    distance = min(abs(fraction), abs(1 - fraction))
    if distance < 1e-9 or distance >= 0.0995:
        return f"{fraction:.0%}"
    return f"{fraction:.{max(1, -math.floor(math.log10(distance)) - 2)}%}"


def _without_a_clear_gain(*gains: Gain) -> str:
    return _UNCLEAR if any(gain.is_promising for gain in gains) else _NO_BETTER


def _of_numbers(model: Any, scored: Scored, evaluation: Evaluation) -> Verdict:
    errors = np.stack([absolute_errors(scored), absolute_errors(scored.baseline)])
    own, constant = errors / (errors.max() or 1)
    absolute, squared = (Gain.between(own**p, constant**p, scored.weights) for p in (1, 2))
    metrics, baseline = evaluation.metrics, evaluation.baseline
    centre = "mean"
    if model._native.settings.get("growth", {}).get("criterion") == "absolute_error":
        # On skewed noise, anything nearer to the mean has a lower squared error than the median.
        centre, squared = "median", absolute
    guess = f"the training {centre}, {figure(scored.constant.flat[0])},"
    if predicts_rates(model):
        guess = "the overall training rate"
    findings = [f"Its predictions are off by {figure(metrics['mae'])} on average."]
    findings[0] += f" Always predicting {guess} is off by {figure(baseline['mae'])}."
    if not (absolute.is_clear or squared.is_clear):
        return Verdict(_without_a_clear_gain(absolute, squared), findings, False)
    if metrics["r2"] > 0:
        findings.append(f"It explains {percentage(metrics['r2'])} of the variance in these rows.")
    key, name = ("mae", "average") if absolute.is_clear else ("rmse", "root mean squared")
    gain = percentage(1 - metrics[key] / baseline[key])
    headline = f"The model's {name} error is {gain} smaller than that of a constant prediction."
    return Verdict(headline, findings, True)


def _of_survival(evaluation: Evaluation, event_weights: NDArray[np.float64]) -> Verdict:
    if math.isnan(concordance := evaluation.metrics["concordance"]):
        return Verdict("These rows have too few events to judge the model by.", [], None)
    finding = (
        "Of two rows where it is known which had its event first, the model gives that one the "
        f"higher risk {percentage(concordance)} of the time. A constant prediction scores 50%."
    )
    gain = above_chance(concordance, concordance_error(event_weights), evaluation.oob)
    if not gain.is_clear:
        return Verdict(_without_a_clear_gain(gain), [finding], False)
    headline = "The model ranks the rows by risk better than a constant prediction does."
    return Verdict(headline, [finding], True)


def _of_classes(model: Any, scoring: Scoring, scored: Scored, followed: ClassScores) -> Verdict:
    classes, has_costs = class_names(model), "mean_cost" in scoring.evaluation.metrics
    predicted, (usual,) = map(model._task.decide, (scored.outputs, scored.constant[None]))
    always = _quoted(classes[usual])
    own, constant = (decision_losses(scored, x) for x in (predicted, usual))
    decisions = Gain.between(own, constant, scored.weights)
    probabilities = Gain.between(
        brier_losses(scored), brier_losses(scored.baseline), scored.weights
    )
    findings = [
        _decides(scoring.evaluation, always),
        _catches(followed, predicted == classes.index(followed.name)),
    ]
    if costs := model._task.costs:
        findings.insert(1, _costs_in_words(costs, len(classes)))
    ranking = Gain(0, 0)
    if followed.has_both:
        ranking = ranking_gain(followed, scored.oob)
        findings.append(_ranks(followed, ranking))
    if probabilities.z < -CLEAR:
        findings.append(
            "Its probabilities are further from what happened than the training frequencies are, "
            "so do not read them as the true chances."
        )

    gains = decisions, ranking, probabilities
    if not any(gain.is_clear for gain in gains):
        return Verdict(_without_a_clear_gain(*gains), findings, False)
    if decisions.is_clear:
        gain = percentage(decisions.fraction)
        headline = f"The model makes {gain} fewer mistakes than a constant prediction."
        if has_costs:
            headline = f"The model's decisions cost {gain} less than the best constant decision."
        return Verdict(headline, findings, True)
    merit = f"can tell which rows are likelier to be {_quoted(followed.name)}"
    if not ranking.is_clear:
        merit = "has better probabilities than a constant prediction"
    worth = "are not clearly better" if decisions.fraction > 0 else "are no better"
    if decisions.z < -CLEAR:
        worth = "cost more" if has_costs else "are wrong more often"
    headline = f"The model {merit}, but its decisions {worth} than always choosing {always}."
    return Verdict(headline, findings, True)


def _decides(evaluation: Evaluation, always: str) -> str:
    own, constant = evaluation.metrics, evaluation.baseline
    if "mean_cost" in own:
        text = (
            f"Its decisions cost {figure(own['mean_cost'])} a row on average. The best constant "
            f"decision, which is always {always}, costs {figure(constant['mean_cost'])}."
        )
        if own["mean_cost"] < constant["mean_cost"] and own["error"] > constant["error"]:
            text += " The model makes more mistakes than that, but cheaper ones."
        return text
    return (
        f"It is wrong on {percentage(own['error'])} of the rows. Always predicting {always}, the "
        f"commonest class in training, is wrong on {percentage(constant['error'])}."
    )


def _costs_in_words(costs: Costs, n_classes: int) -> str:
    """The costs that the model was given, which are the unit of every mean cost."""
    listed = [
        f"{figure(cost)} for predicting {_quoted(chosen)} where it is {_quoted(seen)}"
        for seen, chosen, cost in sorted(costs, key=lambda entry: -entry[2])[:_MOST_COSTS]
    ]
    if len(costs) > _MOST_COSTS:
        return f"The highest of its {len(costs):,} listed costs are {', '.join(listed)}."
    has_others = sum(seen != chosen for seen, chosen, _ in costs) < n_classes * (n_classes - 1)
    return f"The costs are {', '.join(listed)}{', and 1 for any other mistake' * has_others}."


def _catches(followed: ClassScores, is_taken: NDArray[np.bool_]) -> str:
    """How much of the class the predictions find, and how much else they take for it."""
    name, weights, frequency = _quoted(followed.name), followed.weights, followed.frequency
    if not frequency:
        return f"None of these rows is {name}, so they cannot show how many it would catch."
    is_caught = is_taken & followed.is_class
    caught, taken = weights[is_caught].sum(), weights[is_taken].sum()
    if np.ptp(weights):
        found = f"By weight, {percentage(frequency)} of the rows are {name}, and it catches "
        found += f"{percentage(caught / frequency)} of them." if caught else "none of them."
        alarms = f"{percentage(taken)} of the rows"
    else:
        of_class = _count(followed.is_class, name)
        found = f"Of the {of_class} ({percentage(frequency)} of all), it catches "
        found += f"{is_caught.sum():,} ({percentage(caught / frequency)})." if caught else "none."
        alarms = _count(is_taken)
    if not taken:
        return f"{found} It never predicts {name} here."
    precision = percentage(caught / taken) if caught else "none"
    return f"{found} It predicts {name} for {alarms}, and is right on {precision} of those."


def _count(rows: NDArray[np.bool_], *words: str) -> str:
    return " ".join([f"{rows.sum():,}", *words, "row" if rows.sum() == 1 else "rows"])


def _ranks(followed: ClassScores, ranking: Gain) -> str:
    """What is gained by taking the rows in order of risk."""
    name, found = _quoted(followed.name), float(followed.found(_TOP))
    text = (
        f"Among the tenth of the rows that it rates likeliest to be {name}, "
        f"{percentage(found * followed.frequency / _TOP)} are, against "
        f"{percentage(followed.frequency)} of all rows. That tenth holds {percentage(found)} of "
        f"the {name} rows."
    )
    return text if ranking.is_clear else f"{text} Its ranking is not clearly better than chance."


def _from_fitting(model: Any) -> tuple[str, bool | None]:
    """Any model fits its training rows, so only rows that its fit held out can judge it."""
    if isinstance(model, BaseAutoForest) and (estimate := own_estimate(model)):
        constant, metrics = model._native.validation["constant_error"], estimate.metrics
        error = metrics["brier"] if model._classifies else model.oob_error_
        has_signal = not model.components_.is_empty() and error < constant
        method, name = "its own validation", "Brier score" if model._classifies else "squared error"
    elif isinstance(model, BaseTree) and not (table := model.cp_table_)["cv_error"].has_nulls():
        constant, error = table["cv_error"][0], table["cv_error"][-1]
        # This standard error is not paired, and so is already too large for a difference.
        has_signal = constant - error > 2 * table["cv_std"][-1]
        method, name = "cross-validation", "loss"
    else:
        return "These are the training rows, so they cannot show how good the model is.", None
    amount = "not clearly" if error < constant else "no"
    amount = percentage(1 - error / constant) if has_signal else amount
    result = f"the model's {name} is {amount} lower than that of a constant prediction"
    return f"In {method}, {result}.", has_signal


def _quoted(name: str) -> str:
    return f"“{shorten(name, 40)}”"
