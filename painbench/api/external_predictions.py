"""Reads predictions that were made outside painbench, and aligns them with the folds."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from painbench._utils.errors import DataError, counted, first_few
from painbench._utils.escaping import escape_spreadsheet_cell
from painbench._utils.name_normalization import normalize_id
from painbench._utils.types import Array
from painbench.evaluation.splitting import Split
from painbench.toolkit.tables import UserTable, read_table


def read_predictions(path: Path, split: Split) -> tuple[Array, Array]:
    """Return the predictions and the last class's scores, in the order of `split.tested`."""
    test_rows = split.list_rows([fold.test for fold in split.folds])
    key_columns = ["repeat", "fold", "sample"] if test_rows["repeat"].nunique() > 1 else ["fold", "sample"]
    table = read_table(path, [*key_columns, "prediction"])
    order = _align_rows(table, test_rows[key_columns])
    classes = split.target.classes
    if not classes:
        predictions = table.numbers("prediction", complete=True)[order]
        return predictions, predictions
    codes = _read_class_codes(table, classes)
    scores = _read_scores(table, classes, codes)
    return codes[order], scores[order]


def _align_rows(table: UserTable, test_rows: pd.DataFrame) -> Array:
    """Return the index in `table` of each of `test_rows`."""
    sample_names = test_rows["sample"].unique()
    # Exported tables escape names that a spreadsheet would read as formulas.
    unescaped_names = {escape_spreadsheet_cell(name): name for name in sample_names}
    unescaped_names |= {name: name for name in sample_names}
    samples = table.text("sample").fillna("")
    keys = pd.DataFrame({column: table.numbers(column, complete=True) for column in test_rows.columns.drop("sample")})
    keys["sample"] = samples.map(unescaped_names).fillna(samples)
    actual = pd.MultiIndex.from_frame(keys)
    expected = pd.MultiIndex.from_frame(test_rows)
    _check_row_keys(table, actual, expected)
    order: Array = actual.get_indexer(expected)
    return order


def _check_row_keys(table: UserTable, actual: pd.MultiIndex, expected: pd.MultiIndex) -> None:
    keys_by_problem = {
        "repeated": actual[actual.duplicated()].unique(),
        "not among the test rows": actual[~actual.isin(expected)].unique(),
        "missing": expected[~expected.isin(actual)],
    }
    problems = [
        f"{counted(len(keys), 'row')} {problem}: {_format_row_keys(keys)}."
        for problem, keys in keys_by_problem.items()
        if len(keys)
    ]
    if not problems:
        return
    if "model" in table and table.text("model").nunique() > 1:
        remedy = "Column 'model' has several values. Keep the rows of one model."
    else:
        remedy = "Provide one row for each test row of painbench splits, run with the same dataset, task and protocol."
    raise DataError(f"{table.file} does not match the folds.", "\n".join(problems), remedy)


def _format_row_keys(keys: pd.Index) -> str:
    descriptions = []
    for *indices, sample in keys:
        location = ", ".join(f"{name} {index:g}" for name, index in zip(keys.names[:-1], indices, strict=True))
        descriptions.append(f"{sample} ({location})")
    return first_few(descriptions, 3)


def _read_class_codes(table: UserTable, classes: Sequence[str]) -> Array:
    codes_by_name = {
        normalize_id(spelling): code
        for code, name in enumerate(classes)
        for spelling in (escape_spreadsheet_cell(name), name)
    }
    labels = table.labels("prediction")
    codes_by_label = {label: codes_by_name.get(normalize_id(label), -1) for label in labels.unique()}
    codes = labels.map(codes_by_label).to_numpy()
    unknown_rows = np.flatnonzero(codes < 0)
    if len(unknown_rows):
        row = unknown_rows[0]
        message = f"{table.where(row)} predicts {labels[row]}, which is not a class."
        raise DataError(message, remedy=f"Use the class names in column 'prediction': {first_few(classes, 20)}.")
    return codes


def _read_scores(table: UserTable, classes: Sequence[str], codes: Array) -> Array:
    """Return the scores for AUC and average precision. Without a score column, the prediction is the score."""
    if len(classes) == 2:
        if "margin" in table:  # preferred, because probabilities round to 0 and 1
            return table.numbers("margin", complete=True)
        score_column = f"score_{classes[-1]}"
        if score_column in table:
            return table.numbers(score_column, complete=True)
        for column in table.columns:
            if column.lower().startswith("score"):
                raise DataError(
                    f"{table.file} has the column {column}, but not {score_column}.",
                    f"AUC is computed from {score_column}.",
                    f"Add {score_column}, or delete {column}.",
                )
    return np.where(codes == len(classes) - 1, 1.0, 0.0)
