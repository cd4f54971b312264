"""From one tree to bagging to a forest, on house prices in Ames, Iowa (De Cock, 2011)."""

import warnings

import polars as pl
from sklearn.model_selection import KFold, cross_validate
from tutorial import Tutorial, load, split, step

import weald

run = Tutorial(__doc__)

# A first tree, small enough to see whole.
cars = load("datasets", "mtcars").select("disp", "wt", "mpg")
tree = weald.DecisionTreeRegressor(max_depth=3, min_samples_leaf=1, cp=0, random_state=1)
step("A tree for fuel use", tree.fit(cars, "mpg").summary())
step("Pruned by the one-standard-error rule", tree.prune("1se").to_text())
run.save(weald.plot.tree(tree), "cars_tree")
run.save(weald.plot.partition(tree, cars), "cars_regions")

mpg = pl.col("mpg")
thirst = pl.when(mpg < 17).then(pl.lit("high")).when(mpg < 22).then(pl.lit("medium"))
graded = cars.select("disp", "wt", fuel_use=thirst.otherwise(pl.lit("low")))
for criterion in ("gini", "entropy"):
    grader = weald.DecisionTreeClassifier(criterion=criterion, min_samples_leaf=2)
    step(f"Three classes, by {criterion}", grader.fit(graded, "fuel_use").to_text())
run.save(weald.plot.partition(grader, graded), "cars_classes")

# No encoding and no imputing: text columns are split by level, and gaps learn a side.
ames = load("openintro", "ames").drop("Order", "PID").rename({"price": "Sale_Price"})
train, test = split(run.table(ames, "Sale_Price"), 0.7)

tree = weald.DecisionTreeRegressor(random_state=1).fit(train, "Sale_Price")
step("A tree for house prices", tree.summary())
run.save(weald.plot.tree(tree), "ames_tree")
run.save(weald.plot.cp(tree), "ames_cp")

grid = {"min_samples_split": range(5, 21), "max_depth": range(8, 16)}
trees = weald.tune(tree, train, "Sale_Price", grid)
step("The best of 128 trees", trees.table.head(3))

# Bagging is a forest that tries every feature at every split.
bagging = weald.RandomForestRegressor(run.size(25), max_features=None, random_state=1)
bagging.fit(train, "Sale_Price")
step("Bagging", bagging.summary(), bagging.importance("impurity").head(5))

forest = weald.RandomForestRegressor(run.size(500), random_state=1).fit(train, "Sale_Price")
step("A forest", forest.summary(), f"Least OOB error: {forest.oob_curve_.argmin() + 1} trees")
run.save(weald.plot.error_curve({"Bagging": bagging, "Forest": forest}), "ames_error")
run.save(
    weald.plot.importance(forest, train, kind=["per_tree", "impurity"], top=12), "ames_importance"
)
run.save(weald.plot.shap(forest, train, top=12, max_rows=300), "ames_shap")

X, y = train.drop("Sale_Price"), train["Sale_Price"]
scorers = {"rmse": "neg_root_mean_squared_error", "mae": "neg_mean_absolute_error", "r2": "r2"}
ten = KFold(10, shuffle=True, random_state=1)
with warnings.catch_warnings(action="ignore", category=weald.WealdWarning):  # Of rare levels.
    folds = cross_validate(bagging, X, y, cv=ten, scoring=scorers)
step("Bagging, over 10 folds", pl.DataFrame({m: abs(folds[f"test_{m}"].mean()) for m in scorers}))

# Forests are tuned out of bag, and smaller ones are enough to compare settings.
quick = weald.RandomForestRegressor(run.size(100), random_state=1)
rmse = "neg_root_mean_squared_error"
steps = weald.tune_max_features(quick, X, y, start=5, step=1.5, improve=0.01)
step("A step search for max_features", steps)

grid = {
    "max_features": range(20, 31, 2),
    "min_samples_split": [4, 6, 8, 10],
    "max_samples": [0.55, 0.632, 0.7, 0.8],
}
search = weald.tune(quick, train, "Sale_Price", grid, scoring=rmse)
step("A grid of 96 forests", search.table.drop("score").head(5))
run.save(weald.plot.tuning(search), "ames_grid")

best = {name: [value] for name, value in search.best_params.items()}
refits = weald.tune(quick, train, "Sale_Price", best, scoring=rmse, repeats=run.size(100))
step("The best of them, on other seeds", refits.table.select("error", "error_std"))
run.save(weald.plot.tuning(refits), "ames_refits")

grid |= {"max_features": range(10, 41, 5), "max_depth": [10, 20, 30]}
sampled = weald.tune(quick, train, "Sale_Price", grid, max_time=5, patience=10, random_state=1)
step(f"A random search, stopped by {sampled.stopped}", sampled.table.head(3))

# Levels that training never met count as missing, and a warning names them.
tuned = weald.RandomForestRegressor(run.size(500), random_state=1, **search.best_params)
models = {
    "tree": trees.best_estimator,
    "bagging": bagging,
    "forest": forest,
    "tuned forest": tuned.fit(train, "Sale_Price"),
}
scores = [{"model": name} | model.evaluate(test).metrics for name, model in models.items()]
step("On the test rows", pl.DataFrame(scores))
weald.report(forest, train, path=run.out / "ames.html")
