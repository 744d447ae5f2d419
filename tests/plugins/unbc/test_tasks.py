from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

from painbench import Model, UsageError
from painbench.toolkit.images import decode
from tests.plugins.unbc.sample_archive import get_frame_path, make_landmarks, write_sequence


def get_labels(samples):
    return samples.target.labels(samples.target.values).tolist()


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        ("frame", "no-pain pain pain pain pain pain pain pain"),
        ("frame:threshold=3", "no-pain no-pain no-pain pain pain pain pain pain"),
        ("four-level", "0 1 2 3+ 3+ 3+ 3+ 3+"),
        ("six-level", "0 1 2 3 4-5 4-5 6+ 6+"),
    ],
)
def test_frames_are_labeled_by_pspi(root, load_samples, task, expected):
    write_sequence(root, "ll042t1aaaff", [0, 1, 2, 3, 4, 5, 6, 16])
    assert get_labels(load_samples(task)) == expected.split()


def test_unaffected_limb_is_parsed_and_labeled_from_files(archive, load_samples):
    samples = load_samples("frame")
    assert samples.index["limb"].tolist() == ["aff"] * 4 + ["unaff"] * 3
    assert get_labels(samples)[4:] == ["no-pain", "no-pain", "pain"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("rule=max", [0, 1, 1, 1]),
        ("rule=sustained", [0, 0, 1, 1]),
        ("threshold=2", [0, 0, 1, 1]),
        ("threshold=2,rule=sustained", [0, 0, 0, 1]),
    ],
)
def test_window_label_depends_on_rule_and_threshold(root, load_samples, options, expected):
    write_sequence(root, "ll042t1aaaff", [0, 0, 0, 0, 0, 1, 0, 2, 3, 0])
    samples = load_samples(f"window:length=4,stride=2,{options}")
    assert samples.target.values.tolist() == expected
    assert samples.index["pspi"].tolist() == [0, 1, 2, 3]


def test_sustained_rule_rounds_up_for_odd_length(root, load_samples):
    write_sequence(root, "ll042t1aaaff", [0, 0, 1, 1])
    assert get_labels(load_samples("window:length=3,stride=1,rule=sustained")) == ["no-pain", "pain"]


def test_windows_do_not_cross_sequences_and_unused_frames_are_counted(root, load_samples):
    for sequence, length in {"ll042t1aaaff": 7, "ll042t1aaunaff": 3, "ll042t1aeaff": 4}.items():
        write_sequence(root, sequence, [0] * length)
    samples = load_samples("window:length=4,stride=2")
    assert list(samples.index["sample"]) == ["ll042t1aaaff001-004", "ll042t1aaaff003-006", "ll042t1aeaff001-004"]
    for kind in ("landmarks", "images"):
        assert samples.input(kind).spans.tolist() == [[0, 4], [2, 6], [10, 14]]
    assert samples.left_out["frames in no window"] == 4


def test_windows_do_not_span_skipped_frame(root, load_samples):
    write_sequence(root, "ll042t1aaaff", [0] * 7)
    get_frame_path(root, "pspi", "ll042t1aaaff003").unlink()
    assert load_samples("window:length=3,stride=1", skip_unreadable=True).index["frame"].tolist() == [4, 5]


@pytest.mark.parametrize(
    ("task", "message"), [("window", "the longest sequence has 4"), ("frame:threshold=0", "cannot take threshold=0")]
)
def test_invalid_task_options_are_rejected(archive, load_samples, task, message):
    with pytest.raises(UsageError, match=message):
        load_samples(task)


@pytest.mark.parametrize(("task", "expected"), [("vas", [7, 0]), ("opr", [4, 1])])
def test_rating_task_has_one_sample_per_sequence(archive, load_samples, task, expected):
    samples = load_samples(task)
    assert samples.target.values.tolist() == expected
    assert samples.input("landmarks").spans.tolist() == [[0, 4], [4, 7]]
    assert samples.index["pspi"].tolist() == [12, 1]


