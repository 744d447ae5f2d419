import numpy as np
import pytest
from PIL import Image

from painbench import Model, UsageError

GRADIENT_IMAGE = np.tile(np.arange(0, 256, 2, dtype=np.uint8), (128, 1))


def load_images(session, directory, *images):
    lines = ["file,subject,label"]
    for index, image in enumerate(images):
        Image.fromarray(image).save(directory / f"{index}.png")
        lines.append(f"{index}.png,s{index // 2},{index % 2}")
    (directory / "manifest.csv").write_text("\n".join(lines))
    return session.load("manifest", data=directory)


def compute_features(session, data, featurizer):
    return session.featurize(data, featurizer).iloc[:, 3:].to_numpy()


def test_pixels_are_flattened_by_row_column_and_color(session, tmp_path):
    images = np.random.RandomState(0).randint(0, 256, (2, 4, 4, 3), np.uint8)
    data = load_images(session, tmp_path, *images)
    assert (compute_features(session, data, "pixels:size=4") == images.reshape(2, 48)).all()


def test_image_model_receives_unflattened_pixels(session, tmp_path):
    class SpyModel:
        def fit(self, images, labels):
            self.details_ = [images.dtype.name, *images.shape]

        def predict(self, images):
            return np.zeros(len(images))

    data = load_images(session, tmp_path, GRADIENT_IMAGE, GRADIENT_IMAGE.T, GRADIENT_IMAGE // 2, GRADIENT_IMAGE.T // 2)
    model = Model("spy", lambda context: SpyModel(), accepts=("images",), features="pixels")
    run, _ = session.evaluate(data, "loso", model).runs[0]
    assert [result.details for result in run.fold_results.values()] == [["uint8", 2, 64, 64, 3]] * 2


def test_hog_assigns_gradient_to_its_orientation_bin(session, tmp_path):
    data = load_images(session, tmp_path, GRADIENT_IMAGE, GRADIENT_IMAGE.T)
    histograms = compute_features(session, data, "hog").reshape(2, 7 * 7 * 4, 9)
    # Bins are 20 degrees wide, and a block of four equal cells has unit norm.
    expected = np.broadcast_to(np.eye(9)[[0, 4], None] / 2, histograms.shape)
    np.testing.assert_allclose(histograms, expected, atol=1e-3)


def test_hog_is_invariant_to_brightness_and_contrast(session, tmp_path):
    image = np.random.RandomState(0).randint(0, 100, (128, 128), np.uint8)
    data = load_images(session, tmp_path, image, 2 * image + 30)
    original_features, brightened_features = compute_features(session, data, "hog")
    assert np.corrcoef(original_features, brightened_features)[0, 1] > 0.99


@pytest.mark.parametrize("options", ["size=100", "size=16"])
def test_hog_rejects_size_incompatible_with_cell(session, tmp_path, options):
    data = load_images(session, tmp_path, GRADIENT_IMAGE, GRADIENT_IMAGE.T)
    with pytest.raises(UsageError, match="multiple of cell"):
        compute_features(session, data, f"hog:{options}")


def test_hog_classifies_real_smiles_of_unseen_subjects(cli, real_data, tmp_path):
    image_paths = sorted((real_data / "london-faces").glob("*/*.jpg"))
    rows = [f"{path},{path.name[:3]},{path.parent.name}" for path in image_paths]
    (tmp_path / "faces.csv").write_text("\n".join(["file,subject,label", *rows]))
    result = cli(
        "run --dataset manifest --data faces.csv --protocol group-kfold --features hog --model logistic --json --jobs 1"
    )
    assert result.boards[0]["subjects"] == 102
    assert result.boards[0]["samples"] == 204
    assert result.score("logistic") >= 0.90
