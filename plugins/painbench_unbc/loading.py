"""Loads every frame of the archive, with its labels and inputs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress

import numpy as np
import pandas as pd

from painbench import Array, DataError, File, Images, Landmarks, Source, counted
from painbench.toolkit.images import read_images
from painbench_unbc.constants import SEQUENCE_LENGTHS, LabelSource, get_subject_id
from painbench_unbc.crops import compute_face_crops
from painbench_unbc.layout import (
    RATING_SCALES,
    SEQUENCE_PATTERN,
    FilesByName,
    build_missing_directory_error,
    find_files,
    list_expected_frames,
    report_missing_files,
)
from painbench_unbc.parsing import compute_pspi, parse_action_units, parse_landmarks, parse_scores

_PARSERS: dict[str, Callable[[Sequence[bytes]], dict[str, Array]]] = {
    "landmarks": parse_landmarks,
    "facs": parse_action_units,
    **{scale: partial(parse_scores, scale) for scale in ("pspi", *RATING_SCALES)},
}


@dataclass(frozen=True)
class Archive:
    source: Source
    label_source: LabelSource
    frames: pd.DataFrame
    """One row per item of the inputs. Missing labels are NaN."""
    landmarks: Landmarks | None
    load_images: Callable[[], Images]
    """Lazy, because a run on landmarks does not need the images."""
    skipped_frame_count: int
    """The number of frames that --skip-unreadable excluded."""


def read_archive(source: Source, label_source: LabelSource) -> Archive:
    frame_files = find_files(source, [label_source, "landmarks"], optional_kinds=RATING_SCALES)
    rating_files = {scale: frame_files.pop(scale) for scale in RATING_SCALES}
    # Images are loaded lazily, unless they determine which frames are included.
    if source.skips_unreadable or not frame_files["landmarks"]:
        frame_files |= find_files(source, ["images"])
    frame_files = {kind: files for kind, files in frame_files.items() if files}
    if "landmarks" not in frame_files and "images" not in frame_files:
        remedy = "Set --data to the directory that contains AAM_landmarks or Images."
        raise DataError(f"Found no UNBC-McMaster landmarks or images in {source.path}.", remedy=remedy)

    expected_names = list_expected_frames(name for files in frame_files.values() for name in files)
    for kind, files in frame_files.items():
        report_missing_files(source, kind, files, expected_names)

    images = None
    is_readable: dict[str, Array] = {}
    if "images" in frame_files:
        image_files = frame_files.pop("images")
        is_readable["images"], images = _read_files(partial(read_images, source), image_files, expected_names)
    values: dict[str, Array] = {}
    for kind, files in frame_files.items():
        is_readable[kind], values[kind] = _parse_files(source, kind, files, expected_names)

    is_complete = np.all(list(is_readable.values()), axis=0)
    names = list(compress(expected_names, is_complete))
    values = {kind: array[is_complete[is_readable[kind]]] for kind, array in values.items()}
    if images is not None:
        images = images.take(is_complete[is_readable["images"]])

    pspi = compute_pspi(values["facs"]) if "facs" in values else values.get("pspi", np.nan)
    frames = _build_frame_index(source, names, pspi, rating_files)
    _report_size_mismatch(source, frames)
    landmarks = Landmarks(values["landmarks"], description="AAM landmarks") if "landmarks" in values else None
    return Archive(
        source=source,
        label_source=label_source,
        frames=frames,
        landmarks=landmarks,
        load_images=partial(_load_face_images, source, names, landmarks, images),
        skipped_frame_count=len(expected_names) - len(names),
    )


def read_ratings(source: Source, scale: str, sequences: Sequence[str]) -> pd.Series:
    """Return the ratings of `sequences`, and NaN for any other sequence with a rating file, indexed by sequence."""
    files = find_files(source, [scale])[scale]
    if not files:
        raise build_missing_directory_error(source, scale, alternative="choose another --task")
    report_missing_files(source, scale, files, sequences)
    is_readable, ratings = _parse_files(source, scale, files, sequences)
    return pd.Series(ratings, index=list(compress(sequences, is_readable))).reindex(list(files))


def _read_files[T](
    reader: Callable[[list[File]], tuple[list[File], T]], files: FilesByName, names: Sequence[str]
) -> tuple[Array, T]:
    """Return a mask of the `names` that have a readable file, and the result of `reader` for those files."""
    readable_files, content = reader([files[name] for name in names if name in files])
    if len(readable_files) == len(names):
        return np.ones(len(names), dtype=bool), content
    readable_paths = {file.name for file in readable_files}
    is_readable = np.array([name in files and files[name].name in readable_paths for name in names], dtype=bool)
    return is_readable, content


def _parse_files(source: Source, kind: str, files: FilesByName, names: Sequence[str]) -> tuple[Array, Array]:
    is_readable, arrays = _read_files(partial(source.read_in_bulk, parse=_PARSERS[kind]), files, names)
    return is_readable, arrays["values"]


def _build_frame_index(
    source: Source, names: list[str], pspi: Array | float, rating_files: dict[str, FilesByName]
) -> pd.DataFrame:
    frames = pd.DataFrame({"sample": names, "trial": [name[:-3] for name in names]}, dtype="str")
    frames = frames.assign(frame=[int(name[-3:]) for name in names], pspi=pspi)
    trials = frames["trial"].drop_duplicates()
    sequences = trials.str.extract(SEQUENCE_PATTERN).assign(trial=trials, subject=trials.map(get_subject_id))
    for scale, files in rating_files.items():
        sequences[scale] = np.nan
        has_file = trials.isin(files)
        if has_file.any():
            trial_files = [files[trial] for trial in trials[has_file]]
            _, arrays = source.read_each(trial_files, partial(_read_rating_or_nan, scale))
            sequences.loc[has_file, scale] = arrays["values"]
    return frames.merge(sequences, how="left", on="trial")


def _read_rating_or_nan(scale: str, file: File) -> dict[str, Array]:
    try:
        return parse_scores(scale, [file.read()])
    except DataError, ValueError:
        # An invalid rating is an error only for the task that predicts it, which calls `read_ratings`.
        return {"values": np.array([np.nan])}


def _report_size_mismatch(source: Source, frames: pd.DataFrame) -> None:
    if not source.synthetic and frames["trial"].value_counts().to_dict() != SEQUENCE_LENGTHS:
        source.note(
            f"Using {counted(frames['trial'].nunique(), 'sequence')} and {counted(len(frames), 'frame')}. The "
            f"published archive has {len(SEQUENCE_LENGTHS)} sequences and {sum(SEQUENCE_LENGTHS.values()):,} frames."
        )


def _load_face_images(source: Source, names: list[str], landmarks: Landmarks | None, images: Images | None) -> Images:
    if images is None:
        _, images = read_images(source, _find_image_files(source, names))
    if landmarks is None:
        return replace(images, description="whole frames")
    return replace(images, crops=compute_face_crops(landmarks.points), description="aligned faces")


def _find_image_files(source: Source, names: list[str]) -> list[File]:
    files = find_files(source, ["images"])["images"]
    if not files:
        raise build_missing_directory_error(source, "images", alternative="use --features geometry")
    report_missing_files(source, "images", files, names)
    for name in sorted(files.keys() - set(names)):
        message = f"Frame {name} has no label and no landmarks, only an image: {files[name]}."
        source.unreadable(DataError(message, remedy="Extract Frame_Labels and AAM_landmarks again."))
    return [files[name] for name in names]
