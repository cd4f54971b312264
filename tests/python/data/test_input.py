"""Features as people hold them: each form gives the clean form's result, or a clear error."""

import datetime as dt
import io
import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import weald

Y = [10.0, 20.0, 30.0, 40.0]
WITH_MISSING = [1, 2, None, 100]


def frame(cells, dtype=None):
    return pl.DataFrame({"x": pl.Series(cells, dtype=dtype)})


def pandas_frame(cells, dtype=None):
    return pd.DataFrame({"x": pd.Series(cells, dtype=dtype)})


def assert_reads_as(tree, clean, other, y=Y):
    """A tree with a leaf per row tells whether two tables hold the same cells."""
    assert_array_equal(tree().fit(clean, y).predict(other), y)
    assert_array_equal(tree().fit(other, y).predict(clean), y)


NUMBERS_WITH_MISSING = {
    **{
        f"polars {dtype}": frame(WITH_MISSING).cast(dtype)
        for dtype in (pl.Int8, pl.UInt16, pl.Int128, pl.UInt128, pl.Float16, pl.Decimal(9, 2))
    },
    "polars objects": frame(WITH_MISSING, pl.Object),
    "polars NaN": frame([1.0, 2.0, np.nan, 100.0]),
    "lazy": frame(WITH_MISSING).lazy(),
    "sliced": frame([None] * 9 + WITH_MISSING + [7]).slice(9, 4),
    "chunked": pl.concat([frame([1]), frame([2, None]), frame([100])], rechunk=False),
    **{
        f"pandas {dtype}": pandas_frame(WITH_MISSING, dtype)
        for dtype in ("Int8", "Float32", "float32", "int16[pyarrow]", object, "Sparse[float]")
    },
    "pandas mixed objects": pandas_frame([True, Decimal(2), pd.NA, np.float32(100)], object),
    "pandas index": pandas_frame(WITH_MISSING).set_axis([3, 3, 0, 1]),
    "pyarrow chunks": pa.table({"x": pa.chunked_array([[0, 1], [], [2, None, 100]])}).slice(1),
    "pyarrow batch": pa.record_batch({"x": pa.array(WITH_MISSING, pa.decimal64(9, 1))}),
    "lists": [[cell] for cell in WITH_MISSING],
    "masked": np.ma.masked_equal([[1], [2], [-9], [100]], -9),
    "records": np.array([(1,), (2,), (np.nan,), (100,)], dtype=[("x", ">f4")]),
    "sparse": sparse.coo_array(([1, 2, np.nan, 60, 40], ([0, 1, 2, 3, 3], [0] * 5))),
}


@pytest.mark.parametrize("form", NUMBERS_WITH_MISSING)
def test_numbers_are_read_from_every_form(tree_regressor, form):
    assert_reads_as(tree_regressor, frame(WITH_MISSING), NUMBERS_WITH_MISSING[form])


@pytest.mark.parametrize("dtype", ["i1", "u2", ">i4", "u8", "f2", ">f8", "longdouble", "O"])
@pytest.mark.parametrize("order", ["C", "F", "reversed"])
def test_arrays_of_any_type_and_order(tree_regressor, dtype, order):
    clean = np.array([[1.0, 5], [1, 7], [120, 5], [120, 7]])
    other = clean.astype(dtype, order="F" if order == "F" else "C")
    if order == "reversed":
        other = np.repeat(other[::-1], 2, axis=1)[::-1, ::2]
    other.flags.writeable = False
    assert_reads_as(tree_regressor, clean, other)


def test_every_half_precision_number_is_exact(tree_regressor):
    halves = np.unique(np.arange(0, 2**16, 31, dtype=np.uint16).view(np.float16))[:, None]
    y = np.arange(len(halves))
    assert_array_equal(tree_regressor().fit(halves.astype(float), y).predict(halves), y)


