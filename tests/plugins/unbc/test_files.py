import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from painbench import DataError, File
from painbench_unbc.parsing import compute_pspi, parse_action_units, parse_landmarks
from tests.plugins.unbc.sample_archive import (
    format_rows,
    get_frame_path,
    get_rating_path,
    make_landmarks,
    write_file,
    write_sequence,
)

FRAME = "ll042t1aaaff002"
PSPI_SCORES = [0, 1, 12, 2, 0, 0, 1]


def test_pspi_in_scientific_notation_is_parsed(archive, load_samples):
    assert get_frame_path(archive, "pspi", "ll042t1aaaff003").read_text().strip() == "1.2000000e+01"
    assert load_samples().target.values.tolist() == PSPI_SCORES


@pytest.mark.parametrize("text", ["12", "1.2e+001\r\n", "\t12.0\r", "\ufeff 1.2000000000000000E+01 \n\n"])
def test_score_accepts_any_precision_and_whitespace(archive, load_samples, text):
    write_file(get_frame_path(archive, "pspi", FRAME), text)
    assert load_samples().target.values[1] == 12


@given(
    st.lists(st.integers(0, 2**32 - 1), min_size=1, max_size=4),
    st.sampled_from([" ", "\t", "   "]),
    st.sampled_from(["\n", "\r\n", "\r", " \n\n"]),
)
def test_landmarks_round_trip(seeds, separator, line_ending):
    landmarks = np.array([np.random.RandomState(seed).uniform(-50, 400, (66, 2)) for seed in seeds])
    contents = [
        "".join(f"{separator}{x:.9e}{separator}{y:.9f}{line_ending}" for x, y in points).encode()
        for points in landmarks
    ]
    np.testing.assert_allclose(parse_landmarks(contents)["values"], landmarks, rtol=1e-6)


def test_landmarks_are_aligned_with_frames(archive, load_samples):
    np.testing.assert_array_equal(
        load_samples().input("landmarks").points, [make_landmarks(pspi) for pspi in PSPI_SCORES]
    )


@pytest.mark.parametrize(
    ("action_units", "pspi"),
    [
        ([], 0),
        ([(0, 0), (15, 3), (50, 1), (12, 5)], 0),
        ([(43, 0)], 1),
        ([(43, 5)], 1),
        ([(6, 2), (7, 4)], 4),
        ([(9, 3), (10, 1), (4, 2)], 5),
        ([(4, 5), (6, 5), (7, 5), (9, 5), (10, 5), (43, 1)], 16),
    ],
)
def test_pspi_is_computed_from_action_units_and_empty_file_is_zero(archive, load_samples, action_units, pspi):
    write_file(
        get_frame_path(archive, "facs", FRAME),
        format_rows([[action_unit, intensity, 9, 9] for action_unit, intensity in action_units]),
    )
    assert load_samples(dataset="unbc:labels=facs").target.values.tolist() == [0, pspi, 5, 2, 0, 0, 1]


def test_batched_action_units_are_aligned_with_files():
    contents = [b"", b"4 2 0 0\n7 3 0 0", b"\r\n", b"10 1 0 0"]
    assert compute_pspi(parse_action_units(contents)["values"]).tolist() == [0, 5, 0, 1]


def test_action_units_are_not_an_input(archive, load_samples):
    assert load_samples(dataset="unbc:labels=facs").kinds == ["landmarks", "images"]


def test_names_are_parsed_by_position_and_subjects_sorted_by_number(root, load_samples):
    for sequence in ("th108t2afaff", "mg101t1aiaff", "mg066t2aeunaff", "aa048t2aiunaff", "ll042t1aaaff"):
        write_sequence(root, sequence, [0])
    assert load_samples().index[["subject", "trial", "occasion", "movement", "limb"]].to_numpy().tolist() == [
        ["042-ll042", "ll042t1aaaff", "t1", "aa", "aff"],
        ["048-aa048", "aa048t2aiunaff", "t2", "ai", "unaff"],
        ["066-mg066", "mg066t2aeunaff", "t2", "ae", "unaff"],
        ["101-mg101", "mg101t1aiaff", "t1", "ai", "aff"],
        ["108-th108", "th108t2afaff", "t2", "af", "aff"],
    ]


