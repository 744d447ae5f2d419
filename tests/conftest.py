import json
import os
from compileall import compile_dir
from dataclasses import dataclass
from functools import partialmethod
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from painbench import Session
from painbench.cli import main

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Resolved at import time, because each test changes the working directory.
REAL_DATA = Path(os.environ["PAINBENCH_TEST_DATA"]).resolve() if os.environ.get("PAINBENCH_TEST_DATA") else None


def pytest_sessionstart():
    """An installed package has bytecode. Where Python writes none, every worker process would compile the source."""
    for directory in ("painbench", "plugins"):
        compile_dir(Path(__file__).parents[1] / directory, quiet=1)


@pytest.fixture(scope="session", autouse=True)
def _isolate_environment(tmp_path_factory):
    """No test may touch the user's cache or data, or reach the network."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PAINBENCH_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("PAINBENCH_MIRROR", "http://127.0.0.1:9")
        patch.setenv("no_proxy", "127.0.0.1")
        patch.delenv("PAINBENCH_DATA", raising=False)
        yield


@pytest.fixture(autouse=True)
def _change_to_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    """Tests share one cache, for speed, unless they use this fixture."""
    monkeypatch.setenv("PAINBENCH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def real_data():
    if REAL_DATA is None:
        pytest.skip("PAINBENCH_TEST_DATA is not set to the directory of real open data")
    return REAL_DATA


class StrictSession(Session):
    """Raises if a model fails. Otherwise a test could pass by iterating over empty results."""

    evaluate = partialmethod(Session.evaluate, on_error="raise")
    run = partialmethod(Session.run, on_error="raise")


@pytest.fixture
def session():
    return StrictSession(quiet=True)


@dataclass
class CommandResult:
    status: int
    out: str
    err: str

    @property
    def boards(self):
        return json.loads(self.out)["boards"]

    @property
    def rows(self):
        """The entries of the first leaderboard, by model."""
        return {entry["model"]: entry for entry in self.boards[0]["rows"]}

    def score(self, model, metric="balanced_accuracy"):
        return self.rows[model]["metrics"][metric]["value"]


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process, and checks its exit status. Only the first argument is split."""

    def run_command(command, *arguments, status=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as exit_info:
            main([*command.split(), *map(str, arguments)])
        captured = capsys.readouterr()
        result = CommandResult(status=exit_info.value.code or 0, out=captured.out, err=captured.err)
        assert result.status == status, result.out + result.err
        return result

    return run_command
