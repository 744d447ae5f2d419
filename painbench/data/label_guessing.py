"""Detects whether the labels could be recovered by brute force from a leaderboard id, which hashes names and labels."""

from math import lgamma, log

import numpy as np
import pandas as pd

from painbench.core.samples import Samples

MAX_FEASIBLE_GUESS_COUNT = 2**48
MIN_UNGUESSABLE_ID_LENGTH = 10
GUESSABLE_LABELS = (
    "Each subject has one label and a short ID. Someone who can guess the IDs could recover every label by testing "
    "label assignments against the leaderboard id. If the labels are confidential, give the subjects long random IDs "
    "and run again with an empty --out directory before you share records or pages."
)


def are_labels_guessable(samples: Samples) -> bool:
    subjects = samples.index["subject"]
    if samples.target is None or subjects.isna().any() or subjects.str.len().min() >= MIN_UNGUESSABLE_ID_LENGTH:
        return False
    subject_labels = pd.DataFrame({"subject": subjects, "label": samples.target.values}).drop_duplicates()
    if not subject_labels["subject"].is_unique:
        return False
    _, label_counts = np.unique(subject_labels["label"], return_counts=True)
    # The logarithm of the multinomial coefficient.
    log_assignment_count = lgamma(len(subject_labels) + 1) - sum(lgamma(count + 1) for count in label_counts.tolist())
    return log_assignment_count <= log(MAX_FEASIBLE_GUESS_COUNT)
