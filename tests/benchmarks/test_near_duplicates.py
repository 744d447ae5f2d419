"""The duration and peak memory of the near-duplicate search among 25,000 decoded images."""

import tracemalloc

import numpy as np

from painbench_analyses.audit.near_duplicates import find_near_duplicates
from tests.plugins.analyses.test_audit_images import generate_images

IMAGE_COUNT = 25_000
DUPLICATE_COUNT = 500


def test_near_duplicate_search(benchmark):
    images = np.concatenate([generate_images(500, seed) for seed in range(IMAGE_COUNT // 500)])
    images[-DUPLICATE_COUNT:] = np.roll(images[:DUPLICATE_COUNT], (2, -1), axis=(1, 2))
    groupings = [np.arange(IMAGE_COUNT) // 26, np.arange(IMAGE_COUNT) // 208]  # clips and infants, as in IFEPI

    def run_search():
        tracemalloc.start()
        try:
            pairs = find_near_duplicates(images, groupings, min_correlation=0.98)
            _, peak_bytes = tracemalloc.get_traced_memory()
            return pairs, peak_bytes
        finally:
            tracemalloc.stop()

    pairs, peak_bytes = benchmark.pedantic(run_search)
    benchmark.extra_info["peak_bytes"] = peak_bytes
    assert pairs.tolist() == [[index, IMAGE_COUNT - DUPLICATE_COUNT + index] for index in range(DUPLICATE_COUNT)]
    assert peak_bytes < IMAGE_COUNT**2  # less than one byte per pair
