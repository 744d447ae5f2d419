"""Detects columns that leak the label and would inflate every model's score.

A strong physiological feature has d' = 2, at which its best threshold classifies 84% of the rows. A column counts as a
leak if its accuracy is significantly higher than that, or if it has the structure of a design variable.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import lgamma

import numpy as np
import pandas as pd
from scipy.special import betainc

from painbench import Array, Target
from painbench_custom.counters import (
    MIN_LOG_PERMUTATIONS,
    MIN_SEQUENCE_LENGTH,
    compute_median_subject_size,
    is_row_counter,
    is_subject_id,
    is_timestamp,
)

ROW_COUNTER_REASON = "only counts rows"
LABEL_COPY_REASON = "follows from the label"

CHANCE_ACCURACY = 0.5
STRONG_FEATURE_ACCURACY = 0.84
MIN_LEAK_ACCURACY = 0.94
MIN_MISSINGNESS_ACCURACY = 0.87
MIN_DESIGN_NAME_ACCURACY = 0.65
MIN_LEAK_CORRELATION = 0.95
MIN_CLASS_GAP = 3
"""Between two classes, in their standard deviations. It detects a stimulus in a table too small for the other tests."""
MAX_P_VALUE = 0.005
MAX_LEVELS = 12
MIN_COUNT_FOR_PERFECT_SCALE = 12
MIN_ROWS_TO_CENTRE = 4
MAX_ROWS = 20_000

_RATING_WORDS = {"vas", "covas", "nrs", "opr", "pspi", "label"}
_STIMULUS_WORDS = {"stim", "stimulus", "thermode", "heat", "pain"}
_STIMULUS_QUANTITIES = {"temp", "temperature", "intensity", "level", "score", "current", "pressure", "c", "ma", "kpa"}


@dataclass(frozen=True)
class LeakDetector:
    """Tests columns against the target of one task."""

    target: Target
    subjects: Array
    """Codes in the order of the subjects' names, for every row of the table."""
    is_included: Array
    """Which rows of the table the target covers."""

    def find_leak(self, name: str, values: Array) -> str | None:
        """Return a verb phrase that describes how the column leaks the label, or None.

        The phrase is part of a caveat's key, so changing it changes leaderboard ids.
        """
        if is_row_counter(values, self.subjects):
            return ROW_COUNTER_REASON
        included_values = np.where(np.isfinite(values), values, np.nan)[self.is_included]
        if _is_label_copy(included_values, self.target.values):
            return LABEL_COPY_REASON
        if is_timestamp(values, self.subjects):
            return "advances like a time"
        # The ages in a small, young sample can be as dense as IDs.
        if "age" not in _split_words(name) and is_subject_id(values, self.subjects):
            return "numbers the subjects"
        if self._is_determined_by_subject_and_label(included_values):
            return "has one value for each subject and label"

        sampled_values = included_values[self._sampled_rows]
        is_missing = np.isnan(sampled_values)
        if is_missing.any() and self._is_above_chance(is_missing.astype(float), MIN_MISSINGNESS_ACCURACY):
            return "is missing mostly for certain labels"
        if self._could_be_design_variable(name, sampled_values) and self._predicts_label(sampled_values):
            return "predicts the label almost perfectly"
        if _is_design_name(name) and self._is_above_chance(sampled_values, MIN_DESIGN_NAME_ACCURACY):
            return "is named like a stimulus or a rating, and predicts the label"
        return None

    @cached_property
    def _sampled_rows(self) -> Array:
        """A subsample of the included rows that is large enough to measure an accuracy."""
        permutation = np.random.RandomState(0).permutation(len(self.target.values))
        return np.sort(permutation[:MAX_ROWS])

    @cached_property
    def _sampled_subjects(self) -> Array:
        subjects: Array = self.subjects[self.is_included][self._sampled_rows]
        return subjects

    @cached_property
    def _sampled_labels(self) -> Array:
        labels: Array = self.target.values[self._sampled_rows]
        return labels

    @cached_property
    def _sampled_classes(self) -> Array:
        """The labels as class indices. A numeric label with many values is split at its median."""
        labels = self._sampled_labels
        distinct_labels, class_indices = np.unique(labels, return_inverse=True)
        if self.target.classes or len(distinct_labels) <= MAX_LEVELS:
            return class_indices
        return np.where(labels > np.median(labels), 1, 0)

    @cached_property
    def _has_one_label_per_subject(self) -> bool:
        subject_label_pairs = np.unique(np.column_stack([self._sampled_subjects, self._sampled_labels]), axis=0)
        return len(subject_label_pairs) == len(np.unique(self._sampled_subjects))

    def _is_determined_by_subject_and_label(self, values: Array) -> bool:
        """This is true of a stimulus that was calibrated for each subject."""
        is_known = ~np.isnan(values)
        values = values[is_known]
        subjects = self.subjects[self.is_included][is_known]
        labels = self.target.values[is_known]
        order = np.lexsort((labels, subjects))
        is_change = np.diff(values[order]) != 0
        is_same_subject = np.diff(subjects[order]) == 0
        is_same_label = np.diff(labels[order]) == 0
        changes_within_label = is_change[is_same_subject & is_same_label]
        changes_between_labels = is_change[is_same_subject & ~is_same_label]
        if len(changes_within_label) < 12 or len(changes_between_labels) == 0:
            return False
        return bool(changes_within_label.mean() <= 0.04 and changes_between_labels.mean() >= 0.5)

    def _could_be_design_variable(self, name: str, values: Array) -> bool:
        """A signed, continuous label is not a rating, and a valid measurement may correlate strongly with it."""
        is_label_a_rating = self._sampled_labels.min() >= 0 or _is_discrete(self._sampled_labels)
        if is_label_a_rating or _is_discrete(values[~np.isnan(values)]):
            return True
        return bool(_STIMULUS_QUANTITIES & _split_words(name))

    def _predicts_label(self, values: Array) -> bool:
        if self._is_event_code(values) or self._is_above_strong_feature(values) or self._has_class_gap(values):
            return True
        if self._surrounds_one_class(values):
            return True
        subjects = self._sampled_subjects
        if compute_median_subject_size(subjects) >= MIN_ROWS_TO_CENTRE and not self._has_one_label_per_subject:
            subject_means = pd.Series(values).groupby(subjects).transform("mean").to_numpy()
            if self._is_above_strong_feature(values - subject_means):
                return True
        return not self.target.classes and self._predicts_numeric_label(values)

    def _predicts_numeric_label(self, values: Array) -> bool:
        is_known = ~np.isnan(values)
        subjects = self._sampled_subjects[is_known]
        distinct_values, codes = np.unique(values[is_known], return_inverse=True)
        if len(distinct_values) < 2:
            return False
        if len(distinct_values) == 2:  # it may be the label, binarized at a threshold
            pair = _ClassPair(
                values=self._sampled_labels[is_known],
                is_upper=codes == 1,
                subjects=subjects,
                has_one_label_per_subject=self._has_one_label_per_subject,
            )
            return pair.is_separated(MIN_LEAK_ACCURACY, null_accuracy=STRONG_FEATURE_ACCURACY)
        frame = pd.DataFrame({"value": values, "label": self._sampled_labels}).dropna()
        if len(frame) < MAX_LEVELS:
            return False
        rankings = [frame.rank()]
        if compute_median_subject_size(self._sampled_subjects) >= MIN_SEQUENCE_LENGTH:
            rankings.append(frame.groupby(subjects).rank(pct=True))
        return any(abs(ranks.corr().to_numpy()[0, 1]) >= MIN_LEAK_CORRELATION for ranks in rankings)

    def _surrounds_one_class(self, values: Array) -> bool:
        """Whether one of two classes lies on both sides of the other, as heat and cold do around a neutral stimulus."""
        if self._sampled_classes.max() != 1:
            return False
        medians = pd.Series(values).groupby(self._sampled_classes).median().dropna()
        return any(self._is_above_strong_feature(np.abs(values - median)) for median in medians)

    def _is_event_code(self, values: Array) -> bool:
        """Whether the column has few distinct values, which encode the classes in any order."""
        distinct_values, codes = np.unique(values, return_inverse=True)
        if not 2 < len(distinct_values) <= min(MAX_LEVELS, len(values) / 10):
            return False
        mean_class_by_code = np.bincount(codes, self._sampled_classes) / np.bincount(codes)
        return self._is_above_strong_feature(mean_class_by_code[codes])

    def _is_above_chance(self, values: Array, min_accuracy: float) -> bool:
        pairs = self._list_class_pairs(values, include_extremes=True)
        return any(pair.is_separated(min_accuracy, null_accuracy=CHANCE_ACCURACY) for pair in pairs)

    def _is_above_strong_feature(self, values: Array) -> bool:
        pairs = self._list_class_pairs(values, include_extremes=False)
        return any(pair.is_separated(MIN_LEAK_ACCURACY, null_accuracy=STRONG_FEATURE_ACCURACY) for pair in pairs)

    def _has_class_gap(self, values: Array) -> bool:
        return any(pair.has_gap() for pair in self._list_class_pairs(values, include_extremes=False))

    def _list_class_pairs(self, values: Array, *, include_extremes: bool) -> list[_ClassPair]:
        """Pair the classes that are adjacent by the column's mean. A valid feature may separate the extreme classes."""
        is_known = ~np.isnan(values)
        values = values[is_known]
        classes = self._sampled_classes[is_known]
        subjects = self._sampled_subjects[is_known]
        class_sizes = np.bincount(classes)
        present_classes = np.flatnonzero(class_sizes)
        class_means = np.bincount(classes, values)[present_classes] / class_sizes[present_classes]
        sorted_classes = present_classes[np.argsort(class_means)].tolist()
        index_pairs = list(pairwise(sorted_classes))
        if include_extremes and len(sorted_classes) > 2:
            index_pairs.append((sorted_classes[0], sorted_classes[-1]))
        pairs = []
        for lower_class, upper_class in index_pairs:
            is_in_pair = (classes == lower_class) | (classes == upper_class)
            pair = _ClassPair(
                values=values[is_in_pair],
                is_upper=classes[is_in_pair] == upper_class,
                subjects=subjects[is_in_pair],
                has_one_label_per_subject=self._has_one_label_per_subject,
            )
            pairs.append(pair)
        return pairs


