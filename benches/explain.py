"""Permutation importance, SHAP values and partial dependence: weald beside each peer."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from functools import partial

import numpy as np

from harness import command, r, tables
from harness.forests import Fru, Job, Ranger, ScikitLearn, Weald
from harness.report import print_ratios, print_table
from harness.timing import race

TREES = {"ames": 500, "diamonds": 100, "flights": 40}
# The time that shap takes grows with rows x nodes, and is seconds a row on the largest forest.
SHAP_ROWS = {"ames": 128, "diamonds": 32, "flights": 16}
DEPENDENCE_ROWS = 5000
PACKAGES = {
    "ranger": "r-ranger",
    "fru": "pyfru",
    "shap": "shap",
    "sklearn": "scikit-learn",
    "xgboost": "xgboost-cpu",
    "shapiq": "shapiq",
}
PARTS = ["importance", "shap", "dependence", "per-node"]
# Each library grows its own trees, so SHAP is also compared per row and node, on a few trees.
PER_NODE_TREES = 16
PER_NODE_ROWS = 128


def time_importance(job: Job, peers: Collection[str], repeats: int) -> dict[str, float]:
    """Fit, and measure every feature's out-of-bag permutation importance."""
    ours = Weald(job)

    def fit_and_permute() -> None:
        ours.fit()
        ours.model.permutation_importance(ours.X_train, job.train.y, scoring="per_tree")

    contenders = {"weald": fit_and_permute}
    if "ranger" in peers:
        contenders["ranger"] = partial(
            r.run,
            f"ranger(x = x, y = y, num.trees = {job.n_trees}, mtry = {job.max_features},"
            f' min.node.size = {job.min_draws_split - 1}, importance = "permutation",'
            f" {Ranger(job).common})",
        )
    if "fru" in peers:
        contenders["fru"] = Fru(job, calculate_importance=True).fit
    return race(contenders, repeats)


def time_shap(forests: dict, rows: np.ndarray, repeats: int) -> dict[str, float]:
    """Explain the rows. Building shap's explainer is not counted, and it uses one thread."""
    model = forests["weald"].model
    contenders = {"weald": partial(model.shap_values, rows)}
    if "shap" in forests:
        import shap

        explainer = shap.TreeExplainer(forests["shap"].model)
        contenders["shap"] = partial(explainer.shap_values, rows, check_additivity=False)
    return race(contenders, repeats)


def time_per_node(job: Job, peers: Collection[str], repeats: int, *, pairs: bool) -> dict:
    """The time of SHAP values, or of interaction values, for one row and a million nodes."""
    ours = Weald(job)
    ours.fit()
    rows = ours.X_test[:PER_NODE_ROWS]
    explain = ours.model.shap_interaction_values if pairs else ours.model.shap_values
    contenders, work = {"weald": partial(explain, rows)}, {"weald": len(rows) * ours.n_nodes()}
    if "xgboost" in peers:
        import xgboost

        settings = {
            "num_parallel_tree": job.n_trees,
            "subsample": 0.632,
            "colsample_bynode": job.max_features / rows.shape[1],
            "min_child_weight": 1 if job.train.is_classification else 2,
            "max_depth": 0,
            "eta": 1,
            "lambda": 0,
            "nthread": job.threads,
        }
        booster = xgboost.train(settings, xgboost.DMatrix(ours.X_train, job.train.y), 1)
        kind = {"pred_interactions" if pairs else "pred_contribs": True}
        # Older releases take two passes for each feature, and so seconds a row.
        is_slow = pairs and tuple(map(int, xgboost.__version__.split(".")[:2])) < (3, 4)
        own_rows = rows[: job.threads] if is_slow else rows
        contenders["xgboost"] = partial(booster.predict, xgboost.DMatrix(own_rows), **kind)
        work["xgboost"] = len(own_rows) * sum(tree.count("\n") for tree in booster.get_dump())
    if "shapiq" in peers:
        import shapiq

        # It is written in Python, so it gets one row and one shallow tree.
        theirs = ScikitLearn(replace(job, n_trees=1), max_depth=8)
        theirs.fit()
        order = {"index": "SII", "max_order": 2} if pairs else {"index": "SV", "max_order": 1}
        contenders["shapiq"] = partial(shapiq.TreeExplainer(theirs.model, **order).explain, rows[0])
        work["shapiq"] = theirs.n_nodes()
    return {name: time * 1e6 / work[name] for name, time in race(contenders, repeats).items()}


def time_dependence(forests: dict, rows: np.ndarray, repeats: int) -> dict[str, float]:
    """Find the curve of the most important feature, which is weald's slowest, on one grid."""
    model = forests["weald"].model
    feature = int(model.feature_importances_.argmax())
    curve = partial(model.partial_dependence, rows, feature, grid_resolution=100)
    contenders = {"weald": curve}
    if "sklearn" in forests:
        from sklearn.inspection import partial_dependence

        grid = {feature: curve().to_series().to_numpy()}
        contenders["sklearn"] = partial(
            partial_dependence,
            forests["sklearn"].model,
            rows,
            [feature],
            custom_values=grid,
            method="brute",
        )
    return race(contenders, repeats)


def main() -> None:
    """Run the chosen tables and peers."""
    parser = command.parser(__doc__, TREES, PACKAGES)
    parser.add_argument("--trees", type=int, help="default: 40 to 500, by the size of the table")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    peers, repeats = command.announce(options, PACKAGES), options.repeats

    results = defaultdict(dict)
    for name, table in tables.load(options.tables):
        job = Job(*table.coded().split(), options.trees or TREES[name], options.threads)
        print(f"{name}: {table.X.height:,} x {table.X.width}, {job.n_trees} trees", flush=True)
        if "importance" in options.parts:
            results["importance"][name] = time_importance(job, peers, repeats)
        if "per-node" in options.parts:
            few = replace(job, n_trees=PER_NODE_TREES)
            for part, pairs in ("values", False), ("interactions", True):
                results[part][name] = time_per_node(few, peers, repeats, pairs=pairs)
        if not {"shap", "dependence"}.intersection(options.parts):
            continue

        users = {"shap", "sklearn"}.intersection(peers)
        forests = {"weald": Weald(job)} | dict.fromkeys(users, ScikitLearn(job))
        for forest in set(forests.values()):
            forest.fit()
        rows = forests["weald"].X_test
        if "shap" in options.parts:
            results["shap"][name] = time_shap(forests, rows[: SHAP_ROWS[name]], repeats)
        if "dependence" in options.parts:
            results["dependence"][name] = time_dependence(forests, rows[:DEPENDENCE_ROWS], repeats)
        results["nodes"][name] = {peer: forest.n_nodes() for peer, forest in forests.items()}

    titles = {
        "importance": "Fit and out-of-bag permutation importance",
        "shap": "SHAP values",
        "values": "SHAP values, per row and million nodes",
        "interactions": "SHAP interaction values, per row and million nodes",
        "dependence": "Partial dependence",
    }
    for part in filter(results.__contains__, titles):
        print_ratios(titles[part], results[part], unit="s" if part == "importance" else "ms")
    if "nodes" in results:
        print_table("Nodes", results["nodes"])


if __name__ == "__main__":
    main()
