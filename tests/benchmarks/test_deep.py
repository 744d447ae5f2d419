"""Training and embedding from image files.

Both implementations use every core, with one thread each, and start their workers before their fastest round. For the
baseline that is faster than DataLoader workers, which compete with the threads of torch.
"""

import shutil

import numpy as np
import pytest
import torch
from joblib import Parallel, delayed
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import nn
from torch.utils.data import DataLoader

from painbench import Model, Session
from painbench.toolkit.hardware import mixed_precision
from painbench.toolkit.neural import NeuralModel
from painbench.toolkit.training import Schedule, limit_threads
from tests.plugins.deep.conftest import download_weights as download_weights
from tests.plugins.deep.conftest import faces as faces
from tests.plugins.deep.conftest import load_faces

pytestmark = pytest.mark.usefixtures("empty_cache")

EPOCHS = 5
BATCH_SIZE = 32
IMAGE_SIZE = 64
LEARNING_RATE = 1e-4
IMAGENET_MEAN = 255 * torch.tensor([0.485, 0.456, 0.406])[:, None, None]
IMAGENET_STD = 255 * torch.tensor([0.229, 0.224, 0.225])[:, None, None]


def build_network(_layout=None):
    layers = []
    for in_channels, out_channels in ((3, 32), (32, 64), (64, 128)):
        convolution = nn.Conv2d(in_channels, out_channels, 3, padding=1)
        layers += [convolution, nn.BatchNorm2d(out_channels), nn.ReLU(), nn.MaxPool2d(2)]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(128 * (IMAGE_SIZE // 8) ** 2, 2))


def build_model(context):
    schedule = Schedule(epochs=EPOCHS, batch=BATCH_SIZE, rate=LEARNING_RATE, patience=EPOCHS)
    return NeuralModel(context, build_network, schedule)


class ImageDataset(torch.utils.data.Dataset):
    def __init__(self, rows, size):
        self.files = rows["file"].tolist()
        self.labels = (rows["label"] == "smiling").tolist()
        self.size = size

    def __len__(self):
        return len(self.files)

    def __getitem__(self, index):
        image = Image.open(self.files[index]).convert("RGB").resize((self.size, self.size))
        pixels = torch.from_numpy(np.array(image)).permute(2, 0, 1).contiguous()
        return (pixels - IMAGENET_MEAN) / IMAGENET_STD, int(self.labels[index])


def get_test_masks(session, faces, protocol):
    test_rows = session.splits(load_faces(session), protocol).query("role == 'test'")
    return [faces["subject"].isin(fold["subject"]) for _, fold in test_rows.groupby("fold")]


def clear_data_cache(session):
    """Remove everything that was computed from the data, but keep the information about the machine."""
    for stage_directory in session.cache.directory.glob("*/*"):
        if stage_directory.name not in ("libraries", "hardware"):
            shutil.rmtree(stage_directory)


def run_baseline_fold(train, test):
    """Return which test predictions are correct. Like painbench, validate on a fifth of the subjects every epoch."""
    torch.manual_seed(0)
    is_validation = train["subject"].isin(train["subject"].unique()[::5])
    network = build_network()
    optimizer = torch.optim.AdamW(network.parameters(), LEARNING_RATE)
    for _ in range(EPOCHS):
        network.train()
        for images, labels in DataLoader(ImageDataset(train[~is_validation], IMAGE_SIZE), BATCH_SIZE, shuffle=True):
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(images), labels).backward()
            optimizer.step()
        evaluate_network(network, train[is_validation])
    return evaluate_network(network, test)


def evaluate_network(network, rows):
    network.eval()
    with torch.no_grad():
        batches = DataLoader(ImageDataset(rows, IMAGE_SIZE), BATCH_SIZE)
        return np.concatenate([network(images).argmax(1) == labels for images, labels in batches])


def test_small_cnn_training(compare_speed, faces):
    session = Session(quiet=True, device="cpu")
    protocol = "group-kfold:folds=4"
    features = f"pixels:size={IMAGE_SIZE}"
    model = Model("cnn", build_model, accepts=("images",), features=features, hardware=mixed_precision, lazy=True)
    test_masks = get_test_masks(session, faces, protocol)

    def run_painbench():
        return session.evaluate(load_faces(session), protocol, model).scores.set_index("model").loc["cnn"]

    def run_baseline():
        calls = (delayed(run_baseline_fold)(faces[~is_test], faces[is_test]) for is_test in test_masks)
        return np.concatenate(Parallel(session.jobs)(calls)).mean()

    description = f"Train a small CNN for {EPOCHS} epochs from 204 image files, 4 folds"
    scores, expected_accuracy = compare_speed(
        description, run_painbench, run_baseline, setup=lambda: clear_data_cache(session)
    )
    assert scores["folds_fitted"] == 4
    assert expected_accuracy > 0.8
    assert scores["accuracy"] == pytest.approx(expected_accuracy, abs=0.08)


def test_frozen_resnet(compare_speed, faces, download_weights):
    """The baseline runs one of the five folds, and its time is scaled."""
    import timm

    network_name = download_weights("resnet18.a1_in1k")
    session = Session(quiet=True, device="cpu")
    network = timm.create_model(network_name, pretrained=True, num_classes=0).eval().requires_grad_(False)
    features = f"embedding:name={network_name}"
    is_test = get_test_masks(session, faces, "group-kfold")[0]

    def run_painbench():
        return session.evaluate(load_faces(session), "group-kfold", "logistic", features=features)

    def embed_images(rows):
        return torch.cat([network(images) for images, _ in DataLoader(ImageDataset(rows, 224), BATCH_SIZE // 2)])

    def run_baseline():
        chunks = (faces.iloc[indices] for indices in np.array_split(np.arange(len(faces)), session.jobs))
        with limit_threads(1):
            embeddings = np.concatenate(Parallel(session.jobs, prefer="threads")(map(delayed(embed_images), chunks)))
        model = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=1000))
        model.fit(embeddings[~is_test], faces["label"][~is_test])
        return embeddings, model.predict(embeddings[is_test])

    description = "Frozen ResNet-18 and logistic regression on 204 image files, 5 folds"
    results, (expected_embeddings, expected_predictions) = compare_speed(
        description, run_painbench, run_baseline, setup=lambda: clear_data_cache(session), baseline_scale=5
    )
    assert set(results.scores["folds_fitted"]) == {5}
    table = session.featurize(load_faces(session), features).sort_values(["label", "subject"])
    assert np.corrcoef(table.iloc[:, 3:].to_numpy().ravel(), expected_embeddings.ravel())[0, 1] > 0.99
    first_fold = results.predictions.query("fold == 0 and model == 'logistic'")
    actual_score = balanced_accuracy_score(first_fold["truth"], first_fold["prediction"])
    expected_score = balanced_accuracy_score(faces["label"][is_test], expected_predictions)
    assert actual_score == pytest.approx(expected_score, abs=0.06)
