"""The notes and warnings below a ranking, as plain text."""

from collections.abc import Sequence

from painbench._utils.errors import counted, first_few
from painbench.records.comparison import Comparison, find_entry
from painbench.records.entries import group_by
from painbench.records.leaderboard import Leaderboard, can_pair
from painbench.records.schema import FORMAT
from painbench.reporting import formatting
from painbench.scoring.metrics import GROUP_PREFIX, WEIGHTED_PREFIX
from painbench.scoring.resampling import ALPHA
from painbench.scoring.support import MIN_SUBJECTS

MIXED_FORMATS_NOTE = (
    "Records in formats 1 and 2 order their subjects differently, so they cannot be paired. "
    "Any painbench run on a leaderboard migrates its records."
)


def describe_ranking(leaderboard: Leaderboard) -> list[str]:
    """Return notes on how the entries are ranked and tested, followed by the warnings."""
    notes = [
        _describe_primary_metric(leaderboard),
        _describe_ties(leaderboard),
        *explain_missing_intervals(leaderboard, [leaderboard.primary_metric]),
        *list_warnings(leaderboard),
    ]
    return [note for note in notes if note]


def explain_missing_intervals(leaderboard: Leaderboard, metric_keys: Sequence[str]) -> list[str]:
    entry = next((entry for entry in leaderboard.entries if entry.format), None)
    if entry is None:
        return []
    estimates = {key: entry.get_estimate(key) for key in metric_keys}
    missing_keys = [key for key, estimate in estimates.items() if estimate.value is not None and estimate.low is None]
    keys_by_reason = group_by(missing_keys, lambda key: _explain_support(leaderboard, key, estimates[key].subjects))
    notes = []
    for reason, keys in keys_by_reason.items():
        metric_names = dict.fromkeys(map(formatting.format_metric_name, keys))
        notes.append(f"No interval or test for {', '.join(metric_names)}: {reason}.")
    return notes


def explain_comparison(leaderboard: Leaderboard, comparison: Comparison) -> str:
    """Return why `comparison` has no p-value, or an empty string if it has one."""
    if comparison.p is not None:
        return ""
    if not can_pair(find_entry(leaderboard, comparison.first), find_entry(leaderboard, comparison.second)):
        return MIXED_FORMATS_NOTE
    return f"No interval or p-value: {_explain_support(leaderboard, comparison.metric, comparison.subjects)}."


def list_warnings(leaderboard: Leaderboard) -> list[str]:
    entries = leaderboard.entries
    warnings = []
    if not leaderboard.info.subjects:
        warnings.append(
            f"Subjects are unknown, so {leaderboard.tested_subject_count} hashed buckets of samples are used instead. "
            "Samples of one subject are correlated, so the intervals are too narrow and the p-values too small."
        )
    if any(entry.info.external for entry in entries):
        warnings.append("External entries were trained outside painbench, and were not checked for data leakage.")
    if any(f"copy {entry.key.data!s:.6}" in leaderboard.get_label(entry) for entry in entries):
        warnings.append("Entries marked 'copy' were computed from different copies of the same input.")
    if any(entry.version.is_outdated for entry in entries):
        warnings.append("Entries marked 'earlier code' were computed before their plugin changed. Run them again.")
    if leaderboard.version_counts:
        version_counts = [f"{count} versions of {name}" for name, count in leaderboard.version_counts.items()]
        warnings.append(
            f"Evaluated on these folds: {first_few(version_counts, 20)}. "
            "Selecting a version by its score biases that score optimistically."
        )
    formats = {record.format for record in leaderboard.records}
    if len(formats) > 1:
        warnings.append(
            f"{MIXED_FORMATS_NOTE} Until then, only entries in the same format as the best entry are tested against it."
        )
    if min(formats) < FORMAT:
        warnings.append(
            "Records in format 1 let a reader who knows the subject IDs match each subject to its labels. Before you "
            "share them, run any model on this leaderboard, which migrates them."
        )
    return warnings


def _explain_support(leaderboard: Leaderboard, metric_key: str, informative_count: int) -> str:
    """Return why a metric with `informative_count` informative units has no interval."""
    unit_name = formatting.get_unit_name(leaderboard, metric_key)
    unit_count = formatting.count_units(leaderboard, metric_key)
    if informative_count >= MIN_SUBJECTS:
        return f"the metric is undefined if one of the {unit_name}s is omitted"
    if informative_count == unit_count:
        return f"only {counted(unit_count, unit_name)} tested, and {MIN_SUBJECTS} are needed"
    return (
        f"only {informative_count} of the {counted(unit_count, unit_name)} are informative, and {MIN_SUBJECTS} are "
        "needed (the others have few or no samples with a label that the metric needs)"
    )


def _describe_primary_metric(leaderboard: Leaderboard) -> str:
    info = leaderboard.info
    if info.primary.startswith(GROUP_PREFIX):
        return f"The score is the mean over held-out groups ({info.holds_out}): pooling would mix their prevalences."
    if info.primary.startswith(WEIGHTED_PREFIX):
        unit_name = formatting.get_unit_name(leaderboard)
        return (
            f"One {unit_name} has {leaderboard.dominant_fraction:.0%} of the test samples and would dominate a pooled "
            f"score, so the score weights {unit_name}s equally."
        )
    return ""


def _describe_ties(leaderboard: Leaderboard) -> str:
    if leaderboard.is_tied_with_best(leaderboard.entries[0]) is None or len(leaderboard.entries) == 1:
        return ""
    return f"{formatting.TIE_HEADING}: no significant difference from the best entry (paired test, p above {ALPHA})."
