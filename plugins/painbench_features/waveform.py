"""The features of one EMG or skin conductance channel, for finite float64 rows of [items, time]."""

import numpy as np
from scipy.special import entr

from painbench import Array
from painbench_features.entropies import compute_template_entropies
from painbench_features.kernels import (
    assign_quantile_bins,
    compute_local_extrema_means,
    digitize_uniform_bins,
    subtract_bin_means,
)
from painbench_features.spectra import Spectrogram

STATIONARITY_SEGMENT_COUNT = 11
HISTOGRAM_BIN_COUNT = 32
DEPENDENCE_BIN_COUNT = 16  # for the lag dependence and the mutual information
_MIN_RELATIVE_VARIANCE = 1e-20  # a smaller fraction of the signal's variance is rounding error


def compute_waveform_features(values: Array, rate: float) -> dict[str, Array]:
    item_count, length = values.shape
    centered = _center_rows(values)
    order = np.argsort(values)
    spectrogram = Spectrogram.from_signal(centered, rate)
    minimum, lower_quartile, upper_quartile, maximum = _compute_quantiles(values, order, [0, 0.25, 0.75, 1])
    variance = _sum_squares(centered) / (length - 1)
    truncated_length = length - length % STATIONARITY_SEGMENT_COUNT
    segments = centered[:, :truncated_length].reshape(item_count, STATIONARITY_SEGMENT_COUNT, -1)
    approximate_entropy, sample_entropy, fuzzy_entropy = compute_template_entropies(values, order)
    histograms = _compute_histograms(_assign_uniform_bins(values, HISTOGRAM_BIN_COUNT), HISTOGRAM_BIN_COUNT)
    return {
        "A-PEAK": maximum,
        "A-P2P": maximum - minimum,
        **_compute_amplitude_features(values, centered),
        "F-zc": np.count_nonzero(np.diff(centered > 0), axis=1) * rate / length,
        **spectrogram.compute_frequency_features(),
        **spectrogram.compute_stationarity_features(),
        "S-me": segments.mean(axis=2).std(axis=1),
        "S-sd": segments.std(axis=2).std(axis=1),
        "E-Aprox": approximate_entropy,
        "E-Sample": sample_entropy,
        "E-Fuzzy": fuzzy_entropy,
        "E-Shannon": _compute_shannon_entropy(histograms),
        "E-Spectral": _compute_shannon_entropy(spectrogram.power),
        **_compute_lag_dependence_features(centered, assign_quantile_bins(values, order, DEPENDENCE_BIN_COUNT)),
        "V-var": variance,
        "V-std": np.sqrt(variance),
        "V-range": maximum - minimum,
        "V-intrange": (upper_quartile - lower_quartile) / 2,
    }


def compute_similarity_features(values: Array, baselines: Array, rate: float) -> dict[str, Array]:
    centered = _center_rows(values)
    centered_baselines = _center_rows(baselines)
    dot_products = np.einsum("it,it->i", centered, centered_baselines)
    correlation = dot_products / np.sqrt(_sum_squares(centered) * _sum_squares(centered_baselines))
    mutual_information = _compute_mutual_information(values, baselines)
    spectrogram = Spectrogram.from_signal(centered, rate)
    baseline_spectrogram = Spectrogram.from_signal(centered_baselines, rate)
    return {
        **spectrogram.compute_coherence_features(baseline_spectrogram),
        "Sim-corr": correlation,
        "Sim-MutInfo": np.where(np.isnan(correlation), np.nan, mutual_information),
    }


def _compute_mutual_information(values: Array, baselines: Array) -> Array:
    value_bins = _assign_uniform_bins(values, DEPENDENCE_BIN_COUNT)
    baseline_bins = _assign_uniform_bins(baselines, DEPENDENCE_BIN_COUNT)
    joint_counts = _compute_histograms(value_bins * DEPENDENCE_BIN_COUNT + baseline_bins, DEPENDENCE_BIN_COUNT**2)
    contingency = joint_counts.reshape(-1, DEPENDENCE_BIN_COUNT, DEPENDENCE_BIN_COUNT)
    baseline_entropy = _compute_shannon_entropy(contingency.sum(axis=1))
    value_entropy = _compute_shannon_entropy(contingency.sum(axis=2))
    mutual_information: Array = baseline_entropy + value_entropy - _compute_shannon_entropy(joint_counts)
    return mutual_information