LONG = "a label too long to be stored inline"
# Levels repeat, since a forest gains nothing from telling lone rows apart.
TEXT = ["b", LONG, None, ""] * 5
TEXT_WITH_MISSING = {
    "categorical": frame(TEXT, pl.Categorical),
    "enum": frame(TEXT, pl.Enum(["unused", "b", "", LONG])),
    "sliced": frame(["z"] * 9 + TEXT).slice(9),
    **{
        f"pandas {name}": pandas_frame(TEXT, dtype)
        for name, dtype in {
            "object": object,
            "str": "str",
            "category": "category",
            "string without pyarrow": pd.StringDtype("python"),
        }.items()
    },
    "pandas NaN": pandas_frame(["b", LONG, np.nan, ""] * 5, object),
    "pyarrow large": pa.table({"x": pa.array(["z", *TEXT], pa.large_string())}).slice(1),
    "pyarrow dictionaries": pa.table(
        {"x": pa.chunked_array([pa.array(p).dictionary_encode() for p in (TEXT[:2], TEXT[2:])])}
    ),
    "lists": [["b"], [LONG], [np.nan], [""]] * 5,
}


@pytest.mark.parametrize("form", TEXT_WITH_MISSING)
def test_text_is_read_from_every_form(tree_regressor, form):
    assert_reads_as(tree_regressor, frame(TEXT), TEXT_WITH_MISSING[form], Y * 5)


DAYS = [dt.date(1969, 12, 31), dt.date(2024, 2, 28), None, dt.date(2024, 2, 29)]
MIDNIGHTS = pl.col("x").cast(pl.Datetime("ns")).dt.replace_time_zone("UTC")
DATES_WITH_MISSING = {
    "milliseconds": frame(DAYS).cast(pl.Datetime("ms")),
    "zoned": frame(DAYS).select(MIDNIGHTS.dt.convert_time_zone("Asia/Tokyo")),
    "pandas seconds": pandas_frame(DAYS, "datetime64[s]"),
    "pandas zoned": pd.DataFrame({"x": pd.to_datetime(DAYS, utc=True).tz_convert("Asia/Tokyo")}),
    "pandas dates": pandas_frame(DAYS, object),
    "pandas timestamps": pandas_frame(DAYS, "datetime64[ns]").astype(object),
    "dates and datetimes": [[dt.datetime(1969, 12, 31)], *([day] for day in DAYS[1:])],
    "pandas ordered": pd.DataFrame({"x": pd.Categorical(pd.to_datetime(DAYS), ordered=True)}),
    "pandas periods": pandas_frame(DAYS, "period[D]"),
    "pyarrow date64": pa.table({"x": pa.array(DAYS, pa.date64())}),
    "numpy": np.array(DAYS, dtype="datetime64[D]")[:, None],
}


@pytest.mark.parametrize("form", DATES_WITH_MISSING)
def test_dates_mean_the_same_in_any_unit_and_zone(tree_regressor, form):
    assert_reads_as(tree_regressor, frame(DAYS), DATES_WITH_MISSING[form])


def test_durations_and_times_mean_the_same_in_any_unit(tree_regressor):
    spans = [dt.timedelta(seconds=s) for s in (-1, 1, 2, 3)]
    assert_reads_as(tree_regressor, frame(spans), pandas_frame(spans, "timedelta64[s]"))
    times = [dt.time(9, 0, s) for s in range(4)]
    assert_reads_as(tree_regressor, frame(times), pa.table({"x": pa.array(times, pa.time32("s"))}))


def test_booleans_are_numbers(tree_regressor):
    flags = frame([False] * 5 + [True, False, None]).slice(5)
    model = tree_regressor().fit(flags, [1, 2, 3])
    assert_array_equal(model.predict(frame([1, 0, None])), [1, 2, 3])
    assert_array_equal(model.predict(pandas_frame([True, False, None], "boolean")), [1, 2, 3])


@pytest.mark.parametrize(
    "cells", [WITH_MISSING * 5, TEXT, DAYS * 5], ids=["numbers", "text", "dates"]
)
@pytest.mark.parametrize("dtype", [pl.Null, pl.String, pl.Float64, pl.Date, pl.Categorical])
def test_a_column_of_nulls_has_no_type(tree_regressor, cells, dtype):
    assert tree_regressor().fit(frame(cells), Y * 5).predict(frame([None], dtype)) == Y[2]
    assert_array_equal(tree_regressor().fit(frame([None] * 4, dtype), Y).predict(frame(cells)), 25)


