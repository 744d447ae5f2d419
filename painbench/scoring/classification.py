"""Metrics of confusion matrices: their additive terms, and their values as functions of the summed terms."""

from typing import NamedTuple

import numpy as np

from painbench._utils.types import Array
from painbench.scoring.sufficient_statistics import Statistics, safe_divide

NEGATIVE_CLASS = 0
POSITIVE_CLASS = 1


class ClassCounts(NamedTuple):
    """The diagonal and the margins of a confusion matrix. The first axis of each is the class."""

    true_positives: Array
    support: Array
    predicted: Array


class OrdinalSums(NamedTuple):
    """Sums over samples, with ordered classes coded as 0, 1, 2, …"""

    sample_count: Array
    true_sum: Array
    predicted_sum: Array
    squares: Array
    """Of the true and of the predicted codes, added."""
    squared_error: Array
    absolute_error: Array


def compute_class_terms(statistics: Statistics) -> Array:
    """Return [subjects, terms], whose sums `unpack_class_counts` reads."""
    confusion = statistics["confusion"]
    counts = ClassCounts(
        true_positives=np.diagonal(confusion, axis1=1, axis2=2),
        support=confusion.sum(axis=2),
        predicted=confusion.sum(axis=1),
    )
    return np.hstack(counts)


def unpack_class_counts(sums: Array) -> ClassCounts:
    return ClassCounts(*sums.reshape(len(ClassCounts._fields), -1, *sums.shape[1:]))


def compute_accuracy(counts: ClassCounts) -> Array:
    return safe_divide(counts.true_positives.sum(axis=0), counts.support.sum(axis=0))


def compute_balanced_accuracy(counts: ClassCounts) -> Array:
    """Return the mean recall of the classes with nonzero support, or NaN if there are fewer than 2."""
    recall = safe_divide(counts.true_positives, counts.support, default=0)
    class_count = (counts.support > 0).sum(axis=0)
    return np.where(class_count >= 2, safe_divide(recall.sum(axis=0), class_count), np.nan)


def compute_macro_f1(counts: ClassCounts) -> Array:
    """Return the mean F1 of the classes that occur in the labels or in the predictions."""
    occurrences = counts.support + counts.predicted
    f1 = safe_divide(2 * counts.true_positives, occurrences, default=0)
    return safe_divide(f1.sum(axis=0), (occurrences > 0).sum(axis=0))


def compute_mcc(counts: ClassCounts) -> Array:
    """Return the Matthews correlation: NaN for constant labels, and otherwise 0 for a constant prediction."""
    sample_count = counts.support.sum(axis=0).astype(float)
    covariance = counts.true_positives.sum(axis=0) * sample_count - (counts.support * counts.predicted).sum(axis=0)
    true_variance = sample_count**2 - (counts.support**2).sum(axis=0)
    predicted_variance = sample_count**2 - (counts.predicted**2).sum(axis=0)
    correlation = safe_divide(covariance, np.sqrt(np.abs(true_variance * predicted_variance)), default=0)
    return np.where(true_variance > 0, correlation, np.nan)


def compute_recall(counts: ClassCounts) -> Array:
    return safe_divide(counts.true_positives[POSITIVE_CLASS], counts.support[POSITIVE_CLASS])


def compute_specificity(counts: ClassCounts) -> Array:
    return safe_divide(counts.true_positives[NEGATIVE_CLASS], counts.support[NEGATIVE_CLASS])


def compute_false_positive_rate(counts: ClassCounts) -> Array:
    return 1 - compute_specificity(counts)


def compute_precision(counts: ClassCounts) -> Array:
    return safe_divide(counts.true_positives[POSITIVE_CLASS], counts.predicted[POSITIVE_CLASS], default=0)


def compute_f1(counts: ClassCounts) -> Array:
    occurrences = counts.support[POSITIVE_CLASS] + counts.predicted[POSITIVE_CLASS]
    return safe_divide(2 * counts.true_positives[POSITIVE_CLASS], occurrences, default=0)


def compute_ordinal_terms(statistics: Statistics) -> Array:
    """Return [subjects, fields of `OrdinalSums`]."""
    confusion = statistics["confusion"]
    class_codes: Array = np.indices(confusion.shape[1:])
    y_true, y_pred = class_codes
    cell_terms = OrdinalSums(
        sample_count=np.ones_like(y_true),
        true_sum=y_true,
        predicted_sum=y_pred,
        squares=y_true**2 + y_pred**2,
        squared_error=(y_true - y_pred) ** 2,
        absolute_error=abs(y_true - y_pred),
    )
    return np.tensordot(confusion, np.stack(cell_terms, axis=-1))


def compute_quadratic_kappa(summed_terms: Array) -> Array:
    sums = OrdinalSums(*summed_terms)
    observed_disagreement = sums.sample_count * sums.squared_error
    expected_disagreement = sums.sample_count * sums.squares - 2 * sums.true_sum * sums.predicted_sum
    return 1 - safe_divide(observed_disagreement, expected_disagreement)
