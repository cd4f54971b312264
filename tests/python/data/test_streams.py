"""Arrow streams and the rarer types, and what reading does to the caller's table."""

import io
import os
import subprocess
import sys
import uuid
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from conftest import ONE_FULL_TREE
from models import FULL
from numpy.testing import assert_array_equal
from samples import Stream

import weald
from weald._data.columns import as_column

Y = [3.0, 1.0, 4.0, 2.0]
IDS = [uuid.UUID(int=7**step) for step in (3, 40, 11)] + [None]
CUT = pd.cut(pd.Series([1, 7, None, 150]), [0, 5, 10, 200])
MONTHS = pd.Series(pd.PeriodIndex(["2024-01", None, "1960-05", "2024-02"], freq="M"))
FLAGS = pa.ExtensionArray.from_storage(pa.bool8(), pa.array([0, 1, None, -5], pa.int8()))
# Each rare form, and the plain form of the same cells.
FORMS = {
    "decimal256": (pa.array([1, None, 3, 2], pa.decimal256(50, 30)), [1, None, 3, 2]),
    "run ends": (
        pc.run_end_encode(pa.array([*"xxab", None, "c"]))[2:],
        ["a", "b", None, "c"],
    ),
    "uuid": (pa.array([x and x.bytes for x in IDS], pa.uuid()), [x and str(x) for x in IDS]),
    "cut": (pa.array(CUT), CUT),
    "periods": (pa.array(MONTHS), MONTHS.dt.to_timestamp()),
}


def tree():
    return weald.DecisionTreeRegressor(**FULL)


@pytest.mark.parametrize("kind", FORMS)
def test_rare_types_read_as_their_plain_form(kind):
    rare, plain = pa.table({"x": FORMS[kind][0]}), pd.DataFrame({"x": FORMS[kind][1]})
    model, expected = tree().fit(rare, Y), tree().fit(plain, Y)
    assert model.rules().equals(expected.rules())
    assert_array_equal(model.predict(plain), Y)
    assert_array_equal(expected.predict(Stream(rare)), Y)
    # Under pandas 3.0, `to_pandas` itself loses the offset of a sliced run-end array.
    wrapped = pd.DataFrame({"x": pd.arrays.ArrowExtensionArray(rare["x"])})
    assert_array_equal(expected.predict(wrapped), Y)
    filled = weald.RoughImputer().fit_transform(rare)
    assert (filled.schema, pc.sum(pc.is_null(filled["x"])).as_py()) == (rare.schema, 0)


def test_an_extension_type_is_never_read_as_its_storage():
    assert_array_equal(as_column("x", FLAGS).cells(), [0, 1, np.nan, 1])
    money = pa.ExtensionArray.from_storage(
        pa.opaque(pa.int64(), "cents", "shop"), pa.array([1] * 4)
    )
    unknown = pa.field("x", pa.int64(), metadata={"ARROW:extension:name": "shop.cents"})
    for X in (
        pa.table({"x": money}),
        pa.table([[1, 2, 3, 4]], pa.schema([unknown])),
        pl.from_arrow(pa.table({"x": pa.array(MONTHS)})),
    ):
        with pytest.raises(TypeError, match="column 'x' holds values of the extension type"):
            tree().fit(X, Y)


