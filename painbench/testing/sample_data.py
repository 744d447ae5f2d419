"""Small synthetic inputs of every form, in which signal levels of 0, 1 and 2 are easily separable."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from PIL import Image

from painbench._utils.filesystem import File
from painbench._utils.types import Array
from painbench.core.inputs import Channel, Images, Input, Landmarks, Signals, Table
from painbench.core.specs import Form

SAMPLING_RATE = 128
DURATION_SECONDS = 6
DEFAULT_IMAGE_SIZE = 32
SEQUENCE_LENGTH = 8
FEATURE_COUNT = 6
LANDMARK_SHAPE = (66, 2)


def create_input(form: Form, levels: Array, *, image_size: int = DEFAULT_IMAGE_SIZE) -> Input:
    """Return one item per element of `levels`. Sequences and images are tables with additional axes."""
    rng = np.random.RandomState(0)
    if form == "signals":
        return _create_signals(levels, rng)
    if form == "landmarks":
        return _create_landmarks(levels, rng)
    if form == "images":
        return _create_pixels(levels, image_size, rng)
    item_shape = (SEQUENCE_LENGTH, FEATURE_COUNT) if form == "sequence" else (FEATURE_COUNT,)
    values = rng.normal(0, 1, (len(levels), *item_shape))
    broadcast_levels = levels[:, None, None] if form == "sequence" else levels[:, None]
    values[..., :3] += 3 * broadcast_levels
    return Table(values, [f"feature_{index}" for index in range(FEATURE_COUNT)])


def _create_signals(levels: Array, rng: np.random.RandomState) -> Signals:
    time = np.arange(SAMPLING_RATE * DURATION_SECONDS) / SAMPLING_RATE
    intensity = levels[:, None]
    phase = time + rng.uniform(0, 1, (len(levels), 1))

    def generate_noise(std: float) -> Array:
        return rng.normal(0, std, phase.shape)

    values_by_kind = {
        "eda": 3 + intensity * np.exp(-((time - 3) ** 2)) + generate_noise(0.05),
        "ecg": np.cos(np.pi * phase * (1 + 0.3 * intensity)) ** 200 + generate_noise(0.02),
        "emg": (1 + intensity) * generate_noise(1),
        "respiration": (1 + intensity) * np.sin(2 * phase) + generate_noise(0.05),
    }
    return Signals([Channel(kind, kind, SAMPLING_RATE, values) for kind, values in values_by_kind.items()])


def _create_landmarks(levels: Array, rng: np.random.RandomState) -> Landmarks:
    neutral_face = rng.uniform(40, 200, LANDMARK_SHAPE)
    noise = rng.normal(0, 1, (len(levels), *LANDMARK_SHAPE))
    expression = rng.normal(0, 4, LANDMARK_SHAPE)
    return Landmarks(neutral_face + noise + levels[:, None, None] * expression)


def _create_pixels(levels: Array, image_size: int, rng: np.random.RandomState) -> Table:
    stripes = np.sin(np.arange(image_size) * 16 * np.pi / image_size)[:, None, None] * 30 + 25
    background = rng.uniform(40, 120, (len(levels), image_size, image_size, 3))
    pixels = background + levels[:, None, None, None] * stripes
    return Table(pixels.astype(np.uint8))


@contextmanager
def save_images(images: Array) -> Iterator[Images]:
    """Write `images` to temporary PNG files, and yield those as an input."""
    with TemporaryDirectory() as directory:
        paths = [Path(directory, f"{index}.png") for index in range(len(images))]
        for path, pixels in zip(paths, images, strict=True):
            Image.fromarray(pixels).save(path)
        files = np.fromiter((File(path.name, str(path)) for path in paths), dtype=object)
        checksums = np.arange(len(files))[:, None]
        yield Images(files, checksums)


def create_index(*extra_columns: str) -> pd.DataFrame:
    """Return an index of 12 subjects, each with 8 to 13 trials of 3 samples.

    Each of `extra_columns` has 4 distinct values, and is constant within a subject.
    """
    rows = [
        {
            "sample": f"s{subject}-t{trial}-w{window}",
            "subject": f"s{subject}",
            "trial": f"s{subject}-t{trial}",
            "stratum": trial % 2,
            "group": f"group-{subject % 4}",
        }
        for subject in range(12)
        for trial in range(8 + subject % 6)
        for window in range(3)
    ]
    index = pd.DataFrame(rows)
    return index.assign(**{name: index["group"] for name in extra_columns if name not in index})
