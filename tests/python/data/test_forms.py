"""One table gives one model, whichever library holds it."""

import subprocess
import sys

import numpy as np
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from samples import any_tables, named_forms

import weald


def forms(table, cut):
    yield from named_forms(table, cut)
    yield np.array(table.rows(), dtype=object)
    if all(dtype.is_numeric() for dtype in table.dtypes):
        yield table.cast(pl.Float64).to_numpy()


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(any_tables(), st.sampled_from([weald.RandomForestClassifier, weald.RandomForestRegressor]))
def test_all_forms_of_a_table_give_one_model(case, forest):
    table, y, cut = case
    expected = forest(5, min_samples_split=2, random_state=0).fit(table, y)
    answers = expected.predict_trees(table)
    assert_array_equal(expected.predict_trees(table.tail(1)), answers[-1:])
    for form in forms(table, cut):
        model = forest(5, min_samples_split=2, random_state=0).fit(form, y)
        assert_array_equal(model.predict_trees(table), answers)
        assert_array_equal(model.feature_importances_, expected.feature_importances_)
    for form in (*forms(table, cut), table.to_dicts()):
        assert_array_equal(expected.predict_trees(form), answers)
    for form in named_forms(table.reverse()[:, ::-1], cut):
        assert_array_equal(expected.predict_trees(form), answers[::-1])


def test_neither_pyarrow_nor_pandas_is_needed():
    script = """
import sys
sys.modules["pyarrow"] = None
if sys.argv[1] == "polars":
    sys.modules["pandas"] = None
import weald
library = __import__(sys.argv[1])
table = library.DataFrame({"t": ["a", None] * 20, "n": [1, None] * 20, "y": ["p", "q"] * 20})
model = weald.RandomForestClassifier(5, random_state=0).fit(table, "y")
assert model.predict_table(table)["prediction"].to_list() == list(table["y"])
if sys.argv[1] == "polars":
    class Stream:
        __arrow_c_stream__ = table.__arrow_c_stream__
    assert model.score(Stream()) == 1
"""
    for library in ("pandas", "polars"):
        subprocess.run([sys.executable, "-c", script, library], check=True)
