"""Converts a label column to a target."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from painbench import Array, DataError, Source, Target, UsageError, counted, first_few, suggest
from painbench.toolkit.tables import UserTable, normalize_id

MAX_CLASSES = 50
UNLISTED_CLASS_ROWS = "rows whose class is not listed in classes="

_MISSING_CODE_PATTERN = re.compile(
    r"""
    -[789]
    | -\d*(?:77|88|99)\d?    # -99, -888, -9998
    | (?:77+|88+|99+)[789]?  # 99, 888, 9998
    | -?32767 | -32768       # the limits of int16
    """,
    re.VERBOSE,
)


def read_target(
    source: Source, table: UserTable, column: str, classes: Sequence[str], *, is_regression: bool
) -> tuple[Target, Array]:
    """Return the target and a mask of the rows that it covers. If `classes` is given, other classes are excluded."""
    if is_regression and not classes:
        numeric_labels = table.numbers(column, complete=True)
        _reject_missing_codes(table, column, numeric_labels, remedy="Delete those rows.")
        return Target.of_numbers(numeric_labels), np.ones(len(table), dtype=bool)

    labels = table.labels(column)
    if not classes:
        numeric_labels = pd.to_numeric(labels.str.replace(",", "."), errors="coerce").to_numpy(float)
        remedy = "Delete those rows, or list the classes to use: classes=A+B."
        _reject_missing_codes(table, column, numeric_labels, remedy=remedy)
    class_names = _resolve_class_names(table, column, labels, classes)
    if not classes:
        source.note(
            "The order of the classes is unknown. For metrics that need it, list them in ascending order: "
            f"classes={'+'.join(class_names)}."
        )
    is_included = labels.isin(class_names).to_numpy()
    target = Target.of_classes(labels[is_included], class_names, ordered=bool(classes))
    if is_regression:
        target = Target.of_numbers(target.values)
    return target, is_included


def _resolve_class_names(table: UserTable, column: str, labels: pd.Series, classes: Sequence[str]) -> list[str]:
    """Return the classes as the table spells them: in the order of `classes`, or sorted if that is empty."""
    names_by_key = {normalize_id(name): name for name in labels.unique()}
    for name in classes:
        if normalize_id(name) not in names_by_key:
            raise DataError(
                f"classes= lists {name}, which does not occur in column '{column}' of {table.file}.",
                remedy=suggest(name, labels.unique()),
            )
    keys = map(normalize_id, classes) if classes else sorted(names_by_key)
    class_names = [names_by_key[key] for key in keys]
    if len(set(class_names)) < len(class_names):
        raise UsageError(
            f"classes={'+'.join(classes)} lists a class twice.", remedy="List each class once, in ascending order."
        )
    if not 2 <= len(class_names) <= MAX_CLASSES:
        raise DataError(
            f"Column '{column}' of {table.file} has {counted(len(class_names), 'class', 'classes')}: "
            f"{first_few(class_names)}.",
            f"A classification task needs 2 to {MAX_CLASSES} classes.",
            "Check label= and classes=. For a numeric label, use --task regression.",
        )
    return class_names


def _reject_missing_codes(table: UserTable, column: str, numeric_labels: Array, *, remedy: str) -> None:
    codes = _find_missing_codes(numeric_labels)
    if len(codes) == 0:
        return
    rows = np.flatnonzero(numeric_labels == codes[0])
    raise DataError(
        f"{table.where(rows[0])} has the {column} {codes[0]:g}, which is probably a missing-value code "
        f"({counted(len(rows), 'row')} in total).",
        "It is far from the other labels, and would be scored as a valid label.",
        remedy,
    )


def _find_missing_codes(numeric_labels: Array) -> Array:
    """Return the labels that are probably missing-value codes, sorted. NaN represents a non-numeric class name."""
    is_text = np.isnan(numeric_labels)
    values = np.unique(numeric_labels[~is_text])
    is_common_code = np.array([bool(_MISSING_CODE_PATTERN.fullmatch(f"{value:g}")) for value in values], dtype=bool)
    if is_common_code.all():
        # There is no numeric scale to compare with, so they are codes only if other classes have text names.
        return values if is_text.any() else np.empty(0)
    if _is_minus_one_a_code(values):
        return values[:1]
    if _is_nine_a_code(values):
        return values[-1:]

    scale = values[~is_common_code]
    margin = max(np.ptp(scale), 1)
    is_outlier = (values < scale[0] - margin) | (values > scale[-1] + margin)
    if scale[0] >= 0:
        is_outlier |= values < 0
    if len(scale) == 1:  # a single-digit label may be the second class
        is_outlier &= np.abs(values) > 9
    codes: Array = values[is_common_code & is_outlier]
    return codes


def _is_minus_one_a_code(sorted_values: Array) -> bool:
    """Whether -1 occurs below a non-negative scale that reaches 8, such as a rating from 0 to 10."""
    if len(sorted_values) < 3 or sorted_values[0] != -1:
        return False
    scale = sorted_values[1:]
    return bool(scale[0] >= 0 and scale[-1] >= 8)


def _is_nine_a_code(sorted_values: Array) -> bool:
    """Whether 9 occurs above two or three labels that are at most 2, such as 0 and 1."""
    scale = sorted_values[:-1]
    return bool(sorted_values[-1] == 9 and len(scale) in (2, 3) and scale[-1] <= 2)
