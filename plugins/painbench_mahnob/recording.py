"""Read one recording: its channels in their standard units, without the zero padding, and its event markers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.signal import butter, sosfiltfilt

from painbench import Array, File
from painbench_mahnob.bdf_reader import read_signals
from painbench_mahnob.constants import ELECTRODES, SAMPLING_RATE

PULSE_THRESHOLD = 8  # half the pulse amplitude; between pulses, Status is near zero but not equal to it
MIN_RESISTANCE_OHMS = 1000  # skin resistance is never lower

_LABELS_BY_CHANNEL = {
    "ecg": ("EXG1", "EXG3"),
    "gsr": ("GSR1",),
    "resp": ("Resp",),
    "temp": ("Temp",),
    "eeg": ELECTRODES,
}
# These signals are near zero only in the padding. They are always read, so the windows do not depend on `channels`.
_PADDING_INDICATOR_LABELS = ("GSR1", "EXG1", "EXG3")
_HIGH_PASS_FILTER = butter(2, 0.5, "highpass", fs=SAMPLING_RATE, output="sos")


@dataclass(frozen=True)
class Recording:
    signals: dict[str, Array]
    """Each signal covers `valid_range`."""
    valid_range: range
    """The indices of the samples of the file that are not padding."""
    marker_indices: list[int]
    """The indices of the samples of the file at which a Status pulse begins."""
    sample_count: int
    """Including the padding."""


def read_recording(file: File, channels: Sequence[str]) -> Recording:
    labels = [*_PADDING_INDICATOR_LABELS, "Status"]
    for channel in channels:
        labels += _LABELS_BY_CHANNEL[channel]
    raw_signals = _read_physical_values(file, labels)

    is_recorded = np.any([np.abs(raw_signals[label]) > 1 for label in _PADDING_INDICATOR_LABELS], axis=0)
    recorded_indices = np.flatnonzero(is_recorded)
    if len(recorded_indices) < SAMPLING_RATE:
        raise file.unreadable("it contains zero padding and less than 1 s of signal")
    valid_range = range(recorded_indices[0], recorded_indices[-1] + 1)
    trimmed_signals = {label: values[valid_range.start : valid_range.stop] for label, values in raw_signals.items()}
    signals: dict[str, Array] = {}
    for channel in channels:
        signals |= _derive_channel(channel, trimmed_signals)

    is_pulse = raw_signals["Status"] > PULSE_THRESHOLD
    rising_edges = np.flatnonzero(np.diff(is_pulse.astype(int), prepend=0) > 0)
    return Recording(
        signals=signals, valid_range=valid_range, marker_indices=rising_edges.tolist(), sample_count=len(is_pulse)
    )


def _read_physical_values(file: File, labels: Sequence[str]) -> dict[str, Array]:
    signals = read_signals(file, labels)
    for label, signal in signals.items():
        if signal.sampling_frequency != SAMPLING_RATE:
            raise file.unreadable(
                f"channel {label} is sampled at {signal.sampling_frequency:g} Hz, expected {SAMPLING_RATE} Hz"
            )
    unit = signals["GSR1"].physical_dimension.strip()
    if unit != "Ohm":
        raise file.unreadable(f"channel GSR1 has the unit {unit!r}, expected 'Ohm'")
    return {label: signal.data for label, signal in signals.items()}


def _derive_channel(channel: str, raw_signals: dict[str, Array]) -> dict[str, Array]:
    """Return the signals of `channel` by name: one per electrode for "eeg", otherwise one."""
    match channel:
        case "ecg":
            return {"ecg": _apply_high_pass(raw_signals["EXG3"] - raw_signals["EXG1"])}
        case "gsr":
            resistance = raw_signals["GSR1"]
            return {"gsr": 1e6 / np.where(resistance >= MIN_RESISTANCE_OHMS, resistance, np.nan)}
        case "eeg":
            eeg = np.array([raw_signals[label] for label in ELECTRODES])
            return dict(zip(ELECTRODES, _apply_high_pass(eeg - eeg.mean(axis=0)), strict=True))
        case _:
            (label,) = _LABELS_BY_CHANNEL[channel]
            return {channel: raw_signals[label]}


def _apply_high_pass(values: Array) -> Array:
    shifted = values - values[..., :1]  # so that a constant signal stays exactly constant
    filtered: Array = sosfiltfilt(_HIGH_PASS_FILTER, shifted, padtype="even", padlen=SAMPLING_RATE - 1)
    return filtered
