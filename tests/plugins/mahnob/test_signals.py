import numpy as np
import pytest

from tests.plugins.mahnob.sample_data import EEG_LABELS, LABELS, SAMPLING_RATE, Scaling, get_channel_values, make_bdf

WINDOW_TIMES = (
    30 + np.arange(20 * SAMPLING_RATE).reshape(2, -1) / SAMPLING_RATE
)  # of the two windows of the default BDF


def test_default_channels_are_peripheral(builder):
    builder.add_rated_session()
    actual = [(channel.name, channel.kind, channel.rate) for channel in builder.load_samples().inputs[0].channels]
    assert actual == [
        ("ecg", "ecg", 256),
        ("gsr", "eda", 256),
        ("resp", "respiration", 256),
        ("temp", "temperature", 256),
    ]


def test_resistance_is_converted_to_microsiemens(builder):
    builder.add_rated_session()
    np.testing.assert_allclose(
        get_channel_values(builder.load_samples())["gsr"], 1e6 / (100_000 - 100 * WINDOW_TIMES), rtol=1e-6
    )


def test_ecg_is_lead_two_without_dc_offset(builder):
    builder.add_rated_session()
    np.testing.assert_allclose(
        get_channel_values(builder.load_samples())["ecg"], 300 * np.sin(2 * np.pi * 8 * WINDOW_TIMES), atol=0.2
    )


def test_channels_are_selected_by_label_and_scaled_by_header(builder):
    builder.add_rated_session(trial=1)
    builder.add_rated_session(
        trial=2, content=make_bdf(labels=LABELS[:31:-1], scalings={"Temp": Scaling("Celcius", -100, 200)})
    )
    values = get_channel_values(builder.load_samples())
    np.testing.assert_allclose(values["temp"], np.tile(30 + WINDOW_TIMES / 100, (2, 1)), atol=1e-3)
    np.testing.assert_array_equal(values["resp"][:2], values["resp"][2:])


def test_windows_lie_between_status_pulses(builder):
    builder.add_rated_session(content=make_bdf(seconds=96, marker_times=(30, 65.25)))
    samples = builder.load_samples()
    assert samples.index["start"].tolist() == [0, 10, 20]  # not the 164 s of cutLenSec
    assert get_channel_values(samples)["temp"][:, 0] == pytest.approx([30.3, 30.4, 30.5], abs=1e-3)
    assert samples.left_out["seconds in segments shorter than a window"] == 5


def test_window_length_is_independent_of_clip_duration(builder):
    builder.add_rated_session(trial=1)
    builder.add_rated_session(trial=2, content=make_bdf(seconds=96, marker_times=(30, 65.25)))
    samples = builder.load_samples("valence:window=4")
    assert get_channel_values(samples)["ecg"].shape == (5 + 8, 4 * SAMPLING_RATE)


def test_clip_shorter_than_window_is_counted(builder):
    builder.add_rated_session(trial=1)
    builder.add_rated_session(trial=2, content=make_bdf(seconds=96, marker_times=(30, 65.25)))
    samples = builder.load_samples("valence:window=30")
    assert samples.index["trial"].tolist() == ["4"]
    assert samples.left_out["recordings without a complete window"] == 1


def test_zero_padding_is_trimmed_before_filtering(builder):
    builder.add_rated_session(content=make_bdf(recorded_interval=(10, 65)))
    samples = builder.load_samples("unlabelled")
    periods = list(zip(samples.index["period"], samples.index["start"], strict=True))
    assert periods == [("baseline", -20), ("baseline", -10), ("stimulus", 0), ("stimulus", 10), ("recovery", 20.5)]
    assert samples.left_out["windows that overlap the zero padding"] == 3
    assert get_channel_values(samples)["gsr"].max() < 11
    assert (
        np.abs(get_channel_values(samples)["ecg"]).max() < 400
    )  # the step from the padding to the DC offset is 50,000


def test_implausible_resistance_is_missing_and_reported(builder):
    builder.add_rated_session(content=make_bdf(GSR1=lambda t: np.where((t >= 32) & (t < 33), 0, 90_000 + t)))
    samples = builder.load_samples()
    assert np.isnan(get_channel_values(samples)["gsr"]).sum(axis=1).tolist() == [SAMPLING_RATE, 0]
    assert samples.inputs[0].notes == ["Included 1 window in which a channel is constant or incomplete."]


def test_disconnected_sensor_is_not_treated_as_padding(builder):
    builder.add_rated_session(content=make_bdf(GSR1=np.zeros_like))
    assert len(builder.load_samples()) == 2


def test_eeg_is_average_referenced_without_dc_offset(builder):
    builder.add_rated_session(content=make_bdf(Cz=lambda t: 9000 + 32 * np.sin(2 * np.pi * 10 * t)))
    values = get_channel_values(builder.load_samples(dataset="mahnob:channels=eeg+gsr"))
    assert list(values) == ["gsr", *EEG_LABELS]
    np.testing.assert_allclose(values["Cz"], 31 * np.sin(2 * np.pi * 10 * WINDOW_TIMES), atol=0.05)
    np.testing.assert_allclose(values["O1"], -np.sin(2 * np.pi * 10 * WINDOW_TIMES), atol=0.05)
