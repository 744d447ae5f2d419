"""Finds the images and their classes, for any spelling and nesting of the class directories."""

import re
from dataclasses import dataclass

from painbench import DataError, File, Source

LEVELS = ("no pain", "mild", "moderate", "severe")

_LEVEL_BY_KEYWORD = {"no": 0, "none": 0, "mild": 1, "moderate": 2, "severe": 3}
_IMAGE_SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif", ".png")
_SUBJECTS_FILE_PATTERN = re.compile(r"(^|/)subjects\.(csv|tsv|xlsx|parquet)$", re.IGNORECASE)
_LAYOUT_REQUIREMENT = "Each image must be under exactly one directory named No Pain, Mild, Moderate or Severe."


@dataclass(frozen=True)
class Layout:
    images: list[File]
    """In natural sort order of their names."""
    levels: dict[str, int]
    """Keyed by image name."""
    subjects_file: File | None
    unsupported_file_count: int
    """The number of files in class directories that are not JPEG or PNG."""


def find_layout(source: Source) -> Layout:
    files = source.files(skip=("Thumbs.db", "desktop.ini"))
    images = [file for file in files if file.name.lower().endswith(_IMAGE_SUFFIXES)]
    images.sort(key=_get_natural_sort_key)
    if not images:
        raise DataError(f"Found no JPEG or PNG images in {source.path}.", _LAYOUT_REQUIREMENT, "Check --data.")

    directories = {_get_directory(file) for file in files}
    directory_levels = {directory: _parse_levels(directory) for directory in directories}
    levels = {}
    for file in images:
        directory = _get_directory(file)
        if len(directory_levels[directory]) != 1:
            message = f"Cannot determine the class of the images in {source.path / directory}, such as {file}."
            raise DataError(message, _LAYOUT_REQUIREMENT, "Rename that directory, or move its images out of --data.")
        (levels[file.name],) = directory_levels[directory]

    subjects_files = [file for file in files if _SUBJECTS_FILE_PATTERN.search(file.name)]
    if len(subjects_files) > 1:
        message = f"Found more than one subjects table: {subjects_files[0]} and {subjects_files[1]}."
        raise DataError(message, remedy="Keep one table that lists all images.")

    class_files = [file for file in files if directory_levels[_get_directory(file)] and file not in subjects_files]
    return Layout(
        images=images,
        levels=levels,
        subjects_file=subjects_files[0] if subjects_files else None,
        unsupported_file_count=len(class_files) - len(images),
    )


def _get_directory(file: File) -> str:
    return file.name.rpartition("/")[0]


def _parse_levels(directory: str) -> set[int]:
    """Return the pain levels that the path components of `directory` name."""
    keywords = (re.sub(r"^[\W\d_]+|[\W_]|pain", "", component) for component in directory.lower().split("/"))
    return {_LEVEL_BY_KEYWORD[keyword] for keyword in keywords if keyword in _LEVEL_BY_KEYWORD}


def _get_natural_sort_key(file: File) -> str:
    return re.sub(r"\d+", lambda match: match.group().zfill(20), file.name)
