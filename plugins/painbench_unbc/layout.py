"""Finds the archive's files, at any nesting depth of its directories."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import groupby

from painbench import DataError, File, Source

# The fields are matched by position, since every name ends in "aff" and initials can equal an occasion or a movement.
SEQUENCE_PATTERN = r"[a-z]{2}\d{3}(?P<occasion>t[12])(?P<movement>a[aefi])(?P<limb>aff|unaff)"
_FRAME_NUMBER_PATTERN = r"(?!000)\d{3}"


@dataclass(frozen=True)
class FileKind:
    directory: str
    suffix: str
    """The part of the file name after the frame or sequence name."""
    description: str
    """What a file contains, for error messages."""

    @property
    def directory_name(self) -> str:
        return self.directory.rpartition("/")[2]


FILE_KINDS = {
    "pspi": FileKind("Frame_Labels/PSPI", suffix="_facs.txt", description="label"),
    "facs": FileKind("Frame_Labels/FACS", suffix="_facs.txt", description="label"),
    "landmarks": FileKind("AAM_landmarks", suffix="_aam.txt", description="landmarks"),
    "images": FileKind("Images", suffix=".png", description="image"),
    "vas": FileKind("Sequence_Labels/VAS", suffix=".txt", description="label"),
    "opr": FileKind("Sequence_Labels/OPR", suffix=".txt", description="label"),
}
RATING_SCALES = ("vas", "opr")

FilesByName = dict[str, File]
"""Keyed by frame or sequence name."""

_KIND_BY_DIRECTORY_NAME = {file_kind.directory_name.lower(): kind for kind, file_kind in FILE_KINDS.items()}


def find_files(source: Source, kinds: Collection[str], optional_kinds: Collection[str] = ()) -> dict[str, FilesByName]:
    """Return the files of each requested kind. Misnamed files of `optional_kinds` are ignored.

    The directories of other kinds are not listed, because each can have 48,398 files.
    """
    files_by_kind: dict[str, FilesByName] = {kind: {} for kind in [*kinds, *optional_kinds]}
    skipped_directories = [FILE_KINDS[kind].directory_name for kind in FILE_KINDS if kind not in files_by_kind]
    for prefix, files in groupby(source.files(skipped_directories), key=_get_directory_prefix):
        kind = _infer_kind(prefix)
        if kind in files_by_kind:
            _add_files(source, files_by_kind[kind], files, kind=kind, prefix=prefix, strict=kind not in optional_kinds)
    return files_by_kind


def _get_directory_prefix(file: File) -> str:
    return file.name[: file.name.rfind("/") + 1]


def _infer_kind(directory: str) -> str | None:
    # The file name is not sufficient: PSPI and FACS files have identical names, as do the rating files.
    for component in reversed(directory.lower().split("/")):
        if component in _KIND_BY_DIRECTORY_NAME:
            return _KIND_BY_DIRECTORY_NAME[component]
    return None


def _add_files(
    source: Source, files_by_name: FilesByName, files: Iterable[File], *, kind: str, prefix: str, strict: bool
) -> None:
    """Add the `files` of the directory `prefix` to `files_by_name`. If `strict`, report misnamed files."""
    suffix = FILE_KINDS[kind].suffix
    extension = suffix[suffix.rindex(".") :]
    if kind in RATING_SCALES:
        name_pattern = SEQUENCE_PATTERN
        expected_format = f"<sequence>{suffix}"
    else:
        name_pattern = SEQUENCE_PATTERN + _FRAME_NUMBER_PATTERN
        expected_format = f"<sequence>NNN{suffix}"
    pattern = re.compile(f"(?P<name>{name_pattern}){re.escape(suffix)}")

    for file in files:
        match = pattern.fullmatch(file.name, pos=len(prefix))
        if match:
            first_file = files_by_name.setdefault(match["name"], file)
            if first_file is not file:
                message = f"Found two files for {match['name']}: {first_file} and {file}."
                raise DataError(message, remedy="Move one of them out of the data directory.")
        elif strict and re.search(SEQUENCE_PATTERN, file.name) and file.name.endswith(extension):  # ignores a README
            message = f"Invalid file name {file}: expected {expected_format}."
            source.unreadable(DataError(message, remedy="Rename the file, or move it out of the data directory."))


def list_expected_frames(frame_names: Iterable[str]) -> list[str]:
    """Return every frame from 001 to the last of each sequence in `frame_names`, by subject, sequence and frame."""
    last_frame_numbers = {name[:-3]: name[-3:] for name in sorted(frame_names)}
    sequences = sorted(last_frame_numbers, key=lambda sequence: (sequence[2:5], sequence))
    frame_numbers = [f"{frame_number:03}" for frame_number in range(1, 1000)]
    return [
        sequence + frame_number
        for sequence in sequences
        for frame_number in frame_numbers[: int(last_frame_numbers[sequence])]
    ]


def report_missing_files(source: Source, kind: str, files: Mapping[str, File], names: Iterable[str]) -> None:
    """Report each frame or sequence in `names` that has no entry in `files`."""
    file_kind = FILE_KINDS[kind]
    unit = "Sequence" if kind in RATING_SCALES else "Frame"
    for name in names:
        if name not in files:
            message = (
                f"{unit} {name} has no {file_kind.description}: "
                f"{name}{file_kind.suffix} is missing from {file_kind.directory} in {source.path}."
            )
            source.unreadable(DataError(message, remedy=f"Extract {file_kind.directory} again."))


def build_missing_directory_error(source: Source, kind: str, alternative: str) -> DataError:
    message = f"{source.path} has no {FILE_KINDS[kind].directory} directory."
    return DataError(message, remedy=f"Add that directory, or {alternative}.")
