"""A few rows of a sparse frame are predicted on the calling thread, and so also after a fork."""

import os
import subprocess
import sys

import pytest


@pytest.mark.skipif(os.name != "posix", reason="needs fork")
def test_a_forked_child_predicts_a_few_rows_of_a_sparse_frame():
    script = """
import os, signal, numpy as np, pandas as pd, weald
X = np.eye(200)
frame = pd.DataFrame(X).add_prefix("word").astype(pd.SparseDtype(float, 0.0))
model = weald.RandomForestRegressor(3, random_state=0).fit(frame, np.arange(200))
expected = model.predict(X[:5])
assert np.array_equal(model.predict(frame[:5]), expected)
if os.fork() == 0:
    signal.alarm(10)
    os._exit(0 if np.array_equal(model.predict(frame[:5]), expected) else 1)
assert os.wait()[1] == 0
"""
    subprocess.run([sys.executable, "-c", script], check=True)
