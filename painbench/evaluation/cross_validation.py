"""One pipeline at one seed on one split: its folds' calls, and their results."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from painbench._utils.types import Array
from painbench.core.context import Context, TaskInfo
from painbench.core.folds import Fold
from painbench.evaluation.fitting import FoldResult, fit_fold
from painbench.evaluation.guards.fold_independence import StateProbe, choose_probe_size
from painbench.evaluation.model_inputs import ModelInput
from painbench.evaluation.outputs import Outputs
from painbench.evaluation.pipelines import PipelineSpec
from painbench.evaluation.splitting import Split

THREADS_PER_FIT = 1
FOLDS_PER_ROW_CHECK = 25


@dataclass(eq=False, kw_only=True)
class CrossValidationRun:
    split: Split
    pipeline: PipelineSpec
    seed: int
    model_input: ModelInput
    device: str
    precision: str | None
    """None if the model declares no `hardware`; `device` is then the value of the user's option."""
    cache_keys: list[str] = field(default_factory=list)
    fold_results: dict[int, FoldResult] = field(default_factory=dict)
    """By fold index."""
    fitted_fold_count: int = 0

    @property
    def uses_accelerator(self) -> bool:
        return self.precision is not None and self.device != "cpu"

    @cached_property
    def task_info(self) -> TaskInfo:
        target = self.split.target
        task = TaskInfo(target.kind, target.classes, target.ordered)
        if not self.pipeline.model.spec.baseline:
            return task
        if target.classes:
            return replace(task, commonest=int(np.bincount(target.values).argmax()))
        return replace(task, median=float(np.median(target.values)))

    @cached_property
    def outputs(self) -> Outputs:
        """The outputs of all folds, concatenated in order."""
        fold_outputs = [self.fold_results[index].outputs for index in range(len(self.split.folds))]
        return Outputs(*(np.concatenate(values, axis=-1) for values in zip(*fold_outputs, strict=True)))

    def list_missing_folds(self) -> list[int]:
        return [index for index in range(len(self.split.folds)) if index not in self.fold_results]

    def create_fold_call(self, fold_index: int) -> Callable[[], FoldResult]:
        fold = self.split.folds[fold_index]
        test = fold.test[np.argsort(self.split.shuffled_ranks[fold.test])]
        check_rows = fold_index in self._row_checked_folds
        return partial(fit_fold, **self._get_fit_arguments(fold), test=test, check_rows=check_rows)

    def create_state_probe(self) -> StateProbe:
        folds = self.split.folds
        largest_fold = max(folds, key=lambda fold: len(fold.train))
        size = choose_probe_size(sum(len(fold.train) for fold in folds))
        return StateProbe(**self._get_fit_arguments(largest_fold), size=size)

    @cached_property
    def _row_checked_folds(self) -> set[int]:
        """The folds that also check that test rows are predicted independently: a few of the largest."""
        if self.pipeline.model.spec.transductive:
            return set()
        by_size = np.argsort([-len(fold.test) for fold in self.split.folds], kind="stable")
        return set(by_size[: 1 + len(by_size) // FOLDS_PER_ROW_CHECK].tolist())

    def _get_fit_arguments(self, fold: Fold) -> dict[str, Any]:
        split = self.split
        model = self.pipeline.model
        labels = split.target.values[fold.train]
        subjects = split.units[fold.train]
        context = Context(
            seed=self.seed,
            task=self.task_info,
            device=self.device,
            threads=THREADS_PER_FIT,
            columns=self.model_input.columns,
            groups=rank_groups_for_stratification(split.groups[fold.train], labels, subjects),
            own=np.isin(subjects, split.units[fold.test]) & split.has_subjects,
            personal=split.has_subjects and not np.ptp(split.units[fold.test]),
            precision=self.precision or "float32",
        )
        return {
            "build": partial(model.function, **model.options.values),
            "context": context,
            "model_input": replace(self.model_input, lazy=model.spec.lazy),
            "train": fold.train,
            "labels": labels,
        }


def rank_groups_for_stratification(groups: Array, labels: Array, subjects: Array) -> Array:
    """Number the groups 0, 1, … by their highest label, then by subject, then by hash."""
    _, first_rows, group_codes = np.unique(groups, return_index=True, return_inverse=True)
    highest_labels = np.full(len(first_rows), -np.inf)
    np.maximum.at(highest_labels, group_codes, labels.astype(float))
    order = np.lexsort((subjects[first_rows], highest_labels))
    return np.argsort(order).astype(np.int32)[group_codes]
