"""Class-balanced tree ensembles.

Class weights barely affect deep trees, whose leaves are pure under any weights. These ensembles therefore train on
subsamples in which each class is undersampled to the size of the smallest.
"""

from math import ceil
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

from painbench import Array

MAX_ESTIMATORS = 5
MAX_NEGLIGIBLE_IMBALANCE = 1.1
MIN_CLASS_SIZE = 10
"""Keeps a very rare class from making the subsamples too small. Class weights correct the remaining imbalance."""
_DEFAULT_MIN_SAMPLES_LEAF = 20  # as in scikit-learn


def _choose_class_size(class_counts: Array) -> int:
    class_size = max(class_counts.min(), MIN_CLASS_SIZE)
    return int(min(class_size, class_counts.mean()))


class BalancedForest(RandomForestClassifier):
    """A balanced random forest (Chen, Liaw and Breiman): each tree gets equally many distinct rows of every class."""

    def fit(self, X: Array, y: Array) -> Any:
        classes, class_counts = np.unique(y, return_counts=True)
        target_sizes = np.minimum(_choose_class_size(class_counts), class_counts)
        # d draws from n rows yield n (1 - exp(-d / n)) distinct rows, so a larger class needs fewer draws.
        draws_per_row = -np.log1p(-(1 - np.exp(-1)) * target_sizes / class_counts)
        # The bootstrap draws rows in proportion to their class weights.
        self.class_weight = dict(zip(classes.tolist(), draws_per_row, strict=True))
        self.max_samples = round(draws_per_row @ class_counts)
        return super().fit(X, y)


class BalancedBoosting(ClassifierMixin, BaseEstimator):
    """The mean margin of boosted trees fitted on balanced subsamples, which cycle through a large class's rows."""

    def __init__(
        self, max_iter: int = 100, learning_rate: float = 0.1, max_leaf_nodes: int = 31, random_state: int = 0
    ) -> None:
        self.max_iter = max_iter
        self.learning_rate = learning_rate
        self.max_leaf_nodes = max_leaf_nodes
        self.random_state = random_state

    def fit(self, X: Array, y: Array) -> Self:
        self.classes_ = np.unique(y)
        self.estimators_ = []
        for rows in self._draw_subsamples(y):
            min_samples_leaf = max(min(_DEFAULT_MIN_SAMPLES_LEAF, len(rows) // 5), 1)
            estimator = HistGradientBoostingClassifier(
                **self.get_params(), class_weight="balanced", early_stopping=False, min_samples_leaf=min_samples_leaf
            )
            estimator.fit(X[rows], y[rows])
            self.estimators_.append(estimator)
        return self

    def decision_function(self, X: Array) -> Array:
        margins: Array = np.mean([estimator.decision_function(X) for estimator in self.estimators_], axis=0)
        return margins

    def predict_proba(self, X: Array) -> Array:
        margins = self.decision_function(X)
        if margins.ndim == 1:
            margins = np.column_stack([np.zeros_like(margins), margins])
        return softmax(margins, axis=1)

    def predict(self, X: Array) -> Array:
        return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])

    def _draw_subsamples(self, y: Array) -> list[Array]:
        rng = np.random.RandomState(self.random_state)
        rows_by_class = [rng.permutation(np.flatnonzero(y == label)) for label in self.classes_]
        class_counts = np.array([len(rows) for rows in rows_by_class])
        class_size = _choose_class_size(class_counts)
        if class_counts.max() <= MAX_NEGLIGIBLE_IMBALANCE * class_size:
            return [np.arange(len(y))]
        subsample_count = min(ceil(class_counts.max() / class_size), MAX_ESTIMATORS)
        return [
            np.concatenate([np.roll(rows, -subsample_index * class_size)[:class_size] for rows in rows_by_class])
            for subsample_index in range(subsample_count)
        ]
