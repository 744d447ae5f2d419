from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import csv

from painbench import DataError, Dataset, Task, UsageError
from tests.plugins.biovid.sample_data import HEADER, SUBJECTS, get_trial_path, make_signals, write_signals, write_trial

SIGNAL_DIRECTORY = "PartA/biosignals_filtered"
EXCLUSION_REASON = "baseline trials reserved for calibration"


@pytest.fixture(scope="module")
def noise_directory(tmp_path_factory):
    """Six subjects whose 20 BL1 and 20 PA1 trials are identically distributed noise."""
    root = tmp_path_factory.mktemp("noise")
    rng = np.random.RandomState(0)
    for subject_index in range(6):
        for trial_number in range(61, 101):
            level = "PA1" if trial_number <= 80 else "BL1"
            path = get_trial_path(root / SIGNAL_DIRECTORY, f"13000{subject_index}_w_30", f"{level}-{trial_number:03}")
            path.parent.mkdir(parents=True, exist_ok=True)
            columns = np.zeros((6, 2816), np.float32)
            columns[3] = rng.normal(0, 1 + subject_index, 2816)
            csv.write_csv(pa.table(list(columns), names=HEADER), path, csv.WriteOptions(delimiter="\t"))
    return root


def compute_balanced_accuracy(session, data):
    scores = session.evaluate(data, "loso", "logistic", features="campbell").scores
    return scores.set_index("model")["balanced_accuracy"]["logistic"]


def compute_mean_similarity(session, data):
    return session.featurize(data, "campbell").groupby("label")["emg_trapezius_Sim-corr"].mean().to_dict()


@pytest.mark.parametrize("trial_count", [1, 5])
def test_identically_distributed_levels_score_at_chance_with_calibration(session, noise_directory, trial_count):
    data = session.load(f"biovid:calibration={trial_count}", task="bl1-vs-pa1", data=noise_directory)
    assert compute_mean_similarity(session, data) == pytest.approx(
        {"BL1": 0, "PA1": 0}, abs=0.006
    )  # three standard errors
    # Folds share training rows, so the score varies more than a binomial: its SD was 0.056 over 41 noise datasets.
    assert compute_balanced_accuracy(session, data) == pytest.approx(0.5, abs=0.15)


def test_published_baseline_leaks_label_of_identically_distributed_levels(session, noise_directory):
    samples = session.load("biovid", task="bl1-vs-pa1", data=noise_directory).samples
    (channel,) = samples.inputs[0].channels
    subject_codes, _ = samples.index["subject"].factorize()
    is_baseline = samples.target.values == 0
    means = np.array([channel.values[is_baseline & (subject_codes == code)].mean(axis=0) for code in range(6)])
    leaking_signals = replace(
        samples.inputs[0], channels=[replace(channel, baselines=means, baseline_rows=subject_codes)]
    )
    dataset = Dataset("published", [Task("leak", lambda source: replace(samples, inputs=[leaking_signals]))])
    data = session.load(dataset, data=noise_directory)
    assert compute_mean_similarity(session, data) == pytest.approx({"BL1": 20**-0.5, "PA1": 0}, abs=0.006)
    assert compute_balanced_accuracy(session, data) > 0.95


@pytest.mark.parametrize("trial_count", [1, 5, 10, 15, 19])
def test_remaining_baseline_trials_keep_mean_trial_number(session, noise_directory, trial_count):
    index = session.load(f"biovid:calibration={trial_count}", task="bl1-vs-pa1", data=noise_directory).samples.index
    trial_numbers = index.query("level == 'BL1'")["sample"].str[-3:].astype(int)
    assert len(trial_numbers) == 6 * (20 - trial_count)
    assert trial_numbers.mean() == pytest.approx((81 + 100) / 2, abs=1)


