"""scikit-learn's ways of selecting features, on frames with text."""

import pickle

import numpy as np
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import feature_selection
from sklearn.pipeline import make_pipeline

import weald

RNG = np.random.default_rng(0)
FRAME = pl.DataFrame(
    {
        "noise": RNG.normal(size=120),
        "town": RNG.choice(["Rye", "Hove", None], 120).tolist(),
        "colour": RNG.choice(["red", "tan"], 120).tolist(),
        "area": RNG.normal(size=120),
    }
)
Y = FRAME["area"].to_numpy() + 3 * FRAME["town"].eq_missing("Rye").to_numpy()
MODEL = weald.RandomForestRegressor(10, max_features=None, random_state=0)


@pytest.mark.parametrize(
    ("selector", "frame"),
    [
        (feature_selection.SelectFromModel(MODEL, threshold=0.1), FRAME),
        (feature_selection.SelectFromModel(MODEL, threshold=0.1), FRAME.to_pandas()),
        (feature_selection.RFE(MODEL), FRAME),
        (weald.RFE(MODEL), FRAME),
        (weald.RFE(MODEL), FRAME.to_pandas()),
        (weald.RFECV(MODEL, cv=3), FRAME),
        (weald.RFECV(MODEL, cv=3), FRAME.to_pandas()),
    ],
)
def test_a_selector_finds_the_causes_and_passes_them_on(selector, frame):
    pipeline = make_pipeline(selector, MODEL).fit(frame, Y)
    assert list(selector.get_feature_names_out()) == ["town", "area"]
    assert pipeline.score(frame, Y) > 0.95


@pytest.mark.parametrize("model", [MODEL, weald.DecisionTreeClassifier()])
@pytest.mark.parametrize("selector", [feature_selection.RFE, feature_selection.RFECV])
def test_scikit_learns_elimination_works_on_text_or_says_what_to_use(selector, model):
    for frame in FRAME, FRAME.to_pandas(), FRAME.to_pandas().astype({"town": "category"}):
        try:
            outcome = str(selector(model).fit(frame, Y > 1).get_feature_names_out())
        except ValueError as error:
            outcome = str(error)
        assert "'town'" in outcome or "use weald.RFE or weald.RFECV" in outcome
        assert "'town'" in outcome or sklearn.__version__.startswith("1.9.")


def test_elimination_on_a_frame_equals_scikit_learns_on_an_array():
    X = RNG.normal(size=(120, 5))
    y, model = X[:, 0] + X[:, 3] > 0, weald.RandomForestClassifier(10, random_state=0)
    ours = weald.RFECV(model, cv=3, scoring="roc_auc").fit(pl.DataFrame(X), y)
    theirs = feature_selection.RFECV(model, cv=3, scoring="roc_auc").fit(X, y)
    assert_array_equal(ours.ranking_, theirs.ranking_)
    assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])
    assert_array_equal(ours.predict_proba(pl.DataFrame(X)), theirs.predict_proba(X))


def test_columns_keep_their_types_and_are_matched_by_name():
    frame = FRAME.to_pandas().astype({"town": "category"}).assign(price=Y)
    selector = pickle.loads(pickle.dumps(weald.RFE(MODEL).fit(frame, "price")))
    assert selector.transform(frame.iloc[:, ::-1]).equals(frame[["town", "area"]])
    assert selector.score(frame.drop(columns="price"), Y) > 0.95


@pytest.mark.parametrize("by_name", [True, False])
def test_parameters_keep_to_their_columns_as_others_are_dropped(by_name):
    noise, area, code = np.random.default_rng(1).integers(5, size=(3, 200))
    X, y = pl.DataFrame({"a": noise, "area": area, "code": code, "z": 0}), area + 4.0 * (code % 2)
    key = {name: name if by_name else at for at, name in enumerate(X.columns)}
    model = weald.RandomForestRegressor(
        10,
        categorical_features=[key["a"], key["code"]],
        monotonic_cst={key["area"]: 1},
        feature_weights=[1, 2, 3, 4],
        max_features=4,
        random_state=0,
    )
    X = X if by_name else X.to_numpy()
    selector = weald.RFE(model).fit(X, y)
    assert selector.support_.tolist() == [False, True, True, False]
    left = {"monotonic_cst": [1, 0], "feature_weights": [2, 3], "max_features": 2}
    by_hand = weald.RandomForestRegressor(10, categorical_features=[1], random_state=0, **left)
    assert_array_equal(selector.predict(X), by_hand.fit(X[:, 1:3], y).predict(X[:, 1:3]))
    assert selector.estimator.max_features == 4
    with pytest.raises(ValueError, match="categorical_features cannot follow the columns"):
        weald.RFE(model).fit(sparse.csr_array(np.asarray(X)), y)


@pytest.mark.parametrize("X", [FRAME.to_arrow(), FRAME.to_numpy()])
def test_elimination_takes_text_in_arrow_tables_and_arrays(X):
    assert weald.RFECV(MODEL, cv=3).fit(X, Y).support_.tolist() == [False, True, False, True]


def test_a_fitted_selector_takes_what_its_estimator_does():
    frame = FRAME.with_columns(price=Y)
    selector = weald.RFE(MODEL).fit(frame, "price")
    assert_array_equal(selector.predict(FRAME.to_dicts()), selector.predict(FRAME))
    assert selector.score(frame.lazy(), "price") == selector.score(FRAME, Y)
    with pytest.raises(ValueError, match=r"lacks the selected columns \['town'\]"):
        selector.predict(FRAME.drop("town"))
