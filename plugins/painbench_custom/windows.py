"""Extracts samples of equal length from the signal intervals that a manifest lists."""

from dataclasses import dataclass, replace
from functools import partial
from typing import get_args

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from painbench import Array, Channel, DataError, File, Signals, Source, UsageError
from painbench.toolkit.tables import normalize_name
from painbench_custom import ChannelKind, SignalOptions
from painbench_custom.manifest_table import Manifest

MAX_VALUES = 400_000_000

_KINDS_BY_CHANNEL_NAME = {kind: kind for kind in get_args(ChannelKind)} | {
    "gsr": "eda",
    "ekg": "ecg",
    "resp": "respiration",
    "temp": "temperature",
    "hr": "heart-rate",
}


@dataclass(frozen=True)
class WindowPlan:
    sample_names: pd.Series
    """Indexed by the manifest row, and in time order within each file."""
    starts: Array
    """Offsets into the concatenated files."""
    length: int
    exclusion_counts: dict[str, int]


def validate_options(options: SignalOptions, *, example_file: File) -> None:
    if not options.rate or not options.channels:
        raise UsageError(
            f"The manifest lists signal files, such as {example_file}, so rate= and channels= are required.",
            "Neither is inferred: a time or stimulus column that is read as a channel could leak the label.",
            "Give the sampling rate in Hz and the column names, as in --dataset manifest:rate=512,channels=gsr+ecg.",
        )
    channels_option = f"channels={'+'.join(options.channels)}"
    if len(set(map(normalize_name, options.channels))) < len(options.channels):
        raise UsageError(f"{channels_option} lists a column twice.", remedy="List each column once.")
    if options.kinds and len(options.kinds) != len(options.channels):
        raise UsageError(
            f"kinds={'+'.join(options.kinds)} and {channels_option} differ in length.",
            remedy="List one kind for each channel, in the same order.",
        )
    if options.stride and not options.window:
        raise UsageError(
            f"stride={options.stride:g} is the step between windows, but window= is not set.",
            remedy="Add window=SECONDS.",
        )
    for name, seconds in (("window", options.window), ("stride", options.stride)):
        if seconds and _convert_to_steps(seconds, options.rate) < 1:
            raise UsageError(
                f"{name}={seconds:g} is shorter than one time step at {options.rate:g} Hz.",
                remedy=f"Increase {name}=, which is in seconds.",
            )


def fill_channel_kinds(options: SignalOptions) -> SignalOptions:
    """Infer `kinds` from the channel names, unless it is given."""
    if options.kinds:
        return options
    kinds = tuple(_KINDS_BY_CHANNEL_NAME.get(normalize_name(name), "other") for name in options.channels)
    return replace(options, kinds=kinds)


