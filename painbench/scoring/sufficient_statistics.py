"""Reduces predictions to per-subject sufficient statistics, from which every metric is computed."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from painbench._utils.types import Array

Statistics = Mapping[str, Array]
"""Arrays whose first axis is the unit: a subject, a fold or a held-out group.

Classification has `confusion` [units, true class, predicted class], and binary classification also `auc` and
`average_precision`. Regression has `sums` [units, fields of `RegressionSums`]. Held-out groups have only `score`.
"""


class RegressionSums(NamedTuple):
    """The columns of `sums`, in the order that records store. Squares and products are centred on the unit's means."""

    sample_count: Array
    true_mean: Array
    predicted_mean: Array
    true_squares: Array
    predicted_squares: Array
    cross_products: Array
    absolute_error: Array
    squared_error: Array


@dataclass(frozen=True)
class Predictions:
    """Arrays with one element per test prediction. A sample that is tested in several folds has several."""

    truth: Array
    prediction: Array
    score: Array
    """The score of the last class. Only binary tasks use it."""
    subject: Array
    fold: Array

    def where(self, mask: Array) -> Self:
        return type(self)(**{name: values[mask] for name, values in vars(self).items()})


def compute_statistics(predictions: Predictions, class_count: int, unit_codes: Array, unit_count: int) -> Statistics:
    """Aggregate `predictions` by `unit_codes`, the subject or fold of each. `class_count` is 0 for regression."""
    if not class_count:
        sums = _compute_regression_sums(predictions.truth, predictions.prediction, unit_codes, unit_count)
        return {"sums": np.column_stack(sums)}
    cell_codes = (unit_codes * class_count + predictions.truth) * class_count + predictions.prediction
    cell_counts = np.bincount(cell_codes, minlength=unit_count * class_count**2)
    statistics = {"confusion": cell_counts.reshape(unit_count, class_count, class_count)}
    if class_count == 2:
        statistics |= _average_ranking_metrics(predictions, unit_codes, unit_count)
    return statistics


def compute_ranking_metrics(y_true: Array, y_score: Array, group_codes: Array) -> dict[str, Array]:
    """Return the ROC AUC and average precision of each of the groups 0, 1, …; NaN for a group with a single class."""
    order = np.lexsort((-y_score, group_codes))
    y_true = y_true[order]
    y_score = y_score[order]
    group_codes = group_codes[order]

    is_new_threshold = np.ones(len(group_codes), dtype=bool)
    is_new_threshold[1:] = (group_codes[1:] != group_codes[:-1]) | (y_score[1:] != y_score[:-1])
    threshold_codes = np.cumsum(is_new_threshold) - 1
    threshold_groups = group_codes[is_new_threshold]

    threshold_positives = np.bincount(threshold_codes, y_true)
    threshold_negatives = np.bincount(threshold_codes, 1 - y_true)
    group_positives = np.bincount(threshold_groups, threshold_positives)
    group_negatives = np.bincount(threshold_groups, threshold_negatives)
    true_positives = np.cumsum(threshold_positives) - (np.cumsum(group_positives) - group_positives)[threshold_groups]
    false_positives = np.cumsum(threshold_negatives) - (np.cumsum(group_negatives) - group_negatives)[threshold_groups]
    precision = true_positives / (true_positives + false_positives)

    concordant_pairs = np.bincount(threshold_groups, threshold_negatives * (true_positives - threshold_positives / 2))
    precision_sums = np.bincount(threshold_groups, threshold_positives * precision)
    return {
        "auc": safe_divide(concordant_pairs, group_positives * group_negatives),
        "average_precision": np.where(group_negatives > 0, safe_divide(precision_sums, group_positives), np.nan),
    }


def safe_divide(numerator: Array, denominator: Array, default: float = np.nan) -> Array:
    """Divide elementwise, with `default` where `denominator` is 0."""
    defaults = np.full(np.shape(numerator), default, float)
    quotient: Array = np.divide(numerator, denominator, out=defaults, where=denominator != 0)
    return quotient


def get_regression_sums(statistics: Statistics) -> RegressionSums:
    return RegressionSums(*statistics["sums"].T)


def count_samples(statistics: Statistics) -> Array:
    """Return each unit's number of predictions. A held-out group counts as 1, since only its score is stored."""
    if "score" in statistics:
        return np.ones(len(statistics["score"]))
    if "sums" in statistics:
        return get_regression_sums(statistics).sample_count
    sample_counts: Array = statistics["confusion"].sum(axis=(1, 2))
    return sample_counts


def find_tested_units(statistics: Statistics) -> Array:
    """Return a mask of the units that have at least one prediction."""
    return count_samples(statistics) > 0


def _average_ranking_metrics(predictions: Predictions, unit_codes: Array, unit_count: int) -> dict[str, Array]:
    # Each fold has its own model, so scores are comparable only within one subject and fold.
    fold_count = predictions.fold.max(initial=0) + 1
    subject_fold_pairs = predictions.subject * fold_count + predictions.fold
    _, first_indices, group_codes = np.unique(subject_fold_pairs, return_index=True, return_inverse=True)
    averages = {}
    for name, values in compute_ranking_metrics(predictions.truth, predictions.score, group_codes).items():
        is_defined = ~np.isnan(values)
        group_units = unit_codes[first_indices][is_defined]
        totals = np.bincount(group_units, weights=values[is_defined], minlength=unit_count)
        averages[name] = safe_divide(totals, np.bincount(group_units, minlength=unit_count))
    return averages


def _compute_regression_sums(y_true: Array, y_pred: Array, unit_codes: Array, unit_count: int) -> RegressionSums:
    sample_count = np.bincount(unit_codes, minlength=unit_count)

    def sum_by_unit(values: Array) -> Array:
        return np.bincount(unit_codes, weights=values, minlength=unit_count)

    def average_by_unit(values: Array) -> Array:
        # Subtracting one of the unit's own values makes the mean of a constant exact, and its variance 0.
        offsets = np.zeros(unit_count)
        offsets[unit_codes] = values
        return offsets + safe_divide(sum_by_unit(values - offsets[unit_codes]), sample_count, default=0)

    true_mean = average_by_unit(y_true)
    predicted_mean = average_by_unit(y_pred)
    true_deviations = y_true - true_mean[unit_codes]
    predicted_deviations = y_pred - predicted_mean[unit_codes]
    errors = y_pred - y_true
    return RegressionSums(
        sample_count=sample_count,
        true_mean=true_mean,
        predicted_mean=predicted_mean,
        true_squares=sum_by_unit(true_deviations * true_deviations),
        predicted_squares=sum_by_unit(predicted_deviations * predicted_deviations),
        cross_products=sum_by_unit(true_deviations * predicted_deviations),
        absolute_error=sum_by_unit(np.abs(errors)),
        squared_error=sum_by_unit(errors * errors),
    )
