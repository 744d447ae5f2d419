"""Every export has a docstring, and its examples run."""

import doctest
import inspect
from importlib import import_module
from pathlib import Path

import pytest

import painbench

ROOT = Path(painbench.__file__).parents[1]
MODULES_WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(ROOT.glob("painbench/**/*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


def test_every_exported_class_and_function_has_a_docstring():
    exports = {name: getattr(painbench, name) for name in painbench.__all__}
    documentable = {
        name: value for name, value in exports.items() if inspect.isclass(value) or inspect.isfunction(value)
    }
    assert {"Session", "analyze"} <= documentable.keys()
    # A dataclass without a docstring gets its signature as one.
    assert not [name for name, value in documentable.items() if (value.__doc__ or f"{name}(").startswith(f"{name}(")]


def test_main_exports_have_examples():
    assert {"painbench.api.session", "painbench.api.results"} <= set(MODULES_WITH_EXAMPLES)


@pytest.mark.parametrize("module_name", MODULES_WITH_EXAMPLES)
def test_examples_run(module_name):
    results = doctest.testmod(import_module(module_name), optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert results.attempted
    assert not results.failed
