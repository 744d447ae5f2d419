"""The figures of the analysis `subgroups`."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from scipy.spatial.distance import squareform

from painbench_analyses.subgroups_distances import PermutationResult

ALPHA = 0.05
DISTANCE_LABEL = "Wasserstein distance (prior SDs)"
_MAX_TICK_LABELS = 25


def plot_mean_distances(results: Sequence[PermutationResult]) -> Figure:
    labels = [f"{result.grouping.title} ({len(result.grouping.group_names)} groups)" for result in results]
    quantile = 1 - ALPHA / len(results)  # the same correction as in the summary table
    critical_values = [np.quantile(result.null_mean_distances, quantile) for result in results]
    null_means = [result.null_mean_distances.mean() for result in results]
    observed_distances = [result.mean_distance for result in results]

    figure = Figure((7, 1.7 + 0.4 * len(results)), layout="constrained")
    axes = figure.subplots()
    axes.barh(labels, critical_values, height=0.6, color="#dddddd", label=f"{100 * quantile:.4g}% of permutations")
    axes.scatter(null_means, labels, s=150, c="grey", marker="|", label="mean of the permutations")
    axes.scatter(observed_distances, labels, s=45, label="observed", zorder=3)
    axes.set(title="Mean distance between groups, compared with chance", xlabel=DISTANCE_LABEL, ylabel="Grouped by")
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.grid(axis="x")
    figure.legend(loc="outside lower center", ncols=3)
    return figure


def plot_dimension_distances(results: Sequence[PermutationResult]) -> Figure:
    distances = np.array([result.dimension_distances for result in results])
    dimension_count = distances.shape[1]
    figure = Figure((7, 1.8 + 0.35 * len(results)), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(distances, vmin=0, aspect="auto")
    axes.set_yticks(range(len(results)), [result.grouping.title for result in results])
    ticks = np.arange(0, dimension_count, 1 + dimension_count // 20)
    axes.set_xticks(ticks, ticks + 1)
    axes.set(title="Mean distance between groups in each dimension", xlabel="Latent dimension", ylabel="Grouped by")
    figure.colorbar(image, label="Distance (prior SDs)")
    return figure


def plot_pairwise_distances(result: PermutationResult) -> Figure:
    grouping = result.grouping
    group_count = len(grouping.group_names)
    distances_by_title = {
        "Observed": result.pair_distances,
        "Chance (mean of the permutations)": result.null_pair_distances.mean(axis=0),
    }
    max_distance = max(distances.max() for distances in distances_by_title.values())
    tick_labels = [] if grouping.is_private or group_count > _MAX_TICK_LABELS else grouping.group_names
    rotation = 90 if any(len(label) > 3 for label in tick_labels) else 0

    figure = Figure((9, 4.8), layout="compressed")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, (title, distances) in zip(panels, distances_by_title.items(), strict=True):
        image = axes.imshow(squareform(distances), vmin=0, vmax=max_distance)
        axes.set_title(title, size=10)
        axes.set_xticks(range(len(tick_labels)), tick_labels, rotation=rotation)
        axes.set_yticks(range(len(tick_labels)), tick_labels)
        axes.set(xlabel=grouping.title)
    observed_axes = panels[0]
    rows, columns = np.nonzero(squareform(result.pair_p_values <= ALPHA))
    marker_size = min(25, 6000 / group_count**2)
    observed_axes.scatter(columns, rows, s=marker_size, c="white", edgecolors="black", linewidths=marker_size / 40)
    observed_axes.set(ylabel=grouping.title)
    figure.colorbar(image, ax=panels, label=DISTANCE_LABEL, shrink=0.8)
    figure.suptitle(f"Pairwise distances between groups, by {grouping.title} (dots mark significant pairs)")
    return figure
