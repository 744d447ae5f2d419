"""The physiological features of Campbell, Phinyomark and Scheme 2019, with painbench's own definitions."""

import numpy as np
from scipy.signal import butter, sosfiltfilt

from painbench import Array, Channel, Signals, Table, UsageError, first_few
from painbench_features.heartbeats import compute_rr_statistics, detect_r_peaks
from painbench_features.waveform import compute_similarity_features, compute_waveform_features

SUPPORTED_KINDS = ("emg", "eda", "ecg")
PASSBANDS = {"emg": (20, 250), "ecg": (0.1, 250)}  # Hz
EXCLUDED_EDA_FEATURES = ("F-zc", "F-fmode", "F-bw", "F-cf")
MIN_LENGTH = 32  # samples
MAX_LENGTH = 200_000  # samples
MAX_MAGNITUDE = 1e100  # beyond any sensor's range; squaring much larger values would overflow
_SAMPLES_PER_BATCH = 100_000  # so that the many passes over a batch stay in the CPU cache

# After freeing a block of this size, glibc retains as much for reuse, so temporary arrays cause no page faults.
np.empty(30_000_000, np.uint8)


def extract_features(signals: Signals) -> Table:
    channels = [channel for channel in signals.channels if channel.kind in SUPPORTED_KINDS]
    if not channels:
        channel_names = first_few(channel.name for channel in signals.channels)
        raise UsageError(
            f"campbell supports none of the channels {channel_names}.",
            "It requires channels of kind emg, eda or ecg.",
            "Specify the channel kinds, or use --features statistical.",
        )
    columns: dict[str, Array] = {}
    for channel in channels:
        _validate_length(channel)
        batch_size = max(1, _SAMPLES_PER_BATCH // channel.values.shape[1])
        batches = [
            _compute_channel_features(channel, slice(start, start + batch_size), raw=signals.raw)
            for start in range(0, len(signals), batch_size)
        ]
        for name in batches[0]:
            columns[f"{channel.name}_{name}"] = np.concatenate([batch[name] for batch in batches])
    return Table(np.column_stack(list(columns.values())), list(columns))


def _validate_length(channel: Channel) -> None:
    length = channel.values.shape[1]
    if channel.kind != "ecg" and not MIN_LENGTH <= length <= MAX_LENGTH:
        raise UsageError(
            f"campbell cannot process channel {channel.name!r} in windows of {length:,} samples.",
            f"Its histograms need at least {MIN_LENGTH} samples, and its entropies are too slow above {MAX_LENGTH:,}.",
            "Choose another window length, or other --features.",
        )


def _compute_channel_features(channel: Channel, items: slice, *, raw: bool) -> dict[str, Array]:
    values, is_valid = _preprocess_rows(channel.values[items], channel, raw=raw)
    if channel.kind == "ecg":
        statistics = [compute_rr_statistics(beat_times) for beat_times in detect_r_peaks(values, channel.rate)]
        mean, _, rmssd, slope = 1000 * np.array(statistics).T
        return {"meanRR": mean, "rmssd": rmssd, "slopeRR": slope}
    with np.errstate(divide="ignore", invalid="ignore"):  # NaN is the intended value of an undefined feature
        features = compute_waveform_features(values, channel.rate)
        if channel.baselines is not None and channel.baseline_rows is not None:
            baselines, _ = _preprocess_rows(channel.baselines[channel.baseline_rows[items]], channel, raw=raw)
            features |= compute_similarity_features(values, baselines, channel.rate)
    excluded = EXCLUDED_EDA_FEATURES if channel.kind == "eda" else ()
    return {name: np.where(is_valid, column, np.nan) for name, column in features.items() if name not in excluded}


def _preprocess_rows(rows: Array, channel: Channel, *, raw: bool) -> tuple[Array, Array]:
    """Return the rows as float64, filtered if `raw`, and a mask of the valid rows. Invalid rows are set to zero."""
    values = rows.astype(float, order="C")
    is_valid: Array = np.abs(values).max(axis=1) < MAX_MAGNITUDE
    values[~is_valid] = 0
    if raw and channel.kind in PASSBANDS:
        values = _apply_passband(values, channel)
    return values, is_valid


def _apply_passband(values: Array, channel: Channel) -> Array:
    low_cutoff, high_cutoff = PASSBANDS[channel.kind]
    rate = channel.rate
    if rate <= 2 * low_cutoff:
        raise UsageError(
            f"campbell cannot filter channel {channel.name!r}: at rate={rate:g} Hz it has no frequencies above "
            f"{low_cutoff:g} Hz.",
            remedy="Check the channel's rate and kind. An envelope is not a raw signal.",
        )
    if rate > 2 * high_cutoff:
        sos = butter(4, (low_cutoff, high_cutoff), "bandpass", fs=rate, output="sos")
    else:
        sos = butter(4, low_cutoff, "highpass", fs=rate, output="sos")
    # With its offset removed, a constant row filters to exactly zero, not to rounding errors that have a spectrum.
    return np.ascontiguousarray(sosfiltfilt(sos, values - values[:, :1]))
