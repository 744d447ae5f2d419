import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from painbench import Channel, Signals
from painbench_features.autonomic import extract_features
from tests.plugins.features.test_heartbeats import MITBIH_RATE, synthesize_ecg

CHANNEL_KINDS = ["ecg", "eda", "respiration", "temperature", "heart-rate", "emg", "eeg", "other"]


def compute_features(kind, rate, values):
    table = extract_features(Signals([Channel("x", kind, rate, np.asarray(values)[None])]))
    return {name.removeprefix("x_"): value for name, value in zip(table.columns, table.values[0], strict=True)}


def make_times(duration, rate):
    return np.arange(round(duration * rate)) / rate


def synthesize_eda(times):
    """Return a tonic level of 5, with one response of amplitude 0.5 from 1 s to 9 s of every 20 s."""
    phase = times % 20
    response = 0.5 * np.sin(np.pi * (phase - 1) / 8) ** 2
    return 5 + np.where((phase > 1) & (phase < 9), response, 0)


def test_alternating_rr_intervals_give_expected_rate_and_variability():
    beat_times = 0.5 + np.cumsum([0, *[0.78, 0.82] * 5])
    features = compute_features("ecg", 256, synthesize_ecg(beat_times, 9, 256))
    assert features["heart_rate"] == pytest.approx(75, abs=0.05)
    assert features["rmssd"] == pytest.approx(40, abs=0.3)
    assert features["sdnn"] == pytest.approx(20 * np.sqrt(10 / 9), abs=0.3)


def test_increasing_heart_rate_gives_negative_rr_slope():
    beat_times = 0.5 + np.cumsum([0, *0.98 ** np.arange(8)])  # each interval is shorter by 1/49 of its own length
    features = compute_features("ecg", 512, synthesize_ecg(beat_times, 9, 512))
    assert features["rr_slope"] == pytest.approx(-1000 / 49, abs=0.1)


@pytest.mark.parametrize("rate", [4, 51.2, 512])
def test_eda_is_decomposed_into_tonic_and_phasic_at_any_rate(rate):
    features = compute_features("eda", rate, synthesize_eda(make_times(60, rate)))
    assert features["tonic_mean"] == pytest.approx(5, abs=1e-3)
    assert features["phasic_mean"] == pytest.approx(0.5 / 2 * 8 / 20, abs=1e-3)
    assert features["phasic_sd"] == pytest.approx(np.sqrt(0.5**2 * 3 / 8 * 8 / 20 - 0.1**2), rel=0.02)
    assert features["rise"] == pytest.approx(0.5 / 20, rel=0.02)
    assert features["response_rate"] == pytest.approx(3, rel=0.01)
    assert features["response_amplitude"] == pytest.approx(0.5, rel=0.02)


def test_response_truncated_by_window_is_counted():
    times = make_times(5.5, 512)
    features = compute_features("eda", 512, 3 + 0.2 * np.maximum(times - 3.5, 0))
    assert features["response_rate"] == pytest.approx(60 / 5.5)
    assert features["response_amplitude"] == pytest.approx(0.4, abs=0.03)


@pytest.mark.parametrize("slope", [-0.02, 0.002])
def test_drift_is_tonic_and_not_counted_as_response(slope):
    features = compute_features("eda", 32, 8 + slope * make_times(200, 32))
    assert features["tonic_slope"] == pytest.approx(slope, rel=0.01)
    assert features["response_rate"] == 0
    assert features["response_amplitude"] == 0


@given(
    breaths_per_minute=st.floats(11, 40),
    rate=st.sampled_from([4, 25, 256]),
    duration=st.floats(15, 90),
    phase=st.floats(0, 6),
)
def test_respiration_features_are_robust_to_drift(breaths_per_minute, rate, duration, phase):
    times = make_times(duration, rate)
    respiration = 9000 + 40 * times + 100 * np.sin(2 * np.pi * breaths_per_minute / 60 * times + phase)
    features = compute_features("respiration", rate, respiration)
    assert features["breathing_rate"] == pytest.approx(breaths_per_minute, abs=0.3)
    assert features["depth"] == pytest.approx(100 / np.sqrt(2), rel=0.08)


@pytest.mark.parametrize("respiration", [np.full(2560, 1234.56), np.sin(2 * np.pi * make_times(4, 256) / 4)])
def test_breathing_rate_is_nan_for_constant_signal_or_single_breath(respiration):
    assert np.isnan(compute_features("respiration", 256, respiration)["breathing_rate"])


@pytest.mark.parametrize("kind", ["temperature", "heart-rate", "other"])
def test_default_features_are_mean_std_and_slope_per_second(kind):
    assert compute_features(kind, 4, [30, 31, 32]) == pytest.approx({"mean": 31, "sd": np.sqrt(2 / 3), "slope": 4})


def test_emg_and_eeg_give_only_standard_deviation():
    assert compute_features("emg", 512, [7, 3] * 50) == {"sd": 2}
    assert compute_features("eeg", 256, [7, 3] * 50) == {"sd": 2}


