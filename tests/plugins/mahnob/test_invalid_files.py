import os
import shutil

import pytest

from painbench import DataError
from tests.plugins.mahnob.sample_data import LABELS, Scaling, make_bdf

DEFAULT_BDF_SIZE = 48 * 256 + 81 * 47 * 256 * 3
# The header stores each field for all 47 signals in turn. GSR1 has index 40.
GSR_PHYSICAL_MIN_OFFSET = 256 + 47 * 104 + 40 * 8
GSR_DIGITAL_MIN_OFFSET = 256 + 47 * 120 + 40 * 8
FP1_SAMPLE_COUNT_OFFSET = 256 + 47 * 216


def get_load_error(builder, *arguments, **options):
    with pytest.raises(DataError) as exc_info:
        builder.load_samples(*arguments, **options)
    return str(exc_info.value)


@pytest.mark.parametrize(
    ("size", "cause"),
    [
        (DEFAULT_BDF_SIZE - 1, f"truncated, with {DEFAULT_BDF_SIZE - 1:,} of the {DEFAULT_BDF_SIZE:,} bytes"),
        (DEFAULT_BDF_SIZE - 47 * 256 * 3, "truncated"),
        (48 * 256, "truncated"),
        (5000, "5,000 bytes do not begin with a valid BDF header"),
        (0, "0 bytes do not begin with a valid BDF header"),
    ],
)
def test_truncated_bdf_error_names_path_and_cause(builder, size, cause):
    path = builder.add_rated_session()
    os.truncate(path, size)
    message = get_load_error(builder)
    assert str(path) in message
    assert cause in message


def test_truncated_bdf_in_zip_error_names_archive_member(builder):
    os.truncate(builder.add_rated_session(), 100_000)
    message = get_load_error(builder, data=shutil.make_archive("copy", "zip", builder.root))
    assert "Sessions/2/Part_1_S_Trial1_emotion.bdf in " in message
    assert "truncated" in message


def test_skipping_truncated_bdf_keeps_labels_aligned_and_prints_nothing(builder, capfd):
    paths = [builder.add_rated_session(trial=trial, feltVlnc=rating) for trial, rating in enumerate([1, 2, 9], 1)]
    os.truncate(paths[1], 100_000)
    samples = builder.load_samples(skip_unreadable=True)
    assert samples.index["trial"].tolist() == ["2", "2", "6", "6"]
    assert samples.target.values.tolist() == [0, 0, 1, 1]
    assert samples.left_out["unreadable files"] == 1
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize(
    ("bdf_options", "cause"),
    [
        ({"marker_times": (30,)}, "Status has 1 pulse,"),
        ({"marker_times": (30, 40, 50)}, "Status has 3 pulses"),
        ({"labels": [label for label in LABELS if label != "Resp"]}, "no channel Resp"),
        ({"sampling_rate": 128}, "128 Hz, expected 256 Hz"),
        ({"scalings": {"GSR1": Scaling("nS")}}, "GSR1 has the unit 'nS'"),
        ({"recorded_interval": (0, 0)}, "zero padding and less than 1 s of signal"),
    ],
)
def test_bdf_with_unexpected_content_is_rejected(builder, bdf_options, cause):
    builder.add_rated_session(content=make_bdf(**bdf_options))
    assert cause in get_load_error(builder)


@pytest.mark.parametrize(
    ("offset", "field", "cause"),
    [
        (0, b"0       ", "magic number is missing"),
        (184, b"256     ", "header size does not match the signal count 47"),
        (192, b"BDF+D", "discontinuous"),
        (236, b"-1      ", "record count is '-1', not a positive integer"),
        (244, b"0       ", "record duration is 0 s"),
        (252, b"many", "signal count is 'many'"),
        (GSR_PHYSICAL_MIN_OFFSET, b"low     ", "header of channel GSR1 is invalid"),
        (GSR_PHYSICAL_MIN_OFFSET, b"262143  ", "physical_min and physical_max are both 262143"),
        (GSR_DIGITAL_MIN_OFFSET, b"8388607 ", "digital_min=8388607 is not less than digital_max=8388607"),
        (FP1_SAMPLE_COUNT_OFFSET, b"0       ", "sample count of Fp1 is '0'"),
    ],
)
def test_invalid_bdf_header_field_is_rejected(builder, default_bdf, offset, field, cause):
    builder.add_rated_session(content=default_bdf[:offset] + field + default_bdf[offset + len(field) :])
    assert cause in get_load_error(builder)


@pytest.mark.parametrize(
    ("attributes", "cause"),
    [
        ({"feltVlnc": 0}, "feltVlnc='0', expected one of 1, 2,"),
        ({"feltArsl": "high"}, "feltArsl='high'"),
        ({"feltEmo": 7}, "feltEmo='7'"),
        ({"feltArsl": None}, "has no attribute feltArsl"),
    ],
)
def test_missing_or_out_of_range_rating_is_rejected(builder, attributes, cause):
    xml_path = builder.add_rated_session(**attributes).with_name("session.xml")
    message = get_load_error(builder)
    assert str(xml_path) in message
    assert cause in message


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('<session sessionId="2"><subj', "not well-formed XML"),
        ('<?xml version="1.0" encoding="nonsense"?><session/>', "not well-formed XML"),
        ("<html/>", "expected a <session> element"),
        ('<session sessionId="2"><subject/></session>', "<subject> has no attribute id"),
    ],
)
def test_malformed_session_file_is_reported_and_counted_once(builder, text, cause):
    builder.add_rated_session(trial=1).with_name("session.xml").write_text(text)
    builder.add_rated_session(trial=2)
    assert cause in get_load_error(builder)
    assert builder.load_samples(skip_unreadable=True).left_out["unreadable files"] == 1


@pytest.mark.parametrize("zipped", [False, True])
def test_oversized_session_file_is_rejected(builder, zipped):
    os.truncate(builder.add_rated_session().with_name("session.xml"), 1_000_001)
    data_path = shutil.make_archive("copy", "zip", builder.root) if zipped else builder.root
    assert "1,000,001 bytes, and the limit for such a file is 1,000,000" in get_load_error(builder, data=data_path)


def test_rated_session_without_bdf_is_rejected(builder):
    builder.add_rated_session().unlink()
    assert "has ratings, but Part_1_S_Trial1_emotion.bdf is missing from its directory" in get_load_error(builder)


def test_bdf_without_session_file_is_rejected(builder):
    builder.add_rated_session(trial=1)
    builder.add_rated_session(trial=2).with_name("session.xml").unlink()
    assert "Part_1_S_Trial2_emotion.bdf: no session.xml" in get_load_error(builder)


def test_duplicate_session_is_rejected(builder):
    directory = builder.add_rated_session().parent
    shutil.copytree(directory, directory.with_name("2 (copy)"))
    assert "are the same session" in get_load_error(builder)


def test_dataset_without_usable_sessions_is_rejected(builder):
    builder.root.mkdir()
    assert "Found no MAHNOB-HCI sessions" in get_load_error(builder)
    builder.add_session(1, 1, "Part_1_N_Trial1_emotion.bdf", isStim=0)
    assert "no rated session" in get_load_error(builder)
    builder.add_rated_session()
    assert "no samples for the task" in get_load_error(builder, "valence:window=60")
