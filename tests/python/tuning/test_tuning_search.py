"""The course of a search: what it tries, what it shares, when it stops and what it refuses."""

import pickle
from itertools import pairwise

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import Ridge

import weald
from weald import DecisionTreeRegressor, RandomForestRegressor
from weald._tuning import shared_fits
from weald._weald import Forest

X = np.random.default_rng(0).random((150, 30))
Y = X[:, 0] * 4 + X[:, 1]
FOREST = RandomForestRegressor(10, random_state=0)
WIDE = {"max_features": range(1, 31), "min_samples_split": [2, 10, 40]}


class Fits:
    """Notes the forests that a search grows, and can press Ctrl-C before one."""

    def __init__(self):
        self.settings, self.interrupt_at = [], None

    def fit(self, dataset, target, settings, *rest):
        if len(self.settings) == self.interrupt_at:
            raise KeyboardInterrupt
        self.settings.append(settings)
        return Forest.fit(dataset, target, settings, *rest)


@pytest.fixture
def fits(monkeypatch):
    monkeypatch.setattr(shared_fits, "Forest", fits := Fits())
    return fits


def test_one_fit_serves_every_tree_count_node_size_and_depth(fits):
    grid = {"n_estimators": [3, 8], "min_samples_split": [4, 9], "max_depth": [2, 6]}
    result = weald.tune(FOREST, X, Y, grid | {"min_samples_leaf": [1, 2]})
    assert (result.table.height, len(fits.settings), result.stopped) == (16, 2, None)


def test_n_iter_samples_distinct_cells_by_the_seed():
    first, again, other = (weald.tune(FOREST, X, Y, WIDE, 12, random_state=s) for s in (1, 1, 2))
    assert first.table.select(*WIDE).n_unique() == 12
    assert first.stopped == "n_iter"
    assert first.trials.equals(again.trials)
    assert not first.trials.equals(other.trials)
    assert weald.tune(FOREST, X, Y, {"max_depth": [1, 2]}, n_iter=50).table.height == 2


def test_distributions_are_sampled():
    grid = {"max_features": stats.randint(1, 31), "max_samples": stats.uniform(0.3, 0.5)}
    result = weald.tune(FOREST, X, Y, grid, n_iter=6)
    assert result.table["max_samples"].is_between(0.3, 0.8).sum() == 6
    assert type(result.best_params["max_features"]) is int
    assert result.best_estimator.oob_error_ == result.table["error"][0]


@pytest.mark.parametrize("tol", [0, 0.05, 0.99])
def test_patience_stops_that_many_candidates_after_the_last_gain(tol):
    errors = weald.tune(FOREST, X, Y, WIDE, n_iter=90, random_state=3).trials["error"].to_list()
    gain = at = 0
    while at - gain < 4:
        at += 1
        gain = at if errors[at] < errors[gain] * (1 - tol) else gain
    result = weald.tune(FOREST, X, Y, WIDE, patience=4, tol=tol, random_state=3)
    assert result.trials["error"].to_list() == errors[: at + 1]
    assert result.stopped == "patience"


def test_with_no_time_only_the_first_fit_is_made(fits):
    result = weald.tune(FOREST, X, Y, WIDE, max_time=0)
    assert (len(fits.settings), result.table.height, result.stopped) == (1, 3, "max_time")


def test_ctrl_c_returns_the_finished_candidates(fits):
    fits.interrupt_at = 5
    with pytest.warns(weald.WealdWarning, match="interrupted.* 6 finished"):
        result = weald.tune(FOREST, X, Y, WIDE, repeats=2)
    assert (result.trials.height, result.stopped) == (12, "interrupt")
    stored = pickle.loads(pickle.dumps(result))
    assert stored.best_estimator.max_features == result.best_params["max_features"]
    assert stored.best_estimator.predict(X).tolist() == result.best_estimator.predict(X).tolist()


def test_ctrl_c_before_any_result_is_raised(fits):
    fits.interrupt_at = 0
    with pytest.raises(KeyboardInterrupt):
        weald.tune(FOREST, X, Y, WIDE)


