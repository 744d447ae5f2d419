"""Cardiac, electrodermal and respiratory features.

Each feature is a mean, a dispersion or a rate, so that none grows with the window length.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d, minimum_filter1d

from painbench import Array, Channel, Signals, Table
from painbench_features.heartbeats import compute_rr_statistics, detect_r_peaks

DOWNSAMPLED_RATE = 16  # Hz; sufficient for skin conductance and respiration
SMOOTHING_SIGMA = 0.25  # seconds
TONIC_WINDOW = 10  # seconds
MIN_RESPONSE_SLOPE = 0.005  # microsiemens per second; a slower increase is drift
MIN_RESPONSE_AMPLITUDE = 0.01  # microsiemens
MIN_BREATHING_FREQUENCY = 0.08  # Hz
MAX_BREATHING_FREQUENCY = 1.0  # Hz
MIN_BREATH_COUNT = 1.5


class FeatureSet(NamedTuple):
    compute: Callable[[Array, float], Array]
    """Maps [items, time] and the sampling rate to [items, features]."""
    names: list[str]


def extract_features(signals: Signals) -> Table:
    blocks = []
    columns = []
    for channel in signals.channels:
        feature_set = FEATURE_SETS_BY_KIND.get(channel.kind, DEFAULT_FEATURE_SET)
        blocks.append(_compute_on_longest_finite_run(feature_set, channel))
        columns += [f"{channel.name}_{name}" for name in feature_set.names]
    return Table(np.hstack(blocks), columns)


def _compute_on_longest_finite_run(feature_set: FeatureSet, channel: Channel) -> Array:
    """Use each item's longest run of finite values. Interpolating a gap would create a spurious slow beat or breath."""
    is_finite = np.isfinite(channel.values)
    item_count, length = is_finite.shape
    bounds = np.tile([0, length], (item_count, 1))
    for row in np.flatnonzero(~is_finite.all(axis=1)):
        bounds[row] = _find_longest_run(is_finite[row])
    features = np.full((item_count, len(feature_set.names)), np.nan)
    for start, stop in np.unique(bounds, axis=0):
        if stop - start > 1:
            rows = (bounds == (start, stop)).all(axis=1)
            features[rows] = feature_set.compute(channel.values[rows, start:stop].astype(float), channel.rate)
    return features


def _compute_ecg_features(ecg: Array, rate: float) -> Array:
    statistics = [compute_rr_statistics(beat_times) for beat_times in detect_r_peaks(ecg, rate)]
    mean, std, rmssd, slope = np.array(statistics).T
    return np.column_stack([60 / mean, 1000 * std, 1000 * rmssd, 1000 * slope])


def _compute_eda_features(conductance: Array, rate: float) -> Array:
    conductance, rate = _downsample_signal(conductance, rate)
    smoothed = gaussian_filter1d(conductance, SMOOTHING_SIGMA * rate, mode="nearest")
    # The usual high-pass filter at 0.05 Hz has a settling time of minutes. A trailing minimum has none.
    half_window = round(TONIC_WINDOW * rate / 2)
    tonic = minimum_filter1d(smoothed, 2 * half_window + 1, mode="nearest", origin=half_window)
    phasic = smoothed - tonic
    amplitudes_by_item = [
        _find_response_amplitudes(smoothed_row, phasic_row, rate)
        for smoothed_row, phasic_row in zip(smoothed, phasic, strict=True)
    ]
    mean_positive_slope = np.diff(smoothed).clip(min=0).mean(axis=1) * rate
    responses_per_minute = [60 * len(amplitudes) * rate / smoothed.shape[1] for amplitudes in amplitudes_by_item]
    mean_amplitude = [amplitudes.mean() if len(amplitudes) else 0 for amplitudes in amplitudes_by_item]
    return np.column_stack(
        [
            tonic.mean(axis=1),
            _compute_slope(tonic, rate),
            phasic.mean(axis=1),
            phasic.std(axis=1),
            mean_positive_slope,
            responses_per_minute,
            mean_amplitude,
        ]
    )


