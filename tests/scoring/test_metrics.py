from itertools import combinations

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.stats import pearsonr
from sklearn import metrics as sklearn_metrics

from painbench.scoring.metrics import METRICS, list_metric_keys
from painbench.scoring.sufficient_statistics import Predictions, compute_ranking_metrics, compute_statistics

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SUBJECT_COUNT = 4


@st.composite
def draw_columns(draw, *value_strategies):
    """Draw arrays of equal length: the subject codes, then one array for each of `value_strategies`."""
    row_strategy = st.tuples(st.integers(0, SUBJECT_COUNT - 1), *value_strategies)
    rows = draw(st.lists(row_strategy, min_size=4, max_size=60))
    return [np.array(column) for column in zip(*rows, strict=True)]


def compute_subject_statistics(subjects, y_true, y_pred, *, class_count, y_score=None, folds=None):
    predictions = Predictions(
        truth=y_true,
        prediction=y_pred,
        score=y_pred if y_score is None else y_score,
        subject=subjects,
        fold=np.zeros_like(subjects) if folds is None else folds,
    )
    return compute_statistics(predictions, class_count, subjects, SUBJECT_COUNT)


def compute_scores(statistics, metric_keys):
    return {key: METRICS[key].compute_score(statistics) for key in metric_keys}


@given(draw_columns(st.integers(0, 3), st.integers(0, 3)))
def test_multiclass_metrics_match_scikit_learn(columns):
    subjects, y_true, y_pred = columns
    assume(len(set(y_true)) > 1)
    expected = {
        "balanced_accuracy": sklearn_metrics.balanced_accuracy_score(y_true, y_pred),
        "accuracy": sklearn_metrics.accuracy_score(y_true, y_pred),
        "macro_f1": sklearn_metrics.f1_score(y_true, y_pred, average="macro"),
        "mcc": sklearn_metrics.matthews_corrcoef(y_true, y_pred),
        "kappa": sklearn_metrics.cohen_kappa_score(y_true, y_pred, weights="quadratic", labels=range(4)),
        "mae": sklearn_metrics.mean_absolute_error(y_true, y_pred),
    }
    statistics = compute_subject_statistics(subjects, y_true, y_pred, class_count=4)
    assert compute_scores(statistics, list_metric_keys(4, ordered=True)) == pytest.approx(expected)


@given(draw_columns(st.integers(0, 1), st.integers(0, 1)))
def test_binary_metrics_match_scikit_learn(columns):
    subjects, y_true, y_pred = columns
    assume(len(set(y_true)) > 1)
    expected = {
        "recall": sklearn_metrics.recall_score(y_true, y_pred),
        "specificity": sklearn_metrics.recall_score(y_true, y_pred, pos_label=0),
        "false_alarms": y_pred[y_true == 0].mean(),
        "precision": sklearn_metrics.precision_score(y_true, y_pred),
        "f1": sklearn_metrics.f1_score(y_true, y_pred),
    }
    statistics = compute_subject_statistics(subjects, y_true, y_pred, class_count=2)
    assert compute_scores(statistics, expected) == pytest.approx(expected)


@given(draw_columns(st.integers(0, 1), st.integers(0, 5), st.integers(0, 1)))
def test_auc_and_average_precision_are_means_over_folds_and_then_subjects(columns):
    subjects, y_true, y_score, folds = columns
    masks_by_subject = []
    for subject in range(SUBJECT_COUNT):
        fold_masks = [(subjects == subject) & (folds == fold) for fold in (0, 1)]
        two_class_masks = [mask for mask in fold_masks if len(set(y_true[mask])) == 2]
        if two_class_masks:
            masks_by_subject.append(two_class_masks)
    assume(masks_by_subject)

    def average_metric(compute_metric):
        subject_means = [
            np.mean([compute_metric(y_true[mask], y_score[mask]) for mask in masks]) for masks in masks_by_subject
        ]
        return np.mean(subject_means)

    expected = {
        "auc": average_metric(sklearn_metrics.roc_auc_score),
        "average_precision": average_metric(sklearn_metrics.average_precision_score),
    }
    statistics = compute_subject_statistics(subjects, y_true, y_true, class_count=2, y_score=y_score, folds=folds)
    assert compute_scores(statistics, expected) == pytest.approx(expected)
    (pooled_auc,) = compute_ranking_metrics(y_true, y_score, np.zeros_like(folds))["auc"]
    assert pooled_auc == pytest.approx(sklearn_metrics.roc_auc_score(y_true, y_score))


def compute_icc_by_anova(first_ratings, second_ratings):
    ratings = np.column_stack([first_ratings, second_ratings])
    between_mean_square = 2 * ratings.mean(axis=1).var(ddof=1)
    residuals = ratings - ratings.mean(axis=0) - ratings.mean(axis=1)[:, None] + ratings.mean()
    error_mean_square = (residuals**2).sum() / (len(ratings) - 1)
    return (between_mean_square - error_mean_square) / (between_mean_square + error_mean_square)


@given(draw_columns(st.integers(0, 16), st.integers(-40, 200)), st.sampled_from([0, 1e6]))
def test_regression_metrics_match_scikit_learn_and_scipy_at_any_offset(columns, offset):
    subjects, labels, predicted_tenths = columns
    y_true = labels + offset
    y_pred = predicted_tenths / 10 + offset
    assume(len(set(y_true)) > 1 and len(set(y_pred)) > 1)
    expected = {
        "mae": sklearn_metrics.mean_absolute_error(y_true, y_pred),
        "rmse": sklearn_metrics.root_mean_squared_error(y_true, y_pred),
        "pearson": pearsonr(y_true, y_pred).statistic,
        "icc": compute_icc_by_anova(y_true, y_pred),
        "subject_mae": np.mean([np.abs(y_true - y_pred)[subjects == subject].mean() for subject in set(subjects)]),
    }
    statistics = compute_subject_statistics(subjects, y_true, y_pred, class_count=0)
    assert compute_scores(statistics, expected) == pytest.approx(expected, abs=1e-6)


def test_icc_matches_the_example_of_shrout_and_fleiss():
    # Psychological Bulletin 86 (1979), tables 2 and 4. The ICC(3,1) of four raters is the mean over pairs of raters,
    # weighted by their variances.
    ratings = np.array([[9, 6, 8, 7, 10, 6], [2, 1, 4, 1, 5, 2], [5, 3, 6, 2, 6, 4], [8, 2, 8, 6, 9, 7]], dtype=float)
    subjects = np.arange(6) % SUBJECT_COUNT
    pair_iccs = []
    pair_weights = []
    for first_ratings, second_ratings in combinations(ratings, 2):
        statistics = compute_subject_statistics(subjects, first_ratings, second_ratings, class_count=0)
        pair_iccs.append(METRICS["icc"].compute_score(statistics))
        pair_weights.append(first_ratings.var() + second_ratings.var())
    assert round(np.average(pair_iccs, weights=pair_weights), 2) == 0.71


def test_constant_prediction_has_zero_correlation():
    statistics = compute_subject_statistics(np.arange(8) % 2, np.arange(8.0), np.full(8, 0.1), class_count=0)
    expected = {"pearson": 0, "icc": 0, "subject_pearson": 0, "subject_icc": 0}
    assert compute_scores(statistics, expected) == expected


@pytest.mark.parametrize("class_count", [2, 4])
def test_unordered_classes_have_no_order_dependent_metric(class_count):
    assert {"kappa", "mae", "recall", "precision", "f1"}.isdisjoint(list_metric_keys(class_count, ordered=False))
