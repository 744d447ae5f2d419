"""Rejects a split that tests on duplicates of its training samples. Samples that are equal by chance are accepted."""

from math import ceil, log

import numpy as np
import pandas as pd

from painbench._utils.errors import DataError, counted
from painbench._utils.types import Array
from painbench.core.inputs import Input, Signals, Table
from painbench.evaluation.splitting import Split

MAX_POINTS_PER_CHANNEL = 64
MAX_EXPECTED_COLLISIONS = 0.01
"""A sample is distinctive if fewer equal ones than this are expected by chance."""
MAX_DUPLICATE_FRACTION = 0.02
"""Of the test samples. A few duplicates, as BioVid has, barely affect a score, and are reported instead."""
MIN_DUPLICATES_PER_SUBJECT = 3
MAX_DUPLICATE_CLASS_FRACTION = 0.05
_RUN_LENGTH = 3
_MIN_COLUMNS_TO_ROUND = 4
_MAX_DETERMINING_COLUMNS = 3


def find_duplicates(source: Input, subjects: Array) -> Array:
    """[samples]: a code that the duplicates of one distinctive sample share, and -1 for a sample without any."""
    values = _drop_subject_constants(_get_comparable_values(source), subjects)
    if values.shape[1] >= _MIN_COLUMNS_TO_ROUND:
        values = _round_relative_to_iqr(values)
    if values.shape[1] == 1 and len(values) >= _RUN_LENGTH:  # one number often repeats by chance, but a run does not
        values = np.column_stack([np.roll(values[:, 0], -shift) for shift in range(_RUN_LENGTH)])
    codes, _ = pd.util.hash_pandas_object(pd.DataFrame(values, copy=False), index=False).factorize()
    _, first_rows, counts = np.unique(codes, return_index=True, return_counts=True)
    is_duplicated = counts > 1
    if is_duplicated.any():
        is_duplicated[is_duplicated] = _are_distinctive(values[first_rows], is_duplicated, len(values))
    return np.where(is_duplicated[codes], codes, -1)


def check_duplicates(split: Split, codes: Array) -> int:
    """Raise if duplicates could inflate the score. Otherwise, count the test samples with a duplicate in training."""
    if not (codes >= 0).any():
        return 0
    matches = _find_training_duplicates(split, codes)
    duplicated = np.flatnonzero(matches >= 0)
    labels = split.target.values
    if split.target.classes:
        has_same_label = labels[duplicated] == labels[matches[duplicated]]
        chance = float(((np.bincount(labels) / len(labels)) ** 2).sum())
    else:
        tolerance = labels.std() / 4
        has_same_label = np.abs(labels[duplicated] - labels[matches[duplicated]]) <= tolerance
        chance = float((np.abs(labels - np.random.RandomState(0).permutation(labels)) <= tolerance).mean())
    # Equal values with unrelated labels tell a model nothing.
    if not len(duplicated) or has_same_label.mean() < (1 + chance) / 2:
        return len(duplicated)
    duplicated = duplicated[has_same_label]
    tested = np.unique(split.tested)
    duplicate_counts = np.bincount(split.units[duplicated], minlength=split.unit_count)
    has_duplicated_subject = (
        duplicate_counts >= np.maximum(np.bincount(split.units) / 2, MIN_DUPLICATES_PER_SUBJECT)
    ).any()
    classes = labels if split.target.classes else np.zeros(len(labels), int)
    class_limits = np.maximum(MAX_DUPLICATE_CLASS_FRACTION * np.bincount(classes[tested]), MIN_DUPLICATES_PER_SUBJECT)
    has_duplicated_class = (np.bincount(classes[duplicated], minlength=len(class_limits)) > class_limits).any()
    is_small_fraction = len(duplicated) <= MAX_DUPLICATE_FRACTION * len(tested)
    if is_small_fraction and not has_duplicated_subject and not has_duplicated_class:
        return len(duplicated)
    index = split.data.samples.index
    test_name = _describe_sample(index, duplicated[0])
    training_name = _describe_sample(index, matches[duplicated[0]])
    raise DataError(
        f"Cannot run {split.protocol.text} on {split.data}: {len(duplicated):,} of its "
        f"{counted(len(tested), 'test sample')} are duplicates of training samples.",
        f"For example, {test_name} has the same values and label as {training_name}. A model could memorize the label.",
        "Delete the duplicates. If one person has two IDs, or one recording two trial names, use one for both.",
    )


def can_compare(source: Input) -> bool:
    """Images are compared by their checksums when they are read, and runs of frames may share frames by design."""
    return isinstance(source, Table | Signals) and source.spans is None


