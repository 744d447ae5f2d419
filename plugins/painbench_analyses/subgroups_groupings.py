"""The groupings that `subgroups` compares, and the units that can be permuted without splitting correlated samples."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from painbench import Array, Samples, UsageError, counted, hash_ranks, suggest
from painbench_analyses.subgroups_distances import Grouping

RATING_COLUMNS = ("valence", "arousal", "vas")
STIMULUS_COLUMNS = ("tag_valence", "tag", "limb")
SAMPLE_FILTERS = {"recording": "rated", "period": "stimulus"}
"""Ratings and tags describe the stimulus, so other samples are used only to train the VAE."""
MAX_GROUPS = 100
MAX_EXCLUDED_FRACTION = 0.1
"""The fraction of units that may be excluded as too short, so that each other unit can contribute more samples."""


def build_groupings(samples: Samples, requested_columns: Sequence[str]) -> list[Grouping]:
    index = samples.index
    for column in ("subject", "trial"):
        if index[column].isna().any():
            raise UsageError(
                f"The {column} of some samples is unknown.",
                f"Samples of one {column} are correlated; ignoring that would make chance differences significant.",
                samples.remedies.get(column, f"Use data that identifies each sample's {column}."),
            )
    if samples.target:
        trial_maxima = pd.Series(samples.target.values).groupby(index["trial"]).transform("max")
        labels = samples.target.labels(trial_maxima.to_numpy())
        classes = samples.target.classes
        index = index.assign(label=pd.Categorical(labels, classes) if classes else labels)
    for column in requested_columns:
        if column not in index:
            message = f"The option `by` includes '{column}', which is not a column of the index."
            raise UsageError(message, remedy=suggest(column, index.columns))

    filter_note = ""
    for column, value in SAMPLE_FILTERS.items():
        if column not in index:
            continue
        is_match = index[column] == value
        if 0 < is_match.mean() < 1:
            index = index[is_match]
            filter_note += f" Only samples whose {column} is {value} are compared."

    columns = list(dict.fromkeys(requested_columns or _find_default_columns(index)))
    if not columns:
        message = "No default grouping column has two or more values."
        raise UsageError(message, remedy="Specify a column with subgroups:by=COLUMN.")
    return [_build_grouping(samples, index[index[column].notna()], column, filter_note) for column in columns]


def _find_default_columns(index: pd.DataFrame) -> list[str]:
    candidates = ("subject", "label", *RATING_COLUMNS, *STIMULUS_COLUMNS)
    columns = [column for column in candidates if column in index and index[column].nunique() > 1]
    if "label" in columns:  # a rating that equals the label is compared only once
        return [column for column in columns if column == "label" or not index[column].equals(index["label"])]
    return columns


def _build_grouping(samples: Samples, index: pd.DataFrame, column: str, filter_note: str) -> Grouping:
    remedy = "Remove it from the option `by`."
    if index[column].nunique() < 2:
        raise UsageError(f"Column '{column}' has fewer than two values.", remedy=remedy)
    if _varies_within(index[column], index["trial"]):
        reason = "The null distribution is computed by permuting whole trials."
        raise UsageError(f"Column '{column}' varies within a trial.", reason, remedy)

    groups, group_note = _discretize_values(index[column], index["trial"])
    if column == "label":
        group_note += " A trial's label is the maximum over its samples."
    group_count = groups.nunique()
    if group_count > MAX_GROUPS:
        is_selected = hash_ranks(groups) < MAX_GROUPS
        index = index[is_selected]
        groups = groups[is_selected]
        group_note += f" Of its {group_count:,} groups, {MAX_GROUPS} were sampled."

    if column == "subject":
        unit = "trial"
        blocks = index["stratum"]
        if blocks.nunique() > 1:
            scheme = "Trials are permuted between subjects, within each class."
        else:
            scheme = "Trials are permuted between subjects."
    elif _varies_within(groups, index["subject"]):
        unit = "trial"
        blocks = index["subject"]
        scheme = "Trials are permuted between groups, within each subject."
    else:
        unit = "subject"
        blocks = pd.Series(0, index.index)
        scheme = "Whole subjects are permuted between groups."
    unit_rows, unit_note = _select_unit_rows(index[unit], groups, unit)

    first_rows = unit_rows[:, 0]
    unit_groups = groups.loc[first_rows]
    is_private = not _varies_within(index["subject"], groups)
    group_keys = samples.rank_privately(unit_groups.astype("str")) if is_private else unit_groups
    group_codes, group_names = pd.factorize(group_keys, sort=True)
    block_codes, _ = blocks.loc[first_rows].factorize()
    return Grouping(
        title=column,
        unit_rows=unit_rows,
        group_codes=group_codes,
        block_codes=block_codes,
        group_names=[str(name) for name in group_names],
        is_private=is_private,
        description=scheme + unit_note + group_note + filter_note,
    )


def _select_unit_rows(unit_ids: pd.Series, groups: pd.Series, unit: str) -> tuple[Array, str]:
    """Return the same number of middle rows for each unit, as [units, rows per unit], and a description."""
    units = unit_ids.groupby(unit_ids, sort=False)
    unit_lengths = units.size()
    # Small samples have inflated distances, so if one group had shorter trials, permuting would underestimate chance.
    max_length_by_group = unit_lengths.groupby(groups.groupby(unit_ids).first()).max()
    rows_per_unit = min(int(unit_lengths.quantile(MAX_EXCLUDED_FRACTION, "lower")), int(max_length_by_group.min()))

    unit_length_by_row = units.transform("size")
    offsets = units.cumcount() - (unit_length_by_row - rows_per_unit) // 2
    selected_ids = unit_ids[(unit_length_by_row >= rows_per_unit) & (offsets >= 0) & (offsets < rows_per_unit)]
    unit_codes, _ = selected_ids.factorize()
    unit_rows = selected_ids.index.to_numpy()[np.argsort(unit_codes, kind="stable")].reshape(-1, rows_per_unit)

    description = f" Each {unit} contributes its middle {counted(rows_per_unit, 'sample')}."
    excluded_count = int((unit_lengths < rows_per_unit).sum())
    if excluded_count:
        description += f" Excluded {counted(excluded_count, unit)} with fewer samples."
    return unit_rows, description


def _discretize_values(values: pd.Series, trials: pd.Series) -> tuple[pd.Series, str]:
    """Return categories and a description. Numeric values become low and high, split at the median over trials."""
    if pd.api.types.is_numeric_dtype(values) and values.nunique() > 2:
        median = values.groupby(trials).first().quantile(0.5, "higher")
        second_lowest_value = values[values > values.min()].min()
        threshold = max(median, second_lowest_value)
        return (values >= threshold).map({False: "low", True: "high"}), f" High is {threshold:g} or more."
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values, ""
    return values.astype("str"), ""


def _varies_within(values: pd.Series, groups: pd.Series) -> bool:
    return bool((values.groupby(groups).nunique() > 1).any())
