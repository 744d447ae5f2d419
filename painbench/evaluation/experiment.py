"""Plans and validates an experiment, then runs it and builds its records."""

from collections.abc import Sequence
from dataclasses import dataclass
from logging import getLogger
from typing import NamedTuple

from painbench._utils.errors import UsageError, counted
from painbench._utils.hashing import digest
from painbench._utils.types import Array
from painbench.cache.store import Arrays
from painbench.core.inputs import Input
from painbench.core.specs import Featurizer, Model, Protocol
from painbench.data.loading import Data
from painbench.evaluation.applied_caveats import list_data_caveats, list_pipeline_caveats
from painbench.evaluation.cross_validation import CrossValidationRun
from painbench.evaluation.executors.base import FoldExecutor
from painbench.evaluation.failures import Failure
from painbench.evaluation.guards import duplicates
from painbench.evaluation.pipelines import PipelineSpec, resolve_pipelines, select_pipelines
from painbench.evaluation.record_builder import RecordBuilder, describe_leaderboard
from painbench.evaluation.runner import Runner
from painbench.evaluation.runtime import Runtime
from painbench.evaluation.splitting import Split, create_split
from painbench.records.schema import LeaderboardInfo, Record
from painbench.registry.options import split_request
from painbench.registry.registry import Registry

MAX_WARNINGS_PER_RUN = 3
MAX_SEED = 2**32 - 1


class RecordedRun(NamedTuple):
    run: CrossValidationRun
    record: Record


@dataclass(frozen=True, eq=False)
class PlannedLeaderboard:
    split: Split
    info: LeaderboardInfo
    pipelines: Sequence[PipelineSpec]


@dataclass(frozen=True, eq=False, kw_only=True)
class Experiment:
    data: Data
    leaderboards: Sequence[PlannedLeaderboard]
    """For each protocol, one for each set of caveats that the pipelines have."""
    pipelines: Sequence[PipelineSpec]
    seeds: Sequence[int]
    normalize: bool
    failures: Sequence[Failure]
    """The unknown models, which a plugin that failed to load may provide."""


def plan_experiment(
    registry: Registry,
    runtime: Runtime,
    data: Data,
    *,
    protocols: Sequence[str | Protocol],
    models: Sequence[str | Model],
    features: Sequence[str | Featurizer | None],
    normalize: bool,
    seeds: Sequence[int],
) -> Experiment:
    if not seeds or not all(0 <= seed <= MAX_SEED for seed in seeds):
        raise UsageError(f"Cannot use seeds={seeds}.", remedy=f"Use integers from 0 to {MAX_SEED}.")
    dataset = data.dataset.spec
    available_models = filter_available_models(registry, models)
    requested = [
        pipeline
        for featurizer in features or [None]
        for pipeline in select_pipelines(
            registry, dataset, data.task.spec, models=available_models, features=featurizer, samples=data.samples
        )
    ]
    pipelines = resolve_pipelines(registry, dataset, data.samples, requested)
    if not models:
        pipelines = [pipeline for pipeline in pipelines if _is_within_sample_limit(runtime, data, pipeline)]
    all_splits = [create_split(data, registry.configure(Protocol, protocol)) for protocol in protocols]
    splits = list({(split.protocol.text, *split.digests): split for split in all_splits}.values())
    if data.check_duplicates:
        _check_duplicates(runtime, data, splits)
    groups = _group_by_caveats(runtime, data, pipelines, normalize)
    leaderboards = [
        PlannedLeaderboard(split, describe_leaderboard(split, caveats, normalize=normalize), members)
        for split in splits
        for caveats, members in groups.items()
    ]
    cause = f"No loaded plugin provides this model. {' '.join(registry.problems)}"
    failures = [
        Failure(model=str(model), package="no plugin", protocol=split.protocol.text, cause=cause)
        for model in models
        if model not in available_models
        for split in splits
    ]
    return Experiment(
        data=data,
        leaderboards=leaderboards,
        pipelines=pipelines,
        seeds=list(dict.fromkeys(seeds)),
        normalize=normalize,
        failures=failures,
    )


