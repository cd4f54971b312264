"""Groups and rows of no weight do not hide that every tree drew every row."""

import numpy as np
import pytest

import weald

X = np.random.default_rng(0).random((60, 3))
DESIGNS = {
    "groups": {"groups": np.arange(60) // 3},
    "a row of no weight": {"sample_weight": np.arange(60) > 0},
    "both": {"groups": np.arange(60) // 3, "sample_weight": np.arange(60) > 0},
}


def forest(**settings):
    return weald.RandomForestRegressor(10, bootstrap=False, random_state=0, **settings)


@pytest.mark.parametrize("design", DESIGNS)
def test_out_of_bag_proximities_are_refused(design):
    with pytest.raises(ValueError, match="no row is out of bag"):
        forest().fit(X, X[:, 0], **DESIGNS[design]).proximity(X, kind="oob")
    assert forest(max_samples=0.5).fit(X, X[:, 0], **DESIGNS[design]).proximity(X, kind="oob").any()


@pytest.mark.parametrize("design", DESIGNS)
def test_tuning_names_the_cause(design):
    with pytest.raises(ValueError, match="none is out of bag"):
        weald.tune(forest(), X, X[:, 0], {"min_samples_leaf": [1, 3]}, **DESIGNS[design])
