"""A dict, or a list of them, gives the answers that the same rows give as a frame."""

import datetime as dt
import json

import numpy as np
import polars as pl
import pytest
from models import FULL
from numpy.testing import assert_array_equal

import weald

RANDOM = np.random.default_rng(0)
SECONDS = pl.Series(RANDOM.integers(0, 10**15, (60,))).cast(pl.Datetime("us"))
TABLE = pl.DataFrame(
    {
        "area": RANDOM.random(60),
        "depot": RANDOM.integers(3, size=60),
        "town": RANDOM.choice(["Rye", "Hove"], 60),
        "sold": RANDOM.random(60) < 0.5,
        "day": SECONDS.shuffle(1).dt.date(),
        "clock": SECONDS.shuffle(2),
        "instant": SECONDS.shuffle(3)
        .dt.replace_time_zone("UTC")
        .dt.convert_time_zone("Asia/Tokyo"),
    }
)
TABLE = TABLE.select(pl.when(pl.Series(RANDOM.random(60) > 0.1)).then(x) for x in TABLE.columns)
Y = RANDOM.random(60)
RECORD = TABLE.drop_nulls().row(0, named=True)


def fit(table=TABLE):
    forest = weald.RandomForestRegressor(20, categorical_features=[1], random_state=0)
    return forest.fit(table, Y)


def as_json(records):
    return json.loads(json.dumps(records, default=lambda time: time.isoformat()))


@pytest.mark.parametrize("table", [TABLE, TABLE.with_columns(time=SECONDS.dt.time())])
def test_records_give_the_answers_of_a_frame(table):
    model = fit(table)
    expected = model.predict(table)
    for records in (table.to_dicts(), as_json(table.to_dicts())):
        assert_array_equal(model.predict(records), expected)
        assert_array_equal([model.predict(record)[0] for record in records], expected)
        assert_array_equal(model.shap_values(records), model.shap_values(table))
        scored = [record | {"y": y, "extra": [1]} for record, y in zip(records, Y, strict=True)]
        assert model.score(scored, "y") == model.score(table, Y)
    assert records == as_json(table.to_dicts())
    assert_array_equal([model.predict(row)[0] for row in table.iter_slices(1)], expected)


def test_one_row_keeps_its_nanoseconds():
    X = pl.DataFrame({"x": pl.Series([100, 900]).cast(pl.Datetime("ns"))})
    model = weald.DecisionTreeRegressor(**FULL).fit(X, [0, 1])
    assert [model.predict(row)[0] for row in X.iter_slices(1)] == [0, 1]


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"day": "01/02/2024"}, ValueError, "'day' held dates .* '01/02/2024' here.*ISO 8601"),
        ({"day": 20240201}, ValueError, "'day' held dates .* numbers here"),
        ({"instant": "2024-02-01T09:00"}, ValueError, "'instant' had a time zone"),
        ({"clock": dt.datetime.now(dt.UTC)}, ValueError, "'clock' had no time zone"),
        ({"area": "3"}, ValueError, "'area' held numbers .* text here"),
        ({"area": [1, 2]}, TypeError, "a dict is one record.*polars.DataFrame"),
    ],
)
def test_a_bad_record_is_refused(change, error, message):
    with pytest.raises(error, match=message):
        fit().predict(RECORD | change)


def test_absent_keys_and_new_levels_are_named():
    model = fit()
    renamed = {key.title() if key == "town" else key: value for key, value in RECORD.items()}
    with pytest.raises(ValueError, match="rename 'Town' to 'town'"):
        model.predict(renamed)
    with pytest.raises(ValueError, match="record 1 lacks the key 'town'"):
        model.predict([RECORD, renamed])
    for change in ({"town": "Deal"}, {"depot": 7}):
        with pytest.warns(weald.WealdWarning, match="not seen in training"):
            model.predict(RECORD | change)


def test_the_order_of_keys_is_never_taken_for_positions():
    model = weald.DecisionTreeRegressor(**FULL).fit([[0, 1], [1, 0]], [3, 4])
    assert model.predict({"x1": 0, "x0": 1}) == 4
    with pytest.raises(ValueError, match="need the keys x0, x1"):
        model.predict({"a": 0, "b": 1})


def test_an_imputer_fills_records():
    imputer = weald.RoughImputer().fit(pl.DataFrame({"n": [1, 3, 9], "t": ["a", "b", "b"]}))
    assert imputer.transform({"t": None, "n": None, "id": 1}) == {"t": "b", "n": 3, "id": 1}
    assert imputer.transform([{"t": "a", "n": None}]) == [{"t": "a", "n": 3}]
