"""The test cases on which the rules for models run: one for each task kind that a model supports."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from painbench._utils.types import Array
from painbench.api.session import Session
from painbench.core.context import Context, TaskInfo
from painbench.core.specs import Featurizer, Form, Model
from painbench.evaluation.fitting import fit_fold
from painbench.evaluation.model_inputs import ModelInput
from painbench.evaluation.pipelines import get_model_featurizer
from painbench.registry.component import Component
from painbench.registry.options import Options
from painbench.testing import sample_data

TRAIN_INDICES = np.arange(160)
TEST_INDICES = np.arange(160, 200)
SIGNAL_LEVELS = np.arange(200) % 2 * 2
CLASSES = ("low", "high")
GROUP_SIZE = 16
MAX_IMAGE_OPTIONS = {"epochs": 3, "size": 96}
"""Upper limits on an image model's options, unless the user sets them: with its defaults, checks could take hours."""


@dataclass(frozen=True)
class ModelCase:
    model: Component[Model]
    task: TaskInfo
    model_input: ModelInput
    labels: Array

    def fit_predict(self, test_indices: Array = TEST_INDICES) -> Array:
        """Return an array of shape (1 + classes, test samples): the predictions, then each class's scores."""
        build_model = partial(self.model.function, **self.model.options.values)
        train_labels = self.labels[TRAIN_INDICES]
        result = fit_fold(
            build_model, self._create_context(), self.model_input, TRAIN_INDICES, train_labels, test_indices
        )
        return np.array([result.outputs.predictions, *result.outputs.scores])

    def compute_accuracy(self) -> float:
        """Return the fraction of test predictions that match the signal level when thresholded at 0.5."""
        is_predicted_high = self.fit_predict()[0] > 0.5
        is_high = SIGNAL_LEVELS[TEST_INDICES] > 0
        return float((is_predicted_high == is_high).mean())

    def _create_context(self) -> Context:
        spec = self.model.spec
        task = self.task
        if spec.baseline and task.classes:
            task = replace(task, commonest=0)
        elif spec.baseline:
            task = replace(task, median=float(np.median(self.labels)))
        device, precision = spec.hardware("cpu") if spec.hardware else ("cpu", "float32")
        return Context(
            seed=0,
            task=task,
            device=device,
            threads=1,
            columns=self.model_input.columns,
            groups=(TRAIN_INDICES // GROUP_SIZE).astype(np.int32),
            own=np.zeros(len(TRAIN_INDICES), dtype=bool),
            precision=precision,
        )


def limit_image_options(model: Component[Model], names: Iterable[str] = MAX_IMAGE_OPTIONS) -> Component[Model]:
    """Return `model` with the options in `names` capped at `MAX_IMAGE_OPTIONS`, if it is an image model."""
    if "images" not in model.spec.accepts[:1]:
        return model
    values = dict(model.options.values)
    displayed_values = dict(model.options.shown)
    for name in names:
        if name not in model.options.changed and isinstance(values.get(name), int):
            values[name] = min(values[name], MAX_IMAGE_OPTIONS[name])
            displayed_values[name] = str(values[name])
    return replace(model, options=Options(values=values, changed=model.options.changed, shown=displayed_values))


def generate_cases(model: Component[Model], session: Session) -> Iterator[ModelCase]:
    model = limit_image_options(model)
    model_input = _create_model_input(model, session)
    for task_kind in model.spec.tasks:
        if task_kind == "classes":
            yield ModelCase(model, TaskInfo(task_kind, CLASSES, ordered=True), model_input, SIGNAL_LEVELS // 2)
        else:
            yield ModelCase(model, TaskInfo(task_kind, ordered=True), model_input, SIGNAL_LEVELS / 2)


def _create_model_input(model: Component[Model], session: Session) -> ModelInput:
    form: Form = model.spec.accepts[0] if model.spec.accepts else "table"
    image_size = sample_data.DEFAULT_IMAGE_SIZE
    if model.spec.features:
        featurizer = session.registry.configure(Featurizer, get_model_featurizer(model))
        image_size = featurizer.options.values.get("size", image_size)
    items = sample_data.create_input(form, SIGNAL_LEVELS, image_size=image_size)
    item_indices: Array = np.arange(len(SIGNAL_LEVELS))
    if form == "sequence":
        items = items.map(lambda array: array.reshape(-1, array.shape[-1]))
        item_indices = np.arange(len(items)).reshape(-1, sample_data.SEQUENCE_LENGTH)
    return ModelInput(items, item_indices, form, lazy=model.spec.lazy)
