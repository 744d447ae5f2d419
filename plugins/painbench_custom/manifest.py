"""Loads the images or signal files that a manifest lists as samples."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress

import numpy as np
import pandas as pd

from painbench import Array, DataError, File, Images, Samples, Signals, Source, UsageError
from painbench.toolkit.images import are_copies, read_images
from painbench.toolkit.tables import normalize_name
from painbench_custom import ManifestRequest, SignalOptions, signal_files, windows
from painbench_custom.labels import UNLISTED_CLASS_ROWS, read_target
from painbench_custom.manifest_table import LEAKAGE_REASON, Manifest, read_manifest
from painbench_custom.overlap import find_overlapping_files

NO_TRIALS_REMEDY = (
    "Add a trial column to the manifest, with one name for all frames of a video. "
    "If each image is a separate photograph, use --dataset manifest:trial=file."
)
INDEPENDENCE_DECLARATION = "The user declared the files independent recordings, which painbench cannot verify."


@dataclass(frozen=True)
class _LoadedInput:
    sample_names: pd.Series
    """Indexed by the manifest row that each sample comes from."""
    input: Images | Signals
    exclusion_counts: Mapping[str, int]


def load_samples(request: ManifestRequest, *, is_regression: bool) -> Samples:
    manifest = read_manifest(request)
    target, is_included = read_target(
        request.source, manifest.table, request.label, request.classes, is_regression=is_regression
    )
    manifest = replace(manifest, rows=manifest.rows[is_included])
    manifest = _select_existing_files(request.source, manifest)
    loaded = _load_signals(request, manifest) if manifest.has_signals else _load_images(request, manifest)
    rows = loaded.sample_names.index.to_numpy()
    target_positions = np.cumsum(is_included)[rows] - 1
    has_trial_per_file = normalize_name(request.trial or "") == "file"
    return Samples(
        manifest.index.iloc[rows].assign(sample=loaded.sample_names.to_numpy()),
        replace(target, values=target.values[target_positions]),
        [loaded.input],
        variant=_describe_variant(request),
        declarations=[INDEPENDENCE_DECLARATION] if has_trial_per_file else [],
        left_out={UNLISTED_CLASS_ROWS: int((~is_included).sum()), **loaded.exclusion_counts},
        remedies={"trial": NO_TRIALS_REMEDY},
    )


def _describe_variant(request: ManifestRequest) -> str:
    parts = []
    label_column = normalize_name(request.label)
    if label_column != "label":
        parts.append(label_column)
    if request.signals.window:
        parts.append(f"windows of {request.signals.window:g} s")
    return ", ".join(parts)


def _select_existing_files(source: Source, manifest: Manifest) -> Manifest:
    remedy = "Use an absolute path, or one relative to the manifest's directory. Paths are case-sensitive."
    existing_files = []
    for row, file in zip(manifest.get_file_subjects().index, manifest.list_files(), strict=True):
        if os.path.isfile(file.path):
            existing_files.append(file)
        else:
            message = f"{manifest.table.where(row)} lists {file.name}, but there is no file {file}."
            source.unreadable(DataError(message, remedy=remedy))
    if not existing_files:
        raise DataError(f"None of the files that {manifest.table.file} lists exists.", remedy=remedy)
    return manifest.select_files(existing_files)


def _load_images(request: ManifestRequest, manifest: Manifest) -> _LoadedInput:
    if request.signals != SignalOptions():
        raise UsageError(
            f"{manifest.table.file} lists images, but a signal option is set.",
            remedy="Remove rate=, channels=, kinds=, window=, stride= and header=.",
        )
    rows_with_times = manifest.rows.dropna(subset=["start", "end"], how="all").index
    if len(rows_with_times):
        raise DataError(
            f"{manifest.table.where(rows_with_times[0])} has a start or an end, but lists an image.",
            "Columns 'start' and 'end' are offsets in seconds into a signal file.",
            "Rename or delete these columns.",
        )
    files, images = read_images(request.source, manifest.list_files())
    manifest = manifest.select_files(files)
    is_duplicate = are_copies(files, images.checksums, manifest.get_file_subjects())
    manifest = manifest.select_files(list(compress(files, ~is_duplicate)))
    return _LoadedInput(
        sample_names=manifest.rows["file"],
        input=replace(images.take(~is_duplicate), description="images"),
        exclusion_counts={"exact copies of another image": int(is_duplicate.sum())},
    )


def _load_signals(request: ManifestRequest, manifest: Manifest) -> _LoadedInput:
    windows.validate_options(request.signals, example_file=manifest.list_files()[0])
    options = windows.fill_channel_kinds(request.signals)
    read_file = partial(signal_files.read_signal_file, options.channels, options.header, request.decimal)
    files, arrays = request.source.read_each(manifest.list_files(), read_file)
    manifest = manifest.select_files(files)
    is_duplicate = are_copies(files, arrays["checksum"], manifest.get_file_subjects())
    duplicates = list(compress(files, is_duplicate))
    if duplicates:
        raise DataError(
            f"{duplicates[0]} contains the same values as an earlier file.", LEAKAGE_REASON, "List only one of them."
        )
    _reject_overlapping_files(request.source, manifest, files, arrays)
    plan = windows.plan_windows(manifest, arrays["length"], options)
    signals = windows.extract_signals(request.source, manifest.table.file, arrays["values"], plan, options)
    return _LoadedInput(sample_names=plan.sample_names, input=signals, exclusion_counts=plan.exclusion_counts)


def _reject_overlapping_files(
    source: Source, manifest: Manifest, files: Sequence[File], arrays: Mapping[str, Array]
) -> None:
    first_rows = manifest.index.loc[manifest.get_file_subjects().index]
    trial_codes = first_rows.groupby(["subject", "trial"], sort=False).ngroup().to_numpy()
    find_overlap = partial(_find_overlap_between_trials, arrays["values"], arrays["length"], trial_codes)
    file_indices = source.read_once(manifest.table.file, find_overlap)["file_indices"]
    if len(file_indices):
        earlier, later = file_indices
        raise DataError(
            f"{files[later]} starts with values that {files[earlier]} also contains, so they are overlapping windows.",
            "They are listed as different trials, so one recording could be in both the training and test sets.",
            "Add a trial column with one name for all files of a recording, or list the recording and set window=.",
        )


def _find_overlap_between_trials(
    values: Array, lengths: Array, trial_codes: Array, _manifest_file: File
) -> dict[str, Array]:
    """Return the indices of the first two overlapping files with different trials, or no indices."""
    for earlier, later in find_overlapping_files(values, lengths):
        if trial_codes[earlier] != trial_codes[later]:
            return {"file_indices": np.array([earlier, later])}
    return {"file_indices": np.empty(0, dtype=int)}
