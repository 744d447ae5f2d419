"""Plain-text formatting that pages, figures and the terminal share."""

import shlex
from collections.abc import Sequence
from math import isnan

from painbench._utils.errors import counted
from painbench._utils.numbers import format_interval, format_number
from painbench.records.entries import group_by
from painbench.records.leaderboard import Leaderboard, LeaderboardEntry
from painbench.records.schema import LeaderboardInfo
from painbench.scoring.metrics import GROUP_PREFIX, SUBJECT_PREFIX, WEIGHTED_PREFIX, get_metric
from painbench.scoring.resampling import Estimate

SYNTHETIC_WARNING = (
    "SYNTHETIC DATA: these scores come from generated data. They say nothing about pain; do not cite them."
)
SYNTHETIC_FIGURE_WARNING = "SYNTHETIC DATA, not a real result"
TIE_HEADING = "Tied with the best"
MAX_SECONDARY_METRICS = 2

_SUBJECT_OVERLAP_SENTENCES = {
    False: "No subject is in both training and test data.",
    True: "The same subjects are in training and test data.",
    None: "Subjects are not known, so the same ones may be in training and test data.",
}
_TRIAL_OVERLAP_SENTENCES = {
    False: "No trial is in both training and test data.",
    True: "Parts of the same trial are in training and test data.",
    None: "Trials are not known, so parts of one may be in training and test data.",
}


def format_estimate(estimate: Estimate, metric_key: str = "", *, signed: bool = False) -> str:
    value = format_number(estimate.value, metric_key, signed=signed)
    if estimate.low is None:
        return value
    return f"{value} ({format_interval(estimate.low, estimate.high, metric_key, signed=signed)})"


def format_metric_name(metric_key: str) -> str:
    """Return the metric's label, capitalized for use inside a sentence."""
    label = get_metric(metric_key).label
    keeps_capitals = label[1].isupper() or metric_key.endswith(("pearson", "f1"))
    return label if keeps_capitals else label.lower()


def mark_synthetic(title: str, is_synthetic: bool) -> str:
    return f"{title} (synthetic)" if is_synthetic else title


def format_dataset_title(info: LeaderboardInfo) -> str:
    title = f"{info.dataset.title}, {info.variant}" if info.variant else info.dataset.title
    return mark_synthetic(title, info.synthetic)


def format_leaderboard_title(info: LeaderboardInfo) -> str:
    return f"{format_dataset_title(info)}: {info.task.text} under {info.protocol.text}"


def describe_split(info: LeaderboardInfo) -> str:
    """Describe the measured overlap of training and test data, regardless of what the protocol claims."""
    subject_overlap = info.both_sides["subject"]
    trial_overlap = info.both_sides["trial"]
    sentences = [f"Held out: {info.holds_out}.", _SUBJECT_OVERLAP_SENTENCES[subject_overlap]]
    is_only_declared = info.declarations and trial_overlap is False
    if subject_overlap is not False and not is_only_declared:
        sentences.append(_TRIAL_OVERLAP_SENTENCES[trial_overlap])
    return " ".join([*sentences, *info.declarations])


def format_sizes(leaderboard: Leaderboard) -> dict[str, str]:
    info = leaderboard.info
    return {
        "Subjects": _format_count(info.subjects, leaderboard.tested_subject_count) if info.subjects else "unknown",
        "Samples": _format_count(info.samples, info.tested_samples),
        "Folds": f"{info.folds:,} ({info.repeats} repeats)" if info.repeats > 1 else f"{info.folds:,}",
    }


def list_header_lines(leaderboard: Leaderboard) -> list[str]:
    """Return the lines that accompany a leaderboard's scores in every output format."""
    info = leaderboard.info
    warnings = [SYNTHETIC_WARNING] if info.synthetic else []
    return [
        *warnings,
        f"Split: {info.protocol.full_text}. {describe_split(info)}",
        info.protocol.summary,
        *(f"Caveat: {caveat}" for caveat in info.caveats),
        " ".join(f"{name}: {size}." for name, size in format_sizes(leaderboard).items()),
    ]


def select_secondary_metrics(info: LeaderboardInfo) -> list[str]:
    """Return the keys of the metrics to show next to the primary one in a narrow table."""
    preferred_keys = ["balanced_accuracy", "auc", "kappa", "mae", "icc", "macro_f1", "accuracy"]
    if info.primary.startswith((SUBJECT_PREFIX, GROUP_PREFIX, WEIGHTED_PREFIX)):  # pooled scores would mislead
        preferred_keys = ["auc", "subject_mae", "subject_icc"]
    available_keys = [key for key in preferred_keys if key in info.metrics and key != info.primary]
    return available_keys[:MAX_SECONDARY_METRICS]


