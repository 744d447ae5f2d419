"""Renders a leaderboard's page, which states the split before the ranking."""

from collections.abc import Iterator
from itertools import batched

import numpy as np

from painbench._utils.errors import counted
from painbench._utils.numbers import format_number
from painbench.records.leaderboard import Leaderboard, LeaderboardEntry
from painbench.reporting import footnotes, formatting
from painbench.reporting.markdown import (
    escape_markdown,
    join_blocks,
    render_bullets,
    render_caveat,
    render_code_block,
    render_quote,
    render_table,
)
from painbench.reporting.view_models import Ranking
from painbench.scoring.classification import POSITIVE_CLASS
from painbench.scoring.metrics import get_metric
from painbench.scoring.support import MIN_SUBJECTS

MAX_CLASSES_SHOWN = 12
GROUPS_PER_TABLE = 8
METRICS_IN_FIRST_TABLE = 4


def render_leaderboard_page(leaderboard: Leaderboard) -> str:
    return join_blocks(
        [
            *_render_header(leaderboard),
            *_render_ranking(leaderboard),
            *_render_groups(leaderboard),
            *_render_superseded_entries(leaderboard),
            *_render_other_metrics(leaderboard),
            *_render_confusion_matrices(leaderboard),
            *_render_provenance(leaderboard),
        ]
    )


def _render_header(leaderboard: Leaderboard) -> Iterator[str]:
    info = leaderboard.info
    yield f"# {escape_markdown(formatting.format_leaderboard_title(info))}"
    if info.synthetic:
        yield render_quote([f"**{formatting.SYNTHETIC_WARNING}**"])
    split_description = escape_markdown(formatting.describe_split(info))
    yield render_quote(
        [
            f"**Split: {escape_markdown(info.protocol.full_text)}. {split_description}**",
            escape_markdown(info.protocol.summary),
            *map(render_caveat, info.caveats),
            "Compare these scores only with others on this page.",
        ]
    )
    summary = {
        "Task": info.task.full_text,
        **formatting.format_sizes(leaderboard),
        "Caveats": str(len(info.caveats) or "none"),
        "Leaderboard": info.id,
    }
    yield render_table(list(summary), [[escape_markdown(value) for value in summary.values()]])
    notes = [info.task.summary, _describe_classes(leaderboard)]
    if info.left_out:
        notes.append(f"Excluded: {formatting.format_exclusions(info)}.")
    notes += info.dataset.notes
    yield render_bullets(escape_markdown(note) for note in notes if note)
    commands = formatting.build_commands(leaderboard)
    if commands:
        yield "To reproduce it:"
        yield render_code_block(commands)


def _describe_classes(leaderboard: Leaderboard) -> str:
    info = leaderboard.info
    if not info.classes:
        return ""
    class_counts = leaderboard.records[0].statistics["confusion"].sum(axis=(0, 2))
    fractions = class_counts / class_counts.sum()
    prevalences = ", ".join(f"{name} {fraction:.1%}" for name, fraction in zip(info.classes, fractions, strict=True))
    if not info.ordered:
        return f"Classes, with their prevalence: {prevalences}. Their order is not known, so no metric assumes one."
    description = f"Classes in order, with their prevalence: {prevalences}."
    if len(info.classes) == 2:
        description += f" The positive class is {info.classes[POSITIVE_CLASS]}."
    return description


def _render_ranking(leaderboard: Leaderboard) -> Iterator[str]:
    ranking = Ranking(leaderboard)
    # ICC ignores an offset, and a constant prediction can have a low MAE, so regression always shows both.
    secondary_metrics = [] if leaderboard.info.classes else ranking.secondary_metrics
    columns = [ranking.interval, ranking.tie, *secondary_metrics, *ranking.slices, ranking.fold_range, *ranking.seeds]

    def format_cells(entry: LeaderboardEntry) -> list[str]:
        label = _render_label(entry)
        return [
            ranking.rank.format_cell(entry),
            f"{label} *(baseline)*" if entry.is_baseline else label,
            f"**{ranking.score.format_cell(entry)}**",
            *(column.format_cell(entry) for column in columns),
        ]

    header = [escape_markdown(column.heading) for column in (ranking.rank, ranking.model, ranking.score, *columns)]
    yield "## Ranking"
    yield render_table(header, map(format_cells, leaderboard.entries), left_aligned=[0, 1])
    yield render_bullets(_list_ranking_notes(leaderboard))
    metric_name = formatting.format_metric_name(leaderboard.primary_metric)
    unit_name = formatting.get_unit_name(leaderboard, leaderboard.primary_metric)
    yield f"![Each entry's {metric_name} with its interval, and a dot per {unit_name}]({leaderboard.page.stem}.png)"


def _list_ranking_notes(leaderboard: Leaderboard) -> list[str]:
    notes = ["Lower is better." if leaderboard.metric.is_error else "Higher is better."]
    notes += map(escape_markdown, footnotes.describe_ranking(leaderboard))
    for label, estimate in leaderboard.entries[0].slices.items():
        if estimate.low is None:
            notes.append(f"No interval for {escape_markdown(label)}: fewer than {MIN_SUBJECTS} informative subjects.")
    notes.append("The best score among many models is optimistically biased: expect a worse score on new data.")
    unit_name = formatting.get_unit_name(leaderboard, leaderboard.primary_metric)
    notes.append(f"Intervals come from the jackknife over {unit_name}s. {_describe_variance_factor(leaderboard)}")
    fold_note = "The range over folds is not a confidence interval."
    if leaderboard.info.repeats > 1:
        fold_note += " Repeats of the split add no subjects, so they are not counted as independent data."
    notes.append(fold_note)
    return notes


