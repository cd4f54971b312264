"""How many features should a split try? A diagnosis, and then who buys caravan insurance.

The first table is of diabetes in Pima women (Smith and others, 1988). For the Cleveland heart
disease table of An Introduction to Statistical Learning, pass --data Heart.csv --target AHD.
"""

from tutorial import Tutorial, load, split, step

import weald

run = Tutorial(__doc__)
patients = run.table(load("MASS", "Pima.tr2").rename({"type": "disease"}), "disease")
train, test = split(patients, 0.5)
p = patients.width - 1

forests = [
    weald.RandomForestClassifier(run.size(500), max_features=m, random_state=1).fit(
        train, "disease"
    )
    for m in sorted({1, round(p**0.5), p // 2, p})
]
for forest in forests:
    step(f"max_features={forest.max_features}, on the test half", forest.evaluate(test))
run.save(weald.plot.error_curve(forests, test, oob=False), "diagnosis_error")

# One split of so few rows proves little, so each setting is tried on 50.
forest = weald.RandomForestClassifier(run.size(500), random_state=1)
grid = {"max_features": range(1, p + 1)}
halves = {"validation": 0.5, "repeats": run.size(50), "random_state": 1}
search = weald.tune(forest, patients, "disease", grid, **halves)
step("Over repeated splits", search)
run.save(weald.plot.tuning(search), "diagnosis_splits")

forest.fit(patients, "disease")
step(
    "Importance",
    forest.permutation_importance(patients, scoring="per_tree")
    .join(forest.importance("impurity"), on="feature", suffix="_gini", maintain_order="left")
    .drop("relative"),
)
run.save(weald.plot.confusion(forest), "diagnosis_confusion")
run.save(
    weald.plot.importance(forest, patients, kind=["per_tree", "impurity"]), "diagnosis_importance"
)
run.save(weald.plot.importance(forest, patients, by_class=True), "diagnosis_by_class")

# Half to fit, a quarter to choose, and a quarter to test (van der Putten and van Someren, 2000).
train, test = split(load("ISLR", "Caravan"), 0.75)
grid = {"max_features": range(1, 10)}
search = weald.tune(forest, train, "Purchase", grid, validation=1 / 3, random_state=1)
step("Caravan insurance", search)
step("On the test quarter", search.best_estimator.evaluate(test))
run.save(weald.plot.tuning(search), "caravan_search")
