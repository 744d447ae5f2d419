"""Loads a user's feature table as samples."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from painbench import Array, Caveat, DataError, Samples, Table, Target, UsageError, counted, first_few
from painbench.toolkit.tables import UserTable, normalize_name, read_table
from painbench_custom import TableRequest
from painbench_custom.labels import UNLISTED_CLASS_ROWS, read_target
from painbench_custom.leaks import ROW_COUNTER_REASON, LeakDetector
from painbench_custom.overlap import measure_row_overlap

EACH_ROW = "each-row"
MAX_FOOTER_ROWS = 5
MIN_ROWS_ABOVE_FOOTER = 5
NO_TRIALS_REMEDY = "Add trial=COLUMN to the table's options, or trial=each-row if every row is a separate recording."
INDEPENDENCE_DECLARATION = "The user declared the rows independent recordings, which painbench cannot verify."


def load_samples(request: TableRequest, *, is_regression: bool) -> Samples:
    role_columns = [name for name in (request.subject, request.label, request.trial) if name and name != EACH_ROW]
    table = _read_feature_table(request, role_columns)
    index = _build_index(request, table)
    target, is_included = read_target(
        request.source, table, request.label, request.classes, is_regression=is_regression
    )

    role_keys = set(map(normalize_name, role_columns))
    other_columns = [name for name in table.columns if normalize_name(name) not in role_keys]
    subject_codes, _ = index["subject"].factorize(sort=True)
    detector = LeakDetector(target, subject_codes, is_included)
    features, caveats = _select_features(request, table, other_columns, detector)
    _reject_totals_row(table, features.values, index["subject"][is_included])
    declarations = []
    has_trial_per_row = request.trial and index.duplicated(["subject", "trial"]).mean() < 0.1
    if has_trial_per_row:
        _reject_overlapping_rows(request, table, features.values, subject_codes[is_included], target)
        declarations.append(INDEPENDENCE_DECLARATION)

    unavailable_names = {*features.columns, *index.columns, "stratum"}
    metadata = {name: table.text(name) for name in other_columns if name not in unavailable_names}
    remedies = {name: f"It is a feature: add drop={name}." for name in features.columns}
    return Samples(
        index.join(pd.DataFrame(metadata))[is_included],
        target,
        [features],
        variant=normalize_name(request.label),
        caveats=caveats,
        declarations=declarations,
        left_out={UNLISTED_CLASS_ROWS: int((~is_included).sum())},
        remedies=remedies | {"trial": NO_TRIALS_REMEDY},
    )


def _read_feature_table(request: TableRequest, role_columns: list[str]) -> UserTable:
    files = request.source.files()
    if len(files) != 1:
        raise DataError(
            f"{request.source.path} contains {counted(len(files), 'file')}, but the dataset `table` reads exactly one.",
            remedy="Pass the table's own path to --data.",
        )
    if len(set(map(normalize_name, role_columns))) < len(role_columns):
        raise UsageError(
            f"Two of the options subject=, label= and trial= name the same column: {', '.join(role_columns)}.",
            remedy="Name a different column for each.",
        )
    return read_table(files[0], role_columns, decimal=request.decimal)


def _build_index(request: TableRequest, table: UserTable) -> pd.DataFrame:
    sample_names = pd.Series([f"row-{row_number}" for row_number in range(1, len(table) + 1)])
    subjects = table.ids(request.subject)
    trials: pd.Series | None = None
    if request.trial == EACH_ROW:
        trials = sample_names
    elif request.trial:
        trials = table.ids(request.trial, within=subjects)
    return pd.DataFrame({"sample": sample_names, "subject": subjects, "trial": trials})


def _select_features(
    request: TableRequest, table: UserTable, candidates: list[str], detector: LeakDetector
) -> tuple[Table, list[str]]:
    """Return the features, and a caveat for each leaking column that `features=` names without a wildcard."""
    explicit_columns = {table.name(name) for name in request.features if name in table}
    invalid_columns = explicit_columns - set(candidates)
    if invalid_columns:
        raise UsageError(
            f"The column {first_few(invalid_columns)} cannot be a feature.",
            "It is the subject, label or trial column.",
            "Remove it from features=.",
        )
    requested_columns = _match_columns(table, request.features or ["*"]) - _match_columns(table, request.drop)

    features = {}
    text_columns = []
    leak_notes = []
    caveats: list[str] = []
    for name in candidates:
        if name not in requested_columns:
            continue
        if name not in explicit_columns and not table.is_numeric(name):
            text_columns.append(name)
            continue
        values = table.numbers(name)
        # pandas and R write row numbers without a column name.
        leak = ROW_COUNTER_REASON if name in table.unnamed else detector.find_leak(name, values)
        if leak and name not in explicit_columns:
            leak_notes.append(f"Excluded column '{name}': it {leak}, which leaks the label.")
            continue
        if leak:
            key = f"The feature {name} {leak}, which gives the label away."
            caveats.append(Caveat(f"The feature {name} {leak}, which leaks the label.", key=key))
        features[name] = values[detector.is_included]

    notes = list(leak_notes)
    if text_columns:
        notes.append(f"Excluded non-numeric columns: {first_few(text_columns, 20)}.")
    if not features:
        remedy = "Add numeric columns. To use an excluded column, with a caveat, name it: features=COLUMN."
        raise DataError(f"{table.file} has no column that can be a feature.", " ".join(notes), remedy)
    notes.insert(0, f"Using {counted(len(features), 'feature')}: {first_few(features, 200)}.")
    matrix = np.column_stack(list(features.values()))
    missing_count = int((~np.isfinite(matrix)).sum())
    if missing_count:
        notes.append(f"Missing values: {missing_count:,}.")
    if leak_notes:
        notes.append("To use a leaking column anyway, on a leaderboard with a caveat, name it: features=*+COLUMN.")
    return Table(matrix, list(features), description=_describe_selection(request), notes=notes), caveats


def _describe_selection(request: TableRequest) -> str:
    options = []
    if request.features:
        options.append(f"features={'+'.join(request.features)}")
    if request.drop:
        options.append(f"drop={'+'.join(request.drop)}")
    return ",".join(options) or "all features"


def _match_columns(table: UserTable, patterns: Sequence[str]) -> set[str]:
    """Return the columns that match any of `patterns`, in which * is a wildcard."""
    columns: set[str] = set()
    for pattern in patterns:
        regex = re.compile(".*".join(map(re.escape, normalize_name(pattern).split("*"))))
        matches = [name for name in table.columns if regex.fullmatch(normalize_name(name))]
        if pattern in table or not matches:
            columns.add(table.name(pattern))  # raises for an unknown column, with a suggestion
        else:
            columns.update(matches)
    return columns


def _reject_totals_row(table: UserTable, values: Array, subjects: pd.Series) -> None:
    """Detect the row by its values, because its name can be in any language."""
    single_row_positions = np.flatnonzero(~subjects.duplicated(keep=False))
    footer_start = max(len(values) - MAX_FOOTER_ROWS, MIN_ROWS_ABOVE_FOOTER)
    for position in single_row_positions[single_row_positions >= footer_start]:
        rows_above = pd.DataFrame(values[:position], dtype=float)
        std = rows_above.std()
        is_comparable = (std > 0) & np.isfinite(values[position])
        for statistic, totals in (("sum", rows_above.sum()), ("mean", rows_above.mean())):
            is_close = (totals - values[position]).abs() < std / 100
            if is_comparable.sum() > 1 and is_close[is_comparable].all():
                location = table.where(subjects.index[position])
                raise DataError(
                    f"{location} looks like a totals row: it is the {statistic} of the rows above.",
                    "It would count as a subject.",
                    "Delete that row.",
                )


def _reject_overlapping_rows(
    request: TableRequest, table: UserTable, values: Array, subjects: Array, target: Target
) -> None:
    correlation = measure_row_overlap(values, subjects, target)
    if correlation:
        raise DataError(
            f"trial={request.trial} declares each row of {table.file} a separate recording, but the rows look like "
            f"overlapping windows: the correlation between consecutive rows is {correlation:.2f}.",
            "Parts of one recording would be in both the training and test sets.",
            "Name a column that identifies each row's recording with trial=COLUMN; or remove trial= and use loso.",
        )
