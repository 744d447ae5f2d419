"""Generation of a new plugin package from templates."""

import re
from dataclasses import dataclass
from importlib import metadata, resources
from importlib.util import find_spec
from keyword import iskeyword
from pathlib import Path

from painbench import __version__
from painbench._utils.errors import UsageError
from painbench._utils.escaping import sanitize_file_name
from painbench._utils.filesystem import fill_empty_directory
from painbench.registry.registry import KINDS, Registry

_PLACEHOLDER_PATTERN = re.compile(r"example(_module)?|VERSION")
_RUN_COMMAND_BY_KIND = {
    "model": "painbench run --dataset biovid --synthetic --protocol loso --model {name}",
    "dataset": "painbench run --dataset {name} --synthetic --protocol loso",
    "protocol": "painbench run --dataset biovid --synthetic --protocol {name}",
    "featurizer": "painbench run --dataset biovid --synthetic --protocol loso --features {name}",
    "analysis": "painbench analyze {name} --dataset biovid --synthetic",
}


@dataclass(frozen=True)
class GeneratedPlugin:
    name: str
    source_path: Path
    suggested_commands: list[str]
    """Commands to run after the plugin is installed."""


def write_plugin(directory: Path, kind: str) -> GeneratedPlugin:
    name = sanitize_file_name(directory.resolve().name)
    module_name = name.replace("-", "_")
    _validate_plugin_name(name, module_name)
    source_path = Path("src", module_name, "__init__.py")
    path_by_template = {
        f"{kind}.py": source_path,
        "test.py": Path("tests", "test_conformance.py"),
        "project.toml": Path("pyproject.toml"),
    }
    substitutions = {"example": name, "example_module": module_name, "VERSION": __version__}
    with fill_empty_directory(directory) as temporary_directory:
        for template_name, relative_path in path_by_template.items():
            output_path = temporary_directory / relative_path
            output_path.parent.mkdir(parents=True, exist_ok=True)
            output_path.write_text(_render_template(template_name, substitutions), encoding="utf-8")
    suggested_commands = [f"painbench check {name}", _RUN_COMMAND_BY_KIND[kind].format(name=name)]
    return GeneratedPlugin(name, directory / source_path, suggested_commands)


def _render_template(template_name: str, substitutions: dict[str, str]) -> str:
    template = (resources.files(__name__) / "templates" / template_name).read_text(encoding="utf-8")
    return _PLACEHOLDER_PATTERN.sub(lambda match: substitutions[match.group()], template)


def _validate_plugin_name(name: str, module_name: str) -> None:
    registry = Registry([], lambda _warning: None)
    remedy = "The plugin is named after its directory. Choose another directory name, such as my-model."
    if not module_name.isidentifier() or iskeyword(module_name):
        raise UsageError(f"'{name}' is not a valid Python package name.", remedy=remedy)
    module_spec = find_spec(module_name)
    # An empty directory with this name is importable too, but it has no origin and causes no conflict.
    is_module = module_spec is not None and bool(module_spec.origin)
    is_distribution = bool(list(metadata.distributions(name=name)))
    component_names = (component.spec.name for kind in KINDS.values() for component in registry.list_components(kind))
    if is_module or is_distribution or name in component_names:
        raise UsageError(f"A package or component called '{name}' is already installed.", remedy=remedy)
