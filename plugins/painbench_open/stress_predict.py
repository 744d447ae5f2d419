"""Load Stress-Predict as windows of wrist signals. A trial is a contiguous run of one label."""

import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd

from painbench import Array, Channel, DataError, File, Samples, Signals, Source, Target
from painbench.toolkit.tables import read_table
from painbench_open import STRESS_PREDICT
from painbench_open.download import build_not_found_error


class _ChannelSpec(NamedTuple):
    kind: str
    sampling_rate: int


class _ChannelWindows(NamedTuple):
    values: Array
    is_covered: Array
    """For each window, whether it is entirely within the recording."""


WINDOW_SECONDS = 30
LABEL_FILENAME = "Improved_All_Combined_hr_rsp_binary.csv"
CHANNELS = {
    "EDA": _ChannelSpec("eda", sampling_rate=4),
    "HR": _ChannelSpec("heart-rate", sampling_rate=1),
    "TEMP": _ChannelSpec("temperature", sampling_rate=4),
}
_SIGNAL_FILE_PATTERN = re.compile(r"(?:^|/)S(?P<subject>\d+)/(?P<channel>EDA|HR|TEMP)\.csv$")


def load_samples(source: Source) -> Samples:
    files = source.files()
    label_file = next((file for file in files if file.name.endswith(LABEL_FILENAME)), None)
    if label_file is None:
        raise build_not_found_error(STRESS_PREDICT, f"Processed_data/{LABEL_FILENAME}", source.path)
    all_windows = pd.DataFrame(source.read_once(label_file, _read_window_labels))
    signal_files = _group_signal_files(files)

    covered_windows = []
    values_by_channel = defaultdict(list)
    uncovered_count = 0
    for subject in all_windows["subject"].unique().tolist():
        subject_windows = all_windows[all_windows["subject"] == subject]
        try:
            signals = _read_subject_signals(source, subject, signal_files[subject], subject_windows["start"].to_numpy())
        except DataError as error:
            source.unreadable(error)
            continue
        is_covered = np.all([signal.is_covered for signal in signals.values()], axis=0)
        uncovered_count += int((~is_covered).sum())
        covered_windows.append(subject_windows[is_covered])
        for name, signal in signals.items():
            values_by_channel[name].append(signal.values[is_covered])
    if not covered_windows:
        raise build_not_found_error(STRESS_PREDICT, "readable signals", source.path)

    windows = pd.concat(covered_windows)
    channels = [
        Channel(name.lower(), spec.kind, spec.sampling_rate, np.vstack(values_by_channel[name]))
        for name, spec in CHANNELS.items()
    ]
    return Samples(
        _build_index(windows),
        Target(windows["label"].to_numpy(), ("rest", "stress"), ordered=True),
        [Signals(channels, description="eda+hr+temp")],
        left_out={"windows that a signal does not cover": uncovered_count},
        totals={"subjects": 34},
        clock="start",
    )


def _group_signal_files(files: list[File]) -> defaultdict[int, dict[str, File]]:
    """Return the signal files by subject number and channel name."""
    signal_files: defaultdict[int, dict[str, File]] = defaultdict(dict)
    for file in files:
        if match := _SIGNAL_FILE_PATTERN.search(file.name):
            signal_files[int(match["subject"])][match["channel"]] = file
    return signal_files


def _build_index(windows: pd.DataFrame) -> pd.DataFrame:
    subjects = windows["subject"].map("S{:02}".format)
    return pd.DataFrame(
        {
            "sample": subjects + windows["start"].map("-{}".format),
            "subject": subjects,
            "trial": subjects + windows["trial_start"].map("-from-{}".format),
            "start": windows["start"],
        }
    )


def _read_window_labels(file: File) -> dict[str, Array]:
    """Return the `subject`, `label`, `start` and `trial_start` of each window. Times are in seconds."""
    table = read_table(file, ["Participant", "Time(sec)", "Label"])
    subjects = table.numbers("Participant", complete=True)
    timestamps = table.numbers("Time(sec)", complete=True)
    labels = table.numbers("Label", complete=True)
    invalid_rows = np.flatnonzero(~np.isin(labels, (0, 1)))
    if len(invalid_rows):
        row = invalid_rows[0]
        raise DataError(
            f"{table.where(row)} has {labels[row]:g} in column 'Label', expected 0 or 1.",
            remedy="Replace the file with an intact copy.",
        )
    order = np.lexsort([timestamps, subjects])
    subjects = subjects[order].astype(np.int64)
    timestamps = timestamps[order].astype(np.int64)
    labels = labels[order].astype(np.int64)

    is_trial_boundary = (np.diff(subjects) != 0) | (np.diff(labels) != 0) | (np.diff(timestamps) != 1)
    trial_start_rows = np.flatnonzero(np.r_[True, is_trial_boundary])
    trial_stop_rows = [*trial_start_rows[1:], len(timestamps)]
    window_start_rows = np.concatenate(
        [
            np.arange(start, stop - WINDOW_SECONDS + 1, WINDOW_SECONDS)
            for start, stop in zip(trial_start_rows, trial_stop_rows, strict=True)
        ]
    )
    trial_indices = np.searchsorted(trial_start_rows, window_start_rows, side="right") - 1
    return {
        "subject": subjects[window_start_rows],
        "label": labels[window_start_rows],
        "start": timestamps[window_start_rows],
        "trial_start": timestamps[trial_start_rows[trial_indices]],
    }


def _read_subject_signals(
    source: Source, subject: int, files: dict[str, File], start_times: Array
) -> dict[str, _ChannelWindows]:
    for name in CHANNELS:
        if name not in files:
            raise build_not_found_error(STRESS_PREDICT, f"Raw_data/S{subject:02}/{name}.csv", source.path)
    return {
        name: _read_channel_windows(files[name], spec.sampling_rate, start_times) for name, spec in CHANNELS.items()
    }


def _read_channel_windows(file: File, sampling_rate: int, start_times: Array) -> _ChannelWindows:
    """Return the windows that begin at `start_times`, in seconds."""
    try:
        file_values = np.array(file.read().split(), dtype=float)
    except ValueError as error:
        raise file.unreadable(str(error)) from error
    if len(file_values) < 3 or file_values[1] != sampling_rate:
        raise file.unreadable(f"expected a start time, the sampling rate {sampling_rate} and then the signal")
    recording_start = file_values[0]
    signal = file_values[2:]
    start_indices = np.round((start_times - recording_start) * sampling_rate).astype(int)
    indices = start_indices[:, None] + np.arange(WINDOW_SECONDS * sampling_rate)
    is_covered = (indices[:, 0] >= 0) & (indices[:, -1] < len(signal))
    return _ChannelWindows(signal.take(indices, mode="clip"), is_covered)
