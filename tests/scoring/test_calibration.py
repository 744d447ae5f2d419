"""Intervals and tests where the models of different folds share training data."""

import numpy as np
import pytest
from scipy import stats

from painbench.scoring.metrics import METRICS
from painbench.scoring.resampling import compute_p_values
from painbench.scoring.sufficient_statistics import Predictions, compute_statistics
from tests.scoring.calibration import EFFECTS, PROTOCOLS, SUBJECT_COUNTS, measure_calibration

LOSO_VARIANCE_FACTOR = 1 + 25 / 24
PREVALENCES = {
    "equal": lambda rng: np.full(25, 0.5),
    "beta(2, 2)": lambda rng: rng.beta(2, 2, 25),
    "beta(0.5, 2)": lambda rng: rng.beta(0.5, 2, 25),
    "one label per subject": lambda rng: np.arange(25) % 2,
}


@pytest.mark.slow
@pytest.mark.parametrize("effect_name", EFFECTS)
@pytest.mark.parametrize("subject_count", SUBJECT_COUNTS)
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_intervals_and_tests_are_calibrated_under_refitting(session, protocol, subject_count, effect_name):
    result = measure_calibration(session, protocol, subject_count, EFFECTS[effect_name], pair_count=400)
    assert result.coverage >= 0.92
    assert result.false_positive_rate <= 0.07


def test_loso_interval_covers_chance_on_noise(session):
    assert measure_calibration(session, "loso", subject_count=12, effect=0, pair_count=150).coverage >= 0.92


def measure_rejection_rate(draw_prevalences, predict_first, predict_second):
    rng = np.random.RandomState(0)
    subjects = np.repeat(np.arange(25), 100)
    rejections = []
    for _ in range(100):
        labels = (rng.uniform(size=2500) < draw_prevalences(rng)[subjects]).astype(int)
        entries = []
        for predict in (predict_first, predict_second):
            y_pred = predict(rng, labels).astype(int)
            predictions = Predictions(truth=labels, prediction=y_pred, score=y_pred, subject=subjects, fold=subjects)
            entries.append([compute_statistics(predictions, class_count=2, unit_codes=subjects, unit_count=25)])
        p_values = compute_p_values(METRICS["balanced_accuracy"], entries, LOSO_VARIANCE_FACTOR)
        rejections.append(p_values[0, 1] <= 0.05)
    return np.mean(rejections)


def create_predictor(recall, specificity):
    return lambda rng, labels: rng.uniform(size=len(labels)) < np.where(labels, recall, 1 - specificity)


@pytest.mark.parametrize("prevalence", PREVALENCES)
def test_weak_model_differs_significantly_from_the_baseline_at_any_prevalence(prevalence):
    predict_weak = create_predictor(recall=0.6, specificity=0.6)
    predict_baseline = create_predictor(recall=0, specificity=1)
    assert measure_rejection_rate(PREVALENCES[prevalence], predict_weak, predict_baseline) >= 0.9


@pytest.mark.parametrize("prevalence", PREVALENCES)
def test_equal_models_with_different_thresholds_are_tied(prevalence):
    predict_sensitive = create_predictor(recall=0.8, specificity=0.5)
    predict_specific = create_predictor(recall=0.5, specificity=0.8)
    rejection_rate = measure_rejection_rate(PREVALENCES[prevalence], predict_sensitive, predict_specific)
    assert rejection_rate <= stats.binom.ppf(0.95, 100, 0.05) / 100
