import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import balanced_accuracy_score
from statsmodels.stats.proportion import proportion_confint

from painbench.scoring.metrics import METRICS, get_metric
from painbench.scoring.resampling import compute_p_values, estimate_difference, estimate_score
from painbench.scoring.sufficient_statistics import Predictions, compute_statistics

BALANCED_ACCURACY = METRICS["balanced_accuracy"]


def simulate_binary_statistics(rng, effect_sizes, trial_count=40):
    """Each subject's scores for the positive class are higher by its element of `effect_sizes`."""
    subjects = np.repeat(np.arange(len(effect_sizes)), trial_count)
    y_true = np.arange(len(subjects)) % 2
    y_score = rng.normal((y_true - 0.5) * effect_sizes[subjects])
    y_pred = (y_score > 0).astype(int)
    predictions = Predictions(truth=y_true, prediction=y_pred, score=y_score, subject=subjects, fold=subjects)
    return compute_statistics(predictions, class_count=2, unit_codes=subjects, unit_count=len(effect_sizes))


def simulate_regression_statistics(rng, subject_count, trial_count=40):
    """The labels have variance 1.25. The errors have variance 1, half of which is between subjects."""
    subjects = np.repeat(np.arange(subject_count), trial_count)
    y_true = rng.normal(0, 0.5, subject_count)[subjects] + rng.normal(size=len(subjects))
    y_pred = y_true + rng.normal(0, 0.5**0.5, subject_count)[subjects] + rng.normal(0, 0.5**0.5, len(subjects))
    return compute_loso_statistics(y_true, y_pred, subjects, class_count=0)


def compute_loso_statistics(y_true, y_pred, subjects, class_count=2):
    predictions = Predictions(truth=y_true, prediction=y_pred, score=y_pred, subject=subjects, fold=subjects)
    return compute_statistics(predictions, class_count, unit_codes=subjects, unit_count=subjects.max() + 1)


def measure_coverage(simulate_statistics, true_scores, study_count=400):
    """Return, for each metric, the fraction of simulated studies whose interval contains its true score."""
    rng = np.random.RandomState(0)
    studies = [simulate_statistics(rng) for _ in range(study_count)]
    coverages = []
    for key, true_score in true_scores.items():
        estimates = [estimate_score(METRICS[key], [statistics], variance_factor=1) for statistics in studies]
        coverages.append(np.mean([estimate.low <= true_score <= estimate.high for estimate in estimates]))
    return coverages


def test_classification_intervals_have_at_least_90_percent_coverage():
    # With effect sample_counts from N(1.5, 0.8), both follow from the normal distribution.
    accuracy = stats.norm.cdf(0.75 / np.hypot(1, 0.4))
    auc = stats.norm.cdf(1.5 / np.hypot(2**0.5, 0.8))
    true_scores = {"balanced_accuracy": accuracy, "macro_f1": accuracy, "mcc": 2 * accuracy - 1, "auc": auc}
    coverages = measure_coverage(lambda rng: simulate_binary_statistics(rng, rng.normal(1.5, 0.8, 25)), true_scores)
    assert 0.90 <= min(coverages) <= max(coverages) < 0.99


def test_regression_intervals_have_at_least_90_percent_coverage():
    true_scores = {"mae": (2 / np.pi) ** 0.5, "rmse": 1, "pearson": (1.25 / 2.25) ** 0.5, "icc": 2.5 / 3.5}
    coverages = measure_coverage(lambda rng: simulate_regression_statistics(rng, subject_count=25), true_scores)
    assert 0.90 <= min(coverages) <= max(coverages) < 0.99


@pytest.mark.parametrize("study_count", [150, pytest.param(2000, marks=pytest.mark.slow)])
def test_familywise_error_rate_of_ten_equal_models_is_at_most_5_percent(study_count):
    rng = np.random.RandomState(0)
    rejection_count = 0
    for _ in range(study_count):
        effect_sizes = rng.normal(1.5, 0.8, 25)
        entries = [[simulate_binary_statistics(rng, effect_sizes + rng.normal(0, 0.3, 25))] for _ in range(10)]
        if compute_p_values(BALANCED_ACCURACY, entries, variance_factor=1).min() <= 0.05:
            rejection_count += 1
    assert rejection_count <= stats.binom.ppf(0.975, study_count, 0.05)


def test_much_better_model_differs_significantly_from_thirty_others():
    rng = np.random.RandomState(0)
    effect_sizes = rng.normal(1, 0.5, 25)
    best_entry = [simulate_binary_statistics(rng, effect_sizes + 1)]
    other_entries = [[simulate_binary_statistics(rng, effect_sizes)] for _ in range(30)]
    p_values = compute_p_values(BALANCED_ACCURACY, [best_entry, *other_entries], variance_factor=1)
    assert p_values[0, 1:].max() <= 0.05


def test_p_value_of_one_pair_matches_scipy_exact_permutation_test():
    rng = np.random.RandomState(3)
    first = simulate_binary_statistics(rng, np.full(10, 1.4))
    second = simulate_binary_statistics(rng, np.full(10, 1.1))
    differences = BALANCED_ACCURACY.compute_per_unit(first) - BALANCED_ACCURACY.compute_per_unit(second)
    expected = stats.permutation_test((differences,), np.mean, permutation_type="samples").pvalue
    assert compute_p_values(BALANCED_ACCURACY, [[first], [second]], variance_factor=1)[0, 1] == pytest.approx(expected)


