"""Feature selection, on tables whose causes are known."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.datasets import make_friedman1
from sklearn.pipeline import make_pipeline

import weald
from weald import FeatureSelector

QUICK = {"n_estimators": 20, "n_rounds": 19, "random_state": 0}


def homes(n_rows=400):
    rng = np.random.default_rng(0)
    area, town = rng.normal(size=n_rows), rng.integers(4, size=n_rows)
    X = pl.DataFrame(
        {
            "noise": rng.normal(size=n_rows),
            "area": np.where(rng.random(n_rows) < 0.1, np.nan, area),
            "street": [f"street {at}" for at in rng.integers(40, size=n_rows)],
            "town": [["Rye", "Hove", "Deal", None][at] for at in town],
            "country": ["UK"] * n_rows,
        }
    )
    return X, area + 2 * (town % 2) + rng.normal(size=n_rows) / 2


def test_friedmans_causes_are_found_among_95_noise_columns():
    X, y = make_friedman1(500, 100, noise=1, random_state=1)
    selector = FeatureSelector(**QUICK).fit(X, y)
    assert selector.get_support(indices=True).tolist() == [0, 1, 2, 3, 4]
    assert_array_equal(selector.transform(X), X[:, :5])
    table = selector.table_
    assert table["p_value"].is_sorted()
    assert table["p_value"][0] == 1 / 20
    assert table["decision"].eq("confirmed").equals(table["p_value"] <= 0.05, check_names=False)


@pytest.mark.parametrize("case", ["plain", "rare class", "correlated", "groups"])
def test_at_most_two_of_20_tables_of_noise_select_anything(case):
    n_selecting = 0
    for seed in range(20):
        rng, groups = np.random.default_rng(seed), None
        X, y = rng.normal(size=(120, 130)), rng.normal(size=120)
        if case == "rare class":
            y = np.arange(120) < 8
        elif case == "correlated":
            X += 2 * X[:, :13].repeat(10, axis=1)
        elif case == "groups":
            groups = rng.integers(20, size=120)
            X, y = X[groups], y[groups]
        selector = FeatureSelector(n_estimators=10, n_rounds=19, random_state=seed)
        n_selecting += selector.fit(X, y, groups=groups).get_support().any()
    assert n_selecting <= 2


def test_every_task_is_told_from_its_target():
    X, y = homes()
    times, events = np.exp(-y), np.arange(400) % 4 > 0
    records = np.array(list(zip(events, times, strict=True)), dtype="?,f8")
    targets = {
        "regression": [y, np.column_stack([y, -y])],
        "classification": [np.where(y > 1, "dear", "cheap"), np.column_stack([y > 0, y > 2])],
        "survival": [(times, events), records, pl.DataFrame({"days": times, "sold": events})],
    }
    for task, forms in targets.items():
        for target in forms:
            selector = FeatureSelector(**QUICK).fit(X, target)
            assert selector.get_feature_names_out().tolist() == ["area", "town"]
            assert selector.table_.equals(FeatureSelector(task=task, **QUICK).fit(X, target).table_)


@pytest.mark.parametrize("first", [0, 1])
def test_a_status_that_is_not_0_and_1_is_not_silently_taken_for_a_number(first):
    X, y = homes()
    target = pl.DataFrame({"days": np.exp(-y), "status": first + np.arange(400) % (3 - first)})
    with pytest.warns(weald.WealdWarning, match="task='survival'"):
        FeatureSelector(**QUICK).fit(X, target)
    FeatureSelector(task="regression", **QUICK).fit(X, target)


def test_the_default_rounds_are_enough_for_alpha():
    table = FeatureSelector(alpha=0.01, n_estimators=5, random_state=0).fit(*homes()).table_
    assert table.row(0)[1:3] == ("confirmed", pytest.approx(1 / 201))


def test_weights_decide_which_rows_count():
    X, _ = homes()
    first = np.arange(400) < 200
    y = np.where(first, X["noise"], X["area"].fill_nan(0))
    for weights, cause in (first, "noise"), (~first, "area"):
        selector = FeatureSelector(**QUICK).fit(X, y, sample_weight=weights * 2.5)
        assert selector.get_feature_names_out().tolist() == [cause]


def test_a_cause_that_is_shared_within_groups_is_found():
    rng = np.random.default_rng(0)
    groups = rng.integers(80, size=500)
    X = np.hstack([rng.normal(size=(80, 3))[groups], rng.normal(size=(500, 3))])
    selector = FeatureSelector(**QUICK).fit(X, X[:, 0] + X[:, 3], groups=groups)
    assert selector.get_support(indices=True).tolist() == [0, 3]


def test_frames_stay_frames_and_are_matched_by_name():
    X, y = homes()
    selector = FeatureSelector(**QUICK).fit(X.with_columns(price=y), "price")
    kept = X.select("area", "town")
    assert selector.transform(X[:, ::-1]).equals(kept)
    assert selector.transform(kept.lazy()).collect().equals(kept)
    assert selector.transform(X.to_arrow()).column_names == kept.columns
    assert selector.transform(X.to_pandas()[7:]).equals(kept.to_pandas()[7:])
    assert selector.set_output(transform="pandas").transform(X).equals(kept.to_pandas())
    with pytest.raises(ValueError, match=r"lacks .*'town'"):
        selector.transform(X.drop("town"))


def test_in_a_pipeline_the_target_may_be_given_by_name():
    X, y = homes()
    pipeline = make_pipeline(
        FeatureSelector(**QUICK), weald.RandomForestRegressor(5, random_state=0)
    )
    expected = pipeline.fit(X, y).predict(X)
    assert_array_equal(pipeline.fit(X.with_columns(price=y), "price").predict(X), expected)
    assert pipeline[-1].feature_names_in_.tolist() == ["area", "town"]


def test_one_seed_gives_one_table_on_any_number_of_threads():
    first, second = (FeatureSelector(n_jobs=n, **QUICK).fit(*homes()).table_ for n in (1, 3))
    assert first.equals(second)


def test_too_few_rounds_are_refused_and_an_empty_result_warns():
    X, y = homes()
    with pytest.raises(ValueError, match="at least 99 rounds"):
        FeatureSelector(alpha=0.01, n_rounds=40).fit(X, y)
    with pytest.warns(weald.WealdWarning, match="no feature was confirmed"):
        assert FeatureSelector(**QUICK).fit_transform(np.ones((400, 2)), y).shape == (400, 0)


def test_a_wide_sparse_table_stays_sparse():
    y = np.arange(3000) % 10 == 0
    noise = sparse.random(3000, 5000, 0.002, random_state=np.random.default_rng(0))
    X = sparse.hstack([noise, sparse.csr_matrix(y[:, None] * 1.0)], format="csr")
    selector = FeatureSelector(**QUICK).fit(X, y)
    assert selector.get_support(indices=True).tolist() == [5000]
    assert selector.transform(X).format == "csr"
    assert_array_equal(selector.transform(X).toarray().ravel(), y)
