import os
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
import torch

from painbench import Context, Model, TaskInfo, UsageError
from painbench.toolkit.images import decode
from painbench_deep.architectures import ARCHITECTURES
from painbench_deep.embedding import embed_images
from painbench_deep.vision import build_timm_network

ROWS = np.arange(8)
CONTEXT = Context(
    seed=0,
    task=TaskInfo("classes", ("no", "yes")),
    device="cpu",
    threads=1,
    columns=(),
    groups=ROWS // 4,
    own=np.zeros(len(ROWS), bool),
)
STUDY_PATH = Path(__file__).parents[3] / "examples/ifepi-paper.toml"


def fit_on_random_images(session, model, size):
    images = np.random.RandomState(0).randint(0, 256, (8, size, size, 3), np.uint8)
    estimator = session.registry.configure(Model, model)(CONTEXT)
    return estimator.fit(images, ROWS % 2), images


@pytest.mark.slow
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_each_architecture_trains_one_step_at_minimum_image_size(session, name, monkeypatch):
    pytest.importorskip("timm")
    original_step = torch.optim.AdamW.step
    was_updated = []

    def record_step(optimizer):
        first_parameter = optimizer.param_groups[0]["params"][0]
        previous_value = first_parameter.clone()
        original_step(optimizer)
        was_updated.append(bool(first_parameter.grad.any()) and not torch.equal(first_parameter, previous_value))

    monkeypatch.setattr(torch.optim.AdamW, "step", record_step)
    model, images = fit_on_random_images(session, f"{name}:epochs=1", ARCHITECTURES[name].min_size)
    assert was_updated == [True]
    assert model.predict_proba(images).sum(axis=1) == pytest.approx(1)


def test_size_below_minimum_is_rejected(session):
    with pytest.raises(UsageError, match="Set the option size to 75 or more"):
        fit_on_random_images(session, "inception-v3", 64)


@pytest.mark.parametrize(("model", "library"), [("vgg16", "timm"), ("alexnet", "torchvision"), ("timm", "timm")])
def test_missing_library_error_gives_install_command(session, monkeypatch, model, library):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(UsageError, match=r"clone of painbench, run: pip install '\.\[vision\]'"):
        fit_on_random_images(session, model, 64)


@pytest.mark.slow
def test_offline_error_explains_weights_option(tmp_path):
    pytest.importorskip("timm")
    command = "run --dataset ifepi --synthetic --protocol group-kfold --model logistic --features embedding"
    offline_env = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    result = subprocess.run([sys.executable, "-m", "painbench", *command.split()], env=offline_env, capture_output=True)
    message = " ".join(result.stderr.decode().split())
    assert result.returncode == 2
    assert "huggingface.co/timm/efficientnet_b0.ra_in1k, and add the option weights=FILE" in message
    assert "Traceback" not in message


@pytest.mark.slow
def test_embedding_from_weights_file_matches_network_output(session, tmp_path):
    timm = pytest.importorskip("timm")
    network = timm.create_model("resnet18").eval()
    weights_path = tmp_path / "weights.pth"
    torch.save(network.state_dict(), weights_path)
    images = session.load("ifepi", synthetic=True).samples.input("images").take(np.arange(5))
    pixels = (decode(images, 32) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    expected = network.forward_features(torch.tensor(pixels).float().permute(0, 3, 1, 2)).mean((2, 3)).detach()

    def compute_embeddings():
        return embed_images(
            images, name="resnet18", size=32, weights=weights_path, batch_size=2, device="cpu", precision="float32"
        )

    np.testing.assert_allclose(compute_embeddings().values, expected, atol=1e-4)
    weights_path.write_text("<html>Not found</html>")
    with pytest.raises(UsageError, match=r"Cannot load weights=.*weights\.pth into resnet18"):
        compute_embeddings()


@pytest.mark.slow
def test_alexnet_is_initialized_from_weights_file(session):
    state_dict = pytest.importorskip("torchvision").models.alexnet().state_dict()
    torch.save(state_dict, "alexnet.pth")
    model, _ = fit_on_random_images(session, "alexnet:weights=alexnet.pth,epochs=1,rate=1e-9", 63)
    assert torch.allclose(model.network_.features[0].weight, state_dict["features.0.weight"], atol=1e-6)


@pytest.mark.slow
def test_timm_transformer_accepts_non_default_image_size(session):
    pytest.importorskip("timm")
    model, images = fit_on_random_images(session, "timm:name=test_vit,pretrained=false,epochs=1", 32)
    assert model.predict_proba(images).shape == (8, 2)


@pytest.mark.slow
def test_unknown_timm_name_error_suggests_closest_match():
    pytest.importorskip("timm")
    with pytest.raises(UsageError, match=r"Did you mean resnet18\?"):
        build_timm_network("resnet-18", size=32, output_count=2, pretrained=True, weights=None)


def test_ifepi_study_lists_twelve_models_and_both_protocols(session):
    study = tomllib.loads(STUDY_PATH.read_text())
    for run in study["run"]:
        session.check_names(study["dataset"], study["task"], study["protocol"], run["model"], run.get("features"))
    assert study["protocol"] == ["random-kfold", "group-kfold"]
    assert [len(run["model"]) for run in study["run"]] == [4, 8]
    assert set(study["run"][1]["model"]) == set(ARCHITECTURES)
