"""The option types that the protocols share, and their checks for insufficient data."""

from typing import TYPE_CHECKING, Annotated

from annotated_types import Ge, Interval

from painbench import DataError, UsageError, counted

if TYPE_CHECKING:
    import pandas as pd

PositiveInt = Annotated[int, Ge(1)]
FoldCount = Annotated[int, Ge(2)]
RepeatCount = Annotated[int, Interval(ge=1, le=1000)]


def check_min_count(count: int, noun: str, *, min_count: int, remedy: str) -> None:
    if count < min_count:
        raise UsageError(f"it has {counted(count, noun)}, and {min_count:,} are needed.", remedy=remedy)


def check_fold_count(folds: int, count: int, noun: str) -> None:
    remedy = f"Each test set needs at least one {noun}, so folds={folds} is too high. Decrease the option folds."
    check_min_count(count, noun, min_count=folds, remedy=remedy)


def check_subjects_known(index: pd.DataFrame) -> None:
    if index["subject"].isna().any():
        remedy = "Provide the subject IDs, or use --protocol random-kfold."
        raise DataError("its column 'subject' has missing values.", remedy=remedy)


def check_multiple_trials(trial_counts: pd.Series) -> None:
    if trial_counts.max() < 2:
        message = "no subject has two trials, one for the training set and one for the test set."
        raise UsageError(message, remedy="Use --protocol loso.")
