"""The built-in protocols."""

from painbench import Protocol, hookimpl
from painbench_protocols import across_subjects, within_subjects


@hookimpl
def painbench_protocols() -> list[Protocol]:
    return [
        Protocol(
            "loso",
            across_subjects.leave_one_subject_out,
            holds_out="subject",
            summary="Each subject in turn is the test set and all others are the training set, so the scores estimate "
            "performance on an unseen subject recorded under the same conditions, not in another lab or clinic.",
        ),
        Protocol(
            "group-kfold",
            across_subjects.split_group_kfold,
            holds_out="subject",
            summary="Each group of subjects in turn is the test set and the other groups are the training set, so the "
            "scores estimate performance on unseen subjects recorded under the same conditions, not in another lab "
            "or clinic.",
        ),
        Protocol(
            "subject-holdout",
            across_subjects.hold_out_subjects,
            holds_out="subject",
            summary="A few subjects are the test set and the rest are the training set, so the scores are for unseen "
            "subjects, but depend on which were selected and may not generalize to others.",
        ),
        Protocol(
            "leave-group-out",
            across_subjects.leave_group_out,
            holds_out="$by",
            summary="Each $by in turn is the test set and all others are the training set, so the scores estimate "
            "performance on an unseen $by. Test subjects are unseen only if each subject belongs to one $by.",
        ),
        Protocol(
            "personalized",
            within_subjects.split_personalized,
            holds_out="trial",
            summary="Each subject in turn is tested with a model trained on all other subjects and on a few of that "
            "subject's trials, so the scores estimate performance after calibration, not on an unseen subject.",
            caveat="Each test subject's first trials, up to $k of each label, are in the training set.",
        ),
        Protocol(
            "within-subject",
            within_subjects.split_within_subject,
            holds_out="trial",
            summary="Each subject has separate models, trained only on that subject's other trials, so the scores "
            "estimate what can be learned from one subject's labelled data, not performance on an unseen subject.",
            caveat="Each model was trained on its test subject. Pooled scores would reward predicting each subject's "
            "most frequent label, so the ranking uses a mean over subjects.",
        ),
        Protocol(
            "trial-split",
            within_subjects.split_trials,
            holds_out="trial",
            summary="Each subject's trials are split between the training and test sets, so the scores estimate "
            "performance on subjects seen in training, not on an unseen subject.",
        ),
        Protocol(
            "random-kfold",
            within_subjects.split_random_kfold,
            holds_out="sample",
            summary="Samples are assigned to folds at random, so near-duplicates from one recording can be in both "
            "the training and test sets. This protocol demonstrates that leakage, and its scores do not estimate "
            "performance on unseen subjects or recordings.",
        ),
    ]
