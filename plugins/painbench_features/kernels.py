"""The loops that NumPy cannot vectorize, over rows of [items, time].

They share a file because numba recompiles a cached kernel only when that kernel's own file changes. They are serial and
release the GIL, because featurizers run on threads. Unsigned indices avoid numba's check for negative indices.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from painbench import Array
from painbench.toolkit.compiling import kernel

_TEMPLATES_PER_WORD = 62  # a 64-bit word, with one bit per sample, contains this many complete templates of length 3
_TEMPLATE_START_MASK = np.uint64(2**_TEMPLATES_PER_WORD - 1)
_ONE = np.uint64(1)
_TWO = np.uint64(2)


def _define_popcount(_typing_context: Any, _word: Any) -> Any:
    def generate_code(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate_code


_count_bits: Any = intrinsic(_define_popcount)  # the CPU's popcount instruction, which numba does not expose


@kernel
def count_template_matches(values: Array, order: Array, tolerances: Array) -> tuple[Array, Array]:
    """Count, for each template of length 2 and of length 3, the templates within the tolerance, including itself.

    A sample's neighbors are a contiguous range of the sorted row, so their bitset is the difference of two prefix
    bitsets. Shifting and intersecting the bitsets of consecutive samples then compares 62 templates at once.
    """
    item_count, length = values.shape
    matches_2 = np.zeros((item_count, length - 1), np.int64)
    matches_3 = np.zeros((item_count, length - 2), np.int64)
    ranks = np.empty(length, np.uint32)
    range_starts = np.empty(length, np.uint32)
    range_stops = np.empty(length, np.uint32)
    prefix_bits = np.empty(length + 1, np.uint64)
    neighbor_bits = np.empty(length, np.uint64)
    for item in range(item_count):
        _fill_neighbor_ranges(values[item], order[item], tolerances[item], ranks, range_starts, range_stops)
        item_matches_2 = matches_2[item]
        item_matches_3 = matches_3[item]
        for word_start in range(0, length - 1, _TEMPLATES_PER_WORD):
            prefix_bits[:] = 0
            for bit in range(min(64, length - word_start)):
                prefix_bits[ranks[word_start + bit] + _ONE] = _ONE << np.uint64(bit)
            accumulated_bits = np.uint64(0)
            for rank in range(length + 1):
                accumulated_bits |= prefix_bits[rank]
                prefix_bits[rank] = accumulated_bits
            for index in range(length):
                neighbor_bits[index] = prefix_bits[range_stops[index]] ^ prefix_bits[range_starts[index]]
            for index in range(length - 2):
                match_bits = neighbor_bits[index] & (neighbor_bits[index + 1] >> _ONE) & _TEMPLATE_START_MASK
                item_matches_2[index] += _count_bits(match_bits)
                item_matches_3[index] += _count_bits(match_bits & (neighbor_bits[index + 2] >> _TWO))
            item_matches_2[-1] += _count_bits(neighbor_bits[-2] & (neighbor_bits[-1] >> _ONE) & _TEMPLATE_START_MASK)
    return matches_2, matches_3


@kernel
def _fill_neighbor_ranges(
    row: Array, order: Array, tolerance: float, ranks: Array, range_starts: Array, range_stops: Array
) -> None:
    """Write each sample's rank in the sorted row, and the range of ranks that are within `tolerance` of it."""
    sorted_row = np.full(len(row) + 1, np.nan)  # the trailing NaN is a sentinel: every comparison with it is false
    for rank, index in enumerate(order):
        sorted_row[rank] = row[index]
        ranks[index] = rank
    stop = 0
    for rank, index in enumerate(order):
        while sorted_row[stop] - sorted_row[rank] <= tolerance:
            range_starts[order[stop]] = rank  # by symmetry: `rank` is the lowest whose range includes `stop`
            stop += 1
        range_stops[index] = stop


