"""Runs against a real Dask scheduler and two workers, on the loopback interface."""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests import sample_data
from tests.evaluation.test_interruptions import wait_until

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("empty_cache")]
LOOPBACK_OPTIONS = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def scheduler_address(tmp_path_factory):
    directory = tmp_path_factory.mktemp("cluster")
    scheduler_file = directory / "scheduler.json"
    environment = os.environ | {"PAINBENCH_CACHE": str(directory / "cache"), "OMP_NUM_THREADS": "1", "FAKE_GPU": "cuda"}
    with ExitStack() as stack:

        def start_dask(*arguments):
            executable = Path(sys.executable).with_name("dask")
            command = [executable, *arguments, *LOOPBACK_OPTIONS, "--scheduler-file", scheduler_file]
            process = stack.enter_context(subprocess.Popen(command, cwd=directory, env=environment))
            stack.callback(process.terminate)

        start_dask("scheduler", "--port", "0")
        for _ in range(2):
            start_dask("worker", "--nthreads", "1")
        wait_until(lambda: scheduler_file.exists() and scheduler_file.read_text().endswith("}"))
        yield json.loads(scheduler_file.read_text())["address"]


def run_in_subprocess(*arguments):
    """This process would treat a plugin that a test has just written as edited since its import."""
    command = [sys.executable, "-m", "painbench", "run", "--protocol", "loso"]
    command += ["--dataset", sample_data.TABLE, "--data", sample_data.save_table()]
    return subprocess.run([*command, *arguments], capture_output=True, text=True)


def test_cluster_predictions_equal_local_predictions(cli, scheduler_address):
    models = ["--model", "logistic", "--model", "random-forest:trees=10"]
    remote_run = sample_data.run_table(cli, *models, "--cluster", scheduler_address, "--predictions", "remote.csv")
    cli("cache --clear")
    sample_data.run_table(cli, *models, "--predictions", "local.csv")
    assert remote_run.rows["logistic"]["folds_fitted"] == 8
    assert Path("remote.csv").read_text() == Path("local.csv").read_text()


def test_fold_is_retried_after_worker_is_killed(scheduler_address, tmp_path):
    marker = tmp_path / "killed"
    kill_once = f"os.path.exists({str(marker)!r}) or (os.mkdir({str(marker)!r}), os.kill(os.getpid(), 9))"
    plugin = sample_data.write_model_plugin(fit=kill_once)
    run = run_in_subprocess("--json", "--plugin", plugin, "--model", "mine", "--cluster", scheduler_address)
    assert run.returncode == 0, run.stderr
    assert marker.exists()
    assert json.loads(run.stdout)["boards"][0]["rows"][0]["folds_fitted"] == 8


def test_plugin_missing_on_worker_is_reported(scheduler_address, tmp_path, monkeypatch):
    dist_info = tmp_path / "acme-1.0.dist-info"
    dist_info.mkdir()
    (dist_info / "METADATA").write_text("Name: acme\nVersion: 1.0\n")
    (dist_info / "entry_points.txt").write_text("[painbench]\nacme = acme_models\n")
    sample_data.write_model_plugin(file="acme_models.py")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    run = run_in_subprocess("--model", "mine", "--model", "lda", "--cluster", scheduler_address)
    assert run.returncode == 1
    assert "lda" in run.stdout
    assert "A Dask worker lacks the plugin acme 1.0" in run.stderr


def test_worker_that_imported_edited_plugin_rejects_original_version(scheduler_address):
    original_source = sample_data.write_model_plugin("return [0] * len(inputs)").read_text()
    arguments = ["--json", "--plugin", "mine.py", "--model", "mine", "--cluster", scheduler_address]
    assert run_in_subprocess(*arguments).returncode == 0
    sample_data.write_model_plugin()
    assert run_in_subprocess(*arguments).returncode == 1
    Path("mine.py").write_text(original_source)
    run = run_in_subprocess(*arguments, "--seed", "1", "--out", "rerun")
    assert [entry["model"] for entry in json.loads(run.stdout)["boards"][0]["rows"]] == ["dummy"]
    assert "restart them" in run.stderr


def test_device_is_detected_on_workers(scheduler_address):
    plugin = sample_data.write_model_plugin(fit="assert self.context.device == 'cuda'")
    hardware_source = "def find_hardware(_requested):\n    return os.environ.get('FAKE_GPU', 'cpu'), 'float32'\n"
    plugin.write_text(plugin.read_text().replace("build)", "build, hardware=find_hardware)") + hardware_source)
    run = run_in_subprocess("--plugin", plugin, "--model", "mine", "--cluster", scheduler_address)
    assert run.returncode == 0, run.stderr
    assert '"device":"cuda"' in next(Path("leaderboards").rglob("*-mine-*.json")).read_text()


def test_unreachable_scheduler_is_reported(cli):
    with socket.create_server(("127.0.0.1", 0)) as server:
        _, unused_port = server.getsockname()
    address = f"tcp://127.0.0.1:{unused_port}"
    run = sample_data.run_table(cli, "--cluster", address, status=2)
    assert f"Cannot reach a Dask scheduler at {address}" in run.err
