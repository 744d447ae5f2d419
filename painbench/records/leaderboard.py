"""Groups records into leaderboards, and scores and ranks the entries of each."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from painbench._utils import escaping
from painbench._utils.types import Array
from painbench.core.specs import Slice
from painbench.records.entries import EntryKey, EntryVersion, count_versions, group_by, group_versions, label_versions
from painbench.records.schema import SIDES, EntryInfo, LeaderboardInfo, Record
from painbench.scoring.metrics import GROUP_PREFIX, METRICS, WEIGHTED_PREFIX, Metric, get_metric
from painbench.scoring.resampling import (
    ALPHA,
    Estimate,
    compute_mean_score,
    compute_p_values,
    compute_variance_factor,
    estimate_score,
)
from painbench.scoring.sufficient_statistics import Statistics, count_samples, find_tested_units
from painbench.scoring.support import find_dominant_fraction

# If any run measured a subject or trial in both training and test data, that overrides what the other runs recorded.
_OVERLAP_PRECEDENCE = (None, False, True)


@dataclass(frozen=True, eq=False)
class LeaderboardEntry:
    """The results of one model on one copy of one input, averaged over seeds.

    Entries are not constructed directly: get them from ``Leaderboard.entries``.

    Attributes
    ----------
    version : EntryVersion
        The entry's records, and whether they are outdated or superseded.
    leaderboard : Leaderboard
        The leaderboard that the entry belongs to.
    """

    version: EntryVersion
    leaderboard: Leaderboard
    _estimate_cache: dict[str, Estimate] = field(default_factory=dict, init=False)

    @property
    def records(self) -> Sequence[Record]:
        """The entry's records, one per seed."""
        return self.version.records

    @property
    def info(self) -> EntryInfo:
        """The entry's model, features and input."""
        return self.key.info

    @property
    def key(self) -> EntryKey:
        """A hashable identity, equal for the same entry on different leaderboards."""
        return self.version.key

    @property
    def is_baseline(self) -> bool:
        """Whether the model is the baseline, which every run includes."""
        return self.info.baseline

    @property
    def format(self) -> int | None:
        """The record format, which determines the order of subjects, or ``None`` if the seeds differ in format."""
        formats = {record.format for record in self.records}
        return formats.pop() if len(formats) == 1 else None

    def get_statistics(self, metric_key: str) -> list[Statistics]:
        """Return the sufficient statistics from which a metric is computed.

        Parameters
        ----------
        metric_key : str
            The key of the metric.

        Returns
        -------
        list of dict
            For each seed, arrays whose first axis is the subject or the held-out group.
        """
        if metric_key.startswith(GROUP_PREFIX):
            return [{"score": np.array(record.fold_scores, dtype=float)} for record in self.records]
        return [record.statistics for record in self.records]

    def get_score(self, metric_key: str) -> float:
        """Return a metric's value, without computing its interval.

        Parameters
        ----------
        metric_key : str
            The key of the metric, such as ``"accuracy"``.

        Returns
        -------
        float
            The mean over seeds, or NaN if the metric is undefined on the test data.

        Raises
        ------
        KeyError
            If ``metric_key`` is unknown, or needs statistics that the task does not have.
        """
        return compute_mean_score(get_metric(metric_key), self.get_statistics(metric_key))

    def get_estimate(self, metric_key: str) -> Estimate:
        """Return a metric's value with its 95% confidence interval.

        Parameters
        ----------
        metric_key : str
            The key of the metric, such as ``"accuracy"`` or ``Leaderboard.primary_metric``.

        Returns
        -------
        Estimate
            The mean over seeds, with the interval from the jackknife over subjects or held-out groups.

        Raises
        ------
        KeyError
            If ``metric_key`` is unknown, or needs statistics that the task does not have.
        """
        if metric_key not in self._estimate_cache:
            statistics = self.get_statistics(metric_key)
            self._estimate_cache[metric_key] = self._compute_estimate(get_metric(metric_key), statistics)
        return self._estimate_cache[metric_key]

    @cached_property
    def score(self) -> float:
        """The value of the leaderboard's primary metric, averaged over seeds."""
        return self.get_score(self.leaderboard.primary_metric)

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """The estimate of each of the task's metrics, by key."""
        estimates = {key: self.get_estimate(key) for key in self.leaderboard.info.metrics}
        pooled_aucs = [record.pooled_auc for record in self.records if record.pooled_auc is not None]
        if pooled_aucs:
            estimates["pooled_auc"] = Estimate(sum(pooled_aucs) / len(pooled_aucs))
        return estimates

    @cached_property
    def slices(self) -> dict[str, Estimate]:
        """The estimate on each of the task's slices, by label."""
        return {subset.label: self._estimate_slice(subset) for subset in self.leaderboard.info.slices}

    @property
    def seed_scores(self) -> list[float]:
        """The value of the primary metric for each seed."""
        seed_statistics = self.get_statistics(self.leaderboard.primary_metric)
        return [self.leaderboard.metric.compute_score(statistics) for statistics in seed_statistics]

    @property
    def fold_scores(self) -> Array:
        """The value of ``Leaderboard.fold_metric`` in each fold, or NaN where it is undefined or was not recorded.

        The values are means over seeds. Folds are in the shuffled order of the records, not in the protocol's order.
        """
        has_fold_metric = all(record.board.primary == self.leaderboard.fold_metric for record in self.records)
        if self.format is None or not has_fold_metric:
            return np.full(self.leaderboard.info.folds, np.nan)
        scores: Array = np.array([record.fold_scores for record in self.records], dtype=float).mean(axis=0)
        return scores

    def _estimate_slice(self, subset: Slice) -> Estimate:
        if any(subset not in record.board.slices for record in self.records):
            return Estimate(None)
        seed_statistics = [record.slice_statistics[record.board.slices.index(subset)] for record in self.records]
        return self._compute_estimate(METRICS[subset.metric], seed_statistics)

    def _compute_estimate(self, metric: Metric, seed_statistics: Sequence[Statistics]) -> Estimate:
        if self.format is None:
            score = compute_mean_score(metric, seed_statistics)
            return Estimate(score if np.isfinite(score) else None)
        return estimate_score(metric, seed_statistics, self.leaderboard.variance_factor)


