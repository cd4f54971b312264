"""Check an installed wheel, in an environment that holds nothing but its dependencies."""

import pickle
from importlib import resources
from importlib.util import find_spec

import polars as pl

import weald

optional = [name for name in ("pandas", "pyarrow", "matplotlib", "dask", "onnx") if find_spec(name)]
assert not optional, f"the base install brought in {optional}"

for name in ("py.typed", "_weald.pyi"):
    assert resources.files(weald).joinpath(name).is_file(), f"the wheel lacks {name}"

trees = pl.DataFrame(
    {
        "leaf": ["needle", "lobed", "oval", "oval"] * 25,
        "height": [30.0, None, 25.0, 8.0] * 25,
        "species": ["pine", "oak", "beech", "hazel"] * 25,
    }
)
forest = weald.RandomForestClassifier(random_state=1).fit(trees, "species")
restored = pickle.loads(pickle.dumps(forest))
assert restored.predict(trees).tolist() == trees["species"].to_list()
