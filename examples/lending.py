"""Which loans go bad? From Lending Club's table to a lending rule, a report and SQL."""

import polars as pl
from sklearn.model_selection import train_test_split
from tutorial import Tutorial, load, step

import weald

run = Tutorial(__doc__)
loans = run.table(load("modeldata", "lending_club"), "Class")
train, test = train_test_split(loans, test_size=0.3, stratify=loans["Class"], random_state=1)

# Keep the columns that tell more about default than chance does.
selector = weald.FeatureSelector(random_state=1).fit(train, "Class")
step("The leading features", selector.table_.head(6))
train = train.select(*selector.get_feature_names_out(), "Class")

# To lend to a borrower who defaults costs twelve times as much as to refuse a good one.
settings = {"costs": {("bad", "good"): 12}, "min_samples_leaf": 50, "random_state": 1}
forest = weald.RandomForestClassifier(run.size(500), **settings).fit(train, "Class")
tree = weald.DecisionTreeClassifier(max_depth=3, **settings).fit(train, "Class")
step("The forest, out of bag", forest.evaluate(train, oob=True))
step("The forest, on new loans", forest.evaluate(test))
run.save(weald.plot.roc({"Forest": forest, "Tree": tree}, test), "lending_roc")
run.save(weald.plot.tree(tree), "lending_tree")

refused = test.filter(pl.Series(forest.predict(test) == "bad"))
step("Why two loans would be refused", forest.explain(refused.head(2)))

# The tree is small enough for a credit committee to read, and for a database to run.
step("The tree, on new loans", tree.evaluate(test))
step("The tree as SQL", f"SELECT {tree.to_sql('postgres')} AS decision FROM loans")
weald.report(forest, test, path=(report := run.out / "lending.html"))
print(f"\nOpen the report in a browser: {report}")
