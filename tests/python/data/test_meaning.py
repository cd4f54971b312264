"""Long codes, time zones, labels and names keep their meaning, or bring a message."""

import datetime as dt
import tracemalloc
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from models import FULL
from numpy.testing import assert_array_equal
from sklearn.feature_selection import SelectFromModel

import weald

CODES = [1_700_000_000_000_000_000 + step for step in range(4)]
Y = [0.0, 9.0, 2.0, 7.0]
HOURS = pd.date_range("2024-03-01", periods=4, freq="h")
TOKYO = HOURS.tz_localize("Asia/Tokyo")


def tree(**settings):
    return weald.DecisionTreeRegressor(**FULL, **settings)


def reloaded(model, folder):
    model.save(folder / "model.weald")
    return weald.load(folder / "model.weald")


def forms_of_codes(cells):
    yield pl.DataFrame({"x": cells})
    yield pl.DataFrame({"x": pl.Series(cells, dtype=pl.Int128)})
    yield pd.DataFrame({"x": pd.array(cells, "UInt64")})
    yield pd.DataFrame({"x": pd.Series(cells, dtype=object)})
    yield pd.DataFrame({"x": pd.Categorical(cells, CODES)})
    yield pa.table({"x": pa.array(cells).dictionary_encode()})
    yield [[cell] for cell in cells]


def test_long_category_codes_stay_apart(tmp_path):
    cells, y = [*CODES, None] * 3, [*Y, 5.0] * 3
    for X in forms_of_codes(cells):
        model = reloaded(tree(categorical_features=[0]).fit(X, y), tmp_path)
        for new in forms_of_codes(cells):
            assert_array_equal(model.predict(new), y)
        assert_array_equal(model.predict(np.array([CODES]).T), Y)
        assert all(str(code) in " ".join(model.rules()["rule"]) for code in CODES)
        assert model.partial_dependence(X, [0]).rows() == list(zip(CODES, Y, strict=True))
    with pytest.warns(weald.WealdWarning, match=f"has '{CODES[3] + 1}'"):
        model.predict([[CODES[3] + 1]])
    with pytest.raises(ValueError, match="floats here, which have lost their last digits"):
        model.predict(np.array([CODES], dtype=float).T)


def test_long_ordered_codes_stay_apart():
    X = pd.DataFrame({"x": pd.Categorical(CODES, ordered=True)})
    for form in (X, pa.table(X)):
        model = tree().fit(form, Y)
        assert_array_equal(model.predict(form), Y)
        assert [model.predict({"x": code})[0] for code in CODES] == Y


def test_long_codes_are_filled_in_exactly():
    cells = [*CODES, CODES[1], None]
    for X in list(forms_of_codes(cells))[:-1]:
        filled = weald.RoughImputer(categorical_features=["x"]).fit_transform(X)["x"]
        filled = filled.to_pylist() if isinstance(X, pa.Table) else list(filled)
        assert filled == [*CODES, CODES[1], CODES[1]]


def forms_of_times(times):
    frame = pd.DataFrame({"x": times})
    yield from (frame, frame.astype(object), frame.astype("category"), pa.table(frame))
    yield from (pl.from_pandas(frame), pl.from_pandas(frame).head(1))


@pytest.mark.parametrize(("then", "now"), [(TOKYO, HOURS), (HOURS, TOKYO)])
def test_times_with_and_without_a_zone_do_not_stand_in_for_each_other(then, now, tmp_path):
    for X in list(forms_of_times(then))[:-1]:
        model = reloaded(tree().fit(X, Y), tmp_path)
        for new in (*forms_of_times(now), {"x": now[0].isoformat()}):
            with pytest.raises(ValueError, match=r"'x' had (a|no) time zone in training"):
                model.predict(new)
        for new in forms_of_times(then.tz_convert("UTC") if then.tz else then):
            assert_array_equal(model.predict(new), Y[: len(new)])
        grid = model.partial_dependence(X, "x")["x"]
        assert len(model.partial_dependence(X, "x", custom_values={"x": grid})) == len(grid)
    with pytest.raises(ValueError, match="mixes times with and without a time zone"):
        tree().fit([[HOURS[0]], [TOKYO[0]]], [0, 1])


LABELS = {
    "zoned": pd.Series(TOKYO),
    "zoned categories": pd.Series(TOKYO).astype("category"),
    "periods": pd.Series(pd.period_range("2023-11", periods=4, freq="M")),
    "intervals": pd.Series(pd.interval_range(8, 12)),
    "cut": pd.cut(pd.Series([1, 7, 15, 150]), [0, 5, 10, 100, 200]),
}


