"""The run loop: find the folds that the cache lacks, execute them, and store their results."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from painbench._utils.errors import PluginError, UsageError, counted
from painbench._utils.hashing import digest
from painbench.core.specs import Model
from painbench.evaluation.cache_keys import compute_component_key
from painbench.evaluation.cross_validation import THREADS_PER_FIT, CrossValidationRun
from painbench.evaluation.executors.base import FoldExecutor
from painbench.evaluation.failures import Failure
from painbench.evaluation.fitting import FoldResult
from painbench.evaluation.guards.fold_independence import STATE_MESSAGE, ProbeResult, is_dependent_on_process, run_probe
from painbench.evaluation.model_inputs import ModelInput
from painbench.evaluation.pipelines import PipelineSpec
from painbench.evaluation.preprocessing import prepare_input
from painbench.evaluation.runtime import Runtime, find_hardware
from painbench.evaluation.splitting import Split
from painbench.registry.component import Component

_STATE_FAILURE = Failure(cause=STATE_MESSAGE, is_leak=True)


class WorkItem(NamedTuple):
    run: CrossValidationRun
    fold_index: int | None
    """None for the probe of the model's state."""


@dataclass(eq=False, kw_only=True)
class Runner:
    """Runs pipelines on the splits of one dataset. A pipeline that fails does not affect the others."""

    runtime: Runtime
    executor: FoldExecutor
    splits: Sequence[Split]
    seeds: Sequence[int]
    normalize: bool
    failures: dict[tuple[Split, PipelineSpec], Failure] = field(default_factory=dict)
    _model_inputs: dict[object, ModelInput] = field(default_factory=dict)

    def run_pipelines(self, pipelines: Sequence[PipelineSpec]) -> list[CrossValidationRun]:
        """Return the runs that are complete. The others are in `failures`."""
        runs = [run for pipeline in pipelines for run in self._create_runs(pipeline)]
        last_runs = {run.pipeline: run for run in runs}.values()
        probes = []
        for run in last_runs:
            if run.pipeline.input is None:
                continue
            carries_state = self.runtime.cache.read("checks", self._get_probe_key(run))
            if carries_state is None:
                probes.append(WorkItem(run, None))
            elif carries_state:
                self._add_failure(run.pipeline, self.splits, _STATE_FAILURE)
        folds = [WorkItem(run, index) for run in runs for index in run.list_missing_folds()]
        if probes or folds:
            with self.runtime.progress.bar(f"Fitting {counted(len(folds), 'fold')}", len(probes + folds)) as advance:
                for item, result in self._execute_items(probes + folds, advance):
                    self._store_result(item, result)
        # An entry fails with all its seeds: keeping those that finished would select among them.
        return [run for run in runs if not self._has_failed(run)]

    def _create_runs(self, pipeline: PipelineSpec) -> list[CrossValidationRun]:
        """Create a run for each split and seed, with its cached fold results."""
        try:
            device, precision = self._find_hardware(pipeline.model) or (self.runtime.device, None)
            model_input = self._prepare_input(pipeline)
        except PluginError as error:
            self._add_failure(pipeline, self.splits, Failure.from_exception(error))
            return []
        model_key = compute_component_key(pipeline.model, self.runtime.hasher)
        pipeline_key = digest(model_key, model_input, device, precision, THREADS_PER_FIT)
        runs = [
            CrossValidationRun(
                split=split, pipeline=pipeline, seed=seed, model_input=model_input, device=device, precision=precision
            )
            for split in self.splits
            for seed in self.seeds
        ]
        for run in runs:
            run_key = digest(pipeline_key, run.split.context_digest, run.task_info, run.seed)
            run.cache_keys = [digest(run_key, fold_digest) for fold_digest in run.split.digests]
            for index, key in enumerate(run.cache_keys):
                if content := self.runtime.cache.read_bytes("predictions", key):
                    run.fold_results[index] = FoldResult.from_bytes(content)
        return runs

    def _prepare_input(self, pipeline: PipelineSpec) -> ModelInput:
        featurizer = pipeline.featurizer
        key = pipeline.input, featurizer and compute_component_key(featurizer, self.runtime.hasher), pipeline.form
        if key not in self._model_inputs:
            data = self.splits[0].data
            self._model_inputs[key] = prepare_input(
                self.runtime, data, pipeline.input, featurizer, form=pipeline.form, normalize=self.normalize
            )
        return self._model_inputs[key]

    def _find_hardware(self, model: Component[Model]) -> tuple[str, ...]:
        if not model.spec.hardware or not self.executor.is_remote:
            return find_hardware(self.runtime, model)
        ((_, hardware),) = self.executor.run_calls([(None, partial(model.spec.hardware, self.runtime.device))])
        if isinstance(hardware, Failure):
            raise UsageError(f"A Dask worker cannot run {model.text}.", hardware.cause)
        return tuple(hardware)

    def _execute_items(
        self, items: Sequence[WorkItem], advance: Callable[[int], None]
    ) -> Iterator[tuple[WorkItem, FoldResult | ProbeResult | Failure]]:
        def create_calls(
            queue: Sequence[WorkItem],
        ) -> Iterator[tuple[WorkItem, Callable[[], FoldResult | ProbeResult]]]:
            for item in queue:
                if self._has_failed(item.run):
                    advance(1)
                elif item.fold_index is None:
                    yield item, partial(run_probe, item.run.create_state_probe())
                else:
                    yield item, item.run.create_fold_call(item.fold_index)

        # Folds on an accelerator run serially, so that each has all of its memory.
        for serial in dict.fromkeys(item.run.uses_accelerator for item in items):
            queue = [item for item in items if item.run.uses_accelerator == serial]
            for finished in self.executor.run_calls(create_calls(queue), serial=serial):
                advance(1)
                yield finished

    def _store_result(self, item: WorkItem, result: FoldResult | ProbeResult | Failure) -> None:
        run = item.run
        is_cacheable = bool(run.pipeline.model.origin.module)
        if isinstance(result, ProbeResult):
            carries_state = self._carries_state(run, result)
            if carries_state:
                self._add_failure(run.pipeline, self.splits, _STATE_FAILURE)
            if is_cacheable:  # a failure too: the state that this probe left could hide it from the next
                self.runtime.cache.write("checks", self._get_probe_key(run), carries_state)
        elif item.fold_index is None:
            return  # a model that fails in the probe is evaluated by its folds alone
        elif isinstance(result, Failure):
            failure = replace(result, cause=f"In fold {item.fold_index}: {result.cause}")
            self._add_failure(run.pipeline, [run.split], failure)
        else:
            run.fold_results[item.fold_index] = result
            run.fitted_fold_count += 1
            if is_cacheable:
                self.runtime.cache.write_bytes("predictions", run.cache_keys[item.fold_index], result.to_bytes())

    def _get_probe_key(self, run: CrossValidationRun) -> str:
        model_key = compute_component_key(run.pipeline.model, self.runtime.hasher)
        return digest(model_key, run.pipeline.form, run.split.target.kind)

    def _carries_state(self, run: CrossValidationRun, result: ProbeResult) -> bool:
        if result.verdict != "undecided":
            return result.verdict == "dependent"
        probe = replace(run.create_state_probe(), size=result.size)
        predict_in_new_process = partial(self.executor.run_in_new_process, probe.fit_all_reversed)
        return is_dependent_on_process(result.outputs, predict_in_new_process)

    def _has_failed(self, run: CrossValidationRun) -> bool:
        return (run.split, run.pipeline) in self.failures

    def _add_failure(self, pipeline: PipelineSpec, splits: Sequence[Split], failure: Failure) -> None:
        for split in splits:
            annotated_failure = replace(
                failure, model=str(pipeline), package=str(pipeline.model.origin), protocol=split.protocol.text
            )
            self.failures.setdefault((split, pipeline), annotated_failure)
