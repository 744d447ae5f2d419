"""Confidence intervals and paired tests from the jackknife over subjects. An `entry` holds one `Statistics` per seed.

The jackknife measures only the variation between test subjects. Models that share training data also have correlated
errors, so every variance is multiplied by a `variance_factor`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import exp, isfinite, sqrt

import numpy as np
from scipy.special import stdtrit

from painbench._utils.types import Array
from painbench.scoring.metrics import Metric
from painbench.scoring.sufficient_statistics import Statistics, find_tested_units, safe_divide
from painbench.scoring.support import MIN_SUBJECTS, Support, measure_support

ALPHA = 0.05
FLIP_COUNT = 10_000
REDUCED_FLIP_COUNT = 2_000
MAX_ENTRIES_AT_FULL_FLIP_COUNT = 50  # the test's cost is quadratic in the number of entries
MAX_CLUSTERS = 1_000
_ROUNDING_ERROR = 1e-12
_FLIPS_PER_BLOCK = 1_000  # keeps the differences of many entries in the CPU cache


@dataclass(frozen=True)
class Estimate:
    """A score, or a difference of scores, with its 95% confidence interval.

    Attributes
    ----------
    value : float or None
        The point estimate, or ``None`` if the metric is undefined on the test data.
    low : float or None
        The lower bound, or ``None`` if no interval can be estimated, as with fewer than six informative subjects.
    high : float or None
        The upper bound, or ``None`` if ``low`` is ``None``.
    subjects : int
        The number of subjects that are informative for the metric.

    Examples
    --------
    >>> from painbench import Estimate, format_interval
    >>> estimate = Estimate(0.75, low=0.7, high=0.8, subjects=20)
    >>> format_interval(estimate.low, estimate.high)
    '0.700 to 0.800'
    """

    value: float | None
    low: float | None = None
    high: float | None = None
    subjects: int = 0


def compute_variance_factor(tested_sample_count: int, training_sample_count: float) -> float:
    """Return Nadeau and Bengio's correction for overlapping training sets: 1 + k / (k - 1) for k folds.

    `tested_sample_count` counts each sample once, and `training_sample_count` is the mean over folds.
    """
    return 1 + tested_sample_count / training_sample_count


def compute_mean_score(metric: Metric, entry: Sequence[Statistics]) -> float:
    return sum(metric.compute_score(statistics) for statistics in entry) / len(entry)


def estimate_score(metric: Metric, entry: Sequence[Statistics], variance_factor: float) -> Estimate:
    """Return the metric's mean over seeds, with its 95% interval."""
    value, deviations = _compute_jackknife(metric, entry)
    support = measure_support(metric, entry[0])
    if not _is_estimable(deviations, support):
        return Estimate(value if isfinite(value) else None, subjects=support.subject_count)
    standard_error = _compute_standard_error(deviations, variance_factor)
    quantile = _get_t_quantile(support)
    if metric.bounds:
        low, high = _compute_wilson_interval(
            value,
            standard_error=standard_error,
            quantile=quantile,
            bounds=metric.bounds,
            sample_count=support.sample_count / variance_factor,
        )
    else:  # an error is positive and skewed, so its interval is symmetric on a log scale
        multiplier = exp(quantile * standard_error / value) if value else 1
        low = value / multiplier
        high = value * multiplier
    return Estimate(value, low, high, support.subject_count)


def estimate_difference(
    metric: Metric, first: Sequence[Statistics], second: Sequence[Statistics], variance_factor: float
) -> Estimate:
    """Estimate `first` minus `second` on the subjects that both tested, paired by subject."""
    is_shared = find_tested_units(first[0]) & find_tested_units(second[0])
    if metric.by_subject:
        is_shared &= ~np.isnan(metric.compute_per_unit(first[0])) & ~np.isnan(metric.compute_per_unit(second[0]))
    if not is_shared.any():
        return Estimate(None)
    first = _select_subjects(first, is_shared)
    second = _select_subjects(second, is_shared)
    first_value, first_deviations = _compute_jackknife(metric, first)
    second_value, second_deviations = _compute_jackknife(metric, second)
    value = first_value - second_value
    deviations = first_deviations - second_deviations
    support = min(measure_support(metric, first[0]), measure_support(metric, second[0]))
    if not _is_estimable(deviations, support):
        return Estimate(value if isfinite(value) else None, subjects=support.subject_count)
    margin = _get_t_quantile(support) * _compute_standard_error(deviations, variance_factor)
    return Estimate(value, value - margin, value + margin, support.subject_count)


def compute_p_values(metric: Metric, entries: Sequence[Sequence[Statistics]], variance_factor: float) -> Array | None:
    """Return [entries, entries] p-values of paired tests, adjusted for all pairs by max-T; None with too few subjects.

    The test flips the signs of each subject's difference in jackknife pseudo-values. Swapping the subjects'
    predictions instead would shift a pooled metric wherever prevalence differs between subjects, and leave no power.
    """
    jackknives = [_compute_jackknife(metric, entry) for entry in entries]
    pseudo_values = np.array([value + deviations for value, deviations in jackknives])
    if not _is_estimable(pseudo_values, measure_support(metric, entries[0][0])):
        return None
    pseudo_values = _cluster_subjects(pseudo_values - pseudo_values[0])
    norms = np.array([np.linalg.norm(pseudo_values - reference, axis=1) for reference in pseudo_values])
    weights = safe_divide(np.ones_like(norms), np.where(norms > _ROUNDING_ERROR, norms, 0), default=0)
    sums = pseudo_values.sum(axis=1)
    observed = np.abs(sums[:, None] - sums) * weights
    # Equivalent to dividing the paired t statistic by sqrt(variance_factor).
    explained_fraction = observed**2 / pseudo_values.shape[1]
    observed /= np.sqrt(variance_factor * (1 - explained_fraction) + explained_fraction)
    null_maxima = np.sort(_compute_null_maxima(pseudo_values, weights))
    smaller_counts = np.searchsorted(null_maxima, observed - 1e-4)  # the maxima are float32
    p_values: Array = np.maximum(len(null_maxima) - smaller_counts, 1) / len(null_maxima)
    return p_values