def _compute_amplitude_features(values: Array, centered: Array) -> dict[str, Array]:
    length = values.shape[1]
    lag1_difference = np.abs(values[:, 1:] - values[:, :-1]).mean(axis=1)
    lag2_difference = np.abs(values[:, 2:] - values[:, :-2]).mean(axis=1)
    maxima_means, minima_means = compute_local_extrema_means(values)
    std = np.sqrt(_sum_squares(centered) / length)
    return {
        "A-RMS": np.sqrt(_sum_squares(values) / length),
        "A-MAV": np.abs(values).mean(axis=1),
        "A-MLocMaxV": maxima_means,
        "A-MINLocMinV": minima_means,
        "A-MAVFD": lag1_difference,
        "A-MAVSD": lag2_difference,
        "A-MAVFDN": lag1_difference / std,
        "A-MAVSDN": lag2_difference / std,
    }


def _compute_lag_dependence_features(centered: Array, bin_indices: Array) -> dict[str, Array]:
    min_sum_squares = _MIN_RELATIVE_VARIANCE * _sum_squares(centered)

    def regress_on_lag(target: Array, lag: int) -> tuple[Array, Array]:
        """Return the correlation ratio of `target` with the bin `lag` samples earlier, and the residuals."""
        target = _center_rows(target[:, 1:])
        residuals = subtract_bin_means(target, bin_indices[:, :-lag], DEPENDENCE_BIN_COUNT)
        total_sum_squares = _sum_squares(target)
        total_sum_squares = np.where(total_sum_squares > min_sum_squares, total_sum_squares, np.nan)
        return np.sqrt(_sum_squares(target - residuals) / total_sum_squares), residuals

    dependence, lag1_residuals = regress_on_lag(centered, lag=1)
    partial_dependence, _ = regress_on_lag(lag1_residuals, lag=2)
    return {"L-ldf": dependence, "L-pldf": partial_dependence}


def _center_rows(values: Array) -> Array:
    centered: Array = values - values[:, :1]  # so that a constant row becomes exactly zero
    centered -= centered.mean(axis=1, keepdims=True)
    return centered


def _sum_squares(values: Array) -> Array:
    total: Array = np.einsum("it,it->i", values, values)
    return total


def _compute_quantiles(values: Array, order: Array, probabilities: list[float]) -> Array:
    """Return the same as np.quantile for each row, using the precomputed argsort `order`."""
    positions = np.multiply(probabilities, values.shape[1] - 1)
    lower = np.take_along_axis(values, order[:, np.floor(positions).astype(int)], axis=1)
    upper = np.take_along_axis(values, order[:, np.ceil(positions).astype(int)], axis=1)
    quantiles: Array = (lower + (upper - lower) * (positions % 1)).T
    return quantiles


def _assign_uniform_bins(values: Array, bin_count: int) -> Array:
    minimum = values.min(axis=1, keepdims=True)
    maximum = values.max(axis=1, keepdims=True)
    # np.linspace would round the edges of all rows differently if any one row were constant.
    edges = minimum + np.arange(bin_count + 1) * ((maximum - minimum) / bin_count)
    bin_indices: Array = digitize_uniform_bins(values, edges)
    return bin_indices


def _compute_histograms(bin_indices: Array, bin_count: int) -> Array:
    row_count = len(bin_indices)
    flat_indices = bin_indices + bin_count * np.arange(row_count)[:, None]
    return np.bincount(flat_indices.ravel(), minlength=bin_count * row_count).reshape(-1, bin_count)


def _compute_shannon_entropy(weights: Array) -> Array:
    """Return the entropy, in bits, of each row of unnormalized `weights`."""
    entropy: Array = entr(weights / weights.sum(axis=1, keepdims=True)).sum(axis=1) / np.log(2)
    return entropy
