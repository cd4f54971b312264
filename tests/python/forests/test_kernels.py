"""Tables on which rounding, or the order of search, could decide a split."""

import pickle

import numpy as np
import pytest

import weald


def test_a_lone_value_among_missing_ones_is_split_off_at_a_real_threshold():
    rng, n_missing = np.random.default_rng(0), 20_000
    x = np.r_[2.0, np.full(n_missing, np.nan), 1.0][:, None]
    y = np.r_[1e3 + rng.random(), rng.random(n_missing) / 100, 0]
    forest = weald.RandomForestRegressor(20, max_depth=1, random_state=0).fit(x, y)
    drew_it = forest.in_bag()[0] > 0
    assert drew_it.any()
    assert (forest.predict_trees(x[:1])[0, drew_it] > 100).all()
    assert pickle.loads(pickle.dumps(forest)).predict(x[:1]) == forest.predict(x[:1])


@pytest.mark.parametrize("n_rows", [50, 300, 5000])
def test_a_tie_favours_neither_few_values_nor_many(n_rows):
    x = np.random.default_rng(0).random(n_rows)
    X, y = np.c_[x, x > 0.37], x > 0.37
    forest = weald.RandomForestClassifier(400, max_features=None, random_state=0).fit(X, y)
    assert forest.feature_importances_ == pytest.approx([0.5, 0.5], abs=0.1)
