"""A leaderboard's figure: each entry's score and interval, drawn over a dot for each subject."""

from io import BytesIO
from textwrap import fill, shorten

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from painbench._utils.escaping import remove_control_characters
from painbench._utils.types import Array
from painbench.records.leaderboard import Leaderboard, LeaderboardEntry
from painbench.records.schema import LeaderboardInfo
from painbench.reporting import formatting
from painbench.reporting.style import DPI, apply_figure_style

UNIT_COLOUR = "#56b4e9"
ESTIMATE_COLOUR = "#111111"
MAX_JITTER = 0.28  # as a fraction of the distance between entries

# In inches.
FIGURE_WIDTH = 8.0
ENTRY_HEIGHT = 0.42
BOTTOM_MARGIN = 0.85
HORIZONTAL_PADDING = 0.3
TITLE_HEIGHT = 0.5
SUBTITLE_LINE_HEIGHT = 0.17
CHARACTER_WIDTH = 0.078


def render_figure(leaderboard: Leaderboard, stamp: str) -> bytes:
    """Return a PNG image with `stamp` in its metadata."""
    buffer = BytesIO()
    with apply_figure_style():
        figure = _build_figure(leaderboard)
        figure.savefig(buffer, format="png", dpi=DPI, metadata={"Comment": stamp, "Software": None})
    return buffer.getvalue()


def _build_figure(leaderboard: Leaderboard) -> Figure:
    labels = [
        fill(remove_control_characters(leaderboard.get_label(entry)), width=36, max_lines=2, placeholder="…")
        for entry in leaderboard.entries
    ]
    title = shorten(formatting.format_leaderboard_title(leaderboard.info), width=80, placeholder="…")
    subtitle = _format_subtitle(leaderboard.info, title)

    # Margins are computed here, because a layout engine would draw the figure twice.
    top_margin = TITLE_HEIGHT + SUBTITLE_LINE_HEIGHT * len(subtitle.splitlines())
    max_label_length = max(len(line) for label in labels for line in label.splitlines())
    left_margin = HORIZONTAL_PADDING + CHARACTER_WIDTH * max_label_length
    height = top_margin + ENTRY_HEIGHT * len(labels) + BOTTOM_MARGIN
    axes_width = 1 - (left_margin + HORIZONTAL_PADDING) / FIGURE_WIDTH
    axes_height = 1 - (top_margin + BOTTOM_MARGIN) / height

    figure = Figure((FIGURE_WIDTH, height))
    axes = figure.add_axes((left_margin / FIGURE_WIDTH, BOTTOM_MARGIN / height, axes_width, axes_height))
    figure.text(0.015, 1 - 0.12 / height, remove_control_characters(title), va="top", weight="bold", size=11)
    figure.text(0.015, 1 - 0.38 / height, subtitle, va="top", size=9)
    _plot_entries(figure, axes, leaderboard)

    metric = leaderboard.metric
    axes.set_yticks(np.arange(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.set_xlabel(f"{metric.label} ({'lower' if metric.is_error else 'higher'} is better)")
    axes.grid(axis="x")
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0)
    return figure


def _format_subtitle(info: LeaderboardInfo, title: str) -> str:
    sentences = []
    if info.synthetic:
        sentences.append(f"{formatting.SYNTHETIC_FIGURE_WARNING}.")
    if info.task.full_text not in title:
        sentences.append(f"Task: {info.task.full_text}.")
    sentences.append(formatting.describe_split(info))
    if info.caveats:
        sentences.append("See the caveats.")
    return fill(remove_control_characters(" ".join(sentences)), width=110)


def _plot_entries(figure: Figure, axes: Axes, leaderboard: Leaderboard) -> None:
    entries = leaderboard.entries
    positions = np.arange(len(entries))
    # Sorted, so that a dot's vertical position does not identify its subject.
    unit_scores = np.sort([_get_unit_scores(leaderboard, entry) for entry in entries], axis=1)
    jitter = np.random.RandomState(0).permutation(np.linspace(-MAX_JITTER, MAX_JITTER, unit_scores.shape[1]))
    unit_positions = positions[:, None] + jitter
    (unit_dots,) = axes.plot(
        unit_scores.ravel(), unit_positions.ravel(), "o", color=UNIT_COLOUR, markersize=4, markeredgewidth=0, alpha=0.7
    )

    estimates = [entry.get_estimate(leaderboard.primary_metric) for entry in entries]
    lower_bounds = np.array([estimate.low for estimate in estimates], dtype=float)
    upper_bounds = np.array([estimate.high for estimate in estimates], dtype=float)
    interval_lines = axes.hlines(positions, lower_bounds, upper_bounds, color=ESTIMATE_COLOUR, linewidth=2, zorder=3)
    scores = [entry.score for entry in entries]
    (score_markers,) = axes.plot(scores, positions, "D", color=ESTIMATE_COLOUR, markersize=5.5, zorder=4)

    unit_name = formatting.get_unit_name(leaderboard, leaderboard.primary_metric)
    figure.legend(
        handles=[score_markers, interval_lines, unit_dots],
        labels=["Overall score", "95% interval", f"One {unit_name}"],
        loc="lower center",
        ncols=3,
        fontsize=9,
        borderaxespad=0.1,
    )


def _get_unit_scores(leaderboard: Leaderboard, entry: LeaderboardEntry) -> Array:
    """Return each unit's mean score over seeds, or NaN if the seeds store the units in different orders."""
    seed_statistics = entry.get_statistics(leaderboard.primary_metric)
    scores: Array = np.mean([leaderboard.metric.compute_per_unit(statistics) for statistics in seed_statistics], axis=0)
    return scores if entry.format else np.full_like(scores, np.nan)
