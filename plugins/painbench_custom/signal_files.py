"""Reads a user's signal file: one row per time step and one column per channel."""

import re
from collections.abc import Sequence
from io import BytesIO

import numpy as np

from painbench import Array, DataError, File, counted
from painbench.toolkit.images import compute_checksum
from painbench.toolkit.tables import Decimal, UserTable, read_table

SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".pq", ".xlsx", ".xls", ".ods", ".npy")


def read_signal_file(
    channels: Sequence[str], has_header: bool, decimal: Decimal | None, file: File
) -> dict[str, Array]:
    if has_header and not _is_npy_file(file):
        values = _read_named_columns(file, channels, decimal)
    else:
        values = _read_unnamed_columns(file, len(channels))
    is_representable = np.abs(values) <= np.finfo(np.float32).max
    values = np.where(is_representable, values, np.nan).astype(np.float32)
    if np.isnan(values).all():
        raise file.unreadable("it contains no values")
    return {"values": values, "length": np.array([len(values)]), "checksum": compute_checksum(values.tobytes())}


def _is_npy_file(file: File) -> bool:
    return file.name.lower().endswith(".npy")


def _read_named_columns(file: File, channels: Sequence[str], decimal: Decimal | None) -> Array:
    table = read_table(file, channels, decimal=decimal)
    values = np.column_stack([table.numbers(name) for name in channels])
    if _has_time_column(table, channels):  # a time step without values would still have its time, so none was skipped
        return values
    if file.name.lower().endswith((".parquet", ".pq")):  # Parquet has no blank lines, only missing values
        all_rows = np.full((table.positions[-1] + 1, len(channels)), np.nan)
        all_rows[table.positions] = values
        return all_rows
    rows_after_blank = np.flatnonzero(np.diff(table.positions, prepend=-1) > 1)
    is_double_spaced = len(rows_after_blank) >= len(table) - 1
    if len(rows_after_blank) and not is_double_spaced:
        raise DataError(
            f"{table.where(rows_after_blank[0])} follows an empty row.",
            "If that row is a missing value, skipping it would shift all later values in time.",
            "Write NaN in its cells (in pandas: na_rep='NaN'), or delete it.",
        )
    return values


def _has_time_column(table: UserTable, channels: Sequence[str]) -> bool:
    """Whether the first column is not a channel and is strictly increasing."""
    column = table.columns[0]
    if column in map(table.name, channels) or not table.is_numeric(column) or table.text(column).isna().any():
        return False
    times = table.numbers(column, complete=True)  # raises for a row of units or totals, which is not a time step
    return bool((np.diff(times) > 0).all())


def _read_unnamed_columns(file: File, channel_count: int) -> Array:
    content = file.read()
    try:
        values = _parse_npy(content) if _is_npy_file(file) else _parse_text(content)
    except (ValueError, TypeError) as error:
        cause, _, _ = str(error).partition(";")
        raise file.unreadable(f"it is not a rectangular numeric array ({cause})") from error
    if values.shape[1:] != (channel_count,):
        raise DataError(
            f"{file} has the shape {values.shape}, but channels= names {counted(channel_count, 'column')}.",
            remedy="Name every column in order. Each row must be one time step, and numbers need decimal points.",
        )
    return values


def _parse_npy(content: bytes) -> Array:
    values = np.lib.format.read_array(BytesIO(content)).astype(float)
    return np.column_stack([values])  # a 1-D array becomes one column


def _parse_text(content: bytes) -> Array:
    text = re.sub(r"(?m)^#.*\n?", "", content.decode("utf-8-sig", "replace"))
    lines = text.replace(",", " ").replace(";", " ").strip().splitlines()
    values = np.loadtxt(lines or ["nan"], ndmin=2)
    if len(values) < len(lines):
        raise ValueError("it has an empty row, which needs NaN if it is a missing value")
    return values
