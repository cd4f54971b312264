"""Keep a file and a pickle of each kind of model, for later releases to open.

`python tests/python/keep_files.py v2` adds to tests/format/v2 each of `models.KEPT` that it lacks.
"""

import json
import pickle
import sys
from pathlib import Path

import polars as pl
from models import KEPT, answers, fit

ROOT = Path(__file__).parents[1] / "format"


def kept_rows():
    return pl.read_json(ROOT / "v1" / "rows.json").with_columns(pl.col("built").str.to_date())


def keep(folder):
    folder.mkdir(exist_ok=True)
    path = folder / "answers.json"
    kept = json.loads(path.read_text()) if path.exists() else {}
    for kind in KEPT:
        if kind not in kept:
            model = fit(kind)
            model.save(folder / f"{kind}.weald", oob_predictions=True)
            (folder / f"{kind}.pickle").write_bytes(pickle.dumps(model, protocol=4))
            kept[kind] = answers(model, kept_rows())
    lines = [f"{json.dumps(kind)}: {json.dumps(found)}" for kind, found in kept.items()]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    keep(ROOT / sys.argv[1])
