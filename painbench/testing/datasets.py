"""Conformance rules for datasets, which are checked on the synthetic dataset."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import SkipTest

from painbench._utils.errors import PainbenchError
from painbench._utils.hashing import digest
from painbench.api.session import Session
from painbench.core.samples import Samples
from painbench.core.specs import Dataset
from painbench.data import synthetic
from painbench.registry.component import Component
from painbench.testing.rules import Rule, assert_true

SUBJECT_COUNT = 4


@contextmanager
def _load_synthetic_tasks(dataset: Component[Dataset], session: Session) -> Iterator[Iterator[Samples]]:
    """Yield each task's samples, from a synthetic dataset generated in a new directory, with an empty cache."""
    if dataset.spec.synthesize is None:
        raise SkipTest("The dataset has no synthetic version.")
    with TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        data_directory = Path(directory, "data")
        data_directory.mkdir()
        synthetic.write_dataset(dataset, synthetic.get_synthesis_options(dataset), data_directory, SUBJECT_COUNT)
        plugin_files = [origin.file for origin in session.registry.files if origin.file]
        isolated_session = Session(cache=Path(directory, "cache"), plugins=plugin_files, quiet=True)
        yield (
            isolated_session.load(dataset.text, task=task.name, data=data_directory).samples
            for task in dataset.spec.tasks
        )


def _hash_samples(samples: Samples) -> str:
    input_digests = [sample_input.digest for sample_input in samples.inputs]
    return digest(samples.index.astype("str").to_numpy(), samples.target, input_digests)


def _hash_synthetic_tasks(dataset: Component[Dataset], session: Session) -> list[str]:
    with _load_synthetic_tasks(dataset, session) as task_samples:
        return [_hash_samples(samples) for samples in task_samples]


def check_synthetic_dataset_loads(dataset: Component[Dataset], session: Session) -> None:
    try:
        with _load_synthetic_tasks(dataset, session) as task_samples:
            assert_true(
                all(samples.inputs for samples in task_samples),
                "A task has no input.",
                "Add at least one input to Samples.inputs.",
            )
    except PainbenchError as error:
        remedy = "Make `synthesize` write the real dataset's file layout, and make every task load that layout."
        raise AssertionError(f"{error.fault} {error.reason}\n{remedy}") from error


def check_loading_is_deterministic(dataset: Component[Dataset], session: Session) -> None:
    assert_true(
        _hash_synthetic_tasks(dataset, session) == _hash_synthetic_tasks(dataset, session),
        "Two copies of the synthetic dataset produced different samples, so no two runs would share a leaderboard.",
        "Use a fixed seed in `synthesize`, keep rows in the order of source.files(), and put no path into the index.",
    )


RULES = [
    Rule("stand-in-loads", check_synthetic_dataset_loads),
    Rule("stand-in-loads-the-same-way-twice", check_loading_is_deterministic),
]
