"""Terminal output of leaderboards and comparisons, in 80 columns, with the split above the scores."""

from textwrap import fill

from rich import box
from rich.console import Console
from rich.table import Table

from painbench._utils.escaping import remove_control_characters
from painbench._utils.numbers import format_number
from painbench.api.results import Results
from painbench.records.comparison import Comparison
from painbench.records.leaderboard import Leaderboard
from painbench.reporting import footnotes, formatting
from painbench.reporting.view_models import Ranking
from painbench.scoring.metrics import get_metric
from painbench.scoring.resampling import Estimate

MAX_WIDTH = 80
MAX_GROUPS_SHOWN = 6
_STYLE_BY_PREFIX = {"SYNTHETIC DATA": "bold yellow", "Split": "bold", "Caveat": "yellow"}


def show_results(results: Results) -> None:
    console = _create_console()
    for leaderboard in results.leaderboards:
        console.print()
        console.print(remove_control_characters(_format_title(leaderboard)), style="bold")
        for line in _list_header_lines(leaderboard):
            prefix = line.partition(":")[0]
            console.print(remove_control_characters(line), style=_STYLE_BY_PREFIX.get(prefix, ""))
        console.print("", _build_ranking_table(leaderboard), "", sep="\n")
        if leaderboard.group_scores and leaderboard.info.folds <= MAX_GROUPS_SHOWN:
            console.print(_build_group_table(leaderboard), "", sep="\n")
        for line in [*_describe_seed_ranges(leaderboard), *footnotes.describe_ranking(leaderboard)]:
            console.print(remove_control_characters(line))
        if results.out:
            console.print(f"Leaderboard: {leaderboard.info.id}")
            console.print(f"Page: {results.out / leaderboard.page}", soft_wrap=True)


def show_comparison(leaderboard: Leaderboard, comparison: Comparison) -> None:
    metric = comparison.metric
    better_direction = "lower" if get_metric(metric).is_error else "higher"
    difference = Estimate(comparison.difference, comparison.low, comparison.high)
    lines = [
        _format_title(leaderboard),
        *formatting.list_header_lines(leaderboard),
        *footnotes.list_warnings(leaderboard),
        "",
        f"{formatting.format_metric_heading(leaderboard, metric)}, {better_direction} is better:",
        f"  {format_number(comparison.first_score, metric)}  {comparison.first}",
        f"  {format_number(comparison.second_score, metric)}  {comparison.second}",
        f"Difference, with its 95% interval: {formatting.format_estimate(difference, metric, signed=True)}",
    ]
    if comparison.p is None:
        lines.append(comparison.note)
    else:
        entry_count = len(leaderboard.entries)
        lines.append(f"p = {comparison.p:.4f} if you chose this pair before you saw the scores.")
        lines.append(
            f"p = {comparison.p_adjusted:.4f} if you selected it from the leaderboard's {entry_count} entries."
        )
    console = _create_console()
    for line in lines:
        console.print(remove_control_characters(line))


def _format_title(leaderboard: Leaderboard) -> str:
    return f"{formatting.format_dataset_title(leaderboard.info)}: {leaderboard.info.task.full_text}"


def _list_header_lines(leaderboard: Leaderboard) -> list[str]:
    lines = list(formatting.list_header_lines(leaderboard))
    if leaderboard.info.left_out:
        lines.append(f"Excluded: {formatting.format_exclusions(leaderboard.info)}.")
    featurizers = {entry.info.features for entry in leaderboard.entries if entry.info.inputs}
    if len(featurizers) == 1:
        lines.append(f"Features: {featurizers.pop() or 'the raw input'}.")
    elif featurizers:
        lines.append("Features: in parentheses after each model; otherwise the raw input.")
    return lines


def _describe_seed_ranges(leaderboard: Leaderboard) -> list[str]:
    """Return a line for each entry whose score differs between seeds."""
    lines = []
    for entry in leaderboard.entries:
        if len(set(entry.seed_scores)) > 1:
            score_range = formatting.format_range(entry.seed_scores, leaderboard.info.primary)
            lines.append(f"{leaderboard.get_label(entry)} (mean over {len(entry.records)} seeds; range {score_range})")
    return lines


def _build_ranking_table(leaderboard: Leaderboard) -> Table:
    ranking = Ranking(leaderboard, is_compact=True)
    fixed_columns = [ranking.score, ranking.interval, ranking.tie]
    extra_columns = ranking.slices[:2] or ranking.secondary_metrics[:1]
    table = _create_table()
    table.add_column(ranking.rank.heading, no_wrap=True)
    table.add_column(ranking.model.heading, overflow="fold")
    for column in fixed_columns:
        table.add_column(fill(column.heading, width=12), justify="right", no_wrap=True)
    for column in extra_columns:
        table.add_column(remove_control_characters(column.heading), justify="right", max_width=10)
    columns = [ranking.rank, ranking.model, *fixed_columns, *extra_columns]
    for entry in leaderboard.entries:
        cells = [remove_control_characters(column.format_cell(entry)) for column in columns]
        table.add_row(*cells, style="dim" if entry.info.baseline else "")
    return table


def _build_group_table(leaderboard: Leaderboard) -> Table:
    table = _create_table()
    table.add_column("Model", overflow="fold")
    for group_name in next(iter(leaderboard.group_scores.values())):
        table.add_column(remove_control_characters(group_name), justify="right", overflow="fold")
    for entry in leaderboard.entries:
        scores = leaderboard.group_scores.get(entry.key, {}).values()
        cells = [format_number(score, leaderboard.info.primary) for score in scores]
        table.add_row(remove_control_characters(leaderboard.get_label(entry)), *cells)
    return table


def _create_table() -> Table:
    return Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)


def _create_console() -> Console:
    console = Console(markup=False, emoji=False, highlight=False)
    console.width = min(console.width, MAX_WIDTH)
    return console
