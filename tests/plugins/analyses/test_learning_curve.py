import numpy as np
import pytest
from scipy.stats import norm

from painbench import Fold, Request, UsageError, analyze
from painbench_analyses.learning_curve import subsample_folds
from tests.plugins.analyses.cohort_data import analyze_samples, build_cohort_index, build_samples
from tests.plugins.analyses.reports import get_tables

INDEX = build_cohort_index(subject_count=20, trials_per_subject=10)
NOISE = np.random.RandomState(0).normal(size=(len(INDEX), 40))


def get_logistic_curve(report):
    return get_tables(report)[0].query("Model == 'logistic'").set_index("Training subjects")


@pytest.mark.slow
def test_weak_effect_in_many_features_requires_many_subjects(session):
    index = build_cohort_index(subject_count=60, trials_per_subject=4)
    feature_count = 40
    effect_size = 0.3
    means = effect_size * index[["pain"]].to_numpy()
    features = np.random.RandomState(0).normal(means, size=(len(index), feature_count))
    curve = get_logistic_curve(analyze_samples(session, "learning-curve:points=2", build_samples(index, features)))
    assert curve.index.tolist() == [2, 48]

    # The expected accuracy of a linear classifier whose class means are estimated from 4 samples per subject.
    squared_distance = feature_count * effect_size**2
    sample_counts = 4 * curve.index.to_numpy()
    expected = norm.cdf(squared_distance / 2 / np.sqrt(squared_distance + 4 * feature_count / sample_counts))
    assert curve["Balanced accuracy"].tolist() == pytest.approx(expected, abs=0.06)
    assert curve["High"][2] < curve["Low"][48]


def test_curve_stays_at_chance_if_features_only_identify_the_subject(session):
    samples = build_samples(INDEX, NOISE + 3 * NOISE[INDEX["subject_code"]])
    curve = get_logistic_curve(analyze_samples(session, "learning-curve:points=2", samples))
    assert ((curve["Low"] <= 0.5) & (curve["High"] >= 0.5)).all()


def test_subsampled_folds_are_distinct_nested_and_keep_test_rows_and_whole_subjects():
    fold = Fold.testing_on(INDEX["subject_code"] < 4)
    small_folds = list(subsample_folds([fold], INDEX["subject"], size=3, draw_count=3))
    large_folds = list(subsample_folds([fold], INDEX["subject"], size=8, draw_count=3))
    assert len({tuple(small_fold.train) for small_fold in small_folds}) == 3
    for small_fold, large_fold in zip(small_folds, large_folds, strict=True):
        assert small_fold.test.tolist() == large_fold.test.tolist() == list(range(40))
        assert INDEX["subject"][small_fold.train].value_counts().tolist() == [10] * 3
        assert set(small_fold.train) < set(large_fold.train) < set(fold.train)


def test_size_with_single_class_training_set_is_skipped_and_reported(session):
    samples = build_samples(INDEX.assign(pain=INDEX["subject_code"] % 2), NOISE)
    report = analyze_samples(session, "learning-curve:points=2", samples)
    assert get_logistic_curve(report).index.tolist() == [16]
    assert "With 2 subjects there is no score" in report.page.read_text()


def test_protocol_that_trains_on_test_subjects_is_rejected(session):
    with pytest.raises(UsageError, match="does not hold out subjects"):
        analyze_samples(session, "learning-curve", build_samples(INDEX, NOISE), protocols=["trial-split"])


def test_too_few_subjects_are_rejected(session):
    samples = build_samples(build_cohort_index(subject_count=3, trials_per_subject=4))
    with pytest.raises(UsageError, match="trains on 2 subjects"):
        analyze_samples(session, "learning-curve", samples, protocols=["loso"])


@pytest.mark.slow
def test_stress_predict_loso_curve_ends_at_the_reference_score(session, real_data):
    request = Request("stress-predict", data=real_data / "stress-predict", protocols=["loso"])
    scores = get_logistic_curve(analyze(session, "learning-curve:points=2,draws=1", request))["Balanced accuracy"]
    assert scores[33] == pytest.approx(0.611575, abs=0.002)
    assert scores[2] < scores[33]
