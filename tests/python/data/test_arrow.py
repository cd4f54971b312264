"""The corners of the Arrow format: offsets, null bitmaps, empty chunks and dictionaries."""

import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from samples import Stream

import weald
from weald._weald import Column

WORDS = ["", "a", None, "twelve bytes", "thirteen bytes", "é" * 40, None, "a"] * 5
NUMBERS = [3, None, 0, 100, 7, 7, None, 1] * 5
ARRAYS = {
    **{str(kind): pa.array(WORDS, kind) for kind in (pa.string(), pa.large_string())},
    "views": pa.array(WORDS, pa.string_view()),
    **{str(kind): pa.array(NUMBERS, kind) for kind in (pa.int8(), pa.uint64(), pa.float32())},
    "decimal": pa.array(NUMBERS, pa.decimal128(9, 2)),
    "booleans": pa.array([None if x is None else x > 5 for x in NUMBERS]),
    "nulls": pa.nulls(40),
    "dictionary": pa.array(WORDS).dictionary_encode(),
    "null entries": pa.array(WORDS).dictionary_encode(null_encoding="encode"),
    "dictionary of numbers": pa.array(NUMBERS).dictionary_encode(),
    "run ends": pc.run_end_encode(pa.array(NUMBERS)),
    "large dictionary": pa.DictionaryArray.from_arrays(NUMBERS, list(map(str, range(999)))),
    "sliced dictionary of views": pa.DictionaryArray.from_arrays(
        pa.array([4, 0, None, 2, 3] * 8), pa.array(WORDS, pa.string_view())[3:9]
    ),
}


def cells(chunked, training=True):
    column = Column.from_arrow("x", chunked, training)
    known = [None if np.isnan(cell) else cell for cell in column.cells()]
    if column.labels is None:
        return known
    return [None if cell is None else column.labels[int(cell)] for cell in known]


def ordered(*dictionaries):
    chunks = [
        pa.DictionaryArray.from_arrays(pa.array([*range(len(own))] * 20), own, ordered=True)
        for own in dictionaries
    ]
    X = pa.table({"x": pa.chunked_array(chunks)})
    return X, [["low", "mid", "high"].index(label) for label in X["x"].to_pylist()]


@pytest.mark.parametrize("kind", ARRAYS)
def test_slices_and_empty_chunks_read_as_pyarrow_reads_them(kind):
    array = ARRAYS[kind]
    chunked = pa.chunked_array([array[:0], array[3:14], array[40:], array[9:], array[1:2]])
    assert cells(chunked) == chunked.to_pylist()
    assert cells(pa.chunked_array([], array.type)) == []
    assert cells(chunked, training=False) == chunked.to_pylist()


def test_a_batch_passes_its_offset_on_to_its_columns():
    batch = pa.record_batch({"x": pa.array(NUMBERS)[1:]})[10:]
    filled = weald.RoughImputer().fit([[-1]]).transform(Stream(batch))
    assert filled["x"].to_pylist() == [-1 if x is None else x for x in NUMBERS[11:]]


def test_chunks_with_dictionaries_of_their_own():
    chunks = [pa.array(words).dictionary_encode() for words in (["b", "a"], ["a", "b"], WORDS)]
    assert cells(pa.chunked_array(chunks)) == ["b", "a", "a", "b", *WORDS]


def test_a_chunk_that_lacks_a_level_leaves_the_order_alone():
    tree = weald.DecisionTreeRegressor().fit(*ordered(["low", "high"], ["low", "mid", "high"]))
    assert tree.rules()["rule"].to_list() == ["x <= low", "low < x <= mid", "x > mid"]


@pytest.mark.parametrize("other", [["high", "low"], ["low", "mid"]])
def test_chunks_that_give_no_one_order_are_refused(other):
    with pytest.raises(ValueError, match="no one declared order"):
        weald.DecisionTreeRegressor().fit(*ordered(["low", "high"], other))


def test_chunks_of_ordered_numbers_must_agree():
    def rules(*orders):
        chunks = [pa.DictionaryArray.from_arrays([0, 1] * 20, own, ordered=True) for own in orders]
        X = pa.table({"x": pa.chunked_array(chunks)})
        return weald.DecisionTreeRegressor().fit(X, [0, 5] * 20 + [5] * 40).rules()["rule"]

    assert rules([3, 1, 2], [1, 2])[0] == "x <= 3"
    assert rules([1, 2], [2, 3])[0] == "x <= 1.5"
    with pytest.raises(ValueError, match="no one declared order"):
        rules([3, 1, 2], [2, 1])


def test_a_dictionary_of_dictionaries_is_refused():
    nested = pa.DictionaryArray.from_arrays([1, 0], pa.array(["b", "a"]).dictionary_encode())
    with pytest.raises(TypeError, match="dictionary of dictionaries"):
        cells(pa.chunked_array([nested]))


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_a_shared_dictionary_is_held_once():
    script = """
import re, pathlib, polars as pl
from weald._weald import Column
peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
words = [f"a rather long word {at}" for at in range(50_000)]
whole = pl.Series(words, dtype=pl.Enum(words))
chunked = pl.concat([whole[at : at + 100] for at in range(0, 50_000, 100)], rechunk=False)
before = peak()
assert Column.from_arrow("x", chunked, True).cells().tolist() == list(range(50_000))
assert peak() - before < 50_000, peak() - before
"""
    subprocess.run([sys.executable, "-c", script], check=True)
