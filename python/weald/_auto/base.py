"""What the AutoForests for numbers and for classes share: fitting, and saying what was chosen."""

from dataclasses import dataclass
from time import monotonic
from typing import Any, ClassVar, Literal, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weald._auto.components import components_table
from weald._base.costs import COSTS, named_costs
from weald._base.display import Text
from weald._base.model import Model
from weald._base.progress import PROGRESS, Progress, progress_bar
from weald._base.rules import NONE, number, one_of
from weald._base.settings import GROWTH_RULES, RandomState, monotonic_signs, seed
from weald._base.text import aligned, figure, table_text
from weald._base.unavailable import Unavailable
from weald._data.arguments import per_row
from weald._data.columns import as_column
from weald._data.tables import collected
from weald._data.targets import expect_same_rows
from weald._inspection.explanation import Explainable
from weald._inspection.permutation import Permutable
from weald._weald import AutoForest

# However long reading the table took, the crate still gets this long.
_LEAST_SECONDS = 1e-3
_NOT_A_FOREST = (
    "it blends a linear part with weighted trees; use to_onnx(), or fit a random forest or a "
    "single tree"
)


@dataclass(eq=False, repr=False, kw_only=True)
class BaseAutoForest(Permutable[AutoForest], Explainable[AutoForest]):
    """A link over a linear part plus weighted trees, all chosen on held-out rows."""

    effort: Literal["standard", "quick"] = "standard"
    max_time: float | None = None
    monotonic_cst: Any = None
    random_state: RandomState = None
    progress: Progress = "auto"

    _rules: ClassVar = Model._rules | {
        "effort": one_of("standard", "quick"),
        "max_time": number("a number of seconds above 0", lambda x: x > 0) | NONE,
        "monotonic_cst": GROWTH_RULES["monotonic_cst"],
        "random_state": GROWTH_RULES["random_state"],
        "progress": PROGRESS,
        "costs": COSTS,
    }

    to_sql = Unavailable(_NOT_A_FOREST)
    to_sklearn = Unavailable(_NOT_A_FOREST)

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Self:
        """Fit the parts and blend them. If that fails or is interrupted, any earlier fit is kept.

        Parameters
        ----------
        X : table
            A polars, pandas or pyarrow table, an array, a list of rows or a sparse matrix. Text
            columns and missing values are used as they are.
        y : array-like or str
            The targets, or the name of their column in `X`, which is then no feature.
        sample_weight : array-like or str, optional
            How much each row counts, in every part and every choice.
        groups : array-like or str, optional
            A label for each row. Groups are then held out whole, so that every choice, and the
            reported error, is for new groups.
        time : array-like or str, optional
            A date, time or number for each row, where the model is for later rows. Every choice,
            and the reported error, then comes from the latest quarter of the rows. A named column
            stays a feature, unless it is left out with the others that only track time.

        Returns
        -------
        self

        Examples
        --------
        >>> import polars as pl, weald
        >>> frame = pl.DataFrame({"town": ["Rye", "Hove"] * 50, "price": [5, 9] * 50})
        >>> weald.AutoForestRegressor(random_state=0).fit(frame, "price").oob_score_ > 0.99
        True
        """
        start, X = monotonic(), collected(X)
        training = self._read(X, y, sample_weight, groups)
        dataset, target = training.dataset, training.observed.grouped(training.groups).native
        times = None if time is None else _read_times(X, time, dataset.n_rows)
        seconds = self.max_time and max(self.max_time - (monotonic() - start), _LEAST_SECONDS)
        settings = {
            "effort": self.effort,
            "max_time": seconds,
            "monotonic_cst": monotonic_signs(self.monotonic_cst, dataset.schema.names),
            "costs": named_costs(vars(self).get("costs"), training.observed.classes),
            "seed": seed(self.random_state),
        }
        with progress_bar(self.progress, None, "tree") as report:
            native = AutoForest.fit(dataset, target, times, settings, self._threads, report)
        return self._keep_fit(native, training)

    @property
    def components_(self) -> pl.DataFrame:
        """The parts that were kept, with their weights, errors, gains and settings."""
        return components_table(self._native.components)

    @property
    def oob_error_(self) -> float:
        """The mean squared error, or the fraction misclassified, on held-out rows."""
        return self._native.oob_metrics.error

    @property
    def oob_score_(self) -> float:
        """The R², or the accuracy, on held-out rows."""
        return self._native.oob_metrics.score

    @property
    def shap_scale_(self) -> str:
        """What SHAP values and `expected_value_` add up to."""
        scales = {"logit": "log-odds", "softmax": "log-probability"}
        return scales.get(self._native.link, "probability" if self._classifies else "prediction")

    def summary(self) -> str:
        """Say what was chosen, what each part gained, and how the model did on held-out rows.

        Returns
        -------
        str
            A few lines to print.

        Examples
        --------
        >>> import weald
        >>> print(weald.AutoForestRegressor().fit([[1], [2]] * 20, [7] * 40).summary())
        AutoForestRegressor
        Training rows       40
        Scored on           all of them, each held out in turn
        ...
        No part clearly beat the constant prediction, so that is the model.
        """
        native, validation = self._native, self._native.validation
        n_rows, n_scored = validation["n_training_rows"], validation["n_held_out_rows"]
        scored = "all of them, each held out in turn"
        if n_scored < n_rows:
            scored = ("the latest {:,}" if validation["is_by_time"] else "{:,} held out").format(
                n_scored
            )
        facts: dict[str, float | str] = {"Training rows": f"{n_rows:,}", "Scored on": scored}
        facts |= self._task.describe(native.oob_metrics)
        facts["SHAP values sum to"] = f"the {self.shap_scale_}"
        if left_out := validation["left_out"]:
            names = ", ".join(native.schema.names[at] for at in left_out)
            facts["Left out"] = f"{names:.200} (they only track time)"
        if validation["ran_out_of_time"]:
            facts["Stopped"] = "at max_time"
        return Text(
            f"{self._title}\n{aligned(facts)}\n\n{self._parts_text(validation['constant_error'])}"
        )

    def _parts_text(self, constant_error: float) -> str:
        parts = self.components_
        if parts.is_empty():
            return "No part clearly beat the constant prediction, so that is the model."
        shown = parts.select("part", pl.col("weight").round(2), alone="error", gain="gain")
        lines = zip(table_text(shown).splitlines(), ["settings", *parts["settings"]], strict=True)
        loss = "Brier score" if self._classifies else "MSE"
        key = f"Each part's {loss} alone, and its gain over those above it"
        return "\n".join(
            [f"{key} (the constant has {figure(constant_error)}):", *map("  ".join, lines)]
        )


def _read_times(X: Any, time: Any, n_rows: int) -> NDArray[np.float64]:
    column = as_column("time", per_row(X, time, "time"))
    if labels := column.labels:
        raise ValueError(
            f"time holds text (such as '{labels[0]}'), which has no order in time; parse it, as "
            "with str.to_datetime(format) or pandas.to_datetime"
        )
    times = column.cells()
    expect_same_rows(n_rows, times, "time")
    return times
