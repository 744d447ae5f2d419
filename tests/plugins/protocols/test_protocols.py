from hashlib import sha256
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.dummy import DummyClassifier

from painbench import DataError, Session, Table, Target, UsageError
from tests import sample_data

# A cohort is a list of subjects, and a subject is a list with the stratum of each trial.
COHORTS = st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=12), min_size=2, max_size=7).map(
    lambda subjects: [[0, 1, 0, 1, 0, 1], *subjects]
)


def compute_splits(cohort, protocol, windows_per_trial=2, reverse_rows=False):
    rows = [
        {
            "sample": f"s{subject}-t{trial:03}-{window}",
            "subject": f"s{subject}",
            "trial": f"s{subject}-t{trial:03}",
            "stratum": stratum,
            "site": f"site {subject % 2}",
        }
        for subject, strata in enumerate(cohort)
        for trial, stratum in enumerate(strata)
        for window in range(windows_per_trial)
    ]
    if reverse_rows:
        rows.reverse()
    index = pd.DataFrame(rows)
    session = Session(quiet=True)
    splits = session.splits(sample_data.load_samples(session, index, None, []), protocol)
    return splits.merge(index[["sample", "stratum", "site"]], how="left")


def get_test_rows(splits):
    return splits[splits["role"] == "test"]


def find_train_test_overlap(splits, column):
    """Return, by repeat, fold and value of `column`, whether that value is in both the training and test sets."""
    return splits.groupby(["repeat", "fold", column])["role"].nunique() == 2


def has_train_test_overlap(splits, column):
    return find_train_test_overlap(splits, column).any()


def is_published(text):
    files = sample_data.read_files("leaderboards")
    return any(text.encode() in content for path, content in files.items() if path.suffix != ".png")


@given(COHORTS, st.sampled_from(["loso", "group-kfold:folds=3,repeats=2"]))
def test_each_sample_is_tested_once_per_repeat_without_subject_overlap(cohort, protocol):
    splits = compute_splits(cohort, protocol)
    assert not has_train_test_overlap(splits, "subject")
    test_counts = (splits["role"] == "test").groupby([splits["repeat"], splits["sample"]]).sum()
    assert (test_counts == 1).all()


@given(COHORTS, st.sampled_from([0.05, 0.25, 0.5, 0.95]))
def test_trial_split_groups_by_trial_and_stratifies_by_subject_and_stratum(cohort, test_fraction):
    splits = compute_splits(cohort, f"trial-split:test={test_fraction},repeats=2")
    assert not has_train_test_overlap(splits, "trial")
    overlaps_in_every_fold = find_train_test_overlap(splits, "subject").groupby("subject").all()
    assert overlaps_in_every_fold.tolist() == [len(strata) > 1 for strata in cohort]
    trials = splits.drop_duplicates(["repeat", "trial"]).assign(actual=lambda rows: rows["role"] == "test")
    trials["expected"] = trials.groupby(["repeat", "subject"])["actual"].transform("mean")
    test_counts = trials.groupby(["repeat", "subject", "stratum"])[["actual", "expected"]].sum()
    assert (abs(test_counts["actual"] - test_counts["expected"]) < 1).all()


def test_trial_split_tests_5_of_20_trials_per_stratum_by_default():
    splits = compute_splits([[0, 1, 2, 3, 4] * 20] * 3, "trial-split", windows_per_trial=1)
    counts = splits.groupby(["repeat", "subject", "stratum", "role"]).size().unstack()
    assert counts.to_numpy().tolist() == [[15, 5]] * (10 * 3 * 5)
    assert get_test_rows(splits).groupby("repeat")["sample"].agg(frozenset).nunique() == 10


def test_random_kfold_splits_trials_and_balances_strata():
    splits = compute_splits([[0, 1] * 5] * 2, "random-kfold", windows_per_trial=5)
    assert has_train_test_overlap(splits, "trial")
    assert set(get_test_rows(splits).groupby(["fold", "stratum"]).size()) == {10}


