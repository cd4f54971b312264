"""Files that were saved in format 1 load, and predict what they did, in every later release.

Nothing in tests/format/v1 is ever to be written again.
"""

import json
from pathlib import Path

import polars as pl
import pytest
from models import KINDS, answers

import weald

FOLDER = Path(__file__).parents[2] / "format" / "v1"
EXPECTED = json.loads((FOLDER / "answers.json").read_text())


@pytest.mark.parametrize("kind", EXPECTED)
def test_a_kept_file_gives_its_kept_answers(kind):
    rows = pl.read_json(FOLDER / "rows.json").with_columns(pl.col("built").str.to_date())
    model = weald.load(FOLDER / f"{kind}.weald")
    assert type(model) is type(KINDS[kind][0])
    assert answers(model, rows) == EXPECTED[kind]


def test_every_estimator_has_a_kept_file():
    public = [getattr(weald, name) for name in weald.__all__]
    assert {kind for kind in public if hasattr(kind, "fit")} == {
        type(KINDS[kind][0]) for kind in EXPECTED
    }
