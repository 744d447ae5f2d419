"""Renders each dataset's page, which compares its leaderboards, and the index page of all datasets."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from painbench._utils.numbers import format_interval, format_number
from painbench.core.specs import Published
from painbench.records.analysis_schema import AnalysisRecord
from painbench.records.entries import EntryKey, group_by, label_versions
from painbench.records.leaderboard import Leaderboard, LeaderboardEntry, can_pair
from painbench.records.schema import DatasetInfo, LeaderboardInfo
from painbench.reporting import footnotes, formatting
from painbench.reporting.markdown import (
    escape_markdown,
    join_blocks,
    render_bullets,
    render_caveat,
    render_quote,
    render_table,
)
from painbench.scoring.metrics import GROUP_PREFIX, get_metric
from painbench.scoring.resampling import estimate_difference

_UNSEEN_SUBJECTS_BY_OVERLAP = {False: "yes", True: "no", None: "unknown"}


@dataclass(frozen=True)
class DatasetSummary:
    """The leaderboards and analyses of one dataset, either real or synthetic."""

    directory: Path
    dataset: DatasetInfo
    synthetic: bool
    leaderboards: Sequence[Leaderboard]
    analyses: Sequence[AnalysisRecord]


def summarize_datasets(leaderboards: Sequence[Leaderboard], analyses: Sequence[AnalysisRecord]) -> list[DatasetSummary]:
    """Return a summary per dataset directory. Its description is from its first leaderboard, or else last analysis."""
    leaderboards_by_directory = group_by(leaderboards, lambda leaderboard: leaderboard.info.directory)
    analyses_by_directory = group_by(analyses, lambda analysis: analysis.directory)
    sources: list[AnalysisRecord | LeaderboardInfo] = list(analyses)
    sources += [leaderboard.info for leaderboard in reversed(leaderboards)]
    summaries = {
        source.directory: DatasetSummary(
            directory=source.directory,
            dataset=source.dataset,
            synthetic=source.synthetic,
            leaderboards=leaderboards_by_directory.get(source.directory, []),
            analyses=analyses_by_directory.get(source.directory, []),
        )
        for source in sources
        if source.dataset
    }
    return [summaries[directory] for directory in sorted(summaries)]


def render_index_page(summaries: Sequence[DatasetSummary], analyses_without_dataset: Sequence[AnalysisRecord]) -> str:
    blocks = [
        "# Leaderboards",
        "A score depends on its split, so each leaderboard is one task under one protocol, "
        "and nothing is ranked across leaderboards.",
    ]
    for is_synthetic, section_summaries in sorted(group_by(summaries, lambda summary: summary.synthetic).items()):
        if is_synthetic:
            blocks += ["## Synthetic datasets", render_quote([f"**{formatting.SYNTHETIC_WARNING}**"])]
        else:
            blocks.append("## Real data")
        for summary in section_summaries:
            blocks.append(f"### [{escape_markdown(summary.dataset.title)}]({summary.directory.as_posix()}/README.md)")
            blocks.append(_render_leaderboard_table(summary.leaderboards, page_directory=Path()))
    blocks += _render_analyses(analyses_without_dataset)
    return join_blocks(blocks)


def render_dataset_page(summary: DatasetSummary) -> str:
    dataset = summary.dataset
    warnings = [f"**{formatting.SYNTHETIC_WARNING}**"] if summary.synthetic else []
    notes = list(dataset.notes)
    if dataset.citation:
        notes.append(f"Cite: {dataset.citation}")
    path_to_root = "../" * len(summary.directory.parts)
    return join_blocks(
        [
            f"# {formatting.mark_synthetic(escape_markdown(dataset.title), summary.synthetic)}",
            render_quote(warnings),
            escape_markdown(dataset.summary),
            render_bullets(escape_markdown(note) for note in notes if note),
            "## Leaderboards",
            _render_leaderboard_table(summary.leaderboards, page_directory=summary.directory),
            *_render_protocol_comparisons(summary.leaderboards),
            *_render_analyses(summary.analyses),
            *_render_published_scores(dataset.published),
            f"[All leaderboards]({path_to_root}README.md)",
        ]
    )


def _render_analyses(records: Sequence[AnalysisRecord]) -> Iterator[str]:
    if records:
        yield "## Analyses"
        yield render_bullets(map(_render_analysis_link, records))


def _render_analysis_link(record: AnalysisRecord) -> str:
    text = f"[{escape_markdown(record.analysis)}]({record.page.relative_to(record.directory).as_posix()})"
    settings = ", ".join(filter(None, [record.task, *record.protocols]))
    if settings:
        text += f" ({escape_markdown(settings)})"
    if record.summary:
        text += f": {escape_markdown(record.summary)}"
    return text


def _render_task_name(info: LeaderboardInfo) -> str:
    return escape_markdown(f"{info.task.full_text} ({info.variant})" if info.variant else info.task.full_text)


def _render_leaderboard_table(leaderboards: Sequence[Leaderboard], page_directory: Path) -> str:
    def format_cells(leaderboard: Leaderboard) -> list[str]:
        info = leaderboard.info
        best_entry = leaderboard.entries[0]
        best_score = f"{formatting.format_metric_name(info.primary)} {format_number(best_entry.score, info.primary)}"
        estimate = best_entry.get_estimate(info.primary)
        return [
            _render_task_name(info),
            f"[{escape_markdown(info.protocol.text)}]({leaderboard.page.relative_to(page_directory).as_posix()})",
            escape_markdown(info.holds_out),
            _UNSEEN_SUBJECTS_BY_OVERLAP[info.both_sides["subject"]],
            str(len(info.caveats) or "none"),
            formatting.format_sizes(leaderboard)["Subjects"],
            f"{escape_markdown(leaderboard.get_label(best_entry))}: {best_score}",
            format_interval(estimate.low, estimate.high, info.primary),
        ]

    if not leaderboards:
        return "No leaderboards yet."
    header = ["Task", "Protocol", "Held out", "Unseen subjects", "Caveats", "Subjects", "Best entry", "95% interval"]
    return render_table(header, map(format_cells, leaderboards))


def _render_protocol_comparisons(leaderboards: Sequence[Leaderboard]) -> Iterator[str]:
    cohorts = group_by(leaderboards, lambda leaderboard: (leaderboard.info.cohort, leaderboard.primary_metric))
    blocks = [block for cohort in cohorts.values() if len(cohort) > 1 for block in _render_cohort_comparison(cohort)]
    if blocks:
        yield "## The same models under different splits"
        yield (
            "A gap is the score under one protocol minus the score under the first, on the subjects that both tested, "
            "with a 95% interval. It can have either sign. If a protocol tests only some trials, the choice of trials "
            "contributes to the gap. If it reserves trials for calibration, no gap is reported."
        )
        yield from blocks


def _render_cohort_comparison(leaderboards: Sequence[Leaderboard]) -> Iterator[str]:
    labels = _label_shared_entries(leaderboards)
    if not labels:
        return
    reference_info = leaderboards[0].info
    metric_key = reference_info.primary
    header = ["Model", escape_markdown(reference_info.protocol.text)]
    for leaderboard in leaderboards[1:]:
        header += [escape_markdown(leaderboard.protocol), "Gap"]

    reference_entries, *other_entries = [
        {entry.key: entry for entry in leaderboard.entries} for leaderboard in leaderboards
    ]
    rows = []
    for entry_key, label in labels.items():
        reference = reference_entries.get(entry_key)
        row = [escape_markdown(label), _format_score(reference, metric_key)]
        for entries_by_key in other_entries:
            entry = entries_by_key.get(entry_key)
            row += [_format_score(entry, metric_key), _format_gap(entry, reference, metric_key)]
        rows.append(row)

    caveats = dict.fromkeys(caveat for leaderboard in leaderboards for caveat in leaderboard.info.caveats)
    formats = {record.format for leaderboard in leaderboards for record in leaderboard.records}
    yield f"### {_render_task_name(reference_info)}: {formatting.format_metric_name(metric_key)}"
    yield render_quote(map(render_caveat, caveats))
    yield render_table(header, rows, left_aligned=[0])
    if len(formats) > 1:
        yield footnotes.MIXED_FORMATS_NOTE


def _label_shared_entries(leaderboards: Sequence[Leaderboard]) -> dict[EntryKey, str]:
    """Return the labels of the entries that are on more than one of `leaderboards`."""
    entries = [entry for leaderboard in leaderboards for entry in leaderboard.entries]
    leaderboard_counts = Counter(entry.key for entry in entries)
    labels = label_versions([entry.version for entry in entries])
    return {key: label for key, label in labels.items() if leaderboard_counts[key] > 1}


def _format_score(entry: LeaderboardEntry | None, metric_key: str) -> str:
    return format_number(entry.score if entry else None, metric_key)


def _format_gap(entry: LeaderboardEntry | None, reference: LeaderboardEntry | None, metric_key: str) -> str:
    if entry is None or reference is None:
        return "n/a"
    if entry.leaderboard.info.caveats != reference.leaderboard.info.caveats or metric_key.startswith(GROUP_PREFIX):
        return "n/a"
    if not can_pair(entry, reference):
        return "not paired"
    variance_factor = max(entry.leaderboard.variance_factor, reference.leaderboard.variance_factor)
    gap = estimate_difference(
        get_metric(metric_key), entry.get_statistics(metric_key), reference.get_statistics(metric_key), variance_factor
    )
    return formatting.format_estimate(gap, metric_key, signed=True)


def _render_published_scores(scores: Sequence[Published]) -> Iterator[str]:
    if not scores:
        return
    yield "## Published scores"
    yield (
        "As reported by their authors, on the real data. painbench did not check their folds, and their subjects, "
        "inputs and metrics vary, so they are ranked neither with the leaderboards above nor with each other."
    )
    header = ["Task", "Study", "Subjects", "Inputs", "Metric", "Value", "Source", "Note"]
    for protocol, protocol_scores in group_by(scores, lambda score: score.protocol).items():
        yield f"### Protocol: {escape_markdown(protocol)}"
        yield render_table(header, map(_format_published_cells, protocol_scores))


def _format_published_cells(score: Published) -> list[str]:
    cells = [
        score.task,
        score.study,
        score.subjects or "",
        score.inputs,
        score.metric,
        score.value,
        score.source,
        score.note,
    ]
    return [escape_markdown(str(cell)) for cell in cells]
