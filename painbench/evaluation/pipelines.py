"""Selects a leaderboard's entries: which models run, and which input each receives."""

from collections.abc import Sequence
from dataclasses import dataclass
from string import Template

from painbench._utils.errors import UsageError, first_few
from painbench.core.inputs import Input
from painbench.core.samples import Samples
from painbench.core.specs import Dataset, Featurizer, Form, Model, Task
from painbench.registry.component import Component
from painbench.registry.registry import Registry


@dataclass(frozen=True, eq=False)
class PipelineSpec:
    """What one entry of a leaderboard runs. `input` and `form` are set once the data is loaded."""

    model: Component[Model]
    featurizer: Component[Featurizer] | None
    input: Input | None = None
    form: Form = "table"

    def __str__(self) -> str:
        return format_pipeline_name(self.model.text, self.featurizer.text if self.featurizer else None)


def format_pipeline_name(model: str, features: str | None) -> str:
    return f"{model} on {features}" if features else model


def select_pipelines(
    registry: Registry,
    dataset: Dataset,
    task: Task,
    *,
    models: Sequence[str | Model],
    features: str | Featurizer | None,
    samples: Samples | None = None,
) -> list[PipelineSpec]:
    """Return `models` or else the default models, plus the baseline. `samples` is optional, for early validation."""
    if task.kind is None:
        raise UsageError(f"The task {task.name} has no labels to score.", remedy="Choose another --task.")
    defaults = _list_default_models(registry, dataset, samples)
    requests: list[tuple[str | Featurizer | None, str | Model]]
    if models:
        requests = [(features, model) for model in models]
    elif defaults:
        requests = [(features or default_features, model) for default_features, model in defaults]
    else:
        raise UsageError(f"{dataset.name} has no default models.", remedy="Name one or more with --model.")
    requests += [(None, baseline) for baseline in list_baselines(registry)]

    pipelines = []
    for featurizer_request, model_request in requests:
        model = _configure_model(registry, model_request, task)
        if task.kind in model.spec.tasks:
            featurizer = _configure_featurizer(registry, featurizer_request or get_model_featurizer(model))
            pipelines.append(PipelineSpec(model, featurizer))
        elif models:
            supported = [other.spec.name for other in registry.list_components(Model) if task.kind in other.spec.tasks]
            message = f"The {model} cannot do the task {task.name}, whose kind is {task.kind}."
            raise UsageError(message, remedy=f"Choose --model from: {first_few(supported, 30)}.")
    return pipelines


def get_model_featurizer(model: Component[Model]) -> str:
    """Return the featurizer that the model declares, or an empty string."""
    return Template(model.spec.features or "").safe_substitute(model.options.shown)


def list_baselines(registry: Registry) -> list[str]:
    """Return the name of the first baseline model, if one is installed."""
    return [model.spec.name for model in registry.list_components(Model) if model.spec.baseline][:1]


def resolve_pipelines(
    registry: Registry, dataset: Dataset, samples: Samples, pipelines: Sequence[PipelineSpec]
) -> list[PipelineSpec]:
    """Set each pipeline's input and form, and drop duplicates."""
    unique_pipelines: dict[object, PipelineSpec] = {}
    for pipeline in pipelines:
        resolved = _resolve_pipeline(registry, dataset, samples, pipeline)
        options = [repr(component.options.values) for component in (resolved.model, resolved.featurizer) if component]
        unique_pipelines.setdefault((str(resolved), *options), resolved)
    return list(unique_pipelines.values())


def resolve_table_input(
    registry: Registry, dataset: Dataset, samples: Samples, features: str | Featurizer | None
) -> tuple[Input, Component[Featurizer] | None]:
    """Return the input and the featurizer that a tabular model would use."""
    featurizer = _configure_featurizer(registry, features)
    if not featurizer and all(source.kind != "table" for source in samples.inputs):
        featurizer = _get_default_featurizer(registry, dataset, samples)
    return _select_input(featurizer, samples), featurizer


def _resolve_pipeline(registry: Registry, dataset: Dataset, samples: Samples, pipeline: PipelineSpec) -> PipelineSpec:
    model = pipeline.model
    featurizer = pipeline.featurizer
    if not model.spec.accepts:
        return PipelineSpec(model, None)
    if not featurizer:
        for form in model.spec.accepts:
            for source in samples.inputs:
                if form in source.list_forms(is_featurized=False):
                    return PipelineSpec(model, None, source, form)
        featurizer = _get_default_featurizer(registry, dataset, samples)
    source = _select_input(featurizer, samples)
    available_forms = source.list_forms(is_featurized=True)
    for form in model.spec.accepts:
        if form in available_forms:
            return PipelineSpec(model, featurizer, source, form)
    provider = featurizer.text if featurizer else "the data"
    raise UsageError(
        f"The {model} accepts {' or '.join(model.spec.accepts)}, "
        f"but {provider} provides {' or '.join(available_forms)}.",
        remedy="Choose another --model, --features or --task.",
    )


def _select_input(featurizer: Component[Featurizer] | None, samples: Samples) -> Input:
    """Return the input that `featurizer` accepts, or the table if it is None."""
    kind = featurizer.spec.accepts if featurizer else "table"
    if kind not in samples.kinds:
        consumer = f"The {featurizer}" if featurizer else "Without a featurizer, this model"
        message = f"{consumer} needs {kind}, but the data has {' and '.join(samples.kinds) or 'no input'}."
        raise UsageError(message, remedy="Choose --features from: painbench list featurizers")
    return samples.input(kind)


def _configure_model(registry: Registry, request: str | Model, task: Task) -> Component[Model]:
    """Fall back to the model's counterpart, with the same options, if it does not support the task."""
    model = registry.configure(Model, request)
    if task.kind not in model.spec.tasks and model.spec.counterpart:
        return registry.get_component(Model, model.spec.counterpart).configure(model.options.changed)
    return model


def _configure_featurizer(registry: Registry, request: str | Featurizer | None) -> Component[Featurizer] | None:
    return registry.configure(Featurizer, request) if request else None


def _get_default_featurizer(registry: Registry, dataset: Dataset, samples: Samples) -> Component[Featurizer] | None:
    names = (featurizer for featurizer, _ in _list_default_models(registry, dataset, samples) if featurizer)
    return _configure_featurizer(registry, next(names, None))


def _list_default_models(
    registry: Registry, dataset: Dataset, samples: Samples | None
) -> Sequence[tuple[str | None, str]]:
    """Return the (featurizer, model) pairs, except those whose input `samples` lacks or defers as costly to read."""
    input_kinds = {source.kind for source in samples.inputs} if samples else set()
    applicable = [
        (featurizer, model)
        for featurizer, model in dataset.lineup
        if not featurizer or registry.configure(Featurizer, featurizer).spec.accepts in input_kinds
    ]
    return applicable if samples and applicable else dataset.lineup
