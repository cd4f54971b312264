"""Tables on which forests go wrong at default settings, unless they guard against it."""

import itertools
from contextlib import nullcontext

import numpy as np
import polars as pl
import pytest

import weald
from weald import RandomForestClassifier, RandomForestRegressor

SEEDS = range(3)


def errors(forest, table, target):
    """Held-out and out-of-bag error (RMSE or error rate), averaged over seeds and splits."""
    results = []
    for seed in SEEDS:
        in_test = np.random.default_rng(seed).random(len(table)) < 0.4
        model = forest(100, random_state=seed).fit(table.filter(~in_test), target)
        held_out = model.evaluate(table.filter(in_test)).metrics
        if forest is RandomForestRegressor:
            results.append([held_out["rmse"], model.oob_error_**0.5])
        else:
            results.append([held_out["error"], model.oob_error_])
    return np.mean(results, axis=0)


@pytest.mark.filterwarnings("ignore:levels not seen in training:weald.WealdWarning")
@pytest.mark.parametrize("noise", ["500 levels", "identifier"])
@pytest.mark.parametrize(
    ("forest", "name", "target"),
    [
        (RandomForestRegressor, "modeldata/ames", "Sale_Price"),
        (RandomForestClassifier, "modeldata/credit_data", "Status"),
        (RandomForestClassifier, "modeldata/ames", "Overall_Cond"),
        (RandomForestRegressor, "datasets/quakes", "mag"),
        (RandomForestClassifier, "modeldata/hpc_data", "class"),
    ],
)
def test_a_text_column_of_noise_does_no_harm(real_table, forest, name, target, noise):
    table, identifier = real_table(name), noise == "identifier"
    rng = np.random.default_rng(0)
    levels = rng.permutation(len(table)) if identifier else rng.integers(500, size=len(table))
    noisy = table.with_columns(noise=pl.Series([f"n{level}" for level in levels]))
    clean_error, _ = errors(forest, table, target)
    with pytest.warns(weald.WealdWarning, match="identifier") if identifier else nullcontext():
        error, out_of_bag = errors(forest, noisy, target)
    assert error < 1.03 * clean_error
    assert out_of_bag == pytest.approx(error, rel=0.1)


def test_a_narrow_table_of_categories_is_not_underfitted(real_table):
    model = RandomForestRegressor(random_state=0).fit(real_table("rpart/solder"), "skips")
    assert model.oob_error_**0.5 <= 3.7


def test_a_sum_of_binary_columns_is_fitted_almost_exactly():
    X = np.array(list(itertools.product([0, 1], repeat=5)) * 30)
    assert RandomForestRegressor(random_state=0).fit(X, X.sum(axis=1)).oob_score_ > 0.999


def test_balanced_class_weights_find_the_rare_class(real_table):
    model = RandomForestClassifier(class_weight="balanced", random_state=0)
    confusion = model.fit(real_table("ISLR/Caravan"), "Purchase").oob_confusion_
    assert 1 - confusion.filter(observed="Yes")["class_error"].item() >= 0.4
