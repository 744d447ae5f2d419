"""Tests that run painbench in a subprocess: interruption, concurrency and imports."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests import sample_data

COMMAND = [sys.executable, "-m", "painbench", "run", "--json", "--protocol", "loso", "--data", "table.csv"]
COMMAND += ["--dataset", sample_data.TABLE]
# Each fold's fit, unlike the state probe's smaller ones, logs its worker's process ID.
# From the fourth on, fits block while the file `block` exists.
BLOCKING_FIT = (
    "len(labels) == 84 and print(os.getpid(), file=open('fits', 'a'), flush=True); "
    "[time.sleep(0.05) for _ in range(2000) if len(labels) == 84 and os.path.exists('block') "
    "and len(open('fits').readlines()) > 3]"
)


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def restore_sigint():
    """A shell starts background jobs with SIGINT ignored, and child processes inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def is_running(process_id):
    state = subprocess.run(["ps", "-o", "stat=", "-p", process_id], capture_output=True, text=True).stdout.strip()
    return state[:1] not in ("", "Z")


def list_imported_modules(*arguments):
    run = subprocess.run([sys.executable, "-X", "importtime", *arguments], capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}


@pytest.mark.parametrize(("signal_number", "exit_status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
@pytest.mark.slow
def test_interrupted_run_leaves_no_worker_and_resumes_unfinished_folds(empty_cache, signal_number, exit_status):
    sample_data.save_table()
    plugin = sample_data.write_model_plugin(fit=BLOCKING_FIT)
    command = [*COMMAND, "--jobs", "1", "--plugin", plugin, "--model", "mine"]
    Path("block").touch()
    with subprocess.Popen(command, preexec_fn=restore_sigint) as process:
        wait_until(lambda: len(list(empty_cache.glob("*/predictions/[!.]*"))) == 3)
        os.kill(process.pid, signal_number)
        assert process.wait(60) == exit_status
    wait_until(lambda: not any(map(is_running, Path("fits").read_text().split())))
    Path("block").unlink()
    rerun = subprocess.run(command, capture_output=True, check=True)
    (entry,) = [entry for entry in json.loads(rerun.stdout)["boards"][0]["rows"] if entry["model"] == "mine"]
    assert entry["folds_cached"] == 3
    assert entry["folds_fitted"] == 5


@pytest.mark.slow
def test_concurrent_runs_both_appear_on_page(cli, empty_cache):
    sample_data.save_table()
    processes = [subprocess.Popen([*COMMAND, "--model", model], stdout=subprocess.DEVNULL) for model in ("lda", "knn")]
    assert [process.wait(120) for process in processes] == [0, 0]
    cli("leaderboard --check")
    assert len(list(Path("leaderboards").rglob("*.record.json"))) == 3


@pytest.mark.slow
def test_cached_run_and_list_command_avoid_slow_imports():
    sample_data.save_table()
    run_arguments = [*COMMAND[1:], "--model", "lda:shrinkage=0.123"]
    assert "matplotlib" in list_imported_modules(*run_arguments)
    assert not {"sklearn", "matplotlib", "torch"} & list_imported_modules(*run_arguments)
    assert not {"numpy", "pandas", "torch"} & list_imported_modules("-m", "painbench", "list")
