"""What a pickle names, and how it outlasts changes to the classes in it."""

import io
import pickle
import pkgutil
import sys
from dataclasses import dataclass, field

import pytest
from models import KINDS, fit, training_table

import weald
from weald._base.estimator import Fitted
from weald._base.pickling import CLASSES
from weald._old_pickles import OLD_NAMES, keep_names

X, y = [[1], [2], [3], [4]] * 10, [1, 2, 3, 4] * 10


@dataclass(eq=False, repr=False)
class Custom(weald.RandomForestRegressor):
    notes: list = field(default_factory=list)


def names_in_weald(thing):
    names = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            names.add(f"{module}.{name}")
            return super().find_class(module, name)

    assert type(Recorder(io.BytesIO(pickle.dumps(thing))).load()) is type(thing)
    return {name for name in names if name.startswith("weald")}


def test_a_pickle_names_one_public_function():
    things = [
        *map(fit, KINDS),
        weald.RandomForestClassifier(),
        weald.tune(weald.RandomForestRegressor(5), X, y, {"max_depth": [1, 3]}),
        weald.tune(weald.DecisionTreeRegressor(), X, y, {"max_depth": [1, 3]}),
        fit("forest_classifier").evaluate(training_table()),
        weald.Report("<p>"),
        Custom(2).fit(X, y),
    ]
    for thing in things:
        assert names_in_weald(thing) == {"weald.from_pickle"}, thing


def test_what_an_older_pickle_lacks_gets_its_default():
    model = Custom(2).fit(X, y)
    expected = model.predict(X).tolist()
    for name in "notes", "min_samples_leaf":
        del vars(model)[name]
    del vars(model._state)["weights"]
    twin = pickle.loads(pickle.dumps(model))
    assert vars(twin).items() >= vars(Custom(2)).items()
    assert vars(twin._state)["weights"] is None
    assert twin.predict(X).tolist() == expected


def test_each_old_name_leads_to_its_object():
    assert {path: pkgutil.resolve_name(path) for path in OLD_NAMES} == OLD_NAMES


def test_a_class_is_found_after_its_module_and_name_are_gone():
    keep_names({"weald._gone.state.Former": Fitted})
    try:
        assert pickle.loads(b"cweald._gone.state\nFormer\n.") is Fitted
        assert type(weald.from_pickle("Former")) is Fitted
    finally:
        del sys.modules["weald._gone.state"], sys.modules["weald._gone"], CLASSES["Former"]


def test_an_unknown_class_is_put_down_to_a_newer_release():
    newer = pickle.dumps(weald.RoughImputer()).replace(b"RoughImputer", b"LaterImputer")
    with pytest.raises(ValueError, match=r"newer weald.*LaterImputer"):
        pickle.loads(newer)
