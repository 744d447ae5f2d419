"""Models receive no test labels, folds hold out what they declare, and scores use the right samples."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info

from painbench import DataError, Fold, Model, PluginError, Protocol, Slice, Table, Target
from tests import sample_data


class SpyModel:
    """Records its arguments in `details_`."""

    def __init__(self, context):
        self.context = context

    def fit(self, inputs, labels):
        inner_folds = [[train.tolist(), validation.tolist()] for train, validation in self.context.inner_folds()]
        self.details_ = {
            "train": inputs[:, 0],
            "inner_folds": inner_folds,
            "own": self.context.own,
            "majority_class": self.context.task.commonest,
        }
        return self

    def predict(self, inputs):
        self.details_["test"] = inputs[:, 0]
        return np.zeros(len(inputs))


@pytest.fixture
def indexed_data(session):
    """Six subjects of 8 trials of 2 samples, sorted by class. A sample's only feature is its row index."""
    rows = np.arange(96)
    index = {"sample": rows, "subject": rows // 16, "trial": rows // 2, "limb": np.where(rows % 4 < 2, "left", "right")}
    target = Target(rows // 8 % 2, ("no", "yes"), ordered=True)
    return sample_data.load_samples(
        session, index, target, [Table(rows[:, None] * 1.0)], slices=[Slice("Left", "limb", "left")]
    )


def collect_fold_details(session, data, protocol):
    results = session.evaluate(data, protocol, Model("spy", SpyModel), on_error="raise")
    details = results.details.query("model == 'spy'")["details"]
    assert len(details) == results.as_json()["boards"][0]["folds"]
    return details


@pytest.mark.parametrize(("protocol", "group_size"), [("loso", 16), ("trial-split", 2)])
def test_inner_folds_hold_out_same_unit_as_protocol(session, indexed_data, protocol, group_size):
    for details in collect_fold_details(session, indexed_data, protocol):
        train_groups = np.array(details["train"]) // group_size
        test_groups = np.array(details["test"]) // group_size
        assert not set(train_groups) & set(test_groups)
        validation_rows = []
        for train, validation in details["inner_folds"]:
            assert not set(train_groups[train]) & set(train_groups[validation])
            validation_rows += validation
        assert sorted(validation_rows) == list(range(len(train_groups)))
        assert details["majority_class"] is None


def test_context_marks_training_rows_of_test_subject(session, indexed_data):
    for details in collect_fold_details(session, indexed_data, "personalized:k=1"):
        test_subject = details["test"][0] // 16
        assert details["own"] == [row // 16 == test_subject for row in details["train"]]
        assert sum(details["own"]) == 4


def test_order_of_test_rows_does_not_leak_labels(cli):
    sample_data.save_table(sample_data.create_table(subjects=10, trials=60))
    plugin = sample_data.write_model_plugin("return (np.arange(len(inputs)) >= len(inputs) / 2).astype(int)")
    run = sample_data.run_table(cli, "--plugin", plugin, "--model", "mine")
    assert abs(run.score("mine") - 0.5) < 0.07


def test_predictions_are_aligned_with_samples(session, indexed_data):
    class OracleModel(SpyModel):
        def predict(self, inputs):
            return inputs[:, 0] // 8 % 2

    results = session.evaluate(indexed_data, "group-kfold:folds=3", Model("oracle", OracleModel))
    predictions = results.predictions.query("model == 'oracle'")
    assert len(predictions) == 96
    assert predictions["prediction"].tolist() == [["no", "yes"][int(name) // 8 % 2] for name in predictions["sample"]]


@pytest.mark.parametrize(
    ("folds", "cause"),
    [
        ([Fold.testing_on(np.arange(96) % 2 == 0)], "has subject 0 in both"),
        ([Fold(np.arange(32), np.arange(16, 48))], "has sample 16 in both"),
        ([Fold(np.arange(96), [])], "no test samples"),
        ([Fold(np.arange(16), np.arange(80, 97))], "not in the index"),
        ([Fold(np.arange(16), np.arange(16, 32))] * 2, "another fold of repeat 0 has tested"),
        ([], "no folds"),
    ],
)
def test_protocol_with_invalid_folds_is_rejected_by_name(session, indexed_data, folds, cause):
    protocol = Protocol("invalid", lambda index: folds, "subject", "Yields invalid folds.")
    with pytest.raises(PluginError, match=f"(?s)Cannot run invalid.*{cause}.*protocol invalid"):
        session.run(indexed_data, protocol, "logistic")
    assert not Path("leaderboards").exists()


def test_protocol_cannot_pass_validation_by_modifying_index(session, indexed_data):
    def split_modified_index(index):
        index["subject"] = index["sample"]
        yield Fold.testing_on(np.arange(96) % 2 == 0)

    with pytest.raises(PluginError, match="has subject 0 in both"):
        session.splits(indexed_data, Protocol("invalid", split_modified_index, "subject", "Modifies the index."))


def test_unknown_subjects_are_rejected_by_loso_and_disclosed_on_page(session):
    labels = np.arange(300) % 2
    data = sample_data.load_samples(
        session, {"sample": range(300)}, Target(labels, ("a", "b")), [Table(labels[:, None] * 1.0)]
    )
    with pytest.raises(DataError, match="subject of 300 of its 300 samples is not known"):
        session.evaluate(data, "loso", "logistic")
    results = session.run(data, "random-kfold", "logistic")
    page = Path(results.as_json()["boards"][0]["page"]).read_text()
    assert "100 hashed buckets" in page
    assert "the same ones may be in training and test data" in page


def test_baseline_scores_chance_when_majority_class_differs_between_folds(session):
    subjects = np.repeat(np.arange(8), 10)
    labels = (np.arange(80) % 10 < 2) ^ (subjects % 2 == 0)
    data = sample_data.load_samples(session, {"sample": range(80), "subject": subjects}, Target(labels, ("a", "b")), [])
    scores = session.evaluate(data, "loso", "dummy").scores.iloc[0]
    assert scores[["balanced_accuracy", "auc", "pooled_auc"]].tolist() == [0.5, 0.5, 0.5]


def test_slice_is_scored_on_its_own_samples(session, indexed_data):
    class LeftAlarmModel(SpyModel):
        def predict(self, inputs):
            return inputs[:, 0] % 4 == 0

    scores = session.evaluate(indexed_data, "loso", Model("alarms", LeftAlarmModel)).scores.set_index("model")
    assert scores["Left"].to_dict() == {"alarms": 0.5, "dummy": 0}


def test_single_class_subject_is_excluded_from_auc_and_disclosed_on_page(cli):
    frame = sample_data.create_table()
    sample_data.save_table(frame[(frame["person"] != "p00") | (frame["pain"] == "no")])
    page = Path(sample_data.run_table(cli, "--model", "logistic").boards[0]["page"]).read_text()
    assert "AUC (mean of 7 of 8 subjects)" in page


def test_subject_normalization_gives_z_scores_caveat_and_separate_leaderboard(session):
    frame = sample_data.create_table()
    frame["constant"] = frame["person"].str[1:].astype(float) * 0.1 + 1
    data = session.load(sample_data.TABLE, data=frame)
    expected = frame.groupby("person")["signal"].transform(lambda values: (values - values.mean()) / values.std(ddof=0))
    features = session.featurize(data, normalize="subject")
    pd.testing.assert_series_equal(features["signal"], expected)
    assert not features["constant"].any()
    unnormalized = session.evaluate(data, "loso", "lda").leaderboards[0].info
    normalized = session.evaluate(data, "loso", "lda", normalize="subject").leaderboards[0].info
    assert unnormalized.id != normalized.id
    assert len(unnormalized.caveats) == 0
    assert len(normalized.caveats) == 1


def test_each_fit_has_one_thread_whatever_the_job_count(session):
    class ThreadCounter:
        def fit(self, inputs, labels):
            self.details_ = [pool["num_threads"] for pool in threadpool_info()]

        def predict(self, inputs):
            return inputs[:, 0] > 0

    data = session.load(sample_data.TABLE, data=sample_data.create_table())
    details = session.evaluate(data, "group-kfold:folds=2", {"counter": ThreadCounter}).details
    assert {count for counts in details["details"].dropna() for count in counts} == {1}


def test_excluded_samples_are_counted_in_json_and_on_the_page(cli):
    frame = sample_data.create_table()
    frame.loc[:4, "pain"] = "unsure"
    sample_data.save_table(frame)
    (leaderboard,) = sample_data.run_table(cli, "--model", "dummy").boards
    ((reason, count),) = leaderboard["left_out"].items()
    assert count == 5
    assert f"{reason}: 5" in Path(leaderboard["page"]).read_text()
