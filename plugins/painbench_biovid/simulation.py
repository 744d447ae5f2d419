"""Simulate subjects and their physiological responses to heat."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from painbench import Array
from painbench_biovid.constants import ROWS_PER_TRIAL, SAMPLING_RATE

TRIAL_TIMES = np.arange(ROWS_PER_TRIAL) / SAMPLING_RATE  # seconds
# The P, Q, R, S and T waves: offset from the beat in seconds, width in seconds, and amplitude.
_ECG_WAVES = ((-0.17, 0.025, 0.1), (-0.03, 0.009, -0.15), (0, 0.011, 1), (0.03, 0.01, -0.25), (0.25, 0.05, 0.25))
_BEAT_TIMES = np.arange(-0.3, 0.5, 1 / SAMPLING_RATE)
_BEAT_TEMPLATE = np.sum(
    [amplitude * np.exp(-(((_BEAT_TIMES - offset) / width) ** 2) / 2) for offset, width, amplitude in _ECG_WAVES],
    axis=0,
)


@dataclass(frozen=True)
class SimulatedSubject:
    tonic_conductance: float
    scr_amplitude: float
    heart_rate: float
    ecg_amplitude: float
    muscle_tones: Array
    sensitivity: float
    expressiveness: float

    @classmethod
    def from_rng(cls, rng: np.random.RandomState, *, is_responder: bool) -> Self:
        return cls(
            tonic_conductance=0.6 + rng.lognormal(0.8, 0.6),
            scr_amplitude=rng.lognormal(-1.6, 0.5),
            heart_rate=rng.uniform(55, 88),
            ecg_amplitude=rng.uniform(900, 1950),
            muscle_tones=rng.lognormal(1, 0.7, 3),
            sensitivity=rng.uniform(0.8, 1.6) * (1 if is_responder else 0.25),
            expressiveness=rng.uniform(0.3, 1.2) * (1 if is_responder else 0),
        )

    def simulate_trial(self, level: int, rng: np.random.RandomState) -> Array:
        """Return the filtered signals of one trial, with shape [5 channels, time]."""
        intensity = self.sensitivity * (level / 4) ** 1.4 * rng.lognormal(0, 0.45)
        if rng.uniform() >= 0.9:
            intensity = 0.0
        onset = rng.uniform(1.8, 3.2)
        eda = self._simulate_eda(intensity, onset, rng)
        ecg = self._simulate_ecg(intensity, onset, rng)
        emg = self._simulate_emg(intensity, onset, rng)
        return np.vstack([eda, ecg, emg])

    def _simulate_eda(self, intensity: float, onset: float, rng: np.random.RandomState) -> Array:
        spontaneous = rng.exponential(0.45) * _compute_response_curve(rng.uniform(-5, 5))
        tonic = self.tonic_conductance * (rng.lognormal(0, 0.08) + rng.normal(-0.002, 0.003) * TRIAL_TIMES)
        phasic = self.scr_amplitude * (intensity * _compute_response_curve(onset) + spontaneous)
        return tonic + phasic + rng.normal(0, 2e-4, ROWS_PER_TRIAL)

    def _simulate_ecg(self, intensity: float, onset: float, rng: np.random.RandomState) -> Array:
        sinus_arrhythmia = 2.5 * np.sin(2 * np.pi * (0.25 * TRIAL_TIMES + rng.uniform()))
        pain_response = 5 * intensity * _compute_response_curve(onset)
        beats_per_minute = self.heart_rate + rng.normal(0, 3) + sinus_arrhythmia + pain_response
        phase = rng.uniform() + np.cumsum(beats_per_minute / 60 / SAMPLING_RATE)
        impulses = np.diff(np.floor(phase), prepend=0)
        noise = rng.normal(0, 12, ROWS_PER_TRIAL)
        ecg: Array = self.ecg_amplitude * np.convolve(impulses, _BEAT_TEMPLATE, "same") + noise
        return ecg

    def _simulate_emg(self, intensity: float, onset: float, rng: np.random.RandomState) -> Array:
        gains = np.array([0.3, self.expressiveness, 0.7 * self.expressiveness])
        burst_amplitudes = intensity * gains + rng.exponential(0.25, 3)
        tones = self.muscle_tones * rng.lognormal(0, 0.25, 3)
        envelope = tones[:, None] * (1 + burst_amplitudes[:, None] * _compute_response_curve(onset))
        emg: Array = envelope * rng.standard_normal((3, ROWS_PER_TRIAL))
        return emg


def add_raw_artifacts(signals: Array, rng: np.random.RandomState) -> Array:
    """Add the DC offsets and the 50 Hz power-line interference that filtering removes."""
    offsets = rng.uniform(-1, 1, 5) * [0, 23_000, 300, 300, 300]
    interference = np.outer([5e-4, 15, 1, 1, 1], np.sin(2 * np.pi * 50 * TRIAL_TIMES))
    raw: Array = signals + offsets[:, None] + interference
    return raw


def _compute_response_curve(onset: float) -> Array:
    """Return a curve that rises to about 1 within 1.5 s of `onset`, then decays slowly."""
    elapsed = np.maximum(TRIAL_TIMES - onset, 0)
    curve: Array = 1.9 * (np.exp(-elapsed / 4) - np.exp(-elapsed / 0.75))
    return curve
