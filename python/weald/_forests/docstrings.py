"""Parts of docstrings that forests share."""

PARAMETERS = """\
min_samples_leaf : int or float, default=1
    No split leaves a child with fewer draws. A float is a fraction of the rows.
max_depth : int, optional
    Nodes this far below the root are not split.
max_leaf_nodes : int, optional
    Each tree makes its best splits first, and stops at this many leaves.
min_impurity_decrease : float, default=0
    The least fall in impurity for a split, weighted by its node's fraction of the sample.
min_weight_fraction_leaf : float, default=0
    No split leaves a child with less than this fraction of the weight of the tree's sample.
ccp_alpha : float, default=0
    Prunes each tree by cost complexity: a split must lower the mean impurity of the tree's sample
    by more than this, on average over its branch.
feature_weights : dict or array-like, optional
    `{column: weight}`: the odds that a feature is drawn at a split, which are 1 if it is not
    listed. 0 is never. `math.inf` is always, in addition to the `max_features` that are drawn.
splitter : {"best", "random"}, default="best"
    "random" tries one random split per feature, which gives extremely randomised trees.
monotonic_cst : dict or array-like, optional
    `{column: 1 or -1}`, or 1, 0 or -1 for each feature: predictions may only rise (1) or only
    fall (-1) with it. With two classes it governs the second one's probability.
bootstrap : bool, default=True
    Whether a tree can draw a row more than once.
max_samples : int or float, optional
    The draws for each tree, as a count or a fraction of the rows. By default, one per row.
    Very unequal weights can leave fewer.
oob_score : bool or callable, default=True
    Whether to score each training row on the trees that did not draw it. Skipped where every
    tree draws every row. A function of `(y_true, y_pred)` gives `oob_score_`; it sees classes as
    their positions in `classes_`.
categorical_features : list of str, int or bool, optional
    Numeric columns to treat as unordered categories. Text columns always are.
ordinal_features : list of str, int or bool, optional
    Enum columns to split in their declared order.
n_jobs : int, optional
    The number of threads. None or -1 is every core that the process may use, -2 all but one.
random_state : int, RandomState or Generator, optional
    One integer gives the same forest, bit for bit, on any number of threads.
warm_start : bool, default=False
    Whether `fit` keeps the trees of the earlier fit, and adds more up to `n_estimators`. The data
    and the settings that shape trees must be unchanged.
progress : bool or "auto", default="auto"
    Whether to show a bar. "auto" shows one after 2 s, on a terminal or in a notebook.
verbose : int, default=0
    Above 0, it shows the bar at once, unless `progress` is False."""

REGRESSION_PARAMETERS = f"""\
n_estimators : int, default=500
    The number of trees.
criterion : {{"squared_error", "absolute_error", "poisson"}}, default="squared_error"
    The impurity that splits reduce. With "absolute_error", leaves predict medians. "poisson" suits
    counts, and needs `y` of 0 or more.
max_features : int, float, {{"sqrt", "log2"}} or None, default=1/3
    The features drawn at each split: a count, a fraction, a function of their number, or all.
min_samples_split : int or float, default=6
    Nodes with fewer draws are not split; 6 is R's node size 5. A float is a fraction of the rows.
{PARAMETERS}"""

SURVIVAL_PARAMETERS = """\
n_estimators : int, default=500
    The number of trees.
max_features : int, float, {"sqrt", "log2"} or None, default="sqrt"
    The features drawn at each split: a count, a fraction, a function of their number, or all.
min_samples_split : int or float, default=2
    Nodes with fewer draws are not split. A float is a fraction of the rows.
min_samples_leaf : int or float, default=10
    No split leaves a child with fewer draws. A float is a fraction of the rows.
min_impurity_decrease : float, default=0
    The least log-rank statistic for a split, divided by the size of the tree's sample.
monotonic_cst : None
    Survival curves cannot be constrained.
max_depth, max_leaf_nodes, splitter, bootstrap, max_samples, feature_weights
    As for `RandomForestRegressor`.
oob_score : bool, default=True
    Whether to score each training row on the trees that did not draw it.
min_weight_fraction_leaf : float, default=0
    As for `RandomForestRegressor`, but not together with `sample_weight`.
ccp_alpha : 0
    A log-rank statistic is no impurity, so it cannot prune.
categorical_features, ordinal_features, n_jobs, random_state, warm_start, progress, verbose
    As for `RandomForestRegressor`."""

ATTRIBUTES = """\
oob_error_ : float
    Out-of-bag mean squared error, or fraction misclassified.
oob_score_ : float
    Out-of-bag R², or accuracy.
oob_curve_ : ndarray of shape (n_trees,)
    `oob_error_` after 1, 2, ... trees.
feature_importances_ : ndarray of shape (n_features,)
    Each feature's fraction of `importance()`, where a negative one counts as 0.
importance_kind_ : {"corrected", "impurity"}
    Which measure that is. It is corrected if the fit had out-of-bag results.
feature_names_in_ : ndarray of shape (n_features,)
    The features' names, if the training table had names.
estimators_ : list
    The trees in scikit-learn's form, if `to_sklearn` can give them.
estimators_samples_ : list of ndarray
    The rows that each tree drew.
n_features_in_, max_features_, n_nodes_ : int
    The numbers of features, of those drawn at each split, and of nodes in all trees."""
