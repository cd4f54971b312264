"""AutoForest: a blend of a linear part and trees, which tunes itself."""
