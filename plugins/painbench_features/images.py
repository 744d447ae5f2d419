"""Featurizers of images."""

import numpy as np

from painbench import Images, Table, UsageError
from painbench.toolkit.images import decode

ORIENTATION_COUNT = 9
BLOCK_SIZE = 2  # cells per side
_LUMA_WEIGHTS = np.array([0.299, 0.587, 0.114], np.float32) / 255


def extract_pixels(images: Images, size: int) -> Table:
    return Table(decode(images, size))


def extract_hog(images: Images, size: int, cell: int) -> Table:
    """Return the histograms of oriented gradients (Dalal and Triggs 2005) of each grayscale image."""
    from skimage.feature import hog

    if size % cell or size < BLOCK_SIZE * cell:
        message = f"hog cannot divide size={size} into {BLOCK_SIZE} or more complete cells with cell={cell}."
        raise UsageError(message, remedy="Set size to a multiple of cell, as in hog:size=64,cell=8.")
    descriptors = [
        hog(
            image @ _LUMA_WEIGHTS,
            orientations=ORIENTATION_COUNT,
            pixels_per_cell=(cell, cell),
            cells_per_block=(BLOCK_SIZE, BLOCK_SIZE),
        )
        for image in decode(images, size)
    ]
    return Table(np.array(descriptors, dtype=np.float32))