def test_five_subjects_get_no_test_and_no_interval():
    rng = np.random.RandomState(0)
    entries = [[simulate_binary_statistics(rng, np.full(5, effect_size))] for effect_size in (0, 9)]
    assert compute_p_values(BALANCED_ACCURACY, entries, variance_factor=1) is None
    assert estimate_score(BALANCED_ACCURACY, entries[0], variance_factor=1).low is None


def test_difference_is_paired_by_subject():
    entry = [simulate_binary_statistics(np.random.RandomState(0), np.linspace(0, 3, 12))]
    difference = estimate_difference(BALANCED_ACCURACY, entry, entry, variance_factor=1)
    assert (difference.value, difference.low, difference.high) == (0, 0, 0)


def test_interval_of_many_subjects_matches_the_normal_approximation():
    rng = np.random.RandomState(0)
    statistics = simulate_binary_statistics(rng, rng.normal(1.5, 0.8, 3000), trial_count=10)
    standard_error = stats.sem(BALANCED_ACCURACY.compute_per_unit(statistics))
    estimate = estimate_score(BALANCED_ACCURACY, [statistics], variance_factor=1)
    assert estimate.high - estimate.low == pytest.approx(2 * 1.96 * standard_error, rel=0.1)


def test_interval_of_a_difference_is_the_paired_t_interval_with_a_larger_variance():
    rng = np.random.RandomState(0)
    first = simulate_binary_statistics(rng, np.full(12, 1.4))
    second = simulate_binary_statistics(rng, np.full(12, 1.1))
    differences = BALANCED_ACCURACY.compute_per_unit(first) - BALANCED_ACCURACY.compute_per_unit(second)
    expected = stats.t.interval(0.95, 11, differences.mean(), stats.sem(differences) * 2**0.5)
    actual = estimate_difference(BALANCED_ACCURACY, [first], [second], variance_factor=2)
    assert (actual.low, actual.high) == pytest.approx(expected)


@pytest.mark.parametrize("correct_count", [300, 396, 400])
def test_interval_of_independent_samples_is_the_wilson_interval_even_at_a_perfect_score(correct_count):
    sample_indices = np.arange(400)
    labels = np.zeros(400, int)
    predictions = (sample_indices >= correct_count).astype(int)
    entry = [compute_loso_statistics(labels, predictions, subjects=sample_indices)]
    actual = estimate_score(METRICS["accuracy"], entry, variance_factor=1)
    assert (actual.low, actual.high) == pytest.approx(proportion_confint(correct_count, 400, method="wilson"), abs=1e-3)


@pytest.mark.parametrize(("positive_subject_count", "has_interval"), [(1, False), (3, False), (5, False), (6, True)])
def test_interval_needs_six_subjects_with_each_class_that_the_metric_uses(positive_subject_count, has_interval):
    sample_indices = np.arange(500)
    subjects = sample_indices // 20
    labels = ((subjects < positive_subject_count) & (sample_indices % 2 == 0)).astype(int)
    entry = [compute_loso_statistics(labels, np.random.RandomState(0).randint(2, size=500), subjects)]
    for key in ("balanced_accuracy", "recall", "auc", "mcc"):
        assert (estimate_score(METRICS[key], entry, variance_factor=2).low is not None) == has_interval
    assert estimate_score(METRICS["specificity"], entry, variance_factor=2).low is not None


def test_one_subject_with_nearly_all_positives_gets_no_interval():
    sample_indices = np.arange(1000)
    labels = ((sample_indices < 90) | (sample_indices % 100 == 0)).astype(int)
    entry = [compute_loso_statistics(labels, sample_indices % 2, subjects=sample_indices // 100)]
    estimate = estimate_score(BALANCED_ACCURACY, entry, variance_factor=2)
    assert (estimate.low, estimate.subjects) == (None, 1)


def test_correlation_needs_six_subjects_whose_labels_are_not_all_zero():
    rng = np.random.RandomState(0)
    subjects = np.arange(400) // 20
    labels = np.where(subjects < 3, rng.uniform(0, 10, 400), 0)
    entry = [compute_loso_statistics(labels, labels + rng.normal(size=400), subjects, class_count=0)]
    assert estimate_score(METRICS["pearson"], entry, variance_factor=2).low is None
    assert estimate_score(METRICS["mae"], entry, variance_factor=2).low is not None


@given(st.lists(st.integers(2, 60), min_size=6, max_size=15), st.integers(0, 1000))
def test_weighted_score_matches_scikit_learn_and_lies_in_its_interval(sample_counts, seed):
    subjects = np.repeat(np.arange(len(sample_counts)), sample_counts)
    labels = np.arange(len(subjects)) % 2
    predictions = np.random.RandomState(seed).randint(2, size=len(subjects))
    expected = balanced_accuracy_score(labels, predictions, sample_weight=1 / np.array(sample_counts)[subjects])
    entry = [compute_loso_statistics(labels, predictions, subjects)]
    actual = estimate_score(get_metric("weighted_balanced_accuracy"), entry, variance_factor=2)
    assert actual.value == pytest.approx(expected)
    assert 0 <= actual.low <= actual.value <= actual.high <= 1
