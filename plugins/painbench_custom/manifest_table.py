"""Reads a manifest, and rejects rows that would put one recording in both the training and test sets."""

import os
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from painbench import DataError, File, UsageError
from painbench.toolkit.tables import UserTable, normalize_name, read_table
from painbench_custom import ManifestRequest, signal_files

LEAKAGE_REASON = "The same data could be in both the training and test sets."

_MANIFEST_NAMES = [f"manifest.{suffix}" for suffix in ("csv", "tsv", "txt", "parquet", "xlsx", "xls", "ods")]
_RESERVED_COLUMNS = ("sample", "subject", "trial", "stratum")
_TIME_COLUMNS = ("start", "end")


@dataclass(frozen=True)
class Manifest:
    table: UserTable
    index: pd.DataFrame
    """The subject, the trial and the user's own columns, for every row of the table."""
    rows: pd.DataFrame
    """file, start and end (NaN if not given) of the included rows, indexed by their positions in the table."""
    has_signals: bool

    def list_files(self) -> list[File]:
        directory = os.path.dirname(self.table.file.path)
        return [File(name, os.path.join(directory, name)) for name in self.rows["file"].unique()]

    def get_file_subjects(self) -> pd.Series:
        """Return the subject of each file, indexed by the first row that lists the file."""
        return self.index["subject"][self.rows.drop_duplicates("file").index]

    def select_files(self, files: Sequence[File]) -> Self:
        is_selected = self.rows["file"].isin([file.name for file in files])
        return replace(self, rows=self.rows[is_selected])


def read_manifest(request: ManifestRequest) -> Manifest:
    path = _find_manifest(request.source.path)
    if len({"file", normalize_name(request.subject), normalize_name(request.label)}) < 3:
        raise UsageError(
            f"subject={request.subject} and label={request.label} must name two different columns other than 'file'.",
            remedy="Change subject= or label=.",
        )
    required_columns = ["file", request.subject, request.label]
    if request.trial:
        required_columns.append(request.trial)
    table = read_table(path, required_columns, decimal=request.decimal)
    subjects = table.ids(request.subject)
    file_names = _read_file_names(table, path.parent)
    times = {name: table.numbers(name) if name in table else np.nan for name in _TIME_COLUMNS}
    rows = pd.DataFrame({"file": file_names} | times)
    is_signal = file_names.str.lower().str.endswith(signal_files.SUFFIXES)
    _reject_mixed_file_types(table, file_names, is_signal)

    trial_column = normalize_name(request.trial or "trial")
    if trial_column == "file":
        trials = file_names
    elif request.trial or (trial_column in table and table.text(trial_column).notna().any()):
        trials = table.ids(trial_column, within=subjects)
    else:  # a signal file is a recording, but an image may be one frame of many
        trials = file_names.where(is_signal)
    _reject_conflicting_rows(table, rows, subjects, trials)

    index = {"subject": subjects, "trial": trials}
    role_columns = {*map(normalize_name, required_columns), *_TIME_COLUMNS, trial_column}
    for name in map(normalize_name, table.columns):
        if name not in role_columns:
            index_name = f"own_{name}" if name in _RESERVED_COLUMNS else name
            index[index_name] = _read_group_column(table, name)
    return Manifest(table=table, index=pd.DataFrame(index), rows=rows, has_signals=bool(is_signal[0]))


def _find_manifest(path: Path) -> Path:
    if not path.is_dir():
        return path
    matches = [entry for entry in path.iterdir() if entry.name.lower() in _MANIFEST_NAMES]
    if len(matches) != 1:
        raise DataError(
            f"The directory {path} contains {'several manifests' if matches else 'no manifest.csv'}.",
            remedy="Pass the path of the table that lists the files to --data.",
        )
    return matches[0]


def _read_file_names(table: UserTable, directory: Path) -> pd.Series:
    """Return normalized paths, relative to `directory` if possible, so that moving the data keeps the leaderboard."""
    paths = table.text("file")
    empty_rows = paths.index[paths.isna()]
    if len(empty_rows):
        raise DataError(f"{table.where(empty_rows[0])} has no file.", remedy="Enter a path, or delete the row.")
    prefix = directory.absolute().as_posix() + "/"
    return paths.map(lambda path: posixpath.normpath(path.replace("\\", "/")).removeprefix(prefix))


def _read_group_column(table: UserTable, column: str) -> pd.Series:
    """Oslo and oslo must be one group. A column with missing values cannot be held out, so it stays unchanged."""
    cells = table.text(column)
    return cells if cells.isna().any() else table.labels(column)


def _reject_mixed_file_types(table: UserTable, file_names: pd.Series, is_signal: pd.Series) -> None:
    mismatched_rows = np.flatnonzero(is_signal != is_signal[0])
    if len(mismatched_rows):
        row = mismatched_rows[0]
        raise DataError(
            f"{table.where(row)} lists {file_names[row]}, and an earlier row lists {file_names[0]}.",
            "A manifest lists either images or signal files.",
            "Write a separate manifest for each file type.",
        )


def _reject_conflicting_rows(table: UserTable, rows: pd.DataFrame, subjects: pd.Series, trials: pd.Series) -> None:
    def reject_first_row(is_invalid: pd.Series, problem: str, *, reason: str = "", remedy: str) -> None:
        invalid_rows = is_invalid.index[is_invalid]
        if len(invalid_rows):
            row = invalid_rows[0]
            raise DataError(f"{table.where(row)} lists {rows['file'][row]} {problem}.", reason, remedy)

    reject_first_row(
        subjects != subjects.groupby(rows["file"]).transform("first"),
        "with a different subject than an earlier row",
        reason=LEAKAGE_REASON,
        remedy="Assign each file to one subject.",
    )
    intervals = rows.fillna({"start": 0, "end": np.inf})
    reject_first_row(
        (intervals["start"] < 0) | (intervals["end"] <= intervals["start"]),
        "with a start that is negative or not before its end",
        remedy="Give start and end in seconds from the beginning of the file.",
    )
    reject_first_row(
        intervals.duplicated(),
        "a second time",
        reason="It would be counted twice.",
        remedy="Delete one row; or, for a signal file, give each row its own start and end.",
    )
    intervals = intervals.assign(trial=trials.fillna("")).sort_values(["file", "start"])
    max_previous_end = intervals.groupby("file")["end"].cummax().groupby(intervals["file"]).shift()
    is_overlapping = intervals["start"] < max_previous_end - 1e-9
    # Before the first conflict, every interval that a row can overlap has the same trial as the previous row.
    is_new_trial = intervals["trial"] != intervals["trial"].shift()
    reject_first_row(
        is_overlapping & is_new_trial,
        "with an interval that overlaps another trial",
        reason=LEAKAGE_REASON,
        remedy="Assign both rows to one trial, or make their intervals disjoint.",
    )
