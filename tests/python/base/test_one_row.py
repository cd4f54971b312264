"""A row alone takes a path of its own, which must give the bits that a batch does."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from models import KINDS, answers, fit, new_rows, training_table
from numpy.testing import assert_array_equal

import weald


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("length", [1, 3])
def test_few_rows_of_every_kind_of_column(kind, length):
    parts = [answers(fit(kind), part) for part in new_rows().iter_slices(length)]
    for method, whole in answers(fit(kind), new_rows()).items():
        assert [answer for part in parts for answer in part[method]] == whole


@pytest.mark.parametrize("n_trees", [1, 255, 256, 257, 600])
def test_any_number_of_trees_from_many_threads(n_trees):
    table = training_table().select("area", "town", "street", "price")
    forest = weald.RandomForestRegressor(n_trees, random_state=0).fit(table, "price")
    with ThreadPoolExecutor(8) as pool:
        alone = np.hstack(list(pool.map(forest.predict, table.iter_slices(1))))
    assert_array_equal(alone, forest.predict(table))
