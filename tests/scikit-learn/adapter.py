"""Runs scikit-learn's own tests, from its installed package, on weald's classes.

This is a pytest plugin; `make test-sklearn` runs it. Before the tests are imported, it puts each of
weald's classes in the place of scikit-learn's, with scikit-learn's defaults. A test that
`differences.toml` lists must fail, and any other must pass. One that is listed under `wording` must
pass but for the text of its messages. One that uses no class of weald's is counted as skipped.
"""

import dataclasses
import inspect
import re
import tomllib
from pathlib import Path

import pytest
import sklearn.ensemble
import sklearn.tree

import weald

REPLACED = {
    sklearn.ensemble: [
        "ExtraTreesClassifier",
        "ExtraTreesRegressor",
        "IsolationForest",
        "RandomForestClassifier",
        "RandomForestRegressor",
    ],
    sklearn.tree: [
        "DecisionTreeClassifier",
        "DecisionTreeRegressor",
        "ExtraTreeClassifier",
        "ExtraTreeRegressor",
    ],
}
LISTED = tomllib.loads(Path(__file__).with_name("differences.toml").read_text("utf-8"))
LISTED_VERSION = LISTED.pop("version")

used = set()
"""The classes of weald's that the current test has used."""


def with_defaults_of(theirs):
    name = theirs.__name__
    ours = getattr(
        weald, name.replace("ExtraTreeC", "DecisionTreeC").replace("ExtraTreeR", "DecisionTreeR")
    )
    defaults = {name: own.default for name, own in inspect.signature(theirs).parameters.items()}
    defaults |= {"cv": 0, "categorical_features": None}
    fields = [
        (own.name, own.type, dataclasses.field(default=defaults[own.name], kw_only=own.kw_only))
        for own in dataclasses.fields(ours)
        if own.name in defaults
    ]

    def note_use(self, attribute):
        used.add(name)
        return object.__getattribute__(self, attribute)

    namespace = {"__module__": __name__, "__getattribute__": note_use}
    kind = dataclasses.make_dataclass(
        name, fields, bases=(ours,), namespace=namespace, eq=False, repr=False
    )
    kind.__module__ = __name__
    return kind


for module, names in REPLACED.items():
    for name in names:
        globals()[name] = with_defaults_of(getattr(module, name))  # For pickle to find.
        setattr(module, name, globals()[name])


def listing(item):
    """The kind of difference that a test is listed under, and the reason."""
    for kind, entries in LISTED.items():
        for entry in entries:
            if any(re.fullmatch(rf"(?:{test})(\[.*)?", item.name) for test in entry["tests"]):
                return kind, f"{kind}: {entry['reason']}"
    return None, None


def pytest_collection_modifyitems(items):
    for item in items:
        if not sklearn.__version__.startswith(f"{LISTED_VERSION}."):
            item.add_marker(pytest.mark.skip(f"differences.toml is for version {LISTED_VERSION}"))
        kind, reason = listing(item)
        if kind not in (None, "wording"):
            item.add_marker(pytest.mark.xfail(reason=reason, strict=True))


def whatever_the_message(check):
    return lambda *arguments, **keywords: check(*arguments, **keywords | {"match": None})


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    kind, reason = listing(item)
    used.clear()
    with pytest.MonkeyPatch.context() as patch:
        for name in ("raises", "warns") if kind == "wording" else ():
            patch.setattr(pytest, name, whatever_the_message(getattr(pytest, name)))
        result = yield
    if not used:
        pytest.skip("it uses none of weald's classes")
    if kind == "wording":
        pytest.xfail(reason)
    return result


def pytest_terminal_summary(terminalreporter):
    reasons = [report.wasxfail for report in terminalreporter.stats.get("xfailed", [])]
    for kind in LISTED:
        count = sum(reason.startswith(f"{kind}:") for reason in reasons)
        terminalreporter.write_line(f"listed as {kind}: {count}")