@dataclass(frozen=True)
class _ClassPair:
    """A column's values in the rows of two classes."""

    values: Array
    is_upper: Array
    subjects: Array
    has_one_label_per_subject: bool
    """If true, all rows of a subject count as one observation."""

    def is_separated(self, min_accuracy: float, *, null_accuracy: float) -> bool:
        """Whether a threshold reaches a balanced accuracy of `min_accuracy`, significantly above `null_accuracy`."""
        weights = 1 / np.bincount(self.subjects)[self.subjects]  # one large subject must not dominate
        weights /= np.bincount(self.is_upper, weights)[self.is_upper.astype(int)]
        order = np.argsort(self.values)
        cdf_differences = np.cumsum(np.where(self.is_upper, -weights, weights)[order])
        is_threshold = np.diff(self.values[order], append=np.inf) > 0
        accuracy = (1 + float(np.abs(cdf_differences[is_threshold]).max())) / 2
        if accuracy < min_accuracy:
            return False

        if self.has_one_label_per_subject:
            weights = np.bincount(self.subjects, weights)
        effective_count = weights.sum() ** 2 / (weights**2).sum()
        # A small study cannot reach significance, but a scale that defines its groups separates them perfectly.
        is_perfect = accuracy > 1 - 1e-9
        if is_perfect and round(effective_count) >= MIN_COUNT_FOR_PERFECT_SCALE and _is_discrete(self.values):
            return True
        correct_count = effective_count * accuracy
        error_count = effective_count * (1 - accuracy)
        p_value = betainc(correct_count, error_count + 1, null_accuracy)  # the binomial distribution's upper tail
        return bool(p_value <= MAX_P_VALUE)

    def has_gap(self) -> bool:
        lower_values = self.values[~self.is_upper]
        upper_values = self.values[self.is_upper]
        if min(len(lower_values), len(upper_values)) < 5 or upper_values.min() <= lower_values.max():
            return False
        gap = upper_values.min() - lower_values.max()
        return bool(gap > MIN_CLASS_GAP * (lower_values.std() + upper_values.std()) / 2)