def format_metric_heading(leaderboard: Leaderboard, metric_key: str) -> str:
    """Return the metric's label, with its aggregation in parentheses."""
    if metric_key == "pooled_auc":
        return "AUC (pooled, no interval)"
    metric = get_metric(metric_key)
    if metric_key.startswith(WEIGHTED_PREFIX):
        return f"{metric.label} ({get_unit_name(leaderboard)}s weighted equally)"
    if metric.by_subject:
        return f"{metric.label} (mean of {_format_unit_count(leaderboard, metric_key)})"
    return f"{metric.label} (pooled)"


def format_range(values: Sequence[float], metric_key: str) -> str:
    defined_values = [value for value in values if not isnan(value)]
    if len(defined_values) < 2:
        return "n/a"
    return format_interval(min(defined_values), max(defined_values), metric_key)


def format_seed_range(leaderboard: Leaderboard, entry: LeaderboardEntry) -> str:
    """Return the number of seeds and the range of their scores, such as "3 (0.742 to 0.769)"."""
    seed_count = len(entry.records)
    if seed_count == 1:
        return "1"
    return f"{seed_count} ({format_range(entry.seed_scores, leaderboard.primary_metric)})"


def format_exclusions(info: LeaderboardInfo) -> str:
    return "; ".join(f"{reason}: {count:,}" for reason, count in info.left_out.items())


def format_tie(leaderboard: Leaderboard, entry: LeaderboardEntry) -> str:
    is_tied = leaderboard.is_tied_with_best(entry)
    if is_tied is None:
        return "n/a"
    if entry is leaderboard.entries[0]:
        return "best"
    return "yes" if is_tied else "no"


def get_unit_name(leaderboard: Leaderboard, metric_key: str = "") -> str:
    """Return the name of the unit that the metric's interval and test resample."""
    if metric_key.startswith(GROUP_PREFIX):
        return "group"
    return "subject" if leaderboard.info.subjects else "bucket"


def count_units(leaderboard: Leaderboard, metric_key: str) -> int:
    return leaderboard.info.folds if metric_key.startswith(GROUP_PREFIX) else leaderboard.tested_subject_count


def build_commands(leaderboard: Leaderboard) -> list[str]:
    """Return the commands that reproduce the entries: one for each set of entries that differ only in their model."""
    entries = [entry for entry in leaderboard.entries if _is_reproducible(entry)]
    entries = [entry for entry in entries if not entry.is_baseline] or entries  # every run includes the baseline
    entries_by_arguments = group_by(entries, lambda entry: _build_run_arguments(leaderboard.info, entry))
    commands = []
    for shared_arguments in sorted(entries_by_arguments):
        arguments = ["painbench", "run", *shared_arguments]
        for model in sorted({entry.info.model for entry in entries_by_arguments[shared_arguments]}):
            arguments += ["--model", model]
        commands.append(shlex.join(arguments))
    return commands


def _is_reproducible(entry: LeaderboardEntry) -> bool:
    return not (entry.info.external or entry.records[0].provenance.from_python or entry.version.is_outdated)


def _build_run_arguments(info: LeaderboardInfo, entry: LeaderboardEntry) -> tuple[str, ...]:
    """Return the arguments of `painbench run` for `entry`, except --model."""
    provenance = entry.records[0].provenance
    arguments = ["--dataset", provenance.dataset]
    arguments += ["--synthetic"] if info.synthetic else ["--data", "PATH"]
    arguments += ["--task", info.task.text, "--protocol", info.protocol.text, *info.flags]
    arguments += ["--plugin", "PATH"] * provenance.plugin_files
    if entry.info.features:
        arguments += ["--features", entry.info.features]
    seeds = [record.seed for record in entry.records]
    if seeds != [0]:
        for seed in seeds:
            arguments += ["--seed", str(seed)]
    return tuple(arguments)


def _format_count(total_count: int, tested_count: int) -> str:
    return f"{total_count:,} ({tested_count:,} tested)" if tested_count < total_count else f"{total_count:,}"


def _format_unit_count(leaderboard: Leaderboard, metric_key: str) -> str:
    """Return the number of units that a mean is taken over, such as "24 of 25 subjects"."""
    unit_count = count_units(leaderboard, metric_key)
    total_text = counted(unit_count, get_unit_name(leaderboard, metric_key))
    statistics = leaderboard.entries[0].get_statistics(metric_key)[0]
    defined_count = sum(not isnan(score) for score in get_metric(metric_key).compute_per_unit(statistics))
    return total_text if defined_count == unit_count else f"{defined_count:,} of {total_text}"