def test_decimals_are_rounded_once():
    digits = np.random.default_rng(0).integers(-(10**18), 10**18, 500).tolist()
    for scale in (2, 18, 30):
        cells = [Decimal(f"{x}e-{scale}") for x in digits + [x // 10**9 for x in digits]]
        for column in (pa.array(cells, pa.decimal256(60, scale)), pl.Series(cells)):
            assert as_column("x", column).cells().tolist() == list(map(float, cells))


def test_masked_and_nested_fields_of_numpy():
    text = "n,t,y\n1,a,3\n,b,1\n2,,4\n9,a,2"
    records = np.genfromtxt(io.StringIO(text), None, delimiter=",", names=True, usemask=True)
    frame = pl.read_csv(io.StringIO(text))
    assert tree().fit(records, "y").rules().equals(tree().fit(frame, "y").rules())
    assert weald.RoughImputer().fit_transform(records).tolist()[1:3] == [(2, "b", 1), (2, "a", 4)]
    times = np.ma.array(np.array([1000, 2000], "M8[ns]"), mask=[True, False])
    column = as_column("x", times)
    assert column.is_temporal
    assert_array_equal(column.cells(), [np.nan, 2])
    for field in (("x", float, (2,)), ("x", [("a", float), ("b", float)])):
        with pytest.raises(TypeError, match="column 'x' holds several values in each row"):
            tree().fit(np.zeros(4, [field]), Y)


def test_each_call_reads_a_stream_once():
    random = np.random.default_rng(0)
    table = pa.table({"a": random.random(40), "b": random.random(40), "y": random.random(40) < 0.5})
    new = weald.RandomForestClassifier(20, random_state=0)
    model = weald.RandomForestClassifier(20, random_state=0).fit(table, "y")
    for call in (
        lambda X: new.fit(X, "y", sample_weight="b").predict_proba(table),
        lambda X: weald.tune(new, X, "y", {"max_depth": [1, 2]}).best_estimator.predict(table),
        lambda X: weald.RoughImputer().fit_transform(X)["a"],
        lambda X: model.partial_dependence(X, "a"),
        lambda X: model.permutation_importance(X)["importance"],
        lambda X: model.predict_table(X)["prediction"],
        *(model.score, model.error_curve, model.shap_values, model.proximity, model.outlier_scores),
    ):
        assert_array_equal(call(table.to_reader(7)), call(table))
    expected = new.fit(table.drop_columns("y"), table["y"]).predict_proba(table)
    for y in (Stream(table["y"]), table.select(["y"]).to_reader(7)):
        assert_array_equal(new.fit(table.drop_columns("y"), y).predict_proba(table), expected)


def test_a_query_computes_only_the_columns_that_are_needed():
    model = weald.RandomForestRegressor(**ONE_FULL_TREE)
    model.fit(pl.DataFrame({"x": range(4), "y": Y}), "y")
    relation = duckdb.sql("select i as x, 1 as y, error('read') as z from range(4) t(i)")
    lazy = pl.LazyFrame({"x": range(4), "y": 1, "z": "?"}).cast({"z": pl.Int8})
    for query in (relation, lazy):
        assert_array_equal(model.predict(query), Y)
        assert model.evaluate(query).metrics["mae"] == 1.5


def test_a_frame_keeps_its_chunks():
    part = pl.DataFrame({"x": [1.0, 2.0], "t": ["a", "b"], "unused": [0, 0]})
    frame = pl.concat([part, part], rechunk=False)
    tree().fit(frame, "unused").predict(frame)
    assert frame.n_chunks("all") == [2, 2, 2]


@pytest.mark.skipif(os.name != "posix", reason="needs fork")
def test_a_forked_child_reads_a_frame_of_several_chunks():
    script = """
import os, signal, numpy as np, pandas as pd, polars as pl, weald
def chunked():
    part = pl.DataFrame({"x": np.arange(5000.0), "t": ["a", "b"] * 2500, "y": [1, 2] * 2500})
    return pl.concat([part.with_columns(c=pl.col.t.cast(pl.Categorical))] * 4, rechunk=False)
zoned = pd.DataFrame({"x": pd.date_range("2024", periods=5000, freq="h", tz="Asia/Tokyo")})
def work(frame):
    model = weald.RandomForestClassifier(3, random_state=0)
    answers = model.fit(frame, frame["y"]).predict(frame), model.predict(frame[:1])
    return np.hstack([*answers, model.fit(zoned, [1, 2] * 2500).predict(zoned)])
expected, frame = work(chunked()), chunked()
if os.fork() == 0:
    signal.alarm(20)
    os._exit(0 if np.array_equal(work(frame), expected) else 1)
assert os.wait()[1] == 0
"""
    subprocess.run([sys.executable, "-c", script], check=True)
