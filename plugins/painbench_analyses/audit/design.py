"""The protocols and tests that a dataset's subjects and trials support."""

import pandas as pd

MAX_LOSO_SUBJECTS = 40


def choose_strictest_protocol(index: pd.DataFrame) -> str:
    subject_count = index["subject"].nunique()
    if index["subject"].notna().all() and subject_count > 1:
        return "loso" if subject_count <= MAX_LOSO_SUBJECTS else "group-kfold"
    return choose_within_subject_protocol(index)


def choose_within_subject_protocol(index: pd.DataFrame) -> str:
    return "trial-split:repeats=3" if has_multiple_trials_per_subject(index) else "random-kfold:folds=3"


def has_multiple_trials_per_subject(index: pd.DataFrame) -> bool:
    """Return whether all trials are known and the median subject has more than one."""
    if index["trial"].isna().any():
        return False
    return bool(index.groupby("subject", dropna=False)["trial"].nunique().median() > 1)


def find_subject_skip_reason(index: pd.DataFrame) -> str | None:
    """Return the reason why subjects cannot be compared, or None if they can."""
    if index["subject"].isna().any():
        return "the subjects are unknown"
    if (index["subject"].value_counts() > 1).sum() < 2:
        return "at least two subjects with multiple samples each are required"
    return None
