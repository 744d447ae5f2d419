"""Protocols that test on subjects, or other groups, that are not in the training set."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from painbench import Fold, SubjectList, UsageError, first_few, hash_ranks
from painbench_protocols.validation import FoldCount, PositiveInt, RepeatCount, check_fold_count, check_min_count

if TYPE_CHECKING:
    import pandas as pd


def leave_one_subject_out(index: pd.DataFrame) -> Iterator[Fold]:
    """Test on each subject in turn, and train on all other subjects."""
    return leave_group_out(index, by="subject")


def leave_group_out(index: pd.DataFrame, *, by: str) -> Iterator[Fold]:
    """Test on each value of the column `by` in turn, and train on all other values."""
    remedy = f"The training and test sets each need a {by}. Add data, or choose another --protocol."
    check_min_count(index[by].nunique(), by, min_count=2, remedy=remedy)
    group_codes, groups = index[by].factorize(sort=True)
    for group_code in range(len(groups)):
        yield Fold.testing_on(group_codes == group_code)


def split_group_kfold(
    index: pd.DataFrame, *, folds: FoldCount = 5, repeats: RepeatCount = 1, seed: int = 0
) -> Iterator[Fold]:
    """Shuffle the subjects, assign them to the folds round-robin, and test on each fold in turn."""
    check_fold_count(folds, index["subject"].nunique(), "subject")
    for repeat in range(repeats):
        fold_assignment = hash_ranks(index["subject"], seed, repeat) % folds
        for fold_index in range(folds):
            yield Fold.testing_on(fold_assignment == fold_index, repeat)


def hold_out_subjects(
    index: pd.DataFrame, *, n: PositiveInt = 5, repeats: RepeatCount = 10, seed: int = 0, subjects: SubjectList = ()
) -> Iterator[Fold]:
    """Test on `n` random subjects in each repeat, or once on the listed `subjects`."""
    if not subjects:
        return _hold_out_random_subjects(index, n=n, repeats=repeats, seed=seed)
    if (n, repeats, seed) != (5, 10, 0):
        message = "the option subjects defines one fixed test set, so it cannot be combined with n, repeats or seed."
        raise UsageError(message, remedy="Remove n, repeats and seed.")
    return _hold_out_listed_subjects(index, set(subjects))


def _hold_out_random_subjects(index: pd.DataFrame, *, n: int, repeats: int, seed: int) -> Iterator[Fold]:
    remedy = f"With n={n} test subjects, the training set is empty. Decrease the option n."
    check_min_count(index["subject"].nunique(), "subject", min_count=n + 1, remedy=remedy)
    for repeat in range(repeats):
        subject_ranks = hash_ranks(index["subject"], seed, repeat)
        yield Fold.testing_on(subject_ranks < n, repeat)


def _hold_out_listed_subjects(index: pd.DataFrame, subjects: set[str]) -> Iterator[Fold]:
    unknown_subjects = sorted(subjects - set(index["subject"].unique()))
    if unknown_subjects:
        remedy = "Correct the option subjects. The command `painbench splits` lists the subject IDs."
        raise UsageError(f"it has no subject {first_few(unknown_subjects)}.", remedy=remedy)
    remedy = "The training set is empty. Remove a subject from the option subjects."
    check_min_count(index["subject"].nunique(), "subject", min_count=len(subjects) + 1, remedy=remedy)
    yield Fold.testing_on(index["subject"].isin(subjects))
