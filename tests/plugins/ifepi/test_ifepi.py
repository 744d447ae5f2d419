import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from painbench import DataError, Session
from painbench.toolkit.images import decode

CLASS_DIRECTORIES = ("No Pain", "Mild", "Moderate", "Severe")
LEVELS = ["no pain", "mild", "moderate", "severe"]


def write_images(directories=CLASS_DIRECTORIES, stems=("a_v1_1", "b_v2_1")):
    """Write distinct random images, and return their paths relative to the data directory."""
    names = [f"{directory}/{stem}.jpg" for directory in directories for stem in stems]
    for seed, name in enumerate(names):
        path = Path("ifepi", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        pixels = np.random.RandomState(seed).randint(0, 256, (24, 16, 3), np.uint8)
        Image.fromarray(pixels).save(path)
    return names


def write_subjects_csv(rows, header="file,subject"):
    Path("ifepi/subjects.csv").write_text("\n".join([header, *rows]))


def get_subject(name):
    return Path(name).name[0]


def format_subject_rows(names):
    return [f"{name},{get_subject(name)}" for name in names]


def load_samples(dataset="ifepi", data="ifepi", **options):
    return Session(quiet=True).load(dataset, data=data, **options).samples


def get_labels_by_sample(samples):
    return dict(zip(samples.index["sample"], samples.target.labels(samples.target.values), strict=True))


@pytest.mark.parametrize(
    "directories",
    [
        ("No Pain", "Mild Pain", "Moderate Pain", "Severe Pain"),
        ("no_pain", "mild", "moderate", "severe"),
        ("0-NoPain", "1. MILD-PAIN", "2_Moderate_pain", "3severe"),
        ("train/No-Pain", "val/Mild", "test/Pain/Moderate", "train/Severe/first visit"),
    ],
)
def test_classes_are_ordered_by_pain_level_for_any_directory_spelling(directories):
    names = write_images(directories, stems=["1"])
    samples = load_samples()
    assert get_labels_by_sample(samples) == dict(zip(names, LEVELS, strict=True))
    assert list(samples.target.classes) == LEVELS
    assert samples.target.ordered is True


def test_pain_task_merges_nonzero_levels():
    names = write_images(stems=["1"])
    expected = dict(zip(names, ["no pain", "pain", "pain", "pain"], strict=True))
    assert get_labels_by_sample(load_samples(task="pain")) == expected


@pytest.mark.parametrize("directory", ["Crying", "Pain", "Mild/Severe", "Mild to moderate"])
def test_directory_without_unique_class_is_rejected(directory):
    write_images([*CLASS_DIRECTORIES, directory])
    with pytest.raises(DataError, match=f"Cannot determine the class of the images in ifepi/{directory}"):
        load_samples(skip_unreadable=True)


def test_missing_class_is_rejected():
    write_images(CLASS_DIRECTORIES[:3])
    with pytest.raises(DataError, match="no IFEPI images of class 'severe'"):
        load_samples()


def test_images_of_any_suffix_case_are_sorted_naturally_and_other_files_are_counted():
    write_images(stems=["1"])
    Image.new("L", (9, 30)).save("ifepi/Mild/10.PNG")
    Image.new("CMYK", (30, 9)).save("ifepi/Mild/2.JPEG")
    for name in ("Mild/Thumbs.db", "Mild/._1.jpg", "README.txt", "Mild/3.heic"):
        Path("ifepi", name).write_text("not an image")
    samples = load_samples()
    assert samples.index["sample"][:3].tolist() == ["Mild/1.jpg", "Mild/2.JPEG", "Mild/10.PNG"]
    assert len(samples) == 6
    assert list(samples.left_out.values()) == [1, 0]


def test_zip_file_and_ancestor_directory_give_same_samples():
    write_subjects_csv(format_subject_rows(write_images()))
    shutil.make_archive("download/all", "zip", ".", "ifepi")
    expected = load_samples().index
    assert load_samples(data="download").index.equals(expected)
    assert load_samples(data="download/all.zip").index.equals(expected)


def test_loso_without_subject_ids_is_rejected_with_remedies(cli):
    write_images()
    message = " ".join(cli("run --dataset ifepi --data ifepi --protocol loso", status=2).err.split())
    assert "subjects.csv (columns: file, subject)" in message
    assert "ifepi:subject=" in message


def test_trial_split_without_clip_ids_is_rejected(cli):
    write_subjects_csv(format_subject_rows(write_images()))
    message = " ".join(cli("run --dataset ifepi --data ifepi --protocol trial-split", status=2).err.split())
    assert "(columns: file, subject, clip)" in message


def test_random_kfold_without_subject_ids_runs_with_warnings(cli):
    write_images(stems="123")
    result = cli("run --dataset ifepi --data ifepi --protocol random-kfold:folds=3 --model dummy --jobs 1 --json")
    page = Path(result.boards[0]["page"]).read_text()
    for warning in (
        "the same ones may be in training and test data",
        "parts of one may be in training and test data",
        "too narrow",
    ):
        assert warning in page


def test_subjects_csv_is_joined_by_path_not_row_order():
    rows = []
    for name in reversed(write_images()):
        windows_path = ".\\" + name.replace("/", "\\")
        rows.append(f"{windows_path};{get_subject(name)};{name[:3]}")
    write_subjects_csv(rows, header="File;Subject;Clip")
    index = load_samples().index.set_index("sample")
    assert index["subject"].tolist() == [get_subject(name) for name in index.index]
    assert index.loc["Mild/b_v2_1.jpg", "trial"] == "b/Mil"


@pytest.mark.parametrize(
    ("modify_rows", "message"),
    [
        (lambda rows: rows[1:], "no row for 1 image, such as No Pain/a_v1_1.jpg"),
        (lambda rows: [*rows, "Mild/a_v1_1.jpg,b"], "Row 10 .* duplicate row for Mild/a_v1_1.jpg"),
        (lambda rows: [*rows, "Mild/c.jpg,c"], "Row 10 .* Mild/c.jpg, which is not among the images"),
        (lambda rows: [*rows[:-1], rows[-1][:-1] + "B"], "Row 9 .* subject B, and an earlier row has b"),
    ],
)
def test_inconsistent_subjects_csv_is_rejected(modify_rows, message):
    rows = format_subject_rows(write_images())
    write_subjects_csv(modify_rows(rows))
    with pytest.raises(DataError, match=message):
        load_samples()


def test_patterns_extract_subject_and_clip_ids():
    write_images()
    index = load_samples(r"ifepi:subject=^([a-z]{1,2})_,clip=(\w+)/\w_(v\d)").index
    assert index.loc[:1, ["subject", "trial"]].to_numpy().tolist() == [["a", "Mild-v1"], ["b", "Mild-v2"]]


@pytest.mark.parametrize(("stem", "message"), [("x", r"does not match the name of .*x\.jpg"), ("07_b", "and '0?7' in")])
def test_pattern_with_missing_or_ambiguous_match_is_rejected(stem, message):
    write_images(stems=["7_a", stem])
    with pytest.raises(DataError, match=message):
        load_samples(r"ifepi:subject=^\d+")


def test_duplicate_image_across_subjects_is_rejected():
    write_images()
    shutil.copy("ifepi/Mild/a_v1_1.jpg", "ifepi/Mild/b_v2_1.jpg")
    with pytest.raises(DataError, match=r"b_v2_1\.jpg is a copy of"):
        load_samples("ifepi:subject=^.")


def test_truncated_image_is_reported_and_skipping_it_changes_leaderboard_id(cli):
    write_images()
    command = "run --dataset ifepi:subject=^. --data ifepi --protocol loso --model dummy --jobs 1 --json"
    complete_leaderboard = cli(command).boards[0]
    path = Path("ifepi/Mild/a_v1_1.jpg")
    path.write_bytes(path.read_bytes()[:-50])
    assert "ifepi/Mild/a_v1_1.jpg: the image is truncated" in " ".join(cli(command, status=2).err.split())
    partial_leaderboard = cli(command, "--skip-unreadable").boards[0]
    assert complete_leaderboard["samples"] == 8
    assert partial_leaderboard["samples"] == 7
    assert partial_leaderboard["id"] != complete_leaderboard["id"]


def test_nearest_neighbor_of_synthetic_frame_is_in_same_clip(session):
    samples = load_samples(data=session.synthesize("ifepi", "synthetic", subjects=4))
    pixels = decode(samples.inputs[0], 8).reshape(len(samples), -1).astype(float)
    distances = np.linalg.norm(pixels[:, None] - pixels, axis=2)
    nearest_indices = distances.argsort()[:, 1]
    assert samples.index[["subject", "trial"]].nunique().tolist() == [4, 32]
    assert samples.index["trial"].tolist() == samples.index["trial"][nearest_indices].tolist()


@pytest.mark.slow
def test_random_kfold_scores_higher_than_loso_on_synthetic_dataset(cli):
    leaderboards = cli("run --dataset ifepi --synthetic --protocol random-kfold --protocol loso --json").boards
    random_kfold, loso = (leaderboard["rows"][0]["metrics"]["balanced_accuracy"] for leaderboard in leaderboards)
    assert 0.25 < loso["low"] < loso["high"] < random_kfold["low"]
