"""The command line as a process: its output streams, its startup and its workers."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests import sample_data

BASE_COMMAND = [sys.executable, "-m", "painbench"]
RUN_COMMAND = [*BASE_COMMAND, "run", "--protocol", "loso", "--data", "table.csv", "--dataset", sample_data.TABLE]


@pytest.mark.slow
def test_windows_code_page_causes_no_crash_and_exports_keep_unicode(session):
    def run_command(*command):
        environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
        return subprocess.run(command, env=environment, capture_output=True, check=True).stdout

    data = session.load(sample_data.TABLE, data=sample_data.save_table())
    predictions = session.evaluate(data, "loso", "lda").predictions.query("model == 'lda'")
    session.score(data, "loso", predictions, "Łódź ≤ 痛")
    assert b"Split: loso" in run_command(*RUN_COMMAND, "--model", "lda")
    for output_format in ("csv", "latex"):
        assert "痛" in run_command(*BASE_COMMAND, "leaderboard", "--format", output_format).decode()


@pytest.mark.slow
@pytest.mark.parametrize("delay_seconds", [0.15, 0.3, 0.5, 0.8, 1.1, 1.4, 1.8, 2.4])
def test_interrupt_during_startup_prints_no_traceback(empty_cache, delay_seconds):
    sample_data.save_table()
    plugin_file = sample_data.write_model_plugin(fit="time.sleep(60)")
    command = [*RUN_COMMAND, "--plugin", plugin_file, "--model", "mine"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        time.sleep(delay_seconds)
        os.killpg(process.pid, signal.SIGINT)  # a terminal signals the whole process group
        _, stderr = process.communicate(timeout=50)
    assert "Traceback" not in stderr
    assert process.returncode in (130, -signal.SIGINT)


def test_worker_exits_when_indirect_parent_exits():
    """On Windows, a launcher process is between the parent and the worker."""
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as parent:
        worker_script = (
            "from painbench.evaluation.executors.local import exit_when_parent_exits; print(flush=True); "
            f"exit_when_parent_exits({parent.pid})"
        )
        with subprocess.Popen([sys.executable, "-c", worker_script], stdout=subprocess.PIPE) as worker:
            worker.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                worker.wait(timeout=0.5)
            parent.kill()
            assert worker.wait(timeout=30) == 1


@pytest.mark.parametrize(
    "address", ["", "host", "tcp://host:port", "tcp://:8786", "host:99999", "http://host:8787", "a b:1"]
)
def test_malformed_cluster_address_is_a_usage_error(cli, address):
    stderr = sample_data.run_table(cli, "--cluster", address, status=2).err
    assert "is not an address of the form tcp://HOST:PORT" in stderr


def test_leaderboard_check_accepts_crlf_line_endings(cli):
    sample_data.run_table(cli, "--model", "dummy")
    for path in [*Path("leaderboards").rglob("*.md"), *Path("leaderboards").rglob("*.json")]:
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert "Every page matches" in cli("leaderboard --check").out
