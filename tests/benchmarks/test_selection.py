import numpy as np
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.naive_bayes import GaussianNB

from painbench_classic.builders import build_sfs_svm
from tests.plugins.classic.test_selection import get_selected_columns, make_context


def test_forward_selection(compare_speed, session):
    """painbench's time also includes scaling the features and fitting the final SVM."""
    rng = np.random.RandomState(0)
    labels = np.arange(2550) % 2
    values = rng.normal(size=(2550, 155)) + labels[:, None] * rng.uniform(0, 0.4, 155)
    context = make_context(labels, groups=np.arange(2550) // 30)
    selector = SequentialFeatureSelector(GaussianNB(), n_features_to_select=10, cv=context.inner_folds())
    job_counts = [1, session.jobs]  # one round each, because dispatching such small fits can cost more than it saves

    def run_painbench():
        model = build_sfs_svm(context, stop=10).fit(values, labels)
        return sorted(get_selected_columns(model))

    def run_baseline():
        selector.set_params(n_jobs=job_counts.pop())
        return selector.fit(values, labels).get_support(indices=True).tolist()

    run_painbench()
    description = "Forward selection, 10 of 155 features"
    actual, expected = compare_speed(description, run_painbench, run_baseline, rounds=len(job_counts))
    assert actual == expected
