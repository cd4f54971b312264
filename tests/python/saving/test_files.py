"""Saving, loading and pickling."""

import copy
import datetime as dt
import enum
import os
import pickle
import signal
import uuid
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from models import KINDS, answers, fit, new_rows, training_table
from numpy.testing import assert_array_equal, assert_equal
from sklearn.base import clone
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import RepeatedKFold

import weald

X = np.arange(40.0)[:, None]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.weald"


@pytest.fixture
def reloaded(path):
    def save_and_load(model, **options):
        model.save(path, **options)
        return weald.load(path)

    return save_and_load


def fitted_attributes(model):
    names = [name for name in dir(model) if name.endswith("_") and not name.startswith("_")]
    found = {name: getattr(model, name) for name in names if hasattr(model, name)}
    return {name: x.rows() if isinstance(x, pl.DataFrame) else x for name, x in found.items()}


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_comes_back_whole(kind, reloaded):
    model = fit(kind)
    twins = reloaded(model, oob_predictions=True), pickle.loads(pickle.dumps(model))
    for twin in (*twins, copy.deepcopy(model)):
        assert type(twin) is type(model)
        assert twin.get_params() == model.get_params()
        assert_equal(fitted_attributes(twin), fitted_attributes(model))
        assert_equal(answers(twin, new_rows()), answers(model, new_rows()))
        if hasattr(model, "score"):
            assert twin.score(training_table()) == model.score(training_table())


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_is_saved_again_to_the_same_bytes(kind, path, reloaded):
    twin = reloaded(fit(kind))
    first = path.read_bytes()
    twin.save(path)
    assert path.read_bytes() == first


def test_a_loaded_forest_has_the_same_bags_nodes_and_sizes(reloaded):
    forest = fit("forest_classifier")
    twin = reloaded(forest)
    assert_array_equal(twin.in_bag(), forest.in_bag())
    assert_array_equal(twin.apply(new_rows()), forest.apply(new_rows()))
    forest = fit("forest_regressor")
    assert reloaded(forest).tree(1).nodes().equals(forest.tree(1).nodes())


def test_a_pickle_holds_the_file_format():
    assert b"\x89WEALD\r\n" in pickle.dumps(fit("forest_regressor"))


def test_out_of_bag_predictions_are_left_out_unless_asked_for(path, reloaded):
    forest = weald.RandomForestRegressor(20, random_state=0).fit(X, np.sin(X[:, 0]))
    twin = reloaded(forest)
    assert twin.oob_error_ == forest.oob_error_
    assert_array_equal(twin.oob_curve_, forest.oob_curve_)
    with pytest.raises(AttributeError, match="oob_predictions=True"):
        _ = twin.oob_prediction_


@pytest.mark.parametrize("decimals", [1, 15])
def test_a_file_is_a_seventh_of_scikit_learns_pickle_and_loses_nothing(decimals, path, reloaded):
    # Rounded values give thresholds that recur, in all columns but the last.
    x = np.random.default_rng(0).normal(size=(700, 4))
    x[:, :3] = x[:, :3].round(decimals)
    y = x.sum(axis=1)
    ours = weald.RandomForestRegressor(20, random_state=0).fit(x, y)
    theirs = RandomForestRegressor(20, min_samples_split=4, max_features=1, random_state=0)
    twin = reloaded(ours)
    assert 7 * path.stat().st_size < len(pickle.dumps(theirs.fit(x, y)))
    for at in (0, 19):
        for field in ("threshold", "value", "impurity"):
            own, loaded = (getattr(model.estimators_[at].tree_, field) for model in (ours, twin))
            assert_array_equal(own, loaded)


def test_a_saved_forest_does_not_grow_with_the_training_rows(path):
    sizes = []
    for n_rows in (200, 20_000):
        x = np.random.default_rng(0).random((n_rows, 3))
        weald.RandomForestRegressor(5, max_depth=2, random_state=0).fit(x, x.sum(1)).save(path)
        sizes.append(path.stat().st_size)
    assert sizes[1] < sizes[0] + 100


