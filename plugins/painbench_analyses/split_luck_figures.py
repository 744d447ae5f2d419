"""The figures of the analysis `split-luck`."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from painbench import counted

DRAW_MARKERS = "o^"


def plot_score_distributions(
    draw_scores: Mapping[str, pd.DataFrame], reference_estimates: Mapping[str, pd.DataFrame], metric_label: str
) -> Figure:
    model_names = next(iter(reference_estimates.values())).index
    split_count = len(draw_scores) + len(reference_estimates)
    figure = Figure((8, 1.6 + 0.28 * split_count * len(model_names)), layout="constrained")
    axes = figure.subplots()
    offsets = (np.arange(split_count)[:, None] - (split_count - 1) / 2) / (split_count + 1)
    y_positions = np.arange(len(model_names)) + offsets
    for split_index, (split, scores) in enumerate(draw_scores.items()):
        jitter = np.random.RandomState(0).uniform(-0.25, 0.25, (len(scores), 1)) / (split_count + 1)
        axes.scatter(
            scores,
            y_positions[split_index] + jitter,
            s=18,
            c=f"C{split_index}",
            marker=DRAW_MARKERS[split_index],
            alpha=0.6,
            lw=0,
            label=f"{split} ({counted(len(scores), 'draw')})",
        )
    for split_index, (split, estimates) in enumerate(reference_estimates.items(), start=len(draw_scores)):
        estimates = estimates.loc[model_names]
        colour = f"C{split_index}"
        label = f"{split}, with 95% interval"
        axes.hlines(y_positions[split_index], estimates["low"], estimates["high"], colors=colour)
        axes.scatter(estimates["value"], y_positions[split_index], s=30, c=colour, marker="D", label=label)
    axes.set(title="Scores of the same models under different splits", xlabel=metric_label, ylabel="Model")
    axes.set_yticks(range(len(model_names)), model_names)
    axes.set_ylim(len(model_names) - 0.5, -0.5)
    axes.grid(axis="x")
    figure.legend(loc="outside lower center", ncols=3, fontsize=9)
    return figure


def plot_win_rates(win_rates: pd.DataFrame) -> Figure:
    figure = Figure((8, 1.4 + 0.35 * len(win_rates)), layout="constrained")
    panels = figure.subplots(1, len(win_rates.columns), sharey=True)
    for split_index, (axes, split) in enumerate(zip(panels, win_rates.columns, strict=True)):
        bars = axes.barh(win_rates.index[::-1], win_rates[split][::-1], color=f"C{split_index}")
        axes.bar_label(bars, fmt="{:.0%}", padding=3)
        axes.set_title(split, size=10)
        axes.set(xlabel="Fraction of draws", xlim=(0, 1.15), xticks=np.linspace(0, 1, 5))
    panels[0].set(ylabel="Model")
    figure.suptitle("How often each model ranks first")
    return figure
