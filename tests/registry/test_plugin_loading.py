"""A plugin that cannot be loaded is reported with the cause."""

from pathlib import Path

from painbench.registry.registry import Registry
from tests import sample_data


def test_unknown_hook_is_reported_with_valid_hooks():
    plugin_path = sample_data.write_plugin("@hookimpl\ndef painbench_metrics(): return []")
    warnings = []
    registry = Registry([plugin_path], warnings.append)
    (warning,) = warnings
    message, remedy = warning.splitlines()
    assert "mine.py" in message
    assert message.endswith("unknown hook 'painbench_metrics'.")
    assert remedy == (
        "Choose from: painbench_datasets, painbench_protocols, painbench_models, painbench_featurizers, "
        "painbench_analyses."
    )
    assert registry.problems == [warning]
    assert registry.files == []


def test_local_module_shadowed_by_installed_module_is_rejected(cli):
    Path("numpy.py").touch()
    result = cli("list models --plugin", sample_data.write_model_plugin())
    assert "Its import of numpy would load" in result.err
