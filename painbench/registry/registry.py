"""Loads each plugin separately, so that a failure affects no other, and looks up components by name."""

from collections.abc import Callable, Sequence
from itertools import chain
from logging import getLogger
from pathlib import Path
from typing import Any

import pluggy

from painbench._utils.errors import PluginError, UsageError, describe_error, suggest
from painbench.core.specs import Analysis, Dataset, Featurizer, Model, Protocol, Task
from painbench.registry import discovery, hookspecs
from painbench.registry.component import Component, Spec
from painbench.registry.discovery import PYTHON_API, DiscoveredPlugin, Origin
from painbench.registry.options import split_request

KINDS: dict[str, type[Spec]] = {
    "datasets": Dataset,
    "protocols": Protocol,
    "models": Model,
    "featurizers": Featurizer,
    "analyses": Analysis,
}
_KIND_BY_HOOK = {f"painbench_{kind_name}": kind for kind_name, kind in KINDS.items()}


class Registry:
    def __init__(self, files: Sequence[Path], warn: Callable[[str], None]) -> None:
        self.problems: list[str] = []
        self.files: list[Origin] = []
        """The single-file plugins, which each worker must also load."""
        self._warn = warn
        self._components: dict[type, dict[str, Component[Any]]] = {kind: {} for kind in KINDS.values()}
        for plugin in discovery.find_installed_plugins():
            self._register_plugin(plugin)
        for file in files:
            self.add_file(file)

    def add_file(self, file: Path) -> None:
        plugin = discovery.find_file_plugin(file)
        if plugin.origin in self.files:
            return
        if any(origin.package == plugin.origin.package for origin in self.files):
            raise UsageError(f"Two plugin files are named {file.name}.", remedy="Rename one.")
        if self._register_plugin(plugin):
            self.files.append(plugin.origin)

    def _register_plugin(self, plugin: DiscoveredPlugin) -> bool:
        """Register the components of `plugin`, and return whether it could be loaded."""
        try:
            components = [Component(spec, plugin.origin) for spec in _collect_specs(plugin.load())]
            for component in components:
                _ = component.known_options  # raises if an option's annotation is invalid
        except (Exception, SystemExit) as error:
            getLogger(__name__).debug("", exc_info=True)
            self._report_problem(f"The plugin {plugin.origin} is broken and was skipped. {describe_error(error)}")
            return False
        for component in components:
            components_by_name = self._components[type(component.spec)]
            registered = components_by_name.setdefault(component.spec.name, component)
            if registered is not component:
                message = f"The {component} was skipped: {registered.origin} has that name already. Rename it."
                self._report_problem(message)
        return True

    def _report_problem(self, message: str) -> None:
        self.problems.append(message)
        self._warn(message)

    def list_components[S: Spec](self, kind: type[S]) -> list[Component[S]]:
        return list(self._components[kind].values())

    def get_component[S: Spec](self, kind: type[S], name: str) -> Component[S]:
        components_by_name = self._components[kind]
        if name not in components_by_name:
            message = f"There is no {kind.__name__.lower()} called {name}."
            raise UsageError(message, remedy=suggest(name, components_by_name))
        return components_by_name[name]

    def configure[S: Spec](self, kind: type[S], request: str | S) -> Component[S]:
        """Configure a component from `NAME:key=value`, or from a specification that no plugin has registered."""
        if not isinstance(request, str):
            return Component(request, PYTHON_API).configure({})
        name, raw_options = split_request(request)
        return self.get_component(kind, name).configure(raw_options)


def configure_task(dataset: Component[Dataset], request: str | None) -> Component[Task]:
    """Configure a task from `NAME:key=value`. The default is the dataset's first task."""
    tasks = {task.name: task for task in dataset.spec.tasks}
    name, raw_options = split_request(request or next(iter(tasks)))
    if name not in tasks:
        raise UsageError(f"{dataset.spec.name} has no task called {name}.", remedy=suggest(name, tasks))
    return Component(tasks[name], dataset.origin).configure(raw_options)


def _collect_specs(module: object) -> list[Spec]:
    manager = pluggy.PluginManager("painbench")
    manager.add_hookspecs(hookspecs)
    manager.register(module)
    try:
        manager.check_pending()
    except pluggy.PluginValidationError as error:
        cause, _, _ = str(error).partition(" in plugin")  # the remainder is the module's repr
        raise PluginError(f"It has an {cause}.", remedy=suggest("", _KIND_BY_HOOK)) from error
    hook_names = [caller.name for caller in manager.get_hookcallers(module) or []]
    if not hook_names:
        raise PluginError("It implements no hook.", remedy="Put @hookimpl above each painbench_… function.")
    specs = []
    for hook_name in hook_names:
        hook = getattr(manager.hook, hook_name)
        for spec in chain.from_iterable(hook()):
            _validate_spec(spec, hook_name)
            specs.append(spec)
    return specs


def _validate_spec(spec: Spec, hook_name: str) -> None:
    expected_type = _KIND_BY_HOOK[hook_name]
    if type(spec) is not expected_type:
        raise PluginError(f"{hook_name} returned a {type(spec).__name__}, not a painbench.{expected_type.__name__}.")
    if not spec.name or spec.name != spec.name.strip() or ":" in spec.name:
        remedy = "Use a nonempty name without colons or surrounding whitespace."
        raise PluginError(f"name={spec.name!r} is invalid.", remedy=remedy)
