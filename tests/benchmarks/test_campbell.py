import json
import shutil
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import signal
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.impute import SimpleImputer
from sklearn.model_selection import PredefinedSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.parallel import Parallel, delayed

from painbench import Session, hash_ranks
from painbench_features.entropies import compute_template_entropies
from tests.benchmarks.commands import PAINBENCH, run_and_measure_memory
from tests.plugins.features import reference_features

SAMPLING_RATE = 512
SUBJECT_COUNT = 86


def compute_library_entropies(values):
    """Use the faster library for each: antropy for approximate and sample entropy, NeuroKit2 for fuzzy entropy."""
    import antropy
    import neurokit2

    tolerance = 0.2 * values.std()
    fuzzy_entropy, _ = neurokit2.entropy_fuzzy(values, dimension=2, tolerance=tolerance)
    approximate_entropy = antropy.app_entropy(values, 2, tolerance=tolerance)
    sample_entropy = antropy.sample_entropy(values, 2, tolerance=tolerance)
    return approximate_entropy, sample_entropy, fuzzy_entropy


@pytest.mark.parametrize("channel", ["emg", "eda", "ecg"])
def test_entropies(compare_speed, real_data, channel):
    windows = np.loadtxt(real_data / "signals" / f"biosppy_{channel}.txt")[: 5 * 2816].reshape(5, 2816)

    def run_painbench():
        return np.transpose(compute_template_entropies(windows, np.argsort(windows)))

    def run_baseline():
        return [compute_library_entropies(window) for window in windows]

    run_painbench()
    description = f"Three entropies of 5 x 2,816 samples of real {channel.upper()}, one core"
    actual, expected = compare_speed(description, run_painbench, run_baseline, rounds=7)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-8)


@pytest.fixture
def part_b_directory(tmp_path):
    yield Session(quiet=True).synthesize("biovid:part=b,signals=filtered", tmp_path / "full", full=True)
    shutil.rmtree(tmp_path / "full")


def compute_baseline_features(file):
    # Read as float32, as painbench stores signals: the last digit can decide a histogram bin or a template match.
    trial = pd.read_csv(file, sep="\t", dtype=np.float32).astype(float)
    features = {}
    for channel in trial.columns.drop(["time", "ecg"]):
        values = trial[channel].to_numpy(copy=True)
        if np.ptp(values) > 0:
            channel_features = reference_features.compute_features(values, SAMPLING_RATE, compute_library_entropies)
            features |= {f"{channel}_{name}": value for name, value in channel_features.items()}
    band_pass = signal.butter(2, (5, 20), "bandpass", fs=SAMPLING_RATE, output="sos")
    qrs = signal.sosfiltfilt(band_pass, trial["ecg"])
    peak_indices, _ = signal.find_peaks(qrs, height=0.4 * qrs.max(), distance=SAMPLING_RATE / 4)
    beat_times = peak_indices / SAMPLING_RATE
    beat_times = beat_times[(beat_times > 0.05) & (beat_times < 5.45)]
    rr_intervals = 1000 * np.diff(beat_times)
    return features | {
        "ecg_meanRR": rr_intervals.mean(),
        "ecg_rmssd": np.sqrt(np.mean(np.diff(rr_intervals) ** 2)),
        "ecg_slopeRR": np.polyfit(beat_times[1:], rr_intervals, 1)[0],
    }


def predict_baseline_fold(table, subject):
    train = table[table["subject"] != subject]
    test = table[table["subject"] == subject]
    inner_cv = PredefinedSplit(hash_ranks(train["subject"]) % 3)  # as in painbench, so that the results can be equal
    selector = SequentialFeatureSelector(GaussianNB(), n_features_to_select=10, cv=inner_cv)
    model = make_pipeline(SimpleImputer(), StandardScaler(), selector, LinearSVC())
    codes, classes = train["label"].factorize(sort=True)
    model.fit(train.iloc[:, 3:], codes)
    return pd.Series(classes[model.predict(test.iloc[:, 3:])], test["sample"])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux reports the proportional set size")
def test_end_to_end_run(compare_speed, benchmark, part_b_directory, empty_cache, session):
    """The baseline computes one subject's features and one fold per core, and its time is scaled to 86 subjects."""
    table = session.featurize(session.load("biovid", task="five-level", data=part_b_directory), "campbell")
    subjects = table["subject"].unique()[: session.jobs]
    files = [file for subject in subjects for file in sorted(part_b_directory.glob(f"*/*/{subject}/*.csv"))]
    parallel = Parallel(session.jobs)
    parallel(map(delayed(compute_baseline_features), files[:20]))  # import and compilation time must not be scaled

    def run_baseline():
        rows = parallel(map(delayed(compute_baseline_features), files))
        predictions = pd.concat(parallel(map(delayed(partial(predict_baseline_fold, table)), subjects)))
        return pd.DataFrame(rows, [file.name.removesuffix("_bio.csv") for file in files]), predictions

    def run_painbench():
        options = "--dataset biovid --task five-level --features campbell --protocol loso --model sfs-svm:stop=10"
        command = [PAINBENCH, "run", *options.split(), "--data", part_b_directory]
        command += ["--json", "--predictions", "predictions.csv"]
        return run_and_measure_memory(
            command, PAINBENCH_CACHE=str(empty_cache / "unused"), NUMBA_CACHE_DIR=str(Path.cwd() / "numba")
        )

    description = "End-to-end run on Part B, from an empty cache and with compilation"
    (stdout, peak_bytes), (expected_features, expected_predictions) = compare_speed(
        description, run_painbench, run_baseline, rounds=1, baseline_scale=SUBJECT_COUNT / len(subjects)
    )
    benchmark.extra_info["peak_bytes"] = peak_bytes
    (leaderboard,) = json.loads(stdout)["boards"]
    assert leaderboard["samples"] == 8600
    assert leaderboard["folds"] == SUBJECT_COUNT
    assert Path(leaderboard["page"]).exists()

    actual_features = table.set_index("sample").loc[expected_features.index].iloc[:, 2:]
    expected_features = expected_features[actual_features.columns]
    is_ecg = actual_features.columns.str.startswith("ecg_")
    # The baseline skips a constant channel.
    waveform_features = actual_features.where(expected_features.notna()).loc[:, ~is_ecg]
    np.testing.assert_allclose(waveform_features, expected_features.loc[:, ~is_ecg], rtol=1e-6, atol=1e-8)
    # The baseline's beat times have a resolution of 2 ms, and the two may disagree on a beat at a window's edge.
    ecg_errors = (actual_features - expected_features).loc[:, is_ecg].abs()
    assert (ecg_errors < 3).mean(axis=None) > 0.95

    actual_predictions = pd.read_csv("predictions.csv").query("model != 'dummy'").set_index("sample")["prediction"]
    assert actual_predictions[expected_predictions.index].tolist() == expected_predictions.tolist()
    print(f"Peak memory: {peak_bytes / 1e9:.2f} GB")
    assert peak_bytes < 1.5e9
