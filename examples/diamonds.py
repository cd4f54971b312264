"""Ordered categories, surrogates and correlated columns, on the diamond prices of ggplot2."""

import polars as pl
from tutorial import Tutorial, load, split, step

import weald

run = Tutorial(__doc__)
grades = {
    "cut": pl.Enum(["Fair", "Good", "Very Good", "Premium", "Ideal"]),
    "color": pl.Enum(list("DEFGHIJ")),
    "clarity": pl.Enum(["I1", "SI2", "SI1", "VS2", "VS1", "VVS2", "VVS1", "IF"]),
}
diamonds = run.table(load("ggplot2", "diamonds"), "price")
train, test = split(diamonds.cast(dict.fromkeys(grades, pl.String)).cast(grades), 0.75)

tree = weald.DecisionTreeRegressor(ordinal_features=["cut", "color"], random_state=1)
tree.fit(train.select("cut", "color", "depth", "carat", "price"), "price")
step("The tree splits only on carat", tree.to_text())
step("Yet other features can stand in for it", tree.importance("surrogate"))
run.save(weald.plot.tree(tree), "diamonds_tree")
run.save(weald.plot.partition(tree, test), "diamonds_steps")

forest = weald.RandomForestRegressor(run.size(50), ordinal_features=list(grades), random_state=1)
step("A forest", forest.fit(train, "price").summary())
step("On the test rows", forest.evaluate(test))
run.save(weald.plot.predictions(forest, test), "diamonds_predictions")
run.save(
    weald.plot.partial_dependence(forest, test[:500], ["carat", "clarity"]), "diamonds_clarity"
)

# Weight and the three lengths all measure size, so each takes only a part of its credit.
step("Importance", forest.importance("impurity"))
together = forest.permutation_importance(train, feature_groups="correlated", scoring="per_tree")
step("With correlated columns shuffled together", together)
run.save(weald.plot.importance(together), "diamonds_importance")

forest.fit(train.drop("x", "y", "z"), "price")
step("Without x, y and z", forest.summary(), forest.importance("impurity"))
