import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from painbench import Channel, Signals, UsageError
from painbench_features.campbell import extract_features
from tests.plugins.features import reference_features

RATE = 512
TIMES = np.arange(2816) / RATE
KINDS_BY_CHANNEL = {"gsr": "eda", "ecg": "ecg", "trapezius": "emg", "corrugator": "emg", "zygomaticus": "emg"}


def generate_noise(*shape, seed=0):
    return np.random.RandomState(seed).normal(size=shape)


def extract_table(rows, kind="emg", rate=RATE, baseline=None, raw=False):
    channel = Channel("x", kind, rate, np.array(rows))
    if baseline is not None:
        channel = replace(channel, baselines=baseline[None], baseline_rows=np.zeros(len(rows), int))
    table = extract_features(Signals([channel], raw))
    return pd.DataFrame(table.values, columns=[name.removeprefix("x_") for name in table.columns])


def extract_row(values, **options):
    return extract_table([values], **options).iloc[0]


def assert_matches_reference(values, baseline, rate):
    expected = reference_features.compute_features(values, rate)
    expected |= reference_features.compute_similarities(values, baseline, rate)
    actual = extract_row(values, rate=rate, baseline=baseline)
    assert list(actual.index) == list(expected)
    assert actual.to_dict() == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize(
    "transform",
    [lambda x: x, lambda x: 23_000 + x.cumsum(), lambda x: (4 * x).round(), lambda x: x**5],
    ids=["noise", "drift", "ties", "spikes"],
)
def test_features_match_reference_implementation(transform):
    noise = generate_noise(1001)
    assert_matches_reference(transform(noise), transform(noise + generate_noise(1001, seed=1)), RATE)


@pytest.mark.parametrize("name", ["emg", "eda"])
def test_features_of_real_signal_match_reference_implementation(real_data, name):
    signal = np.loadtxt(real_data / "signals" / f"biosppy_{name}.txt")
    assert_matches_reference(signal[:1500], signal[1500:3000], 1000)


def test_features_of_sine_match_closed_forms():
    features = extract_row(3 * np.sin(2 * np.pi * 16 * TIMES + 1e-6))
    exact = {"A-PEAK": 3, "A-MLocMaxV": 3, "A-MINLocMinV": -3, "A-P2P": 6, "A-RMS": 3 / 2**0.5, "S-me": 0, "S-sd": 0}
    # The Hann window spreads a sinusoid over three bins, with the relative powers 1, 4 and 1.
    exact |= {"F-fmode": 16, "F-fmean": 16, "F-fmed": 16, "F-cf": 16, "F-bw": 0, "E-Spectral": np.log2(6) - 4 / 3}
    assert features[list(exact)].to_dict() == pytest.approx(exact, abs=1e-9)
    approximate = {"A-MAV": 6 / np.pi, "A-MAVFD": 12 * 16 / RATE, "F-zc": 32, "V-intrange": 3 / 2**0.5}
    assert features[list(approximate)].to_dict() == pytest.approx(approximate, rel=0.01)


def test_lag_dependence_approximates_autocorrelation_of_linear_process():
    noise = generate_noise(20_000)
    features = extract_table([lfilter([1], [1, -0.7], noise), lfilter([1], [1, 0, -0.5], noise)])
    assert features.loc[0, ["L-ldf", "L-pldf"]].tolist() == pytest.approx([0.7, 0], abs=0.04)
    assert features.loc[1, ["L-ldf", "L-pldf"]].tolist() == pytest.approx([0, 0.5], abs=0.04)


def test_partial_lag_dependence_is_nan_if_first_lag_explains_all_variance():
    features = extract_row(np.tile([0.1, 0.7], 200))
    assert features["L-ldf"] == pytest.approx(1)
    assert np.isnan(features["L-pldf"])


def test_ecg_features_match_synthetic_beat_times():
    beat_times = 0.4 + np.cumsum([0, 0.70, 0.75, 0.80, 0.85, 0.90])
    ecg = np.exp(-(((TIMES[:, None] - beat_times) / 0.012) ** 2)).sum(axis=1)
    slope, _ = np.polyfit(beat_times[1:], 1000 * np.diff(beat_times), 1)
    expected = {"meanRR": 800, "rmssd": 50, "slopeRR": slope}
    assert extract_row(ecg, kind="ecg").to_dict() == pytest.approx(expected, abs=0.2)
    assert extract_row(23_000 + ecg + TIMES, kind="ecg", raw=True).to_dict() == pytest.approx(expected, abs=0.2)


@pytest.mark.parametrize(("channel_count", "expected_count", "expected_with_baselines"), [(5, 131, 155), (3, 65, 77)])
def test_feature_count_matches_publication(channel_count, expected_count, expected_with_baselines):
    def get_columns(**baseline_fields):
        channels = [
            Channel(name, kind, RATE, generate_noise(1, 600), **baseline_fields)
            for name, kind in KINDS_BY_CHANNEL.items()
        ]
        unsupported_channel = Channel("skin", "temperature", 4, generate_noise(1, 5))
        return set(extract_features(Signals([*channels[:channel_count], unsupported_channel])).columns)

    columns = get_columns()
    assert len(columns) == expected_count
    assert len(get_columns(baselines=generate_noise(1, 600), baseline_rows=np.array([0]))) == expected_with_baselines
    assert {"gsr_E-Sample", "ecg_rmssd", "trapezius_F-zc"} <= columns
    assert "gsr_F-zc" not in columns


