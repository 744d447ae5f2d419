"""Protocols that test on subjects who are also in the training set."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from annotated_types import Interval

from painbench import Fold, UsageError, digest, hash_ranks
from painbench_protocols.validation import (
    FoldCount,
    PositiveInt,
    RepeatCount,
    check_fold_count,
    check_multiple_trials,
    check_subjects_known,
)

if TYPE_CHECKING:
    import pandas as pd

Fraction = Annotated[float, Interval(gt=0, lt=1)]


def split_trials(
    index: pd.DataFrame, *, test: Fraction = 0.25, repeats: RepeatCount = 10, seed: int = 0
) -> Iterator[Fold]:
    """Test on the fraction `test` of each subject's trials, and train on the rest.

    This is systematic sampling: the test trials are evenly spaced, from a random offset, in an order that is sorted by
    stratum. Each stratum is therefore represented proportionally.
    """
    trials = index.drop_duplicates("trial")[["subject", "trial", "stratum"]].fillna({"subject": ""})
    trial_counts = trials.groupby("subject")["trial"].transform("size")
    check_multiple_trials(trial_counts)
    test_counts = (trial_counts * test + 0.5) // 1  # rounds half up
    test_counts = test_counts.clip(lower=1).clip(upper=trial_counts - 1)
    for repeat in range(repeats):
        positions = _rank_trials_within_subject(trials, seed, repeat)
        offsets = {subject: int(digest(subject, seed, repeat)[:8], 16) for subject in trials["subject"].unique()}
        is_test = (positions * test_counts + trials["subject"].map(offsets)) % trial_counts < test_counts
        test_trials = trials["trial"][is_test]
        yield Fold.testing_on(index["trial"].isin(test_trials), repeat)


def split_personalized(index: pd.DataFrame, *, k: PositiveInt = 2) -> Iterator[Fold]:
    """Leave one subject out, but move that subject's first `k` trials of each stratum to the training set."""
    check_subjects_known(index)
    trials = index.drop_duplicates("trial")
    positions = trials.groupby(["subject", "stratum"]).cumcount()
    calibration_trials = trials["trial"][positions < k]
    is_calibration = index["trial"].isin(calibration_trials)
    if is_calibration.all():
        message = f"no subject has more than k={k} trials of a stratum, so every test set is empty."
        raise UsageError(message, remedy="Decrease the option k.")
    for subject in sorted(index["subject"][~is_calibration].unique()):
        yield Fold.testing_on((index["subject"] == subject) & ~is_calibration)


def split_within_subject(index: pd.DataFrame, *, folds: FoldCount = 5, seed: int = 0) -> Iterator[Fold]:
    """Run stratified k-fold over the trials of each subject separately.

    A subject with fewer than `folds` trials has one fold per trial, and a subject with a single trial is skipped.
    """
    check_subjects_known(index)
    trials = index.drop_duplicates("trial").set_index("trial", drop=False)
    check_multiple_trials(trials["subject"].value_counts())
    fold_by_trial = _rank_trials_within_subject(trials, seed) % folds
    fold_assignment = index["trial"].map(fold_by_trial)
    for _, subject_assignment in fold_assignment.groupby(index["subject"]):
        fold_count = subject_assignment.nunique()
        if fold_count < 2:
            continue
        subject_rows = subject_assignment.index.to_numpy()
        for fold_index in range(fold_count):
            is_test = subject_assignment.to_numpy() == fold_index
            yield Fold(train=subject_rows[~is_test], test=subject_rows[is_test])


def split_random_kfold(
    index: pd.DataFrame, *, folds: FoldCount = 5, repeats: RepeatCount = 1, seed: int = 0
) -> Iterator[Fold]:
    """Run stratified k-fold over the samples, ignoring their subjects and trials."""
    check_fold_count(folds, len(index), "sample")
    for repeat in range(repeats):
        sort_keys = index["stratum"] * len(index) + hash_ranks(index["sample"], seed, repeat)
        fold_assignment = sort_keys.rank() % folds
        for fold_index in range(folds):
            yield Fold.testing_on(fold_assignment == fold_index, repeat)


def _rank_trials_within_subject(trials: pd.DataFrame, *seed: int) -> pd.Series:
    """Return each trial's position among its subject's trials, sorted by stratum and shuffled within each stratum."""
    sorted_trials = trials.assign(rank=hash_ranks(trials["trial"], *seed)).sort_values(["stratum", "rank"])
    return sorted_trials.groupby("subject").cumcount()