def test_features_are_independent_of_sequence_length(root, session):
    write_sequence(root, "ll042t1aaaff", [0, 4] * 8)
    write_sequence(root, "ll042t1aaunaff", [0, 4])
    table = session.featurize(session.load("unbc", task="vas", data=root))
    long_sequence_features, short_sequence_features = table.iloc[:, 3:].to_numpy(dtype=float)
    np.testing.assert_allclose(long_sequence_features, short_sequence_features, atol=1e-5)


def test_black_frames_are_included(root, load_samples):
    write_sequence(root, "tv095t2aeunaff", [0] * 8, landmarks=[np.zeros((66, 2))] * 7 + [make_landmarks()])
    for frame_number in range(1, 8):
        Image.new("RGB", (32, 24)).save(get_frame_path(root, "png", f"tv095t2aeunaff{frame_number:03}"))
    pixels = decode(load_samples().input("images"), 8)
    assert len(pixels) == 8
    assert not pixels[:7].any()


def test_face_alignment_is_invariant_to_pose_and_image_size(root, load_samples):
    template = np.zeros(66, dtype=complex)
    template[36:42] = -0.5
    template[42:48] = 0.5
    template[31:36] = 0.7j
    poses = {"ll042t1aaaff": (60, 0, 150 + 90j, (320, 240)), "th108t1aaaff": (90, 0.5, 210 + 130j, (400, 300))}
    for sequence, (scale, angle, translation, image_size) in poses.items():
        points = template * scale * np.exp(1j * angle) + translation
        write_sequence(root, sequence, [0], landmarks=[np.column_stack([points.real, points.imag])])
        image = Image.new("RGB", image_size)
        for landmark_index, color in {36: "red", 42: "lime", 33: "blue"}.items():
            point = points[landmark_index]
            ImageDraw.Draw(image).circle((point.real, point.imag), radius=scale / 8, fill=color)
        image.save(get_frame_path(root, "png", f"{sequence}001"))
    for crop in decode(load_samples().input("images"), 100):
        centroids = [np.argwhere(crop[..., channel] > 128).mean(axis=0) for channel in range(3)]
        np.testing.assert_allclose(centroids, [[35, 33], [35, 67], [59, 50]], atol=1.5)


class BrowClassifier:
    """Predicts pain if the brow position differs from that of `make_landmarks()`."""

    def fit(self, landmarks, labels):
        self.classes_ = np.unique(labels)
        return self

    def predict(self, landmarks):
        return (landmarks.points[:, 17, 1] != make_landmarks()[17, 1]).astype(int)


def parse_table_row(page, prefix):
    line = next(line for line in page.splitlines() if line.startswith(prefix))
    return [cell.strip() for cell in line.split("|")]


def test_leaderboard_excludes_pain_free_subject_from_auc_and_reports_false_alarms_by_limb(root, session):
    for subject in ("ll042", "mg066", "mg101"):
        pspi = 0 if subject == "mg101" else 2
        write_sequence(root, f"{subject}t1aaaff", [0, 0, pspi, pspi])
        write_sequence(root, f"{subject}t1aaunaff", [0] * 4, landmarks=[make_landmarks()] * 3 + [make_landmarks(1)])
    model = Model("brows", lambda context: BrowClassifier(), accepts=["landmarks"])
    session.run(session.load("unbc", task="frame", data=root), "loso", model)
    page = next(Path("leaderboards").rglob("frame*.md")).read_text()
    cells = dict(zip(parse_table_row(page, prefix="| Rank"), parse_table_row(page, prefix="| 1 "), strict=True))
    # One of each subject's six negative frames ties with the positive frames.
    assert cells["AUC (mean of 2 of 3 subjects)"] == "**0.917**"
    assert cells["False alarms: control limb"].startswith("0.250")
    assert cells["False alarms: painful limb"].startswith("0.000")
    dataset_page = next(Path("leaderboards").rglob("unbc/README.md")).read_text()
    for text in (page, dataset_page):
        assert "frame:threshold=1" in text
        assert "r = 0.59" in text
        assert "ll042" not in text
