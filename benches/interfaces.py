"""Every public feature through every form of input, on a small and a large table.

All forms hold the same numbers. The fastest one's time is given, and the others' ratios to it.
"""

import pickle
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

import weald
from corners import real
from harness import command
from harness.report import print_table
from harness.tables import Table
from harness.timing import race

TABLES = {
    "schools": real("AER", "CASchools", "read"),
    "earnings": real("AER", "CPSSW8", "earnings"),
}
# The most rows of which every pair is compared, or each is explained.
FEW = 2000


def forms(table: Table) -> dict[str, Any]:
    """The table's features, as each library holds them."""
    array = table.X.to_numpy(order="c")
    return {
        "polars": table.X,
        "pandas": table.X.to_pandas(),
        "pyarrow": table.X.to_arrow(),
        "numpy, by rows": array,
        "numpy, by columns": np.asfortranarray(array),
        "sparse": sparse.csr_array(array),
    }


def calls(X: Any, y: np.ndarray, threads: int) -> dict[str, Callable[[], Any]]:
    """Each feature, ready to be run on one form of a table."""
    common = {"n_estimators": 50, "n_jobs": threads, "random_state": 1}
    forest = weald.RandomForestRegressor(**common).fit(X, y)
    quantiles = weald.QuantileForestRegressor(**common).fit(X, y)
    tree = weald.DecisionTreeRegressor(n_jobs=threads, random_state=1).fit(X, y)
    few, one = X[:FEW], X[:1]
    return {
        "fit": partial(clone(forest).fit, X, y),
        "predict": partial(forest.predict, X),
        "predict one row": partial(forest.predict, one),
        "predict_trees": partial(forest.predict_trees, X),
        "apply": partial(forest.apply, X),
        "evaluate": partial(forest.evaluate, X, y),
        "error_curve": partial(forest.error_curve, X, y),
        "permutation_importance": partial(forest.permutation_importance, X, y),
        "shap_values": partial(forest.shap_values, X[:64]),
        "partial_dependence": partial(forest.partial_dependence, few, 0),
        "proximity": partial(forest.proximity, few),
        "proximity, top 10": partial(forest.proximity, X, top_k=10),
        "outlier_scores": partial(forest.outlier_scores, X, y),
        "embed": partial(forest.embed, X),
        "predict_interval": partial(quantiles.predict_interval, few),
        "tree: fit": partial(clone(tree).fit, X, y),
        "tree: predict": partial(tree.predict, X),
        "UnsupervisedForest": partial(weald.UnsupervisedForest(**common).fit, X),
        "RoughImputer": partial(weald.RoughImputer().fit_transform, X),
        "tune": partial(weald.tune, forest, X, y, {"min_samples_split": [6, 20, 60]}),
        "pickle": lambda: pickle.loads(pickle.dumps(forest)),
    }


def main() -> None:
    """Run the chosen tables."""
    options = command.parser(__doc__, TABLES, []).parse_args()
    command.announce(options, {})
    for name in options.tables:
        table = TABLES[name]().coded()
        by_form = {form: calls(X, table.y, options.threads) for form, X in forms(table).items()}
        figures = {}
        for feature in by_form["polars"]:
            times = race({form: by_form[form][feature] for form in by_form}, options.repeats)
            best = min(times.values())
            ratios = {form: f"{time / best:.1f}x" for form, time in times.items()}
            figures[feature] = {"fastest, ms": best * 1e3} | ratios
        print_table(f"{name}: {table.X.height:,} x {table.X.width}, 50 trees", figures)


if __name__ == "__main__":
    main()
