"""The analysis `mapper`: which features are redundant with each other."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from painbench import Array, Request, Section, Session, UsageError, counted
from painbench_analyses.mapper_figure import plot_graph
from painbench_analyses.mapper_graph import (
    FeatureGroup,
    Resolution,
    compute_nearest_distances,
    compute_rank_correlations,
    find_feature_groups,
)
from painbench_analyses.sensors import assign_sensors, compute_feature_table

MAX_FEATURES = 2000


def build_sections(
    session: Session, request: Request, *, resolution: Resolution, max_pairs: int, requested_sensors: Sequence[str]
) -> Iterator[Section]:
    if request.protocols or request.models:
        raise UsageError("mapper fits no model and uses no split.", remedy="Omit --protocol and --model.")
    data = request.load(session)
    table = compute_feature_table(session, data, request.features)
    if table.shape[1] > MAX_FEATURES:
        raise UsageError(
            f"Cannot build a Mapper graph of {table.shape[1]:,} features: the limit is {MAX_FEATURES:,}.",
            "The page lists every feature.",
            "Choose other --features, or fewer channels.",
        )
    is_varying = (table.max() > table.min()).to_numpy()
    names = table.columns[is_varying]
    if len(names) < 2:
        raise UsageError(
            f"Cannot build a Mapper graph of {data}: it has {counted(len(names), 'non-constant feature')}.",
            "At least 2 are required.",
            "Choose other --features.",
        )
    sensors = np.array(assign_sensors(list(table.columns), data, requested_sensors))[is_varying]
    correlations = compute_rank_correlations(table.loc[:, is_varying])
    distances = 1 - np.abs(correlations)
    components = find_feature_groups(distances, resolution)
    groups = [component for component in components if len(component.members) > 1]
    singletons = [component.members[0] for component in components if len(component.members) == 1]

    groups_by_label = {
        f"{group_number}: {names[group.find_medoid(distances)]} + {len(group.members) - 1}": group
        for group_number, group in enumerate(groups, start=1)
    }
    figure = plot_graph(
        groups_by_label, singletons=singletons, filter_values=compute_nearest_distances(distances), sensors=sensors
    )
    method = _describe_method(resolution, feature_count=len(names), sample_count=len(table))
    yield Section("Mapper graph", [*method, figure])
    yield Section(
        "Groups",
        [
            _summarize_groups(groups, names=names, sensors=sensors, correlations=correlations),
            f"In no group: {', '.join(names[singletons]) or 'none'}.",
            f"Excluded as constant or missing: {', '.join(table.columns[~is_varying]) or 'none'}.",
        ],
    )
    pairs = _find_most_correlated_pairs(names, correlations, group_keys=np.arange(len(names)), max_pairs=max_pairs)
    yield Section("The most redundant pairs", [pairs])
    if len(set(sensors)) > 1:  # the pairs above are mostly two measures of the same signal
        cross_sensor_pairs = _find_most_correlated_pairs(names, correlations, group_keys=sensors, max_pairs=max_pairs)
        yield Section("The most redundant pairs across sensors", [cross_sensor_pairs])


def _describe_method(resolution: Resolution, *, feature_count: int, sample_count: int) -> list[str]:
    return [
        f"Each point is one of {feature_count:,} features, described by its values in "
        f"{counted(sample_count, 'sample')}. A node is a cluster of features, and an edge joins two nodes that share "
        "a feature. A group is a connected component of the graph.",
        "Metric: 1 minus the absolute Spearman correlation, with the mean rank for a missing value. Filter: the "
        f"distance to the nearest feature. Resolution: {counted(resolution.interval_count, 'interval')} with "
        f"{resolution.overlap:.0%} overlap, each clustered by average linkage up to a distance of "
        f"{resolution.distance_threshold:g}.",
        "The graph depends on these settings. It uses no labels and pools all subjects, so two features can be close "
        "only because both vary between subjects. To test whether a sensor is needed, use the analysis ablation.",
    ]


def _summarize_groups(
    groups: Sequence[FeatureGroup], *, names: pd.Index, sensors: Array, correlations: Array
) -> pd.DataFrame:
    rows = []
    for group_number, group in enumerate(groups, start=1):
        members = group.members
        pair_correlations = correlations[np.ix_(members, members)][np.triu_indices(len(members), 1)]
        sensor_counts = Counter(sensors[members]).most_common()
        rows.append(
            {
                "Group": group_number,
                "Features": len(members),
                "Sensors": ", ".join(f"{sensor} ({count})" for sensor, count in sensor_counts),
                "Mean absolute correlation": np.abs(pair_correlations).mean(),
                "Members": ", ".join(names[members]),
            }
        )
    return pd.DataFrame(rows)


def _find_most_correlated_pairs(
    names: pd.Index, correlations: Array, *, group_keys: Array, max_pairs: int
) -> pd.DataFrame:
    """Consider only pairs of features whose `group_keys` differ."""
    first_indices, second_indices = np.nonzero(np.triu(group_keys[:, None] != group_keys))
    pair_correlations = correlations[first_indices, second_indices]
    # Rounded, so that duplicate features keep their column order.
    top_pairs = np.argsort(-np.abs(pair_correlations).round(10), kind="stable")[:max_pairs]
    return pd.DataFrame(
        {
            "First feature": names[first_indices[top_pairs]],
            "Second feature": names[second_indices[top_pairs]],
            "Spearman correlation": pair_correlations[top_pairs],
        }
    )
