"""Plots show the model's own figures, for every kind of table."""

import datetime as dt
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from matplotlib import pyplot as plt
from models import FULL
from scipy import sparse, stats

import weald
from weald import plot


@pytest.fixture(scope="module")
def seats(real_table):
    return real_table("ISLR/Carseats")


@pytest.fixture(scope="module")
def regressor(seats):
    return weald.RandomForestRegressor(20, random_state=0).fit(seats, "Sales")


@pytest.fixture(scope="module")
def classifier(seats):
    return weald.RandomForestClassifier(20, random_state=0).fit(seats, "ShelveLoc")


@pytest.fixture(scope="module")
def tree(seats):
    return weald.DecisionTreeRegressor(random_state=0).fit(seats, "Sales")


def texts(artists):
    return [artist.get_text() for artist in artists]


def test_a_tree_shows_each_nodes_value_size_and_feature():
    homes = pl.DataFrame({"rooms": [1, 2, 2, None] * 10, "price": [10, 30, 30, 30] * 10})
    ax = plot.tree(weald.DecisionTreeRegressor().fit(homes, "price"))
    assert texts(ax.texts)[:-1] == [
        *["25", "100%", "rooms"],
        *["≤ 1.5", "10", "25%"],
        *["> 1.5", "or missing", "30", "75%"],
    ]
    root, low, high = (sum(box.get_facecolor()) for box in ax.patches)
    assert low > root > high


def test_long_lists_of_levels_are_counted():
    levels = pl.DataFrame({"code": [f"level number {at:03}" for at in range(300)] * 2})
    ax = plot.tree(weald.DecisionTreeRegressor().fit(levels, np.arange(600) % 2))
    assert texts(ax.texts).count("+ 148 more") == 2
    ax = plot.tree(weald.DecisionTreeRegressor().fit(levels, np.arange(600) % 2), all_levels=True)
    written = [level for text in texts(ax.texts) for level in text.split(", ") if "level" in level]
    assert sorted(written) == levels["code"][:300].to_list()


def test_partial_dependence_says_when_it_leaves_levels_out_and_can_show_all():
    levels = pl.DataFrame({"code": [f"c{at:02}" for at in range(60)] * 5})
    model = weald.RandomForestRegressor(3).fit(levels, np.arange(300) % 2)
    ax = plot.partial_dependence(model, levels, "code")
    assert ax.get_title("right") == "The 30 commonest of 60 levels"
    ax = plot.partial_dependence(model, levels, "code", all_levels=True)
    assert sorted(texts(ax.get_yticklabels())) == levels["code"][:60].to_list()


def test_a_tree_of_two_classes_is_coloured_by_the_risk_of_the_rarer():
    X, y = [[0]] * 200 + [[1]] * 100, ["bad"] * 2 + ["good"] * 258 + ["bad"] * 40
    model = weald.DecisionTreeClassifier().fit(X, y)
    ax = plot.tree(model)
    risks = [text for text in texts(ax.texts) if text.startswith("P(")]
    assert risks == ["P(bad) 0.14", "P(bad) 0.010", "P(bad) 0.40"]
    root, low, high = (sum(box.get_facecolor()) for box in ax.patches)
    assert low > root > high
    root, low, high = (sum(box.get_facecolor()) for box in plot.tree(model, label="good").patches)
    assert low < root < high


@pytest.mark.parametrize("dtype", [pl.Int8, pl.Float64, pl.Boolean])
def test_a_feature_of_zeros_and_ones_is_two_points(seats, dtype):
    table = seats.select("Sales", flag=(pl.col("ShelveLoc") == "Good").cast(dtype))
    model = weald.DecisionTreeRegressor().fit(table, "Sales")
    ax = plot.partial_dependence(model, table, "flag")
    (points,) = ax.lines
    means = table.group_by("flag").mean().sort("flag")["Sales"]
    np.testing.assert_allclose(points.get_xydata(), np.column_stack([[0, 1], means]))
    assert points.get_linestyle() == "None"
    assert ax.get_xticks().tolist() == plot.partition(model, table).get_xticks().tolist() == [0, 1]


def test_close_values_are_told_apart():
    model = weald.DecisionTreeRegressor().fit([[0], [1]] * 20, [1000.01, 1000.03] * 20)
    assert {"1,000.01", "1,000.03"} <= set(texts(plot.tree(model).texts))