@pytest.mark.parametrize(
    "labels",
    [
        np.array([3, -1], np.int8),
        np.array([2**64 - 1, 0], np.uint64),
        np.array([1, 2], np.float32),
        np.array([True, False]),
        np.array(["é", "longer"]),
        np.array([b"a", b"bc"]),
        np.array(["2020-01-01T00:00:00.000000001", "2021"], "M8[ns]"),
        np.array([1, 2], "m8[ms]"),
        pl.Series(["\0", '"}']),
        pl.Series([2**100, 1], dtype=pl.Int128),
        pl.Series([dt.date(2020, 1, 1), dt.date(1, 1, 1)]),
        pl.Series([dt.time(1), dt.time(2)]),
        pl.Series([Decimal(1), Decimal(2)]),
        np.array([uuid.UUID(int=1), uuid.UUID(int=2)]),
    ],
    ids=lambda labels: f"{labels.dtype} {labels[1]}",
)
def test_labels_keep_their_type(labels, reloaded):
    model = weald.RandomForestClassifier(3).fit(X, labels[[0, 1] * 20])
    classes = reloaded(model).classes_
    assert_array_equal(classes, model.classes_, strict=True)
    assert list(map(type, classes)) == list(map(type, model.classes_))


def test_labels_that_need_code_are_saved_as_text(reloaded):
    size = enum.StrEnum("size", ["small", "large"])
    model = weald.RandomForestClassifier(3).fit(X, np.array([*size] * 20, dtype=object))
    with pytest.warns(weald.WealdWarning, match="saved as text"):
        assert reloaded(model).classes_.tolist() == ["large", "small"]


@pytest.mark.parametrize(
    "parameters",
    [
        {"random_state": np.random.RandomState(1), "max_depth": np.int16(4), "cp": 0.0},
        {"random_state": np.random.default_rng(1), "cv": np.arange(40) % 3},
        {"random_state": 2**64 - 1, "cv": RepeatedKFold(n_splits=2, n_repeats=2, random_state=0)},
        {"random_state": 0, "class_weight": {0: 1.5, np.int64(1): 2}, "monotonic_cst": (1,)},
        {"random_state": 0, "categorical_features": {0}, "cv": pl.Series(["a", "b"] * 20)},
    ],
)
def test_a_loaded_models_parameters_give_the_same_fit(parameters, reloaded):
    y = np.arange(40) // 13 % 2
    model = weald.DecisionTreeClassifier(**parameters).fit(X, y)
    assert clone(reloaded(model)).fit(X, y).cp_table_.equals(clone(model).fit(X, y).cp_table_)


def test_a_parameter_that_needs_code_is_left_out_by_name(reloaded):
    folds = iter([(range(20), range(20, 40))])
    model = weald.DecisionTreeRegressor(cv=folds).fit(X, X[:, 0])
    with pytest.warns(weald.WealdWarning, match="cv is left out"):
        assert reloaded(model).cp_table_.equals(model.cp_table_)


def test_only_a_fitted_estimator_of_wealds_own_is_saved(path):
    class Custom(weald.RandomForestRegressor):
        pass

    with pytest.raises(NotFittedError):
        weald.RandomForestRegressor().save(path)
    with pytest.raises(TypeError, match="Custom is a subclass"):
        Custom(2).fit(X, X[:, 0]).save(path)
    assert not path.exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda file: b"", "truncated"),
        (lambda file: file[:5], "truncated"),
        (lambda file: file[:20], "truncated"),
        (lambda file: file[:-1], "truncated"),
        (lambda file: file + b"\n", "damaged"),
        (lambda file: file[:-9] + bytes([file[-9] ^ 4]) + file[-8:], "checksum"),
        (lambda file: file[:8] + b"\11" + file[9:], r"newer weald.*\(version 9\)"),
        (pickle.dumps, "not a weald model"),
    ],
    ids=["empty", "in the mark", "in the header", "at the end", "longer", "bit", "newer", "other"],
)
def test_a_bad_file_is_refused_with_the_reason(change, message, path):
    fit("forest_regressor").save(path)
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(ValueError, match=message):
        weald.load(path)


