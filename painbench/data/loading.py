"""Locates or downloads a dataset's files, and loads one task."""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path

from painbench._utils.errors import DataError, MissingDataError, UsageError, counted, first_few
from painbench._utils.hashing import digest
from painbench._utils.progress import Progress
from painbench.cache.source_hashing import LOADING_PACKAGES, SourceHasher
from painbench.cache.store import Cache
from painbench.core.caveats import Caveat
from painbench.core.samples import Samples
from painbench.core.specs import Dataset, Task
from painbench.data import synthetic
from painbench.data.source import Source
from painbench.registry.catalog import list_data_locations
from painbench.registry.component import Component
from painbench.registry.options import format_options
from painbench.registry.registry import Registry, configure_task

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class DataRequest:
    """The dataset and task to load, and their location."""

    dataset: str | Dataset | None = None
    _: KW_ONLY
    task: str | None = None
    data: PathLike | None = None
    synthetic: bool = False
    skip_unreadable: bool = False


@dataclass(frozen=True, eq=False)
class Data:
    """One loaded task of a dataset, returned by ``Session.load``.

    Attributes
    ----------
    samples : Samples
        The samples, with their labels and inputs.
    dataset : Component
        The dataset and its options.
    task : Component
        The task and its options.
    path : pathlib.Path
        The directory or file that contains the data.
    synthetic : bool
        Whether the data is synthetic.
    skipped_files : int
        The number of unreadable files that ``--skip-unreadable`` excluded.
    cache : Cache
        The cache that stores the parsed files.
    listed : sequence of str
        The paths of data files outside ``path``, such as those that a manifest lists.
    check_duplicates : bool
        Whether evaluation checks for duplicate samples. An analysis disables it if it reports duplicates itself, or
        if it replaces the inputs with values that repeat by design.
    """

    samples: Samples
    dataset: Component[Dataset]
    task: Component[Task]
    path: Path
    synthetic: bool
    skipped_files: int
    cache: Cache
    listed: Sequence[str] = ()
    check_duplicates: bool = True

    def __str__(self) -> str:
        is_in_cache = self.cache.directory in self.path.parents
        location = "synthetic dataset" if self.synthetic and is_in_cache else self.path
        return f"{self.dataset.spec.name} ({location})"


def load_data(request: DataRequest, registry: Registry, cache: Cache, progress: Progress, thread_count: int) -> Data:
    if request.dataset is None:
        raise UsageError("No dataset was given.", remedy="Name one with --dataset.")
    dataset = registry.configure(Dataset, request.dataset)
    task = configure_task(dataset, request.task)
    if request.synthetic and request.data is not None:
        raise UsageError("Both --data and --synthetic were given.", remedy="Remove one.")
    code_key = SourceHasher(cache, LOADING_PACKAGES).compute_key(dataset.origin.module)
    if request.synthetic:
        path = synthetic.get_cached_dataset(dataset, cache, code_key, progress)
    else:
        requested_path = Path(request.data).expanduser() if request.data else None
        path = _locate_data(dataset, requested_path, cache, progress)
    source = Source(
        path,
        cache=cache,
        code_key=code_key,
        thread_count=thread_count,
        skip_unreadable=request.skip_unreadable,
        progress=progress,
    )
    samples = _load_samples(dataset, task, source)
    return Data(
        samples=samples,
        dataset=dataset,
        task=task,
        path=source.path,
        synthetic=source.synthetic,
        skipped_files=len(source.skipped_file_messages),
        cache=cache,
        listed=source.listed_paths,
    )


def _locate_data(dataset: Component[Dataset], requested_path: Path | None, cache: Cache, progress: Progress) -> Path:
    spec = dataset.spec
    candidates = [requested_path] if requested_path else list_data_locations(spec.name)
    for path in candidates:
        if path.exists():
            return path
    if spec.download and not requested_path:
        with dataset.wrap_plugin_errors(), progress.bar(f"Downloading {spec.name}"):
            return cache.get_directory("downloads", digest(spec.name, str(dataset.origin)), spec.download)
    error_type = MissingDataError if spec.synthesize else DataError
    locations = " or ".join(map(str, candidates))
    remedy = f"Check the path. {spec.access}" if requested_path else f"{spec.access} Pass its path with --data."
    raise error_type(f"Found no {spec.name} data at {locations}.", remedy=remedy.strip())


def _load_samples(dataset: Component[Dataset], task: Component[Task], source: Source) -> Samples:
    samples: Samples = task(dataset(source))
    with task.wrap_plugin_errors():
        _validate_samples(samples, task.spec)
    if not len(samples):
        raise DataError(f"{source.path} has no samples for the task {task.text}.", remedy="Check --data and --task.")
    if source.skipped_file_messages:
        samples = _report_skipped_files(samples, source)
    if source.export_marks.caveats:
        samples = replace(samples, caveats=[*source.export_marks.list_caveats(), *samples.caveats])
    default_description = format_options(dataset.options.changed)
    inputs = []
    for sample_input in samples.inputs:
        for note in sample_input.notes:
            source.note(note)
        if not sample_input.description:
            sample_input = replace(sample_input, description=default_description)
        inputs.append(sample_input)
    return replace(samples, inputs=inputs)


def _validate_samples(samples: object, task: Task) -> None:
    if not isinstance(samples, Samples):
        raise TypeError(f"load returned a {type(samples).__name__}, not painbench.Samples")
    target_kind = samples.target.kind if samples.target else None
    if target_kind != task.kind:
        raise TypeError(f"it is declared with kind={task.kind!r}, but its target's kind is {target_kind!r}")


def _report_skipped_files(samples: Samples, source: Source) -> Samples:
    """Print the errors of the skipped files, and return `samples` with their count and caveat."""
    skipped_count = len(source.skipped_file_messages)
    source.note(f"Skipped {counted(skipped_count, 'file')}. {first_few(source.skipped_file_messages)}")
    count_text = counted(skipped_count, "unreadable file")
    caveat = Caveat(
        f"{count_text} excluded, so the dataset is incomplete.",
        key=f"{count_text} left out, so this is not the whole data set.",  # leaderboard ids hash this text
    )
    return replace(
        samples,
        caveats=[*samples.caveats, caveat],
        left_out={**samples.left_out, "unreadable files": skipped_count},
    )