def test_a_cut_tree_accounts_for_every_leaf(regressor):
    tree = regressor.tree(0)
    ax = plot.tree(tree, max_depth=2)
    below = [int(text.split()[0]) for text in texts(ax.texts) if text.endswith(" leaves")]
    assert len(ax.patches) == 7
    assert sum(below) + 4 - len(below) == tree.rules().height
    assert len(plot.tree(tree).patches) < 40


def test_a_chain_is_cut_or_refused():
    x = np.arange(3000)
    chain = weald.DecisionTreeClassifier(**FULL).fit(x[:, None], x % 2)
    assert len(plot.tree(chain).patches) == 17
    with pytest.raises(ValueError, match="use 255 or less"):
        plot.tree(chain, max_depth=3000)


def test_cp_draws_the_table_and_the_one_se_rule(tree):
    ax, table = plot.cp(tree), tree.cp_table_
    _, errors, line, ring = ax.lines
    best = table.sort("cv_error").row(0, named=True)
    limit = best["cv_error"] + best["cv_std"]
    assert errors.get_ydata().tolist() == table["cv_error"].to_list()
    assert line.get_ydata()[0] == limit
    assert ring.get_xdata()[0] == (table["cv_error"] <= limit).arg_max()


def test_cp_without_folds_draws_training_error(regressor):
    assert texts(plot.cp(regressor.tree(0)).get_legend().get_texts()) == ["Training"]


def test_steps_are_the_trees_predictions(seats):
    model = weald.DecisionTreeRegressor().fit(seats.select("Price", "Sales"), "Sales")
    corners = plot.partition(model, seats).lines[0].get_xydata()
    middles = pl.DataFrame({"Price": corners[:, 0].reshape(-1, 2).mean(axis=1)})
    assert model.predict(middles).tolist() == corners[::2, 1].tolist()
    assert len(middles) == model.rules().height


