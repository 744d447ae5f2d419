"""R-peak detection for ECG windows as short as a few beats, and statistics of the RR intervals."""

from typing import NamedTuple

import numpy as np
from scipy.signal import butter, find_peaks, sosfiltfilt

from painbench import Array

QRS_BAND = (5, 20)  # Hz
MIN_SAMPLING_RATE = 50  # Hz
MIN_RR_INTERVAL = 0.25  # seconds, or 240 beats per minute
MAX_RR_INTERVAL = 2.0  # seconds, or 30 beats per minute
EDGE_MARGIN = 0.05  # seconds ignored at each end, where the time of a truncated beat would be inaccurate
MIN_RELATIVE_HEIGHT = 0.4  # as a fraction of the typical R-peak height
MIN_PEAK_TO_MEDIAN_RATIO = 5  # the typical R-peak height over the median magnitude; pure noise gives about 4


class RRStatistics(NamedTuple):
    """RR interval statistics, in seconds. `mean` is NaN with fewer than 2 beats, the others with fewer than 3."""

    mean: float
    std: float
    rmssd: float
    slope: float
    """The least-squares slope against the time of each interval's second beat."""


def detect_r_peaks(ecg: Array, rate: float) -> list[Array]:
    """Return the beat times of each row of [items, time], in seconds from its start, for any lead polarity and unit.

    A row has no beats if it is constant, incomplete, too short, sampled below MIN_SAMPLING_RATE or pure noise.
    """
    if rate < MIN_SAMPLING_RATE or ecg.shape[1] <= MIN_RR_INTERVAL * rate:
        return [np.empty(0) for _ in ecg]
    is_complete = np.isfinite(ecg).all(axis=1, keepdims=True)
    ecg = np.where(is_complete, ecg, 0).astype(float)
    sos = butter(2, QRS_BAND, "bandpass", fs=rate, output="sos")
    # With its offset removed, a constant row filters to exactly zero, not to rounding errors that have peaks.
    filtered = sosfiltfilt(sos, ecg - ecg[:, :1], padtype="even", padlen=int(MIN_RR_INTERVAL * rate))
    positive_heights = _estimate_peak_height(filtered, rate)
    negative_heights = _estimate_peak_height(-filtered, rate)
    filtered[negative_heights > positive_heights] *= -1
    heights = np.maximum(positive_heights, negative_heights)
    exceeds_noise = heights > MIN_PEAK_TO_MEDIAN_RATIO * np.median(np.abs(filtered), axis=1)
    return [
        _find_beat_times(row, rate, min_height=MIN_RELATIVE_HEIGHT * height) if has_beats else np.empty(0)
        for row, height, has_beats in zip(filtered, heights, exceeds_noise, strict=True)
    ]


def compute_rr_statistics(beat_times: Array) -> RRStatistics:
    rr_intervals = np.diff(beat_times)
    if len(rr_intervals) < 2:
        mean = rr_intervals[0] if len(rr_intervals) else np.nan
        return RRStatistics(mean=mean, std=np.nan, rmssd=np.nan, slope=np.nan)
    centered_times = beat_times[1:] - beat_times[1:].mean()
    return RRStatistics(
        mean=rr_intervals.mean(),
        std=rr_intervals.std(ddof=1),
        rmssd=np.sqrt(np.mean(np.diff(rr_intervals) ** 2)),
        slope=float(centered_times @ rr_intervals / (centered_times @ centered_times)),
    )


def _estimate_peak_height(filtered: Array, rate: float) -> Array:
    """Return the median of the maxima of segments that each contain a beat.

    With the median, a single artifact cannot raise the detection threshold above every beat.
    """
    segment_count = max(1, round(filtered.shape[1] / rate / MAX_RR_INTERVAL))
    segments = np.array_split(filtered, segment_count, axis=1)
    heights: Array = np.median([segment.max(axis=1) for segment in segments], axis=0)
    return heights


def _find_beat_times(row: Array, rate: float, min_height: float) -> Array:
    peaks, _ = find_peaks(row, height=min_height, distance=MIN_RR_INTERVAL * rate)
    peaks = peaks[(peaks >= EDGE_MARGIN * rate) & (peaks < len(row) - EDGE_MARGIN * rate)]
    # Parabolic interpolation. Without it, quantization at a low sampling rate would appear as heart rate variability.
    left = row[peaks - 1]
    center = row[peaks]
    right = row[peaks + 1]
    offsets = (right - left) / (2 * (2 * center - left - right))
    beat_times: Array = (peaks + offsets) / rate
    return beat_times
