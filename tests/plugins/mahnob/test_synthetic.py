from collections import Counter

import edfio
import numpy as np
import pytest

from painbench import Session
from painbench_mahnob.synthetic_sessions import generate_sessions
from tests.plugins.mahnob.sample_data import LABELS


@pytest.fixture(scope="module")
def synthetic_directory(tmp_path_factory):
    return Session(quiet=True).synthesize("mahnob", tmp_path_factory.mktemp("synthetic"), subjects=2)


def test_full_size_matches_real_subjects_trials_and_durations():
    specs = generate_sessions(None, full=True)
    rated = [spec for spec in specs if spec.ratings]
    expected_counts = {subject: 20 for subject in range(1, 31) if subject not in (12, 15, 26)}
    assert Counter(spec.subject for spec in rated) == expected_counts | {3: 17, 9: 14, 16: 16}
    assert len(rated) == 527
    assert len({spec.clip for spec in rated}) == 20
    durations = [spec.duration_seconds for spec in rated]
    assert (min(durations), max(durations)) == (35, 117)
    without_bdf = [spec for spec in specs if not spec.bdf_filename]
    assert (len(without_bdf), sum(spec.clip is None for spec in without_bdf)) == (38, 2)
    assert len({spec.session_id for spec in specs}) == len(specs)


@pytest.mark.parametrize("subject_count", [1, 13, 40])
def test_rated_subject_count_matches_request(subject_count):
    assert len({spec.subject for spec in generate_sessions(subject_count, full=False) if spec.ratings}) == subject_count


def test_bdf_files_reproduce_real_anomalies(synthetic_directory):
    path = synthetic_directory / "Sessions/132/Part_2_S_Trial1_emotion.bdf"
    assert (synthetic_directory / "Sessions/131/Part_2_N_Trial1_emotion.bdf").is_file()
    assert path.read_bytes()[192:236].isspace()
    recording = edfio.read_bdf(path)
    assert list(recording.labels) == LABELS
    assert 96 <= recording.duration <= 178
    assert recording.get_signal("Temp").physical_dimension == "Celcius"
    resistance = recording.get_signal("GSR1").data
    status = recording.get_signal("Status").data
    assert resistance[0] == pytest.approx(0.0156, abs=1e-4)
    assert 30_000 < resistance[-1] < 200_000
    assert status.all()
    pulse_indices = np.flatnonzero(status > 1)
    assert (pulse_indices[0], len(pulse_indices), status.max()) == (7680, 100, pytest.approx(15.97, abs=0.01))


def test_subjects_differ_and_have_plausible_physiology(synthetic_directory, session):
    data = session.load("mahnob", task="unlabelled", data=synthetic_directory)
    features = session.featurize(data, "autonomic")
    assert data.synthetic
    assert features["ecg_heart_rate"].between(45, 100).all()
    assert features["resp_breathing_rate"].between(8, 26).all()
    assert features["gsr_tonic_mean"].between(4, 30).all()
    by_subject = features.groupby("subject")["resp_depth"]
    assert by_subject.mean().std() > by_subject.std().mean()


@pytest.mark.slow
def test_default_run_scores_moderately_under_three_protocols(cli):
    protocols = "--protocol trial-split --protocol loso --protocol group-kfold"
    leaderboards = cli(f"run --dataset mahnob --synthetic --json {protocols}").boards
    assert [(leaderboard["subjects"], leaderboard["synthetic"]) for leaderboard in leaderboards] == [(6, True)] * 3
    for leaderboard in leaderboards:
        assert 0.6 < leaderboard["rows"][0]["metrics"]["balanced_accuracy"]["value"] < 0.9
