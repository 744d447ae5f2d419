"""What a record discloses, and the migration from format 1.

format1/ contains the records that painbench 0.1.0 wrote for `create_table`,
with `lda` and `knn` under `loso` and `leave-group-out`.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from painbench import hash_ranks
from painbench.scoring.sufficient_statistics import RegressionSums
from tests import sample_data

FORMAT_1_DIRECTORY = Path(__file__).parent / "format1"
RECORD_DIRECTORY = Path("leaderboards/table/records")
LOSO_ID = "a5cdc89f3406"
GROUP_ID = "e2a2b395a363"
EXPECTED_SCORES = {
    "lda": {"balanced_accuracy": 0.714286, "auc": 0.843056},
    "knn": {"balanced_accuracy": 0.705357, "auc": 0.796007},
    "dummy": {"balanced_accuracy": 0.5, "auc": 0.5},
}


def create_table():
    frame = sample_data.create_table().drop(index=[0, 13, 14, 26, 27, 28])
    return frame.assign(site=np.where(frame["person"] < "p04", "Bern", "Oslo"))


def read_records(pattern="*", directory=RECORD_DIRECTORY):
    return [json.loads(path.read_text()) for path in sorted(Path(directory).rglob(f"{pattern}.record.json"))]


def assert_scores_are_unchanged(results):
    scores = results.only(LOSO_ID).scores.set_index("model")
    for model, expected in EXPECTED_SCORES.items():
        assert scores.loc[model, list(expected)].to_dict() == pytest.approx(expected, abs=1e-6)


@pytest.fixture
def data(session):
    return session.load(sample_data.TABLE, data=create_table())


def test_format_1_is_read_with_the_same_scores_and_not_modified(session):
    shutil.copytree(FORMAT_1_DIRECTORY, RECORD_DIRECTORY)
    results = session.leaderboard()
    assert_scores_are_unchanged(results)
    assert results.only(LOSO_ID).compare("lda", "knn").p is not None
    group_scores = results.only(GROUP_ID).scores.set_index("model")["group_balanced_accuracy"]
    assert group_scores["knn"] == pytest.approx((0.743056 + 0.666667) / 2, abs=1e-6)
    assert sample_data.read_files(RECORD_DIRECTORY) == sample_data.read_files(FORMAT_1_DIRECTORY)


def test_run_migrates_records_of_its_leaderboard_to_match_new_records(session, data):
    shutil.copytree(FORMAT_1_DIRECTORY, "leaderboards/from-another-lab")
    results = session.run(data, "loso", "logistic")
    assert_scores_are_unchanged(results)
    assert results.compare("logistic", "knn").p is not None
    formats = {(record["board"]["id"], record["format"]) for record in read_records(directory="leaderboards")}
    assert formats == {(LOSO_ID, 2), (GROUP_ID, 1)}
    (migrated_record,) = read_records(f"{LOSO_ID}-knn-*", "leaderboards")
    session.out = Path("empty-directory")
    session.run(data, "loso", "knn")
    (new_record,) = read_records("*-knn-*", "empty-directory")
    assert migrated_record["subjects"] == new_record["subjects"]
    assert migrated_record["fold_scores"] == new_record["fold_scores"]


def test_migration_matches_group_names_to_their_scores(session, data):
    shutil.copytree(FORMAT_1_DIRECTORY, RECORD_DIRECTORY)
    (leaderboard,) = session.run(data, "leave-group-out:by=site", "logistic").as_json()["boards"]
    (groups,) = (entry["groups"]["site"] for entry in leaderboard["rows"] if entry["model"] == "knn")
    scores = {name: metrics["balanced_accuracy"]["value"] for name, metrics in groups.items()}
    assert scores == pytest.approx({"Bern": 0.743056, "Oslo": 0.666667}, abs=1e-6)


def test_rerun_with_the_same_results_adds_no_entry_and_other_old_entries_are_marked(session, data):
    shutil.copytree(FORMAT_1_DIRECTORY, RECORD_DIRECTORY)
    scores = session.run(data, "loso", "lda").scores
    is_outdated = dict(zip(scores["model"], scores["earlier_code"], strict=True))
    assert is_outdated == {"lda": False, "knn": True, "dummy": False}
    assert len(read_records(f"{LOSO_ID}*")) == 3


def test_mixed_formats_are_ranked_together_and_reported_as_unpaired(cli, session, data):
    session.run(data, "loso", "logistic")
    shutil.copytree(FORMAT_1_DIRECTORY, "leaderboards/from-another-lab")
    results = session.leaderboard().only(LOSO_ID)
    assert sorted(results.scores["model"]) == ["dummy", "knn", "lda", "logistic"]
    comparison = results.compare("logistic", "knn")
    assert (comparison.low, comparison.p) == (None, None)
    expected_difference = comparison.first_score - EXPECTED_SCORES["knn"]["balanced_accuracy"]
    assert comparison.difference == pytest.approx(expected_difference, abs=1e-6)
    assert "cannot be paired" in " ".join(cli("compare", LOSO_ID, "logistic", "knn").out.split())
    assert "cannot be paired" in (Path("leaderboards") / results.leaderboards[0].page).read_text()


def test_gap_between_leaderboards_of_two_formats_is_not_paired(session, data):
    shutil.copytree(FORMAT_1_DIRECTORY, RECORD_DIRECTORY)
    current_code = session.evaluate(data, "loso", "dummy").runs[0].record.code
    for path in RECORD_DIRECTORY.glob("*-dummy-*"):
        record = json.loads(path.read_text())
        path.write_text(json.dumps(record | {"code": current_code}))
    session.run(data, "group-kfold", "dummy")
    assert "not paired" in Path("leaderboards/table/README.md").read_text()


@pytest.mark.parametrize("guess_order", [hash_ranks, np.argsort])
def test_labels_cannot_be_recovered_from_the_order_of_subject_ids(session, guess_order):
    """Each subject has one distinct label, which the baseline's record stores as a mean and implies as an error."""
    subject_ids = [f"P{number:02}" for number in range(1, 41)]
    labels = np.random.RandomState(0).permutation(40) ** 2.0
    frame = pd.DataFrame({"person": subject_ids, "pain": labels, "x": np.random.RandomState(1).normal(size=40)})
    session.run(session.load("table:subject=person,label=pain", data=frame, task="regression"), "loso", "dummy")
    (record,) = read_records()
    recorded_labels = RegressionSums(*np.array(record["subjects"]["sums"]).T).true_mean
    errors = np.array(record["fold_scores"])
    assert sorted(recorded_labels) == sorted(labels)
    assert np.sum(recorded_labels[guess_order(subject_ids)] == labels) <= 4
    assert np.sum(errors[guess_order(subject_ids)] == np.abs(labels - np.median(labels))) <= 4


