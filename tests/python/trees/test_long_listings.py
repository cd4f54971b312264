"""Listing a huge tree stops on Ctrl-C."""

import os
import signal
import time

import numpy as np
import pytest

import weald

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals")


def test_ctrl_c_stops_the_rules_of_a_huge_tree():
    # Paths through noise name many features, so these rules take many times what the test allows.
    X = np.random.default_rng(0).random((300_000, 21))
    forest = weald.RandomForestRegressor(1, max_features=1, min_samples_split=2, random_state=0)
    tree = forest.fit(X[:, 1:], X[:, 0]).tree(0)
    previous, start = signal.signal(signal.SIGPROF, signal.default_int_handler), time.process_time()
    signal.setitimer(signal.ITIMER_PROF, 0.05)
    try:
        with pytest.raises(KeyboardInterrupt):
            tree.rules()
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)
    assert time.process_time() - start < 0.6
