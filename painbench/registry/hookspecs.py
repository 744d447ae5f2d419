"""The five hooks. They run on every command, so import slow libraries inside the specifications' functions."""

from collections.abc import Iterable

import pluggy

from painbench.core.specs import Analysis, Dataset, Featurizer, Model, Protocol

hookspec = pluggy.HookspecMarker("painbench")
hookimpl = pluggy.HookimplMarker("painbench")
"""The decorator that marks a function as a plugin's implementation of a hook."""


@hookspec
def painbench_datasets() -> Iterable[Dataset]:
    """Return the datasets for ``--dataset``, each with its tasks."""
    raise NotImplementedError


@hookspec
def painbench_protocols() -> Iterable[Protocol]:
    """Return the protocols for ``--protocol``. painbench verifies the ``holds_out`` column of each."""
    raise NotImplementedError


@hookspec
def painbench_models() -> Iterable[Model]:
    """Return the models for ``--model``. A new instance is built for every fold, in a worker process."""
    raise NotImplementedError


@hookspec
def painbench_featurizers() -> Iterable[Featurizer]:
    """Return the featurizers for ``--features``. They run once, before splitting, so they must not fit parameters."""
    raise NotImplementedError


@hookspec
def painbench_analyses() -> Iterable[Analysis]:
    """Return the analyses for ``painbench analyze``."""
    raise NotImplementedError
