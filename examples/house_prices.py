"""From one tree to bagging to a forest, on house prices in Ames, Iowa (De Cock, 2011)."""

import warnings

import polars as pl
from sklearn.model_selection import KFold, cross_val_score
from tutorial import Tutorial, load, split, step

import weald

run = Tutorial(__doc__)
# A few houses have a kind of roof or wall that no training house has. It counts as missing.
warnings.filterwarnings("ignore", "levels not seen in training", weald.WealdWarning)

# A first tree, small enough to see whole.
cars = load("datasets", "mtcars").select("disp", "wt", "mpg")
tree = weald.DecisionTreeRegressor(max_depth=3, min_samples_leaf=1, cp=0, random_state=1)
tree.fit(cars, "mpg")
rules = tree.prune("1se").rules().select("rule", cars="n", mpg="value")
step("A small tree for the fuel use of 32 cars, pruned by cross-validation", rules)
run.save(weald.plot.tree(tree), "cars_tree")
run.save(weald.plot.cp(tree), "cars_cp")
run.save(weald.plot.partition(tree, cars), "cars_regions")

mpg = pl.col("mpg")
thirst = pl.when(mpg < 17).then(pl.lit("high")).when(mpg < 22).then(pl.lit("medium"))
graded = cars.select("disp", "wt", fuel_use=thirst.otherwise(pl.lit("low")))
for criterion in ("gini", "entropy"):
    grader = weald.DecisionTreeClassifier(criterion=criterion, min_samples_leaf=2)
    run.save(weald.plot.partition(grader.fit(graded, "fuel_use"), graded), f"cars_{criterion}")

# Text columns and missing values are used as they are, with no encoding or imputing.
ames = load("openintro", "ames").drop("Order", "PID").rename({"price": "Sale_Price"})
train, test = split(run.table(ames, "Sale_Price"), 0.7)
X, y = train.drop("Sale_Price"), train["Sale_Price"]

tree = weald.DecisionTreeRegressor(random_state=1).fit(train, "Sale_Price")
grid = {"min_samples_split": range(5, 21), "max_depth": range(8, 16)}
best_tree = weald.tune(tree, train, "Sale_Price", grid).best_estimator
run.save(weald.plot.tree(tree), "ames_tree")
run.save(weald.plot.cp(tree), "ames_cp")

# Bagging is a forest that tries every feature at every split.
bagging = weald.RandomForestRegressor(run.size(25), max_features=None, random_state=1)
bagging.fit(train, "Sale_Price")
ten = KFold(10, shuffle=True, random_state=1)
folds = -cross_val_score(bagging, X, y, cv=ten, scoring="neg_root_mean_squared_error")
forest = weald.RandomForestRegressor(run.size(500), random_state=1).fit(train, "Sale_Price")
step(
    f"House prices, from {X.width} features of {X.height:,} houses",
    f"One tree has {best_tree.rules().height} leaves.",
    f"Bagging {bagging.n_estimators} trees gives an RMSE of {folds.mean():,.0f} over 10 folds.",
    f"A forest of {forest.n_estimators} trees gives {forest.oob_error_**0.5:,.0f} out of bag.",
)
step("What the forest leans on most", forest.importance().select("feature", "relative").head(5))
run.save(weald.plot.error_curve({"Bagging": bagging, "Forest": forest}), "ames_error")
run.save(
    weald.plot.importance(forest, train, kind=["per_tree", "impurity"], top=12), "ames_importance"
)
run.save(weald.plot.shap(forest, train, top=12, max_rows=300), "ames_shap")

# Forests are tuned out of bag, and smaller ones are enough to compare settings.
quick = weald.RandomForestRegressor(run.size(100), random_state=1)
rmse = "neg_root_mean_squared_error"
steps = weald.tune_max_features(quick, X, y, start=5, step=1.5, improve=0.01)

grid = {
    "max_features": range(20, 31, 2),
    "min_samples_split": [4, 6, 8, 10],
    "max_samples": [0.55, 0.632, 0.7, 0.8],
}
search = weald.tune(quick, train, "Sale_Price", grid, scoring=rmse)
run.save(weald.plot.tuning(search), "ames_grid")

best = {name: [value] for name, value in search.best_params.items()}
refits = weald.tune(quick, train, "Sale_Price", best, scoring=rmse, repeats=run.size(100))
run.save(weald.plot.tuning(refits), "ames_refits")

grid |= {"max_features": range(10, 41, 5), "max_depth": [10, 20, 30]}
sampled = weald.tune(quick, train, "Sale_Price", grid, max_time=5, patience=10, random_state=1)
searches = {
    "steps of max_features": (steps, steps.table["error"][0] ** 0.5),
    "a grid of 96 forests": (search, search.table["error"][0]),
    "its best, on other seeds": (refits, refits.table["error"][0]),
    "a random search": (sampled, sampled.table["error"][0] ** 0.5),
}
found = [
    {"search": name, "rmse": error, "max_features": result.best_params["max_features"]}
    for name, (result, error) in searches.items()
]
step("The best settings of each search, out of bag", pl.DataFrame(found))

tuned = weald.RandomForestRegressor(run.size(500), random_state=1, **search.best_params)
models = {
    "one tree": best_tree,
    "bagging": bagging,
    "forest": forest,
    "tuned forest": tuned.fit(train, "Sale_Price"),
}
scores = [{"model": "the mean price"} | forest.evaluate(test).baseline]
scores += [{"model": name} | model.evaluate(test).metrics for name, model in models.items()]
step(f"Errors on {test.height:,} houses that no model has seen", pl.DataFrame(scores))

weald.report(forest, test, path=(report := run.out / "ames.html"))
print(f"\nOpen the report in a browser: {report}")