def test_index_has_frame_numbers_and_ratings(archive, load_samples):
    index = load_samples().index
    assert index["frame"].tolist() == [1, 2, 3, 4, 1, 2, 3]
    assert index[["vas", "opr"]].to_numpy().tolist() == [[7, 4]] * 4 + [[0, 1]] * 3


@pytest.mark.parametrize("layout", ["nested", "zipped", "extra-files"])
def test_directory_layout_does_not_change_samples(archive, load_samples, layout):
    expected = load_samples()
    expected_digests = [expected.input(kind).digest for kind in expected.kinds]
    for directory in list(archive.iterdir()):
        if layout == "nested":
            temporary_directory = directory.rename(archive / "temporary")
            os.renames(temporary_directory, directory / directory.name)
        elif layout == "zipped":
            shutil.make_archive(directory, "zip", archive, directory.name)
            shutil.rmtree(directory)
        else:
            for subdirectory in list(directory.glob("**/")):
                write_file(subdirectory / "Thumbs.db", "")
                write_file(subdirectory / f"._{FRAME}.png", "")
            write_file(directory / "README.txt", "")
    actual = load_samples()
    assert actual.index.equals(expected.index)
    assert [actual.input(kind).digest for kind in actual.kinds] == expected_digests


@pytest.mark.parametrize(
    ("kind", "text", "cause"),
    [
        ("pspi", "", "it is empty"),
        ("pspi", "1,2e+01", "it contains '1,2e+01', which is not a number"),
        ("pspi", "1.2000", "it contains 1.2, but PSPI must be an integer"),
        ("pspi", "17", "it contains 17, but PSPI must be from 0 to 16"),
        ("pspi", "NaN", "it contains nan, which is not a finite number"),
        ("pspi", "1\n2\n", "it has 2 rows, expected 1"),
        ("pspi", "é", "it is not ASCII text"),
        ("aam", format_rows(make_landmarks()[:40]), "it has 40 rows, expected 66"),
        ("aam", format_rows(make_landmarks().T), "each row must contain 2 numbers"),
        ("facs", "4 2 0 0\n6 1", "each row must contain 4 numbers"),
        ("facs", "4 7 0 0", "AU4 has intensity 7"),
    ],
    ids=lambda value: value[:20],
)
def test_invalid_file_is_reported_with_cause(archive, load_samples, kind, text, cause):
    write_sequence(archive, "th108t1aaaff", [0] * 70)  # enough files to be parsed in batches
    write_file(get_frame_path(archive, kind, FRAME), text)
    with pytest.raises(DataError) as exc_info:
        load_samples(dataset="unbc:labels=facs" if kind == "facs" else "unbc")
    assert f"Cannot read {get_frame_path(archive, kind, FRAME)}: {cause}" in str(exc_info.value)


@pytest.mark.parametrize("frame", [FRAME, "ll042t1aaaff004"])
@pytest.mark.parametrize(
    ("kinds", "missing_content"),
    [("pspi", "label"), ("aam", "landmarks"), ("png", "image"), ("pspi aam", "label")],
)
def test_frame_with_missing_file_is_reported(archive, load_samples, frame, kinds, missing_content):
    for kind in kinds.split():
        get_frame_path(archive, kind, frame).unlink()
    with pytest.raises(DataError, match=f"Frame {frame} has no {missing_content}"):
        load_samples().input("images")


def test_cli_reports_frame_without_label(archive, cli):
    get_frame_path(archive, "pspi", FRAME).unlink()
    message = " ".join(cli("run --dataset unbc --protocol loso --data", archive, status=2).err.split())
    assert f"Frame {FRAME} has no label" in message
    assert "--skip-unreadable" in message


def test_truncated_image_is_reported(archive, load_samples):
    path = get_frame_path(archive, "png", FRAME)
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(DataError, match=rf"Cannot read .*{FRAME}\.png: .*(?i:truncated|cut)"):
        load_samples().input("images")


def test_skipped_frames_are_counted_and_inputs_stay_aligned(archive, load_samples):
    write_file(get_frame_path(archive, "png", "ll042t1aaaff001"), "not an image")
    get_frame_path(archive, "pspi", FRAME).unlink()
    write_file(get_frame_path(archive, "aam", "ll042t1aaunaff002"), "1 2")
    samples = load_samples(skip_unreadable=True)
    assert samples.target.values.tolist() == [12, 2, 0, 1]
    np.testing.assert_array_equal(samples.input("landmarks").points, [make_landmarks(pspi) for pspi in (12, 2, 0, 1)])
    assert [Path(file.name).stem for file in samples.input("images").files] == list(samples.index["sample"])
    assert samples.left_out["frames with a missing or unreadable file"] == samples.left_out["unreadable files"] == 3