@pytest.mark.parametrize("kind", CHANNEL_KINDS)
def test_features_do_not_grow_with_duration(kind):
    times = make_times(40, 128)
    signals_by_kind = {
        "ecg": synthesize_ecg(0.2 + np.cumsum([0, *[0.78, 0.82] * 25]), 40, 128),
        "eda": synthesize_eda(times),
        "respiration": np.cos(np.pi * times / 2),
    }
    values = signals_by_kind.get(kind, 3 + np.cos(np.pi * times))
    short_features = compute_features(kind, 128, values)
    long_features = compute_features(kind, 128, np.tile(values, 8))
    slope_names = [name for name in short_features if name.endswith("slope")]
    for name in slope_names:
        assert abs(long_features.pop(name)) <= abs(short_features.pop(name)) + 1e-9
    assert long_features == pytest.approx(short_features, rel=0.02)


@pytest.mark.parametrize("duration", [30, 300])
def test_amplitude_of_sustained_increase_does_not_depend_on_duration(duration):
    features = compute_features("eda", 4, 2 + 0.05 * make_times(duration, 4))
    assert features["response_amplitude"] == pytest.approx(0.5, abs=0.01)


@given(kind=st.sampled_from(CHANNEL_KINDS), rate=st.sampled_from([0.2, 1, 4, 64, 1000]), length=st.integers(0, 300))
@pytest.mark.filterwarnings("error")
def test_rows_are_independent_at_any_rate_and_length(kind, rate, length):
    values = np.random.default_rng(length).normal(size=(5, length)).cumsum(axis=1).astype(np.float32)
    values[1] = 7
    values[2] = np.nan
    values[3, length // 3 :: 50] = np.inf
    actual = extract_features(Signals([Channel("x", kind, rate, values)])).values
    expected = [list(compute_features(kind, rate, row).values()) for row in values]
    assert not np.isinf(actual).any()
    assert np.isnan(actual[2]).all()
    np.testing.assert_allclose(actual, expected, atol=1e-12)


def test_gap_is_not_counted_as_long_rr_interval():
    ecg = synthesize_ecg(np.arange(0.4, 12, 0.8), 12, 256)
    ecg[3 * 256 : 4 * 256] = np.nan
    features = compute_features("ecg", 256, ecg)
    assert features["heart_rate"] == pytest.approx(75, abs=0.5)
    assert features["rmssd"] == pytest.approx(0, abs=0.5)


def test_real_heart_rate_and_variability_match_annotated_beats(real_data):
    record = np.load(real_data / "signals" / "mitbih100.npz")
    rr_intervals_ms = np.diff(record["rpeaks"]) / MITBIH_RATE * 1000
    features = compute_features("ecg", MITBIH_RATE, record["mlii_adc"])
    assert features["heart_rate"] == pytest.approx(60_000 / rr_intervals_ms.mean(), rel=1e-3)
    assert features["sdnn"] == pytest.approx(rr_intervals_ms.std(ddof=1), rel=0.02)
    assert features["rmssd"] == pytest.approx(np.sqrt(np.mean(np.diff(rr_intervals_ms) ** 2)), rel=0.02)


def test_real_heart_rate_matches_threshold_crossings(real_data):
    ecg = np.loadtxt(real_data / "signals" / "biosppy_ecg.txt")
    crossings = np.flatnonzero((ecg[1:] > 2300) & (ecg[:-1] <= 2300))
    expected = 60_000 / np.diff(crossings).mean()
    assert compute_features("ecg", 1000, ecg)["heart_rate"] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("rate", [1000, 4])
def test_real_eda_response_count_matches_visual_inspection(real_data, rate):
    """A plot of the recording shows responses that begin at 54, 65, 73, 103, 112 and 132 s."""
    adc_counts = np.loadtxt(real_data / "signals" / "biosppy_eda.txt")
    microsiemens = adc_counts * 25 / 4096  # the file has no unit; this is a typical scale
    resampled = microsiemens.reshape(-1, 1000 // rate).mean(axis=1)
    assert compute_features("eda", rate, resampled)["response_rate"] * 150 / 60 == pytest.approx(6, abs=0.01)


def test_real_stress_increases_eda_and_heart_rate_in_most_subjects(real_data, session):
    table = session.featurize(session.load("stress-predict", data=real_data / "stress-predict"), "autonomic")
    assert table.notna().all(axis=None)
    assert table.loc[0, ["hr_mean", "temp_mean"]].tolist() == pytest.approx([70.91666667, 35.04866667])
    assert table.loc[0, "eda_tonic_mean"] + table.loc[0, "eda_phasic_mean"] == pytest.approx(0.36098337, abs=1e-4)
    means = table.groupby(["label", "subject"])[["eda_phasic_mean", "eda_response_rate", "hr_mean"]].mean()
    assert ((means.loc["stress"] > means.loc["rest"]).mean() > 2 / 3).all()
