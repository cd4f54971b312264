"""Out-of-bag results find the rows that each tree left out, whatever the table and its labels."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from weald import RandomForestClassifier, RandomForestRegressor


def test_truncation_scores_the_right_rows_of_a_wide_row_major_table():
    X = np.random.default_rng(0).random((600, 300))
    native = RandomForestRegressor(20, random_state=0, n_jobs=1).fit(X, X[:, 0])._native
    whole = {"n_trees": 20, "limits": {"min_samples_split": 6, "max_depth": None}}
    found = native.predict_truncated(native.schema.plain_rows(X), [whole], True, 1)
    assert_allclose(found[0], native.oob_predictions)


def test_a_classifier_may_have_the_labels_of_an_unsupervised_forest():
    X = np.random.default_rng(0).random((60, 3))

    def proximity(first, second):
        y = np.where(X[:, 0] < 0.5, first, second)
        return RandomForestClassifier(20, random_state=0).fit(X, y).proximity(X, kind="oob")

    assert_array_equal(proximity("(real)", "(shuffled)"), proximity("a", "b"))
