"""scikit-learn's checks on the estimators that are built on shared leaves."""

from sklearn.utils.estimator_checks import parametrize_with_checks
from test_sklearn import EXPECTED_FAILURES

from weald import ProximityImputer, QuantileForestRegressor, RoughImputer, UnsupervisedForest


@parametrize_with_checks(
    [QuantileForestRegressor(10), UnsupervisedForest(10), RoughImputer(), ProximityImputer(2, 10)],
    expected_failed_checks=lambda _: EXPECTED_FAILURES,
)
def test_estimator_checks(estimator, check):
    check(estimator)
