"""The figures of the analysis `training`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from painbench import Array

SUBSET_LABELS = {"training": "Training", "validation": "Inner validation"}
SUBSET_COLORS = {"Training": "C0", "Inner validation": "C1", "Test": "C2"}


def plot_training_curves(histories: list[dict[str, Any]], metric_labels: Mapping[str, str], title: str) -> Figure:
    figure = _create_figure(title, height=3.8)
    opacity = max(len(histories) ** -0.4, 0.2)
    for axes, (metric, metric_label) in zip(figure.subplots(1, 2), metric_labels.items(), strict=True):
        for history in histories:
            selected_epoch = history["kept"]
            for subset, subset_label in SUBSET_LABELS.items():
                values = [epoch_metrics[metric] for epoch_metrics in history[subset]]
                if values:
                    color = SUBSET_COLORS[subset_label]
                    axes.plot(range(1, len(values) + 1), values, color=color, alpha=opacity, linewidth=1)
                    axes.plot(selected_epoch, values[selected_epoch - 1], "o", color=color, markersize=4)
        axes.set(xlabel="Epoch", ylabel=metric_label)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.grid(axis="y")
    handles = [Line2D([], [], color=SUBSET_COLORS[label], label=label) for label in SUBSET_LABELS.values()]
    handles.append(Line2D([], [], color="grey", marker="o", markersize=4, linestyle="", label="Selected epoch"))
    figure.legend(handles=handles, loc="outside lower center", ncols=3)
    return figure


def plot_subset_scores(table: pd.DataFrame, title: str) -> Figure:
    figure = _create_figure(title, height=2.4)
    axes = figure.subplots()
    for subset, score, lower, upper, bounds_description in table.to_numpy()[::-1]:
        label = f"{subset}\n({bounds_description})"
        color = SUBSET_COLORS[subset]
        axes.plot([lower, upper], [label, label], color=color)
        axes.plot(score, label, "o", color=color)
        axes.annotate(f"{score:.3f}", (score, label), xytext=(0, 6), textcoords="offset points", ha="center")
    axes.set(xlabel=table.columns[1], ylim=(-0.5, len(table) - 0.3))
    axes.grid(axis="x")
    return figure


def plot_confidence(confidence: Array, is_correct: Array, curves: Mapping[str, pd.DataFrame], title: str) -> Figure:
    figure = _create_figure(title, height=3.8)
    histogram_axes, reliability_axes = figure.subplots(1, 2)

    first_decile = min(int(confidence.min() * 10), 9)
    bin_edges = np.linspace(0, 1, 21)[2 * first_decile :]
    histogram_axes.hist(
        [confidence[is_correct], confidence[~is_correct]],
        bins=bin_edges,
        stacked=True,
        color=["C2", "C4"],
        label=["Correct", "Incorrect"],
    )
    histogram_axes.set(xlabel="Confidence", ylabel="Test predictions")

    reliability_axes.plot([0, 1], [0, 1], "--", color="grey", linewidth=1, label="Calibrated")
    for (weighting, curve), color in zip(curves.items(), ("C6", "C3"), strict=True):
        marker_areas = 8 + 200 * curve["fraction"]
        reliability_axes.plot("confidence", "accuracy", data=curve, color=color, label=weighting)
        reliability_axes.scatter(curve["confidence"], curve["accuracy"], s=marker_areas, c=color, clip_on=False)
    reliability_axes.set(
        xlabel="Confidence (dot area: fraction of predictions)", ylabel="Accuracy", xlim=(bin_edges[0], 1), ylim=(0, 1)
    )
    figure.legend(loc="outside lower center", ncols=5)
    return figure


def _create_figure(title: str, height: float) -> Figure:
    figure = Figure(figsize=(9, height), layout="constrained")
    figure.suptitle(title, wrap=True)
    return figure