@kernel
def sum_dominated_ratios(weights: Array, first_order: Array, second_order: Array) -> Array:
    """Sum weights[j] / weights[i] over the pairs in which j precedes i in both orders. Zero weights are ignored.

    It iterates in `first_order`, and accumulates the visited weights in a segment tree indexed by `second_order`.
    """
    item_count, length = weights.shape
    depth = int(np.ceil(np.log2(length)))
    totals = np.zeros(item_count)
    leaf_nodes = np.empty(length, np.uint64)
    tree = np.empty(2 << depth)
    for item in range(item_count):
        tree[:] = 0
        for rank in range(length):
            leaf_nodes[second_order[item, rank]] = (1 << depth) + rank
        for index in first_order[item]:
            node = leaf_nodes[index]
            weight = weights[item, index]
            prefix_sum = 0.0
            for _ in range(depth):
                prefix_sum += tree[(node - _ONE) * (node & _ONE)]  # the left sibling, or node 0, which is always zero
                tree[node] += weight
                node >>= _ONE
            totals[item] += prefix_sum / weight if weight else 0.0
    return totals


@kernel
def compute_local_extrema_means(values: Array) -> tuple[Array, Array]:
    """Return the mean of the local maxima and the mean of the local minima. A plateau counts once."""
    maxima_means = np.empty(len(values))
    minima_means = np.empty(len(values))
    for item in range(len(values)):
        row = values[item]
        was_rising = was_falling = False
        maxima_count = minima_count = 0
        maxima_sum = minima_sum = 0.0
        for index in range(len(row) - 1):  # branchless, because noise would cause branch mispredictions
            is_rising = row[index + 1] > row[index]
            is_falling = row[index + 1] < row[index]
            is_maximum = was_rising & is_falling
            is_minimum = was_falling & is_rising
            maxima_count += is_maximum
            maxima_sum += is_maximum * row[index]
            minima_count += is_minimum
            minima_sum += is_minimum * row[index]
            was_rising = is_rising | (was_rising & (not is_falling))
            was_falling = is_falling | (was_falling & (not is_rising))
        maxima_means[item] = maxima_sum / maxima_count
        minima_means[item] = minima_sum / minima_count
    return maxima_means, minima_means


@kernel
def assign_quantile_bins(values: Array, order: Array, bin_count: int) -> Array:
    """Return each sample's bin index, from the fraction of its row that is lower. Equal values get the same bin."""
    item_count, length = values.shape
    bin_indices = np.empty((item_count, length), np.uint8)
    for item in range(item_count):
        bin_index = 0
        previous_value = np.nan
        for rank, index in enumerate(order[item]):
            if values[item, index] != previous_value:
                previous_value = values[item, index]
                while (bin_index + 1) * length <= rank * bin_count:
                    bin_index += 1
            bin_indices[item, index] = bin_index
    return bin_indices


@kernel
def digitize_uniform_bins(values: Array, edges: Array) -> Array:
    """Return each sample's bin index among its row's `edges`. As in np.histogram, only the last bin is right-closed."""
    item_count, length = values.shape
    bin_indices = np.zeros((item_count, length), np.uint8)
    last_bin = edges.shape[1] - 2
    for item in range(item_count):
        row_edges = edges[item]
        scale = (last_bin + 1) / (row_edges[-1] - row_edges[0])
        if not np.isfinite(scale):
            continue
        for index in range(length):
            value = values[item, index]
            estimate = min(int((value - row_edges[0]) * scale), last_bin)  # rounding can make it off by one
            correction = int(value >= row_edges[estimate + 1]) - int(value < row_edges[estimate])
            bin_indices[item, index] = min(estimate + correction, last_bin)
    return bin_indices


@kernel
def subtract_bin_means(values: Array, bin_indices: Array, bin_count: int) -> Array:
    """Return each sample minus the mean of its row's samples in the same bin."""
    item_count, length = values.shape
    residuals = np.empty((item_count, length))
    for item in range(item_count):
        bin_sums = np.zeros(bin_count)
        bin_sizes = np.zeros(bin_count)
        for index in range(length):
            bin_sums[bin_indices[item, index]] += values[item, index]
            bin_sizes[bin_indices[item, index]] += 1
        bin_means = bin_sums / bin_sizes
        for index in range(length):
            residuals[item, index] = values[item, index] - bin_means[bin_indices[item, index]]
    return residuals
