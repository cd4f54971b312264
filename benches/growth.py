"""How the time of each call grows when a table has ten times the rows. It should be at most 15x.

Most calls take the training rows of a model that was fitted to each table, so the model grows too.
Those marked "per row" take both numbers of rows on the larger model, since their cost for a row
follows the depth or size of the trees by nature. Dense proximities are left out, as their result is
itself quadratic.
"""

import argparse
import ctypes
import pickle
import platform
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from time import process_time
from typing import Any

import numpy as np

import weald
from harness.report import print_table

LIMIT = 15
SHORTEST_TURN = 0.02
CASES = ["ordinary", "rare class", "separable", "duplicates", "large leaves"]
IN_FULL = "classifier", "regressor", "tree"
Calls = Iterator[tuple[str, Callable[[], Any]]]


@dataclass
class Problem:
    """A table, with a target for each task and the settings of its forests."""

    X: np.ndarray
    numbers: np.ndarray
    classes: np.ndarray
    outcomes: np.ndarray
    settings: dict[str, Any]


def problem(case: str, n_rows: int, n_trees: int) -> Problem:
    """Friedman's first problem, changed as the case says."""
    rng = np.random.default_rng(n_rows)
    X = rng.random((n_rows, 8))
    if case == "duplicates":
        X = np.random.default_rng(0).random((50, 8))[rng.integers(50, size=n_rows)]
    signal = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3]
    numbers = signal + rng.normal(size=n_rows)
    classes = numbers > np.quantile(numbers, 0.99 if case == "rare class" else 0.5)
    events = classes if case == "rare class" else rng.random(n_rows) < 0.7
    if case == "separable":
        classes = X[:, 3] > 0.5
    if case in ("rare class", "separable"):
        numbers = numbers * classes
    outcomes = np.column_stack([rng.exponential(np.exp(-signal / 10)), events])
    settings = {"n_estimators": n_trees, "random_state": 0, "n_jobs": 1, "progress": False}
    if case == "large leaves":
        settings["max_depth"] = 3
    return Problem(X, numbers, classes, outcomes, settings)


def models(table: Problem) -> dict[str, tuple[Any, Any]]:
    """An estimator of each kind, with its target."""
    forest, tree = table.settings, {"random_state": 0, "n_jobs": 1}
    few = {name: value for name, value in forest.items() if name != "max_depth"}
    return {
        "classifier": (weald.RandomForestClassifier(**forest), table.classes),
        "regressor": (weald.RandomForestRegressor(**forest), table.numbers),
        "two targets": (weald.RandomForestRegressor(**forest), table.outcomes),
        "extra trees": (weald.ExtraTreesClassifier(**forest), table.classes),
        "quantiles": (weald.QuantileForestRegressor(**forest), table.numbers),
        "survival": (weald.SurvivalForest(**forest), table.outcomes),
        "unsupervised": (weald.UnsupervisedForest(**forest), None),
        "isolation": (weald.IsolationForest(**few), None),
        "tree": (weald.DecisionTreeClassifier(**tree), table.classes),
        "survival tree": (weald.SurvivalTree(**tree), table.outcomes),
        "auto": (weald.AutoForestClassifier(effort="quick", **tree), table.classes),
        "selector": (weald.FeatureSelector(alpha=0.4, n_rounds=2, **forest), table.classes),
        "rough imputer": (weald.RoughImputer(n_jobs=1), None),
        "imputer": (weald.ProximityImputer(2, **few), table.classes),
    }


