"""What is drawn or printed costs what is shown, however many levels or classes a model has."""

import os
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure

import weald

PRELUDE = """
import io, resource, numpy as np, polars as pl, weald
from matplotlib.figure import Figure
resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
rng = np.random.default_rng(0)
def check(draw, *arguments, **options):
    figure, drawing = Figure(), io.BytesIO()
    draw(*arguments, **options, ax=figure.subplots())
    figure.savefig(drawing, format="svg")
    assert drawing.tell() < 1e6, draw
"""
MANY_LEVELS = """
level = np.arange(120_000) // 2
x, effect = rng.random((2, 60_000))[:, level]
table = pl.DataFrame({"shop": [f"s{at}" for at in level], "x": x, "y": x + effect})
forest = weald.RandomForestRegressor(2, n_jobs=2, random_state=0).fit(table, "y")
assert forest.tree(0).n_nodes_ > 10_000
assert len(weald.report(forest, table).html) < 5e6
check(weald.plot.tree, forest.tree(0))
check(weald.plot.partial_dependence, forest, table[:1000], ["shop", "x"])
check(weald.plot.shap, forest, table, max_rows=20)
"""
MANY_CLASSES = """
y = np.arange(5000) % 1000
table = pl.DataFrame({"a": y % 40 + rng.random(5000), "b": y // 40 + rng.random(5000), "y": y})
forest = weald.RandomForestClassifier(3, n_jobs=2, random_state=0).fit(table, "y")
assert len(forest.summary()) < 5000 and len(repr(forest.evaluate(table))) < 5000
assert len(weald.report(forest, table).html) < 5e6
check(weald.plot.tree, forest.tree(0))
check(weald.plot.shap, forest, table, max_rows=20)
check(weald.plot.importance, forest, table, by_class=True)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on memory")
@pytest.mark.parametrize("script", [MANY_LEVELS, MANY_CLASSES], ids=["levels", "classes"])
def test_reports_and_plots_stay_small_within_4_gb(script):
    # Each thread maps address space that it may never use.
    threads = dict.fromkeys(["POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "2")
    subprocess.run([sys.executable, "-c", PRELUDE + script], check=True, env=os.environ | threads)


def test_the_commonest_classes_are_shown_with_their_own_figures():
    y = np.repeat(np.arange(50), np.arange(50) + 5)
    table = pl.DataFrame({"x": y // 2, "y": y})
    forest = weald.RandomForestClassifier(20, bootstrap=False).fit(table, "y")
    evaluation = forest.evaluate(table)

    *lines, note = repr(evaluation).split("\n\n")[1].splitlines()
    assert note == "(the 20 commonest of 50 classes)"
    assert lines[0].split() == ["observed", *map(str, range(30, 50)), "class_error"]
    assert lines[1].split() == ["30", "0", "35", *["0"] * 18, "1"]

    ax = weald.plot.confusion(evaluation, ax=Figure().subplots())
    assert [tick.get_text() for tick in ax.get_yticklabels()] == list(map(str, range(10, 50)))
    assert ax.get_title("right") == "The 40 commonest of 50 classes"

    ax = weald.plot.partial_dependence(forest, table, "x", ax=Figure().subplots())
    curves = forest.partial_dependence(table, "x")
    for line, label, at in zip(ax.lines, ax.get_legend().get_texts(), range(30, 50), strict=True):
        assert label.get_text() == str(at)
        assert line.get_ydata().tolist() == curves[f"probability_{at}"].to_list()
