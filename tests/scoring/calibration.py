"""Simulated studies that refit in every fold. `python -m tests.scoring.calibration` prints the manual's table."""

from itertools import product
from typing import NamedTuple

import numpy as np
from tabulate import tabulate

from painbench import Session, Target
from painbench.scoring.metrics import METRICS
from painbench.scoring.resampling import compute_p_values, estimate_score
from painbench.scoring.sufficient_statistics import Predictions, compute_statistics
from tests import sample_data

PROTOCOLS = ("loso", "group-kfold", "trial-split", "subject-holdout")
OTHER_PROTOCOLS = ("subject-holdout:n=6,repeats=1", "within-subject")
SUBJECT_COUNTS = (12, 25)
EFFECTS = {"none": 0, "weak": 0.5, "strong": 1.5}
SAMPLES_PER_SUBJECT = 40
FEATURE_COUNT = 10


class Calibration(NamedTuple):
    true_score: float
    coverage: float
    false_positive_rate: float


def draw_features(rng, subjects, labels, effect):
    """Subjects differ in their offsets and in how strongly they respond."""
    subject_count = subjects.max() + 1
    features = rng.normal(size=(len(labels), FEATURE_COUNT))
    features += rng.normal(0, 0.3, (subject_count, FEATURE_COUNT))[subjects]
    features[:, 0] += (labels - 0.5) * effect * rng.normal(1, 0.3, subject_count)[subjects]
    return np.column_stack([features, np.ones(len(labels))])


def cross_validate(features, subjects, labels, folds):
    """Return the per-subject statistics of a ridge classifier."""
    fold_margins = []
    for fold in folds:
        X_train = features[fold.train]
        y_train = labels[fold.train] - 0.5
        weights = np.linalg.solve(X_train.T @ X_train + np.eye(FEATURE_COUNT + 1), y_train @ X_train)
        fold_margins.append(features[fold.test] @ weights)
    test_indices = np.concatenate([fold.test for fold in folds])
    margins = np.concatenate(fold_margins)
    predictions = Predictions(
        truth=labels[test_indices],
        prediction=(margins > 0).astype(int),
        score=margins,
        subject=subjects[test_indices],
        fold=np.repeat(np.arange(len(folds)), [len(fold.test) for fold in folds]),
    )
    return compute_statistics(predictions, class_count=2, unit_codes=predictions.subject, unit_count=subjects.max() + 1)


def measure_calibration(session, protocol, subject_count, effect, pair_count):
    """Each pair is one method on two independent feature sets, so the null hypothesis is true."""
    sample_indices = np.arange(subject_count * SAMPLES_PER_SUBJECT)
    subjects = sample_indices // SAMPLES_PER_SUBJECT
    labels = sample_indices % 2
    index = {"sample": sample_indices, "subject": subjects, "trial": sample_indices}
    data = sample_data.load_samples(session, index, Target(labels, ("no", "yes")), [])
    experiment = session.plan(data, protocol, "dummy")
    (leaderboard,) = session.carry_out([experiment], publish=False).leaderboards
    metric = METRICS[leaderboard.primary_metric]
    folds = experiment.leaderboards[0].split.folds

    rng = np.random.RandomState(0)
    estimates = []
    p_values = []
    for _ in range(pair_count):
        feature_sets = [draw_features(rng, subjects, labels, effect) for _ in range(2)]
        entries = [[cross_validate(features, subjects, labels, folds)] for features in feature_sets]
        estimates += [estimate_score(metric, entry, leaderboard.variance_factor) for entry in entries]
        p_values.append(compute_p_values(metric, entries, leaderboard.variance_factor)[0, 1])
    true_score = np.mean([estimate.value for estimate in estimates]) if effect else 0.5
    coverage = np.mean([estimate.low <= true_score <= estimate.high for estimate in estimates])
    return Calibration(true_score, coverage, false_positive_rate=np.mean(np.array(p_values) <= 0.05))


def print_table():
    session = Session(quiet=True)
    rows = []
    for protocol, subject_count in product([*PROTOCOLS, *OTHER_PROTOCOLS], SUBJECT_COUNTS):
        results = [
            measure_calibration(session, protocol, subject_count, effect, pair_count=1000)
            for effect in EFFECTS.values()
        ]
        cells = [" / ".join(f"{value:.2f}" for value in values) for values in zip(*results, strict=True)]
        rows.append([f"`{protocol}`", subject_count, *cells])
    print(tabulate(rows, ["Protocol", "Subjects", "True score", "Coverage", "False positive rate"], "github"))


if __name__ == "__main__":
    print_table()