@pytest.mark.parametrize("rate", [RATE, 256])
def test_filter_removes_offset_and_drift_from_raw_emg_and_baseline(rate):
    times = np.arange(2816) / rate
    sinusoid = np.sin(2 * np.pi * 61 * times)
    drift = 300 + 5 * np.sin(2 * np.pi * times)
    features = extract_row(sinusoid + drift, rate=rate, baseline=sinusoid - drift, raw=True)
    assert [features["A-RMS"], features["Sim-corr"]] == pytest.approx([0.5**0.5, 1], abs=0.005)
    assert extract_row(sinusoid + drift, rate=rate)["A-RMS"] > 300
    assert extract_row(drift, kind="eda", raw=True)["A-PEAK"] == drift.max()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("raw", [False, True])
def test_constant_or_invalid_row_gives_nan_without_affecting_other_rows(raw):
    rows = generate_noise(80, 1400)
    rows[1] = 0.1
    rows[2, 9] = np.nan
    rows[3, 9] = np.inf
    rows[4, 9] = 1e300
    features = extract_table(rows, baseline=rows[5], raw=raw)
    level_features = ["A-PEAK", "A-RMS", "A-MAV"]
    zero_features = "A-P2P A-MAVFD A-MAVSD F-zc S-me S-sd E-Shannon V-var V-std V-range V-intrange".split()
    expected_for_constant = dict.fromkeys(level_features, 0 if raw else 0.1) | dict.fromkeys(zero_features, 0)
    assert features.iloc[1].dropna().to_dict() == pytest.approx(expected_for_constant)
    assert features.iloc[2:5].isna().all(axis=None)
    for index in (0, 79):
        expected = extract_row(rows[index], baseline=rows[5], raw=raw)
        assert features.iloc[index].to_dict() == pytest.approx(expected.to_dict(), rel=1e-12)


@pytest.mark.parametrize("fill_value", [2.0, np.nan])
def test_constant_or_missing_baseline_makes_only_similarity_features_nan(fill_value):
    features = extract_row(generate_noise(600), baseline=np.full(600, fill_value))
    assert (features.isna() == features.index.str.startswith("Sim-")).all()


def test_single_segment_window_has_spectrum_but_no_stationarity_or_coherence():
    values = generate_noise(121)
    actual = extract_row(values, kind="eda", rate=4, baseline=values[::-1])
    assert actual.index[actual.isna()].str.match("S-(median|freq|area)|Sim-cohe").tolist() == [True] * 8
    with np.errstate(invalid="ignore"):
        expected = pd.Series(reference_features.compute_features(values, 4))
    common_names = actual.dropna().index.intersection(expected.index)
    assert actual[common_names].to_dict() == pytest.approx(expected[common_names].to_dict())


@pytest.mark.parametrize(
    ("length", "options", "message"),
    [
        (31, {}, "windows of 31 samples"),
        (200_001, {}, "windows of 200,001 samples"),
        (99, {"kind": "eeg"}, "none of the channels x"),
        (99, {"rate": 32, "raw": True}, "rate=32 Hz it has no frequencies above 20 Hz"),
    ],
)
def test_unsupported_input_is_rejected(length, options, message):
    with pytest.raises(UsageError, match=message):
        extract_row(generate_noise(length), **options)


def test_baselines_and_raw_flag_are_preserved_by_take_and_included_in_digest():
    values = generate_noise(3, 600)
    channel = Channel("x", "eda", RATE, values, baselines=values[:2], baseline_rows=np.array([0, 1, 0]))
    signals = Signals([channel], raw=True)
    subset = signals.take(np.array([2, 1]))
    assert subset.raw
    assert subset.channels[0].baselines is channel.baselines
    table = extract_features(subset)
    assert table.values[:, table.columns.index("x_Sim-corr")] == pytest.approx([np.corrcoef(values)[0, 2], 1])
    variants = [
        signals,
        Signals([channel]),
        Signals([replace(channel, baselines=values[1:])], raw=True),
        Signals([replace(channel, baseline_rows=np.array([0, 1, 1]))], raw=True),
    ]
    assert len({variant.digest for variant in variants}) == 4
    with pytest.raises(ValueError, match="both"):
        replace(channel, baseline_rows=None)


@pytest.mark.slow
def test_second_process_loads_kernels_from_cache(tmp_path):
    script = "from tests.plugins.features.test_campbell import *\n"
    script += "extract_row(generate_noise(600), baseline=generate_noise(600))"
    command = [sys.executable, "-c", script]
    overrides = {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_DEBUG_CACHE": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    first_output = subprocess.check_output(command, env=os.environ | overrides)
    second_output = subprocess.check_output(command, env=os.environ | overrides)
    assert b"data saved" in first_output
    assert b"data saved" not in second_output
    assert b"data loaded" in second_output
