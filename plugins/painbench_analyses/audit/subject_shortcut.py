"""Tests how well the subject's identity predicts the label.

A held-out score cannot measure this: testing on some of a subject's few trials leaves fewer of their class for
training, which biases the score far below chance. So the optimal rule is scored on all samples, in a permutation test.
"""

import numpy as np
import pandas as pd

from painbench import Array, Samples, Section
from painbench_analyses.audit.design import find_subject_skip_reason, has_multiple_trials_per_subject

TITLE = "Does the label follow from the subject alone?"
PERMUTATION_COUNT = 999
ALPHA = 0.05


def build_subject_shortcut_section(samples: Samples) -> Section:
    index = samples.index
    target = samples.target
    if target is None:
        return Section(TITLE, ["This task has no labels."])
    skip_reason = find_subject_skip_reason(index)
    if skip_reason:
        return Section(TITLE, [f"Not tested: {skip_reason}."])
    if not np.ptp(target.values):
        return Section(TITLE, ["Not tested: all samples have the same label."])

    labels = pd.Series(target.values)
    if target.classes:
        prediction_rule = "the class of which the subject has the largest fraction"
        metric_label = "balanced accuracy"
        compute_score = _compute_balanced_accuracy
        sample_statistics = pd.get_dummies(labels) / labels.value_counts()
    else:
        prediction_rule = "the subject's mean label"
        metric_label = "Pearson's r"
        compute_score = _compute_pearson_r
        z_scores = (labels - labels.mean()) / labels.std(ddof=0)
        sample_statistics = pd.DataFrame({"z_score": z_scores, "weight": 1}) / len(labels)
    unit = "trial" if has_multiple_trials_per_subject(index) else "sample"
    unit_statistics = sample_statistics.groupby(index[unit]).sum().to_numpy().T
    subject_codes, _ = index.groupby(unit)["subject"].first().factorize()

    def score_assignment(codes: Array) -> float:
        subject_statistics = np.array([np.bincount(codes, weights=statistic) for statistic in unit_statistics])
        return compute_score(subject_statistics)

    rng = np.random.RandomState(0)
    observed_score = score_assignment(subject_codes)
    null_scores = np.array([score_assignment(rng.permutation(subject_codes)) for _ in range(PERMUTATION_COUNT)])
    extreme_count = (null_scores >= observed_score - 1e-9).sum()
    p_value = (1 + extreme_count) / (1 + PERMUTATION_COUNT)
    row = {"Score": observed_score, "Chance": null_scores.mean(), "p": p_value, "Above chance": p_value <= ALPHA}
    explanation = (
        f"The prediction for each subject is {prediction_rule}, and the score is {metric_label}. This rule is fitted "
        "to the labels that it is scored on, so interpret it only relative to chance: its mean over "
        f"{PERMUTATION_COUNT} permutations of {unit}s between subjects. If it is above chance (p ≤ {ALPHA}), a split "
        "with the same subjects in the training and test sets rewards a model for identifying them."
    )
    return Section(TITLE, [explanation, pd.DataFrame([row])])


def _compute_balanced_accuracy(class_fractions: Array, /) -> float:
    """`class_fractions` is [classes, subjects]: each subject's fraction of each class's samples."""
    return float(class_fractions.max(axis=0).sum() / len(class_fractions))


def _compute_pearson_r(subject_statistics: Array, /) -> float:
    """Return the square root of the between-subject fraction of the variance."""
    z_score_sums, weights = subject_statistics
    return float(np.sqrt((z_score_sums**2 / weights).sum()))
