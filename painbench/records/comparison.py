"""Paired comparison of two entries of a leaderboard."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from painbench._utils.errors import UsageError, first_few, suggest
from painbench.records.leaderboard import Leaderboard, LeaderboardEntry, can_pair
from painbench.scoring.metrics import get_metric
from painbench.scoring.resampling import Estimate, compute_p_values, estimate_difference


@dataclass(frozen=True)
class Comparison:
    """The score of one entry minus that of another, paired by subject.

    Attributes
    ----------
    board : str
        The ID of the leaderboard.
    metric : str
        The key of the compared metric.
    first : str
        The label of the first entry.
    second : str
        The label of the second entry.
    first_score : float
        The score of the first entry.
    second_score : float
        The score of the second entry.
    difference : float or None
        The first score minus the second.
    low : float or None
        The lower bound of the 95% interval of ``difference``.
    high : float or None
        The upper bound of that interval.
    p : float or None
        The p-value for a pair that was chosen before the scores were seen.
    p_adjusted : float or None
        The p-value for a pair that was chosen from the leaderboard, adjusted for all pairs of entries.
    subjects : int
        The number of subjects that are informative for the metric.
    note : str
        Why the values that are ``None`` cannot be estimated.
    """

    board: str
    metric: str
    first: str
    second: str
    first_score: float
    second_score: float
    difference: float | None
    low: float | None
    high: float | None
    p: float | None
    p_adjusted: float | None
    subjects: int
    note: str = ""


def compare_entries(
    leaderboard: Leaderboard, first_name: str, second_name: str, metric_key: str | None = None
) -> Comparison:
    info = leaderboard.info
    metric_key = metric_key or info.primary
    if metric_key not in info.metrics:
        raise UsageError(
            f"The leaderboard {info.id} has no metric {metric_key} to test.", remedy=suggest(metric_key, info.metrics)
        )
    first = find_entry(leaderboard, first_name)
    second = find_entry(leaderboard, second_name)
    first_score = first.get_score(metric_key)
    second_score = second.get_score(metric_key)
    difference = Estimate(first_score - second_score)
    p_values = None
    if can_pair(first, second):
        metric = get_metric(metric_key)
        first_statistics = first.get_statistics(metric_key)
        second_statistics = second.get_statistics(metric_key)
        difference = estimate_difference(metric, first_statistics, second_statistics, leaderboard.variance_factor)
        p_values = compute_p_values(metric, [first_statistics, second_statistics], leaderboard.variance_factor)
    return Comparison(
        board=info.id,
        metric=metric_key,
        first=leaderboard.get_label(first),
        second=leaderboard.get_label(second),
        first_score=first_score,
        second_score=second_score,
        difference=difference.value,
        low=difference.low,
        high=difference.high,
        p=None if p_values is None else float(p_values[0, 1]),
        p_adjusted=leaderboard.compute_p_values(metric_key, first).get(second.key),
        subjects=difference.subjects,
    )


def find_leaderboard(leaderboards: Sequence[Leaderboard], name: str | None) -> Leaderboard:
    """Return the leaderboard whose ID, ID prefix or page is `name`. If `name` is None, there must be only one."""
    id_prefix = Path(name or "").stem.rpartition("_")[2]
    matches = [leaderboard for leaderboard in leaderboards if leaderboard.info.id.startswith(id_prefix)]
    if len(matches) == 1:
        return matches[0]
    if not matches:
        message = f"There is no leaderboard {name}."
    elif name:
        message = f"{len(matches)} leaderboards match {name}."
    else:
        message = f"There are {len(matches)} leaderboards, and none was specified."
    infos = [leaderboard.info for leaderboard in matches or leaderboards]
    choices = [f"{info.id} ({info.dataset.name}, {info.task.text}, {info.protocol.text})" for info in infos]
    raise UsageError(message, remedy=f"Specify one by its ID or its page: {first_few(choices, 10)}.")


def find_entry(leaderboard: Leaderboard, name: str) -> LeaderboardEntry:
    """Return the entry whose label is `name`, or else the only entry whose model is `name`."""
    matches = [entry for entry in leaderboard.entries if leaderboard.get_label(entry) == name]
    if not matches:
        matches = [entry for entry in leaderboard.entries if entry.info.model == name]
    if len(matches) == 1:
        return matches[0]
    quantity = f"{len(matches)} entries" if matches else "no entry"
    labels = map(leaderboard.get_label, matches or leaderboard.entries)
    raise UsageError(
        f"The leaderboard {leaderboard.info.id} has {quantity} named {name}.", remedy=suggest(name, labels)
    )
