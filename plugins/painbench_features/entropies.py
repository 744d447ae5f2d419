"""Approximate, sample and fuzzy entropy of each row of [items, time], with m = 2 and r = 0.2 population SDs.

All three are defined over every pair of templates, and are computed exactly without enumerating the pairs. A name that
ends in 2 or 3 refers to the templates of that length.
"""

from functools import reduce

import numpy as np

from painbench import Array
from painbench_features.kernels import count_template_matches, sum_dominated_ratios

TOLERANCE = 0.2  # standard deviations
_MAX_EXPONENT = 600  # in units of the tolerance; exp() of a much larger value would overflow


def compute_template_entropies(values: Array, order: Array) -> tuple[Array, Array, Array]:
    """Return the approximate, sample and fuzzy entropy of finite float64 rows, whose argsort is `order`.

    All three are NaN for a constant row. Sample entropy is also NaN for a row without matching templates.
    """
    std = values.std(axis=1)
    is_varying = (std > 0) & (np.ptp(values, axis=1) > 0)  # rounding gives some constant rows a nonzero SD
    tolerances = np.where(is_varying, TOLERANCE * std, 1)
    matches_2, matches_3 = count_template_matches(values, order, tolerances)
    approximate = np.abs(_compute_mean_log_fraction(matches_2) - _compute_mean_log_fraction(matches_3))

    # Sample entropy excludes self-matches, and the last template of length 2, which has no extension to length 3.
    self_match_count = matches_3.shape[1]
    last_template_matches = 2 * matches_2[:, -1] - 1
    total_matches_2 = matches_2.sum(axis=1) - last_template_matches - self_match_count
    total_matches_3 = matches_3.sum(axis=1) - self_match_count
    sample = _compute_log_ratio(total_matches_2, total_matches_3)

    similarity_2, similarity_3 = _compute_fuzzy_similarities(np.diff(values) / tolerances[:, None])
    fuzzy = _compute_log_ratio(similarity_2, similarity_3)

    nan_if_constant = np.where(is_varying, 0, np.nan)
    return approximate + nan_if_constant, sample + nan_if_constant, fuzzy + nan_if_constant


def _compute_mean_log_fraction(match_counts: Array) -> Array:
    mean: Array = np.log(match_counts / match_counts.shape[1]).mean(axis=1)
    return mean


def _compute_log_ratio(numerator: Array, denominator: Array) -> Array:
    log_ratio: Array = np.log(numerator / np.where(denominator > 0, denominator, np.nan))
    return log_ratio


def _compute_fuzzy_similarities(differences: Array) -> tuple[Array, Array]:
    """Return the sum of exp(-Chebyshev distance) over all pairs of mean-centered templates, for lengths 2 and 3.

    A centered template sums to 0, and so does the difference of two. Of three coordinate differences, the largest in
    magnitude is therefore the one whose sign is opposite to the other two, which their sort orders determine. Its
    exponential is the ratio of the two templates' exponentials.
    """
    coordinates_2 = [differences[:, :-1] / -2]
    coordinates_3 = _center_triples(differences / 3)

    # The sort keys are integers, and the last order breaks ties in reverse. Otherwise all three orders could agree on a
    # pair, and it would be counted three times.
    index_bits = differences.shape[1].bit_length()
    max_difference = np.abs(differences).max(axis=1, keepdims=True)
    scale = 2.0 ** (60 - index_bits) / np.where(max_difference, max_difference, 1)
    keys = (differences * scale).astype(np.int64) << index_bits
    first_keys, middle_keys, last_keys = _center_triples(keys)
    difference_order = _argsort_keys(keys[:, :-1], index_bits)
    first_order = _argsort_keys(first_keys, index_bits)
    middle_order = _argsort_keys(middle_keys, index_bits)
    last_order = _argsort_keys(-last_keys, index_bits)[:, ::-1].copy()

    orders_2 = [(difference_order, difference_order)]
    orders_3 = [(middle_order, last_order), (first_order, last_order), (first_order, middle_order)]
    return _sum_similarities(coordinates_2, orders_2), _sum_similarities(coordinates_3, orders_3)


def _center_triples(differences: Array) -> list[Array]:
    """Return 3 times the deviations of 3 consecutive samples from their mean, given the first differences."""
    first = differences[:, :-1]
    second = differences[:, 1:]
    return [-2 * first - second, first - second, first + 2 * second]


def _argsort_keys(keys: Array, index_bits: int) -> Array:
    """Return a stable argsort. Sorting keys that have their index in the unused low bits is several times faster."""
    order: Array = keys + np.arange(keys.shape[1])
    order.sort()
    order &= (1 << index_bits) - 1
    return order


def _sum_similarities(coordinates: list[Array], orders: list[tuple[Array, Array]]) -> Array:
    """Sum exp(-Chebyshev distance) over all pairs of templates.

    For each coordinate, `orders` has the two orders that agree on the pairs whose distance that coordinate determines.
    """
    is_outlier = reduce(np.logical_or, (np.abs(coordinate) > _MAX_EXPONENT for coordinate in coordinates))
    totals = np.zeros(len(is_outlier))
    for coordinate, (first_order, second_order) in zip(coordinates, orders, strict=True):
        weights = np.exp(np.where(is_outlier, -np.inf, -coordinate))
        totals += sum_dominated_ratios(weights, first_order, second_order)

    # The few outliers, which occur at a spike in a long row of low variance, are compared pairwise.
    for item in np.flatnonzero(is_outlier.any(axis=1)):
        templates = np.array([coordinate[item] for coordinate in coordinates])
        is_unvisited = np.ones_like(is_outlier[item])
        for index in np.flatnonzero(is_outlier[item]):
            is_unvisited[index] = False
            distances = np.abs(templates[:, is_unvisited] - templates[:, index, None]).max(axis=0)
            totals[item] += np.exp(-distances).sum()
    return totals
