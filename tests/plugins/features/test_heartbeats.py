import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import resample_poly

from painbench_features.heartbeats import compute_rr_statistics, detect_r_peaks

MITBIH_RATE = 360


def synthesize_ecg(beat_times, duration, rate, t_wave_height=0.3):
    """Return an ECG with Gaussian P, R, S and T waves at each beat."""
    relative_times = np.arange(round(duration * rate))[:, None] / rate - beat_times
    waves = [(-0.16, 0.025, 0.12), (0, 0.012, 1), (0.035, 0.012, -0.2), (0.22, 0.045, t_wave_height)]
    return sum(
        height * np.exp(-(((relative_times - delay) / width) ** 2) / 2).sum(axis=1) for delay, width, height in waves
    )


def assert_beats_detected(ecg, rate, annotated_times, window_duration=5.5, tolerance=0.05, margin=0.1):
    """Assert a sensitivity and a precision of at least 0.99, with the ECG split into windows."""
    window_length = round(window_duration * rate)
    windows = ecg[: len(ecg) // window_length * window_length].reshape(-1, window_length)
    is_detected = []
    is_correct = []
    for window_index, detected in enumerate(detect_r_peaks(windows, rate)):
        expected = annotated_times - window_index * window_length / rate
        is_match = np.abs(expected[:, None] - detected) <= tolerance
        is_detected += is_match.any(axis=1)[(expected > margin) & (expected < window_duration - margin)].tolist()
        is_correct += is_match.any(axis=0)[(detected > margin) & (detected < window_duration - margin)].tolist()
    assert len(is_detected) > 300
    assert np.mean(is_detected) >= 0.99
    assert np.mean(is_correct) >= 0.99


@pytest.fixture(scope="module")
def mitbih_record(real_data):
    record = np.load(real_data / "signals" / "mitbih100.npz")
    return record["mlii_adc"], record["rpeaks"] / MITBIH_RATE


def test_annotated_beats_are_detected_in_short_windows(mitbih_record):
    ecg, annotated_times = mitbih_record
    assert_beats_detected(ecg, MITBIH_RATE, annotated_times)


@pytest.mark.parametrize("rate", [64, 256, 512])
def test_annotated_beats_are_detected_after_resampling_and_inversion(mitbih_record, rate):
    ecg, annotated_times = mitbih_record
    resampled = resample_poly(ecg - ecg.mean(), rate, MITBIH_RATE)
    assert_beats_detected(-resampled, rate, annotated_times)


def test_annotated_beats_are_detected_with_drift_powerline_interference_and_noise(mitbih_record):
    ecg, annotated_times = mitbih_record
    times = np.arange(len(ecg)) / MITBIH_RATE
    drift = 400 * np.sin(2 * np.pi * 0.3 * times)
    interference = 60 * np.sin(2 * np.pi * 50 * times)
    noise = np.random.default_rng(0).normal(0, 30, len(ecg))  # the R-wave amplitude is about 240
    assert_beats_detected(ecg + drift + interference + noise, MITBIH_RATE, annotated_times)


@given(
    beats_per_minute=st.floats(35, 190),
    rate=st.sampled_from([100, 256, 512, 1000]),
    gain=st.sampled_from([1e-3, -1, 2000]),
    first_beat_time=st.floats(0.1, 0.3),
)
def test_beat_times_are_accurate_to_3_ms_at_any_heart_rate_sampling_rate_and_gain(
    beats_per_minute, rate, gain, first_beat_time
):
    expected = np.arange(first_beat_time, 5.4, 60 / beats_per_minute)
    (actual,) = detect_r_peaks(gain * (synthesize_ecg(expected, 5.5, rate)[None] + 20), rate)
    assert actual == pytest.approx(expected, abs=0.003)


def test_t_wave_with_r_wave_amplitude_is_not_detected():
    expected = np.arange(0.5, 9.5, 0.9)
    (actual,) = detect_r_peaks(synthesize_ecg(expected, 10, 256, t_wave_height=1)[None], 256)
    assert actual == pytest.approx(expected, abs=0.003)


def test_large_artifact_does_not_suppress_other_beats():
    expected = np.arange(0.5, 9.9, 1.0)
    ecg = synthesize_ecg(expected, 10, 256) + 10 * synthesize_ecg(expected[4:5], 10, 256)
    (actual,) = detect_r_peaks(ecg[None], 256)
    errors = np.abs(actual[:, None] - expected).min(axis=0)
    assert errors.max() < 0.003


def test_constant_and_incomplete_rows_have_no_beats_and_do_not_affect_other_rows():
    complete = synthesize_ecg(np.arange(0.5, 5), 5.5, 256)
    constant = np.full_like(complete, 1234.5)
    incomplete = complete.copy()
    incomplete[700] = np.nan
    detected = detect_r_peaks(np.array([constant, incomplete, complete]), 256)
    assert [len(beat_times) for beat_times in detected] == [0, 0, 5]


def test_false_positive_rate_on_pure_noise_is_low():
    detected = detect_r_peaks(np.random.default_rng(0).normal(size=(200, 2560)), 256)
    assert np.mean([len(beat_times) > 0 for beat_times in detected]) < 0.05


@pytest.mark.parametrize(("length", "rate"), [(0, 256), (5, 256), (300, 30)])
def test_short_or_undersampled_signal_has_no_beats(length, rate):
    detected = detect_r_peaks(np.ones((2, length)).cumsum(axis=1), rate)
    assert [len(beat_times) for beat_times in detected] == [0, 0]


def test_rr_statistics_match_manually_computed_values():
    # Intervals of 1, 2 and 3 s end at 1, 3 and 6 s.
    assert compute_rr_statistics(np.array([0.0, 1, 3, 6])) == pytest.approx((2, 1, 1, 15 / 38))


@pytest.mark.parametrize(("beat_times", "expected_mean"), [([], np.nan), ([1.0], np.nan), ([1.0, 1.8], 0.8)])
def test_rr_statistics_are_nan_with_too_few_beats(beat_times, expected_mean):
    expected = (expected_mean, np.nan, np.nan, np.nan)
    assert compute_rr_statistics(np.array(beat_times)) == pytest.approx(expected, nan_ok=True)
