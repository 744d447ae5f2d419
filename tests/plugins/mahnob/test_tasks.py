import shutil
import subprocess
import sys

import numpy as np
import pytest

from tests.plugins.mahnob.sample_data import get_channel_values, make_bdf


def get_trial_labels(samples):
    return samples.target.labels(samples.target.values)[~samples.index["trial"].duplicated()].tolist()


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        (None, ["low", "high", "high"]),
        ("valence:high=6", ["low", "low", "high"]),
        ("arousal", ["high", "high", "low"]),
        ("arousal:high=6", ["high", "low", "low"]),
    ],
)
def test_high_class_is_rating_at_or_above_threshold(builder, task, expected):
    for trial, rating in enumerate([4, 5, 6], 1):
        builder.add_rated_session(trial=trial, feltVlnc=rating, feltArsl=10 - rating)
    samples = builder.load_samples(task)
    assert get_trial_labels(samples) == expected
    assert samples.index["stratum"].tolist() == samples.target.values.tolist()


def test_keyword_tasks_ignore_numeric_ratings(builder):
    for trial, code in enumerate([0, 1, 2, 3, 4, 5, 6, 11, 12], 1):
        builder.add_rated_session(trial=trial, feltEmo=code, feltVlnc=9, feltArsl=9)
    expected = {
        "emotion": "neutral anger disgust fear joy sadness surprise amusement anxiety",
        "arousal-3": "calm excited calm excited medium calm excited medium excited",
        "valence-3": "neutral unpleasant unpleasant unpleasant pleasant unpleasant neutral pleasant unpleasant",
    }
    samples_by_task = {task: builder.load_samples(task) for task in expected}
    assert {task: " ".join(get_trial_labels(samples)) for task, samples in samples_by_task.items()} == expected
    assert [samples.target.ordered for samples in samples_by_task.values()] == [False, True, True]


def test_clip_and_tag_are_derived_from_media_file(builder):
    builder.add_rated_session(subject=1, mediaFile="55.avi")
    builder.add_rated_session(subject=2, mediaFile="cats_f.avi")
    builder.add_rated_session(subject=3, mediaFile="unknown.avi")
    index = builder.load_samples().index.drop_duplicates("trial").fillna("")
    assert index[["clip", "tag", "tag_valence"]].to_numpy().tolist() == [
        ["55.avi", "sadness", "low"],
        ["cats_f.avi", "joy", "high"],
        ["unknown.avi", "", ""],
    ]


def test_rows_are_sorted_by_numeric_session_id(builder):
    for subject, trial in [(10, 1), (1, 5), (2, 1), (1, 1)]:
        builder.add_rated_session(subject, trial)
    index = builder.load_samples().index.drop_duplicates("trial")
    assert index[["subject", "trial"]].to_numpy().tolist() == [["1", "2"], ["1", "10"], ["2", "132"], ["10", "1172"]]


@pytest.fixture
def mixed_dataset(builder):
    builder.add_session(1, 1, "Part_1_N_Trial1_emotion.bdf", make_bdf(seconds=75, marker_times=(30, 45)), isStim=0)
    builder.add_rated_session()
    builder.add_session(1, 4, None, isStim=1, mediaFile="69.avi")
    builder.add_session(1, 6, None, isStim=1)
    builder.add_session(
        1, 41, "Part_1_Trial1_taggingImages1.bdf", make_bdf(seconds=20, marker_times=(1, 5, 9)), isStim=1
    )
    return builder


def test_unrated_sessions_are_excluded_and_counted(mixed_dataset):
    samples = mixed_dataset.load_samples()
    assert set(samples.index["trial"]) == {"2"}
    assert samples.left_out["stimulus sessions without ratings or signals"] == 2
    assert samples.left_out["recordings without ratings"] == 2
    assert not samples.caveats


def test_unlabelled_task_has_every_period_of_every_recording(mixed_dataset):
    samples = mixed_dataset.load_samples("unlabelled")
    assert samples.target is None
    assert samples.index.groupby(["recording", "period"], sort=False).size().to_dict() == {
        ("neutral", "baseline"): 3,
        ("neutral", "stimulus"): 1,
        ("neutral", "recovery"): 3,
        ("rated", "baseline"): 3,
        ("rated", "stimulus"): 2,
        ("rated", "recovery"): 3,
        ("tagging", "unmarked"): 2,
    }
    ratings = samples.index.set_index("recording")[["valence", "arousal", "keyword"]]
    assert ratings.loc["rated"].drop_duplicates().to_numpy().tolist() == [[7, 3, "joy"]]
    assert ratings.drop("rated").isna().all(axis=None)


def test_dataset_with_subject_26_loads_and_reports_counts(builder, cli):
    builder.add_rated_session(subject=25)
    builder.add_rated_session(subject=26, feltVlnc=1)
    result = cli("splits --dataset mahnob --protocol loso --data", builder.root)
    assert "2 rated trials of 2 subjects; expected 527 rated trials of 27 subjects" in " ".join(result.err.split())
    assert ",26," in result.out


@pytest.mark.parametrize("data_path", ["mahnob", "mahnob/Sessions.zip"])
def test_zip_archive_gives_identical_samples(builder, data_path):
    builder.add_rated_session()
    unzipped = builder.load_samples()
    shutil.make_archive(builder.root / "Sessions", "zip", builder.root, "Sessions")
    shutil.rmtree(builder.root / "Sessions")
    zipped = builder.load_samples(data=data_path)
    assert zipped.index.equals(unzipped.index)
    np.testing.assert_equal(get_channel_values(zipped), get_channel_values(unzipped))


def test_window_and_threshold_create_leaderboards_but_channels_do_not(builder, session):
    for subject in (1, 2):
        for trial, rating in enumerate([1, 5, 9], 1):
            builder.add_rated_session(subject, trial, feltVlnc=rating)

    def get_leaderboard_info(dataset, task):
        return (
            session.evaluate(session.load(dataset, task=task, data=builder.root), "loso", "dummy").leaderboards[0].info
        )

    default = get_leaderboard_info("mahnob", "valence")
    assert get_leaderboard_info("mahnob:channels=temp", "valence").id == default.id
    assert (
        len(
            {
                default.id,
                get_leaderboard_info("mahnob", "valence:high=6").id,
                get_leaderboard_info("mahnob", "valence:window=9").id,
            }
        )
        == 3
    )


@pytest.mark.slow
def test_cached_load_imports_neither_edfio_nor_scipy_signal(builder):
    builder.add_rated_session()
    script = f"""
import sys, painbench
session = painbench.Session(quiet=True)
session.featurize(session.load("mahnob", data={str(builder.root)!r}))
print(sorted({{"edfio", "scipy.signal"}} & set(sys.modules)))
"""
    outputs = [subprocess.check_output([sys.executable, "-c", script], text=True).strip() for _ in range(2)]
    assert outputs == ["['edfio', 'scipy.signal']", "[]"]
