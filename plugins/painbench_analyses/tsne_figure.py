"""The scatter plot of the analysis `tsne`."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from painbench import Array

MAX_COLOURS = 7
MARKERS = "ox^s+v"
LIGHT_GREY = "#c8c8c8"
DARK_GREY = "#555555"


def is_continuous(values: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(values) and values.nunique() > MAX_COLOURS


def plot_embedding(embedding: Array, name: str, colour_values: pd.Series, marker_values: pd.Series) -> Figure:
    figure = Figure((7.5, 5), layout="constrained")
    axes = figure.subplots()
    legend_handles = []
    has_colour_bar = is_continuous(colour_values)
    if has_colour_bar:
        colours = colour_values.to_numpy(float)
        colour_options = {"vmin": colour_values.min(), "vmax": colour_values.max(), "cmap": "viridis"}
        is_grey = colour_values.isna().to_numpy()
    else:
        categories = _find_most_frequent_values(colour_values, MAX_COLOURS).sort_values()
        palette = {category: f"C{category_index}" for category_index, category in enumerate(categories)}
        colours = colour_values.map(palette).to_numpy()
        colour_options = {}
        is_grey = ~colour_values.isin(categories).to_numpy()
        if is_grey.any():
            grey_label = "others" if colour_values[is_grey].notna().any() else "unknown"
            palette[grey_label] = LIGHT_GREY
        legend_handles = [_build_legend_handle(str(category), colour, "o") for category, colour in palette.items()]

    # Shuffled, so that the last class is not drawn over all the others.
    draw_order = np.random.RandomState(0).permutation(len(embedding))
    for marker_value, marker in zip(_find_most_frequent_values(marker_values, len(MARKERS)), MARKERS, strict=False):
        has_marker = (marker_values == marker_value).to_numpy()
        rows = draw_order[has_marker[draw_order]]
        grey_rows = rows[is_grey[rows]]
        coloured_rows = rows[~is_grey[rows]]
        draw_points = partial(axes.scatter, s=14, marker=marker, linewidths=0.8)
        draw_points(*embedding[grey_rows].T, c=LIGHT_GREY, zorder=0)
        points = draw_points(*embedding[coloured_rows].T, c=colours[coloured_rows].tolist(), **colour_options)
        if marker_value:
            legend_handles.append(_build_legend_handle(marker_value, DARK_GREY, marker))
    if has_colour_bar:
        figure.colorbar(points, label=name)
    if legend_handles:
        figure.legend(handles=legend_handles, loc="outside right center")
    axes.set_title(f"t-SNE embedding of the features, by {name}")
    axes.set(xlabel="t-SNE 1", ylabel="t-SNE 2", xticks=[], yticks=[])
    return figure


def _find_most_frequent_values(values: pd.Series, max_count: int) -> pd.Index:
    """Break ties by name, because the row order could reveal which subject a colour belongs to."""
    return values.value_counts().sort_index().nlargest(max_count).index


def _build_legend_handle(label: str, colour: str, marker: str) -> Line2D:
    return Line2D([], [], color=colour, marker=marker, linestyle="", label=label)