@given(COHORTS)
def test_personalized_trains_on_first_k_trials_and_tests_on_remaining_trials(cohort):
    splits = compute_splits(cohort, "personalized:k=2")
    expected_trials = {
        f"s{subject}-t{trial:03}"
        for subject, strata in enumerate(cohort)
        for trial, stratum in enumerate(strata)
        if strata[:trial].count(stratum) >= 2
    }
    test_rows = get_test_rows(splits)
    assert set(test_rows["trial"]) == expected_trials
    assert (test_rows.groupby("fold")["subject"].nunique() == 1).all()
    assert set(splits.groupby("fold").size()) == {2 * sum(map(len, cohort))}
    assert not has_train_test_overlap(splits, "trial")


@given(COHORTS)
def test_within_subject_uses_one_subject_per_fold_and_tests_each_trial_once(cohort):
    splits = compute_splits(cohort, "within-subject:folds=3", windows_per_trial=1)
    assert (splits.groupby("fold")["subject"].nunique() == 1).all()
    test_trials = get_test_rows(splits)["trial"]
    assert len(test_trials) == test_trials.nunique() == sum(len(strata) for strata in cohort if len(strata) > 1)


def test_subject_holdout_tests_on_n_random_subjects_or_listed_subjects():
    def get_test_subjects(protocol):
        splits = compute_splits([[0, 1]] * 9, protocol)
        assert not has_train_test_overlap(splits, "subject")
        return get_test_rows(splits).groupby("repeat")["subject"].agg(frozenset).tolist()

    distinct_test_sets = set(get_test_subjects("subject-holdout:n=3,repeats=4"))
    assert [len(subjects) for subjects in distinct_test_sets] == [3, 3, 3, 3]
    assert get_test_subjects("subject-holdout:subjects=s7+s2") == [{"s2", "s7"}]


def test_leave_group_out_holds_out_given_column():
    splits = compute_splits([[0, 1]] * 5, "leave-group-out:by=site")
    assert get_test_rows(splits).groupby("fold")["site"].agg(set).tolist() == [{"site 0"}, {"site 1"}]


@pytest.mark.parametrize(
    "protocol", ["loso", "group-kfold", "trial-split", "random-kfold", "within-subject", "subject-holdout"]
)
def test_folds_do_not_depend_on_row_order(protocol):
    cohort = [[0, 1, 1, 0]] * 6
    expected = compute_splits(cohort, protocol)
    actual = compute_splits(cohort, protocol, reverse_rows=True)
    assert set(map(tuple, actual.to_numpy())) == set(map(tuple, expected.to_numpy()))


@pytest.mark.parametrize(
    ("protocol", "expected_trials"),
    [
        ("group-kfold:folds=3", "s1.0 s1.1 s1.2 s1.3 s3.0 s3.1 s3.2 s3.3"),
        ("subject-holdout:n=1", "s3.0 s3.1 s3.2 s3.3"),
        ("trial-split", "s0.2 s1.0 s2.2 s3.2"),
        ("random-kfold:folds=6", "s1.3 s3.2"),
        ("within-subject:folds=2", "s0.0 s0.1"),
    ],
)
def test_first_fold_is_stable(protocol, expected_trials):
    """Published leaderboards depend on these folds."""
    splits = compute_splits([[0, 1, 1, 0]] * 4, protocol, windows_per_trial=1)
    test_rows = get_test_rows(splits).query("repeat == 0 and fold == 0")
    assert " ".join(test_rows["trial"]).replace("-t00", ".") == expected_trials


def test_shuffle_is_reproducible_with_plain_sha256():
    salt = sha256(b"[7, 0]").hexdigest()  # the seed and the repeat
    subjects = [f"s{index}" for index in range(9)]
    shuffled = sorted(subjects, key=lambda subject: sha256((salt + subject).encode()).digest())
    expected = [set(shuffled[fold_index::3]) for fold_index in range(3)]
    test_rows = get_test_rows(compute_splits([[0, 1]] * 9, "group-kfold:folds=3,seed=7"))
    assert test_rows.groupby("fold")["subject"].agg(set).tolist() == expected


