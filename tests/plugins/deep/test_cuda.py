"""Tests that require a CUDA device."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

from painbench import Session, UsageError
from painbench.toolkit.hardware import Hardware
from painbench.toolkit.training import Schedule, train

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")]


@pytest.mark.parametrize(
    ("dataset_arguments", "model"),
    [
        ("biovid:channels=gsr+ecg", "mlp"),
        ("biovid:channels=gsr+ecg", "cnn1d"),
        ("biovid:channels=gsr+ecg", "fusion:mode=late"),
        ("unbc --features geometry", "lstm"),
        ("ifepi --task pain", "lenet"),
    ],
)
def test_network_learns_deterministically_on_gpu(cli, monkeypatch, dataset_arguments, model):
    command = f"run --dataset {dataset_arguments} --synthetic --protocol group-kfold:folds=3 --model {model} --json"
    for run_name in ("first", "second"):
        monkeypatch.setenv("PAINBENCH_CACHE", str(Path(run_name).resolve()))
        result = cli(command, "--predictions", f"{run_name}.csv")
    assert result.score(model) >= result.score("dummy") + 0.15
    assert Path("first.csv").read_text() == Path("second.csv").read_text()
    model_name, _, _ = model.partition(":")
    record_path = next(Path("leaderboards").rglob(f"*-{model_name}-*.json"))
    assert json.loads(record_path.read_text())["provenance"]["device"] == "cuda"


def test_gpu_embeddings_match_cpu_embeddings():
    timm = pytest.importorskip("timm")
    torch.save(timm.create_model("resnet18").state_dict(), "weights.pth")

    def compute_embeddings(device):
        session = Session(quiet=True, device=device)
        data = session.load("ifepi", synthetic=True)
        return session.featurize(data, "embedding:name=resnet18,size=64,weights=weights.pth").iloc[:, 3:].to_numpy()

    actual = compute_embeddings("cuda")
    expected = compute_embeddings("cpu")
    assert np.linalg.norm(actual - expected) < 0.03 * np.linalg.norm(expected)  # bfloat16 has 3 significant digits


def test_out_of_memory_error_names_batch_option():
    def exhaust_memory(rows):
        return torch.empty(2**42, device="cuda")

    with pytest.raises(UsageError, match="Lower the option batch"):
        train(torch.nn.Linear(1, 1), exhaust_memory, np.arange(4), None, Schedule(), Hardware("cuda"))
