"""The metrics by key. Each is a function of terms that add over subjects, so omitting a subject is a subtraction."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from operator import itemgetter

import numpy as np

from painbench._utils.types import Array
from painbench.scoring import classification, regression
from painbench.scoring.classification import NEGATIVE_CLASS, POSITIVE_CLASS, ClassCounts
from painbench.scoring.sufficient_statistics import Statistics, count_samples, get_regression_sums, safe_divide

SUBJECT_PREFIX = "subject_"
GROUP_PREFIX = "group_"
WEIGHTED_PREFIX = "weighted_"
_CORRELATION_BOUNDS = (-1, 1)
_REGRESSION_KEYS = ("mae", "icc", "rmse", "pearson")

type StatisticsFunction = Callable[[Statistics], Array]


def _get_sample_weights(statistics: Statistics) -> Array:
    return count_samples(statistics)[:, None]


def _get_class_weights(statistics: Statistics) -> Array:
    class_counts: Array = statistics["confusion"].sum(axis=2)
    return class_counts


def _get_negative_weights(statistics: Statistics) -> Array:
    return _get_class_weights(statistics)[:, NEGATIVE_CLASS, None]


def _get_positive_weights(statistics: Statistics) -> Array:
    return _get_class_weights(statistics)[:, POSITIVE_CLASS, None]


def _get_correlation_weights(statistics: Statistics) -> Array:
    """A correlation depends on the subjects that have a label other than the most frequent one, such as no pain."""
    sample_counts = count_samples(statistics)
    if "confusion" in statistics:
        class_counts = _get_class_weights(statistics)
        majority_class = class_counts.sum(axis=0).argmax()
        return np.column_stack([sample_counts, sample_counts - class_counts[:, majority_class]])
    sums = get_regression_sums(statistics)
    is_constant = (sums.true_squares == 0) & (sample_counts > 0)
    constant_labels, subject_counts = np.unique(sums.true_mean[is_constant], return_counts=True)
    modal_label = constant_labels[np.argsort(-subject_counts, kind="stable")[:1]]
    has_modal_label = is_constant & np.isin(sums.true_mean, modal_label)
    is_uninformative = has_modal_label & (has_modal_label.sum() > 1)
    return np.column_stack([sample_counts, np.where(is_uninformative, 0, sample_counts)])


@dataclass(frozen=True)
class Metric:
    label: str
    compute_terms: StatisticsFunction
    """Returns [subjects, terms]."""
    compute_value: Callable[[Array], Array]
    """Takes summed terms on the first axis, and any further axes. Returns NaN where the labels leave it undefined."""
    is_error: bool = False
    """Whether lower is better."""
    by_subject: bool = False
    """Whether it is a mean over the subjects for which it is defined, rather than a function of pooled predictions."""
    bounds: tuple[float, float] | None = (0, 1)
    """None for an error in the label's unit, which has no upper bound."""
    get_weights: StatisticsFunction = _get_sample_weights
    """Returns [subjects, strata]: each subject's weight in each stratum that the metric needs, such as a class."""

    def compute_score(self, statistics: Statistics) -> float:
        return float(self.compute_value(self.compute_terms(statistics).sum(axis=0)))

    def compute_per_unit(self, statistics: Statistics) -> Array:
        return self.compute_value(self.compute_terms(statistics).T)


def _create_count_metric(
    label: str,
    compute_from_counts: Callable[[ClassCounts], Array],
    get_weights: StatisticsFunction = _get_class_weights,
) -> Metric:
    def compute_value(summed_terms: Array) -> Array:
        return compute_from_counts(classification.unpack_class_counts(summed_terms))

    return Metric(label, classification.compute_class_terms, compute_value, get_weights=get_weights)


def _create_error_metric(label: str, compute_value: Callable[[Array], Array]) -> Metric:
    return Metric(label, regression.compute_error_terms, compute_value, is_error=True, bounds=None)


def _create_correlation_metric(
    label: str, compute_terms: StatisticsFunction, compute_value: Callable[[Array], Array]
) -> Metric:
    return Metric(label, compute_terms, compute_value, bounds=_CORRELATION_BOUNDS, get_weights=_get_correlation_weights)


