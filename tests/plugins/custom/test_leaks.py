"""Columns, rows and labels of a user's own data that would inflate or distort a score."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import uniform_filter1d

from painbench import DataError
from tests import sample_data

BASE_DATASET = "table:subject=person,label=pain"


def create_table(seed=0, subject_count=12, row_count=20, *, labels_per_subject=False):
    """The labels are in a random order within each subject, or belong to the subject."""
    rng = np.random.RandomState(seed)
    subjects = np.arange(subject_count * row_count) // row_count
    labels = subjects >= subject_count / 2 if labels_per_subject else rng.permutation(len(subjects)) % 2 == 1
    frame = pd.DataFrame({"person": [f"p{subject:02}" for subject in subjects], "pain": np.where(labels, "yes", "no")})
    return frame.assign(noise=rng.normal(size=len(frame))), rng, subjects, labels.astype(int)


def get_features(session, frame, dataset=sample_data.TABLE, **options):
    return list(session.load(dataset, data=frame, **options).samples.inputs[0].columns)


def flip_labels(rng, labels, fraction):
    return labels ^ (rng.uniform(size=len(labels)) < fraction)


LEAKS = {
    "noisy stimulus": lambda rng, subjects, y: rng.normal(32 + 14 * y, 0.3),
    "calibrated stimulus": lambda rng, subjects, y: rng.uniform(40, 48, 12)[subjects] + 1.5 * y,
    "calibrated noisy stimulus": lambda rng, subjects, y: rng.normal(rng.uniform(40, 48, 12)[subjects] + 2 * y, 0.2),
    "rating that defines the label": lambda rng, subjects, y: np.where(
        y, rng.randint(4, 11, 240), rng.randint(0, 4, 240)
    ),
    "rating with errors": lambda rng, subjects, y: rng.randint(0, 4, 240) + 4 * flip_labels(rng, y, 0.03),
    "onset": lambda rng, subjects, y: rng.exponential(10, (12, 20)).cumsum(axis=1).ravel(),
    "onset, shuffled": lambda rng, subjects, y: np.concatenate(
        [rng.permutation(rng.uniform(8, 12, 20).cumsum()) for _ in range(12)]
    ),
    "missing values": lambda rng, subjects, y: np.where(flip_labels(rng, y, 0.07), rng.normal(size=240), np.nan),
    "event code": lambda rng, subjects, y: 11 + flip_labels(rng, y, 0.02) + 10 * rng.randint(2, size=240),
    "measured heat or cold": lambda rng, subjects, y: rng.normal(np.where(y, rng.choice([5, 47], 240), 32), 0.3),
    "heat or cold": lambda rng, subjects, y: np.where(y, rng.choice([5, 47], 240), 32),
    "missing-value code": lambda rng, subjects, y: np.where(flip_labels(rng, y, 0.02), rng.normal(size=240), -999),
}


@pytest.mark.parametrize("leak", LEAKS)
def test_imperfect_leak_is_excluded_by_default_and_adds_caveat_if_requested(session, leak):
    frame, rng, subjects, labels = create_table()
    frame["x"] = LEAKS[leak](rng, subjects, labels)
    (table,) = session.load(sample_data.TABLE, data=frame).samples.inputs
    assert table.columns == ["noise"]
    assert any(note.startswith("Excluded column 'x': it ") for note in table.notes)
    samples = session.load(sample_data.TABLE + ",features=*+x", data=frame).samples
    assert samples.inputs[0].columns == ["noise", "x"]
    assert len(samples.caveats) == 1


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize(
    "ids", [np.arange(101, 113), np.r_[101:107, 201:207], [3, 8, 9, 15, 22, 40, 41, 57, 60, 71, 88, 93]]
)
def test_numeric_subject_id_is_excluded(session, ids, shuffle):
    frame, _, subjects, _ = create_table(labels_per_subject=True)
    frame["x"] = np.array(ids)[subjects]
    assert get_features(session, frame.sample(frac=1, random_state=0) if shuffle else frame) == ["noise"]


def test_stimulus_is_excluded_from_a_small_table(session):
    frame, rng, _, labels = create_table(subject_count=4, row_count=4)
    assert get_features(session, frame.assign(x=rng.normal(32 + 14 * labels, 0.3))) == ["noise"]


def test_weak_rating_is_excluded_by_its_name(session):
    frame, rng, _, labels = create_table()
    values = rng.normal(1.5 * labels)
    frame = frame.assign(painVAS=values, stim_temp=values, post_stim_eda=values, sleep_rating=rng.normal(size=240))
    frame = frame.assign(
        VASscore=values, painrating=values, heat_stim=values, pain_score=values, stim_locked_scr=values
    )
    assert get_features(session, frame) == ["noise", "post_stim_eda", "sleep_rating", "stim_locked_scr"]


def test_sources_of_a_numeric_label_are_excluded(session):
    frame, rng, _, _ = create_table()
    ratings = rng.randint(0, 101, 240)
    frame = frame.assign(pain=ratings, a=rng.normal(ratings / 10, 0.4), b=ratings > 30, valid=rng.normal(ratings, 25))
    assert get_features(session, frame, BASE_DATASET, task="regression") == ["noise", "valid"]


@pytest.mark.parametrize(
    ("subject_count", "row_count", "labels_per_subject"),
    [(12, 20, False), (40, 2, False), (12, 20, True), (60, 1, True)],
)
def test_strong_valid_features_are_included(session, subject_count, row_count, labels_per_subject):
    frame, rng, _, labels = create_table(1, subject_count, row_count, labels_per_subject=labels_per_subject)
    features = {f"f{index}": rng.normal(2 * labels) for index in range(20)}
    features["count"] = rng.poisson(2 + 4 * labels)
    features["with_missing_values"] = np.where(
        rng.uniform(size=len(labels)) < 0.2 + 0.2 * labels, np.nan, rng.normal(labels)
    )
    assert get_features(session, frame.assign(**features)) == ["noise", *features]


def test_valid_feature_is_included_for_five_level_label(session):
    frame, rng, _, _ = create_table(row_count=50)
    levels = rng.randint(5, size=len(frame))
    assert get_features(session, frame.assign(pain=levels, f=rng.normal(2 * levels)), BASE_DATASET) == ["noise", "f"]


def create_windows(window_length):
    """Return moving averages of noise with a stride of 1, in blocks of one label."""
    frame, rng, _, _ = create_table(row_count=40)
    values = uniform_filter1d(rng.normal(size=(len(frame), 6)), window_length, axis=0)
    features = {f"f{index}": values[:, index] for index in range(6)}
    return frame.assign(pain=np.where(frame.index % 40 < 20, "no", "yes"), **features)


def test_overlapping_windows_cannot_be_declared_independent(session):
    frame = create_windows(4).drop(columns="noise").assign(recording=lambda frame: [f"t{row}" for row in frame.index])
    for trial in ("each-row", "recording"):
        with pytest.raises(DataError, match=f"trial={trial} declares .* overlapping windows"):
            session.load(f"{BASE_DATASET},trial={trial}", data=frame)
    assert len(session.load(BASE_DATASET, data=frame).samples) == 480


def test_header_reports_declared_row_independence(cli):
    sample_data.save_table(create_windows(1).assign(drift=lambda frame: frame["noise"].cumsum()))
    (leaderboard,) = sample_data.run_table(cli, "--model", "dummy", protocol="trial-split").boards
    for text in (leaderboard["split"], Path(leaderboard["page"]).read_text().partition("## Ranking")[0]):
        assert "The user declared the rows independent" in text
        assert "No trial is" not in text


def write_signal_files(stride):
    rng = np.random.RandomState(0)
    rows = []
    for subject in range(3):
        recording = rng.normal(size=400).round(3)
        for window in range(4):
            file = f"{subject}-{window}.csv"
            pd.DataFrame({"gsr": recording[window * stride :][:100]}).to_csv(file, index=False)
            rows.append((file, f"p{subject}", ["rest", "pain"][window // 2]))
    return sample_data.save_table(pd.DataFrame(rows, columns=["file", "subject", "label"]), "manifest.csv")


def test_signal_files_that_overlap_are_rejected_unless_they_share_a_trial(session):
    manifest = write_signal_files(stride=70)
    with pytest.raises(DataError, match=r"0-1\.csv starts with values that .*0-0\.csv also contains"):
        session.load("manifest:rate=10,channels=gsr,trial=file", data=manifest)
    sample_data.save_table(pd.read_csv(manifest).assign(trial="one"), manifest)
    assert session.load("manifest:rate=10,channels=gsr", data=manifest).samples.declarations == []


def test_separate_signal_files_are_declared_independent(session):
    samples = session.load("manifest:rate=10,channels=gsr,trial=file", data=write_signal_files(stride=100)).samples
    assert "The user declared the files independent" in samples.declarations[0]


@pytest.mark.parametrize("code", [-999, -99, -9, -1, 99, 999, 9999, 888])
@pytest.mark.parametrize("task", ["regression", "classes"])
def test_missing_value_code_is_rejected_as_a_label(session, code, task):
    frame = sample_data.create_table().assign(pain=np.arange(96) % 11)
    frame.loc[[5, 40], "pain"] = code
    with pytest.raises(DataError, match=f"pain {code}, which is probably a missing-value code"):
        session.load(BASE_DATASET, data=frame, task=task)


def test_missing_value_code_among_named_classes_is_rejected_or_excluded(session):
    frame = sample_data.create_table()
    frame.loc[5, "pain"] = "-999"
    with pytest.raises(DataError, match="missing-value code"):
        session.load(BASE_DATASET, data=frame)
    assert len(session.load(sample_data.TABLE, data=frame).samples) == 95


@pytest.mark.parametrize("labels", [range(5, 101), range(-10, 86), [-1, 1] * 48, [-1, 0, 1] * 32, [0, 9] * 48])
def test_valid_labels_are_not_missing_value_codes(session, labels):
    frame = sample_data.create_table().assign(pain=labels)
    assert len(session.load(BASE_DATASET, data=frame, task="regression").samples) == 96


def test_sources_of_a_continuous_rating_are_excluded(session):
    frame, rng, subjects, _ = create_table()
    ratings = rng.uniform(0, 50, 240) + rng.uniform(0, 50, 12)[subjects]
    z_scores = pd.Series(ratings).groupby(subjects).transform(lambda group: (group - group.mean()) / group.std())
    frame = frame.assign(pain=ratings, a=rng.normal(42 + ratings / 15, 0.15), b=z_scores)
    assert get_features(session, frame, BASE_DATASET, task="regression") == ["noise"]


def test_scale_that_defines_the_groups_of_a_small_study_is_excluded(session):
    frame, rng, _, labels = create_table(subject_count=16, row_count=1, labels_per_subject=True)
    frame = frame.assign(months=labels * rng.randint(3, 120, 16), scale=rng.randint(3, size=16) + 3 * labels)
    assert get_features(session, frame) == ["noise"]


def test_overlapping_windows_with_a_slowly_varying_rating_are_rejected(session):
    frame = create_windows(6).drop(columns="noise").assign(pain=50 + 40 * np.sin(np.arange(480) / 7))
    with pytest.raises(DataError, match="overlapping windows"):
        session.load(f"{BASE_DATASET},trial=each-row", data=frame, task="regression")


def test_linear_drift_in_a_block_design_is_not_overlap(session):
    frame = create_windows(1).drop(columns="noise")
    frame.iloc[:, 2:] += (np.arange(480) % 40 / 4)[:, None]
    assert session.load(f"{BASE_DATASET},trial=each-row,features=f0+f1+f2", data=frame).samples.declarations


def test_distinct_ages_are_not_subject_ids(session):
    ages = np.random.RandomState(0).permutation(8) + 20
    frame = sample_data.create_table().assign(age=np.repeat(ages, 12))
    assert "age" in session.load(sample_data.TABLE, data=frame).samples.inputs[0].columns