def test_reserved_trials_form_baseline_and_are_excluded(session):
    write_signals(SIGNAL_DIRECTORY)
    samples = session.load("biovid:calibration=1", data="PartA").samples
    assert not samples.index["sample"].str.endswith("BL1-081").any()
    assert (len(samples), samples.left_out[EXCLUSION_REASON]) == (9, 3)
    ecg = samples.inputs[0].take(samples.inputs[0].rows).channels[1]
    expected = [make_signals(subject, "BL1-081")[:, 1] for subject in samples.index["subject"]]
    assert len(ecg.baselines) == 3
    assert np.array_equal(ecg.baselines[ecg.baseline_rows], expected)


def test_baseline_is_mean_of_complete_trials(session):
    write_signals(SIGNAL_DIRECTORY)
    first = make_signals(SUBJECTS[0], "BL1-081")
    last = make_signals(SUBJECTS[0], "BL1-082") + 9
    first[7, 0] = np.nan
    write_trial(get_trial_path(SIGNAL_DIRECTORY), first)
    for subject in SUBJECTS:
        write_trial(get_trial_path(SIGNAL_DIRECTORY, subject, "BL1-083"), make_signals(subject, "BL1-082") + 9)
    gsr, ecg, _ = session.load("biovid:calibration=2", data="PartA").samples.inputs[0].channels
    assert np.array_equal([gsr.baselines[0], ecg.baselines[0]], [last[:, 0], (first + last)[:, 1] / 2])


def test_exclusion_counts_are_disjoint(session):
    write_signals(SIGNAL_DIRECTORY)
    samples = session.load("biovid:calibration=1,subjects=67", data="PartA").samples
    assert (len(samples), list(samples.left_out.values())) == (6, [4, 2])


def test_calibration_creates_separate_leaderboard_with_caveat(cli, noise_directory):
    command = "run --json --task bl1-vs-pa1 --protocol loso --model dummy --data"
    uncalibrated = cli(command, noise_directory, "--dataset", "biovid").boards[0]
    calibrated = cli(command, noise_directory, "--dataset", "biovid:calibration=2").boards[0]
    assert uncalibrated["id"] != calibrated["id"]
    page = Path(calibrated["page"]).read_text()
    assert "Calibrated on 2 baseline trials of each subject" in page
    assert f"{EXCLUSION_REASON}: 12" in page
    assert "Calibrated" not in Path(uncalibrated["page"]).read_text()


def test_calibration_must_leave_one_baseline_trial_per_subject(session):
    write_signals(SIGNAL_DIRECTORY)
    with pytest.raises(DataError, match=f"{SUBJECTS[0]} has 2"):
        session.load("biovid:calibration=2", data="PartA")
    with pytest.raises(UsageError, match="calibration"):
        session.load("biovid:calibration=20", data="PartA")


def test_only_raw_signals_are_filtered(cli):
    for kind in ("filtered", "raw"):
        write_signals(f"PartA/biosignals_{kind}")
        cli(f"features --dataset biovid:signals={kind} --data PartA --features campbell --to {kind}.csv")
    filtered_rms = pd.read_csv("filtered.csv")["emg_trapezius_A-RMS"].max()
    raw_rms = pd.read_csv("raw.csv")["emg_trapezius_A-RMS"].max()
    assert raw_rms < 1 < 200 < filtered_rms


def test_calibration_caveat_applies_only_to_featurizers_that_read_baselines(session):
    directory = session.synthesize("biovid:signals=filtered", "copy", subjects=2)
    data = session.load("biovid:calibration=18,channels=gsr", data=directory)
    leaderboards = session.evaluate(data, "loso", "lda", features=["campbell", "statistical"]).as_json()["boards"]
    caveats = {
        entry["features"]: leaderboard["caveats"]
        for leaderboard in leaderboards
        for entry in leaderboard["rows"]
        if entry["features"]
    }
    assert caveats == {
        "campbell": ["Calibrated on 18 baseline trials of each subject, test subjects included."],
        "statistical": [],
    }
    assert not session.featurize(data, "statistical").attrs["painbench"]["caveats"]
    assert not session.plan(data, "loso", "cnn1d").leaderboards[0].info.caveats
