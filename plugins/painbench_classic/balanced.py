"""Class-balanced versions of the scikit-learn estimators that have no `class_weight` parameter."""

from typing import Any

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from painbench import Array


def _compute_equal_priors(labels: Array) -> Array:
    class_count = len(np.unique(labels))
    return np.full(class_count, 1 / class_count)


class EqualPriorsLDA(LinearDiscriminantAnalysis):
    def fit(self, X: Array, y: Array) -> Any:
        self.priors = _compute_equal_priors(y)
        return super().fit(X, y)


class EqualPriorsNB(GaussianNB):
    def fit(self, X: Array, y: Array) -> Any:
        self.priors = _compute_equal_priors(y)
        return super().fit(X, y)


class BalancedKNN(KNeighborsClassifier):
    """Nearest neighbours, with each neighbour's vote divided by the size of its class."""

    def fit(self, X: Array, y: Array) -> Any:
        _, self.class_sizes_ = np.unique(y, return_counts=True)
        return super().fit(X, y)

    def predict_proba(self, X: Array) -> Any:
        votes = super().predict_proba(X) / self.class_sizes_
        return votes / votes.sum(axis=1, keepdims=True)

    def predict(self, X: Array) -> Any:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
