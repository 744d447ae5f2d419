"""A leaderboard's ranking as columns of plain text, from which each output format selects those that fit."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from painbench._utils.numbers import format_interval, format_number
from painbench.records.leaderboard import Leaderboard, LeaderboardEntry
from painbench.reporting import formatting
from painbench.scoring.metrics import get_metric


@dataclass(frozen=True)
class Column:
    heading: str
    format_cell: Callable[[LeaderboardEntry], str]


@dataclass(frozen=True)
class Ranking:
    leaderboard: Leaderboard
    is_compact: bool = False
    """Whether headings omit how a metric was aggregated, and secondary scores omit their intervals."""

    @property
    def rank(self) -> Column:
        return Column("Rank", lambda entry: str(self.leaderboard.get_rank(entry)))

    @property
    def model(self) -> Column:
        return Column("Model", self.leaderboard.get_label)

    @property
    def score(self) -> Column:
        metric_key = self.leaderboard.primary_metric
        return Column(self._format_heading(metric_key), lambda entry: format_number(entry.score, metric_key))

    @property
    def interval(self) -> Column:
        metric_key = self.leaderboard.primary_metric

        def format_cell(entry: LeaderboardEntry) -> str:
            estimate = entry.get_estimate(metric_key)
            return format_interval(estimate.low, estimate.high, metric_key)

        return Column("95% interval", format_cell)

    @property
    def tie(self) -> Column:
        return Column(formatting.TIE_HEADING, partial(formatting.format_tie, self.leaderboard))

    @property
    def secondary_metrics(self) -> list[Column]:
        return [
            self.get_metric_column(metric_key)
            for metric_key in formatting.select_secondary_metrics(self.leaderboard.info)
        ]

    @property
    def slices(self) -> list[Column]:
        def format_slice(label: str, metric_key: str, entry: LeaderboardEntry) -> str:
            estimate = entry.slices[label]
            if self.is_compact:
                return format_number(estimate.value, metric_key)
            return formatting.format_estimate(estimate, metric_key)

        return [
            Column(subset.label, partial(format_slice, subset.label, subset.metric))
            for subset in self.leaderboard.info.slices
        ]

    @property
    def fold_range(self) -> Column:
        metric_key = self.leaderboard.primary_metric
        return Column("Range over folds", lambda entry: formatting.format_range(list(entry.fold_scores), metric_key))

    @property
    def seeds(self) -> list[Column]:
        """Empty unless an entry has several seeds."""
        if all(len(entry.records) == 1 for entry in self.leaderboard.entries):
            return []
        return [Column("Seeds (range)", partial(formatting.format_seed_range, self.leaderboard))]

    def get_metric_column(self, metric_key: str) -> Column:
        def format_score(entry: LeaderboardEntry) -> str:
            if self.is_compact:
                return format_number(entry.get_score(metric_key), metric_key)
            return formatting.format_estimate(entry.get_estimate(metric_key), metric_key)

        return Column(self._format_heading(metric_key), format_score)

    def _format_heading(self, metric_key: str) -> str:
        if self.is_compact:
            return get_metric(metric_key).label
        return formatting.format_metric_heading(self.leaderboard, metric_key)
