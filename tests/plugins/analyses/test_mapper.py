import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

from painbench import Channel, Request, Signals, Table, UsageError, analyze
from painbench_analyses.mapper_graph import Resolution, find_feature_groups
from tests.plugins.analyses.feature_data import build_feature_table, run_analysis
from tests.plugins.analyses.reports import get_tables


def get_group_members(report):
    return [set(names.split(", ")) for names in get_tables(report)[0].get("Members", [])]


def assert_amplitude_group_excludes_frequency_features(report, channel):
    (group,) = (group for group in get_group_members(report) if f"{channel}_A-RMS" in group)
    assert {f"{channel}_V-std", f"{channel}_A-MAV"} <= group
    assert not [name for name in group if "_F-" in name]
    text_before_exclusions, _, _ = report.page.read_text().partition("Excluded as constant")
    assert f"{channel}_F-fmean" in text_before_exclusions.replace("\\", "")


@pytest.mark.slow
def test_real_emg_amplitude_features_are_grouped_separately_from_frequency_features(session, real_data):
    recording = np.loadtxt(real_data / "signals" / "biosppy_emg.txt")
    starts = np.linspace(0, len(recording) - 1000, 320).astype(int)
    windows = (recording - recording.mean())[starts[:, None] + np.arange(1000)]
    report = run_analysis(session, "mapper", Signals([Channel("arm", "emg", 1000, windows)]), features="campbell")
    assert_amplitude_group_excludes_frequency_features(report, "arm")


@pytest.mark.slow
def test_synthetic_biovid_amplitude_features_are_grouped_separately_from_frequency_features(session):
    report = analyze(session, "mapper", Request("biovid:part=b", synthetic=True, features="campbell"))
    for muscle in ("trapezius", "corrugator", "zygomaticus"):
        assert_amplitude_group_excludes_frequency_features(report, f"emg_{muscle}")


def test_features_are_grouped_by_correlation_regardless_of_sensor_sign_or_scale(session):
    x, y, noise, independent = np.random.RandomState(0).normal(size=(4, 320))
    features = pd.DataFrame(
        {
            "a_x": x,
            "b_x": np.exp(-9 * x),
            "a_y": y,
            "b_y": y + 0.3 * noise,
            "c_incomplete": np.where(np.arange(320) % 20, x, np.nan),
            "c_independent": independent,
            "c_constant": 1.0,
            "c_empty": np.nan,
        }
    )
    report = run_analysis(session, "mapper:pairs=3,intervals=1", Table(features.to_numpy(), list(features)))
    groups, pairs, _ = get_tables(report)
    assert get_group_members(report) == [{"a_x", "b_x", "c_incomplete"}, {"a_y", "b_y"}]
    assert groups["Sensors"].tolist() == ["a (1), b (1), c (1)", "a (1), b (1)"]
    expected_correlation = spearmanr(features["a_y"], features["b_y"]).statistic
    assert groups["Mean absolute correlation"][1] == pytest.approx(expected_correlation)
    assert pairs.iloc[0].tolist() == ["a_x", "b_x", pytest.approx(-1)]
    assert report.sections[1].parts[1:] == [
        "In no group: c_independent.",
        "Excluded as constant or missing: c_constant, c_empty.",
    ]
    assert "Resolution: 1 interval with 50% overlap" in report.page.read_text()


def test_cross_sensor_pairs_exclude_duplicates_within_one_sensor(session):
    x, noise, independent = np.random.RandomState(0).normal(size=(3, 320))
    features = pd.DataFrame({"a_x": x, "a_duplicate": 2 * x, "b_x": noise - x, "b_independent": independent})
    report = run_analysis(session, "mapper:pairs=1", Table(features.to_numpy(), list(features)))
    _, all_pairs, cross_sensor_pairs = get_tables(report)
    assert all_pairs.iloc[0].tolist() == ["a_x", "a_duplicate", pytest.approx(1)]
    assert cross_sensor_pairs.iloc[0].tolist() == ["a_x", "b_x", pytest.approx(spearmanr(x, noise - x).statistic)]


@given(st.lists(st.integers(0, 20), min_size=2, max_size=15), st.integers(1, 8), st.floats(0.01, 0.9))
def test_every_feature_is_in_exactly_one_group(coordinates, interval_count, overlap):
    distances = np.abs(np.subtract.outer(coordinates, coordinates)) / 20
    groups = find_feature_groups(distances, Resolution(interval_count, overlap, distance_threshold=0.4))
    assert sorted(feature for group in groups for feature in group.members) == list(range(len(coordinates)))


def test_graph_is_plotted_with_no_groups_and_more_sensors_than_colours(session):
    report = run_analysis(session, "mapper", build_feature_table(**dict.fromkeys("abcdefghi", 0)))
    assert not get_group_members(report)
    figure = report.sections[0].parts[-1]
    assert figure.axes[0].get_legend().get_texts()[-1].get_text() == "other"


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (build_feature_table(a=1), {}, "it has 1 non-constant feature"),
        (Table(np.zeros((320, 2001))), {}, "the limit is 2,000"),
        (build_feature_table(a=1, b=1), {"models": ["lda"]}, "fits no model"),
    ],
)
def test_invalid_request_raises_usage_error(session, table, options, message):
    with pytest.raises(UsageError, match=message):
        run_analysis(session, "mapper", table, **options)