@pytest.mark.parametrize(
    ("grid", "options", "message"),
    [
        ({"mtry": [1]}, {}, "mtry"),
        ({"max_depth": [3, 0]}, {}, "max_depth"),
        ({"max_features": [3, 31]}, {}, "X has 30 features"),
        ({"max_features": [*range(1, 31), 31]}, {"n_iter": 1}, "X has 30 features"),
        ({"bootstrap": [True, False], "max_samples": [0.5, 1.5]}, {}, "max_samples"),
        ({"bootstrap": [True, False]}, {}, "none is out of bag"),
        ({"categorical_features": [[0]]}, {}, "cannot vary"),
        ({"max_features": "sqrt"}, {}, r"\['sqrt'\]"),
        ({"max_depth": []}, {}, "no values for max_depth"),
        ({}, {}, "grid is empty"),
        ({"max_depth": stats.randint(1, 5)}, {}, "pass n_iter"),
        ({"max_depth": range(1, 999), "n_estimators": range(1, 999)}, {}, "996,004 cells"),
        (WIDE, {"repeats": 0}, "repeats"),
        (WIDE, {"scoring": "rmse"}, "rmse"),
        (WIDE, {"cv": 1}, "cv=1"),
        (WIDE, {"cv": [([0], [150])]}, "row numbers"),
        (WIDE, {"cv": 3, "validation": 0.2}, "only one"),
        (WIDE, {"validation": 1.5}, "between 0 and 1"),
        (WIDE, {"validation": X}, "a pair"),
        (WIDE, {"exposure": Y}, "exposure"),
    ],
)
def test_bad_arguments_fail_before_any_fit(fits, grid, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        weald.tune(FOREST, X, Y, grid, **options)
    assert not fits.settings


def test_estimators_that_cannot_be_scored_are_refused():
    with pytest.raises(TypeError, match="GridSearchCV"):
        weald.tune(Ridge(), X, Y, {"alpha": [1]})
    with pytest.raises(ValueError, match="cv=0"):
        weald.tune(DecisionTreeRegressor(cv=0), X, Y, {"max_depth": [1]})


def test_several_grids_and_mixed_values_share_a_table():
    grids = [{"max_features": ["sqrt", 1.0]}, {"max_depth": np.arange(1, 3)}]
    result = weald.tune(FOREST, X, Y, grids)
    assert result.best_params == {"max_features": 1.0}
    assert result.trials["max_features"].to_list()[:2] == ["sqrt", "1.0"]
    assert result.trials["max_depth"].to_list() == [None, None, 1, 2]
    assert "max_features=1.0" in repr(result)


def test_one_feature_is_not_shown_as_all_of_them():
    result = weald.tune(FOREST, X, Y, {"max_features": [1, 1.0]})
    assert result.trials["max_features"].to_list() == ["1", "1.0"]


def test_a_grid_over_cp_keeps_its_column():
    result = weald.tune(DecisionTreeRegressor(random_state=0), X, Y, {"cp": [0.3, 0.001]})
    assert result.table.columns == ["cp", "error", "best_cp"]
    assert result.best_estimator.cp == result.table["best_cp"][0]


def test_the_bar_counts_fits_and_the_estimator_turns_it_on(capsys):
    weald.tune(RandomForestRegressor(5, progress=True), X, Y, {"max_depth": [1, 2]}, cv=3)
    assert "6/6" in capsys.readouterr().err
    weald.tune(FOREST, X, Y, {"max_depth": [1, 2]})
    assert not capsys.readouterr().err


@pytest.mark.parametrize(
    ("start", "step", "counts"),
    [
        (None, 2, [10, 5, 3, 2, 1, 20, 30]),
        (5, 1.5, [5, 4, 3, 2, 1, 7, 10, 15, 22, 30]),
        (1, 1.9, [1, 2, 3, 5, 9, 17, 30]),
        (30, 1e300, [30, 1]),
    ],
)
def test_steps_go_both_ways_and_always_move(start, step, counts):
    result = weald.tune_max_features(FOREST, X, Y, start, step, improve=-1e9)
    assert result.trials["max_features"].to_list() == counts


def test_steps_end_at_the_first_that_gains_too_little():
    result = weald.tune_max_features(FOREST, X, Y, start=4, step=1.5, improve=0.25)
    errors = dict(result.trials["max_features", "error"].rows())
    for count, error in errors.items():
        forest = RandomForestRegressor(10, max_features=count, random_state=0)
        assert error == forest.fit(X, Y).oob_error_
    down, up = sorted(c for c in errors if c <= 4)[::-1], sorted(c for c in errors if c >= 4)
    for counts in (down, up):
        gains = [errors[after] < 0.75 * errors[before] for before, after in pairwise(counts)]
        assert gains == [True] * (len(gains) - 1) + [False]
    assert result.best_params == {"max_features": min(errors, key=errors.get)}


@pytest.mark.parametrize("options", [{"start": 31}, {"start": 0}, {"step": 1}])
def test_steps_refuse_what_cannot_be_searched(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        weald.tune_max_features(FOREST, X, Y, **options)
