"""Regional unemployment, by a tree, bagging and a forest, with a tree to fold and unfold.

The table is of 48 US states from 1970 to 1986 (Munnell, 1990).
"""

import polars as pl
from tutorial import Tutorial, load, split, step

import weald

run = Tutorial(__doc__)
regions = run.table(load("Ecdat", "Produc").rename({"unemp": "unemployment"}), "unemployment")
train, test = split(regions, 0.7)

tree = weald.DecisionTreeRegressor(random_state=1).fit(train, "unemployment")
step("A tree", tree.summary())
run.save(weald.plot.tree(tree), "unemployment_tree")
run.save(weald.plot.cp(tree), "unemployment_cp")
weald.report(tree, test, path=run.out / "unemployment.html")

short = weald.DecisionTreeRegressor(max_leaf_nodes=6).fit(train, "unemployment")
step("With at most six leaves", short.evaluate(test))
run.save(weald.plot.tree(short), "unemployment_short")

grid = {"min_samples_split": range(5, 21), "max_depth": range(2, 10)}
trees = weald.tune(tree, train, "unemployment", grid)
run.save(weald.plot.tuning(trees), "unemployment_trees")

bagging = weald.RandomForestRegressor(run.size(100), max_features=None, random_state=1)
forest = weald.RandomForestRegressor(run.size(500), random_state=1).fit(train, "unemployment")
step("A forest", forest.summary())
run.save(weald.plot.error_curve(forest, test), "unemployment_error")
run.save(weald.plot.importance(forest, kind="impurity"), "unemployment_importance")

grid = {
    "max_features": [0.25, 0.5, 0.75, 1.0],
    "min_samples_split": [2, 6, 12],
    "max_leaf_nodes": [30, 100, None],
}
forests = weald.tune(forest, train, "unemployment", grid)
step("A grid of forests", forests)

models = {
    "six leaves": short,
    "tree": tree,
    "tuned tree": trees.best_estimator,
    "bagging": bagging.fit(train, "unemployment"),
    "forest": forest,
    "tuned forest": forests.best_estimator,
}
scores = [{"model": name} | model.evaluate(test).metrics for name, model in models.items()]
step("On the test rows", pl.DataFrame(scores))