@pytest.mark.parametrize("kind", LABELS)
def test_labels_keep_their_type_and_its_order(kind, tmp_path):
    X, y = [[3], [0], [2], [1]], LABELS[kind][[3, 0, 2, 1]]
    for form in (y, list(y), pa.array(y)):
        if kind == "zoned categories" and isinstance(form, pa.Array):
            continue  # pyarrow drops the zone of a dictionary.
        fitted = weald.DecisionTreeClassifier(**FULL).fit(X, form)
        for model in (fitted, reloaded(fitted, tmp_path)):
            assert list(model.classes_) == list(LABELS[kind])
            assert list(map(str, model.classes_)) == list(map(str, LABELS[kind]))
            assert (model.predict(X) == y).all()
            assert model.score(X, y) == 1
            assert model.predict_table(X)["prediction"].n_unique() == 4


def test_zoned_labels_from_polars_keep_their_zone(tmp_path):
    X, y = [[0], [1], [2], [3]], pl.from_pandas(TOKYO).cast(pl.Datetime("us", "Asia/Tokyo"))
    model = reloaded(weald.DecisionTreeClassifier(**FULL).fit(X, y), tmp_path)
    assert model.predict(X)[0] == dt.datetime(2024, 3, 1, tzinfo=ZoneInfo("Asia/Tokyo"))
    assert (model.predict_table(X)["prediction"] == y).all()


def test_one_long_label_does_not_widen_the_others():
    y = ["a", "b"] * 1000 + ["c" * 20_000]
    tracemalloc.start()
    model = weald.DecisionTreeClassifier(cv=0).fit(np.zeros((len(y), 1)), y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(model.classes_[2]) == 20_000
    assert peak < 5e6


@pytest.mark.parametrize("ordered", [False, True])
def test_a_row_of_a_large_category_reads_only_its_own_level(ordered):
    class Level(str):
        n_read = 0

        def __str__(self):
            Level.n_read += 1
            return str.__str__(self)

    levels = pd.Index([Level(f"level {at}") for at in range(500)], dtype=object)
    X = pd.DataFrame({"x": pd.Categorical.from_codes([7, 400] * 2, levels, ordered)})
    model, Level.n_read = tree().fit(X, [1, 2] * 2), 0
    assert model.predict(X[1:2]) == 2
    assert Level.n_read == 1


def test_levels_that_differ_by_case_or_spaces_get_a_warning():
    X = pl.DataFrame({"town": ["Deal", " Deal ", "DEAL", "Rye"] * 10})
    for form in (X, X.to_pandas().astype("category")):
        with pytest.warns(
            weald.WealdWarning, match="'town' has the levels ' Deal ', 'DEAL', 'Deal'"
        ):
            tree().fit(form, Y * 10)
    model = tree(categorical_features=["town"]).fit(X, Y * 10)
    with pytest.warns(weald.WealdWarning, match="if 'rye ' is training's 'Rye'"):
        model.predict(pl.DataFrame({"town": ["rye "]}))


@pytest.mark.parametrize("kind", [pl.DataFrame, pl.LazyFrame, pd.DataFrame, pa.table], ids=range(4))
def test_an_absent_column_is_given_its_near_match(kind):
    model = tree().fit(pl.DataFrame({"lot_area": Y, "age": Y}), Y)
    with pytest.raises(ValueError, match="rename 'Lot Area' to 'lot_area'"):
        model.predict(kind({"Lot Area": Y, "age": Y}))


def test_a_column_that_is_empty_in_a_large_batch_gets_a_warning(tmp_path):
    X = pl.DataFrame({"area": Y * 50, "town": list("ab") * 100, "rare": [1.0] + [None] * 199})
    model = reloaded(tree().fit(X, Y[::-1] * 50), tmp_path)
    for name in ("area", "town"):
        emptied = X.with_columns(pl.lit(None).alias(name))
        with pytest.warns(weald.WealdWarning, match=f"every row is missing in column '{name}'"):
            model.predict(emptied)
        assert len(model.predict(emptied.head(20))) == 20
    assert len(model.predict(X.tail(150))) == 150


def test_integer_names_are_no_feature_names(tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).random((60, 3)))
    y, forest = X[1].to_numpy() * 2, weald.RandomForestRegressor(9, random_state=0)
    assert SelectFromModel(forest).fit(X, y).transform(X).shape == (60, 1)
    model = reloaded(forest.fit(X, y), tmp_path)
    assert not hasattr(model, "feature_names_in_")
    assert_array_equal(model.predict(X[[2, 0, 1]]), model.predict(X.to_numpy()))
    assert list(forest.fit(X.rename(columns=str), y).feature_names_in_) == ["0", "1", "2"]


def test_forests_on_long_and_short_codes_merge():
    def forest(codes, seed):
        settings = {"categorical_features": [0], "bootstrap": False, "random_state": seed}
        return weald.RandomForestRegressor(1, **settings).fit([[x] for x in codes] * 9, Y * 9)

    parts = forest([2, 10, 3, 200], 0), forest(CODES, 1)
    merged = weald.merge(parts)
    for at, codes in enumerate(([2, 10, 3, 200], CODES)):
        assert_array_equal(merged.predict_trees([[x] for x in codes])[:, at], Y)
