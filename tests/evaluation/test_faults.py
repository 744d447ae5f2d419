"""Fault injection. After each fault, no file is corrupt, and a rerun gives the expected result."""

import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import painbench
from painbench import Session
from painbench.cache.store import Cache
from tests import sample_data
from tests.evaluation.test_interruptions import restore_sigint, wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="requires Linux process utilities")

RUN_ARGUMENTS = "run --dataset biovid --features campbell --protocol loso --model lda".split()
# Root ignores file permissions unless it drops that capability.
UNPRIVILEGED_PREFIX = (
    ["setpriv", "--bounding-set=-dac_override"] if sys.platform == "linux" and not os.geteuid() else []
)
OUTPUT_GLOBS_BY_STAGE = {
    "loading": "cache/*/parsed/.*",
    "featurizing": "cache/*/features/.*",
    "fitting": "cache/*/predictions/*",
    "writing": "leaderboards/**/*.json",
}


class ReferenceJob:
    """A command, and the files that it writes when no fault occurs."""

    def __init__(self, directory):
        data_directory = Session(quiet=True).synthesize("biovid", directory / "data", subjects=4)
        self.command = [sys.executable, "-m", "painbench", *RUN_ARGUMENTS, "--data", data_directory]
        self.run_command(cwd=directory).check_returncode()
        self.expected_files = sample_data.read_files(directory / "leaderboards")

    def run_command(self, *prefix, **subprocess_options):
        return subprocess.run([*prefix, *self.command], capture_output=True, text=True, **subprocess_options)

    def check_recovery(self):
        files = sample_data.read_files("leaderboards")
        visible_files = {path: content for path, content in files.items() if not path.name.startswith(".")}
        assert visible_files.items() <= self.expected_files.items()
        rerun = self.run_command()
        assert rerun.returncode == 0, rerun.stderr
        assert sample_data.read_files("leaderboards").items() >= self.expected_files.items()


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    return ReferenceJob(tmp_path_factory.mktemp("reference"))


def has_running_processes(session_id):
    states = subprocess.run(["ps", "-o", "stat=", "-s", str(session_id)], capture_output=True, text=True).stdout.split()
    return any(not state.startswith("Z") for state in states)


@pytest.mark.slow
@pytest.mark.parametrize("interruption", ["kill", "ctrl-c"])
@pytest.mark.parametrize("stage", OUTPUT_GLOBS_BY_STAGE)
def test_interrupted_run_leaves_no_worker_or_corrupt_file(job, empty_cache, stage, interruption):
    with (
        open("stderr.txt", "w") as stderr,
        subprocess.Popen(job.command, stderr=stderr, start_new_session=True, preexec_fn=restore_sigint) as process,
    ):
        while not any(Path().glob(OUTPUT_GLOBS_BY_STAGE[stage])):
            assert process.poll() is None
            time.sleep(0.002)
        time.sleep(random.Random(stage + interruption).uniform(0, 0.02))
        if interruption == "kill":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGINT)  # a terminal signals the whole process group
    assert process.returncode == (-9 if interruption == "kill" else 130)
    wait_until(lambda: not has_running_processes(process.pid))
    assert "Traceback" not in Path("stderr.txt").read_text()
    job.check_recovery()


@pytest.mark.slow
@pytest.mark.parametrize(("directory", "is_cached"), [("cache", False), ("leaderboards", True)])
def test_full_disk_is_reported_and_corrupts_no_file(job, empty_cache, directory, is_cached):
    if is_cached:
        job.run_command().check_returncode()
        shutil.rmtree("leaderboards")
    run = job.run_command(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)))
    assert run.returncode == 2
    assert directory in run.stderr.replace("\n", "").partition("Cannot write in")[2].partition("is full")[0]
    assert not list(Path().rglob(".painbench-draft-*"))
    job.check_recovery()


@pytest.mark.slow
@pytest.mark.parametrize(("directory", "remedy"), [("cache", "PAINBENCH_CACHE"), ("leaderboards", "--out")])
def test_read_only_directory_is_rejected_before_fitting(job, empty_cache, directory, remedy):
    Path(directory).mkdir(mode=0o555)
    run = job.run_command(*UNPRIVILEGED_PREFIX)
    assert run.returncode == 2, run.stderr
    assert remedy in run.stderr
    assert not list(empty_cache.glob("*/predictions"))


@pytest.mark.slow
def test_read_only_installation_gives_expected_result(job, empty_cache, tmp_path):
    root = Path(painbench.__file__).parents[1]
    for package in (root / "painbench", *root.glob("plugins/painbench_*")):
        shutil.copytree(package, Path("install", package.name), ignore=shutil.ignore_patterns("__pycache__"))
    subprocess.run(["chmod", "-R", "a-w", "install"], check=True)
    installed_files = sample_data.read_files("install")
    home = str(tmp_path / "home")
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "install"), "HOME": home, "XDG_CACHE_HOME": home}
    run = job.run_command(*UNPRIVILEGED_PREFIX, env=environment)
    assert run.returncode == 0, run.stderr
    assert any(Path(home).rglob("*.nbi"))  # the read-only copy ran, and Numba cached its kernels elsewhere
    assert sample_data.read_files("install") == installed_files
    assert sample_data.read_files("leaderboards") == job.expected_files


@pytest.mark.slow
def test_concurrent_runs_share_empty_cache_and_output_directory(job, empty_cache):
    processes = [subprocess.Popen(job.command) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    assert sample_data.read_files("leaderboards") == job.expected_files


@pytest.mark.parametrize("corrupt_file", [Path.unlink, lambda path: path.write_text("1,2")])
def test_corrupt_cached_directory_is_recreated(empty_cache, corrupt_file):
    def populate_directory(directory):
        (directory / "inner").mkdir()
        (directory / "inner/values.csv").write_text("1,2,3")

    def get_cached_file():
        return Cache().get_directory("downloads", "key", populate_directory) / "inner/values.csv"

    corrupt_file(get_cached_file())
    assert get_cached_file().read_text() == "1,2,3"


def test_temporary_cache_directory_is_removed_after_one_day(empty_cache):
    stage_directory = Cache().get_directory("parsed", "first", lambda _: None).parent
    for name, age_hours in (("stale", 25), ("recent", 23)):
        temporary_directory = stage_directory / f".painbench-draft-{name}"
        temporary_directory.mkdir()
        modified_time = time.time() - 3600 * age_hours
        os.utime(temporary_directory, (modified_time, modified_time))
    Cache().get_directory("parsed", "second", lambda _: None)
    assert [path.name for path in stage_directory.glob(".*")] == [".painbench-draft-recent"]


def test_directory_with_only_temporary_files_counts_as_empty(cli):
    Path("interrupted/.painbench-draft-x").mkdir(parents=True)
    cli("new-plugin interrupted --kind model")
    assert not list(Path("interrupted").glob(".painbench-draft-*"))
