"""Files that an earlier release saved load, and predict what they did, in every later one.

`keep_files.py` writes the folders of tests/format. Nothing in them is ever to be written again.
"""

import json
import pickle

import pytest
from keep_files import ROOT, kept_rows
from models import KEPT, answers

import weald

EXPECTED = {
    path.parent / kind: kept
    for path in sorted(ROOT.glob("*/answers.json"))
    for kind, kept in json.loads(path.read_text()).items()
}


@pytest.mark.parametrize("stem", EXPECTED, ids=lambda stem: f"{stem.parent.name}/{stem.name}")
def test_a_kept_file_gives_its_kept_answers(stem):
    models = [weald.load(stem.with_suffix(".weald"))]
    if stem.parent.name != "v1":  # Its pickles have tests of their own.
        models.append(pickle.loads(stem.with_suffix(".pickle").read_bytes()))
    for model in models:
        assert type(model) is type(KEPT[stem.name][0])
        assert answers(model, kept_rows()) == EXPECTED[stem]


def test_every_estimator_has_a_kept_file():
    public = [getattr(weald, name) for name in weald.__all__]
    public = set(public) - {weald.RFE, weald.RFECV}  # They hold any estimator, and so have no file.
    assert {kind for kind in public if hasattr(kind, "fit")} == {
        type(KEPT[stem.name][0]) for stem in EXPECTED
    }
