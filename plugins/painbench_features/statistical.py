"""Six statistics of each channel, and of its first and second differences."""

import numpy as np

from painbench import Array, Signals, Table

STATISTIC_NAMES = ("max", "min", "mean", "median", "variance", "range")
PREFIXES_BY_DIFFERENCE_ORDER = {0: "", 1: "diff1_", 2: "diff2_"}


def extract_features(signals: Signals) -> Table:
    blocks = []
    columns = []
    for channel in signals.channels:
        values = np.where(np.isfinite(channel.values), channel.values, np.nan)
        for order, prefix in PREFIXES_BY_DIFFERENCE_ORDER.items():
            blocks.append(_compute_statistics(np.diff(values, order)))
            columns += [f"{channel.name}_{prefix}{name}" for name in STATISTIC_NAMES]
    return Table(np.hstack(blocks), columns)


def _compute_statistics(values: Array) -> Array:
    """Return the statistics of each row, ignoring NaN. One sort is faster than NumPy's median, and puts NaN last."""
    item_count, length = values.shape
    if length == 0:
        return np.full((item_count, len(STATISTIC_NAMES)), np.nan)
    sorted_values = np.sort(values).astype(float)
    is_missing = np.isnan(sorted_values)
    valid_counts = length - is_missing.sum(axis=1)
    rows = np.arange(item_count)
    minimum = sorted_values[rows, 0]
    maximum = sorted_values[rows, valid_counts - 1]
    median = (sorted_values[rows, (valid_counts - 1) // 2] + sorted_values[rows, valid_counts // 2]) / 2

    sorted_values -= median[:, None]  # so that a large offset does not reduce the precision of the variance
    sorted_values[is_missing] = 0
    divisor = np.where(valid_counts, valid_counts, np.nan)
    mean_offset = sorted_values.sum(axis=1) / divisor
    variance = np.einsum("ij,ij->i", sorted_values, sorted_values) / divisor - mean_offset**2
    return np.column_stack([maximum, minimum, median + mean_offset, median, variance, maximum - minimum])
