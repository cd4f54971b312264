"""In every plot, text is whole, stands clear of other text, and is set as it was typed."""

from functools import partial
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from matplotlib import pyplot as plt
from matplotlib.text import Text
from sklearn.datasets import load_digits

import weald
from weald import plot

AWKWARD = ["<script>", "$5_to_$10", "Zürich", "_hidden"]


@pytest.fixture
def written(monkeypatch):
    """Draws a plot, and gives each piece of text that was really set, with its box."""

    def draw(ax):
        found, original = {}, Text.draw

        def record(text, renderer):
            original(text, renderer)
            if text.get_visible() and text.get_text().strip():
                found[text] = Text.get_window_extent(text, renderer)

        with monkeypatch.context() as patch:
            patch.setattr(Text, "draw", record)
            ax.figure.canvas.draw()
        plt.close(ax.figure)
        return found

    return draw


def plots(table, target, pair, **tree_settings):
    classifies = table[target].dtype == pl.String
    Tree = weald.DecisionTreeClassifier if classifies else weald.DecisionTreeRegressor
    Forest = weald.RandomForestClassifier if classifies else weald.RandomForestRegressor
    tree = Tree(random_state=0, **tree_settings).fit(table, target)
    small = Tree(cv=0, **tree_settings).fit(table.select(*pair, target), target)
    yield partial(plot.tree, tree)
    yield lambda: plot.tree(tree, ax=plt.subplots(figsize=(7, 6))[1])
    yield partial(plot.cp, tree)
    yield partial(plot.partition, small, table)
    yield partial(plot.confusion if classifies else plot.predictions, tree, table)
    yield partial(plot.importance, tree, kind=["surrogate", "impurity"])
    yield partial(plot.partial_dependence, tree, table, pair[0])
    yield partial(plot.shap, tree, table[:30])
    if classifies:
        yield partial(plot.tree, small, all_levels=True, label=small.classes_[0])
        for draw in plot.roc, plot.precision_recall, plot.calibration, plot.lift:
            yield partial(draw, tree, table)
        yield partial(plot.roc, [tree, small], table, label=small.classes_[0])
    if not tree_settings:
        forest = Forest(8, random_state=0).fit(table, target)
        yield partial(plot.tree, forest.tree(0))
        yield partial(plot.error_curve, dict.fromkeys(AWKWARD, forest), table)
        yield partial(plot.proximity, forest, table[:200])


def survival_plots(patients):
    forest = weald.SurvivalForest(8, random_state=0).fit(patients, ["time", "status"])
    yield partial(plot.survival, forest, patients[:1])
    yield partial(plot.survival, forest, patients[:10], kind="survival")
    yield partial(plot.survival, forest, patients, risk_groups=10)


@pytest.fixture(params=["ames", "digits", "root", "awkward", "survival"])
def drawings(request, real_table):
    if request.param == "survival":
        return survival_plots(real_table("survival/pbc").drop("id"))
    if request.param == "digits":
        X, y = load_digits(return_X_y=True)
        digits = pl.DataFrame(X).with_columns(digit=pl.Series([f"number {at}" for at in y]))
        return plots(digits, "digit", ["column_21", "column_36"])
    if request.param == "awkward":
        a, b = np.random.default_rng(0).choice(AWKWARD, (2, 300))
        table = pl.DataFrame([a, b, np.where(a < b, a, b)], schema=AWKWARD[:3])
        return plots(table, AWKWARD[2], [AWKWARD[1], AWKWARD[0]])
    settings = {"cp": 0.9} if request.param == "root" else {}
    ames = real_table("modeldata/ames")[::3]
    return plots(ames, "Sale_Price", ["MS_SubClass", "Gr_Liv_Area"], **settings)


def test_text_is_whole_clear_and_literal(drawings, written):
    for drawing in drawings:
        ax = drawing()
        boxes, page = written(ax), ax.figure.bbox.padded(1)
        assert not ax.axison or (ax.get_xlabel() and ax.get_ylabel())
        for text, box in boxes.items():
            assert page.contains(*box.min), text
            assert page.contains(*box.max), text
            assert "$" not in text.get_text() or not text.get_parse_math(), text
        # The boxes of slanted labels overlap, though their letters do not.
        upright = [(text, box) for text, box in boxes.items() if text.get_rotation() % 90 == 0]
        for (first, one), (second, other) in combinations(upright, 2):
            assert not one.padded(-0.5).overlaps(other.padded(-0.5)), (first, second)


def test_names_are_shown_as_typed(written):
    table = pl.DataFrame({"$5_to_$10": AWKWARD * 20, "<script>": AWKWARD * 20})
    with pytest.warns(weald.WealdWarning, match="equals y"):
        model = weald.DecisionTreeClassifier().fit(table, "<script>")
    for draw in (plot.confusion, plot.partition, plot.shap, lambda *_: plot.tree(model)):
        assert set(AWKWARD) <= {text.get_text() for text in written(draw(model, table))}


def test_shortened_names_stay_distinct(real_table):
    ames = real_table("modeldata/ames").select("MS_SubClass", "Sale_Price")
    ax = plot.partition(weald.DecisionTreeRegressor().fit(ames, "Sale_Price"), ames)
    assert len({tick.get_text() for tick in ax.get_xticklabels()}) == 16
