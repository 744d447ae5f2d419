"""A classifier with feature selection. The features and their number are selected on the training set only."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import clone

from painbench import Array, Context
from painbench.toolkit.estimators import Standardize


@dataclass
class FeatureSelectionClassifier:
    context: Context
    classifier: Any
    method: Literal["univariate", "forward"]
    stop: Literal["first-peak", "best"] | int
    """A stopping rule, or a fixed number of features."""
    max_features: int
    """The maximum number of features that a stopping rule evaluates."""

    def fit(self, inputs: Array, labels: Array) -> Self:
        self._scaler = Standardize().fit(inputs)
        values = self._scaler.transform(inputs)
        ranking = self._rank_features(values, labels)
        inner_scores: list[float] = []
        if isinstance(self.stop, int):
            self._selected_columns = list(islice(ranking, self.stop))
        else:
            candidates = islice(ranking, self.max_features)
            self._selected_columns, inner_scores = self._apply_stopping_rule(candidates, values, labels)
        self.classifier.fit(values[:, self._selected_columns], labels)
        self.classes_ = self.classifier.classes_
        feature_names = self.context.columns or [f"feature_{column}" for column in range(values.shape[1])]
        selected_names = [feature_names[column] for column in self._selected_columns]
        self.details_ = {"features": selected_names, "inner_scores": inner_scores}
        return self

    def predict(self, inputs: Array) -> Any:
        return self.classifier.predict(self._scaler.transform(inputs)[:, self._selected_columns])

    def decision_function(self, inputs: Array) -> Any:
        return self.classifier.decision_function(self._scaler.transform(inputs)[:, self._selected_columns])

    def _rank_features(self, values: Array, labels: Array) -> Iterator[int]:
        if self.method == "univariate":
            return iter(rank_features_by_anova(values, labels))
        from painbench_classic.forward_selection import select_features_forward  # numba is slow to import

        return select_features_forward(values, labels, self.context.inner_folds())

    def _apply_stopping_rule(
        self, candidates: Iterable[int], values: Array, labels: Array
    ) -> tuple[list[int], list[float]]:
        """Return the selected columns, and the mean score on the inner folds for each feature count evaluated."""
        folds = self.context.inner_folds()
        columns: list[int] = []
        scores: list[float] = []
        for column in candidates:
            columns.append(column)
            subset = values[:, columns]
            score = np.mean([self._score_fold(subset, labels, *fold) for fold in folds])
            scores.append(round(float(score), 12))  # so that a floating-point error does not count as an improvement
            if self.stop == "first-peak" and len(scores) > 1 and scores[-1] <= scores[-2]:
                break
        best_count = np.argmax(scores) + 1
        return columns[:best_count], scores

    def _score_fold(self, values: Array, labels: Array, train_rows: Array, validation_rows: Array) -> float:
        """Return the balanced accuracy on `validation_rows`."""
        y_train = labels[train_rows]
        y_true = labels[validation_rows]
        if np.ptp(y_train):
            classifier = clone(self.classifier).fit(values[train_rows], y_train)
            y_pred = classifier.predict(values[validation_rows])
        else:  # an SVM cannot be fitted on a single class
            y_pred = y_train[0]
        is_correct = y_pred == y_true
        recalls = [is_correct[y_true == label].mean() for label in np.unique(y_true)]
        return float(np.mean(recalls))


def rank_features_by_anova(values: Array, labels: Array) -> list[int]:
    """Return the column indices by descending F statistic. Constant columns, whose F is undefined, are last."""
    from sklearn.feature_selection import f_classif

    is_varying = np.ptp(values, axis=0) > 0
    f_statistics = np.full(len(is_varying), np.nan)
    if is_varying.any():
        with np.errstate(divide="ignore", invalid="ignore"):
            signed_statistics, _ = f_classif(values[:, is_varying].astype(float), labels)
        # For a column that is constant within each class, rounding can give a large negative F instead of infinity.
        f_statistics[is_varying] = np.abs(signed_statistics)
    ranking: list[int] = np.argsort(-f_statistics, kind="stable").tolist()
    return ranking
