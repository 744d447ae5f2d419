"""A cache key changes if and only if something that can affect the result changes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

import painbench
from painbench.cache.source_hashing import SourceHasher
from painbench.cache.store import Cache
from tests import sample_data

pytestmark = pytest.mark.usefixtures("empty_cache")

TWO_FOLD_PROTOCOL = "group-kfold:folds=2"
MODEL_PLUGIN_SOURCE = """
    from pathlib import Path

    class ConstantClassifier:
        def fit(self, inputs, labels): pass
        def predict(self, inputs): return [0] * len(inputs)

    def build_model(context, *, c: float = 1.0, weights: Path | None = None):
        return ConstantClassifier()

    def extract_powers(table, *, power: int = 1):
        return Table(table.values ** power)

    @hookimpl
    def painbench_models():
        return [Model("mine", build_model)]

    @hookimpl
    def painbench_featurizers():
        return [Featurizer("powers", extract_powers, "table")]
    """
DATASET_PLUGIN_SOURCE = """
    import pandas as pd

    def parse_values(file):
        return {"values": np.array(file.text().split(), dtype=float)}

    def load_samples(source):
        (file,) = source.files()
        values = source.read_once(file, parse_values)["values"]
        index = pd.DataFrame({"sample": range(len(values)), "subject": np.arange(len(values)) // 2})
        target = Target.of_classes(["no", "yes"] * (len(values) // 2), ["no", "yes"])
        return Samples(index, target, [Table(values[:, None], ["value"])])

    @hookimpl
    def painbench_datasets():
        return [Dataset("values", [Task("binary", load_samples)])]
    """


class RunSummary(NamedTuple):
    plugin_fit_count: int
    baseline_fit_count: int
    score: float


def count_fitted_folds(
    cli, *extra_arguments, model="mine:weights=weights.txt", features="powers", protocol=TWO_FOLD_PROTOCOL, **kwargs
):
    arguments = ["--plugin", "mine.py", "--model", model, "--features", features, *extra_arguments]
    result = sample_data.run_table(cli, *arguments, protocol=protocol, **kwargs)
    entries = result.boards[0]["rows"]
    return sum(entry["folds_fitted"] for entry in entries if entry["model"] != "dummy")


def save_edited_table(row, column, value):
    table = sample_data.create_table()
    table.loc[row, column] = value
    return sample_data.save_table(table, "edited.csv")


@pytest.mark.slow
def test_only_relevant_changes_invalidate_cached_fits(cli):
    sample_data.write_plugin(MODEL_PLUGIN_SOURCE)
    Path("weights.txt").write_text("one")
    assert count_fitted_folds(cli) == 2
    assert count_fitted_folds(cli) == 0

    relevant_changes = {
        "model option": count_fitted_folds(cli, model="mine:c=2,weights=weights.txt"),
        "featurizer option": count_fitted_folds(cli, features="powers:power=3"),
        "seed": count_fitted_folds(cli, "--seed", "1"),
        "device": count_fitted_folds(cli, "--device", "cpu"),
        "normalization": count_fitted_folds(cli, "--normalize", "subject"),
        "folds": count_fitted_folds(cli, protocol="group-kfold:folds=2,seed=1"),
        "feature value": count_fitted_folds(cli, data=save_edited_table(5, "noise", 9.0)),
        "label": count_fitted_folds(cli, data=save_edited_table(0, "pain", "yes")),
        "columns": count_fitted_folds(cli, dataset=sample_data.TABLE + ",drop=noise"),
    }
    assert relevant_changes == dict.fromkeys(relevant_changes, 2)

    Path("moved.txt").write_text("one")
    irrelevant_changes = {
        "explicit default": count_fitted_folds(cli, model="mine:c=1.0,weights=weights.txt", features="powers:power=1"),
        "option file path": count_fitted_folds(cli, model="mine:weights=moved.txt"),
        "data path": count_fitted_folds(cli, data=sample_data.save_table(name="moved.csv")),
        "output directory": count_fitted_folds(cli, "--out", "other_output"),
        "jobs": count_fitted_folds(cli, "--jobs", "1"),
    }
    assert irrelevant_changes == dict.fromkeys(irrelevant_changes, 0)

    Path("weights.txt").write_text("two")
    assert count_fitted_folds(cli) == 2


@pytest.mark.slow
def test_editing_plugin_or_its_import_invalidates_only_its_entries(cli):
    def run_plugin():
        result = sample_data.run_table(cli, "--plugin", "mine.py", "--model", "mine", protocol=TWO_FOLD_PROTOCOL)
        return RunSummary(
            plugin_fit_count=result.rows["mine"]["folds_fitted"],
            baseline_fit_count=result.rows["dummy"]["folds_fitted"],
            score=result.score("mine"),
        )

    Path("local_settings.py").write_text("THRESHOLD = 0.75")
    plugin_path = sample_data.write_model_plugin("return inputs[:, 0] > local_settings.THRESHOLD")
    plugin_path.write_text("import local_settings\n" + plugin_path.read_text())
    first_run = run_plugin()
    assert first_run.plugin_fit_count == 2
    assert first_run.baseline_fit_count == 2
    assert run_plugin() == RunSummary(plugin_fit_count=0, baseline_fit_count=0, score=first_run.score)

    Path("local_settings.py").write_text("THRESHOLD = 1000.0")
    assert run_plugin() == RunSummary(plugin_fit_count=2, baseline_fit_count=0, score=0.5)

    sample_data.write_model_plugin("return inputs[:, 0] <= 0.75")
    inverted_score = pytest.approx(1 - first_run.score)
    assert run_plugin() == RunSummary(plugin_fit_count=2, baseline_fit_count=0, score=inverted_score)


@pytest.mark.slow
def test_editing_cli_keeps_keys_and_editing_evaluation_changes_fit_keys(tmp_path, empty_cache):
    package_copy = tmp_path / "source" / "painbench"
    shutil.copytree(Path(painbench.__file__).parent, package_copy)
    python_path = os.pathsep.join([str(package_copy.parent), *sys.path])
    plugin_path = sample_data.write_plugin(DATASET_PLUGIN_SOURCE)
    Path("values.txt").write_text("0.1 0.9 0.2 0.8 0.3 0.7 0.4 0.6")
    command = [sys.executable, "-m", "painbench", "run", "--jobs", "1", "--plugin", plugin_path]
    command += ["--dataset", "values", "--data", "values.txt", "--protocol", TWO_FOLD_PROTOCOL, "--model", "dummy"]

    def run_package_copy():
        environment = os.environ | {"PYTHONPATH": python_path}
        process = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert process.returncode == 0, process.stderr

    def list_keys(stage):
        return {path.name for path in empty_cache.glob(f"*/{stage}/*")}

    run_package_copy()
    fit_keys = list_keys("predictions")
    parse_keys = list_keys("parsed")
    assert fit_keys
    assert parse_keys

    cli_module = package_copy / "cli" / "options.py"
    cli_source = cli_module.read_text()
    assert 'help="' in cli_source
    cli_module.write_text(cli_source.replace('help="', 'help="Edited. ', count=1))
    run_package_copy()
    assert list_keys("predictions") == fit_keys
    assert list_keys("parsed") == parse_keys

    evaluation_module = package_copy / "evaluation" / "fitting.py"
    evaluation_module.write_text(evaluation_module.read_text() + "\nIS_EDITED = True\n")
    run_package_copy()
    assert len(list_keys("predictions") - fit_keys) == len(fit_keys)
    assert list_keys("parsed") == parse_keys


def test_key_includes_versions_of_imported_libraries(tmp_path, monkeypatch):
    site_packages = tmp_path / "site-packages"
    site_packages.mkdir()
    (site_packages / "acme_library.py").touch()
    (site_packages / "acme_plugin.py").write_text("def build_model():\n    import acme_library\n")
    monkeypatch.syspath_prepend(site_packages)

    def compute_key(library_version):
        for old_directory in site_packages.glob("*.dist-info"):
            old_directory.rename(tmp_path / old_directory.name)
        metadata_directory = site_packages / f"acme-{library_version}.dist-info"
        metadata_directory.mkdir()
        (metadata_directory / "METADATA").write_text(f"Name: acme\nVersion: {library_version}\n")
        (metadata_directory / "top_level.txt").write_text("acme_library\n")
        monkeypatch.syspath_prepend(site_packages)  # also invalidates the import caches
        return SourceHasher(Cache()).compute_key("acme_plugin")

    assert compute_key("1.0") != compute_key("1.1")


@pytest.mark.slow
def test_plugin_that_imports_through_modified_sys_path_is_not_cached(cli):
    library_directory = Path("lib").resolve()
    library_directory.mkdir()
    statements = [
        "import sys",
        f"sys.path.append({str(library_directory)!r})",
        "from external_settings import THRESHOLD",
        "return inputs[:, 0] > THRESHOLD",
    ]
    sample_data.write_model_plugin("; ".join(statements))

    def compute_score(threshold):
        (library_directory / "external_settings.py").write_text(f"THRESHOLD = {threshold}")
        return sample_data.run_table(cli, "--plugin", "mine.py", "--model", "mine").score("mine")

    assert compute_score(threshold=0.75) > 0.5
    assert compute_score(threshold=1000.0) == 0.5
