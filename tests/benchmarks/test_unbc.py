import shutil

import numpy as np
import pytest

from painbench import Session


@pytest.fixture(scope="module")
def unbc_directory(tmp_path_factory):
    directory = Session(quiet=True).synthesize("unbc", tmp_path_factory.mktemp("unbc"), full=True)
    yield directory
    shutil.rmtree(directory)


@pytest.mark.parametrize("is_cached", [False, True], ids=["cold", "cached"])
def test_reading_labels_and_landmarks(compare_speed, unbc_directory, tmp_path, is_cached):
    session = Session(quiet=True, cache=tmp_path / "cache")

    def run_painbench():
        samples = session.load("unbc", task="pspi", data=unbc_directory).samples
        return samples.target.values, samples.input("landmarks").points

    def load_text_files(pattern):
        """Use one thread: loadtxt holds the GIL, and two threads take twice as long as one."""
        return np.array([np.loadtxt(path) for path in sorted(map(str, unbc_directory.glob(pattern)))])

    def run_baseline():
        return load_text_files("Frame_Labels/PSPI/*/*/*_facs.txt"), load_text_files("AAM_landmarks/*/*/*_aam.txt")

    run_painbench()
    description = "Read UNBC's labels and landmarks"
    if is_cached:
        description += ", from the cache"
    setup = None if is_cached else session.cache.clear
    (labels, landmarks), (expected_labels, expected_landmarks) = compare_speed(
        description, run_painbench, run_baseline, setup=setup
    )
    assert len(labels) == 48_398
    np.testing.assert_array_equal(labels, expected_labels)
    np.testing.assert_array_equal(landmarks, expected_landmarks.astype(np.float32))
