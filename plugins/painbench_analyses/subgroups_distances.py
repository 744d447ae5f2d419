"""Wasserstein distances between groups of latent codes, and their null distribution for groups of the same sizes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial.distance import pdist

from painbench import Array


@dataclass(frozen=True)
class ValueGrid:
    """The sorted unique values of all dimensions, concatenated. After one sort, each permutation only needs counts."""

    cell_indices: Array
    """[rows, dimensions]: the index of each value in the grid."""
    cell_widths: Array
    """The distance from each grid value to the next in its dimension."""

    @classmethod
    def from_codes(cls, codes: Array) -> Self:
        cell_indices = []
        cell_widths = []
        offset = 0
        for column in codes.astype(float).T:
            unique_values, inverse_indices = np.unique(column, return_inverse=True)
            cell_indices.append(inverse_indices + offset)
            cell_widths.append(np.diff(unique_values, append=unique_values[-1]))
            offset += len(unique_values)
        return cls(np.column_stack(cell_indices), np.concatenate(cell_widths))

    def compute_distances(self, group_codes: Array) -> Array:
        """Return the distance between each pair of the groups 0, 1, …, in `pdist` order.

        This is the mean over dimensions of the 1-Wasserstein distance: the area between two cumulative distributions.
        """
        group_sizes = np.bincount(group_codes)
        group_count = len(group_sizes)
        cell_count = len(self.cell_widths)
        dimension_count = self.cell_indices.shape[1]
        flat_indices = (group_codes[:, None] * cell_count + self.cell_indices).ravel()
        counts = np.bincount(flat_indices, minlength=group_count * cell_count).reshape(group_count, cell_count)
        # Each dimension adds 1 to every group's cumulative fraction, so earlier dimensions cancel in a difference.
        cumulative_fractions = counts.cumsum(axis=1) / group_sizes[:, None]
        distances: Array = pdist(cumulative_fractions * self.cell_widths, "cityblock") / dimension_count
        return distances


@dataclass(frozen=True, kw_only=True)
class Grouping:
    """An assignment of equally sized units to groups. A permutation exchanges whole units, within their block."""

    title: str
    unit_rows: Array
    """[units, rows per unit]"""
    group_codes: Array
    """For each unit, an index into `group_names`."""
    block_codes: Array
    group_names: Sequence[str]
    is_private: bool = False
    """Whether a group name could identify a subject."""
    description: str = ""


@dataclass(frozen=True, kw_only=True)
class PermutationResult:
    grouping: Grouping
    pair_distances: Array
    null_pair_distances: Array
    """[permutations, pairs]"""
    dimension_distances: Array
    """For each latent dimension, the mean distance over pairs."""

    @property
    def mean_distance(self) -> float:
        return float(self.pair_distances.mean())

    @property
    def null_mean_distances(self) -> Array:
        """The mean distance under each permutation."""
        means: Array = self.null_pair_distances.mean(axis=1)
        return means

    @property
    def p_value(self) -> float:
        extreme_count = (self.null_mean_distances >= self.mean_distance - 1e-9).sum()
        return float((1 + extreme_count) / (1 + len(self.null_pair_distances)))

    @property
    def pair_p_values(self) -> Array:
        """The p-value of each pair, adjusted for all pairs by max-T."""
        distances = np.vstack([self.pair_distances, self.null_pair_distances])
        # The minimum SD keeps the floating-point error of a constant distance from being scaled to unit variance.
        z_scores = (distances - distances.mean(axis=0)) / np.maximum(distances.std(axis=0), 1e-6)
        observed_z_scores = z_scores[0]
        p_values: Array = (z_scores.max(axis=1)[:, None] >= observed_z_scores - 1e-6).mean(axis=0)
        return p_values


def run_permutation_test(codes: Array, grouping: Grouping, *, permutation_count: int, seed: int) -> PermutationResult:
    selected_codes = codes[grouping.unit_rows.ravel()]
    rows_per_unit = grouping.unit_rows.shape[1]
    grid = ValueGrid.from_codes(selected_codes)
    rng = np.random.RandomState(seed)
    block_order = np.argsort(grouping.block_codes, kind="stable")

    def permute_groups() -> Array:
        shuffled_order = np.lexsort((rng.random_sample(len(block_order)), grouping.block_codes))
        group_codes = np.empty_like(grouping.group_codes)
        group_codes[block_order] = grouping.group_codes[shuffled_order]
        return group_codes.repeat(rows_per_unit)

    observed_groups = grouping.group_codes.repeat(rows_per_unit)
    dimension_distances = [
        ValueGrid.from_codes(column[:, None]).compute_distances(observed_groups).mean() for column in selected_codes.T
    ]
    return PermutationResult(
        grouping=grouping,
        pair_distances=grid.compute_distances(observed_groups),
        null_pair_distances=np.array([grid.compute_distances(permute_groups()) for _ in range(permutation_count)]),
        dimension_distances=np.array(dimension_distances),
    )