def _find_response_amplitudes(smoothed: Array, phasic: Array, rate: float) -> Array:
    """Return each response's trough-to-peak amplitude, capped at the phasic level to bound a sustained increase."""
    is_rising = np.diff(smoothed) * rate > MIN_RESPONSE_SLOPE
    troughs, peaks = _find_runs(is_rising).T
    amplitudes: Array = np.minimum(smoothed[peaks] - smoothed[troughs], phasic[peaks])
    return amplitudes[amplitudes >= MIN_RESPONSE_AMPLITUDE]


def _compute_respiration_features(values: Array, rate: float) -> Array:
    values, rate = _downsample_signal(values, rate)
    length = values.shape[1]
    values = values - values[:, :1]  # so that a constant row becomes exactly zero
    trend = _compute_slope(values, rate)[:, None] * _compute_centered_times(length, rate)
    detrended = values - values.mean(axis=1, keepdims=True) - trend
    fft_size = max(4 * length, round(600 * rate))  # a resolution of 0.1 breaths per minute, or finer
    frequencies = np.fft.rfftfreq(fft_size, 1 / rate)
    is_in_band = (frequencies >= MIN_BREATHING_FREQUENCY) & (frequencies <= MAX_BREATHING_FREQUENCY)
    magnitudes = np.abs(np.fft.rfft(detrended * np.hanning(length), fft_size))
    peak_frequency = frequencies[(magnitudes * is_in_band).argmax(axis=1)]
    breath_count = peak_frequency * length / rate
    breaths_per_minute = np.where(breath_count >= MIN_BREATH_COUNT, 60 * peak_frequency, np.nan)
    return np.column_stack([breaths_per_minute, detrended.std(axis=1)])


def _compute_default_features(values: Array, rate: float) -> Array:
    return np.column_stack([values.mean(axis=1), values.std(axis=1), _compute_slope(values, rate)])


def _compute_std(values: Array, _rate: float) -> Array:
    std: Array = values.std(axis=1, keepdims=True)
    return std


def _downsample_signal(values: Array, rate: float) -> tuple[Array, float]:
    """Return the means of at least 2 consecutive blocks, and their sampling rate."""
    item_count, length = values.shape
    block_size = max(1, min(int(rate // DOWNSAMPLED_RATE), length // 2))
    block_count = length // block_size
    blocks = values[:, : block_count * block_size].reshape(item_count, block_count, block_size)
    return blocks.mean(axis=2), rate / block_size


def _compute_centered_times(length: int, rate: float) -> Array:
    """Return each sample's time in seconds, relative to the center of the window."""
    return (np.arange(length) - (length - 1) / 2) / rate


def _compute_slope(values: Array, rate: float) -> Array:
    times = _compute_centered_times(values.shape[1], rate)
    slope: Array = ((values - values[:, :1]) * times).sum(axis=1) / (times**2).sum()
    return slope


def _find_runs(mask: Array) -> Array:
    """Return [runs, 2]: the start index and the exclusive stop index of each run of True."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def _find_longest_run(mask: Array) -> tuple[int, int]:
    if not mask.any():
        return 0, 0
    starts, stops = _find_runs(mask).T
    longest_index = (stops - starts).argmax()
    return starts[longest_index], stops[longest_index]


DEFAULT_FEATURE_SET = FeatureSet(_compute_default_features, ["mean", "sd", "slope"])
FEATURE_SETS_BY_KIND = {
    "ecg": FeatureSet(_compute_ecg_features, ["heart_rate", "sdnn", "rmssd", "rr_slope"]),
    "eda": FeatureSet(
        _compute_eda_features,
        ["tonic_mean", "tonic_slope", "phasic_mean", "phasic_sd", "rise", "response_rate", "response_amplitude"],
    ),
    "respiration": FeatureSet(_compute_respiration_features, ["breathing_rate", "depth"]),
    "emg": FeatureSet(_compute_std, ["sd"]),
    "eeg": FeatureSet(_compute_std, ["sd"]),
}
