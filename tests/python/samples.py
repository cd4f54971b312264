"""Made-up tables that several tests share."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from hypothesis import strategies as st

CELLS = [
    (pl.Float64, st.floats()),
    (pl.Float32, st.floats(width=32)),
    (pl.Int8, st.integers(-128, 127)),
    (pl.UInt32, st.integers(0, 2**32 - 1)),
    (pl.Boolean, st.booleans()),
    (pl.Date, st.dates()),
    (pl.Datetime("us"), st.datetimes()),
    (pl.String, st.text("aé ", max_size=14)),
    (pl.Categorical, st.sampled_from("pqrs")),
    (pl.Enum(list("zyxw")), st.sampled_from("xyz")),
]


@st.composite
def any_tables(draw):
    """A small table of any types, its targets, and a row at which to cut it."""
    n_rows = draw(st.integers(1, 20))

    def cells(values):
        return draw(st.lists(values, min_size=n_rows, max_size=n_rows))

    types = draw(st.lists(st.sampled_from(CELLS), min_size=1, max_size=4))
    columns = [
        pl.Series(f"c{at}", cells(st.none() | values), dtype)
        for at, (dtype, values) in enumerate(types)
    ]
    return pl.DataFrame(columns), cells(st.integers(0, 2)), draw(st.integers(0, n_rows))


class Stream:
    """An object that has nothing but an Arrow stream, which can be read once."""

    def __init__(self, source):
        self.source = source

    def __arrow_c_stream__(self, requested_schema=None):
        source, self.source = self.source, None
        return source.__arrow_c_stream__(requested_schema)


def named_forms(table, cut):
    """A polars table in every other form that has names, with chunks that end at row `cut`."""
    arrow = table.to_arrow()
    chunked = pa.concat_tables([arrow.slice(0, cut), arrow.slice(cut)])
    unordered = table.with_columns(pl.col(pl.Enum).cast(pl.String))
    shuffled = np.random.default_rng(cut).permutation(len(table))
    indexed = unordered.to_pandas().set_axis(shuffled)
    yield table.lazy()
    yield pl.concat([table, table.head(cut), table.slice(cut)], rechunk=False).slice(len(table))
    yield chunked
    yield chunked.to_reader()
    yield Stream(chunked)
    yield duckdb.from_arrow(unordered.to_arrow())
    yield indexed
    yield pa.Table.from_pandas(indexed, preserve_index=True)
    yield unordered.to_pandas(use_pyarrow_extension_array=True)
    yield pd.DataFrame(np.array(table.rows(), dtype=object), columns=table.columns, dtype=object)


def mixed_table(n_rows, seed=0):
    """Numbers, few levels and many levels, all incomplete, and a target that mixes them."""
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, n_rows))
    few, many = rng.integers(4, size=n_rows), rng.integers(90, size=n_rows)
    X = pl.DataFrame({"a": a, "b": b, "few": few, "many": many})
    X = X.with_columns(pl.format("level {}", name).alias(name) for name in ["few", "many"])
    X = X.select(pl.when(pl.Series(rng.random(n_rows) > 0.1)).then(name) for name in X.columns)
    return X, a * (few % 2) + np.sin(2 * b) + many % 3 + rng.normal(size=n_rows) / 5


def leftover_weights(weights):
    """What a bootstrap by weight leaves to the leaves, where no weight is an outlier."""
    cap = min(weights.max(), 2 * weights[weights > 0].mean())
    left = weights / np.floor(60 * np.minimum(weights / cap, 1) + 0.001).clip(min=1)
    return (left / left.max()).astype(np.float32).astype(float)
