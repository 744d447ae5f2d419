"""Simulate subjects and their physiological responses to a clip, as the amplifier would record them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.signal import fftconvolve, lfilter

from painbench import Array
from painbench_mahnob.constants import ELECTRODES, SAMPLING_RATE

# The P, R, S and T waves: offset from the beat in seconds, width in seconds, and amplitude.
_ECG_WAVES = ((-0.16, 0.025, 0.12), (0, 0.012, 1), (0.03, 0.011, -0.25), (0.24, 0.05, 0.25))
_BEAT_TIMES = np.arange(-0.4, 0.4, 1 / SAMPLING_RATE)
_BEAT_TEMPLATE = np.sum(
    [amplitude * np.exp(-(((_BEAT_TIMES - offset) / width) ** 2) / 2) for offset, width, amplitude in _ECG_WAVES],
    axis=0,
)
_SCR_TIMES = np.arange(0, 25, 1 / SAMPLING_RATE)
_SCR_TEMPLATE = 1.9 * (np.exp(-_SCR_TIMES / 4) - np.exp(-_SCR_TIMES / 0.75))


@dataclass(frozen=True)
class SimulatedSubject:
    resistance_ohms: float
    scr_amplitude: float
    heart_rate: float
    ecg_amplitude: float
    respiration_rate: float
    respiration_amplitude: float
    temperature: float
    reactivity: float
    dc_offsets: Array
    """In microvolts, for each EEG electrode, the three ECG electrodes and the respiration belt."""

    @classmethod
    def from_rng(cls, rng: np.random.RandomState) -> Self:
        return cls(
            resistance_ohms=rng.uniform(50_000, 150_000),
            scr_amplitude=rng.lognormal(-1.8, 0.4),
            heart_rate=rng.uniform(60, 82),
            ecg_amplitude=rng.uniform(700, 1800),
            respiration_rate=rng.uniform(13, 19),
            respiration_amplitude=rng.lognormal(7, 0.4),
            temperature=rng.uniform(28, 34),
            reactivity=rng.uniform(0.5, 1.5),
            dc_offsets=rng.uniform(10_000, 40_000, 36) * rng.choice([-1, 1], 36),
        )

    def simulate_signals(self, valence: Array, arousal: Array, rng: np.random.RandomState) -> dict[str, Array]:
        """Return the signals by BDF label. `valence` and `arousal` have a value in [-1, 1] per sample, 0 at rest."""
        valence = self.reactivity * _smooth_exponentially(valence, time_constant_seconds=3)
        arousal = self.reactivity * _smooth_exponentially(arousal, time_constant_seconds=3)
        sample_count = len(valence)

        breaths_per_minute = self.respiration_rate + rng.normal(0, 1) + 2 * arousal - 1.5 * valence
        respiration = np.sin(2 * np.pi * _integrate_phase(breaths_per_minute, rng))

        beats_per_minute = self.heart_rate + rng.normal(0, 2.5) + 3 * respiration + 2 * arousal + 5 * valence
        beat_impulses = np.diff(np.floor(_integrate_phase(beats_per_minute, rng)), prepend=0)
        ecg = self.ecg_amplitude * fftconvolve(beat_impulses, _BEAT_TEMPLATE, "same")

        scr_probability = 4 * np.exp(0.9 * arousal - 0.6 * valence) / 60 / SAMPLING_RATE
        is_scr_onset = rng.uniform(size=sample_count) < scr_probability
        scr_impulses = np.where(is_scr_onset, rng.lognormal(0, 0.4, sample_count), 0)
        phasic_conductance = self.scr_amplitude * fftconvolve(scr_impulses, _SCR_TEMPLATE)[:sample_count]

        noisy_offsets = self.dc_offsets[:, None] + rng.normal(0, 8, (len(self.dc_offsets), sample_count))
        *eeg, right_electrode, left_electrode, leg_electrode, belt = noisy_offsets
        tonic_conductance = 1e6 / self.resistance_ohms * rng.lognormal(0, 0.08)
        return dict(zip(ELECTRODES, eeg, strict=True)) | {
            "EXG1": right_electrode - 0.4 * ecg,
            "EXG2": left_electrode + 0.1 * ecg,
            "EXG3": leg_electrode + 0.6 * ecg,
            "GSR1": 1e6 / (tonic_conductance + phasic_conductance) + rng.normal(0, 3, sample_count),
            "Resp": belt + self.respiration_amplitude * respiration,
            "Temp": self.temperature + rng.normal(0, 0.3) + 0.05 * valence + rng.normal(0, 0.002, sample_count),
        }


def _smooth_exponentially(values: Array, *, time_constant_seconds: float) -> Array:
    alpha = 1 / (time_constant_seconds * SAMPLING_RATE)
    smoothed: Array = lfilter([alpha], [1, alpha - 1], values)
    return smoothed


def _integrate_phase(cycles_per_minute: Array, rng: np.random.RandomState) -> Array:
    """Return the phase in cycles, starting at a random value."""
    return rng.uniform() + np.cumsum(cycles_per_minute / 60 / SAMPLING_RATE)
