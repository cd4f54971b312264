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
from weald._base.evaluation import Evaluation, evaluate, evaluation_of
from weald._base.model import Model
from weald._base.text import figure
from weald._base.weights import Weights
from weald._data.tables import collected
from weald._forests.base import BaseForest
from weald._forests.survival import SurvivalForest
from weald._report.outline import outline
from weald._trees.base import BaseTree
from weald._trees.survival import SurvivalTree
from weald._weald import __version__
from weald.plot._canvas import height_for
from weald.plot._errors import draw_confusion
from weald.plot._models import (
    class_names,
    features_of,
    is_training_table,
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
_METRICS = {
    "rmse": "RMSE",
    "mae": "Mean absolute error",
    "r2": "R²",
    "error": "Error rate",
    "log_loss": "Log loss",
    "brier": "Brier score",
    "roc_auc": "AUC",
    "average_precision": "Average precision",
    "concordance": "Concordance",
    "integrated_brier": "Integrated Brier score",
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
class _Scored:
    """The rows that a model is scored on."""

    X: Any
    y: Any
    weights: Any
    is_oob: bool
    lacks_weights: bool
    """Whether they are the training rows of a forest that no longer has their weights."""


@warns_once
def render(model: Any, X: Any, y: Any, sample_weight: Any) -> str:
    """The whole page."""
    model = snapshot_of(model, Model)
    X, is_forest = collected(X), isinstance(model, BaseForest)
    rows, weights = model._weighted_rows(X, sample_weight)
    X = features_of(model, X, sample_weight)
    n_rows, is_oob = rows.n_rows, is_training_table(model, X)
    lacks_weights = is_oob and weights is None and model._state.has_lost_weights
    # From here on the weights are passed, so that no step has to look for them again.
    scored = _Scored(X, y, 1.0 if weights is None else weights, is_oob, lacks_weights)
    evaluation = _evaluation(model, scored)
    rankings = {model.importance_kind_.capitalize(): model.importance()}
    if is_forest and not lacks_weights:
        shuffled = model.permutation_importance(X, y, oob=is_oob, sample_weight=scored.weights)
        rankings = {"Permutation": shuffled} | rankings
    leading = next(iter(rankings.values()))
    rows_shown = min(_RANKED, leading.height) * (0.6 + 0.4 * len(rankings))
    bars = partial(plot.importance, rankings if len(rankings) > 1 else leading, top=_RANKED)
    traced, traced_weights = some_rows(X, n_rows, _TRACED_ROWS, weights)
    defaults = type(model)().get_params()
    return _TEMPLATES.get_template("page.html").render(
        title=model._title,
        is_forest=is_forest,
        is_oob=is_oob,
        is_weighted=lacks_weights or (weights is not None and np.ptp(weights) > 0),
        n_rows=n_rows,
        n_traced=min(n_rows, _TRACED_ROWS) if traced_weights is None else len(traced_weights),
        summary=model.summary(),
        settings={
            name: value
            for name, value in model.get_params().items()
            if repr(value) != repr(defaults[name])
        },
        metrics={_METRICS[name]: value for name, value in evaluation.metrics.items()},
        errors=_errors(model, scored, evaluation),
        importance=_picture("The leading features", bars, (6.4, height_for(rows_shown))),
        ranking=_ranking(rankings),
        dependence=_dependence(model, traced, traced_weights, leading),
        tree=_tree(model),
        version=__version__,
    )


def _tree(model: Any) -> Any:
    """The tree to browse, where one tree says something about the model."""
    if isinstance(model, BaseForest):
        return outline(model.tree(0), None)
    return outline(model, None) if isinstance(model, BaseTree) else None


def _evaluation(model: Any, scored: _Scored) -> Evaluation:
    native = model._native
    if scored.is_oob and (scored.lacks_weights or native.oob_predictions is None):
        return evaluation_of(native.oob_metrics, model._task, native.n_training_rows)
    if scored.is_oob:
        rows, observed = model._labelled_rows(scored.X, scored.y, scored.weights)
        return evaluate(model._scored(rows, observed, oob=True))
    if predicts_rates(model) and not (
        isinstance(model, SurvivalForest | SurvivalTree) or model._state.exposure_name
    ):
        return Evaluation(0, {})  # Counts cannot be scored without their exposure.
    evaluation: Evaluation = model.evaluate(scored.X, scored.y, scored.weights)
    return evaluation


def _ranking(rankings: dict[str, pl.DataFrame]) -> pl.DataFrame:
    kind = list(rankings)[-1]
    table = rankings[kind].select("feature", pl.col("relative").round(1))
    if "Permutation" in rankings:
        shuffled = rankings["Permutation"].select("feature", Permutation="importance")
        table = shuffled.join(table, on="feature", maintain_order="left")
    return table.rename({"feature": "Feature", "relative": f"{kind}, 0 to 100"})


def _errors(model: Any, scored: _Scored, evaluation: Evaluation) -> list[Picture]:
    """Merging loses the out-of-bag curve, and saving the predictions, and so their pictures."""
    is_oob, pictures = scored.is_oob, []
    rows = {"X": scored.X, "y": scored.y, "sample_weight": scored.weights}
    if isinstance(model, BaseTree):
        pictures = [_picture("Error as the tree grows", partial(plot.cp, model))]
    elif isinstance(model, BaseForest) and (not is_oob or hasattr(model, "oob_curve_")):
        curve = partial(plot.error_curve, model, **{} if is_oob else rows)
        pictures = [_picture("Error as trees are added", curve)]
    if classes := class_names(model):
        side = np.clip(2.4 + 0.28 * len(classes), 4.2, 9)
        matrix = partial(draw_confusion, evaluation.confusion, target_name(model), is_oob)
        pictures.append(_picture("Observed and predicted classes", matrix, (side + 1.2, side)))
    elif hasattr(model, "unique_times_") and getattr(model, "n_causes_", 1) <= _MOST_CAUSES:
        curves = partial(
            plot.survival, model, scored.X, risk_groups=3, sample_weight=scored.weights
        )
        pictures.append(_picture("Predicted curves by risk group", curves))
    elif not predicts_rates(model) and (not is_oob or hasattr(model, "oob_prediction_")):
        scatter = partial(plot.predictions, model, oob=is_oob, **rows)
        pictures.append(_picture("Predicted against observed", scatter))
    return pictures


def _dependence(model: Any, X: Any, weights: Weights, ranking: pl.DataFrame) -> list[Picture]:
    schema, pictures = model._native.schema, []
    codings = schema.codings()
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
            grid_resolution=30,
            sample_weight=1.0 if weights is None else weights,
        )
        rows = max(min(len(levels), 30) * 0.7, min(len(class_names(model)), 20) * 0.9)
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
