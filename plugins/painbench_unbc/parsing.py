"""Parses the archive's text files in batches, because the per-file call overhead would exceed the parsing time."""

from codecs import BOM_UTF8
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from pyarrow import compute

from painbench import Array, counted
from painbench_unbc.constants import LANDMARK_COUNT, MAX_SCORES, PSPI_ACTION_UNITS

_EYE_CLOSURE_ACTION_UNIT = 43
_MAX_INTENSITY = 5


def parse_scores(scale: str, contents: Sequence[bytes]) -> dict[str, Array]:
    """Return the single number in each PSPI, VAS or OPR file."""
    rows, row_counts = _parse_rows(contents, column_count=1)
    _check_row_counts(row_counts, expected=1)
    scores = rows.ravel()
    max_score = MAX_SCORES[scale]
    out_of_range = scores[(scores < 0) | (scores > max_score)]
    if len(out_of_range):
        raise ValueError(f"it contains {out_of_range[0]:g}, but {scale.upper()} must be from 0 to {max_score}")
    non_integers = scores[scores % 1 > 0]
    if scale == "pspi" and len(non_integers):
        raise ValueError(f"it contains {non_integers[0]:g}, but PSPI must be an integer")
    return {"values": scores}


def parse_landmarks(contents: Sequence[bytes]) -> dict[str, Array]:
    rows, row_counts = _parse_rows(contents, column_count=2)
    _check_row_counts(row_counts, expected=LANDMARK_COUNT)
    return {"values": rows.reshape(-1, LANDMARK_COUNT, 2).astype(np.float32)}


def parse_action_units(contents: Sequence[bytes]) -> dict[str, Array]:
    """Return intensities of shape [files, PSPI_ACTION_UNITS], ignoring other units. An empty file is a neutral face."""
    rows, row_counts = _parse_rows(contents, column_count=4)
    file_indices = np.repeat(np.arange(len(contents)), row_counts)
    row_indices, unit_indices = np.nonzero(rows[:, :1] == PSPI_ACTION_UNITS)
    action_units, intensities = rows[row_indices, :2].T
    intensities[action_units == _EYE_CLOSURE_ACTION_UNIT] = 1  # eye closure is binary, whatever intensity is stored
    is_invalid = ~np.isin(intensities, range(_MAX_INTENSITY + 1))
    if is_invalid.any():
        raise ValueError(
            f"AU{action_units[is_invalid][0]:g} has intensity {intensities[is_invalid][0]:g}, "
            f"expected an integer from 1 to {_MAX_INTENSITY}"
        )
    intensities_by_file = np.zeros((len(contents), len(PSPI_ACTION_UNITS)))
    np.maximum.at(intensities_by_file, (file_indices[row_indices], unit_indices), intensities)
    return {"values": intensities_by_file}


def compute_pspi(intensities: Array) -> Array:
    """Return the Prkachin and Solomon Pain Intensity of each row that `parse_action_units` returned."""
    au4, au6, au7, au9, au10, au43 = intensities.T
    pspi: Array = au4 + np.maximum(au6, au7) + np.maximum(au9, au10) + au43
    return pspi


def _parse_rows(contents: Sequence[bytes], column_count: int) -> tuple[Array, Array]:
    """Return the concatenated rows of all files, and each file's row count. Accepts any whitespace and line ending."""
    stripped_contents = [content.removeprefix(BOM_UTF8).strip() for content in contents]
    if not all(map(bytes.isascii, stripped_contents)):
        raise ValueError("it is not ASCII text")
    texts = pa.array([content for content in stripped_contents if content], pa.string())
    tokens = compute.ascii_split_whitespace(texts)
    try:
        values = tokens.flatten().cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid as error:
        token = str(error).partition(": ")[2].rpartition(" as a scalar")[0]
        raise ValueError(f"it contains {token[:40]}, which is not a number") from error
    if not np.isfinite(values).all():
        raise ValueError(f"it contains {values[~np.isfinite(values)][0]}, which is not a finite number")

    is_nonempty = [bool(content) for content in stripped_contents]
    token_counts = np.zeros(len(contents), dtype=int)
    token_counts[is_nonempty] = tokens.value_lengths().to_numpy()
    # The first row is checked too, because a transposed table also has the expected token count.
    first_row_pattern = rf"^\S+([ \t]+\S+){{{column_count - 1}}}[ \t]*([\r\n]|$)"
    if (token_counts % column_count).any() or compute.match_substring_regex(texts, first_row_pattern).false_count:
        raise ValueError(f"each row must contain {counted(column_count, 'number')}")
    return values.reshape(-1, column_count), token_counts // column_count


def _check_row_counts(row_counts: Array, expected: int) -> None:
    invalid_counts = row_counts[row_counts != expected]
    if not len(invalid_counts):
        return
    if invalid_counts[0] == 0:
        raise ValueError("it is empty")
    raise ValueError(f"it has {counted(invalid_counts[0], 'row')}, expected {expected}")
