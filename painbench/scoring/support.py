"""The number of subjects that are informative for a metric."""

from dataclasses import dataclass

import numpy as np

from painbench.scoring.metrics import Metric
from painbench.scoring.sufficient_statistics import Statistics, count_samples

MIN_SUBJECTS = 6
"""With fewer informative subjects, no interval or test is computed."""
MIN_EFFECTIVE_SUBJECTS = 3
DOMINANT_FRACTION = 0.15
DOMINANT_RATIO = 3


@dataclass(frozen=True, order=True)
class Support:
    """The size of the smallest class, among those that a metric needs."""

    subject_count: int
    effective_subject_count: float
    """Kish's effective size: the number of equally large subjects that would give the same precision."""
    sample_count: float


def measure_support(metric: Metric, statistics: Statistics) -> Support:
    weights = metric.get_weights(statistics)
    subject_counts = np.count_nonzero(weights, axis=0)
    is_common = subject_counts >= MIN_SUBJECTS
    is_rare = ~is_common & (subject_counts > 0)
    if is_rare.sum() >= MIN_SUBJECTS:  # each rare class has little influence, as with one class per subject
        weights = np.column_stack([weights[:, is_common], weights[:, is_rare].sum(axis=1)])
    else:
        weights = weights[:, is_common | is_rare]
    if not weights.size:
        return Support(subject_count=0, effective_subject_count=0, sample_count=0)
    effective_count = float((weights.sum(axis=0) ** 2 / (weights**2).sum(axis=0)).min())
    subject_count = int(np.count_nonzero(weights, axis=0).min())
    if subject_count >= MIN_SUBJECTS and effective_count < MIN_EFFECTIVE_SUBJECTS:
        subject_count = round(effective_count)
    if "confusion" in statistics:
        class_sizes = statistics["confusion"].sum(axis=(0, 2))
    else:
        class_sizes = count_samples(statistics).sum(keepdims=True)
    return Support(subject_count, effective_count, sample_count=float(class_sizes[class_sizes > 0].min()))


def find_dominant_fraction(statistics: Statistics) -> float | None:
    """Return the largest subject's fraction of the test samples if it could dominate a pooled score, or else None."""
    sample_counts = count_samples(statistics)
    max_count = sample_counts.max()
    total_count = sample_counts.sum()
    other_subject_count = np.count_nonzero(sample_counts) - 1
    exceeds_fraction = max_count > DOMINANT_FRACTION * total_count
    exceeds_ratio = max_count * other_subject_count > DOMINANT_RATIO * (total_count - max_count)
    return float(max_count / total_count) if exceeds_fraction and exceeds_ratio else None
