"""The imputers: what they fill gaps with, and that nothing else changes."""

import datetime as dt
import pickle
from decimal import Decimal
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal
from scipy import sparse
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from weald import ProximityImputer, RandomForestClassifier, RoughImputer, WealdWarning

SmallImputer = partial(ProximityImputer, 2, 30, 0)
either = pytest.mark.parametrize("Imputer", [RoughImputer, SmallImputer], ids=["rough", "near"])


def blanked(table, seed=0):
    rng = np.random.default_rng(seed)
    return table.select(
        pl.when(pl.Series(rng.random(table.height) >= 0.2)).then(name).alias(name)
        for name in table.columns
    )


def every_type(middle):
    """Five rows whose median or mode is in the middle one, which is blank unless asked for."""

    def cells(low, centre, high):
        return [low, centre, centre if middle else None, centre, high]

    days = [dt.datetime(2020, 1, day) for day in (1, 5, 9)]
    return pl.DataFrame(
        [
            pl.Series("float", cells(0.5, 1.5, 9.0), pl.Float32),
            pl.Series("int", cells(1, 3, 200), pl.UInt8),
            pl.Series("wide", cells(-(2**62) - 1, 3, 2**62 + 1)),
            pl.Series("bool", cells(False, True, True)),
            pl.Series("text", cells("a", "b", "c")),
            pl.Series("category", cells("z", "y", "x"), pl.Categorical),
            pl.Series("enum", cells("lo", "mid", "hi"), pl.Enum(["lo", "mid", "hi", "top"])),
            pl.Series("date", cells(*(day.date() for day in days))),
            pl.Series("instant", cells(*days), pl.Datetime("ms")).dt.replace_time_zone("Asia/Baku"),
            pl.Series("time", cells(dt.time(1), dt.time(2), dt.time(9))),
            pl.Series("span", cells(*(day - days[0] for day in days)), pl.Duration("ns")),
            pl.Series("money", cells(Decimal("0.10"), Decimal("0.30"), Decimal("7.00"))),
        ]
    )


FORMS = {
    "polars": lambda table: table,
    "lazy": pl.DataFrame.lazy,
    "arrow": pl.DataFrame.to_arrow,
    "views": pa.table,
    "batch": lambda table: table.to_arrow().combine_chunks().to_batches()[0],
    "pandas": lambda table: (
        table.drop("wide")
        .to_pandas()
        .astype({"int": "UInt8", "bool": "boolean", "float": "Float32"})
        .set_axis(list("vwxyz"))
    ),
    "pandas_arrow": lambda table: table.to_pandas(use_pyarrow_extension_array=True),
}


@pytest.mark.parametrize("form", FORMS)
def test_rough_fills_keep_the_kind_of_frame_and_its_types(form):
    given, expected = (FORMS[form](every_type(middle)) for middle in (False, True))
    filled = RoughImputer().fit_transform(given)
    assert type(filled) is type(given)
    if isinstance(given, pd.DataFrame):
        pd.testing.assert_frame_equal(filled, expected)
        assert given.isna().sum().eq(1).all()
    elif isinstance(given, pa.Table | pa.RecordBatch):
        assert (filled.schema, filled.to_pydict()) == (expected.schema, expected.to_pydict())
    else:
        assert_frame_equal(filled, expected, check_exact=True)


@pytest.mark.parametrize("form", FORMS)
def test_proximity_fills_are_rounded_to_each_type_and_change_no_observed_cell(form):
    table = pl.concat([every_type(False)] * 6)
    given = FORMS[form](table) if form != "pandas" else pd.concat([FORMS[form](table[:5])] * 6)
    filled = SmallImputer().fit_transform(given)
    if isinstance(given, pd.DataFrame):
        assert filled.dtypes.equals(given.dtypes)
    given, filled = (pl.DataFrame(t.collect() if form == "lazy" else t) for t in (given, filled))
    assert filled.null_count().sum_horizontal().item() == 0
    observed = given["text"].is_not_null()
    assert_frame_equal(filled.filter(observed), given.filter(observed), check_exact=True)


