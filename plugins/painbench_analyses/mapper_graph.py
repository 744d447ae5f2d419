"""The Mapper graph whose points are features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from kmapper import Cover, KeplerMapper
from scipy.sparse.csgraph import connected_components
from sklearn.cluster import AgglomerativeClustering

from painbench import Array


@dataclass(frozen=True)
class Resolution:
    interval_count: int
    overlap: float
    distance_threshold: float
    """Two clusters are not merged if their mean distance is at least this."""


@dataclass(frozen=True)
class FeatureGroup:
    """A connected component of the graph. Each node is a set of feature indices."""

    nodes: Sequence[frozenset[int]]

    @property
    def members(self) -> list[int]:
        return sorted(frozenset[int]().union(*self.nodes))

    def find_medoid(self, distances: Array) -> int:
        members = self.members
        total_distances = distances[np.ix_(members, members)].sum(axis=1)
        return members[int(total_distances.round(10).argmin())]


def compute_rank_correlations(table: pd.DataFrame) -> Array:
    """Return Spearman correlations, because some features have extreme outliers. NaN gets the mean rank."""
    ranks = table.rank()
    correlations: Array = np.corrcoef(ranks.fillna(ranks.mean()), rowvar=False)
    return correlations


def compute_nearest_distances(distances: Array) -> Array:
    """Return the Mapper filter: the distance from each feature to the nearest other feature."""
    return np.sort(distances)[:, 1]


def find_feature_groups(distances: Array, resolution: Resolution) -> list[FeatureGroup]:
    """Return the connected components, largest first. Every feature is in exactly one."""
    clusterer = AgglomerativeClustering(
        n_clusters=None, metric="precomputed", linkage="average", distance_threshold=resolution.distance_threshold
    )
    cover = Cover(n_cubes=resolution.interval_count, perc_overlap=resolution.overlap)
    filter_values = compute_nearest_distances(distances)[:, None]
    graph = KeplerMapper().map(filter_values, distances, clusterer=clusterer, cover=cover, precomputed=True)
    nodes = list(dict.fromkeys(map(frozenset, graph["nodes"].values())))
    # kmapper omits a feature that is the only one in its interval.
    omitted_features = set(range(len(distances))).difference(*nodes)
    nodes += [frozenset([feature]) for feature in sorted(omitted_features)]

    adjacency = np.array([[bool(first & second) for second in nodes] for first in nodes])
    component_count, component_labels = connected_components(adjacency)
    groups = []
    for label in range(component_count):
        node_indices = np.flatnonzero(component_labels == label)
        groups.append(FeatureGroup([nodes[node_index] for node_index in node_indices]))
    return sorted(groups, key=lambda group: (-len(group.members), group.members))
