"""Parts of docstrings that single trees share."""

PARAMETERS = """\
cp : float or None, default=0.01
    The complexity parameter: the fraction of the root's error that a split must save, on average
    over its branch, to be kept. None prunes nothing.
ccp_alpha : float, optional
    If given, the tree is pruned by scikit-learn's cost complexity and not by `cp`: a split must
    lower the mean impurity of all rows by more than this, on average over its branch.
cv : int, array-like or splitter, default=10
    The folds behind the cross-validated errors in `cp_table_`: a count (shuffled, and stratified
    for classes), 0 for none, a fold number for each row, a scikit-learn splitter, or a list of
    (train, test) row numbers.
max_depth : int or None, default=30
    Nodes this far below the root are not split.
min_samples_split, min_samples_leaf : int or float, optional
    The fewest rows in a node that is split, and in a leaf: 20 and 7 by default. When only one is
    given, the other follows at 3 to 1. A float is a fraction of the rows.
min_weight_fraction_leaf : float, default=0
    No split leaves a child with less than this fraction of the total weight.
missing : {"learn", "surrogate"}, default="learn"
    "learn" sends missing values to the side that suits each split best. "surrogate" chooses a
    split on the rows that have its feature, and sends the others by the features that best
    imitate it, as rpart does.
max_surrogates : int, default=5
    The most surrogates kept for a split. 0 fits faster, but leaves no surrogate importance.
max_leaf_nodes : int, optional
    The tree makes its best splits first, and stops at this many leaves.
min_impurity_decrease : float, default=0
    The least fall in impurity for a split, weighted by its node's fraction of the rows.
max_features : int, float, {"sqrt", "log2"} or None, default=None
    The features drawn at each split. By default all are searched, and the earliest wins a tie.
splitter : {"best", "random"}, default="best"
    "random" tries one random split per feature.
monotonic_cst : dict or array-like, optional
    `{column: 1 or -1}`: predictions may only rise (1) or only fall (-1) with it.
categorical_features, ordinal_features : list of str, int or bool, optional
    Numeric columns to treat as unordered categories, and Enum columns to split in their order.
n_jobs : int, optional
    The number of threads. None or -1 is every core that the process may use.
random_state : int, RandomState or Generator, optional
    Decides the folds, and any random features or splits."""

ATTRIBUTES = """\
cp_table_ : polars.DataFrame
    The best subtree of each size, with its training and cross-validated errors.
feature_importances_ : ndarray of shape (n_features,)
    Each feature's fraction of the decrease in impurity.
feature_names_in_ : ndarray of shape (n_features,)
    The features' names, if the training table had names.
n_features_in_, max_features_, n_nodes_ : int
    The numbers of features, of those drawn at each split, and of nodes.
tree_ : sklearn.tree._tree.Tree
    The nodes in scikit-learn's form, if `to_sklearn` can give them."""
