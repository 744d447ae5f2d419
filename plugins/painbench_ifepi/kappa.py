"""Fleiss' kappa (1971), from rating counts of shape [images, levels].

The number of ratings may differ between images, but must be at least 2.
"""

import numpy as np

from painbench import Array

RESAMPLE_COUNT = 2_000


def compute_pairwise_agreement(counts: Array) -> Array:
    """Return, for each image, the fraction of rater pairs that chose the same level."""
    rating_counts = counts.sum(axis=1)
    agreement: Array = (counts * (counts - 1)).sum(axis=1) / (rating_counts * (rating_counts - 1))
    return agreement


def compute_image_kappas(counts: Array) -> Array:
    """Return each image's agreement, corrected for the whole table's chance agreement. The mean is Fleiss' kappa."""
    level_proportions = _normalize_rows(counts).mean(axis=0)
    return _correct_for_chance(compute_pairwise_agreement(counts), level_proportions)


def compute_kappa_interval(counts: Array) -> Array:
    """Return the 95% percentile bootstrap interval over images."""
    # Images with equal counts share one multinomial category, so the resampling cost is independent of their number.
    unique_counts, frequencies = np.unique(counts, axis=0, return_counts=True)
    image_count = len(counts)
    rng = np.random.RandomState(0)
    weights = rng.multinomial(image_count, frequencies / image_count, size=RESAMPLE_COUNT) / image_count
    observed_agreement = weights @ compute_pairwise_agreement(unique_counts)
    level_proportions = weights @ _normalize_rows(unique_counts)
    kappas = _correct_for_chance(observed_agreement, level_proportions)
    return np.nanquantile(kappas, [0.025, 0.975])


def _normalize_rows(counts: Array) -> Array:
    proportions: Array = counts / counts.sum(axis=1, keepdims=True)
    return proportions


def _correct_for_chance(observed_agreement: Array, level_proportions: Array) -> Array:
    chance_agreement = (level_proportions**2).sum(axis=-1)
    denominator = np.where(chance_agreement < 1 - 1e-12, 1 - chance_agreement, np.nan)
    kappas: Array = (observed_agreement - chance_agreement) / denominator
    return kappas