def plan_windows(manifest: Manifest, file_lengths: Array, options: SignalOptions) -> WindowPlan:
    assert options.rate
    intervals = _locate_intervals(manifest, file_lengths, options.rate)
    lengths = intervals["length"].to_numpy()
    if options.window:
        window_length = int(_convert_to_steps(options.window, options.rate))
    else:
        _reject_unequal_lengths(manifest, intervals, options.rate)
        window_length = int(lengths.min())
    stride = int(_convert_to_steps(options.stride, options.rate)) if options.stride else window_length
    window_counts = np.maximum((lengths - window_length) // stride + 1, 0)
    if not window_counts.any():
        max_seconds = lengths.max() / options.rate
        raise UsageError(
            f"window={options.window:g} is longer than every row: the longest lasts {max_seconds:g} s.",
            remedy="Decrease window=.",
        )
    value_count = int(window_counts.sum()) * window_length * len(options.channels)
    if value_count > MAX_VALUES:
        raise UsageError(
            f"The samples would contain {value_count:,} values, and the limit is {MAX_VALUES:,}.",
            remedy="Increase stride=, or use fewer channels or rows.",
        )

    interval_indices = np.repeat(np.arange(len(intervals)), window_counts)
    first_window_indices = np.cumsum(window_counts) - window_counts
    indices_within_interval = np.arange(len(interval_indices)) - first_window_indices[interval_indices]
    windows = intervals.iloc[interval_indices]
    starts_in_file = windows["offset"].to_numpy() + stride * indices_within_interval
    sample_names = windows["file"] + "@" + starts_in_file.astype(str)
    duplicate_rows = sample_names.index[sample_names.duplicated()]
    if len(duplicate_rows):
        raise DataError(
            f"{manifest.table.where(duplicate_rows[0])} produces the same window as another row.",
            "It would be counted twice.",
            "Merge the overlapping rows.",
        )

    file_offsets = np.cumsum(file_lengths) - file_lengths
    covered_lengths = (window_counts - 1) * stride + window_length
    has_remainder = (window_counts > 0) & (lengths > covered_lengths)
    return WindowPlan(
        sample_names=sample_names,
        starts=file_offsets[windows["file_index"].to_numpy()] + starts_in_file,
        length=window_length,
        exclusion_counts={
            "rows shorter than a window": int((window_counts == 0).sum()),
            "trailing segments shorter than a window": int(has_remainder.sum()),
        },
    )


def _locate_intervals(manifest: Manifest, file_lengths: Array, rate: float) -> pd.DataFrame:
    """Return the manifest's rows in time order, with `file_index`, and with `offset` and `length` in time steps."""
    file_indices, _ = manifest.rows["file"].factorize()
    rows = manifest.rows.assign(file_index=file_indices).fillna({"start": 0})
    rows = rows.sort_values(["file_index", "start"])
    available_lengths = file_lengths[rows["file_index"].to_numpy()]
    offsets = _convert_to_steps(rows["start"].to_numpy(), rate)
    # Convert the duration, not the end, so that rows of equal duration are rounded to the same length.
    lengths = _convert_to_steps((rows["end"] - rows["start"]).to_numpy(), rate)
    lengths = np.where(np.isnan(lengths), available_lengths - offsets, lengths)
    invalid_positions = np.flatnonzero((offsets + lengths > available_lengths) | (lengths < 1))
    if len(invalid_positions):
        position = invalid_positions[0]
        location = manifest.table.where(rows.index[position])
        raise DataError(
            f"{location} specifies an interval that {rows['file'].iloc[position]} does not cover.",
            f"At {rate:g} Hz the file lasts {available_lengths[position] / rate:g} s.",
            "Check rate=, that start and end are seconds from the file's beginning, and that the file is complete.",
        )
    return rows.assign(offset=offsets.astype(int), length=lengths.astype(int))


def _reject_unequal_lengths(manifest: Manifest, intervals: pd.DataFrame, rate: float) -> None:
    lengths = intervals["length"].to_numpy()
    if lengths.min() == lengths.max():
        return
    shortest_location = manifest.table.where(intervals.index[int(lengths.argmin())])
    longest_file = intervals["file"].iloc[lengths.argmax()]
    min_seconds = lengths.min() / rate
    raise DataError(
        f"{shortest_location} lasts {min_seconds:g} s, but a row of {longest_file} lasts {lengths.max() / rate:g} s.",
        "Samples must have equal lengths, because a length could leak the label.",
        f"Split them into windows, as with window={min_seconds:g}, or give each row a start and an end.",
    )


def _convert_to_steps(seconds: Array | float, rate: float) -> Array:
    """Round down, so that a row never extends into the next."""
    steps: Array = np.floor(seconds * rate + 1e-3)  # 0.29 * 100 is slightly less than 29
    return steps


def extract_signals(
    source: Source, manifest_file: File, values: Array, plan: WindowPlan, options: SignalOptions
) -> Signals:
    """`values` is [time, channels], with the files concatenated."""
    assert options.rate
    arrays = source.read_once(manifest_file, partial(_gather_windows, values, plan.starts, plan.length))
    channels = [
        Channel(name, kind, options.rate, arrays[str(channel_index)])
        for channel_index, (name, kind) in enumerate(zip(options.channels, options.kinds, strict=True))
    ]
    description = f"{' + '.join(map(_describe_channel, channels))} at {options.rate:g} Hz"
    notes = []
    incomplete_count = int(arrays["has_missing_values"].sum())
    if incomplete_count:
        notes.append(f"Samples with missing values, which are included: {incomplete_count:,}.")
    return Signals(channels, description=description, notes=notes)


def _describe_channel(channel: Channel) -> str:
    if normalize_name(channel.name) == channel.kind:
        return channel.name
    return f"{channel.name} ({channel.kind})"


def _gather_windows(values: Array, starts: Array, length: int, _manifest_file: File) -> dict[str, Array]:
    channels = {
        str(channel_index): sliding_window_view(column, length)[starts] for channel_index, column in enumerate(values.T)
    }
    has_missing_values = np.any([np.isnan(windows).any(axis=1) for windows in channels.values()], axis=0)
    return channels | {"has_missing_values": has_missing_values}
