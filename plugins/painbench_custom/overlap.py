"""Detects rows or files that are declared separate trials, but are overlapping windows of one recording."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from painbench import Array, Target

MIN_AUTOCORRELATION = 0.4
"""Windows that overlap by half have an autocorrelation of 0.5."""
MIN_PAIR_COUNT = 50
MIN_SAME_LABEL_FRACTION = 0.6
MAX_ROWS = 20_000
PREFIX_LENGTH = 16
MIN_DISTINCT_VALUES = 8


def measure_row_overlap(values: Array, subjects: Array, target: Target) -> float | None:
    """Return the features' median correlation between consecutive rows if it indicates overlapping windows, or None.

    Drift makes a few features autocorrelated. Overlap affects nearly all of them, and the label too.
    """
    order = np.argsort(subjects, kind="stable")[:MAX_ROWS]
    subjects = subjects[order]
    labels = target.values[order]
    is_pair = np.diff(subjects) == 0
    if target.classes:
        pair_count = is_pair.sum()
        is_pair &= np.diff(labels) == 0
        is_label_autocorrelated = is_pair.sum() >= MIN_SAME_LABEL_FRACTION * pair_count
        groups = [subjects, labels]
    else:
        # The mean squared difference of independent labels is twice their variance.
        squared_differences = np.diff(labels)[is_pair] ** 2
        is_label_autocorrelated = squared_differences.sum() < is_pair.sum() * labels.var()
        groups = [subjects]
    if is_pair.sum() < MIN_PAIR_COUNT or not is_label_autocorrelated:
        return None

    residuals = _compute_detrended_ranks(values[order], groups)
    earlier = residuals[:-1][is_pair]
    later = residuals[1:][is_pair]
    cross_products = (earlier * later).sum(axis=0)
    sums_of_squares = (earlier**2 + later**2).sum(axis=0) / 2
    is_varying = sums_of_squares > 0
    correlations = cross_products[is_varying] / sums_of_squares[is_varying]
    if len(correlations) == 0 or np.quantile(correlations, 0.25) < MIN_AUTOCORRELATION:
        return None
    return float(np.median(correlations))


def _compute_detrended_ranks(values: Array, groups: list[Array]) -> Array:
    """Return the ranks of each non-constant column within `groups`, minus each group's mean and linear trend.

    Ranks are robust to outliers. An offset or a drift causes autocorrelation without any overlap.
    """
    frame = pd.DataFrame(values).replace([np.inf, -np.inf], np.nan)
    ranks = frame.groupby(groups).rank(pct=True)
    ranks -= ranks.groupby(groups).transform("mean")
    group_sizes = ranks.groupby(groups)[0].transform("size")
    centred_time = ranks.groupby(groups).cumcount() - (group_sizes - 1) / 2
    cross_products = ranks.mul(centred_time, axis=0).groupby(groups).transform("sum")
    sums_of_squares = (centred_time**2).groupby(groups).transform("sum")
    slopes = cross_products.div(sums_of_squares, axis=0).fillna(0)
    ranks -= slopes.mul(centred_time, axis=0)
    return ranks.loc[:, ranks.std() > 1e-9].fillna(0).to_numpy()


def find_overlapping_files(values: Array, lengths: Array) -> Iterator[tuple[int, int]]:
    """Yield index pairs of files of which the second starts inside the first.

    `values` is [time, channels], with the files concatenated.
    """
    ends = np.cumsum(lengths)
    recordings = [values[end - length : end] for end, length in zip(ends, lengths, strict=True)]
    indices_by_prefix_hash: dict[int, list[int]] = {}
    for index, recording in enumerate(recordings):
        prefix = recording[:PREFIX_LENGTH]
        if len(prefix) == PREFIX_LENGTH and np.ptp(np.nan_to_num(prefix), axis=0).any():
            prefix_hash = int(_hash_windows(prefix)[0])
            indices_by_prefix_hash.setdefault(prefix_hash, []).append(index)
    prefix_hashes = pd.Index(np.array(list(indices_by_prefix_hash), dtype=np.uint64))
    for index, recording in enumerate(recordings):
        hashes = _hash_windows(recording)
        is_prefix = prefix_hashes.get_indexer(pd.Index(hashes)) >= 0
        for offset in np.flatnonzero(is_prefix):
            for other_index in indices_by_prefix_hash[int(hashes[offset])]:
                if other_index != index and _is_same_recording(recording[offset:], recordings[other_index]):
                    yield index, other_index


def _hash_windows(recording: Array) -> Array:
    """Hash every window of PREFIX_LENGTH time steps, by repeatedly doubling the window width."""
    hashes: Array = pd.util.hash_array(np.nan_to_num(recording).sum(axis=1, dtype=float))
    width = 1
    while width < PREFIX_LENGTH:
        hashes = hashes[:-width] * np.uint64(1_000_003 + 2 * width) + hashes[width:]
        width *= 2
    return hashes


def _is_same_recording(first: Array, second: Array) -> bool:
    length = min(len(first), len(second))
    overlap = first[:length]
    if not np.array_equal(overlap, second[:length], equal_nan=True):
        return False
    # Separate recordings can share a constant segment or the ramp of a counter.
    is_linear = not np.nan_to_num(np.diff(overlap, n=2, axis=0)).any()
    return not is_linear and len(np.unique(overlap, axis=0)) >= MIN_DISTINCT_VALUES
