"""Split one recording into fixed-length windows that cross no event marker and overlap no zero padding."""

from collections.abc import Sequence

import numpy as np

from painbench import Array, File, counted
from painbench_mahnob.constants import SAMPLING_RATE

PERIODS = ("baseline", "stimulus", "recovery", "unmarked")


def read_windows(file: File, *, channels: Sequence[str], window_seconds: int, stimulus_only: bool) -> dict[str, Array]:
    """Return the windows of one BDF file, and counts of what was discarded.

    Per window: each channel, `period`, `start`, and `is_faulty` (a channel is constant or has missing values).
    Per file: `window_count`, `padded_window_count` (discarded), and `remainder_seconds` (too short for a window).
    """
    from painbench_mahnob.recording import read_recording  # a cached run needs neither edfio nor scipy.signal

    recording = read_recording(file, channels)
    window_length = window_seconds * SAMPLING_RATE
    if len(recording.marker_indices) == 2:
        onset, offset = recording.marker_indices
        period_ranges = {
            "baseline": range(onset % window_length, onset),  # aligned so that its last window ends at the onset
            "stimulus": range(onset, offset),
            "recovery": range(offset, recording.sample_count),
        }
    elif stimulus_only:
        pulse_count = counted(len(recording.marker_indices), "pulse")
        raise file.unreadable(f"channel Status has {pulse_count}, expected 2 (the start and the end of the clip)")
    else:
        onset = 0
        period_ranges = {"unmarked": range(recording.sample_count)}

    selected_sample_count = recording.sample_count
    if stimulus_only:
        period_ranges = {"stimulus": period_ranges["stimulus"]}
        selected_sample_count = len(period_ranges["stimulus"])
    all_windows = [
        (PERIODS.index(period), start)
        for period, period_range in period_ranges.items()
        for start in range(period_range.start, period_range.stop - window_length + 1, window_length)
    ]
    valid_range = recording.valid_range
    valid_windows = [
        (period_code, start)
        for period_code, start in all_windows
        if start in valid_range and start + window_length - 1 in valid_range
    ]
    period_codes, start_indices = np.array(valid_windows, dtype=np.int64).reshape(-1, 2).T
    indices = (start_indices - valid_range.start)[:, None] + np.arange(window_length)
    values_by_channel = {name: values[indices].astype(np.float32) for name, values in recording.signals.items()}
    return values_by_channel | {
        "period": period_codes,
        "start": (start_indices - onset) / SAMPLING_RATE,
        "is_faulty": ~np.all([np.ptp(values, axis=1) > 0 for values in values_by_channel.values()], axis=0),
        "window_count": np.array([len(valid_windows)]),
        "padded_window_count": np.array([len(all_windows) - len(valid_windows)]),
        "remainder_seconds": np.array([selected_sample_count / SAMPLING_RATE - window_seconds * len(all_windows)]),
    }
