"""Generates synthetic faces that move with pain and with nuisance factors.

Points are complex numbers x + iy, with y pointing down.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import Image, ImageDraw

from painbench import Array
from painbench_unbc.constants import LANDMARK_COUNT
from painbench_unbc.synthetic_labels import generate_smooth_noise

# Landmark indices.
_JAW = range(17)
_BROWS = (range(17, 22), range(22, 27))
_NOSE = range(27, 31)
_NOSTRILS = range(31, 36)
_EYES = (range(36, 42), range(42, 48))
_OUTER_LIPS = range(48, 60)
_INNER_LIPS = range(60, 66)
_UPPER_LIDS = [37, 38, 43, 44]
_LOWER_LIDS = [40, 41, 46, 47]
_UPPER_LIP = [*range(49, 54), 60, 61, 62]
_LOWER_LIP = [*range(55, 60), 63, 64, 65]

# Palette indices.
_BACKGROUND_COLOR, _SKIN_COLOR, _HAIR_COLOR, _SCLERA_COLOR, _LIP_COLOR = range(5)


def _sample_arc(center: complex, x_radius: float, y_radius: float, degrees: Array) -> Array:
    """Return points on an ellipse. 0 degrees is its leftmost point, and 90 degrees its top."""
    radians = np.radians(degrees)
    points: Array = center - x_radius * np.cos(radians) - 1j * y_radius * np.sin(radians)
    return points


# The eye centers are at -0.5 and 0.5.
_NEUTRAL_SHAPE = np.concatenate(
    [
        _sample_arc(0, 1.1, -1.8, np.linspace(0, 180, 17)),  # jaw
        *(_sample_arc(x - 0.2j, 0.4, 0.2, np.linspace(30, 150, 5)) for x in (-0.55, 0.55)),  # brows
        1j * np.linspace(0, 0.55, 4),  # nose
        _sample_arc(0.66j, 0.24, -0.07, np.linspace(20, 160, 5)),  # nostrils
        *(_sample_arc(x, 0.22, 0.09, np.arange(0, 360, 60)) for x in (-0.5, 0.5)),  # eyes
        _sample_arc(1.12j, 0.42, 0.15, np.arange(0, 360, 30)),  # outer lips
        _sample_arc(1.12j, 0.26, 0.02, np.array([45, 90, 135, 225, 270, 315])),  # inner lips
    ]
)


def _build_displacement(*offsets: tuple[list[int], complex]) -> Array:
    """Return each landmark's displacement, given (indices, offset) pairs. Positive x points away from the midline."""
    displacement = np.zeros(LANDMARK_COUNT, dtype=complex)
    for indices, offset in offsets:
        sides = np.sign(_NEUTRAL_SHAPE[indices].real.round(6))
        displacement[indices] += offset.real * sides + 1j * offset.imag
    return displacement


# The displacement per unit intensity of brow lowering, lid tightening, lip raising, eye closure and mouth opening.
_ACTION_DISPLACEMENTS = np.array(
    [
        _build_displacement((list(range(17, 27)), 0.02j), ([20, 21, 22, 23], -0.015 + 0.015j)),
        _build_displacement((_UPPER_LIDS, 0.01j), (_LOWER_LIDS, -0.012j), ([48, 54], 0.012 - 0.01j)),
        _build_displacement((_UPPER_LIP, -0.025j), (list(_NOSTRILS), 0.006 - 0.01j)),
        _build_displacement((_UPPER_LIDS, 0.08j)),
        _build_displacement((_LOWER_LIP, 0.05j), (list(range(5, 12)), 0.04j)),
    ]
)
_GRADED_ACTIONS = [0, 1, 2]  # those with intensities up to 5
_EYE_CLOSURE_ACTION = 3


