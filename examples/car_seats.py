"""A classifier from end to end, with proximities and imputing, on ISLR's simulated seat sales."""

import numpy as np
import polars as pl
from tutorial import Tutorial, load, split, step

import weald

run = Tutorial(__doc__)
seats = run.table(load("ISLR", "Carseats"), "Sales")
high = pl.when(pl.col("Sales") >= 8).then(pl.lit("high")).otherwise(pl.lit("low"))
train, test = split(seats.with_columns(Sales=high), 0.7)

forest = weald.RandomForestClassifier(run.size(500), random_state=1).fit(train, "Sales")
step("A forest", forest.summary())
run.save(weald.plot.confusion(forest), "seats_confusion")

steps = weald.tune_max_features(forest, train, "Sales", step=1.5, improve=0.01)
step("A step search for max_features", steps)
run.save(weald.plot.tuning(steps), "seats_steps")

forest = steps.best_estimator
step("Node size", weald.tune(forest, train, "Sales", {"min_samples_split": [2, 6, 11, 21, 41]}))
breimans = forest.permutation_importance(train, scoring="per_tree")
step("Importance", breimans, forest.importance("impurity"))
step("Importance, corrected out of bag", forest.importance())
run.save(weald.plot.importance(forest, train, kind=["per_tree", "impurity"]), "seats_importance")

step("Labels and probabilities", test.select("Sales").hstack(forest.predict_table(test)).head(5))
step("On the test rows", forest.evaluate(test))

# Proximity is the fraction of the trees in which two rows reach the same leaf.
step("Proximities of four stores", forest.proximity(train[:4]).round(2))
run.save(weald.plot.proximity(forest, train), "seats_proximity")

# Hide a fifth of two columns, and see how well each imputer finds the values again.
hidden = pl.Series(np.random.default_rng(1).random(train.height) < 0.2)
incomplete = train.with_columns(pl.when(~hidden).then(pl.col("Price", "ShelveLoc")))
imputers = {
    "median and mode": weald.RoughImputer(),
    "proximity": weald.ProximityImputer(n_estimators=run.size(300), random_state=1),
}
truth, scores = train.filter(hidden), []
for name, imputer in imputers.items():
    filled = imputer.fit_transform(incomplete, "Sales").filter(hidden)
    price_error = (filled["Price"] - truth["Price"]).abs().mean()
    shelf_error = (filled["ShelveLoc"] != truth["ShelveLoc"]).mean()
    scores.append(
        {"filled by": name, "Price, mean error": price_error, "ShelveLoc, error rate": shelf_error}
    )
step("Imputing", pl.DataFrame(scores))
