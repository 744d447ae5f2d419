"""Read the published feature table from the workbook or from an export of it."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from painbench import Array, DataError, File, Source, Table, counted, first_few
from painbench.toolkit.tables import UserTable, read_table
from painbench_biovid.constants import (
    LEVELS,
    TABLE_CHANNELS,
    TABLE_LABELS,
    TABLE_NAME,
    TABLE_START_COLUMN,
    TABLE_SUBJECT_COUNT,
)
from painbench_biovid.trials import Trials

MAX_MAGNITUDE = 1e6  # a z-score among 8,500 rows cannot reach 93

# Leaderboard ids hash these two sentences.
Z_SCORE_CAVEAT = "The table comes z-scored, so each test subject's own rows helped to scale its features."
LEAKAGE_CAVEAT = "The Sim- features leak the label: they compare a trial with a mean that holds every baseline trial."

_LEVELS_BY_LABEL = {"level_zero": "BL1", **dict(zip(TABLE_LABELS, LEVELS, strict=True))}
_FEATURE_PATTERN = re.compile(r"CH(?P<channel>\d\d)_(?P<feature>.+)", re.IGNORECASE)
_RECORDING_PATTERN = r"(?<!\d)\d{4}(?P<date>\d{4})-(?P<suffix>\d\d_[mw]_\d+)"
_SIMILARITY_PATTERN = re.compile("_sim", re.IGNORECASE)  # other programs replace or drop the hyphen
_TABLE_FILE_PATTERN = re.compile(r"(^|/)(?!~\$)[^/]*\.(xlsx?|csv|tsv)$")  # Excel's lock files begin with ~$
_IGNORED_DIRECTORIES = ("video", "temperature", "biosignals_filtered", "biosignals_raw", "starting_point")


def read_trials(
    source: Source,
    *,
    requested_channels: Sequence[str],
    sheet: str,
    decimal: Literal["point", "comma"] | None,
    similarity: bool,
) -> Trials:
    file = _find_table_file(source)
    arrays = source.read_once(file, partial(_read_table_file, sheet, decimal))
    column_channels = arrays["channels"]
    column_names = arrays["columns"]
    for name in requested_channels:
        if name not in column_channels:
            raise DataError(
                f"{file} has no feature of channel '{name}'.", remedy=f"Remove '{name}' from the option `channels`."
            )

    channels = [name for name in TABLE_CHANNELS.values() if name in (requested_channels or column_channels)]
    is_requested = np.isin(column_channels, channels)
    is_leaking = np.array([bool(_SIMILARITY_PATTERN.search(name)) for name in column_names])
    is_selected = is_requested if similarity else is_requested & ~is_leaking
    if not is_selected.any():
        raise DataError(
            f"{file} has only Sim- features for channels={'+'.join(channels)}.",
            LEAKAGE_CAVEAT,
            "Set similarity=true to use them anyway.",
        )

    values = arrays["values"][:, is_selected]
    is_out_of_range = np.abs(values) > MAX_MAGNITUDE
    distinct_row_count = len({row.tobytes() for row in arrays["values"]})
    counts = {
        "Sim- columns excluded because they leak the label": (is_requested & ~is_selected).sum(),
        "Empty cells, treated as missing": np.isnan(values).sum(),
        f"Cells with a magnitude above {MAX_MAGNITUDE:,.0f}, treated as missing": is_out_of_range.sum(),
        "Duplicate rows, which are included": len(values) - distinct_row_count,
    }
    table = Table(
        np.where(is_out_of_range, np.nan, values),
        column_names[is_selected].tolist(),
        description="+".join(channels),
        notes=[f"{description}: {count:,}." for description, count in counts.items() if count],
    )
    caveats = [Z_SCORE_CAVEAT]
    if (is_selected & is_leaking).any():
        caveats.append(LEAKAGE_CAVEAT)
    index = _build_index(arrays["subjects"], arrays["levels"])
    return Trials(index, table, caveats=caveats, published_subject_count=TABLE_SUBJECT_COUNT)


def _build_index(subjects: Array, levels: Array) -> pd.DataFrame:
    index = pd.DataFrame({"subject": subjects, "level": levels})
    trial_numbers = index.groupby(["subject", "level"]).cumcount() + 1
    sample_names = index["subject"] + "-" + index["level"] + "-" + trial_numbers.astype("str").str.zfill(2)
    return index.assign(sample=sample_names, trial=sample_names)


def _find_table_file(source: Source) -> File:
    files = source.files(skip=_IGNORED_DIRECTORIES)
    if source.path.is_file() and len(files) == 1:
        return files[0]
    table_files = [file for file in files if _TABLE_FILE_PATTERN.search(file.name.lower())]
    partial_matches = [file for file in table_files if "159features" in file.name.lower().rpartition("/")[2]]
    exact_matches = [file for file in partial_matches if file.name.lower().endswith(f"{TABLE_NAME.lower()}.xlsx")]
    candidates = exact_matches or partial_matches or table_files
    remedy = f"Set --data to {TABLE_NAME}.xlsx or to its export."
    if not candidates:
        raise DataError(f"{source.path} contains no table.", remedy=remedy)
    if len(candidates) > 1:
        filenames = first_few(file.name for file in candidates)
        raise DataError(f"{source.path} contains {counted(len(candidates), 'table')}: {filenames}.", remedy=remedy)
    return candidates[0]


def _read_table_file(sheet: str, decimal: Literal["point", "comma"] | None, file: File) -> dict[str, Array]:
    table = read_table(file, ["Filename", "Label"], decimal=decimal, sheet=sheet)
    matches = [match for match in map(_FEATURE_PATTERN.fullmatch, table.columns) if match]
    if not matches:
        raise DataError(f"{file} has no feature column, such as CH22_A-PEAK.", remedy="Check --data.")
    for match in matches:
        if match["channel"] not in TABLE_CHANNELS:
            raise DataError(
                f"Column '{match.string}' of {file} has an unknown channel: BioVid's channels are CH22 to CH26.",
                remedy="Rename or delete the column.",
            )

    recordings = table.ids("Filename").str.lower().str.extract(_RECORDING_PATTERN)
    parsed_subjects = recordings["date"] + recordings["suffix"]
    subjects = _validate_column(table, "Filename", parsed_subjects, expected="a name like 20120713-09_w_21")
    parsed_levels = table.labels("Label").str.lower().map(_LEVELS_BY_LABEL)
    levels = _validate_column(table, "Label", parsed_levels, expected=" or ".join(_LEVELS_BY_LABEL))
    if TABLE_START_COLUMN in table:
        order = np.lexsort([table.numbers(TABLE_START_COLUMN), subjects])
    else:
        order = np.lexsort([subjects])
    return {
        "subjects": subjects[order],
        "levels": levels[order],
        "values": np.column_stack([table.numbers(match.string) for match in matches])[order],
        "channels": np.array([TABLE_CHANNELS[match["channel"]] for match in matches]),
        "columns": np.array([f"{TABLE_CHANNELS[match['channel']]}_{match['feature']}" for match in matches]),
    }


def _validate_column(table: UserTable, column: str, parsed_values: pd.Series, *, expected: str) -> Array:
    """Return `parsed_values` as strings. A null value marks a cell of `column` that could not be parsed."""
    invalid_rows = np.flatnonzero(parsed_values.isna())
    if len(invalid_rows):
        row = invalid_rows[0]
        raise DataError(
            f"{table.where(row)} has '{table.text(column)[row]}' in column '{column}'.",
            f"Expected {expected}.",
            "Correct the value, or check --data.",
        )
    return parsed_values.to_numpy(dtype=str)
