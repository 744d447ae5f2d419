"""Generates a synthetic dataset with the plugin's `synthesize` function, and marks it as synthetic."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from painbench._utils.errors import UsageError
from painbench._utils.filesystem import fill_empty_directory
from painbench._utils.hashing import digest
from painbench._utils.progress import Progress
from painbench.cache.store import Cache
from painbench.core.specs import Dataset
from painbench.data.source import SYNTHETIC_MARKER_FILE
from painbench.registry.component import Component
from painbench.registry.options import inspect_options

MAX_SUBJECTS = 10_000
_MAX_MARKER_DEPTH = 3
_MARKER_TEXT = "painbench made these files up. They show nothing about pain; do not report scores on them as real.\n"


def get_cached_dataset(dataset: Component[Dataset], cache: Cache, code_key: str, progress: Progress) -> Path:
    """Return the directory of the default synthetic dataset, which is generated on a cache miss."""
    options = get_synthesis_options(dataset)

    def write_content(directory: Path) -> None:
        with progress.bar(f"Generating a synthetic dataset for {dataset.spec.name}"):
            write_dataset(dataset, options, directory)

    return cache.get_directory("synthetic", digest(code_key, dataset.spec.name, options), write_content)


def write_new_dataset(
    dataset: Component[Dataset], raw_options: dict[str, str], directory: Path, subject_count: int | None, full: bool
) -> None:
    """Validate the arguments, and write a synthetic dataset to a new or empty directory."""
    synthesizer = _create_synthesizer(dataset).configure(raw_options)
    if subject_count is not None and not 1 <= subject_count <= MAX_SUBJECTS:
        message = f"Cannot generate {subject_count:,} subjects."
        raise UsageError(message, remedy=f"Set --subjects to a value from 1 to {MAX_SUBJECTS:,}.")
    with fill_empty_directory(directory) as temporary_directory:
        write_dataset(dataset, synthesizer.options.values, temporary_directory, subject_count, full)


def get_synthesis_options(dataset: Component[Dataset]) -> dict[str, object]:
    """Return those options of the dataset that its `synthesize` function also declares."""
    supported_options = inspect_options(_create_synthesizer(dataset).function)
    return {name: value for name, value in dataset.options.values.items() if name in supported_options}


def write_dataset(
    dataset: Component[Dataset],
    options: Mapping[str, object],
    directory: Path,
    subject_count: int | None = None,
    full: bool = False,
) -> None:
    (directory / SYNTHETIC_MARKER_FILE).write_text(_MARKER_TEXT)
    with dataset.wrap_plugin_errors():
        _create_synthesizer(dataset).function(directory, subject_count, full, **options)
    # Users move and archive subdirectories, so each needs its own marker file.
    for depth in range(1, _MAX_MARKER_DEPTH + 1):
        for subdirectory in list(directory.glob("*/" * depth)):
            (subdirectory / SYNTHETIC_MARKER_FILE).write_text(_MARKER_TEXT)


def _create_synthesizer(dataset: Component[Dataset]) -> Component[Dataset]:
    """Return a component whose function and options are those of the dataset's `synthesize`."""
    if dataset.spec.synthesize is None:
        raise UsageError(f"{dataset.spec.name} has no synthetic dataset.", remedy=dataset.spec.access)
    return Component(replace(dataset.spec, open=dataset.spec.synthesize), dataset.origin)
