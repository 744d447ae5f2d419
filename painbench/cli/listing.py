"""The output of `painbench list`."""

from collections.abc import Iterator
from shutil import get_terminal_size
from textwrap import wrap

from typer import secho

from painbench._utils.errors import UsageError, suggest
from painbench._utils.escaping import remove_control_characters
from painbench.core.specs import Dataset, Featurizer, Model, Protocol
from painbench.registry import catalog
from painbench.registry.component import Component, Spec
from painbench.registry.discovery import Origin
from painbench.registry.registry import KINDS, Registry

MAX_LINE_WIDTH = 120
MIN_TEXT_WIDTH = 40


def show_components(registry: Registry, kind: str, name: str | None) -> None:
    """Print a summary of each component of `kind`, or the details of the one called `name`."""
    components_by_kind = {
        plural: registry.list_components(spec_type)
        for plural, spec_type in KINDS.items()
        if kind in ("all", plural, spec_type.__name__.lower())
    }
    if not components_by_kind:
        raise UsageError(f"There is no kind called {kind}.", remedy=suggest(kind, [*KINDS, "all"]))
    known_names = [component.spec.name for components in components_by_kind.values() for component in components]
    if name and name not in known_names:
        raise UsageError(f"Nothing called {name} is installed.", remedy=suggest(name, known_names))
    for plural, components in components_by_kind.items():
        matches = [component for component in components if name in (None, component.spec.name)]
        if not matches:
            continue
        secho(plural.capitalize(), bold=True, underline=True)
        indent = 4 + max(len(component.spec.name) for component in matches)
        for component in matches:
            paragraphs = list(_format_summary(component))
            if name:
                paragraphs.extend(_format_details(component))
            _print_component(component.spec.name, paragraphs, indent)
        print()


def _print_component(name: str, paragraphs: list[str], indent: int) -> None:
    line_width = min(get_terminal_size().columns, MAX_LINE_WIDTH)
    text_width = max(MIN_TEXT_WIDTH, line_width - indent)
    lines = []
    for paragraph in paragraphs:
        lines.extend(wrap(remove_control_characters(paragraph), text_width, break_on_hyphens=False))
    secho(f"  {remove_control_characters(name)}".ljust(indent), bold=True, nl=False)
    print(*lines, sep="\n" + " " * indent)


def _format_summary(component: Component[Spec]) -> Iterator[str]:
    metadata = catalog.describe_component(component)
    yield f"{metadata['summary']} [{metadata['package']}]".strip()
    if metadata["options"]:
        yield f"Options: {', '.join(metadata['options'])}"
    if metadata["data"]:
        yield f"Data: {metadata['data']}"


def _format_details(component: Component[Spec]) -> Iterator[str]:
    match component.spec:
        case Dataset() as dataset:
            yield from _format_dataset_details(dataset, component.origin)
        case Protocol(holds_out=column):
            yield f"Holds out: {column}"
        case Model() as model:
            yield f"Accepts: {', '.join(model.accepts) or 'no input'}. Tasks: {', '.join(model.tasks)}."
        case Featurizer(accepts=input_kind):
            yield f"Accepts: {input_kind}"


def _format_dataset_details(dataset: Dataset, origin: Origin) -> Iterator[str]:
    if dataset.access:
        yield f"Access: {dataset.access}"
    if dataset.citation:
        yield f"Cite: {dataset.citation}"
    default_models = [f"{model} on {featurizer}" if featurizer else model for featurizer, model in dataset.lineup]
    yield f"Default models: {', '.join(default_models)}"
    yield "Tasks (the first is the default):"
    for task in dataset.tasks:
        line = f"- {task.name}: {task.summary}"
        task_options = catalog.describe_component(Component(task, origin))["options"]
        if task_options:
            line += f" Options: {', '.join(task_options)}"
        yield line
