"""Threads, forks, Ctrl-C and the progress bar."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_limits

from weald import RandomForestClassifier, RandomForestRegressor
from weald._base.threads import thread_count

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")

X = np.random.default_rng(0).random((200, 5))
Y = X[:, 0] + X[:, 1] ** 2


@pytest.mark.parametrize(
    ("forest", "y", "out_of_bag"),
    [
        (RandomForestRegressor, Y, "oob_prediction_"),
        (RandomForestClassifier, Y.round(), "oob_decision_function_"),
    ],
)
def test_one_seed_gives_the_same_bits_on_any_number_of_threads(forest, y, out_of_bag):
    rows = np.random.default_rng(1).random((3000, 5))

    def results(n_jobs):
        model = forest(37, n_jobs=n_jobs, random_state=3).fit(X, y, sample_weight=X[:, 2])
        return [
            model.apply(rows),
            model.predict_trees(rows),
            model.predict_table(rows),
            getattr(model, out_of_bag),
            model.oob_curve_,
            model.error_curve(X, y),
            model.feature_importances_,
        ]

    for one, two, seven in zip(results(1), results(2), results(7), strict=True):
        assert_array_equal(one, two)
        assert_array_equal(one, seven)


def test_a_row_alone_is_predicted_as_it_is_in_a_batch():
    model = RandomForestRegressor(random_state=0).fit(X, Y)
    assert_array_equal([model.predict(row[None])[0] for row in X], model.predict(X))


def test_python_threads_can_fit_and_predict_at_once():
    shared = RandomForestRegressor(30, n_jobs=2, random_state=0).fit(X, Y)

    def work(seed):
        own = RandomForestRegressor(30, n_jobs=2, random_state=seed).fit(X, Y)
        return own.predict(X) + shared.predict(X)

    with ThreadPoolExecutor(6) as pool:
        assert_array_equal(list(pool.map(work, range(24))), [work(seed) for seed in range(24)])


def test_n_jobs_follows_the_conventions_of_joblib_and_threadpoolctl():
    cores = thread_count(None)
    assert [thread_count(n) for n in (3, -1, -2, -999)] == [3, cores, max(cores - 1, 1), 1]
    with threadpool_limits(1):
        assert [thread_count(None), thread_count(3)] == [1, 3]
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        assert joblib.Parallel(2)([joblib.delayed(thread_count)(None)]) == [1]


@pytest.mark.parametrize(("backend", "n_threads"), [("threading", 4), ("multiprocessing", 1)])
def test_joblibs_other_workers_share_the_cores(backend, n_threads):
    script = f"""
import joblib
from weald._base import threads
threads._limits = lambda: (12, [])
def counts(n_jobs):
    calls = [joblib.delayed(threads.thread_count)(n) for n in (None, 5)]
    return joblib.Parallel(n_jobs, backend={backend!r})(calls)
assert counts(1) == [12, 5]
assert counts(3) == [{n_threads}, 5]
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(("progress", "shown"), [(True, True), (False, False), ("auto", False)])
def test_off_a_terminal_the_bar_shows_only_on_request(capsys, progress, shown):
    RandomForestRegressor(12, progress=progress).fit(X, Y)
    printed = capsys.readouterr()
    assert printed.out == ""
    assert "12/12" in printed.err if shown else printed.err == ""


@posix_only
def test_a_forked_child_fits_and_predicts_as_its_parent_does():
    script = """
import os, signal, numpy as np, polars as pl, weald
X = np.random.default_rng(0).random((10_000, 3))
table = pl.DataFrame(X).with_columns(y=pl.Series(np.where(X[:, 0] > X[:, 1], "a", "b")))
def work():
    model = weald.RandomForestClassifier(20, n_jobs=2, random_state=0).fit(table, "y")
    return np.vstack([model.predict_proba(table), model.predict_proba(X[:64])])
expected = work()
if os.fork() == 0:
    signal.alarm(10)
    os._exit(0 if np.array_equal(work(), expected) else 1)
assert os.wait()[1] == 0
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@posix_only
def test_ctrl_c_stops_a_long_fit_and_leaves_the_process_usable():
    script = """
import signal, time, numpy as np, weald
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts without it.
X = np.arange(400_000.0)[:, None]
many_trees = weald.RandomForestRegressor(100_000), X[:5000]
one_huge_tree = weald.RandomForestRegressor(1, bootstrap=False, min_samples_split=2), X
for model, rows in (many_trees, one_huge_tree):
    try:
        print("fitting", flush=True)
        model.fit(rows, rows[:, 0] % 2)
    except KeyboardInterrupt:
        print("interrupted", flush=True)
    before = time.process_time()
    time.sleep(0.2)
    assert time.process_time() - before < 0.05, "workers are still running"
    assert not hasattr(model, "n_nodes_")
    assert model.set_params(n_estimators=3).fit(X[:9], [4] * 9).predict(X[:1]) == 4
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as child:
        try:
            for _ in range(2):
                assert child.stdout.readline() == b"fitting\n"
                time.sleep(0.5)
                child.send_signal(signal.SIGINT)
                sent = time.monotonic()
                assert child.stdout.readline() == b"interrupted\n"
                assert time.monotonic() - sent < 3  # Either fit would run for minutes.
            assert child.wait() == 0
        finally:
            child.kill()
