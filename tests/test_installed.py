"""End-to-end tests of the built wheel, installed in a new virtual environment outside the checkout."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
REPOSITORY_ROOT = Path(__file__).parent.parent
RUN_COMMAND = "painbench run --json --dataset biovid --synthetic --protocol loso"


@pytest.fixture(scope="module")
def run_script(tmp_path_factory):
    directory = tmp_path_factory.mktemp("installed")
    subprocess.run([sys.executable, "-m", "build", "--outdir", directory, REPOSITORY_ROOT], check=True, cwd=directory)
    subprocess.run([sys.executable, "-m", "venv", directory / "env"], check=True)

    def run_in_environment(script):
        overrides = {
            "PATH": f"{directory / 'env/bin'}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": "",
            "PYTEST_ADDOPTS": "",
        }
        process = subprocess.run(["bash", "-ec", script], env=os.environ | overrides, capture_output=True, text=True)
        assert process.returncode == 0, process.stdout + process.stderr
        return process.stdout

    run_in_environment(f"pip install -q pytest {directory}/painbench-*.whl")
    return run_in_environment


def parse_entries(output):
    return {entry["model"]: entry for entry in json.loads(output)["boards"][0]["rows"]}


def test_wheel_runs_benchmark_is_typed_and_excludes_source_directories(run_script):
    entries = parse_entries(run_script(RUN_COMMAND))
    assert entries["logistic"]["metrics"]["balanced_accuracy"]["value"] > 0.6
    file_list = run_script("pip show -f painbench")
    assert "painbench/py.typed" in file_list
    assert not re.search(r"^\s+(plugins|tests)/", file_list, re.MULTILINE)


def test_tutorial_runs_verbatim(run_script):
    tutorial = (REPOSITORY_ROOT / "docs/tutorial.md").read_text()
    code_blocks = re.findall(r"(?:Replace `(\S+)` with this:\n\n)?```(\w+)\n(.*?)```", tutorial, re.DOTALL)
    for file_name, language, code in code_blocks:
        if language == "python":
            assert Path(file_name).exists()
            Path(file_name).write_text(code)
        else:
            run_script(code)
    (page,) = Path("leaderboards").rglob("bl1-vs-pa4_loso_*.md")
    assert re.search(r"\| my-trees +\| my-trees 0\.1\.0, painbench .*\| 0, 1 ", page.read_text())
    assert "Split: loso" in Path("table.tex").read_text()


@pytest.mark.parametrize("kind", ["model", "dataset", "protocol", "featurizer", "analysis"])
def test_generated_plugin_installs_passes_checks_and_appears_on_page(run_script, kind):
    suggested_commands = run_script(f"painbench new-plugin 'Acme {kind}' --kind {kind}").partition("Next:")[2]
    output = run_script(suggested_commands.replace("install -e", "install"))
    assert "passed" in run_script(f"pytest -q 'Acme {kind}'")
    page = Path(re.findall("Page: (.*)", output)[-1])
    assert f"acme-{kind} 0.1.0" in page.read_text()


def test_editing_editable_plugin_invalidates_only_its_entries(run_script):
    def count_fitted_folds():
        entries = parse_entries(run_script(f"{RUN_COMMAND} --model lda --model edited:trees=5"))
        return {"edited": entries["edited:trees=5"]["folds_fitted"], "lda": entries["lda"]["folds_fitted"]}

    run_script("painbench new-plugin edited && pip install -q -e edited/")
    helper_path = Path("edited/src/edited/helper.py")
    helper_path.write_text("LEAF = 1\n")
    count_fitted_folds()
    assert count_fitted_folds() == {"edited": 0, "lda": 0}
    for path in (helper_path, helper_path.with_name("__init__.py")):
        path.write_text(path.read_text() + "# edited\n")
        assert count_fitted_folds() == {"edited": 12, "lda": 0}


def test_installation_from_git_url_runs_benchmark(run_script):
    run_script(f"pip uninstall -qy painbench && pip install -q git+{REPOSITORY_ROOT.resolve().as_uri()}")
    assert "logistic" in parse_entries(run_script(RUN_COMMAND))
