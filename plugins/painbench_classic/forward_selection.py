"""Forward feature selection with Gaussian naive Bayes.

Its log-likelihood is a sum over features, so one fit per inner fold is enough to score every candidate at every step.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from painbench import Array
from painbench.toolkit.compiling import kernel

VARIANCE_SMOOTHING = 1e-9  # as in GaussianNB, for features with unit variance


def select_features_forward(values: Array, labels: Array, folds: Sequence[tuple[Array, Array]]) -> Iterator[int]:
    """Yield column indices. Each maximizes the balanced accuracy together with the columns yielded before it."""
    models = [
        _IncrementalNaiveBayes(values, labels, train_rows, validation_rows) for train_rows, validation_rows in folds
    ]
    remaining_columns = list(range(values.shape[1]))
    while remaining_columns:
        scores = np.mean([model.score_candidates() for model in models], axis=0)
        best_column = remaining_columns.pop(int(scores[remaining_columns].argmax()))
        yield best_column
        for model in models:
            model.add_feature(best_column)


class _IncrementalNaiveBayes:
    """Gaussian naive Bayes with equal priors on one inner fold.

    `log_likelihood` has the shape [validation rows, classes], and is summed over the features added so far.
    """

    def __init__(self, values: Array, labels: Array, train_rows: Array, validation_rows: Array) -> None:
        class_count = int(labels.max()) + 1
        self.values = np.ascontiguousarray(values[validation_rows])
        self.labels = labels[validation_rows]
        class_sizes = np.bincount(self.labels, minlength=class_count)
        # Exactly 1 for equal class sizes, so that the scores then have the same rounding and ties as plain accuracy.
        self.class_weights = len(validation_rows) / (np.count_nonzero(class_sizes) * np.maximum(class_sizes, 1))
        self.mean, variance, is_in_training = _compute_class_moments(values, labels, train_rows, class_count)
        self.half_precision = 0.5 / (variance + VARIANCE_SMOOTHING)
        self.log_normalizer = -0.5 * np.log(variance + VARIANCE_SMOOTHING)
        self.log_likelihood = np.tile(np.where(is_in_training, 0, -np.inf), (len(validation_rows), 1))

    def add_feature(self, column: int) -> None:
        deviation = self.values[:, column, None] - self.mean[:, column]
        self.log_likelihood += self.log_normalizer[:, column] - self.half_precision[:, column] * deviation * deviation

    def score_candidates(self) -> Array:
        """Return, for each column, the balanced accuracy on the validation rows if that column were added."""
        true_positives = _count_true_positives(
            values=self.values,
            labels=self.labels,
            log_likelihood=self.log_likelihood,
            mean=self.mean,
            half_precision=self.half_precision,
            log_normalizer=self.log_normalizer,
        )
        scores: Array = (self.class_weights[:, None] * true_positives).sum(axis=0) / len(self.labels)
        return scores


@kernel
def _compute_class_moments(values: Array, labels: Array, rows: Array, class_count: int) -> tuple[Array, Array, Array]:
    """Return each class's means and variances over `rows`, and whether the class occurs in `rows`.

    The one-pass variance is accurate enough, because `values` are z-scores.
    """
    column_count = values.shape[1]
    sums = np.zeros((class_count, column_count))
    squared_sums = np.zeros((class_count, column_count))
    class_sizes = np.zeros((class_count, 1))
    for row in rows:
        label = labels[row]
        class_sizes[label, 0] += 1
        for column in range(column_count):
            value = np.float64(values[row, column])
            sums[label, column] += value
            squared_sums[label, column] += value * value
    mean = sums / np.maximum(class_sizes, 1)
    variance = np.maximum(squared_sums / np.maximum(class_sizes, 1) - mean * mean, 0)
    return mean, variance, class_sizes[:, 0] > 0


@kernel
def _count_true_positives(
    values: Array, labels: Array, log_likelihood: Array, mean: Array, half_precision: Array, log_normalizer: Array
) -> Array:
    """Return [classes, columns]: the number of correctly classified rows of each class if that column were added."""
    class_count, column_count = mean.shape
    true_positives = np.zeros((class_count, column_count))
    max_likelihood = np.empty(column_count)
    predicted = np.zeros(column_count, np.int64)
    for row in range(len(values)):
        max_likelihood[:] = -np.inf
        for class_index in range(class_count):
            current_likelihood = log_likelihood[row, class_index]
            for column in range(column_count):  # innermost and branchless, so that it is vectorized
                deviation = values[row, column] - mean[class_index, column]
                term = log_normalizer[class_index, column] - half_precision[class_index, column] * deviation * deviation
                likelihood = current_likelihood + term
                predicted[column] += (likelihood > max_likelihood[column]) * (class_index - predicted[column])
                max_likelihood[column] = max(likelihood, max_likelihood[column])
        label = labels[row]
        for column in range(column_count):
            true_positives[label, column] += predicted[column] == label
    return true_positives
