"""The report's contents, and the template that they go into."""

import base64
import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import jinja2
import numpy as np
import polars as pl
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from weald import plot
from weald._auto.estimators import AutoForestRegressor
from weald._base.evaluation import Evaluation, metric_text
from weald._base.model import Model
from weald._base.text import figure
from weald._base.weights import Weights
from weald._data.tables import collected
from weald._forests.base import BaseForest
from weald._forests.quantiles import FittedQuantiles
from weald._report.intervals import Intervals, fixed_interval
from weald._report.outline import outline
from weald._report.scoring import Scoring, own_estimate, scoring_of
from weald._report.verdict import gap_warning, verdict_on
from weald._trees.base import BaseTree
from weald._weald import __version__
from weald.plot._canvas import height_for
from weald.plot._errors import draw_confusion
from weald.plot._models import (
    HELD_OUT,
    OUT_OF_BAG,
    TRAINING,
    class_names,
    features_of,
    followed_class,
    predicts_rates,
    snapshot_of,
    some_rows,
    target_name,
    warns_once,
)
from weald.plot._scale import cells_of

_RANKED, _TRACED, _TRACED_ROWS = 15, 6, 1000
_MOST_CAUSES = 4
_METADATA = "Creator", "Date", "Format", "Type"
_LOWER, _HIGHER = "lower is better", "higher is better"
_METRICS = {
    "mean_cost": ("Mean cost", _LOWER),
    "mae": ("Mean abs. error", _LOWER),
    "rmse": ("RMSE", _LOWER),
    "r2": ("R²", _HIGHER),
    "error": ("Error rate", _LOWER),
    "roc_auc": ("AUC", _HIGHER),
    "average_precision": ("Average precision", _HIGHER),
    "brier": ("Brier score", _LOWER),
    "log_loss": ("Log loss", _LOWER),
    "concordance": ("Concordance", _HIGHER),
    "integrated_brier": ("Integrated Brier score", _LOWER),
}
_BY_CLASS: dict[str, Callable[..., Axes]] = {
    "ROC curve: the further above the diagonal, the better the ranking": plot.roc,
    "Calibration: on the diagonal, probabilities come true": plot.calibration,
    "Lift: what is gained by taking the likeliest rows first": plot.lift,
    "Precision and recall: what it costs in false alarms to catch more": plot.precision_recall,
}
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("weald._report", "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["figure"] = figure


@dataclass(frozen=True)
class Picture:
    """A plot as a data address. As an image, nothing in it can run or reach the page."""

    caption: str
    address: str


@dataclass(frozen=True)
class Card:
    """One figure, with those that it is to be read against."""

    name: str
    hint: str
    value: str
    others: dict[str, str]


@warns_once
def render(model: Any, X: Any, y: Any, label: Any, sample_weight: Any) -> str:
    """The whole page."""
    model = snapshot_of(model, Model)
    X, is_forest = collected(X), isinstance(model, BaseForest)
    rows, weights = model._weighted_rows(features_of(model, X, y), sample_weight)
    X, n_rows = features_of(model, X, sample_weight), rows.n_rows
    features = features_of(model, X, y)
    # From here on the weights are passed, so that no step has to look for them again.
    given = {"X": X, "y": y, "sample_weight": 1.0 if weights is None else weights}
    scoring = scoring_of(model, X, y, given["sample_weight"], label)
    is_oob, is_weighted = scoring.source == OUT_OF_BAG, weights is not None and np.ptp(weights) > 0
    lacks_weights = is_oob and weights is None and model._state.has_lost_weights
    estimate, gap = own_estimate(model) if lacks_weights or not is_oob else None, None
    # Errors under other weights differ for that reason alone.
    if estimate and scoring.source == HELD_OUT and is_weighted == _had_weights(model):
        gap = gap_warning(scoring, estimate)
    has_intervals = isinstance(model, AutoForestRegressor) or isinstance(
        model._state, FittedQuantiles
    )
    intervals, fixed = None, None
    if has_intervals and scoring.scored and scoring.source == HELD_OUT:
        intervals = Intervals.of(model, features, scoring.scored)
    is_numeric = scoring.followed is None and scoring.event_weights is None
    if is_numeric and not has_intervals and scoring.scored and scoring.source != TRAINING:
        fixed = fixed_interval(scoring.scored)
    if label is None and len(class_names(model)) == 2:
        label = model.classes_.tolist()[followed_class(model, None)]

    rankings = {model.importance_kind_.capitalize(): model.importance()}
    if is_forest and not lacks_weights:
        rankings = {"Permutation": model.permutation_importance(**given, oob=is_oob)} | rankings
    leading = next(iter(rankings.values()))
    rows_shown = min(_RANKED, leading.height) * (0.6 + 0.4 * len(rankings))
    bars = partial(plot.importance, rankings if len(rankings) > 1 else leading, top=_RANKED)
    traced, traced_weights = some_rows(features, n_rows, _TRACED_ROWS, weights)
    defaults = type(model)().get_params()
    return _TEMPLATES.get_template("page.html").render(
        title=model._title,
        is_forest=is_forest,
        source=scoring.source,
        is_weighted=is_weighted,
        n_rows=n_rows,
        n_scored=scoring.evaluation.n_rows,
        verdict=verdict_on(model, scoring),
        gap=gap,
        estimate=estimate,
        ranked=scoring.followed and scoring.followed.name,
        is_mean_ranking=scoring.evaluation.label is None,
        has_intervals=has_intervals,
        intervals=intervals,
        fixed_interval=fixed,
        n_traced=min(n_rows, _TRACED_ROWS) if traced_weights is None else len(traced_weights),
        summary=model.summary(),
        settings={
            name: value
            for name, value in model.get_params().items()
            if repr(value) != repr(defaults[name])
        },
        cards=_cards(model, scoring, estimate),
        errors=_errors(model, given, scoring, label, intervals),
        importance=_picture("The leading features", bars, (6.4, height_for(rows_shown))),
        ranking=_ranking(rankings),
        dependence=_dependence(model, traced, traced_weights, leading, label),
        tree=_tree(model, label),
        risk=None if label is None else class_names(model)[followed_class(model, label)],
        version=__version__,
    )


def _tree(model: Any, label: Any) -> Any:
    """The tree to browse, where one tree says something about the model."""
    if isinstance(model, BaseForest):
        return outline(model.tree(0), label)
    return outline(model, label) if isinstance(model, BaseTree) else None


def _had_weights(model: Model[Any]) -> bool:
    weights = model._state.weights
    return isinstance(weights, str) or (weights is not None and bool(np.ptp(weights)))


def _cards(model: Any, scoring: Scoring, estimate: Evaluation | None) -> list[Card]:
    evaluation, cards = scoring.evaluation, []
    others = {"Constant": evaluation.baseline}
    if estimate:
        name = "Out of bag" if estimate.oob else "Own validation"
        others[f"{name}, weighted" if _had_weights(model) else name] = estimate.metrics
    for key in filter(evaluation.metrics.__contains__, _METRICS):
        name, hint = _METRICS[key]
        beside = {source: metric_text(own[key]) for source, own in others.items() if key in own}
        cards.append(Card(name, hint, metric_text(evaluation.metrics[key]), beside))
    return cards


def _ranking(rankings: dict[str, pl.DataFrame]) -> pl.DataFrame:
    """Each kind of importance as a percentage of its largest, in the order of the first kind."""
    table = next(iter(rankings.values())).select("feature")
    for kind, own in rankings.items():
        gains = own["importance"].to_numpy().clip(min=0)
        relative = pl.Series(f"{kind}, 0 to 100", gains / (gains.max() or 1) * 100).round(1)
        table = table.join(own.select("feature", relative), on="feature", maintain_order="left")
    return table.rename({"feature": "Feature"})


def _errors(
    model: Any, given: dict[str, Any], scoring: Scoring, label: Any, intervals: Intervals | None
) -> list[Picture]:
    is_oob, pictures = scoring.source == OUT_OF_BAG, []
    if scoring.followed:
        label = model.classes_.tolist()[followed_class(model, label)]
        for caption, draw in _BY_CLASS.items() if scoring.followed.has_both else ():
            pictures.append(_picture(caption, partial(draw, model, **given, label=label)))
        side = np.clip(2.4 + 0.28 * len(model.classes_), 4.2, 9)
        matrix = partial(draw_confusion, scoring.evaluation.confusion, target_name(model), is_oob)
        pictures.append(_picture("Observed and predicted classes", matrix, (side + 1.2, side)))
    elif hasattr(model, "unique_times_") and getattr(model, "n_causes_", 1) <= _MOST_CAUSES:
        weights = given["sample_weight"]
        curves = partial(plot.survival, model, given["X"], risk_groups=3, sample_weight=weights)
        pictures.append(_picture("Predicted curves by risk group", curves))
    elif not predicts_rates(model):
        scatter = partial(plot.predictions, model, oob=is_oob, **given)
        pictures.append(_picture("Predicted against observed", scatter))
    if intervals:
        rows = partial(intervals.draw_rows, target_name(model))
        pictures.append(_picture("Prediction intervals", rows))
        pictures.append(_picture("How often the intervals hold", intervals.draw_coverage))
    if isinstance(model, BaseTree):
        pictures.append(_picture("Error as the tree grows", partial(plot.cp, model)))
    elif isinstance(model, BaseForest) and (not is_oob or hasattr(model, "oob_curve_")):
        # Merging loses the out-of-bag curve.
        curve = partial(plot.error_curve, model, **{} if is_oob else given)
        pictures.append(_picture("Error as trees are added", curve))
    return pictures


def _dependence(
    model: Any, X: Any, weights: Weights, ranking: pl.DataFrame, label: Any
) -> list[Picture]:
    schema, pictures = model._native.schema, []
    codings, n_lines = schema.codings(), len(class_names(model)) if label is None else 1
    for name in ranking.filter(pl.col("importance") > 0)["feature"][:_TRACED]:
        at = schema.names.index(name)
        _, levels = codings[at]
        if not (levels or np.isfinite(cells_of(model, X, at)).any()):
            continue
        curve = partial(
            plot.partial_dependence,
            model,
            X,
            name,
            label=label,
            grid_resolution=30,
            sample_weight=1.0 if weights is None else weights,
        )
        rows = max(min(len(levels), 30) * 0.7, min(n_lines, 20) * 0.9)
        pictures.append(_picture(name, curve, (5.4, max(3.4, height_for(rows)))))
    return pictures


def _picture(
    caption: str, draw: Callable[..., Axes], size: tuple[float, float] = (5.4, 4.2)
) -> Picture:
    drawing = io.BytesIO()
    options = {"svg.fonttype": "none", "svg.hashsalt": "weald"}
    with style.context(["default", options]), warnings.catch_warnings():
        # The browser sets the text, in fonts that have glyphs which matplotlib's lack.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        sheet = Figure(size, layout="constrained")
        draw(ax=sheet.subplots())
        sheet.savefig(drawing, format="svg", dpi=150, metadata=dict.fromkeys(_METADATA))
    return Picture(
        caption, f"data:image/svg+xml;base64,{base64.b64encode(drawing.getvalue()).decode()}"
    )