@dataclass(frozen=True, eq=False)
class Leaderboard:
    """The ranking of the models that were tested on the same task and the same folds.

    Leaderboards are not constructed directly: get them from ``Results.leaderboards``.

    Attributes
    ----------
    records : sequence of Record
        The records of all entries, including superseded ones.

    Examples
    --------
    >>> import pandas as pd
    >>> from painbench import Session
    >>> frame = pd.DataFrame({"person": [row // 4 for row in range(32)], "pain": ["no", "yes"] * 16})
    >>> frame["signal"] = [0.1, 1.1, 0.2, 0.9] * 4 + [0.1, 1.1, 0.8, 0.3] * 4
    >>> session = Session(cache="cache", jobs=1, quiet=True)
    >>> data = session.load("table:subject=person,label=pain", data=frame)
    >>> (leaderboard,) = session.evaluate(data, "loso", "lda").leaderboards
    >>> leaderboard.primary_metric
    'balanced_accuracy'
    >>> for entry in leaderboard.entries:
    ...     print(leaderboard.get_rank(entry), leaderboard.get_label(entry), entry.score)
    1 lda 0.75
    2 dummy 0.5
    """

    records: Sequence[Record]

    @cached_property
    def info(self) -> LeaderboardInfo:
        """The dataset, task and split, merged over the records, which may come from different painbench versions."""
        infos = [record.board for record in self.records]
        merged_fields = {
            "both_sides": {
                column: max((info.both_sides[column] for info in infos), key=_OVERLAP_PRECEDENCE.index)
                for column in SIDES
            },
            "declarations": sorted({declaration for info in infos for declaration in info.declarations}),
            "primary": self._choose_primary_metric(),
        }
        return self._recorded_info.model_copy(update=merged_fields)

    @property
    def protocol(self) -> str:
        """The protocol's name with its non-default options, such as ``"group-kfold:folds=3"``."""
        return self.info.protocol.text

    @property
    def primary_metric(self) -> str:
        """The key of the metric by which the entries are ranked."""
        return self.info.primary

    @property
    def metric(self) -> Metric:
        """The primary metric, with its display name ``label``, and ``is_error``, which is true if lower is better."""
        return get_metric(self.info.primary)

    @property
    def fold_metric(self) -> str:
        """The key of the task's metric. The primary metric is this one, its mean over groups or its weighted form."""
        return self._recorded_info.primary

    @property
    def page(self) -> Path:
        """The path of the Markdown page, relative to the output directory."""
        task_name = escaping.sanitize_file_name(self.info.task.text.partition(":")[0])
        protocol_name = escaping.sanitize_file_name(self.info.protocol.text.partition(":")[0])
        return self.info.directory / f"{task_name}_{protocol_name}_{self.info.id}.md"

    @cached_property
    def entries(self) -> list[LeaderboardEntry]:
        """The ranked entries, best first."""
        return self._build_sorted_entries(version for version in self._versions if not version.is_superseded)

    @cached_property
    def superseded_entries(self) -> list[LeaderboardEntry]:
        """The entries that are not ranked, because a later run gave different results or detected leakage."""
        return self._build_sorted_entries(version for version in self._versions if version.is_superseded)

    @cached_property
    def version_counts(self) -> dict[str, int]:
        """The number of evaluated versions of each model that has more than one."""
        return count_versions(self._versions)

    @cached_property
    def tested_subject_count(self) -> int:
        """The number of subjects with at least one test sample."""
        return int(find_tested_units(self.records[0].statistics).sum())

    @cached_property
    def dominant_fraction(self) -> float | None:
        """The largest subject's fraction of the test samples if it could dominate a pooled score, or else ``None``."""
        return find_dominant_fraction(self.records[0].statistics)

    @cached_property
    def variance_factor(self) -> float:
        """The factor by which variances are multiplied to correct for overlapping training sets."""
        info = self.info
        if info.within_subject:
            return 1
        mean_test_size = count_samples(self.records[0].statistics).sum() / info.folds
        mean_training_size = max(info.samples - mean_test_size, 1)
        return compute_variance_factor(info.tested_samples, mean_training_size)

    @cached_property
    def group_scores(self) -> dict[EntryKey, dict[str, float]]:
        """Each entry's score on each held-out group. Empty unless the primary metric is the mean over groups."""
        if not self.info.primary.startswith(GROUP_PREFIX):
            return {}
        newest_format = max(record.format for record in self.records)
        fold_scores = {entry.key: entry.fold_scores for entry in self.entries if entry.format == newest_format}
        if self.info.group_names:
            order = np.argsort(self.info.group_names, kind="stable")
            labels = sorted(self.info.group_names)
        else:
            # Format 1 stores groups in the order of their names, so anonymous groups are sorted by score.
            best_entry_scores = next(iter(fold_scores.values()), np.empty(0))
            order = np.argsort(-best_entry_scores, kind="stable")
            labels = [f"Group {index + 1}" for index in range(len(order))]
        return {key: dict(zip(labels, scores[order].tolist(), strict=True)) for key, scores in fold_scores.items()}

    def compute_p_values(self, metric_key: str, reference: LeaderboardEntry) -> dict[EntryKey, float]:
        """Test each entry against a reference entry.

        Parameters
        ----------
        metric_key : str
            The key of the metric to compare.
        reference : LeaderboardEntry
            One of ``entries``.

        Returns
        -------
        dict
            The p-value, adjusted for all pairs, by the ``key`` of each entry that can be paired with ``reference``.
            Empty if there are too few informative subjects.
        """
        entries = [entry for entry in self.entries if can_pair(entry, reference)]
        if not entries:
            return {}
        statistics = [entry.get_statistics(metric_key) for entry in entries]
        p_values = compute_p_values(get_metric(metric_key), statistics, self.variance_factor)
        if p_values is None:
            return {}
        reference_p_values = p_values[entries.index(reference)]
        return {entry.key: float(p_value) for entry, p_value in zip(entries, reference_p_values, strict=True)}

    def get_rank(self, entry: LeaderboardEntry) -> int:
        """Return an entry's rank by the primary metric.

        Parameters
        ----------
        entry : LeaderboardEntry
            One of ``entries``.

        Returns
        -------
        int
            1 plus the number of entries with a better score, so equal scores have equal ranks.
        """
        return 1 + bisect_left(self.entries, self._get_loss(entry), key=self._get_loss)

    def is_tied_with_best(self, entry: LeaderboardEntry) -> bool | None:
        """Return whether a paired test finds no significant difference between an entry and the best entry.

        Parameters
        ----------
        entry : LeaderboardEntry
            One of ``entries``.

        Returns
        -------
        bool or None
            Whether the p-value, adjusted for all pairs, exceeds 0.05. ``None`` if there are too few informative
            subjects, or if the records cannot be paired.
        """
        p_value = self._p_values_against_best.get(entry.key)
        return None if p_value is None else p_value > ALPHA

    def get_label(self, entry: LeaderboardEntry) -> str:
        """Return an entry's display name.

        Parameters
        ----------
        entry : LeaderboardEntry
            One of ``entries`` or ``superseded_entries``.

        Returns
        -------
        str
            The model with its options, followed in parentheses by whatever distinguishes the entry from the others,
            such as its features.
        """
        return self._labels[entry.key]

    @cached_property
    def _versions(self) -> list[EntryVersion]:
        return group_versions(self.records)

    @cached_property
    def _labels(self) -> dict[EntryKey, str]:
        return label_versions(self._versions) | label_versions([entry.version for entry in self.entries])

    @cached_property
    def _p_values_against_best(self) -> dict[EntryKey, float]:
        return self.compute_p_values(self.info.primary, self.entries[0])

    @cached_property
    def _recorded_info(self) -> LeaderboardInfo:
        """Prefers the newest format; then the baseline, which every run rewrites; then the highest revision."""
        return max(self.records, key=lambda record: (record.format, record.row.baseline, record.revision)).board

    def _choose_primary_metric(self) -> str:
        info = self._recorded_info
        holds_out_groups = info.holds_out not in ("sample", *SIDES) and info.repeats == 1
        if holds_out_groups and all(map(self._has_enough_group_scores, self.records)):
            return GROUP_PREFIX + self.fold_metric
        if self.dominant_fraction and not METRICS[self.fold_metric].by_subject:
            return WEIGHTED_PREFIX + self.fold_metric
        return self.fold_metric

    def _has_enough_group_scores(self, record: Record) -> bool:
        """A mean over groups would ignore most of the data if most groups had a single class."""
        defined_count = sum(score is not None for score in record.fold_scores)
        return record.board.primary == self.fold_metric and defined_count >= max(record.board.folds / 2, 2)

    def _build_sorted_entries(self, versions: Iterable[EntryVersion]) -> list[LeaderboardEntry]:
        entries = [LeaderboardEntry(version, self) for version in versions]
        return sorted(entries, key=lambda entry: (self._get_loss(entry), not entry.is_baseline, entry.records[0].path))

    def _get_loss(self, entry: LeaderboardEntry) -> float:
        return round(entry.score if self.metric.is_error else -entry.score, 10)


def can_pair(first: LeaderboardEntry, second: LeaderboardEntry) -> bool:
    """Return whether both entries store their subjects in the same order."""
    return first.format is not None and first.format == second.format


def build_leaderboards(records: Iterable[Record]) -> list[Leaderboard]:
    """Return leaderboards in the order of the index page: within a task, those that hold out subjects are first."""
    sorted_records = sorted(records, key=lambda record: record.path.name)
    records_by_id = group_by(sorted_records, lambda record: record.board.id)
    return sorted(map(Leaderboard, records_by_id.values()), key=_get_sort_key)


def _get_sort_key(leaderboard: Leaderboard) -> tuple[object, ...]:
    info = leaderboard.info
    return (
        info.directory,
        info.variant,
        info.task.text,
        info.flags,
        info.cohort,
        info.both_sides["subject"] is not False,
        info.both_sides["trial"] is not False,
        -info.folds / info.repeats,
        info.protocol.text,
        info.id,
    )