def test_invalid_file_name_is_rejected(archive, load_samples):
    write_file(get_frame_path(archive, "aam", FRAME).with_name(f"{FRAME}_aam (1).txt"), format_rows(make_landmarks()))
    with pytest.raises(DataError, match=r"Invalid file name .*\(1\)\.txt"):
        load_samples()


def test_duplicate_frame_file_is_rejected(archive, load_samples):
    shutil.copytree(archive / "AAM_landmarks", archive / "backup" / "AAM_landmarks")
    with pytest.raises(DataError, match="two files for ll042t1aaaff001"):
        load_samples()


def test_landmark_features_read_no_image_and_cached_load_reads_no_file(archive, session, monkeypatch):
    original_read = File.read
    read_paths = []

    def record_read(file, *args):
        read_paths.append(file.name)
        return original_read(file, *args)

    monkeypatch.setattr(File, "read", record_read)
    session.featurize(session.load("unbc", task="frame", data=archive))
    assert {path.split("/042")[0] for path in read_paths} == {
        "AAM_landmarks",
        "Frame_Labels/PSPI",
        "Sequence_Labels/VAS",
        "Sequence_Labels/OPR",
    }
    read_paths.clear()
    session.load("unbc", task="pspi", data=archive)
    assert read_paths == []


def test_archive_without_images_loads_landmarks_and_reports_missing_directory(archive, load_samples):
    shutil.rmtree(archive / "Images")
    assert len(load_samples().input("landmarks")) == 7
    with pytest.raises(DataError, match="has no Images"):
        load_samples().input("images")


def test_archive_without_landmarks_loads_uncropped_images(archive, load_samples):
    shutil.rmtree(archive / "AAM_landmarks")
    (images,) = load_samples().inputs
    assert images.kind == "images"
    assert len(images) == 7
    assert images.crops is None


def test_archive_without_frame_labels_loads_only_rating_tasks(archive, load_samples):
    shutil.rmtree(archive / "Frame_Labels")
    assert load_samples("vas").target.values.tolist() == [7, 0]
    with pytest.raises(DataError, match="has no Frame_Labels/PSPI"):
        load_samples("frame")


def test_archive_without_ratings_loads_only_frame_tasks(archive, load_samples):
    shutil.rmtree(archive / "Sequence_Labels")
    assert load_samples().index["vas"].isna().all()
    with pytest.raises(DataError, match="has no Sequence_Labels/OPR"):
        load_samples("opr")


def test_sequence_without_rating_is_reported_or_counted(archive, load_samples):
    get_rating_path(archive, "VAS", "ll042t1aaaff").unlink()
    with pytest.raises(DataError, match="Sequence ll042t1aaaff has no label"):
        load_samples("vas")
    samples = load_samples("vas", skip_unreadable=True)
    assert samples.input("landmarks").spans.tolist() == [[4, 7]]
    assert samples.left_out["sequences without a rating"] == 1


@pytest.mark.parametrize(
    ("filename", "message"), [("ll042t1aaaff.txt", "Cannot read"), ("ll042t1aaaff (1).txt", "Invalid file name")]
)
def test_invalid_rating_file_fails_only_task_that_predicts_it(archive, load_samples, filename, message):
    write_file(get_rating_path(archive, "VAS", "ll042t1aaaff").with_name(filename), "none")
    assert len(load_samples("frame")) == 7
    assert not load_samples("frame", skip_unreadable=True).caveats
    assert load_samples("opr").target.values.tolist() == [4, 1]
    with pytest.raises(DataError, match=f"{message} .*ll042t1aaaff"):
        load_samples("vas")
    assert load_samples("vas", skip_unreadable=True).left_out["unreadable files"] == 1


def test_directory_without_archive_is_rejected(root, load_samples):
    write_file(root / "notes.txt", "")
    with pytest.raises(DataError, match="Found no UNBC-McMaster landmarks or images"):
        load_samples()
