"""Describes a leaderboard, and reduces an entry's predictions to its record."""

import platform
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from painbench import __version__
from painbench._utils.errors import DataError, PluginError, UsageError
from painbench._utils.hashing import digest
from painbench._utils.types import Array
from painbench.core.caveats import get_caveat_key
from painbench.core.folds import find_shared_value
from painbench.core.samples import Samples
from painbench.core.specs import Protocol, Task
from painbench.evaluation.cache_keys import compute_source_digest
from painbench.evaluation.cross_validation import CrossValidationRun
from painbench.evaluation.runtime import Runtime, find_hardware
from painbench.evaluation.splitting import Split, substitute_options
from painbench.records.schema import (
    FORMAT,
    SIDES,
    ComponentInfo,
    DatasetInfo,
    EntryInfo,
    LeaderboardInfo,
    Provenance,
    Record,
    StoredStatistics,
    round_for_storage,
    serialize_statistics,
)
from painbench.registry.component import Component
from painbench.scoring.metrics import METRICS, list_metric_keys
from painbench.scoring.sufficient_statistics import Predictions, compute_ranking_metrics, compute_statistics

MIN_SUBJECTS_IN_NAMED_GROUP = 3


def describe_leaderboard(split: Split, caveats: Sequence[str], *, normalize: bool) -> LeaderboardInfo:
    data = split.data
    samples = data.samples
    dataset = data.dataset.spec
    protocol = split.protocol
    target = split.target
    identifiers = samples.index[["sample", "subject"]].to_numpy()
    caveat_keys = [get_caveat_key(caveat) for caveat in caveats]
    cohort = digest(dataset.name, samples.variant, data.task.text, identifiers, target, caveat_keys, data.synthetic)
    repeats = [fold.repeat for fold in split.folds]
    protocol_caveat = substitute_options(protocol.spec.caveat, protocol)
    flags = []
    if normalize:
        flags += ["--normalize", "subject"]
    if data.skipped_files:
        flags.append("--skip-unreadable")
    return LeaderboardInfo(
        id=digest(cohort, protocol.text, split.digests, repeats)[:12],
        cohort=cohort[:12],
        dataset=DatasetInfo.from_dataset(dataset),
        variant=samples.variant,
        synthetic=data.synthetic,
        task=_describe_component(data.task, data.task.spec.summary),
        protocol=_describe_component(protocol, substitute_options(protocol.spec.summary, protocol)),
        holds_out=split.holds_out,
        both_sides={column: _has_train_test_overlap(split, column) for column in SIDES},
        caveats=[*caveats, protocol_caveat] if protocol_caveat else list(caveats),
        flags=flags,
        left_out={reason: int(count) for reason, count in samples.left_out.items() if count},
        classes=list(target.classes),
        ordered=target.ordered,
        primary=_select_primary_metric(split),
        slices=list(data.task.spec.slices),
        subjects=samples.index["subject"].nunique() if split.has_subjects else None,
        samples=len(samples),
        folds=len(split.folds),
        repeats=len(set(repeats)),
        tested_samples=len(np.unique(split.tested)),
        declarations=list(samples.declarations),
        within_subject=split.is_within_subjects,
        group_names=_list_group_names(split),
    )


