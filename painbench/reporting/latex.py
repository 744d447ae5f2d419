"""Renders a leaderboard as a LaTeX table, with its split in the caption. The table needs no LaTeX package."""

from painbench._utils.escaping import escape_latex
from painbench.records.leaderboard import Leaderboard, LeaderboardEntry
from painbench.reporting import footnotes, formatting
from painbench.reporting.view_models import Ranking

_TIE_HEADING = r"\shortstack[r]{Tied with \\ the best}"


def render_latex_table(leaderboard: Leaderboard) -> str:
    ranking = Ranking(leaderboard)
    score_columns = [
        ranking.get_metric_column(leaderboard.primary_metric),
        *ranking.secondary_metrics,
        *ranking.slices,
        *ranking.seeds,
    ]

    def format_cells(entry: LeaderboardEntry) -> list[str]:
        label = escape_latex(ranking.model.format_cell(entry))
        scores = [column.format_cell(entry).replace("-", "$-$") for column in score_columns]
        return [ranking.rank.format_cell(entry), label, *scores, ranking.tie.format_cell(entry)]

    left_headings = [ranking.rank.heading, ranking.model.heading]
    right_headings = [*(_render_two_line_heading(column.heading) for column in score_columns), _TIE_HEADING]
    alignment = "l" * len(left_headings) + "r" * len(right_headings)
    lines = [
        r"\begin{table*}",
        r"\centering\small",
        rf"\caption{{{escape_latex(_format_caption(leaderboard))}}}",
        rf"\label{{tab:painbench-{leaderboard.info.id}}}",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\hline",
        " & ".join([*left_headings, *right_headings]) + r" \\ \hline",
        *(" & ".join(format_cells(entry)) + r" \\" for entry in leaderboard.entries),
        r"\hline",
        r"\end{tabular}",
        r"\end{table*}",
    ]
    return "\n".join(lines)


def _render_two_line_heading(heading: str) -> str:
    return r"\shortstack[r]{" + escape_latex(heading).replace(" (", r" \\ (", count=1) + "}"


def _format_caption(leaderboard: Leaderboard) -> str:
    info = leaderboard.info
    unit_name = formatting.get_unit_name(leaderboard, info.primary)
    sentences = [
        f"{formatting.format_dataset_title(info)}: {info.task.full_text}.",
        *formatting.list_header_lines(leaderboard),
        f"In parentheses: 95% intervals from the jackknife over {unit_name}s.",
        *footnotes.describe_ranking(leaderboard),
        f"painbench leaderboard {info.id}.",
    ]
    return " ".join(filter(None, sentences))
