"""Decoding and resizing 1080p JPEGs. painbench reads a tenth of 25,000; the baseline a fifth of those, scaled."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from painbench import Session

FILE_COUNT = 2_500
BASELINE_STRIDE = 5
IMAGE_SIZE = 64
CLASS_DIRECTORIES = ("Mild", "Moderate", "No Pain", "Severe")


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    """A directory and its JPEG files: smooth shapes with sensor noise, at about 300 kB per file."""
    directory = tmp_path_factory.mktemp("frames")
    rng = np.random.RandomState(0)
    encoded_images = []
    for _ in range(11):
        image = Image.fromarray(rng.randint(20, 236, (18, 32, 3), np.uint8)).resize((1920, 1080))
        pixels = np.clip(image + rng.normal(0, 3, (1080, 1920, 1)), 0, 255).astype(np.uint8)
        buffer = BytesIO()
        Image.fromarray(pixels).save(buffer, "JPEG", quality=85)
        encoded_images.append(buffer.getvalue())
    paths = [directory / CLASS_DIRECTORIES[index * 4 // FILE_COUNT] / f"{index:04}.jpg" for index in range(FILE_COUNT)]
    for index, path in enumerate(paths):
        path.parent.mkdir(exist_ok=True)
        unique_suffix = b"%d" % index  # exact copies would be excluded
        path.write_bytes(encoded_images[index % len(encoded_images)] + unique_suffix)
    yield directory, paths
    shutil.rmtree(directory)


@pytest.mark.parametrize("is_cached", [False, True], ids=["cold", "cached"])
def test_decoding_and_resizing(compare_speed, frames, empty_cache, is_cached):
    directory, paths = frames
    session = Session(quiet=True)

    def run_painbench():
        return session.featurize(session.load("ifepi", data=directory), f"pixels:size={IMAGE_SIZE}")

    def read_image(path):
        return Image.open(path).resize((IMAGE_SIZE, IMAGE_SIZE))

    def run_baseline():
        with ThreadPoolExecutor(session.jobs) as pool:
            return np.stack(list(pool.map(read_image, paths[::BASELINE_STRIDE])))

    description = f"Check, decode and resize {FILE_COUNT:,} JPEGs of 1080p"
    if is_cached:
        run_painbench()
        description += ", from the cache"
    setup = None if is_cached else session.cache.clear
    table, expected = compare_speed(
        description, run_painbench, run_baseline, setup=setup, baseline_scale=BASELINE_STRIDE
    )
    actual = table.iloc[::BASELINE_STRIDE, 3:].to_numpy()
    assert np.abs(actual - expected.reshape(len(expected), -1)).max() <= 5