@dataclass(frozen=True)
class RecordBuilder:
    """Builds the records of one leaderboard."""

    split: Split
    leaderboard: LeaderboardInfo

    def build_record(self, run: CrossValidationRun, runtime: Runtime) -> Record:
        pipeline = run.pipeline
        source = pipeline.input
        components = [component for component in (pipeline.model, pipeline.featurizer) if component]
        files_digest = None
        if any(component.options.names_files for component in components):
            files_digest = digest([component.options.get_cache_key() for component in components])[:12]
        entry = EntryInfo(
            model=pipeline.model.text,
            package=pipeline.model.origin.package,
            features=pipeline.featurizer.text if pipeline.featurizer else None,
            inputs=None if source is None else source.description or source.kind,
            files=files_digest,
            baseline=pipeline.model.spec.baseline,
        )
        return self._score_predictions(
            run.outputs.predictions,
            run.outputs.margins,
            row=entry,
            seed=run.seed,
            data=None if source is None else source.digest[:12],
            code=compute_source_digest(components, runtime.hasher),
            provenance=_describe_provenance(run, runtime),
        )

    def build_external_record(self, name: str, seed: int, predictions: Array, margins: Array) -> Record:
        if not name.strip():
            raise UsageError(f"The entry's name is empty: name={name!r}.", remedy="Set it with --name.")
        entry = EntryInfo(
            model=name.strip(),
            package="elsewhere",
            features=None,
            inputs=None,
            files=None,
            baseline=False,
            external=True,
        )
        provenance = Provenance(
            dataset=self.split.data.dataset.text,
            package="elsewhere",
            versions={"painbench": __version__},
            device="",
            notes=[],
        )
        return self._score_predictions(
            predictions, margins, row=entry, seed=seed, data=None, code=None, provenance=provenance
        )

    @cached_property
    def _subject_order(self) -> Array:
        return _get_private_order(self.split.data.samples, "subject", self.split.unit_count)

    @cached_property
    def _fold_order(self) -> Array:
        return _get_private_order(self.split.data.samples, "fold", self.leaderboard.folds)

    def _score_predictions(self, predicted: Array, margins: Array, **record_fields: Any) -> Record:
        """`predicted` and `margins` are in the order of `split.tested`."""
        leaderboard = self.leaderboard
        class_count = len(leaderboard.classes)
        predictions = _create_predictions(self.split, predicted, margins)
        slice_statistics = []
        for data_slice in leaderboard.slices:
            is_in_slice = (self.split.data.samples.index[data_slice.column] == data_slice.value).to_numpy()
            slice_statistics.append(self._compute_subject_statistics(predictions.where(is_in_slice[self.split.tested])))
        fold_statistics = compute_statistics(predictions, class_count, predictions.fold, leaderboard.folds)
        fold_scores = METRICS[leaderboard.primary].compute_per_unit(fold_statistics)
        return Record(
            format=FORMAT,
            board=leaderboard,
            **record_fields,
            subjects=self._compute_subject_statistics(predictions),
            slices=slice_statistics,
            fold_scores=round_for_storage(fold_scores[self._fold_order].tolist()),
            pooled_auc=round_for_storage(_compute_pooled_auc(predictions) if class_count == 2 else np.nan),
        )

    def _compute_subject_statistics(self, predictions: Predictions) -> StoredStatistics:
        class_count = len(self.leaderboard.classes)
        statistics = compute_statistics(predictions, class_count, predictions.subject, self.split.unit_count)
        return serialize_statistics({name: values[self._subject_order] for name, values in statistics.items()})


def migrate_record(record: Record, samples: Samples, leaderboard: LeaderboardInfo) -> Record:
    """Convert from format 1 to 2. `samples` and `leaderboard` come from a current run on the record's leaderboard."""
    subject_order = _get_private_order(samples, "subject", record.units)
    fold_order = _get_private_order(samples, "fold", leaderboard.folds)

    def reorder_subjects(statistics: StoredStatistics) -> StoredStatistics:
        return {name: [values[index] for index in subject_order] for name, values in statistics.items()}

    new_leaderboard_fields = leaderboard.model_dump(include={"declarations", "within_subject", "group_names"})
    fields = {name: getattr(record, name) for name in Record.model_fields}
    changes = {
        "format": FORMAT,
        "board": record.board.model_copy(update=new_leaderboard_fields),
        "subjects": reorder_subjects(record.subjects),
        "slices": [reorder_subjects(statistics) for statistics in record.slices],
        "fold_scores": [record.fold_scores[index] for index in fold_order],
    }
    return Record.model_validate(fields | changes)


def _get_private_order(samples: Samples, unit: str, count: int) -> Array:
    """Return the permutation from a split's order, which can be derived from the IDs alone, to a record's order."""
    return np.argsort(samples.rank_privately([f"{unit} {index}" for index in range(count)]))


def _has_train_test_overlap(split: Split, column: str) -> bool | None:
    """Whether a value of `column` is in a fold's training and test sets. None if missing values leave that unknown."""
    values = split.data.samples.index[column]
    if find_shared_value(split.folds, values):
        return True
    return None if values.isna().any() else False


