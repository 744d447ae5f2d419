"""The plot of the Mapper graph, with the filter on the x-axis and a horizontal band for each group."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations, islice, pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Wedge
from matplotlib.transforms import ScaledTranslation

from painbench import Array
from painbench_analyses.mapper_graph import FeatureGroup
from painbench_analyses.sensors import OTHER_SENSOR

MAX_GROUPS = 24
SENSOR_COLOURS = ("C0", "C1", "C2", "C3", "C4", "C5", "C7")  # C6 is black, which would hide a node's label
GREY = "0.7"
ROW_HEIGHT_INCHES = 0.36
AXES_WIDTH_INCHES = 5.5


def plot_graph(
    groups_by_label: Mapping[str, FeatureGroup], *, singletons: list[int], filter_values: Array, sensors: Array
) -> Figure:
    sensors_by_frequency = [sensor for sensor, _ in Counter(sensors).most_common() if sensor != OTHER_SENSOR]
    palette = dict(zip(sensors_by_frequency, SENSOR_COLOURS, strict=False))
    colours = np.array([palette.get(sensor, GREY) for sensor in sensors])
    if GREY in colours:
        palette[OTHER_SENSOR] = GREY
    nodes_by_label = {label: group.nodes for label, group in islice(groups_by_label.items(), MAX_GROUPS)}
    max_node_size = max((len(node) for nodes in nodes_by_label.values() for node in nodes), default=1)
    x_range = max(float(filter_values.max()), 0.05)

    figure = Figure(layout="constrained")
    axes = figure.subplots()
    band_top = 0
    band_centres = []
    for band_index, nodes in enumerate(nodes_by_label.values()):
        x_positions = [float(filter_values[list(node)].mean()) for node in nodes]
        rows = _assign_rows(x_positions, min_spacing=x_range * ROW_HEIGHT_INCHES * 1.3 / AXES_WIDTH_INCHES)
        positions = {node: (x, band_top + row + 0.5) for node, x, row in zip(nodes, x_positions, rows, strict=True)}
        for first, second in combinations(nodes, 2):
            if first & second:
                edge_x, edge_y = zip(positions[first], positions[second], strict=True)
                axes.plot(edge_x, edge_y, color="0.35", linewidth=1, zorder=1)
        for node, position in positions.items():
            radius_inches = ROW_HEIGHT_INCHES * (0.2 + 0.26 * np.sqrt(len(node) / max_node_size))
            _draw_pie(axes, position, colours[list(node)], radius_inches)
        band_height = max(rows) + 1
        band_colour = "0.95" if band_index % 2 else "white"
        axes.axhspan(band_top, band_top + band_height, color=band_colour, linewidth=0, zorder=0)
        band_centres.append(band_top + band_height / 2)
        band_top += band_height
    singleton_y = band_top + 0.5
    row_count = band_top + 1
    axes.scatter(
        filter_values[singletons], [singleton_y] * len(singletons), s=30, c=colours[singletons], edgecolors="white"
    )
    axes.set_yticks([*band_centres, singleton_y], [*nodes_by_label, f"{len(singletons)} in no group"])

    title = f"Mapper graph of {len(sensors):,} features, coloured by sensor"
    if len(nodes_by_label) < len(groups_by_label):
        title += f": the {len(nodes_by_label)} largest of {len(groups_by_label)} groups"
    axes.set(
        title=title,
        xlabel="Distance to the nearest feature (left: redundant, right: unique)",
        ylabel="Group, by its most central feature",
        xlim=(-0.04 * x_range, 1.04 * x_range),
        ylim=(row_count, 0),
    )
    handles = [Patch(color=colour) for colour in palette.values()]
    axes.legend(handles, list(palette), title="Sensor", loc="upper left", bbox_to_anchor=(1, 1))
    figure.set_size_inches(AXES_WIDTH_INCHES + 4.5, 1 + ROW_HEIGHT_INCHES * max(row_count, len(palette)))
    return figure


def _assign_rows(x_positions: Sequence[float], min_spacing: float) -> list[int]:
    """Return, for each node, the first row in which it overlaps no other node."""
    rows = [0] * len(x_positions)
    last_x_by_row: dict[int, float] = {}
    for node_index in np.argsort(x_positions, kind="stable"):
        x = x_positions[node_index]
        free_rows = (row for row, last_x in last_x_by_row.items() if x - last_x > min_spacing)
        row = next(free_rows, len(last_x_by_row))
        rows[node_index] = row
        last_x_by_row[row] = x
    return rows


def _draw_pie(axes: Axes, position: tuple[float, float], colours: Array, radius_inches: float) -> None:
    """The radius is in inches so that the pie is circular at any axis scale."""
    transform = axes.figure.dpi_scale_trans + ScaledTranslation(*position, axes.transData)  # type: ignore[arg-type]
    unique_colours, counts = np.unique(colours, return_counts=True)
    angles = 360 * np.cumsum([0, *counts]) / len(colours)
    for colour, (start, end) in zip(unique_colours, pairwise(angles), strict=True):
        axes.add_artist(Wedge((0, 0), radius_inches, start, end, facecolor=colour, transform=transform, zorder=2))
    axes.text(*position, str(len(colours)), ha="center", va="center_baseline", size=8, weight="bold")
