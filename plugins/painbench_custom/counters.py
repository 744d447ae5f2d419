"""Detects row counters, timestamps and subject IDs, which leak the label of a study that is ordered by label."""

from math import lgamma, log

import numpy as np
import pandas as pd

from painbench import Array

MIN_LOG_PERMUTATIONS = log(10_000)
"""A column's order must be this unlikely to occur by chance, so that small tables keep their features."""
MIN_SEQUENCE_LENGTH = 8
MIN_GAP_COUNT = 40
MIN_GAP_REGULARITY = 0.55
"""The lower quartile of the gaps divided by the upper quartile. For sorted measurements it is 0.21 or less."""


def is_row_counter(values: Array, subjects: Array) -> bool:
    """Whether the column counts rows, overall or within each subject, despite a few missing or wrong values."""
    is_known = np.isfinite(values)
    values = values[is_known]
    subjects = subjects[is_known]
    return _is_counter_within_groups(values, np.zeros_like(subjects)) or _is_counter_within_groups(values, subjects)


def _is_counter_within_groups(values: Array, groups: Array) -> bool:
    order = np.argsort(groups, kind="stable")
    values = values[order]
    groups = groups[order]
    is_same_group = np.diff(groups) == 0
    _, group_sizes = np.unique(groups, return_counts=True)
    if sum(lgamma(size + 1) for size in group_sizes.tolist()) <= MIN_LOG_PERMUTATIONS:
        return False

    steps = np.diff(values)[is_same_group]
    median_step = np.median(steps)
    if median_step != 0 and _is_nearly_all_true(np.isclose(steps, median_step, rtol=1e-6, atol=0)):
        return True
    if (values != values.round()).any():
        return False
    # A counter with deleted rows, or a timestamp, is still monotonic.
    if np.median(group_sizes) >= MIN_SEQUENCE_LENGTH and _is_nearly_all_true(steps * median_step > 0):
        return True

    # The table may have been sorted or shuffled after its rows were numbered.
    sorted_values = values[np.lexsort((values, groups))]
    gaps = np.diff(sorted_values)[is_same_group]
    if (gaps == 1).all():
        return True
    group_ends = np.cumsum(group_sizes)
    range_sizes = sorted_values[group_ends - 1] - sorted_values[group_ends - group_sizes] + 1
    return _has_too_few_duplicates(group_sizes, range_sizes, gaps)


def _has_too_few_duplicates(group_sizes: Array, range_sizes: Array, gaps: Array) -> bool:
    """A measurement has at least as many duplicates as uniform draws from its range. A counter has almost none."""
    # A group's minimum and maximum define its range, so only the other values are draws.
    has_draws = group_sizes > 2
    draw_counts = group_sizes[has_draws] - 2
    range_sizes = range_sizes[has_draws]
    probability_drawn = 1 - (1 - 1 / range_sizes) ** draw_counts
    expected_distinct_counts = np.maximum(range_sizes - 2, 0) * probability_drawn
    expected_duplicate_count = (draw_counts - expected_distinct_counts).sum()
    duplicate_count = (gaps == 0).sum()
    return bool(expected_duplicate_count > 12 and duplicate_count < expected_duplicate_count / 10)


def _is_nearly_all_true(mask: Array) -> bool:
    return bool((~mask).sum() <= len(mask) // 25)


def is_timestamp(values: Array, subjects: Array) -> bool:
    """Whether the column increases within each subject, or is evenly spaced there in any order, as onsets are."""
    is_known = np.isfinite(values)
    values = values[is_known]
    subjects = subjects[is_known]
    if len(values) < MIN_GAP_COUNT or compute_median_subject_size(subjects) < MIN_SEQUENCE_LENGTH:
        return False
    order = np.argsort(subjects, kind="stable")
    is_same_subject = np.diff(subjects[order]) == 0
    steps = np.diff(values[order])[is_same_subject]
    if _is_nearly_all_true(steps > 0):
        return True
    sorted_values = values[np.lexsort((values, subjects))]
    gaps = np.diff(sorted_values)[is_same_subject]
    lower_quartile, upper_quartile = np.quantile(gaps, [0.25, 0.75])
    is_evenly_spaced = lower_quartile > MIN_GAP_REGULARITY * upper_quartile
    # A coarse measurement is evenly spaced too, by its resolution, but it also has duplicates.
    return bool(len(gaps) >= MIN_GAP_COUNT and _is_nearly_all_true(gaps > 0) and is_evenly_spaced)


def compute_median_subject_size(subjects: Array) -> float:
    """Return the median, over rows, of the row count of the row's subject."""
    return float(np.median(np.bincount(subjects)[subjects]))


def is_subject_id(values: Array, subjects: Array) -> bool:
    """Whether each subject has its own integer, and these increase with the subjects or are consecutive.

    `subjects` holds codes in the order of the subjects' names.
    """
    value_change_count = np.count_nonzero(np.diff(values) != 0)
    subject_change_count = np.count_nonzero(np.diff(subjects))
    if value_change_count > subject_change_count + 2 * np.isnan(values).sum():
        return False
    pairs = pd.DataFrame({"subject": subjects, "value": values}).dropna().drop_duplicates()
    ids = pairs["value"].to_numpy()
    is_one_to_one = pairs["subject"].is_unique and pairs["value"].is_unique
    if not is_one_to_one or (ids != ids.round()).any():
        return False
    if lgamma(len(ids) + 1) <= MIN_LOG_PERMUTATIONS:
        return False
    ids_by_subject_name = ids[np.argsort(pairs["subject"].to_numpy())]
    is_increasing = (np.diff(ids) > 0).all() or (np.diff(ids_by_subject_name) > 0).all()
    consecutive_fraction = (np.diff(np.sort(ids)) == 1).mean()
    return bool(is_increasing or consecutive_fraction >= 0.75)