def _list_group_names(split: Split) -> list[str] | None:
    """Return the held-out group of every fold, or None: a single withheld name could be inferred from the others."""
    if split.holds_out in ("sample", *SIDES) or not split.has_subjects:
        return None
    samples = split.data.samples
    names = []
    for fold_index in _get_private_order(samples, "fold", len(split.folds)):
        rows = split.folds[fold_index].test
        groups = samples.index[split.holds_out].iloc[rows].unique()
        if len(groups) > 1 or len(np.unique(split.units[rows])) < MIN_SUBJECTS_IN_NAMED_GROUP:
            return None
        names.append(str(groups[0]))
    return names if len(set(names)) == len(names) else None


def _describe_component(component: Component[Task] | Component[Protocol], summary: str) -> ComponentInfo:
    return ComponentInfo(
        text=component.text, full_text=component.full_text, summary=summary, package=str(component.origin)
    )


def _describe_provenance(run: CrossValidationRun, runtime: Runtime) -> Provenance:
    pipeline = run.pipeline
    dataset = run.split.data.dataset
    device = run.device
    precision = run.precision
    if precision is None and pipeline.featurizer:
        device, precision = find_hardware(runtime, pipeline.featurizer) or (device, precision)
    candidates = (dataset, run.split.protocol, pipeline.model, pipeline.featurizer)
    origins = [component.origin for component in candidates if component]
    return Provenance(
        dataset=dataset.text,
        package=str(pipeline.model.origin),
        featurizer_package=str(pipeline.featurizer.origin) if pipeline.featurizer else None,
        versions={
            "python": platform.python_version(),
            **_get_library_versions(runtime, include_torch=bool(precision)),
            **{origin.package: origin.version for origin in origins},
            "painbench": __version__,
        },
        device=device,
        precision=precision,
        plugin_files=len({origin for origin in origins if origin.file}),
        from_python=any(origin.module is None for origin in origins),
        notes=[] if pipeline.input is None else list(pipeline.input.notes),
    )


def _get_library_versions(runtime: Runtime, *, include_torch: bool) -> dict[str, str]:
    modules = ["numpy", "pandas", "scipy", "sklearn"]
    if include_torch:
        modules += ["torch", "timm"]
    distributions = runtime.hasher.get_library_versions()
    return dict(distribution.split(" ") for module in modules for distribution in distributions.get(module, []))


def _create_predictions(split: Split, predicted: Array, scores: Array) -> Predictions:
    test_sizes = [len(fold.test) for fold in split.folds]
    return Predictions(
        truth=split.target.values[split.tested],
        prediction=predicted,
        score=scores,
        subject=split.units[split.tested],
        fold=np.repeat(np.arange(len(split.folds)), test_sizes),
    )


def _compute_pooled_auc(predictions: Predictions) -> float:
    single_unit = np.zeros_like(predictions.fold)
    metrics = compute_ranking_metrics(predictions.truth, predictions.score, single_unit)
    return float(metrics["auc"][0])


def _select_primary_metric(split: Split) -> str:
    """Return the task's metric, unless it is undefined for every subject or misleading under this split."""
    target = split.target
    task = split.data.task
    applicable = list_metric_keys(len(target.classes), target.ordered)
    default = applicable[0]
    requested = task.spec.primary or default
    if requested not in applicable:
        message = f"The {task} declares primary={requested!r}, which does not apply to its target."
        raise PluginError(message, remedy=f"Use one of {applicable}.")
    labels = target.values[split.tested]
    perfect_predictions = _create_predictions(split, labels, labels)
    statistics = compute_statistics(
        perfect_predictions, len(target.classes), perfect_predictions.subject, split.unit_count
    )
    candidates = [requested, default]
    if split.is_within_subjects:  # a pooled score would reward a model for learning each subject's most frequent label
        candidates = [key if METRICS[key].by_subject else f"subject_{key}" for key in candidates]
    for key in candidates:
        if key in METRICS and np.isfinite(METRICS[key].compute_score(statistics)):
            return key
    raise DataError(
        f"Cannot run {split.protocol.text} on {split.data}: each subject has a single class.",
        "A within-subject model could only predict that class.",
        "Use a protocol that holds out subjects.",
    )