@pytest.mark.parametrize(
    ("then", "now", "message"),
    [
        (
            WITH_MISSING,
            ["3", "NA"],
            r"held numbers .* text here \(such as 'NA'\).*null_values=\"NA\"",
        ),
        (TEXT[:4], [None, 7], r"held text .* numbers here \(such as 7\)"),
        (DAYS, [20240228], r"held dates .* numbers here \(such as 20240228\)"),
        (DAYS, ["2024-02-28"], r"held dates .* text here \(such as '2024-02-28'\)"),
        (WITH_MISSING, [dt.timedelta(1)], "held numbers .* durations here"),
    ],
)
def test_a_change_of_type_is_an_error(tree_regressor, then, now, message):
    with pytest.raises(ValueError, match=f"column 'x' {message}"):
        tree_regressor().fit(frame(then), Y).predict(frame(now))


@pytest.mark.parametrize("kind", [pl.DataFrame, pl.LazyFrame, pd.DataFrame, pa.table], ids=range(4))
def test_frames_are_matched_by_name(tree_regressor, kind):
    model = tree_regressor().fit(kind({"a": [0, 0, 1, 1], "y": Y, "b": [0, 1, 0, 1]}), "y")
    assert list(model.feature_names_in_) == ["a", "b"]
    extra = {"lists": [[1], [2]], "structs": [{"k": 1}, {"k": 2}]}
    assert_array_equal(model.predict(kind({**extra, "b": [1, 0], "a": [0, 1]})), [20, 30])
    with pytest.raises(ValueError, match="column 'b' was a feature in training but is absent"):
        model.predict(kind({"a": [0], "B": [0]}))
    with pytest.raises(ValueError, match="columns 'a', 'b' were features"):
        model.predict(kind({"c": [0]}))
    with pytest.raises(TypeError, match="column 'lists' holds"):
        model.fit(kind(extra), [1, 2])


def test_without_names_columns_are_matched_by_position(tree_regressor):
    named = pl.DataFrame({"b": [0, 0, 1, 1], "a": [0, 1, 0, 1]})
    assert_reads_as(tree_regressor, named, named.to_numpy())
    model = tree_regressor().fit(named.to_numpy(), Y)
    assert not hasattr(model, "feature_names_in_")
    assert model.score(named.with_columns(y=pl.Series(Y)), "y") == 1
    with pytest.raises(ValueError, match=r"X has 3 features, but .* 2 features"):
        model.predict(named.with_columns(c=1))


def test_names_are_not_patterns(tree_regressor):
    table = pl.LazyFrame({"*": [0, 0, 1, 1], "^a.*$": [0, 1, 0, 1]})
    assert_reads_as(tree_regressor, table, table.collect())


def test_pandas_names_need_not_be_text(tree_regressor):
    table = pd.DataFrame({7: [0, 0, 1, 1], ("p", "q"): [0, 1, 0, 1], 0: Y})
    assert_array_equal(tree_regressor().fit(table, 0).predict(table.iloc[:, ::-1]), Y)
    assert tree_regressor(categorical_features=[7]).fit(table, 0).score(table) == 1
    with pytest.raises(ValueError, match="column 'a' occurs twice"):
        tree_regressor().fit(table.set_axis(["a", "a", "y"], axis=1), "y")


@pytest.mark.parametrize("empty", [frame(TEXT).clear(), pandas_frame([]), np.empty((0, 1)), []])
def test_zero_rows_predict_nothing(tree_classifier, empty):
    model = tree_classifier().fit(frame(TEXT), list("ab") * 10)
    assert model.predict(empty).shape == (0,)
    assert model.predict_proba(empty).shape == (0, 2)
    assert model.predict_table(empty).shape == (0, 3)