def _describe_variance_factor(leaderboard: Leaderboard) -> str:
    if leaderboard.info.within_subject:
        return "No two subjects' models share training data."
    return f"Their variance is multiplied by {leaderboard.variance_factor:.2f} to correct for shared training data."


def _render_groups(leaderboard: Leaderboard) -> Iterator[str]:
    info = leaderboard.info
    group_scores = leaderboard.group_scores
    if not group_scores:
        return
    yield f"## Each held-out {escape_markdown(info.holds_out)}"
    description = f"The {formatting.format_metric_name(info.primary)} on each group."
    if not info.group_names:
        description += " Groups are numbered by score, since a name could identify one person."
    yield description
    entries = [entry for entry in leaderboard.entries if entry.key in group_scores]
    for group_names in batched(group_scores[entries[0].key], GROUPS_PER_TABLE, strict=False):
        rows = []
        for entry in entries:
            scores = [format_number(group_scores[entry.key][name], info.primary) for name in group_names]
            rows.append([_render_label(entry), *scores])
        yield render_table(["Model", *map(escape_markdown, group_names)], rows, left_aligned=[0])


def _render_superseded_entries(leaderboard: Leaderboard) -> Iterator[str]:
    if not leaderboard.superseded_entries:
        return
    metric_key = leaderboard.primary_metric
    yield "## Superseded entries"
    yield "A later run of each gave different results or detected leakage. Their records are kept, but not ranked."
    rows = [[_render_label(entry), format_number(entry.score, metric_key)] for entry in leaderboard.superseded_entries]
    yield render_table(["Model", formatting.format_metric_heading(leaderboard, metric_key)], rows, left_aligned=[0])


def _render_other_metrics(leaderboard: Leaderboard) -> Iterator[str]:
    metric_keys = [key for key in leaderboard.entries[0].estimates if key != leaderboard.primary_metric]
    # Pooled AUC goes in the table of means, next to the mean AUC.
    mean_keys = [key for key in metric_keys if key == "pooled_auc" or get_metric(key).by_subject]
    pooled_keys = [key for key in metric_keys if key not in mean_keys]
    yield "## Other metrics"
    yield "With 95% intervals. A pooled metric is computed once, over all test predictions."
    for table_keys in (pooled_keys[:METRICS_IN_FIRST_TABLE], pooled_keys[METRICS_IN_FIRST_TABLE:], mean_keys):
        if table_keys:
            yield _render_metric_table(leaderboard, table_keys)
    interval_keys = [key for key in metric_keys if key != "pooled_auc"]
    yield render_bullets(footnotes.explain_missing_intervals(leaderboard, interval_keys))
    if "pooled_auc" in metric_keys:
        yield (
            f"The mean AUC ranks samples within one {formatting.get_unit_name(leaderboard)} and fold. Pooled AUC, "
            "which papers report, mixes the scores of different folds' models, so its chance level can differ from 0.5."
        )


def _render_metric_table(leaderboard: Leaderboard, metric_keys: list[str]) -> str:
    header = ["Model", *(formatting.format_metric_heading(leaderboard, key) for key in metric_keys)]
    rows = [
        [_render_label(entry), *(formatting.format_estimate(entry.estimates[key], key) for key in metric_keys)]
        for entry in leaderboard.entries
    ]
    return render_table(header, rows, left_aligned=[0])


def _render_confusion_matrices(leaderboard: Leaderboard) -> Iterator[str]:
    class_names = [escape_markdown(name) for name in leaderboard.info.classes]
    if not 0 < len(class_names) <= MAX_CLASSES_SHOWN:
        return
    yield "## Confusion matrices"
    yield "Rows are true classes and columns are predicted classes. Counts are summed over repeats and seeds."
    for entry in leaderboard.entries:
        confusion = np.sum([record.statistics["confusion"].sum(axis=0) for record in entry.records], axis=0)
        rows = []
        for class_name, counts in zip(class_names, confusion, strict=True):
            class_size = max(counts.sum(), 1)
            rows.append([f"**{class_name}**", *(f"{count:,.0f} ({count / class_size:.0%})" for count in counts)])
        yield render_table([_render_label(entry), *class_names], rows, left_aligned=[0])


def _render_provenance(leaderboard: Leaderboard) -> Iterator[str]:
    info = leaderboard.info
    yield "## Provenance"
    header = ["Model", "Package", "Features", "Input", "Input digest", "Seeds"]
    yield render_table(header, map(_format_provenance_cells, leaderboard.entries))
    input_notes = dict.fromkeys(
        (entry.info.inputs, note) for entry in leaderboard.entries for note in entry.records[0].provenance.notes
    )
    has_several_inputs = len({inputs for inputs, _ in input_notes}) > 1
    notes = [f"{inputs}: {note}" if has_several_inputs else note for inputs, note in input_notes]
    yield render_bullets(map(escape_markdown, notes))
    yield escape_markdown(f"The dataset is from {info.task.package}, and the protocol from {info.protocol.package}.")
    record_count = counted(len(leaderboard.records), "record")
    yield f"Generated from {record_count}. See also [this dataset's other leaderboards](README.md)."


def _format_provenance_cells(entry: LeaderboardEntry) -> list[str]:
    packages = {record.provenance.package for record in entry.records}
    featurizer_packages = {record.provenance.featurizer_package for record in entry.records}
    cells = [
        entry.leaderboard.get_label(entry),
        ", ".join(sorted(filter(None, packages | featurizer_packages))),
        entry.info.features,
        entry.info.inputs,
        entry.key.data,
        ", ".join(str(record.seed) for record in entry.records),
    ]
    placeholder = "unknown" if entry.info.external else "none"
    return [escape_markdown(cell or placeholder) for cell in cells]


def _render_label(entry: LeaderboardEntry) -> str:
    return escape_markdown(entry.leaderboard.get_label(entry))
