"""Face shape features that are invariant to translation, scale and rotation in the image."""

import numpy as np

from painbench import Array, Landmarks, Table, UsageError

LANDMARK_COUNT = 66
_INNER_MOUTH_CORNERS = [60, 64]  # the only landmarks that the 68-point scheme adds
# The eye corners do not move with the eyelids.
_LEFT_EYE_CORNERS = [36, 39]
_RIGHT_EYE_CORNERS = [42, 45]

DISTANCES = {
    "left_brow_height": ([18, 19, 20], _LEFT_EYE_CORNERS),
    "right_brow_height": ([23, 24, 25], _RIGHT_EYE_CORNERS),
    "left_inner_brow_height": ([21], [39]),
    "right_inner_brow_height": ([22], [42]),
    "brow_gap": ([21], [22]),
    "left_eye_opening": ([37, 38], [40, 41]),
    "right_eye_opening": ([43, 44], [46, 47]),
    "left_eye_to_mouth": (_LEFT_EYE_CORNERS, [48]),
    "right_eye_to_mouth": (_RIGHT_EYE_CORNERS, [54]),
    "nose_length": ([27], [33]),
    "nose_width": ([31], [35]),
    "nose_to_lip": ([33], [51]),
    "mouth_width": ([48], [54]),
    "mouth_height": ([51], [57]),
    "mouth_opening": ([61], [64]),
    "nose_to_chin": ([33], [8]),
}
"""Each distance is between the centroids of two groups of landmarks. Left and right are as seen in the image."""


def extract_features(landmarks: Landmarks) -> Table:
    """Map the eye centers to (-0.5, 0) and (0.5, 0). If they coincide, all features of that face are NaN."""
    points = _convert_to_complex(landmarks.points)
    left_eye = _compute_centroid(points, _LEFT_EYE_CORNERS)
    right_eye = _compute_centroid(points, _RIGHT_EYE_CORNERS)
    with np.errstate(invalid="ignore"):
        midpoint = (left_eye + right_eye) / 2
        eye_vector = np.where(left_eye == right_eye, np.nan, right_eye - left_eye)
        normalized = (points - midpoint) / eye_vector
    distances = [
        abs(_compute_centroid(normalized, first_group) - _compute_centroid(normalized, second_group))
        for first_group, second_group in DISTANCES.values()
    ]
    coordinate_names = [f"{axis}{index}" for axis in "xy" for index in range(LANDMARK_COUNT)]
    values = np.hstack([*distances, normalized.real, normalized.imag], dtype=np.float32)
    return Table(values, [*DISTANCES, *coordinate_names])


def _convert_to_complex(points: Array) -> Array:
    if points.shape[1:] == (LANDMARK_COUNT + 2, 2):
        points = np.delete(points, _INNER_MOUTH_CORNERS, axis=1)
    if points.shape[1:] != (LANDMARK_COUNT, 2):
        raise UsageError(
            f"geometry does not support landmarks with {points.shape[1]} points in {points.shape[2]} dimensions.",
            "It locates the brows, eyes and mouth by their indices in the standard 66-point or 68-point scheme.",
            "Provide the x and y coordinates of those points, or choose other --features.",
        )
    complex_points: Array = points[..., 0] + 1j * points[..., 1].astype(float)
    return complex_points


def _compute_centroid(points: Array, indices: list[int]) -> Array:
    centroid: Array = points[:, indices].mean(axis=1, keepdims=True)
    return centroid
