import shutil

import numpy as np
import pytest
from PIL import Image

from painbench import Session, UsageError
from painbench.toolkit.images import decode
from painbench_unbc.constants import SEQUENCE_LENGTHS
from painbench_unbc.synthetic_labels import generate_labels


@pytest.fixture(scope="module")
def synthetic_root(tmp_path_factory):
    return Session(quiet=True).synthesize("unbc", tmp_path_factory.mktemp("unbc"), subjects=4)


def test_sequence_lengths_match_published_totals():
    assert len(SEQUENCE_LENGTHS) == 200
    assert sum(SEQUENCE_LENGTHS.values()) == 48_398
    assert len({name[:5] for name in SEQUENCE_LENGTHS}) == 25
    assert sum(name.endswith("unaff") for name in SEQUENCE_LENGTHS) == 91
    assert min(SEQUENCE_LENGTHS.values()) == 48
    assert max(SEQUENCE_LENGTHS.values()) == 683


def test_full_size_labels_match_published_totals():
    labels_by_sequence = generate_labels(SEQUENCE_LENGTHS)
    pspi = np.concatenate([labels.pspi for labels in labels_by_sequence.values()])
    peaks = [labels.pspi.max() for labels in labels_by_sequence.values()]
    vas = [labels.vas for labels in labels_by_sequence.values()]
    opr = [labels.opr for labels in labels_by_sequence.values()]
    assert np.bincount(pspi.clip(max=6)).tolist() == [40_029, 2_909, 2_351, 1_412, 802, 242, 653]
    assert np.bincount(vas).tolist() == [35, 42, 24, 20, 21, 11, 11, 6, 18, 10, 2]
    assert np.bincount(opr).tolist() == [92, 25, 26, 34, 16, 7]
    assert np.corrcoef([peaks, vas, opr])[0, 1:] == pytest.approx([0.59, 0.74], abs=0.05)
    painful_sequences = [name for name, labels in labels_by_sequence.items() if labels.pspi.any()]
    assert {name[:5] for name in SEQUENCE_LENGTHS} - {name[:5] for name in painful_sequences} == {"mg101"}
    assert 0 < sum(name.endswith("unaff") for name in painful_sequences) < 20


def test_action_units_match_pspi(synthetic_root, session):
    stored_pspi = session.load("unbc", task="pspi", data=synthetic_root).samples.target.values
    computed_pspi = session.load("unbc:labels=facs", task="pspi", data=synthetic_root).samples.target.values
    assert stored_pspi.any()
    np.testing.assert_array_equal(computed_pspi, stored_pspi)


def test_synthetic_dataset_has_edge_cases_of_real_archive(synthetic_root):
    image_paths = sorted(synthetic_root.glob("Images/095-tv095/tv095t2aeunaff/*.png"))[:8]
    assert [np.asarray(Image.open(path).convert("RGB")).any() for path in image_paths] == [False] * 7 + [True]
    assert len({Image.open(path).size for path in synthetic_root.glob("Images/*/*/*001.png")}) > 1
    assert any(not path.stat().st_size for path in synthetic_root.glob("Frame_Labels/FACS/*/*/*.txt"))


def test_pain_lowers_brows_in_landmarks_and_images(synthetic_root, session):
    data = session.load("unbc", task="pspi", data=synthetic_root)
    table = session.featurize(data, "geometry")
    table = table.assign(height=table["left_inner_brow_height"] + table["right_inner_brow_height"])[::4]
    images = data.samples.input("images").take(table.index.to_numpy())
    brow_region = decode(images, 100)[:, 15:31, 38:42]
    table["brow_pixel_row"] = brow_region.mean(axis=(2, 3)).argmin(axis=1)
    subject_groups = table.groupby("subject")[["label", "height", "brow_pixel_row"]]
    within_subject_r = subject_groups.transform(lambda values: values - values.mean()).corr()
    assert within_subject_r.loc["label", "height"] < -0.2
    assert within_subject_r.loc["height", "brow_pixel_row"] < -0.5


def test_subject_count_above_25_is_rejected(session):
    with pytest.raises(UsageError, match="UNBC-McMaster has 25"):
        session.synthesize("unbc", "many", subjects=26)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "primary"), [("window", "auc"), ("four-level", "balanced_accuracy"), ("pspi", "icc"), ("vas", "icc")]
)
def test_task_is_ranked_by_primary_metric(synthetic_root, session, task, primary):
    results = session.evaluate(session.load("unbc", task=task, data=synthetic_root), "loso", "logistic")
    assert not results.failures
    assert results.leaderboards[0].info.primary == primary


@pytest.mark.slow
def test_default_models_score_between_chance_and_perfect_under_three_protocols(cli):
    result = cli("run --dataset unbc --synthetic --protocol trial-split --protocol loso --protocol group-kfold --json")
    scores = [entry["metrics"]["auc"]["value"] for leaderboard in result.boards for entry in leaderboard["rows"][:-1]]
    assert len(scores) == 9
    assert all(0.6 < score < 0.95 for score in scores)


@pytest.mark.slow
def test_full_size_dataset_has_2737_windows_and_1406_excluded_frames(session):
    root = session.synthesize("unbc", "full", full=True)
    samples = session.load("unbc", data=root).samples
    shutil.rmtree(root)
    assert len(samples) == 2_737
    assert samples.left_out["frames in no window"] == 1_406
