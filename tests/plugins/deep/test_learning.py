from dataclasses import replace

import numpy as np
import pytest

from painbench import Table, Target
from painbench_deep.networks import group_channels_by_sensor
from tests import sample_data

PROTOCOL = "group-kfold:folds=3"
BIOVID = "biovid:channels=gsr+ecg"


def evaluate_models(session, data, models, features=None):
    results = session.evaluate(data, PROTOCOL, models, features=features)
    assert not results.failures
    return results.scores.set_index("model")["balanced_accuracy"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dataset", "task", "model", "features"),
    [
        (BIOVID, None, "mlp", "statistical"),
        (BIOVID, None, "cnn1d", None),
        (BIOVID, None, "fusion", None),
        (BIOVID, None, "fusion:mode=late", None),
        ("unbc", "window", "lstm", "geometry"),
        ("ifepi", "pain", "lenet", None),
    ],
)
def test_network_learns_synthetic_dataset_but_not_shuffled_labels(session, dataset, task, model, features):
    data = session.load(dataset, task=task, synthetic=True)
    scores = evaluate_models(session, data, model, features)
    assert scores[model] >= scores["dummy"] + 0.15

    samples = data.samples
    shuffled_target = replace(samples.target, values=np.random.RandomState(0).permutation(samples.target.values))
    shuffled_data = sample_data.load_samples(
        session, samples.index[["sample", "subject", "trial"]], shuffled_target, samples.inputs
    )
    shuffled_scores = evaluate_models(session, shuffled_data, model, features)
    class_sizes = np.bincount(shuffled_target.values)
    standard_error = 0.25 * np.sqrt((1 / class_sizes).sum())  # of the balanced accuracy of random predictions
    assert shuffled_scores[model] == pytest.approx(0.5, abs=3 * standard_error)


@pytest.mark.slow
def test_lstm_learns_frame_order_that_pooling_discards(session):
    labels = np.arange(240) % 2
    frames = np.random.RandomState(0).normal(size=(240, 32, 4))
    ascending = np.take_along_axis(frames, frames[..., :1].argsort(axis=1), axis=1)
    sequences = np.where(labels[:, None, None], ascending, ascending[:, ::-1])
    spans = 32 * (np.arange(240)[:, None] + [0, 1])
    index = {"sample": [f"w{row:03}" for row in range(240)], "subject": [f"p{row // 20:02}" for row in range(240)]}
    data = sample_data.load_samples(
        session, index, Target(labels, ("down", "up")), [Table(sequences.reshape(-1, 4), spans=spans)]
    )
    scores = evaluate_models(session, data, ["lstm:epochs=10", "mlp", "logistic"])
    assert scores["lstm:epochs=10"] >= 0.95
    assert max(scores["mlp"], scores["logistic"]) <= 0.6


def test_channels_of_same_known_kind_form_one_sensor():
    assert group_channels_by_sensor(("eeg", "eda", "eeg", "other", "other")) == [[0, 2], [1], [3], [4]]
