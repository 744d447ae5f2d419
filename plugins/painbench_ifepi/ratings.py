"""Reads raters' NFCS scores in wide format (a row per image, a column per rater) or long format (a row per score)."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from painbench import Array, DataError, first_few, suggest
from painbench.toolkit.tables import UserTable, normalize_name, read_table

MAX_SCORE = 10
MIN_SCORE_BY_LEVEL = (0, 1, 4, 7)

_NON_RATER_COLUMN_PATTERN = re.compile(
    r"\b(mean|median|mode|average|avg|total|sum|sd|consensus|final|label|level|class|id|index|row|unnamed|column"
    r"|subject|infant|clip|frame|age|sex|rater$|score$)\b"
)


@dataclass(frozen=True)
class Ratings:
    counts: pd.DataFrame
    """[images, levels]: the number of raters who assigned each level."""
    rater_count: int


def read_ratings(path: Path, image_column: str, raters: Sequence[str]) -> Ratings:
    table = read_table(path, [image_column])
    if "rater" in table and "score" in table:
        ratings = _parse_long_format(table, image_column, raters)
    else:
        ratings = _parse_wide_format(table, image_column, raters)

    rater_count = ratings["rater"].nunique()
    if rater_count < 2:
        message = f"{table.file} has scores from {'only one rater' if rater_count else 'no rater'}."
        remedy = f"Provide one column per rater, or the columns '{image_column}', 'rater' and 'score'."
        raise DataError(message, remedy=remedy)

    image_codes, image_names = ratings["image"].factorize()
    has_score = ratings["score"].notna().to_numpy()
    levels = np.digitize(ratings["score"][has_score], MIN_SCORE_BY_LEVEL) - 1
    counts = np.zeros((len(image_names), len(MIN_SCORE_BY_LEVEL)), dtype=int)
    np.add.at(counts, (image_codes[has_score], levels), 1)
    return Ratings(counts=pd.DataFrame(counts, index=image_names), rater_count=ratings["rater"][has_score].nunique())


def _parse_wide_format(table: UserTable, image_column: str, raters: Sequence[str]) -> pd.DataFrame:
    images = table.ids(image_column)
    _check_unique_keys(table, images.to_frame(), "image")
    requested_columns = list(dict.fromkeys(map(table.name, raters)))
    columns = requested_columns or _infer_rater_columns(table, image_column)
    if not columns:
        return pd.DataFrame(columns=["rater"])
    rater_tables = [
        pd.DataFrame({"image": images, "rater": column, "score": _parse_scores(table, column)}) for column in columns
    ]
    return pd.concat(rater_tables, ignore_index=True)


def _infer_rater_columns(table: UserTable, image_column: str) -> list[str]:
    columns = [column for column in table.columns if column != table.name(image_column)]
    for column in columns:
        normalized_name = normalize_name(column).replace("_", " ")
        if not table.is_numeric(column) or _NON_RATER_COLUMN_PATTERN.match(normalized_name):
            raise DataError(
                f"Column '{column}' of {table.file} does not appear to contain one rater's scores.",
                f"Without the option `raters`, every column except '{image_column}' is treated as a rater.",
                "Delete the column, or list the rater columns, as in agreement:raters=anna+ben.",
            )
    return columns


def _parse_long_format(table: UserTable, image_column: str, raters: Sequence[str]) -> pd.DataFrame:
    keys = pd.DataFrame({"image": table.ids(image_column), "rater": table.labels("rater")})
    _check_unique_keys(table, keys, "image and rater")
    missing_raters = sorted(set(raters) - set(keys["rater"]))
    if missing_raters:
        remedy = suggest(missing_raters[0], keys["rater"].unique())
        raise DataError(f"{table.file} has no rater {first_few(missing_raters)}.", remedy=remedy)
    ratings = keys.assign(score=_parse_scores(table, "score"))
    return ratings[ratings["rater"].isin(raters)] if raters else ratings


def _check_unique_keys(table: UserTable, keys: pd.DataFrame, key_description: str) -> None:
    duplicate_rows = np.flatnonzero(keys.duplicated())
    if len(duplicate_rows):
        row_index = duplicate_rows[0]
        key = ", ".join(keys.iloc[row_index])
        message = f"{table.where(row_index)} duplicates the {key_description} of an earlier row: {key}."
        raise DataError(message, "It would be counted twice.", "Delete one of the rows.")


def _parse_scores(table: UserTable, column: str) -> Array:
    scores = table.numbers(column)
    is_valid = np.isnan(scores) | np.isin(scores, range(MAX_SCORE + 1))
    if not is_valid.all():
        row_index = np.flatnonzero(~is_valid)[0]
        raise DataError(
            f"{table.where(row_index)} has {scores[row_index]:g} in column '{table.name(column)}'.",
            f"An NFCS score must be an integer from 0 to {MAX_SCORE}.",
            "Correct the value, or leave the cell empty if the score is missing.",
        )
    return scores