def _create_mean_metric(label: str, get_unit_scores: StatisticsFunction) -> Metric:
    """Return the mean of `get_unit_scores` over the units for which it is not NaN."""

    def compute_terms(statistics: Statistics) -> Array:
        scores = get_unit_scores(statistics)
        return np.column_stack([np.nan_to_num(scores), ~np.isnan(scores)])

    def compute_value(summed_terms: Array) -> Array:
        score_sum, unit_count = summed_terms
        return safe_divide(score_sum, unit_count)

    def get_weights(statistics: Statistics) -> Array:
        is_defined: Array = ~np.isnan(get_unit_scores(statistics))
        return is_defined[:, None].astype(float)

    return Metric(label, compute_terms, compute_value, by_subject=True, get_weights=get_weights)


def _average_metric(metric: Metric, get_unit_scores: StatisticsFunction) -> Metric:
    return replace(_create_mean_metric(metric.label, get_unit_scores), is_error=metric.is_error, bounds=metric.bounds)


def _weight_subjects_equally(metric: Metric) -> Metric:
    """The result is pooled, unlike a mean over subjects, so it is defined even if each subject has a single class."""

    def divide_by_sample_count(get_values: StatisticsFunction, statistics: Statistics) -> Array:
        return safe_divide(get_values(statistics), _get_sample_weights(statistics), default=0)

    return replace(
        metric,
        compute_terms=partial(divide_by_sample_count, metric.compute_terms),
        get_weights=partial(divide_by_sample_count, metric.get_weights),
    )


METRICS = {
    "balanced_accuracy": _create_count_metric("Balanced accuracy", classification.compute_balanced_accuracy),
    "accuracy": _create_count_metric("Accuracy", classification.compute_accuracy, _get_sample_weights),
    "macro_f1": _create_count_metric("Macro F1", classification.compute_macro_f1),
    "mcc": replace(_create_count_metric("MCC", classification.compute_mcc), bounds=_CORRELATION_BOUNDS),
    "recall": _create_count_metric("Recall", classification.compute_recall, _get_positive_weights),
    "specificity": _create_count_metric("Specificity", classification.compute_specificity, _get_negative_weights),
    "false_alarms": replace(
        _create_count_metric("False alarms", classification.compute_false_positive_rate, _get_negative_weights),
        is_error=True,
    ),
    "precision": _create_count_metric("Precision", classification.compute_precision),
    "f1": _create_count_metric("F1", classification.compute_f1),
    "kappa": _create_correlation_metric(
        "Quadratic kappa", classification.compute_ordinal_terms, classification.compute_quadratic_kappa
    ),
    "auc": _create_mean_metric("AUC", itemgetter("auc")),
    "average_precision": _create_mean_metric("Average precision", itemgetter("average_precision")),
    "mae": _create_error_metric("MAE", regression.compute_mae),
    "rmse": _create_error_metric("RMSE", regression.compute_rmse),
    "pearson": _create_correlation_metric("Pearson r", regression.compute_moment_terms, regression.compute_pearson),
    "icc": _create_correlation_metric("ICC", regression.compute_moment_terms, regression.compute_icc),
}
METRICS |= {
    SUBJECT_PREFIX + key: _average_metric(METRICS[key], METRICS[key].compute_per_unit)
    for key in [*_REGRESSION_KEYS, "balanced_accuracy"]
}


@cache
def get_metric(key: str) -> Metric:
    """Return one of `METRICS`; with a prefix, its mean over held-out groups or its form with equal subject weights."""
    if key.startswith(GROUP_PREFIX):
        return _average_metric(METRICS[key.removeprefix(GROUP_PREFIX)], itemgetter("score"))
    if key.startswith(WEIGHTED_PREFIX):
        return _weight_subjects_equally(METRICS[key.removeprefix(WEIGHTED_PREFIX)])
    return METRICS[key]


def list_metric_keys(class_count: int, ordered: bool) -> list[str]:
    """Return the metrics that apply to a task, the default primary metric first. `class_count` is 0 for regression."""
    if not class_count:
        return [*_REGRESSION_KEYS, *(SUBJECT_PREFIX + key for key in _REGRESSION_KEYS)]
    keys = ["balanced_accuracy", "accuracy", "macro_f1", "mcc"]
    if class_count == 2:
        keys.append("auc")
        if ordered:
            keys += ["recall", "specificity", "precision", "f1", "average_precision"]
    elif ordered:
        keys += ["kappa", "mae"]
    return keys