def _compute_jackknife(metric: Metric, entry: Sequence[Statistics]) -> tuple[float, Array]:
    """Return the score, and each contributing subject's pseudo-value minus their mean. Both are means over seeds."""
    scores = []
    for statistics in entry:
        terms = metric.compute_terms(statistics)
        terms = terms[terms.any(axis=1)]
        total = terms.sum(axis=0, keepdims=True)
        scores.append(metric.compute_value(np.vstack([total, total - terms]).T))
    mean_scores = np.mean(scores, axis=0)
    leave_one_out_scores = mean_scores[1:]
    centre = leave_one_out_scores.sum() / max(len(leave_one_out_scores), 1)
    return float(mean_scores[0]), (len(leave_one_out_scores) - 1) * (centre - leave_one_out_scores)


def _is_estimable(deviations: Array, support: Support) -> bool:
    return support.subject_count >= MIN_SUBJECTS and bool(np.isfinite(deviations).all())


def _compute_standard_error(deviations: Array, variance_factor: float) -> float:
    subject_count = len(deviations)
    return sqrt(variance_factor * float(deviations @ deviations) / (subject_count * (subject_count - 1)))


def _get_t_quantile(support: Support) -> float:
    return float(stdtrit(support.effective_subject_count - 1, 1 - ALPHA / 2))


def _compute_wilson_interval(
    value: float, *, standard_error: float, quantile: float, bounds: tuple[float, float], sample_count: float
) -> tuple[float, float]:
    """Korn and Graubard's method: treat the score as a proportion, at the sample size that `standard_error` implies.

    A score at one of `bounds` has zero variance, which would give an interval of zero width, so it uses `sample_count`.
    """
    minimum, maximum = bounds
    width = maximum - minimum
    proportion = (value - minimum) / width
    variance = max(proportion * (1 - proportion), 0)
    inverse_size = (standard_error / width) ** 2 / variance if variance > _ROUNDING_ERROR else 1 / sample_count
    shrinkage = quantile**2 * inverse_size
    centre = (proportion + shrinkage / 2) / (1 + shrinkage)
    margin = sqrt(shrinkage * variance + shrinkage**2 / 4) / (1 + shrinkage)
    low = min(minimum + width * max(centre - margin, 0), value)
    high = max(minimum + width * min(centre + margin, 1), value)
    return low, high


def _select_subjects(entry: Sequence[Statistics], mask: Array) -> list[Statistics]:
    return [{name: values[mask] for name, values in statistics.items()} for statistics in entry]


def _cluster_subjects(pseudo_values: Array) -> Array:
    """Bound the memory use. Subjects are in hash order, so consecutive ones form random clusters, valid to flip."""
    subject_count = pseudo_values.shape[1]
    if subject_count <= MAX_CLUSTERS:
        return pseudo_values
    return np.add.reduceat(pseudo_values, np.arange(MAX_CLUSTERS) * subject_count // MAX_CLUSTERS, axis=1)


def _compute_null_maxima(pseudo_values: Array, weights: Array) -> Array:
    """Return, for each flip, the largest weighted difference between any two entries."""
    entry_count, subject_count = pseudo_values.shape
    flip_count = FLIP_COUNT if entry_count <= MAX_ENTRIES_AT_FULL_FLIP_COUNT else REDUCED_FLIP_COUNT
    sums = (pseudo_values @ _get_sign_flips(subject_count, flip_count)).astype(np.float32)
    weights = weights.astype(np.float32)
    maxima = np.zeros(sums.shape[1], np.float32)
    for start in range(0, len(maxima), _FLIPS_PER_BLOCK):
        block = np.ascontiguousarray(sums[:, start : start + _FLIPS_PER_BLOCK])
        block_maxima = maxima[start : start + _FLIPS_PER_BLOCK]
        for index in range(1, len(block)):
            differences = block[:index] - block[index]
            differences *= weights[:index, index, None]
            np.maximum(block_maxima, np.abs(differences, out=differences).max(axis=0), out=block_maxima)
    return maxima


@lru_cache(maxsize=1)
def _get_sign_flips(subject_count: int, flip_count: int) -> Array:
    """Return [subjects, flips] of 1 and -1, exhaustive if `flip_count` allows. The first flip is the identity."""
    if 2**subject_count <= flip_count:
        is_flipped: Array = np.arange(2**subject_count) >> np.arange(subject_count)[:, None] & 1
    else:
        # RandomState's stream is frozen, unlike Generator's, so pages are identical in every NumPy version.
        is_flipped = np.random.RandomState(1).randint(2, size=(subject_count, flip_count), dtype=bool)
        is_flipped[:, 0] = False
    return np.where(is_flipped, -1.0, 1.0)
