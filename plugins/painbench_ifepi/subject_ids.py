"""Reads each image's subject and clip ID from the user's table or patterns. Neither ID is ever inferred."""

import posixpath
import re
from collections.abc import Mapping, Sequence

import pandas as pd

from painbench import DataError, File, Source, counted
from painbench.toolkit.tables import normalize_id, read_table

Patterns = Mapping[str, re.Pattern[str] | None]


def read_ids(source: Source, images: Sequence[File], subjects_file: File | None, patterns: Patterns) -> pd.DataFrame:
    """Return the columns `subject` and `clip`, indexed by image name and null where unknown.

    A pattern overrides the corresponding column of `subjects_file`.
    """
    ids = pd.DataFrame(index=[file.name for file in images], columns=list(patterns), dtype="str")
    if subjects_file and not all(patterns.values()):
        ids = _read_subjects_table(source, subjects_file, ids.index).reindex_like(ids)
    for column, pattern in patterns.items():
        if pattern:
            ids[column] = _extract_ids(images, column, pattern)
    return ids


def _read_subjects_table(source: Source, file: File, image_names: pd.Index) -> pd.DataFrame:
    table = read_table(file, ["file", "subject"])
    ids = pd.DataFrame({"subject": table.ids("subject")})
    if "clip" in table and table.text("clip").notna().any():
        ids["clip"] = table.ids("clip", within=ids["subject"])

    root_prefix = source.path.absolute().as_posix() + "/"
    table_directory = posixpath.dirname(file.name)
    known_names = set(image_names)

    def resolve_path(path: str) -> str:
        name = posixpath.normpath(path.replace("\\", "/")).removeprefix(root_prefix)
        if name in known_names:
            return name
        return posixpath.join(table_directory, name)  # --data may be an ancestor of the table's directory

    listed_names = table.text("file").fillna("").map(resolve_path)
    duplicates = listed_names[listed_names.duplicated()]
    if len(duplicates):
        message = f"{table.where(duplicates.index[0])} is a duplicate row for {duplicates.iloc[0]}."
        raise DataError(message, "Each image has exactly one subject.", "Delete one of the rows.")
    unlisted_names = image_names.difference(pd.Index(listed_names))
    if len(unlisted_names):
        raise DataError(
            f"{file} has no row for {counted(len(unlisted_names), 'image')}, such as {unlisted_names[0]}.",
            "Their subjects could be in both the training and test sets.",
            "List every image in column 'file', by its exact path relative to the data directory.",
        )
    for row_index in listed_names.index[~listed_names.isin(known_names)]:
        name = listed_names[row_index] or "an empty path"
        message = f"{table.where(row_index)} lists {name}, which is not among the images."
        source.unreadable(DataError(message, remedy="Extract the images again, or delete the row."))
    return ids.set_index(listed_names)


def _extract_ids(images: Sequence[File], option: str, pattern: re.Pattern[str]) -> list[str]:
    ids: list[str] = []
    first_spellings: dict[str, str] = {}
    for file in images:
        identifier = _match_id(pattern, file.name)
        if not identifier:
            message = f"{option}={pattern.pattern} does not match the name of {file}."
            remedy = f"Set {option} to a regular expression that captures the {option} ID of every image."
            raise DataError(message, remedy=remedy)
        first_raw_id = first_spellings.setdefault(normalize_id(identifier), identifier)
        if first_raw_id != identifier:
            raise DataError(
                f"{option}={pattern.pattern} matches '{identifier}' in {file} and '{first_raw_id}' in an earlier "
                "image.",
                f"If both IDs denote one {option}, it could be in both the training and test sets.",
                "Exclude leading zeros and varying letters from the capture group, or use subjects.csv.",
            )
        ids.append(identifier)
    return ids


def _match_id(pattern: re.Pattern[str], path: str) -> str:
    """Return the joined capture groups, the whole match if `pattern` has no groups, or "" if it does not match."""
    text = path if "/" in pattern.pattern else posixpath.basename(path)
    match = pattern.search(text)
    if not match:
        return ""
    groups = match.groups() or [match.group()]
    return "-".join(group for group in groups if group)