@pytest.mark.parametrize("picked", [["x"], "x", [0], [True]])
def test_numbers_can_be_categories(tree_regressor, picked):
    X, y = frame([1, 2, 3] * 9), [0, 9, 0] * 9
    assert tree_regressor(max_depth=1).fit(X, y).score(X, y) < 1
    model = tree_regressor(max_depth=1, categorical_features=picked).fit(X, y)
    assert_array_equal(model.predict(X.cast(pl.Float32)), y)
    with pytest.warns(weald.WealdWarning, match=r"column 'x' has '2\.5'"):
        model.predict(np.array([[2.5]]))


def test_a_pandas_category_of_numbers_is_known_by_value(tree_regressor):
    X, y = pandas_frame([1, 2, 3, None] * 9, pd.CategoricalDtype([3, 1, 2])), [0, 9, 0, 9] * 9
    model = tree_regressor(max_depth=1).fit(X, y)
    assert_array_equal(model.predict(frame([2, 3, None, 1])), [9, 0, 9, 0])


def test_ordinal_levels_are_split_in_their_declared_order(tree_regressor):
    order = ["low", "mid", "high"]
    cells, y = order * 9, [0, 9, 1] * 9
    enum = frame(cells, pl.Enum(order))
    ordered = pandas_frame(cells, pd.CategoricalDtype(order, ordered=True))
    for X, ordinal, expected in [
        (enum, None, [0.5, 9, 0.5]),
        (enum.to_arrow(), None, [0.5, 9, 0.5]),
        (enum, ["x"], [0, 5, 5]),
        (ordered, None, [0, 5, 5]),
        (pa.table(ordered), None, [0, 5, 5]),
    ]:
        model = tree_regressor(max_depth=1, ordinal_features=ordinal).fit(X, y)
        assert model.predict(frame(order)) == pytest.approx(expected)


def ordered_numbers(cells, order):
    pandas = pandas_frame(cells, pd.CategoricalDtype(order, ordered=True))
    arrow = pa.table(pandas)
    return [pandas, arrow, arrow.to_pandas(types_mapper=pd.ArrowDtype)]


@pytest.mark.parametrize("order", [[30, 10, 20], [3.0, 0.5, 2.0]])
def test_ordered_numbers_are_split_in_their_declared_order(tree_regressor, order):
    for X in ordered_numbers(order * 9, order):
        tree = weald.DecisionTreeRegressor(max_depth=1).fit(X, [0, 9, 1] * 9)
        assert tree.rules()["rule"][0] == f"x <= {order[0]:g}"
        model = tree_regressor(max_depth=1).fit(X, [0, 9, 1] * 9)
        for new in (*ordered_numbers(order, order), frame(order), frame(order, pl.Float32)):
            assert model.predict(new) == pytest.approx([0, 5, 5])
        with pytest.warns(weald.WealdWarning, match="column 'x' has '7'"):
            model.predict(frame([7]))


def test_ordered_numbers_stay_numbers(tree_regressor):
    order = [30, 10, 20]
    for X in ordered_numbers(order, order):
        for model in (tree_regressor(), weald.DecisionTreeClassifier(min_samples_split=2, cv=0)):
            assert model.fit([[0], [1], [2]], X["x"]).predict([[0], [1], [2]]).tolist() == order
        assert tree_regressor().fit(frame(order), order).predict(X).tolist() == order
    for X in ordered_numbers([30, 10, 10, 20, None], order):
        filled = weald.RoughImputer().fit_transform(X)["x"]
        assert np.asarray(filled).tolist() == [30, 10, 10, 20, 10]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"ordinal_features": ["x"]}, "column 'x' cannot be ordinal.*Enum"),
        ({"categorical_features": ["z"]}, "categorical_features lists 'z'"),
        ({"categorical_features": [1]}, "categorical_features lists 1"),
        ({"categorical_features": ["x"], "ordinal_features": [0]}, "column 'x' is in both"),
    ],
)
def test_bad_declarations_are_refused(tree_regressor, settings, message):
    with pytest.raises(ValueError, match=message):
        tree_regressor(**settings).fit(frame(TEXT), Y * 5)


