import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from painbench import Landmarks, UsageError
from painbench_features.geometry import extract_features

FACES = np.random.RandomState(0).uniform(0, 200, (3, 66, 2))


def compute_features(points):
    table = extract_features(Landmarks(np.asarray(points)))
    return pd.DataFrame(table.values, columns=table.columns)


@given(st.floats(0.1, 10), st.floats(-np.pi, np.pi), st.floats(-500, 500), st.floats(-500, 500))
def test_features_are_invariant_to_translation_scale_and_rotation(scale, angle, x_offset, y_offset):
    rotation = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    transformed = scale * FACES @ rotation + [x_offset, y_offset]
    np.testing.assert_allclose(compute_features(transformed), compute_features(FACES), atol=1e-5)


@pytest.mark.parametrize("landmark_count", [66, 68])
def test_distances_are_relative_to_interocular_distance(landmark_count):
    face = np.zeros((68, 2))
    face[36:42] = [(40, 50), (47, 46), (53, 46), (60, 50), (53, 54), (47, 54)]
    face[42:48] = [(90, 50), (97, 49), (103, 49), (110, 50), (103, 51), (97, 51)]
    face[17:22] = [(30, 38), (40, 35), (50, 35), (60, 35), (65, 38)]
    face[[22, 48, 54, 62, 66]] = [(85, 38), (55, 100), (95, 100), (75, 98), (75, 103)]
    if landmark_count == 66:
        face = np.delete(face, [60, 64], axis=0)
    features = compute_features([face]).iloc[0]
    expected = {
        "left_eye_opening": 8 / 50,
        "right_eye_opening": 2 / 50,
        "left_brow_height": 15 / 50,
        "left_inner_brow_height": 13 / 50,
        "brow_gap": 20 / 50,
        "mouth_width": 40 / 50,
        "mouth_opening": 5 / 50,
        "x48": -20 / 50,
        "y48": 50 / 50,
    }
    assert features[list(expected)].to_dict() == pytest.approx(expected)


def test_rows_are_independent():
    np.testing.assert_array_equal(compute_features(FACES[1:2]), compute_features(FACES)[1:2])


@pytest.mark.filterwarnings("error")
def test_untracked_face_gives_nan():
    assert compute_features([np.zeros((66, 2)), FACES[0]]).isna().mean(axis=1).tolist() == [1, 0]


def test_unsupported_landmark_count_is_rejected():
    with pytest.raises(UsageError, match="478 points"):
        compute_features(np.ones((1, 478, 2)))