def _get_comparable_values(source: Input) -> Array:
    """[samples, columns]. Signals are compared at up to MAX_POINTS_PER_CHANNEL evenly spaced points."""
    if isinstance(source, Signals):
        steps = [ceil(channel.values.shape[1] / MAX_POINTS_PER_CHANNEL) for channel in source.channels]
        values = np.hstack([channel.values[:, ::step] for channel, step in zip(source.channels, steps, strict=True)])
    else:
        assert isinstance(source, Table)
        values = source.values.reshape(len(source), -1)
    values = values if source.rows is None else values[source.rows]
    # One bit pattern for each value: NaN has many, and zero has two.
    return np.where(np.isnan(values), np.nan, values + 0.0) if values.shape[1] else np.zeros((len(values), 1))


def _drop_subject_constants(values: Array, subjects: Array) -> Array:
    """A person who was entered twice may have another age or weight the second time."""
    first_rows = np.unique(subjects, return_index=True)[1][subjects]
    is_varying = ((values != values[first_rows]) & ~np.isnan(values)).any(axis=0)
    return values[:, is_varying] if is_varying.sum() >= 2 else values


def _round_relative_to_iqr(values: Array) -> Array:
    """Round to a thousandth of each column's IQR, so that a duplicate saved with fewer digits is still equal."""
    finite = np.nan_to_num(values[:: max(len(values) // 1000, 1)], posinf=0, neginf=0)
    iqrs = np.subtract(*np.quantile(finite, [0.75, 0.25], axis=0))
    # Powers of two, so that equal values stay equal across similar columns, as in a flat signal.
    steps = 2.0 ** np.floor(np.log2(np.where(iqrs > 0, iqrs, 1e-6) / 1000))
    rounded: Array = np.round(values / steps) * steps + 0.0
    return np.where(np.isnan(rounded), np.nan, rounded)


def _drop_derived_columns(unique_rows: Array) -> Array:
    """If a few coarse columns, such as counts, determine every row, the others were computed from them."""
    value_counts = np.array([len(np.unique(column)) for column in unique_rows.T])
    coarse = [index for index in np.argsort(value_counts) if 1 < value_counts[index] <= len(unique_rows) / 4]
    for count in range(2, min(len(coarse), _MAX_DETERMINING_COLUMNS) + 1):
        columns = unique_rows[:, coarse[:count]]
        if len(np.unique(columns, axis=0)) == len(unique_rows):
            return columns
    return unique_rows


def _are_distinctive(unique_rows: Array, is_candidate: Array, sample_count: int) -> Array:
    """Whether each candidate among the distinct rows is too unlikely to recur, were the columns independent."""
    columns = []
    log_frequencies = []
    seen_orders: set[int] = set()
    for column in _drop_derived_columns(unique_rows).T:
        _, ranks, counts = np.unique(column, return_inverse=True, return_counts=True)
        # A column that is a monotonic function of another adds no evidence.
        orders = {hash(ranks.tobytes()), hash((len(counts) - 1 - ranks).tobytes())}
        if not orders & seen_orders:
            seen_orders |= orders
            collision_rate = (counts @ (counts - 1) + 1) / len(column) ** 2
            frequencies = (counts[ranks[is_candidate]] - 1) / len(column) + collision_rate
            columns.append(column[is_candidate])
            log_frequencies.append(np.log(np.minimum(frequencies, 1)))
    # Nor does a value that a row repeats, as a flat signal does. It counts once, where it is most frequent.
    values = np.column_stack(columns)
    evidence = np.column_stack(log_frequencies)
    order = np.lexsort((-evidence, values), axis=1)
    values = np.take_along_axis(values, order, axis=1)
    evidence = np.take_along_axis(evidence, order, axis=1)
    is_new = (np.diff(values, axis=1, prepend=np.inf) != 0) & ~np.isnan(values)
    is_unlikely = (evidence * is_new).sum(axis=1) < log(MAX_EXPECTED_COLLISIONS / sample_count)
    distinctive: Array = is_unlikely & (is_new.sum(axis=1) > 1)
    return distinctive


def _find_training_duplicates(split: Split, codes: Array) -> Array:
    """[samples]: a duplicate in the training set of a fold that tests the sample, or -1."""
    matches = np.full(len(codes), -1)
    for fold in split.folds:
        training_rows_by_code = np.full(codes.max() + 2, -1)
        training_rows_by_code[codes[fold.train]] = fold.train
        training_rows_by_code[-1] = -1  # the code of samples without a duplicate
        matches[fold.test] = np.maximum(matches[fold.test], training_rows_by_code[codes[fold.test]])
    return matches


def _describe_sample(index: pd.DataFrame, row: int) -> str:
    sample = index["sample"].iloc[row]
    subject = index["subject"].iloc[row]
    return str(sample) if pd.isna(subject) else f"{sample} (subject {subject})"