@pytest.mark.parametrize(
    ("cohort", "protocol", "message"),
    [
        ([[0, 1]], "loso", "1 subject, and 2 are needed"),
        ([[0, 1]] * 4, "group-kfold", "4 subjects, and 5 are needed"),
        ([[0], [1]], "trial-split", "no subject has two trials"),
        ([[0, 1]] * 2, "personalized", "more than k=2 trials of a stratum, so every test set is empty"),
        ([[0, 1]] * 5, "subject-holdout", "5 subjects, and 6 are needed"),
        ([[0, 1]] * 5, "subject-holdout:subjects=s1+s9", "no subject s9"),
        ([[0, 1]] * 5, "subject-holdout:subjects=s1,repeats=3", "cannot be combined with n, repeats or seed"),
        ([[0, 1]] * 5, "leave-group-out:by=sight", "Did you mean site"),
    ],
)
def test_infeasible_split_raises_usage_error(cohort, protocol, message):
    with pytest.raises(UsageError, match=message):
        compute_splits(cohort, protocol)


def test_group_names_that_differ_only_in_case_are_rejected(session):
    index = {"sample": list("abc"), "subject": list("abc"), "site": ["Bern", "bern", "Oslo"]}
    with pytest.raises(DataError, match="'Bern' and 'bern'"):
        session.splits(sample_data.load_samples(session, index, None, []), "leave-group-out:by=site")


def test_subject_identity_leakage_inflates_trial_split_but_not_loso(session):
    rng = np.random.RandomState(0)
    subject_codes = np.repeat(np.arange(60), 8)
    features = rng.normal(size=(60, 10))[subject_codes] + rng.normal(0, 0.05, (480, 10))
    index = {"sample": range(480), "subject": subject_codes, "trial": range(480)}
    data = sample_data.load_samples(session, index, Target(subject_codes % 2, ("a", "b")), [Table(features)])
    scores = session.evaluate(data, ["trial-split", "loso"], "knn").scores.query("model == 'knn'")
    trial_split_score, loso_score = scores["balanced_accuracy"]
    assert trial_split_score > 0.98
    assert abs(loso_score - 0.5) < 0.15


def test_personalized_adds_caveat_without_subject_ids(cli):
    leaderboard = sample_data.run_table(cli, "--model", "lda", protocol="personalized").boards[0]
    assert "up to 2 of each label" in leaderboard["caveats"][0]
    assert not is_published("p03")


def test_listed_subject_ids_are_not_published(cli):
    leaderboard = sample_data.run_table(cli, "--model", "lda", protocol="subject-holdout:subjects=p03+p05").boards[0]
    assert "Split: subject-holdout:subjects=2-SUBJECTS-" in Path(leaderboard["page"]).read_text()
    assert not is_published("p03")


def test_within_subject_does_not_reward_predicting_subject_majority_label(session):
    frame = sample_data.create_table(subjects=12, trials=20, effect=0)
    is_minority_trial = frame.index % 20 < 3
    is_even_subject = frame.index // 20 % 2 == 0
    frame["pain"] = np.where(is_minority_trial ^ is_even_subject, "yes", "no")
    models = {"majority": DummyClassifier(strategy="most_frequent")}
    leaderboard = session.evaluate(
        session.load(sample_data.TABLE, data=frame), "within-subject:folds=3", models
    ).leaderboards[0]
    assert max(entry.estimates["balanced_accuracy"].value for entry in leaderboard.entries) == pytest.approx(17 / 20)
    assert [entry.score for entry in leaderboard.entries] == [0.5, 0.5]


def test_within_subject_rejects_single_class_subjects(session):
    frame = sample_data.create_table(subjects=12, trials=20, effect=0)
    frame["pain"] = np.where(frame.index < 120, "yes", "no")
    data = session.load(sample_data.TABLE, data=frame)
    with pytest.raises(DataError, match="each subject has a single class"):
        session.evaluate(data, "within-subject", "lda")