def test_private_order_depends_on_the_labels_and_not_on_the_features(session):
    def get_order(frame):
        return session.load(sample_data.TABLE, data=frame).samples.rank_privately(frame["person"]).tolist()

    frame = sample_data.create_table()
    relabelled_frame = frame.assign(pain=frame["pain"].mask(frame.index == 0, "yes"))
    assert get_order(frame) == get_order(sample_data.create_table(seed=1)) != get_order(relabelled_frame)


@pytest.mark.parametrize("both_sides", [{}, {"subject": False}])
def test_record_with_incomplete_both_sides_field_is_reported_as_damaged(cli, both_sides):
    shutil.copytree(FORMAT_1_DIRECTORY, RECORD_DIRECTORY)
    path = next(RECORD_DIRECTORY.glob("*-knn-*"))
    record = json.loads(path.read_text())
    record["board"]["both_sides"] = both_sides
    path.write_text(json.dumps(record))
    assert f"{path} is damaged" in cli("leaderboard").err


@pytest.mark.parametrize(
    ("subject_count", "id_format", "is_guessable"),
    [(40, "P{:02}", True), (40, "{:016x}", False), (80, "P{:02}", False)],
)
def test_run_warns_if_the_leaderboard_id_could_confirm_a_guess_of_the_labels(
    cli, subject_count, id_format, is_guessable
):
    frame = sample_data.create_table(subjects=1, trials=subject_count)
    sample_data.save_table(frame.assign(person=frame.index.map(id_format.format)))
    stderr = sample_data.run_table(cli, "--model", "dummy", protocol="group-kfold").err
    assert ("long random IDs" in stderr) == is_guessable
