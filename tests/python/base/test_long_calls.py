"""Every kind of long call stops on Ctrl-C, and every kind of model works after a fork."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import weald

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")

X = np.random.default_rng(0).random((100_000, 4))
Y = X[:, 0] + np.random.default_rng(1).random(len(X))
ENDLESS = np.broadcast_to(0.5, (50_000_000, 4))
INCOMPLETE = np.where(X < 0.2, np.nan, X)
CHAIN = np.arange(300_000.0)[:, None]

# Left alone, each takes many times the processor time that the test allows.
CALLS = {
    "one huge tree": lambda _: weald.DecisionTreeRegressor(
        cp=None, max_depth=None, min_samples_split=2
    ).fit(CHAIN, CHAIN[:, 0] % 2),
    "unsupervised": lambda _: weald.UnsupervisedForest(5000).fit(X),
    "imputer": lambda _: weald.ProximityImputer(100).fit(INCOMPLETE),
    "predict": lambda forest: forest.predict(ENDLESS),
    "quantiles": lambda forest: forest.predict_quantiles(ENDLESS, 0.5),
    "shap": lambda forest: forest.shap_values(X),
    "dependence": lambda forest: forest.partial_dependence(X, [0, 1], exact=True),
    "proximity": lambda forest: forest.proximity(X, top_k=3),
}


@pytest.fixture(scope="module")
def forest():
    return weald.QuantileForestRegressor(200, n_jobs=2, random_state=0).fit(X[:2000], Y[:2000])


@pytest.mark.parametrize("call", CALLS)
def test_ctrl_c_stops_it(call, forest):
    expected, start = forest.predict(X[:100]), time.process_time()
    # Processor time, unlike the clock, does not depend on what else the machine is doing.
    previous = signal.signal(signal.SIGPROF, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_PROF, 0.2)
    try:
        with pytest.raises(KeyboardInterrupt):
            CALLS[call](forest)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)
    assert time.process_time() - start < 1 + 0.2 * os.cpu_count()
    assert (forest.predict(X[:100]) == expected).all()


def test_a_forked_child_fits_saves_loads_and_answers_with_every_kind(tmp_path):
    script = """
import os, signal, sys, warnings, numpy as np, weald
warnings.simplefilter("ignore")
X = np.random.default_rng(0).random((300, 3))
y, X[::7, 1] = X[:, 0].copy(), np.nan
def work():
    for model, method in [
        (weald.DecisionTreeRegressor(), "shap_values"),
        (weald.QuantileForestRegressor(9), "predict_interval"),
        (weald.UnsupervisedForest(9), "proximity"),
        (weald.ProximityImputer(2, 9), "transform"),
    ]:
        model.set_params(n_jobs=2, random_state=0).fit(X, y).save(sys.argv[1])
        yield getattr(weald.load(sys.argv[1]), method)(X).tolist()
expected = list(work())
if os.fork() == 0:
    signal.alarm(30)
    os._exit(0 if list(work()) == expected else 1)
assert os.wait()[1] == 0
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "model.weald"], check=True)