def whole_calls(kind: str, model: Any, X: np.ndarray, y: Any) -> Calls:
    """The calls on a model's own training table. The first one fits it."""
    if "imputer" in kind:
        X = np.where((np.arange(X.size) % 41 == 0).reshape(X.shape), np.nan, X)
    yield "fit", partial(model.fit, X, y)
    calls = {
        "transform": [X[::-1] + 1e-9],
        "predict_quantiles": [X, [0.1, 0.5, 0.9]],
        "predict_interval": [X],
        "predict_survival": [X, [0.1, 0.2]],
        "predict_median_time": [X],
    }
    if kind in IN_FULL:
        calls |= {"in_bag": [], "importance": ["impurity"]}
        yield "pickle", partial(pickle.dumps, model)
    yield from offered(model, calls)
    if kind in ("classifier", "regressor", "tree", "auto"):
        held_out = {} if kind in ("classifier", "regressor") else {"n_repeats": 1}
        yield "permutation_importance", partial(model.permutation_importance, X, y, **held_out)
        yield "partial_dependence of one", partial(model.partial_dependence, X, 3)
        grid = {"grid_resolution": 5 if kind == "auto" else 20}
        yield "partial_dependence of two", partial(model.partial_dependence, X, [0, 3], **grid)
    if kind in ("classifier", "regressor", "unsupervised"):
        for proximity in "all", "oob":
            yield f"top_k, {proximity}", partial(model.proximity, X, kind=proximity, top_k=5)
            yield (
                f"outlier_scores, {proximity}",
                partial(model.outlier_scores, X, y, kind=proximity),
            )
        yield "embed", partial(model.embed, X)
    if kind == "classifier":
        yield "top_k, gap", partial(model.proximity, X, kind="gap", top_k=5)
        yield "per-tree importance", partial(model.permutation_importance, X, y, scoring="per_tree")
        yield "tune", partial(weald.tune, model, X, y, {"min_samples_leaf": [1, 5]})


def row_calls(kind: str, model: Any, X: np.ndarray, y: Any) -> Calls:
    """The calls whose cost for each row follows the size of the model."""
    calls = {"predict": [X], "evaluate": [X, y]}
    if kind in IN_FULL:
        calls |= {name: [X] for name in ("predict_table", "predict_trees", "apply")}
        calls |= {"error_curve": [X, y], "decision_path": [X[: len(X) // 10]]}
        explained = "shap_values", "shap_interaction_values", "explain"
        calls |= {name: [X[: len(X) // 250]] for name in explained}
        yield "ICE", partial(model.partial_dependence, X[: len(X) // 10], 3, individual=True)
    yield from offered(model, calls)


def offered(model: Any, calls: dict[str, list[Any]]) -> Calls:
    """Those of the methods, each with its arguments, that a model has."""
    return (
        (name, partial(getattr(model, name), *calls[name]))
        for name in calls
        if hasattr(model, name)
    )


def keep_freed_memory() -> None:
    """Glibc would reuse small blocks but map large ones anew, so only those would pay for pages."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max, arena_max = -1, -4, -8
        for option, value in (trim_threshold, 2**31 - 1), (mmap_max, 0), (arena_max, 1):
            ctypes.CDLL(None).mallopt(option, value)


def seconds(call: Callable[[], Any]) -> float:
    """The least processor time of a call, which other programs disturb less than the clock's."""
    times = []
    while sum(times) < SHORTEST_TURN or len(times) < 2:
        start = process_time()
        call()
        times.append(process_time() - start)
    return min(times)


def time_case(case: str, options: argparse.Namespace) -> dict[str, list[float]]:
    """Each call's time on the large table and on the small one."""
    times, fixed = defaultdict(list), {}
    for n_rows in 10 * options.rows, options.rows:
        table = problem(case, n_rows, options.trees)
        for kind, (model, y) in models(table).items():
            if options.models and kind not in options.models:
                continue
            calls = list(whole_calls(kind, model, table.X, y))
            per_row = row_calls(kind, fixed.setdefault(kind, model), table.X, y)
            calls += ((f"{name}, per row", call) for name, call in per_row)
            for name, call in calls:
                if name == "fit" or re.search(options.calls, name):
                    times[f"{kind}: {name}"].append(seconds(call))
    return times


def main() -> None:
    """Time the chosen calls, and list those that grow most."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5000, help="of the small table")
    parser.add_argument("--trees", type=int, default=20)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--models", nargs="+", help="default: all")
    parser.add_argument("--calls", default="", help="a pattern of their names; default: all")
    options = parser.parse_args()
    warnings.simplefilter("ignore", weald.WealdWarning)

    keep_freed_memory()

    ratios, over = defaultdict(dict), {}
    for case in options.cases:
        for name, (large, small) in time_case(case, options).items():
            ratios[name][case] = f"{large / small:.1f}"
            if large > LIMIT * small:
                figures = {"ms, small": small * 1e3, "ms, large": large * 1e3}
                over[f"{name} ({case})"] = figures | {"ratio": large / small}
    print_table(f"Time on {10 * options.rows:,} rows / time on {options.rows:,}", ratios)
    print(f"\n{len(over)} of {sum(map(len, ratios.values()))} are over {LIMIT}x")
    if over:
        print_table(f"Over {LIMIT}x", dict(sorted(over.items(), key=lambda x: -x[1]["ratio"])))


if __name__ == "__main__":
    main()