@dataclass(frozen=True)
class FaceModel:
    """The face of one synthetic subject."""

    resting_shape: Array
    palette: Array
    expressiveness: float
    intensities_by_pspi: Array
    """[PSPI, 4]: the intensities of brow lowering, lid tightening, lip raising and eye closure that sum to a PSPI."""

    @classmethod
    def from_rng(cls, rng: np.random.RandomState) -> Self:
        resting_intensities = rng.normal(0, [0.9, 0.7, 0.7, 0.1, 0.1])
        shape = _NEUTRAL_SHAPE + resting_intensities @ _ACTION_DISPLACEMENTS
        shape += _generate_complex_noise(rng, std=0.012, size=LANDMARK_COUNT)

        skin_color = rng.uniform(0.45, 1) * np.array([240, 195, 165])
        background_color = rng.uniform(70, 200, 3)
        hair_color = skin_color * rng.uniform(0.15, 0.45)
        sclera_color = [235, 235, 235]
        lip_color = skin_color * [0.8, 0.5, 0.5]

        # Each PSPI increment raises the intensity of one action by 1, in an order that is specific to the subject.
        action_order = rng.permutation(np.repeat(_GRADED_ACTIONS, 5))
        action_order = np.insert(action_order, rng.randint(3, 9), _EYE_CLOSURE_ACTION)
        increments = np.eye(4, dtype=int)[action_order]

        height_scale = rng.normal(1, 0.05)
        return cls(
            resting_shape=shape.real + 1j * shape.imag * height_scale,
            palette=np.array([background_color, skin_color, hair_color, sclera_color, lip_color]),
            expressiveness=rng.uniform(0.6, 1.3),
            intensities_by_pspi=np.vstack([np.zeros(4, dtype=int), increments.cumsum(axis=0)]),
        )

    def generate_landmarks(self, pspi: Array, rng: np.random.RandomState) -> Array:
        """Return [frames, landmarks] in pixels, with exertion, blinks, speech and head motion independent of `pspi`."""
        frame_count = len(pspi)
        exertion = np.column_stack([generate_smooth_noise(rng, frame_count) for _ in _GRADED_ACTIONS])
        speech, yaw, roll, zoom, x_drift, y_drift = (generate_smooth_noise(rng, frame_count) for _ in range(6))

        intensities = self.expressiveness * self.intensities_by_pspi[pspi]
        intensities[:, _GRADED_ACTIONS] += 0.6 * exertion + rng.normal(0, 0.3, 3)
        is_blinking = rng.uniform(size=frame_count) < 0.02
        intensities[is_blinking, _EYE_CLOSURE_ACTION] = 1
        mouth_opening = np.maximum(speech, 0)
        shapes = self.resting_shape + np.column_stack([intensities, mouth_opening]) @ _ACTION_DISPLACEMENTS
        # Yaw displaces the nose more than the ears, because the nose is closer to the camera.
        shapes += np.outer(0.05 * yaw, 1.2 - abs(_NEUTRAL_SHAPE.real))

        eye_distance = rng.uniform(42, 56)
        angle = 0.07 * roll + rng.normal(0, 0.05)
        scaled_rotation = eye_distance * np.exp(0.03 * zoom + 1j * angle)
        translation = 160 + 95j + _generate_complex_noise(rng, std=8, size=1) + 6 * x_drift + 3j * y_drift
        points: Array = shapes * scaled_rotation[:, None] + translation[:, None]
        return points + _generate_complex_noise(rng, std=0.3, size=points.shape)

    def render_image(self, points: Array, size: tuple[int, int], brightness: float) -> Image.Image:
        image = Image.new("P", size, _BACKGROUND_COLOR)
        image.putpalette((self.palette * brightness).clip(0, 255).astype(np.uint8).tobytes())
        canvas = ImageDraw.Draw(image)

        jaw = points[_JAW]
        center = (jaw[0] + jaw[-1]) / 2
        forehead = center - (jaw - center).real - 0.6j * (jaw - center).imag
        canvas.polygon(_flatten_points(np.append(jaw, forehead)), fill=_SKIN_COLOR, outline=_HAIR_COLOR)
        for brow in _BROWS:
            canvas.line(_flatten_points(points[brow]), fill=_HAIR_COLOR, width=4)
        canvas.line(_flatten_points(points[_NOSE]), fill=_HAIR_COLOR, width=1)
        canvas.line(_flatten_points(points[_NOSTRILS]), fill=_HAIR_COLOR, width=2)
        for eye in _EYES:
            canvas.polygon(_flatten_points(points[eye]), fill=_SCLERA_COLOR, outline=_HAIR_COLOR)
        canvas.polygon(_flatten_points(points[_OUTER_LIPS]), fill=_LIP_COLOR, outline=_HAIR_COLOR)
        canvas.polygon(_flatten_points(points[_INNER_LIPS]), fill=_HAIR_COLOR, outline=_HAIR_COLOR)
        for eye in _EYES:
            iris = points[eye][[1, 2, 4, 5]]
            canvas.polygon(_flatten_points(iris), fill=_HAIR_COLOR)
        return image


def _flatten_points(points: Array) -> list[float]:
    coordinates: list[float] = np.column_stack([points.real, points.imag]).ravel().tolist()
    return coordinates


def _generate_complex_noise(rng: np.random.RandomState, *, std: float, size: int | tuple[int, ...]) -> Array:
    return rng.normal(0, std, size) + 1j * rng.normal(0, std, size)
