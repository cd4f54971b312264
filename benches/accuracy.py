"""Test loss and fit time of AutoForest, beside boosters and forests at their default settings."""

import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import geometric_mean, mean
from time import perf_counter
from typing import Any

import polars as pl
import polars.selectors as cs
from sklearn import ensemble

import weald
from harness import command, suite
from harness.chart import draw_loss_against_time
from harness.report import Figures, print_table
from harness.suite import Split

REFERENCE = "CatBoost"
PACKAGES = {
    "CatBoost": "catboost",
    "LightGBM": "lightgbm",
    "XGBoost": "xgboost-cpu",
    "scikit-learn": "scikit-learn",
}
OWN = ["AutoForest", "AutoForest, quick", "RandomForest"]


def prepare(name: str, split: Split, threads: int) -> tuple[Any, Any, Any]:
    """An unfitted model, and the training and test features in the form that it takes."""

    def pick(module: Any, prefix: str) -> Callable[..., Any]:
        return getattr(module, prefix + ("Classifier" if split.n_classes else "Regressor"))

    options = {"random_state": 1, "n_jobs": threads}
    if name in OWN:
        effort = {"effort": "quick"} if name.endswith("quick") else {}
        return pick(weald, name.partition(",")[0])(**options, **effort), split.X, split.X_test
    both = pl.concat([split.X, split.X_test])
    text = both.select(~cs.numeric() & ~cs.boolean()).columns
    both = both.with_columns(pl.col(text).cast(pl.String).fill_null("(missing)"))
    if name == "scikit-learn":
        X = both.with_columns(pl.col(text).rank("dense")).cast(pl.Float64).to_numpy()
        model = pick(ensemble, "RandomForest")(**options)
    elif name == "CatBoost":
        import catboost

        X, quiet = both.to_pandas(), {"verbose": False, "allow_writing_files": False}
        model = pick(catboost, "CatBoost")(cat_features=text, thread_count=threads, **quiet)
    elif name == "LightGBM":
        import lightgbm

        X = both.to_pandas().astype(dict.fromkeys(text, "category"))
        model = pick(lightgbm, "LGBM")(verbose=-1, **options)
    else:
        import xgboost

        X = both.to_pandas().astype(dict.fromkeys(text, "category"))
        model = pick(xgboost, "XGB")(enable_categorical=True, **options)
    return model, X[: split.X.height], X[split.X.height :]


def measure(name: str, split: Split, threads: int, repeats: int) -> tuple[float, float]:
    """A model's test loss, and the least time that it took to fit."""
    model, X, X_test = prepare(name, split, threads)
    seconds: list[float] = []
    # A fit of several seconds is long enough to time once.
    while len(seconds) < repeats and sum(seconds) < 1:
        start = perf_counter()
        model.fit(X, split.y)
        seconds.append(perf_counter() - start)
    with warnings.catch_warnings(action="ignore", category=weald.WealdWarning):
        predictions = model.predict_proba(X_test) if split.n_classes else model.predict(X_test)
    return split.loss(predictions), min(seconds)


def compare(
    tables: Iterable[tuple[str, list[Split]]], names: list[str], threads: int, repeats: int
) -> tuple[Figures, Figures]:
    """Each model's loss and seconds on each table, as means over its splits."""
    losses: dict[str, dict[str, float]] = {}
    seconds: dict[str, dict[str, float]] = {}
    for table, splits in tables:
        runs = {
            name: [measure(name, split, threads, repeats) for split in splits] for name in names
        }
        losses[table] = {name: mean(loss for loss, _ in own) for name, own in runs.items()}
        seconds[table] = {name: mean(time for _, time in own) for name, own in runs.items()}
    return losses, seconds


def report(title: str, figures: Figures, reference: str) -> dict[str, float]:
    """Print figures over those of one model, and return their geometric means."""
    ratios = {
        table: {name: figure / row[reference] for name, figure in row.items()}
        for table, row in figures.items()
    }
    names = next(iter(ratios.values()))
    means = {name: geometric_mean(row[name] for row in ratios.values()) for name in names}
    print_table(f"{title}, over {reference}'s", ratios | {"geometric mean": means})
    return means


def main() -> None:
    """Run the comparison."""
    parser = command.parser(__doc__, suite.SOURCES, PACKAGES)
    parser.add_argument("--whole", action="store_true", help="use every row, not at most 6,000")
    parser.add_argument("--chart", type=Path, help="where to draw loss against time")
    options = parser.parse_args()
    names = [*OWN, *command.announce(options, PACKAGES)]
    most_rows = None if options.whole else suite.MOST_ROWS
    tables = ((name, suite.splits(name, most_rows)) for name in options.tables)
    losses, seconds = compare(tables, names, options.threads, options.repeats)
    reference = REFERENCE if REFERENCE in names else OWN[0]
    points = report("Test loss", losses, reference), report("Fit time", seconds, reference)
    if options.chart:
        draw_loss_against_time(*points, OWN, reference, options.chart)


if __name__ == "__main__":
    main()