def test_an_identifier_is_announced_and_never_read(tree_regressor):
    X = pl.DataFrame({"id": [f"r{i}" for i in range(51)], "x": [0, 1, 2] * 17})
    with pytest.warns(weald.WealdWarning, match="column 'id' .* identifier") as caught:
        model = tree_regressor().fit(X, range(51))
    assert caught[0].filename == __file__
    assert list(model.feature_importances_) == [0, 1]
    assert_array_equal(model.predict(X.with_columns(id=pl.lit("new"))), model.predict(X.drop("id")))
    assert tree_regressor().fit(X.head(50), range(50)).n_features_in_ == 2


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["3", "NA", "1", "2"], 'null_values="NA"'),
        (["3", "1,5", "1", "2"], "decimal_comma"),
        (["$3", "$1", "$1", "$2"], r"'\$3'"),
        (["3", "4", "1", "2"], "cast it to a numeric type"),
    ],
)
def test_numbers_read_as_text_get_a_warning(tree_regressor, cells, cause):
    X = pl.read_csv(io.StringIO("\n".join(["x", *cells])), separator=";", infer_schema=False)
    with pytest.warns(weald.WealdWarning, match=f"column 'x' is text but nearly all.*{cause}"):
        tree_regressor().fit(X, Y)
    with warnings.catch_warnings(action="error"):
        tree_regressor(categorical_features=["x"]).fit(X, Y)
        tree_regressor().fit(X.cast(pl.Categorical), Y)
        tree_regressor().fit(frame(["1", "2", "3", "4+"]), Y)
        tree_regressor().fit(frame(["30.05.2024", "1.2.3"] * 2), Y)


def test_distinct_numbers_read_as_text_get_one_warning(tree_regressor):
    with pytest.warns(weald.WealdWarning, match="numbers.*never split on.*thousands") as caught:
        tree_regressor().fit(frame([f"{2439.81 + row:,.2f}" for row in range(60)]), range(60))
    assert len(caught) == 1


@pytest.mark.parametrize(
    "style", ["%Y-%m-%d", "%Y-%m-%dT%H:%M:%SZ", "%d.%m.%Y", "%m/%d/%y", "%d-%b-%y", "%B %d, %Y"]
)
def test_dates_read_as_text_get_a_warning(style):
    days = [(dt.date(2024, 1, 1) + dt.timedelta(day)).strftime(style) for day in range(60)]
    few, tree = frame([*days[:4], "NA"] * 12), weald.DecisionTreeRegressor()
    with pytest.warns(weald.WealdWarning, match="column 'x' is text but holds dates.*to_datetime"):
        tree.fit(few, range(60))
    for distinct in (frame(days), pandas_frame(days), frame(days).to_arrow(), frame(days).rows()):
        with pytest.warns(weald.WealdWarning) as caught:
            tree.fit(distinct, range(60))
        (warning,) = caught
        assert f"holds dates (such as '{days[0]}'), and no two are alike" in str(warning.message)
    with warnings.catch_warnings(action="error"):
        tree.fit(frame(["1.2.10", "1.2.11", "2.0.12"] * 20), range(60))
        tree.set_params(categorical_features=["x"]).fit(few, range(60))


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        ([1, 2, 3, 4], ValueError, "Reshape your data"),
        ([[1], [2], [3], [4, 5]], ValueError, "differ in length"),
        ("train.csv", TypeError, "X is a str"),
        ({"x": [1, 2, 3, 4]}, TypeError, "polars.DataFrame"),
        ([{"x": 1}] * 4, TypeError, "polars.DataFrame"),
        (np.ones((4, 1), complex), ValueError, "Complex"),
        ([[dt.time(1)], [dt.date.min]], TypeError, "column 'x0' mixes date and time"),
        (pl.DataFrame(), ValueError, "0 features"),
        (frame([1, 2, 3]), ValueError, "X has 3 rows, but y has 4"),
    ],
)
def test_what_is_no_table_is_refused(tree_regressor, X, error, message):
    with pytest.raises(error, match=message):
        tree_regressor().fit(X, Y)
