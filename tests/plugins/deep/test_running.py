"""How the harness runs a model or featurizer that declares `hardware`."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from painbench import Featurizer, Model, Session, Table
from tests import sample_data
from tests.test_docs import find_code_blocks, read_page

MLP = "mlp:epochs=3"


class SpyModel:
    def __init__(self, context):
        self.details_ = {"hardware": [context.device, context.precision], "personal": context.personal}

    def fit(self, inputs, labels):
        time.sleep(0.05)  # long enough for a second worker, if there were one, to receive a fold
        self.details_ |= {
            "worker_pid": os.getpid(),
            "is_copy": isinstance(inputs, np.ndarray),
            "batch_shape": inputs[[0, 1]].shape,
        }

    def predict(self, inputs):
        return np.zeros(len(inputs))


def collect_fold_details(session, data, protocol, **model_options):
    details = session.evaluate(data, protocol, Model("spy", SpyModel, **model_options)).details
    return details.query("model == 'spy'")["details"].tolist()


def read_provenance(model):
    (path,) = Path("leaderboards").rglob(f"*-{model}*.record.json")
    return json.loads(path.read_text())["provenance"]


@pytest.mark.slow
def test_accelerator_folds_run_sequentially_in_one_worker():
    session = Session(jobs=2, quiet=True)
    data = session.load(sample_data.TABLE, data=sample_data.create_table())
    folds = collect_fold_details(session, data, "loso", hardware=lambda requested: ("cuda", "bfloat16"))
    assert len({fold["worker_pid"] for fold in folds}) == 1
    assert folds[0]["hardware"] == ["cuda", "bfloat16"]


@pytest.mark.parametrize(("protocol", "expected"), [("personalized", True), ("random-kfold", False)])
def test_context_indicates_whether_fold_tests_single_subject(session, protocol, expected):
    data = session.load(sample_data.TABLE, data=sample_data.create_table(subjects=4))
    assert {fold["personal"] for fold in collect_fold_details(session, data, protocol)} == {expected}


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.slow
def test_lazy_model_reads_image_batches_without_copy(session, lazy):
    data = session.load("ifepi", synthetic=True)
    folds = collect_fold_details(
        session, data, "group-kfold:folds=2", accepts=("images",), features="pixels:size=8", lazy=lazy
    )
    assert folds[0]["is_copy"] == (not lazy)
    assert folds[0]["batch_shape"] == [2, 8, 8, 3]


@pytest.mark.slow
def test_cache_key_includes_precision(cli):
    source = """
        def find_hardware(requested):
            return "cpu", os.environ["CUDA_VISIBLE_DEVICES"]

        @hookimpl
        def painbench_models():
            return [Model("zero", lambda context: ZeroModel(), hardware=find_hardware)]

        class ZeroModel:
            def fit(self, inputs, labels): pass
            def predict(self, inputs): return np.zeros(len(inputs))
        """
    plugin_path = sample_data.write_plugin(source)
    fitted_fold_counts = []
    for precision in ("float32", "bfloat16", "float32"):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("CUDA_VISIBLE_DEVICES", precision)
            result = sample_data.run_table(cli, "--model", "zero", "--plugin", plugin_path)
        fitted_fold_counts.append(result.rows["zero"]["folds_fitted"])
    assert fitted_fold_counts == [8, 8, 0]


def test_record_includes_featurizer_hardware(session):
    def extract_features(table, device, precision):
        return Table(table.values, [device, precision])

    featurizer = Featurizer("spy", extract_features, "table", hardware=lambda requested: ("mps", "float32"))
    data = session.load(sample_data.TABLE, data=sample_data.create_table())
    assert list(session.featurize(data, featurizer).columns[3:]) == ["mps", "float32"]
    session.run(data, "loso", "logistic", features=featurizer)
    provenance = read_provenance("logistic")
    assert provenance["device"] == "mps"
    assert provenance["precision"] == "float32"
    assert read_provenance("dummy")["precision"] is None


@pytest.mark.slow
def test_predictions_depend_on_seed_but_not_on_job_count(tmp_path):
    def predict_scores(jobs, seed):
        session = Session(jobs=jobs, cache=tmp_path / f"{jobs}-{seed}", quiet=True)
        results = session.evaluate(
            session.load(sample_data.TABLE, data=sample_data.create_table()), "group-kfold", MLP, seeds=seed
        )
        return results.predictions["score_yes"].tolist()

    assert predict_scores(jobs=1, seed=0) == predict_scores(jobs=2, seed=0) != predict_scores(jobs=2, seed=1)


@pytest.mark.slow
def test_record_includes_device_and_torch_is_imported_only_for_fitting(cli):
    sample_data.run_table(cli, "--model", MLP, "--device", "cpu")
    provenance = read_provenance("mlp")
    assert provenance["device"] == "cpu"
    assert provenance["precision"] == "float32"
    assert "torch" in provenance["versions"]
    cached_run = f"run --dataset {sample_data.TABLE} --data table.csv --protocol loso --model {MLP} --device cpu"
    for command in ("--help", "list", "leaderboard", cached_run):
        arguments = [sys.executable, "-X", "importtime", "-m", "painbench", *command.split()]
        imports = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr.split()
        assert "painbench.cli" in imports
        assert "torch" not in imports


@pytest.mark.slow
def test_documented_network_passes_checks_and_documented_autoencoder_converges(cli):
    plugin_source, autoencoder_source = find_code_blocks(read_page("neural.md"), "python")
    assert cli("check my-net --plugin", sample_data.write_plugin(plugin_source)).out.endswith("6 passed.\n")
    namespace = {}
    exec(autoencoder_source, namespace)
    assert namespace["history"].validation[-1]["loss"] < 0.05 * namespace["values"].var()