def test_pandas_categories_and_periods():
    def table(gap):
        def cells(*values):
            return [*values, None if gap else values[1]]

        return pd.DataFrame(
            {
                "codes": pd.Categorical(cells(10, 30, 30, 20, 5)),
                "grades": pd.Categorical(cells(1, 2, 3), ordered=True).take([0, 1, 1, 2, 1, 3]),
                "month": pd.PeriodIndex(cells("2020-01", "2020-03", *["2020-03"] * 3), freq="M"),
                "object": pd.Series(cells("a", "b", "b", "c", "d"), dtype=object),
            }
        )

    pd.testing.assert_frame_equal(RoughImputer().fit_transform(table(True)), table(False))


def test_arrays_lists_and_sparse_matrices():
    X = np.array([[1, 0], [np.nan, 4], [2, np.nan], [6, 0]], dtype=np.float32)
    expected = np.array([[1, 0], [2, 4], [2, 0], [6, 0]], dtype=np.float32)
    np.testing.assert_array_equal(RoughImputer().fit_transform(X), expected, strict=True)
    assert np.isnan(X).sum() == 2
    filled = RoughImputer().fit_transform(sparse.csr_array(X))
    assert isinstance(filled, sparse.csr_array)
    np.testing.assert_array_equal(filled.toarray(), expected, strict=True)
    filled = RoughImputer().fit_transform([["a", 1.0], [None, None], ["a", 2.0]])
    assert filled.tolist() == [["a", 1], ["a", 1.5], ["a", 2]]


def test_a_sparse_column_that_cannot_be_filled_takes_no_other_columns_fill():
    X = sparse.csr_array([[np.nan, 1], [np.nan, np.nan], [np.nan, 3]])
    with pytest.warns(WealdWarning, match=r"missing values in \['x0'\] are left") as caught:
        filled = RoughImputer().fit_transform(X)
    np.testing.assert_array_equal(filled.toarray(), [[np.nan, 1], [np.nan, 2], [np.nan, 3]])
    assert caught[0].filename == __file__


@either
def test_new_tables_are_matched_by_name_and_keep_what_is_unknown(Imputer):
    train = pl.DataFrame({"n": [7.0] * 20, "c": ["a"] * 20, "y": ["u", "v"] * 10})
    imputer = Imputer().fit(train, "y")
    new = pl.DataFrame({"note": [None, "x"], "c": ["new", None], "n": [np.nan, 1.0]})
    assert imputer.transform(new).rows() == [(None, "new", 7.0), ("x", "a", 1.0)]
    assert_frame_equal(imputer.transform(train), train)
    assert_frame_equal(imputer.transform(new.clear()), new.clear())
    for nothing in [pl.Null, pl.String, pl.Float64, pl.Enum(["b"])]:
        blank = pl.DataFrame({"n": [None], "c": [None]}, {"n": nothing, "c": nothing})
        assert imputer.transform(blank).rows() == [(7.0, "a")]
        assert imputer.transform(blank.to_pandas()).to_numpy().tolist() == [[7.0, "a"]]
        assert imputer.transform(blank.to_arrow()).to_pylist() == [{"n": 7.0, "c": "a"}]
    named = imputer.set_output(transform="pandas").transform(new.to_pandas())
    assert named.to_dict("list") == {"n": [7.0, 1.0], "c": ["new", "a"]}


@pytest.mark.parametrize("form", [pl.DataFrame, pl.LazyFrame, pl.DataFrame.to_arrow])
def test_pandas_output_keeps_the_types_of_another_kind_of_frame(form):
    table = pl.DataFrame(
        {"n": [1, None, 5], "c": ["a", "a", None]}, {"n": int, "c": pl.Enum(["a"])}
    )
    filled = RoughImputer().set_output(transform="pandas").fit_transform(form(table))
    assert filled.to_dict("list") == {"n": [1, 3, 5], "c": ["a"] * 3}
    assert [dtype.name for dtype in filled.dtypes] == ["int64", "category"]


@either
def test_columns_that_cannot_be_filled_are_named(Imputer):
    with pytest.warns(WealdWarning, match=r"missing values in \['void'\] are left"):
        filled = Imputer().fit_transform(pl.DataFrame({"void": [None] * 3, "n": [900, None, 900]}))
    assert filled.rows() == [(None, 900)] * 3
    imputer, narrow = Imputer().fit(filled.drop("void")), pl.Series("n", [1, None], pl.Int8)
    for table in [narrow.to_frame(), pd.DataFrame({"n": [1, None]}, dtype="Int8")]:
        with pytest.raises(ValueError, match="column 'n' is Int8 here"):
            imputer.transform(table)


