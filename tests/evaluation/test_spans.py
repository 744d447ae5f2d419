"""Samples that span consecutive items, such as windows of video frames."""

import numpy as np
import pytest

from painbench import Featurizer, Landmarks, Model, Table, Target
from tests import sample_data

SPANS = np.array([[0, 4], [2, 6], [6, 8], [8, 16]])


@pytest.fixture
def windows(session):
    points = np.arange(16.0).reshape(16, 1, 1) * [1, 0]
    index = {"sample": list("abcd"), "subject": list("xxyy")}
    return sample_data.load_samples(
        session, index, Target([0, 1, 0, 1], ("no", "yes")), [Landmarks(points, spans=SPANS)]
    )


def create_x_featurizer(call_log):
    def extract_x(landmarks):
        call_log.extend(landmarks.points[:, 0, 0])
        return Table(landmarks.points[:, :, 0], ["x"])

    return Featurizer("x", extract_x, "landmarks")


def test_frames_are_featurized_once_and_pooled_without_window_length(session, windows):
    featurized_frames = []
    table = session.featurize(windows, create_x_featurizer(featurized_frames))
    assert featurized_frames == [*range(16), 8, 0, 15, 4]  # the last four are the batch independence check
    assert list(table.columns[3:]) == ["x_mean", "x_sd", "x_min", "x_max"]
    window_values = [np.arange(start, stop) for start, stop in SPANS]
    expected = np.array([[values.mean(), values.std(), values.min(), values.max()] for values in window_values])
    assert table.iloc[:, 3:].to_numpy() == pytest.approx(expected)


def test_sequence_model_receives_unequal_windows_resampled_not_padded(session, windows):
    class SpyModel:
        def fit(self, inputs, labels):
            self.details_ = inputs

        def predict(self, inputs):
            return [0] * len(inputs)

    model = Model("spy", lambda _: SpyModel(), accepts=["sequence"])
    results = session.evaluate(windows, "loso", model, features=create_x_featurizer([]))
    training_inputs = np.array(results.details.query("model == 'spy'")["details"].tolist())[..., 0]
    assert training_inputs.tolist() == [[[6, 6, 7, 7], [9, 11, 13, 15]], [[0, 1, 2, 3], [2, 3, 4, 5]]]


def test_out_of_range_span_is_rejected(session):
    with pytest.raises(Exception, match="out of range for the 3 items"):
        sample_data.load_samples(session, {"sample": ["a"]}, None, [Table(np.zeros((3, 1)), spans=np.array([[1, 4]]))])
