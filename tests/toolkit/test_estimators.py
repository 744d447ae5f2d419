from sklearn.utils.estimator_checks import parametrize_with_checks

from painbench.toolkit.estimators import Standardize


@parametrize_with_checks([Standardize()])
def test_standardize_passes_scikit_learn_estimator_checks(estimator, check):
    check(estimator)