def _split_words(name: str) -> set[str]:
    return set(re.sub(r"[\W\d_]+|(?<=[a-z])(?=[A-Z])|(?<=VAS|NRS)", " ", name).lower().split())


def _is_design_name(name: str) -> bool:
    """`stim_temp` is the stimulus, but `stim_locked_scr` is a response to it."""
    words = _split_words(name)
    is_stimulus = bool(words & _STIMULUS_WORDS) and words.issubset(_STIMULUS_WORDS | _STIMULUS_QUANTITIES)
    is_rating = any(word in _RATING_WORDS or word.endswith(("rating", "ratings")) for word in words)
    return is_stimulus or is_rating


def _is_discrete(values: Array) -> bool:
    return bool((values == values.round()).all() or len(np.unique(values)) <= len(values) / 2)


def _is_label_copy(values: Array, labels: Array) -> bool:
    """Whether the label determines the values or which are missing: a recoded label, or a one-vs-rest indicator."""
    is_known = np.isfinite(values)
    if _is_function_of_label(values[is_known], labels[is_known]):
        return True
    return not is_known.all() and _is_function_of_label(is_known.astype(float), labels)


def _is_function_of_label(values: Array, labels: Array) -> bool:
    order = np.argsort(labels, kind="stable")
    steps = np.diff(values[order])
    is_same_label = np.diff(labels[order]) == 0
    max_changes_within_labels = 2 * (len(steps) // 100)
    if np.count_nonzero(steps[is_same_label]) > max_changes_within_labels or not steps[~is_same_label].any():
        return False
    if is_same_label.mean() >= 0.5:
        return True
    # If labels rarely repeat, any column has one value for each. A copy also preserves their order.
    is_monotonic = (steps >= 0).all() or (steps <= 0).all()
    return bool(is_monotonic and lgamma(len(values) + 1) > MIN_LOG_PERMUTATIONS)