@either
def test_extreme_values_give_no_nan(Imputer):
    X = np.array([[-np.inf, 1.5e308], [np.inf, 1.7e308], [np.nan, np.nan]]).repeat(10, axis=0)
    filled = Imputer().fit_transform(X)
    assert not np.isnan(filled).any()
    assert ((filled[:, 1] >= 1.5e308) & (filled[:, 1] <= 1.7e308)).all()


@either
def test_inside_a_pipeline(Imputer, real_table):
    seats = real_table("ISLR/Carseats")
    X, y = blanked(seats.drop("Sales")), seats["Sales"] >= 8
    pipeline = make_pipeline(Imputer(), RandomForestClassifier(50, random_state=0))
    assert cross_val_score(pipeline, X, y, cv=3).mean() > 0.68
    by_values = pipeline.fit(X, y).predict(X)
    assert (pipeline.fit(X.with_columns(high=y), "high").predict(X) == by_values).all()


def test_fills_do_not_leak_the_target():
    errors = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X, y = blanked(pl.DataFrame(rng.normal(size=(300, 8))), seed + 99), rng.random(300) < 0.5
        filled = ProximityImputer(n_estimators=100, random_state=seed).fit_transform(X, y)
        errors.append(RandomForestClassifier(100, random_state=0).fit(filled, y).oob_error_)
    assert np.mean(errors) > 0.44


@pytest.mark.parametrize("supervised", [True, False])
def test_proximity_beats_the_rough_fill_on_diamonds(real_table, supervised):
    diamonds = real_table("ggplot2/diamonds").sample(4000, seed=0, shuffle=True)
    truth = diamonds.drop("price").with_columns(big=(pl.col.x > 6).cast(pl.String))
    X, y = blanked(truth), diamonds["price"][:3000] if supervised else None
    imputers = [
        imputer.fit(X[:3000], y) for imputer in (RoughImputer(), ProximityImputer(5, 50, 0))
    ]
    for part in [slice(3000), slice(3000, None)]:
        rough, near = (imputer.transform(X[part]) for imputer in imputers)
        misses = [((t["carat"] - truth[part]["carat"]) ** 2).sum() ** 0.5 for t in (rough, near)]
        assert misses[1] < misses[0] / 2
        assert (near["big"] != truth[part]["big"]).sum() < (
            rough["big"] != truth[part]["big"]
        ).sum() / 2


def test_a_rows_fill_depends_on_no_other_row_nor_on_threads_or_pickling(real_table):
    seats = real_table("ISLR/Carseats")
    X, y = blanked(seats.drop("Sales")), seats["Sales"][:300]
    imputer = SmallImputer(n_jobs=1)
    trained, everything = imputer.fit_transform(X[:300], y), imputer.transform(X)
    assert_frame_equal(everything[:300], trained, check_exact=True)
    copy = pickle.loads(pickle.dumps(SmallImputer(n_jobs=7).fit(X[:300], y)))
    assert_frame_equal(copy.transform(X[::-3]), everything[::-3], check_exact=True)


def test_each_setting_has_its_effect():
    rng = np.random.default_rng(0)
    X, y = blanked(pl.DataFrame(rng.integers(4, size=(80, 3)) + 0.5)), rng.random(80)
    base = SmallImputer().fit_transform(X, y)
    for change in [{"n_iter": 1}, {"n_estimators": 31}, {"random_state": 1}]:
        assert not SmallImputer().set_params(**change).fit_transform(X, y).equals(base)
    assert not SmallImputer().fit_transform(X).equals(base)
    coded = SmallImputer(categorical_features=[0]).fit_transform(X, y)
    assert set(coded[:, 0]) == {0.5, 1.5, 2.5, 3.5} != set(base[:, 0])


def test_a_wide_pandas_frame_is_built_once(monkeypatch):
    # Replacing one column takes pandas time for every other.
    monkeypatch.delattr(pd.DataFrame, "isetitem")
    X = pd.DataFrame(np.tile([[1.0], [np.nan], [3.0]], 300), index=[5, 5, 0])
    pd.testing.assert_frame_equal(RoughImputer().fit_transform(X), X.fillna(2))