def filter_available_models(registry: Registry, models: Sequence[str | Model]) -> Sequence[str | Model]:
    """Drop unknown models if a plugin failed to load, so that the others run. Otherwise they are usage errors."""
    names = {component.spec.name for component in registry.list_components(Model)}
    available = [model for model in models if not isinstance(model, str) or split_request(model)[0] in names]
    return available if registry.problems and available else models


def run_experiment(
    experiment: Experiment, runtime: Runtime, executor: FoldExecutor
) -> tuple[list[RecordedRun], list[Failure]]:
    splits = list(dict.fromkeys(leaderboard.split for leaderboard in experiment.leaderboards))
    runner = Runner(
        runtime=runtime, executor=executor, splits=splits, seeds=experiment.seeds, normalize=experiment.normalize
    )
    runs = runner.run_pipelines(experiment.pipelines) if splits else []
    for run in runs:
        messages = {message for result in run.fold_results.values() for message in result.warnings}
        for message in sorted(messages)[:MAX_WARNINGS_PER_RUN]:
            runtime.progress.note(f"{run.pipeline} warned: {message}")
    failures = [*experiment.failures, *runner.failures.values()]
    for failure in failures:
        getLogger(__name__).debug(failure.traceback)
        runtime.progress.warn(str(failure))
    recorded_runs = []
    for leaderboard in experiment.leaderboards:
        builder = RecordBuilder(leaderboard.split, leaderboard.info)
        for run in runs:
            if run.split is leaderboard.split and run.pipeline in leaderboard.pipelines:
                recorded_runs.append(RecordedRun(run, builder.build_record(run, runtime)))
    return recorded_runs, failures


def _is_within_sample_limit(runtime: Runtime, data: Data, pipeline: PipelineSpec) -> bool:
    model = pipeline.model
    limit = model.spec.max_default_samples
    if limit is None or len(data.samples) <= limit:
        return True
    runtime.progress.warn(
        f"Skipped the default model {model.text}: it is slow above {limit:,} samples, and the data has "
        f"{len(data.samples):,}. To run it anyway, name it: --model {model.text}"
    )
    return False


def _check_duplicates(runtime: Runtime, data: Data, splits: Sequence[Split]) -> None:
    for source in filter(duplicates.can_compare, data.samples.inputs):
        subject_codes, _ = data.samples.index["subject"].factorize(use_na_sentinel=False)
        duplicate_codes = _find_duplicates_cached(runtime, source, subject_codes)
        for split in splits:
            if count := duplicates.check_duplicates(split, duplicate_codes):
                runtime.progress.note(
                    f"Under {split.protocol.text}, {counted(count, 'test sample')} equal a training sample. "
                    "They are included, because they are few or their labels differ."
                )


def _find_duplicates_cached(runtime: Runtime, source: Input, subject_codes: Array) -> Array:
    def produce_arrays() -> list[Arrays]:
        return [{"codes": duplicates.find_duplicates(source, subject_codes)}]

    key = digest(runtime.hasher.compute_key("painbench"), source.digest, subject_codes)
    return runtime.cache.get_arrays("copies", key, produce_arrays)["codes"]


def _group_by_caveats(
    runtime: Runtime, data: Data, pipelines: Sequence[PipelineSpec], normalize: bool
) -> dict[tuple[str, ...], list[PipelineSpec]]:
    """A caveat is printed only where it took effect. The baseline joins every group."""
    baselines = [pipeline for pipeline in pipelines if pipeline.model.spec.baseline]
    groups: dict[tuple[str, ...], list[PipelineSpec]] = {}
    for pipeline in pipelines:
        if pipeline not in baselines:
            caveats = list_pipeline_caveats(runtime, data, pipeline, normalize=normalize)
            groups.setdefault(tuple(caveats), list(baselines)).append(pipeline)
    return groups or {tuple(list_data_caveats(data, normalize=normalize, reads_baselines=True)): baselines}
