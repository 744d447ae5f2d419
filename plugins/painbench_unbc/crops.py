"""Computes the crop that aligns the face in each frame."""

import numpy as np

from painbench import Array

# Landmark groups that expressions barely move, and the target position of each centroid in the unit square, as x + iy.
_ANCHORS = {(36, 39): 0.33 + 0.35j, (42, 45): 0.67 + 0.35j, (31, 33, 35): 0.5 + 0.59j}


def compute_face_crops(points: Array) -> Array:
    """Return [frames, 2, 3]: the least-squares similarity transform from the unit square to each face."""
    centroids = np.column_stack([points[:, group].mean(axis=1) @ [1, 1j] for group in _ANCHORS])
    template = np.array(list(_ANCHORS.values()))
    centered_template = template - template.mean()
    scaled_rotation = (centroids * centered_template.conj()).sum(axis=1) / (abs(centered_template) ** 2).sum()
    translation = centroids.mean(axis=1) - scaled_rotation * template.mean()
    columns = np.column_stack([scaled_rotation, 1j * scaled_rotation, translation])
    return np.stack([columns.real, columns.imag], axis=1)
