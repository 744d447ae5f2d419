"""Spectral features by Welch's method. One transform provides the spectrum, its stationarity and the coherence."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft, rfftfreq
from scipy.signal.windows import hann

from painbench import Array

MAX_SEGMENT_LENGTH = 256  # samples


@dataclass(frozen=True)
class Spectrogram:
    frequencies: Array
    """In Hz."""
    transforms: Array
    """[items, segments, frequencies]"""
    magnitudes: Array
    power: Array
    """[items, frequencies]: one-sided, up to a constant factor. NaN for a constant row."""

    @classmethod
    def from_signal(cls, centered: Array, rate: float) -> Self:
        segment_length = min(MAX_SEGMENT_LENGTH, centered.shape[1])
        hop_length = segment_length - segment_length // 2
        segments = sliding_window_view(centered, segment_length, axis=1)[:, ::hop_length]
        segments = segments - segments.mean(axis=2, keepdims=True)
        segments *= hann(segment_length, sym=False)
        transforms = rfft(segments)
        magnitudes = np.abs(transforms)
        power = _sum_squares_over_segments(magnitudes)
        power[:, 1 : (segment_length + 1) // 2] *= 2
        power[~power.any(axis=1)] = np.nan
        frequencies = rfftfreq(segment_length, 1 / rate)
        return cls(frequencies=frequencies, transforms=transforms, magnitudes=magnitudes, power=power)

    def compute_frequency_features(self) -> dict[str, Array]:
        cumulative_power = self.power.cumsum(axis=1)
        max_power = self.power.max(axis=1, keepdims=True)
        is_above_half_power = self.power >= max_power / 2
        lower_cutoff = self._find_first_frequency(is_above_half_power)
        upper_cutoff = self.frequencies[::-1][is_above_half_power[:, ::-1].argmax(axis=1)]
        return {
            "F-fmode": self._find_first_frequency(self.power == max_power),
            "F-fmean": self._compute_mean_frequency(self.power),
            "F-fmed": self._find_first_frequency(cumulative_power >= cumulative_power[:, -1:] / 2),
            "F-bw": upper_cutoff - lower_cutoff,
            "F-cf": (lower_cutoff + upper_cutoff) / 2,
        }

    def compute_stationarity_features(self) -> dict[str, Array]:
        relative_variance = self._mask_single_segment(self.magnitudes.var(axis=1) / self.magnitudes.mean(axis=1) ** 2)
        return {
            "S-median": np.median(relative_variance, axis=1),
            "S-freqpond": self._compute_mean_frequency(relative_variance),
            "S-area": np.trapezoid(relative_variance, self.frequencies),
            "S-areapond": np.trapezoid(relative_variance * self.frequencies, self.frequencies),
        }

    def compute_coherence_features(self, other: Self) -> dict[str, Array]:
        cross_spectrum = np.abs((self.transforms * other.transforms.conj()).sum(axis=1))
        auto_spectrum = _sum_squares_over_segments(self.magnitudes)
        other_auto_spectrum = _sum_squares_over_segments(other.magnitudes)
        coherence = self._mask_single_segment(cross_spectrum**2 / auto_spectrum / other_auto_spectrum)
        return {
            "Sim-cohe_F_median": np.median(coherence, axis=1),
            "Sim-cohe_mean": coherence.mean(axis=1),
            "Sim-cohe_pond_mean": self._compute_mean_frequency(coherence),
            "Sim-cohe_areapond": np.trapezoid(coherence * self.frequencies, self.frequencies),
        }

    def _mask_single_segment(self, values: Array) -> Array:
        """Return NaN if there is only one segment, because its variance is always 0 and its coherence always 1."""
        segment_count = self.transforms.shape[1]
        return values if segment_count > 1 else np.full_like(values, np.nan)

    def _find_first_frequency(self, mask: Array) -> Array:
        return np.where(mask.any(axis=1), self.frequencies[mask.argmax(axis=1)], np.nan)

    def _compute_mean_frequency(self, weights: Array) -> Array:
        mean: Array = (weights * self.frequencies).sum(axis=1) / weights.sum(axis=1)
        return mean


def _sum_squares_over_segments(values: Array) -> Array:
    total: Array = np.einsum("isf,isf->if", values, values)
    return total
