"""The figures of the analysis `selection`."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from painbench_analyses.selection_search import STOPPING_RULES, FeatureSearch

# Shape and size. The star fits inside the circle, because both rules often stop at the same point.
RULE_MARKERS = {"first-peak": ("o", 15), "best": ("*", 12)}


def plot_task(title: str, searches: Sequence[FeatureSearch], frequencies: pd.DataFrame) -> Figure:
    """Plot the score by feature count, next to the selection frequencies of the features."""
    figure = Figure((10, max(5, 1.4 + 0.3 * len(frequencies))), layout="constrained")
    curve_axes, frequency_axes = figure.subplots(1, 2, width_ratios=[3, 2])
    figure.suptitle(f"Feature selection for {title}")
    _draw_score_curves(curve_axes, searches)
    for model_index, model in enumerate(frequencies):
        positions, height = _compute_bar_layout(
            group_count=len(frequencies), bar_index=model_index, bar_count=len(searches)
        )
        frequency_axes.barh(positions, frequencies[model], height, color=f"C{model_index}")
    frequency_axes.set_yticks(range(len(frequencies)), frequencies.index)
    frequency_axes.set(title="Most often selected", xlabel="Share of folds (first peak)", xlim=(0, 1))
    frequency_axes.invert_yaxis()
    figure.legend(loc="outside lower center", ncols=3)
    return figure


def plot_task_overview(searches_by_task: Mapping[str, Sequence[FeatureSearch]], protocol: str) -> Figure:
    """Plot scores as bars, and feature counts as markers on a second axis."""
    figure = Figure((max(8, 2.2 * len(searches_by_task)), 4.8), layout="constrained")
    score_axes = figure.subplots()
    count_axes = score_axes.twinx()
    searches_by_model = list(zip(*searches_by_task.values(), strict=True))
    for model_index, searches in enumerate(searches_by_model):
        for rule_index, rule in enumerate(STOPPING_RULES):
            results = [search.inner_fold_results[rule] for search in searches]
            positions, width = _compute_bar_layout(
                group_count=len(results),
                bar_index=model_index * len(STOPPING_RULES) + rule_index,
                bar_count=len(searches_by_model) * len(STOPPING_RULES),
            )
            scores = [result.score for result in results]
            lower_bounds = [result.low for result in results]
            upper_bounds = [result.high for result in results]
            feature_counts = [result.mean_feature_count for result in results]
            colour = (f"C{model_index}", 0.45 + 0.4 * rule_index)
            score_axes.bar(positions, scores, width, color=colour, label=f"{searches[0].model}, {rule}")
            score_axes.vlines(np.subtract(positions, width / 5), lower_bounds, upper_bounds, colors="0.3", linewidth=1)
            # Offset from the error bar, so that the marker is not mistaken for its point estimate.
            (count_markers,) = count_axes.plot(np.add(positions, width / 4), feature_counts, "kD", mfc="white", ms=5)
    count_markers.set_label("Features (right axis)")

    first_model_searches = searches_by_model[0]
    centres = np.arange(len(searches_by_task))
    chance_levels = [search.chance_level for search in first_model_searches]
    chance_lines = score_axes.hlines(
        chance_levels, centres - 0.45, centres + 0.45, colors="black", linestyles=":", label="Chance"
    )
    score_axes.set_xticks(centres, list(searches_by_task))
    score_axes.set(xlabel="Task", ylabel="Balanced accuracy, with 95% interval", ylim=(0, 1))
    score_axes.set_title(f"Accuracy and number of features under {protocol}, stopped on the inner folds")
    max_features = len(first_model_searches[0].curve)
    count_axes.set(ylabel="Mean number of features", ylim=(0, 1.05 * max_features))
    count_axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    count_axes.spines["right"].set_visible(True)
    handles = [*score_axes.containers, chance_lines, count_markers]
    score_axes.legend(handles=handles, loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=3)
    return figure


def _draw_score_curves(axes: Axes, searches: Sequence[FeatureSearch]) -> None:
    for model_index, search in enumerate(searches):
        colour = f"C{model_index}"
        feature_counts = [result.mean_feature_count for result in search.curve]
        scores = [result.score for result in search.curve]
        lower_bounds = [result.low for result in search.curve]
        upper_bounds = [result.high for result in search.curve]
        axes.plot(feature_counts, scores, ".-", color=colour, label=search.model)
        axes.fill_between(feature_counts, lower_bounds, upper_bounds, color=colour, alpha=0.12, linewidth=0)
        for rule, result in search.oracle_results.items():
            axes.add_line(_build_rule_marker(rule, [result.mean_feature_count], [result.score], colour))
    for rule in STOPPING_RULES:
        legend_marker = _build_rule_marker(rule, [], [], "black")
        legend_marker.set_label(f"{rule} of the test scores: optimistic")
        axes.add_line(legend_marker)
    axes.axhline(searches[0].chance_level, color="black", linestyle=":", label="Chance")
    axes.set(title="Test score", xlabel="Number of features", ylabel="Balanced accuracy, with 95% interval")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _build_rule_marker(rule: str, feature_counts: list[float], scores: list[float], colour: str) -> Line2D:
    shape, size = RULE_MARKERS[rule]
    face_colour = colour if rule == "best" else "none"
    return Line2D(
        feature_counts, scores, linestyle="", marker=shape, markersize=size, color=colour, markerfacecolor=face_colour
    )


def _compute_bar_layout(*, group_count: int, bar_index: int, bar_count: int) -> tuple[list[float], float]:
    """Return the position of bar `bar_index` in each group of `bar_count` bars, and the bar width."""
    width = 0.8 / bar_count
    offset = (bar_index - (bar_count - 1) / 2) * width
    return [group_index + offset for group_index in range(group_count)], width