@pytest.mark.parametrize(
    "metadata",
    [
        '{"estimator":"system","parameters":{},"fitted":{}}',
        '{"estimator":"RandomForestClassifier","parameters":{"n_jobs":{"eval":"1"}},"fitted":{}}',
        '{"estimator":"RandomForestClassifier","parameters":{"predict":1},"fitted":{}}',
        (
            '{"estimator":"RandomForestClassifier","parameters":{},'
            '"fitted":{"classes":{"array":["<i8",[1],[0]]},"target_name":null}}'
        ),
        '{"estimator":' + "[" * 100_000,
    ],
    ids=["class", "tag", "parameter", "classes", "depth"],
)
def test_metadata_is_only_data(metadata, path):
    weald._weald.save(fit("forest_classifier")._native, metadata, False, str(path), 1)
    with pytest.raises(ValueError, match="metadata"):
        weald.load(path)


@pytest.mark.parametrize("kind", ["forest_regressor", "forest_classifier", "tree_classifier"])
def test_a_file_without_metadata_loads_with_its_settings(kind, path):
    model = fit(kind)
    weald._weald.save(model._native, "", False, str(path), 1)  # As the crate's `save` does.
    twin = weald.load(path)
    assert_equal(answers(twin, new_rows()), answers(model, new_rows()))
    for name in {"n_estimators", "random_state", "max_features", "missing"} & set(vars(model)):
        assert getattr(twin, name) == getattr(model, name)
    twin._check_parameters()


def test_missing_files_and_folders_are_os_errors(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        weald.load(tmp_path / "absent")
    with pytest.raises(FileNotFoundError, match="absent"):
        fit("tree_regressor").save(tmp_path / "absent" / "model.weald")
    (tmp_path / "folder").mkdir()
    with pytest.raises(IsADirectoryError):
        fit("tree_regressor").save(tmp_path / "folder")
    assert [file.name for file in tmp_path.iterdir()] == ["folder"]


def test_a_save_that_fails_halfway_leaves_the_old_file_whole(path):
    resource = pytest.importorskip("resource")
    path.write_bytes(b"the old file")
    model, limits = fit("forest_regressor"), resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            model.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert path.read_bytes() == b"the old file"
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="needs modes and links")
def test_saving_over_a_file_keeps_its_mode_and_follows_a_link(path):
    path.touch(0o600)
    link = path.with_name("current")
    link.symlink_to(path)
    fit("tree_regressor").save(link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert isinstance(weald.load(path), weald.DecisionTreeRegressor)


def test_a_chain_thousands_deep_is_saved(tree_classifier, reloaded):
    x = np.arange(5000.0)[:, None]
    assert_array_equal(reloaded(tree_classifier().fit(x, x[:, 0] % 2)).predict(x), x[:, 0] % 2)


@pytest.mark.parametrize(
    "metadata",
    [
        '{"estimator":"Novelty","parameters":{},"fitted":{}}',
        '{"estimator":"RandomForestRegressor","parameters":{"Novelty":1},"fitted":{}}',
        '{"estimator":"RandomForestRegressor","parameters":{},"fitted":{"Novelty":1}}',
    ],
    ids=["class", "parameter", "fitted"],
)
def test_an_unknown_name_is_put_down_to_a_newer_release(metadata, path):
    weald._weald.save(fit("forest_regressor")._native, metadata, False, str(path), 1)
    with pytest.raises(ValueError, match=r"saved by a newer weald.*Novelty"):
        weald.load(path)
