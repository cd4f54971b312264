"""Permutation importance, SHAP values and partial dependence: weald beside each peer."""

from collections import defaultdict
from collections.abc import Collection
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
PACKAGES = {"ranger": "r-ranger", "fru": "pyfru", "shap": "shap", "sklearn": "scikit-learn"}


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
    options = parser.parse_args()
    peers, repeats = command.announce(options, PACKAGES), options.repeats

    results = defaultdict(dict)
    for name, table in tables.load(options.tables):
        job = Job(*table.coded().split(), options.trees or TREES[name], options.threads)
        print(f"{name}: {table.X.height:,} x {table.X.width}, {job.n_trees} trees", flush=True)
        results["importance"][name] = time_importance(job, peers, repeats)

        users = {"shap", "sklearn"}.intersection(peers)
        forests = {"weald": Weald(job)} | dict.fromkeys(users, ScikitLearn(job))
        for forest in set(forests.values()):
            forest.fit()
        rows = forests["weald"].X_test
        results["shap"][name] = time_shap(forests, rows[: SHAP_ROWS[name]], repeats)
        results["dependence"][name] = time_dependence(forests, rows[:DEPENDENCE_ROWS], repeats)
        results["nodes"][name] = {peer: forest.n_nodes() for peer, forest in forests.items()}

    print_ratios("Fit and out-of-bag permutation importance", results["importance"])
    print_ratios("SHAP values", results["shap"], unit="ms")
    print_ratios("Partial dependence", results["dependence"], unit="ms")
    print_table("Nodes", results["nodes"])


if __name__ == "__main__":
    main()