@pytest.mark.parametrize(
    ("second", "settings"),
    [
        (pl.col("Age"), {}),
        (pl.col("ShelveLoc"), {}),
        (pl.col("Age") // 10, {"categorical_features": "b"}),
        (pl.col("ShelveLoc").cast(pl.Enum(["Good", "Medium", "Bad"])), {"ordinal_features": "b"}),
        (pl.lit(dt.date(2020, 1, 1)) + pl.duration(days="Age"), {}),
        (pl.col("ShelveLoc") == "Good", {}),
    ],
)
def test_each_row_lies_in_one_region_with_its_leafs_rows(seats, second, settings):
    table = seats.select("Price", "Sales", b=second)
    model = weald.DecisionTreeRegressor(**settings).fit(table, "Sales")
    assert "b" in model.nodes()["feature"]
    regions, points = plot.partition(model, table).collections
    inside = np.array([path.contains_points(points.get_offsets()) for path in regions.get_paths()])
    assert (inside.sum(axis=0) == 1).all()
    assert all(len(set(model.apply(table)[rows])) <= 1 for rows in inside)


def test_error_curves_are_named_by_what_differs(seats, classifier):
    other = weald.RandomForestClassifier(20, max_features=1, random_state=0).fit(seats, "ShelveLoc")
    ax = plot.error_curve([classifier, other], seats[:50])
    names = ["max_features=sqrt", "max_features=1", "Held out", "Out of bag"]
    assert texts(ax.get_legend().get_texts()) == names
    np.testing.assert_array_equal(ax.lines[2].get_ydata(), other.error_curve(seats[:50]))
    np.testing.assert_array_equal(ax.lines[3].get_ydata(), other.oob_curve_)


def test_a_regressors_curve_is_its_rmse(regressor):
    ax = plot.error_curve(regressor)
    assert ax.lines[0].get_ydata()[-1] ** 2 == pytest.approx(regressor.oob_error_)


@pytest.mark.parametrize("oob", [True, False])
def test_importance_is_out_of_bag_only_for_the_training_table(seats, regressor, oob):
    rows = seats if oob else seats.reverse()
    ax = plot.importance(regressor, rows, kind="permutation", top=4)
    table = regressor.permutation_importance(rows, oob=oob)[:4]
    assert [bar.get_width() for bar in ax.patches] == table["importance"].to_list()
    assert texts(ax.get_yticklabels()) == table["feature"].to_list()
    whiskers = [np.ptp(ends[:, 0]) / 2 for ends in ax.collections[0].get_segments()]
    assert whiskers == pytest.approx(table["std_error"].to_list())
    assert ("out of bag" in ax.get_xlabel()) == oob


def test_two_kinds_are_matched_by_feature(seats, regressor):
    ax = plot.importance(regressor, seats)
    relative = dict(
        regressor.importance()
        .select("feature", pl.col.importance / pl.max("importance") * 100)
        .rows()
    )
    expected = [relative[name] for name in texts(ax.get_yticklabels())]
    assert [bar.get_width() for bar in ax.patches[10:]] == pytest.approx(expected)


def test_importance_by_class(seats, classifier):
    ax = plot.importance(classifier, seats, by_class=True, top=1)
    row = classifier.permutation_importance(seats, scoring="per_tree").select(
        "importance", "Bad", "Good", "Medium"
    )
    assert tuple(bar.get_width() for bar in ax.patches) == row.row(0)


def test_a_class_may_have_the_name_of_a_column_of_importance():
    X, y = [[0], [1]] * 20, ["friend", "relative"] * 20
    ax = plot.importance(weald.RandomForestClassifier(9).fit(X, y), X, y, by_class=True)
    assert texts(ax.get_legend().get_texts()) == ["All classes", "friend", "relative"]


def test_a_named_target_is_not_drawn_as_a_feature_that_is_known_by_position(seats):
    table, X = seats.select("Sales", "Price", "Age"), seats.select("Price", "Age").to_numpy()
    model = weald.DecisionTreeRegressor().fit(X, table["Sales"])
    for form in (table, table.to_numpy(structured=True)):
        points = plot.partition(model, form, "Sales").collections[1].get_offsets()
        np.testing.assert_array_equal(points, X)


def test_confusion_counts(seats, classifier):
    counts = classifier.oob_confusion_[:, 1:4].to_numpy().ravel()
    assert texts(plot.confusion(classifier).texts) == list(map(str, counts))
    held_out = plot.confusion(classifier, seats[:30])
    assert texts(held_out.texts) == texts(plot.confusion(classifier.evaluate(seats[:30])).texts)


def test_out_of_bag_predictions(seats, regressor):
    points = plot.predictions(regressor, seats, oob=True).collections[0].get_offsets()
    np.testing.assert_array_equal(points.T, [seats["Sales"], regressor.oob_prediction_])


def test_proximity_is_the_embedding(seats, regressor, classifier):
    points = plot.proximity(regressor, seats).collections[0]
    np.testing.assert_array_equal(points.get_offsets(), regressor.embed(seats))
    np.testing.assert_array_equal(points.get_array(), seats["Sales"])
    assert len(plot.proximity(classifier, seats).collections) == 3
    assert plot.proximity(weald.UnsupervisedForest(10).fit(seats), seats).get_legend() is None


def test_partial_dependence_of_levels_is_sorted(seats, regressor):
    ax = plot.partial_dependence(regressor, seats, "ShelveLoc", individual=True)
    table = regressor.partial_dependence(seats, "ShelveLoc").sort("prediction", descending=True)
    assert texts(ax.get_yticklabels()) == table["ShelveLoc"].to_list()
    assert ax.lines[0].get_xdata().tolist() == table["prediction"].to_list()


def test_partial_dependence_of_one_class_on_two_features(seats, classifier):
    ax = plot.partial_dependence(classifier, seats, ["Sales", "US"], label="Good")
    table = classifier.partial_dependence(seats, ["Sales", "US"])
    assert ax.collections[0].get_array().T.ravel().tolist() == table["probability_Good"].to_list()


def test_shap_dots_are_the_values_coloured_by_rank(seats, regressor):
    ax = plot.shap(regressor, seats[:50])
    swarm = ax.collections[texts(ax.get_yticklabels()).index("Price")]
    values = regressor.shap_values(seats[:50])[:, list(regressor.feature_names_in_).index("Price")]
    assert sorted(swarm.get_offsets()[:, 0]) == sorted(values)
    # Dearer seats sell fewer, and high values are dark.
    assert np.corrcoef(swarm.get_offsets()[:, 0], swarm.get_facecolors().sum(axis=1))[0, 1] > 0.7


def test_tuning_picks_a_kind_that_suits_the_search(seats):
    def search(grid, **options):
        return weald.tune(weald.RandomForestRegressor(10), seats, "Sales", grid, **options)

    line = search({"max_features": [5, 1, 3]})
    expected = line.table.sort("max_features").rows()
    assert list(map(tuple, plot.tuning(line).lines[0].get_xydata())) == expected

    grid = search({"max_features": [1, 5], "max_depth": [None, 2], "max_samples": [0.5, 0.9]})
    least = grid.table.group_by("max_depth", "max_features").min()
    cells = least.sort("max_depth", "max_features", nulls_last=True)["error"].to_list()
    assert plot.tuning(grid).collections[0].get_array().ravel().tolist() == cells
    assert len(plot.tuning(grid, kind="line").get_legend().get_texts()) == 2

    boxes = plot.tuning(search({"max_depth": [None, 2]}, repeats=4))
    assert (texts(boxes.get_xticklabels()), len(boxes.patches)) == (["2", "None"], 2)

    refits = search({"max_depth": [2], "max_features": [3]}, repeats=4)
    assert texts(plot.tuning(refits).get_xticklabels()) == ["2, 3"]

    drawn = search({"max_features": stats.uniform(0.1, 0.8), "max_depth": [2, 4]}, n_iter=25)
    assert len(plot.tuning(drawn).collections[0].get_offsets()) == 25


@pytest.mark.parametrize(
    "form",
    [
        pl.DataFrame.lazy,
        pl.DataFrame.to_pandas,
        pl.DataFrame.to_arrow,
        pl.DataFrame.to_numpy,
        lambda frame: frame.rows(),
        lambda frame: sparse.csr_array(frame.to_numpy()),
    ],
    ids=["lazy", "pandas", "arrow", "numpy", "lists", "sparse"],
)
def test_every_form_of_table_draws_the_same_points(seats, form):
    frame, y = seats.select("Price", "Age"), seats["Sales"]
    model = weald.DecisionTreeRegressor().fit(form(frame), y)
    points = plot.partition(model, form(frame), y).collections[1].get_offsets()
    np.testing.assert_array_equal(points, frame.to_numpy())
    assert len(plot.shap(model, form(frame), max_rows=9).collections[0].get_offsets()) == 9
    curves = plot.partial_dependence(model, form(frame), 0, True).collections[0]
    assert len(curves.get_segments()) == 100


def test_rates_are_named_as_such(real_table):
    patients = real_table("rpart/stagec").select("pgtime", "pgstat", "grade", "g2")
    model = weald.SurvivalTree().fit(patients, ["pgtime", "pgstat"])
    assert "relative hazard" in plot.tree(model).texts[-1].get_text()
    assert plot.partition(model, patients).figure.axes[1].get_ylabel() == "relative hazard"


def test_new_levels_are_warned_of_once(seats, regressor):
    with pytest.warns(weald.WealdWarning, match="Attic") as caught:
        plot.partial_dependence(regressor, seats.with_columns(US=pl.lit("Attic")), "Price", True)
    assert [warning.filename for warning in caught] == [__file__]


def test_mistakes_are_explained_before_a_figure_is_made(seats, tree, regressor, classifier):
    mistakes = {
        r"forest\.tree\(0\)": lambda: plot.tree(regressor),
        "must be a weald forest": lambda: plot.error_curve(tree),
        "not fitted": lambda: plot.cp(weald.DecisionTreeRegressor()),
        "one or two features": lambda: plot.partition(tree, seats),
        r"plot\.predictions": lambda: plot.confusion(regressor),
        r"plot\.confusion": lambda: plot.predictions(classifier, seats),
        "training table": lambda: plot.predictions(regressor, seats.reverse(), oob=True),
        "pass X and y": lambda: plot.importance(regressor, kind="permutation"),
        "top=0": lambda: plot.importance(regressor, top=0),
        "label=": lambda: plot.partial_dependence(classifier, seats, ["Age", "US"]),
        "not a class": lambda: plot.shap(classifier, seats, label="Best"),
        "weald.tune returned": lambda: plot.tuning(regressor),
    }
    for message, mistake in mistakes.items():
        with pytest.raises((TypeError, ValueError), match=message):
            mistake()
    assert plt.get_fignums() == []


def test_the_extra_is_optional_and_its_absence_explained():
    script = """
import sys, pytest, weald
assert not {"matplotlib", "jinja2"} & set(sys.modules)
for missing, use in [("matplotlib", lambda: weald.plot), ("jinja2", lambda: weald.report(0, 0))]:
    sys.modules[missing] = None
    with pytest.raises(ImportError, match=rf"{missing}.*pip install '..plot.'"):
        use()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
